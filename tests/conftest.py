"""Settings and fixtures for every test."""

import csv
import gc
import io
import signal
from typing import NamedTuple

import pytest
import scipy.linalg  # noqa: F401 (threadpool_limits affects only libraries that are already loaded)
from hypothesis import settings
from threadpoolctl import threadpool_limits

import fstphon
from fstphon.cli import run_command
from tests.support.paths import HARMONY_FILES, HEBREW_FILES

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    phases=["explicit", "generate"],
)
settings.load_profile("repeatable")
# A shell's background job ignores Ctrl-C, and so would the processes that tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The oracles' matrices are small, and threads that wait for a busy core slow them many times over.
threadpool_limits(1)
# With numba and scipy loaded, frequent garbage collection takes about a seventh of the tests' time.
gc.set_threshold(200_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark every test that uses a browser as slow."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Fill the cache of compiled kernels before the workers start, so that each need not compile them."""
    fstphon.learn(*HARMONY_FILES, quiet=True)


class CommandResult(NamedTuple):
    """The exit status, standard output and standard error of one command."""

    status: int
    out: str
    err: str

    @property
    def rows(self):
        """The standard output parsed as a tab-separated table, with a dict for each row."""
        return list(csv.DictReader(io.StringIO(self.out), delimiter="\t"))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """A function that runs a command in this process, in an empty directory, and returns its result."""
    monkeypatch.chdir(tmp_path)

    def run_cli(*arguments):
        capsys.readouterr()
        status = run_command(list(map(str, arguments)))
        return CommandResult(status, *capsys.readouterr())

    return run_cli


@pytest.fixture
def write(tmp_path):
    """A function that writes text or bytes to a temporary file, and returns its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture(scope="session")
def hebrew():
    """Fifty constraints learned by gain from the Hebrew roots, with the schemas of Berent et al. 2012."""
    return fstphon.learn(
        *HEBREW_FILES, method="gain", max_constraints=50, min_gain=0, feature_variables=False, quiet=True
    )


@pytest.fixture(scope="session")
def hebrew_without_identity():
    return fstphon.learn(
        *HEBREW_FILES, method="gain", max_constraints=50, min_gain=0, identity=False, quiet=True
    )


@pytest.fixture(scope="session")
def hebrew_file(hebrew, tmp_path_factory):
    path = tmp_path_factory.mktemp("grammar") / "hebrew.json"
    fstphon.save(hebrew, path)
    return path


@pytest.fixture(scope="session")
def harmony():
    """A grammar learned with default settings. It has syllables, tiers, a background and a residual."""
    return fstphon.learn(*HARMONY_FILES, quiet=True)

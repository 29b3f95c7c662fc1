"""Tests of behavior that differs on Windows, on macOS and on other processors, simulated on one system."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import product
from pathlib import Path

import pytest

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.formats import output
from fstphon.learning.search import precompile
from tests.support.paths import CORPORA_DIRECTORY, HEBREW_FILES, IS_CI
from tests.support.platform_markers import posix_only

FSTPHON_COMMAND = [sys.executable, "-m", "fstphon"]
HEBREW_ROOTS, HEBREW_CHART = HEBREW_FILES
# These run on the Hebrew roots, which have θ and ʃ. CP1252 can encode neither.
COMMAND_LINES = """
chart roots.txt -o chart.tsv
check roots.txt --features chart.tsv
learn roots.txt --features features.tsv --max-constraints 8 -o 'my grammar.json'
show 'my grammar.json'
score 'my grammar.json' - --violations
sample 'my grammar.json' -n 50 -o 'new words.csv'
export 'my grammar.json' -o machine.fst
export 'my grammar.json' --format list -o list.txt
export 'my grammar.json' -o table.tex
fit roots.txt --features features.tsv --constraints list.txt -o fitted.json
compare 'my grammar.json' fitted.json
report 'my grammar.json' -o report.html
sweep roots.txt --features features.tsv --grid max-constraints=3 --folds 2 --jobs 2 -o 'my sweep'
""".strip().splitlines()


@pytest.fixture(scope="module")
def cp1252_environment(tmp_path_factory):
    """Environment variables under which the default encoding is CP1252, as on Western European Windows."""
    environment = {**os.environ, "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
    if sys.platform == "linux" and shutil.which("localedef"):
        locale_directory = tmp_path_factory.mktemp("locales")
        subprocess.run(["localedef", "-f", "CP1252", "-i", "en_US", locale_directory / "en_US.CP1252"])
        environment |= {"LOCPATH": str(locale_directory), "LC_ALL": "en_US.CP1252"}

    script = "import locale; print(locale.getpreferredencoding())"
    encoding = subprocess.check_output([sys.executable, "-c", script], env=environment)
    if b"1252" not in encoding:
        if IS_CI:
            pytest.fail("needs a CP1252 locale")
        pytest.skip("needs a CP1252 locale")
    return environment


def record_outputs(directory, environment):
    """Run `COMMAND_LINES`, and return the bytes of each command's standard output and of each file."""
    shutil.copytree(CORPORA_DIRECTORY / "hebrew", directory)
    outputs = {}
    for line in COMMAND_LINES:
        command = [*FSTPHON_COMMAND, *shlex.split(line)]
        process = subprocess.run(
            command, cwd=directory, env=environment, input="θ ʃ k\n".encode(), capture_output=True
        )
        assert process.returncode == 0, (line, process.stderr.decode())
        outputs[line] = process.stdout
    for path in directory.rglob("*"):
        if path.is_file():
            outputs[path.relative_to(directory).as_posix()] = path.read_bytes()
    return outputs


def learn_in_subprocess(words_path, options, environment=None):
    """Run `fstphon learn` with extra environment variables, and return the grammar."""
    grammar_path = words_path.with_name("other.json" if environment else "default.json")
    command = [*FSTPHON_COMMAND, "learn", words_path, "--quiet", *options, "-o", grammar_path]
    subprocess.run(command, check=True, env=os.environ | (environment or {}))
    return fstphon.load(grammar_path)


def simulate_locked_file(monkeypatch, failure_count):
    """Make `os.replace` fail at first, as on Windows while another program has the destination open."""
    errors = [PermissionError(13, "Access is denied")] * failure_count
    original_replace = os.replace

    def replace_or_fail(source, destination):
        if errors:
            raise errors.pop()
        original_replace(source, destination)

    monkeypatch.setattr(os, "replace", replace_or_fail)
    monkeypatch.setattr(output, "REPLACE_RETRY_DELAY_SECONDS", 0)


@pytest.mark.slow
def test_cp1252_and_a_directory_with_spaces_and_accents_change_no_output(tmp_path, cp1252_environment):
    expected = record_outputs(tmp_path / "ascii", {**os.environ, "PYTHONUTF8": "1"})
    actual = record_outputs(tmp_path / "Thèse de Zoë", cp1252_environment)

    assert "θ ʃ k".encode() in actual["score 'my grammar.json' - --violations"]
    assert actual.keys() == expected.keys()
    assert [name for name in actual if actual[name] != expected[name]] == []


def test_messages_are_utf8_under_cp1252(cp1252_environment, hebrew_file):
    command = [*FSTPHON_COMMAND, "score", hebrew_file, "-"]

    process = subprocess.run(command, env=cp1252_environment, input="ʘ t v".encode(), capture_output=True)

    assert process.returncode == 2
    assert "'ʘ'" in process.stderr.decode()


@pytest.mark.slow
@posix_only
def test_a_terminal_shows_constraints_under_cp1252(tmp_path, cp1252_environment):
    controller_fd, terminal_fd = os.openpty()
    arguments = [
        "learn",
        HEBREW_ROOTS,
        "--features",
        HEBREW_CHART,
        "--max-constraints",
        "20",
        "-o",
        "grammar",
    ]
    process = subprocess.Popen(
        [*FSTPHON_COMMAND, *arguments],
        cwd=tmp_path,
        env=cp1252_environment | {"TERM": "xterm"},
        stdout=terminal_fd,
        stderr=terminal_fd,
    )
    os.close(terminal_fd)

    terminal_output = b""
    with suppress(OSError):  # reading from a closed pseudoterminal raises EIO
        while chunk := os.read(controller_fd, 4096):
            terminal_output += chunk
    os.close(controller_fd)

    assert process.wait() == 0
    assert "*#[]_iα_i" in terminal_output.decode()


def test_file_names_may_have_spaces_and_accents(cli):
    directory = Path("Thèse ʃ")
    directory.mkdir()
    words_path = shutil.copy(HEBREW_ROOTS, directory / "mes données.txt")
    grammar_path = directory / "hébreu 1.json"

    result = cli("learn", words_path, "--features", HEBREW_CHART, "--max-constraints", 2, "-o", grammar_path)

    assert result.status == 0
    for command, name in (("show", "é 1.xlsx"), ("export", "é 2.fst"), ("report", "é 3.html")):
        assert cli(command, grammar_path, "-o", directory / name).status == 0
        assert (directory / name).stat().st_size > 100


@pytest.mark.slow
def test_a_sweep_needs_neither_fork_nor_a_main_guard(tmp_path, write):
    script_path = write(
        "my script.py",
        "import multiprocessing, os, sys, fstphon\n"
        "multiprocessing.set_start_method('spawn')\n"
        "os.fork = None\n"
        "print('started')\n"
        "options = dict(features=sys.argv[2], grid='max-constraints=3', folds=2, jobs=2, output='sweep')\n"
        "print(*fstphon.sweep(sys.argv[1], **options)['runs']['error'])\n",
    )

    stdout = subprocess.check_output([sys.executable, script_path, *HEBREW_FILES], cwd=tmp_path)

    # The script ran only once, and neither fold has an error.
    assert stdout.split() == [b"started", b"None", b"None"]


def test_a_briefly_locked_file_is_replaced(monkeypatch, write):
    path = write("t.tsv", "old")
    simulate_locked_file(monkeypatch, failure_count=3)

    output.write_file(path, "new")

    assert path.read_bytes() == b"new"


def test_a_file_that_stays_locked_is_unchanged_and_the_error_gives_the_cause(monkeypatch, write):
    path = write("t.tsv", "old")
    simulate_locked_file(monkeypatch, failure_count=1000)

    with pytest.raises(FstphonError, match=r"t\.tsv: .*another program has it open"):
        output.write_file(path, "new")

    assert path.read_bytes() == b"old"
    assert os.listdir(path.parent) == ["t.tsv"]


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="these are x86 processors")
@pytest.mark.parametrize(("cpu_name", "blas_core"), [("generic", "Nehalem"), ("haswell", "Haswell")])
@pytest.mark.slow
def test_another_processor_learns_the_same_grammar(tmp_path, write, cpu_name, blas_core):
    environment = {
        "NUMBA_CPU_NAME": cpu_name,
        "NUMBA_CPU_FEATURES": "",  # otherwise numba adds this computer's features to the named processor's
        "NUMBA_CACHE_DIR": str(tmp_path),
        "OPENBLAS_CORETYPE": blas_core,
    }
    english_words = (CORPORA_DIRECTORY / "english_words" / "words.txt").read_text("utf-8").splitlines()
    words_path = write("words.txt", "\n".join(english_words[::25]))

    for options in ([], ["--method", "gain", "--min-gain", "0", "--max-constraints", "400"]):
        expected = learn_in_subprocess(words_path, options)
        actual = learn_in_subprocess(words_path, options, environment)
        assert actual.constraints == expected.constraints
        assert actual.weights == pytest.approx(expected.weights, abs=1e-6)
        assert actual.log_z == pytest.approx(expected.log_z, abs=1e-6)


@pytest.mark.slow
def test_uncompiled_kernels_learn_the_same_grammar(write):
    words = [f"{onset} {vowel} {medial} {vowel}" for onset, vowel, medial in product("ptm", "ai", "pt")]
    words_path = write("words.txt", "\n".join([*words, "p a t"]))

    for method_options in ([], ["--method", "gain", "--max-length", "2"]):
        options = ["--min-gain", "0", "--max-constraints", "3", *method_options]
        compiled = learn_in_subprocess(words_path, options)
        interpreted = learn_in_subprocess(words_path, options, {"NUMBA_DISABLE_JIT": "1"})
        assert len(interpreted.entries) == 3
        assert interpreted.constraints == compiled.constraints
        assert interpreted.weights == pytest.approx(compiled.weights, abs=1e-7)


@pytest.mark.usefixtures("hebrew")
def test_precompiled_signatures_are_those_that_the_search_calls():
    for kernel, arguments in precompile.build_kernel_calls():
        assert tuple(map(kernel.typeof_pyval, arguments)) in kernel.signatures

"""The disk cache of compiled kernels must never supply machine code for an earlier version of the source."""

import os
import subprocess
import sys

import pytest

from fstphon.compiled.jit import find_kernel_sources
from tests.support.paths import REPOSITORY_ROOT

KERNEL_SOURCE = """
from fstphon.compiled.jit import jit

@jit
def add_offset(x):
    return x + {offset}
"""
RUN_KERNEL = """
from kernel import add_offset

result = add_offset(0)
print(result, "cached" if add_offset.stats.cache_hits else "compiled")
"""
# numba writes the index first. This makes only the second write fail, as a disk that fills up would.
FAIL_DATA_WRITE = """
import errno
from numba.core.caching import IndexDataCacheFile

def raise_disk_full(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")

IndexDataCacheFile._save_data = raise_disk_full
"""


def run_kernel(directory, setup_code=""):
    """Call the kernel in a new process, and return its result and whether it was "cached" or "compiled"."""
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(directory / "cache"),
        "NUMBA_DISABLE_JIT": "0",
        "PYTHONPATH": os.pathsep.join([str(directory), str(REPOSITORY_ROOT)]),
    }
    command = [sys.executable, "-c", setup_code + RUN_KERNEL]
    return subprocess.check_output(command, env=environment, text=True).strip()


@pytest.mark.slow
def test_an_edited_kernel_is_recompiled_after_a_failed_cache_write(tmp_path):
    kernel_path = tmp_path / "kernel.py"
    kernel_path.write_text(KERNEL_SOURCE.format(offset=1000))
    assert run_kernel(tmp_path) == "1000 compiled"
    (data_path,) = tmp_path.rglob("*.nbc")
    stale_data = data_path.read_bytes()

    # Only a constant changes, so the hash of the bytecode in numba's own key stays the same.
    kernel_path.write_text(KERNEL_SOURCE.format(offset=20000))
    assert run_kernel(tmp_path, FAIL_DATA_WRITE) == "20000 compiled"
    assert data_path.read_bytes() == stale_data

    assert run_kernel(tmp_path) == "20000 compiled"
    assert run_kernel(tmp_path) == "20000 cached"


DEPENDENT_KERNEL_SOURCE = """
import definitions
from definitions import OFFSET
from fstphon.compiled.jit import jit

@jit
def compute_offset():
    return OFFSET + definitions.OTHER_OFFSET

@jit
def add_field(nested):
    return nested[0].first + compute_offset()

def add_offset(x):
    return add_field((definitions.Pair(first=1, second=2),))

add_offset.stats = add_field.stats
"""
DEFINITIONS_SOURCE = """
from collections import namedtuple

Pair = namedtuple("Pair", "first second")
OFFSET = 10
OTHER_OFFSET = 100
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old_text", "new_text", "expected"),
    [
        ('"first second"', '"second  first"', "111 compiled"),
        ("= 10\n", "= 2000\n", "2101 compiled"),
        ("= 100\n", "= 3000\n", "3011 compiled"),
        ("Pair =", "UNUSED = 1\nPair =", "111 cached"),
    ],
)
def test_a_kernel_is_recompiled_if_a_definition_that_it_uses_changes(tmp_path, old_text, new_text, expected):
    (tmp_path / "kernel.py").write_text(DEPENDENT_KERNEL_SOURCE)
    (tmp_path / "definitions.py").write_text(DEFINITIONS_SOURCE)
    assert run_kernel(tmp_path) == "111 compiled"

    (tmp_path / "definitions.py").write_text(DEFINITIONS_SOURCE.replace(old_text, new_text))
    assert run_kernel(tmp_path) == expected


def test_the_cache_key_covers_every_kernel_and_the_vector_operations():
    package_directory = REPOSITORY_ROOT / "fstphon"
    kernel_paths = {path for path in package_directory.rglob("*.py") if b"\n@jit" in path.read_bytes()}
    support_paths = {
        package_directory / "compiled" / name
        for name in ("intrinsics.py", "jit.py", "layout.py", "vectors.py")
    }

    assert package_directory / "shortest_distance" / "forward_backward.py" in kernel_paths
    assert kernel_paths | support_paths <= set(find_kernel_sources())

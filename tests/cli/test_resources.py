"""Commands import only what they need, stay within a memory limit, and survive an unusable numba cache."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import fstphon
from tests.cli.processes import ARABIC_ARGUMENTS, run_process
from tests.support.paths import ARABIC_FILES, REPOSITORY_ROOT
from tests.support.platform_markers import posix_only

MEMORY_LIMIT_BYTES = 2 * 1024**3


def list_imported_modules(statement, *arguments):
    """Execute `statement` in a new interpreter, and return the names of the modules that were imported."""
    code = f"import sys, fstphon; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).split())


def test_check_does_not_import_numba():
    modules = list_imported_modules("fstphon.check(sys.argv[1], sys.argv[2])", *ARABIC_FILES)
    assert "fstphon.learning.candidates.space" in modules
    assert "numba" not in modules


def test_score_imports_no_slow_library(hebrew_file):
    modules = list_imported_modules("fstphon.score(sys.argv[1], ['p t k'])", hebrew_file)
    assert "pynini" in modules
    assert modules.isdisjoint({"numba", "scipy", "pandas", "matplotlib"})


def make_random_chart(segment_count, feature_count):
    """Return the text of a chart with segments s0, s1, ... and binary features f0, f1, ..."""
    values = np.random.default_rng(0).choice(list("+-"), (segment_count, feature_count))
    header = "".join(f"\tf{j}" for j in range(feature_count))
    rows = ["\t".join([f"s{i}", *row]) for i, row in enumerate(values)]
    return "\n".join([header, *rows])


def limit_memory():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")
@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "chart_shape", "expected_message"),
    [
        ("learn words.txt", (200, 60), "natural classes"),
        ("learn words.txt", (3000, 5), "segments and the limit"),
        ("learn words.txt --max-length 5", (100, 6), "reduce --max-length"),
        ("learn long_word.txt", (9, 3), "limit is 200"),
        ("fit words.txt --constraints many_tiers.txt", (40, 6), "24,000,000 arcs"),
        ("fit words.txt --constraints long_constraint.txt", (40, 6), "100,000 states"),
    ],
)
def test_oversized_input_is_rejected_before_memory_is_exhausted(
    write, tmp_path, arguments, chart_shape, expected_message
):
    write("chart.tsv", make_random_chart(*chart_shape))
    write("words.txt", "s0 s1\ns1 s2 s3\n")
    write("long_word.txt", "s0 " * 1_000_000)
    write("many_tiers.txt", "".join(f"*[]_i[]α_i\t[+f{j}]\n" for j in range(6)))
    write("long_constraint.txt", "*[+f0]" + "[]" * 40)

    result = run_process(
        [*arguments.split(), "--features", "chart.tsv", "-o", "g.json"],
        cwd=tmp_path,
        preexec_fn=limit_memory,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    )
    assert result.returncode == 2, result.stderr
    assert expected_message in result.stderr


@posix_only
@pytest.mark.slow
def test_learning_works_without_a_writable_cache_directory(tmp_path):
    package_directory = tmp_path / "fstphon"
    shutil.copytree(
        REPOSITORY_ROOT / "fstphon", package_directory, ignore=shutil.ignore_patterns("__pycache__")
    )
    # A regular file blocks each cache directory, because permissions do not apply to root.
    subdirectories = [path for path in package_directory.rglob("*") if path.is_dir()]
    for directory in [package_directory, *subdirectories]:
        (directory / "__pycache__").touch()
    blocked_path = str(package_directory / "__pycache__")
    environment = {**os.environ, "HOME": blocked_path, "XDG_CACHE_HOME": blocked_path, "NUMBA_CACHE_DIR": ""}

    arguments = ["learn", *ARABIC_ARGUMENTS, "--max-constraints", 2, "-o", "g.json"]
    result = run_process(arguments, cwd=tmp_path, env=environment)
    assert result.stderr.count("Compiling.") == 1
    assert len(fstphon.load(tmp_path / "g.json").entries) == 2


def assert_kernel_runs(cache_directory):
    code = "from fstphon.compiled.vectors import allocate_aligned; print(allocate_aligned(2, 8).shape)"
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache_directory)}
    result = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, cwd=REPOSITORY_ROOT
    )
    assert result.stderr == ""
    assert result.stdout == "(2, 8)\n"


def corrupt_file(path):
    """Zero a block in the middle of a large file, or truncate a small one."""
    data = path.read_bytes()
    if len(data) > 2000:
        path.write_bytes(data[:1024] + bytes(512) + data[1536:])
    else:
        path.write_bytes(data[:40])


@pytest.mark.slow
def test_a_corrupt_compilation_cache_is_rebuilt(tmp_path):
    assert_kernel_runs(tmp_path)
    for pattern in ("*.nbc", "*.nbi"):  # numba's data files and index files
        paths = list(tmp_path.rglob(pattern))
        assert paths
        for path in paths:
            corrupt_file(path)
        assert_kernel_runs(tmp_path)

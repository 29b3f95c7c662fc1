"""Colliding outputs and failed writes are reported, and a lost standard error does not abort a run."""

import os
import subprocess
from pathlib import Path

import pytest

import fstphon
from fstphon.core.errors import FstphonError
from tests.cli.processes import HEBREW_ARGUMENTS, remove_heartbeat_lines, run_process
from tests.support.paths import HEBREW_FILES
from tests.support.platform_markers import posix_only

OCP_COMMAND = ["ocp", *HEBREW_ARGUMENTS, "--theory", "cp-maxent"]
LEARN_COMMAND = ["learn", *HEBREW_ARGUMENTS, "--max-constraints", 4, "-o", "g.json"]
GRAMMAR_PLACEHOLDER = "GRAMMAR"


@pytest.mark.parametrize(
    ("arguments", "symlink"),
    [
        ([*OCP_COMMAND, "-o", "f", "--save", "./f"], None),
        ([*OCP_COMMAND, "-o", "f.svg", "--plot", "f.svg"], None),
        ([*OCP_COMMAND, "--save", "f.svg", "--plot", "f.svg"], None),
        pytest.param(
            [*OCP_COMMAND, "-o", "g.json", "--save", "t.tsv"], ("t.tsv", "g.json"), marks=posix_only
        ),
        (
            ["evaluate", GRAMMAR_PLACEHOLDER, "--words", HEBREW_FILES[0], "-o", "f.svg", "--plot", "f.svg"],
            None,
        ),
        pytest.param(
            ["export", GRAMMAR_PLACEHOLDER, "-o", "g.fst"], ("g.fst.syms", "g.fst"), marks=posix_only
        ),
        pytest.param(LEARN_COMMAND, ("g.json.partial", "g.json"), marks=posix_only),
        (["sweep", *HEBREW_ARGUMENTS, "-o", "f", "--save", "f"], None),
        (["sweep", *HEBREW_ARGUMENTS, "-o", ".", "--save", "settings.tsv"], None),
    ],
)
def test_two_outputs_with_the_same_file_are_rejected_before_writing(cli, hebrew_file, arguments, symlink):
    if symlink is not None:
        link_name, target_name = symlink
        Path(link_name).symlink_to(target_name)
    arguments = [hebrew_file if argument == GRAMMAR_PLACEHOLDER else argument for argument in arguments]

    result = cli(*arguments)
    assert result.status == 2
    assert "two outputs" in result.err
    assert not any(map(os.path.isfile, os.listdir()))


def test_python_detects_a_collision_within_one_call_only(tmp_path):
    path = tmp_path / "f.svg"
    with pytest.raises(FstphonError, match="two outputs"):
        fstphon.ocp(*HEBREW_FILES, theory="cp-maxent", output=path, plot=path)

    fstphon.ocp(*HEBREW_FILES, theory="cp-maxent", output=path)
    assert fstphon.load(path).entries


@posix_only
def test_redirected_standard_output_can_collide_with_an_output(tmp_path):
    path = tmp_path / "g.json"
    with open(path, "w") as file:
        result = run_process([*OCP_COMMAND, "-o", path], stdout=file)
    assert "two outputs" in result.stderr


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("stderr_state", ["closed", "broken pipe"])
def test_learning_succeeds_without_standard_error(tmp_path, stderr_state):
    read_end, write_end = os.pipe()
    os.close(read_end)
    options = {"preexec_fn": lambda: os.close(2)} if stderr_state == "closed" else {"stderr": write_end}
    result = run_process(LEARN_COMMAND, cwd=tmp_path, stdout=subprocess.PIPE, **options)
    os.close(write_end)

    assert result.returncode == 0
    assert result.stdout == ""
    assert len(fstphon.load(tmp_path / "g.json").entries) == 4


def limit_file_size():
    """Simulate a full disk, by making any write beyond 100 bytes fail."""
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize(
    ("options", "expected_name"),
    [([], "standard output"), (["-o", "t.tsv"], "t.tsv"), (["-o", "t.xlsx"], "t.xlsx")],
)
def test_a_failed_write_names_its_file_and_leaves_no_partial_file(
    tmp_path, hebrew_file, options, expected_name
):
    with open(tmp_path / "stdout", "w") as file:
        result = run_process(
            ["show", hebrew_file, *options], cwd=tmp_path, stdout=file, preexec_fn=limit_file_size
        )
    assert result.returncode == 2
    expected_message = f"fstphon: {expected_name}: cannot be written: File too large\n"
    assert remove_heartbeat_lines(result.stderr) == expected_message
    assert os.listdir(tmp_path) == ["stdout"]


@pytest.mark.slow
@posix_only
def test_a_closed_standard_output_fails_only_commands_that_print_a_result(tmp_path):
    options = {"cwd": tmp_path, "preexec_fn": lambda: os.close(1)}
    assert run_process(LEARN_COMMAND, **options).returncode == 0
    assert "standard output: cannot be written" in run_process(["show", "g.json"], **options).stderr

"""No output of any command replaces one of its inputs, and an error about an input names its parameter."""

import inspect
import os
from pathlib import Path

import pytest

import fstphon
from fstphon.api import COMMAND_SUMMARIES
from fstphon.core.errors import FstphonError
from fstphon.core.table import Table
from fstphon.formats.output import check_output, track_output_paths
from tests.cli.processes import run_process
from tests.support.paths import HEBREW_FILES
from tests.support.platform_markers import posix_only

OUTPUT_NAMES = {"output": "out.json", "plot": "out.svg", "balance": "out.tsv"}
EXTRA_ARGUMENTS = {"export": {"format": "ucla-scores"}, "ocp": {"theory": "cp-maxent"}}
# This is a valid `settings` file, the only input that is read before the outputs are checked.
CONTENT = "-maxConSize 1\n"


def get_parameters(command):
    return inspect.signature(getattr(fstphon, command)).parameters


def list_input_parameters(command):
    return [
        name
        for name, parameter in get_parameters(command).items()
        if "Path" in str(parameter.annotation) and name not in OUTPUT_NAMES
    ]


def call_command(command, **keywords):
    """Call a command, with a path that does not exist for each required parameter that is not given."""
    arguments = []
    for name, parameter in get_parameters(command).items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            arguments = [keywords.pop(name, "missing.txt")]
        elif parameter.default is parameter.empty or name == "corpus":
            keywords.setdefault(name, "missing.txt")
    return getattr(fstphon, command)(*arguments, **EXTRA_ARGUMENTS.get(command, {}), **keywords)


@pytest.mark.parametrize(
    ("command", "input_name", "output_name"),
    [
        (command, input_name, output_name)
        for command in COMMAND_SUMMARIES
        for input_name in list_input_parameters(command)
        for output_name in OUTPUT_NAMES
        # The output of a sweep is a directory.
        if output_name in get_parameters(command) and command != "sweep"
    ],
)
def test_no_output_parameter_replaces_any_input(tmp_path, monkeypatch, command, input_name, output_name):
    monkeypatch.chdir(tmp_path)
    Path("input.txt").write_text(CONTENT)
    os.link("input.txt", OUTPUT_NAMES[output_name])
    with pytest.raises(FstphonError, match="one of the input files"):
        call_command(command, **{input_name: "input.txt", output_name: tmp_path / OUTPUT_NAMES[output_name]})
    assert Path(OUTPUT_NAMES[output_name]).read_text() == CONTENT


@pytest.mark.parametrize(
    ("command", "input_name"),
    [(command, name) for command in COMMAND_SUMMARIES for name in list_input_parameters(command)],
)
def test_a_saved_table_replaces_no_input(tmp_path, monkeypatch, command, input_name):
    monkeypatch.chdir(tmp_path)
    Path("input.tsv").write_text(CONTENT)
    with track_output_paths():  # The command line opens this scope, and checks its own output first.
        check_output("./input.tsv", "table")
        with pytest.raises(FstphonError, match="one of the input files"):
            call_command(command, **{input_name: "input.tsv"})


@pytest.mark.parametrize(
    ("input_name", "arguments"),
    [
        ("a.txt", ["learn", "w.txt", "-o", "a.txt"]),
        ("g.json.partial", ["learn", "w.txt", "-o", "g.json"]),
        ("g.fst.syms", ["export", "g.json", "-o", "g.fst"]),
        ("runs.tsv", ["sweep", "w.txt", "--folds", 2, "-o", "."]),
    ],
)
def test_no_output_with_a_derived_name_replaces_the_alphabet(cli, write, input_name, arguments):
    write("w.txt", "p a\nt a\np a t a\n")
    alphabet_path = write(input_name, "p\tp\nt\tt\na\ta\n")
    assert "one of the input files" in cli(*arguments, "--alphabet", input_name).err
    assert alphabet_path.read_text() == "p\tp\nt\tt\na\ta\n"


@posix_only
def test_no_output_replaces_redirected_standard_input(write):
    path = write("w.txt", "p a\n")
    with open(path) as file:
        assert "one of the input files" in run_process(["chart", "-", "-o", path], stdin=file).stderr


def test_an_output_may_have_the_name_of_a_value_that_is_not_a_path(cli, write, hebrew_file):
    write("list", "earlier export")
    assert cli("export", hebrew_file, "--format", "list", "-o", "list").status == 0


@pytest.mark.parametrize("name", ["corpus", "features", "start", "onsets", "settings"])
def test_the_error_for_a_missing_file_names_its_parameter(tmp_path, name):
    path = tmp_path / "missing.txt"
    with pytest.raises(FstphonError, match="cannot be read") as caught:
        fstphon.learn(**{"corpus": HEBREW_FILES[0], "features": HEBREW_FILES[1], name: path})
    assert (caught.value.parameter, caught.value.value) == (name, path)


def test_a_message_that_starts_with_a_flag_is_saved_in_csv_as_text(cli, write):
    write("w.txt", "p t k\np t Q\n")
    cli("check", "w.txt", "--features", HEBREW_FILES[1], "-o", "check.csv")
    assert ", --skip-unknown skips 1 of 2 rows" in Path("check.csv").read_text(encoding="utf-8")


def test_data_beside_a_message_is_still_refused_as_a_formula(tmp_path):
    table = Table({"word": ["=1+1"], "detail": ["text"]})
    table.message_columns = ["detail"]
    with pytest.raises(FstphonError, match="as a formula"):
        fstphon.save(table, tmp_path / "t.csv")

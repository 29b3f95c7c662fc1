"""The command line exposes the public functions, and reports results, errors and progress."""

import argparse
import inspect
import logging
import os
import subprocess
import time
from contextlib import suppress

import numpy as np
import pytest

import fstphon
from fstphon.analysis import constraint_table
from fstphon.analysis.removal_effects import compute_removal_effects
from fstphon.cli import COMMAND_SUMMARIES, build_parser
from fstphon.display import progress
from tests.cli.processes import FSTPHON_PROGRAM, HEBREW_ARGUMENTS, remove_heartbeat_lines, start_process
from tests.support.factories import learn_by_gain
from tests.support.paths import HEBREW_FILES
from tests.support.platform_markers import posix_only

# Berent et al. 2012: the first two consonants of a Hebrew root are almost never identical.
INITIAL_IDENTITY = "*#[]_iα_i"


@pytest.mark.parametrize("command", COMMAND_SUMMARIES)
def test_the_arguments_of_a_command_are_the_parameters_of_its_function(command):
    (subparsers,) = (action for action in build_parser(command)._actions if action.dest == "command")
    all_actions = subparsers.choices[command]._actions
    actions = [action for action in all_actions if action.dest not in ("help", "save", "table")]

    expected_names = list(inspect.signature(getattr(fstphon, command)).parameters)
    assert [action.dest for action in actions] == expected_names
    for action in actions:
        assert action.default == argparse.SUPPRESS  # Only the function has defaults.
        assert action.help


def test_learn_saves_the_same_grammar_as_python_and_prints_only_progress(cli):
    options = ["--method", "gain", "--max-constraints", 9, "--no-feature-variables"]
    result = cli("learn", *HEBREW_ARGUMENTS, "-o", "g.json", *options)
    assert result.status == 0
    assert result.out == ""
    assert f"{INITIAL_IDENTITY}  gain" in result.err
    assert result.err.endswith("reached the maximum of 9 constraints.\n")
    assert os.listdir() == ["g.json"]

    expected = learn_by_gain(*HEBREW_FILES, max_constraints=9, feature_variables=False)
    actual_weights = [float(row["weight"]) for row in cli("show", "g.json").rows]
    assert actual_weights == pytest.approx(expected.weights, rel=1e-13)


@pytest.fixture
def handwritten_grammar(tmp_path):
    """The path of a Hebrew grammar whose violations can be counted by hand."""
    entries = [
        ("*[-continuant,-anterior]", "default", 4.0),  # tʃ or dʒ
        ("*[+TTCA.wide]", "default", 3.0),  # θ
        ("*[+labial]#", "default", 0.5),  # a final p, b, m, v or w
        (INITIAL_IDENTITY, "default", 2.0),
    ]
    path = tmp_path / "handwritten.json"
    fstphon.import_(entries, features=HEBREW_FILES[1], corpus=HEBREW_FILES[0], output=path)
    return path


def test_show_lists_the_documented_columns_and_the_members_of_each_class(cli, handwritten_grammar):
    rows = cli("show", handwritten_grammar).rows
    expected_columns = [
        "tier",
        "constraint",
        "weight",
        "observed",
        "expected",
        "gain",
        "segments",
        "examples",
    ]
    assert list(rows[0])[:8] == expected_columns
    # The members are those in corpora/hebrew/features.tsv.
    assert [row["segments"] for row in rows[:3]] == ["{tʃ dʒ}", "{θ}", "{p b m v w} #"]


def test_score_keeps_the_rows_and_columns_of_its_input(cli, write, handwritten_grammar):
    words = write("w.tsv", "id\tword\tharmony\n1\tθ θ k\ta\n2\tk t v l m\tb\n3\tθ θ k\t\n")
    rows = cli("score", handwritten_grammar, words).rows

    input_columns = ["word", "id", "harmony_2"]  # The input's "harmony" collides with a score.
    score_columns = ["log_prob", "harmony", "log_prob_given_length", "length_seen", "violated"]
    assert list(rows[0]) == [*input_columns, *score_columns, "well_formed", "violated_bans", "percentile"]
    assert [row["id"] for row in rows] == ["1", "2", "3"]
    # No training root has five consonants.
    assert [row["length_seen"] for row in rows] == ["True", "False", "True"]


@pytest.mark.parametrize(
    ("word", "expected_counts", "expected_violated"),
    [
        ("θ θ k", [0, 2, 0, 1], f"*[+TTCA.wide] (2); {INITIAL_IDENTITY}"),
        ("tʃ l m", [1, 0, 1, 0], "*[-continuant,-anterior]; *[+labial]#"),
        ("m l l", [0, 0, 0, 0], ""),
    ],
)
def test_score_reports_violations_and_their_weighted_sum(
    cli, write, handwritten_grammar, word, expected_counts, expected_violated
):
    grammar = fstphon.load(handwritten_grammar)
    (row,) = cli("score", handwritten_grammar, write("w.txt", word), "--violations").rows
    assert [int(row[constraint.label]) for constraint in grammar.constraints] == expected_counts
    assert row["violated"] == expected_violated
    assert float(row["harmony"]) == pytest.approx(-np.dot(expected_counts, [4.0, 3.0, 0.5, 2.0]))


@pytest.mark.parametrize(
    ("option", "expected_message"),
    [
        ("--sigma2 0", "sigma2"),
        ("--min-gain nan", "min-gain"),
        ("--max-length 0", "max-length"),
        ("--max-length 6", "reduce --max-length"),
        ("--method ganin", "Did you mean 'gain'"),
        ("--counts type", "Did you mean 'types'"),
        ("--tier [+labail]", "Did you mean 'labial'"),
        ("--start nowhere.txt", "nowhere.txt: cannot be read"),
    ],
)
def test_an_invalid_option_exits_with_status_2_and_writes_nothing(cli, option, expected_message):
    result = cli("learn", *HEBREW_ARGUMENTS, "-o", "g.json", *option.split())
    assert result.status == 2
    assert expected_message in result.err
    assert os.listdir() == []


def test_the_heartbeat_prints_the_current_activity(monkeypatch, cli, hebrew_file):
    def compute_slowly(*arguments):
        logging.getLogger("fstphon").debug("Thinking")
        time.sleep(0.5)
        return compute_removal_effects(*arguments)

    monkeypatch.setattr(progress, "HEARTBEAT_INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(constraint_table, "compute_removal_effects", compute_slowly)
    result = cli("show", hebrew_file, "--min-weight", 0, "--sort", "oe", "-o", "t.tsv")
    assert "Thinking... " in result.err


@posix_only
def test_a_broken_pipe_exits_silently_with_the_status_of_sigpipe(hebrew_file):
    process = start_process(["sample", hebrew_file, "-n", 100_000], stdout=subprocess.PIPE)
    assert process.stdout.readline() == "word\tlog_prob\n"
    process.stdout.close()
    assert remove_heartbeat_lines(process.stderr.read()) == ""
    assert process.wait() == 141


def run_in_terminal(*arguments):
    """Run a command in a pseudoterminal, and return everything that it printed."""
    controller, terminal = os.openpty()
    command = [*FSTPHON_PROGRAM, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=terminal, stderr=terminal, env={**os.environ, "TERM": "xterm"})
    os.close(terminal)
    output = b""
    with suppress(OSError):  # Linux raises EIO when the other end is closed.
        while chunk := os.read(controller, 4096):
            output += chunk
    os.close(controller)
    assert process.wait() == 0
    return output.decode()


@posix_only
def test_a_terminal_gets_numbered_steps_and_aligned_tables(tmp_path):
    grammar_path = tmp_path / "g.json"
    learn_output = run_in_terminal("learn", *HEBREW_ARGUMENTS, "-o", grammar_path, "--max-constraints", 3)
    assert f"   1  {INITIAL_IDENTITY}" in learn_output

    assert "All words have 3 segments." in learn_output

    lines = run_in_terminal("show", grammar_path, "--sort", "number").splitlines()
    header = next(line for line in lines if "constraint" in line)
    first_row = next(line for line in lines if "*" in line)
    assert "\t" not in header
    assert header.index("constraint") == first_row.index("*")

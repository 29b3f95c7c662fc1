"""Tests the verdicts, reasons and comparison that `score` prints on a terminal."""

import subprocess
import sys

import pytest

import fstphon
from fstphon.core.text import get_display_width
from fstphon.display import score_summary
from tests.support import factories
from tests.support.paths import GRAMMARS_DIRECTORY


@pytest.fixture(scope="module")
def grammar():
    constraints = {
        "constraint": ["*[αhigh][-αhigh]", "*[+voice]#", "*##"],
        "tier": ["[+syllabic]", "default", "[+syllabic]"],
        "weight": [5, 2, 3],
        "type": ["tendency", "ban", "ban"],
    }
    return fstphon.import_(constraints, features=factories.SMALL_CHART, corpus=["t a", "t a t", "p a t a"])


def format_scores(grammar, words, width=200, **options):
    return grammar.score(words, **options).format_prose(width)


def describe_constraint(grammar, number):
    return grammar.show()["description"][number - 1]


def test_a_word_gets_its_verdict_its_repair_and_its_marked_bans_before_its_tendencies(grammar):
    header, row, _, *lines = format_scores(grammar, ["p a t i b"], repair=True).splitlines()
    assert header.split() == ["word", "verdict", "percentile", "log_prob", "repair"]
    assert "ill formed" in row
    assert row.endswith("(1 edit)")
    assert [" ".join(line.split()) for line in lines[:5]] == [
        "p a t i b violates:",
        f"Ban 2: {describe_constraint(grammar, 2)}",
        "p a t i [b] (costs 2.00)",
        f"Tendency 1: {describe_constraint(grammar, 1)}",
        "p [a] t [i] b (costs 5.00)",
    ]


def test_a_violation_that_is_an_absence_marks_no_segment(grammar):
    assert "the whole word   (costs 3.00)" in format_scores(grammar, ["p t"])


def test_two_words_are_compared_and_the_better_is_marked(grammar):
    text = format_scores(grammar, ["t a b", "t a t"])
    assert [line.endswith("best") for line in text.splitlines()[1:3]] == [False, True]
    assert "t a t beats t a b by 2.00 in log_prob, so it is about 7.4 times as probable:" in text
    assert "+2.00  t a b violates ban 2." in text


def test_equal_words_have_no_best(grammar):
    text = format_scores(grammar, ["t a p", "t a t"])
    assert "best" not in text
    assert "does not distinguish t a p from t a t" in text


def test_the_best_word_is_well_formed(grammar):
    table = grammar.score(["a b", "t a t a t a t a"])
    assert table["log_prob"][0] > table["log_prob"][1]
    assert table.scored_words.find_best_words().tolist() == [False, True]


def test_a_long_list_is_a_table_with_a_key_to_the_violated_constraints(grammar):
    words = ["x", "a i b", *["t a"] * score_summary.MAX_EXPLAINED_WORDS]
    table_text, key, _ = format_scores(grammar, words, skip_unknown=True).split("\n\n")
    _, skipped_row, row, *other_rows = table_text.splitlines()
    assert skipped_row == "x"
    assert " ".join(row.split()).endswith("2, 1 a i [b]")
    assert len(other_rows) == score_summary.MAX_EXPLAINED_WORDS
    assert key.splitlines() == [
        f"Ban 2: {describe_constraint(grammar, 2)}",
        f"Tendency 1: {describe_constraint(grammar, 1)}",
    ]


def test_input_columns_and_requested_columns_are_displayed(grammar):
    text = format_scores(grammar, {"word": ["t a"], "verdict": ["mine"]}, violations=True, lexicon=["t a"])
    assert {"verdict_2", "verdict", "neighbours", "*[+voice]#"} <= set(text.split())


def test_a_grammar_without_types_or_lengths_gives_harmony_and_reasons():
    grammar = fstphon.import_({"constraint": ["*{p}"], "weight": [1]}, features=factories.SMALL_CHART)
    text = format_scores(grammar, ["p a", "t a"])
    assert text.split()[:2] == ["word", "harmony"]
    assert "t a beats p a by 1.00 in harmony:" in text


@pytest.mark.parametrize("width", [40, 80, 120])
@pytest.mark.parametrize("repetition_count", [1, 6])
def test_no_line_is_wider_than_the_terminal(width, repetition_count):
    words = ["B L IH1 K", "P CH AW1 NG L TH UW0 SH L AH0 K T"] * repetition_count
    text = format_scores(fstphon.load(GRAMMARS_DIRECTORY / "english_words.json"), words, width)
    assert max(map(get_display_width, text.splitlines())) <= width


def test_scoring_into_a_pipe_loads_no_explanation_or_repair():
    script = "import fstphon, sys; fstphon.score(sys.argv[1], ['s s m'])[0]; print(*sys.modules)"
    command = [sys.executable, "-c", script, GRAMMARS_DIRECTORY / "hebrew.json"]
    modules = set(subprocess.check_output(command, text=True).split())
    assert "fstphon.api.score" in modules
    assert modules.isdisjoint({"fstphon.description.word_explanation", "fstphon.alternations", "scipy"})

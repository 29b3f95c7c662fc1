"""Tests of the constraint types ban and tendency in lists, `show`, `score` and files of earlier releases."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import fstphon
from fstphon.api.support.grammar_sources import read_weighted_constraints
from fstphon.display.table_layout import format_table_lines
from tests.support.factories import SMALL_CHART
from tests.support.paths import DATA_DIRECTORY

LIST_COLUMNS = {"constraint": ["*{p}#", "*{a}", "*{t}{t}", "*#{i}"], "weight": [3, 1, 2, 1]}
STATED_TYPES = ["ban", "tendency", "ban", None]
FROZEN_GRAMMAR_NAMES = [
    "grammar_version_1.json",
    "grammar_version_2_positions.json",
    "grammar_version_2_segments.json",
    "grammar_version_2_trigrams.json",
    "version_3/grammar.json",
    "version_3/interrupted.json",
    "version_3/tone_segments.json",
    "version_3/trailing_tones.json",
]


def import_list(types):
    return fstphon.import_(LIST_COLUMNS | {"type": types}, features=SMALL_CHART)


def get_types(entries):
    return [entry.type for entry in entries]


@pytest.fixture
def grammar():
    return import_list(["Ban", "TENDENCY", "ban", ""])


def test_a_word_is_well_formed_if_it_violates_no_ban(grammar):
    scores = grammar.score(["t a", "a p", "t t t a p", "i t"], violations=True)

    assert scores["well_formed"].dtype == bool
    assert scores["well_formed"].tolist() == [True, False, False, True]
    assert scores["violated_bans"].tolist() == ["", "*{p}#", "*{p}#; *{t}{t} (2)", ""]
    expected_names = ["violated", "well_formed", "violated_bans", *LIST_COLUMNS["constraint"]]
    assert list(scores.columns)[-len(expected_names) :] == expected_names


def test_verdicts_match_substring_search_for_every_short_word(grammar):
    words = [" ".join(word) for length in (3, 1, 4) for word in product("pta", repeat=length)]
    expected = [not word.endswith("p") and "t t" not in word for word in words]

    scores = grammar.score(words)

    assert scores["well_formed"].tolist() == expected
    assert [not cell for cell in scores.columns["violated_bans"][5:90:7]] == expected[5:90:7]


def test_a_skipped_row_has_no_verdict(grammar):
    scores = grammar.score(["a p", "ʒ a", "t a"], skip_unknown=True)
    assert scores["well_formed"].tolist() == [False, None, True]
    assert scores["violated_bans"].tolist() == ["*{p}#", "", ""]


def test_every_word_is_well_formed_under_no_constraints(grammar):
    assert replace(grammar, entries=()).score("a p")[0].items() >= {
        ("well_formed", True),
        ("violated_bans", ""),
    }


def test_a_terminal_shows_the_verdict_beside_the_word(grammar):
    lines = format_table_lines(grammar.score(["t a", "a p"]).effective_display_table, 80)
    assert next(lines).split()[:2] == ["word", "well_formed"]


def test_show_and_latex_list_and_select_types(grammar):
    assert grammar.show()["type"].tolist() == STATED_TYPES
    assert grammar.show().effective_display_table["type"].tolist() == STATED_TYPES
    assert grammar.show(type="ban")["number"].tolist() == [1, 3]
    latex = fstphon.export(grammar, "latex", type="tendency")
    (row,) = [line for line in latex.splitlines() if line[0].isdigit()]
    assert row.endswith(r" & T \tabularnewline")
    with pytest.raises(fstphon.FstphonError, match="type must be one of ban, tendency"):
        grammar.show(type="bans")


def test_an_unknown_type_in_a_list_is_an_error():
    with pytest.raises(fstphon.FstphonError, match="must be ban, tendency or empty; got 'hard'"):
        import_list(["ban", "hard", "", ""])


def test_types_survive_a_round_trip_through_each_file(grammar, tmp_path):
    grammar.save(tmp_path / "grammar.json")
    assert get_types(fstphon.load(tmp_path / "grammar.json").entries) == STATED_TYPES

    fstphon.export(grammar, "list", output=tmp_path / "list.txt")
    fstphon.save(grammar.show(), tmp_path / "show.tsv")
    for name in ("list.txt", "show.tsv"):
        assert get_types(fstphon.import_(tmp_path / name, features=SMALL_CHART).entries) == STATED_TYPES


def test_refitting_keeps_the_types_of_a_list_and_clears_those_of_a_grammar(grammar):
    assert (
        get_types(read_weighted_constraints(LIST_COLUMNS | {"type": STATED_TYPES}, SMALL_CHART))
        == STATED_TYPES
    )
    assert get_types(read_weighted_constraints(grammar, SMALL_CHART)) == [None] * 4


def test_a_list_with_no_counts_or_types_gives_no_verdict_and_says_how_to_get_one(cli, write):
    grammar = import_list([""] * 4)
    grammar.save("g.json")

    result = cli("score", "g.json", write("words.txt", "a p\n"))

    assert not result.rows[0].keys() & {"well_formed", "violated_bans"}
    assert "'fstphon import --corpus', or give the constraint list a column 'type'" in result.err
    assert "has no constraint types" in cli("show", "g.json", "--type", "ban").err
    imported = fstphon.import_(LIST_COLUMNS, features=SMALL_CHART, corpus=["t a", "p a t i"])
    assert "well_formed" in imported.score("a p")


@pytest.mark.parametrize(
    ("observed", "expected_by_chance", "expected_type"),
    [(2, 100, "ban"), (3, 100, "tendency"), (10, 5000, "ban"), (11, 5000, "tendency")],
)
def test_an_estimated_ban_has_a_low_oe_and_few_exceptions(
    grammar, observed, expected_by_chance, expected_type
):
    entries = [
        replace(entry, observed=observed, expected_by_chance=expected_by_chance) for entry in grammar.entries
    ]
    grammar = replace(grammar, entries=tuple(entries), lengths={2: 400.0, 3: 600.0})
    assert grammar.show()["type"].tolist() == [*STATED_TYPES[:-1], expected_type]


@pytest.mark.parametrize("name", FROZEN_GRAMMAR_NAMES)
def test_a_grammar_of_an_earlier_release_gets_types_from_its_counts(name, cli, write):
    path = DATA_DIRECTORY / name
    grammar = fstphon.load(path)
    table = grammar.show()
    is_ban = (table["oe"] <= 0.02) & (table["observed"] <= 0.01 * sum(grammar.lengths.values()))
    assert table["type"].tolist() == np.where(is_ban, "ban", "tendency").tolist()

    words = [" ".join(word) for word in product(grammar.chart.segments[:6], repeat=3)]
    scores = grammar.score(words, violations=True)
    ban_labels = [constraint.label for constraint, keep in zip(grammar.constraints, is_ban) if keep]
    assert scores["well_formed"].tolist() == [not any(row[label] for label in ban_labels) for row in scores]

    for arguments in (["show", path], ["score", path, write("words.txt", words[0])]):
        assert cli(*arguments).err.count("again applies the full rule") == bool(grammar.entries)


def test_a_grammar_of_alternations_gets_no_estimated_types():
    assert not any(fstphon.show(DATA_DIRECTORY / "alternations_version_2.json")["type"])

"""Tests of the constraint table of `show`: its statistics, row selection, notes and import cost."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fstphon
from fstphon.core import limits
from fstphon.core.errors import FstphonError
from fstphon.learning.corpus_statistics import count_observed_violations
from fstphon.model.training import DiscoveredTier
from tests.support.factories import (
    SMALL_CHART,
    add_random_background,
    build_corpus,
    make_random_problem,
    seeds,
)
from tests.support.paths import HEBREW_FILES

WORD_COUNTS = {"p a t a": 30, "t i t i": 20, "t a b a": 9, "p a t i": 2, "t a t": 4}
# Each constraint and its tier, with its number in the table and its violation count in WORD_COUNTS.
CONSTRAINTS = [
    ("*[+syllabic][+syllabic]", ""),  # 1: no violations
    ("*[αhigh][-αhigh]", "[+syllabic]; name=V"),  # 2: 2 violations
    ("*{b}", ""),  # 3: 9 violations
    ("*[-syllabic]#", ""),  # 4: 4 violations
    ("*[][][+labial]", ""),  # 5: 9 violations
]


@pytest.fixture(scope="module")
def small_grammar():
    return fstphon.fit(WORD_COUNTS, SMALL_CHART, constraints=CONSTRAINTS, counts="tokens")


def remove_chance_counts(grammar):
    """Return the grammar as an older file stores it, without `expected_by_chance`."""
    entries = tuple(replace(entry, expected_by_chance=None) for entry in grammar.entries)
    return replace(grammar, entries=entries)


@given(seeds, st.sampled_from(["none", "segments", "bigrams"]))
def test_removal_effects_match_enumeration(seed, background):
    grammar, corpus, enumeration = make_random_problem(seed, lengths=(1, 3, 4), constraint_count=5)
    grammar = count_observed_violations(add_random_background(grammar, corpus, background), corpus)
    violations = enumeration.build_violation_matrix(grammar.constraints)

    all_strings = build_corpus(grammar.chart, dict.fromkeys(enumeration.strings, 1))
    background_scores = np.zeros(len(violations))
    for table in grammar.weight_tables:
        background_scores += table.build_scorer(grammar.symbols).score_words(all_strings)

    def compute_log_probs(weights):
        # The background acts as one more constraint, with a weight of -1.
        matrix = np.column_stack([violations, background_scores])
        return enumeration.compute_log_probs(matrix, np.append(weights, -1))

    full_log_probs = compute_log_probs(grammar.weights)
    for index, row in enumerate(fstphon.show(grammar)):
        reduced_weights = grammar.weights.copy()
        reduced_weights[index] = 0
        reduced_log_probs = compute_log_probs(reduced_weights)
        string_counts = enumeration.length_counts[enumeration.string_lengths] * np.exp(reduced_log_probs)
        assert row["expected_without"] == pytest.approx(string_counts @ violations[:, index], abs=1e-9)
        expected_importance = enumeration.counts @ (full_log_probs - reduced_log_probs)
        assert row["importance"] == pytest.approx(expected_importance, abs=1e-8)


@given(seeds, st.sampled_from(["none", "segments"]))
def test_oe_divides_observed_by_the_count_expected_under_the_background(seed, background):
    grammar, corpus, enumeration = make_random_problem(seed, lengths=(1, 3, 4), constraint_count=5)
    chart = grammar.chart
    word_counts = dict(zip(corpus.format_words(), corpus.counts))
    fitted = fstphon.fit(word_counts, chart, constraints=grammar, background=background, counts="tokens")

    # Fit the background alone by enumeration, with one unbounded weight for each segment.
    segment_counts = np.array(
        [[word.count(segment) for segment in chart.segments] for word in enumeration.strings]
    )
    if background == "none":
        segment_counts[:] = 0
    background_weights = enumeration.fit_weights(segment_counts, 10, None)
    string_counts = enumeration.compute_expected_counts(segment_counts, background_weights)
    expected = string_counts @ enumeration.build_violation_matrix(grammar.constraints)

    for table in (fstphon.show(fitted), fstphon.show(remove_chance_counts(fitted))):
        assert table["expected_by_chance"] == pytest.approx(expected, rel=1e-6)
        expected_oe = np.divide(table["observed"], expected, out=np.full(5, np.nan), where=expected > 0)
        assert table["oe"] == pytest.approx(expected_oe, rel=1e-6, nan_ok=True)


def test_oe_is_computed_when_the_automaton_exceeds_the_state_limit(small_grammar, monkeypatch):
    state_count = len(small_grammar.machine.default_tier_state)
    monkeypatch.setattr(limits, "MAX_PRODUCT_STATES", state_count - 1)
    table = fstphon.show(remove_chance_counts(small_grammar))
    assert table["oe"] == pytest.approx(fstphon.show(small_grammar)["oe"])
    assert np.isnan(table["importance"]).all()


def test_effectively_infinite_weight_has_the_removal_effects_of_a_large_one():
    def show_with_weight(weight):
        grammar = fstphon.import_(
            [("*{b}{b}", weight), ("*{b}", 1)], features=SMALL_CHART, corpus=WORD_COUNTS
        )
        return fstphon.show(grammar)

    expected = show_with_weight(30)
    actual = show_with_weight(1e6)
    for column in ("expected_without", "importance"):
        assert actual[column] == pytest.approx(expected[column])


@pytest.mark.parametrize(
    ("options", "expected_numbers"),
    [
        ({"tier": "V"}, [2]),
        ({"tier": "{a i}"}, [2]),
        ({"tier": "default", "top": 2}, [1, 3]),
        ({"segment": "i"}, [1, 2]),
        ({"segment": "b"}, [3, 4, 5]),
        ({"segment": "#"}, [4]),
        ({"max_exceptions": 0}, [1]),
        ({"min_exceptions": 3, "sort": "exceptions"}, [3, 5, 4]),
        ({"sort": "tier"}, [1, 3, 4, 5, 2]),
        ({"min_weight": 100, "sort": "importance"}, []),
    ],
)
def test_options_select_rows_without_changing_their_importance(small_grammar, options, expected_numbers):
    all_importances = fstphon.show(small_grammar)["importance"]
    table = fstphon.show(small_grammar, **options)
    assert table["number"].tolist() == expected_numbers
    assert table["importance"] == pytest.approx([all_importances[number - 1] for number in expected_numbers])


def test_rows_are_sorted_and_filtered_by_numeric_columns(hebrew):
    full_table = fstphon.show(hebrew)
    for column in ("weight", "importance"):
        top_values = sorted(full_table[column], reverse=True)[:7]
        assert fstphon.show(hebrew, sort=column, top=7)[column] == pytest.approx(top_values)
        minimum = top_values[-1] - 1e-9
        assert len(fstphon.show(hebrew, **{f"min_{column}": minimum})) == 7
    assert fstphon.show(hebrew, sort="oe")["oe"].tolist() == sorted(full_table["oe"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sort": "wieght"}, "Did you mean 'weight'"),
        ({"top": 0}, "at least 1"),
        ({"segment": "x"}, "no segment 'x'"),
        ({"sort": "importance"}, "no figures for importance"),
    ],
)
def test_invalid_selection_is_rejected(options, message):
    grammar = fstphon.import_([("*{b}", 1)], features=SMALL_CHART)
    with pytest.raises(FstphonError, match=message):
        fstphon.show(grammar, **options)


def test_notes_describe_the_tiers_and_the_background(small_grammar, cli):
    vowel_tier = small_grammar.constraints[1].tier
    discovery = DiscoveredTier(vowel_tier, "*[αhigh][-αhigh]", 2, 31.5, 20)
    training = replace(small_grammar.training, found_tiers=(discovery,))
    fstphon.save(replace(small_grammar, training=training), "grammar.json")

    result = cli("show", "grammar.json")
    assert [row["tier_segments"] for row in result.rows] == ["", "a i", "", "", ""]
    for text in ("[+syllabic] (V) has a i", "2 violations", "predict 32", "background of segments"):
        assert text in result.err


def test_ablation_on_stored_counts_matches_ablation_on_the_training_corpus(hebrew_file, cli):
    def read_losses(*corpus):
        return [float(row["likelihood_lost"]) for row in cli("show", hebrew_file, "--ablate", *corpus).rows]

    assert read_losses() == pytest.approx(read_losses(HEBREW_FILES[0]), abs=1e-3)


def test_output_can_be_read_back_as_a_constraint_list_with_priors(cli, write):
    constraints = [("constraint", "mu", "sigma2"), ("*{b}", 2, 0.5), ("*{i}", "", "")]
    grammar = fstphon.fit(WORD_COUNTS, SMALL_CHART, constraints=constraints, output="grammar.json")
    list_path = write("list.tsv", cli("show", "grammar.json", "--evidence", "--ablate").out)
    assert fstphon.fit(WORD_COUNTS, SMALL_CHART, constraints=list_path).entries == grammar.entries
    assert "not used" not in cli("compare", "grammar.json", list_path).err


def test_show_imports_no_slow_library(hebrew_file):
    code = "import sys, fstphon; fstphon.show(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, hebrew_file], text=True).split()
    assert not {"numba", "scipy", "pandas", "matplotlib"} & set(modules)

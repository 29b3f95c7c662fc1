"""Tests of comparing grammars whose charts differ, and of families across three or more grammars."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fstphon
from fstphon.comparison.sides import restrict_grammar
from fstphon.core.errors import FstphonError
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.corpus import Corpus
from tests.support.factories import SMALL_CHART, add_random_background, make_random_problem, seeds

# This chart shares t, a and i with SMALL_CHART. It spells p as P and voice as voiced, and has no b.
OTHER_CHART = FeatureChart(
    ("u", "i", "a", "P", "t", "d"),
    ("Syllabic", "voiced", "labial", "high"),
    ("+00+", "+00+", "+00-", "--+0", "---0", "-+-0"),
)
SPELLING_MAP = [("p", "P"), ("voice", "voiced")]


@pytest.fixture(scope="module")
def grammars():
    """Two grammars, under SMALL_CHART and OTHER_CHART, whose constraints correspond in order."""
    constraints_a = ["*[+voice]#", "*[+labial]#", "*{b}{a}", "*[+syllabic,+high][+syllabic]"]
    constraints_b = ["*[+voiced]#", "*{P}#", "*{d}{u}", "*[+high,+Syllabic][+Syllabic]"]
    grammar_a = fstphon.fit(["p a t", "b i t", "t a"], SMALL_CHART, constraints=constraints_a)
    grammar_b = fstphon.fit(["P u t", "d a", "t i t"], OTHER_CHART, constraints=constraints_b)
    return grammar_a, grammar_b


def fit_random_language(consonants, constraints):
    """Fit `constraints` to random words of these consonants and five vowels, under a generated chart."""
    rng = np.random.default_rng(0)
    segments_by_slot = {"C": consonants.split(), "V": ["a", "e", "i", "o", "u"]}
    templates = rng.choice(["CVC", "CVCV", "CVCCV", "CVCVC", "CVCCVC"], 500)
    words = [" ".join(rng.choice(segments_by_slot[slot]) for slot in template) for template in templates]
    return fstphon.fit(words, constraints=constraints)


def compute_log_probs(grammar, words):
    return grammar.score_words(Corpus.from_words(grammar.chart, words)).log_prob_given_length


@given(seeds, st.sampled_from(["none", "segments", "trigrams"]))
def test_restricting_a_grammar_renormalizes_the_remaining_words(seed, background_kind):
    grammar, corpus, oracle = make_random_problem(seed, lengths=(3,))
    grammar = add_random_background(grammar, corpus, background_kind)
    words = [word for word in oracle.strings if "b" not in word]
    log_probs = compute_log_probs(grammar, words)

    actual = compute_log_probs(restrict_grammar(grammar, ["d", "a", "c"]), words)

    assert actual == pytest.approx(log_probs - np.logaddexp.reduce(log_probs))


def test_languages_are_compared_by_violations_and_by_wording(grammars):
    tables = fstphon.compare(*grammars, map=SPELLING_MAP)

    matches = {row["constraint_a"]: (row["constraint_b"], row["relation"]) for row in tables["shared"]}
    assert matches == {
        "*[+voice]#": ("*[+voiced]#", "same wording"),
        "*[+labial]#": ("*{P}#", "equivalent"),
        "*[+syllabic,+high][+syllabic]": ("*[+high,+Syllabic][+Syllabic]", "equivalent"),
    }
    # No word of the shared segments violates either, which must not make them equivalent.
    assert sorted(tables["untested"]["constraint"]) == ["*{b}{a}", "*{d}{u}"]
    assert len(tables["only_a"]) == len(tables["only_b"]) == 0
    assert tables["unmatched"]["names"].tolist() == ["b", "u d"]
    assert min(tables["divergence"]["kl"]) > 0


def test_unmatched_names_are_listed_when_there_is_no_map(grammars):
    tables = fstphon.compare(*grammars)

    assert tables["summary"]["shared"].tolist() == [1]
    assert tables["summary"]["segments"].tolist() == [3]
    assert tables["unmatched"]["names"].tolist() == ["p b", "u P d", "voice", "voiced"]
    assert "share 3 segments" in tables.summary_lines[2]


@pytest.mark.parametrize(
    "text", ["p\tP\nvoice\tvoiced\n", "\ufeffP,p\r\nvoiced,voice\r\n", "# note\np P\nvoice voiced"]
)
def test_a_map_file_may_use_any_delimiter_and_column_order(grammars, write, text):
    tables = fstphon.compare(*grammars, map=write("map.txt", text))

    assert tables["summary"]["shared"].tolist() == [3]


def test_a_map_can_swap_names_that_both_charts_use():
    grammar_a = fstphon.fit(["p a"], SMALL_CHART, constraints=["*{t}"])
    grammar_b = fstphon.fit(["t a"], SMALL_CHART, constraints=["*{p}"])

    (summary,) = fstphon.compare(grammar_a, grammar_b, map={"p": "t", "t": "p"})["summary"]

    assert summary["shared"] == 1
    assert summary["distance"] == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize(
    ("rows", "message"), [([("p", "P"), ("p", "d")], "'p' in two rows"), (["p"], "item 1: expected two")]
)
def test_an_invalid_map_is_rejected(grammars, rows, message):
    with pytest.raises(FstphonError, match=message):
        fstphon.compare(*grammars, map=rows)


def test_an_unused_map_row_gives_a_warning(grammars, caplog):
    fstphon.compare(*grammars, map=[("p", "Q")])

    assert "join nothing in these charts: p = Q" in caplog.text


def test_with_too_few_shared_segments_only_wording_is_compared(grammars):
    grammar = grammars[0]
    uppercase_chart = replace(SMALL_CHART, segments=("P", "B", "T", "A", "I"))
    uppercase_grammar = fstphon.fit(["P A T"], uppercase_chart, constraints=["*[+voice]#", "*[+labial]"])

    tables = fstphon.compare(grammar, uppercase_grammar)
    assert tables["shared"]["constraint_b"].tolist() == ["*[+voice]#"]
    assert "divergence" not in tables

    (summary,) = fstphon.compare(grammar, uppercase_grammar, map={"t": "T"})["summary"]
    assert summary["segments"] == 1
    assert summary["shared"] == 1
    assert summary["distance"] is None

    with pytest.raises(FstphonError, match="map"):
        fstphon.compare(grammar, uppercase_grammar, corpus=["p a"], counts="types")


def test_ipa_spellings_of_one_segment_need_no_map():
    without_tie_bar = fstphon.fit(["tʃ a", "t a t"], constraints=["*{tʃ}#"])
    with_tie_bar = fstphon.fit(["t͡ʃ a", "t a t"], constraints=["*{t͡ʃ}#"])

    assert fstphon.compare(without_tie_bar, with_tie_bar)["shared"]["relation"].tolist() == ["equivalent"]


def test_fit_is_compared_only_on_words_of_the_shared_segments(grammars, caplog):
    expected = fstphon.compare(*grammars, map=SPELLING_MAP, corpus=["p a t", "t i"])
    actual = fstphon.compare(*grammars, map=SPELLING_MAP, corpus=["p a t", "t i", "b a"])

    assert actual["models"]["log_likelihood"].tolist() == expected["models"]["log_likelihood"].tolist()
    assert "2 of 3 words" in caplog.text


@pytest.mark.slow
def test_families_group_constraints_that_state_the_same_generalization(caplog):
    consonants = "p t k b d ɡ s z m n l"
    agreement = "*[-sonorant,αvoice][-sonorant,-αvoice]"
    half_of_agreement = "*[-sonorant,+voice][-voice]"
    initial_n = "*#[+nasal,+coronal]"
    devoicing = ["*[-sonorant,+voice]#", "*[][-sonorant,+voice]#", "*[-sonorant,-continuant,+voice,+coda]"]
    grammars = [
        fit_random_language(consonants, [devoicing[0], agreement, initial_n, "*[+syllabic][+syllabic]"]),
        fit_random_language(f"{consonants} v f", [devoicing[1], half_of_agreement, initial_n]),
        fit_random_language(
            f"{consonants} ʃ r", [devoicing[2], agreement, ("*[αback][-αback]", "[+syllabic]")]
        ),
        # These are broader than `initial_n` and `devoicing`, so this grammar has both.
        fit_random_language("p t̪ t̪ʰ k b d̪ d̪ʱ ɡ s z m n l", ["*#[-continuant,+coronal]", "*[-sonorant]#"]),
    ]
    caplog.clear()

    table = fstphon.compare(*grammars)["recurring"]

    actual_families = [[row[f"in grammar {number}"] for number in (1, 2, 3, 4)] for row in table]
    expected_families = [
        [*devoicing, "*[-sonorant]#"],
        [agreement, half_of_agreement, agreement, ""],
        [initial_n, initial_n, "", "*#[-continuant,+coronal]"],
    ]
    assert sorted(actual_families) == sorted(expected_families)
    assert table["grammars"].tolist() == [4, 3, 3]
    assert np.isnan(table["grammar 4"]).sum() == 1
    assert caplog.text == ""


def test_three_grammars_give_a_distance_matrix_and_family_weights():
    words = ["p a t a", "t i t i", "t a b"]
    constraint_lists = [["*{b}", "*{t}#", "*{i}{i}"], ["*[+voice]", "*{i}{i}"], ["*{a}{a}", "*{b}"]]
    grammars = [fstphon.fit(words, SMALL_CHART, constraints=constraints) for constraints in constraint_lists]

    tables = fstphon.compare(*grammars)

    distances = np.array([tables["distances"][f"grammar {number}"] for number in (1, 2, 3)])
    pair_divergences = fstphon.compare(grammars[1], grammars[2])["divergence"]["kl"]
    assert (distances == distances.T).all()
    assert distances[2, 1] == pytest.approx(np.mean(pair_divergences))

    family_of_three, family_of_two = tables["recurring"]
    assert family_of_three["constraint"] == "*{b}"
    assert family_of_three["grammars"] == 3
    assert family_of_two["grammar 2"] == grammars[1].weights[1]
    assert family_of_two["grammar 3"] is None


def test_the_halves_of_an_agreement_are_one_family():
    halves = ["*[-sonorant,+voice][-voice]", "*[-voice][-sonorant,+voice]"]
    grammars = [
        fit_random_language(f"p t k b d ɡ s z m n {approximant}", [*halves, "*[+nasal]#"])
        for approximant in "lrj"
    ]

    families = fstphon.compare(*grammars)["recurring"]["in grammar 1"]

    assert sorted(families) == ["*[+nasal]#", "; ".join(halves)]

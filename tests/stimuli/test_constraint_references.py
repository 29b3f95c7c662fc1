"""Any text with the same violations as a constraint of the grammar names that constraint."""

import pytest

import fstphon
from fstphon.core.errors import FstphonError
from tests.support.factories import SMALL_CHART

ROWS = [("*[+voice,+labial]#", "", 3), ("*[αhigh][-αhigh]", "[+syllabic]", 2), ("*[][][]", "[-syllabic]", 1)]
WORDS = ["p a t a", "b i t i", "t a b a", "a p a t", "p i b i t"]


@pytest.fixture(scope="module")
def grammar():
    return fstphon.import_(ROWS, features=SMALL_CHART, corpus=WORDS)


@pytest.mark.parametrize(
    ("ordinal", "text"),
    [
        (1, "*[+labial,+voice]#"),
        (1, "*{b}#"),
        (2, "*[-βhigh][βhigh] on {a i}"),
        (2, "*[-αhigh][αhigh]"),
        (2, "*[αhigh][-syllabic]_0[-αhigh]"),
    ],
)
def test_equivalent_text_gives_the_same_pairs_and_exports(grammar, ordinal, text):
    def export_constraint(reference):
        pairs = list(fstphon.sample(grammar, 5, pairs=reference, seed=1))
        fst = fstphon.export(grammar, "fst", constraint=reference).write_to_string()
        assert grammar.to_fst(constraint=reference).write_to_string() == fst
        return pairs, fst, fstphon.export(grammar, "dot", constraint=reference)

    assert export_constraint(text) == export_constraint(ordinal)


def test_a_pattern_that_is_equivalent_only_on_the_tier_is_another_constraint(grammar):
    with pytest.raises(FstphonError, match="does not have"):
        fstphon.export(grammar, "fst", constraint="*[-syllabic][-syllabic][-syllabic]")


def test_two_texts_of_one_constraint_are_not_two_factors(grammar):
    with pytest.raises(FstphonError, match="different constraints"):
        fstphon.sample(grammar, 2, pairs=["*[+syllabic]#", "*{a i}#"])


@pytest.mark.parametrize(("command", "parameter"), [("fit", "constraints"), ("learn", "start")])
def test_equivalent_constraints_in_a_list_are_reported(caplog, command, parameter):
    getattr(fstphon, command)(WORDS, SMALL_CHART, **{parameter: ["*[+voice,+labial]#", "*{b}#"]})
    assert "*{b}# duplicates *[+voice,+labial]#" in caplog.text

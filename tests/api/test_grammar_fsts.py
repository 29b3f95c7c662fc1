"""The FSTs of a grammar and of its factors, checked with pynini's own algorithms against `score`."""

from functools import reduce
from itertools import product

import pynini
import pytest

import fstphon
from fstphon.core import limits

WORDS = ["t a", "a n + t a", "t i n + a", "n a t i", "t a n t a", "i + t a + n", "a"]
CONSTRAINTS = [
    "*[+coda]",
    "*$[+syllabic]",
    "*[-syllabic]_iα_i",
    "*[αhigh][-αhigh] on [+syllabic]",
    "*[+nasal]+[-syllabic]",
]
# float(pynini.Weight) keeps nine significant digits.
PYNINI_TOLERANCE = 1e-7


@pytest.fixture(scope="module", params=["none", "bigrams"])
def grammar(request):
    """A grammar with syllables, morphemes, a tier and variables, and optionally a background."""
    return fstphon.fit(WORDS, constraints=CONSTRAINTS, background=request.param)


def compute_shortest_distance(fst):
    return float(pynini.shortestdistance(fst, delta=1e-12, reverse=True)[fst.start()])


def compute_word_cost(fst, word):
    word_acceptor = pynini.accep(word, token_type=fst.input_symbols(), arc_type="log64")
    return compute_shortest_distance(pynini.intersect(word_acceptor, fst))


def test_the_shortest_distance_for_a_length_is_minus_log_z(grammar):
    distances = [compute_shortest_distance(grammar.to_fst(length)) for length in range(1, 6)]

    assert distances == pytest.approx(-grammar.compute_log_z(5)[1:], abs=PYNINI_TOLERANCE)


def test_a_length_restricts_the_words_and_keeps_their_costs(grammar):
    fst = grammar.to_fst(length=3)

    assert compute_word_cost(fst, "t a + n") == compute_word_cost(grammar.to_fst(), "t a + n")
    for word in ("t a", "t a n a"):
        word_acceptor = pynini.accep(word, token_type=fst.input_symbols(), arc_type="log64")
        assert pynini.intersect(word_acceptor, fst).num_states() == 0


def test_the_fst_of_a_constraint_charges_its_weight_for_each_violation(grammar):
    words = [" ".join(word) for word in product("tnai", repeat=3)] + WORDS
    violations = grammar.score(words, violations=True)

    for number, entry in enumerate(grammar.entries, 1):
        fst = grammar.to_fst(constraint=entry.constraint)
        costs = [compute_word_cost(fst, word) for word in words]

        assert violations[entry.constraint.label].any()
        assert costs == pytest.approx(entry.weight * violations[entry.constraint.label], abs=PYNINI_TOLERANCE)
        assert fst == grammar.to_fst(constraint=number)


def test_the_intersection_of_the_factors_has_the_costs_of_the_whole_grammar(grammar):
    intersection = reduce(pynini.intersect, grammar.to_factor_fsts().values())

    costs = [compute_word_cost(intersection, word) for word in WORDS]

    scores = grammar.score(WORDS)
    assert costs == pytest.approx(-scores["harmony"] - scores["background"], abs=PYNINI_TOLERANCE)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"length": 0}, "length must be"),
        ({"length": 2.5}, "length must be"),
        ({"constraint": 6}, "numbered 1 to 5"),
        ({"constraint": "*[+nasal]#"}, "does not have"),
    ],
)
def test_invalid_arguments_are_refused(grammar, keywords, message):
    with pytest.raises(fstphon.FstphonError, match=message):
        grammar.to_fst(**keywords)


def test_an_fst_past_the_size_limit_is_refused(grammar, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNROLLED_ARCS", 100)

    with pytest.raises(fstphon.FstphonError, match="use a smaller length"):
        grammar.to_fst(length=20)

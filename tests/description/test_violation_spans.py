"""Tests that `find_violation_spans` marks the matched segments, and agrees with the constraints' FSTs."""

import numpy as np
import pytest

from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.description.violation_spans import find_violation_spans
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.phonology.syllables import SyllableRule
from fstphon.wfst.symbol_table import SymbolTable
from tests.support import factories, structure_oracle

CHART = factories.SMALL_CHART
RULE = SyllableRule.from_sequences(["p", "b", "t", "p t", "a i"], CHART)
SYMBOLS = SymbolTable.from_chart(CHART, RULE, has_morphemes=True)

# For each constraint: a word, and each violation with its segments in upper case and any matched boundary.
CASES = {
    "*[+voice]#": ("p a b", ["paB#"]),
    "*#[]": ("p a", ["#Pa"]),
    "*## on [+syllabic]": ("p t", ["#pt#"]),
    "*[αhigh][-αhigh] on [+syllabic]": ("p a t i t a", ["pAtIta", "patItA"]),
    "*[]_i[]α_i": ("t a t i p", ["TATip"]),
    "*[]_i[]_j on [+labial]": ("p a p a b", ["paPaB"]),
    "*[+labial]...[+labial]": ("p a t b i p", ["PatBip", "patBiP"]),
    "*[+high][-syllabic]_0[-high]": ("i t p a t", ["ITPAt"]),
    "*[-syllabic]_2#": ("a t p t", ["atPT#"]),
    "*#{{p} | {t}{a}}({t}){i}": ("t a t i p", ["#TATIp"]),
    "*$[+syllabic]": ("a t i a", ["Atia", "atiA"]),
    "*[+coda]$": ("t a b t a b", ["taBtab", "tabtaB"]),
    "*[+heavy][-heavy] on [+syllabic]": ("t a b t a t a", ["tAbtAta"]),
    "*[+heavy]": ("t a t a i t a", ["tatAita"]),
    "*[-syllabic]+[-syllabic]": ("a t p a t + p a", ["atpaTPa"]),
    "*[-high]...[+voice] across morphemes": ("a + t a b", ["AtaB"]),
    "*[]_iα_i within morphemes on [-syllabic]": ("t a + t a t", ["taTaT"]),
    "*1.5 OCP-Place(labial) + 0.5 OCP-Place(any)": ("p b t", ["PBt", "pBT"]),
}


def build_grammar(label):
    text, _, tier = label.partition(" on ")
    constraint = parse_constraint(text, CHART, parse_tier(tier or "default", CHART))
    return Grammar(SYMBOLS, (WeightedConstraint(constraint),))


def format_span(span, segments):
    letters = [
        segment.upper() if i in span.segment_indices else segment for i, segment in enumerate(segments)
    ]
    return "#" * span.matches_start + "".join(letters) + "#" * span.matches_end


def assert_spans_sum_to_counts(grammar, words):
    words = grammar.encode_words(words)
    for word_index, counts in enumerate(grammar.count_violations(words)):
        word = words.select_words(np.array([word_index]))
        for constraint, count in zip(grammar.constraints, counts):
            spans = find_violation_spans(constraint, word)
            assert sum(span.violation_value for span in spans) == pytest.approx(count), constraint.label


@pytest.mark.parametrize("label", CASES)
def test_spans_have_exactly_the_matched_segments(label):
    text, expected_spans = CASES[label]
    grammar = build_grammar(label)
    word = grammar.encode_words(structure_oracle.build_corpus(CHART, [tuple(text.split())]))
    spans = find_violation_spans(grammar.constraints[0], word)
    segments = structure_oracle.remove_boundaries(text.split())
    assert [format_span(span, segments) for span in spans] == expected_spans


@pytest.mark.parametrize("label", CASES)
def test_spans_of_hand_written_patterns_sum_to_the_violation_count(label):
    rng = np.random.default_rng(0)
    words = [
        structure_oracle.insert_boundaries(rng.choice(CHART.segments, length), rng.random(length) < 0.3)
        for length in rng.integers(1, 9, 150)
    ]
    assert_spans_sum_to_counts(build_grammar(label), structure_oracle.build_corpus(CHART, words))


@pytest.mark.parametrize("seed", range(10))
def test_spans_of_random_constraints_sum_to_the_violation_count(seed):
    grammar, corpus, _ = factories.make_random_problem(seed, constraint_count=8)
    assert_spans_sum_to_counts(grammar, corpus)

"""Compiled constraints and their intersection: violation counts, minimality, conversion and size limits."""

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal

from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.core import limits
from fstphon.core.errors import LimitError
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.phonology.corpus import Corpus
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.grammar_machine import GrammarMachine
from fstphon.wfst.intersection import intersect_automata
from fstphon.wfst.pynini_conversion import convert_arrays_to_fst, convert_fst_to_arrays
from fstphon.wfst.symbol_table import SymbolTable
from tests.support import oracle
from tests.support.factories import SMALL_CHART, make_random_problem, seeds

SYMBOLS = SymbolTable.from_chart(SMALL_CHART)


@pytest.mark.slow
@given(seeds)
@settings(max_examples=150)
def test_violations_and_probabilities_equal_enumeration(seed):
    grammar, _, reference = make_random_problem(seed)
    strings = Corpus.from_words(grammar.chart, reference.strings)
    expected_violations = reference.build_violation_matrix(grammar.constraints)
    assert_array_equal(grammar.count_violations(strings), expected_violations)

    # Check the vectorized oracle against the scalar one, on an arbitrary long string.
    index = -7
    assert expected_violations[index].tolist() == [
        oracle.count_violations(
            grammar.chart, constraint.text, constraint.tier.text, reference.strings[index]
        )
        for constraint in grammar.constraints
    ]

    scores = grammar.score_words(strings)
    expected_log_probs = reference.compute_log_probs(expected_violations, grammar.weights)
    assert_allclose(scores.harmony, -expected_violations @ grammar.weights, atol=1e-9, rtol=0)
    assert_allclose(scores.log_prob_given_length, expected_log_probs, atol=1e-9, rtol=0)


def count_equivalence_classes(fst):
    """Return the number of classes of equivalent states, by Moore's partition refinement."""

    def label_distinct_rows(rows):
        return np.unique(rows, axis=0, return_inverse=True)[1]

    next_state = fst.automaton.transition_table
    state_outputs = fst.violation_rows[fst.violation_row_index.T].reshape(len(fst), -1)
    partition = label_distinct_rows(state_outputs)
    for _ in range(len(fst)):
        partition = label_distinct_rows(np.column_stack([partition, partition[next_state]]))
    return partition.max() + 1


@given(seeds)
def test_the_grammar_machine_is_minimal(seed):
    grammar = make_random_problem(seed).grammar
    fsts = [compile_constraint(constraint, grammar.symbols) for constraint in grammar.constraints]
    intersection = intersect_automata(fsts)

    assert count_equivalence_classes(intersection) == len(intersection)
    assert grammar.machine.automaton.state_count == len(intersection)


def test_arrays_round_trip_through_pynini():
    sources = np.array([0, 0, 2])
    labels = np.array([1, 2, 2])
    targets = np.array([2, 0, 1])
    final_weights = np.array([np.inf, 0.5, 0])

    fst = convert_arrays_to_fst(sources, labels, labels + 1, targets, final_weights)
    assert fst.verify()
    assert [(arc.ilabel, arc.olabel, arc.nextstate) for arc in fst.arcs(0)] == [(1, 2, 2), (2, 3, 0)]

    actual = convert_fst_to_arrays(fst)
    assert_array_equal(actual.sources, sources)
    assert_array_equal(actual.arcs["ilabel"], labels)
    assert_array_equal(actual.arcs["next"], targets)
    assert_array_equal(actual.final_weights, final_weights)


def test_log_semiring_weights_reach_pynini_without_rounding():
    sources = np.array([0, 0, 2])
    labels = np.array([1, 2, 2])
    targets = np.array([2, 0, 1])
    costs = np.array([np.pi, 1 / 3, 1e-17])

    fst = convert_arrays_to_fst(sources, labels, labels, targets, np.zeros(3), costs)
    serialized_fst = fst.write_to_string()
    assert all(cost.tobytes() in serialized_fst for cost in costs)


def test_a_constraint_over_the_state_limit_is_rejected():
    # The FST would have to remember which of the last 31 segments were p.
    constraint = parse_constraint("*{p}" + "[]" * 30 + "{t}", SMALL_CHART)
    with pytest.raises(LimitError, match="limit of 100,000 states"):
        compile_constraint(constraint, SYMBOLS)


def test_a_grammar_over_the_arc_limit_gives_harmony_but_no_probabilities(monkeypatch, caplog):
    monkeypatch.setattr(limits, "MAX_AUTOMATON_ARCS", 500)
    tiers = [parse_tier(text, SMALL_CHART) for text in ("default", "[-syllabic]", "[+syllabic]")]
    constraints = [parse_constraint("*[]_i[]α_i", SMALL_CHART, tier) for tier in tiers]
    with pytest.raises(LimitError, match="limit of 500 arcs"):
        GrammarMachine.from_symbols(SYMBOLS).intersect_constraints(constraints)

    entries = tuple(map(WeightedConstraint, constraints, (1.0, 2.0, 4.0)))
    grammar = Grammar(SYMBOLS, entries, {5: 1.0})
    scores = grammar.score_words(Corpus.from_words(SMALL_CHART, ["patap", "aia"]))

    # patap has ata (weight 1) and ptp among its consonants (2). aia matches as it is (1) and as vowels (4).
    assert scores.harmony.tolist() == [-3, -5]
    assert np.isnan(scores.log_prob).all()
    assert "harmony but no probabilities" in caplog.text

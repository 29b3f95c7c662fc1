"""The fast paths for distances, tracing and sampling, each against a direct computation."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from fstphon.constraints.notation import parse_constraint
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.phonology import SEGMENT_DTYPE, Corpus
from fstphon.shortest_distance.equivalence import VIOLATION_TOLERANCE, find_shortest_violating_word
from fstphon.shortest_distance.potential_matrix import PotentialMatrix
from fstphon.shortest_distance.sampler import _search_rows
from fstphon.shortest_distance.shortest_paths import ShortestPaths
from fstphon.shortest_distance.weighted_automaton import WeightedAutomaton
from fstphon.wfst.symbol_table import SymbolTable
from tests.support.factories import SMALL_CHART, make_random_problem, seeds


def compute_distances_directly(automaton, template):
    """Return the backward distances [length, state], summing over every arc in log space."""
    targets, costs = automaton.get_all_arcs()
    distances = [-costs[:, -1]]
    for is_allowed in template[::-1]:
        log_weights = np.where(is_allowed, distances[-1][targets] - costs[:, :-1], -np.inf)
        with np.errstate(divide="ignore"):
            distances.append(logsumexp(log_weights, axis=1))
    return np.array(distances)


@given(seeds, st.sampled_from([1, -1, 100, 1e4]))
def test_backward_distances_equal_sums_in_log_space_for_any_weights_and_template(seed, cost_factor):
    automaton = make_random_problem(seed).grammar.weighted_automaton.scale_costs(cost_factor)
    template = np.random.default_rng(seed).random((6, automaton.automaton.symbol_count)) < 0.7

    actual = list(automaton.compute_backward_distances(len(template), template))
    assert_allclose(actual, compute_distances_directly(automaton, template), rtol=1e-12, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_log_z_of_long_words_equals_sums_in_log_space(seed):
    automaton = make_random_problem(seed).grammar.weighted_automaton
    template = np.ones((150, automaton.automaton.symbol_count), bool)
    expected = compute_distances_directly(automaton, template)[:, 0]
    assert_allclose(automaton.compute_log_z(len(template)), expected, rtol=1e-12, atol=1e-12)


def test_log_z_is_extrapolated_once_its_growth_has_converged(monkeypatch):
    entry = WeightedConstraint(parse_constraint("*[]_iα_i", SMALL_CHART), 2.0)
    automaton = Grammar(SymbolTable.from_chart(SMALL_CHART), (entry,)).weighted_automaton
    calls = []
    extend_distances = PotentialMatrix.extend_distances

    def record_call(*arguments):
        calls.append(arguments)
        return extend_distances(*arguments)

    monkeypatch.setattr(PotentialMatrix, "extend_distances", record_call)
    log_z = automaton.compute_log_z(10_000)

    # Each segment after the first is one of 4 others, or repeats its predecessor at a cost of 2.
    assert log_z[10_000] == pytest.approx(np.log(5) + 9_999 * np.log(4 + np.exp(-2)), rel=1e-12)
    assert len(calls) < 10


@given(seeds, st.sets(st.integers(1, 12), min_size=1))
def test_shortest_violating_word_equals_that_of_a_search_of_every_length(seed, length_set):
    fst = make_random_problem(seed).grammar.machine.default_tier_automaton
    weights = np.random.default_rng(seed).choice([-1.0, 0.0, 1.0], fst.constraint_count)
    lengths = np.array(sorted(length_set))

    paths = ShortestPaths(WeightedAutomaton.from_violation_automaton(fst, -weights), lengths[-1])
    violating_lengths = lengths[paths.max_harmony[lengths] > VIOLATION_TOLERANCE]
    expected = paths.trace_best_word(violating_lengths[0]) if len(violating_lengths) else None
    assert find_shortest_violating_word(fst, list(weights), lengths) == expected


@given(seeds, st.integers(1, 12))
def test_sums_over_packed_words_equal_those_of_each_word_alone(seed, batch_size):
    rng = np.random.default_rng(seed)
    automaton = make_random_problem(seed).grammar.machine.automaton
    arc_values = rng.random((automaton.state_count, automaton.symbol_count + 1))
    lengths = rng.integers(9, size=11)
    symbols = rng.integers(automaton.symbol_count, size=lengths.sum()).astype(SEGMENT_DTYPE)
    words = replace(Corpus.from_words(SMALL_CHART, []), symbols=symbols, lengths=lengths)

    expected = np.zeros(len(words))
    for index, word in enumerate(np.split(symbols, words.word_offsets[1:])):
        state = 0
        for symbol in word:
            expected[index] += arc_values[state, symbol]
            state = automaton.transition_table[state, symbol]
        expected[index] += arc_values[state, -1]

    actual = np.zeros(len(words))
    for batch in words.iter_packed_batches(batch_size):
        actual[batch.word_indices] += automaton.sum_arc_values(batch, arc_values.ravel())
    assert_allclose(actual, expected, rtol=1e-14)


@pytest.mark.parametrize("column_count", [1, 2, 3, 8, 9, 93])
def test_binary_search_of_rows_equals_a_linear_search(column_count):
    rng = np.random.default_rng(0)
    weights = rng.integers(3, size=(20, column_count)).astype(float)
    weights[np.arange(20), rng.integers(column_count, size=20)] += 1
    cdf = weights.cumsum(axis=1) / weights.sum(axis=1, keepdims=True)
    row_indices = rng.integers(20, size=500)
    thresholds = rng.integers(12, size=500) / 12  # These include ties with `cdf`.

    expected = (cdf[row_indices] > thresholds[:, None]).argmax(axis=1)
    assert_array_equal(_search_rows(cdf, row_indices, thresholds), expected)

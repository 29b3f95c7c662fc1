"""Probabilities, expectations and best paths, against enumeration, finite differences and pynini."""

import numpy as np
import pynini
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fstphon.compiled.worker_pool import WorkerPool
from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.learning.corpus_statistics import count_observed_violations
from fstphon.learning.fitting.word_model import WordModel
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.grammar_fsts import build_grammar_fst
from fstphon.phonology.chart import compute_tier_indices
from fstphon.phonology.corpus import Corpus
from fstphon.shortest_distance.expected_ngrams import compute_expected_ngrams
from fstphon.shortest_distance.forward_backward import ForwardPass, PackedAutomaton
from fstphon.shortest_distance.shortest_paths import ShortestPaths
from fstphon.wfst.symbol_table import SymbolTable
from tests.support import oracle
from tests.support.factories import (
    SMALL_CHART,
    add_random_background,
    build_corpus,
    make_random_chart,
    make_random_grammar,
    make_random_problem,
    make_random_words,
    seeds,
)

background_kinds = st.sampled_from(["none", "segments", "bigrams", "trigrams"])


def make_problem_with_background(seed, background_kind, **options):
    """Return `make_random_problem(seed, **options)`, with observed counts and a background in the grammar."""
    problem = make_random_problem(seed, **options)
    grammar = count_observed_violations(problem.grammar, problem.corpus)
    return problem._replace(grammar=add_random_background(grammar, problem.corpus, background_kind, seed))


def compute_expected_string_counts(grammar, reference):
    """Return the expected count of each of the oracle's strings, including the background's effect."""
    scores = -reference.build_violation_matrix(grammar.constraints) @ grammar.weights
    if grammar.background:
        scores += [oracle.compute_background_score(grammar, string) for string in reference.strings]
    log_probs = scores - reference.compute_log_z(scores)[reference.string_lengths]
    return reference.length_counts[reference.string_lengths] * np.exp(log_probs)


def build_feature_matrix(grammar, reference):
    """Return the counts [string, weight] for the weights of the background and then of the constraints."""
    matrix = reference.build_violation_matrix(grammar.constraints)
    for table in grammar.weight_tables:
        rows = []
        for string in reference.strings:
            corpus = Corpus.from_words(grammar.chart, [string])
            rows.append(table.replace_observed_counts(corpus, grammar.symbols).observed.ravel())
        matrix = np.hstack([rows, matrix])
    return matrix


@given(seeds, background_kinds)
def test_scores_with_a_background_equal_enumeration(seed, background_kind):
    grammar, _, reference = make_problem_with_background(seed, background_kind)
    scores = grammar.score_words(Corpus.from_words(grammar.chart, reference.strings))

    actual_counts = np.exp(scores.log_prob_given_length) * reference.length_counts[reference.string_lengths]
    assert_allclose(actual_counts, compute_expected_string_counts(grammar, reference), rtol=1e-9)

    # Harmony does not include the background.
    expected_harmony = -reference.build_violation_matrix(grammar.constraints) @ grammar.weights
    assert_allclose(scores.harmony, expected_harmony, atol=1e-9, rtol=0)


@pytest.mark.slow
@given(seeds, background_kinds)
def test_expectations_and_covariance_equal_enumeration(seed, background_kind):
    grammar, corpus, reference = make_problem_with_background(
        seed, background_kind, segment_count=3, lengths=(1, 3, 5)
    )
    matrix = build_feature_matrix(grammar, reference)
    model = WordModel(grammar, free_tables=grammar.weight_tables)
    weights = model.initial_weights

    counts = model.compute_counts(weights)
    assert_allclose(counts.observed, reference.counts @ matrix, rtol=1e-12)
    assert_allclose(counts.expected, compute_expected_string_counts(grammar, reference) @ matrix, rtol=1e-9)
    expected_covariance = reference.compute_covariance(matrix, weights)
    assert_allclose(model.compute_covariance(weights), expected_covariance, rtol=1e-9, atol=1e-9)

    # The likelihood is the same whether the background's weights are free or fixed.
    expected_likelihood = grammar.score_words(corpus).log_prob_given_length @ corpus.counts
    fixed_background_counts = WordModel(grammar).compute_counts(grammar.weights)
    assert counts.log_likelihood == pytest.approx(expected_likelihood, rel=1e-10)
    assert fixed_background_counts.log_likelihood == pytest.approx(expected_likelihood, rel=1e-10)


@given(seeds, background_kinds, st.sampled_from(["default", "[+f]"]), st.integers(2, 4))
def test_expected_ngrams_equal_enumeration(seed, background_kind, tier, n):
    grammar, corpus, reference = make_problem_with_background(
        seed, background_kind, segment_count=3, lengths=(1, 2, 5)
    )
    tier_mask = parse_tier(tier, grammar.chart).get_member_mask(grammar.chart)
    string_counts = compute_expected_string_counts(grammar, reference)
    expected = Corpus.from_words(grammar.chart, reference.strings, string_counts).count_ngrams(tier_mask, n)

    forward_pass = ForwardPass(
        PackedAutomaton.from_weighted(grammar.weighted_automaton), corpus.length_counts
    )
    tier_symbols = compute_tier_indices(tier_mask, len(grammar.chart))
    single_band = forward_pass.backward_initial_weights[None]
    padded_counts = compute_expected_ngrams(forward_pass, tier_symbols, n, single_band, WorkerPool())

    actual = padded_counts[:, : len(expected)].reshape(expected.shape)
    assert_allclose(actual, expected, rtol=1e-9)


def test_expected_violations_equal_the_numerical_gradient_of_log_z():
    """The chart is wider than a SIMD vector, and the words are longer than `POSITION_BATCH_SIZE`."""
    rng = np.random.default_rng(0)
    chart = make_random_chart(rng, segment_count=19, feature_count=3)
    words = make_random_words(rng, chart, lengths=(2, 11, 20))
    grammar = make_random_grammar(rng, chart, words, constraint_count=8)
    grammar = count_observed_violations(grammar, build_corpus(chart, words))
    weights = grammar.weights

    def compute_total_log_z(weights):
        return grammar.length_counts @ grammar.build_weighted_automaton(weights).compute_log_z(20)

    step_size = 1e-5
    expected = [
        (compute_total_log_z(weights - step) - compute_total_log_z(weights + step)) / (2 * step_size)
        for step in step_size * np.eye(len(weights))
    ]
    actual = WordModel(grammar).compute_counts(weights).expected
    assert_allclose(actual, expected, rtol=1e-6, atol=1e-6)


@given(seeds)
def test_log_z_equals_the_shortest_distance_in_pynini(seed):
    grammar = make_random_problem(seed).grammar
    for length, log_z in enumerate(grammar.weighted_automaton.compute_log_z(6)):
        lattice = build_grammar_fst(grammar, length)
        distance = pynini.shortestdistance(lattice, delta=1e-12, reverse=True)[lattice.start()]
        assert float(distance) == pytest.approx(-log_z, rel=1e-8, abs=1e-8)  # float() keeps nine digits.


@given(seeds)
def test_the_shortest_path_under_negated_costs_is_the_costliest_word(seed):
    grammar, _, reference = make_random_problem(seed)
    costs = reference.build_violation_matrix(grammar.constraints) @ grammar.weights
    paths = ShortestPaths(grammar.weighted_automaton.scale_costs(-1), max_length=4)

    for length in reference.lengths:
        word = tuple(grammar.chart.segments[symbol] for symbol in paths.trace_best_word(length))
        word_cost = costs[reference.strings.index(word)]
        assert word_cost == pytest.approx(costs[reference.string_lengths == length].max())
        assert paths.max_harmony[length] == pytest.approx(word_cost)


def test_scores_stay_finite_for_long_words_and_large_weights():
    entry = WeightedConstraint(parse_constraint("*[]", SMALL_CHART), 2000.0)
    grammar = Grammar(SymbolTable.from_chart(SMALL_CHART), (entry,), {2: 3.0})
    length = 3000
    scores = grammar.score_words(Corpus.from_words(SMALL_CHART, [["p"] * length]))

    # All 5**length strings have the same cost. An unseen length gets 1 / (3 + 1) of a geometric
    # distribution whose mean is the corpus's mean length, 2.
    log_prob_given_length = -length * np.log(5)
    length_log_prob = length * np.log(0.5) - np.log(4)
    assert scores.log_prob_given_length[0] == pytest.approx(log_prob_given_length)
    assert scores.log_prob[0] == pytest.approx(log_prob_given_length + length_log_prob)
    assert not scores.length_seen[0]


def test_length_probabilities_follow_the_formula_and_sum_to_one():
    grammar = Grammar(SymbolTable.from_chart(SMALL_CHART), (), {2: 3.0, 6: 1.0})
    probabilities = np.exp(grammar.compute_length_log_probs(np.arange(1, 400)))

    # Three of the four words have length 2. One more word is spread geometrically, with the mean length 3.
    geometric_probability = (1 / 3) * (2 / 3)
    assert probabilities[1] == pytest.approx((3 + geometric_probability) / 5)
    assert probabilities.sum() == pytest.approx(1)

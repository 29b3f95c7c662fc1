"""Tests of the preconditioner for n-gram backgrounds, against dense matrices and unpreconditioned fits."""

from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fstphon.learning.corpus_statistics import compute_expected_by_chance
from fstphon.learning.fitting import ngram_preconditioner
from fstphon.learning.fitting.grammar_fitting import build_joint_objective
from fstphon.learning.fitting.lbfgs import minimize_lbfgs
from fstphon.learning.fitting.ngram_preconditioner import NgramPreconditioner, sample_ngrams
from fstphon.model.weight_tables import NgramWeights
from tests.support.factories import learn_by_gain, make_random_problem
from tests.support.paths import HARMONY_FILES

TABLE_VARIANCE = 0.3


def make_random_table(order):
    grammar, corpus, _ = make_random_problem(0, segment_count=3, lengths=(1, 3, 4), constraint_count=1)
    table = NgramWeights.create_uniform("ngrams", grammar.symbols, order, TABLE_VARIANCE)
    return table.replace_observed_counts(corpus, grammar.symbols), corpus


@pytest.mark.parametrize("order", [2, 3])
def test_sampled_ngrams_have_the_observed_mean_counts(order):
    table, corpus = make_random_table(order)
    word_count = 100_000

    _, cell_indices = sample_ngrams(table, word_count, max_length=100)

    mean_counts = np.bincount(cell_indices, minlength=table.observed.size) / word_count
    assert_allclose(mean_counts, table.observed.ravel() / corpus.counts.sum(), rtol=0.1)


@pytest.mark.parametrize("order", [2, 3])
def test_preconditioner_equals_the_dense_inverse(order, monkeypatch):
    sample_size = 12
    monkeypatch.setattr(ngram_preconditioner, "MAX_SAMPLE_SIZE", sample_size)
    monkeypatch.setattr(ngram_preconditioner, "CELL_BATCH_SIZE", 5)
    table, corpus = make_random_table(order)
    assert corpus.counts.sum() >= sample_size
    counts = np.zeros((sample_size, table.observed.size))
    np.add.at(counts, sample_ngrams(table, sample_size, max_length=corpus.lengths.max()), 1)
    ngram_counts = counts.sum(axis=1)
    centered_counts = np.array([row - counts[ngram_counts == row.sum()].mean(axis=0) for row in counts])
    prior_precision = np.linalg.inv(TABLE_VARIANCE * reduce(np.kron, [table.similarity_kernel] * order))
    hessian = prior_precision + ngram_preconditioner.MAX_WORD_WEIGHT * centered_counts.T @ centered_counts

    preconditioner = NgramPreconditioner(table, corpus.length_counts)

    actual = np.array([preconditioner.multiply_vector(vector) for vector in np.eye(len(hessian))])
    expected = np.linalg.inv(hessian)
    # The prior on each length's weight is not exactly flat.
    assert_allclose(actual, expected, atol=0.01 * expected.max())


@pytest.fixture(scope="module")
def trigram_grammar():
    return learn_by_gain(
        *HARMONY_FILES, background="trigrams", tier="[+syllabic]", max_constraints=2, quiet=True
    )


@pytest.mark.slow
def test_fit_is_as_good_as_with_the_diagonal_preconditioner_in_fewer_evaluations(trigram_grammar):
    objective = build_joint_objective(trigram_grammar, trigram_grammar.weight_tables[0])
    start = np.zeros(len(objective.model.initial_weights))
    lower_bounds = np.append(np.full(objective.cell_count, -np.inf), objective.prior.lower_bounds)
    tolerance = 1e-4
    evaluate_objective = objective.evaluate_objective
    evaluated_weights = []

    def record_evaluation(weights):
        evaluated_weights.append(weights)
        return evaluate_objective(weights)

    def divide_by_diagonal(point, free_mask, vector):
        return vector / point.scale**2

    reference = minimize_lbfgs(record_evaluation, start, lower_bounds, divide_by_diagonal, tolerance)
    reference_count = len(evaluated_weights)
    evaluated_weights.clear()
    objective.evaluate_objective = record_evaluation
    optimum = objective.minimize_objective(start, tolerance)

    assert optimum.value <= reference.value
    assert len(evaluated_weights) < reference_count / 3


@pytest.mark.slow
def test_counts_by_chance_from_the_initial_fit_equal_those_from_a_refit(trigram_grammar):
    actual = [entry.expected_by_chance for entry in trigram_grammar.entries]
    assert actual == pytest.approx(compute_expected_by_chance(trigram_grammar), rel=1e-3)

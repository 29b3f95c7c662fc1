"""Tests of weight fitting on random grammars, against a model that enumerates every string."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fstphon.core.errors import ConvergenceError
from fstphon.learning.corpus_statistics import count_observed_violations
from fstphon.learning.fitting import bfgs
from fstphon.learning.fitting.grammar_fitting import refit_grammar
from fstphon.model.settings import Settings
from fstphon.model.training import TrainingRecord
from tests.support.factories import make_random_problem, seeds


def fit_from_zero(grammar, corpus, sigma2):
    """Return the `FitResult` of fitting `grammar` to `corpus`, starting with every weight at zero."""
    entries = tuple(replace(entry, weight=0.0) for entry in grammar.entries)
    grammar = replace(grammar, entries=entries, training=TrainingRecord("fit", Settings(sigma2=sigma2)))
    return refit_grammar(count_observed_violations(grammar, corpus)).fit_result


def assert_kkt_conditions(weights, log_posterior_gradient, tolerance):
    """Check that the gradient is zero for each positive weight, and is not positive for each zero weight."""
    errors = np.where(weights > 0, np.abs(log_posterior_gradient), log_posterior_gradient)
    assert (errors < tolerance).all()


@given(seeds, st.sampled_from([0.1, 1.0, 100.0]))
def test_weights_match_scipy_on_the_enumerated_objective(seed, sigma2):
    grammar, corpus, model = make_random_problem(seed, constraint_count=6)
    violations = model.build_violation_matrix(grammar.constraints)

    actual = fit_from_zero(grammar, corpus, sigma2)

    # The tolerance is the accuracy of scipy's L-BFGS-B.
    assert_allclose(actual.weights, model.fit_weights(violations, sigma2), atol=1e-4)
    expected_log_likelihood = model.counts @ model.compute_log_probs(violations, actual.weights)
    assert actual.counts.log_likelihood == pytest.approx(expected_log_likelihood, rel=1e-9)


@pytest.mark.slow
@given(seeds, st.sampled_from([1e-3, 1.0, 1e6]), st.sampled_from([1e-3, 1.0, 1e6]))
@settings(max_examples=150)
def test_fit_converges_with_extreme_counts_extreme_priors_and_duplicate_constraints(
    seed, sigma2, count_scale
):
    grammar, corpus, model = make_random_problem(seed, constraint_count=8)
    grammar = replace(grammar, entries=grammar.entries + grammar.entries[:2])
    corpus = replace(corpus, counts=corpus.counts * count_scale)

    weights = fit_from_zero(grammar, corpus, sigma2).weights

    violations = model.build_violation_matrix(grammar.constraints)
    observed = count_scale * model.counts @ violations
    expected = count_scale * model.compute_expected_counts(violations, weights) @ violations
    scaled_gradient = (expected - observed - weights / sigma2) / np.sqrt(expected + 1 / sigma2)
    assert_kkt_conditions(weights, scaled_gradient, tolerance=1e-7)


def test_reaching_the_iteration_limit_raises_convergence_error(monkeypatch):
    monkeypatch.setattr(bfgs, "MAX_ITERATIONS", 2)
    grammar, corpus, _ = make_random_problem(1, constraint_count=8)
    with pytest.raises(ConvergenceError, match="did not converge") as error_info:
        fit_from_zero(grammar, corpus, sigma2=1.0)
    assert error_info.value.hint == "try a smaller sigma2"


@given(seeds)
def test_per_constraint_priors_override_the_default_variance(seed):
    grammar, corpus, model = make_random_problem(seed)
    means = np.array([3.0, 0.0, -1.0, 0.5])
    variances = np.array([0.01, 50.0, 1.0, 2.0])
    entries = tuple(
        replace(entry, mu=mu, sigma2=sigma2) for entry, mu, sigma2 in zip(grammar.entries, means, variances)
    )

    weights = fit_from_zero(replace(grammar, entries=entries), corpus, sigma2=7.0).weights

    violations = model.build_violation_matrix(grammar.constraints)
    likelihood_gradient = (model.compute_expected_counts(violations, weights) - model.counts) @ violations
    assert_kkt_conditions(weights, likelihood_gradient - (weights - means) / variances, tolerance=1e-6)

"""Tests of standard errors, Laplace evidence and ablation, against enumeration and numerical calculus."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import special, stats

import fstphon
from fstphon.analysis.evidence import Evidence
from fstphon.learning.fitting.word_model import WordModel
from tests.support.factories import SMALL_CHART, make_random_problem, seeds
from tests.support.paths import HEBREW_FILES


@given(seeds)
def test_evidence_matches_enumeration(seed):
    weight_count = 4
    grammar, corpus, enumeration = make_random_problem(seed, constraint_count=weight_count)
    evidence = Evidence.from_grammar(grammar, corpus)

    # The grammar's prior is standard normal, so it adds the identity to the Hessian.
    violations = enumeration.build_violation_matrix(grammar.constraints)
    weights = evidence.fit.weights
    hessian = enumeration.compute_covariance(violations, weights) + np.eye(weight_count)
    assert_allclose(evidence.standard_errors, np.sqrt(np.linalg.inv(hessian).diagonal()), rtol=1e-8)

    log_likelihood = enumeration.counts @ enumeration.compute_log_probs(violations, weights)
    log_posterior = log_likelihood + stats.norm.logpdf(weights).sum()
    expected_summary = {
        "parameters": weight_count,
        "log_likelihood": log_likelihood,
        "log_posterior": log_posterior,
        "laplace": log_posterior + weight_count / 2 * np.log(2 * np.pi) - np.log(np.linalg.det(hessian)) / 2,
        "aic": 2 * weight_count - 2 * log_likelihood,
        "bic": weight_count * np.log(enumeration.total_count) - 2 * log_likelihood,
    }
    assert evidence.compute_summary() == pytest.approx(expected_summary, rel=1e-9)

    # Ablate the first constraint.
    reduced_violations = violations[:, 1:]
    reduced_weights = enumeration.fit_weights(reduced_violations, 1.0)
    reduced_log_probs = enumeration.compute_log_probs(reduced_violations, reduced_weights)
    expected_loss = log_likelihood - enumeration.counts @ reduced_log_probs
    assert evidence.compute_ablation_losses()[0] == pytest.approx(expected_loss, abs=1e-4)


def test_hessian_matches_finite_differences_on_a_learned_grammar(hebrew):
    model = WordModel(hebrew)
    identity = np.eye(len(hebrew.weights))
    step_size = 1e-5
    expected_covariance = []
    for step in step_size * identity:
        counts_below = model.compute_counts(hebrew.weights - step).expected
        counts_above = model.compute_counts(hebrew.weights + step).expected
        expected_covariance.append((counts_below - counts_above) / (2 * step_size))

    actual_covariance = Evidence.from_grammar(hebrew).hessian - identity  # The prior's precision is 1.
    assert_allclose(actual_covariance, expected_covariance, atol=1e-6, rtol=1e-7)


def test_show_adds_standard_errors_and_ablation_losses(hebrew, caplog):
    tables = fstphon.show(hebrew, evidence=True, ablate=HEBREW_FILES[0])
    assert min(tables["constraints"]["likelihood_lost"]) > 0
    assert min(tables["constraints"]["standard_error"]) > 0
    assert tables["evidence"]["log_likelihood"].tolist() == [pytest.approx(hebrew.history[-1].log_likelihood)]
    assert "WARNING" not in caplog.text


def test_ablation_on_another_corpus_reports_refitted_weights(hebrew):
    assert "refitted_weight" in fstphon.show(hebrew, ablate=["b b g", "k t v"])


def test_half_normal_evidence_matches_quadrature_when_a_weight_is_zero():
    counts = {"p": 20, "b": 30, "t": 120, "a": 250, "i": 180}
    grammar = fstphon.fit(counts, SMALL_CHART, background="none", constraints=["*{p b}", "*{a}"])
    assert grammar.weights[0] > 0
    assert grammar.weights[1] == 0

    # Integrate by the midpoint rule over a box that contains the posterior mass.
    grid_size = 2000
    labial_step = 4 / grid_size
    low_vowel_step = 0.5 / grid_size
    midpoints = np.arange(grid_size) + 0.5
    labial_weight, low_vowel_weight = np.meshgrid(midpoints * labial_step, midpoints * low_vowel_step)
    # Of the 600 one-segment words, 50 are labial and 250 are "a".
    log_z = np.log(2 * np.exp(-labial_weight) + np.exp(-low_vowel_weight) + 2)
    log_likelihood = -50 * labial_weight - 250 * low_vowel_weight - 600 * log_z
    log_prior = stats.halfnorm.logpdf(labial_weight) + stats.halfnorm.logpdf(low_vowel_weight)
    expected = special.logsumexp(log_likelihood + log_prior) + np.log(labial_step * low_vowel_step)

    assert Evidence.from_grammar(grammar).compute_laplace_half_normal() == pytest.approx(expected, abs=0.01)

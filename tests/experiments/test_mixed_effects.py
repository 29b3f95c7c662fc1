"""Tests of the mixed model's gradient, separation check and reliability, on simulated trials."""

import numpy as np
import pytest
from scipy import stats

from fstphon.core.errors import FstphonError
from fstphon.experiments.mixed_effects.likelihood import MixedLikelihood, RandomEffectTerm
from fstphon.experiments.mixed_effects.model import MixedModel, Trials, estimate_reliability


def estimate_gradient(likelihood, parameters, step_size=1e-4):
    """Differentiate the deviance by central differences."""
    gradient = []
    for step in step_size * np.eye(len(parameters)):
        deviance_above = likelihood.evaluate_deviance(parameters + step).deviance
        deviance_below = likelihood.evaluate_deviance(parameters - step).deviance
        gradient.append((deviance_above - deviance_below) / (2 * step_size))
    return gradient


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("reml", [False, True])
def test_deviance_is_independent_of_term_order_and_its_gradient_matches_finite_differences(logistic, reml):
    # The design is sparse: each item has two trials, and each participant two or three.
    trial_count = 400
    item_count = 200
    participant_count = 150
    random = np.random.default_rng(0)
    item_indices = random.permutation(trial_count) % item_count
    participant_indices = random.permutation(trial_count) % participant_count
    design = np.array([np.ones(trial_count), random.normal(size=item_count)[item_indices]])
    responses = (random.random(trial_count) < 0.4).astype(float)

    item_term = RandomEffectTerm(item_indices, design[:1])
    participant_term = RandomEffectTerm(participant_indices, design)
    item_factor = [0.9]
    participant_factor = [0.7, -0.3, 0.4]
    fixed_effects = [] if reml else [0.2, -0.1]
    orderings = [
        ([item_term, participant_term], item_factor + participant_factor),
        ([participant_term, item_term], participant_factor + item_factor),
    ]

    deviances = []
    for terms, factor_entries in orderings:
        likelihood = MixedLikelihood(terms, design, responses, logistic, reml)
        parameters = np.array(factor_entries + fixed_effects)
        evaluation = likelihood.evaluate_deviance(parameters)
        assert evaluation.gradient == pytest.approx(estimate_gradient(likelihood, parameters), abs=1e-4)
        deviances.append(evaluation.deviance)
    assert deviances[1] == pytest.approx(deviances[0])


def test_reliability_equals_cronbach_alpha_in_a_fully_crossed_design():
    item_count = 300
    participant_count = 10
    random = np.random.default_rng(0)
    item_effects = random.normal(size=(item_count, 1))
    participant_effects = 3 * random.normal(size=participant_count)
    ratings = item_effects + participant_effects + 2 * random.normal(size=(item_count, participant_count))
    variance_ratio = ratings.var(axis=0).sum() / ratings.sum(axis=1).var()
    cronbach_alpha = participant_count / (participant_count - 1) * (1 - variance_ratio)

    item_indices, participant_indices = np.indices(ratings.shape).reshape(2, -1)
    (row,) = estimate_reliability(Trials(participant_indices, item_indices, ratings.ravel()))
    assert row["reliability"] == pytest.approx(cronbach_alpha, abs=1e-6)


def test_ceiling_equals_the_correlation_of_the_true_model_in_a_sparse_design():
    item_count = 4000
    participant_count = 100
    ratings_per_item = 4
    trial_count = item_count * ratings_per_item
    random = np.random.default_rng(0)
    item_effects = random.normal(size=item_count)
    participant_effects = 2 * random.normal(size=participant_count)
    item_indices = np.repeat(np.arange(item_count), ratings_per_item)
    participant_indices = random.integers(participant_count, size=trial_count)
    noise = random.normal(size=trial_count)
    ratings = item_effects[item_indices] + participant_effects[participant_indices] + noise

    mean_ratings = ratings.reshape(item_count, ratings_per_item).mean(axis=1)
    expected = stats.pearsonr(item_effects, mean_ratings).statistic
    (row,) = estimate_reliability(Trials(participant_indices, item_indices, ratings))
    assert row["ceiling"] == pytest.approx(expected, abs=0.02)


def test_predictor_that_separates_binary_responses_is_rejected():
    item_indices, participant_indices = np.indices((10, 5)).reshape(2, -1)
    design = np.column_stack([np.ones(len(item_indices)), item_indices])
    trials = Trials(participant_indices, item_indices, (item_indices > 4).astype(float))
    with pytest.raises(FstphonError, match="separate yes from no"):
        MixedModel(design, trials, logistic=True)

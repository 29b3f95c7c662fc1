"""Tests of the Type I error rate and power of each significance test, on seeded simulated experiments."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

from fstphon.experiments.evaluation import ModelScores, RowGrouping, evaluate_models
from fstphon.experiments.regression import fit_regressions
from fstphon.experiments.statistics import CORRELATION_NAMES, compare_groups

SIGNIFICANCE_LEVEL = 0.05


def assert_type_one_error_rate(rejections):
    """Assert that no test in `rejections` [experiment, test] rejects a true null hypothesis too often.

    A test whose error rate is exactly `SIGNIFICANCE_LEVEL` exceeds the bound with probability at most 0.001.
    """
    max_rejection_count = stats.binom.ppf(0.999, len(rejections), SIGNIFICANCE_LEVEL)
    assert (np.sum(rejections, axis=0) <= max_rejection_count).all()


def excludes_zero(low, high):
    return low > 0 or high < 0


def simulate_evaluation(seed, shared_effect=0.0, first_model_effect=0.0):
    """Evaluate two models on 12 items with skewed scores and Zipfian counts.

    Args:
        seed: The random seed.
        shared_effect: How strongly the ratings depend on both models' scores.
        first_model_effect: How much better the first model predicts the ratings, fits the words and separates
            the groups.

    Returns:
        Whether each test rejects its null hypothesis, by name.
    """
    item_count = 12
    random = np.random.default_rng(seed)
    first_scores, second_scores = -random.gamma(4, 0.5, size=(2, item_count))
    mean_ratings = shared_effect * (first_scores + second_scores) + first_model_effect * first_scores
    ratings = mean_ratings + random.normal(size=item_count)
    counts = np.round(1000 / np.arange(1, item_count + 1))
    models = [
        ModelScores("first", first_scores, first_scores + first_model_effect, first_scores),
        ModelScores("second", second_scores, second_scores, second_scores),
    ]
    tables = evaluate_models(models, counts, RowGrouping(range(item_count)), ratings, groups=None)

    rejections = {}
    first_row, _ = tables["models"]
    for name in CORRELATION_NAMES:
        rejections[name] = excludes_zero(first_row[f"{name}_low"], first_row[f"{name}_high"])

    difference_rows = {row["measure"]: row for row in tables["differences"]}
    for measure in (*CORRELATION_NAMES, "nats_per_word"):
        row = difference_rows[measure]
        rejections[f"difference in {measure}"] = row["p"] < SIGNIFICANCE_LEVEL
        rejections[f"interval of difference in {measure}"] = excludes_zero(row["low"], row["high"])

    for group_size in (2, 4, 6):
        contrast = compare_groups(first_scores[:group_size] + first_model_effect, first_scores[group_size:])
        rejections[f"group of {group_size}"] = contrast["p"] < SIGNIFICANCE_LEVEL
    return rejections


@pytest.mark.slow
def test_evaluation_controls_type_one_error_on_twelve_items():
    assert_type_one_error_rate([list(simulate_evaluation(seed).values()) for seed in range(1500)])


@pytest.mark.slow
def test_difference_tests_control_type_one_error_between_equally_predictive_models():
    rejections = []
    for seed in range(1000):
        outcomes = simulate_evaluation(seed, shared_effect=1)
        rejections.append([is_rejected for name, is_rejected in outcomes.items() if "difference" in name])
    assert_type_one_error_rate(rejections)


def test_evaluation_detects_a_true_effect():
    experiments = [simulate_evaluation(seed, first_model_effect=3) for seed in range(100)]
    power = {name: np.mean([outcomes[name] for outcomes in experiments]) for name in experiments[0]}
    assert power.pop("group of 2") == 0  # A group of 2 is too small to be tested against a group of 10.
    assert min(power.values()) > 0.5


class RegressionRejections(NamedTuple):
    """Whether the tests of the score, and of a covariate with no effect, are significant."""

    score: bool
    covariate: bool


def simulate_regression(
    seed,
    item_count,
    participant_count,
    *,
    effect=0.0,
    sd_slope=0.0,
    sd_item=0.7,
    logistic=False,
    random_slopes=True,
    interaction=False,
):
    """Regress the responses of a fully crossed experiment on a score and a covariate.

    Args:
        seed: The random seed.
        item_count: The number of items.
        participant_count: The number of participants, or None for least squares on one response per item.
        effect: The mean slope for the score.
        sd_slope: The standard deviation of the participants' slopes.
        sd_item: The standard deviation of the items' intercepts.
        logistic: Whether the responses are binary.
        random_slopes: Whether the fitted model has random slopes.
        interaction: Whether the fitted model has the interaction of the score and the covariate.
    """
    random = np.random.default_rng(seed)
    rater_count = participant_count or 1
    item_indices, participant_indices = np.indices((item_count, rater_count)).reshape(2, -1)
    score, covariate, item_intercept = random.normal(size=(3, item_count))[:, item_indices]
    participant_intercept, participant_slope = random.normal(size=(2, rater_count))[:, participant_indices]

    slope = effect + sd_slope * participant_slope
    linear_predictor = sd_item * item_intercept + 0.7 * participant_intercept + slope * score
    if logistic:
        responses = (linear_predictor + random.logistic(size=len(score)) > 0).astype(float)
    else:
        responses = linear_predictor + random.normal(size=len(score))

    tables = fit_regressions(
        scores={"model": score},
        covariates={"covariate": covariate},
        interactions={"score:covariate": covariate} if interaction else {},
        items=RowGrouping(item_indices.tolist()),
        ratings=responses,
        participants=RowGrouping(participant_indices.tolist()) if participant_count else None,
        random_slopes=random_slopes,
    )
    _, model_row = tables["fits"]
    (covariate_row,) = [row for row in tables["regression"] if row["term"] == "covariate"]
    return RegressionRejections(model_row["p"] < SIGNIFICANCE_LEVEL, covariate_row["p"] < SIGNIFICANCE_LEVEL)


def simulate_regressions(experiment_count, **design):
    return [simulate_regression(seed, **design) for seed in range(experiment_count)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("experiment_count", "design"),
    [
        (2000, {"item_count": 12, "participant_count": None}),
        (500, {"item_count": 12, "participant_count": 24}),
        (400, {"item_count": 40, "participant_count": 6, "sd_slope": 0.5}),
        (400, {"item_count": 12, "participant_count": 24, "logistic": True}),
        (200, {"item_count": 40, "participant_count": 6, "sd_slope": 0.7, "logistic": True}),
    ],
)
def test_regression_controls_type_one_error(experiment_count, design):
    assert_type_one_error_rate(simulate_regressions(experiment_count, **design))


@pytest.mark.slow
def test_joint_test_of_score_and_interaction_controls_type_one_error():
    rejections = simulate_regressions(
        300, item_count=12, participant_count=12, sd_slope=0.5, interaction=True
    )
    assert_type_one_error_rate(rejections)


@pytest.mark.slow
def test_logistic_regression_controls_type_one_error_on_nearly_unanimous_items():
    design = {"item_count": 30, "participant_count": 12, "sd_slope": 0.5, "sd_item": 12}
    assert_type_one_error_rate(simulate_regressions(30, logistic=True, **design))


@pytest.mark.slow
def test_random_slopes_are_needed_to_control_type_one_error_when_participants_differ():
    design = {"item_count": 80, "participant_count": 10, "sd_slope": 1}
    assert_type_one_error_rate(simulate_regressions(20, **design))
    without_slopes = simulate_regressions(20, random_slopes=False, **design)
    assert sum(rejections.score for rejections in without_slopes) >= 10


@pytest.mark.slow
@pytest.mark.parametrize(("participant_count", "logistic"), [(None, False), (12, False), (12, True)])
def test_regression_detects_a_true_effect(participant_count, logistic):
    experiments = simulate_regressions(
        20, item_count=12, participant_count=participant_count, effect=2, sd_slope=0.3, logistic=logistic
    )
    assert sum(rejections.score for rejections in experiments) >= 16

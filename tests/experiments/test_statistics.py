"""Tests of correlations, t tests and analysis of variance, against scipy and worked examples."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import stats

from fstphon.experiments.correlation import compute_jackknife_correlations
from fstphon.experiments.jackknife import estimate_correlation
from fstphon.experiments.statistics import (
    compare_groups,
    compute_correlations,
    fit_temperature,
    merge_near_ties,
)
from fstphon.experiments.t_distribution import compute_critical_t, compute_two_sided_p
from grammars.anova import run_anova
from tests.support.factories import seeds


def correlate_with_scipy(x, y):
    return [correlate(x, y).statistic for correlate in (stats.pearsonr, stats.spearmanr, stats.kendalltau)]


def draw_samples_with_ties(seed):
    return np.random.default_rng(seed).normal(size=(2, 30)).round(1)


@given(seeds)
def test_correlations_match_scipy(seed):
    x, y = draw_samples_with_ties(seed)
    assert_allclose(compute_correlations(x, y), correlate_with_scipy(x, y))


def test_correlations_match_a_worked_example():
    # The values are their own ranks. Of the 6 pairs, 5 are concordant and 1 is discordant.
    actual = compute_correlations(np.array([1.0, 2, 3, 4]), np.array([1.0, 3, 2, 4]))
    assert_allclose(actual, [0.8, 0.8, (5 - 1) / 6])


@given(seeds)
def test_group_comparison_matches_scipy(seed):
    first, second = draw_samples_with_ties(seed)
    second = second[:20]
    welch_test = stats.ttest_ind(first, second, equal_var=False)
    low, high = welch_test.confidence_interval()
    expected = {
        "difference": first.mean() - second.mean(),
        "low": low,
        "high": high,
        "t": welch_test.statistic,
        "df": welch_test.df,
        "p": welch_test.pvalue,
        "auc": stats.mannwhitneyu(first, second).statistic / (len(first) * len(second)),
    }
    assert compare_groups(first, second) == pytest.approx(expected)


def test_group_comparison_matches_a_worked_example():
    # Each group has variance 2, so the standard error is √2. The first group wins 3 pairs and ties 1.
    actual = compare_groups(np.array([3.0, 5]), np.array([1.0, 3]))
    assert actual["difference"] == 2
    assert actual["auc"] == 3.5 / 4
    assert actual["df"] == pytest.approx(2)
    assert actual["t"] == pytest.approx(2**0.5)


@pytest.mark.parametrize("df", [0.1, 0.7, 1, 2, 8.5, 11, 79, 5000, 200_000])
def test_t_distribution_matches_scipy(df):
    t_values = np.array([0, 1e-6, -0.5, 1, 2, 2.999, 3, -8, 30, 1e6, np.inf, np.nan])
    actual = [compute_two_sided_p(t_value, df) for t_value in t_values]
    assert_allclose(actual, 2 * stats.t.sf(abs(t_values), df), rtol=1e-6, atol=1e-300)
    assert compute_critical_t(0.95, df) == pytest.approx(stats.t.ppf(0.975, df), rel=1e-8)


def test_jackknife_interval_matches_fisher_interval_on_a_large_normal_sample():
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    y = x + noise
    pearson_samples, _, _ = compute_jackknife_correlations(x, y)
    estimate = estimate_correlation(pearson_samples)
    assert_allclose([estimate.low, estimate.high], stats.pearsonr(x, y).confidence_interval(), atol=1e-3)


@pytest.mark.parametrize(
    "y",
    [
        pytest.param([1, 2, 3, 4], id="perfect correlation"),
        pytest.param([2, 1, 4, 3], id="equal leave-one-out values"),
        pytest.param([1, 1, 1, 2], id="constant without the last item"),
    ],
)
def test_degenerate_rank_correlation_has_no_interval(y):
    _, spearman_samples, _ = compute_jackknife_correlations(np.arange(4.0), np.array(y, float))
    estimate = estimate_correlation(spearman_samples)
    assert not np.isnan(estimate.value)
    assert np.isnan(estimate.low)
    assert np.isnan(estimate.high)


@pytest.mark.filterwarnings("ignore:An input array is constant")
@pytest.mark.parametrize(
    ("item_count", "x_digits", "y_digits"), [(3, 0, 0), (9, 0, 9), (200, 9, 0), (7000, 9, 2)]
)
def test_leave_one_out_correlations_match_scipy(item_count, x_digits, y_digits):
    # Rounding creates ties, and the offset of 1000 exposes any loss of precision.
    values, noise = np.random.default_rng(item_count).normal(size=(2, item_count))
    x = values.round(x_digits) - 1000
    y = (values + noise).round(y_digits)

    expected = [correlate_with_scipy(x, y)]
    for index in range(min(item_count, 20)):
        expected.append(correlate_with_scipy(np.delete(x, index), np.delete(y, index)))
    actual = compute_jackknife_correlations(x, y).T
    assert_allclose(actual[: len(expected)], expected, atol=1e-12)


def test_temperature_that_generated_the_ratings_is_recovered():
    temperature = 7.4
    scores = -np.random.default_rng(0).uniform(0, 20, 50)
    ratings = 1 + 4 * np.exp(scores / temperature)
    assert fit_temperature(scores, ratings) == pytest.approx((temperature, 1), rel=1e-5)


def test_values_that_differ_by_rounding_error_are_tied():
    merged = merge_near_ties(np.array([0.1 + 0.2, 0.3, 0.31]))
    assert stats.rankdata(merged).tolist() == [1.5, 1.5, 3]


def test_anova_of_two_conditions_matches_paired_and_between_group_tests():
    scores = np.random.default_rng(0).normal(size=(3, 8, 2))  # [group, item, condition]

    paired_test = stats.ttest_rel(scores[0, :, 0], scores[0, :, 1])
    one_group = run_anova(scores[:1])
    assert one_group.condition == pytest.approx((paired_test.statistic**2, 1, paired_test.pvalue))
    _, t_statistic, p_value = one_group.compare_conditions(0, 1)
    assert (t_statistic, p_value) == pytest.approx((paired_test.statistic, paired_test.pvalue))

    condition_differences = scores[..., 0] - scores[..., 1]
    between_test = stats.f_oneway(*condition_differences)
    assert run_anova(scores).interaction == pytest.approx((between_test.statistic, 2, between_test.pvalue))


def test_anova_matches_a_worked_example():
    # The sums of squares are 12 for the conditions and 4 for the error, each with 2 degrees of freedom.
    result = run_anova(np.array([[[1.0, 2, 6], [3, 2, 4]]]))
    f_statistic, _, _ = result.condition
    assert f_statistic == pytest.approx(3)
    assert result.df == 2
    assert result.mse == pytest.approx(2)

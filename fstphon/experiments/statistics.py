"""Compute basic statistics that relate a model's scores to human judgments.

`compute_correlations` and `fit_temperature` compare scores with ratings, and `compare_groups` compares the
scores of two groups. `merge_near_ties` prepares scores for ranking.
"""

import numpy as np

from fstphon.experiments.correlation import compute_jackknife_correlations
from fstphon.experiments.t_distribution import compute_critical_t, compute_two_sided_p

CORRELATION_NAMES = ("pearson", "spearman", "kendall")
CONFIDENCE_LEVEL = 0.95
# Welch's test rejects far too often when a group smaller than this is compared with a larger one.
MIN_UNEQUAL_GROUP_SIZE = 4

# The first grid of log temperatures, relative to the log of the scores' range. It is wide and dense, because
# the correlation can have several local maxima.
LOG_TEMPERATURE_OFFSETS = np.linspace(-8, 8, 161)
# The number of points in each later grid, which spans the neighbors of the best point so far.
REFINEMENT_GRID_SIZE = 7
LOG_TEMPERATURE_TOLERANCE = 1e-8
# A log temperature this close to the top of the first grid is reported as infinite.
INFINITE_TEMPERATURE_MARGIN = 1e-3


def merge_near_ties(values: np.ndarray, relative_tolerance: float = 1e-11) -> np.ndarray:
    """Make values that differ only by rounding error equal, so that they tie when ranked.

    Consecutive sorted values are tied if they differ by at most `relative_tolerance` times the largest
    magnitude. Each run of tied values is replaced by its smallest.
    """
    order = np.argsort(values)
    sorted_values = values[order]
    starts_run = np.diff(sorted_values, prepend=-np.inf) > relative_tolerance * np.abs(sorted_values).max()
    run_indices = np.cumsum(starts_run) - 1
    merged = np.empty_like(sorted_values)
    merged[order] = sorted_values[starts_run][run_indices]
    return merged


def compute_correlations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return Pearson's r, Spearman's rho and Kendall's tau-b, which are NaN if `x` or `y` is constant."""
    if len(x) < 2:
        return np.full(len(CORRELATION_NAMES), np.nan)
    return compute_jackknife_correlations(x, y)[:, 0]


def fit_temperature(scores: np.ndarray, ratings: np.ndarray) -> tuple[float, float]:
    """Find the temperature T that maximizes the correlation of exp(score / T) with the ratings.

    Returns:
        T, which is infinite if the untransformed scores correlate best, and Pearson's r at T. Both are NaN if
        the scores or the ratings are constant.
    """
    if np.ptp(scores) == 0 or np.ptp(ratings) == 0:
        return np.nan, np.nan

    shifted_scores = scores - scores.max()  # This prevents overflow and changes no correlation.
    centered_ratings = ratings - ratings.mean()
    unit_ratings = centered_ratings / np.linalg.norm(centered_ratings)

    def compute_pearson(log_temperature: float) -> float:
        predicted = np.expm1(shifted_scores / np.exp(log_temperature))
        predicted -= predicted.mean()
        return float(predicted @ unit_ratings / np.linalg.norm(predicted))

    grid = np.log(np.ptp(scores)) + LOG_TEMPERATURE_OFFSETS
    max_log_temperature = grid[-1] - INFINITE_TEMPERATURE_MARGIN
    while grid[-1] - grid[0] > LOG_TEMPERATURE_TOLERANCE:
        best_index = int(np.argmax([compute_pearson(point) for point in grid]))
        lower = grid[max(best_index - 1, 0)]
        upper = grid[min(best_index + 1, len(grid) - 1)]
        grid = np.linspace(lower, upper, REFINEMENT_GRID_SIZE)

    log_temperature = grid[REFINEMENT_GRID_SIZE // 2]
    temperature = float(np.exp(log_temperature)) if log_temperature < max_log_temperature else np.inf
    return temperature, compute_pearson(log_temperature)


def compare_groups(first: np.ndarray, second: np.ndarray) -> dict[str, float]:
    """Compare the scores of two groups of items.

    Returns:
        The `difference` of the means; its interval (`low`, `high`) and `t`, `df` and `p` by Welch's test; and
        `auc`, the probability that an item of `first` outscores one of `second`, with ties counted as half.
    """
    difference = first.mean() - second.mean()
    sizes = np.array([len(first), len(second)])
    with np.errstate(divide="ignore", invalid="ignore"):  # A group may have one item, or constant scores.
        # Subtracting an element makes the variance of a constant group exactly zero.
        mean_variances = np.array([(group - group[0]).var() for group in (first, second)]) / (sizes - 1)
        standard_error = np.sqrt(mean_variances.sum())
        t_statistic = difference / standard_error
        df = standard_error**4 / (mean_variances**2 / (sizes - 1)).sum()
    if len(first) != len(second) and sizes.min() < MIN_UNEQUAL_GROUP_SIZE:
        df = np.nan
    margin = standard_error * compute_critical_t(CONFIDENCE_LEVEL, df)

    results = {
        "difference": difference,
        "low": difference - margin,
        "high": difference + margin,
        "t": t_statistic,
        "df": df,
        "p": compute_two_sided_p(t_statistic, df),
        "auc": _compute_mann_whitney_u(first, second) / sizes.prod(),
    }
    return {name: float(value) for name, value in results.items()}


def _compute_mann_whitney_u(first: np.ndarray, second: np.ndarray) -> float:
    sorted_second = np.sort(second)
    lower_counts = sorted_second.searchsorted(first, "left")
    lower_or_equal_counts = sorted_second.searchsorted(first, "right")
    return (lower_counts + lower_or_equal_counts).sum() / 2

"""Compute confidence intervals and compare models by the jackknife, which leaves out each item in turn.

`estimate_correlation` and `estimate_mean` return a `JackknifeEstimate`, and `build_difference_table` tests
the differences between models. The bootstrap is not used, because its percentile intervals are too narrow
when there are few items.

Throughout, an array of `samples` holds a statistic on all n items, followed by its n leave-one-out values.
"""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fstphon.core.table import Table
from fstphon.experiments.statistics import CONFIDENCE_LEVEL, CORRELATION_NAMES
from fstphon.experiments.t_distribution import compute_critical_t, compute_two_sided_p

# Differences below this are attributed to rounding error.
ROUNDING_TOLERANCE = 1e-11


class JackknifeEstimate(NamedTuple):
    """A statistic with its confidence interval.

    Attributes:
        value: The statistic on all the items.
        low: The lower limit of the interval, or NaN if it is undefined.
        high: The upper limit, likewise.
        df: The degrees of freedom of the t distribution.
        transformed_samples: [1 + item count] The samples, on a scale where errors are nearly normal.
    """

    value: float
    low: float
    high: float
    df: float
    transformed_samples: np.ndarray


def estimate_correlation(samples: np.ndarray) -> JackknifeEstimate:
    """Estimate a correlation, with an interval computed on the scale of Fisher's z = arctanh(r).

    There is no interval if any sample is a perfect correlation, whose z is infinite, or if none differs.
    """
    fisher_z = np.arctanh(np.where(np.abs(samples) < 1 - ROUNDING_TOLERANCE, samples, np.nan))
    # With as few as four items, a rank correlation can be the same whichever item is left out.
    if _compute_standard_error(fisher_z) < ROUNDING_TOLERANCE:
        fisher_z[:] = np.nan
    item_count = len(samples) - 1
    df = item_count - 1
    low, high = np.tanh(_compute_interval(fisher_z, df)).tolist()
    return JackknifeEstimate(float(samples[0]), low, high, df, fisher_z)


def estimate_mean(totals: np.ndarray, counts: np.ndarray) -> JackknifeEstimate:
    """Estimate a mean over tokens.

    The degrees of freedom come from Kish's effective sample size, (Σ count)² / Σ count², so a corpus that is
    dominated by a few frequent items counts as a small sample.

    Args:
        totals: [item] The sum of the values of the item's tokens.
        counts: [item] The number of its tokens.
    """
    has_tokens = counts > 0
    totals = totals[has_tokens]
    counts = counts[has_tokens]
    with np.errstate(divide="ignore", invalid="ignore"):  # Leaving out the only item gives 0 / 0.
        samples = (totals.sum() - np.append(0, totals)) / (counts.sum() - np.append(0, counts))
    effective_size = counts.sum() ** 2 / (counts @ counts)
    df = float(effective_size - 1)
    low, high = _compute_interval(samples, df).tolist()
    return JackknifeEstimate(float(samples[0]), low, high, df, samples)


def _compute_standard_error(samples: np.ndarray) -> float:
    leave_one_out = samples[1:]
    return float(np.sqrt((len(leave_one_out) - 1) * leave_one_out.var()))


def _compute_interval(samples: np.ndarray, df: float) -> np.ndarray:
    margin = compute_critical_t(CONFIDENCE_LEVEL, df) * _compute_standard_error(samples)
    return samples[0] + np.array([-margin, margin])


def build_difference_table(results: Mapping[str, Mapping[str, JackknifeEstimate]]) -> Table:
    """Test the difference between each pair of models in each measure that both have.

    Args:
        results: The estimates by model and then by measure, all on the same items.
    """
    rows = []
    for model, other_model in combinations(results, 2):
        for measure, (first, second) in _pair_estimates(results[model], results[other_model]).items():
            test = _test_difference(first, second)
            rows.append({"model": model, "against": other_model, "measure": measure, **test})
    return Table.from_rows(rows, ("model", "against", "measure", "difference", "low", "high", "p"))


def _pair_estimates(
    first: Mapping[str, JackknifeEstimate], second: Mapping[str, JackknifeEstimate]
) -> dict[str, list[JackknifeEstimate]]:
    """Pair two models' estimates by measure.

    A penalty predicts ratings well by correlating negatively. So if either correlation is significantly
    negative, the absolute values are paired too.
    """
    pairs = {measure: [first[measure], second[measure]] for measure in first if measure in second}
    for measure in CORRELATION_NAMES:
        if any(estimate.high < 0 for estimate in pairs.get(measure, ())):
            pairs[f"absolute_{measure}"] = [_take_absolute_value(estimate) for estimate in pairs[measure]]
    return pairs


def _take_absolute_value(estimate: JackknifeEstimate) -> JackknifeEstimate:
    if estimate.value >= 0:
        return estimate
    return estimate._replace(
        value=-estimate.value,
        low=-estimate.high,
        high=-estimate.low,
        transformed_samples=-estimate.transformed_samples,
    )


def _test_difference(first: JackknifeEstimate, second: JackknifeEstimate) -> dict[str, float]:
    """Run a paired t test, and compute the interval of Zou 2007, which for two means is the t interval."""
    difference = first.value - second.value
    sample_differences = first.transformed_samples - second.transformed_samples
    if np.abs(sample_differences).max() < ROUNDING_TOLERANCE:
        return {"difference": difference, "low": difference, "high": difference, "p": 1.0}

    difference_error = _compute_standard_error(sample_differences)
    errors = np.array([_compute_standard_error(estimate.transformed_samples) for estimate in (first, second)])
    with np.errstate(divide="ignore", invalid="ignore"):  # A standard error may be zero.
        p_value = compute_two_sided_p(sample_differences[0] / difference_error, first.df)
        # Var(a - b) = Var(a) + Var(b) - 2 r SE(a) SE(b), where r is the correlation of the two estimates.
        twice_correlation = (errors @ errors - difference_error**2) / errors.prod()
        twice_correlation = np.nan_to_num(twice_correlation, posinf=0, neginf=0)

        # Each estimate's margins in the directions that lower and raise the difference.
        first_margins = np.array([first.value - first.low, first.high - first.value])
        second_margins = np.array([second.high - second.value, second.value - second.low])
        squared_margins = (
            first_margins**2 + second_margins**2 - twice_correlation * first_margins * second_margins
        )
        lower_margin, upper_margin = np.sqrt(np.maximum(squared_margins, 0)).tolist()
    return {
        "difference": difference,
        "low": difference - lower_margin,
        "high": difference + upper_margin,
        "p": p_value,
    }

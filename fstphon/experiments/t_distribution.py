"""Evaluate Student's t distribution, with `compute_two_sided_p` and `compute_critical_t`.

These duplicate `stdtr` and `stdtrit` of scipy.special to avoid its import time. An evaluation without a
regression imports no other part of scipy, and the import would raise its CPU time from about 0.35 s to 0.54 s
on 80 rated items.
"""

from functools import cache
from math import lgamma

import numpy as np

# The interval in which the critical value is sought, and the number of times that it is bisected.
CRITICAL_T_BRACKET = (1e-3, 1e20)
BISECTION_STEP_COUNT = 50
# With fewer degrees of freedom than this, the critical value is too large to be meaningful.
MIN_DF = 0.1
# Above this t², the p-value is computed directly, because subtracting from 1 would lose its precision.
MAX_COMPLEMENT_T_SQUARED = 9


def compute_two_sided_p(t: float, df: float) -> float:
    """Return P(|T| >= |t|) with `df` degrees of freedom, or NaN if `t` is NaN or `df` is not positive."""
    if not df > 0 or np.isnan(t):
        return np.nan
    t_squared = t * t
    if t_squared < min(df, MAX_COMPLEMENT_T_SQUARED):  # The complement's series converges faster here.
        return 1 - _compute_incomplete_beta(t_squared / (df + t_squared), 0.5, df / 2)
    return _compute_incomplete_beta(df / (df + t_squared), df / 2, 0.5)


@cache
def compute_critical_t(confidence: float, df: float) -> float:
    """Return the t for which P(|T| < t) = `confidence`, by bisection on a log scale. NaN if `df` < MIN_DF."""
    if not df >= MIN_DF:
        return np.nan
    low, high = CRITICAL_T_BRACKET
    for _ in range(BISECTION_STEP_COUNT):
        middle = (low * high) ** 0.5
        if compute_two_sided_p(middle, df) > 1 - confidence:
            low = middle
        else:
            high = middle
    return high


def _compute_incomplete_beta(x: float, a: float, b: float) -> float:
    """Compute the regularized incomplete beta function by its hypergeometric series (DLMF 8.17.8).

    I_x(a, b) = x^a (1 - x)^b / (a B(a, b)) × F(a + b, 1; a + 1; x)
    """
    if x == 0:
        return 0.0
    # The ratio of successive terms tends to x, so they fall by about exp(-40) in 40 / (1 - x) terms.
    term_indices = np.arange(100 + 40 / (1 - x))
    term_ratios = x * (a + b + term_indices) / (a + 1 + term_indices)
    prefactor = np.exp(a * np.log(x) + b * np.log1p(-x) + lgamma(a + b) - lgamma(a + 1) - lgamma(b))
    return float(prefactor * (1 + np.cumprod(term_ratios).sum()))

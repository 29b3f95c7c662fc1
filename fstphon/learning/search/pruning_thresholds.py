"""This module defines the closed-form bound that the scan uses, and the thresholds that it is compared with.

For a candidate with O < E < N, where N is the number of words, the *binomial bound* is

    gain ≤ B = (E - O)² / ((E + O) (1 - E / N) + 2 / sigma2)

It is valid for these reasons:

1. By `gain.upper_bound`, the gain is greatest if each word has 0 or 1 violations, so that the count is
   binomial with p = E / N.
2. By the inequality in `tilted_gain_bounds`, that gain is at most N KL(m / N ‖ p) + sigma2 (m - O)² / 2 for
   any m between O and E.
3. N KL(m / N ‖ p) is at most the Poisson divergence over 1 - p, and so at most (E - m)² / ((E + O) (1 - p)).
4. With that substitution, the minimum over m is B.

If E ≥ N, every word has floor(E / N) violations or one more, and the same argument applies to the remainder.

Prefixes are pruned by a simpler quantity, the *standardized deficit*:

    V = (E - O) / √(E + O + 2 / sigma2)

Comparing denominators gives V² ≥ B (1 - E / N). So a gain of g requires V² ≥ g (1 - E / N).
"""

from typing import NamedTuple

import numpy as np

from fstphon.compiled.jit import jit

# Bounds are loosened by this factor at each use, to cover rounding error in single precision.
BOUND_SAFETY_FACTOR = 1.0001
# This is added to a denominator that may be zero.
DIVISION_EPSILON = 1e-30


class PruningThresholds(NamedTuple):
    """Necessary conditions on the O and E of a candidate that may be selected. The scan discards the rest.

    Attributes:
        min_gains: [complexity] The minimum of the binomial bound B. It must be nondecreasing.
        min_scores: [complexity] The minimum of B (1 - O / E).
        discounts: [complexity] A factor d ** complexity, with d ≤ 1. It must be the same in every scan of a
            run, because the cached bounds of prefixes include it.
        word_count: N. Infinity gives the Poisson form of B, which is not a bound on the gain. Only the
            approximate `batch_selection`, and `accuracy_selection` for its own condition, use that.
        sigma2: The variance of the prior on weights.
        max_oe_ratio: The limit on O / E.
        min_expected: The minimum of E.
        max_observed: The maximum of O.
        best_only: Of candidates that differ only in the last slot, keep only the one with the greatest B.
    """

    min_gains: np.ndarray
    min_scores: np.ndarray
    discounts: np.ndarray
    word_count: float = np.inf
    sigma2: float = np.inf
    max_oe_ratio: float = 1.0
    min_expected: float = 0.0
    max_observed: float = np.inf
    best_only: bool = False

    def compute_min_squared_deficits(self, gains: np.ndarray) -> np.ndarray:
        """Return, for each of `gains`, a minimum of V² that holds whatever the candidate's E.

        With r = `max_oe_ratio`, a candidate with gain g satisfies both of these:

            V² ≥ g (1 - E / N)                              which decreases with E
            V² ≥ ((1 - r) E)² / ((1 + r) E + 2 / sigma2)    which increases with E

        So the smaller of the two at any one E holds for every E. It is greatest near where they cross.
        """
        deficit_ratio = 1 - self.max_oe_ratio
        sum_ratio = 1 + self.max_oe_ratio
        crossing_expected = gains / (
            deficit_ratio**2 / sum_ratio + gains / self.word_count + DIVISION_EPSILON
        )

        required_by_gain = gains * (1 - crossing_expected / self.word_count)
        denominator = sum_ratio * crossing_expected + 2 / self.sigma2 + DIVISION_EPSILON
        required_by_ratio = (deficit_ratio * crossing_expected) ** 2 / denominator
        return np.clip(required_by_gain, 0, required_by_ratio) / BOUND_SAFETY_FACTOR


@jit
def compute_binomial_bound(
    observed_count: float, expected_count: float, thresholds: PruningThresholds
) -> float:
    """Compute the binomial bound B on one candidate's gain, in double precision, for any E."""
    observed = np.float64(observed_count)
    expected = np.float64(expected_count)
    word_count = thresholds.word_count

    # No weight can reduce the expected count below floor(E / N) violations in every word.
    min_count = np.floor(expected / word_count) * word_count if expected >= word_count else 0.0
    if observed >= min_count:
        variance_term = (expected + observed - 2 * min_count) * (1 - (expected - min_count) / word_count)
    else:
        variance_term = 0.0  # Only the prior limits the gain.
    return (expected - observed) * (expected - observed) / (variance_term + 2 / thresholds.sigma2)

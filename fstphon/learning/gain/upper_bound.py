"""This module bounds a candidate's gain from above, given its mean violation count in each group of words.

The entry point is `compute_gain_bounds`. For an integer count C with mean m, let k = floor(m). For any w,

    mean(exp(-w C)) ≥ (k + 1 - m) exp(-w k) + (m - k) exp(-w (k + 1))

because exp is convex, so at every integer it lies on or above the line through its values at k and k + 1.
The right side is the mean for a count that is always k or k + 1. The gain falls as mean(exp(-w C)) rises, so
substituting that *two-point distribution* in each group can only raise the gain. More groups tighten this.
"""

import numpy as np

from fstphon.compiled.jit import jit

# A bound need not be tight, so Newton's method stops within these tolerances of the maximum.
BOUND_RELATIVE_TOLERANCE = 1e-4
BOUND_ABSOLUTE_TOLERANCE = 1e-12
MAX_NEWTON_ITERATIONS = 100
# A histogram has this many more bins than there are word lengths, as word boundaries can add violations.
EXTRA_HISTOGRAM_BINS = 4


@jit
def bound_remaining_gain(
    group_proportions: np.ndarray,
    group_means: np.ndarray,
    weight: float,
    observed: float,
    word_count: float,
    sigma2: float,
    histogram: np.ndarray,
) -> tuple[float, float]:
    """Bound how much the objective can rise if the candidate's weight moves away from `weight`.

    From a `weight` of 0, this bounds the gain itself.

    Args:
        group_proportions: [group] The probability of each group with the candidate at `weight`. Sums to 1.
        group_means: [group] The mean violation count in each group with the candidate at `weight`.
        weight: The candidate's current weight.
        observed: O, the candidate's count in the corpus.
        word_count: N, the number of words in the corpus.
        sigma2: The variance of the prior on weights.
        histogram: Scratch space, with a length of at least `max(group_means) + 2`.

    Returns:
        The bound, and the weight that attains it under the two-point distributions.
    """
    # Mix the groups' two-point distributions into one histogram of the violation count.
    min_count = len(histogram)
    max_count = 0
    for group in range(len(group_proportions)):
        if group_proportions[group] > 0:
            min_count = min(min_count, int(group_means[group]))
            max_count = max(max_count, int(group_means[group]) + 1)
    for count in range(min_count, max_count + 1):
        histogram[count] = 0.0
    for group in range(len(group_proportions)):
        if group_proportions[group] > 0:
            count = int(group_means[group])
            histogram[count] += group_proportions[group] * (count + 1 - group_means[group])
            histogram[count + 1] += group_proportions[group] * (group_means[group] - count)
    if histogram[max_count] == 0:
        max_count -= 1

    # The objective is concave in the change of weight. Maximize it by Newton's method within a bracket.
    min_change = -weight
    max_change = np.inf
    change = 0.0
    bound = np.inf
    for _ in range(MAX_NEWTON_ITERATIONS):
        # Moments are taken about the end with the largest exp(-change * count), so that nothing overflows.
        origin = min_count if change >= 0 else max_count
        direction = 1 if change >= 0 else -1
        factor = np.exp(-abs(change))
        power = 1.0
        mass = 0.0
        first_moment = 0.0
        second_moment = 0.0
        for i in range(max_count - min_count + 1):
            term = histogram[origin + direction * i] * power
            mass += term
            first_moment += term * i
            second_moment += term * i * i
            power *= factor

        increase = change * (word_count * origin - observed - (weight + change / 2) / sigma2)
        increase -= word_count * np.log(mass)
        expected = word_count * (origin + direction * first_moment / mass)
        gradient = expected - observed - (weight + change) / sigma2
        # The prior gives a curvature of at least 1 / sigma2, so the maximum is at most this far above.
        # The bound is therefore valid at every iteration, converged or not.
        max_shortfall = gradient * gradient * sigma2 / 2
        bound = min(bound, increase + max_shortfall)
        if max_shortfall <= BOUND_RELATIVE_TOLERANCE * increase + BOUND_ABSOLUTE_TOLERANCE:
            break

        if gradient > 0:
            min_change = change
        else:
            max_change = change
        variance = max(second_moment / mass - (first_moment / mass) ** 2, 0.0)
        change += gradient / (word_count * variance + 1 / sigma2)
        if not min_change < change < max_change:
            change = (min_change + max_change) / 2
    return bound, weight + change


@jit
def compute_gain_bounds(
    expected_by_band: np.ndarray,
    band_word_counts: np.ndarray,
    observed: np.ndarray,
    sigma2: float,
    length_count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Bound each candidate's gain, with the bands of word lengths as the groups.

    Args:
        expected_by_band: [candidate, band] The expected violations in each band.
        band_word_counts: [band] The number of words in each band.
        observed: [candidate] The violations in the corpus.
        sigma2: The variance of the prior on weights.
        length_count: The length of the longest word, plus 1.

    Returns:
        The bounds [candidate], and the weights [candidate] that attain them.
    """
    band_count = len(band_word_counts)
    word_count = 0.0
    for band_word_count in band_word_counts:
        word_count += band_word_count

    bounds = np.zeros(len(observed))
    weights = np.zeros(len(observed))
    proportions = np.zeros(band_count)
    means = np.zeros(band_count)
    histogram = np.zeros(length_count + EXTRA_HISTOGRAM_BINS)
    for i in range(len(observed)):
        for band in range(band_count):
            proportions[band] = band_word_counts[band] / word_count
            means[band] = expected_by_band[i, band] / band_word_counts[band]
        bounds[i], weights[i] = bound_remaining_gain(
            proportions, means, 0.0, observed[i], word_count, sigma2, histogram
        )
    return bounds, weights

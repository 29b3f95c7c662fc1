"""`compute_percentiles`, which ranks a score among those of the language's words of about the same length.

A score here is `log_prob_given_length`. The reference distribution is `Grammar.score_quantiles`, which
`fstphon.learning.score_quantiles` estimates from the training words.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

# For each length of the training words, the score at each of `QUANTILE_PERCENTAGES`.
ScoreQuantiles: TypeAlias = dict[int, np.ndarray]

QUANTILE_PERCENTAGES = np.arange(101.0)
# Scores and quantiles are rounded to this many decimals, so that rounding error does not break ties.
SCORE_DECIMALS = 3
PERCENTILE_DECIMALS = 1


class LengthTrend(NamedTuple):
    """A model of a score as a sum over segments: its mean is linear in length, and so is its variance."""

    intercept: float
    slope: float

    @classmethod
    def from_scores(cls, lengths: np.ndarray, scores: np.ndarray) -> "LengthTrend":
        """Fit the mean by least squares."""
        # The empty string is the only one of its length, so it scores 0. That fixes a single length's slope.
        slope, intercept = np.polyfit(np.append(lengths, 0), np.append(scores, 0), deg=1)
        return cls(intercept, slope)

    def convert_scores(self, scores: np.ndarray, lengths: np.ndarray | int, new_length: int) -> np.ndarray:
        """Return the scores at `new_length` that have the same rank as `scores` have at `lengths`."""
        deviations = scores - self.intercept - self.slope * lengths
        return self.intercept + self.slope * new_length + deviations * np.sqrt(new_length / lengths)


def resolve_quantiles(quantiles: ScoreQuantiles, length: int) -> np.ndarray:
    """Return the quantiles of `length`, or extrapolate them from the nearest length that has some."""
    if length in quantiles:
        return quantiles[length]
    medians = np.median(list(quantiles.values()), axis=1)
    trend = LengthTrend.from_scores(np.array(list(quantiles)), medians)
    nearest_length = min(quantiles, key=lambda other: abs(other - length))
    return trend.convert_scores(quantiles[nearest_length], nearest_length, length).round(SCORE_DECIMALS)


def compute_percentiles(quantiles: ScoreQuantiles, lengths: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the percentage of reference words that score lower than each word. A tie counts as half."""
    scores = scores.round(SCORE_DECIMALS)
    percentiles = np.empty(len(scores))
    for length in np.bincount(lengths).nonzero()[0].tolist():
        word_indices = (lengths == length).nonzero()[0]
        knots = resolve_quantiles(quantiles, length)
        # Among equal knots, `np.interp` takes the last.
        at_or_below = np.interp(scores[word_indices], knots, QUANTILE_PERCENTAGES)
        at_or_above = np.interp(-scores[word_indices], -knots[::-1], QUANTILE_PERCENTAGES)
        percentiles[word_indices] = (at_or_below + 100 - at_or_above) / 2
    return percentiles.round(PERCENTILE_DECIMALS)

"""`LengthModel`, the distribution of word lengths.

P(n) = (N_n + G(n)) / (N + 1), where N_n of the N training words have length n, and G is a geometric
distribution with the corpus's mean length. Every length therefore has a positive probability.
"""

from typing import NamedTuple

import numpy as np

# The geometric distribution has at least this mean.
MIN_MEAN_LENGTH = 2.0


class LengthModel(NamedTuple):
    """The smoothed distribution of word lengths.

    Attributes:
        log_counts: log N_n, indexed by n. The last element is -inf, and stands for every greater length.
        stop_probability: The parameter of G.
        log_normalizer: log(N + 1).
    """

    log_counts: np.ndarray
    stop_probability: float
    log_normalizer: float

    @classmethod
    def from_counts(cls, counts: np.ndarray) -> "LengthModel":
        """Build the model from N_n, indexed by n."""
        mean_length = counts @ np.arange(len(counts)) / counts.sum()
        with np.errstate(divide="ignore"):
            log_counts = np.log(np.append(counts, 0.0))
        return cls(log_counts, 1 / max(MIN_MEAN_LENGTH, mean_length), np.log1p(counts.sum()))

    def get_log_counts(self, lengths: np.ndarray) -> np.ndarray:
        """Return log N_n for each n in `lengths`."""
        return self.log_counts.take(lengths, mode="clip")

    def compute_log_probs(self, lengths: np.ndarray) -> np.ndarray:
        """Compute log P(n) for each n in `lengths`."""
        log_geometric = np.log(self.stop_probability) + (lengths - 1) * np.log1p(-self.stop_probability)
        return np.logaddexp(self.get_log_counts(lengths), log_geometric) - self.log_normalizer

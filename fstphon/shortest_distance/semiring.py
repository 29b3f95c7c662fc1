"""The sum operations of the log semiring and the tropical semiring.

The values are log weights (harmonies), which are the negatives of OpenFst's costs. In both semirings the
product is +, the one is 0 and the zero is -inf. They differ only in the sum, so a function that computes the
sum over the last axis of an array specifies the semiring.
"""

from collections.abc import Callable

import numpy as np

SemiringSum = Callable[[np.ndarray], np.ndarray]


def compute_log_scale(log_weights: np.ndarray) -> np.ndarray:
    """Return what to subtract so that exp does not overflow: the maximum over the last axis, if finite."""
    maxima = log_weights.max(axis=-1)
    return np.where(np.isfinite(maxima), maxima, 0.0)


def log_sum_exp(log_weights: np.ndarray) -> np.ndarray:
    """Return the sum in the log semiring, log Σ exp(x), over the last axis.

    `scipy.special.logsumexp` takes longer to import than ten words take to score.
    """
    shift = compute_log_scale(log_weights)
    with np.errstate(divide="ignore"):
        return shift + np.log(np.exp(log_weights - shift[..., None]).sum(axis=-1))


def reduce_max(log_weights: np.ndarray) -> np.ndarray:
    """Return the sum in the tropical semiring, the maximum, over the last axis."""
    return log_weights.max(axis=-1)

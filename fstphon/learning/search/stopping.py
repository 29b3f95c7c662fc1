"""This module defines the stopping rule: a constraint must gain more than chance would give any candidate.

The entry point is `compute_min_gains`. If the grammar is already correct, a candidate's gain exceeds g with
probability below exp(-g), however many words there are. By the union bound, the best of M candidates exceeds

    log(M / familywise_error_rate)

with probability below `familywise_error_rate`. M counts the candidates of the same complexity or less.
"""

from collections.abc import Sequence

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.candidates.space import CandidateSpace
from fstphon.phonology.corpus import Corpus

# This many steps solve w exp(w) = x to machine precision, for any x that the options allow.
NEWTON_ITERATION_COUNT = 12


def compute_min_gains(spaces: Sequence[CandidateSpace], corpus: Corpus, min_gain: float | None) -> np.ndarray:
    """Return the gain that a candidate must reach, indexed by its complexity.

    Args:
        spaces: The candidates of the search.
        corpus: The corpus. Its words may not be independent, so its `overdispersion` scales the result.
        min_gain: A fixed minimum to use instead of the stopping rule, or None.
    """
    complexity_count = max((len(space.counts_by_complexity) for space in spaces), default=1)
    candidate_counts = np.zeros(complexity_count)
    for space in spaces:
        candidate_counts[: len(space.counts_by_complexity)] += space.counts_by_complexity
    return compute_chance_gains(candidate_counts.cumsum(), corpus, min_gain)


def compute_chance_gains(rival_counts: np.ndarray, corpus: Corpus, min_gain: float | None) -> np.ndarray:
    """Return the gain that the best of M candidates must reach, for each M in `rival_counts`."""
    if min_gain is None:
        chance_ratios = np.maximum(rival_counts, 1) / HYPERPARAMETERS.familywise_error_rate
        min_gains = corpus.overdispersion * np.log(chance_ratios)
    else:
        min_gains = np.full(len(rival_counts), min_gain)

    gain_floor = max(HYPERPARAMETERS.gain_floor, HYPERPARAMETERS.gain_floor_per_word * corpus.counts.sum())
    return np.maximum(min_gains, gain_floor)


def describe_gain_threshold(min_gain: float | None) -> str:
    """Return the stop reason for a search in which no candidate reached the gain of `compute_min_gains`."""
    if min_gain is None:
        return "no candidate gains more than chance would"
    return f"no candidate has a gain of {max(min_gain, HYPERPARAMETERS.gain_floor):.3g} or more"


def compute_poisson_gains(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return the log likelihood ratio of each Poisson count at mean O to that at mean E, or 0 if O ≥ E."""
    ratios = np.divide(observed, expected, out=np.ones(np.shape(observed)), where=observed < expected)
    log_ratios = np.log(ratios, out=np.zeros(ratios.shape), where=ratios > 0)
    return expected * (1 - ratios + ratios * log_ratios)


def convert_to_ban_gains(chance_gains: np.ndarray, sigma2: float) -> np.ndarray:
    """Return the gain of an exceptionless constraint whose log likelihood ratio is each of `chance_gains`.

    That ratio is E, and chance reaches it with probability exp(-E). But the prior keeps the weight w finite,
    so the gain is only E (1 - exp(-w)) - w² / (2 sigma2), where w exp(w) = sigma2 E. In a small corpus the
    difference decides whether a ban is learned.
    """
    weights = np.log1p(sigma2 * chance_gains)
    for _ in range(NEWTON_ITERATION_COUNT):
        weights -= (weights - sigma2 * chance_gains * np.exp(-weights)) / (1 + weights)
    return chance_gains * -np.expm1(-weights) - weights**2 / (2 * sigma2)

"""Find the candidate with the greatest selection score, which is its gain times a discount.

The entry point is `select_best_step`. The constants here affect only the running time.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fstphon.learning.candidates.batch import CandidateBatch
from fstphon.learning.gain.exact_gain import ROUNDING_ERROR_PER_WORD
from fstphon.learning.search.candidate_search import CandidateFilter, CandidateSearch, select_best_candidate
from fstphon.learning.search.pruning_thresholds import PruningThresholds
from fstphon.learning.search.scan_scope import ALL_CANDIDATES, ScanScope
from fstphon.learning.search.tilted_gain_bounds import compute_tilted_bounds
from fstphon.model.training import InductionStep

# The threshold starts at this proportion of the lowest score among this many recent steps.
INITIAL_THRESHOLD_RATIO = 0.85
RECENT_STEP_COUNT = 3
# In the first search, it starts at this score for each word.
FIRST_THRESHOLD_PER_WORD = 2
# It is multiplied by this whenever no candidate reaches it.
THRESHOLD_DECAY = 0.6

# This many of the most promising candidates are evaluated before the rest are pruned again.
FIRST_BATCH_SIZE = 6
# A gain is typically this multiple of (E - O)² / (E + O).
TYPICAL_GAIN_RATIO = 1.3

# Tilting is not tried on fewer candidates than this.
MIN_CANDIDATES_TO_TILT = 300
# One tilt takes about as long as this many exact gains.
TILT_COST_IN_GAINS = 20
# Tilting ends when consecutive unprofitable tilts have cost this proportion of evaluating every candidate.
MAX_WASTED_TILT_PROPORTION = 1 / 8

DiscountFunction = Callable[[CandidateBatch], np.ndarray]


def select_best_step(
    search: CandidateSearch,
    history: Sequence[InductionStep],
    build_thresholds: Callable[[float], PruningThresholds],
    compute_discounts: DiscountFunction,
    *,
    min_score: float = 0.0,
    scope: ScanScope = ALL_CANDIDATES,
    select_eligible: CandidateFilter | None = None,
) -> list[InductionStep]:
    """Find the best candidate above a threshold, and lower the threshold until there is one.

    The threshold does not affect the result: the best candidate above any threshold is the best of all.

    Args:
        search: The search of the current grammar.
        history: The steps so far, whose scores suggest the first threshold.
        build_thresholds: Given a score, returns conditions that every candidate with that score satisfies.
        compute_discounts: Returns each candidate's discount, between 0 and 1. A discount of 0 excludes it.
        min_score: The least selection score that qualifies.
        scope: The candidates to scan.
        select_eligible: A costly further condition, which is applied only to candidates that pass the bounds.

    Returns:
        The step that adds the best candidate, or an empty list if no candidate passes the stopping rule.
    """
    threshold: float
    if history:
        threshold = INITIAL_THRESHOLD_RATIO * min(step.score for step in history[-RECENT_STEP_COUNT:])
    else:
        threshold = FIRST_THRESHOLD_PER_WORD * search.word_count

    def filter_candidates(candidates: CandidateBatch, required_score: float) -> CandidateBatch:
        discounts = compute_discounts(candidates)
        # The scan bounds a score by the gain, so a larger discount could lose the best candidate.
        if (discounts > 1).any():
            raise ValueError(f"compute_discounts must return values between 0 and 1; got {discounts.max()}")
        candidates = replace(candidates, discount=discounts)
        candidates = search.compute_gain_bounds(candidates[candidates.discount > 0])
        candidates = search.drop_duplicates(search.prune_by_bound(candidates, required_score))
        return select_eligible(candidates) if select_eligible else candidates

    def select_above(score: float) -> list[InductionStep]:
        return _select_above_threshold(search, score, build_thresholds(score), filter_candidates, scope)

    # Below this, a threshold prunes little that the stopping rule does not.
    stopping_thresholds = build_thresholds(0.0)
    min_useful_threshold = stopping_thresholds.min_gains[0] * stopping_thresholds.discounts[-1]
    while threshold > max(min_score, min_useful_threshold):
        if steps := select_above(threshold):
            return steps
        threshold *= THRESHOLD_DECAY
    return select_above(min_score)


def _select_above_threshold(
    search: CandidateSearch,
    threshold: float,
    pruning_thresholds: PruningThresholds,
    filter_by_score: Callable[[CandidateBatch, float], CandidateBatch],
    scope: ScanScope,
) -> list[InductionStep]:
    """Return the step for the best candidate if its score reaches `threshold`, or else an empty list."""
    # This is an array so that `compute_exact_gains` can raise it in place, from any thread.
    best_score = np.array([threshold])

    def filter_candidates(candidates: CandidateBatch) -> CandidateBatch:
        return filter_by_score(candidates, best_score[0])

    evaluated_batches: list[CandidateBatch] = []
    for batches in search.scan_candidates(pruning_thresholds, filter_candidates, scope):
        for candidates in sorted(batches, key=lambda batch: -_estimate_scores(batch).max()):
            # The most promising go first, so that their exact scores prune most of the others.
            order = _rank_by_estimated_score(candidates)
            most_promising = search.prune_by_bound(candidates[order[:FIRST_BATCH_SIZE]], best_score[0])
            evaluated_batches.append(search.compute_exact_gains(most_promising, best_score))

            # Tilting recounts the rest, and `count_matches` is fastest in the order of the scan.
            remaining = search.prune_by_bound(candidates[np.sort(order[FIRST_BATCH_SIZE:])], best_score[0])
            remaining = _prune_by_tilting(search, remaining, best_score[0])
            if remaining:
                remaining = remaining[_rank_by_estimated_score(remaining)]
                evaluated_batches.append(search.compute_exact_gains(remaining, best_score))

    if not any((batch.selection_score >= threshold).any() for batch in evaluated_batches):
        return []
    rounding_error = ROUNDING_ERROR_PER_WORD * search.word_count
    best = select_best_candidate(evaluated_batches, lambda batch: batch.selection_score, rounding_error)
    return [search.build_step(best, 0)]


def _prune_by_tilting(
    search: CandidateSearch, candidates: CandidateBatch, min_score: float
) -> CandidateBatch:
    """Prune by tilted bounds, for as long as that is faster than computing the gains that it avoids."""
    workers = search.context.workers
    wasted_cost = 0
    while len(candidates) >= MIN_CANDIDATES_TO_TILT:
        # The most frequent candidates have large classes, and so overlap with the most others.
        pivot_indices = np.argsort(-candidates.expected)[: workers.thread_count]
        required_gain = max(min_score / candidates.discount.max(), search.get_min_gains(candidates).min())
        compute_bounds = partial(compute_tilted_bounds, search, candidates, required_gain=required_gain)
        bounds = np.min([candidates.gain, *workers.map(compute_bounds, pivot_indices)], axis=0)

        previous_count = len(candidates)
        candidates = search.prune_by_bound(candidates.replace_gains(bounds), min_score)
        pruned_count = previous_count - len(candidates)

        cost = TILT_COST_IN_GAINS * len(pivot_indices)
        if pruned_count < cost:
            wasted_cost += cost
        else:
            wasted_cost = 0
        if pruned_count == 0 or wasted_cost > MAX_WASTED_TILT_PROPORTION * len(candidates):
            break
    return candidates


def _rank_by_estimated_score(candidates: CandidateBatch) -> np.ndarray:
    return np.argsort(-_estimate_scores(candidates), kind="stable")


def _estimate_scores(candidates: CandidateBatch) -> np.ndarray:
    """Estimate the selection scores. The estimate only orders the work, so it need not be a bound."""
    observed = candidates.observed
    expected = candidates.expected
    typical_gains = TYPICAL_GAIN_RATIO * (expected - observed) ** 2 / (expected + observed)
    return candidates.discount * np.minimum(candidates.gain, typical_gains)

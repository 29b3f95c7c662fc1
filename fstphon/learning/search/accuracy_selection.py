"""This module selects candidates by accuracy (Hayes & Wilson 2008): an upper confidence limit on O/E.

The methods `oe` and `hw` call `find_best_within_limit`, and then `select_most_accurate` on its result.
"""

from collections.abc import Sequence

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.candidates.batch import CandidateBatch
from fstphon.learning.gain.exact_gain import TIE_TOLERANCE
from fstphon.learning.search.candidate_search import CandidateSearch, ScoreFunction, select_best_candidate
from fstphon.learning.search.pruning_thresholds import PruningThresholds
from fstphon.learning.search.scan_scope import ScanScope
from fstphon.model.training import InductionStep


def compute_oe_upper_limit(candidates: CandidateBatch) -> np.ndarray:
    """Compute p + z √(p (1 - p) / E) for each candidate, where p = (O + 0.5) / (E + 1).

    z is `oe_confidence_z_score`. Candidates have O < E, so p < 1.
    """
    expected = candidates.expected
    p = (candidates.observed + 0.5) / (expected + 1)
    return p + HYPERPARAMETERS.oe_confidence_z_score * np.sqrt(p * np.maximum(1 - p, 0) / expected)


def find_best_within_limit(
    search: CandidateSearch, max_limit: float, compute_scores: ScoreFunction, length: int | None = None
) -> list[CandidateBatch]:
    """Find the best-scoring candidates among those whose upper limit on O/E is at most `max_limit`.

    Args:
        search: The search of the current grammar.
        max_limit: The greatest upper limit to accept.
        compute_scores: Returns the scores of a batch. Greater is better.
        length: The number of positions that a candidate must have, or None for any.

    Returns:
        Nonempty batches with every candidate that ties for the greatest score, and possibly others.
    """

    def filter_candidates(candidates: CandidateBatch) -> CandidateBatch:
        candidates = candidates[compute_oe_upper_limit(candidates) <= max_limit]
        candidates = search.prune_by_bound(search.compute_gain_bounds(candidates))
        candidates = search.drop_duplicates(candidates)
        scores = compute_scores(candidates)
        max_score = scores.max(initial=-np.inf)
        return candidates[scores >= max_score - TIE_TOLERANCE * abs(max_score)]

    thresholds = _build_accuracy_thresholds(search, max_limit)
    results = []
    for batches in search.scan_candidates(thresholds, filter_candidates, ScanScope(length)):
        results += batches
    return results


def _build_accuracy_thresholds(search: CandidateSearch, max_limit: float) -> PruningThresholds:
    """Return conditions that every candidate with an upper limit of at most L = `max_limit` satisfies.

    1. O < L E, because an upper limit below 1 exceeds O / E.
    2. E ≥ (1 + z) / (2 L) - 1. The limit is least at O = 0, where p = 1 / (2 (E + 1)) and 1 - p ≥ 1 / 2, so
       it is at least (1 + z) / (2 (E + 1)).
    3. (E - O)² / (E + O) ≥ E (1 - L)² / (1 + L), by 1. With 2, this lets the scan prune whole prefixes.

    The left side of 3 is the scan's binomial bound when `word_count` and `sigma2` are infinite.
    """
    min_expected = (1 + HYPERPARAMETERS.oe_confidence_z_score) / 2 / max_limit - 1
    min_squared_deficit = min_expected * (1 - max_limit) ** 2 / (1 + max_limit)
    thresholds = search.build_thresholds()
    return thresholds._replace(
        min_gains=np.full(len(thresholds.min_gains), min_squared_deficit),
        word_count=np.inf,
        sigma2=np.inf,
        max_oe_ratio=max_limit,
        min_expected=min_expected,
    )


def select_most_accurate(
    search: CandidateSearch, batches: Sequence[CandidateBatch], score: float | None = None
) -> list[InductionStep]:
    """Select the candidate in `batches` with the lowest upper limit on O/E.

    Returns:
        The step that adds it, which records `score`, or the upper limit if that is None. If the candidate
        gains too little or is too large, the list is empty and `search` excludes it from later scans.
    """
    best = select_best_candidate(batches, lambda batch: -compute_oe_upper_limit(batch))
    evaluated = search.compute_exact_gains(best)
    if not evaluated:
        search.excluded_keys.add(best.get_key(0))
        return []
    if score is None:
        score = float(compute_oe_upper_limit(best)[0])
    return [search.build_step(evaluated, 0, score)]

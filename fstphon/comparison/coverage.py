"""Measure how far a set of constraints penalizes the words that another penalizes (`CoverageTable`).

The *violators* of a target constraint are the probes that violate it exactly once, and its *controls* are
those that satisfy it. A set of constraints *misses* a probe that violates none of them. Its *coverage* of the
target is 1 - (observed misses / expected misses) among the violators, or 0 if that is negative. Expected
misses come from its miss rate on the controls of the same group.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Added to the observed and the expected miss counts. It shrinks coverage to 0 when there are few violators.
COVERAGE_PSEUDOCOUNT = 3
# A constraint joins a cover only if it adds this much coverage.
MIN_COVERAGE_GAIN = 0.02
# Constraints whose gains are at least this proportion of the best gain are tied.
TIED_GAIN_PROPORTION = 0.9
# A constraint is *enriched* if it catches this many times the violators that its rate on controls predicts...
MIN_ENRICHMENT = 2
# ...and the excess is this many standard deviations, which allows for trying every constraint of a grammar.
MIN_ENRICHMENT_Z_SCORE = 4

_BITS_PER_BLOCK = 64


class Cover(NamedTuple):
    """The indices of some covering constraints, and their joint coverage of a target."""

    indices: list[int]
    coverage: float


class _MissCounts(NamedTuple):
    """The numbers of a target's violators and controls that are missed, each of shape [..., group]."""

    violators: np.ndarray
    controls: np.ndarray

    def select_rows(self, indices: np.ndarray | np.integer) -> "_MissCounts":
        return _MissCounts(self.violators[indices], self.controls[indices])


class CoverageTable:
    """The violations of target constraints and of covering constraints on the same probes, as bitsets.

    Args:
        target_violations: Violation counts of shape [probe, target constraint]. They may be fractional.
        covering_violations: Violation counts of shape [probe, covering constraint].
        groups: A partition of the probe indices.

    Attributes:
        violation_rates: For each covering constraint, the proportion of probes that violate it.
    """

    def __init__(
        self, target_violations: np.ndarray, covering_violations: np.ndarray, groups: Sequence[np.ndarray]
    ) -> None:
        # Each group is padded to whole blocks with the index -1, so that counts can be summed by group.
        padded_groups = [
            np.pad(group, (0, -len(group) % _BITS_PER_BLOCK), constant_values=-1) for group in groups
        ]
        block_counts = [len(group) // _BITS_PER_BLOCK for group in padded_groups]
        self._group_offsets = np.cumsum(block_counts) - block_counts
        self._probe_indices = np.concatenate(padded_groups)

        self._violators = self._pack_columns((target_violations > 0) & (target_violations <= 1))
        self._controls = self._pack_columns(target_violations == 0)
        self._violator_counts = self._count_by_group(self._violators)
        self._control_counts = self._count_by_group(self._controls)
        self._misses = self._pack_columns(covering_violations == 0)
        self._pairwise_counts = [
            self._count_misses(index, self._misses) for index in range(len(self._violators))
        ]
        self.violation_rates = 1 - self._count_by_group(self._misses).sum(axis=1) / len(covering_violations)

    def compute_pairwise_coverage(self) -> np.ndarray:
        """Return the coverage by each single constraint, of shape [target, covering constraint]."""
        coverage = np.zeros((len(self._violators), len(self._misses)))
        for target_index, counts in enumerate(self._pairwise_counts):
            coverage[target_index] = self._compute_coverage(target_index, counts)
        return coverage

    def compute_joint_coverage(self, target_index: int, indices: Sequence[int]) -> float:
        """Return the coverage of a target by the covering constraints at `indices` together."""
        counts = self._count_misses(target_index, self._intersect_misses(indices))
        return float(self._compute_coverage(target_index, counts))

    def select_cover(self, target_index: int, ranked_indices: np.ndarray, related_mask: np.ndarray) -> Cover:
        """Select constraints greedily to cover a target, and then drop those that have become redundant.

        Args:
            target_index: The constraint to cover.
            ranked_indices: The covering constraints to select from. Ties go to the earliest.
            related_mask: For each covering constraint, whether it is known to be related to the target. Any
                other must be enriched among the violators that the cover still misses.
        """
        candidate_misses = self._misses[ranked_indices]
        cover = Cover([], 0.0)
        cover_counts = _MissCounts(self._violator_counts[target_index], self._control_counts[target_index])
        counts = self._pairwise_counts[target_index].select_rows(ranked_indices)
        while True:
            coverages = self._compute_coverage(target_index, counts)
            is_enriched = _test_enrichment(cover_counts, counts)
            gains = np.where(related_mask[ranked_indices] | is_enriched, coverages - cover.coverage, 0)
            if gains.max(initial=0) < MIN_COVERAGE_GAIN:
                return self.prune_cover(target_index, cover.indices)
            rank = np.argmax(gains >= TIED_GAIN_PROPORTION * gains.max())
            cover = Cover([*cover.indices, int(ranked_indices[rank])], float(coverages[rank]))
            cover_counts = counts.select_rows(rank)
            counts = self._count_misses(
                target_index, self._intersect_misses(cover.indices) & candidate_misses
            )

    def prune_cover(self, target_index: int, indices: Sequence[int]) -> Cover:
        """Return the cover by `indices`, without the constraints that add too little. The last go first."""
        cover = Cover(list(indices), self.compute_joint_coverage(target_index, indices))
        max_coverage = cover.coverage
        for dropped_index in reversed(indices):
            remaining_indices = [index for index in cover.indices if index != dropped_index]
            coverage = self.compute_joint_coverage(target_index, remaining_indices)
            if coverage > max_coverage - MIN_COVERAGE_GAIN:
                cover = Cover(remaining_indices, coverage)
                max_coverage = max(max_coverage, coverage)
        return cover

    def _count_misses(self, target_index: int, misses: np.ndarray) -> _MissCounts:
        violator_counts = self._count_by_group(self._violators[target_index] & misses)
        return _MissCounts(violator_counts, self._count_by_group(self._controls[target_index] & misses))

    def _compute_coverage(self, target_index: int, counts: _MissCounts) -> np.ndarray:
        miss_rates = (counts.controls + 1) / (self._control_counts[target_index] + 1)
        expected_misses = miss_rates @ self._violator_counts[target_index] + COVERAGE_PSEUDOCOUNT
        observed_misses = counts.violators.sum(axis=-1) + COVERAGE_PSEUDOCOUNT
        return np.maximum(1 - observed_misses / expected_misses, 0)

    def _intersect_misses(self, indices: Sequence[int]) -> np.ndarray:
        return np.bitwise_and.reduce(self._misses[list(indices)], axis=0)

    def _pack_columns(self, mask: np.ndarray) -> np.ndarray:
        """Convert a mask [probe, constraint] to bitsets [constraint, block]."""
        bits = np.ascontiguousarray(mask.take(self._probe_indices, axis=0).T) & (self._probe_indices >= 0)
        return np.packbits(bits, axis=1).view(np.uint64)

    def _count_by_group(self, bitsets: np.ndarray) -> np.ndarray:
        return np.add.reduceat(np.bitwise_count(bitsets), self._group_offsets, axis=-1, dtype=np.int32)


def _test_enrichment(cover_counts: _MissCounts, extended_counts: _MissCounts) -> np.ndarray:
    """Return whether each candidate is enriched among the probes that a cover misses.

    Args:
        cover_counts: The misses of the cover, [group].
        extended_counts: The misses of the cover together with each candidate, [candidate, group].
    """
    catch_rates = (cover_counts.controls - extended_counts.controls) / np.maximum(cover_counts.controls, 1)
    expected_catches = catch_rates @ cover_counts.violators
    observed_catches = (cover_counts.violators - extended_counts.violators).sum(axis=-1)
    z_scores = (observed_catches - expected_catches) / np.sqrt(expected_catches + 1)
    return (observed_catches >= MIN_ENRICHMENT * expected_catches) & (z_scores >= MIN_ENRICHMENT_Z_SCORE)

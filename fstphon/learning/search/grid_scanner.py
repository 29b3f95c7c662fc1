"""This module defines `GridScanner`, which runs `scan_kernel` on one grid and caches bounds between scans.

The scan works in single precision, which is twice as fast as double. So that rounding loses no candidate,
expected counts are first raised, and observed counts lowered, by more than the rounding error of any sum.
The candidates that pass are then recounted in double precision.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from fstphon.learning.candidates.grid import SCANNED_SLOT_COUNT, CandidateGrid
from fstphon.learning.candidates.space import CandidateSpace
from fstphon.learning.search.pruning_thresholds import PruningThresholds
from fstphon.learning.search.scan_kernel import (
    IncrementalScanState,
    SlotComplexities,
    compute_count_changes,
    scan_grid,
)

# A job covers at most about this many candidates, which limits its memory and the delay after Ctrl-C.
MAX_CANDIDATES_PER_JOB = 200_000_000
# A grid with more candidates than this is split into at least `PARALLEL_JOB_COUNT` jobs.
PARALLEL_SCAN_THRESHOLD = 20_000_000
PARALLEL_JOB_COUNT = 4
# A grid with more prefixes than this caches no bounds.
MAX_CACHED_PREFIXES = 30_000_000
# Every candidate that includes a cell with this observed count is pruned.
EXCLUDED_CELL_COUNT = 1e25
# The margin for rounding allows one float32 error for each term of a sum, and this many more.
EXTRA_ROUNDING_ERROR_COUNT = 16


class ScanJob(NamedTuple):
    """The part of a grid that one call of the kernel scans.

    Attributes:
        fixed_options: One option for each slot before the last three, which only long candidates have.
        partition_index: The first option to scan in the next slot.
        partition_count: The step between the options to scan in that slot.
    """

    fixed_options: tuple[int, ...]
    partition_index: int
    partition_count: int


def flatten_ngrams(ngrams: np.ndarray, excluded_mask: np.ndarray | None = None) -> np.ndarray:
    """Convert n-gram counts to the input of `CandidateGrid.gather_cells`: flat, float32 and followed by a 0.

    Args:
        ngrams: The counts, with one axis of tier symbols for each position.
        excluded_mask: The cells whose count becomes `EXCLUDED_CELL_COUNT`, with the same shape.
    """
    flat_ngrams = np.zeros(ngrams.size + 1, np.float32)
    counts = flat_ngrams[:-1].reshape(ngrams.shape)
    np.maximum(ngrams, 0, out=counts)
    if excluded_mask is not None:
        counts[excluded_mask] = EXCLUDED_CELL_COUNT
    return flat_ngrams


class GridScanner:
    """The state of the scan for one grid, which lasts for a whole run.

    To scan, call `update_expected_counts`, and then `run_job` once for every job from `generate_jobs`. Jobs
    may run in parallel. None may be skipped, or its cached bounds would miss the update.

    Args:
        grid: The candidates to scan.
        space: The space that `grid` belongs to.
        observed_ngrams: The corpus's counts for the grid's pattern length, from `flatten_ngrams`.

    Attributes:
        pattern_length: The number of positions in each candidate.
        slot_complexities: For each of `grid.slots`, the complexity of each option.
    """

    def __init__(self, grid: CandidateGrid, space: CandidateSpace, observed_ngrams: np.ndarray) -> None:
        self.grid = grid
        self.space = space
        self.pattern_length = len(grid.slot_names)

        self.slot_complexities = space.compute_slot_complexities(grid)
        first_complexities, middle_complexities, last_complexities = self.slot_complexities[-3:]
        prefix_complexities = np.arange(first_complexities.max() + middle_complexities.max() + 1)
        self._distinct_last_complexities = np.unique(last_complexities)
        self._total_complexities = prefix_complexities[:, None] + self._distinct_last_complexities

        error_count = EXTRA_ROUNDING_ERROR_COUNT + sum(slot.max_cells_per_option for slot in grid.slots)
        self._rounding_margin = error_count * np.finfo(np.float32).eps
        self._observed = grid.gather_cells(observed_ngrams)
        self._observed *= np.float32(1 - self._rounding_margin)
        # The cached bounds start at infinity, so the first update may be measured against any table.
        self._expected = self._observed

        self._prefix_shape = [len(slot.class_indices) for slot in grid.slots[:-1]]
        self._cached_bounds: np.ndarray | None = None
        if math.prod(self._prefix_shape) <= MAX_CACHED_PREFIXES:
            self._cached_bounds = np.full(self._prefix_shape, np.inf, np.float32)

    def generate_jobs(self) -> Iterator[ScanJob]:
        """Yield jobs that cover the grid. They, and so the order of results, ignore the number of threads."""
        *fixed_shape, first_option_count, middle_option_count = self._prefix_shape
        candidate_count = first_option_count * middle_option_count * len(self.grid.slots[-1].class_indices)

        partition_count = max(math.ceil(candidate_count / MAX_CANDIDATES_PER_JOB), 1)
        if candidate_count > PARALLEL_SCAN_THRESHOLD:
            partition_count = max(partition_count, PARALLEL_JOB_COUNT)
        if middle_option_count > 1 and not fixed_shape:
            # Even a small grid of three slots is worth sharing between two threads.
            partition_count = max(partition_count, 2)
        partition_count = min(partition_count, first_option_count)

        for fixed_options in product(*map(range, fixed_shape)):
            for partition_index in range(partition_count):
                yield ScanJob(fixed_options, partition_index, partition_count)

    def update_expected_counts(self, expected_ngrams: np.ndarray) -> None:
        """Store new expected counts, from `flatten_ngrams`, and measure how they have changed."""
        previous_expected = self._expected
        self._expected = self.grid.gather_cells(expected_ngrams)
        self._expected *= np.float32(1 + self._rounding_margin)

        *prefix_cell_shape, width = previous_expected.shape
        squared_increase, expected_total = compute_count_changes(
            previous_expected.reshape(-1, width), self._expected.reshape(-1, width)
        )
        self._squared_increase = squared_increase.reshape(prefix_cell_shape)
        self._expected_total = expected_total.reshape(prefix_cell_shape)

    def run_job(self, job: ScanJob, thresholds: PruningThresholds) -> np.ndarray:
        """Return the option indices [candidate, slot] of the job's candidates that pass `thresholds`."""
        observed, expected, squared_increase, expected_total = self._sum_fixed_options(job.fixed_options)
        if self._cached_bounds is None:
            prefix_bounds = np.full(self._prefix_shape[-2:], np.inf, np.float32)
        else:
            prefix_bounds = self._cached_bounds[job.fixed_options]

        thresholds = self._adapt_thresholds(thresholds, job.fixed_options)
        first_slot, middle_slot, last_slot = self.grid.slots[-SCANNED_SLOT_COUNT:]
        options = scan_grid(
            observed.reshape(len(observed), -1),
            expected.reshape(len(expected), -1),
            IncrementalScanState(squared_increase, expected_total, prefix_bounds),
            first_slot.option_cells,
            middle_slot.addition_plan,
            last_slot.addition_plan,
            self._build_slot_complexities(thresholds),
            job.partition_index,
            job.partition_count,
            thresholds,
        )
        if not job.fixed_options:
            return options
        return np.column_stack([np.tile(job.fixed_options, (len(options), 1)), options])

    def _sum_fixed_options(self, fixed_options: tuple[int, ...]) -> list[np.ndarray]:
        """Reduce the tables to the kernel's three slots, by summing over the cells of each fixed option."""
        tables = [self._observed, self._expected, self._squared_increase, self._expected_total]
        for slot, option in zip(self.grid.slots, fixed_options):
            _, offsets, cell_indices = slot.option_cells
            cells = cell_indices[offsets[option] : offsets[option + 1]]
            tables = [table[cells].sum(axis=0) for table in tables]
        return tables

    def _adapt_thresholds(
        self, thresholds: PruningThresholds, fixed_options: tuple[int, ...]
    ) -> PruningThresholds:
        """Return `thresholds` indexed by the complexity of the kernel's three slots alone."""
        fixed_complexity = sum(
            complexities[option] for complexities, option in zip(self.slot_complexities, fixed_options)
        )
        max_last_complexity = self._distinct_last_complexities[-1]
        return thresholds._replace(
            min_gains=thresholds.min_gains[fixed_complexity:],
            min_scores=thresholds.min_scores[fixed_complexity:],
            discounts=thresholds.discounts[: max_last_complexity + 1].astype(np.float32),
            best_only=thresholds.best_only and len(self.grid.slots_by_name) >= SCANNED_SLOT_COUNT,
        )

    def _build_slot_complexities(self, thresholds: PruningThresholds) -> SlotComplexities:
        """Derive the thresholds for prefixes: the least that any last option requires, after its discount."""
        # Both arrays are indexed [prefix complexity, distinct last complexity].
        min_gains = thresholds.min_gains[self._total_complexities]
        if thresholds.max_oe_ratio < 1:
            min_squared_deficits = thresholds.compute_min_squared_deficits(min_gains)
        else:
            min_squared_deficits = np.zeros_like(min_gains)

        discounts = thresholds.discounts[self._distinct_last_complexities]
        first, middle, last = self.slot_complexities[-SCANNED_SLOT_COUNT:]
        return SlotComplexities(
            first,
            middle,
            last,
            rare_prefix_thresholds=(min_gains * discounts).min(axis=1),
            min_prefix_thresholds=(min_squared_deficits * discounts).min(axis=1),
        )

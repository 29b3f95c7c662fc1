"""This module defines `CandidateSearch`, which provides the stages of one search to a selection procedure.

The package's docstring gives the order of the stages. `select_best_candidate` is the last of them.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fstphon.constraints.constraint import ACROSS_MORPHEMES, Constraint
from fstphon.learning.candidates.batch import CandidateBatch
from fstphon.learning.candidates.ngram_tables import NgramTables
from fstphon.learning.candidates.space import CandidateSpace
from fstphon.learning.gain import exact_gain, upper_bound
from fstphon.learning.gain.evaluation import GainEvaluator
from fstphon.learning.search.grid_scanner import GridScanner, ScanJob, flatten_ngrams
from fstphon.learning.search.pruning_thresholds import PruningThresholds
from fstphon.learning.search.scan_scope import ALL_CANDIDATES, ScanScope
from fstphon.learning.search.search_context import LARGE_TABLE_CELLS, SearchContext
from fstphon.learning.tier_ngrams import ExpectedNgrams
from fstphon.model.grammar import Grammar
from fstphon.model.training import InductionStep
from fstphon.shortest_distance.equivalence import are_equivalent
from fstphon.shortest_distance.forward_backward import ForwardPass

# These sizes limit memory and the delay after Ctrl-C. They do not depend on the number of threads.
JOB_BATCH_SIZE = 64
COUNTING_BATCH_SIZE = 2_000
LARGE_TABLE_COUNTING_BATCH_SIZE = 200
# The counts of equivalent constraints have a relative difference of less than this.
EQUAL_COUNT_TOLERANCE = 1e-10

CandidateFilter = Callable[[CandidateBatch], CandidateBatch]
ScoreFunction = Callable[[CandidateBatch], np.ndarray]


class _UncountedCandidates(NamedTuple):
    space: CandidateSpace
    schema_indices: np.ndarray  # [candidate]
    class_indices: np.ndarray  # [candidate, position]


class CandidateSearch:
    """One search for constraints to add to a grammar.

    Args:
        context: What the run's searches share.
        grammar: The current grammar, with fitted weights and expected counts.
        forward_pass: The forward pass over `grammar`.
        use_length_bands: Whether to compute expected counts by band of word lengths, for tighter bounds.

    Attributes:
        word_count: N, the number of words in the corpus.
        min_gains: [complexity] The gain that the stopping rule requires. A method may replace it.
        learned_entries: The grammar's entries, without those that learning started from.
        pattern_lengths: The numbers of positions that candidates have, in increasing order.
        current_grammar: The grammar in the form that the gain kernels take.
        gain_evaluator: Computes exact gains against `current_grammar`.
        selected_keys: The candidate key of each constraint that `build_step` has returned.
        excluded_keys: The keys of candidates to ignore, because they are too large or gain too little.
        has_oversized_candidates: Whether any candidate was excluded as too large for the automaton.
        is_default_tier_only: Whether to ignore the candidates of every other tier.
    """

    def __init__(
        self,
        context: SearchContext,
        grammar: Grammar,
        forward_pass: ForwardPass,
        use_length_bands: bool = True,
    ) -> None:
        self.context = context
        self.settings = context.settings
        self.symbols = grammar.symbols
        self.min_gains = context.min_gains
        self.learned_entries = [entry for entry in grammar.entries if entry.gain is not None]
        self.pattern_lengths = sorted(
            {len(grid.slot_names) for space in context.spaces for grid in space.grids}
        )
        self.selected_keys: dict[Constraint, tuple] = {}
        self.excluded_keys: set[tuple] = set()
        self.has_oversized_candidates = False
        self.is_default_tier_only = False

        bands = context.length_bands if use_length_bands else context.single_length_band
        self.word_count = bands.word_count
        self.current_grammar = context.build_current_grammar(forward_pass, bands)
        self.gain_evaluator = GainEvaluator(
            self.current_grammar, context.workers, context.validated_templates
        )

        band_count = len(bands.band_word_counts)
        is_in_band = bands.band_index == np.arange(band_count)[:, None]
        initial_weights = forward_pass.backward_initial_weights * is_in_band
        self._expected_tables = ExpectedNgrams(self.symbols, forward_pass, initial_weights, context.workers)
        self._expected_ngrams: dict[CandidateSpace, NgramTables] = {}
        self._flat_expected_ngrams: dict[tuple[CandidateSpace, int], np.ndarray] = {}

        # `drop_duplicates` looks up the grammar's constraints by their expected counts.
        expected_counts = np.array([entry.expected for entry in grammar.entries], float)
        order = np.argsort(expected_counts)
        self._sorted_entries = [grammar.entries[index] for index in order.tolist()]
        self._sorted_expected_counts = expected_counts[order]

    def get_expected_table(self, space: CandidateSpace) -> np.ndarray:
        """Return the expected n-grams of `space.ngram_order` symbols, with the bands' tables stacked."""
        return self._expected_tables.get_table(space.scope)

    # Thresholds

    def build_thresholds(self, threshold: float = 0.0, discount_base: float = 1.0) -> PruningThresholds:
        """Return conditions to pass the stopping rule with gain * discount_base**complexity ≥ threshold."""
        max_last_complexity = self.context.max_last_complexity
        # The kernel looks up every sum of a prefix's and a last option's complexity, even if none occurs.
        stopping_gains = np.pad(self.min_gains, (0, max_last_complexity), "edge")
        discounts = discount_base ** np.arange(len(stopping_gains))
        required_gains = np.maximum(stopping_gains, threshold / discounts)
        return PruningThresholds(
            min_gains=np.maximum(self.subtract_rounding_margin(required_gains), 0),
            min_scores=np.zeros(len(required_gains)),
            discounts=discounts[: max_last_complexity + 1],
            word_count=self.word_count,
            sigma2=self.settings.sigma2,
            max_observed=np.inf if self.settings.max_observed is None else self.settings.max_observed,
        )

    def subtract_rounding_margin(self, gains: np.ndarray) -> np.ndarray:
        """Lower `gains` so that a bound below the result can neither exceed nor tie them."""
        # The Python version of the kernel accepts arrays without another compilation.
        kernel = exact_gain.subtract_rounding_margin
        return getattr(kernel, "py_func", kernel)(gains, self.word_count)

    def get_min_gains(self, candidates: CandidateBatch) -> np.ndarray:
        """Return the gain that the stopping rule requires of each candidate."""
        return self.min_gains[candidates.complexities]

    # Scanning and counting

    def scan_candidates(
        self,
        thresholds: PruningThresholds,
        filter_candidates: CandidateFilter,
        scope: ScanScope = ALL_CANDIDATES,
    ) -> Iterator[list[CandidateBatch]]:
        """Yield every candidate with O < E that passes `thresholds`, and some that narrowly fail.

        The iterator must be exhausted, or the scanners' cached bounds become invalid.

        Args:
            thresholds: The conditions on O and E.
            filter_candidates: Applied to candidates as soon as they are counted, in a worker thread.
            scope: The candidates to scan.

        Yields:
            For each batch of scan jobs, one `CandidateBatch` for each space that has any candidates.
        """
        workers = self.context.workers
        scanners = self.context.get_scanners(scope)
        if self.is_default_tier_only:
            scanners = [scanner for scanner in scanners if scanner.space.tier.is_default]

        def update_scanner(scanner: GridScanner) -> None:
            scanner.update_expected_counts(self._flat_expected_ngrams[scanner.space, scanner.pattern_length])

        def run_scan_job(scanner_and_job: tuple[GridScanner, ScanJob]) -> _UncountedCandidates | None:
            scanner, job = scanner_and_job
            options = scanner.run_job(job, thresholds)
            if not len(options):
                return None
            space, grid = scanner.space, scanner.grid
            schema_indices, class_indices = grid.decode_candidates(options, space.ngram_order)
            if scope.is_for_comparisons and space.tier.is_default and not grid.linked_positions:
                is_repeated = class_indices[:, -2] == class_indices[:, -1]
                schema_indices, class_indices = schema_indices[is_repeated], class_indices[is_repeated]
            return _UncountedCandidates(space, schema_indices, class_indices)

        def count_and_filter(candidates: _UncountedCandidates) -> CandidateBatch:
            return filter_candidates(self._count_violations(candidates, thresholds.max_observed))

        self._count_expected_ngrams(scanners)
        workers.map(update_scanner, scanners)
        jobs = [(scanner, job) for scanner in scanners for job in scanner.generate_jobs()]
        for start in range(0, len(jobs), JOB_BATCH_SIZE):
            scan_results = workers.map(run_scan_job, jobs[start : start + JOB_BATCH_SIZE])
            counting_jobs = self._split_for_counting(scan_results)
            yield CandidateBatch.concatenate_by_space(workers.map(count_and_filter, counting_jobs))

    def _count_expected_ngrams(self, scanners: Sequence[GridScanner]) -> None:
        """Compute the missing tables that `scanners` need. Bigrams are far cheaper than longer n-grams."""
        long_spaces = {scanner.space for scanner in scanners if scanner.pattern_length > 2}

        def count_space(space: CandidateSpace) -> None:
            order = space.ngram_order if space in long_spaces else 2
            if (space, order) in self._flat_expected_ngrams:
                return
            stacked = self._expected_tables.get_table(space.scope._replace(order=order))
            tables = self._expected_ngrams[space] = NgramTables(space, stacked, order)
            for length in range(1, order + 1):
                self._flat_expected_ngrams[space, length] = flatten_ngrams(tables.sum_to_length(length))

        spaces = dict.fromkeys(scanner.space for scanner in scanners)
        # The table across morphemes is the difference of the other two, so it must wait for them.
        self.context.workers.map(count_space, [space for space in spaces if space.domain != ACROSS_MORPHEMES])
        self.context.workers.map(count_space, [space for space in spaces if space.domain == ACROSS_MORPHEMES])

    def _split_for_counting(
        self, scan_results: Sequence[_UncountedCandidates | None]
    ) -> list[_UncountedCandidates]:
        """Regroup the results of scan jobs by space, in batches of equal size."""
        batches = []
        for space in self.context.spaces:
            space_results = [result for result in scan_results if result and result.space is space]
            if not space_results:
                continue
            schema_indices = np.concatenate([result.schema_indices for result in space_results])
            class_indices = np.concatenate([result.class_indices for result in space_results])

            is_large = self.context.observed_ngrams[space].stacked.size >= LARGE_TABLE_CELLS
            batch_size = LARGE_TABLE_COUNTING_BATCH_SIZE if is_large else COUNTING_BATCH_SIZE
            for start in range(0, len(schema_indices), batch_size):
                rows = slice(start, start + batch_size)
                batches.append(_UncountedCandidates(space, schema_indices[rows], class_indices[rows]))
        return batches

    def _count_violations(self, uncounted: _UncountedCandidates, max_observed: float) -> CandidateBatch:
        """Compute O and E exactly, and return the valid candidates with O < E and O ≤ `max_observed`."""
        space, schema_indices, class_indices = uncounted
        observed = self.context.observed_ngrams[space].count_matches(schema_indices, class_indices)[:, 0]
        expected_by_band = self._expected_ngrams[space].count_matches(schema_indices, class_indices)

        # These are placeholders, which later stages replace.
        gain, weight, discount = np.ones((3, len(schema_indices)))
        candidates = CandidateBatch(
            space,
            schema_indices,
            class_indices,
            np.maximum(observed, 0),
            expected_by_band,
            gain,
            weight,
            discount,
        )
        keep_mask = (observed < candidates.expected) & (observed <= max_observed)
        return candidates[keep_mask & space.compute_valid_mask(schema_indices, class_indices)]

    # Duplicates

    def drop_duplicates(self, candidates: CandidateBatch) -> CandidateBatch:
        """Remove the candidates that are equivalent to a constraint in the grammar, or in `excluded_keys`."""
        keep_mask = np.ones(len(candidates), bool)

        # Equivalent constraints have equal O and E, so automata are compared only for those few pairs.
        expected = candidates.expected
        starts = np.searchsorted(self._sorted_expected_counts, expected * (1 - EQUAL_COUNT_TOLERANCE))
        ends = np.searchsorted(self._sorted_expected_counts, expected * (1 + EQUAL_COUNT_TOLERANCE))
        for index in np.flatnonzero(ends > starts).tolist():
            observed = candidates.observed[index]
            for entry in self._sorted_entries[starts[index] : ends[index]]:
                has_equal_counts = abs(observed - entry.observed) <= EQUAL_COUNT_TOLERANCE * observed
                if has_equal_counts and self._is_equivalent(candidates, index, entry.constraint):
                    keep_mask[index] = False

        if self.excluded_keys:
            for index in range(len(candidates)):
                if candidates.get_key(index) in self.excluded_keys:
                    keep_mask[index] = False
        return candidates if keep_mask.all() else candidates[keep_mask]

    def is_duplicate_step(self, step: InductionStep, other: InductionStep) -> bool:
        """Return whether the constraints of two steps from this search have the same violations."""
        return (
            abs(step.observed - other.observed) <= EQUAL_COUNT_TOLERANCE * step.observed
            and abs(step.expected - other.expected) <= EQUAL_COUNT_TOLERANCE * step.expected
            and are_equivalent(step.constraint, other.constraint, self.symbols, self.context.attested_lengths)
        )

    def _is_equivalent(self, candidates: CandidateBatch, index: int, constraint: Constraint) -> bool:
        cache = self.context.equivalence_cache
        key = (candidates.get_key(index), constraint)
        if key not in cache:
            candidate = candidates.build_constraint(index)
            cache[key] = are_equivalent(candidate, constraint, self.symbols, self.context.attested_lengths)
        return cache[key]

    # Gains

    def compute_gain_bounds(self, candidates: CandidateBatch) -> CandidateBatch:
        """Return `candidates` with the upper bounds of `gain.upper_bound` as their gains."""
        bands = self.current_grammar.length_bands
        bounds, weights = upper_bound.compute_gain_bounds(
            candidates.expected_by_band,
            bands.band_word_counts,
            candidates.observed,
            self.current_grammar.sigma2,
            len(bands.band_index),
        )
        return candidates.replace_gains(bounds, weights)

    def prune_by_bound(self, candidates: CandidateBatch, min_score: float = 0.0) -> CandidateBatch:
        """Return the candidates whose gain bounds allow them to pass the stopping rule and `min_score`."""
        required_gains = np.maximum(self.get_min_gains(candidates), min_score / candidates.discount)
        return candidates[candidates.gain >= self.subtract_rounding_margin(required_gains)]

    def compute_exact_gains(
        self, candidates: CandidateBatch, best_score: np.ndarray | None = None
    ) -> CandidateBatch:
        """Return the candidates that pass the stopping rule and may reach `best_score`, with exact gains.

        Args:
            candidates: Candidates from `compute_gain_bounds`. They are evaluated roughly in order.
            best_score: [1] The greatest selection score so far, which is updated in place; or None.
        """
        evaluated, statuses = self.gain_evaluator.evaluate_candidates(
            candidates, self.get_min_gains(candidates), best_score
        )
        for index in np.flatnonzero(statuses == exact_gain.STATUS_TOO_LARGE).tolist():
            self.skip_oversized_candidate(candidates.get_key(index), candidates.build_constraint(index))
        return evaluated[statuses == exact_gain.STATUS_CONVERGED]

    # Results

    def skip_oversized_candidate(self, key: tuple, constraint: Constraint) -> None:
        """Exclude from this search a candidate that would make the automaton too large, and warn of it."""
        self.excluded_keys.add(key)
        self.has_oversized_candidates = True
        self.context.warn_skipped_constraint(constraint)

    def build_step(self, candidates: CandidateBatch, index: int, score: float | None = None) -> InductionStep:
        """Return the step that adds one result of `compute_exact_gains`.

        The step records `score`, or the candidate's selection score if that is None.
        """
        constraint = candidates.build_constraint(index)
        self.selected_keys[constraint] = candidates.get_key(index)
        return InductionStep(
            constraint,
            observed=float(candidates.observed[index]),
            expected=float(candidates.expected_by_band[index].sum()),
            gain=float(candidates.gain[index]),
            weight=float(candidates.weight[index]),
            score=float(candidates.selection_score[index]) if score is None else score,
        )


def select_best_candidate(
    batches: Sequence[CandidateBatch], compute_scores: ScoreFunction, rounding_error: float = 0.0
) -> CandidateBatch:
    """Return a batch with the one candidate of greatest score. Ties go to the smallest tie-break key.

    Args:
        batches: The candidates, of which there must be at least one.
        compute_scores: Returns the scores of a batch.
        rounding_error: An absolute tolerance for ties, which is added to the relative `TIE_TOLERANCE`.
    """
    max_score = max(compute_scores(batch).max() for batch in batches if batch)
    min_tied_score = max_score - exact_gain.TIE_TOLERANCE * abs(max_score) - rounding_error
    ties = []
    for batch in batches:
        ties += [(batch, index) for index in np.flatnonzero(compute_scores(batch) >= min_tied_score).tolist()]

    def get_tie_break_key(tie: tuple[CandidateBatch, int]) -> tuple:
        batch, index = tie
        return batch.get_tie_break_key(index)

    best_batch, best_index = min(ties, key=get_tie_break_key) if len(ties) > 1 else ties[0]
    return best_batch[best_index : best_index + 1]

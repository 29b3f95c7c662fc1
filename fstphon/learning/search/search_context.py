"""This module defines `SearchContext`, which holds everything that the searches of one run share."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fstphon.compiled.worker_pool import WorkerPool
from fstphon.constraints.constraint import Constraint
from fstphon.core import limits
from fstphon.core.errors import log
from fstphon.learning.bans import BanTest
from fstphon.learning.candidates.grid import CandidateGrid
from fstphon.learning.candidates.ngram_tables import NgramTables
from fstphon.learning.candidates.policy import SearchPolicy
from fstphon.learning.candidates.space import CandidateSpace
from fstphon.learning.gain.evaluation import compute_expected_count
from fstphon.learning.gain.exact_gain import CurrentGrammar, LengthBands
from fstphon.learning.search.grid_scanner import GridScanner, flatten_ngrams
from fstphon.learning.search.scan_scope import ScanScope
from fstphon.learning.search.stopping import compute_min_gains
from fstphon.learning.tier_ngrams import predict_from_shorter_ngrams
from fstphon.model.settings import Settings
from fstphon.phonology.corpus import Corpus
from fstphon.phonology.frequencies import find_rare_mask
from fstphon.shortest_distance.forward_backward import ForwardPass

# An n-gram table with this many cells is large. Each band needs a table, so there are then at most two bands.
LARGE_TABLE_CELLS = 1_000_000
TWO_BAND_QUANTILES = (0.55,)


class SearchContext:
    """The candidates, corpus counts and caches that do not depend on the current grammar.

    `candidates.match_counting` describes the layout of n-gram tables.

    Args:
        corpus: The corpus, already encoded in the spaces' symbols.
        spaces: The candidates.
        settings: The run's settings, with the method's defaults resolved.
        policy: The learning method.
        workers: The threads to use.
        ban_test: The rule for bans on `corpus`.

    Attributes:
        min_gains: [complexity] The gain that the stopping rule requires.
        rare_mask: The symbols of the corpus's rare segments.
        attested_lengths: The word lengths that occur in the corpus.
        observed_ngrams: The corpus's n-gram table for each space.
        length_bands: The word lengths, grouped by the policy's quantiles.
        single_length_band: The word lengths as one band.
        attested_case_cache: By candidate key, whether the candidate covers a well-attested sequence.
        equivalence_cache: For (candidate key, constraint), whether the two have the same violations.
        validated_templates: The templates that a `GainEvaluator` has checked.
    """

    def __init__(
        self,
        corpus: Corpus,
        spaces: Sequence[CandidateSpace],
        settings: Settings,
        policy: SearchPolicy,
        workers: WorkerPool,
        ban_test: BanTest,
    ) -> None:
        self.corpus = corpus
        self.spaces = spaces
        self.settings = settings
        self.workers = workers
        self.ban_test = ban_test
        self._policy = policy
        self.attested_case_cache: dict[tuple, bool] = {}
        self._markov_ngrams: dict[CandidateSpace, NgramTables] = {}
        self.min_gains = compute_min_gains(spaces, corpus, settings.min_gain)
        self.rare_mask = find_rare_mask(corpus)
        self.attested_lengths = np.flatnonzero(corpus.length_counts)

        self.observed_ngrams: dict[CandidateSpace, NgramTables] = {}
        for space in spaces:
            ngrams = ban_test.observed_ngrams.get_table(space.scope)
            self.observed_ngrams[space] = NgramTables.from_counts(space, ngrams)
        self._scanners: dict[ScanScope, list[GridScanner]] = {}

        has_large_table = any(
            tables.stacked.size >= LARGE_TABLE_CELLS for tables in self.observed_ngrams.values()
        )
        quantiles = policy.length_band_quantiles
        if quantiles and has_large_table:
            quantiles = TWO_BAND_QUANTILES
        self.length_bands = _build_length_bands(corpus.length_counts, quantiles)
        self.single_length_band = _build_length_bands(corpus.length_counts, ())

        self.equivalence_cache: dict[tuple, bool] = {}
        self.validated_templates: set[tuple] = set()
        self._reported_constraints: set[Constraint] = set()

    def get_scanners(self, scope: ScanScope) -> list[GridScanner]:
        """Return a scanner for each grid in `scope`, largest first so that threads finish together."""
        if scope not in self._scanners:
            scanners = [scanner for space in self.spaces for scanner in self._build_scanners(space, scope)]
            self._scanners[scope] = sorted(scanners, key=lambda scanner: -scanner.grid.candidate_count)
        return self._scanners[scope]

    def _is_in_scope(self, space: CandidateSpace, grid: CandidateGrid, scope: ScanScope) -> bool:
        is_deferred = self._policy.defers_schema(space.schemas[grid.schema_index], self.settings)
        return scope.length in (None, len(grid.slot_names)) and scope.is_deferred in (None, is_deferred)

    def _build_scanners(self, space: CandidateSpace, scope: ScanScope) -> list[GridScanner]:
        observed_ngrams = self.observed_ngrams[space]
        max_observed = np.inf if self.settings.max_observed is None else self.settings.max_observed
        grids = [grid for grid in space.grids if self._is_in_scope(space, grid, scope)]

        flat_ngrams = {}
        for length in {len(grid.slot_names) for grid in grids}:
            excluded_mask = observed_ngrams.sum_to_length(length) > max_observed
            if scope.is_for_bans:
                excluded_mask |= self.ban_test.find_attested_ngrams(space.scope._replace(order=length))
            flat_ngrams[length] = flatten_ngrams(observed_ngrams.sum_to_length(length), excluded_mask)
        return [GridScanner(grid, space, flat_ngrams[len(grid.slot_names)]) for grid in grids]

    @cached_property
    def max_last_complexity(self) -> int:
        """The greatest complexity of an option in the last slot of any grid."""
        complexities = [
            space.compute_slot_complexities(grid)[-1].max() for space in self.spaces for grid in space.grids
        ]
        return max(complexities, default=0)

    def build_current_grammar(self, forward_pass: ForwardPass, bands: LengthBands) -> CurrentGrammar:
        """Return the grammar of `forward_pass` in the form that the gain kernels take."""
        return CurrentGrammar(
            packed_automaton=forward_pass.packed_automaton,
            log_z=forward_pass.log_z,
            length_bands=bands,
            sigma2=self.settings.sigma2,
            max_states=limits.MAX_SCRATCH_STATES,
        )

    @cached_property
    def baseline_ngrams(self) -> dict[CandidateSpace, NgramTables]:
        """The expected n-gram table for each space under the background alone."""
        baseline = self.ban_test.baseline_ngrams
        return {space: NgramTables(space, baseline.get_table(space.scope)) for space in self.spaces}

    def count_by_chance(self, constraint: Constraint) -> float:
        """Return the violations of any `constraint` that the background alone expects."""
        baseline = self.build_current_grammar(self.ban_test.baseline_pass, self.single_length_band)
        space = self.spaces[0]
        return compute_expected_count(baseline, space.candidate_index, space.symbols, constraint)

    def classify_constraint(self, constraint: Constraint, observed: float) -> str:
        """Return `BAN` or `TENDENCY` for a constraint that has `observed` violations in the corpus."""
        return self.ban_test.classify_constraint(constraint, observed, self.count_by_chance(constraint))

    def get_markov_ngrams(self, space: CandidateSpace) -> NgramTables:
        """Return the n-gram table that the corpus's (n - 1)-grams predict."""
        if space not in self._markov_ngrams:
            ngrams = self.observed_ngrams[space].sum_to_length(space.ngram_order)
            self._markov_ngrams[space] = NgramTables.from_counts(space, predict_from_shorter_ngrams(ngrams))
        return self._markov_ngrams[space]

    def warn_skipped_constraint(self, constraint: Constraint) -> None:
        """Log, once in a run, that `constraint` is too large to add."""
        if constraint not in self._reported_constraints:
            self._reported_constraints.add(constraint)
            log.warning(f"Skipped {constraint.label}, which would make the machine too large.")


def _build_length_bands(length_counts: np.ndarray, quantiles: Sequence[float]) -> LengthBands:
    """Split the word lengths at `quantiles` of their distribution. No band is empty."""
    word_count = float(length_counts.sum())
    attested_lengths = np.flatnonzero(length_counts)
    midpoint_quantiles = (np.cumsum(length_counts) - length_counts / 2)[attested_lengths] / word_count
    _, attested_bands = np.unique(np.searchsorted(quantiles, midpoint_quantiles), return_inverse=True)

    # An unattested length joins the band of the next attested one.
    band_index = attested_bands[np.searchsorted(attested_lengths, np.arange(len(length_counts)))]
    band_word_counts = np.bincount(band_index, length_counts)
    return LengthBands(word_count, length_counts / word_count, band_index, band_word_counts)

"""The rule that tells a ban from a tendency. The entry point is `BanTest`.

A constraint is a ban if it is nearly exceptionless in every kind of sequence that it covers:

1. Few words violate it, and its O/E is low. E is the count by chance, under the background alone.
2. None of its *cases* is well attested. A case is the constraint with some adjacent positions narrowed to one
   segment each. *[+lateral][+coda] has the cases l p, l [+coda] and [+lateral] p, among others.

A case is well attested if many words have it, or if several do and its O/E is significantly above a ban's
limit. The cases of loanwords and typos are neither.
"""

from collections.abc import Callable
from functools import cached_property, reduce
from itertools import chain, combinations

import numpy as np

from fstphon.compiled.worker_pool import WorkerPool
from fstphon.constraints.constraint import BAN, TENDENCY, Constraint
from fstphon.core import limits
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.ngram_scope import NgramScope, ObservedNgrams
from fstphon.learning.tier_ngrams import ExpectedNgrams
from fstphon.phonology.chart import get_bit_indices
from fstphon.phonology.corpus import Corpus
from fstphon.phonology.pattern import JUNCTURES, WORD_BOUNDARY, PatternElement
from fstphon.shortest_distance.forward_backward import ForwardPass
from fstphon.wfst.constraint_compiler import expand_variable_bindings
from fstphon.wfst.symbol_table import SymbolTable


class BanTest:
    """The counts by which constraints are classified, for one corpus.

    Args:
        corpus: The words, encoded as `symbols`.
        symbols: The alphabet.
        run_baseline_pass: Returns the forward pass over the background alone. It is called at most once.

    Attributes:
        observed_ngrams: The corpus's tables of n-grams.
        max_observed: The most violations that a ban may have.
        min_attested_count: The count from which a case may be well attested.
    """

    def __init__(
        self,
        corpus: Corpus,
        symbols: SymbolTable,
        run_baseline_pass: Callable[[], ForwardPass],
    ) -> None:
        self._corpus = corpus
        self._symbols = symbols
        self._run_baseline_pass = run_baseline_pass
        self.observed_ngrams = ObservedNgrams(corpus, symbols)
        self._count_tables: dict[NgramScope, np.ndarray] = {}

        word_count = corpus.counts.sum()
        self.max_observed = HYPERPARAMETERS.max_ban_exception_rate * word_count
        self.min_attested_count = max(
            HYPERPARAMETERS.min_attested_count * corpus.overdispersion,
            word_count / HYPERPARAMETERS.words_per_attested_case,
        )

    @cached_property
    def baseline_pass(self) -> ForwardPass:
        """The forward pass over the background alone."""
        return self._run_baseline_pass()

    @cached_property
    def baseline_ngrams(self) -> ExpectedNgrams:
        """The n-grams that the background alone expects, in one band of word lengths."""
        initial_weights = self.baseline_pass.backward_initial_weights[None]
        return ExpectedNgrams(self._symbols, self.baseline_pass, initial_weights, WorkerPool())

    def classify_constraint(self, constraint: Constraint, observed: float, expected_by_chance: float) -> str:
        """Return `BAN` or `TENDENCY` for a constraint that has these counts."""
        if observed > min(self.max_observed, HYPERPARAMETERS.max_ban_oe_ratio * expected_by_chance):
            return TENDENCY
        has_attested_case = observed >= self.min_attested_count and self.has_attested_case(constraint)
        return TENDENCY if has_attested_case else BAN

    def has_attested_case(self, constraint: Constraint) -> bool:
        """Return whether a case of `constraint` is well attested. Only a sequence of classes has cases."""
        pattern = constraint.pattern
        tier_bitset = constraint.tier.get_member_mask(self._symbols) & self._symbols.base_symbol_mask
        cell_count = (tier_bitset.bit_count() + 1) ** len(pattern)
        if not tier_bitset or cell_count > limits.MAX_NGRAM_CELLS or not self._is_sequence(constraint):
            return False

        counts = self._gather_counts(constraint, NgramScope(tier_bitset, len(pattern), constraint.domain))
        for start, end in combinations(range(len(pattern) + 1), 2):
            if set(pattern[start:end]) == {WORD_BOUNDARY}:
                continue
            other_axes = tuple(1 + index for index in range(len(pattern)) if not start <= index < end)
            if self._is_well_attested(*counts.sum(axis=other_axes)).any():
                return True
        return False

    def find_attested_ngrams(self, scope: NgramScope) -> np.ndarray:
        """Return a mask of the well-attested n-grams, with one axis for each position. No ban covers one."""
        attested_mask = self._is_well_attested(*self._get_count_table(scope))
        # A sequence of word boundaries is not a case.
        attested_mask.flat[-1] = False
        return attested_mask

    def _is_sequence(self, constraint: Constraint) -> bool:
        """Return whether each part of the constraint's pattern is one symbol of an n-gram."""
        if not constraint.pattern or constraint.needs_weight(self._symbols):
            return False
        # In the tables of a morpheme domain, the word boundary also pads the start of each morpheme.
        if constraint.domain and WORD_BOUNDARY in constraint.pattern:
            return False
        return all(
            isinstance(part, PatternElement) and part.metasymbol not in JUNCTURES
            for part in constraint.pattern
        )

    def _is_well_attested(self, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        is_common = observed >= HYPERPARAMETERS.always_attested_count * self._corpus.overdispersion
        # Across morphemes, `expected` is a difference of two tables, so rounding may make it negative.
        ban_limit = HYPERPARAMETERS.max_ban_oe_ratio * expected.clip(min=0)
        standard_deviation = np.sqrt(self._corpus.token_overdispersion * ban_limit)
        exceeds_limit = observed > ban_limit + HYPERPARAMETERS.attested_z_score * standard_deviation
        return (observed >= self.min_attested_count) & (is_common | exceeds_limit)

    def _gather_counts(self, constraint: Constraint, scope: NgramScope) -> np.ndarray:
        """Return the part of `_get_count_table` that `constraint` covers, with 0 in any other cell."""
        tier_mask = constraint.tier.get_member_mask(self._symbols)
        tier_symbols = get_bit_indices(scope.tier_bitset | self._symbols.boundary_mask)
        bindings = expand_variable_bindings(constraint.pattern, self._symbols, tier_mask)
        membership = self._symbols.unpack_masks(list(chain.from_iterable(bindings)))[:, tier_symbols]
        # The axes are [binding of the variables, position, tier symbol].
        membership = membership.reshape(-1, scope.order, len(tier_symbols))
        members = [np.flatnonzero(membership[:, position].any(axis=0)) for position in range(scope.order)]

        counts = self._get_count_table(scope)
        for axis, indices in enumerate(members, start=1):
            counts = counts.take(indices, axis=axis)
        is_covered = np.zeros(counts.shape[1:], bool)
        for binding in membership:
            is_covered |= reduce(np.logical_and.outer, map(np.take, binding, members))
        return counts * is_covered

    def _get_count_table(self, scope: NgramScope) -> np.ndarray:
        """Return the observed and then the adjusted chance counts, with a further axis for each position."""
        if scope not in self._count_tables:
            # Expected counts come in tables of at least two positions.
            table_scope = scope._replace(order=max(scope.order, 2))
            observed = self.observed_ngrams.get_table(table_scope)
            expected = self.baseline_ngrams.get_table(table_scope)[:, : len(observed)].reshape(observed.shape)
            table = np.array([observed, self._adjust_for_shape(expected, observed, scope)])
            self._count_tables[scope] = table if scope == table_scope else table.sum(axis=1)
        return self._count_tables[scope]

    def _adjust_for_shape(self, expected: np.ndarray, observed: np.ndarray, scope: NgramScope) -> np.ndarray:
        """Multiply each cell of `expected` by the square root of the O/E of all the cells of its shape.

        A *shape* is a sequence of roles, such as two codas. Chance expects far too many clusters, so every
        cluster would look rare. A full correction would make the few loanwords of a banned shape look common.
        """
        symbols = self._symbols
        vowel_mask = symbols.vowel_mask
        tier_categories = [
            f"{symbols.roles[symbol]} {vowel_mask >> symbol & 1}"
            for symbol in get_bit_indices(scope.tier_bitset)
        ]
        tier_categories.append("#")
        distinct_categories, category_ids = np.unique(tier_categories, return_inverse=True)

        shape_ids = category_ids
        for _ in range(expected.ndim - 1):
            shape_ids = np.add.outer(shape_ids * len(distinct_categories), category_ids)
        # Across morphemes, a padding cell holds a difference of two counts, which may be negative.
        observed_by_shape = np.bincount(shape_ids.ravel(), observed.ravel()).clip(min=0)
        expected_by_shape = np.bincount(shape_ids.ravel(), expected.ravel())
        oe_ratios = np.divide(
            observed_by_shape,
            expected_by_shape,
            out=np.ones(len(observed_by_shape)),
            where=expected_by_shape > 0,
        )
        return expected * np.sqrt(oe_ratios)[shape_ids]

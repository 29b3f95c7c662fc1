"""Tables of n-gram counts on a tier, as a grammar or shorter n-grams predict them: `ExpectedNgrams`."""

import numpy as np

from fstphon.compiled.layout import copy_aligned
from fstphon.compiled.worker_pool import WorkerPool
from fstphon.constraints.constraint import ACROSS_MORPHEMES, WITHIN_MORPHEMES
from fstphon.learning.ngram_scope import NgramScope
from fstphon.phonology.chart import compute_tier_indices
from fstphon.shortest_distance.expected_ngrams import compute_expected_ngrams
from fstphon.shortest_distance.forward_backward import ForwardPass
from fstphon.wfst.symbol_table import SymbolTable


class ExpectedNgrams:
    """The expected n-gram tables of one grammar, each computed once.

    Args:
        symbols: The grammar's alphabet.
        forward_pass: The forward pass over the grammar.
        backward_initial_weights: [band, length] `forward_pass.backward_initial_weights`, with zeros for the
            lengths outside each band.
        workers: The threads to use.
    """

    def __init__(
        self,
        symbols: SymbolTable,
        forward_pass: ForwardPass,
        backward_initial_weights: np.ndarray,
        workers: WorkerPool,
    ) -> None:
        self._symbols = symbols
        self._forward_pass = forward_pass
        self._backward_initial_weights = backward_initial_weights
        self._workers = workers
        self._tables: dict[NgramScope, np.ndarray] = {}

    def get_table(self, scope: NgramScope) -> np.ndarray:
        """Return the table of each band, stacked, in the layout of `candidates.match_counting`."""
        if scope not in self._tables:
            self._tables[scope] = self._compute_table(scope)
        return self._tables[scope]

    def _compute_table(self, scope: NgramScope) -> np.ndarray:
        if scope.domain == ACROSS_MORPHEMES:
            all_ngrams = self.get_table(scope._replace(domain=""))
            return copy_aligned(all_ngrams - self.get_table(scope._replace(domain=WITHIN_MORPHEMES)))

        base_tier_symbols = compute_tier_indices(scope.tier_bitset, self._symbols.base_symbol_count)
        return compute_expected_ngrams(
            self._forward_pass,
            np.resize(base_tier_symbols, len(self._symbols)),
            scope.order,
            self._backward_initial_weights,
            self._workers,
            self._symbols.follows_boundary if scope.domain else None,
        )


def predict_from_shorter_ngrams(ngrams: np.ndarray) -> np.ndarray:
    """Return count(XY) count(YZ) / count(Y) for each cell XYZ. Y is all the middle axes, and may be empty."""
    prefixes = ngrams.sum(axis=-1, keepdims=True)
    suffixes = ngrams.sum(axis=0, keepdims=True)
    middles = prefixes.sum(axis=0, keepdims=True)
    return np.divide(prefixes * suffixes, middles, out=np.zeros(ngrams.shape), where=middles > 0)

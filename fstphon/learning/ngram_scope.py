"""What a table of n-grams counts, `NgramScope`. This module does not import numba, since `check` uses it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fstphon.constraints.constraint import ACROSS_MORPHEMES
from fstphon.phonology.corpus import MORPHEME_BOUNDARY, Corpus
from fstphon.wfst.symbol_table import SymbolTable


class NgramScope(NamedTuple):
    """What a table of n-grams counts.

    Attributes:
        tier_bitset: The bit mask of the tier's base symbols, which do not follow a morpheme boundary.
        order: The n of the n-grams.
        domain: The morpheme domain, or "" if it is unrestricted.
    """

    tier_bitset: int
    order: int
    domain: str = ""

    def count_observed(self, corpus: Corpus, symbols: SymbolTable) -> np.ndarray:
        """Return the counts in `corpus`, which is encoded as `symbols`, with one axis for each position."""
        # A symbol after a morpheme boundary is encoded as its base symbol plus the number of base symbols.
        base_count = symbols.base_symbol_count
        boundary_flags = (MORPHEME_BOUNDARY * (corpus.symbols >= base_count)).astype(np.uint8)
        base_corpus = replace(corpus, symbols=corpus.symbols % base_count, boundary_flags=boundary_flags)

        ngrams = base_corpus.count_ngrams(self.tier_bitset, self.order, within_morphemes=bool(self.domain))
        if self.domain == ACROSS_MORPHEMES:
            return base_corpus.count_ngrams(self.tier_bitset, self.order) - ngrams
        return ngrams


class ObservedNgrams:
    """The n-gram tables of one corpus, which is encoded as `symbols`. Each is computed once."""

    def __init__(self, corpus: Corpus, symbols: SymbolTable) -> None:
        self._corpus = corpus
        self._symbols = symbols
        self._tables: dict[NgramScope, np.ndarray] = {}

    def get_table(self, scope: NgramScope) -> np.ndarray:
        """Return `scope.count_observed`, by summing the table of longer n-grams if that is known."""
        if scope not in self._tables:
            longer_table = self._tables.get(scope._replace(order=scope.order + 1))
            if longer_table is None:
                self._tables[scope] = scope.count_observed(self._corpus, self._symbols)
            else:
                self._tables[scope] = longer_table.sum(axis=0)
        return self._tables[scope]

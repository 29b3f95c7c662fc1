"""This module defines `NgramTables`, the n-gram counts of one space, in which candidates are counted."""

from functools import cached_property

import numpy as np

from fstphon.compiled.layout import copy_aligned
from fstphon.learning.candidates.index import CandidateIndex
from fstphon.learning.candidates.match_counting import count_matches
from fstphon.learning.candidates.space import CandidateSpace


class NgramTables:
    """One or more tables of n-gram counts, such as one for each band of word lengths.

    Args:
        space: The candidates.
        stacked: The tables, in the layout that `match_counting` describes: [table * S^(n - 1), padded S].
        order: The n of the tables. The default is `space.ngram_order`. With 2, only pairs can be counted.
    """

    def __init__(self, space: CandidateSpace, stacked: np.ndarray, order: int | None = None) -> None:
        self.stacked = stacked
        order = order or space.ngram_order
        self._index = space.candidate_index
        self._padding_length = space.ngram_order - 2
        self._symbol_count = self._index.tier_symbol_count
        self._table_count = len(stacked) // self._symbol_count ** (order - 1)

    @classmethod
    def from_counts(cls, space: CandidateSpace, counts: np.ndarray) -> "NgramTables":
        """Return one table, given `counts` with one axis of tier symbols for each position."""
        return cls(space, copy_aligned(counts.reshape(-1, len(counts))))

    def count_matches(self, schema_indices: np.ndarray, class_indices: np.ndarray) -> np.ndarray:
        """Return the sum of the cells that each candidate matches in each table, [candidate, table]."""
        if not self._padding_length:
            return count_matches(self._index, schema_indices, class_indices, self.stacked)

        # A short candidate is counted in the tables of bigrams, which are far smaller.
        is_long = self._index.schema_length[schema_indices] > 2
        counts = np.empty((len(schema_indices), self._table_count))
        if is_long.any():
            counts[is_long] = count_matches(
                self._index, schema_indices[is_long], class_indices[is_long], self.stacked
            )
        if not is_long.all():
            counts[~is_long] = count_matches(
                self._bigram_index, schema_indices[~is_long], class_indices[~is_long, -2:], self._bigrams
            )
        return counts

    def sum_to_length(self, length: int) -> np.ndarray:
        """Return the counts of the last `length` symbols in all tables, with one axis for each position."""
        tables = self.stacked if length > 2 else self._bigrams
        shape = (self._symbol_count,) * (max(length, 2) - 1)
        blocks = tables.reshape(-1, *shape, tables.shape[1])[..., : self._symbol_count]
        counts = blocks[0] if len(blocks) == 1 else blocks.sum(axis=0)
        return counts.sum(axis=0) if length == 1 else counts

    @cached_property
    def _bigrams(self) -> np.ndarray:
        width = self.stacked.shape[1]
        bigrams = self.stacked.reshape(self._table_count, -1, self._symbol_count, width).sum(axis=1)
        return copy_aligned(bigrams.reshape(-1, width))

    @cached_property
    def _bigram_index(self) -> CandidateIndex:
        """The index for candidates without their padding. An unlinked position stays negative."""
        return self._index._replace(
            first_linked=self._index.first_linked - self._padding_length,
            second_linked=self._index.second_linked - self._padding_length,
        )

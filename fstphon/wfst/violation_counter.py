"""`ViolationCounter`, which counts violations by running words through the constraints' FSTs.

The FSTs are intersected only in small groups, so this works even if the grammar machine is too large to
build.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fstphon.constraints import Constraint
from fstphon.core.errors import LimitError
from fstphon.phonology import Corpus
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.intersection import intersect_automata
from fstphon.wfst.symbol_table import SymbolTable
from fstphon.wfst.violation_automaton import ViolationAutomaton

MAX_GROUP_CONSTRAINTS = 64
MAX_GROUP_ARCS = 300_000
# A batch has about this many words times constraints, so that it fits in the processor's cache.
CELLS_PER_BATCH = 1_000_000
MAX_BATCH_WORDS = 20_000


class ConstraintGroup(NamedTuple):
    """Constraints on one tier: their indices in ascending order, and the intersection of their FSTs."""

    constraint_indices: np.ndarray
    fst: ViolationAutomaton


def intersect_in_groups(constraints: Sequence[Constraint], symbols: SymbolTable) -> Iterator[ConstraintGroup]:
    """Partition `constraints` into groups whose product automaton is small, and yield each group."""
    fsts = [compile_constraint(constraint, symbols) for constraint in constraints]
    max_states = MAX_GROUP_ARCS // len(symbols)

    def intersect_or_split(indices: np.ndarray) -> list[ConstraintGroup]:
        if len(indices) == 1:
            return [ConstraintGroup(indices, fsts[indices[0]])]
        try:
            return [ConstraintGroup(indices, intersect_automata([fsts[i] for i in indices], max_states))]
        except LimitError:
            first_half, second_half = np.array_split(indices, 2)
            return intersect_or_split(first_half) + intersect_or_split(second_half)

    for tier in dict.fromkeys(constraint.tier for constraint in constraints):
        tier_indices = np.flatnonzero([constraint.tier == tier for constraint in constraints])
        group_count = math.ceil(len(tier_indices) / MAX_GROUP_CONSTRAINTS)
        for indices in np.array_split(tier_indices, group_count):
            yield from intersect_or_split(indices)


class ViolationCounter:
    """A counter of the violations of a list of constraints, in words that `encode_symbols` has parsed."""

    def __init__(self, constraints: Sequence[Constraint], symbols: SymbolTable) -> None:
        self._constraint_count = len(constraints)
        self.constraint_groups = list(intersect_in_groups(constraints, symbols))

        # Violations are usually small integers, which are faster to gather and add as uint8.
        values = np.concatenate(
            [[0], *(group.fst.violation_rows.ravel() for group in self.constraint_groups)]
        )
        self._fits_uint8 = np.array_equal(values, values.clip(0, 255).round())
        self._max_arc_violations = values.max()
        dtype = np.uint8 if self._fits_uint8 else float
        self._violation_matrices = [
            group.fst.build_violation_matrix(dtype) for group in self.constraint_groups
        ]

    def count_in_batches(self, words: Corpus) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the indices [word] and the violations [word, constraint] of each batch of `words`."""
        batch_size = min(CELLS_PER_BATCH // max(self._constraint_count, 1), MAX_BATCH_WORDS)
        for batch in words.iter_packed_batches(batch_size):
            dtype = self._select_count_dtype(len(batch.columns))
            violations = np.zeros((len(batch.word_indices), self._constraint_count), dtype)
            for group, matrix in zip(self.constraint_groups, self._violation_matrices):
                group_violations = group.fst.automaton.sum_arc_values(batch, matrix, dtype)
                violations[:, _convert_to_slice(group.constraint_indices)] = group_violations
            yield batch.word_indices, violations

    def count_per_word(self, words: Corpus) -> np.ndarray:
        """Return the violations of each word, [word, constraint], in the smallest sufficient dtype."""
        batches = list(self.count_in_batches(words))
        dtype = np.result_type(np.uint8, *(batch_violations for _, batch_violations in batches))
        violations = np.zeros((len(words), self._constraint_count), dtype)
        for word_indices, batch_violations in batches:
            violations[word_indices] = batch_violations
        return violations

    def count_totals(self, corpus: Corpus) -> np.ndarray:
        """Return the violations in `corpus`, with each word weighted by its count, [constraint]."""
        totals = np.zeros(self._constraint_count)
        for group, matrix in zip(self.constraint_groups, self._violation_matrices):
            arc_counts = group.fst.automaton.count_arcs(corpus).ravel()
            is_used = arc_counts > 0
            totals[group.constraint_indices] = np.einsum("a,ac->c", arc_counts[is_used], matrix[is_used])
        return totals

    def _select_count_dtype(self, word_length: int) -> np.dtype:
        """Return the smallest dtype that holds the violations of any word of this length."""
        if not self._fits_uint8:
            return np.dtype(float)
        return np.min_scalar_type(int(self._max_arc_violations) * (word_length + 1))


def _convert_to_slice(indices: np.ndarray) -> slice | np.ndarray:
    """Return ascending `indices` as a slice if they are consecutive, because slicing is faster."""
    is_consecutive = indices[-1] - indices[0] < len(indices)
    return slice(indices[0], indices[-1] + 1) if is_consecutive else indices

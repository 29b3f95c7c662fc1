"""Compiled maps from constraint weights to arc potentials, and from arc counts to violation counts.

An arc's *potential* is exp(-cost), its weight in the real semiring. `ViolationIncidence` is the entry point.
Tables are padded as `fstphon.compiled.layout` describes.
"""

import numpy as np

from fstphon.compiled.jit import jit
from fstphon.compiled.layout import FLOAT64_LANES, copy_aligned
from fstphon.compiled.vectors import (
    allocate_aligned,
    load_vector,
    make_zero_vector,
    multiply_add,
    store_vector,
    sum_lanes,
)
from fstphon.wfst.violation_automaton import ViolationAutomaton


class ViolationIncidence:
    """A sparse index of which violation rows of an FST apply in which states.

    Attributes:
        unit_potentials: A potential of 1 for every arc, padded [state, symbol + 1].
    """

    def __init__(self, fst: ViolationAutomaton) -> None:
        row_count, width = fst.violation_rows.shape
        self._constraint_count = fst.constraint_count
        self._row_constraint_index = fst.row_constraint_index
        self._violation_rows = copy_aligned(fst.violation_rows)
        self._state_offsets, self._rows_by_state, self._row_offsets, self._states_by_row = _build_incidence(
            fst.violation_row_index, row_count
        )
        self.unit_potentials = copy_aligned(np.ones((len(fst), width)))

    def compute_arc_potentials(self, weights: np.ndarray, base_potentials: np.ndarray) -> np.ndarray:
        """Return `base_potentials` * exp(-cost), padded [state, symbol + 1], under `weights` [constraint]."""
        row_weights = weights[self._row_constraint_index]
        return _compute_potentials(
            self._violation_rows, row_weights, self._state_offsets, self._rows_by_state, base_potentials
        )

    def sum_violations(self, arc_counts: np.ndarray) -> np.ndarray:
        """Return the total violations [constraint] for `arc_counts`, padded [state, symbol + 1]."""
        row_totals = _sum_row_violations(
            self._violation_rows, self._row_offsets, self._states_by_row, arc_counts
        )
        totals = np.bincount(self._row_constraint_index, row_totals[1:], minlength=self._constraint_count)
        return totals.astype(float)  # With no constraints, bincount returns integers.


@jit
def _build_incidence(
    violation_row_index: np.ndarray, row_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Index the nonzero entries of `violation_row_index` [constraint, state] by state and by row.

    Returns:
        `state_offsets`, `rows_by_state`, `row_offsets` and `states_by_row`, in compressed sparse row form:
        state s has the rows `rows_by_state[state_offsets[s] : state_offsets[s + 1]]`, and vice versa.
    """
    constraint_count, state_count = violation_row_index.shape

    # List each constraint's violating states. To avoid a branch, every state is written, and is overwritten
    # unless its entry is nonzero.
    violating_states = np.empty(violation_row_index.size + 1, np.uint32)
    constraint_offsets = np.zeros(constraint_count + 1, np.int64)
    entry_count = 0
    for c in range(constraint_count):
        for s in range(state_count):
            violating_states[np.uint64(entry_count)] = s
            entry_count += violation_row_index[c, s] != 0
        constraint_offsets[c + 1] = entry_count

    # Two counting sorts follow. The count of key k goes at k + 2, so that after the cumulative sum,
    # offsets[k + 1] is the start of key k. Filling in its entries advances that to the start of key k + 1.
    state_offsets = np.zeros(state_count + 2, np.uint32)
    row_offsets = np.zeros(row_count + 2, np.uint32)
    for c in range(constraint_count):
        for i in range(constraint_offsets[c], constraint_offsets[c + 1]):
            state_offsets[violating_states[i] + 2] += 1
            row_offsets[violation_row_index[c, violating_states[i]] + 2] += 1
    for offsets in (state_offsets, row_offsets):
        for i in range(2, len(offsets)):
            offsets[i] += offsets[i - 1]

    rows_by_state = np.empty(entry_count, np.uint32)
    states_by_row = np.empty(entry_count, np.uint32)
    for c in range(constraint_count):
        for i in range(constraint_offsets[c], constraint_offsets[c + 1]):
            state = violating_states[i]
            row = violation_row_index[c, state]
            rows_by_state[state_offsets[state + 1]] = row
            states_by_row[row_offsets[row + 1]] = state
            state_offsets[state + 1] += 1
            row_offsets[row + 1] += 1
    return state_offsets, rows_by_state, row_offsets, states_by_row


@jit
def _compute_potentials(
    violation_rows: np.ndarray,
    row_weights: np.ndarray,
    state_offsets: np.ndarray,
    rows_by_state: np.ndarray,
    base_potentials: np.ndarray,
) -> np.ndarray:
    """Multiply each state's `base_potentials` by exp(-weight * violations) for each of its violation rows.

    There are far fewer rows than states, so this needs far fewer calls to exp than exponentiating the costs.

    Args:
        violation_rows: Padded [row, symbol + 1].
        row_weights: The weight of the constraint of each row after the first, [row - 1].
        state_offsets: See `_build_incidence`.
        rows_by_state: See `_build_incidence`.
        base_potentials: Padded [state, symbol + 1], as is the result.
    """
    row_count, width = violation_rows.shape
    row_factors = allocate_aligned(row_count, width)
    for row in range(1, row_count):
        single_violation_factor = np.exp(-row_weights[row - 1])
        for b in range(width):
            row_factors[row, b] = single_violation_factor if violation_rows[row, b] else 1.0
        for b in range(width):
            if violation_rows[row, b] * (violation_rows[row, b] - 1):  # The value is neither 0 nor 1.
                row_factors[row, b] = np.exp(-row_weights[row - 1] * violation_rows[row, b])

    potentials = allocate_aligned(len(base_potentials), width)
    for s in range(len(potentials)):
        for j in range(0, width, FLOAT64_LANES):
            product = load_vector(base_potentials, s, j)
            for i in range(state_offsets[s], state_offsets[s + 1]):
                product *= load_vector(row_factors, rows_by_state[np.uint64(i)], j)
            store_vector(potentials, s, j, product)
    return potentials


@jit
def _sum_row_violations(
    violation_rows: np.ndarray, row_offsets: np.ndarray, states_by_row: np.ndarray, arc_counts: np.ndarray
) -> np.ndarray:
    """Return the violations that each row contributes, [row], given `arc_counts` [state, symbol + 1]."""
    row_count, width = violation_rows.shape
    row_totals = np.zeros(row_count)
    for row in range(1, row_count):
        totals = make_zero_vector(violation_rows)
        for j in range(0, width, FLOAT64_LANES):
            violations = load_vector(violation_rows, row, j)
            if sum_lanes(violations * violations):  # At least one lane is nonzero.
                counts = make_zero_vector(violation_rows)
                for i in range(row_offsets[row], row_offsets[row + 1]):
                    counts += load_vector(arc_counts, states_by_row[np.uint64(i)], j)
                totals = multiply_add(counts, violations, totals)
        row_totals[row] = sum_lanes(totals)
    return row_totals


@jit
def sum_rows_by_group(table: np.ndarray, group_indices: np.ndarray, group_count: int) -> np.ndarray:
    """Sum the rows of a table that are in the same group.

    Args:
        table: Padded [row, column].
        group_indices: The group of each row, [row].
        group_count: The number of groups.

    Returns:
        The sums, padded [group, column].
    """
    sums = allocate_aligned(group_count, table.shape[1])
    for i in range(len(table)):
        for j in range(0, table.shape[1], FLOAT64_LANES):
            total = load_vector(sums, group_indices[i], j) + load_vector(table, i, j)
            store_vector(sums, group_indices[i], j, total)
    return sums


@jit
def gather_and_multiply_rows(table: np.ndarray, row_indices: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Return `table[row_indices] * factors` as an aligned table. Both tables must be padded."""
    products = allocate_aligned(len(factors), table.shape[1])
    for i in range(len(factors)):
        for j in range(0, table.shape[1], FLOAT64_LANES):
            store_vector(products, i, j, load_vector(table, row_indices[i], j) * load_vector(factors, i, j))
    return products

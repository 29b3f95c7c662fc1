"""`ViolationAutomaton`, the weighted FST of one or more constraints."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from fstphon.wfst.automaton import Automaton

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True, eq=False)
class ViolationAutomaton:
    """A deterministic FST that reads symbols and outputs a violation count for each constraint.

    Reading symbol b in state s violates constraint c `violation_rows[violation_row_index[c, s], b]` times.
    The last column has the violations for ending the word in s. A constraint has few distinct rows, so this
    is far smaller than a matrix of arcs by constraints. It does not contain the constraints' weights, so they
    can change without rebuilding it: `compute_arc_costs` applies them.

    Attributes:
        automaton: The states and arcs. `len(self)` is the number of states.
        violation_row_index: The row of each constraint in each state, uint32 [constraint, state].
        violation_rows: The distinct rows of violations, float [row, symbol + 1]. Row 0 is all zero.
        row_constraint_index: The constraint to which each row after the first belongs, [row - 1].
        context_indices: By the name of a `WeightTable`, the row of it that applies in each state, [state].
    """

    automaton: Automaton
    violation_row_index: np.ndarray
    violation_rows: np.ndarray
    row_constraint_index: np.ndarray
    context_indices: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def from_automaton(
        cls, automaton: Automaton, context_indices: Mapping[str, np.ndarray] | None = None
    ) -> "ViolationAutomaton":
        """Return `automaton` as an FST that has no constraints."""
        return cls(
            automaton,
            violation_row_index=np.zeros((0, automaton.state_count), np.uint32),
            violation_rows=np.zeros((1, automaton.symbol_count + 1)),
            row_constraint_index=np.zeros(0, np.int64),
            context_indices=context_indices or {},
        )

    def __len__(self) -> int:
        return self.violation_row_index.shape[1]

    @property
    def constraint_count(self) -> int:
        return len(self.violation_row_index)

    def compute_arc_costs(self, weights: np.ndarray) -> np.ndarray:
        """Compute the arc weights and final weights in the log semiring: the weighted sums of violations.

        Args:
            weights: The constraints' weights, [constraint].

        Returns:
            Costs, [state, symbol + 1]. The last column has the final weights.
        """
        costs = np.zeros((len(self), self.violation_rows.shape[1]))
        for row_index, weight in zip(self.violation_row_index, weights, strict=True):
            violating_states = np.flatnonzero(row_index)
            costs[violating_states] += weight * self.violation_rows[row_index[violating_states]]
        return costs

    def build_violation_matrix(self, dtype: type = float) -> np.ndarray:
        """Return the violations [arc, constraint], with arcs indexed as by `Automaton.trace_arcs`."""
        violations = self.violation_rows.astype(dtype)[self.violation_row_index]
        return violations.reshape(self.constraint_count, -1).T.copy()

    def build_sparse_violation_matrix(self) -> "sparse.csr_array":
        """Return the matrix of `build_violation_matrix` in compressed sparse row form."""
        from scipy import sparse

        width = self.violation_rows.shape[1]
        constraints, states = np.nonzero(self.violation_row_index)
        row_index = self.violation_row_index[constraints, states]
        entries = sparse.csr_array(self.violation_rows)[row_index].tocoo()

        arcs = states[entries.row] * width + entries.col
        shape = (len(self) * width, self.constraint_count)
        return sparse.csr_array((entries.data, (arcs, constraints[entries.row])), shape=shape)

    def relabel_symbols(self, columns: np.ndarray) -> "ViolationAutomaton":
        """Return the FST over a new alphabet, whose symbol b behaves as symbol `columns[b]` does here.

        Args:
            columns: Column indices, [new symbol + 1]. The last is that of the final weights.
        """
        automaton = Automaton(
            self.automaton.transition_class,
            self.automaton.next_state.take(columns[:-1], axis=1),
            self.automaton.arc_mask.take(columns, axis=1),
        )
        return replace(self, automaton=automaton, violation_rows=self.violation_rows.take(columns, axis=1))

    def select_constraints(self, keep_mask: np.ndarray) -> "ViolationAutomaton":
        """Return the FST with the same states and only the constraints in `keep_mask`, bool [constraint]."""
        row_keep_mask = np.append(True, keep_mask[self.row_constraint_index])
        new_row_index = (np.cumsum(row_keep_mask) - 1).astype(np.uint32)
        new_constraint_index = np.cumsum(keep_mask) - 1
        return replace(
            self,
            violation_row_index=new_row_index[self.violation_row_index[keep_mask]],
            violation_rows=self.violation_rows[row_keep_mask],
            row_constraint_index=new_constraint_index[self.row_constraint_index[row_keep_mask[1:]]],
        )

"""`PotentialMatrix`, which extends backward distances by matrix products in the real semiring.

Summing in log space takes one exponential for each arc at each position. Here the arcs' *potentials*,
exp(-cost), are computed once, and a position takes one exponential for each state.
"""

from typing import NamedTuple

import numpy as np

from fstphon.shortest_distance.semiring import compute_log_scale
from fstphon.wfst.automaton import Automaton

# No term of a sum exceeds 1, and terms below 1e-308 underflow. A sum above this has lost no precision.
MIN_ACCURATE_SUM = 1e-280


class _Block(NamedTuple):
    """The states whose rows are in one row class, as cells of a matrix [class, row].

    Attributes:
        classes: The distinct transition classes of the states.
        row_potentials: The potentials of their distinct rows, [symbol, row].
        states: The states.
        cells: The flat index of each state's cell.
    """

    classes: np.ndarray
    row_potentials: np.ndarray
    states: np.ndarray
    cells: np.ndarray


class PotentialMatrix:
    """The potentials of a `WeightedAutomaton`, scaled so that none exceeds 1.

    Args:
        automaton: The states and arcs.
        row_index: The row of each state, [state].
        row_classes: The class of each row, [row].
        row_costs: The first term of each arc's cost, [row, symbol].
        class_costs: The second term, which is infinite for a missing arc, [class, symbol].
    """

    def __init__(
        self,
        automaton: Automaton,
        row_index: np.ndarray,
        row_classes: np.ndarray,
        row_costs: np.ndarray,
        class_costs: np.ndarray,
    ) -> None:
        row_potentials, row_log_scales = _convert_to_potentials(-row_costs)
        self._class_potentials, class_log_scales = _convert_to_potentials(-class_costs)
        self._log_scales = row_log_scales[row_index] + class_log_scales[automaton.transition_class]
        self._next_state = automaton.next_state.astype(np.intp)

        self._blocks = []
        for states in _group_indices(row_classes[row_index]):
            rows, row_ranks = np.unique(row_index[states], return_inverse=True)
            classes, class_ranks = np.unique(automaton.transition_class[states], return_inverse=True)
            cells = class_ranks * len(rows) + row_ranks
            self._blocks.append(_Block(classes, row_potentials[rows].T, states, cells))

    def extend_distances(self, distances: np.ndarray, symbol_costs: np.ndarray) -> np.ndarray:
        """Return the backward distances in the log semiring over suffixes that are one symbol longer.

        Args:
            distances: Log weights, [state].
            symbol_costs: An added cost that is not negative, which broadcasts to [symbol].

        Returns:
            Log weights [state], with NaN where the sum is zero or underflow may have made it inaccurate.
        """
        target_potentials, log_scale = _convert_to_potentials(distances)
        class_terms = target_potentials.take(self._next_state)
        class_terms *= self._class_potentials
        class_terms *= np.exp(-symbol_costs)

        sums = np.empty(len(distances))
        for block in self._blocks:
            sums[block.states] = (class_terms[block.classes] @ block.row_potentials).take(block.cells)
        sums[sums < MIN_ACCURATE_SUM] = np.nan
        return np.log(sums) + self._log_scales + log_scale


def _convert_to_potentials(log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return exp(`log_weights`) divided by its maximum over the last axis, and the log of that divisor."""
    log_scales = compute_log_scale(log_weights)
    return np.exp(log_weights - log_scales[..., None]), log_scales


def _group_indices(keys: np.ndarray) -> list[np.ndarray]:
    """Return the indices of each distinct value of `keys`."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)

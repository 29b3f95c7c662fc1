"""`WeightedAutomaton`, a machine with numeric weights, and its backward distances in any semiring."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fstphon.core import limits
from fstphon.shortest_distance.potential_matrix import PotentialMatrix
from fstphon.shortest_distance.semiring import SemiringSum, log_sum_exp
from fstphon.wfst.automaton import Automaton, build_size_limit_error
from fstphon.wfst.grammar_machine import GrammarMachine
from fstphon.wfst.violation_automaton import ViolationAutomaton

# Backward distances are computed for about this many arcs at a time, which bounds the temporary arrays.
ARC_BATCH_SIZE = 50_000
# The growth of the backward distances has converged when it varies by at most this proportion of log Z,
# which is a small multiple of their rounding error.
GROWTH_TOLERANCE = 1e-14


@dataclass(frozen=True, eq=False)
class WeightedAutomaton:
    """A deterministic weighted acceptor whose weights are costs: negative log weights, as in OpenFst.

    The arcs from state s cost `arc_costs[row_index[s]] + class_costs[automaton.transition_class[s]]`, and the
    last column is the final weight of s. In a grammar machine the two terms are the costs in the local and
    the nonlocal factor.

    Attributes:
        automaton: The states and arcs.
        row_index: The row of `arc_costs` for each state, [state].
        row_classes: The class of each row, [row]. States of one transition class have rows of one class.
        arc_costs: The first term, [row, symbol + 1].
        class_costs: The second term, [class, symbol + 1].
    """

    automaton: Automaton
    row_index: np.ndarray
    row_classes: np.ndarray
    arc_costs: np.ndarray
    class_costs: np.ndarray

    @classmethod
    def from_grammar_machine(
        cls, machine: GrammarMachine, weights: np.ndarray, tables: Mapping[str, np.ndarray]
    ) -> "WeightedAutomaton":
        """Apply a grammar's weights to its machine.

        Args:
            machine: The grammar machine.
            weights: The constraints' weights, [constraint].
            tables: By the name of a `WeightTable`, its weights [context, symbol + 1]. These add to the
                harmony, so they are subtracted from the costs.
        """
        local_factor = machine.default_tier_automaton
        local_costs = local_factor.compute_arc_costs(weights[machine.default_tier_mask])
        for name, table in tables.items():
            local_costs -= table[local_factor.context_indices[name]]

        nonlocal_costs = machine.nonlocal_automaton.compute_arc_costs(weights[~machine.default_tier_mask])
        class_costs = nonlocal_costs[machine.nonlocal_state]
        row_classes = local_factor.automaton.transition_class
        return cls(machine.automaton, machine.default_tier_state, row_classes, local_costs, class_costs)

    @classmethod
    def from_arc_costs(cls, automaton: Automaton, costs: np.ndarray) -> "WeightedAutomaton":
        """Attach `costs` [state, symbol + 1] to the arcs of `automaton`."""
        state_count, width = costs.shape
        class_costs = np.zeros((automaton.class_count, width))
        return cls(automaton, np.arange(state_count), automaton.transition_class, costs, class_costs)

    @classmethod
    def from_violation_automaton(cls, fst: ViolationAutomaton, weights: np.ndarray) -> "WeightedAutomaton":
        """Apply `weights` [constraint] to the violations of `fst`."""
        return cls.from_arc_costs(fst.automaton, fst.compute_arc_costs(weights))

    def scale_costs(self, factor: float) -> "WeightedAutomaton":
        """Return the automaton with every cost multiplied by `factor`."""
        return replace(self, arc_costs=factor * self.arc_costs, class_costs=factor * self.class_costs)

    @cached_property
    def masked_class_costs(self) -> np.ndarray:
        """`class_costs`, with infinity for missing arcs and for the final weights of non-final states."""
        return np.where(self.automaton.arc_mask, self.class_costs, np.inf)

    def get_arcs(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the targets [state, symbol] and the costs [state, symbol + 1] of the arcs from `states`."""
        classes = self.automaton.transition_class[states]
        costs = self.arc_costs[self.row_index[states]] + self.masked_class_costs[classes]
        return self.automaton.next_state[classes], costs

    def get_all_arcs(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `get_arcs` for every state, or raise `LimitError` if there are too many arcs."""
        state_count = self.automaton.state_count
        if state_count * self.automaton.symbol_count > limits.MAX_ENUMERATED_ARCS:
            raise build_size_limit_error(limits.MAX_ENUMERATED_ARCS)
        return self.get_arcs(np.arange(state_count))

    def compute_backward_distances(
        self, max_length: int, template: np.ndarray | None = None, semiring_sum: SemiringSum = log_sum_exp
    ) -> Iterator[np.ndarray]:
        """Yield the backward distances d_k over suffixes of exactly k symbols, for k = 0 ... `max_length`.

        With ⊕ for the semiring sum::

            d_0(s) = -final_weight(s)
            d_k(s) = ⊕_b [d_{k-1}(next_state(s, b)) - cost(s, b)]

        Args:
            max_length: The length of the longest suffix.
            template: The symbols allowed at each position of a word, bool [max_length, symbol].
            semiring_sum: `log_sum_exp` for the log semiring, or `reduce_max` for the tropical semiring.

        Yields:
            Log weights, [state].
        """
        classes = self.automaton.transition_class
        distances = -self.arc_costs[self.row_index, -1] - self.masked_class_costs[classes, -1]
        yield distances
        for symbol_costs in build_template_costs(template, max_length):
            # NaN marks the states that remain to be summed in log space.
            if semiring_sum is log_sum_exp:
                extended = self._potential_matrix.extend_distances(distances, symbol_costs)
            else:
                extended = np.full(len(distances), np.nan)
            pending_states = np.flatnonzero(np.isnan(extended))
            extended[pending_states] = self._sum_arcs(pending_states, distances, symbol_costs, semiring_sum)
            distances = extended
            yield distances

    @cached_property
    def _potential_matrix(self) -> PotentialMatrix:
        row_costs = self.arc_costs[:, :-1]
        class_costs = self.masked_class_costs[:, :-1]
        return PotentialMatrix(self.automaton, self.row_index, self.row_classes, row_costs, class_costs)

    def _sum_arcs(
        self, states: np.ndarray, distances: np.ndarray, symbol_costs: np.ndarray, semiring_sum: SemiringSum
    ) -> np.ndarray:
        """Return d_k at `states`, given `distances` d_{k-1}. Summing in log space cannot underflow."""
        classes, class_ranks = np.unique(self.automaton.transition_class[states], return_inverse=True)
        # The terms that all the states of a class share, [class, symbol].
        target_distances = distances[self.automaton.next_state[classes]]
        class_terms = target_distances - self.masked_class_costs[classes, :-1] - symbol_costs

        sums = np.full(len(states), -np.inf)
        has_suffix = (class_terms != -np.inf).any(axis=1)
        indices = np.flatnonzero(has_suffix[class_ranks])
        batch_size = max(1, ARC_BATCH_SIZE // self.arc_costs.shape[1])
        for start in range(0, len(indices), batch_size):
            batch = indices[start : start + batch_size]
            row_costs = self.arc_costs[self.row_index[states[batch]], :-1]
            sums[batch] = semiring_sum(class_terms[class_ranks[batch]] - row_costs)
        return sums

    def compute_log_z(self, max_length: int) -> np.ndarray:
        """Return log Z_n, the log total weight of the words of length n, for n = 0 ... `max_length`.

        The least and greatest of d_k(s) - d_{k-1}(s) over the states bound every later difference (the
        Collatz-Wielandt bounds). Once they coincide, log Z_n is linear in n, and is extrapolated.
        """
        log_z = np.empty(max_length + 1)
        previous_distances = np.full(self.automaton.state_count, -np.inf)
        for length, distances in enumerate(self.compute_backward_distances(max_length)):
            growth = _find_uniform_growth(previous_distances, distances)
            if growth is not None:
                log_z[length:] = distances[0] + growth * np.arange(len(log_z) - length)
                break
            log_z[length] = distances[0]
            previous_distances = distances
        return log_z


def _find_uniform_growth(previous_distances: np.ndarray, distances: np.ndarray) -> float | None:
    """Return the amount by which the distance of every state has grown, or None if the amounts differ."""
    has_suffix = distances > -np.inf
    if not has_suffix[0] or not np.array_equal(has_suffix, previous_distances > -np.inf):
        return None
    growth = distances[has_suffix] - previous_distances[has_suffix]
    return float(growth.mean()) if np.ptp(growth) <= GROWTH_TOLERANCE * abs(distances[0]) else None


def build_template_costs(template: np.ndarray | None, max_length: int) -> np.ndarray:
    """Return costs that enforce a template: 0 for an allowed symbol, and infinity for any other.

    Args:
        template: The symbols allowed at each position, bool [max_length, symbol], or None to allow all.
        max_length: The number of positions.

    Returns:
        An array that broadcasts to [max_length, symbol]. Row k is for the position that k symbols follow.
    """
    if template is None:
        return np.zeros((max_length, 1))
    return np.where(template[::-1], 0.0, np.inf)

"""`compute_lattice_log_weights`, the forward algorithm over alternative symbols at each position."""

import numpy as np

from fstphon.shortest_distance.weighted_automaton import WeightedAutomaton


def compute_lattice_log_weights(weighted: WeightedAutomaton, lattices: np.ndarray) -> np.ndarray:
    """Return the log total weight of the strings in each lattice, [lattice].

    Only the reachable pairs of a lattice and a state are stored, so the cost is independent of the size of
    the automaton.

    Args:
        weighted: The automaton that weights the strings.
        lattices: The distinct symbols that may occur at each position, [lattice, position, alternative].
    """
    automaton = weighted.automaton
    lattice_count, length, _ = lattices.shape
    lattice_indices = np.arange(lattice_count)
    states = np.zeros(lattice_count, int)
    distances = np.zeros(lattice_count)

    def get_costs(sources: np.ndarray, symbols: np.ndarray | int) -> np.ndarray:
        class_costs = weighted.masked_class_costs[automaton.transition_class[sources], symbols]
        return weighted.arc_costs[weighted.row_index[sources], symbols] + class_costs

    for position in range(length):
        symbols = lattices[lattice_indices, position]
        path_weights = distances[:, None] - get_costs(states[:, None], symbols)
        targets = automaton.next_state[automaton.transition_class[states, None], symbols]
        keys = lattice_indices[:, None] * automaton.state_count + targets
        has_arc = np.isfinite(path_weights)
        distinct_keys, key_indices = np.unique(keys[has_arc], return_inverse=True)
        distances = _sum_by_index(path_weights[has_arc], key_indices, len(distinct_keys))
        lattice_indices, states = np.divmod(distinct_keys, automaton.state_count)

    final_weights = distances - get_costs(states, automaton.symbol_count)
    return _sum_by_index(final_weights, lattice_indices, lattice_count)


def _sum_by_index(log_weights: np.ndarray, indices: np.ndarray, size: int) -> np.ndarray:
    """Return the log semiring sum of the `log_weights` that have each index below `size`."""
    totals = np.full(size, -np.inf)
    np.logaddexp.at(totals, indices, log_weights)
    return totals

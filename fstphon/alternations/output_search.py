"""Find the most probable outputs in a lattice of alignments (`OutputSearch`).

An output's probability is a sum over its alignments. A shortest-path search is therefore not enough: an
output with many improbable alignments can outrank one with a single probable alignment. This module runs an
A* search over the suffixes of outputs, which it extends from right to left.
"""

import heapq
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fstphon.alternations.alignments import AlignmentLattice
from fstphon.alternations.candidate_generator import build_candidate_limit_error

# The problem is NP-hard, so the search for one input stops at this cost, which takes a few seconds. Visiting
# an arc costs 1, and a priority queue operation costs QUEUE_OPERATION_COST.
MAX_SEARCH_COST = 15_000_000
QUEUE_OPERATION_COST = 8
# The maximum size of the table of upper bounds, in states times segments.
MAX_BOUND_TABLE_CELLS = 150_000_000
# Log probabilities are rounded to this many decimals, so that rounding error does not break ties.
TIE_DECIMALS = 11
# The values of c that `_compute_dominance_bound` tries.
_DOMINANCE_FACTORS = np.array([0.3, 0.5, 0.7, 0.85, 0.95])

# For each lattice state, the probability that a path passes through it and then writes a particular suffix.
_StateProbabilities = dict[int, float]


class _SearchNode(NamedTuple):
    """A suffix in the priority queue. The order of the fields is the order of the search.

    Attributes:
        cost: -log(bound), rounded.
        is_partial: False if the suffix is a complete output, whose `bound` is its exact probability.
        negative_length: Among ties the longest suffix is first, so that few of them have to be expanded.
        suffix: The segment indices.
        bound: An upper bound on the probability of any output with this suffix.
        state_probabilities: The state probabilities for `suffix[1:]` if `is_partial`, and else for `suffix`.
    """

    cost: float
    is_partial: bool
    negative_length: int
    suffix: bytes
    bound: float
    state_probabilities: _StateProbabilities


class SearchResult(NamedTuple):
    """The most probable outputs of one input.

    Attributes:
        outputs: Pairs of an output and its probability, most probable first.
        is_truncated: Whether the search stopped before it could return the requested outputs.
    """

    outputs: list[tuple[bytes, float]]
    is_truncated: bool


class OutputSearch:
    """An A* search for the most probable outputs of the inputs in `lattice`, under the constraint `weights`.

    Raises:
        LimitError: If the table of bounds would exceed `MAX_BOUND_TABLE_CELLS`.
    """

    def __init__(self, lattice: AlignmentLattice, weights: np.ndarray) -> None:
        if lattice.state_count * lattice.output_sets.shape[1] > MAX_BOUND_TABLE_CELLS:
            raise build_candidate_limit_error()

        # [arc] The posterior of each single edit among those that the arc represents.
        edit_posteriors = (
            lattice.run_forward_pass(weights).arc_posteriors / lattice.edit_counts[lattice.output_set_index]
        )
        self._prefix_bounds, self._max_prefix_bounds = _compute_prefix_bounds(lattice, edit_posteriors)
        self._final_states = lattice.final_states.tolist()
        self._output_sets = [set(row.nonzero()[0].tolist()) for row in lattice.output_sets]
        self._search_cost = 0

        # In Python loops, memoryviews are as fast to read as lists, and need no copy.
        self._arc_offsets = lattice.arc_offsets.data
        self._arc_sources = lattice.source.data
        self._arc_output_sets = lattice.output_set_index.data
        self._edit_posteriors = edit_posteriors.data

    def find_best_outputs(self, input_index: int, output_count: int) -> SearchResult:
        """Find the `output_count` most probable outputs of the lattice's input at `input_index`."""
        outputs: list[tuple[bytes, float]] = []
        queue: list[_SearchNode] = []
        # The first `output_count` suffixes that were expanded, grouped by their most probable state.
        competitors_by_state: dict[int, list[_StateProbabilities]] = defaultdict(list)
        self._search_cost = 0

        self._push_extensions(queue, b"", {self._final_states[input_index]: 1.0}, 1.0)
        while queue and len(outputs) < output_count and self._search_cost < MAX_SEARCH_COST:
            node = heapq.heappop(queue)
            if not node.is_partial:
                outputs.append((node.suffix, min(node.bound, 1.0)))
                continue

            probabilities = self._step_backward(node.state_probabilities, node.suffix[0])
            if not probabilities:
                continue
            competitors = competitors_by_state[self._find_most_probable_state(probabilities)]
            if len(competitors) < output_count:
                competitors.append(probabilities)
                max_bound = 1.0
            else:
                max_bound = self._compute_dominance_bound(probabilities, competitors)
            self._push_extensions(queue, node.suffix, probabilities, max_bound)

        is_truncated = not outputs or (len(outputs) < output_count and bool(queue))
        return SearchResult(outputs, is_truncated)

    def _find_most_probable_state(self, probabilities: _StateProbabilities) -> int:
        return max(probabilities, key=lambda state: probabilities[state] * self._max_prefix_bounds[state])

    def _compute_dominance_bound(
        self, probabilities: _StateProbabilities, competitors: list[_StateProbabilities]
    ) -> float:
        """Return an upper bound on the probability of any of the best outputs that has this suffix.

        Without this bound, a long input has a suffix for every combination of distant, independent edits.

        Let u be `probabilities` and v a competitor. For any c < 1, u ≤ c v + r, where r = max(u - c v, 0).
        Take a prefix that is at least as probable with u as with v. Its probability with u satisfies
        p ≤ c p + r · b, where b is `_max_prefix_bounds`, so p ≤ r · b / (1 - c). There are as many
        competitors as requested outputs, so an output can be among the best only if this holds for at least
        one of them.
        """
        self._search_cost += len(probabilities) * len(competitors)
        states = list(probabilities)
        u = np.array(list(probabilities.values()))
        v = np.array([[competitor.get(state, 0) for state in states] for competitor in competitors])
        c = _DOMINANCE_FACTORS[:, None]
        r = np.maximum(u - c[:, None] * v, 0)  # [factor, competitor, state]
        bounds = r @ self._max_prefix_bounds[states] / (1 - c)
        return float(bounds.min(axis=0).max())

    def _push_extensions(
        self, queue: list[_SearchNode], suffix: bytes, probabilities: _StateProbabilities, max_bound: float
    ) -> None:
        """Enqueue `suffix` as a complete output, and its extensions with bounds of at most `max_bound`."""
        bounds = np.array(list(probabilities.values())) @ self._prefix_bounds[list(probabilities)]
        empty_prefix_column = len(bounds) - 1
        bounds[:empty_prefix_column] = np.minimum(bounds[:empty_prefix_column], max_bound)
        self._search_cost += QUEUE_OPERATION_COST * len(bounds)

        columns = bounds.nonzero()[0]
        costs = (-np.log(bounds[columns])).round(TIE_DECIMALS)
        for column, cost, bound in zip(columns.tolist(), costs.tolist(), bounds[columns].tolist()):
            is_partial = column != empty_prefix_column
            new_suffix = bytes([column]) + suffix if is_partial else suffix
            node = _SearchNode(cost, is_partial, -len(new_suffix), new_suffix, bound, probabilities)
            heapq.heappush(queue, node)

    def _step_backward(self, probabilities: _StateProbabilities, segment: int) -> _StateProbabilities:
        """Propagate `probabilities` backward over any epsilon arcs, then over one that writes `segment`."""
        result: _StateProbabilities = defaultdict(float)
        epsilon_closure = defaultdict(float, probabilities)
        # A max-heap, by negation, visits the states in reverse topological order. A sorted list is a heap.
        state_heap = sorted(-state for state in probabilities)
        while state_heap:
            state = -heapq.heappop(state_heap)
            probability = epsilon_closure[state]
            arcs = slice(self._arc_offsets[state], self._arc_offsets[state + 1])
            self._search_cost += QUEUE_OPERATION_COST + arcs.stop - arcs.start

            incoming = zip(self._arc_sources[arcs], self._arc_output_sets[arcs], self._edit_posteriors[arcs])
            for source, output_set_index, posterior in incoming:
                output_set = self._output_sets[output_set_index]
                if segment in output_set:
                    result[source] += probability * posterior
                elif not output_set:
                    if source not in epsilon_closure:
                        heapq.heappush(state_heap, -source)
                    epsilon_closure[source] += probability * posterior
        return result


def _compute_prefix_bounds(
    lattice: AlignmentLattice, edit_posteriors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the heuristic of the A* search.

    Given that a path reaches the state q, bound[q, s] is at least the probability of any one prefix that ends
    in the segment s:

        bound[q, s] = Σ posterior · max bound[source, :]   over the arcs into q that write s
                    + Σ posterior · bound[source, s]       over the epsilon arcs into q

    Returns:
        The bounds [state, segment + 1], and their maximum for each state. The last column is the exact
        probability of the empty prefix.
    """
    output_sets = sparse.csr_array(lattice.output_sets.astype(float))
    set_count, segment_count = output_sets.shape
    is_epsilon = (lattice.output_sets.sum(axis=1) == 0)[lattice.output_set_index]
    bounds = np.zeros((lattice.state_count, segment_count + 1))
    bounds[0, -1] = 1
    max_bounds = np.ones(lattice.state_count)

    for states, arcs, arc_offsets in lattice.iter_levels():
        # Each sum is a product with a sparse matrix that has a row for each state and an entry for each arc.
        sources = lattice.source[arcs]
        row_offsets = np.append(arc_offsets, arcs.stop - arcs.start)
        epsilon_matrix = sparse.csr_array(
            (edit_posteriors[arcs] * is_epsilon[arcs], sources, row_offsets),
            shape=(len(arc_offsets), lattice.state_count),
        )
        output_set_matrix = sparse.csr_array(
            (edit_posteriors[arcs] * max_bounds[sources], lattice.output_set_index[arcs], row_offsets),
            shape=(len(arc_offsets), set_count),
        )
        bounds[states] = epsilon_matrix @ bounds
        bounds[states, :-1] += (output_set_matrix @ output_sets).toarray()
        max_bounds[states] = bounds[states].max(axis=1)
    return bounds, max_bounds

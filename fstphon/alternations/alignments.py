"""The lattice of alignments (`AlignmentLattice`), and the dynamic programs that sum over its paths.

One lattice holds a batch of inputs, and each algorithm is vectorized over all the arcs of a level.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

# With the weights scaled by this factor, the best path dominates every sum, so the forward algorithm acts as
# the Viterbi algorithm.
_VITERBI_WEIGHT_SCALE = 1e9


class LatticeLevel(NamedTuple):
    """The states at one distance from the start state, and their incoming arcs.

    Attributes:
        states: The range of the states.
        arcs: The range of the arcs.
        arc_offsets: [state in level] The index of each state's first incoming arc, relative to `arcs.start`.
    """

    states: slice
    arcs: slice
    arc_offsets: np.ndarray


class LatticeForwardPass(NamedTuple):
    """The result of the forward algorithm.

    Attributes:
        log_z: [input] log Σ exp(-cost) over the input's paths, or -inf if it has none.
        arc_posteriors: [arc] The probability that a path takes the arc, given that it reaches its target.
    """

    log_z: np.ndarray
    arc_posteriors: np.ndarray


@dataclass(frozen=True, eq=False)
class AlignmentLattice:
    """An acyclic automaton whose paths, from state 0 to an input's final state, are that input's alignments.

    Every arc leads from one level to the next. States are sorted by level, and arcs by target. The arcs store
    violations and not costs, so the lattice is reused when the weights change during fitting.

    Attributes:
        source: [arc] The source state.
        target: [arc] The target state.
        output_set_index: [arc] The arc's row in `output_sets`.
        output_sets: bool [output set, segment] An arc represents one parallel edit for each segment in its
            set. An arc with an empty set represents one edit whose output is epsilon.
        violations: [arc, constraint] The violations of each of the arc's edits.
        arc_offsets: [state + 1] The index of each state's first incoming arc.
        level_offsets: [level + 1] The first state of each level. State 0 is in no level.
        final_states: [input] The final state, or -1 if the input has no path.
    """

    source: np.ndarray
    target: np.ndarray
    output_set_index: np.ndarray
    output_sets: np.ndarray
    violations: sparse.csr_array
    arc_offsets: np.ndarray
    level_offsets: np.ndarray
    final_states: np.ndarray

    @property
    def state_count(self) -> int:
        return len(self.arc_offsets) - 1

    @property
    def arc_count(self) -> int:
        return len(self.source)

    @property
    def edit_counts(self) -> np.ndarray:
        """The number of parallel edits that each output set represents."""
        return np.maximum(self.output_sets.sum(axis=1), 1)

    def iter_levels(self) -> Iterator[LatticeLevel]:
        """Yield the levels in topological order."""
        for start, stop in pairwise(self.level_offsets.tolist()):
            offsets = self.arc_offsets[start:stop]
            arcs = slice(offsets[0], self.arc_offsets[stop])
            yield LatticeLevel(slice(start, stop), arcs, offsets - offsets[0])

    def run_forward_pass(self, weights: np.ndarray) -> LatticeForwardPass:
        """Run the forward algorithm with the constraint `weights`.

        In the log domain, α(q) = log Σ exp(α(source) - cost), summed over the arcs into the state q.
        """
        costs = self.violations @ weights - np.log(self.edit_counts)[self.output_set_index]
        alpha = np.zeros(self.state_count)
        arc_posteriors = np.empty(len(costs))
        for states, arcs, arc_offsets in self.iter_levels():
            targets = self.target[arcs] - states.start
            log_terms = alpha[self.source[arcs]] - costs[arcs]
            # Subtract each state's maximum before exponentiating, to avoid underflow.
            maxima = np.maximum.reduceat(log_terms, arc_offsets)
            terms = np.exp(log_terms - maxima[targets])
            totals = np.bincount(targets, terms)
            alpha[states] = maxima + np.log(totals)
            arc_posteriors[arcs] = terms / totals[targets]

        log_z = np.where(self.final_states >= 0, alpha[self.final_states], -np.inf)
        return LatticeForwardPass(log_z, arc_posteriors)

    def compute_expected_arc_counts(self, arc_posteriors: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Run the backward pass, and return the expected number of times that each arc is taken.

        Args:
            arc_posteriors: [arc] From `run_forward_pass`.
            counts: [input] The frequency of each input. Every input must have a path.
        """
        state_counts = np.zeros(self.state_count)
        state_counts[self.final_states] = counts
        arc_counts = np.empty(len(arc_posteriors))
        for _, arcs, _ in reversed(list(self.iter_levels())):
            arc_counts[arcs] = state_counts[self.target[arcs]] * arc_posteriors[arcs]
            np.add.at(state_counts, self.source[arcs], arc_counts[arcs])
        return arc_counts

    def compute_covariance(self, weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Compute the covariance of the violations given the input, summed over inputs.

        Let m(q) be the mean violations of the paths into the state q. An arc has the increment
        d = m(source) + violations - m(target). The increments along a path are uncorrelated, so the
        covariance is Σ n d dᵀ over arcs, where n is the arc's expected count.

        Args:
            weights: [constraint] The constraint weights.
            counts: [input] The frequency of each input.

        Returns:
            An array [constraint, constraint].
        """
        arc_posteriors = self.run_forward_pass(weights).arc_posteriors
        arc_counts = self.compute_expected_arc_counts(arc_posteriors, counts)
        covariance = np.zeros((len(weights), len(weights)))

        # m is stored for only one level at a time, whose first state is `first_state`.
        means = np.zeros((1, len(weights)))
        first_state = 0
        for states, arcs, arc_offsets in self.iter_levels():
            increments = means[self.source[arcs] - first_state] + self.violations[arcs].toarray()
            means = np.add.reduceat(arc_posteriors[arcs, None] * increments, arc_offsets)
            first_state = states.start
            increments -= means[self.target[arcs] - first_state]
            covariance += increments.T @ (arc_counts[arcs, None] * increments)
        return covariance

    def count_best_path_violations(self, weights: np.ndarray) -> np.ndarray:
        """Return the violations [input, constraint] of each input's lowest-cost path, or NaN if none."""
        arc_posteriors = self.run_forward_pass(weights * _VITERBI_WEIGHT_SCALE).arc_posteriors
        # Sort each state's incoming arcs by descending posterior, and take the first. State 0 has none.
        sorted_arcs = np.lexsort((-arc_posteriors, self.target))
        best_arcs = np.append(0, sorted_arcs[self.arc_offsets[1:-1]])

        # Trace all the paths back to state 0 in parallel.
        violations = np.zeros((len(self.final_states), len(weights)))
        states = self.final_states.copy()
        is_active = states > 0
        while is_active.any():
            arcs = best_arcs[states[is_active]]
            violations[is_active] += self.violations[arcs].toarray()
            states[is_active] = self.source[arcs]
            is_active = states > 0
        violations[self.final_states < 0] = np.nan
        return violations

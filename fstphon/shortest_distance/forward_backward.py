"""The forward-backward algorithm, compiled: forward and backward distances, and expected arc counts.

The weights are *potentials*, exp(-cost), in the real semiring. The distances are rescaled at each position to
prevent underflow (Rabiner 1989, section V.A), which is many times faster than summing in log space.

`ForwardPass` is the entry point. The formulas use this notation::

    ψ(s, b)       the potential of the arc that reads symbol b in state s
    next(s, b)    the target of that arc
    alpha_t(s)    the scaled forward distance: the total weight of the paths of t symbols from the start to s
    beta_t(s)     the scaled backward distance, where ending the word at length n has the weight N_n / Z_n
    N_n, Z_n      the number of corpus words of length n, and the total weight of all words of that length

Every table of potentials or counts has the columns [symbol + 1], with final weights last, and is padded (see
`fstphon.compiled.layout`). The kernels cast indices to `np.uint64` so that numba omits its check for negative
indices.
"""

from typing import NamedTuple

import numpy as np

from fstphon.compiled.jit import jit
from fstphon.compiled.layout import FLOAT64_LANES, copy_aligned
from fstphon.compiled.vectors import (
    allocate_aligned,
    compare_greater,
    load_vector,
    make_zero_vector,
    multiply_add,
    store_vector,
    sum_lanes,
)
from fstphon.core.errors import UnderflowError
from fstphon.shortest_distance.weighted_automaton import WeightedAutomaton
from fstphon.wfst.automaton import Automaton

# If a smaller proportion of the forward mass ends the word, too few significant digits remain.
MIN_FINAL_MASS = 1e-250
# Arc counts are accumulated for this many positions at a time, which keeps their tables out of the inner
# loop.
POSITION_BATCH_SIZE = 8


class PackedAutomaton(NamedTuple):
    """A `WeightedAutomaton` for the kernels: it has potentials, and its states are sorted by class.

    For a state s in class c, ψ(s, b) = `arc_potentials[row_index[s], b] * class_potentials[c, b]`.

    Attributes:
        class_offsets: Class c has the states `class_offsets[c] : class_offsets[c + 1]`, uint32 [class + 1].
        next_state: The target of each arc, uint32 [class, symbol].
        row_index: The row of `arc_potentials` for each state, uint32 [state].
        arc_potentials: The first factor, padded [row, symbol + 1].
        class_potentials: The second factor, which is 0 for a missing arc, padded [class, symbol + 1].
    """

    class_offsets: np.ndarray
    next_state: np.ndarray
    row_index: np.ndarray
    arc_potentials: np.ndarray
    class_potentials: np.ndarray

    @classmethod
    def from_weighted(cls, weighted_automaton: WeightedAutomaton) -> "PackedAutomaton":
        """Convert the costs of `weighted_automaton` to potentials."""
        return cls(
            class_offsets=compute_class_offsets(weighted_automaton.automaton),
            next_state=weighted_automaton.automaton.next_state,
            row_index=weighted_automaton.row_index.astype(np.uint32),
            arc_potentials=copy_aligned(np.exp(-weighted_automaton.arc_costs)),
            class_potentials=copy_aligned(np.exp(-weighted_automaton.masked_class_costs)),
        )


def compute_class_offsets(automaton: Automaton) -> np.ndarray:
    """Return `PackedAutomaton.class_offsets`. The states must be sorted by class, as in a product."""
    classes = np.arange(automaton.class_count + 1)
    return np.searchsorted(automaton.transition_class, classes).astype(np.uint32)


@jit
def expand_class_offsets(class_offsets: np.ndarray) -> np.ndarray:
    """Return the class of each state, uint32 [state]. This inverts `compute_class_offsets`."""
    transition_class = np.empty(class_offsets[-1], np.uint32)
    for c in range(len(class_offsets) - 1):
        for s in range(class_offsets[c], class_offsets[c + 1]):
            transition_class[s] = c
    return transition_class


class ArcCounts(NamedTuple):
    """Expected arc counts, summed over the states that share a row of each table of potentials.

    Attributes:
        by_row: The counts for `arc_potentials`, padded [row, symbol + 1].
        by_class: The counts for `class_potentials`, padded [class, symbol + 1].
    """

    by_row: np.ndarray
    by_class: np.ndarray


class ForwardPass:
    """The forward distances of an automaton, from which log Z and expected counts follow.

    Args:
        automaton: The weighted automaton.
        length_counts: N_n, the number of corpus words of each length from 0, [length].

    Attributes:
        packed_automaton: The weighted automaton.
        alpha: The scaled forward distances, [length, state]. Each row sums to 1.
        scale_factors: The factor by which each row of `alpha` was divided, [length].
        log_z: log Z_n, or 0 for a length that no corpus word has, [length].
        backward_initial_weights: N_n / Z_n on the scale of `alpha`. The backward pass multiplies the final
            weights at length n by this, so that one pass covers all lengths, [length].

    Raises:
        UnderflowError: If Z_n underflows for a length that occurs in the corpus.
    """

    def __init__(self, automaton: PackedAutomaton, length_counts: np.ndarray) -> None:
        self.packed_automaton = automaton
        self.alpha, self.scale_factors, final_mass = run_forward_pass(automaton, len(length_counts) - 1)

        is_attested = length_counts > 0
        if not (final_mass[is_attested] > MIN_FINAL_MASS).all():
            raise UnderflowError()
        final_mass[~is_attested] = 1.0

        self._final_mass = final_mass
        self.log_z = np.where(is_attested, np.cumsum(np.log(self.scale_factors)) + np.log(final_mass), 0.0)
        self.backward_initial_weights = length_counts / final_mass

    def compute_expected_arc_counts(self) -> ArcCounts:
        """Return how often each arc is expected to be taken in a corpus with these word lengths."""
        return self._count_arcs(self.packed_automaton, self.alpha)

    def compute_second_order_counts(
        self, feature_automaton: PackedAutomaton
    ) -> tuple[np.ndarray, ArcCounts, ArcCounts]:
        """Compute the expectations that give the covariances of a feature f, which is a sum over arcs.

        Args:
            feature_automaton: The same automaton with each potential multiplied by that arc's value of f.

        Returns:
            The mean of f for each length, [length]; the expected arc counts, with each occurrence weighted
            by the sum of f over the arcs before it; and those counts weighted by the arc's own value of f.
        """
        feature_alpha, feature_final_mass = _run_expectation_forward_pass(
            self.packed_automaton, feature_automaton, self.alpha, self.scale_factors
        )
        means = feature_final_mass / self._final_mass
        prefix_counts = self._count_arcs(self.packed_automaton, feature_alpha)
        same_arc_counts = self._count_arcs(feature_automaton, self.alpha)
        return means, prefix_counts, same_arc_counts

    def _count_arcs(self, counted_automaton: PackedAutomaton, alpha: np.ndarray) -> ArcCounts:
        by_row, by_class = _accumulate_arc_counts(
            self.packed_automaton, counted_automaton, alpha, self.scale_factors, self.backward_initial_weights
        )
        return ArcCounts(by_row, by_class)


@jit
def _has_arcs(class_potentials: np.ndarray, class_index: int, column: int) -> bool:
    """Return whether the vector at `column` is nonzero. With syllables, a third of the vectors are zero."""
    potentials = load_vector(class_potentials, class_index, column)
    # In `compute_second_order_counts`, a potential may be negative.
    return (compare_greater(potentials, 0.0) | compare_greater(-1.0 * potentials, 0.0)) != 0


@jit
def _step_forward(
    automaton: PackedAutomaton, alpha: np.ndarray, class_mass: np.ndarray, next_alpha: np.ndarray
) -> float:
    """Advance the forward distances by one symbol: next_alpha(next(s, b)) += alpha(s) ψ(s, b).

    Args:
        automaton: The weighted automaton.
        alpha: The current forward distances, [state].
        class_mass: Scratch space for the mass that leaves one class, padded [1, symbol + 1].
        next_alpha: The array to add to, [state].

    Returns:
        The mass that ends the word instead: the sum of alpha(s) times the final weight of s.
    """
    class_offsets, next_state, row_index, arc_potentials, class_potentials = automaton
    class_count, symbol_count = next_state.shape

    final_mass = 0.0
    for c in range(class_count):
        for j in range(0, arc_potentials.shape[1], FLOAT64_LANES):
            mass = make_zero_vector(arc_potentials)
            if _has_arcs(class_potentials, c, j):
                for s in range(class_offsets[c], class_offsets[c + 1]):
                    potentials = load_vector(arc_potentials, row_index[np.uint64(s)], j)
                    mass = multiply_add(alpha[np.uint64(s)], potentials, mass)
            store_vector(class_mass, 0, j, mass * load_vector(class_potentials, c, j))
        final_mass += class_mass[0, symbol_count]

        # Missing arcs all have the same target, so adding their zeros would make a chain of dependent writes.
        for b in range(symbol_count):
            if class_mass[0, b]:
                next_alpha[next_state[c, b]] += class_mass[0, b]
    return final_mass


@jit
def run_forward_pass(
    automaton: PackedAutomaton, max_length: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute the scaled forward distances for the lengths 0 ... `max_length`.

    Returns:
        `alpha` [length, state], whose rows sum to 1; `scale_factors` [length], by which the rows were
        divided; and `final_mass` [length], the sum of each row times the final weights. Thus
        Z_n = scale_factors[1] ... scale_factors[n] * final_mass[n].
    """
    state_count = len(automaton.row_index)
    alpha = np.zeros((max_length + 2, state_count))
    scale_factors = np.ones(max_length + 2)
    final_mass = np.zeros(max_length + 1)
    class_mass = allocate_aligned(1, automaton.arc_potentials.shape[1])

    alpha[0, 0] = 1.0
    for t in range(max_length + 1):
        final_mass[t] = _step_forward(automaton, alpha[t], class_mass, alpha[t + 1])
        total_mass = 0.0
        for s in range(state_count):
            total_mass += alpha[t + 1, s]
        scale_factors[t + 1] = total_mass
        inverse_scale = 1 / total_mass
        for s in range(state_count):
            alpha[t + 1, s] *= inverse_scale
    return alpha[:-1], scale_factors[:-1], final_mass


@jit
def _run_expectation_forward_pass(
    automaton: PackedAutomaton,
    feature_automaton: PackedAutomaton,
    alpha: np.ndarray,
    scale_factors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return `alpha` and `final_mass` as `run_forward_pass` does, with each path weighted by its feature sum.

    This is the second component of the forward distance in the expectation semiring (Eisner 2002).
    """
    length_count, state_count = alpha.shape
    feature_alpha = np.zeros((length_count + 1, state_count))
    final_mass = np.zeros(length_count)
    class_mass = allocate_aligned(1, automaton.arc_potentials.shape[1])

    for t in range(length_count):
        for s in range(state_count):
            feature_alpha[t, s] /= scale_factors[t]
        final_mass[t] = _step_forward(automaton, feature_alpha[t], class_mass, feature_alpha[t + 1])
        final_mass[t] += _step_forward(feature_automaton, alpha[t], class_mass, feature_alpha[t + 1])
    return feature_alpha[:-1], final_mass


@jit
def step_backward(
    automaton: PackedAutomaton,
    beta: np.ndarray,
    end_weight: float,
    inverse_scale: float,
    target_beta: np.ndarray,
) -> None:
    """Extend the backward distances by one symbol: beta(s) = inverse_scale Σ_b ψ(s, b) beta(next(s, b)).

    Args:
        automaton: The weighted automaton.
        beta: The backward distances, which are updated in place, [state].
        end_weight: The value of beta after the end of the word, which the sum includes as a last symbol.
        inverse_scale: The reciprocal of this position's scale factor.
        target_beta: Receives the previous beta of each arc's target, padded [class, symbol + 1].
    """
    class_offsets, next_state, row_index, arc_potentials, class_potentials = automaton
    class_count, symbol_count = next_state.shape
    width = arc_potentials.shape[1]

    for c in range(class_count):
        for b in range(symbol_count):
            target_beta[c, b] = beta[next_state[c, b]]
        target_beta[c, symbol_count] = end_weight

    for c in range(class_count):
        for s in range(class_offsets[c], class_offsets[c + 1]):
            mass = make_zero_vector(arc_potentials)
            for j in range(0, width, FLOAT64_LANES):
                class_terms = load_vector(target_beta, c, j) * load_vector(class_potentials, c, j)
                potentials = load_vector(arc_potentials, row_index[np.uint64(s)], j)
                mass = multiply_add(potentials, class_terms, mass)
            beta[np.uint64(s)] = inverse_scale * sum_lanes(mass)


@jit
def _accumulate_arc_counts(
    automaton: PackedAutomaton,
    counted_automaton: PackedAutomaton,
    alpha: np.ndarray,
    scale_factors: np.ndarray,
    end_weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Run the backward pass, and compute count(s, b) = Σ_t alpha_t(s) ψ(s, b) beta_{t+1}(next(s, b)).

    Args:
        automaton: The automaton whose backward distances are beta.
        counted_automaton: The automaton that supplies ψ in the formula. It has the same states and arcs.
        alpha: Forward distances, [length, state].
        scale_factors: See `ForwardPass`, [length].
        end_weights: `ForwardPass.backward_initial_weights`, [length].

    Returns:
        The fields of `ArcCounts`.
    """
    class_offsets, next_state, row_index, arc_potentials, class_potentials = counted_automaton
    class_count = len(next_state)
    width = arc_potentials.shape[1]
    row_counts = allocate_aligned(len(arc_potentials), width)
    class_counts = allocate_aligned(class_count, width)
    beta = np.zeros(len(row_index))
    # This has one block of `class_count` rows for each position of the current batch.
    target_beta = allocate_aligned(POSITION_BATCH_SIZE * class_count, width)

    for t in range(len(end_weights) - 1, -1, -1):
        block_start = t % POSITION_BATCH_SIZE * class_count
        block = target_beta[block_start : block_start + class_count]
        step_backward(automaton, beta, end_weights[t], 1 / scale_factors[t], block)
        if block_start:  # The batch is not complete yet.
            continue

        batch_size = min(POSITION_BATCH_SIZE, len(end_weights) - t)
        for c in range(class_count):
            for s in range(class_offsets[c], class_offsets[c + 1]):
                row = row_index[np.uint64(s)]
                for j in range(0, width, FLOAT64_LANES):
                    if not _has_arcs(class_potentials, c, j):
                        continue
                    counts = make_zero_vector(arc_potentials)
                    for k in range(batch_size):
                        betas = load_vector(target_beta, k * class_count + c, j)
                        counts = multiply_add(alpha[np.uint64(t + k), np.uint64(s)], betas, counts)
                    counts *= load_vector(arc_potentials, row, j) * load_vector(class_potentials, c, j)
                    store_vector(row_counts, row, j, load_vector(row_counts, row, j) + counts)
                    store_vector(class_counts, c, j, load_vector(class_counts, c, j) + counts)
    return row_counts, class_counts


@jit
def step_backward_with_counts(
    automaton: PackedAutomaton,
    violations: np.ndarray,
    beta: np.ndarray,
    violation_beta: np.ndarray,
    scratch: np.ndarray,
    inverse_scale: float,
) -> float:
    """Extend the backward distances in the expectation semiring (Eisner 2002) by one symbol, in place.

    With s' = next(s, b), and v(s, b) for the violations on the arc::

        beta(s)           = inverse_scale Σ_b ψ(s, b) beta(s')
        violation_beta(s) = inverse_scale Σ_b ψ(s, b) (violation_beta(s') + v(s, b) beta(s'))

    Args:
        automaton: The weighted automaton.
        violations: One constraint's violations on each arc, padded [class, symbol + 1].
        beta: The total weight of the suffixes from each state, [state].
        violation_beta: The same, with each suffix multiplied by its violations, [state].
        scratch: Scratch space, initially zero, padded [2 * class, symbol + 1].
        inverse_scale: The factor by which to rescale the results.

    Returns:
        The sum of the new `beta`.
    """
    class_offsets, next_state, row_index, arc_potentials, class_potentials = automaton
    class_count, symbol_count = next_state.shape
    width = arc_potentials.shape[1]

    # For class c, row 2c of `scratch` has the terms for `beta`, and row 2c + 1 those for `violation_beta`.
    for c in range(class_count):
        for b in range(symbol_count):
            target_beta = beta[next_state[c, b]]
            target_violation_beta = violation_beta[next_state[c, b]]
            scratch[2 * c, b] = target_beta
            scratch[2 * c + 1, b] = target_violation_beta

    total_mass = 0.0
    for c in range(class_count):
        for j in range(0, width, FLOAT64_LANES):
            factors = inverse_scale * load_vector(class_potentials, c, j)
            terms = load_vector(scratch, 2 * c, j)
            violation_terms = load_vector(scratch, 2 * c + 1, j)
            violation_terms = multiply_add(terms, load_vector(violations, c, j), violation_terms)
            store_vector(scratch, 2 * c + 1, j, factors * violation_terms)
            store_vector(scratch, 2 * c, j, factors * terms)

        for s in range(class_offsets[c], class_offsets[c + 1]):
            mass = make_zero_vector(arc_potentials)
            violation_mass = make_zero_vector(arc_potentials)
            for j in range(0, width, FLOAT64_LANES):
                potentials = load_vector(arc_potentials, row_index[np.uint64(s)], j)
                mass = multiply_add(potentials, load_vector(scratch, 2 * c, j), mass)
                violation_mass = multiply_add(potentials, load_vector(scratch, 2 * c + 1, j), violation_mass)
            beta[np.uint64(s)] = sum_lanes(mass)
            violation_beta[np.uint64(s)] = sum_lanes(violation_mass)
            total_mass += beta[np.uint64(s)]
    return total_mass

"""This module computes exact gains, by shortest distance over the grammar intersected with each candidate.

The entry point is `compute_exact_gains`, which maximizes this concave function over w ≥ 0:

    gain(w) = -w O - N log Σ_n (N_n / N) Z_n(w) / Z_n - w² / (2 sigma2)

N_n of the corpus's N words have length n. Z_n is the grammar's partition function for that length, and Z_n(w)
is the same with the candidate added at weight w. The derivative is E(w) - O - w / sigma2, where E(w) is the
candidate's expected count at weight w.
"""

from typing import Any, NamedTuple

import numpy as np

from fstphon.compiled.jit import jit
from fstphon.compiled.layout import FLOAT64_LANES
from fstphon.compiled.vectors import allocate_aligned, load_vector, store_vector
from fstphon.learning.candidates.index import CandidateIndex
from fstphon.learning.candidates.template import SchemaTemplate
from fstphon.learning.gain.upper_bound import EXTRA_HISTOGRAM_BINS, bound_remaining_gain
from fstphon.shortest_distance.dfa_intersection import intersect_with_dfa
from fstphon.shortest_distance.forward_backward import PackedAutomaton, step_backward_with_counts

# Gains whose relative difference is within this are tied.
TIE_TOLERANCE = 1e-9
# Rounding changes a gain by at most this much for each word of the corpus.
ROUNDING_ERROR_PER_WORD = 5e-14
# Maximization ends when the gain, or else the weight, is known to this relative precision.
GAIN_TOLERANCE = 1e-4 * TIE_TOLERANCE
WEIGHT_TOLERANCE = 1e-13
MAX_ITERATIONS = 200
MAX_SECANT_ITERATIONS = 20

# These are the possible outcomes for a candidate.
STATUS_PRUNED = 0  # Its gain is proved to be below the threshold.
STATUS_CONVERGED = 1
STATUS_TOO_LARGE = 2  # Its intersection with the grammar has too many states.
STATUS_NOT_CONVERGED = 3


class LengthBands(NamedTuple):
    """The corpus's word lengths, grouped into a few *bands* of consecutive lengths.

    Attributes:
        word_count: N, the number of words.
        length_proportions: [length] N_n / N.
        band_index: [length] The band that each length belongs to.
        band_word_counts: [band] The number of words in each band.
    """

    word_count: float
    length_proportions: np.ndarray
    band_index: np.ndarray
    band_word_counts: np.ndarray


class CurrentGrammar(NamedTuple):
    """The grammar that candidates would be added to, in the form that the kernels take.

    Attributes:
        packed_automaton: The grammar's weighted automaton.
        log_z: [length] log Z_n.
        length_bands: The corpus's word lengths.
        sigma2: The variance of the prior on weights.
        max_states: The maximum number of states in the automaton's intersection with a candidate.
    """

    packed_automaton: PackedAutomaton
    log_z: np.ndarray
    length_bands: LengthBands
    sigma2: float
    max_states: int


@jit
def subtract_rounding_margin(gain: Any, word_count: float) -> Any:
    """Return a value such that a bound below it can neither exceed nor tie `gain`, despite rounding error."""
    return gain * (1 - 100 * TIE_TOLERANCE) - 2 * ROUNDING_ERROR_PER_WORD * word_count


@jit
def intersect_with_candidate(
    grammar: CurrentGrammar,
    candidate_index: CandidateIndex,
    template: SchemaTemplate,
    class_indices: np.ndarray,
) -> tuple[PackedAutomaton, np.ndarray]:
    """Intersect the grammar's automaton with that of the candidate whose classes are `class_indices`.

    Returns:
        The product automaton, with the grammar's weights; and the candidate's violations, 0 or 1, on its arcs
        [transition class, padded symbol + 1]. The column after the symbols is for the end of the word. If the
        product would exceed `grammar.max_states`, the violations have no rows.
    """
    tier_symbol = candidate_index.tier_symbol
    class_membership = candidate_index.class_membership
    class_positions = template.class_positions
    symbol_count = len(tier_symbol)
    state_count = len(template.transition_class)
    row_count = len(template.violation_rows)
    width = grammar.packed_automaton.arc_potentials.shape[1]

    # The candidate's automaton has one column of the template for each symbol.
    next_state = np.empty((state_count, symbol_count), np.uint32)
    violation_rows = allocate_aligned(row_count, width)
    for symbol in range(symbol_count):
        column = symbol
        if tier_symbol[symbol] >= 0:
            for k in range(len(class_positions)):
                is_member = class_membership[class_indices[class_positions[k]], tier_symbol[symbol]]
                column += (symbol_count << k) * int(is_member)
        for state in range(state_count):
            next_state[state, symbol] = template.next_state[template.transition_class[state], column]
        for row in range(row_count):
            violation_rows[row, symbol] = template.violation_rows[row, column]
            violation_rows[row, symbol_count] = template.violation_rows[row, -1]

    product, _, candidate_states = intersect_with_dfa(
        grammar.packed_automaton, next_state, np.uint32(0), grammar.max_states
    )
    arc_violations = allocate_aligned(len(candidate_states), width)
    for transition_class in range(len(candidate_states)):
        row_index = template.violation_row_index[candidate_states[transition_class]]
        for j in range(0, width, FLOAT64_LANES):
            store_vector(arc_violations, transition_class, j, load_vector(violation_rows, row_index, j))
    return product, arc_violations


@jit
def apply_candidate_weight(
    product: PackedAutomaton, arc_violations: np.ndarray, weight: float
) -> PackedAutomaton:
    """Return `product` with each violating arc multiplied by exp(-weight). See `intersect_with_candidate`."""
    class_count, width = arc_violations.shape
    class_potentials = allocate_aligned(class_count, width)
    factor = np.exp(-weight)
    for transition_class in range(class_count):
        for j in range(0, width, FLOAT64_LANES):
            violations = load_vector(arc_violations, transition_class, j)
            potentials = load_vector(product.class_potentials, transition_class, j)
            potentials = potentials * (1 - violations + violations * factor)
            store_vector(class_potentials, transition_class, j, potentials)
    return PackedAutomaton(
        product.class_offsets, product.next_state, product.row_index, product.arc_potentials, class_potentials
    )


@jit
def compute_gain_at_weight(
    grammar: CurrentGrammar,
    product: PackedAutomaton,
    arc_violations: np.ndarray,
    observed: float,
    expected_by_band: np.ndarray,
    weight: float,
    threshold: float,
) -> tuple[float, float]:
    """Compute gain(w) and E(w) for one candidate by a backward pass, which stops if it can be pruned.

    Step n of the pass gives Z_n(w). After each band of lengths, the gain at any weight is bounded as in
    `upper_bound`. The groups for that are the lengths that the pass has reached, and the bands that it has
    not. Most candidates are thus pruned before the pass reaches the long words.

    Args:
        grammar: The current grammar.
        product: The first result of `intersect_with_candidate`.
        arc_violations: The second result of `intersect_with_candidate`.
        observed: O, the candidate's count in the corpus.
        expected_by_band: [band] The candidate's expected count at weight 0.
        weight: The weight w.
        threshold: The gain below which the candidate is pruned, or -inf.

    Returns:
        gain(w) and E(w); or (-inf, 0) if the gain at every weight is below `threshold`.
    """
    word_count, length_proportions, band_index, band_word_counts = grammar.length_bands
    length_count = len(band_index)

    # Group n is length n, and group `length_count + k` is band k. A group's mass is its term of
    # Σ (N_n / N) Z_n(w) / Z_n. The bands start with the masses and means of their two-point distributions.
    group_count = length_count + len(band_word_counts)
    group_log_masses = np.full(group_count, -np.inf)
    group_proportions = np.zeros(group_count)
    group_means = np.zeros(group_count)
    factor = np.exp(-weight)
    for band in range(len(band_word_counts)):
        mean = expected_by_band[band] / band_word_counts[band]
        floor = np.floor(mean)
        normalizer = 1 - (mean - floor) * (1 - factor)
        band_proportion = band_word_counts[band] / word_count
        group_log_masses[length_count + band] = np.log(band_proportion * normalizer) - weight * floor
        group_means[length_count + band] = floor + (mean - floor) * factor / normalizer

    # After step n, `beta` [state] is the scaled weight of all suffixes of length n from each state, and
    # `beta_counts` is the same sum with each suffix multiplied by its violations.
    automaton = apply_candidate_weight(product, arc_violations, weight)
    end_column = product.next_state.shape[1]
    beta = np.zeros(len(automaton.row_index))
    beta_counts = np.zeros(len(automaton.row_index))
    scratch = allocate_aligned(2 * len(arc_violations), arc_violations.shape[1])
    scale = 0.0
    class_offsets = automaton.class_offsets
    for transition_class in range(len(arc_violations)):
        class_potential = automaton.class_potentials[transition_class, end_column]
        for state in range(class_offsets[transition_class], class_offsets[transition_class + 1]):
            beta[state] = automaton.arc_potentials[automaton.row_index[state], end_column] * class_potential
            beta_counts[state] = beta[state] * arc_violations[transition_class, end_column]
            scale += beta[state]

    histogram = np.zeros(length_count + EXTRA_HISTOGRAM_BINS)
    log_scale = 0.0
    gain = 0.0
    expected = 0.0
    for n in range(1, length_count):
        log_scale += np.log(scale)
        scale = step_backward_with_counts(automaton, arc_violations, beta, beta_counts, scratch, 1 / scale)
        # State 0 is the start state.
        if length_proportions[n] and beta[0]:
            group_log_masses[n] = np.log(length_proportions[n] * beta[0]) + log_scale - grammar.log_z[n]
            group_means[n] = beta_counts[0] / beta[0]
        if n < length_count - 1 and band_index[n + 1] == band_index[n]:
            continue

        # The band is complete, so its exact lengths replace its two-point distribution.
        group_log_masses[length_count + band_index[n]] = -np.inf
        max_log_mass = -np.inf
        for log_mass in group_log_masses:
            max_log_mass = max(max_log_mass, log_mass)
        total_mass = 0.0
        for group in range(group_count):
            group_proportions[group] = np.exp(group_log_masses[group] - max_log_mass)
            total_mass += group_proportions[group]
        expected = 0.0
        for group in range(group_count):
            group_proportions[group] /= total_mass
            expected += word_count * group_proportions[group] * group_means[group]

        log_total_mass = max_log_mass + np.log(total_mass)
        gain = -weight * observed - word_count * log_total_mass - weight * weight / (2 * grammar.sigma2)
        remaining_gain, _ = bound_remaining_gain(
            group_proportions, group_means, weight, observed, word_count, grammar.sigma2, histogram
        )
        if gain + remaining_gain < threshold:
            return -np.inf, 0.0
    return gain, expected


@jit
def _maximize_gain(
    grammar: CurrentGrammar,
    product: PackedAutomaton,
    arc_violations: np.ndarray,
    observed: float,
    expected_by_band: np.ndarray,
    weight: float,
    min_gain: float,
    discount: float,
    best_score: np.ndarray,
) -> tuple[int, float, float]:
    """Return one candidate's status, gain and weight, by a bracketed secant method from `weight`."""
    sigma2 = grammar.sigma2
    word_count = grammar.length_bands.word_count
    previous_weight = 0.0
    previous_expected = 0.0
    for band_expected in expected_by_band:
        previous_expected += band_expected
    # E(w) decreases, so the derivative is negative beyond this bracket.
    min_weight = 0.0
    max_weight = (previous_expected - observed) * sigma2

    for iteration in range(MAX_ITERATIONS):
        threshold = subtract_rounding_margin(max(min_gain, best_score[0] / discount), word_count)
        gain, expected = compute_gain_at_weight(
            grammar, product, arc_violations, observed, expected_by_band, weight, threshold
        )
        if gain == -np.inf:
            return STATUS_PRUNED, 0.0, weight

        gradient = expected - observed - weight / sigma2
        if gradient > 0:
            min_weight = weight
        else:
            max_weight = weight
        # The prior gives a curvature of at least 1 / sigma2, so the maximum is at most this far above.
        max_shortfall = gradient * gradient * sigma2 / 2
        if max_shortfall <= GAIN_TOLERANCE * gain or max_weight - min_weight <= WEIGHT_TOLERANCE * max_weight:
            if gain >= min_gain:
                return STATUS_CONVERGED, gain, weight
            return STATUS_PRUNED, 0.0, weight

        # Solve log E(w) = log(O + w / sigma2), because log E(w) is nearly linear in w.
        decay_rate = np.log(previous_expected / expected) / (weight - previous_weight)
        target = observed + weight / sigma2
        previous_weight = weight
        previous_expected = expected
        weight += np.log(expected / target) / (decay_rate + 1 / (sigma2 * target))
        # The secant method can converge arbitrarily slowly, and bisection cannot.
        if iteration >= MAX_SECANT_ITERATIONS or not min_weight < weight < max_weight:
            weight = min((min_weight + max_weight) / 2, 2 * min_weight + 1)
    return STATUS_NOT_CONVERGED, 0.0, weight


@jit
def compute_exact_gains(
    grammar: CurrentGrammar,
    candidate_index: CandidateIndex,
    template: SchemaTemplate,
    class_indices: np.ndarray,
    observed: np.ndarray,
    expected_by_band: np.ndarray,
    gain_bounds: np.ndarray,
    initial_weights: np.ndarray,
    min_gains: np.ndarray,
    discounts: np.ndarray,
    best_score: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute the gains of candidates that share a template, pruning those that cannot be selected.

    Args:
        grammar: The current grammar.
        candidate_index: The index of the candidates' space.
        template: The candidates' template.
        class_indices: [candidate, position]
        observed: [candidate] The count in the corpus.
        expected_by_band: [candidate, band] The expected count at weight 0.
        gain_bounds: [candidate] An upper bound on the gain.
        initial_weights: [candidate] The weight at which maximization starts.
        min_gains: [candidate] The gain that the stopping rule requires.
        discounts: [candidate] The factor that converts the gain to a selection score.
        best_score: [1] The greatest selection score so far, which is updated in place. Threads share it
            without a lock: it decides only which candidates are pruned, so no gain depends on their timing.

    Returns:
        The status, the gain and the weight [candidate]. A gain is valid only with `STATUS_CONVERGED`.
    """
    candidate_count = len(class_indices)
    word_count = grammar.length_bands.word_count
    statuses = np.full(candidate_count, STATUS_PRUNED)
    gains = np.zeros(candidate_count)
    weights = np.zeros(candidate_count)
    for i in range(candidate_count):
        required_gain = max(min_gains[i], best_score[0] / discounts[i])
        if gain_bounds[i] < subtract_rounding_margin(required_gain, word_count):
            continue

        product, arc_violations = intersect_with_candidate(
            grammar, candidate_index, template, class_indices[i]
        )
        if not len(arc_violations):
            statuses[i] = STATUS_TOO_LARGE
            continue

        statuses[i], gains[i], weights[i] = _maximize_gain(
            grammar,
            product,
            arc_violations,
            observed[i],
            expected_by_band[i],
            initial_weights[i],
            min_gains[i],
            discounts[i],
            best_score,
        )
        best_score[0] = max(best_score[0], gains[i] * discounts[i])
    return statuses, gains, weights

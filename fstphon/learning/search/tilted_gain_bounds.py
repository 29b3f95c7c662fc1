"""This module bounds many gains at once by exponential tilting, where `gain.upper_bound` is too loose.

That happens when candidates are violated several times in a word, as in long words. The entry point is
`compute_tilted_bounds`. Let P be the grammar's distribution over words, Q any other distribution, and E_Q a
candidate's expected count in N words from Q. Then

    gain ≤ N KL(Q ‖ P) + sigma2 max(E_Q - O, 0)² / 2

because -N log mean_P(exp(-w C)) ≤ N KL(Q ‖ P) + w E_Q by Jensen's inequality, and the second term is the
maximum over w ≥ 0 of what remains of the gain, w (E_Q - O) - w² / (2 sigma2).

Q is P *tilted* against one candidate, the *pivot*: the grammar with the pivot added at some weight. That is
chosen to put N KL(Q ‖ P) just below the gain that is required. Candidates that resemble the pivot then have
E_Q ≤ O, so their bounds are below that gain too. One table of expected n-grams gives every E_Q.
"""

from typing import NamedTuple

import numpy as np

from fstphon.core.errors import LimitError, UnderflowError
from fstphon.learning.candidates.batch import CandidateBatch
from fstphon.learning.candidates.match_counting import count_matches
from fstphon.learning.gain import exact_gain
from fstphon.learning.search.candidate_search import CandidateSearch
from fstphon.learning.tier_ngrams import ExpectedNgrams
from fstphon.shortest_distance.forward_backward import ForwardPass, PackedAutomaton

# The divergence aims at this proportion of the required gain, and is accepted above the second.
TARGET_GAIN_RATIO = 0.96
MIN_ACCEPTED_GAIN_RATIO = TARGET_GAIN_RATIO**3
MAX_TILT_ATTEMPTS = 4
MAX_INITIAL_WEIGHT = 1.0
# One attempt multiplies the weight by at most this.
MAX_WEIGHT_GROWTH = 3.0


class _Tilt(NamedTuple):
    weight: float
    divergence: float  # N KL(Q ‖ P)


def compute_tilted_bounds(
    search: CandidateSearch, candidates: CandidateBatch, pivot_index: int, required_gain: float
) -> np.ndarray:
    """Bound each candidate's gain by tilting against the candidate at `pivot_index`.

    Args:
        search: The search of the current grammar.
        candidates: The candidates, with their counts.
        pivot_index: The index of the pivot in `candidates`.
        required_gain: The gain that the bounds should fall below. They are valid whatever its value.

    Returns:
        The bounds [candidate]. They are infinite if no tilt is found or its automaton is too large.
    """
    space = candidates.space
    grammar = search.current_grammar
    infinite_bounds = np.full(len(candidates), np.inf)

    template = search.gain_evaluator.get_validated_template(candidates, pivot_index)
    if template is None:
        return infinite_bounds
    product, arc_violations = exact_gain.intersect_with_candidate(
        grammar, space.candidate_index, template, candidates.class_indices[pivot_index]
    )
    if not len(arc_violations):
        return infinite_bounds
    tilt = _find_tilt(
        grammar, product, arc_violations, candidates.expected_by_band[pivot_index], required_gain
    )
    if tilt is None:
        return infinite_bounds

    tilted_automaton = exact_gain.apply_candidate_weight(product, arc_violations, tilt.weight)
    try:
        tilted_counts = _compute_tilted_counts(search, candidates, tilted_automaton)
    except (LimitError, UnderflowError):
        return infinite_bounds
    return tilt.divergence + grammar.sigma2 * np.maximum(tilted_counts - candidates.observed, 0) ** 2 / 2


def _find_tilt(
    grammar: exact_gain.CurrentGrammar,
    product: PackedAutomaton,
    arc_violations: np.ndarray,
    expected_by_band: np.ndarray,
    required_gain: float,
) -> _Tilt | None:
    """Find a weight for the pivot at which the divergence is below `required_gain`, and preferably close."""
    tilt = None
    # For a Poisson count and a small weight w, the divergence is about E w² / 2.
    weight = min(np.sqrt(2 * required_gain / expected_by_band.sum()), MAX_INITIAL_WEIGHT)
    for _ in range(MAX_TILT_ATTEMPTS):
        # With O = 0, gain(w) is N KL(Q ‖ P) + w E_Q - w² / (2 sigma2).
        gain, tilted_count = exact_gain.compute_gain_at_weight(
            grammar, product, arc_violations, 0.0, expected_by_band, weight, -np.inf
        )
        divergence = gain + weight**2 / (2 * grammar.sigma2) - weight * tilted_count
        if not divergence > 0:  # This includes NaN.
            break
        if divergence < required_gain:
            tilt = _Tilt(weight, divergence)
            if divergence > MIN_ACCEPTED_GAIN_RATIO * required_gain:
                break
        weight *= min(np.sqrt(TARGET_GAIN_RATIO * required_gain / divergence), MAX_WEIGHT_GROWTH)
    return tilt


def _compute_tilted_counts(
    search: CandidateSearch, candidates: CandidateBatch, tilted_automaton: PackedAutomaton
) -> np.ndarray:
    """Return each candidate's E_Q, where `tilted_automaton` defines Q."""
    grammar = search.current_grammar
    length_proportions = grammar.length_bands.length_proportions
    forward_pass = ForwardPass(tilted_automaton, search.word_count * length_proportions)

    # Tilting also changes the distribution of lengths, in favor of those that violate the pivot less.
    z_ratios = np.exp(forward_pass.log_z - grammar.log_z)
    initial_weights = forward_pass.backward_initial_weights * z_ratios / (length_proportions @ z_ratios)

    space = candidates.space
    expected_ngrams = ExpectedNgrams(
        space.symbols, forward_pass, initial_weights[None], search.context.workers
    )
    table = expected_ngrams.get_table(space.scope)
    counts = count_matches(space.candidate_index, candidates.schema_indices, candidates.class_indices, table)
    return counts[:, 0]

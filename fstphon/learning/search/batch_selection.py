"""This module selects several constraints from one scan, which speeds up the learning of large grammars.

The entry point is `select_constraint_batch`. The scan supplies a *pool* of good candidates, which are taken
greedily by an approximate gain. After each, the expected n-gram counts are reduced roughly as adding it would
reduce them, so that the next is not a near duplicate. Only the selection is approximate: every step records
its exact gain, and all the weights are then refitted.
"""

from collections.abc import Sequence

import numpy as np

from fstphon.compiled.jit import jit
from fstphon.compiled.layout import FLOAT64_LANES, copy_aligned
from fstphon.compiled.vectors import load_vector, make_zero_vector, store_vector, sum_lanes
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.candidates.batch import CandidateBatch
from fstphon.learning.candidates.index import CandidateIndex
from fstphon.learning.candidates.match_counting import count_matches, find_matching_rows
from fstphon.learning.gain.exact_gain import TIE_TOLERANCE
from fstphon.learning.search.candidate_search import (
    EQUAL_COUNT_TOLERANCE,
    CandidateSearch,
    select_best_candidate,
)
from fstphon.model.training import InductionStep

POISSON_NEWTON_ITERATIONS = 3
# The first estimate of a weight adds this proportion of E to O, so that it stays moderate when O is 0.
INITIAL_WEIGHT_SMOOTHING = 1e-3
# This is added to a count that may be zero before dividing by it.
COUNT_EPSILON = 1e-300


def select_constraint_batch(
    search: CandidateSearch, history: Sequence[InductionStep], max_count: int
) -> list[InductionStep]:
    """Select up to `max_count` constraints from one scan.

    Args:
        search: The search of the current grammar, which must have `use_length_bands=False`.
        history: The steps so far, whose recent gains set the threshold for the pool. It must not be empty.
        max_count: The maximum number of steps to return.

    Returns:
        The steps, best first. There may be none even though some candidate passes the stopping rule.
    """
    recent_gain = float(np.median([step.gain for step in history[-max_count:]]))
    thresholds = search.build_thresholds(HYPERPARAMETERS.pool_gain_ratio * recent_gain)
    thresholds = thresholds._replace(word_count=np.inf, best_only=True)
    scanned_batches = []
    for batches in search.scan_candidates(thresholds, search.drop_duplicates):
        scanned_batches += batches

    # Each item is a batch of one candidate.
    selections = []
    for pool in CandidateBatch.concatenate_by_space(scanned_batches):
        selections += _select_from_pool(search, pool, max_count)
    if not selections:
        return []

    selections.sort(key=lambda selection: -_round_gains(selection.gain)[0])
    min_gain = HYPERPARAMETERS.min_batch_gain_ratio * selections[0].gain[0]
    selections = [selection for selection in selections[:max_count] if selection.gain[0] >= min_gain]

    # Each space has its own table, so equivalent constraints may have been selected in several.
    distinct_steps: list[InductionStep] = []
    for step in _build_exact_steps(search, selections):
        if not any(search.is_duplicate_step(step, earlier_step) for earlier_step in distinct_steps):
            distinct_steps.append(step)
    return distinct_steps


def _select_from_pool(search: CandidateSearch, pool: CandidateBatch, max_count: int) -> list[CandidateBatch]:
    """Select greedily within one space. Each result has one candidate, with its gain when it was selected."""
    sigma2 = search.settings.sigma2
    expected = pool.expected
    gains = _compute_poisson_gains(pool.observed, expected, sigma2)
    order = np.argsort(-_round_gains(gains), kind="stable")
    pool = pool.replace_gains(gains)[order]
    expected = expected[order]

    selected_indices, selected_gains = _select_greedily(
        pool.space.candidate_index,
        pool.schema_indices,
        pool.class_indices,
        pool.observed,
        pool.gain.copy(),
        copy_aligned(search.get_expected_table(pool.space)),
        sigma2,
        max_count,
        search.get_min_gains(pool),
        HYPERPARAMETERS.min_batch_gain_ratio,
    )

    selections = []
    for index, gain in zip(selected_indices, selected_gains):
        # The kernel cannot distinguish candidates with equal counts, so the usual tie-break decides.
        has_equal_expected = np.abs(expected - expected[index]) <= EQUAL_COUNT_TOLERANCE * expected[index]
        has_equal_observed = pool.observed == pool.observed[index]
        best = select_best_candidate(
            [pool[has_equal_expected & has_equal_observed]], lambda batch: batch.gain
        )
        selections.append(best.replace_gains(np.array([gain])))
    return selections


def _build_exact_steps(search: CandidateSearch, selections: list[CandidateBatch]) -> list[InductionStep]:
    """Return steps in the order of `selections`, omitting those whose exact gains fail the stopping rule."""
    rank_by_key = {selection.get_key(0): rank for rank, selection in enumerate(selections)}
    steps_by_rank = {}
    for candidates in CandidateBatch.concatenate_by_space(selections):
        evaluated = search.compute_exact_gains(search.compute_gain_bounds(candidates))
        for index in range(len(evaluated)):
            steps_by_rank[rank_by_key[evaluated.get_key(index)]] = search.build_step(evaluated, index)
    return [steps_by_rank[rank] for rank in sorted(steps_by_rank)]


def _round_gains(gains: np.ndarray) -> np.ndarray:
    """Drop the digits that differ between processors, so that they do not affect any order."""
    return gains.astype(np.float32)


@jit
def _compute_poisson_gain(observed: float, expected: float, sigma2: float) -> tuple[float, float]:
    """Return a Poisson count's gain, the maximum of -w O + E (1 - exp(-w)) - w² / (2 sigma2), and its w."""
    if expected <= observed:
        return 0.0, 0.0

    weight = np.log1p((expected - observed) / (observed + 1 / sigma2 + INITIAL_WEIGHT_SMOOTHING * expected))
    for _ in range(POISSON_NEWTON_ITERATIONS):
        expected_at_weight = expected * np.exp(-weight)
        weight += (expected_at_weight - observed - weight / sigma2) / (expected_at_weight + 1 / sigma2)
    gain = -weight * observed - expected * np.expm1(-weight) - weight * weight / (2 * sigma2)
    return gain, weight


@jit
def _compute_poisson_gains(observed: np.ndarray, expected: np.ndarray, sigma2: float) -> np.ndarray:
    """Return the Poisson gains [candidate] for the counts `observed` and `expected` [candidate]."""
    gains = np.zeros(len(observed))
    for i in range(len(observed)):
        gains[i] = _compute_poisson_gain(observed[i], expected[i], sigma2)[0]
    return gains


@jit
def _select_greedily(
    candidate_index: CandidateIndex,
    schema_indices: np.ndarray,
    class_indices: np.ndarray,
    observed: np.ndarray,
    gains: np.ndarray,
    table: np.ndarray,
    sigma2: float,
    max_count: int,
    min_gains: np.ndarray,
    min_gain_ratio: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Repeatedly select the candidate with the greatest Poisson gain, and apply its weight to `table`.

    Evaluation is lazy. Gains seldom increase, so a candidate is recounted only if its last gain would win.

    Args:
        candidate_index: The index of the candidates' space.
        schema_indices: [candidate]
        class_indices: [candidate, position]
        observed: [candidate] The counts in the corpus.
        gains: [candidate] The Poisson gains under `table`. It is overwritten.
        table: The n-gram table of expected counts. It is overwritten.
        sigma2: The variance of the prior on weights.
        max_count: The maximum number of candidates to select.
        min_gains: [candidate] The gain that the stopping rule requires.
        min_gain_ratio: Every selection must exceed this proportion of the first one's gain.

    Returns:
        The indices [selection] of the selected candidates, and their gains [selection] when selected.
    """
    selected_indices = np.zeros(max_count, np.int64)
    selected_gains = np.zeros(max_count)
    for count in range(max_count):
        best_index = -1
        best_weight = 0.0
        best_gain = min_gain_ratio * selected_gains[0]
        for i in range(len(gains)):
            required_gain = max(min_gains[i], best_gain * (1 + TIE_TOLERANCE))
            if gains[i] > required_gain:
                counts = count_matches(
                    candidate_index, schema_indices[i : i + 1], class_indices[i : i + 1], table
                )
                gains[i], weight = _compute_poisson_gain(observed[i], counts[0, 0], sigma2)
                if gains[i] > required_gain:
                    best_index = i
                    best_weight = weight
                    best_gain = gains[i]
        if best_index < 0:
            return selected_indices[:count], selected_gains[:count]

        selected_indices[count] = best_index
        selected_gains[count] = best_gain
        gains[best_index] = 0.0
        _apply_weight_to_ngrams(
            candidate_index, schema_indices[best_index], class_indices[best_index], best_weight, table
        )
    return selected_indices, selected_gains


@jit
def _apply_weight_to_ngrams(
    candidate_index: CandidateIndex,
    schema_index: int,
    class_indices: np.ndarray,
    weight: float,
    table: np.ndarray,
) -> None:
    """Update expected n-gram counts in place, to approximate adding one candidate to the grammar.

    The n-grams that match are multiplied by exp(-weight). An n-gram that overlaps those by n - 1 symbols, on
    either side, loses the same proportion as that (n - 1)-gram does. The table is then rescaled to its total.

    Args:
        candidate_index: The index of the candidate's space.
        schema_index: The candidate's schema.
        class_indices: [position] The candidate's classes.
        weight: The candidate's weight.
        table: [S^(n - 1), padded S] The n-gram table, where S is the number of tier symbols.
    """
    symbol_count = candidate_index.relation_class.shape[1]
    boundary = symbol_count - 1
    width = table.shape[1]
    last_position = len(class_indices) - 1

    # Tables of (n - 1)-grams have the same layout. The suffixes of the n-grams in `row` are in the row
    # `row % short_row_count`, and their common prefix is at [row // symbol_count, row % symbol_count].
    short_row_count = len(table) // symbol_count
    short_counts = np.zeros((short_row_count, width))
    for row in range(len(table)):
        suffix_row = row % short_row_count
        for j in range(0, width, FLOAT64_LANES):
            counts = load_vector(short_counts, suffix_row, j) + load_vector(table, row, j)
            store_vector(short_counts, suffix_row, j, counts)

    # Reduce the matching n-grams, and record the losses by prefix and by suffix.
    prefix_losses = np.zeros((short_row_count, width))
    suffix_losses = np.zeros((short_row_count, width))
    rows = np.empty(2 * len(table) + 1, np.uint32)
    relation_row_indices = np.empty(2 * len(table) + 1, np.uint32)
    match_count = find_matching_rows(
        candidate_index, schema_index, class_indices, np.int64(0), rows, relation_row_indices
    )
    lost_proportion = -np.expm1(-weight)
    for i in range(match_count):
        matching_row = int(rows[i])
        suffix_row = matching_row % short_row_count
        for j in range(0, width, FLOAT64_LANES):
            counts = load_vector(table, matching_row, j)
            is_member = load_vector(candidate_index.class_membership, class_indices[last_position], j)
            losses = lost_proportion * counts * is_member
            if candidate_index.second_linked[schema_index] == last_position:
                losses *= load_vector(candidate_index.relation_rows, relation_row_indices[i], j)
            store_vector(table, matching_row, j, counts - losses)
            store_vector(suffix_losses, suffix_row, j, load_vector(suffix_losses, suffix_row, j) + losses)
            prefix_losses[matching_row // symbol_count, matching_row % symbol_count] += sum_lanes(losses)

    # Convert the losses to the proportion of each (n - 1)-gram that remains.
    old_total = make_zero_vector(table)
    prefix_factors = np.zeros((short_row_count, width))
    suffix_factors = np.zeros((short_row_count, width))
    for row in range(short_row_count):
        # N-grams that overlap across a word boundary belong to different words.
        suffix_losses[row, boundary] = 0.0
        prefix_losses[row, boundary] = 0.0
        for j in range(0, width, FLOAT64_LANES):
            counts = load_vector(short_counts, row, j) + COUNT_EPSILON
            old_total += counts
            store_vector(suffix_factors, row, j, 1 - load_vector(suffix_losses, row, j) / counts)
            store_vector(prefix_factors, row, j, 1 - load_vector(prefix_losses, row, j) / counts)

    # An n-gram's prefix is the suffix of the n-gram before it, and its suffix is the prefix of the next.
    new_total = make_zero_vector(table)
    for row in range(len(table)):
        previous_factor = suffix_factors[row // symbol_count, row % symbol_count]
        for j in range(0, width, FLOAT64_LANES):
            next_factors = load_vector(prefix_factors, row % short_row_count, j)
            counts = load_vector(table, row, j) * previous_factor * next_factors
            store_vector(table, row, j, counts)
            new_total += counts

    scale = sum_lanes(old_total) / sum_lanes(new_total)
    for row in range(len(table)):
        for j in range(0, width, FLOAT64_LANES):
            store_vector(table, row, j, load_vector(table, row, j) * scale)

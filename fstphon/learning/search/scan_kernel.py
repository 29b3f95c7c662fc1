"""This module scans every candidate of a grid, and returns those that pass the pruning thresholds.

The entry point is `scan_grid`, which `grid_scanner` calls. A candidate is an option X, Y and Z for the first,
middle and last slot. `pruning_thresholds` defines its binomial bound B and its standardized deficit V.

Candidates are taken one *prefix* XY at a time. Let o_c and e_c be the prefix's counts in cell c of the last
slot, so that a candidate's O and E are their sums over the cells of Z. The *prefix bound* is an upper bound
on V √discount(Z) over all Z, and the prefix is pruned if that is too small. It has two sources:

1. The bound that the previous scan cached, when the expected counts were e'_c. Since then,

       increase in V ≤ √(2 Σ_c max(√e_c - √e'_c, 0)²)

   because ∂V/∂√E is between 0 and √2, and by the triangle inequality the increase in √E is at most the
   Euclidean norm of the increases in √e_c. This takes one number for each prefix, and no sums over Z's cells.

2. If that fails to prune, the current counts. With d_c = max(e_c - o_c, 0), every Z has

       V² ≤ 1 / (1 / Σ_c (d_c² / (e_c + o_c)) + (2 / sigma2) / (Σ_c d_c)²)

   because E - O ≤ Σ d_c, and by the Cauchy-Schwarz inequality (E - O)² / (E + O) ≤ Σ d_c² / (e_c + o_c).

The remaining prefixes are collected in a *tile*, one in each SIMD lane, and each Z is tested on all at once.

Indices are cast to `np.uint64` in inner loops so that numba omits its check for negative indices.
"""

from typing import NamedTuple

import numpy as np

from fstphon.compiled.jit import jit
from fstphon.compiled.layout import FLOAT32_LANES
from fstphon.compiled.vectors import (
    allocate_aligned,
    compare_greater,
    load_vector,
    make_zero_vector,
    multiply_add,
    select_maximum,
    store_vector,
    sum_lanes,
)
from fstphon.learning.candidates.grid import AdditionPlan, OptionCells
from fstphon.learning.search.pruning_thresholds import (
    BOUND_SAFETY_FACTOR,
    DIVISION_EPSILON,
    PruningThresholds,
    compute_binomial_bound,
)

# Counts are raised by this factor to cover rounding error in single precision.
COUNT_SAFETY_FACTOR = 1 + 5e-7
INITIAL_RESULT_CAPACITY = 1024
# A row of a tile has one vector of observed counts, and then one of expected counts. These are their columns.
OBSERVED_COLUMN = 0
EXPECTED_COLUMN = FLOAT32_LANES


class SlotComplexities(NamedTuple):
    """The complexity of each option in the three slots, and the thresholds that follow for prefixes.

    Attributes:
        first: [option X]
        middle: [option Y]
        last: [option Z]
        rare_prefix_thresholds: [prefix complexity] The squared prefix bound that is required as E / N
            approaches 0. The scan multiplies it by 1 - (the prefix's total expected count) / N.
        min_prefix_thresholds: [prefix complexity] The squared prefix bound that is required at any E.
    """

    first: np.ndarray
    middle: np.ndarray
    last: np.ndarray
    rare_prefix_thresholds: np.ndarray
    min_prefix_thresholds: np.ndarray


class IncrementalScanState(NamedTuple):
    """What a scan needs in order to reuse the prefix bounds of the previous scan.

    Attributes:
        squared_increase: [first cell, middle cell] A bound on Σ max(√e - √e', 0)² over the last slot's cells.
        expected_total: [first cell, middle cell] Σ e over the last slot's cells.
        cached_upper_bounds: [option X, option Y] The prefix bounds, which the scan updates in place.
    """

    squared_increase: np.ndarray
    expected_total: np.ndarray
    cached_upper_bounds: np.ndarray


@jit
def compute_count_changes(previous: np.ndarray, current: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compare two float32 tables of expected counts [row, padded last cell].

    This avoids square roots: if a > b, then √(ab) > b, and so (√a - √b)² ≤ (a - b)² / (a + 3b).

    Returns:
        The `squared_increase` [row] and `expected_total` [row] of an `IncrementalScanState`.
    """
    squared_increases = np.empty(len(current))
    totals = np.empty(len(current))
    for row in range(len(current)):
        squared_increase = make_zero_vector(current)
        total = make_zero_vector(current)
        for j in range(0, current.shape[1], FLOAT32_LANES):
            a = load_vector(current, row, j) * COUNT_SAFETY_FACTOR
            b = load_vector(previous, row, j)
            increase = select_maximum(a - b, 0.0)
            relative_increase = increase / (a + 3 * b + DIVISION_EPSILON)
            squared_increase = multiply_add(increase, relative_increase, squared_increase)
            total = total + a
        squared_increases[row] = sum_lanes(squared_increase)
        totals[row] = sum_lanes(total)
    return squared_increases, totals


@jit
def _allocate_float32(row_count: int, width: int) -> np.ndarray:
    return allocate_aligned(row_count, width // 2).view(np.float32)


@jit
def scan_grid(
    observed_table: np.ndarray,
    expected_table: np.ndarray,
    state: IncrementalScanState,
    first_slot: OptionCells,
    middle_slot: AdditionPlan,
    last_slot: AdditionPlan,
    complexities: SlotComplexities,
    partition_index: int,
    partition_count: int,
    thresholds: PruningThresholds,
) -> np.ndarray:
    """Find the candidates that pass `thresholds`, and update the cached prefix bounds.

    Args:
        observed_table: float32 [first cell, middle cell * padded last cell] The counts in the corpus.
        expected_table: float32, of the same shape. The expected counts.
        state: The cached prefix bounds, and the changes in `expected_table` since they were computed.
        first_slot: The cells of each option X.
        middle_slot: The additions that sum the cells of each option Y.
        last_slot: The additions that sum the cells of each option Z.
        complexities: The options' complexities, and the thresholds for prefixes.
        partition_index: The first option X to scan.
        partition_count: The step between the options X to scan.
        thresholds: The conditions on candidates. Its `discounts` are float32, and end at the greatest
            complexity of an option Z.

    Returns:
        int32 [candidate, 3], with the options X, Y and Z of each candidate.
    """
    _, first_offsets, first_cells = first_slot
    middle_cell_count, row_count, left_row, right_row, output_row, middle_options = middle_slot
    cell_increases, cell_totals, prefix_bounds = state
    addition_count = len(left_row)
    width = observed_table.shape[1] // middle_cell_count
    prior_term = 2 / thresholds.sigma2
    inverse_word_count = 1 / thresholds.word_count
    max_discount = 0.0
    for complexity in complexities.last:
        max_discount = max(max_discount, thresholds.discounts[complexity])

    # The middle slot's plan runs on these four tables, for one X at a time.
    observed_rows = _allocate_float32(row_count, width)
    expected_rows = _allocate_float32(row_count, width)
    row_increases = np.zeros(row_count)
    row_totals = np.zeros(row_count)
    # This is the squared bound that each addition's prefix requires, or -1 if it is pruned or a partial sum.
    required_bounds = np.empty(addition_count)
    is_addition_needed = np.empty(addition_count, np.bool_)
    is_row_needed = np.empty(row_count, np.bool_)

    # `_scan_tile` documents these arrays.
    tile = _allocate_float32(last_slot.row_count, 2 * FLOAT32_LANES)
    tile_prefixes = np.zeros((FLOAT32_LANES, 3), np.int32)
    tile_min_gains = _allocate_float32(len(thresholds.discounts) + 1, FLOAT32_LANES)
    match_counts = _allocate_float32(len(last_slot.left_row), 2 * FLOAT32_LANES)
    matches = np.empty((len(last_slot.left_row), 2), np.int32)
    results = np.empty((INITIAL_RESULT_CAPACITY, 3), np.int32)
    result_count = np.int64(0)
    next_lane = 0

    for x in range(partition_index, len(first_offsets) - 1, partition_count):
        # Bound 1: raise each prefix's cached bound by the most that it can have increased.
        for cell in range(middle_cell_count):
            increase = 0.0
            total = 0.0
            for i in range(first_offsets[x], first_offsets[x + 1]):
                increase += cell_increases[first_cells[np.uint64(i)], cell]
                total += cell_totals[first_cells[np.uint64(i)], cell]
            row_increases[cell] = increase
            row_totals[cell] = total
        for i in range(addition_count):
            increase = row_increases[left_row[i]] + row_increases[right_row[i]]
            total = row_totals[left_row[i]] + row_totals[right_row[i]]
            row_increases[output_row[i]] = increase
            row_totals[output_row[i]] = total
            required_bounds[i] = -1.0
            if middle_options[i] >= 0:
                option = np.uint64(middle_options[i])
                bound = BOUND_SAFETY_FACTOR * (prefix_bounds[x, option] + np.sqrt(2 * increase))
                prefix_complexity = complexities.first[x] + complexities.middle[option]
                # No Z has an E above the prefix's total, so this is at most 1 - E / N.
                frequency_factor = 1 - BOUND_SAFETY_FACTOR * total * inverse_word_count
                required_bound = max(
                    complexities.rare_prefix_thresholds[prefix_complexity] * frequency_factor,
                    complexities.min_prefix_thresholds[prefix_complexity],
                )
                prefix_bounds[x, option] = bound
                required_bounds[i] = required_bound if bound * bound >= required_bound else -1.0

        # Walk the plan backward, to find the additions and rows that the remaining prefixes depend on.
        for row in range(row_count):
            is_row_needed[row] = False
        for i in range(addition_count - 1, -1, -1):
            is_addition_needed[i] = (required_bounds[i] >= 0) | is_row_needed[output_row[i]]
            is_row_needed[left_row[i]] |= is_addition_needed[i]
            is_row_needed[right_row[i]] |= is_addition_needed[i]

        # Sum the tables over the cells of X, which gives the plan's input rows.
        for cell in range(middle_cell_count):
            if not is_row_needed[cell]:
                continue
            for j in range(0, width, FLOAT32_LANES):
                observed = make_zero_vector(observed_table)
                expected = make_zero_vector(observed_table)
                for i in range(first_offsets[x], first_offsets[x + 1]):
                    observed += load_vector(observed_table, first_cells[np.uint64(i)], cell * width + j)
                    expected += load_vector(expected_table, first_cells[np.uint64(i)], cell * width + j)
                store_vector(observed_rows, cell, j, observed)
                store_vector(expected_rows, cell, j, expected)

        # Run the plan, which gives o_c and e_c for each remaining prefix.
        for i in range(addition_count):
            if not is_addition_needed[i]:
                continue
            y = middle_options[i]
            prefix_row = output_row[i]
            deficit_sum = make_zero_vector(observed_table)
            divergence = make_zero_vector(observed_table)
            for j in range(0, width, FLOAT32_LANES):
                observed = load_vector(observed_rows, left_row[i], j)
                observed += load_vector(observed_rows, right_row[i], j)
                expected = load_vector(expected_rows, left_row[i], j)
                expected += load_vector(expected_rows, right_row[i], j)
                store_vector(observed_rows, prefix_row, j, observed)
                store_vector(expected_rows, prefix_row, j, expected)
                deficit = select_maximum(expected - observed, 0.0)
                deficit_sum = deficit_sum + deficit
                relative_deficit = deficit / (expected + observed + DIVISION_EPSILON)
                divergence = multiply_add(deficit, relative_deficit, divergence)
            if required_bounds[i] < 0:
                continue

            # Bound 2: Cauchy-Schwarz.
            denominator = 1 / np.float64(sum_lanes(divergence))
            denominator += prior_term / (np.float64(sum_lanes(deficit_sum)) ** 2 + DIVISION_EPSILON)
            squared_bound = BOUND_SAFETY_FACTOR * max_discount / denominator
            if squared_bound <= required_bounds[i]:
                prefix_bounds[x, y] = np.sqrt(squared_bound)
                continue

            # Neither bound prunes the prefix, so it takes the next lane of the tile.
            for cell in range(last_slot.cell_count):
                tile[cell, np.uint64(OBSERVED_COLUMN + next_lane)] = observed_rows[prefix_row, cell]
                tile[cell, np.uint64(EXPECTED_COLUMN + next_lane)] = expected_rows[prefix_row, cell]
            prefix_complexity = complexities.first[x] + complexities.middle[y]
            tile_prefixes[next_lane, 0] = x
            tile_prefixes[next_lane, 1] = y
            tile_prefixes[next_lane, 2] = prefix_complexity
            for last_complexity in range(len(thresholds.discounts)):
                min_gain = thresholds.min_gains[np.uint64(prefix_complexity + last_complexity)]
                tile_min_gains[last_complexity, np.uint64(next_lane)] = min_gain
            next_lane += 1
            if next_lane == FLOAT32_LANES:
                results, result_count = _scan_tile(
                    tile,
                    tile_prefixes,
                    tile_min_gains,
                    last_slot,
                    complexities.last,
                    thresholds,
                    prefix_bounds,
                    match_counts,
                    matches,
                    results,
                    result_count,
                )
                next_lane = 0

    results, result_count = _scan_tile(
        tile,
        tile_prefixes[:next_lane],
        tile_min_gains,
        last_slot,
        complexities.last,
        thresholds,
        prefix_bounds,
        match_counts,
        matches,
        results,
        result_count,
    )
    return results[:result_count]


@jit
def _scan_tile(
    tile: np.ndarray,
    prefixes: np.ndarray,
    min_gains: np.ndarray,
    last_slot: AdditionPlan,
    last_complexities: np.ndarray,
    thresholds: PruningThresholds,
    prefix_bounds: np.ndarray,
    match_counts: np.ndarray,
    matches: np.ndarray,
    results: np.ndarray,
    result_count: np.int64,
) -> tuple[np.ndarray, np.int64]:
    """Test every option Z on the prefixes in a tile, and append the candidates that pass to `results`.

    A vectorized test first finds the *matches*: the options Z that may pass in at least one lane. Those are
    then tested one lane at a time, in double precision.

    Args:
        tile: float32 [row of the last slot's plan, 2 * lane] Each prefix's o_c and e_c, in the input rows.
        prefixes: [used lane, 3] Each prefix's option X, option Y and complexity.
        min_gains: float32 [complexity of Z + 1, lane] The gain that each prefix requires. The last row is
            scratch space, which is zero on entry and on exit.
        last_slot: The additions that sum the cells of each option Z.
        last_complexities: [option Z]
        thresholds: The conditions on candidates.
        prefix_bounds: [option X, option Y] Output: these prefixes' bounds, which are now tight.
        match_counts: float32 [match, 2 * lane] Scratch space for each match's O and E.
        matches: [match, 2] Scratch space for each match's option Z, and the bitmask of lanes that it passes.
        results: [capacity, 3] The options X, Y and Z of the candidates so far.
        result_count: The number of rows of `results` that are in use.

    Returns:
        `results`, or a larger copy if it was too small; and the new `result_count`.
    """
    _, _, left_row, right_row, output_row, last_options = last_slot
    discounts = thresholds.discounts
    negative_inverse_word_count = -1 / thresholds.word_count
    prior_term = 2 / thresholds.sigma2
    scratch_row = len(min_gains) - 1

    match_count = 0
    squared_prefix_bounds = make_zero_vector(tile)
    # With `best_only`, these are each lane's best match so far and its binomial bound.
    best_matches = np.full(FLOAT32_LANES, -1, np.int32)
    best_bounds = make_zero_vector(tile)
    for i in range(len(left_row)):
        observed = load_vector(tile, left_row[i], OBSERVED_COLUMN)
        observed += load_vector(tile, right_row[i], OBSERVED_COLUMN)
        expected = load_vector(tile, left_row[i], EXPECTED_COLUMN)
        expected += load_vector(tile, right_row[i], EXPECTED_COLUMN)
        store_vector(tile, output_row[i], OBSERVED_COLUMN, observed)
        store_vector(tile, output_row[i], EXPECTED_COLUMN, expected)
        if last_options[i] < 0:
            continue

        last_complexity = np.uint64(last_complexities[np.uint64(last_options[i])])
        deficit = select_maximum(expected - observed, 0.0)
        numerator = discounts[last_complexity] * deficit * deficit
        discounted_square = numerator / (expected + observed + (prior_term + DIVISION_EPSILON))
        squared_prefix_bounds = select_maximum(discounted_square, squared_prefix_bounds)

        # This tests B > min_gain without dividing. Clipping 1 - E / N at 0 only loosens B where E > N.
        # It avoids `multiply_add`, which only some processors round once: `best_only` must agree on all.
        frequency_factor = select_maximum(expected * negative_inverse_word_count + 1.0, 0.0)
        denominator = (expected + observed) * frequency_factor + prior_term
        min_gain = select_maximum(load_vector(min_gains, last_complexity, 0), best_bounds)
        lane_mask = compare_greater(deficit * deficit, min_gain * denominator)
        if lane_mask:
            lane_mask &= (
                compare_greater(expected * thresholds.max_oe_ratio, observed)
                & compare_greater(expected, thresholds.min_expected)
                & ~compare_greater(observed, thresholds.max_observed)
            )
            if thresholds.best_only:
                for lane in range(FLOAT32_LANES):
                    if lane_mask >> lane & 1:
                        best_matches[lane] = match_count
                        min_gains[scratch_row, lane] = compute_binomial_bound(
                            tile[output_row[i], OBSERVED_COLUMN + lane],
                            tile[output_row[i], EXPECTED_COLUMN + lane],
                            thresholds,
                        )
                best_bounds = load_vector(min_gains, scratch_row, 0)
            store_vector(match_counts, match_count, OBSERVED_COLUMN, observed)
            store_vector(match_counts, match_count, EXPECTED_COLUMN, expected)
            matches[match_count, 0] = last_options[i]
            matches[match_count, 1] = lane_mask
            match_count += lane_mask != 0

    # A vector's lanes can be read only through memory.
    store_vector(min_gains, scratch_row, 0, squared_prefix_bounds)
    for lane in range(len(prefixes)):
        prefix_bounds[prefixes[lane, 0], prefixes[lane, 1]] = np.sqrt(min_gains[scratch_row, lane])
    store_vector(min_gains, scratch_row, 0, make_zero_vector(tile))

    required_capacity = result_count + match_count * FLOAT32_LANES
    if required_capacity > len(results):
        larger_results = np.empty((2 * required_capacity, 3), np.int32)
        for i in range(result_count):
            for slot in range(3):
                larger_results[i, slot] = results[i, slot]
        results = larger_results

    for lane in range(len(prefixes)):
        for match in range(match_count):
            if not matches[match, 1] >> lane & 1 or (thresholds.best_only and match != best_matches[lane]):
                continue
            z = matches[match, 0]
            observed_count = match_counts[match, OBSERVED_COLUMN + lane]
            expected_count = match_counts[match, EXPECTED_COLUMN + lane]
            complexity = prefixes[lane, 2] + last_complexities[z]
            gain_bound = compute_binomial_bound(observed_count, expected_count, thresholds)
            if gain_bound >= thresholds.min_gains[complexity]:
                score_bound = gain_bound * (COUNT_SAFETY_FACTOR - observed_count / expected_count)
                if score_bound >= thresholds.min_scores[complexity]:
                    results[result_count, 0] = prefixes[lane, 0]
                    results[result_count, 1] = prefixes[lane, 1]
                    results[result_count, 2] = z
                    result_count += 1
    return results, result_count

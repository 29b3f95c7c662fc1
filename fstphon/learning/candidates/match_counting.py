"""This module computes a candidate's count, which is the sum of the n-gram counts that it matches.

The entry point is `count_matches`. An *n-gram table* has shape [S^(n - 1), padded S], where S is the number
of tier symbols. Its row index is the first n - 1 symbols as digits in base S, and its column index is the
last symbol. Rows are padded with zeros to whole vectors.

Indices are cast to `np.uint64` in inner loops so that numba omits its check for negative indices.
"""

import numpy as np

from fstphon.compiled.jit import jit
from fstphon.compiled.layout import FLOAT64_LANES
from fstphon.compiled.vectors import (
    allocate_aligned,
    load_vector,
    make_zero_vector,
    multiply_add,
    store_vector,
    sum_lanes,
)
from fstphon.learning.candidates.index import CandidateIndex


@jit
def find_matching_rows(
    candidate_index: CandidateIndex,
    schema_index: int,
    class_indices: np.ndarray,
    start_position: np.int64,
    rows: np.ndarray,
    relation_row_indices: np.ndarray,
) -> int:
    """List the rows of an n-gram table that match one candidate in every position but the last.

    Args:
        candidate_index: The index of the candidate's space.
        schema_index: The candidate's schema.
        class_indices: [position] The candidate's classes.
        start_position: 0, or 1 for a table that is already summed over the first position.
        rows: [2 * table rows + 1] Output: the matching rows.
        relation_row_indices: [2 * table rows + 1] Output: for each match, the row of
            `candidate_index.relation_rows` that the last symbol must match, if the last position is linked.

    Returns:
        The number of matching rows, which are at the start of the output arrays.
    """
    member_offsets = candidate_index.member_offsets
    member_symbols = candidate_index.member_symbols
    relation_class = candidate_index.relation_class
    relation_rows = candidate_index.relation_rows
    first_linked = candidate_index.first_linked[schema_index]
    second_linked = candidate_index.second_linked[schema_index]
    # This is also the row of relation class 0, which is related to nothing.
    relation_offset = candidate_index.relation_offsets[schema_index]
    symbol_count = relation_class.shape[1]

    rows[0] = 0
    relation_row_indices[0] = relation_offset
    row_count = 1
    for position in range(start_position, len(class_indices) - 1):
        # Each prefix is extended by each member of the class. The extensions are written after the prefixes.
        class_index = class_indices[position]
        end = row_count
        for i in range(row_count):
            for member in range(member_offsets[class_index], member_offsets[class_index + 1]):
                symbol = member_symbols[np.uint64(member)]
                if position == first_linked:
                    relation_row = relation_offset + relation_class[schema_index, symbol]
                else:
                    relation_row = relation_row_indices[i]
                rows[np.uint64(end)] = rows[i] * symbol_count + symbol
                relation_row_indices[np.uint64(end)] = relation_row

                if position == second_linked:
                    is_match = relation_rows[relation_row, symbol] > 0
                else:
                    is_match = position != first_linked or relation_row > relation_offset
                # The next extension overwrites one that does not match, which avoids a branch.
                end += is_match

        for i in range(end - row_count):
            rows[i] = rows[np.uint64(row_count + i)]
            relation_row_indices[i] = relation_row_indices[np.uint64(row_count + i)]
        row_count = end - row_count
    return row_count


@jit
def count_matches(
    candidate_index: CandidateIndex, schema_indices: np.ndarray, class_indices: np.ndarray, tables: np.ndarray
) -> np.ndarray:
    """Sum the cells that each candidate matches in each of several n-gram tables.

    The scan emits similar candidates consecutively, and they share work in two ways:

    1. For candidates with the same first class, the tables are summed over that class once.
    2. For a *run* of candidates that differ only at one *free position*, the count with each tier symbol at
       that position is computed once. A candidate's count is the sum of those marginals over its class.

    Args:
        candidate_index: The index of the candidates' space.
        schema_indices: [candidate]
        class_indices: [candidate, position]
        tables: [table * S^(n - 1), padded S] The n-gram tables, stacked.

    Returns:
        The counts [candidate, table].
    """
    class_membership = candidate_index.class_membership
    relation_rows = candidate_index.relation_rows
    member_offsets = candidate_index.member_offsets
    member_symbols = candidate_index.member_symbols
    symbol_count = candidate_index.relation_class.shape[1]
    padding_class = len(class_membership) - 1
    width = tables.shape[1]
    last_position = class_indices.shape[1] - 1
    reduced_row_count = symbol_count ** (last_position - 1)
    full_row_count = reduced_row_count * symbol_count
    table_count = len(tables) // full_row_count

    counts = np.zeros((len(schema_indices), table_count))
    rows = np.empty(2 * full_row_count + 1, np.uint32)
    relation_row_indices = np.empty(2 * full_row_count + 1, np.uint32)
    # These are the tables summed over `reduced_class` in the first position.
    reduced_tables = allocate_aligned(table_count * reduced_row_count, width)
    reduced_class = -1
    marginals = allocate_aligned(table_count, width)  # [table, tier symbol at the free position]
    run_classes = np.empty(last_position + 1, np.int32)

    run_start = 0
    while run_start < len(schema_indices):
        schema_index = schema_indices[run_start]
        first_class = class_indices[run_start, 0]
        free_position, run_end = _find_run(schema_indices, class_indices, run_start)

        # Sum over the first class, if enough of the next candidates will use the result.
        can_reduce = candidate_index.first_linked[schema_index] != 0 and free_position != 0
        if (
            can_reduce
            and first_class != reduced_class
            and _count_second_class_members(candidate_index, class_indices, run_start) > symbol_count
        ):
            reduced_class = first_class
            for table in range(table_count):
                for row in range(reduced_row_count):
                    for j in range(0, width, FLOAT64_LANES):
                        total = make_zero_vector(tables)
                        for member in range(member_offsets[first_class], member_offsets[first_class + 1]):
                            block = table * symbol_count + member_symbols[np.uint64(member)]
                            total += load_vector(tables, block * reduced_row_count + row, j)
                        store_vector(reduced_tables, table * reduced_row_count + row, j, total)
        is_reduced = can_reduce and first_class == reduced_class
        source = reduced_tables if is_reduced else tables
        source_row_count = reduced_row_count if is_reduced else full_row_count

        # Find the rows that match with any symbol at the free position.
        for position in range(last_position + 1):
            is_free = position == free_position
            run_classes[position] = padding_class if is_free else class_indices[run_start, position]
        match_count = find_matching_rows(
            candidate_index, schema_index, run_classes, np.int64(is_reduced), rows, relation_row_indices
        )
        is_last_linked = candidate_index.second_linked[schema_index] == last_position

        # If the last position is free, the marginals are the sum of those rows. If not, they start at zero.
        summed_row_count = match_count if free_position == last_position else 0
        for table in range(table_count):
            for j in range(0, width, FLOAT64_LANES):
                total = make_zero_vector(tables)
                for i in range(summed_row_count):
                    cells = load_vector(source, table * source_row_count + rows[i], j)
                    if is_last_linked:
                        is_related = load_vector(relation_rows, relation_row_indices[i], j)
                        total = multiply_add(cells, is_related, total)
                    else:
                        total = total + cells
                store_vector(marginals, table, j, total)

        # Otherwise each row adds to the marginal of its own symbol at the free position.
        if free_position < last_position:
            free_stride = np.uint32(symbol_count ** (last_position - 1 - free_position))
            for i in range(match_count):
                free_symbol = rows[i] // free_stride % np.uint32(symbol_count)
                for table in range(table_count):
                    total = make_zero_vector(tables)
                    for j in range(0, width, FLOAT64_LANES):
                        mask = load_vector(class_membership, run_classes[last_position], j)
                        if is_last_linked:
                            mask = mask * load_vector(relation_rows, relation_row_indices[i], j)
                        cells = load_vector(source, table * source_row_count + rows[i], j)
                        total = multiply_add(cells, mask, total)
                    marginals[table, free_symbol] += sum_lanes(total)

        for candidate in range(run_start, run_end):
            for table in range(table_count):
                total = make_zero_vector(tables)
                for j in range(0, width, FLOAT64_LANES):
                    mask = load_vector(class_membership, class_indices[candidate, free_position], j)
                    total = multiply_add(load_vector(marginals, table, j), mask, total)
                counts[candidate, table] = sum_lanes(total)
        run_start = run_end
    return counts


@jit
def _find_run(schema_indices: np.ndarray, class_indices: np.ndarray, start: int) -> tuple[int, int]:
    """Return a free position and an end, such that candidates `start:end` differ only at that position."""
    last_position = class_indices.shape[1] - 1
    for free_position in range(last_position, -1, -1):
        end = start + 1
        while end < len(schema_indices) and schema_indices[end] == schema_indices[start]:
            difference_count = 0
            for position in range(last_position + 1):
                if position != free_position:
                    difference_count += class_indices[end, position] != class_indices[start, position]
            if difference_count:
                break
            end += 1
        if end > start + 1:
            return free_position, end
    return last_position, start + 1


@jit
def _count_second_class_members(
    candidate_index: CandidateIndex, class_indices: np.ndarray, start: int
) -> int:
    """Add up the sizes of the different second classes among the next candidates with one first class.

    This estimates how many rows of the reduced tables would be read. It stops once the total exceeds the
    number of symbols, which is enough to justify the reduction.
    """
    member_offsets = candidate_index.member_offsets
    member_count = 0
    for i in range(start, len(class_indices)):
        if class_indices[i, 0] != class_indices[start, 0] or member_count > len(candidate_index.tier_symbol):
            break
        second_class = class_indices[i, 1]
        if i == start or second_class != class_indices[i - 1, 1]:
            member_count += member_offsets[second_class + 1] - member_offsets[second_class]
    return member_count

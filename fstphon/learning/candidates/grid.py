"""This module defines `CandidateGrid`, a Cartesian product of candidates that can be counted together.

A grid has a few *slots*, and each slot has a list of *options*. A candidate is one option for each slot. The
table of n-gram counts is rearranged to have one axis for each slot, and an option is a set of *cells* on that
axis. A candidate's count is then the sum of the table over the product of its options' sets.

For *XYZ, the slots are the three positions, an option is a natural class, and a cell is a tier symbol. For
*X_iα_iY there are two slots. The first covers both linked positions, and its cells are the pairs of symbols
that the relation accepts. The relation thus needs no special treatment in the scan.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fstphon.compiled.layout import FLOAT32_LANES, pad_width
from fstphon.learning.candidates.index import CandidateIndex
from fstphon.phonology.chart import get_bit_indices

# The scan kernel always loops over this many slots.
SCANNED_SLOT_COUNT = 3


class OptionCells(NamedTuple):
    """The cells of each option in a slot. Option k has `cell_indices[offsets[k]:offsets[k + 1]]`."""

    cell_count: int
    offsets: np.ndarray
    cell_indices: np.ndarray

    @classmethod
    def from_membership(cls, membership: np.ndarray) -> "OptionCells":
        """Convert a boolean matrix [option, cell]."""
        option_count, cell_count = membership.shape
        option_indices, cell_indices = np.divmod(np.flatnonzero(membership), cell_count)
        offsets = np.searchsorted(option_indices, np.arange(option_count + 1))
        return cls(cell_count, offsets.astype(np.uint32), cell_indices.astype(np.uint32))


class AdditionPlan(NamedTuple):
    """A sequence of additions that sums the cells of every option, in about one addition for each option.

    Natural classes are mostly unions of smaller ones, so earlier sums are reused. The plan works on a table
    with one row for each cell, then a row of zeros, and then rows for results. Addition i is::

        table[output_row[i]] = table[left_row[i]] + table[right_row[i]]

    Attributes:
        cell_count: The number of input rows.
        row_count: The number of rows that the table needs.
        left_row: [addition]
        right_row: [addition]
        output_row: [addition] A later addition may overwrite it, so the result must be used at once.
        option_index: [addition] The option whose sum it completes, or -1 for a partial sum.
    """

    cell_count: int
    row_count: int
    left_row: np.ndarray
    right_row: np.ndarray
    output_row: np.ndarray
    option_index: np.ndarray


@dataclass(frozen=True, eq=False)
class Slot:
    """The options on one axis of a grid.

    Attributes:
        class_indices: [option] The natural class of each option.
        option_cells: The cells of each option.
        schema_indices: [option] The schema of each option in a linked slot. None in any other slot.
    """

    class_indices: np.ndarray
    option_cells: OptionCells
    schema_indices: np.ndarray | None = None

    @classmethod
    def from_classes(cls, class_indices: np.ndarray, candidate_index: CandidateIndex) -> "Slot":
        """Build a slot with one option for each class, smallest first so that its sum can be reused."""
        class_sizes = np.diff(candidate_index.member_offsets)[class_indices]
        class_indices = class_indices[np.argsort(class_sizes, kind="stable")]
        membership = candidate_index.class_membership[class_indices, : candidate_index.tier_symbol_count] > 0
        return cls(class_indices, OptionCells.from_membership(membership))

    @cached_property
    def max_cells_per_option(self) -> int:
        return int(np.diff(self.option_cells.offsets).max())

    @cached_property
    def addition_plan(self) -> AdditionPlan:
        cell_count = self.option_cells.cell_count
        left_rows, right_rows, option_indices = np.array(_list_additions(self.option_cells)).T
        first_result_row = cell_count + 1

        # Results that no addition reads share the last row, which keeps the table in the L1 cache.
        is_read = np.zeros(first_result_row + len(option_indices), bool)
        is_read[:first_result_row] = True
        is_read[left_rows] = True
        is_read[right_rows] = True
        shared_row = int(is_read.sum())
        compact_row = np.where(is_read, is_read.cumsum() - 1, shared_row).astype(np.uint32)
        return AdditionPlan(
            cell_count=cell_count,
            row_count=shared_row + 1,
            left_row=compact_row[left_rows],
            right_row=compact_row[right_rows],
            output_row=compact_row[first_result_row:],
            option_index=option_indices.astype(np.int32),
        )


def _list_additions(option_cells: OptionCells) -> list[tuple[int, int, int]]:
    """Return (left row, right row, option index) for each addition. Each result takes the next new row.

    An option is covered greedily with disjoint earlier options, latest first, and then with single cells.
    """
    cell_count, offsets, cell_indices = option_cells
    zero_row = cell_count
    option_bitsets = [
        sum(1 << cell for cell in cell_indices[start:end].tolist())
        for start, end in pairwise(offsets.tolist())
    ]
    is_reusable = _find_reusable_options(option_cells)

    additions: list[tuple[int, int, int]] = []
    option_rows: list[int] = []
    for option, uncovered_cells in enumerate(option_bitsets):
        operand_rows = []
        for subset in np.flatnonzero(is_reusable[option])[::-1].tolist():
            if option_bitsets[subset] & uncovered_cells == option_bitsets[subset]:
                operand_rows.append(option_rows[subset])
                uncovered_cells ^= option_bitsets[subset]
        operand_rows += get_bit_indices(uncovered_cells)
        if len(operand_rows) == 1:
            operand_rows.append(zero_row)

        sum_row = operand_rows[0]
        for i in range(1, len(operand_rows)):
            is_complete = i == len(operand_rows) - 1
            additions.append((sum_row, operand_rows[i], option if is_complete else -1))
            sum_row = zero_row + len(additions)
        option_rows.append(sum_row)
    return additions


def _find_reusable_options(option_cells: OptionCells) -> np.ndarray:
    """Return booleans [option, other option]: the other is earlier, is a subset, and has several cells."""
    sizes = np.diff(option_cells.offsets)
    membership = np.zeros((len(sizes), option_cells.cell_count), np.float32)
    membership[np.repeat(np.arange(len(sizes)), sizes), option_cells.cell_indices] = 1
    is_subset = (1 - membership) @ membership.T == 0
    return np.tril(is_subset, -1) & (sizes > 1)


# This has one option with one cell. It fills out a grid that has fewer than `SCANNED_SLOT_COUNT` slots.
PADDING_SLOT = Slot(np.zeros(1, np.int64), OptionCells.from_membership(np.ones((1, 1), bool)))


class LinkedSlot(NamedTuple):
    """The slot of the first linked position, in which an option is a schema together with a class.

    Attributes:
        slot: The slot. It has only the cells that some option uses.
        cell_ids: [cell] What each cell stands for, in the encoding of `build_linked_slot`.
    """

    slot: Slot
    cell_ids: np.ndarray


def build_linked_slot(
    classes_by_schema: Mapping[int, np.ndarray], fills_both_positions: bool, candidate_index: CandidateIndex
) -> LinkedSlot:
    """Build one slot for several schemas that differ only in their relations.

    Args:
        classes_by_schema: For each schema index, the class indices to pair with it.
        fills_both_positions: Whether the class also fills the second linked position. If so, a cell is a
            related pair of tier symbols (a, b), with the ID `a * tier_symbol_count + b`. If not, a cell is a
            tier symbol under one schema, with the ID `schema_index * tier_symbol_count + a`.
        candidate_index: The index of the candidates' space.
    """
    symbol_count = candidate_index.tier_symbol_count
    option_sizes = []
    option_cell_ids = []
    option_schemas = []
    for schema_index, class_indices in classes_by_schema.items():
        membership = candidate_index.class_membership[class_indices, :symbol_count] > 0
        if fills_both_positions:
            first_symbols, second_symbols = np.nonzero(candidate_index.get_relation_matrix(schema_index))
            membership = membership[:, first_symbols] & membership[:, second_symbols]
            cell_ids = first_symbols * symbol_count + second_symbols
        else:
            cell_ids = schema_index * symbol_count + np.arange(symbol_count)
        schema_cells = OptionCells.from_membership(membership)
        option_sizes.append(np.diff(schema_cells.offsets))
        option_cell_ids.append(cell_ids[schema_cells.cell_indices])
        option_schemas.append(np.full(len(class_indices), schema_index))

    # The IDs in use are renumbered consecutively.
    all_cell_ids = np.concatenate(option_cell_ids)
    is_used = np.bincount(all_cell_ids, minlength=1) > 0
    cell_index_by_id = (is_used.cumsum() - 1).astype(np.uint32)
    offsets = np.concatenate([np.zeros(1, np.uint32), *option_sizes]).cumsum(dtype=np.uint32)
    slot = Slot(
        class_indices=np.concatenate(list(classes_by_schema.values())),
        option_cells=OptionCells(int(is_used.sum()), offsets, cell_index_by_id[all_cell_ids]),
        schema_indices=np.concatenate(option_schemas),
    )
    return LinkedSlot(slot, np.flatnonzero(is_used))


@dataclass(frozen=True, eq=False)
class CandidateGrid:
    """The candidates that result from choosing one option for each slot.

    Attributes:
        candidate_index: The index of the candidates' space.
        schema_index: The schema of every candidate, unless the first slot has `schema_indices`.
        slot_names: `Schema.slot_names`, which all the grid's schemas share.
        linked_positions: `Schema.linked_positions`, which they also share.
        slots_by_name: The slots, with the linked slot first if there is one.
        linked_cell_ids: `LinkedSlot.cell_ids`, or None if there is no relation.
    """

    candidate_index: CandidateIndex
    schema_index: int
    slot_names: str
    linked_positions: tuple[int, ...]
    slots_by_name: dict[str, Slot]
    linked_cell_ids: np.ndarray | None = None

    @property
    def candidate_count(self) -> int:
        return math.prod(len(slot.class_indices) for slot in self.slots)

    @property
    def padding_slot_count(self) -> int:
        return max(SCANNED_SLOT_COUNT - len(self.slots_by_name), 0)

    @cached_property
    def slots(self) -> list[Slot]:
        """The slots in the order of the table's axes. Any padding slots follow the first slot."""
        first_slot, *other_slots = self.slots_by_name.values()
        return [first_slot, *[PADDING_SLOT] * self.padding_slot_count, *other_slots]

    def gather_cells(self, flat_ngrams: np.ndarray) -> np.ndarray:
        """Rearrange n-gram counts into a table with one axis for each slot, the last padded to whole vectors.

        Args:
            flat_ngrams: The flattened counts of n-grams as long as the grid's candidates, followed by a 0.
        """
        return flat_ngrams.take(self._ngram_indices)

    def decode_candidates(self, options: np.ndarray, ngram_order: int) -> tuple[np.ndarray, np.ndarray]:
        """Convert options [candidate, slot] to schema indices and class indices [candidate, position]."""
        padding_class = len(self.candidate_index.class_membership) - 1
        class_indices = np.full((len(options), ngram_order), padding_class, np.int32)
        first_position = ngram_order - len(self.slot_names)
        for position, axis in enumerate(self._axis_by_position, first_position):
            class_indices[:, position] = self.slots[axis].class_indices[options[:, axis]]

        option_schemas = self.slots[0].schema_indices
        if option_schemas is None:
            return np.full(len(options), self.schema_index), class_indices
        return option_schemas[options[:, 0]], class_indices

    @cached_property
    def _axis_by_position(self) -> list[int]:
        """For each position of the schema, the index in `slots` of the slot that fills it."""
        indices = [list(self.slots_by_name).index(name) for name in self.slot_names]
        return [0 if index == 0 else index + self.padding_slot_count for index in indices]

    @cached_property
    def _ngram_indices(self) -> np.ndarray:
        """For each element of the result of `gather_cells`, its index in `flat_ngrams`."""
        candidate_index = self.candidate_index
        symbol_count = candidate_index.tier_symbol_count
        length = len(self.slot_names)
        zero_index = symbol_count**length

        unlinked_positions = [i for i in range(length) if i not in self.linked_positions]
        indices = np.arange(zero_index).reshape((symbol_count,) * length)
        indices = indices.transpose([*self.linked_positions, *unlinked_positions])

        if self.linked_cell_ids is not None and len(self.slots_by_name) < length:
            # One slot fills both linked positions, so their two axes become one axis of related pairs.
            first_symbols, second_symbols = np.divmod(self.linked_cell_ids, symbol_count)
            indices = indices[first_symbols, second_symbols]
        elif self.linked_cell_ids is not None:
            # The second linked position has its own slot, so unrelated pairs are redirected to the 0.
            schemas, first_symbols = np.divmod(self.linked_cell_ids, symbol_count)
            rows = candidate_index.relation_offsets[schemas]
            rows = rows + candidate_index.relation_class[schemas, first_symbols]
            is_related = candidate_index.relation_rows[rows, :symbol_count] > 0
            is_related = is_related.reshape(len(rows), symbol_count, *[1] * len(unlinked_positions))
            indices = np.where(is_related, indices[first_symbols], zero_index)

        indices = indices.reshape([slot.option_cells.cell_count for slot in self.slots])
        last_cell_count = indices.shape[-1]
        padding = [(0, 0)] * indices.ndim
        padding[-1] = (0, pad_width(last_cell_count, FLOAT32_LANES) - last_cell_count)
        return np.pad(indices, padding, constant_values=zero_index)

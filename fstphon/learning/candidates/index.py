"""This module defines `CandidateIndex`, which holds a tier's classes and schemas as arrays for kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fstphon.compiled.layout import copy_aligned
from fstphon.learning.schemas.base import Schema
from fstphon.phonology.chart import compute_tier_indices, get_bit_indices
from fstphon.phonology.natural_classes import NaturalClass
from fstphon.wfst.symbol_table import SymbolTable


class CandidateIndex(NamedTuple):
    """The arrays that give meaning to a candidate's schema index and class indices.

    The *tier symbols* are the symbols on the tier, followed by the word boundary. A symbol that follows a
    morpheme boundary has the same tier symbol as one that does not.

    Every candidate has one class index for each position of the tier's n-grams. A shorter candidate is padded
    on the left with the *padding class*, which has the last index and contains every tier symbol.

    A schema's relation is a boolean matrix [first tier symbol, second tier symbol]. Only its distinct rows
    are stored: first symbols with equal rows form a *relation class*. Relation class 0 is related to nothing.

    Attributes:
        tier_symbol: [symbol] The tier symbol of each symbol, or -1 if it is not on the tier.
        class_membership: [class, tier symbol] 1.0 for members, else 0.0. Rows are padded to whole vectors.
        member_offsets: [class + 1] Class k has `member_symbols[member_offsets[k]:member_offsets[k + 1]]`.
        member_symbols: The tier symbols of all the classes, concatenated.
        schema_length: [schema] The number of positions, without padding.
        first_linked: [schema] The first linked position within the n-gram, or -1 if there is no relation.
        second_linked: [schema] The second linked position within the n-gram, or -1.
        relation_class: [schema, first tier symbol]
        relation_offsets: [schema + 1] The index of each schema's first row in `relation_rows`.
        relation_rows: [relation_offsets[schema] + relation class, second tier symbol] 1.0 for related
            symbols, else 0.0. Rows are padded to whole vectors.
    """

    tier_symbol: np.ndarray
    class_membership: np.ndarray
    member_offsets: np.ndarray
    member_symbols: np.ndarray
    schema_length: np.ndarray
    first_linked: np.ndarray
    second_linked: np.ndarray
    relation_class: np.ndarray
    relation_offsets: np.ndarray
    relation_rows: np.ndarray

    @classmethod
    def from_schemas(
        cls,
        classes: Sequence[NaturalClass],
        schemas: Sequence[Schema],
        ngram_order: int,
        symbols: SymbolTable,
        tier_bitset: int,
    ) -> "CandidateIndex":
        """Build the index for one tier. `tier_bitset` is as in `CandidateSpace`."""
        padding_class_mask = tier_bitset | symbols.boundary_mask
        class_masks = [*(natural_class.member_mask for natural_class in classes), padding_class_mask]
        membership = symbols.unpack_masks(class_masks)[:, get_bit_indices(padding_class_mask)]

        linked_positions = np.full((2, len(schemas)), -1, np.int64)
        for schema_index, schema in enumerate(schemas):
            if schema.linked_positions:
                padding_length = ngram_order - len(schema.slot_names)
                linked_positions[:, schema_index] = [padding_length + i for i in schema.linked_positions]

        base_tier_symbols = compute_tier_indices(tier_bitset, symbols.base_symbol_mask.bit_count())
        relation_class, relation_offsets, relation_rows = _build_relations(schemas, symbols, tier_bitset)
        return cls(
            tier_symbol=np.resize(base_tier_symbols, len(symbols)),
            class_membership=copy_aligned(membership),
            member_offsets=np.append(0, membership.sum(axis=1).cumsum()).astype(np.uint32),
            member_symbols=np.nonzero(membership)[1].astype(np.uint32),
            schema_length=np.array([len(schema.slot_names) for schema in schemas], np.int64),
            first_linked=linked_positions[0],
            second_linked=linked_positions[1],
            relation_class=relation_class,
            relation_offsets=relation_offsets,
            relation_rows=relation_rows,
        )

    @property
    def tier_symbol_count(self) -> int:
        """The number of tier symbols. Kernels cannot read properties, and use `relation_class.shape[1]`."""
        return self.relation_class.shape[1]

    def get_relation_matrix(self, schema_index: int) -> np.ndarray:
        """Return a schema's relation as booleans [first tier symbol, second tier symbol]."""
        rows = self.relation_offsets[schema_index] + self.relation_class[schema_index]
        return self.relation_rows[rows, : self.tier_symbol_count] > 0


class _CompressedRelation(NamedTuple):
    relation_classes: list[int]  # [first tier symbol], without the boundary
    distinct_rows: list[bytes]  # [relation class], each with one boolean for each second tier symbol


def _build_relations(
    schemas: Sequence[Schema], symbols: SymbolTable, tier_bitset: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the `relation_class`, `relation_offsets` and `relation_rows` of a `CandidateIndex`."""
    member_indices = get_bit_indices(tier_bitset)
    # The last tier symbol is the boundary, which is never related to anything.
    tier_symbol_count = len(member_indices) + 1
    relation_class = np.zeros((len(schemas), tier_symbol_count), np.uint32)
    offsets = [0]
    rows: list[bytes] = []

    relations: dict[Schema, _CompressedRelation] = {}
    for schema_index, schema in enumerate(schemas):
        key = schema.relation_schema
        if key not in relations:
            relations[key] = _compress_relation(schema, symbols, member_indices)
        relation_class[schema_index, :-1] = relations[key].relation_classes
        rows += relations[key].distinct_rows
        offsets.append(len(rows))

    relation_rows = np.zeros((len(rows), tier_symbol_count))
    relation_rows[:, :-1] = np.frombuffer(b"".join(rows), bool).reshape(-1, len(member_indices))
    return relation_class, np.array(offsets, np.uint32), copy_aligned(relation_rows)


def _compress_relation(
    schema: Schema, symbols: SymbolTable, member_indices: list[int]
) -> _CompressedRelation:
    member_count = len(member_indices)
    if schema.linked_positions:
        matrix = schema.build_relation_matrix(symbols)[np.ix_(member_indices, member_indices)]
    else:
        matrix = np.zeros((member_count, member_count), bool)

    empty_row = bytes(member_count)
    class_by_row = {empty_row: 0}
    relation_classes = [class_by_row.setdefault(row.tobytes(), len(class_by_row)) for row in matrix]
    return _CompressedRelation(relation_classes, list(class_by_row))

"""This module defines `ClassInventory`, which lists the classes on a tier and filters them for each slot."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from fstphon.constraints.constraint import Tier
from fstphon.constraints.notation import parse_constraint
from fstphon.learning.candidates.policy import SearchPolicy
from fstphon.learning.schemas.base import Schema
from fstphon.model.settings import Settings
from fstphon.phonology.natural_classes import NaturalClass, enumerate_natural_classes, find_complement_classes
from fstphon.wfst.symbol_table import SymbolTable


class ClassFilter(NamedTuple):
    """The conditions on the classes that may fill a slot. The default accepts every class.

    Attributes:
        kind: "inner" for natural classes, "edge" for those and #, "complement", or "all".
        is_licensed: Whether the class must, or must not, be in `Settings.trigram_limitation`. None allows
            both.
        max_features: The maximum number of feature values in the class's description, or None for no limit.
    """

    kind: Literal["inner", "edge", "complement", "all"] = "all"
    is_licensed: bool | None = None
    max_features: int | None = None


class ClassInventory:
    """The classes that the candidates on one tier and in one morpheme domain are built from.

    Attributes:
        tier_bitset: The bit mask of the tier's base symbols, which do not follow a morpheme boundary.
        classes: The natural classes, then the word boundary, then any complements.
        boundary_index: The index of the word boundary in `classes`.
    """

    def __init__(
        self, symbols: SymbolTable, tier: Tier, domain: str, settings: Settings, policy: SearchPolicy
    ) -> None:
        self._symbols = symbols
        self._trigram_limitation = settings.trigram_limitation or ()
        self.tier_bitset = tier.get_member_mask(symbols) & symbols.base_symbol_mask

        features = policy.select_features(symbols) if tier.features is None else tier.features
        max_features = policy.get_max_class_features(settings, 1)
        natural_classes = enumerate_natural_classes(symbols, self.tier_bitset, features, max_features)
        complements = find_complement_classes(natural_classes) if settings.complements else ()
        boundary = NaturalClass(symbols.boundary_mask, is_boundary=True)
        self.classes = [*natural_classes, boundary, *complements]
        self.boundary_index = len(natural_classes)

        self._classes_by_kind: dict[str, Sequence[NaturalClass]] = {
            "inner": natural_classes,
            # A domain applies to segments, and not to #.
            "edge": natural_classes if domain else [*natural_classes, boundary],
            "complement": complements,
            "all": self.classes,
        }
        self._index_by_mask = {
            natural_class.member_mask: index for index, natural_class in enumerate(self.classes)
        }
        self._linkable_index_cache: dict[tuple[Schema, ClassFilter], np.ndarray] = {}

    def select_classes(self, class_filter: ClassFilter) -> Sequence[NaturalClass]:
        """Return the classes that pass `class_filter`."""
        kind, is_licensed, max_features = class_filter
        classes = self._classes_by_kind[kind]
        if max_features is not None:
            classes = [
                natural_class for natural_class in classes if len(natural_class.values) <= max_features
            ]
        if is_licensed is not None:
            classes = [
                natural_class
                for natural_class in classes
                if (natural_class.member_mask in self._licensed_masks) == is_licensed
            ]
        return classes

    def get_indices(self, classes: Sequence[NaturalClass]) -> np.ndarray:
        """Return the index in `self.classes` of each of `classes`."""
        indices = [self._index_by_mask[natural_class.member_mask] for natural_class in classes]
        return np.array(indices, np.int64)

    def get_linkable_indices(self, schema: Schema, class_filter: ClassFilter) -> np.ndarray:
        """Return the indices of the classes that pass `class_filter` and may fill a linked position."""
        key = (schema.relation_schema, class_filter)
        if key not in self._linkable_index_cache:
            classes = schema.select_linkable_classes(self.select_classes(class_filter), self._symbols)
            self._linkable_index_cache[key] = self.get_indices(classes)
        return self._linkable_index_cache[key]

    @cached_property
    def _licensed_masks(self) -> set[int]:
        """The members, on this tier, of each class in the trigram limitation."""
        visible_mask = self.tier_bitset | self._symbols.boundary_mask
        masks = set()
        for text in self._trigram_limitation:
            element = parse_constraint(f"*{text}", self._symbols.chart).pattern[0]
            masks.add(element.get_member_mask(self._symbols) & visible_mask)
        return masks

"""This module defines `Schema`, a shape of candidate such as *XYZ or *[X,αF][Y,-αF]."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from fstphon.constraints.constraint import Constraint
from fstphon.phonology.natural_classes import NaturalClass
from fstphon.phonology.pattern import WILDCARD, PatternElement
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.symbol_table import SymbolTable

# Complexity is counted in halves of a feature value, as in `NaturalClass.complexity`.
FEATURE_VALUE_COMPLEXITY = 2
BOUNDARY_COMPLEXITY = 1


@dataclass(frozen=True, order=True)
class Schema:
    """A sequence of positions to fill with natural classes, with an optional relation between two of them.

    The base class is a sequence with no relation. A subclass overrides `build_pattern` to write its relation
    in constraint notation. The candidates' automata, counts and complexities are all derived from that.

    Attributes:
        slot_names: One letter for each position. A *slot* is one choice of class, so positions with the same
            letter have the same class: "aab" is *XXY.
        linked_positions: The two positions whose segments the relation compares, or () if there is none.
        TIE_BREAK_RANK: Of tied candidates, the one with the lowest rank is preferred. The last tie-breaker
            compares the dataclass fields in order.
    """

    slot_names: str
    linked_positions: tuple[int, ...] = ()

    TIE_BREAK_RANK: ClassVar[int] = 0

    def build_pattern(self, elements: list[PatternElement]) -> list[PatternElement]:
        """Return a candidate's pattern: `elements`, the class at each position, with the relation added."""
        return elements

    def select_linkable_classes(
        self, classes: Sequence[NaturalClass], symbols: SymbolTable
    ) -> Sequence[NaturalClass]:
        """Return the subset of `classes` to search in a linked position."""
        return classes

    def compute_complexities(self, class_complexities: np.ndarray) -> np.ndarray:
        """Compute what each class adds to a candidate's complexity at each position.

        A feature variable, the index j, the copy symbol α and a bare [] each count as one feature value.

        Args:
            class_complexities: [class] `NaturalClass.complexity` of each class.

        Returns:
            Integers [position, class].
        """
        complexities = []
        for element in self.build_pattern([WILDCARD] * len(self.slot_names)):
            added_value_count = len(element.values) + int(element.coindex == "j")
            # A metasymbol such as α is written instead of the class.
            class_part = np.zeros_like(class_complexities) if element.metasymbol else class_complexities
            complexities.append(class_part + FEATURE_VALUE_COMPLEXITY * added_value_count)

        is_boundary = class_complexities == BOUNDARY_COMPLEXITY
        return np.where(is_boundary, BOUNDARY_COMPLEXITY, np.maximum(complexities, FEATURE_VALUE_COMPLEXITY))

    @property
    def is_long_sequence(self) -> bool:
        """Whether a candidate has three or more slots, as *XYZ does but *X_iα_iY does not."""
        return len(set(self.slot_names)) > 2

    @property
    def relation_schema(self) -> "Schema":
        """The two-position schema with this relation. It is equal for all schemas that share the relation."""
        return replace(self, slot_names="aa", linked_positions=(0, 1) if self.linked_positions else ())

    def build_relation_matrix(self, symbols: SymbolTable) -> np.ndarray:
        """Return booleans [first linked symbol, second linked symbol] that are true for related symbols."""
        pattern = self.relation_schema.build_pattern([WILDCARD, WILDCARD])
        machine = compile_constraint(Constraint.from_pattern(pattern), symbols)
        states_after_first_symbol = machine.automaton.next_state[0]
        rows = machine.violation_row_index[0, states_after_first_symbol]
        # The last column is for the end of the word.
        return machine.violation_rows[rows, :-1] > 0

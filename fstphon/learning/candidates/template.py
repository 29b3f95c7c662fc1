"""This module defines `SchemaTemplate`, which gives a candidate's automaton without compiling it.

A schema is compiled once, with a placeholder for each of its K slots. The alphabet for that has 2^K copies of
every symbol: one for each subset of the placeholders that the symbol could belong to. A candidate's automaton
is then a selection of the template's columns, which `exact_gain.intersect_with_candidate` makes.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fstphon.constraints.constraint import Constraint
from fstphon.phonology.pattern import FeatureValue, PatternElement
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.symbol_table import SymbolTable


class SchemaTemplate(NamedTuple):
    """The automaton of a schema, with placeholders for its classes.

    For a candidate, symbol b uses the column b + symbol_count * Σ 2^k, summed over each k for which b is in
    the candidate's class at position `class_positions[k]`.

    Attributes:
        class_positions: [placeholder] The position, among a candidate's class indices, that fills it.
        transition_class: [state] The state's row in `next_state`.
        next_state: [transition class, column]
        violation_row_index: [state] The state's row in `violation_rows`.
        violation_rows: [row, column + 1] The violations on each arc, and last at the end of the word.
    """

    class_positions: np.ndarray
    transition_class: np.ndarray
    next_state: np.ndarray
    violation_row_index: np.ndarray
    violation_rows: np.ndarray

    @classmethod
    def from_constraint(
        cls, constraint: Constraint, symbols: SymbolTable, class_positions: list[int]
    ) -> "SchemaTemplate":
        """Compile `constraint`, in which `make_placeholder_class(k)` is the class at `class_positions[k]`.

        With no `class_positions`, the result is the automaton of an ordinary constraint.
        """
        machine = compile_constraint(constraint, _expand_symbol_table(symbols, len(class_positions)))
        return cls(
            np.array(class_positions, np.int64),
            machine.automaton.transition_class,
            machine.automaton.next_state,
            machine.violation_row_index[0],
            machine.violation_rows,
        )


def make_placeholder_class(placeholder_index: int) -> PatternElement:
    """Return the pattern element that stands for one slot's class in a template."""
    return PatternElement((FeatureValue("+", _format_placeholder_feature(placeholder_index)),))


def _format_placeholder_feature(placeholder_index: int) -> str:
    # No chart has a feature with brackets in its name, so this cannot collide with one.
    return f"[{placeholder_index}]"


@lru_cache(maxsize=16)
def _expand_symbol_table(symbols: SymbolTable, placeholder_count: int) -> SymbolTable:
    """Return 2^placeholder_count copies of `symbols`. Copy c is in placeholder k if bit k of c is set."""
    copy_count = 2**placeholder_count
    values: list[str] = []
    for copy_index in range(copy_count):
        placeholder_values = "".join("+" if copy_index >> k & 1 else "0" for k in range(placeholder_count))
        values += [row + placeholder_values for row in symbols.values]

    return replace(
        symbols,
        segments=symbols.segments * copy_count,
        features=(*symbols.features, *map(_format_placeholder_feature, range(placeholder_count))),
        values=tuple(values),
        segment_ids=np.tile(symbols.segment_ids, copy_count),
        roles=np.tile(symbols.roles, copy_count),
        follows_boundary=np.tile(symbols.follows_boundary, copy_count),
    )

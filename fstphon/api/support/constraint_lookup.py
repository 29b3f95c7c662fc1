"""Lookup of the constraints that a user names, for `sample` and `export`.

A *reference* is either a constraint's number in `show`, which counts from 1, or its text with an optional
tier: "*[+back][-back] on [+syllabic]". A text names any constraint that has the same violations.
Call `add_named_constraints`, and then `find_constraint_index`.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fstphon.constraints import Constraint, Tier
from fstphon.core import limits
from fstphon.core.errors import FstphonError, LimitError, log, require
from fstphon.core.messages import CommandName
from fstphon.formats.grammars.constraints import parse_label, split_label
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.wfst.symbol_table import SymbolTable


def add_named_constraints(grammar: Grammar, references: Iterable[str | int]) -> Grammar:
    """Return a grammar that gives the same scores, and has an entry for each of `references`.

    If a reference is one instance of a constraint with variables, as *[+back][-back] is of *[αback][-αback],
    that constraint is replaced by its instances. Any other missing constraint is appended with weight 0.
    Existing constraints keep their numbers.
    """
    symbols = grammar.symbols
    entries = list(grammar.entries)
    for reference in map(str, references):
        if reference.isdecimal() or _find_matching_indices(entries, reference, symbols):
            continue
        _expand_matching_entries(entries, reference, symbols)
        if not _find_matching_indices(entries, reference, symbols):
            constraint = parse_label(reference, grammar.chart)
            entries.append(WeightedConstraint(constraint))
            log.info(f"The grammar does not have {constraint.label}, so it has no weight there.")

    if len(entries) == len(grammar.entries):
        return grammar
    return grammar.replace_metadata(entries=tuple(entries))


def find_constraint_index(grammar: Grammar, reference: str | int) -> int:
    """Return the index in `grammar.entries` of the one constraint that `reference` names."""
    reference = str(reference)
    if reference.isdecimal():
        entry_count = len(grammar.entries)
        if not 1 <= int(reference) <= entry_count:
            raise FstphonError(f"the constraints are numbered 1 to {entry_count}; got {reference}")
        return int(reference) - 1

    indices = _find_matching_indices(grammar.entries, reference, grammar.symbols)
    require(
        len(indices) == 1,
        f"the grammar has {reference} more than once",
        hint="give its number in " + CommandName("show"),
    )
    return indices[0]


def _expand_matching_entries(entries: list[WeightedConstraint], reference: str, symbols: SymbolTable) -> None:
    """Expand, in place, each entry that has `reference` as an instance.

    The matching instance takes the entry's index, and the other instances are appended.
    """
    for index, entry in enumerate(tuple(entries)):
        constraints = entry.constraint.expand_variables()
        instances = [
            WeightedConstraint(constraint, entry.weight, type=entry.type) for constraint in constraints
        ]
        matches = _find_matching_indices(instances, reference, symbols)
        if matches:
            entries[index] = instances.pop(matches[0])
            entries += instances
            log.warning(f"{reference} is taken as that half of {entry.constraint.label}.")


def _find_matching_indices(
    entries: Sequence[WeightedConstraint], reference: str, symbols: SymbolTable
) -> list[int]:
    """Return the indices of the entries that have the same violations as `reference`.

    If there are none and `reference` names no tier, return those with an equivalent pattern on any tier.
    """
    target = parse_label(reference, symbols.chart)
    require(
        symbols.supports_constraints([target]),
        f"{reference} mentions syllables or morphemes, and this grammar has none",
    )
    constraints = [entry.constraint for entry in entries]
    indices = _find_equivalent_indices(constraints, target, symbols)
    _, tier_text = split_label(reference)
    if indices or tier_text:
        return indices
    patterns = [replace(constraint, tier=Tier()) for constraint in constraints]
    return _find_equivalent_indices(patterns, target, symbols)


def _find_equivalent_indices(
    constraints: Sequence[Constraint], target: Constraint, symbols: SymbolTable
) -> list[int]:
    """Return the indices of the constraints that equal `target`, or else of those equivalent to it."""
    if target in constraints:
        return [i for i, constraint in enumerate(constraints) if constraint == target]

    from fstphon.shortest_distance.equivalence import are_equivalent  # This loads numba.

    # A command may ask for longer words than the grammar was fitted to.
    lengths = np.arange(1, limits.MAX_TRAINING_WORD_LENGTH + 1)
    indices = []
    for index, constraint in enumerate(constraints):
        # The intersection exceeds the limit only if the states of the two automata are independent.
        with suppress(LimitError):
            if are_equivalent(constraint, target, symbols, lengths):
                indices.append(index)
    return indices

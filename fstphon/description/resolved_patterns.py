"""Converts a constraint to patterns over sets of symbols, which keep nothing of how it was written.

The entry point is `resolve_patterns`. The leaves of a resolved pattern are `Slot`s and names of junctures.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from fstphon.constraints.constraint import Constraint, expand_pattern_variables
from fstphon.description.naming.symbol_names import SymbolNamer
from fstphon.phonology.pattern import (
    JUNCTURES,
    Pattern,
    PatternElement,
    PatternGroup,
    iter_leaves,
    map_leaves,
)


class Slot(NamedTuple):
    """A position that matches any symbol in `mask`, which may include the word boundary.

    Slots with the same `coindex` match the same segment, and those with different ones different segments.
    """

    mask: int
    coindex: str = ""


def resolve_patterns(constraint: Constraint, namer: SymbolNamer) -> list[Pattern]:
    """Return the patterns whose matches `constraint` penalizes. It is empty if nothing can match."""
    symbols = namer.symbols
    visible_mask = constraint.tier.get_member_mask(symbols) | symbols.boundary_mask

    def resolve_element(element: PatternElement) -> Slot | str:
        if element.metasymbol in JUNCTURES:
            return element.metasymbol
        return Slot(element.get_member_mask(symbols) & visible_mask, element.coindex)

    patterns = [
        _merge_choices(map_leaves(pattern, resolve_element))
        for term in constraint.terms
        if term.violation_value > 0
        for pattern in expand_pattern_variables(term.pattern)
    ]
    if not constraint.pattern:
        patterns = list(_merge_segment_pairs(patterns, namer))
    patterns = [_simplify_coindices(pattern, namer) for pattern in patterns]
    if not constraint.domain:
        patterns = [_simplify_dots(pattern, visible_mask, symbols.boundary_mask) for pattern in patterns]
    return [pattern for pattern in dict.fromkeys(patterns) if all(slot.mask for slot in list_slots(pattern))]


def list_slots(pattern: Pattern) -> list[Slot]:
    """Return the slots of `pattern` that are in no group."""
    return [part for part in pattern if isinstance(part, Slot)]


def is_plain_slot(part: Any) -> bool:
    """Return whether `part` is a slot without a coindex."""
    return isinstance(part, Slot) and not part.coindex


def compute_coindex_domains(pattern: Pattern, namer: SymbolNamer) -> dict[str, int]:
    """Return the symbols of the segments that each coindex can stand for, in order of first appearance."""
    coindices = [leaf.coindex for leaf in iter_leaves(pattern) if isinstance(leaf, Slot) and leaf.coindex]
    domains = dict.fromkeys(coindices, namer.symbols.all_segments_mask)
    for slot in list_slots(pattern):
        if slot.coindex:
            domains[slot.coindex] &= namer.remove_roles(slot.mask)
    return domains


def _merge_choices(pattern: Pattern) -> Pattern:
    """Replace each choice among single slots with one slot for their union."""
    parts: list[Any] = []
    for part in pattern:
        if not isinstance(part, PatternGroup):
            parts.append(part)
            continue
        alternatives = tuple(map(_merge_choices, part.alternatives))
        if all(len(alternative) == 1 and is_plain_slot(alternative[0]) for alternative in alternatives):
            union_mask = 0
            for (slot,) in alternatives:
                union_mask |= slot.mask
            alternatives = ((Slot(union_mask),),)
        if len(alternatives) == 1 and part.min_repeats == part.max_repeats == 1:
            parts += alternatives[0]
        else:
            parts.append(replace(part, alternatives=alternatives))
    return tuple(parts)


def _merge_segment_pairs(patterns: list[Pattern], namer: SymbolNamer) -> Iterator[Pattern]:
    """Merge the patterns of an OCP-Place constraint, each of which begins with one segment.

    Such a constraint ignores identical segments, so segments with the same partners share one pattern.
    """
    partner_masks: defaultdict[Slot, int] = defaultdict(int)
    for first, *_, last in patterns:
        if first.mask and last.mask:
            partner_masks[first] |= first.mask | last.mask
    first_masks: defaultdict[int, int] = defaultdict(int)
    for first, partner_mask in partner_masks.items():
        first_masks[partner_mask] |= first.mask
    for partner_mask, first_mask in first_masks.items():
        if namer.get_segment_mask(first_mask).bit_count() == 1:
            partner_mask &= ~first_mask
        yield (Slot(first_mask, "i"), *patterns[0][1:-1], Slot(partner_mask, "j"))


def _simplify_coindices(pattern: Pattern, namer: SymbolNamer) -> Pattern:
    """Restrict each coindexed slot to its domain, and remove the coindices that then restrict nothing."""
    domains = compute_coindex_domains(pattern, namer)
    coindices = [leaf.coindex for leaf in iter_leaves(pattern) if isinstance(leaf, Slot)]

    def simplify_leaf(leaf: Slot | str) -> Slot | str:
        if isinstance(leaf, str) or not leaf.coindex:
            return leaf
        domain = domains[leaf.coindex]
        is_disjoint = not any(domain & mask for coindex, mask in domains.items() if coindex != leaf.coindex)
        is_redundant = is_disjoint and coindices.count(leaf.coindex) == 1
        return Slot(leaf.mask & domain, "" if is_redundant else leaf.coindex)

    return map_leaves(pattern, simplify_leaf)


def _simplify_dots(pattern: Pattern, visible_mask: int, boundary_mask: int) -> Pattern:
    """Simplify the position ".", which is a segment between two slots and always matches at an end."""
    if len(pattern) < 2 or len(list_slots(pattern)) < len(pattern):
        return pattern
    first, *inner_slots, last = pattern
    slots = [first, *(slot._replace(mask=slot.mask & ~boundary_mask) for slot in inner_slots), last]
    if first.mask == visible_mask and not slots[1].mask & boundary_mask:
        del slots[0]
    if len(slots) > 1 and last.mask == visible_mask and not slots[-2].mask & boundary_mask:
        del slots[-1]
    return tuple(slots)

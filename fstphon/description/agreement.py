"""Recognizes patterns that require two segments to agree or to differ in a property (`find_agreement`)."""

from typing import NamedTuple

from fstphon.description.naming.symbol_names import SymbolNamer
from fstphon.description.naming.textbook_classes import PROPERTIES
from fstphon.description.resolved_patterns import is_plain_slot
from fstphon.phonology.pattern import Pattern


class Agreement(NamedTuple):
    """A symbol of `first_mask` and a next one of `second_mask` must "agree" or "differ" in a property."""

    first_mask: int
    second_mask: int
    verb: str
    property_name: str


def find_agreement(patterns: list[Pattern], namer: SymbolNamer) -> Agreement | None:
    """Return the agreement that is violated by exactly the matches of two `patterns`, if there is one.

    The property is found from the segments, because a chart's feature may not mean what its name suggests.
    """
    slots = [slot for pattern in patterns for slot in pattern]
    if [len(pattern) for pattern in patterns] != [2, 2] or not all(map(is_plain_slot, slots)):
        return None
    if any(slot.mask & namer.symbols.boundary_mask for slot in slots):
        return None
    phonetics = namer.segment_namer.phonetics
    segment_masks = [namer.get_segment_mask(slot.mask) for slot in slots]
    if any(mask & ~phonetics.identified_mask for mask in segment_masks):
        return None

    for property_name, definition in PROPERTIES.items():
        value_mask = phonetics.match_values(definition)
        values = [_get_shared_value(mask, value_mask) for mask in segment_masks]
        if None in values or values[0] == values[2] or values[1] == values[3]:
            continue
        verb = "differ" if values[0] == values[1] else "agree"
        return Agreement(slots[0].mask | slots[2].mask, slots[1].mask | slots[3].mask, verb, property_name)
    return None


def _get_shared_value(segment_mask: int, value_mask: int) -> bool | None:
    """Return True if all of `segment_mask` is in `value_mask`, False if none is, and otherwise None."""
    if not segment_mask & ~value_mask:
        return True
    return None if segment_mask & value_mask else False

"""Parse word shapes such as CVCVC or C[+high]{p t k}, with `parse_template`."""

import unicodedata

import numpy as np

from fstphon.constraints.base_parser import NotationParser
from fstphon.constraints.notation import parse_variable_free_class
from fstphon.core.errors import FstphonError, require
from fstphon.wfst.symbol_table import SymbolTable


def parse_template(text: str, symbols: SymbolTable) -> np.ndarray:
    """Return the symbols that the template `text` allows at each position, bool [position, symbol]."""
    parser = NotationParser(unicodedata.normalize("NFC", text), symbols.chart)
    position_masks = []
    while not parser.is_at_end():
        position_masks.append(_read_position(parser, symbols))
    require(position_masks, "it has no positions")
    return symbols.unpack_masks(position_masks)[:, :-1]


def _read_position(parser: NotationParser, symbols: SymbolTable) -> int:
    """Read C, V or a class, and return the bit mask of its symbols."""
    if letter := parser.accept_token("[CV]"):
        consonant_mask = symbols.all_segments_mask & ~symbols.vowel_mask
        mask = symbols.vowel_mask if letter == "V" else consonant_mask
        require(
            mask,
            f"no segment is {letter}, as V means [+syllabic] and C any other",
            hint="write a class in its place",
        )
        return mask

    element = parse_variable_free_class(parser, "C, V, [features] or {segments}")
    if element.needs_syllables(symbols.chart) and not symbols.syllable_rule:
        raise FstphonError("the grammar has no syllables")
    require(
        not element.needs_weight(symbols.chart),
        f"a position cannot be {element.text}, since weight depends on the next position",
        hint="write a long vowel, or a vowel and [+coda]",
    )
    mask = element.get_member_mask(symbols)
    require(mask, f"no segment is in {element.text}")
    return mask

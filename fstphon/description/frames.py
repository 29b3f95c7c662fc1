"""Chooses the subject and verb of a sentence from a pattern's edges and syllable roles (`find_frame`).

For example, a consonant before a coda consonant is in the same coda, so the sentence is about codas and
neither slot needs its role.
"""

import re
from typing import NamedTuple

from fstphon.description.naming.symbol_names import SymbolNamer
from fstphon.description.resolved_patterns import Slot, list_slots
from fstphon.phonology.pattern import CODA, ONSET, Pattern

WORD = "word"
SYLLABLE = "syllable"


class Frame(NamedTuple):
    """A `unit`, which is `WORD`, `SYLLABLE`, `ONSET` or `CODA`, and the edges of it that a match touches."""

    unit: str = WORD
    is_initial: bool = False
    is_final: bool = False

    @property
    def is_anchored(self) -> bool:
        return self.is_initial or self.is_final


# Regular expressions over the letters of `_classify_part`, for the patterns that lie within one unit.
_SYLLABLE_FRAMES = {
    "O[OC]*": Frame(ONSET),
    "[KC]*K": Frame(CODA),
    "O[OC]*V|(O[OC]*)?V[KC]*K": Frame(SYLLABLE),
    r"\$([OC]+V?|[VS])": Frame(SYLLABLE, is_initial=True),
    r"(V?[KC]+|[VS])\$": Frame(SYLLABLE, is_final=True),
}


def find_frame(pattern: Pattern, namer: SymbolNamer, use_syllables: bool) -> tuple[Frame, Pattern]:
    """Return the frame of a resolved `pattern`, and the rest of the pattern without what the frame implies.

    Args:
        pattern: The pattern, of which at least one part is left.
        namer: The namer whose symbols the pattern matches.
        use_syllables: Whether the unit may be smaller than the word, if the grammar has syllables.
    """
    boundary = Slot(namer.symbols.boundary_mask)
    is_initial = len(pattern) > 1 and pattern[0] == boundary
    is_final = len(pattern) > 1 + is_initial and pattern[-1] == boundary
    if is_initial or is_final:
        return Frame(WORD, is_initial, is_final), pattern[is_initial : len(pattern) - is_final]

    if use_syllables and namer.nucleus_mask:
        letters = "".join(_classify_part(part, namer) for part in pattern)
        for regex, frame in _SYLLABLE_FRAMES.items():
            if re.fullmatch(regex, letters):
                return frame, tuple(
                    slot._replace(mask=namer.remove_roles(slot.mask)) for slot in list_slots(pattern)
                )
    return Frame(), pattern


def _classify_part(part: object, namer: SymbolNamer) -> str:
    """Return a letter for one part of a pattern.

    O is an onset consonant and K a coda consonant. C, V and S are a consonant, a vowel and any other set of
    segments, in any role. $ is a syllable boundary, and ? is anything else.
    """
    if not isinstance(part, Slot):
        return "$" if part == "$" else "?"
    segment_mask = namer.remove_roles(part.mask)
    if part.mask == segment_mask & namer.onset_mask:
        return "O"
    if part.mask == segment_mask & namer.coda_mask:
        return "K"
    if part.mask != segment_mask:
        return "?"
    if not segment_mask & ~namer.consonant_mask:
        return "C"
    return "S" if segment_mask & ~namer.vowel_mask else "V"

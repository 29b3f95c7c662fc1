"""Finds the modifier of stress and tone that a set of vowels shares (`find_prosodic_modifier`).

With it, a name need not list a vowel once for each of its stresses or tones.
"""

import unicodedata
from typing import NamedTuple

from fstphon.description.naming.noun_phrases import add_article, join_words
from fstphon.description.naming.phonetics import Phonetics
from fstphon.description.naming.textbook_classes import TONE_ADJECTIVES


class ProsodicModifier(NamedTuple):
    """The words that restrict a noun to some stresses and tones, and the vowels that have those."""

    mask: int
    adjective: str = ""
    stress_suffix: str = ""
    tone_suffix: str = ""

    @property
    def suffix(self) -> str:
        return " and ".join(filter(None, (self.stress_suffix, self.tone_suffix)))


def find_prosodic_modifier(
    phonetics: Phonetics, member_mask: int, common_mask: int, stem_mask: int
) -> ProsodicModifier:
    """Return the narrowest modifier that is true of every vowel in `member_mask`. It may have no words.

    Args:
        phonetics: The properties of the segments.
        member_mask: The vowels to describe.
        common_mask: The segments that a modifier must exclude one of.
        stem_mask: The members with every stress and tone. A tone that these lack is not a restriction.
    """
    vowel_mask = phonetics.match_values("+syllabic")
    modifier = ProsodicModifier(vowel_mask)
    for candidate in _list_stress_modifiers(phonetics):
        is_narrower = (candidate.mask & common_mask).bit_count() < (modifier.mask & common_mask).bit_count()
        if is_narrower and not member_mask & ~candidate.mask:
            modifier = candidate

    tone_suffix, tone_mask = _describe_tones(phonetics, member_mask, common_mask & stem_mask)
    if modifier.mask & common_mask & stem_mask & ~tone_mask:
        return modifier._replace(mask=modifier.mask & tone_mask, tone_suffix=tone_suffix)
    return modifier


def _list_stress_modifiers(phonetics: Phonetics) -> list[ProsodicModifier]:
    vowel_mask = phonetics.match_values("+syllabic")
    stress_mask = phonetics.match_values("+stress")
    main_mask = phonetics.match_values("+main")
    modifiers = []
    if stress_mask:
        modifiers.append(ProsodicModifier(stress_mask, adjective="stressed"))
        modifiers.append(ProsodicModifier(vowel_mask & ~stress_mask, adjective="unstressed"))
    if main_mask:
        for name, mask in (("main", main_mask), ("secondary", stress_mask & ~main_mask)):
            modifiers.append(ProsodicModifier(mask, stress_suffix=f"with {name} stress"))
            modifiers.append(ProsodicModifier(vowel_mask & ~mask, stress_suffix=f"without {name} stress"))
    return modifiers


def _describe_tones(phonetics: Phonetics, member_mask: int, common_mask: int) -> tuple[str, int]:
    """Return a suffix for the tones of the vowels in `member_mask`, and the mask of all vowels with those."""
    vowel_mask = phonetics.match_values("+syllabic")
    tone_masks = phonetics.tone_masks
    toned_mask = sum(tone_masks.values())
    present_tones = [tone for tone, mask in tone_masks.items() if mask & member_mask]
    absent_tones = [
        tone for tone, mask in tone_masks.items() if mask & common_mask and not mask & member_mask
    ]

    # Only "without" is true of a toneless vowel.
    options = []
    if not member_mask & ~toned_mask:
        name, mask = _name_tones(phonetics, present_tones, common_mask)
        options.append((f"with {name}", mask))
    if absent_tones:
        name, mask = _name_tones(phonetics, absent_tones, common_mask)
        options.append((f"without {name}", vowel_mask & ~mask))
    return min(options, key=lambda option: option[0].count(" "), default=("", vowel_mask))


def _name_tones(phonetics: Phonetics, tones: list[str], common_mask: int) -> tuple[str, int]:
    """Return a name such as "a high tone" or "tone 21 or 35", and the mask of the vowels that it covers."""
    mask = sum(phonetics.tone_masks[tone] for tone in tones)
    for adjective, definition in {"": "+tone", **TONE_ADJECTIVES}.items():
        named_mask = phonetics.match_values(f"+syllabic {definition}")
        if named_mask and not (named_mask ^ mask) & common_mask:
            return add_article(f"{adjective} tone".lstrip()), named_mask
    # A dotted circle carries a combining accent.
    symbols = [f"◌{tone}" if unicodedata.combining(tone[0]) else tone for tone in tones]
    return f"tone {join_words(symbols)}", mask

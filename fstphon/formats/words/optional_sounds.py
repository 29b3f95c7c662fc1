"""Expand the optional sounds of a transcription, as in son(ə)l. The entry point is `expand_optional_sounds`.

The HTML report's segmenter.js implements the same algorithm with the public patterns of this module.
"""

import re
from collections.abc import Collection
from itertools import product

from fstphon.phonology.ipa.segment_parser import TONE_CHARS

# Plain or superscript parentheses, and their captured contents. A variant's number or a pitch is not a sound.
OPTIONAL_SOUND_PATTERN = rf"[(⁽](?![{TONE_CHARS}⁻ ]+[)⁾])([^()⁽⁾]+)[)⁾]"
# A comment, which is not a sound. It is apart from an unspaced word, "pata (n)", or too long for a segment.
COMMENT_PATTERN = r"^[^ (⁽]{3,} \([^()]*\)$|(?<!\S)\([^() ]{4,}\)(?!\S)"
# A word with n optional sounds has 2 ** n pronunciations. One with more than this is left as it is.
MAX_OPTIONAL_SOUNDS = 8


def has_optional_sounds(text: str, known_segments: Collection[str]) -> bool:
    """Return whether `text` has an opening parenthesis, and none is a symbol, as "(" is in DISC."""
    if "(" not in text and "⁽" not in text:
        return False
    return set("(⁽").isdisjoint("".join(known_segments))


def expand_optional_sounds(word: str) -> list[str]:
    """Return the distinct pronunciations of `word`, with and without each optional sound, fullest first."""
    parts = re.split(OPTIONAL_SOUND_PATTERN, word)  # The odd indices have the optional sounds.
    if not 0 < len(parts) // 2 <= MAX_OPTIONAL_SOUNDS or re.search(COMMENT_PATTERN, word):
        return [word]
    choices = [(part, "") if index % 2 else (part,) for index, part in enumerate(parts)]
    pronunciations = (" ".join("".join(choice).split()) for choice in product(*choices))
    return list(dict.fromkeys(filter(None, pronunciations))) or [word]

"""Splits an IPA transcription, as dictionaries write it, into segments.

The entry point is `tokenize_transcription`. It first splits the text into tokens, and then moves stress marks
and tones to the nuclei of their syllables. The HTML report's scorer.js implements the same algorithm with the
public tables and patterns of this module.
"""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from typing import Literal

from fstphon.phonology.ipa.segment_parser import (
    DIACRITIC_CHARS,
    STRESS_MARKS,
    TIE_BARS,
    TONE_CHARS,
    VOWELS,
    parse_segment,
)

# The boundary marks that are preserved, each with its canonical spelling: "." (syllable) or "+" (morpheme).
BOUNDARY_REPLACEMENTS = {".": ".", "+": "+", "-": "+", "=": "+"}
# The marks that are dropped, each with the description of that change for the user.
DROPPED_MARK_MESSAGES = {
    **dict.fromkeys("‿⁀", "dropped linking marks"),
    **dict.fromkeys("|‖↗↘↑↓", "dropped intonation marks"),
    " ": "dropped word boundaries",
}
INVISIBLE_CHAR_REGEX = re.compile("[\u00ad\u034f\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff◌]")
ARPABET_REGEX = re.compile("[A-Z]{1,3}[012]?")
# The affricates that need no tie bar, as they are rarely two segments. By contrast, ts and pf often are.
AFFRICATE_REGEX = re.compile("t[ʃɕ]|d[ʒʑ]|ʈʂ|ɖʐ")
# A tone, which may be glottalized, as in ˦˨ˀ and ˦ˀ˥.
_TONE = f"[{TONE_CHARS}]+(?:ˀ[{TONE_CHARS}]*)?"
TONE_REGEX = re.compile(f"({_TONE})")

# The marks that are tokens by themselves, and never part of a letter's token.
DELIMITERS = (*STRESS_MARKS, *BOUNDARY_REPLACEMENTS, *DROPPED_MARK_MESSAGES)
_DELIMITER_CHARS = re.escape("".join(DELIMITERS))
_STOPS = "pbtdʈɖcɟkgɡqɢ"
# In unspaced text, marks of prenasalization (ᵐb) and preaspiration (ʰt) belong to the following letter.
_PRENASALIZATION = f"(?<![{_STOPS}])[ᵐᶬⁿᶯᶮᵑᶰ](?=[{_STOPS}ɓɗʄɠʛʘǀǃǂǁfvszʃʒ])"
_PREASPIRATION = f"(?<=[{VOWELS}ː])ʰ(?=[ptʈckq])"
_TRAILING_DIACRITICS = f"(?:(?!{_PRENASALIZATION}|{_PREASPIRATION})[{DIACRITIC_CHARS}])*"
_LETTER = f"[^{_DELIMITER_CHARS}{DIACRITIC_CHARS}{TONE_CHARS}]{_TRAILING_DIACRITICS}"
# One token of unspaced text.
UNSPACED_SEGMENT_PATTERN = (
    f"[{DIACRITIC_CHARS}]*"  # leading diacritics
    f"(?:(?={AFFRICATE_REGEX.pattern}).)?"  # the stop of an affricate without a tie bar
    f"{_LETTER}"
    f"(?:[{TIE_BARS}][{DIACRITIC_CHARS}]*(?:{_LETTER})?)*"  # further letters, joined by tie bars
    f"(?:[{TONE_CHARS}]+{_TRAILING_DIACRITICS})?"  # an attached tone
    f"|{_TONE}"  # or else a tone by itself
    "|."  # or else any other character
)

_SEGMENT_WITH_TONE_REGEX = re.compile(f"([^{TONE_CHARS}]+){TONE_REGEX.pattern}")
# The letters of a plausible single segment.
_SINGLE_SEGMENT_REGEX = re.compile(
    f"[{VOWELS}]{{1,3}}"  # up to three vowels
    f"|[{VOWELS}][hjwrɹx]"  # a vowel and a glide
    f"|(?!cv|vc)[^{VOWELS}]?([^{VOWELS}]|y)?"  # up to two consonants, except the word shapes CV and VC
)
# The marks that start a new syllable.
_SYLLABLE_DELIMITERS = (*STRESS_MARKS, ".", " ")
AFFRICATES_MESSAGE = "read tʃ, dʒ and the like as affricates"
INVISIBLE_CHARS_MESSAGE = "dropped invisible characters"
_DROPPED_STRESS_MESSAGE = "dropped stress marks that have no vowel"

_TokenType = Literal["delimiter", "diacritic", "nucleus", "nucleus with tone", "coda with tone", "other"]


def tokenize_transcription(
    word: str, spaced: bool, changes: Counter[str], separate_tones: bool = False
) -> list[str]:
    """Split the transcription `word` into segments.

    Args:
        word: The transcription.
        spaced: Whether it has spaces between its segments.
        changes: Updated in place with the number of marks dropped or moved, by description of the change.
        separate_tones: Whether each tone of an unspaced word is a segment that stays in its position.

    Returns:
        The segments in the user's spelling, with "+" at morpheme boundaries and "." at syllable boundaries.
    """
    word, invisible_count = INVISIBLE_CHAR_REGEX.subn("", word)
    changes[INVISIBLE_CHARS_MESSAGE] += invisible_count

    tokens = []
    if spaced or ARPABET_REGEX.fullmatch(word):
        for chunk in word.split():
            tokens += split_delimiters(chunk)
    else:
        text = unicodedata.normalize("NFD", word)
        chunks = TONE_REGEX.split(text) if separate_tones else [text]
        for chunk in chunks:
            tokens += re.findall(UNSPACED_SEGMENT_PATTERN, chunk)
        changes[AFFRICATES_MESSAGE] += len(AFFRICATE_REGEX.findall(word))

    segments = attach_marks(tokens, changes)
    return unicodedata.normalize("NFC", " ".join(segments)).split()


@lru_cache(maxsize=4096)
def is_standalone_segment(token: str) -> bool:
    """Return whether tokenizing a spaced word leaves `token` unchanged as one segment, in any context."""
    return tokenize_transcription(f"a {token}", spaced=True, changes=Counter()) == ["a", token]


def is_tone(segment: str) -> bool:
    """Return whether `segment` consists only of a tone."""
    return bool(TONE_REGEX.fullmatch(segment))


@lru_cache(maxsize=4096)
def is_single_segment(token: str) -> bool:
    """Return whether `token`, in any alphabet, could be one segment (tʃʰ, aɪ, AH0) and not a syllable."""
    letters = parse_segment(token.lower()).letters
    base_letters = "".join(letter.base for letter in letters if letter.base.isalpha())
    return bool(_SINGLE_SEGMENT_REGEX.fullmatch(base_letters))


@lru_cache(maxsize=4096)
def split_delimiters(chunk: str) -> list[str]:
    """Split the text between two spaces into tokens, so that stress marks and boundaries are separate."""
    if chunk == "_":  # In CLDF, this separates the words of a phrase.
        return [" "]
    tokens = re.findall(f"[^{_DELIMITER_CHARS}]+|.", chunk)
    has_trailing_stress = len(tokens) == 2 and tokens[1] in STRESS_MARKS
    if has_trailing_stress and parse_segment(tokens[0]).is_syllabic:  # as in aˈ
        tokens.reverse()
    return tokens


@lru_cache(maxsize=4096)
def _classify_token(token: str) -> _TokenType:
    if token in DELIMITERS:
        return "delimiter"
    parsed = parse_segment(token)
    if parsed.is_syllabic:
        return "nucleus with tone" if parsed.tone else "nucleus"
    if parsed.leading_diacritics and not parsed.letters and not parsed.tone:
        return "diacritic"
    if _SEGMENT_WITH_TONE_REGEX.fullmatch(token) and not ARPABET_REGEX.fullmatch(token):
        return "coda with tone"
    return "other"


def attach_marks(tokens: list[str], changes: Counter[str]) -> list[str]:
    """Attach stress marks and tones to their syllable's nucleus, and detached diacritics to the last segment.

    Returns:
        The segments and boundaries. `changes` is updated as in `tokenize_transcription`.
    """
    output: list[str] = []
    pending_stress = ""  # a stress mark whose nucleus is still to come
    has_onset = False  # whether a segment has followed that mark
    last_segment_index = None
    toneless_nucleus_index = None  # the current syllable's nucleus, while it can still take a tone

    for token in tokens:
        token_type = _classify_token(token)
        if token_type == "delimiter":
            if token in STRESS_MARKS or (token == "." and has_onset):
                changes[_DROPPED_STRESS_MESSAGE] += bool(pending_stress)
                pending_stress = "" if token == "." else token
                has_onset = False
            if token in _SYLLABLE_DELIMITERS:
                toneless_nucleus_index = None
            if token in BOUNDARY_REPLACEMENTS:
                output.append(BOUNDARY_REPLACEMENTS[token])
            elif token in DROPPED_MARK_MESSAGES:
                changes[DROPPED_MARK_MESSAGES[token]] += 1
            continue

        if token_type == "diacritic" and last_segment_index is not None:
            changes["joined stray diacritics to the segment before"] += 1
            output[last_segment_index] += token
            continue

        if token_type in ("nucleus", "nucleus with tone"):
            changes["moved stress marks to their vowels"] += bool(pending_stress) and has_onset
            token = pending_stress + token
            pending_stress = ""
            toneless_nucleus_index = len(output) if token_type == "nucleus" else None
        elif token_type == "coda with tone" and toneless_nucleus_index is not None:
            changes["moved tones to their vowels"] += 1
            token, tone, _ = TONE_REGEX.split(token)
            output[toneless_nucleus_index] += tone
            toneless_nucleus_index = None
        last_segment_index = len(output)
        has_onset = True
        output.append(token)

    changes[_DROPPED_STRESS_MESSAGE] += bool(pending_stress)
    return output

"""Reads transcriptions in which each syllable has a tone, and puts every tone on its syllable's nucleus.

`has_syllable_tones` decides whether a list is of this kind, and `ToneTokenizer` splits its words. The HTML
report's tones.js implements the same algorithm with the public tables and patterns of this module.

A tone is *trailing* if it is written after its syllable: pai˥, "p a i ˥" and "p a n˥". It implies that the
syllable has one nucleus. Any other tone is attached to a nucleus between spaces, as in "p a˥ i̯". That is the
form of the output, which is therefore read again unchanged.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import groupby

from fstphon.phonology.ipa.letter_features import LETTER_FEATURES
from fstphon.phonology.ipa.segment_parser import (
    DIACRITIC_CHARS,
    LENGTH_MARK,
    NON_SYLLABIC_MARK,
    PITCH_CHARS,
    STRESS_MARKS,
    SYLLABIC_MARK,
    TIE_BARS,
    TONE_CHARS,
    VOWELS,
    parse_segment,
)
from fstphon.phonology.ipa.transcription import (
    AFFRICATE_REGEX,
    AFFRICATES_MESSAGE,
    DELIMITERS,
    INVISIBLE_CHAR_REGEX,
    INVISIBLE_CHARS_MESSAGE,
    UNSPACED_SEGMENT_PATTERN,
    attach_marks,
    split_delimiters,
)

PITCH_PATTERN = f"[{PITCH_CHARS}]"
# A tone, captured. It may be glottalized (˧ˀ˥, ˦˨ˀ), creaky or breathy.
TONE_PATTERN = f"([{TONE_CHARS}]+(?:ˀ[{TONE_CHARS}]*|[ʰ\u0330\u0324])?)"
# The substitutions that make each tone one string: (pattern, replacement, description of the change).
TONE_REWRITES = (
    (f"(?<={PITCH_PATTERN}) ?[(⁽][{PITCH_CHARS}⁻ ]+[)⁾]", "", "dropped pitches in parentheses"),
    (f"(?<={PITCH_PATTERN}) ?(ˀ?) ?(?={PITCH_PATTERN})", r"\1", ""),
    (
        f"{PITCH_PATTERN}+ ?[⁻-] ?(?={PITCH_PATTERN})",
        "",
        "read tones such as ⁵¹⁻⁵³ as the sandhi form, which is the second",
    ),
    (f"({PITCH_PATTERN}+)([ː:]+)", r"\2\1", ""),
)
# The letters of each degree of sonority, from least to most. A stop has none, and is never a nucleus.
_SONORITY_SCALE = (
    "hɦ",
    "ɸβfvθðszɬɮʃʒɧʂʐɕʑçʝxɣχʁħʕʜʢ",
    "".join(letter for letter, bundle in LETTER_FEATURES.items() if bundle.get("nasal") == "+"),
    "".join(letter for letter, bundle in LETTER_FEATURES.items() if bundle.get("approximant") == "+"),
    "iyɨʉɯu",
    "ɪʏʊ",
    "eøɘɵɤoə",
    "ɛœɜɞʌɔ",
    "æɐaɶɑɒ",
)
SONORITY_BY_LETTER = {letter: rank for rank, letters in enumerate(_SONORITY_SCALE, 1) for letter in letters}
LETTER_PATTERN = f"[^{DIACRITIC_CHARS}{TIE_BARS}]"
DIACRITICS_PATTERN = f"[{DIACRITIC_CHARS}]+"

# A list has syllable tones if this proportion of its syllables have one. The others have a neutral tone. A
# pitch accent is on at most one syllable of a word.
_MIN_TONED_PROPORTION = 2 / 3
_PITCH_REGEX = re.compile(PITCH_PATTERN)
_TONE_REGEX = re.compile(TONE_PATTERN)
_FINAL_TONE_REGEX = re.compile(f"{TONE_PATTERN}$")
_VOWEL_SEQUENCE_REGEX = re.compile(f"[{VOWELS}][{VOWELS}{DIACRITIC_CHARS}{TIE_BARS} ]*")
_SYLLABLE_DELIMITERS = (".", *STRESS_MARKS)


def has_pitch(text: str) -> bool:
    """Return whether `text` has a tone letter or a digit."""
    return bool(_PITCH_REGEX.search(text))


def has_syllable_tones(words: Sequence[str]) -> bool:
    """Return whether most syllables of `words` have tone letters or digits, on or after them.

    This is false of tone accents (á), of a pitch accent, and of tones that precede their syllables.
    """
    if not has_pitch("".join(words)):
        return False
    toned_count = 0
    syllable_count = 0
    for word in words:
        text = unicodedata.normalize("NFD", word)
        tone_count = count_tones(text)
        syllable_count += max(tone_count, len(_VOWEL_SEQUENCE_REGEX.findall(text)))
        starts_with_tone = has_pitch(text.lstrip("ˈˌ. ")[:1])
        toned_count += 0 if starts_with_tone else tone_count
    return toned_count >= _MIN_TONED_PROPORTION * syllable_count


def count_tones(word: str) -> int:
    """Return the number of tones that are written in `word` with tone letters or digits."""
    return sum(map(has_pitch, _TONE_REGEX.findall(_join_tones(word, Counter()))))


@lru_cache(maxsize=4096)
def split_tone(segment: str) -> tuple[str, str]:
    """Return `segment` without its final tone letters or digits, and those: ("a", "˧ˀ˥") for a˧ˀ˥."""
    match = _FINAL_TONE_REGEX.search(segment)
    return (segment[: match.start()], match[0]) if match and has_pitch(match[0]) else (segment, "")


def build_segment_pattern(segments: Iterable[str]) -> str:
    """Return a pattern for one token of toneless, unspaced text. It keeps any of `segments` whole, as aɪ."""
    bodies = {split_tone(segment)[0].lstrip("ˈˌ") for segment in segments}
    bodies = {unicodedata.normalize("NFD", body) for body in bodies}
    compounds = [body for body in bodies if len(re.findall(UNSPACED_SEGMENT_PATTERN, body)) > 1]
    compounds.sort(key=lambda body: (-len(body), body))
    patterns = [f"{re.escape(body)}(?![{DIACRITIC_CHARS}{TIE_BARS}])" for body in compounds]
    return "|".join([*patterns, UNSPACED_SEGMENT_PATTERN])


class ToneTokenizer:
    """A tokenizer for the words of a language with syllable tones.

    Args:
        segments: The segments of the chart, or none if a chart is yet to be generated.
    """

    def __init__(self, segments: Iterable[str]) -> None:
        self._segments = tuple(segments)

    @cached_property
    def _segment_regex(self) -> re.Pattern[str]:
        # Compiling it takes longer than reading a short list, most of which have no tones.
        return re.compile(build_segment_pattern(self._segments))

    def split_word(self, word: str, spaced: bool | None, changes: Counter[str]) -> list[str]:
        """Return the segments of `word`, with "+" and "." at its morpheme and syllable boundaries.

        Args:
            word: The transcription.
            spaced: Whether spaces separate its segments, and not its syllables. None infers it from `word`.
            changes: Updated in place with the number of changes, by description.
        """
        word, invisible_count = INVISIBLE_CHAR_REGEX.subn("", word)
        changes[INVISIBLE_CHARS_MESSAGE] += invisible_count
        chunks = _join_tones(unicodedata.normalize("NFD", word), changes).split()
        if spaced is None:
            spaced = self._are_chunks_segments(chunks)

        tokens: list[str] = []
        if spaced:
            for chunk in chunks:
                tokens += _split_spaced_chunk(chunk)
        else:
            changes[AFFRICATES_MESSAGE] += len(AFFRICATE_REGEX.findall(word))
            changes["read spaces as syllable boundaries"] += max(len(chunks) - 1, 0)
            tokens = self._split_unspaced(".".join(chunks))

        segments = attach_marks(_attach_tones(tokens, spaced, changes), changes)
        return unicodedata.normalize("NFC", " ".join(segments)).split()

    def _split_unspaced(self, text: str) -> list[str]:
        tokens: list[str] = []
        for index, part in enumerate(_TONE_REGEX.split(text)):  # The odd indices have the tones.
            tokens += [part] if index % 2 else self._segment_regex.findall(part)
        return tokens

    def _are_chunks_segments(self, chunks: list[str]) -> bool:
        """Return whether `chunks`, the texts between the spaces of a word, are segments and not syllables."""
        has_sequence = False  # as in ai˥ and ts
        has_non_syllable = False  # as in t and ˥
        for chunk in chunks:
            tokens = [token for token in self._split_unspaced(chunk) if token not in DELIMITERS]
            nucleus_flags = [_is_nucleus(token) for token in tokens if not _TONE_REGEX.fullmatch(token)]
            if any(nucleus_flags) and not all(nucleus_flags):
                return False
            has_sequence |= len(nucleus_flags) > 1
            is_syllable = any(nucleus_flags) or (nucleus_flags and has_pitch(chunk))
            has_non_syllable |= bool(tokens) and not is_syllable
        return not has_sequence or (has_non_syllable and len(chunks) > 1)


def _join_tones(text: str, changes: Counter[str]) -> str:
    for pattern, replacement, description in TONE_REWRITES:
        text, count = re.subn(pattern, replacement, text)
        changes[description] += count
    return text


@lru_cache(maxsize=4096)
def _split_spaced_chunk(chunk: str) -> list[str]:
    """Split the text between two spaces into tokens, so that a trailing tone is a token by itself."""
    tokens = []
    for token in split_delimiters(chunk):
        if token == " ":
            tokens.append(".")
        elif _is_nucleus(token):
            tokens.append(token)
        else:
            tokens += filter(None, split_tone(token))
    return tokens


@lru_cache(maxsize=4096)
def _is_nucleus(token: str) -> bool:
    return parse_segment(token).is_syllabic


@lru_cache(maxsize=4096)
def _is_toneless_vowel(token: str) -> bool:
    parsed = parse_segment(token)
    return parsed.is_syllabic and not parsed.tone and parsed.letters[0].base in VOWELS


@lru_cache(maxsize=4096)
def _is_trailing_tone(token: str) -> bool:
    return bool(_TONE_REGEX.fullmatch(token)) and has_pitch(token)


def _attach_tones(tokens: list[str], spaced: bool, changes: Counter[str]) -> list[str]:
    """Move each trailing tone to its nucleus, and mark the syllable boundaries that those tones imply."""
    # A span is the tokens up to and including a trailing tone, or those after the last one.
    spans: list[list[str]] = [[]]
    for token in tokens:
        spans[-1].append(token)
        if _is_trailing_tone(token):
            spans.append([])
    if len(spans) == 1:
        return tokens
    changes["moved tones to the nuclei of their syllables"] += len(spans) - 1

    # In ma˥nta˧, the n may be a coda, unless the word shows that its tones follow codas.
    tones_follow_codas = spaced or any(len(span) > 1 and not _is_nucleus(span[-2]) for span in spans[:-1])
    output: list[str] = []
    for span in spans:
        segments, onset_length = _resolve_span(tuple(span))
        # In "a ˧˨ ʔ l a ˧", the ʔ may be the glottalization of the first tone.
        is_cluster_known = tones_follow_codas and segments[:1] != ["ʔ"]
        if output and onset_length is not None and (onset_length <= 1 or is_cluster_known):
            output.append(".")
        output += segments
    return output


@lru_cache(maxsize=16384)
def _resolve_span(span: tuple[str, ...]) -> tuple[list[str], int | None]:
    """Give each vowel sequence of `span` one nucleus, and the last nucleus the trailing tone, if any.

    Returns:
        The segments, and the number of consonant letters before the first nucleus. The number is None if
        there is no nucleus before the first syllable boundary.
    """
    tone = span[-1] if span and _is_trailing_tone(span[-1]) else ""
    segments: list[str] = []
    for are_vowels, group in groupby(_join_diacritics(span[:-1] if tone else span), _is_toneless_vowel):
        tokens = list(group)
        segments += _reduce_vowel_sequence(tokens) if are_vowels else tokens
    if tone:
        _add_tone(segments, tone)

    onset_length = 0
    for segment in segments:
        if segment in _SYLLABLE_DELIMITERS:
            break
        if _is_nucleus(segment):
            return segments, onset_length
        onset_length += segment not in DELIMITERS and NON_SYLLABIC_MARK not in segment
    return segments, None


def _join_diacritics(tokens: Iterable[str]) -> list[str]:
    """Append each token that has only diacritics to the segment before it."""
    joined: list[str] = []
    for token in tokens:
        if joined and joined[-1] not in DELIMITERS and re.fullmatch(DIACRITICS_PATTERN, token):
            joined[-1] += token
        else:
            joined.append(token)
    return joined


def _reduce_vowel_sequence(vowels: Iterable[str]) -> list[str]:
    """Make all but the most sonorous of `vowels` non-syllabic. A doubled vowel becomes one long segment."""
    segments = ["".join(repeats) for _, repeats in groupby(vowels)]
    peak_index = _find_sonority_peak(segments)
    return [
        segment if index == peak_index else _add_diacritic(segment, NON_SYLLABIC_MARK)
        for index, segment in enumerate(segments)
    ]


def _add_tone(segments: list[str], tone: str) -> None:
    """Add `tone` to the nucleus of the last syllable of `segments`, or as a token if it cannot have one."""
    start = len(segments)
    while start and segments[start - 1] not in _SYLLABLE_DELIMITERS and not has_pitch(segments[start - 1]):
        start -= 1
        if _is_nucleus(segments[start]):
            segments[start] += tone
            return

    consonants = segments[start:]
    if any(map(_get_sonority, consonants)):
        index = start + _find_sonority_peak(consonants)
        segments[index] = _add_diacritic(segments[index].replace(NON_SYLLABIC_MARK, ""), SYLLABIC_MARK) + tone
    else:
        segments.append(tone)


def _get_sonority(segment: str) -> int:
    letters = parse_segment(segment).letters
    return max((SONORITY_BY_LETTER.get(letter.base, 0) for letter in letters), default=0)


def _find_sonority_peak(segments: list[str]) -> int:
    """Return the index of the most sonorous of `segments`, or the last of a tie. A long vowel beats all."""

    def get_rank(index: int) -> tuple[bool, int, int]:
        letters = parse_segment(segments[index]).letters
        is_long = len(letters) > 1 or any(LENGTH_MARK in letter.diacritics for letter in letters)
        return is_long and _is_nucleus(segments[index]), _get_sonority(segments[index]), index

    return max(range(len(segments)), key=get_rank)


def _add_diacritic(segment: str, diacritic: str) -> str:
    return re.sub(f"({LETTER_PATTERN})", rf"\1{diacritic}", segment)

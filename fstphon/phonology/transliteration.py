"""Converts words between the IPA and another phonetic alphabet, such as ARPABET or X-SAMPA.

The entry points are `convert_to_ipa` and `convert_from_ipa`. Both take the longest matching symbol, from left
to right.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from fstphon.phonology.ipa.alphabets import Alphabet
from fstphon.phonology.ipa.segment_parser import (
    DIACRITIC_CHARS,
    NON_SYLLABIC_MARK,
    SYLLABIC_MARK,
    TIE_BARS,
    TONE_CHARS,
    normalize_segment,
)
from fstphon.phonology.ipa.syllable_tones import has_pitch

# `convert_to_ipa` replaces a word that has a symbol outside the alphabet with the placeholder ⟨symbol⟩.
UNKNOWN_SYMBOL_PREFIX = "⟨"

_TIE_BAR = "\u0361"
# These marks are valid in every alphabet, unless it assigns them other meanings.
_DEFAULT_SYMBOLS = {mark: mark for mark in f".+-=ˈˌ{SYLLABIC_MARK}{NON_SYLLABIC_MARK}"}
_MODIFIERS_PATTERN = f"[{DIACRITIC_CHARS}{TIE_BARS}{TONE_CHARS}]*"


def convert_to_ipa(
    words: Iterable[str], alphabet: Alphabet, spaced: bool, separate_tones: bool = False
) -> list[str]:
    """Convert `words` from `alphabet` to the IPA, with a space between segments.

    Args:
        words: The words in `alphabet`.
        alphabet: Pairs of a symbol and its IPA.
        spaced: Whether the words already have spaces between segments. If not, every symbol starts a new
            segment, except for diacritics, tie bars and tones.
        separate_tones: Whether a symbol for tone letters or digits starts a new token too.

    Returns:
        For each word, its IPA, or a placeholder that starts with `UNKNOWN_SYMBOL_PREFIX`.
    """
    ipa_by_symbol = _DEFAULT_SYMBOLS | {normalize("NFD", symbol): ipa for symbol, ipa in alphabet}
    if not spaced:
        for symbol, ipa in ipa_by_symbol.items():
            if not re.fullmatch(_MODIFIERS_PATTERN, ipa) or (separate_tones and has_pitch(ipa)):
                ipa_by_symbol[symbol] = f" {ipa}"
    # In unspaced text a space separates the words of a phrase, which spaced text marks with _.
    ipa_by_symbol.setdefault(" ", " " if spaced else " _")
    symbol_regex = compile_longest_match_regex(ipa_by_symbol)

    def convert_word(word: str) -> str:
        symbols = symbol_regex.findall(normalize("NFD", word))
        try:
            text = "".join(map(ipa_by_symbol.__getitem__, symbols))
        except KeyError as error:
            text = f"{UNKNOWN_SYMBOL_PREFIX}{error.args[0]}⟩"
        # The letter after a tie bar belongs to the same segment.
        return normalize("NFC", text.replace(f"{_TIE_BAR} ", _TIE_BAR).strip())

    return [convert_word(word) for word in words]


def convert_from_ipa(words: Sequence[str], alphabet: Alphabet) -> list[str]:
    """Convert `words` from the IPA to `alphabet`.

    Args:
        words: Words with spaces between their segments, and optionally the boundaries + and ".".
        alphabet: Pairs of a symbol and its IPA. Of several symbols for one sound, the first is used. If the
            alphabet is empty, the words are returned unchanged.
    """
    if not alphabet:
        return list(words)
    segments = {segment for word in words for segment in word.split()}
    if not segments:
        return list(words)

    symbol_by_ipa = {}
    if "+" in dict(alphabet):
        # Drop morpheme boundaries, which would be read back as a segment: + is pf in DISC.
        symbol_by_ipa["+"] = ""
    symbol_by_ipa |= {normalize_segment(ipa): symbol for symbol, ipa in reversed(alphabet) if ipa}
    ipa_regex = compile_longest_match_regex(symbol_by_ipa)

    def convert_segment(segment: str) -> str:
        ipa = normalize_segment(segment)
        if ipa not in symbol_by_ipa:
            # The segment takes several symbols, so keep the tie bars that normalization would remove.
            ipa = _TIE_BAR.join(map(normalize_segment, segment.split(_TIE_BAR)))
        return "".join(symbol_by_ipa.get(part, part) for part in ipa_regex.findall(ipa))

    spellings = {segment: convert_segment(segment) for segment in segments}
    return [" ".join(filter(None, map(spellings.get, word.split()))) for word in words]


def sort_alphabet_by_frequency(alphabet: Alphabet, words: Iterable[str]) -> Alphabet:
    """Return `alphabet` with its symbols in descending order of their frequency in `words`.

    `convert_from_ipa` then writes a sound that has several symbols with the one that `words` use most.
    """
    if not alphabet:
        return ()
    symbol_regex = compile_longest_match_regex(dict(alphabet))
    symbol_counts = Counter(symbol_regex.findall("\n".join(words)))
    return tuple(sorted(alphabet, key=lambda pair: -symbol_counts[pair[0]]))


def compile_longest_match_regex(symbols: Iterable[str]) -> re.Pattern[str]:
    """Return a regex that matches the longest of `symbols`, or else any one character."""
    multigraphs = sorted((symbol for symbol in symbols if len(symbol) > 1), key=len, reverse=True)
    return re.compile("|".join([*map(re.escape, multigraphs), "."]))

"""Reads ARPABET and English IPA under a chart that is in ARPABET, or whose corpus was.

The entry points are `find_arpabet_segments` and `ArpabetReader`. The report's arpabet.js is a port of the
reader, and receives its tables. A *stem* is an ARPABET symbol without its stress digit.
"""

import re
from collections.abc import Collection, Mapping
from unicodedata import normalize

from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.ipa.alphabets import ARPABET, ARPABET_VOWELS, Alphabet
from fstphon.phonology.ipa.segment_parser import NORMALIZATION_TABLE, VOWELS, normalize_segment
from fstphon.phonology.ipa.transcription import INVISIBLE_CHAR_REGEX
from fstphon.phonology.tokenizer import WordTokenizer
from fstphon.phonology.transliteration import compile_longest_match_regex

STRESS_DIGITS = "012"
# Romanizations have symbols such as SH and NG too, so an ARPABET chart must have one of these stems.
_DISTINCTIVE_STEMS = frozenset({"HH", "JH", *ARPABET_VOWELS})
# For the spellings of a feature's name, the stems that are never - for it, and those that are never +.
_REQUIRED_VALUES = {
    "syllabic syll syl": (" ".join(ARPABET_VOWELS), "P B T D K G CH JH F V TH DH S Z SH ZH HH W Y"),
    "voice voiced voi": ("B D G JH V DH Z ZH", "P T K CH F TH S SH"),
    "nasal nas": ("M N NG", "P B T D K G CH JH F V TH DH S Z SH ZH HH L R W Y"),
    "continuant cont": ("F V TH DH S Z SH ZH", "P B T D K G"),
}

# IPA spellings, with their readings in order of preference. The first that the chart has is used. They
# override the inverse of `ARPABET`. A 0 marks a reduced vowel.
_READINGS_BY_SPELLINGS = {
    "r ɻ": "R",
    "ɫ": "L",
    "ʍ": "WH, W",
    "ɦ": "HV, HH",
    "ə": "AH0",
    "ɐ": "AH",
    "ɚ əɹ ər": "ER0",
    "ɜ ɜɹ ɜr ɜːɹ ɜːr əː": "ER",
    "ɨ ᵻ": "IX, IH0",
    "ʉ": "UX, UW",
    "ɒ": "OH, AA",
    "aː": "AA",
    "e ɛɪ": "EY",
    "o əʊ": "OW",
    "ɑɪ ʌɪ": "AY",
    "ɑʊ æʊ": "AW",
    "oɪ": "OY",
    "ɛə eə": "EA, EH AH0",
    # Without these, the longest match would end between the ə and the hook of ɚ.
    "ɛɚ": "EH ER0",
    "eɚ": "EY ER0",
    "ɪɚ": "IH ER0",
    "ʊɚ": "UH ER0",
    "l̩ ɫ̩": "EL, AH0 L",
    "m̩": "EM, AH0 M",
    "n̩": "EN, AH0 N",
    "ŋ̍": "ENG, AH0 NG",
    "ɹ̩ r̩": "ER0",
}
# The symbols for reduced vowels in a chart that lacks these stress digits, such as TIMIT's.
_DIGITLESS_SYMBOLS = {"AH0": "AX", "ER0": "AXR"}
# IPA letters that stand for either of two English phonemes.
REPLACEMENTS_BY_AMBIGUOUS_IPA = {"a": "æ or ɑ", "ɾ": "t or d"}
# The marks that are not segments. An apostrophe, which normalizes to ʼ, is a stress mark.
DIGIT_BY_STRESS_MARK = {"ˈ": "1", "ʼ": "1", "ˌ": "2"}
_TOKENS_BY_MARK = {"ː": (), "ˑ": (), " ": (), ".": (".",), "+": ("+",), "-": ("+",), "=": ("+",)}
# Matches tie bars, the phonetic detail that ARPABET omits, and the space in a diphthong such as "a ɪ".
IGNORED_IPA_PATTERN = "[\u0361\u035c\u032f\u031a\u0325\u0303ʰ‿]|(?<=[aɑeoɔə]) (?=[ɪʊ])"
# Matches text with a space, and with a consonant joined to a vowel: a phrase, and not a spaced word.
_CONSONANTS = "pbtdkgɡfvθðszʃʒhmnŋlɫ"
PHRASE_PATTERN = f"^(?=.* ).*([{_CONSONANTS}ɹrwj][ˈˌ]?[{VOWELS}ɚɝ]|[{VOWELS}ɚɝ]ː?[{_CONSONANTS}])"


def is_arpabet_alphabet(alphabet: Alphabet) -> bool:
    """Return whether `alphabet` is the built-in ARPABET, whose pairs may be in any order."""
    return len(alphabet) >= len(ARPABET) and ARPABET.items() <= set(alphabet)


def find_arpabet_segments(chart: FeatureChart) -> dict[str, str]:
    """Return the segment of `chart` for each ARPABET symbol, or {} if it does not stand for ARPABET."""
    segment_by_symbol = {segment.upper(): segment for segment in chart.segments}
    if len(segment_by_symbol) == len(chart) and _is_arpabet_inventory(segment_by_symbol, chart):
        return segment_by_symbol
    if not is_arpabet_alphabet(chart.alphabet):
        return {}
    segment_by_ipa = {normalize_segment(segment): segment for segment in chart.segments}
    ipa_by_symbol = {symbol: normalize_segment(ipa) for symbol, ipa in ARPABET.items()}
    return {symbol: segment_by_ipa[ipa] for symbol, ipa in ipa_by_symbol.items() if ipa in segment_by_ipa}


def _is_arpabet_inventory(segment_by_symbol: Mapping[str, str], chart: FeatureChart) -> bool:
    """Return whether all segments have ARPABET names, and the chart's features confirm those sounds."""
    stem_by_segment = {segment: symbol.rstrip(STRESS_DIGITS) for symbol, segment in segment_by_symbol.items()}
    if segment_by_symbol.keys() - ARPABET.keys() or _DISTINCTIVE_STEMS.isdisjoint(stem_by_segment.values()):
        return False

    agreements = []
    for spellings, stem_lists in _REQUIRED_VALUES.items():
        for feature in chart.find_feature_columns(spellings) or ():
            for opposite_sign, stems in zip("-+", stem_lists):
                segments = [segment for segment, stem in stem_by_segment.items() if stem in stems.split()]
                conflict_mask = (
                    chart.encode_mask(segments) & chart.feature_value_masks[opposite_sign + feature]
                )
                agreements.append(not conflict_mask)
    return bool(agreements) and all(agreements)


def format_arpabet_advice(token: str, chart: FeatureChart) -> str:
    """Return an instruction for correcting a word in which `ArpabetReader` left the unknown `token`."""
    if token in REPLACEMENTS_BY_AMBIGUOUS_IPA:
        return f"Write {REPLACEMENTS_BY_AMBIGUOUS_IPA[token]} for it"
    stems = dict.fromkeys(symbol.rstrip(STRESS_DIGITS) for symbol in find_arpabet_segments(chart))
    pairs = ", ".join(f"{stem} {ARPABET[stem]}" for stem in stems)
    return f"Write the whole word in ARPABET or in IPA, with these sounds: {pairs}"


def is_ipa_phrase(text: str) -> bool:
    """Return whether the spaces of `text` separate IPA words, and not segments."""
    return bool(re.match(PHRASE_PATTERN, text)) and not _is_arpabet_word(text)


def _is_arpabet_word(word: str) -> bool:
    """Return whether `word` is in capitals, or is in lower case with stress digits or spaced symbols."""
    if not word.isascii() or not word.islower():
        return word.isascii() and word.isupper()
    parts = word.upper().split()
    is_spaced_arpabet = len(parts) > 1 and all(part in ARPABET or part in "+." for part in parts)
    return is_spaced_arpabet or bool(re.search("[012]", word))


def _respell_reduced_vowel(symbol: str, known_symbols: Collection[str]) -> str:
    if symbol not in known_symbols and _DIGITLESS_SYMBOLS.get(symbol) in known_symbols:
        return _DIGITLESS_SYMBOLS[symbol]
    return symbol


def _normalize_ipa(text: str) -> str:
    text = normalize("NFD", INVISIBLE_CHAR_REGEX.sub("", text)).translate(NORMALIZATION_TABLE)
    return re.sub(IGNORED_IPA_PATTERN, "", text)


class ArpabetReader:
    """Converts single words to a chart's segments, and leaves a vowel with no stress digit or mark bare.

    Args:
        chart: A chart for which `find_arpabet_segments` is not empty.
        longest_match: Whether to resolve ambiguous ARPABET by taking the longest symbols.

    Attributes:
        token_by_symbol: The segment for each symbol, or the bare vowel for a stem that has stress variants.
        symbols_by_ipa: The symbols for each normalized IPA spelling. A reduced vowel has the digit 0.
    """

    def __init__(self, chart: FeatureChart, longest_match: bool = False) -> None:
        segment_by_symbol = find_arpabet_segments(chart)
        self._known_tokens = {*chart.segments, *segment_by_symbol}
        stems = {symbol.rstrip(STRESS_DIGITS) for symbol in segment_by_symbol}
        has_stress = any(symbol.endswith(("1", "2")) for symbol in segment_by_symbol)
        self.token_by_symbol = dict(segment_by_symbol)
        for stem in sorted(stems & ARPABET_VOWELS.keys()):
            stressed_segment = segment_by_symbol.get(stem + "1") or segment_by_symbol.get(stem + "2")
            segment = segment_by_symbol.get(stem) or segment_by_symbol.get(stem + "0", "")
            self.token_by_symbol[stem] = remove_stress(stressed_segment) if stressed_segment else segment
            if stem in segment_by_symbol:
                for digit in "0" if has_stress else STRESS_DIGITS:
                    self.token_by_symbol.setdefault(stem + digit, segment)
        self._tokenizer = WordTokenizer([*self.token_by_symbol, "+", "."], longest_match)

        readings_by_ipa = {ipa: symbol for symbol, ipa in reversed(ARPABET.items()) if symbol in stems}
        for spellings, readings in _READINGS_BY_SPELLINGS.items():
            readings_by_ipa |= dict.fromkeys(spellings.split(), readings)
        self.symbols_by_ipa: dict[str, tuple[str, ...]] = {}
        for ipa, readings in readings_by_ipa.items():
            for reading in readings.split(","):
                symbols = [_respell_reduced_vowel(symbol, segment_by_symbol) for symbol in reading.split()]
                if stems.issuperset(symbol.rstrip("0") for symbol in symbols):
                    self.symbols_by_ipa.setdefault(_normalize_ipa(ipa), tuple(symbols))
                    break
        for segment in chart.segments:
            if segment not in segment_by_symbol.values():  # ARPABET has no symbol for it, as for x.
                self.symbols_by_ipa.setdefault(_normalize_ipa(segment), (segment,))
        self.symbols_by_ipa |= _TOKENS_BY_MARK
        self._ipa_regex = compile_longest_match_regex(self.symbols_by_ipa)

    def read_word(self, word: str) -> list[str]:
        """Return the tokens of `word`, which is in ARPABET or IPA. An unknown symbol is its own token.

        Raises:
            AmbiguousWordError: The word is in ARPABET with no spaces, and has several segmentations.
        """
        if not _is_arpabet_word(word):
            return self.read_ipa(word)
        parts = word.upper().split()
        symbols = parts if len(parts) != 1 else self._tokenizer.split_word(parts[0])
        return [self.token_by_symbol.get(symbol, symbol) for symbol in symbols]

    def read_ipa(self, word: str) -> list[str]:
        """Return the tokens of the IPA transcription `word`. An unknown character is its own token."""
        symbols: list[str] = []
        digit_by_index = {}
        vowel_indices = []
        pending_digit = ""
        for spelling in self._ipa_regex.findall(_normalize_ipa(word)):
            if spelling in DIGIT_BY_STRESS_MARK:
                pending_digit = DIGIT_BY_STRESS_MARK[spelling]
                continue
            if spelling not in self.symbols_by_ipa:
                # A known token alone would be a valid word, so the whole word is the unknown token.
                return [word.replace(" ", "") if spelling in self._known_tokens else spelling]
            for symbol in self.symbols_by_ipa[spelling]:
                if symbol.rstrip("0") in ARPABET_VOWELS:
                    vowel_indices.append(len(symbols))
                    if pending_digit:
                        digit_by_index[len(symbols)] = pending_digit
                    pending_digit = ""
                symbols.append(symbol)

        # With no stress marks, a reduced vowel is unstressed unless the word has no other vowel.
        has_full_vowel = any(not symbols[index].endswith("0") for index in vowel_indices)
        for index in vowel_indices:
            if digit_by_index:
                symbols[index] = symbols[index].rstrip("0") + digit_by_index.get(index, "0")
            elif not has_full_vowel:
                symbols[index] = symbols[index].rstrip("0")
        return [self.token_by_symbol.get(symbol, symbol) for symbol in symbols]


def remove_stress(segment: str) -> str:
    """Return the bare vowel of an ARPABET or IPA `segment`: IH for IH1, and ɪ for ˈɪ."""
    return segment.rstrip(STRESS_DIGITS) if segment.upper() in ARPABET else segment.lstrip("ˈˌ")

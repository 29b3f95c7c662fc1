"""Detect a word list that is being misread. The entry point is `validate_transcriptions`.

Almost any text can be read as IPA, so the wrong column or a forgotten `alphabet` would yield a meaningless
chart and no error. This module checks a sample of the words for defects that real languages do not have.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

from fstphon.core.errors import FstphonError
from fstphon.core.messages import Parameter, join_messages
from fstphon.formats.words.segmenter import BOUNDARY_MARKS
from fstphon.formats.words.spelling import find_respelled_letter
from fstphon.formats.words.type_detection import MIN_COMMON_PROPORTION, compute_proportion, sample_cells
from fstphon.formats.words.word_list import NON_SPEECH_LABELS, WordList
from fstphon.phonology.ipa.alphabets import BUILTIN_ALPHABETS
from fstphon.phonology.ipa.inventory import compute_inventory_features
from fstphon.phonology.ipa.letter_features import has_feature_values

# In a smaller sample, a few typing errors would already reach `MIN_COMMON_PROPORTION`.
_MIN_RELIABLE_SAMPLE_SIZE = 25
# An alphabet is suggested if at most this proportion of the words have a defect when they are read in it.
_MAX_DEFECT_PROPORTION_FOR_SUGGESTION = 0.05
# The numbers in words are tones if more than this proportion of them match `_FINAL_TONE_REGEX`.
_MIN_TONE_PROPORTION = 0.95
# A word with fewer distinct segments than this needs no vowel.
_MIN_SEGMENTS_FOR_VOWEL = 3

_ALPHABET_FILE_ADVICE = "list each symbol and its IPA in an alphabet file, and give it with " + Parameter(
    "alphabet"
)

# A word with one number after or before it: "p a 12", "3 p a".
_WORD_WITH_NUMBER_REGEX = re.compile(r"\D+ [0-9.,]+|[0-9.,]+ \D+")
# A final tone, in Chao's pitch digits (1 to 5) or as a one-digit name: the " 35" of "m a 35".
_FINAL_TONE_REGEX = re.compile(" ([1-5]{2,3}|[0-9])$")
# What spelling lacks, and every built-in alphabet but ARPABET has.
_ASCII_ALPHABET_REGEX = re.compile(
    r"""
      (?<=.) [A-Z]       # A capital within a word: sIN
    | [@{§]              # A sign for a vowel: k{t
    | ^ [^aeiou]* [0-9]  # A digit for a vowel, and not for its tone: k9r
    """,
    re.VERBOSE,
)


class _DefectKind(Enum):
    """A reason to doubt that a word is in IPA. The values complete the phrase "the word has ..."."""

    UNREADABLE_SYMBOL = "a symbol that cannot be read"
    IMPOSSIBLE_SEGMENT = "a tone on a consonant, or an ejective nasal or liquid"
    NO_VOWEL = "no vowel"


class _Defect(NamedTuple):
    kind: _DefectKind
    segment: str = ""  # The offending segment, if there is one.


def validate_transcriptions(word_list: WordList, chart_segments: Collection[str] = ()) -> None:
    """Raise an error if the words are implausible as transcriptions.

    Args:
        word_list: The words.
        chart_segments: The segments of a saved chart, if there is one. They are accepted as valid.
    """
    sample_words = sample_cells(word_list.words)
    if not word_list.alphabet and not chart_segments and _has_space_separated_counts(sample_words):
        message = "every word has a number, and they do not look like tones"
        raise word_list.sheet.build_error(message, hint="put a count after a tab")

    segmented_words = _split_words(word_list, sample_words)
    defects = _find_defects(segmented_words, chart_segments)
    is_declared_ipa = word_list.read_options.alphabet == "ipa"
    if is_declared_ipa:  # With alphabet="ipa", only an unreadable symbol is a defect.
        defects = {i: defect for i, defect in defects.items() if defect.kind is _DefectKind.UNREADABLE_SYMBOL}
    if _is_misread(sample_words, defects, is_declared_ipa):
        raise _build_misread_error(word_list, sample_words, defects)
    if not word_list.alphabet and not is_declared_ipa and not chart_segments:
        _reject_respelled_letters(word_list, sample_words, segmented_words)


def _reject_respelled_letters(
    word_list: WordList, sample_words: list[str], segmented_words: list[list[str]]
) -> None:
    """Raise an error if the distribution of a letter shows that it does not have its IPA value."""
    letter = find_respelled_letter(segmented_words)
    if letter is None:
        return
    example_word = sample_words[letter.word_index]
    hints = [
        f"If so, {letter.correction}, or " + _ALPHABET_FILE_ADVICE + ".",
        "If the words are right, give " + Parameter("alphabet", "ipa") + ".",
    ]
    message = f"{letter.evidence}, as in '{example_word[:40]}'."
    raise word_list.sheet.build_error(message, word_list.words.index(example_word), hint=hints)


def _has_space_separated_counts(sample_words: list[str]) -> bool:
    """Return whether every word includes a number that would be wrongly read as a tone."""
    if not sample_words or not all(map(_WORD_WITH_NUMBER_REGEX.fullmatch, sample_words)):
        return False
    return compute_proportion(map(_FINAL_TONE_REGEX.search, sample_words)) <= _MIN_TONE_PROPORTION


def _split_words(word_list: WordList, sample_words: list[str]) -> list[list[str]]:
    """Return the IPA segments of each of `sample_words`, without boundaries and non-speech labels."""
    segmenter = word_list.build_segmenter(None)
    ignored_tokens = {*BOUNDARY_MARKS, *NON_SPEECH_LABELS}
    words = segmenter.split_words(sample_words)
    return [[token for token in word.split() if token not in ignored_tokens] for word in words]


def _find_defects(segmented_words: list[list[str]], chart_segments: Collection[str]) -> dict[int, _Defect]:
    """Return the most serious defect of each of `segmented_words` that has one, by index."""
    segment_sets = list(map(set, segmented_words))
    features_by_segment, unreadable_segments = compute_inventory_features(sorted(set().union(*segment_sets)))

    vowels = set()
    impossible_segments = set()
    for segment, features in features_by_segment.items():
        if has_feature_values(features, "+syllabic"):
            vowels.add(segment)
        is_toned_consonant = has_feature_values(features, "-syllabic +tone")
        is_ejective = any(apostrophe in segment for apostrophe in "'’ʼ")
        if is_toned_consonant or (is_ejective and has_feature_values(features, "+sonorant")):
            impossible_segments.add(segment)

    # A more serious defect overwrites a less serious one.
    defects = {}
    if vowels:  # A list with no vowels at all is legitimate: it has roots or onsets.
        for index, segments in enumerate(segment_sets):
            if len(segments) >= _MIN_SEGMENTS_FOR_VOWEL and vowels.isdisjoint(segments):
                defects[index] = _Defect(_DefectKind.NO_VOWEL)
    for kind, invalid_segments in (
        (_DefectKind.IMPOSSIBLE_SEGMENT, impossible_segments.difference(chart_segments)),
        (_DefectKind.UNREADABLE_SYMBOL, set(unreadable_segments).difference(chart_segments)),
    ):
        for index, segments in enumerate(segment_sets):
            if segments & invalid_segments:
                defects[index] = _Defect(kind, min(segments & invalid_segments))
    return defects


def _is_misread(sample_words: list[str], defects: dict[int, _Defect], is_declared_ipa: bool) -> bool:
    """Return whether most words have a defect, or many do and there is further evidence."""
    sample_size = len(sample_words)
    if len(defects) > sample_size / 2:
        return True
    if sample_size < _MIN_RELIABLE_SAMPLE_SIZE:
        return False

    kind_counts = Counter(defect.kind for defect in defects.values())
    impossible_count = kind_counts[_DefectKind.IMPOSSIBLE_SEGMENT]
    unreadable_count = kind_counts[_DefectKind.UNREADABLE_SYMBOL]
    threshold = MIN_COMMON_PROPORTION * sample_size
    if impossible_count > threshold:
        return True
    # Real IPA dictionaries can have many stray symbols, but they are not pure ASCII.
    could_be_other_alphabet = "".join(sample_words).isascii() and not is_declared_ipa
    return could_be_other_alphabet and impossible_count + unreadable_count > threshold


def _build_misread_error(
    word_list: WordList, sample_words: list[str], defects: dict[int, _Defect]
) -> FstphonError:
    """Return an error that shows an example of the most frequent kind of defect, and the likely remedies."""
    kind_counts = Counter(defect.kind for defect in defects.values())
    example_index = max(defects, key=lambda index: kind_counts[defects[index].kind])
    example_word = sample_words[example_index]
    defect = defects[example_index]

    notation = "this alphabet" if word_list.alphabet else "IPA"
    problem = f"{defect.kind.value} ({defect.segment[:20]})" if defect.segment else defect.kind.value
    message = (
        f"these words seem to be misread. In {notation}, '{example_word[:40]}' has {problem}, and "
        f"{len(defects) / len(sample_words):.0%} of the words have some such fault."
    )

    hints = []
    alphabet_names = _suggest_alphabets(word_list, sample_words, defects)
    if alphabet_names:
        choices = join_messages(" or ", (Parameter("alphabet", name) for name in alphabet_names))
        hints.append("Are they in a standard alphabet? Then try " + choices + ".")
    other_columns = [i for i in word_list.table.text_columns if i != word_list.word_column]
    if other_columns:
        examples = word_list.table.format_column_examples(other_columns)
        hints.append(f"Are they in column {examples}? Then give " + Parameter("word_column") + ".")
    hints.append("For a spelling of your own, " + _ALPHABET_FILE_ADVICE + ".")
    hints.append("Or give a chart with " + Parameter("features") + ".")
    if defect.kind is not _DefectKind.UNREADABLE_SYMBOL:
        hints.append("If the words are right, give " + Parameter("alphabet", "ipa") + ".")
    return word_list.sheet.build_error(message, word_list.words.index(example_word), hint=hints)


def _suggest_alphabets(
    word_list: WordList, sample_words: list[str], defects: dict[int, _Defect]
) -> list[str]:
    """Return the built-in alphabets in which the words are plausible, preferring any in the column's name."""
    has_ascii_symbols = any(map(_ASCII_ALPHABET_REGEX.search, sample_words))
    digraphs = {
        i: defect.segment for i, defect in defects.items() if re.fullmatch("[a-z]{2,}", defect.segment)
    }

    plausible_names = []
    for name, alphabet in BUILTIN_ALPHABETS.items():
        if name != "arpabet" and not has_ascii_symbols:
            continue
        segmented_words = _split_words(replace(word_list, alphabet=alphabet), sample_words)
        misread_indices = set(_find_defects(segmented_words, ()))
        # An alphabet that lacks a digraph, such as ny, would read it letter by letter without an error.
        symbols = dict(alphabet)
        misread_indices.update(index for index, digraph in digraphs.items() if digraph not in symbols)
        if len(misread_indices) / len(sample_words) <= _MAX_DEFECT_PROPORTION_FOR_SUGGESTION:
            plausible_names.append(name)

    column_name = word_list.table.get_column_name(word_list.word_column).casefold()
    return [name for name in plausible_names if name in column_name] or plausible_names

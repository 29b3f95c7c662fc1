"""Detect a letter that is valid IPA but has another value in a list, as y has in Americanist notation.

The entry point is `find_respelled_letter`. Its evidence is the contexts in which the letter occurs.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fstphon.formats.words.type_detection import MIN_COMMON_PROPORTION, compute_proportion
from fstphon.phonology.ipa.inventory import compute_inventory_features
from fstphon.phonology.ipa.letter_features import has_feature_values
from fstphon.phonology.ipa.segment_parser import parse_segment

# A rarer letter is no evidence of a convention. The proportion is relative to the number of words.
_MIN_OCCURRENCE_COUNT = 5
_MIN_OCCURRENCE_PROPORTION = 0.02
# A letter is restricted to a context if this proportion of its occurrences are in it.
_MIN_RESTRICTED_PROPORTION = 0.95
_WORD_BOUNDARY = ""
# A segmented word in which n and g follow a tone digit, and end the word: "s i1 n g".
_ROMANIZED_NG_REGEX = re.compile(r"[0-9] n g$")


class RespelledLetter(NamedTuple):
    """A letter that seems not to have its IPA value.

    Attributes:
        evidence: A clause that gives its likely value, and the reason.
        correction: An imperative clause that says how to write it in IPA.
        word_index: The index of a word that has it.
    """

    evidence: str
    correction: str
    word_index: int


class _Occurrence(NamedTuple):
    word_index: int
    left: str
    right: str


def find_respelled_letter(words: list[list[str]]) -> RespelledLetter | None:
    """Return a letter of the segmented `words` whose distribution contradicts its IPA value, if any does."""
    bundles = compute_inventory_features(sorted(set().union(*words))).bundles
    vowels = {segment for segment, bundle in bundles.items() if has_feature_values(bundle, "+syllabic")}
    consonants = {segment for segment, bundle in bundles.items() if has_feature_values(bundle, "-syllabic")}
    min_count = max(_MIN_OCCURRENCE_COUNT, _MIN_OCCURRENCE_PROPORTION * len(words))

    y_vowels = {
        vowel for vowel in vowels if [letter.base for letter in parse_segment(vowel).letters] == ["y"]
    }
    occurrences = list(_iter_occurrences(words, y_vowels))
    # If j is the commoner letter, it is the list's glide, and y is at most a slip in a few words.
    j_count = sum(word.count("j") for word in words)
    if len(occurrences) >= max(min_count, j_count) and _is_glide(
        occurrences, vowels - y_vowels, has_j="j" in consonants
    ):
        evidence = "y may stand for the glide j. IPA reads it as a vowel, but it is next to another vowel"
        correction = "write j for y" + (", and dʒ for a j that is an affricate" if "j" in consonants else "")
        return RespelledLetter(f"{evidence} throughout", correction, occurrences[0].word_index)

    occurrences = list(_iter_occurrences(words, {"h"}))
    digraph_indices = [occurrence.word_index for occurrence in occurrences if occurrence.left in consonants]
    if len(digraph_indices) >= max(min_count, _MIN_RESTRICTED_PROPORTION * len(occurrences)):
        evidence = (
            "h may be part of a digraph. IPA reads it as a segment, but it follows a consonant throughout"
        )
        return RespelledLetter(evidence, "write each digraph in IPA, such as ʃ or tʰ", digraph_indices[0])

    # Tone digits are the mark of a romanization, such as Pinyin or Jyutping.
    ng_indices = [index for index, word in enumerate(words) if _ROMANIZED_NG_REGEX.search(" ".join(word))]
    if len(ng_indices) >= min_count and "ŋ" not in consonants:
        evidence = "ng may stand for ŋ. IPA reads it as n and g, but it ends syllables that have tone digits"
        return RespelledLetter(evidence, "write each digraph in IPA, such as ŋ", ng_indices[0])
    return None


def _iter_occurrences(words: list[list[str]], segments: set[str]) -> Iterator[_Occurrence]:
    for index, word in enumerate(words):
        padded_word = [_WORD_BOUNDARY, *word, _WORD_BOUNDARY]
        for left, segment, right in zip(padded_word, word, padded_word[2:]):
            if segment in segments:
                yield _Occurrence(index, left, right)


def _is_glide(occurrences: list[_Occurrence], other_vowels: set[str], has_j: bool) -> bool:
    """Return whether the `occurrences` of y are almost never the only vowel of a syllable."""
    adjacency_flags = (left in other_vowels or right in other_vowels for _, left, right in occurrences)
    if compute_proportion(adjacency_flags) < _MIN_RESTRICTED_PROPORTION:
        return False
    # In a list that has j, y could be the end of a diphthong such as œy, unless it also starts syllables.
    onset_flags = (
        right in other_vowels and (left in other_vowels or left == _WORD_BOUNDARY)
        for _, left, right in occurrences
    )
    return not has_j or compute_proportion(onset_flags) >= MIN_COMMON_PROPORTION

"""`FallbackReader`, the second attempt at words that a list's own conventions cannot read under a chart.

It never sees a word that the first attempt read, so the grammar's own symbols have priority.
"""

import re
from collections.abc import Sequence

from fstphon.formats.words.conventions import TranscriptionConventions
from fstphon.formats.words.segmenter import BOUNDARY_MARKS, SPACE_PLACEHOLDER, Segmenter
from fstphon.phonology import FeatureChart
from fstphon.phonology.arpabet import ArpabetReader, find_arpabet_segments, is_arpabet_alphabet, is_ipa_phrase
from fstphon.phonology.ipa.alphabets import Alphabet
from fstphon.phonology.ipa.tone_charts import is_tone_chart
from fstphon.phonology.stress_variants import StressVariants
from fstphon.phonology.tokenizer import AmbiguousWordError
from fstphon.phonology.transliteration import convert_to_ipa

_BRACKETED_WORD_REGEX = re.compile(r"/(.+)/|\[(.+)]")


class FallbackReader:
    """Reads IPA under a chart with another alphabet, and bare vowels under a chart with stress.

    Args:
        chart: The grammar's chart.
        alphabet: The alphabet of the list.
        is_bracketed: Whether the list's words were between slashes or brackets, so that a phrase is one word.
        longest_match: Whether to resolve an ambiguous word by taking the longest segments.

    Attributes:
        ambiguity_errors: The error message for each ambiguous word, as in `Segmenter`.
    """

    def __init__(
        self, chart: FeatureChart, alphabet: Alphabet, is_bracketed: bool, longest_match: bool
    ) -> None:
        self.ambiguity_errors: dict[str, str] = {}
        self._chart = chart
        self._alphabet = alphabet
        self._is_bracketed = is_bracketed
        self._longest_match = longest_match

    def split_words(self, words: Sequence[str]) -> dict[str, str]:
        """Return the tokens, between spaces, of those of `words` that this reader is responsible for.

        A result has an unknown token if that describes the error better than the first attempt does.
        """
        texts = {word: _remove_brackets(word) for word in words if word}
        if find_arpabet_segments(self._chart):
            return self._split_under_arpabet(texts, ArpabetReader(self._chart, self._longest_match))

        missing_vowels = StressVariants.from_chart(self._chart).list_missing_vowels(self._chart)
        if not self._alphabet and not missing_vowels:
            return {}
        segments = [*self._chart.segments, *missing_vowels]
        known_tokens = {*segments, *BOUNDARY_MARKS}
        results: dict[str, str] = {}
        for alphabet in dict.fromkeys([self._alphabet, ()]):
            for is_spaced in (True, False):
                group = [word for word in texts if (" " in word) == is_spaced and word not in results]
                splits = self._split_group([texts[word] for word in group], segments, alphabet)
                for word, split in zip(group, splits):
                    is_ipa = bool(self._alphabet) and not alphabet and not word.isascii()
                    if is_ipa or (split and known_tokens.issuperset(split.split())):
                        results[word] = split
        return results

    def _split_group(self, words: list[str], segments: list[str], alphabet: Alphabet) -> list[str]:
        if not words:
            return []
        is_ipa_chart = self._chart.is_generated or bool(self._alphabet)
        conventions = TranscriptionConventions(
            words, set(segments), is_ipa_chart, False, alphabet, is_tone_chart(self._chart)
        )
        segmenter = Segmenter(segments, is_ipa_chart, self._longest_match, conventions)
        splits = segmenter.split_words(words)
        self.ambiguity_errors |= segmenter.ambiguity_errors
        return splits

    def _split_under_arpabet(self, texts: dict[str, str], reader: ArpabetReader) -> dict[str, str]:
        if self._alphabet and not is_arpabet_alphabet(self._alphabet):
            ipa_words = convert_to_ipa(texts.values(), self._alphabet, spaced=True)
            return {word: " ".join(reader.read_ipa(ipa)) for word, ipa in zip(texts, ipa_words)}

        known_tokens = {*self._chart.segments, *BOUNDARY_MARKS}
        results = {}
        for word, text in texts.items():
            # A spaced word may mix ARPABET with segments that have no ARPABET symbol, as in "x AA1".
            tokens = [
                token if token in known_tokens else reader.token_by_symbol.get(token, "")
                for token in text.split()
            ]
            if all(tokens):
                results[word] = " ".join(tokens)
            elif text == word and not self._is_bracketed and is_ipa_phrase(text):
                results[word] = word.replace(" ", SPACE_PLACEHOLDER)
            else:
                results[word] = self._read_word(text, reader)
        return results

    def _read_word(self, word: str, reader: ArpabetReader) -> str:
        try:
            return " ".join(reader.read_word(word))
        except AmbiguousWordError as error:
            self.ambiguity_errors[word] = error.message
            return word


def _remove_brackets(word: str) -> str:
    match = _BRACKETED_WORD_REGEX.fullmatch(word)
    return (match[1] or match[2]).strip() if match else word

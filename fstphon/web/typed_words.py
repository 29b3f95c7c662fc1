"""Reads the words that are typed on the Score page, and spells those that the page itself inserts there.

The entry point is `TypedWordReader`.
"""

import re
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fstphon.formats import ScoringReadOptions, WordList, read_words
from fstphon.formats.words.stress import assign_stress
from fstphon.model.grammar import Grammar
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.phonology import MORPHEME_BOUNDARY
from fstphon.phonology.ipa.segment_parser import normalize_segment
from fstphon.phonology.transliteration import convert_from_ipa, convert_to_ipa

_WORD_SEPARATORS = ",;\n"


class TypedWord(NamedTuple):
    """A word that was typed on the Score page. Either `segments` or `error` is empty.

    Attributes:
        text: The word as typed.
        segments: Its segments, separated by spaces.
        error: The reason that it cannot be read.
    """

    text: str
    segments: str = ""
    error: str = ""


class TypedWordReader:
    """Converts between typed text and a grammar's segments. It reads whatever `spell_word` returns."""

    def __init__(self, grammar: AnyGrammar, options: ScoringReadOptions) -> None:
        self._grammar = grammar
        self._chart = grammar.chart
        self._options = options

    @cached_property
    def _spelling_by_token(self) -> dict[str, str]:
        """The spelling of each segment and of "+". A segment that the alphabet lacks is spelled as itself."""
        alphabet = self._options.resolve_alphabet(self._chart)
        segments = self._chart.segments
        spellings = convert_from_ipa(segments, alphabet)
        round_trips = convert_to_ipa(spellings, alphabet, spaced=True)

        (boundary_spelling,) = convert_from_ipa(["+"], alphabet)
        spelling_by_token = {"+": boundary_spelling}
        for segment, spelling, round_trip in zip(segments, spellings, round_trips):
            is_reversible = normalize_segment(round_trip) == normalize_segment(segment)
            spelling_by_token[segment] = spelling if is_reversible else segment
        return spelling_by_token

    @cached_property
    def _token_by_spelling(self) -> dict[str, str]:
        return {spelling: token for token, spelling in self._spelling_by_token.items()}

    def spell_word(self, segments: str) -> str:
        """Return `segments`, which has spaces between its segments and boundaries, in the page's alphabet."""
        spellings = (self._spelling_by_token.get(token, token) for token in segments.split())
        return " ".join(filter(None, spellings))

    def read_lines(self, lines: list[str]) -> list[TypedWord]:
        """Return the words on `lines`, which are split at each separator that is not part of a segment."""
        segment_characters = "".join(self._spelling_by_token.values())
        separator_pattern = "|".join(mark for mark in _WORD_SEPARATORS if mark not in segment_characters)
        words = []
        for line in lines:
            if "\t" in line:  # This is a spreadsheet row, whose columns `read_words` separates.
                words.append(line)
            else:
                words += re.split(separator_pattern, line)
        words = [word for word in words if word.strip()]
        return self._segment_words(words) if words else []

    def _segment_words(self, words: list[str]) -> list[TypedWord]:
        """Read `words` as one list, as `score` does, and retry each word that fails on its own.

        The conventions of a list are inferred from all its words. So a word can fail in a list but succeed
        alone, for example if only some of the words have spaces between their segments.
        """
        word_list = read_words(words, self._chart, self._options)
        if isinstance(self._grammar, Grammar):
            word_list = assign_stress(word_list, self._grammar)
        segmentation = word_list.get_segmentation(self._chart)

        readable_rows = np.flatnonzero(segmentation.keep_mask).tolist()
        segments_by_row = dict(zip(readable_rows, segmentation.corpus.format_words(MORPHEME_BOUNDARY)))
        stress_assigned_rows = set(segmentation.stress_assigned_rows)

        typed_words = []
        for row, word in enumerate(word_list.words):
            segments = segments_by_row.get(row, "")
            if row not in stress_assigned_rows:
                segments = self._read_spelled_word(word) or segments
            if segments:
                typed_words.append(TypedWord(word, segments))
            elif len(word_list.words) > 1:
                typed_words.append(self._segment_words([word])[0])
            else:
                typed_words.append(TypedWord(words[0], error=self._describe_error(word_list)))
        return typed_words

    def _read_spelled_word(self, text: str) -> str:
        """Invert `spell_word`, or return "" if `text` is not one of its results.

        The reader of word lists cannot be relied on for these. They may mix two alphabets, and a single key
        such as ts has no space to show that it is one segment.
        """
        tokens = [self._token_by_spelling.get(spelling, "") for spelling in text.split()]
        has_segment = any(token != "+" for token in tokens)
        return " ".join(tokens) if all(tokens) and has_segment else ""

    def _describe_error(self, word_list: WordList) -> str:
        """Return the reason that the only word of `word_list` cannot be read."""
        segmentation = word_list.get_segmentation(self._chart)
        if segmentation.ambiguity_errors:
            return segmentation.ambiguity_errors[0]
        return word_list.describe_unknown_segment(min(segmentation.unknown_segment_rows), self._chart)

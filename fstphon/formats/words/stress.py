"""`assign_stress`, which completes the words that have no stress marks, under a grammar with stress.

A word gets the most probable of the stress patterns with the fewest violations of bans. IPA has no mark for
an unstressed vowel, so a word that the chart can read as unstressed may be meant so. It is changed only if
stress removes a violation of a ban, and the list does not mark stress. The report's stress.js is a port.
"""

from dataclasses import replace

import numpy as np

from fstphon.analysis.constraint_types import build_ban_mask
from fstphon.core.errors import log
from fstphon.core.messages import Location
from fstphon.formats.words.segmentation import SegmentationResult, encode_words
from fstphon.formats.words.word_list import WordList
from fstphon.model.best_variants import TIE_TOLERANCE, find_best_variants
from fstphon.model.grammar import Grammar
from fstphon.phonology import Corpus
from fstphon.phonology.arpabet import find_arpabet_segments, is_arpabet_alphabet
from fstphon.phonology.stress_variants import StressVariants

STRESS_RULE = "the most probable stress pattern among those with the fewest violations of bans"


def assign_stress(word_list: WordList, grammar: Grammar) -> WordList:
    """Return `word_list` with stress on its unmarked words under `grammar.chart`, and log their number."""
    chart = grammar.chart
    variants = StressVariants.from_chart(chart)
    if not variants.stressed_segments:
        return word_list

    segmentation = word_list.get_segmentation(chart)
    assigner = _StressAssigner(grammar, variants)
    incomplete_rows, incomplete_words = assigner.find_incomplete_words(segmentation)
    unstressed_rows, unstressed_words = assigner.find_unstressed_words(word_list)
    if len(incomplete_rows):
        segmentation = segmentation.replace_words(incomplete_rows, assigner.select_stress(incomplete_words))
    if len(unstressed_rows):
        stressed_words = assigner.select_stress(unstressed_words)
        ban_reductions = assigner.count_bans(unstressed_words) - assigner.count_bans(stressed_words)
        indices = np.flatnonzero(ban_reductions > TIE_TOLERANCE)
        unstressed_rows = unstressed_rows[indices]
        segmentation = segmentation.replace_words(unstressed_rows, stressed_words.select_words(indices))

    rows = sorted({*incomplete_rows.tolist(), *unstressed_rows.tolist()})
    if not rows:
        return word_list
    summary = f": {len(rows):,} of {len(word_list.words):,} words lacked stress marks, and got {STRESS_RULE}."
    log.warning(Location(word_list.sheet.name) + summary)
    return word_list.replace_segmentation(chart, replace(segmentation, stress_assigned_rows=rows))


class _StressAssigner:
    """Works on corpora of *tokens*: the chart's segments, followed by the bare vowels that it lacks."""

    def __init__(self, grammar: Grammar, variants: StressVariants) -> None:
        self._grammar = grammar
        self._variants = variants
        self._missing_vowels = variants.list_missing_vowels(grammar.chart)
        self._tokens = [*grammar.chart.segments, *self._missing_vowels]
        self._is_stressed = np.array([token in variants.stressed_segments for token in self._tokens])

    def compute_stressed_mask(self, words: Corpus) -> np.ndarray:
        """Return whether each of `words` has a stressed segment."""
        return words.sum_per_word(self._is_stressed[words.symbols]) > 0

    def find_incomplete_words(self, segmentation: SegmentationResult) -> tuple[np.ndarray, Corpus]:
        """Return the rows and the words whose only unknown tokens are bare vowels."""
        chart = self._grammar.chart
        text_by_row = segmentation.invalid_text_by_row
        words, valid_mask = encode_words(list(text_by_row.values()) or [""], chart, self._missing_vowels)
        rows = np.array(list(text_by_row), int)[np.flatnonzero(valid_mask)]
        if find_arpabet_segments(chart):
            return rows, words
        # In IPA, the other vowels of a word that has a stress mark are unstressed.
        indices = np.flatnonzero(~self.compute_stressed_mask(words))
        return rows[indices], words.select_words(indices)

    def find_unstressed_words(self, word_list: WordList) -> tuple[np.ndarray, Corpus]:
        """Return the rows and the words that were read as unstressed, unless the list shows that they are."""
        segmentation = word_list.get_segmentation(self._grammar.chart)
        rows = np.flatnonzero(segmentation.keep_mask)
        indices = np.zeros(0, int)
        if len(self._missing_vowels) < len(self._variants.segments_by_vowel):
            stressed_mask = self.compute_stressed_mask(segmentation.corpus)
            if is_arpabet_alphabet(word_list.alphabet):
                indices = np.flatnonzero(~stressed_mask)
                indices = indices[np.array(["0" not in word_list.words[row] for row in rows[indices]], bool)]
            elif not stressed_mask.any():
                indices = np.arange(len(rows))
        return rows[indices], segmentation.corpus.select_words(indices)

    def select_stress(self, words: Corpus) -> Corpus:
        """Return `words` with the best variant of each bare vowel."""
        chart = self._grammar.chart
        # Index i is segment i alone, and index `len(chart) + i` is every variant of token i.
        alternatives = [[index] for index in range(len(chart))]
        for token in self._tokens:
            segments = self._variants.segments_by_vowel.get(token, (token,))
            alternatives.append([chart.segment_index[segment] for segment in segments])
        is_unmarked = np.repeat(~self.compute_stressed_mask(words), words.lengths)
        is_variable = is_unmarked | (words.symbols >= len(chart))
        inputs = replace(
            words, symbols=(words.symbols + len(chart) * is_variable).astype(words.symbols.dtype)
        )
        return find_best_variants(self._grammar, inputs, alternatives, self._build_ban_mask())

    def count_bans(self, words: Corpus) -> np.ndarray:
        """Return the number of violations of bans in each of `words`."""
        return self._grammar.count_violations(words)[:, self._build_ban_mask()].sum(axis=1, dtype=float)

    def _build_ban_mask(self) -> np.ndarray:
        ban_mask = build_ban_mask(self._grammar)
        return np.zeros(len(self._grammar.entries), bool) if ban_mask is None else ban_mask

"""The brute-force oracle extended to syllables and morphemes, and random test data that has them.

A word is a tuple of segments and morpheme boundaries, "+". Like `oracle`, the reference implementation uses
none of the package's automata or parsers.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.corpus import MORPHEME_BOUNDARY, Corpus
from fstphon.phonology.syllables import SyllableRule
from tests.support import oracle

CHART = FeatureChart(("p", "b", "l", "a", "i"), ("syllabic", "f", "g"), ("-+-", "-++", "--0", "+--", "+-+"))
NUCLEUS = ""
ROLES = (NUCLEUS, "onset", "coda")


class AnnotatedSegment(NamedTuple):
    segment: str
    role: str
    syllable_index: int
    morpheme_index: int

    @property
    def symbol(self):
        return self.segment, self.role


def remove_boundaries(word):
    return tuple(segment for segment in word if segment != "+")


def insert_boundaries(segments, marks):
    """Return the word with each of `marks`, "+" or "", between two consecutive `segments`."""
    word = [str(segments[0])]
    for mark, segment in zip(marks, segments[1:]):
        if mark:
            word.append("+")
        word.append(str(segment))
    return tuple(word)


def find_nuclei(segments, vowels, diphthongs):
    """Return the range of indices of each nucleus, by longest match from left to right."""
    nuclei = []
    start = 0
    while start < len(segments):
        matches = [entry for entry in diphthongs if tuple(segments[start : start + len(entry)]) == entry]
        end = start + max(map(len, matches), default=1)
        if segments[start] in vowels:
            nuclei.append(range(start, end))
        start = end
    return nuclei


def syllabify_segments(segments, vowels, onsets, diphthongs=()):
    """Return the role and the syllable index of each segment, by the maximal onset principle."""
    nuclei = find_nuclei(segments, vowels, diphthongs)
    syllable_starts = [0]
    for previous_nucleus, nucleus in pairwise(nuclei):
        start = previous_nucleus.stop
        while start < nucleus.start and tuple(segments[start : nucleus.start]) not in onsets:
            start += 1
        syllable_starts.append(start)

    roles = []
    syllable_indices = []
    for i in range(len(segments)):
        syllable_index = sum(start <= i for start in syllable_starts) - 1
        syllable_indices.append(syllable_index)
        if not nuclei or i < nuclei[syllable_index].start:
            roles.append("onset")
        elif i == nuclei[syllable_index].start:
            roles.append(NUCLEUS)
        elif i in nuclei[syllable_index]:
            roles.append("attached")
        else:
            roles.append("coda")
    return roles, syllable_indices


def annotate_segments(word, chart, onsets):
    """Return an `AnnotatedSegment` for each segment of `word`."""
    segments = remove_boundaries(word)
    vowels = oracle.get_matching_segments(chart, "[+syllabic]")
    roles, syllable_indices = syllabify_segments(segments, vowels, onsets)
    morpheme_indices = [word[:i].count("+") for i, segment in enumerate(word) if segment != "+"]
    return list(map(AnnotatedSegment, segments, roles, syllable_indices, morpheme_indices))


def get_matching_symbols(chart, text):
    """Return the pairs (segment, role) that a pattern element matches. The word boundary is ("#", "")."""
    roles = set(re.findall(r"\+(onset|coda)", text))
    if not roles:
        return set(product(oracle.get_matching_segments(chart, text), ROLES))

    segment_class = re.sub(r",?\+(onset|coda)", "", text).replace("^", "")
    segments = oracle.get_matching_segments(chart, segment_class)
    members = set(product(segments, roles)) if len(roles) == 1 else set()  # No symbol has both roles.
    return get_matching_symbols(chart, "[]") - members if "^" in text else members


class StructuredEnumeratedModel(oracle.EnumeratedModel):
    """An `EnumeratedModel` whose strings are syllabified, with the legal `onsets`.

    If `morphemes` is true, the strings include every placement of morpheme boundaries.

    Attributes:
        annotated_strings: The result of `annotate_segments` for each string.
    """

    def __init__(self, chart, words, onsets, morphemes):
        super().__init__(chart, {remove_boundaries(word): 1 for word in words})
        mark_options = ["", "+"] if morphemes else [""]
        unmarked_strings = self.strings
        self.strings = []
        for string in unmarked_strings:
            for marks in product(mark_options, repeat=len(string) - 1):
                self.strings.append(insert_boundaries(string, marks))

        self.annotated_strings = [annotate_segments(string, chart, onsets) for string in self.strings]
        self.string_lengths = np.array([len(string) for string in self.annotated_strings])
        self._set_counts(words)

    def _count_matches(self, text, tier):
        """Count the matches of a sequence of elements, optionally within or across morphemes."""
        symbols = [*sorted(get_matching_symbols(self.chart, ".")), (oracle.PADDING_SYMBOL, "")]
        if tier not in self._tier_projections:
            tier_symbols = get_matching_symbols(self.chart, tier)
            self._tier_projections[tier] = self._project_annotated_strings(tier_symbols, symbols)
        projections, morpheme_indices = self._tier_projections[tier]

        member_masks = []
        coindices = []
        for element_text, coindex in oracle.ELEMENT_REGEX.findall(text):
            members = get_matching_symbols(self.chart, element_text)
            member_masks.append(np.array([symbol in members for symbol in symbols]))
            coindices.append(coindex)

        symbol_segments = np.array([segment for segment, _ in symbols])
        match_counts = np.zeros(len(self.annotated_strings))
        for start in range(projections.shape[1] - len(member_masks) + 1):
            end = start + len(member_masks)
            window = projections[:, start:end].T
            is_match = np.all([mask[column] for mask, column in zip(member_masks, window)], axis=0)
            if any(coindices):
                is_match &= oracle.match_coindices(coindices, symbol_segments[window])
            if "morphemes" in text:
                is_within_morpheme = morpheme_indices[:, start] == morpheme_indices[:, end - 1]
                is_match &= is_within_morpheme if "within" in text else ~is_within_morpheme
            match_counts += is_match
        return match_counts

    def _project_annotated_strings(self, tier_symbols, symbols):
        """Return the projections as indices into `symbols`, and their morpheme indices, padded with -1."""
        shape = (len(self.annotated_strings), self.lengths[-1] + 2)
        projections = np.full(shape, -1)
        morpheme_indices = np.full(shape, -1)
        initial_boundary = AnnotatedSegment("#", "", syllable_index=0, morpheme_index=0)
        for row, string in enumerate(self.annotated_strings):
            final_boundary = initial_boundary._replace(morpheme_index=string[-1].morpheme_index)
            visible_items = [item for item in string if item.symbol in tier_symbols]
            items = [initial_boundary, *visible_items, final_boundary]
            projections[row, : len(items)] = [symbols.index(item.symbol) for item in items]
            morpheme_indices[row, : len(items)] = [item.morpheme_index for item in items]
        return projections, morpheme_indices


def make_random_syllable_rule(rng, chart=CHART):
    """Return a rule with random onsets. A long onset may be legal even though its parts are not."""
    consonants = sorted(oracle.get_matching_segments(chart, "[-syllabic]"))
    onsets = []
    for length in (1, 2, 3):
        onsets += [cluster for cluster in product(consonants, repeat=length) if rng.random() < 0.75 / length]
    return SyllableRule(tuple(onsets))


def make_random_diphthongs(rng):
    """Return random diphthongs and triphthongs. A triphthong may be legal even though its parts are not."""
    sequences = [*product("ai", repeat=2), *product("ai", repeat=3)]
    return tuple(sequence for sequence in sequences if rng.random() < 0.3)


def insert_morpheme_boundaries(rng, words):
    """Return the counts `words` with random boundaries inserted, most often before p and a."""

    def draw_mark(next_segment):
        probabilities = [0.4, 0.6] if next_segment in "pa" else [0.9, 0.1]
        return rng.choice(["", "+"], p=probabilities)

    marked_words = Counter()
    for word, count in words.items():
        marks = [draw_mark(segment) for segment in word[1:]]
        marked_words[insert_boundaries(word, marks)] += count
    return marked_words


def build_corpus(chart, words, counts=None):
    """Return a `Corpus` of `words`, with their morpheme boundaries as flags."""
    boundary_flags = []
    for word in words:
        for previous, segment in pairwise([None, *word]):
            if segment != "+":
                boundary_flags.append(MORPHEME_BOUNDARY if previous == "+" else 0)

    corpus = Corpus.from_words(chart, [remove_boundaries(word) for word in words], counts)
    return replace(corpus, boundary_flags=np.array(boundary_flags, np.uint8))

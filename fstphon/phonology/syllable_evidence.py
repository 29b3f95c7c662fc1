"""`SyllableEvidence`, which counts the consonant clusters and vowel sequences of a corpus by context.

`find_marked_boundaries` and `has_syllable_boundaries` report the syllable boundaries that the corpus marks.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.phonology.chart import get_bit_indices
from fstphon.phonology.corpus import SYLLABLE_BOUNDARY, Corpus
from fstphon.phonology.syllables import get_tone_mask

# The code point of segment 0. Those from here on have no special meaning in a regular expression.
_FIRST_CODE_POINT = 0x100
_CHUNK_LENGTH = 100_000


class SyllableEvidence:
    """A corpus as one string with a character for each segment, so that a regex can count its sequences.

    "#" is a word edge and "." is a marked syllable boundary. A tone that ends its syllable is also "#", since
    no onset or nucleus spans it. Any other tone is "'".

    Attributes:
        chart: The corpus's chart.
        vowels: The characters of the +syllabic segments.
        consonants: The characters of the segments that are neither vowels nor tones.
        is_syllabified: Whether the corpus marks syllable boundaries systematically.
        min_count: The number of occurrences below which a sequence is ignored as exceptional.
        marked_text: The words, with their marked boundaries.
        text: The words, without those boundaries.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.chart = chart = corpus.chart
        tone_mask = get_tone_mask(chart)
        self.vowels = _encode_mask(chart.vowel_mask)
        self.consonants = _encode_mask(chart.all_segments_mask & ~chart.vowel_mask & ~tone_mask)
        self.is_syllabified = has_syllable_boundaries(corpus)
        self.min_count = max(
            HYPERPARAMETERS.min_syllable_part_count, len(corpus) / HYPERPARAMETERS.words_per_syllable_part
        )

        # Each row holds a segment and the boundary before it, or 0 if there is none.
        code_points = np.zeros((len(corpus.symbols), 2), "<u4")
        code_points[corpus.get_boundary_mask(SYLLABLE_BOUNDARY), 0] = ord(".")
        code_points[corpus.word_offsets[corpus.lengths > 0], 0] = ord("#")
        code_points[:, 1] = corpus.symbols + _FIRST_CODE_POINT
        code_points[_find_members(corpus, tone_mask), 1] = ord("#" if _has_final_tones(corpus) else "'")
        self.marked_text = code_points[code_points > 0].tobytes().decode("utf-32-le") + "#"
        self.text = self.marked_text.replace(".", "")

    def count_matches(self, pattern: str, text: str) -> Counter[str]:
        """Count the matches in `text` of the regex `pattern`, in which C and V list consonants and vowels."""
        return Counter(self._compile_pattern(pattern).findall(text))

    def count_cluster_matches(self, pattern: str, ignored: str = "") -> Counter[str]:
        """Return `count_matches` for a `pattern` that reaches no further than from one vowel to the next.

        The text is `marked_text` without the characters in `ignored`. It has few distinct stretches between
        vowels, so this is much faster than searching all of it.
        """
        regex = self._compile_pattern(pattern)
        deletions = str.maketrans("", "", ignored)
        vowel = self.vowels[0]
        counts: Counter[str] = Counter()
        for stretch, count in self._stretch_counts.items():
            for match in regex.findall(vowel + stretch.translate(deletions) + vowel):
                counts[match] += count
        return counts

    def _compile_pattern(self, pattern: str) -> re.Pattern[str]:
        # The space, which is in no text, keeps a character class valid if the chart has no consonants.
        return re.compile(pattern.replace("C", self.consonants or " ").replace("V", self.vowels))

    @cached_property
    def _stretch_counts(self) -> Counter[str]:
        """The count of each substring of `marked_text` that lies between two consecutive vowels."""
        separator = self.vowels[0]
        text = self.marked_text
        for vowel in self.vowels[1:]:
            text = text.replace(vowel, separator)

        counts: Counter[str] = Counter()
        start = 0
        # Splitting a large corpus at once would create millions of strings.
        while (end := text.find(separator, start + _CHUNK_LENGTH)) >= 0:
            counts.update(text[start:end].split(separator))
            start = end + 1
        counts.update(text[start:].split(separator))
        return counts

    def select_segments(self, sign: str, spellings: str) -> set[str]:
        """Return the segments with the value `sign` for a feature, or none if the chart lacks the feature."""
        columns = self.chart.find_feature_columns(spellings)
        return set(_encode_mask(self.chart.feature_value_masks[sign + columns[0]])) if columns else set()

    def get_feature_values(self, segment: str) -> dict[str, str]:
        """Return the value of each feature for the character `segment`."""
        return dict(zip(self.chart.features, self.chart.values[ord(segment) - _FIRST_CODE_POINT]))

    def decode_sequences(self, sequences: Iterable[str]) -> tuple[tuple[str, ...], ...]:
        """Convert strings of characters to segments, sorted by length and then in chart order."""
        names = dict(zip(_encode_mask(self.chart.all_segments_mask), self.chart.segments))
        sorted_sequences = sorted(sequences, key=lambda sequence: (len(sequence), sequence))
        return tuple(tuple(names[character] for character in sequence) for sequence in sorted_sequences)


def find_marked_boundaries(corpus: Corpus) -> np.ndarray:
    """Return whether each of `corpus.symbols` follows a dot, or a tone that ends a syllable of its word."""
    is_marked = corpus.get_boundary_mask(SYLLABLE_BOUNDARY)
    if not _has_final_tones(corpus):
        return is_marked
    is_tone = _find_members(corpus, get_tone_mask(corpus.chart))
    return is_marked | (np.roll(is_tone, 1) & ~is_tone & (corpus.indices_in_word > 0))


def has_syllable_boundaries(corpus: Corpus) -> bool:
    """Return whether `corpus` marks its syllable boundaries systematically, with dots or tones.

    Stress marks alone imply some boundaries, but not one for every consonant cluster between vowels.
    """
    if _has_final_tones(corpus):
        return True
    if corpus.boundary_flags is None:
        return False
    is_vowel = _find_members(corpus, corpus.chart.vowel_mask)
    starts_vowel_run = is_vowel & ((corpus.indices_in_word == 0) | ~np.roll(is_vowel, 1))
    required_counts = corpus.sum_per_word(starts_vowel_run) - 1
    marked_counts = corpus.sum_per_word(corpus.get_boundary_mask(SYLLABLE_BOUNDARY))
    is_fully_marked = (marked_counts >= required_counts)[required_counts > 0]
    return bool(len(is_fully_marked) and is_fully_marked.mean() >= HYPERPARAMETERS.min_syllabified_proportion)


def _has_final_tones(corpus: Corpus) -> bool:
    """Return whether tones are segments that follow the whole syllable (pan˥), not its vowel (pa˥n)."""
    tone_mask = get_tone_mask(corpus.chart)
    if not tone_mask:
        return False
    is_tone = _find_members(corpus, tone_mask)
    is_consonant = ~is_tone & ~_find_members(corpus, corpus.chart.vowel_mask)
    is_final = np.roll(corpus.indices_in_word == 0, -1)
    coda_before_tone_count = np.sum(is_consonant & ~is_final & np.roll(is_tone, -1))
    coda_after_tone_count = np.sum(is_consonant & is_final & np.roll(is_tone, 1))
    is_systematic = is_tone[is_final].mean() >= HYPERPARAMETERS.min_syllabified_proportion
    return bool(is_systematic and coda_before_tone_count >= coda_after_tone_count)


def _find_members(corpus: Corpus, mask: int) -> np.ndarray:
    return corpus.chart.unpack_masks([mask])[0][corpus.symbols]


def _encode_mask(mask: int) -> str:
    return "".join(chr(_FIRST_CODE_POINT + index) for index in get_bit_indices(mask))

"""The rule that divides words into syllables. See docs/syllables.md.

`syllable_estimation` estimates a `SyllableRule`, and `fstphon.wfst.syllabifier` applies it.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fstphon.core.errors import FstphonError
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.corpus import Corpus
from fstphon.phonology.pattern import CODA, ONSET

# The maximum number of vowels in one nucleus.
MAX_NUCLEUS_LENGTH = 3


@dataclass(frozen=True)
class SyllableRule:
    """A syllabification rule that maximizes onsets.

    Attributes:
        onsets: The allowed onsets. Between two nuclei, the onset is the longest of these that matches.
        diphthongs: The sequences of two or three vowels that form a single nucleus. From left to right, each
            nucleus is the longest of these that matches.
        heavy_codas: Whether a coda makes its syllable heavy, as a long vowel or a diphthong always does.
    """

    onsets: tuple[tuple[str, ...], ...]
    diphthongs: tuple[tuple[str, ...], ...] = ()
    heavy_codas: bool = True

    @classmethod
    def from_sequences(cls, sequences: Iterable[str], chart: FeatureChart) -> "SyllableRule":
        """Build a rule from a list of onsets and diphthongs, such as `["p", "p l", "a i"]`."""
        onsets = []
        diphthongs = []
        non_consonant_mask = chart.vowel_mask | get_tone_mask(chart)
        for segments in dict.fromkeys(tuple(text.split()) for text in sequences):
            member_mask = chart.encode_mask(segments)
            if 2 <= len(segments) <= MAX_NUCLEUS_LENGTH and member_mask & chart.vowel_mask == member_mask:
                diphthongs.append(segments)
            elif segments and not member_mask & non_consonant_mask:
                onsets.append(segments)
            else:
                text = " ".join(segments)
                raise FstphonError(f"'{text}' is neither consonants, for an onset, nor two or three vowels")
        return cls(tuple(onsets), tuple(diphthongs))

    @property
    def sequences(self) -> list[str]:
        """The onsets and then the diphthongs, in the format that `from_sequences` reads."""
        return [" ".join(segments) for segments in (*self.onsets, *self.diphthongs)]


def get_tone_mask(chart: FeatureChart) -> int:
    """Return the bit mask of the segments that are only a tone, neither vowel nor consonant.

    Such a segment belongs to the preceding syllable, and is not its onset, nucleus or coda.
    """
    columns = chart.find_feature_columns("tone")
    if columns is None:
        return 0
    consonant_mask = chart.feature_value_masks.get(f"-{chart.syllabic_feature}", 0)
    return chart.feature_value_masks["+" + columns[0]] & ~chart.vowel_mask & ~consonant_mask


def explain_missing_syllables(chart: FeatureChart, corpus: Corpus | None = None) -> str:
    """Return the reason why `chart` or `corpus` cannot be syllabified, or "" if they can."""
    if chart.has_feature(ONSET) or chart.has_feature(CODA):
        return f"the chart has its own feature {ONSET} or {CODA}"
    if not chart.vowel_mask:
        return "no segment of the chart is +syllabic"
    if corpus is not None:
        vowel_counts = corpus.project_tier(chart.vowel_mask).lengths
        if np.count_nonzero(vowel_counts) <= HYPERPARAMETERS.min_vowel_word_proportion * len(corpus):
            return "most of the words have no +syllabic segment"
    return ""

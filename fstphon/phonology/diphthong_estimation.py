"""Estimate which sequences of two or three vowels are one nucleus, with `estimate_diphthongs`.

Sequences are strings of the characters of `SyllableEvidence`.
"""

from collections import Counter
from itertools import product
from math import sqrt

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.phonology.prosody import STRESS_FEATURE_NAMES
from fstphon.phonology.syllable_evidence import SyllableEvidence
from fstphon.phonology.syllables import MAX_NUCLEUS_LENGTH


def estimate_diphthongs(evidence: SyllableEvidence) -> set[str]:
    """Return the diphthongs and triphthongs, from marked boundaries if they are systematic."""
    if evidence.is_syllabified:
        return {sequence for sequence, count in _count_votes(evidence).items() if count >= evidence.min_count}

    distribution = _VowelDistribution(evidence)
    pairs = distribution.select_pairs()
    sequences = distribution.add_stress_variants(pairs | distribution.select_triples(pairs))
    if not sequences:
        return sequences
    # Marks that are not systematic can only reject a sequence, by dividing most of its occurrences.
    votes = _count_votes(evidence)
    return {sequence for sequence in sequences if votes[sequence] >= 0}


def _count_votes(evidence: SyllableEvidence) -> Counter[str]:
    """Count each sequence of adjacent vowels: +1 within a syllable, and -1 across a marked boundary."""
    votes: Counter[str] = Counter()
    for marked_run, count in evidence.count_matches(r"[V](?:\.?[V])+", evidence.marked_text).items():
        syllables = marked_run.split(".")
        vowels = "".join(syllables)
        syllable_indices = [index for index, syllable in enumerate(syllables) for _ in syllable]
        for length in range(2, MAX_NUCLEUS_LENGTH + 1):
            for start in range(len(vowels) - length + 1):
                is_divided = syllable_indices[start] != syllable_indices[start + length - 1]
                votes[vowels[start : start + length]] += -count if is_divided else count
    return votes


class _VowelDistribution:
    """How often each pair of vowels begins a word's first run of vowels, and how often chance predicts.

    Hiatus makes a pair no more frequent than chance, except where affixes create it, which is why later runs
    are ignored. A diphthong is a unit, and can be far more frequent. Vowels that differ only in stress are
    pooled, and the first of them in the chart stands for all.
    """

    def __init__(self, evidence: SyllableEvidence) -> None:
        self._evidence = evidence
        self._high = evidence.select_segments("+", "high hi")
        self._low = evidence.select_segments("+", "low lo")
        self._round = evidence.select_segments("+", "round rnd rounded")
        self._stressed = set().union(*(evidence.select_segments("+", name) for name in STRESS_FEATURE_NAMES))
        self._qualities = _map_vowels_to_qualities(evidence)
        # A syllabic consonant, or a diphthong that is one segment, is a whole nucleus.
        self._complete_nuclei = evidence.select_segments("+", "consonantal cons")
        self._complete_nuclei |= evidence.select_segments("+", "diphthong")
        self._long = evidence.select_segments("+", "long")

        self._run_counts: Counter[str] = Counter()
        self._first_vowel_counts: Counter[str] = Counter()
        for run, count in evidence.count_matches("#[C']*([V]+)", evidence.text).items():
            self._first_vowel_counts[self._qualities[run[0]]] += count
            if len(run) > 1 and self._stressed.isdisjoint(run[1:]):
                self._run_counts["".join(self._qualities[vowel] for vowel in run)] += count

        segment_count = len(evidence.text) - evidence.text.count("#")
        self._probabilities = dict.fromkeys(self._qualities.values(), 0.0)
        for vowel, quality in self._qualities.items():
            self._probabilities[quality] += evidence.text.count(vowel) / segment_count

    def select_pairs(self) -> set[str]:
        """Return the pairs that exceed chance and, if those are typical, the other pairs of their types."""
        counts = self._count_pairs()
        candidates = {
            pair for pair in counts if counts[pair] >= self._evidence.min_count and self._can_be_nucleus(pair)
        }
        pairs = {pair for pair in candidates if _exceeds_chance(counts[pair], self._predict_count(pair))}
        if sum(counts[pair] for pair in pairs) < HYPERPARAMETERS.min_diphthong_proportion * counts.total():
            return pairs

        doubled_pairs = {pair for pair in candidates if pair[0] == pair[1]}
        if doubled_pairs & pairs:
            pairs |= doubled_pairs
        closing_pairs = {pair for pair in candidates if self._is_closing(pair)}
        if closing_pairs & pairs:
            observed_total = sum(counts[pair] for pair in closing_pairs)
            mean_ratio = observed_total / sum(map(self._predict_count, sorted(closing_pairs)))
            min_ratio = min(1, HYPERPARAMETERS.min_closing_diphthong_ratio * mean_ratio)
            pairs |= {pair for pair in closing_pairs if counts[pair] >= min_ratio * self._predict_count(pair)}
        return pairs

    def select_triples(self, pairs: set[str]) -> set[str]:
        """Return the frequent runs that are an opening and then a closing member of `pairs`, such as iau."""
        return {
            run
            for run, count in self._run_counts.items()
            if count >= self._evidence.min_count and self._is_peaked(run) and {run[:2], run[1:]} <= pairs
        }

    def add_stress_variants(self, sequences: set[str]) -> set[str]:
        """Return `sequences` with each stress on the first vowel, and none on the others."""
        variants = set()
        for sequence in sequences:
            first_vowels, *later_vowels = (
                {vowel for vowel, quality in self._qualities.items() if quality == member}
                for member in sequence
            )
            unstressed_vowels = (vowels - self._stressed for vowels in later_vowels)
            variants |= set(map("".join, product(first_vowels, *unstressed_vowels)))
        return variants

    def _count_pairs(self) -> Counter[str]:
        """Count the pairs that begin runs, except in runs such as ioʊ, where the o may belong to oʊ."""
        counts: Counter[str] = Counter()
        for run, count in self._run_counts.items():
            if not self._is_peaked(run):
                counts[run[:2]] += count
        return counts

    def _predict_count(self, pair: str) -> float:
        return self._first_vowel_counts[pair[0]] * self._probabilities[pair[1]]

    def _can_be_nucleus(self, pair: str) -> bool:
        """Return whether `pair` has the shape of a diphthong. Opening ones, unlike io, gain no rounding."""
        first, second = pair[0], pair[1]
        if not self._complete_nuclei.isdisjoint(pair) or second in self._long:
            return False
        return self._is_closing(pair) or first in self._round or second not in self._round

    def _is_closing(self, pair: str) -> bool:
        first, second = pair[0], pair[1]
        is_raised = second in self._high or (first in self._low and second not in self._low)
        return is_raised and first != second

    def _is_peaked(self, run: str) -> bool:
        """Return whether `run` is a non-high vowel between two high ones."""
        return [vowel in self._high for vowel in run] == [True, False, True]


def _map_vowels_to_qualities(evidence: SyllableEvidence) -> dict[str, str]:
    """Map each vowel to the first vowel of the chart that differs from it at most in stress."""
    representatives: dict[tuple[str, ...], str] = {}
    qualities = {}
    for vowel in evidence.vowels:
        values = evidence.get_feature_values(vowel)
        key = tuple(value for name, value in values.items() if name.casefold() not in STRESS_FEATURE_NAMES)
        qualities[vowel] = representatives.setdefault(key, vowel)
    return qualities


def _exceeds_chance(observed_count: int, expected_count: float) -> bool:
    return observed_count - HYPERPARAMETERS.diphthong_z_score * sqrt(observed_count) > expected_count

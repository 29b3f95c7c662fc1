"""The prosodic constraints that are true of a corpus. The entry point is `list_prosodic_constraints`.

There are three groups:

- Syllable shape: Onset, NoCoda, and the bans on complex onsets and codas.
- Sequences of syllables, described by stress, length and weight. They include the minimal word.
- A syllable's weight with its stress or tone.

A constraint is listed if few words violate it. Weight-to-stress is listed even if many do.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from fstphon.constraints.class_description import find_readable_description
from fstphon.constraints.constraint import Constraint, Tier
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.schemas.base import BOUNDARY_COMPLEXITY, FEATURE_VALUE_COMPLEXITY
from fstphon.learning.search.stopping import compute_poisson_gains
from fstphon.learning.tier_ngrams import predict_from_shorter_ngrams
from fstphon.phonology.chart import LENGTH_SPELLINGS, FeatureChart, get_bit_indices
from fstphon.phonology.corpus import SEGMENT_DTYPE, Corpus
from fstphon.phonology.natural_classes import NaturalClass, enumerate_natural_classes
from fstphon.phonology.pattern import (
    CODA,
    HEAVY,
    NUCLEUS_FEATURE,
    ONSET,
    WORD_BOUNDARY,
    FeatureValue,
    PatternElement,
)
from fstphon.phonology.prosody import find_stress_features, find_tone_features
from fstphon.wfst.syllable_weight import build_weight_alphabet
from fstphon.wfst.symbol_table import SymbolTable
from fstphon.wfst.violation_counter import ViolationCounter

SYLLABLE_EDGE = PatternElement(metasymbol="$")


class ProsodicConstraint(NamedTuple):
    """A constraint with its violations in the corpus.

    Attributes:
        constraint: The constraint.
        observed: Its violations.
        complexity: The length of its description, in halves of a feature value.
        rival_count: The number of constraints that it was selected from, for the stopping rule.
        is_tendency: Whether it is listed although many words violate it.
    """

    constraint: Constraint
    observed: float
    complexity: int
    rival_count: int
    is_tendency: bool = False


def list_prosodic_constraints(corpus: Corpus, symbols: SymbolTable) -> list[ProsodicConstraint]:
    """Return the prosodic constraints that are true of `corpus`, which is encoded as `symbols`."""
    max_observed = HYPERPARAMETERS.max_ban_exception_rate * corpus.counts.sum()
    stress_features = find_stress_features(symbols)
    tone_features = find_tone_features(symbols)
    size_features = [*(symbols.find_feature_columns(LENGTH_SPELLINGS) or ()), HEAVY]
    if HEAVY not in symbols.features:
        weighted_corpus = build_weight_alphabet(symbols).mark_weights(corpus)
    else:
        weighted_corpus = corpus

    constraints = _list_shape_constraints(corpus, symbols, stress_features)
    constraints += _SyllableTier(weighted_corpus, size_features).list_minimal_words()
    if stress_features:
        tier = _SyllableTier(weighted_corpus, [*stress_features, HEAVY])
        constraints += tier.list_sequences(HYPERPARAMETERS.max_prosodic_length, max_observed)
        constraints += tier.list_weight_to_stress(stress_features[-1])
    for feature in tone_features:
        constraints += _SyllableTier(weighted_corpus, [feature, HEAVY]).list_sequences(1, max_observed)

    item_by_constraint: dict[Constraint, ProsodicConstraint] = {}
    for item in constraints:
        if item.is_tendency or item.observed <= max_observed:
            item_by_constraint.setdefault(item.constraint, item)
    return list(item_by_constraint.values())


def _build_class(feature: str) -> PatternElement:
    return PatternElement((FeatureValue("+", feature),))


def _build_nucleus_class(chart: FeatureChart) -> PatternElement:
    """Return [+syllabic], or [+nucleus] if some vowels are the second part of a diphthong."""
    if chart.nucleus_mask == chart.vowel_mask and chart.syllabic_feature:
        return _build_class(chart.syllabic_feature)
    return _build_class(NUCLEUS_FEATURE)


def _compute_complexity(pattern: Sequence[PatternElement], has_tier: bool) -> int:
    complexity = FEATURE_VALUE_COMPLEXITY if has_tier else 0
    for element in pattern:
        if element.metasymbol:
            complexity += BOUNDARY_COMPLEXITY
        else:
            complexity += FEATURE_VALUE_COMPLEXITY * max(len(element.values), 1)
    return complexity


def _list_shape_constraints(
    corpus: Corpus, symbols: SymbolTable, stress_features: Sequence[str]
) -> list[ProsodicConstraint]:
    """List the constraints on a syllable's shape, and on the number of a word's vowels and main stresses."""
    vowel = _build_class(str(symbols.syllabic_feature))
    onset = _build_class(ONSET)
    coda = _build_class(CODA)
    empty_word = [WORD_BOUNDARY, WORD_BOUNDARY]
    constraints = [Constraint.from_pattern(empty_word, Tier(vowel))]
    for pattern in ([SYLLABLE_EDGE, vowel], [coda], [onset, onset], [coda, coda]):
        constraints.append(Constraint.from_pattern(pattern))
    for feature in stress_features[:1]:
        main_stress = _build_class(feature)
        for pattern in (empty_word, [main_stress, main_stress]):
            constraints.append(Constraint.from_pattern(pattern, Tier(main_stress)))

    observed_counts = ViolationCounter(constraints, symbols).count_totals(corpus).tolist()
    return [
        ProsodicConstraint(
            constraint, observed, _compute_complexity(constraint.pattern, has_tier=False), len(constraints)
        )
        for constraint, observed in zip(constraints, observed_counts)
    ]


def _sum_by_class(ngrams: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """Convert counts with an axis of types for each position to counts with an axis of classes."""
    for _ in range(ngrams.ndim):
        ngrams = np.tensordot(ngrams, membership, axes=(0, 1))
    return ngrams


class _SyllableTier:
    """The corpus as sequences of syllable *types*, which are the distinct values of a few features."""

    def __init__(self, corpus: Corpus, features: Sequence[str]) -> None:
        """Project `corpus`, whose nuclei are marked for weight, on its nuclei and on `features`."""
        self._symbols = corpus.chart
        self._tier = Tier(_build_nucleus_class(self._symbols))

        columns = [self._symbols.features.index(feature) for feature in features]
        rows = ["".join(row[column] for column in columns) for row in self._symbols.values]
        type_rows = sorted({rows[symbol] for symbol in get_bit_indices(self._symbols.nucleus_mask)})
        self._types = FeatureChart(tuple(type_rows), tuple(features), tuple(type_rows))
        type_indices = np.array([self._types.segment_index.get(row, 0) for row in rows], SEGMENT_DTYPE)

        nuclei = corpus.project_tier(self._symbols.nucleus_mask)
        self._corpus = replace(nuclei, chart=self._types, symbols=type_indices[nuclei.symbols])
        self._boundary = NaturalClass(self._types.boundary_mask, is_boundary=True)

    def list_minimal_words(self) -> Iterator[ProsodicConstraint]:
        """Yield a ban on the monosyllables of each class."""
        ngrams = self._count_ngrams(3)
        classes = self._list_classes(max_features=1)
        for natural_class in classes:
            observed = ngrams[-1, get_bit_indices(natural_class.member_mask), -1].sum()
            yield self._build_constraint(
                [self._boundary, natural_class, self._boundary], observed, len(classes)
            )

    def list_sequences(self, max_length: int, max_observed: float) -> Iterator[ProsodicConstraint]:
        """Yield the most general sequences of classes that are nearly absent from the corpus.

        Such a sequence has at most `max_observed` violations, and far fewer than its parts predict.
        Short words may be few, so it must also hold of the words of each small number of syllables.
        A sequence is omitted if one with a position less, or with one class widened, also qualifies.
        """
        classes = self._list_classes(HYPERPARAMETERS.max_prosodic_values)
        options = [*classes, self._boundary]
        membership = self._types.unpack_masks([option.member_mask for option in options]).astype(float)
        value_counts = np.array([len(option.values) for option in options])
        # [narrow, wide]: whether the second class has every member of the first, and more.
        is_subset = (membership @ (1 - membership).T == 0) & ~np.eye(len(options), dtype=bool)

        is_shorter_true = np.array(False)
        for length in range(1, max_length + 1):
            observed = _sum_by_class(self._count_ngrams(length), membership)
            expected = _sum_by_class(self._predict_ngrams(length), membership)
            is_true = (observed <= max_observed) & (
                observed < HYPERPARAMETERS.max_prosodic_oe_ratio * expected
            )
            for short_words in self._split_short_words(length):
                short_counts = short_words.count_ngrams(self._types.all_segments_mask, length)
                max_count = HYPERPARAMETERS.max_short_word_exception_rate * short_words.counts.sum()
                is_true &= _sum_by_class(short_counts, membership) <= max_count

            is_implied = is_shorter_true[..., None] | is_shorter_true[None, ...]
            for axis in range(length):
                has_true_superset = np.tensordot(is_true, is_subset, axes=(axis, 1))
                is_implied = is_implied | np.moveaxis(has_true_superset, -1, axis)
            is_simple = reduce(np.add.outer, [value_counts] * length) <= HYPERPARAMETERS.max_prosodic_values
            for indices in np.argwhere(is_true & is_simple & ~is_implied).tolist():
                sequence = [options[index] for index in indices]
                if not any(option.is_boundary for option in sequence[1:-1]) and sequence != [self._boundary]:
                    yield self._build_constraint(sequence, observed[tuple(indices)], is_simple.sum())
            is_shorter_true = is_true

    def list_weight_to_stress(self, stress_feature: str) -> Iterator[ProsodicConstraint]:
        """Yield the ban on unstressed heavy syllables, if weight and stress are associated."""
        masks = self._types.feature_value_masks
        type_indices = get_bit_indices(masks["-" + stress_feature] & masks["+heavy"])
        observed = self._count_ngrams(1)[type_indices].sum()
        expected = self._predict_ngrams(1)[type_indices].sum()

        evidence = compute_poisson_gains(observed, expected)
        min_evidence = -np.log(HYPERPARAMETERS.familywise_error_rate) * self._corpus.overdispersion
        if observed < HYPERPARAMETERS.max_oe_ratio * expected and evidence > min_evidence:
            unstressed_heavy = NaturalClass(0, ("-" + stress_feature, "+heavy"))
            yield self._build_constraint([unstressed_heavy], observed, rival_count=1)._replace(
                is_tendency=True
            )

    def _split_short_words(self, max_length: int) -> Iterator[Corpus]:
        """Yield the words of one syllable, of two and so on, if there are several."""
        for length in range(1, max_length + 1):
            word_indices = np.flatnonzero(self._corpus.lengths == length)
            if len(word_indices) > HYPERPARAMETERS.min_syllable_part_count:
                yield self._corpus.select_words(word_indices)

    def _count_ngrams(self, length: int) -> np.ndarray:
        return self._corpus.count_ngrams(self._types.all_segments_mask, length)

    def _predict_ngrams(self, length: int) -> np.ndarray:
        """Return the n-gram counts that the shorter n-grams predict, with an axis for each position.

        The count of one type is predicted as if weight, the last feature, were independent of the others.
        """
        ngrams = self._count_ngrams(length)
        if length > 1:
            return predict_from_shorter_ngrams(ngrams)

        type_counts = ngrams[:-1]
        _, weight_ids = np.unique([row[-1] for row in self._types.values], return_inverse=True)
        _, other_ids = np.unique([row[:-1] for row in self._types.values], return_inverse=True)
        weight_counts = np.bincount(weight_ids, type_counts)[weight_ids]
        other_counts = np.bincount(other_ids, type_counts)[other_ids]
        return np.append(weight_counts * other_counts / type_counts.sum(), ngrams[-1])

    def _list_classes(self, max_features: int) -> Sequence[NaturalClass]:
        return enumerate_natural_classes(self._types, self._types.all_segments_mask, None, max_features)

    def _build_constraint(
        self, classes: Sequence[NaturalClass], observed: float, rival_count: int
    ) -> ProsodicConstraint:
        elements = [natural_class.element for natural_class in classes]
        pattern = [find_readable_description(element, self._symbols, self._tier) for element in elements]
        # One class needs no tier if it has only nuclei, as it does if it mentions weight.
        has_tier = len(pattern) > 1 or not any(value.feature == HEAVY for value in pattern[0].values)
        constraint = Constraint.from_pattern(pattern, self._tier if has_tier else Tier())
        return ProsodicConstraint(
            constraint, float(observed), _compute_complexity(elements, has_tier), rival_count
        )

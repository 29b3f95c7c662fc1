"""Choosing a grammar's alphabet, and simplifying the corpus for the search.

`build_symbol_table` decides whether words are syllabified. In a large inventory it also gives each rare
segment a *backoff segment*, which is the most similar common segment. `map_rare_segments` and
`drop_long_words` then produce the smaller corpus that the search runs on.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fstphon.constraints.constraint import Constraint
from fstphon.core.errors import FstphonError, log
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.core.messages import Parameter, join_messages
from fstphon.learning.methods import load_method
from fstphon.model.settings import Settings
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.corpus import SEGMENT_DTYPE, Corpus
from fstphon.phonology.frequencies import find_rare_mask
from fstphon.phonology.ipa.tone_features import TONE_FEATURE_PATTERN
from fstphon.phonology.syllable_estimation import learn_syllable_rule
from fstphon.phonology.syllables import SyllableRule, explain_missing_syllables, get_tone_mask
from fstphon.wfst.symbol_table import SymbolTable

# An error names at most this many of the inputs that require syllables.
MAX_REPORTED_INPUTS = 3
# Similarities are rounded to this many decimals, so that rounding error does not break ties.
SIMILARITY_DECIMALS = 9
# The names of the features of tone, of stress and of length, which a backoff segment preserves.
PROSODIC_FEATURE_PATTERNS = (TONE_FEATURE_PATTERN, "^(stress|main)$", "^long$")


def build_symbol_table(
    corpus: Corpus,
    settings: Settings,
    constraints: Sequence[Constraint] = (),
    syllable_rule: SyllableRule | None = None,
) -> SymbolTable:
    """Return the alphabet for a grammar of `corpus`.

    Words are syllabified if the settings request it, or if a constraint, a tier or `syllable_rule` needs it.

    Args:
        corpus: The training words, as segments.
        settings: The user's settings, before the method's defaults are filled in.
        constraints: The constraints that the user supplied.
        syllable_rule: The onsets and diphthongs to use, instead of inferring them from the corpus.

    Raises:
        FstphonError: If an input needs syllables, but the corpus cannot be syllabified.
    """
    resolved_settings = _resolve_settings(settings)
    chart = corpus.chart
    backoff_segments = _choose_backoff_segments(corpus) if _allows_simplification(settings) else ()
    unsyllabified = SymbolTable.from_chart(chart, None, settings.morphemes, backoff_segments)

    dependent_inputs = _list_inputs_needing_syllables(chart, settings, constraints, syllable_rule)
    reason = explain_missing_syllables(chart, corpus)
    if reason:
        if dependent_inputs:
            subject = join_messages(", ", dependent_inputs[:MAX_REPORTED_INPUTS])
            raise FstphonError(subject + f" needs syllables, but {reason}")
        if settings.syllables:
            log.warning(f"There are no syllables, as {reason}.")
        return unsyllabified
    if not (dependent_inputs or resolved_settings.syllables):
        return unsyllabified

    syllable_rule = syllable_rule or learn_syllable_rule(map_rare_segments(corpus, unsyllabified))
    if not settings.heavy_codas:
        syllable_rule = replace(syllable_rule, heavy_codas=False)
    return SymbolTable.from_chart(chart, syllable_rule, settings.morphemes, backoff_segments)


def _list_inputs_needing_syllables(
    chart: FeatureChart,
    settings: Settings,
    constraints: Sequence[Constraint],
    syllable_rule: SyllableRule | None,
) -> list[str]:
    names = [constraint.label for constraint in constraints if constraint.needs_syllables(chart)]
    names += [f"the tier {tier.text}" for tier in settings.tiers if tier.element.needs_syllables(chart)]
    if syllable_rule is not None:
        names.append(Parameter("onsets"))
    return names


def _choose_backoff_segments(corpus: Corpus) -> tuple[tuple[str, str], ...]:
    """Return a (rare segment, backoff segment) pair for each rare segment, if the chart is large."""
    chart = corpus.chart
    if len(chart) <= HYPERPARAMETERS.large_chart_segment_count:
        return ()
    counts = np.bincount(corpus.symbols, minlength=len(chart))
    # Ties go by name, so that the order of the chart's rows does not matter.
    by_frequency = [chart.segments[i] for i in np.lexsort((np.array(chart.segments), -counts))]
    rare_count = find_rare_mask(corpus).bit_count()
    common_count = np.clip(len(chart) - rare_count, *HYPERPARAMETERS.common_segment_count_range)
    return find_backoff_segments(chart, by_frequency[common_count:], by_frequency[:common_count])


def find_backoff_segments(
    chart: FeatureChart, rare_segments: Sequence[str], common_segments: Sequence[str]
) -> tuple[tuple[str, str], ...]:
    """Pair each of `rare_segments` with the most similar of `common_segments`, the first in case of a tie.

    Both must be vowels, tones or consonants. A rare segment is omitted if no common one is of its category.
    The candidates are narrowed to those with the same tone, then stress, then length, wherever there are any.
    """
    is_vowel, is_tone = chart.unpack_masks([chart.vowel_mask, get_tone_mask(chart)])
    same_category = (is_vowel[:, None] == is_vowel) & (is_tone[:, None] == is_tone)
    similarity = np.where(same_category, chart.compute_cosine_similarity().round(SIMILARITY_DECIMALS), -1)
    common_indices = [chart.segment_index[segment] for segment in common_segments]

    # A cosine is at most 1, so each bonus outweighs it and all the later bonuses together.
    for bonus, pattern in zip((8, 4, 2), PROSODIC_FEATURE_PATTERNS):
        similarity += bonus * (same_category & _compare_positive_features(chart, pattern))

    backoff = {}
    for segment in rare_segments:
        similarities = similarity[chart.segment_index[segment], common_indices]
        if similarities.max() >= 0:
            backoff[segment] = common_segments[int(similarities.argmax())]
    return tuple(backoff.items())


def _compare_positive_features(chart: FeatureChart, name_pattern: str) -> np.ndarray:
    """Return [segment + 1, segment + 1]: whether two segments agree in the features of `name_pattern`."""
    names = [name for name in chart.features if re.search(name_pattern, name, re.IGNORECASE)]
    masks = [chart.feature_value_masks.get(f"+{name}", 0) for name in names]
    is_positive = chart.unpack_masks([0, *masks])  # The empty mask keeps the shape if there is no feature.
    return (is_positive[:, :, None] == is_positive[:, None, :]).all(axis=0)


def map_rare_segments(corpus: Corpus, symbols: SymbolTable) -> Corpus:
    """Return `corpus` over the chart of common segments, with rare segments replaced by their backoffs."""
    common_chart = symbols.common_segment_chart
    backoff = dict(symbols.backoff_segments)
    new_indices = [
        common_chart.segment_index[backoff.get(segment, segment)] for segment in corpus.chart.segments
    ]
    return replace(corpus, chart=common_chart, symbols=np.array(new_indices, SEGMENT_DTYPE)[corpus.symbols])


def drop_long_words(corpus: Corpus, settings: Settings) -> Corpus:
    """Return `corpus` without its few unusually long words, if `settings` allows simplification.

    A limit on exceptions is a promise about every word, so a search under one keeps the long words.
    """
    method = load_method(settings.method)
    limits_exceptions = method.get_max_violations(_resolve_settings(settings), expected=1.0) < np.inf
    if limits_exceptions or not _allows_simplification(settings):
        return corpus
    quantile_length = np.quantile(corpus.lengths, 1 - HYPERPARAMETERS.max_omitted_word_proportion)
    max_length = max(HYPERPARAMETERS.max_search_word_length, quantile_length)
    return corpus.select_words(np.flatnonzero(corpus.lengths <= max_length))


def _allows_simplification(settings: Settings) -> bool:
    """Return whether the search may ignore rare segments and long words.

    With no background and no residual, as in the published methods, only constraints can express how rare a
    segment is, so the search needs the full corpus.
    """
    resolved_settings = _resolve_settings(settings)
    return resolved_settings.background != "none" or bool(resolved_settings.residual)


def _resolve_settings(settings: Settings) -> Settings:
    return load_method(settings.method).resolve_settings(settings)

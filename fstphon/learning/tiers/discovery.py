"""Choosing the tiers that are searched when `Settings.find_tiers` is set.

`build_vowel_and_stress_tiers` returns the standard tiers. `find_tiers` greedily adds others that the corpus
supports, from among the natural classes of consonants and the vowels without a neutral class.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fstphon.compiled.worker_pool import WorkerPool
from fstphon.constraints.class_description import find_readable_description
from fstphon.constraints.constraint import Constraint, Tier
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.tiers.scoring import TierScore, TierScorer
from fstphon.model.settings import Settings
from fstphon.model.training import DiscoveredTier
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.corpus import MORPHEME_BOUNDARY, Corpus
from fstphon.phonology.frequencies import find_rare_mask
from fstphon.phonology.natural_classes import NaturalClass, enumerate_natural_classes
from fstphon.phonology.pattern import FeatureValue, PatternElement, map_leaves
from fstphon.phonology.prosody import find_stress_features
from fstphon.phonology.syllables import get_tone_mask


class _CandidateTier(NamedTuple):
    """A class of segments that may become a tier.

    Attributes:
        member_mask: The bit mask of its segments.
        element: A description of those segments.
        feature_count: The number of feature values that define it, or that define the vowels that it omits.
    """

    member_mask: int
    element: PatternElement
    feature_count: int


class _RankedTier(NamedTuple):
    """A candidate that qualifies, with its gain less the description length of its class."""

    candidate: _CandidateTier
    score: TierScore
    net_gain: np.float32


def build_vowel_and_stress_tiers(corpus: Corpus, settings: Settings) -> list[Tier]:
    """Return the tiers of vowels and of tones, if words average more than one, and that of main stress."""
    chart = corpus.chart
    features = []
    mean_vowel_count = corpus.project_tier(chart.vowel_mask).lengths.mean()
    if chart.syllabic_feature and mean_vowel_count > 1:
        features.append(chart.syllabic_feature)
    features += find_stress_features(chart)[:1]
    # Tones that are parts of vowels are on the tier of vowels already.
    if corpus.project_tier(get_tone_mask(chart)).lengths.mean() > 1:
        features += chart.find_feature_columns("tone") or ()

    tiers = []
    for feature in features:
        element = PatternElement((FeatureValue("+", feature),))
        is_proper_subset = 0 < element.get_member_mask(chart) < chart.all_segments_mask
        if is_proper_subset:
            tiers.append(_build_tier(element, settings))
    return tiers


def find_tiers(
    corpus: Corpus,
    full_chart: FeatureChart,
    existing_tiers: Sequence[Tier],
    settings: Settings,
    workers: WorkerPool,
) -> tuple[DiscoveredTier, ...]:
    """Select up to `settings.max_tiers` disjoint tiers, best first.

    Args:
        corpus: The words, as segments. Counts are ignored, since one frequent word is no evidence for a tier.
        full_chart: The chart that also has the rare segments that `corpus` replaces by common ones.
        existing_tiers: The tiers that will be searched anyway. A new tier must explain something more.
        settings: The source of `max_tiers`, `max_length` and `morphemes`.
        workers: The threads for scoring candidates.
    """
    rare_mask = find_rare_mask(corpus)
    corpus = _sample_words(_list_distinct_morphemes(corpus) if settings.morphemes else corpus)
    chart = corpus.chart
    scorer = TierScorer(corpus, [tier.get_member_mask(chart) for tier in existing_tiers])
    ranking = _rank_candidates(_list_candidate_tiers(chart, full_chart), scorer, corpus, rare_mask, workers)

    discovered_tiers: list[DiscoveredTier] = []
    while ranking and len(discovered_tiers) < settings.max_tiers:
        # A tier that overlaps the selected one would mostly express the same restriction.
        best_mask = ranking[0].candidate.member_mask
        overlapping = [ranked for ranked in ranking if ranked.candidate.member_mask & best_mask]
        ranking = [ranked for ranked in ranking if not ranked.candidate.member_mask & best_mask]
        discovered_tiers.append(_build_discovered_tier(overlapping, chart, rare_mask, settings))
    return tuple(discovered_tiers)


def _list_distinct_morphemes(corpus: Corpus) -> Corpus:
    """Return each distinct morpheme as a word, so that a common affix is only one observation."""
    starts = np.flatnonzero(corpus.get_boundary_mask(MORPHEME_BOUNDARY) | (corpus.indices_in_word == 0))
    lengths = np.diff(starts, append=len(corpus.symbols))
    return Corpus(corpus.chart, corpus.symbols, lengths, np.ones(len(lengths))).merge_duplicates("types")


def _sample_words(corpus: Corpus) -> Corpus:
    """Return one random word from each of up to `tier_sample_size` families.

    The forms of one stem repeat its segments, so they are not independent evidence.
    """
    rng = np.random.default_rng(HYPERPARAMETERS.tier_sample_seed)
    permutation = rng.permutation(corpus.sort_by_spelling())
    _, first_indices = np.unique(corpus.family_ids[permutation], return_index=True)
    # Sorting makes the sample independent of the numbering of the families.
    sample = rng.permutation(permutation[np.sort(first_indices)])[: HYPERPARAMETERS.tier_sample_size]
    return corpus.select_words(np.sort(sample))


def _list_candidate_tiers(chart: FeatureChart, full_chart: FeatureChart) -> list[_CandidateTier]:
    """List each natural class of consonants, and the vowels without each natural class of neutral vowels.

    Args:
        chart: The common segments, which the masks refer to.
        full_chart: All the segments. A rare vowel is a member unless its own features make it neutral.
    """
    natural_classes = _list_proper_subclasses(chart, chart.all_segments_mask)
    candidates_by_mask = {
        natural_class.member_mask: _CandidateTier(
            natural_class.member_mask, natural_class.element, len(natural_class.values)
        )
        for natural_class in natural_classes
        if not natural_class.member_mask & chart.vowel_mask
    }
    elements_by_mask = {natural_class.member_mask: natural_class.element for natural_class in natural_classes}

    for neutral_class in _list_proper_subclasses(chart, chart.vowel_mask):
        mask = chart.vowel_mask & ~neutral_class.member_mask
        full_mask = full_chart.vowel_mask & ~neutral_class.element.get_member_mask(full_chart)
        segment_list = PatternElement(segments=tuple(full_chart.decode_mask(full_mask)))
        element = elements_by_mask.get(mask, segment_list)
        candidates_by_mask[mask] = _CandidateTier(mask, element, len(neutral_class.values))
    return list(candidates_by_mask.values())


def _list_proper_subclasses(chart: FeatureChart, member_mask: int) -> Sequence[NaturalClass]:
    # The first class is [], which has all the members.
    return enumerate_natural_classes(chart, member_mask, None, HYPERPARAMETERS.max_tier_features)[1:]


def _rank_candidates(
    candidates: Sequence[_CandidateTier],
    scorer: TierScorer,
    corpus: Corpus,
    rare_mask: int,
    workers: WorkerPool,
) -> list[_RankedTier]:
    """Return the candidates whose net gain exceeds both chance and the minimum per word, best first.

    The segments in `rare_mask` are not scored, so that a tier gains nothing by omitting one that occurs in a
    few loanwords. Among tiers with the same common members, the shortest description wins, then the largest.
    """
    feature_value_count = 2 * len(corpus.chart.features)
    # This is a Bonferroni correction for about one constraint per feature value on each candidate.
    test_count = 1 + len(candidates) * feature_value_count
    chance_gain = np.log(test_count / HYPERPARAMETERS.familywise_error_rate)
    min_gain = max(chance_gain, HYPERPARAMETERS.min_tier_gain_per_word * len(corpus))

    common_masks = list({candidate.member_mask & ~rare_mask for candidate in candidates})
    scores_by_mask = dict(zip(common_masks, workers.map(scorer.score_tier, common_masks)))
    ranking = []
    for candidate in candidates:
        score = scores_by_mask[candidate.member_mask & ~rare_mask]
        if score is None:
            continue
        description_length = candidate.feature_count * np.log(feature_value_count)
        # Single precision prevents rounding error from breaking ties.
        net_gain = np.float32(score.gain - description_length)
        if net_gain >= min_gain:
            ranking.append(_RankedTier(candidate, score, net_gain))
    return sorted(ranking, key=lambda ranked: (-ranked.net_gain, -ranked.candidate.member_mask.bit_count()))


def _build_discovered_tier(
    ranking: Sequence[_RankedTier], chart: FeatureChart, rare_mask: int, settings: Settings
) -> DiscoveredTier:
    """Return the first tier of `ranking`, with the next ones as its runners-up."""
    best_element, *runner_up_elements = [
        find_readable_description(ranked.candidate.element, chart, rare_mask=rare_mask)
        for ranked in ranking[: 1 + HYPERPARAMETERS.tier_runner_up_count]
    ]
    tier = _build_tier(best_element, settings)
    describe_element = partial(find_readable_description, chart=chart, tier=tier, rare_mask=rare_mask)
    score = ranking[0].score
    return DiscoveredTier(
        tier,
        Constraint.from_pattern(map_leaves(score.pattern, describe_element)).text,
        score.observed,
        score.expected,
        score.gain,
        runners_up=tuple(element.text for element in runner_up_elements),
    )


def _build_tier(element: PatternElement, settings: Settings) -> Tier:
    return Tier(element, max_length=min(HYPERPARAMETERS.max_tier_constraint_length, settings.max_length))

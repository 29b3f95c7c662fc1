"""Tests of tier discovery on artificial languages with textbook patterns."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest

import fstphon
from fstphon.learning.tiers.scoring import TierScorer
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.corpus import Corpus

NONSIBILANTS = ["p", "t", "k", "m", "n", "l"]
CONSONANTS = [*NONSIBILANTS, "s", "ʃ"]
VOWELS = ["a", "i", "u"]


def generate_words(vowel_sets, consonant_sets, word_count=1500):
    """Return random words, each of which uses only one of `vowel_sets` and one of `consonant_sets`.

    Every syllable is closed, so that no trigram contains two vowels.
    """
    rng = np.random.default_rng(0)
    words = []
    for _ in range(word_count):
        vowels = vowel_sets[rng.integers(len(vowel_sets))]
        consonants = consonant_sets[rng.integers(len(consonant_sets))]
        syllable_count = rng.integers(2, 4)
        slots = [consonants, vowels, consonants] * syllable_count
        words.append(" ".join(rng.choice(segments) for segments in slots))
    return words


def discover_tiers(words, chart=None):
    """Return the set of segments and the constraint of each tier that `learn` discovers."""
    grammar = fstphon.learn(words, chart, find_tiers=True, max_constraints=0)
    return [
        (set(grammar.chart.decode_mask(found.tier.get_member_mask(grammar.chart))), found.constraint)
        for found in grammar.training.found_tiers
    ]


def discover_tier_members(words, chart=None):
    """Return the set of segments on each tier that `learn` discovers."""
    return [members for members, _ in discover_tiers(words, chart)]


def filter_segments(word, members):
    return [segment for segment in word.split() if segment in members]


def test_transparent_vowels_are_excluded_from_the_harmony_tier():
    """As in Finnish, i and e occur with both front and back vowels."""
    vowel_sets = [["i", "e", "y", "ø", "æ"], ["i", "e", "u", "o", "ɑ"]]
    words = generate_words(vowel_sets, [CONSONANTS])
    assert discover_tier_members(words) == [{"y", "ø", "æ", "u", "o", "ɑ"}]


def test_sibilant_harmony_produces_a_sibilant_tier():
    """As in Navajo, all the sibilants of a word agree in anteriority."""
    consonant_sets = [[*NONSIBILANTS, "s", "z"], [*NONSIBILANTS, "ʃ", "ʒ"]]
    words = generate_words([VOWELS], consonant_sets)
    assert discover_tier_members(words) == [{"s", "z", "ʃ", "ʒ"}]


def test_no_tier_is_found_without_a_nonlocal_pattern_even_if_the_chart_has_an_unused_segment():
    words = generate_words([VOWELS], [CONSONANTS])
    chart = fstphon.learn(words, max_constraints=0).chart
    # The new segment x differs from the first segment only in a new feature.
    feature_values = (*(row + "-" for row in chart.values), chart.values[0] + "+")
    extended_chart = FeatureChart((*chart.segments, "x"), (*chart.features, "unused"), feature_values)

    assert discover_tier_members(words, extended_chart) == []


@pytest.mark.parametrize("has_backoff", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_rare_vowel_is_on_the_harmony_tier_unless_its_features_make_it_neutral(has_backoff):
    """As in Finnish, øː is rare. With a large chart, the search replaces it by a common vowel."""
    vowel_sets = [["i", "e", "eː", "y", "ø", "æ"], ["i", "e", "eː", "u", "o", "ɑ"]]
    words = [*generate_words(vowel_sets, [CONSONANTS], word_count=3000), "t øː l ø", "t iː l o"]
    if has_backoff:
        words += [
            f"t e {consonant}{diacritic} i"
            for consonant in "ptkmnlsʃbdɡfvzʒr"
            for diacritic in ("ʲ", "ʷ", "ˤ", "ː")
        ]
    assert ("øː" in dict(fstphon.learn(words, max_constraints=0).symbols.backoff_segments)) == has_backoff
    assert discover_tier_members(words) == [{"y", "ø", "øː", "æ", "u", "o", "ɑ"}]


def test_a_rare_sibilant_stays_on_the_tier_although_it_occurs_only_in_exceptions():
    consonant_sets = [[*NONSIBILANTS, "s", "z"], [*NONSIBILANTS, "ʃ", "ʒ"]]
    loanwords = [f"s {vowel} {consonant} t a t͡ʃ" for vowel, consonant in zip(VOWELS, NONSIBILANTS)]
    words = generate_words([VOWELS], consonant_sets, word_count=3000) + loanwords
    assert discover_tier_members(words) == [{"s", "z", "ʃ", "ʒ", "t͡ʃ"}]


@pytest.mark.slow
def test_disharmonic_compounds_do_not_hide_the_transparent_vowels():
    """As in Hungarian's dictionary, many words are exceptions."""
    front_vowels, back_vowels = ["i", "e", "y", "ø", "æ"], ["i", "e", "u", "o", "ɑ"]
    vowel_sets = [front_vowels, back_vowels, front_vowels + back_vowels, front_vowels + back_vowels]
    words = generate_words(vowel_sets, [CONSONANTS], word_count=15_000)
    assert discover_tier_members(words) == [{"y", "ø", "æ", "u", "o", "ɑ"}]


def test_liquid_dissimilation_produces_identity_on_the_tier_of_both_liquids():
    def has_repeated_liquid(word):
        liquids = filter_segments(word, {"l", "r"})
        return any(first == second for first, second in pairwise(liquids))

    words = generate_words([VOWELS], [[*CONSONANTS, "r"]], word_count=3000)
    words = [word for word in words if not has_repeated_liquid(word)]
    assert discover_tiers(words) == [({"l", "r"}, "*[]_iα_i")]


def test_lymans_law_with_exceptions_produces_the_tier_of_voiced_obstruents():
    voiced_obstruents = ["b", "d", "ɡ", "z"]
    words = generate_words([VOWELS], [CONSONANTS + voiced_obstruents], word_count=4000)
    # Every twentieth word is exempt.
    words = [
        word
        for index, word in enumerate(words)
        if index % 20 == 0 or len(filter_segments(word, voiced_obstruents)) < 2
    ]
    assert discover_tier_members(words) == [set(voiced_obstruents)]


def test_a_ban_on_ejectives_after_stops_produces_the_tier_of_stops():
    """As in Quechua, only a word's first stop may be ejective."""
    ejectives = {"pʼ", "tʼ", "kʼ"}
    stops = {"p", "t", "k", *ejectives}
    words = generate_words([VOWELS], [CONSONANTS + sorted(ejectives)], word_count=4000)
    words = [word for word in words if ejectives.isdisjoint(filter_segments(word, stops)[1:])]
    assert discover_tier_members(words) == [stops]


@pytest.mark.parametrize("stem_count", [200, 400])
def test_inflected_forms_of_random_stems_produce_no_tier(stem_count):
    stems = generate_words([VOWELS], [[*CONSONANTS, "b", "d", "f", "r", "z"]], stem_count)
    endings = ["a", "i", "u", "a n", "i t", "u m", "a s", "i l"]
    assert discover_tier_members([f"{stem} {ending}" for stem in stems for ending in endings]) == []


def test_tier_bigram_counts_equal_those_of_a_loop_over_words():
    words = sorted(set(generate_words([VOWELS], [CONSONANTS], word_count=60)))
    chart = fstphon.learn(words, max_constraints=0).chart
    corpus = Corpus.from_words(chart, [word.split() for word in words])
    members = [segment for segment in chart.segments if segment in {"s", "ʃ", "l"}]

    segments_by_context = defaultdict(list)
    pairs = []
    for word in map(str.split, words):
        previous_index = None
        for index, segment in enumerate(word):
            context = (word[index - 1] if index else None, word[index - 2] in VOWELS if index > 1 else None)
            segments_by_context[context].append(segment)
            if previous_index is not None and index - previous_index > 1:
                is_near = int(index - previous_index == 2)
                pairs.append((is_near, members.index(word[previous_index]), context, segment))
            if segment in members:
                previous_index = index

    expected = np.zeros((2, 2, len(members), len(members)))
    for is_near, first_index, context, segment in pairs:
        context_segments = segments_by_context[context]
        for second_index, member in enumerate(members):
            probability = context_segments.count(member) / len(context_segments)
            expected[is_near, :, first_index, second_index] += (segment == member, probability)

    counts = TierScorer(corpus, [])._count_tier_bigrams(chart.encode_mask(members))
    np.testing.assert_allclose(counts, expected)

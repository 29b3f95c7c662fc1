"""The estimated syllable rule parses planted languages as a textbook does."""

import logging
import random
from itertools import product

import pytest

import fstphon
from fstphon.phonology import SYLLABLE_BOUNDARY, Corpus, FeatureChart
from fstphon.phonology.syllable_estimation import learn_syllable_rule
from fstphon.wfst.syllabifier import decode_symbols, encode_symbols
from fstphon.wfst.symbol_table import SymbolTable

VOWELS = ["a", "e", "i", "o", "u"]
CONSONANTS = ["p", "t", "k", "s", "m", "n", "l", "r"]
TONE_CHART = FeatureChart(
    ("p", "n", "a", "i", "u", "˥"), ("syllabic", "tone"), ("--", "--", "+-", "+-", "+-", "0+")
)


def make_words(*slots, count=2000):
    """Return `count` words, each with a random member of every slot."""
    rng = random.Random(0)
    return [" ".join(" ".join(rng.choice(slot) for slot in slots).split()) for _ in range(count)]


def make_cvcv_words(initial=CONSONANTS, nuclei=VOWELS, medial=CONSONANTS, count=2000):
    return make_words(initial, nuclei, medial, VOWELS, CONSONANTS, VOWELS, count=count)


def fit_symbols(words):
    return fstphon.fit(words, constraints=["*[+coda]"]).symbols


def assert_parses(symbols, expected_parses):
    corpus = Corpus.from_words(symbols.chart, [parse.replace(".", "").split() for parse in expected_parses])
    parsed_corpus = decode_symbols(encode_symbols(corpus, symbols), symbols)
    assert parsed_corpus.format_words(SYLLABLE_BOUNDARY) == expected_parses


def test_consonant_that_begins_no_word_is_an_onset():
    words = [*make_cvcv_words(medial=[*CONSONANTS, "z"]), "k a ʒ a"]
    assert_parses(fit_symbols(words), ["k a . z a", "k a . ʒ a"])


def test_dots_can_make_a_single_consonant_a_coda():
    words = make_words(CONSONANTS, VOWELS, [". p", ". n", "ŋ ."], VOWELS)
    assert_parses(fit_symbols(words), ["s i ŋ . a", "s i . n a"])


def test_loanwords_license_only_rising_clusters():
    native_words = make_cvcv_words(medial=[*CONSONANTS, "s t", "p s", "p l", "t t"])
    loanwords = make_cvcv_words(initial=["s t", "p s", "p l", "t t"], count=30)
    expected_parses = ["e s . t a", "l a p . s i", "a . p l a", "a t . t a"]
    assert_parses(fit_symbols(native_words + loanwords), expected_parses)


def test_cluster_that_readily_begins_words_is_an_onset():
    onsets = [*CONSONANTS, "s t", "t r", "s t r", "t t"]
    words = make_cvcv_words(initial=onsets, medial=onsets)
    assert_parses(fit_symbols(words), ["a . s t a", "e k . s t r a", "a t . t a"])


def test_nasal_and_glide_are_an_onset_only_if_they_begin_words():
    medial_clusters = ["m j", *["n j", "n w"] * 3]
    words = make_cvcv_words(initial=[*CONSONANTS, "j", "w", "m j"], medial=[*CONSONANTS, *medial_clusters])
    assert_parses(fit_symbols(words), ["a . m j u s", "a n . j o n", "i n . w a t"])


def test_medial_allophone_forms_the_clusters_of_its_type():
    words = make_cvcv_words(initial=[*CONSONANTS, "b r"], medial=[*CONSONANTS, "β", "β r", "β t"])
    assert_parses(fit_symbols(words), ["a . β r a", "a β . t a"])


def test_glides_stay_with_their_diphthongs():
    words = make_cvcv_words(nuclei=[*VOWELS, "a ʊ̯"], medial=[*CONSONANTS, "r j"])
    assert_parses(fit_symbols(words), ["p a ʊ̯ . a", "t o . r j a"])


def test_glide_that_begins_words_is_an_onset_although_it_is_mostly_a_coda():
    """As in Russian, nearly every word ends in j, and one in twenty begins with it."""
    initial = [*CONSONANTS, *CONSONANTS, "p", "t", "k", "j"]
    words = make_words(initial, VOWELS, [*CONSONANTS, "j"], VOWELS, ["j"])
    assert_parses(fit_symbols(words), ["t a . j a j"])


def test_stress_marks_split_a_cluster_that_begins_words():
    words = make_cvcv_words(initial=[*CONSONANTS, "k l"], medial=[*CONSONANTS, "k ˈl"])
    assert_parses(fit_symbols([word.replace(" ", "") for word in words]), ["a k . l a"])


def test_stress_marks_before_whole_clusters_license_no_onset():
    words = make_cvcv_words(medial=[*CONSONANTS, "ˈl t"])
    assert_parses(fit_symbols([word.replace(" ", "") for word in words]), ["a l . t a"])


def test_frequent_vowel_sequences_are_one_nucleus():
    nuclei = [*VOWELS, *["a ɪ", "o ʊ", "u ɔ", "ɔ ɪ", "u ɔ ɪ"] * 2]
    words = make_cvcv_words(nuclei=nuclei) + make_cvcv_words(nuclei=["i a", "i o ʊ"], count=40)
    expected_parses = ["t a ɪ . m a", "t u ɔ . m a", "t u ɔ ɪ", "t i . a", "t i . o ʊ"]
    assert_parses(fit_symbols(words), expected_parses)


@pytest.mark.parametrize("empty_onset_count", [1, 8, 40])
def test_random_hiatus_gives_no_diphthongs(empty_onset_count):
    onsets = CONSONANTS + [""] * empty_onset_count
    assert fit_symbols(make_words(*[onsets, VOWELS] * 4)).syllable_rule.diphthongs == ()


def test_hiatus_before_a_suffix_gives_no_diphthongs():
    words = make_words(CONSONANTS, VOWELS, CONSONANTS, VOWELS, CONSONANTS, ["a i", "i a"])
    assert fit_symbols(words).syllable_rule.diphthongs == ()


def test_separate_tone_ends_its_syllable():
    syllables = ["p a i ˥", "p i a u ˥", "n a n ˥", "a ˥", "i ˥"]
    words = [" ".join(pair).split() for pair in product(syllables, repeat=2)]
    symbols = SymbolTable.from_chart(TONE_CHART, learn_syllable_rule(Corpus.from_words(TONE_CHART, words)))
    assert_parses(symbols, ["p a i ˥", "p i a u ˥ . n a n ˥ . a ˥ . i ˥"])


def test_tone_directly_after_its_vowel_does_not_end_the_syllable():
    words = [word.split() for word in make_words(["p"], "aiu", "˥", ["n p"], "aiu", "˥", ["", "", "n"])]
    symbols = SymbolTable.from_chart(TONE_CHART, learn_syllable_rule(Corpus.from_words(TONE_CHART, words)))
    assert_parses(symbols, ["p a ˥ n . p a ˥"])


@pytest.mark.parametrize("command", ["fit", "learn"])
def test_missed_boundaries_are_reported(command, caplog):
    options = {"constraints": ["*[+coda]"]} if command == "fit" else {"max_constraints": 1}
    words = ["p a . t a", "t a . t i", "t i . t a"]
    with caplog.at_level(logging.INFO, "fstphon"):
        getattr(fstphon, command)(words, **options)
        assert "marked boundaries" not in caplog.text
        getattr(fstphon, command)([*words, "p i t . a"], **options)
    assert "reproduces 3 of the 4 marked boundaries; it makes p i t . a into p i . t a" in caplog.text

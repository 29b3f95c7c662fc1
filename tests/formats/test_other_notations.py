"""Tests that a grammar reads IPA as well as its own alphabet, and gives stress to unmarked words."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.formats.read_options import CorpusReadOptions
from fstphon.formats.words import read_corpus, read_words
from fstphon.phonology.chart import FeatureChart
from tests.support.notations import (
    ENGLISH_READINGS,
    build_stress_grammar,
    fit_arpabet_alphabet_grammar,
    make_unmarked_words,
)
from tests.support.paths import GRAMMARS_DIRECTORY


@pytest.fixture(scope="module")
def english_grammar():
    return fstphon.load(GRAMMARS_DIRECTORY / "english_words.json")


def read_segments(words, chart):
    return read_words(words, chart).to_corpus(chart).format_words()


@pytest.mark.slow
def test_english_ipa_and_arpabet_are_read_in_a_list_and_alone(english_grammar):
    words = list(ENGLISH_READINGS)
    expected = english_grammar.score(list(ENGLISH_READINGS.values()), repair=True, violations=True)
    actual = english_grammar.score(words, repair=True, violations=True)

    assert actual["word"].tolist() == words
    assert actual["reading"].tolist() == expected["word"].tolist()
    assert set(actual.columns) - set(expected.columns) == {"reading", "stress"}
    for name in set(expected.columns) - {"word"}:
        assert actual[name].tolist() == expected[name].tolist()
    assert [english_grammar.score(word)["log_prob"][0] for word in words] == pytest.approx(
        expected["log_prob"]
    )


def test_a_grammar_learned_with_the_arpabet_alphabet_reads_both_notations():
    grammar = fit_arpabet_alphabet_grammar()
    expected = grammar.score(list(ENGLISH_READINGS.values()))["log_prob"]
    assert grammar.score(list(ENGLISH_READINGS))["log_prob"] == pytest.approx(expected)
    # The digit 0 states that a vowel is unstressed.
    assert grammar.score(["B L IH0 K", "B L IH K"])["reading"].tolist() == ["b l ɪ k", "b l ˈɪ k"]


def test_the_alphabet_has_priority_over_ipa():
    _, chart = read_corpus(["bit", "SIp", "r2t"], None, CorpusReadOptions(alphabet="disc"))
    words = ["bit", "ʃɪp", "ʃ iː p", "/raɪt/", "S I p"]
    assert read_segments(words, chart) == ["b iː t", "ʃ ɪ p", "ʃ iː p", "r aɪ t", "ʃ ɪ p"]


def test_charts_without_stress_read_ipa():
    onsets = fstphon.score(GRAMMARS_DIRECTORY / "english_onsets.json", ["ʃɹ", "ˈbl", "S T R"])
    assert onsets["reading"].tolist() == ["SH R", "B L", "S T R"]
    _, chart = read_corpus(["AX B AH V"], None)
    assert read_segments(["əˈbʌv", "B AH1 V"], chart) == ["AX B AH V", "B AH V"]


@pytest.mark.parametrize(
    ("segments", "feature", "values"),
    [
        ("P T K SH M", "voice", "----+"),  # No symbol is distinctive.
        ("P T K SH A", "voice", "----+"),  # A is not ARPABET.
        ("P T K SH AA", "voice", "-+--+"),  # T is voiced.
        ("P T K SH AA", "f", "----+"),  # No feature confirms the sounds.
    ],
)
def test_ipa_is_not_converted_to_symbols_that_only_resemble_arpabet(segments, feature, values):
    chart = FeatureChart(tuple(segments.split()), (feature,), tuple(values))
    with pytest.raises(FstphonError, match="only capitals"):
        read_segments(["ʃ p"], chart)


def test_a_training_corpus_is_not_converted(english_grammar):
    word_list, chart = read_corpus(["B IH1 T", "ˈbɪt"], english_grammar.chart, CorpusReadOptions())
    assert word_list.get_segmentation(chart).keep_mask.tolist() == [True, False]


@pytest.mark.parametrize(
    ("word", "message", "corrected_word"),
    [
        ("ˈbat", "Write æ or ɑ", "ˈbæt"),
        ("ˈbɛɾɚ", "Write t or d", "ˈbɛtɚ"),
        ("ˈbɑx", "'x' is neither.* K k", "ˈbɑk"),
        ("blick", "'c' is neither.* IH ɪ", "blɪk"),
        ("B l ɪ k", "whole word in ARPABET or in IPA", "b l ɪ k"),
        ("blɪk bnɪk", "has a space.*own", "blɪk"),
        ("SIHNG", "'S IH NG' or 'S IH N G'.*put spaces", "S IH NG"),
    ],
)
def test_the_advice_for_an_unreadable_word_works(english_grammar, word, message, corrected_word):
    with pytest.raises(FstphonError, match=message):
        english_grammar.score(["B IH T", "ˈbɪt", word])
    assert np.isfinite(english_grammar.score(["B IH T", "ˈbɪt", corrected_word])["log_prob"]).all()


def test_skipped_rows_have_no_reading(english_grammar):
    table = english_grammar.score(["ˈbɑx", "b+ɪt", "B IH1 T"], skip_unknown=True)
    assert table["reading"].tolist() == [None, "B + IH1 T", "B IH1 T"]
    assert table["stress"].tolist() == [None, "most probable", "as written"]


@pytest.mark.parametrize("text", ["ˈblɪk", "BLIH1K", "B L IH K", "/blɪk/"])
def test_a_transcription_that_names_no_file_is_one_word(english_grammar, text):
    assert fstphon.score(english_grammar, text)["log_prob"] == english_grammar.score("B L IH1 K")["log_prob"]


def find_best_pattern_by_enumeration(grammar, word):
    choices = [
        [token + digit for digit in "102" if token + digit in grammar.chart.segments] or [token]
        for token in word.split()
    ]
    candidates = [" ".join(tokens) for tokens in product(*choices)]
    table = fstphon.score(grammar, candidates, violations=True)
    ban_counts = sum(table[entry.constraint.label] for entry in grammar.entries if entry.type == "ban")
    return candidates[np.lexsort([-table["log_prob"].round(9), ban_counts])[0]]


@pytest.mark.parametrize("seed", range(2))
def test_assigned_stress_equals_the_best_pattern_by_enumeration(seed):
    grammar = build_stress_grammar(seed)
    words = make_unmarked_words(seed)
    expected = [find_best_pattern_by_enumeration(grammar, word) for word in words]
    assert fstphon.score(grammar, words)["reading"].tolist() == expected


def test_assigned_english_stress_equals_the_best_pattern_by_enumeration(english_grammar):
    words = [
        "AE B AH L OW N IY",
        "S T R",
        "NG AA AA K",
        "K AH0 M P Y UW T ER",
        "IH N T ER N AE SH AH1 N AH L",
    ]
    expected = [find_best_pattern_by_enumeration(english_grammar, word) for word in words]
    assert english_grammar.score(words)["reading"].tolist() == expected


@pytest.mark.parametrize(
    ("constraint_type", "words", "expected"),
    [
        ("ban", ["ta", "to"], ["t ˈa", "t ˈo"]),
        ("ban", ["ta", "to", "ˈta"], ["t a", "t ˈo", "t ˈa"]),  # The list marks stress.
        ("tendency", ["ta", "to"], ["t a", "t ˈo"]),  # The language has unstressed words.
    ],
)
def test_an_ipa_word_stays_unstressed_if_it_may_be_meant_so(constraint_type, words, expected):
    _, chart = read_corpus(["t ˈa t a", "t ˈo"], None)
    columns = {"constraint": ["*##"], "tier": ["[+stress]"], "weight": [5], "type": [constraint_type]}
    grammar = fstphon.import_(columns, features=chart)
    assert grammar.score(words)["reading"].tolist() == expected
    with pytest.raises(FstphonError, match="has 'o' only as ˈo"):
        grammar.score(["ˈtato"])


def test_evaluate_gives_each_grammar_its_own_stress_patterns():
    first = build_stress_grammar(0)
    entries = tuple(replace(entry, weight=5 - entry.weight) for entry in first.entries)
    grammars = [first, replace(first, entries=entries)]
    words = [word for word in dict.fromkeys(make_unmarked_words(0)) if "+" not in word]
    tables = [fstphon.score(grammar, words) for grammar in grammars]
    assert tables[0]["reading"].tolist() != tables[1]["reading"].tolist()
    ratings = {"word": words, "rating": list(range(len(words)))}

    result = fstphon.evaluate(*grammars, words=ratings, rating="rating", score="harmony")
    for model, table in zip(result["models"]["model"], tables):
        items = result["items"][result["items"]["model"] == model]
        assert dict(zip(items["item"], items["score"])) == pytest.approx(dict(zip(words, table["harmony"])))
    assert np.isnan(result["models"]["log_likelihood"]).all()

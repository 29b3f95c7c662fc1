"""Test that morpheme and syllable boundaries in a word list are stored in the corpus."""

import pytest

from fstphon.formats.read_options import CorpusReadOptions
from fstphon.formats.words import read_corpus, read_words
from tests.formats.helpers import format_with_boundaries, make_dummy_chart
from tests.support.paths import SHARED_DATA_DIRECTORY, needs_shared_data


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["k a + t a", "k a+t", "+ t a +"], ["k a +t a", "k a +t", "t a"]),
        (["ka+ta", "ka-t", "ka=ta.ki"], ["k a +t a", "k a +t", "k a +t a .k i"]),
        (["k a . t a", "k a + . t a", ". k a ."], ["k a .t a", "k a +.t a", "k a"]),
        # A stress mark is also a syllable boundary if the list puts it before onsets...
        (["kaˈta", "ˈkata", "kaˈi", "ak.ˈta"], ["k a .t ˈa", "k ˈa t a", "k a .ˈi", "a k .t ˈa"]),
        (["k a ˈ t a", "k a ˈt a", "k a ˈi"], ["k a .t ˈa", "k a .t ˈa", "k a .ˈi"]),
        # ...but not if the list puts it next to vowels.
        (["katˈa", "kˈata", "kaˈi"], ["k a t ˈa", "k ˈa t a", "k a ˈi"]),
        (["k a t ˈa", "k aˈ t a"], ["k a t ˈa", "k ˈa t a"]),
        # These dots separate segments.
        (["k.a.t.a", "k.a+t"], ["k a t a", "k a +t"]),
    ],
)
def test_boundaries_are_identical_under_generated_user_and_trimmed_charts(words, expected, caplog):
    word_list, generated_chart = read_corpus(words, None)
    assert format_with_boundaries(word_list.to_corpus(generated_chart)) == expected

    user_chart = make_dummy_chart(generated_chart.segments)
    for chart in (generated_chart, user_chart):
        assert format_with_boundaries(read_words(words, chart).to_corpus(chart)) == expected

    word_list, trimmed_chart = read_corpus(words, user_chart, CorpusReadOptions(min_segment_count=1))
    assert format_with_boundaries(word_list.to_corpus(trimmed_chart)) == expected
    assert "dropped" not in caplog.text


@pytest.mark.parametrize(
    ("segments", "word", "expected"),
    [
        ("k a +", "k + a . k", "k + a .k"),
        ("k a .", "k . a + k", "k . a +k"),
        ("k q+ a", "q+ a + k a", "q+ a +k a"),
        ("k q q+ a", "q+a.ka", "q+ a .k a"),
        ("t s ts a", "at.sa", "a t .s a"),
        ("B AH0 T", "B AH0 . T AH0 + T", "B AH0 .T AH0 +T"),
    ],
)
def test_chart_segments_take_precedence_over_boundary_marks(segments, word, expected):
    chart = make_dummy_chart(segments.split())
    corpus = read_words([word], chart).to_corpus(chart)
    assert format_with_boundaries(corpus) == [expected]


def test_boundaries_stay_aligned_when_rows_are_skipped_or_merged():
    words = ["t a + k", "Q7 + a", "k a . t a", "t a + k"]
    word_list, chart = read_corpus(words, None, CorpusReadOptions(skip_unknown=True))

    valid_corpus = word_list.select_valid_rows(chart).to_corpus(chart)
    assert format_with_boundaries(valid_corpus) == ["t a +k", "k a .t a", "t a +k"]
    training_corpus = word_list.build_training_corpus(chart, morphemes=True)
    assert format_with_boundaries(training_corpus) == ["t a +k", "k a .t a"]


def test_boundary_flags_are_none_without_word_internal_boundaries():
    _, chart = read_corpus(["t a k"], None)
    assert read_words(["t a", "+ k a"], chart).to_corpus(chart).boundary_flags is None


@needs_shared_data
def test_aymara_morpheme_boundaries_match_the_file():
    path = SHARED_DATA_DIRECTORY / "aymara_words" / "train.txt"
    expected = path.read_text("utf-8").replace("+ ", "+").splitlines()
    word_list, chart = read_corpus(path, path.with_name("features.tsv"))
    assert format_with_boundaries(word_list.to_corpus(chart)) == expected

"""Test how the words of a corpus are counted, by default and on request."""

import logging

import numpy as np
import pytest

import fstphon
from fstphon.formats.words import read_corpus
from tests.support.paths import CASES_DIRECTORY, CORPORA_DIRECTORY, HEBREW_FILES

HEBREW_CHART_PATH = HEBREW_FILES[1]


def read_training_corpus(source, features, count_mode=None):
    word_list, chart = read_corpus(source, features)
    return word_list.build_training_corpus(chart, count_mode)


@pytest.mark.parametrize("file_name", ["hebrew_zipf.txt", "noise_400x10.txt"])
def test_lexicon_is_counted_by_types_by_default(file_name, caplog):
    with caplog.at_level(logging.INFO, "fstphon"):
        corpus = read_training_corpus(CASES_DIRECTORY / file_name, HEBREW_CHART_PATH)

    assert set(corpus.counts) == {1}
    assert corpus.overdispersion == 1
    assert "counted once each. counts='tokens'" in caplog.text


def test_onset_table_is_counted_by_tokens_by_default(caplog):
    directory = CORPORA_DIRECTORY / "english_onsets"
    expected_counts = np.loadtxt(directory / "onsets.txt", usecols=1, delimiter="\t")

    with caplog.at_level(logging.INFO, "fstphon"):
        corpus = read_training_corpus(directory / "onsets.txt", directory / "features.tsv")

    assert sorted(corpus.counts) == sorted(expected_counts)
    assert corpus.overdispersion == 1
    assert f"counted by their {expected_counts.sum():,.0f} tokens" in caplog.text


@pytest.mark.parametrize(
    ("options", "expected_total"),
    [({}, 2), ({"count_column": "n"}, 7 + 1), ({"count_column": "n", "counts": "types"}, 2)],
)
def test_naming_the_count_column_selects_tokens_unless_types_are_requested(options, expected_total):
    rows = [("word", "n"), ("k t v", 7), ("s t v", 1)]
    grammar = fstphon.fit(rows, HEBREW_CHART_PATH, constraints=["*{k}{t}"], **options)
    assert grammar.lengths == {3: expected_total}


def test_overdispersion_of_tokens_equals_the_number_of_repetitions():
    # The file has 400 random words, each with a count of 10.
    corpus = read_training_corpus(CASES_DIRECTORY / "noise_400x10.txt", HEBREW_CHART_PATH, "tokens")
    assert corpus.overdispersion == pytest.approx(10, rel=0.02)

"""A corpus's vectorized counts equal those of a loop over its words."""

import numpy as np
import pytest

from fstphon.phonology import corpus as corpus_module
from fstphon.phonology.corpus import Corpus
from tests.support.structure_oracle import CHART


@pytest.fixture
def words():
    """Return words as lists of segment indices. Some are empty, as in a projection on a tier."""
    rng = np.random.default_rng(0)
    return [rng.integers(len(CHART), size=length).tolist() for length in [0, *rng.integers(6, size=100), 0]]


def build_corpus(words, counts=None):
    return Corpus.from_words(CHART, [[CHART.segments[index] for index in word] for word in words], counts)


def test_ngrams_are_counted_across_chunks(words, monkeypatch):
    monkeypatch.setattr(corpus_module, "WORDS_PER_CHUNK", 7)
    counts = np.arange(1.0, len(words) + 1)
    boundary = len(CHART)
    expected = np.zeros((boundary + 1,) * 3)
    for word, count in zip(words, counts):
        padded = [boundary, boundary, *word, boundary]
        for trigram in zip(padded, padded[1:], padded[2:]):
            expected[trigram] += count

    assert np.array_equal(build_corpus(words, counts).count_ngrams(CHART.all_segments_mask, 3), expected)


def test_sum_per_word_gives_an_empty_word_zero(words):
    corpus = build_corpus(words)
    assert corpus.sum_per_word(corpus.symbols).tolist() == list(map(sum, words))

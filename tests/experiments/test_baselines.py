"""Tests of the Kneser-Ney n-gram baselines."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fstphon
from fstphon.experiments.baselines import compute_ngram_scores, estimate_kneser_ney
from fstphon.formats.words import read_corpus
from fstphon.learning.cross_validation import split_fold
from fstphon.phonology.corpus import Corpus
from tests.support.factories import SMALL_CHART
from tests.support.paths import HEBREW_FILES

TRAINING_CORPUS = Corpus.from_words(SMALL_CHART, ["pa", "tap", "pi", "bat"], np.array([2.0, 1, 1, 5]))
BOUNDARY_INDEX = len(SMALL_CHART)


def compute_joint_probability(probabilities, word):
    """Multiply the conditional probabilities of a word's segment indices and its final boundary."""
    n = probabilities.ndim
    padded = [BOUNDARY_INDEX] * (n - 1) + [*word, BOUNDARY_INDEX]
    return np.prod([probabilities[tuple(padded[i : i + n])] for i in range(len(word) + 1)])


def test_kneser_ney_matches_a_worked_example():
    bigram_counts = np.array([[2.0, 1], [0, 3]])
    # The continuation counts are 1 and 2. Discounting each by 0.75 frees 1.5 for the uniform distribution.
    unigram_probabilities = np.array([0.25, 1.25]) / 3 + 1.5 / 3 / 2
    expected_first_row = np.array([1.25, 0.25]) / 3 + 1.5 / 3 * unigram_probabilities
    assert_allclose(estimate_kneser_ney(bigram_counts)[0], expected_first_row)


def test_kneser_ney_is_normalized_in_every_context():
    training = Corpus.from_words(SMALL_CHART, ["pa", "tap", "pa"])
    probabilities = estimate_kneser_ney(training.count_ngrams(SMALL_CHART.all_segments_mask, 3))
    assert_allclose(probabilities.sum(axis=-1), 1)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_ngram_scores_are_conditioned_on_length_and_use_the_grammar_length_distribution(n):
    probabilities = estimate_kneser_ney(TRAINING_CORPUS.count_ngrams(SMALL_CHART.all_segments_mask, n))
    grammar = fstphon.fit(["p a", "t a p a"], SMALL_CHART, constraints=["*{b}"])
    for length in (1, 2, 3, 4):
        strings = list(product(range(len(SMALL_CHART)), repeat=length))
        joint_probabilities = np.array(
            [compute_joint_probability(probabilities, string) for string in strings]
        )
        words = Corpus.from_matrix(SMALL_CHART, np.array(strings))

        actual = compute_ngram_scores(TRAINING_CORPUS, words, n, grammar)
        assert_allclose(np.exp(actual.log_prob_given_length), joint_probabilities / joint_probabilities.sum())
        length_probability = np.exp(grammar.score_words(words).log_prob).sum()
        assert np.exp(actual.log_prob).sum() == pytest.approx(length_probability)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_very_long_word_has_a_finite_score(n):
    words = Corpus.from_words(SMALL_CHART, ["pa" * 2000])
    assert np.isfinite(compute_ngram_scores(TRAINING_CORPUS, words, n).log_prob).all()


def test_discount_scales_with_fractional_counts_and_ignores_one_tiny_count():
    words, chart = read_corpus(*HEBREW_FILES)
    training, heldout = split_fold(words.build_training_corpus(chart), 0, fold_count=5)
    token_counts = np.random.default_rng(0).zipf(2, len(training)).astype(float)

    def score_heldout_words(counts):
        return compute_ngram_scores(replace(training, counts=counts), heldout, 3).log_prob_given_length

    expected = score_heldout_words(token_counts)
    assert_allclose(score_heldout_words(token_counts / token_counts.sum()), expected)
    counts_with_outlier = np.append(1e-9, token_counts[1:])
    assert score_heldout_words(counts_with_outlier).mean() == pytest.approx(expected.mean(), abs=0.02)

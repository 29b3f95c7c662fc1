"""Tests that `percentile` is close to uniform over held-out words, and is defined for every length."""

import json
import logging

import numpy as np
import pytest

import fstphon
from fstphon.formats import read_words
from fstphon.formats.words import read_corpus
from fstphon.learning.leave_one_out import estimate_score_shifts
from fstphon.model.percentiles import compute_percentiles
from tests.support import factories
from tests.support.paths import (
    ARABIC_FILES,
    DATA_DIRECTORY,
    ENGLISH_FILES,
    HARMONY_FILES,
    HEBREW_FILES,
)

# The Kolmogorov-Smirnov statistic that two samples of one distribution exceed once in 1,000 times, in units
# of sqrt(1 / n + 1 / m).
KS_CRITICAL_VALUE = 1.95


def split_words(files, training_size):
    word_list, _ = read_corpus(*files)
    words = sorted(set(word_list.words))
    words = np.random.default_rng(0).permutation(words).tolist()
    return words[:training_size], words[training_size : training_size + 1_000]


def compute_distance_from_uniform(percentiles):
    return np.abs(np.sort(percentiles) / 100 - np.linspace(0, 1, len(percentiles))).max()


def assert_uniform(grammar, training_size, held_out_words):
    percentiles = grammar.score(held_out_words)["percentile"]
    max_distance = KS_CRITICAL_VALUE * np.sqrt(1 / training_size + 1 / len(held_out_words))
    assert compute_distance_from_uniform(percentiles) < max_distance
    return max_distance


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "training_size"),
    [(HEBREW_FILES, 700), (ARABIC_FILES, 2_000), (HARMONY_FILES[:2], 500), (ENGLISH_FILES, 3_000)],
    ids=["hebrew", "arabic", "harmony", "english"],
)
def test_percentiles_are_uniform_for_held_out_words_and_higher_for_training_words(files, training_size):
    training_words, held_out_words = split_words(files, training_size)
    grammar = fstphon.learn(training_words, files[1], max_constraints=10, quiet=True)
    max_distance = assert_uniform(grammar, training_size, held_out_words)
    # Without the correction, the training words would be the uniform ones.
    assert compute_distance_from_uniform(grammar.score(training_words)["percentile"]) > max_distance


@pytest.mark.parametrize("training_size", [200, pytest.param(50_000, marks=pytest.mark.slow)])
def test_percentiles_are_uniform_after_fit(training_size):
    training_words, held_out_words = split_words(ENGLISH_FILES, training_size)
    constraints = ["*[-syllabic][-syllabic]", "*[+syllabic][+syllabic]", "*[]_iα_i"]
    grammar = fstphon.fit(training_words, ENGLISH_FILES[1], constraints=constraints)
    assert_uniform(grammar, training_size, held_out_words)


@pytest.mark.parametrize(
    "background", ["segments", "bigrams", pytest.param("trigrams", marks=pytest.mark.slow)]
)
def test_percentiles_are_uniform_for_simulated_words_of_sparse_lengths(background):
    rng = np.random.default_rng(0)
    chart = factories.make_random_chart(rng, segment_count=12, feature_count=4)
    words = factories.make_random_words(rng, chart, lengths=range(6, 26), word_count=1_300)
    words = [" ".join(word) for word in words]
    grammar = fstphon.fit(words[:300], chart, constraints=["*[+f][+f]"], background=background)
    assert_uniform(grammar, 300, words[300:])


def test_percentiles_are_extrapolated_to_lengths_that_were_never_seen():
    rng = np.random.default_rng(0)
    chart = factories.make_random_chart(rng, segment_count=12, feature_count=4)
    probabilities = rng.dirichlet(np.ones(len(chart)))

    def draw_words(lengths, word_count):
        word_lengths = rng.choice(lengths, word_count)
        return [" ".join(rng.choice(chart.segments, length, p=probabilities)) for length in word_lengths]

    grammar = fstphon.fit(draw_words([8, 10, 12], 1_000), chart, constraints=["*[+f][+f]"])
    for length in (6, 9, 20):
        assert_uniform(grammar, 300, draw_words([length], 500))


def test_score_shifts_match_refitting_without_the_word():
    words, _ = split_words(HEBREW_FILES, 150)
    options = {"features": HEBREW_FILES[1], "constraints": ["*[+coronal][+coronal]"]}
    grammar = fstphon.fit(words, **options)
    corpus = grammar.encode_words(read_words(words[:10], grammar.chart).to_corpus(grammar.chart))

    refitted_grammars = (fstphon.fit(words[:i] + words[i + 1 :], **options) for i in range(10))
    refitted_scores = [other.score(word)["log_prob"][0] for other, word in zip(refitted_grammars, words)]
    expected_shifts = refitted_scores - grammar.score(words[:10])["log_prob"]
    # The estimate ignores the change in log Z, which is of the order of the length over the word count.
    assert estimate_score_shifts(grammar, corpus) == pytest.approx(expected_shifts, abs=2 * 3 / 150)


def test_a_tie_counts_as_half():
    quantiles = {2: np.minimum(np.arange(101.0) - 60, 0)}
    scores = np.array([-70, -30.5, -0.5, 0, 1e-12, 1])
    assert compute_percentiles(quantiles, np.full(6, 2), scores).tolist() == [0, 29.5, 59.5, 80, 80, 100]


def test_the_tokens_of_a_table_of_onsets_are_its_observations():
    table = {"word": ["p", "t", "b"], "count": [900, 90, 10]}
    grammar = fstphon.fit(table, factories.SMALL_CHART, constraints=["*[+voice]"])
    frequent, intermediate, rare = grammar.score(["p", "t", "b"])["percentile"]
    assert frequent > 10 >= np.floor(intermediate) >= 1 >= np.floor(rare)


def test_percentiles_survive_saving_but_not_an_edited_weight(tmp_path, caplog):
    path = tmp_path / "grammar.json"
    words = ["p a t", "t a", "a p t a", "b i"]
    grammar = fstphon.fit(words, factories.SMALL_CHART, constraints=["*[-syllabic]#"], output=path)
    assert fstphon.score(path, words)["percentile"].tolist() == grammar.score(words)["percentile"].tolist()

    document = json.loads(path.read_text(encoding="utf-8"))
    document["constraints"][0]["weight"] += 1
    path.write_text(json.dumps(document), encoding="utf-8")
    with caplog.at_level(logging.INFO, "fstphon"):
        assert "percentile" not in fstphon.score(path, words)
    assert "gives no percentiles" in caplog.text


def test_an_older_grammar_says_how_to_get_percentiles(caplog):
    grammar = fstphon.load(DATA_DIRECTORY / "grammar_version_1.json")
    with caplog.at_level(logging.INFO, "fstphon"):
        assert "percentile" not in grammar.score(" ".join(grammar.chart.segments[:3]))
    assert "again adds them" in caplog.text

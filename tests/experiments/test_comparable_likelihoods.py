"""Tests that `evaluate`, `sweep` and `compare` score every model on the same event and the same words."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import fstphon
from fstphon.analysis.sweep.runs import CorpusSplit
from fstphon.phonology import MORPHEME_BOUNDARY
from tests.support.paths import REPOSITORY_ROOT
from tests.support.structure_oracle import build_corpus, insert_boundaries

CASES_DIRECTORY = REPOSITORY_ROOT / "tests" / "data" / "cases"
TRAINING_WORDS = ["t a + t i", "a t + t a", "t i t + t a + i", "t a", "t i + a t", "i t a", "t a t + t i"]
CONSTRAINTS = [
    "*[-syllabic][-syllabic] within morphemes",
    "*[+syllabic]+[+syllabic]",
    "*[+high][-high] within morphemes on [+syllabic]",
    "*[+coda]",
]


def enumerate_strings(segments, length):
    return [" ".join(string) for string in product(segments, repeat=length)]


def enumerate_placements(word):
    """Return `word` with every placement of morpheme boundaries."""
    segments = word.replace("+", "").split()
    placements = product(["", "+"], repeat=len(segments) - 1)
    return [" ".join(insert_boundaries(segments, marks)) for marks in placements]


def compute_marginal_log_prob(grammar, word, column="log_prob"):
    return logsumexp(fstphon.score(grammar, enumerate_placements(word))[column])


def get_item_scores(*grammars, words, **options):
    """Return each model's log probability given length for each of `words`, as set against ratings."""
    rows = [("word", "rating"), *((word, index) for index, word in enumerate(words))]
    tables = fstphon.evaluate(
        *grammars, words=rows, rating="rating", score="log_prob_given_length", **options
    )
    scores = {}
    for row in tables["items"]:
        scores.setdefault(row["model"], {})[row["item"]] = row["score"]
    return np.array([[model_scores[word] for word in words] for model_scores in scores.values()]), tables


@pytest.fixture(scope="module")
def morpheme_grammar():
    return fstphon.fit(TRAINING_WORDS, constraints=CONSTRAINTS)


@pytest.mark.parametrize("word", ["a", "t a t t a", "t a t + t a", "i + a + t t i a"])
def test_likelihood_sums_over_every_placement_of_boundaries(morpheme_grammar, word):
    (row,) = fstphon.evaluate(morpheme_grammar, words=[word])["models"]
    assert row["log_likelihood"] == pytest.approx(compute_marginal_log_prob(morpheme_grammar, word))


@pytest.mark.parametrize("marks", [("", ""), ("", "+"), ("+", "+")])
def test_score_for_ratings_is_conditioned_on_the_written_boundaries(morpheme_grammar, marks):
    words = [" ".join(insert_boundaries(string, marks)) for string in product("tai", repeat=3)]
    joint_log_probs = fstphon.score(morpheme_grammar, words)["log_prob"]
    (actual,), _ = get_item_scores(morpheme_grammar, words=words)
    assert_allclose(actual, joint_log_probs - logsumexp(joint_log_probs))


def test_every_model_is_normalized_over_the_shared_segments():
    larger = fstphon.fit([*TRAINING_WORDS, "s a s"], constraints=CONSTRAINTS)
    smaller = fstphon.fit([*TRAINING_WORDS, "n a n"], constraints=["*[+coda]"])
    words = enumerate_strings("tai", 3)
    scores, tables = get_item_scores(larger, smaller, words=words, baselines=TRAINING_WORDS)
    assert_allclose(np.exp(scores).sum(axis=1), np.ones(5))

    marginals = np.array([compute_marginal_log_prob(larger, word) for word in words])
    expected_nats = logsumexp(marginals) - marginals.mean()
    assert tables["models"]["nats_per_word_given_length"][0] == pytest.approx(expected_nats)


def test_likelihoods_are_omitted_if_the_charts_segment_words_differently(caplog):
    with_affricate = fstphon.fit(["ts a", "a ts a"], constraints=["*#[+syllabic]"])
    with_cluster = fstphon.fit(["t s a", "a t s a"], constraints=["*#[+syllabic]"])
    tables = fstphon.evaluate(with_affricate, with_cluster, words=["tsa", "atsa", "tsatsa"])
    assert np.isnan(tables["models"]["nats_per_word"].astype(float)).all()
    assert not len(tables["differences"])
    assert "not comparable" in caplog.text


@pytest.mark.slow
def test_grammar_with_morphemes_beats_the_bigram_on_a_language_with_morpheme_structure():
    training_path = CASES_DIRECTORY / "morph_train.txt"
    grammar = fstphon.learn(training_path, morphemes=True)
    tables = fstphon.evaluate(grammar, words=CASES_DIRECTORY / "morph_test.txt", baselines=training_path)
    grammar_nats, _, bigram_nats, _ = tables["models"]["nats_per_word"]
    assert grammar_nats < bigram_nats


@pytest.mark.parametrize("split", [CorpusSplit("fold", 1, fold_count=3), CorpusSplit("bootstrap")])
def test_no_heldout_string_is_trained_on_with_other_boundaries(morpheme_grammar, split):
    strings = enumerate_strings("tai", 3)
    words = [placement.split() for string in strings for placement in enumerate_placements(string)]
    corpus = build_corpus(morpheme_grammar.chart, words)
    training, heldout = split.split_corpus(corpus, corpus.merge_duplicates("types"))
    assert sorted([*set(training.format_words()), *heldout.format_words()]) == sorted(strings)
    assert len(set(training.format_words(MORPHEME_BOUNDARY))) == 4 * (len(strings) - len(heldout))


@pytest.mark.slow
def test_sweep_tests_every_setting_on_the_same_strings_and_segments(tmp_path, monkeypatch):
    strings = enumerate_strings("tai", 3)
    words = [placement for string in strings for placement in enumerate_placements(string)[:2]]
    heldout_lists = []
    split_corpus = CorpusSplit.split_corpus

    def record_heldout_words(*arguments):
        training, heldout = split_corpus(*arguments)
        heldout_lists.append(heldout.format_words())
        return training, heldout

    monkeypatch.setattr(CorpusSplit, "split_corpus", record_heldout_words)
    grid = ["morphemes=yes,no", "min-segment-count=1,3", "max-constraints=1"]
    runs = fstphon.sweep([*words, "s a i"], output=tmp_path, grid=grid, bootstrap=1, jobs=1)["runs"]
    assert heldout_lists == [heldout_lists[0]] * 4

    for row in runs:
        grammar = fstphon.load(tmp_path / row["grammar"])
        marginals = {string: compute_marginal_log_prob(grammar, string) for string in strings}
        expected = logsumexp(list(marginals.values())) - np.mean(
            [marginals[word] for word in heldout_lists[0]]
        )
        assert row["heldout_nats_per_word_given_length"] == pytest.approx(expected)


def test_compare_reports_only_the_likelihood_of_segment_strings_if_one_grammar_has_morphemes(
    morpheme_grammar,
):
    plain_grammar = fstphon.fit(TRAINING_WORDS, constraints=["*[+coda]"])
    models = fstphon.compare(morpheme_grammar, plain_grammar, corpus=TRAINING_WORDS)["models"]
    expected = [
        sum(
            compute_marginal_log_prob(morpheme_grammar, word, "log_prob_given_length")
            for word in TRAINING_WORDS
        ),
        fstphon.score(plain_grammar, TRAINING_WORDS)["log_prob_given_length"].sum(),
    ]
    assert_allclose(models["log_likelihood_as_saved"], expected)
    assert [(row["log_likelihood"], row["log_posterior"]) for row in models] == [(None, None)] * 2

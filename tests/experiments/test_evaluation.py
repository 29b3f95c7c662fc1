"""Tests of how `evaluate` maps rows to items, and handles ratings, groups and counts."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fstphon
from tests.support.paths import HEBREW_FILES

FULL_OPTIONS = {"rating": "rating", "group": "type", "baselines": HEBREW_FILES[0]}


def test_repeated_rows_change_no_item_statistic(hebrew):
    header = ("word", "rating", "type")
    words = fstphon.sample(hebrew, n=40, unique=True)["word"].tolist()
    rows = [(word, index % 7, "ab"[index % 2]) for index, word in enumerate(words)]
    # Repeat each row a different number of times, under another spelling of the same word.
    repeated_rows = []
    for index, (word, rating, group) in enumerate(rows):
        repeated_rows += [(f"# {word} #", rating, group)] * index

    expected = fstphon.evaluate(hebrew, words=[header, *rows], **FULL_OPTIONS)
    actual = fstphon.evaluate(hebrew, words=[header, *rows, *repeated_rows], **FULL_OPTIONS)
    assert expected["groups"]["words"].tolist() == [20] * 8  # Two groups for each of four models.
    for name in ("items", "groups", "contrasts"):
        assert list(actual[name]) == [pytest.approx(row) for row in expected[name]]
    assert actual["models"]["kendall_low"] == pytest.approx(expected["models"]["kendall_low"])


def test_item_column_distinguishes_homophones_and_an_item_counts_once_per_group(hebrew):
    words = [
        ("word", "id", "type"),
        ("b b g", 1, "a"),
        ("# b b g #", 1, "a"),
        ("b b g", 2, "a"),
        ("k t v", 3, "a"),
        ("k t v", 3, "b"),
        ("s m m", 4, "b"),
    ]
    groups = fstphon.evaluate(hebrew, words=words, group="type", item="id")["groups"]
    bbg, ktv, smm = fstphon.score(hebrew, ["b b g", "k t v", "s m m"])["log_prob"]
    assert groups["words"].tolist() == [3, 2]
    assert groups["mean"] == pytest.approx([(2 * bbg + ktv) / 3, (ktv + smm) / 2])


def test_item_with_two_different_words_is_rejected(hebrew):
    words = [("word", "set", "rating"), ("k t v", 1, 5), ("b b g", 2, 1), ("s m m", 3, 4), ("b g g", 2, 4)]
    with pytest.raises(fstphon.FstphonError, match="item 5: the item '2' is both 'b b g' and 'b g g'"):
        fstphon.evaluate(hebrew, words=words, rating="rating", item="set")


def test_score_option_applies_to_the_baselines_too(hebrew):
    words = [("word", "rating"), ("b g", 1), ("k t v", 3), ("s m m l", 2)]
    tables = fstphon.evaluate(
        hebrew, words=words, rating="rating", score="log_prob_given_length", baselines=HEBREW_FILES[0]
    )
    scores = np.reshape(tables["items"]["score"], (4, 3))  # [model, item]
    assert_allclose(-scores.mean(axis=1), tables["models"]["nats_per_word_given_length"])


def test_evaluate_averages_repeated_ratings_and_counts_missing_ones(cli, write, hebrew, hebrew_file):
    rows = [
        ("word", "Rating", "type"),
        ("b b g", "1", "ssm"),
        ("b b g", "2", "ssm"),
        ("b g g", "5", "smm"),
        ("k t t", "NA", "smm"),
        ("s m m", "4", "smm"),
        ("s s m", "2.5", "ssm"),
    ]
    path = write("ratings.tsv", "".join("\t".join(row) + "\n" for row in rows))
    options = ("--rating", "rating", "--group", "type", "--baselines", HEBREW_FILES[0], "--plot", "plot.png")
    result = cli("evaluate", hebrew_file, "--words", path, *options)

    assert [row["model"] for row in result.rows] == ["hebrew.json", "unigram", "bigram", "trigram"]
    assert "1 of 6 ratings are missing" in result.err
    assert path.with_name("plot.png").read_bytes().startswith(b"\x89PNG")

    # The likelihood counts every row, the correlation the rated items, and the AUC all the items.
    grammar_row = result.rows[0]
    log_probs = fstphon.score(hebrew, path)["log_prob"]
    bbg, _, bgg, ktt, smm, ssm = log_probs
    expected_pearson = stats.pearsonr([bbg, bgg, smm, ssm], [1.5, 5, 4, 2.5]).statistic
    expected_auc = np.mean([first > second for first, second in product([bbg, ssm], [bgg, ktt, smm])])
    assert grammar_row["items"] == "4"
    assert grammar_row["missing_ratings"] == "1"
    assert float(grammar_row["log_likelihood"]) == pytest.approx(log_probs.sum())
    assert float(grammar_row["pearson"]) == pytest.approx(expected_pearson)
    assert float(grammar_row["auc"]) == pytest.approx(expected_auc)


def test_frequency_column_weights_the_likelihood(hebrew):
    (row,) = fstphon.evaluate(hebrew, words=[("word", "frequency"), ("k t v", 1000), ("s m m", 1)])["models"]
    log_probs = fstphon.score(hebrew, ["k t v", "s m m"])["log_prob"]
    assert row["log_likelihood"] == pytest.approx(log_probs @ [1000, 1])


def test_skipped_row_contributes_no_rating_group_or_count(hebrew):
    header = ("word", "rating", "type", "count")
    rows = [("b b g", 1, "a", 2), ("s s m", 2, "a", 1), ("k t v", 5, "b", 3), ("s m m", 4, "b", 1)]
    unknown_segment_row = ("ʘ t v", 9, "b", 7)
    expected = fstphon.evaluate(hebrew, words=[header, *rows], **FULL_OPTIONS)
    actual = fstphon.evaluate(
        hebrew, words=[header, unknown_segment_row, *rows], skip_unknown=True, **FULL_OPTIONS
    )
    assert repr(actual) == repr(expected)

"""Tests of the differences between models, against a direct jackknife and the paired t test."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.experiments.jackknife import build_difference_table, estimate_mean
from tests.support.paths import CORPORA_DIRECTORY, GRAMMARS_DIRECTORY

GRAMMAR_PATH = GRAMMARS_DIRECTORY / "made_up_harmony.json"
TRAINING_PATH = CORPORA_DIRECTORY / "made_up_harmony" / "words.txt"
NONCE_PATH = CORPORA_DIRECTORY / "made_up_harmony" / "nonce.tsv"
HEADER, *ROWS = [line.split("\t") for line in NONCE_PATH.read_text("utf-8").splitlines()]
ITEM_COUNT = len(ROWS)
SCIPY_CORRELATIONS = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}


def evaluate_with_predictor(cells):
    """Evaluate the grammar on the rated nonce words, against a predictor column named "rival"."""
    words = [[*HEADER, "rival"], *([*row, cell] for row, cell in zip(ROWS, cells))]
    return fstphon.evaluate(GRAMMAR_PATH, words=words, rating="rating", predictor="rival")


def index_differences(tables, other_model):
    """Return the rows that compare the grammar with `other_model`, by measure."""
    rows = [row for row in tables["differences"] if row["model"] == GRAMMAR_PATH.name]
    return {row["measure"]: row for row in rows if row["against"] == other_model}


def compute_pseudovalues(correlate, scores, ratings):
    """Return Tukey's jackknife pseudovalues of Fisher's z, by leaving out each item in turn."""
    full_z = np.arctanh(correlate(scores, ratings).statistic)
    leave_one_out = [
        correlate(np.delete(scores, i), np.delete(ratings, i)).statistic for i in range(ITEM_COUNT)
    ]
    return ITEM_COUNT * full_z - (ITEM_COUNT - 1) * np.arctanh(leave_one_out)


def test_correlation_differences_match_a_direct_jackknife_with_zou_intervals():
    row_ratings = np.array([float(row[HEADER.index("rating")]) for row in ROWS])
    rival_scores = row_ratings + np.random.default_rng(0).normal(size=ITEM_COUNT)
    tables = evaluate_with_predictor([f"{score:.9f}" for score in rival_scores])
    differences = index_differences(tables, "rival")
    assert list(differences) == list(SCIPY_CORRELATIONS)

    # The first axis of each array below is the model: the grammar, and then the rival.
    model_scores = np.reshape(tables["items"]["score"], (2, ITEM_COUNT))
    ratings = np.array(tables["items"]["rating"][:ITEM_COUNT])
    t_distribution = stats.t(ITEM_COUNT - 1)
    for name, correlate in SCIPY_CORRELATIONS.items():
        correlations = np.array([correlate(scores, ratings).statistic for scores in model_scores])
        fisher_z = np.arctanh(correlations)
        pseudovalues = np.array([compute_pseudovalues(correlate, scores, ratings) for scores in model_scores])
        z_margins = t_distribution.ppf(0.975) * stats.sem(pseudovalues, axis=1)
        low = np.tanh(fisher_z - z_margins)
        high = np.tanh(fisher_z + z_margins)
        assert_allclose(tables["models"][f"{name}_low"], low)
        assert_allclose(tables["models"][f"{name}_high"], high)

        # Zou 2007 combines one model's lower margin with the other's upper margin.
        below = correlations - low
        above = high - correlations
        dependence = np.corrcoef(pseudovalues)[0, 1]
        lower_margin = np.sqrt(below[0] ** 2 + above[1] ** 2 - 2 * dependence * below[0] * above[1])
        upper_margin = np.sqrt(above[0] ** 2 + below[1] ** 2 - 2 * dependence * above[0] * below[1])
        t_statistic = (fisher_z[0] - fisher_z[1]) / stats.sem(pseudovalues[0] - pseudovalues[1])
        difference = correlations[0] - correlations[1]

        row = differences[name]
        assert_allclose(row["difference"], difference)
        assert_allclose([row["low"], row["high"]], [difference - lower_margin, difference + upper_margin])
        assert_allclose(row["p"], 2 * t_distribution.sf(abs(t_statistic)))


def test_difference_of_means_with_unit_counts_is_the_paired_t_test():
    first_nats, second_nats = np.random.default_rng(0).exponential(size=(2, 30))
    counts = np.ones(30)
    estimates = {
        "first": {"nats": estimate_mean(first_nats, counts)},
        "second": {"nats": estimate_mean(second_nats, counts)},
    }
    (row,) = build_difference_table(estimates)
    expected = stats.ttest_rel(first_nats, second_nats)
    assert_allclose([row["low"], row["high"], row["p"]], [*expected.confidence_interval(), expected.pvalue])


def test_heldout_differences_count_each_word_as_one_item():
    words = [row[0] for row in ROWS]
    tables = fstphon.evaluate(GRAMMAR_PATH, words=words, baselines=TRAINING_PATH)
    repeated = fstphon.evaluate(GRAMMAR_PATH, words=words * 3, baselines=TRAINING_PATH)
    assert list(repeated["differences"]) == [pytest.approx(row) for row in tables["differences"]]

    grammar_nats, unigram_nats, *_ = tables["models"]["nats_per_word"]
    row = index_differences(tables, "unigram")["nats_per_word"]
    assert row["difference"] == pytest.approx(grammar_nats - unigram_nats)
    assert row["high"] < 0


@pytest.mark.parametrize("repetition_count", [1, 3])
def test_identical_grammars_do_not_differ(repetition_count):
    words = [row[0] for row in ROWS] * repetition_count
    tables = fstphon.evaluate(GRAMMAR_PATH, fstphon.load(GRAMMAR_PATH), words=words)
    rows = index_differences(tables, "grammar 2").values()
    assert {(row["difference"], row["p"]) for row in rows} == {(0, 1)}


def test_negative_correlation_is_also_compared_in_absolute_value():
    log_probs = fstphon.score(GRAMMAR_PATH, NONCE_PATH)["log_prob"]
    tables = evaluate_with_predictor([repr(-float(log_prob)) for log_prob in log_probs])
    differences = index_differences(tables, "rival")
    assert differences["pearson"]["difference"] == pytest.approx(2 * tables["models"]["pearson"][0])
    assert differences["absolute_pearson"]["difference"] == pytest.approx(0)
    assert differences["absolute_pearson"]["p"] == 1


def test_predictor_with_a_missing_value_is_rejected():
    with pytest.raises(FstphonError, match="item 2: it has no rival"):
        evaluate_with_predictor(["", *range(1, ITEM_COUNT)])

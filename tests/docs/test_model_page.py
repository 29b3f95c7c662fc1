"""Tests that the worked examples of docs/model.md have the figures that fstphon computes."""

import math

import numpy as np
import pytest

import fstphon
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.formats import CorpusReadOptions, read_corpus
from fstphon.learning.search.stopping import compute_chance_gains
from tests.support.manual import approx_printed, find_figures, read_table_rows
from tests.support.simple_oracle import compute_complexity

PAGE = "docs/model.md"
CHART = [("", "syllabic"), ("t", "-"), ("a", "+")]
# Of these 100 words, 10 end in t.
WORD_COUNTS = [("t a", 60), ("a a", 30), ("a t", 5), ("t t", 5)]


def test_the_example_of_harmony_and_probability():
    constraints = [("*[-syllabic]#", "default", 2), ("*[+syllabic][+syllabic]", "default", 1)]
    grammar = fstphon.import_(constraints, features=CHART, corpus=WORD_COUNTS)
    rows = read_table_rows(PAGE, "word")
    scores = fstphon.score(grammar, [row[0] for row in rows])

    for score, (_, *figures) in zip(scores, rows):
        actual = [score["harmony"], math.exp(score["harmony"]), math.exp(score["log_prob_given_length"])]
        assert actual == [approx_printed(figure) for figure in figures]
    [figure] = find_figures(PAGE, "Z₂ is {}.")
    assert math.exp(grammar.compute_log_z(2)[2]) == approx_printed(figure)


def test_the_example_of_oe_and_gain():
    grammar = fstphon.learn(
        WORD_COUNTS, CHART, counts="tokens", method="gain", max_constraints=1, min_gain=0, quiet=True
    )
    [step] = grammar.history
    assert step.constraint.text == "*[-syllabic]#"

    figures = find_figures(PAGE, "O = {}, E = {} and O/E = {}.")
    actual = [step.observed, step.expected, step.observed / step.expected]
    assert actual == pytest.approx([float(figure) for figure in figures])

    figures = find_figures(PAGE, "The best weight is {}, and the gain is {} + {} - {} = {} nats")
    normalizer_term = -100 * math.log((1 + math.exp(-step.weight)) / 2)
    actual = [step.weight, -step.weight * step.observed, normalizer_term, step.weight**2 / 2, step.gain]
    assert actual == [approx_printed(figure) for figure in figures]


def test_the_example_of_the_selection_score():
    for constraint, gain, oe_ratio, complexity, score in read_table_rows(PAGE, "candidate"):
        # The oracle counts in halves of a feature value.
        assert compute_complexity(constraint.strip("`"), "default") / 2 == float(complexity)
        discount = (1 - float(oe_ratio)) * HYPERPARAMETERS.complexity_discount ** float(complexity)
        assert float(gain) * discount == approx_printed(score)


def test_the_example_of_the_stopping_threshold():
    word_list, chart = read_corpus(WORD_COUNTS, CHART, CorpusReadOptions())
    corpus = word_list.build_training_corpus(chart, "types")
    [threshold] = compute_chance_gains(np.array([1_000]), corpus, min_gain=None)
    [figure] = find_figures(
        PAGE, "With 1,000 such candidates and independent words, the threshold is {} nats"
    )
    assert threshold == approx_printed(figure)

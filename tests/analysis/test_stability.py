"""Tests of `learn`'s stability against the resamples and the matching that `sweep` uses."""

import pytest

import fstphon
from fstphon.analysis.similarity import find_recurring_constraints
from fstphon.analysis.sweep.runs import CorpusSplit
from fstphon.analysis.sweep.stability import add_bootstrap_stability
from fstphon.compiled.worker_pool import open_worker_pool
from fstphon.formats.words import read_corpus
from fstphon.learning.learner import Learner
from tests.support.paths import HEBREW_FILES

RESAMPLE_COUNT = 4


def read_hebrew_corpus():
    word_list, chart = read_corpus(*HEBREW_FILES)
    return word_list.build_training_corpus(chart, None, False)


def learn_from_split(settings, corpus, split):
    training, _ = split.split_corpus(corpus, corpus)
    with open_worker_pool(1) as pool:
        learner = Learner(training, settings, pool)
        learner.prepare_search()
        *_, grammar = learner.learn_grammars(settings.max_constraints)
    return grammar


@pytest.mark.slow
def test_stability_is_the_recurrence_among_complete_runs_on_bootstrap_splits():
    corpus = read_hebrew_corpus()
    grammar = fstphon.learn(*HEBREW_FILES, method="gain", max_constraints=10, quiet=True)
    splits = [CorpusSplit("bootstrap", ordinal) for ordinal in range(1, RESAMPLE_COUNT + 1)]
    resample_grammars = [learn_from_split(grammar.training.settings, corpus, split) for split in splits]
    recurring = find_recurring_constraints([grammar, *resample_grammars], corpus)[: len(grammar.entries)]
    expected = [(len(match.weights) - 1) / RESAMPLE_COUNT for match in recurring]
    assert len(set(expected)) > 2

    entries = add_bootstrap_stability(grammar, corpus, RESAMPLE_COUNT, processes=1).entries

    assert [entry.stability for entry in entries] == expected


def test_stability_allows_a_grammar_with_no_constraints():
    grammar = fstphon.learn(*HEBREW_FILES, method="gain", max_constraints=0, quiet=True)

    assert add_bootstrap_stability(grammar, read_hebrew_corpus(), 1, processes=1).entries == ()

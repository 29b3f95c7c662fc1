"""Selecting the prior variance of an n-gram background by held-out likelihood: `select_prior_variance`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fstphon.compiled.worker_pool import WorkerPool
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.corpus_statistics import count_observed_violations
from fstphon.learning.cross_validation import make_folds
from fstphon.learning.fitting.grammar_fitting import fit_ngram_background
from fstphon.model.grammar import Grammar
from fstphon.phonology.corpus import Corpus


def select_prior_variance(grammar: Grammar, corpus: Corpus, workers: WorkerPool) -> Grammar:
    """Return `grammar` with the background variance that best predicts held-out words of `corpus`.

    The background is evaluated without the constraints. Its variance is multiplied, and then divided, by a
    constant factor while the held-out likelihood improves. The returned background is approximately fitted to
    one training fold, which makes a good start for the full fit.

    If the background has no n-grams, or the corpus is too small to split, `grammar` is returned unchanged.
    """
    if not grammar.background.large_tables:
        return grammar
    splits = make_folds(corpus, HYPERPARAMETERS.min_heldout_word_count, HYPERPARAMETERS.max_tested_fold_count)
    if not splits:
        return grammar

    variance = grammar.background.large_tables[0].variance
    validator = _VarianceValidator(replace(grammar, entries=()), variance, splits, workers)
    min_variance, max_variance = HYPERPARAMETERS.background_variance_range
    step_factor = HYPERPARAMETERS.background_variance_factor
    for factor in (step_factor, 1 / step_factor):
        while min_variance <= variance * factor <= max_variance:
            if validator.score_variance(variance) >= validator.score_variance(variance * factor):
                break
            variance *= factor
    return replace(grammar, background=validator.fold_grammars[variance][0].background)


class _VarianceValidator:
    """A cache of the fits and held-out log likelihoods for each variance that has been tried.

    Attributes:
        fold_grammars: For each variance, the grammar fitted to the training words of each split.
    """

    def __init__(
        self,
        grammar: Grammar,
        initial_variance: float,
        splits: Sequence[tuple[Corpus, Corpus]],
        workers: WorkerPool,
    ) -> None:
        self._training_corpora = [training_corpus for training_corpus, _ in splits]
        self._test_corpora = [test_corpus for _, test_corpus in splits]
        self._workers = workers
        self._scores: dict[float, float] = {}
        self.fold_grammars = {initial_variance: [grammar] * len(splits)}

    def score_variance(self, variance: float) -> float:
        """Return the total log likelihood of the test words, given their lengths, under `variance`."""
        if variance not in self._scores:
            self._fit_folds(variance)
            self._scores[variance] = sum(
                grammar.score_words(test_corpus).log_prob_given_length @ test_corpus.counts
                for grammar, test_corpus in zip(self.fold_grammars[variance], self._test_corpora)
            )
        return self._scores[variance]

    def _fit_folds(self, variance: float) -> None:
        """Fit each training corpus, starting from the fit with the nearest variance."""
        nearest_variance = min(self.fold_grammars, key=lambda other: abs(np.log(other / variance)))
        initial_grammars = self.fold_grammars[nearest_variance]

        def fit_fold(i: int) -> Grammar:
            return _fit_background(initial_grammars[i], self._training_corpora[i], variance)

        self.fold_grammars[variance] = self._workers.map(fit_fold, range(len(initial_grammars)))


def _fit_background(grammar: Grammar, corpus: Corpus, variance: float) -> Grammar:
    tables = [replace(table, variance=variance) for table in grammar.background.large_tables]
    grammar = count_observed_violations(grammar.replace_weight_tables(tables), corpus)
    tolerance = HYPERPARAMETERS.coarse_background_tolerance_per_word * corpus.counts.sum()
    return fit_ngram_background(grammar, tolerance=tolerance)

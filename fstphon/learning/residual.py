"""Fitting the residual, a table of trigram weights for what the constraints do not explain: `fit_residual`.

All other weights are fixed, so the residual improves scores without changing any constraint's statistics.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from fstphon.compiled.worker_pool import WorkerPool
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.corpus_statistics import cache_log_z
from fstphon.learning.fitting.grammar_fitting import FittedGrammar
from fstphon.learning.fitting.lbfgs import minimize_lbfgs
from fstphon.learning.fitting.line_search import ObjectiveEvaluation
from fstphon.learning.fitting.ngram_prior import NgramPrior
from fstphon.learning.fitting.residual_preconditioner import ResidualPreconditioner
from fstphon.learning.fitting.word_model import WordModel
from fstphon.model.weight_tables import RESIDUAL_TABLE_NAME, NgramWeights, WeightTable
from fstphon.phonology.corpus import Corpus


def fit_residual(fitted: FittedGrammar, corpus: Corpus, workers: WorkerPool) -> WeightTable:
    """Return the residual for a fitted grammar. `corpus` must be encoded as that grammar's symbols."""
    grammar = fitted.grammar
    symbols = grammar.symbols
    variance = _compute_prior_variance(fitted, corpus)
    table = NgramWeights.create_uniform(
        RESIDUAL_TABLE_NAME, symbols, HYPERPARAMETERS.residual_order, variance
    )
    table = table.replace_observed_counts(corpus, symbols)

    machine = fitted.model.machine.intersect_constraints([], [table.build_context_automaton(symbols)])
    model = WordModel(replace(grammar, residual=table), machine, [table])
    prior = NgramPrior(table)
    cell_count = table.weights.size
    constraint_weights = grammar.weights

    # Updating the curvature as the weights change would save no iterations.
    initial_expected = model.compute_counts(model.initial_weights).expected[:cell_count]
    observed = table.observed.ravel()
    curvature = np.maximum(initial_expected, observed) + prior.hessian_diagonal
    scale = np.sqrt(curvature)
    preconditioner = ResidualPreconditioner(table, prior, curvature, workers)

    def evaluate_objective(weights: np.ndarray) -> ObjectiveEvaluation:
        counts, gradient = workers.run_pair(
            partial(model.compute_counts, np.append(weights, constraint_weights)),
            partial(prior.compute_gradient, weights),
        )
        penalty = weights @ gradient / 2
        gradient += observed
        gradient -= counts.expected[:cell_count]
        return ObjectiveEvaluation(
            weights, penalty - counts.log_likelihood, counts.magnitude + penalty, gradient, scale
        )

    optimum = minimize_lbfgs(
        evaluate_objective,
        start=np.zeros(cell_count),
        lower_bounds=np.full(cell_count, -np.inf),
        preconditioner=lambda point, free_mask, vector: preconditioner.multiply_vector(vector),
        tolerance=HYPERPARAMETERS.residual_tolerance_per_word * corpus.counts.sum(),
        history_size=HYPERPARAMETERS.residual_lbfgs_memory,
        estimate_squared_norm=preconditioner.estimate_squared_norm,
    )
    [residual] = model.build_weight_tables(optimum.weights.round(HYPERPARAMETERS.residual_decimals))
    return residual


def _compute_prior_variance(fitted: FittedGrammar, corpus: Corpus) -> float:
    """Compute the scale of the residual's prior, which for a lexicon decreases with coverage.

    *Coverage* is the total probability that the grammar gives to the words of the corpus. If it is high, as
    for triconsonantal roots, trigrams would memorize those words, at the expense of every new word.
    """
    has_token_counts = corpus.counts.max() > 1
    if has_token_counts:
        return HYPERPARAMETERS.residual_token_variance / corpus.token_overdispersion

    grammar = cache_log_z(fitted.grammar, fitted.model.machine)
    coverage = float(np.exp(grammar.score_words(corpus).log_prob).sum())
    coverage = min(coverage, HYPERPARAMETERS.max_residual_coverage)
    return HYPERPARAMETERS.residual_variance * (1 - coverage) ** HYPERPARAMETERS.residual_coverage_exponent

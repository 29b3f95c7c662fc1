"""Fitting the weights of a grammar to the observed counts and word lengths that it holds.

`fit_all_weights` fits everything except the residual. It combines `fit_ngram_background`, which is slow and
approximate, with `refit_grammar`, which is exact and leaves n-gram tables fixed. Before calling any of them,
store a corpus's counts in the grammar with `corpus_statistics.count_observed_violations`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.fitting.joint_objective import JointObjective
from fstphon.learning.fitting.weight_fitting import FitResult, GaussianPrior, fit_weights
from fstphon.learning.fitting.word_model import WordModel
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.weight_tables import WeightTable
from fstphon.wfst.grammar_machine import GrammarMachine


class FittedGrammar(NamedTuple):
    """A grammar with fitted weights, and the objects that a later fit or search can reuse."""

    grammar: Grammar
    model: WordModel
    prior: GaussianPrior
    fit_result: FitResult


def build_prior(
    entries: Sequence[WeightedConstraint], sigma2: float, tables: Sequence[WeightTable] = ()
) -> GaussianPrior:
    """Return the prior on the weights of `tables`, which have either sign, and then of `entries`.

    `sigma2` is the variance for entries that do not specify one.
    """
    means: list[float] = []
    variances: list[float] = []
    lower_bounds: list[float] = []
    for table in tables:
        means += [0.0] * table.weights.size
        variances += [table.variance] * table.weights.size
        lower_bounds += [-np.inf] * table.weights.size
    for entry in entries:
        means.append(entry.mu)
        variances.append(entry.sigma2 or sigma2)
        lower_bounds.append(0.0)
    return GaussianPrior(np.array(means, float), np.array(variances, float), np.array(lower_bounds, float))


def refit_grammar(
    grammar: Grammar,
    machine: GrammarMachine | None = None,
    inverse_hessian: np.ndarray | None = None,
    tolerance: float = HYPERPARAMETERS.gradient_tolerance,
    free_tables: Sequence[WeightTable] | None = None,
) -> FittedGrammar:
    """Fit the weights of the constraints and of `free_tables`, starting from their current values.

    Args:
        grammar: A grammar that holds observed counts.
        machine: The grammar's machine, if it has already been built.
        inverse_hessian: An estimate from an earlier `FitResult`, for a warm start.
        tolerance: The gradient tolerance of `minimize_bfgs`.
        free_tables: The tables to fit. The default is the background's small tables.
    """
    if free_tables is None:
        free_tables = grammar.background.small_tables
    model = WordModel(grammar, machine, free_tables)
    prior = build_prior(grammar.entries, grammar.sigma2, free_tables)
    fit_result = fit_weights(model, prior, model.initial_weights, inverse_hessian, tolerance)
    fitted_grammar = model.build_grammar(fit_result.weights, fit_result.counts.expected)
    return FittedGrammar(fitted_grammar, model, prior, fit_result)


def correct_flat_direction(inverse_hessian: np.ndarray, segment_table: WeightTable) -> np.ndarray:
    """Return an estimate for `refit_grammar` that is exact along one direction, which BFGS is slow to find.

    Adding a constant to the weight of every segment changes no probability given length, so only the prior
    has curvature in that direction. `segment_table` has those weights, which come first in the vector.
    """
    segment_count = segment_table.weights.size
    scale = np.sqrt(segment_table.observed.ravel() + 1 / segment_table.variance)
    direction, mean_coefficients = np.zeros((2, len(inverse_hessian)))
    direction[:segment_count] = scale
    mean_coefficients[:segment_count] = 1 / (scale * segment_count)

    # The projection subtracts a step's mean change in the segments' weights.
    projection = np.eye(len(inverse_hessian)) - np.outer(direction, mean_coefficients)
    flat_term = np.outer(direction, direction) * segment_table.variance / segment_count
    return projection @ inverse_hessian @ projection.T + flat_term


def build_joint_objective(
    grammar: Grammar, table: WeightTable, machine: GrammarMachine | None = None
) -> JointObjective:
    """Return the objective over the n-gram `table`, the background's small tables and the constraints."""
    small_tables = grammar.background.small_tables
    model = WordModel(grammar, machine, [table, *small_tables])
    return JointObjective(model, build_prior(grammar.entries, grammar.sigma2, small_tables))


def fit_ngram_background(
    grammar: Grammar, machine: GrammarMachine | None = None, tolerance: float | None = None
) -> Grammar:
    """Fit the background's n-gram table jointly with the other weights. Without one, return `grammar`.

    `tolerance` is in nats, as in `JointObjective.minimize_objective`.
    """
    for table in grammar.background.large_tables:
        objective = build_joint_objective(grammar, table, machine)
        model = objective.model
        weights = objective.minimize_objective(model.initial_weights, tolerance).weights.copy()
        table_slice = model.table_slices[table.name]
        weights[table_slice] = weights[table_slice].round(HYPERPARAMETERS.background_decimals)
        grammar = model.build_grammar(weights, model.compute_counts(weights).expected)
    return grammar


def fit_all_weights(grammar: Grammar) -> FittedGrammar:
    """Fit the weights of the background and the constraints to convergence."""
    machine = grammar.machine
    return refit_grammar(fit_ngram_background(grammar, machine), machine)

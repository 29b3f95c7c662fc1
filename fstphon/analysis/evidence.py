"""Measure how well a set of constraints fits its data, with a penalty for the number of weights.

The entry point is `Evidence`, usually through `Evidence.from_grammar`. The evidence of a model is its
marginal likelihood, ∫ P(data | w) P(w) dw. Laplace's approximation computes it by replacing the log posterior
with its second-order expansion about the optimum.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fstphon.compiled.worker_pool import open_worker_pool
from fstphon.core.errors import FstphonError
from fstphon.core.messages import CommandName
from fstphon.learning.corpus_statistics import count_observed_violations
from fstphon.learning.fitting.grammar_fitting import build_joint_objective, refit_grammar
from fstphon.learning.fitting.joint_objective import JointObjective
from fstphon.learning.fitting.line_search import ObjectiveEvaluation
from fstphon.learning.fitting.weight_fitting import (
    FitResult,
    GaussianPrior,
    LikelihoodModel,
    PartiallyFixedModel,
    fit_weights,
    restrict_inverse_hessian,
)
from fstphon.model.grammar import Grammar
from fstphon.phonology import Corpus

# Initial weights are capped, because the gradient vanishes at an imported, effectively infinite weight.
MAX_START_WEIGHT = 30.0
# The gradient tolerance of a refit without one constraint. It gives about five decimals of log likelihood.
ABLATION_TOLERANCE = 1e-5
# The tolerance, in nats, of a fit with an n-gram background. Evidence depends on small differences, so this
# is tighter than the tolerance used for scoring.
JOINT_TOLERANCE = 2e-4
# Weights that are within this distance of the optimum are as close as fitting brings them.
OPTIMUM_WEIGHT_TOLERANCE = 1e-4
# The same distance with an n-gram background, in standard deviations of the prior.
JOINT_OPTIMUM_WEIGHT_TOLERANCE = 0.25


@dataclass(frozen=True, eq=False)
class Evidence:
    """A model at its optimum, from which standard errors, evidence and ablation losses are computed.

    Every weight counts as a parameter, even if it is zero.

    Attributes:
        model: The likelihood of the data.
        prior: The prior over all the weights.
        fit: The weights that maximize the posterior, with the model's counts there.
        observation_count: The number of words or other observations, for BIC.
        background_weight_count: The number of leading weights that belong to a background. They count as
            parameters, but are omitted from `weights`, `standard_errors` and the ablation losses.
    """

    model: LikelihoodModel
    prior: GaussianPrior
    fit: FitResult
    observation_count: float
    background_weight_count: int = 0

    @classmethod
    def from_grammar(cls, grammar: Grammar, corpus: Corpus | None = None) -> "Evidence":
        """Refit `grammar` without its residual, to `corpus` or by default to its stored counts."""
        grammar = grammar.without_residual
        if corpus is not None:
            grammar = count_observed_violations(grammar, corpus)
        word_count = float(grammar.length_counts.sum())
        if any(entry.observed is None for entry in grammar.entries):
            raise FstphonError(
                "the grammar has no observed counts", hint="refit it with " + CommandName("fit")
            )

        start_weights = np.minimum(np.nan_to_num(grammar.weights), MAX_START_WEIGHT).tolist()
        entries = [replace(entry, weight=weight) for entry, weight in zip(grammar.entries, start_weights)]
        grammar = replace(grammar, entries=tuple(entries))

        ngram_tables = grammar.background.large_tables
        if ngram_tables:
            objective = build_joint_objective(grammar, ngram_tables[0])
            return _NgramBackgroundEvidence.from_objective(objective, word_count)

        from fstphon.analysis.arc_covariance import ArcCovarianceModel  # Loads scipy.sparse.

        _, model, prior, fit = refit_grammar(grammar)
        return cls(ArcCovarianceModel(model), prior, fit, word_count, model.background_weight_count)

    @property
    def weights(self) -> np.ndarray:
        """The constraints' weights at the optimum."""
        return self.fit.weights[self._constraint_slice]

    @property
    def standard_errors(self) -> np.ndarray:
        """The posterior standard deviation of each constraint's weight."""
        return np.sqrt(self._inverse_hessian.diagonal()[self._constraint_slice])

    @property
    def prior_penalty(self) -> float:
        """The negative log prior at the optimum, without its normalizing constant."""
        return self.prior.compute_penalty(self.fit.weights)

    @cached_property
    def hessian(self) -> np.ndarray:
        """The Hessian of the negative log posterior: the counts' covariance plus the prior's precision."""
        return self.model.compute_covariance(self.fit.weights) + np.diag(1 / self.prior.sigma2)

    def is_close_to_optimum(self, weights: np.ndarray) -> bool:
        """Return whether the constraint weights `weights` equal the optimum, within fitting error."""
        return np.allclose(self.weights, weights, rtol=0, atol=OPTIMUM_WEIGHT_TOLERANCE)

    def compute_summary(self) -> dict[str, float]:
        """Return the parameter count, log likelihood, log posterior, log evidence, AIC and BIC.

        With k parameters, the log evidence is equation 12 of Wilson & Obdeyn 2009:

            laplace = log posterior + k/2 log 2π - 1/2 log det(hessian)

        The prior is the full Gaussian density, which is not truncated at zero.
        """
        parameter_count = len(self.fit.weights)
        log_likelihood = self.fit.counts.log_likelihood
        log_prior_normalizer = np.log(2 * np.pi * self.prior.sigma2).sum() / 2
        log_posterior = log_likelihood - self.prior_penalty - log_prior_normalizer
        _, log_determinant = np.linalg.slogdet(self.hessian)
        log_evidence = log_posterior + parameter_count / 2 * np.log(2 * np.pi) - log_determinant / 2
        return {
            "parameters": parameter_count,
            "log_likelihood": log_likelihood,
            "log_posterior": float(log_posterior),
            "laplace": float(log_evidence),
            "aic": 2 * parameter_count - 2 * log_likelihood,
            "bic": float(parameter_count * np.log(self.observation_count) - 2 * log_likelihood),
        }

    def compute_laplace_half_normal(self) -> float:
        """Compute the log evidence with a half-normal prior on each constraint's weight.

        This integrates Laplace's quadratic over w >= 0 with the prior density doubled, and retains the linear
        term, which is nonzero for a weight at its bound. The priors must have mean zero. Background weights
        may have either sign, so they are marginalized without a bound.
        """
        from fstphon.analysis.orthant import compute_log_orthant_ratio  # Loads scipy.stats, which is slow.

        counts = self.fit.counts
        constraints = self._constraint_slice
        gradient = counts.expected - counts.observed - self.prior.compute_gradient(self.fit.weights)
        marginal_hessian = np.linalg.inv(self._inverse_hessian[constraints, constraints])
        log_ratio = compute_log_orthant_ratio(self.weights, gradient[constraints], marginal_hessian)
        return self.compute_summary()["laplace"] + len(self.weights) * float(np.log(2)) + log_ratio

    def compute_likelihood_loss(self, keep_mask: np.ndarray) -> float:
        """Compute the log likelihood lost by removing some constraints and refitting the other weights.

        Args:
            keep_mask: [constraint] False for each constraint whose weight is fixed at zero.
        """
        if not self.weights[~keep_mask].any():
            return 0.0
        free_mask = self._build_free_mask(keep_mask)
        reduced_fit = fit_weights(
            PartiallyFixedModel(self.model, self.fit.weights * free_mask, free_mask),
            self.prior.select_weights(free_mask),
            self.fit.weights[free_mask],
            restrict_inverse_hessian(self._scaled_inverse_hessian, free_mask),
            ABLATION_TOLERANCE,
        )
        return self.fit.counts.log_likelihood - reduced_fit.counts.log_likelihood

    def compute_ablation_losses(self) -> list[float]:
        """Compute the log likelihood lost by removing each constraint in turn and refitting the others."""
        keep_masks = ~np.eye(len(self.weights), dtype=bool)
        with open_worker_pool() as pool:
            return pool.map(self.compute_likelihood_loss, keep_masks)

    @property
    def _constraint_slice(self) -> slice:
        return slice(self.background_weight_count, None)

    @cached_property
    def _inverse_hessian(self) -> np.ndarray:
        return np.linalg.inv(self.hessian)

    @cached_property
    def _scaled_inverse_hessian(self) -> np.ndarray:
        """The inverse Hessian in the optimizer's units, to warm-start a refit."""
        scale = self.prior.compute_scale(self.fit.counts.expected)
        return self._inverse_hessian * np.outer(scale, scale)

    def _build_free_mask(self, keep_mask: np.ndarray) -> np.ndarray:
        """Extend a mask over the constraints to all the weights. Background weights are always free."""
        return np.append(np.ones(self.background_weight_count, bool), keep_mask)


@dataclass(frozen=True, eq=False, kw_only=True)
class _NgramBackgroundEvidence(Evidence):
    """The evidence for constraints over an n-gram background, whose weights are profiled out.

    The n-gram table has too many weights to integrate over, so its prior's penalty is included and its
    posterior volume is not. That volume is nearly the same for any set of constraints, but the evidence is
    comparable only between grammars with this kind of background.

    Attributes:
        objective: The negative log posterior over the n-gram weights and all the others.
        optimum: The minimum of `objective`. `fit` holds the same point without the n-gram weights.
    """

    objective: JointObjective
    optimum: ObjectiveEvaluation

    @classmethod
    def from_objective(cls, objective: JointObjective, word_count: float) -> "_NgramBackgroundEvidence":
        """Minimize `objective` and return the evidence at its optimum."""
        optimum = objective.minimize_objective(objective.model.initial_weights, JOINT_TOLERANCE)
        free_mask = np.arange(len(optimum.weights)) >= objective.cell_count
        model = PartiallyFixedModel(objective.model, optimum.weights, free_mask)
        weights = optimum.weights[free_mask]
        fit = FitResult(weights, model.compute_counts(weights), np.eye(len(weights)))
        background_weight_count = objective.model.background_weight_count - objective.cell_count
        return cls(
            model,
            objective.prior,
            fit,
            word_count,
            background_weight_count,
            objective=objective,
            optimum=optimum,
        )

    @property
    def prior_penalty(self) -> float:
        return self.optimum.value + self.fit.counts.log_likelihood

    @cached_property
    def hessian(self) -> np.ndarray:
        return self.objective.compute_profile_hessian(self.optimum.weights)

    def is_close_to_optimum(self, weights: np.ndarray) -> bool:
        tolerances = JOINT_OPTIMUM_WEIGHT_TOLERANCE * np.sqrt(self.prior.sigma2[self._constraint_slice])
        return bool((np.abs(self.weights - weights) < tolerances).all())

    def compute_likelihood_loss(self, keep_mask: np.ndarray) -> float:
        """Compute the decrease in the log posterior, excluding the removed weights' own prior penalty.

        The n-gram weights can compensate for a removed constraint, so the prior penalty that they incur in
        doing so counts as part of the loss. The loss can be negative only through rounding error.
        """
        if not self.weights[~keep_mask].any():
            return 0.0
        free_mask = self._build_free_mask(keep_mask)
        reduced_optimum = self.objective.minimize_objective(self.optimum.weights, JOINT_TOLERANCE, free_mask)
        full_penalty = self.prior.compute_penalty(self.fit.weights)
        removed_penalty = full_penalty - self.prior.compute_penalty(self.fit.weights * free_mask)
        return max(float(reduced_optimum.value - self.optimum.value + removed_penalty), 0.0)

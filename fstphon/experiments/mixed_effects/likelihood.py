"""Maximize a mixed model's likelihood, as lme4 defines it (Bates, Mächler, Bolker & Walker 2015).

The entry point is `MixedLikelihood`. The effects of each random term are L u, where the spherical effects u
are standard normal and L is a lower triangular factor of the effects' covariance. Laplace's approximation
integrates out u, and is exact for a linear model. The restricted likelihood (REML) also integrates out the
fixed effects, by treating them as entries of u with a flat prior.

Throughout, the last axis of an array over trials is the trial.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import expit

from fstphon.core.errors import ConvergenceError, require
from fstphon.core.messages import Hint, Parameter
from fstphon.experiments.mixed_effects.block_hessian import BlockHessian, SparseDesign

CONVERGENCE_ERROR_MESSAGE = "the mixed model did not converge" + Hint(
    "try fewer covariates, or " + Parameter("slopes", False)
)

# The initial value of each diagonal entry of L.
INITIAL_STANDARD_DEVIATION = 0.5
# BFGS stops at a gradient norm of GRADIENT_TOLERANCE. A result at MAX_ACCEPTED_GRADIENT or above is an error.
GRADIENT_TOLERANCE = 5e-5
MAX_ACCEPTED_GRADIENT = 0.01
# Newton's method for u stops when no trial's linear predictor changes by this much.
NEWTON_TOLERANCE = 1e-9
MAX_NEWTON_ITERATIONS = 200
FINITE_DIFFERENCE_STEP = 1e-4
# Eigenvalues of the deviance's Hessian below this proportion of the largest are treated as zero.
PSEUDOINVERSE_TOLERANCE = 1e-8
# The residual variance of standardized responses at or below which the fit is considered exact.
MIN_RESIDUAL_VARIANCE = 1e-8


class RandomEffectTerm(NamedTuple):
    """One random term, such as (1 + score | participant).

    Attributes:
        level_indices: [trial] The level of the grouping factor, such as the participant.
        values: [predictor, trial] The predictors whose coefficients vary by level, such as 1 and the score.
    """

    level_indices: np.ndarray
    values: np.ndarray

    @property
    def effect_count(self) -> int:
        """The number of levels times the number of predictors."""
        return (int(self.level_indices.max()) + 1) * len(self.values)


class LikelihoodEvaluation(NamedTuple):
    """The likelihood and the estimates at one parameter vector.

    Attributes:
        deviance: -2 log likelihood.
        gradient: The gradient of the deviance with respect to `parameters`.
        parameters: The free entries of L, followed by any fixed effects that are not integrated out.
        covariance_factor: L, with a diagonal block for each term, in residual standard deviations.
        residual_variance: The estimated residual variance, which is 1 for a logistic model.
        fixed_effects: The estimates of the fixed effects.
        fixed_effect_covariance: The covariance of those estimates under REML, and otherwise empty.
    """

    deviance: float
    gradient: np.ndarray
    parameters: np.ndarray
    covariance_factor: np.ndarray
    residual_variance: float
    fixed_effects: np.ndarray
    fixed_effect_covariance: np.ndarray


class _ConditionalMode(NamedTuple):
    """The most probable spherical effects for one parameter vector, and the model's state there.

    Attributes:
        effects: [effect] The spherical effects u.
        linear_predictor: [trial] The predicted response, or for a logistic model its log odds.
        means: [trial] The expected response.
        weights: [trial] The derivative of the mean with respect to the linear predictor.
        hessian: The Hessian of the negative log posterior of u.
    """

    effects: np.ndarray
    linear_predictor: np.ndarray
    means: np.ndarray
    weights: np.ndarray
    hessian: BlockHessian


class MixedLikelihood:
    """The deviance of a linear or logistic mixed model, as a function of its parameters."""

    def __init__(
        self,
        terms: list[RandomEffectTerm],
        design: np.ndarray,
        responses: np.ndarray,
        logistic: bool,
        reml: bool,
    ) -> None:
        """Set up the likelihood.

        Args:
            terms: The random terms. Put the one with the most effects first, where they cost almost nothing.
            design: [fixed effect, trial] The transposed design matrix of the fixed effects.
            responses: [trial] The responses, which are 0 or 1 for a logistic model.
            logistic: Whether the model is logistic instead of linear.
            reml: Whether to integrate out the fixed effects instead of treating them as parameters.
        """
        self._responses = responses
        self._is_logistic = logistic
        empty_design = design[:0]
        self._explicit_design = empty_design if reml else design
        integrated_design = design if reml else empty_design
        integrated_count = len(integrated_design)
        self._residual_df = len(responses) - integrated_count

        # The entries of L that are parameters. The block of the integrated fixed effects stays the identity.
        triangles = [np.tri(len(term.values)) for term in terms]
        self._factor_mask = block_diag(*triangles, np.zeros((integrated_count, integrated_count))) > 0

        # The integrated fixed effects act as a last term that has a single level and a flat prior.
        all_terms = [*terms, RandomEffectTerm(np.zeros(len(responses), int), integrated_design)]
        effect_counts = [term.effect_count for term in all_terms]
        self._prior_precision = np.repeat([1] * len(terms) + [0], effect_counts)
        self._predictor_values = np.vstack([term.values for term in all_terms])
        self._effect_indices = _build_effect_indices(all_terms)
        self._first_term_width = len(terms[0].values)
        self._initial_effects = np.zeros(sum(effect_counts))

    def find_maximum(self, estimates: np.ndarray, variances: np.ndarray) -> LikelihoodEvaluation:
        """Maximize the likelihood by BFGS.

        Args:
            estimates: Initial values of the fixed effects that are not integrated out. Empty under REML.
            variances: The approximate sampling variances of those fixed effects.
        """
        rows, columns = np.nonzero(self._factor_mask)
        start = np.append(INITIAL_STANDARD_DEVIATION * (rows == columns), estimates)
        # The search is in units of approximate standard errors, so that it is well conditioned.
        level_counts = np.array([len(np.unique(self._effect_indices[row])) for row in rows])
        scales = np.sqrt(np.append(INITIAL_STANDARD_DEVIATION**2 / level_counts, variances / 2))

        def evaluate_scaled(displacement: np.ndarray) -> tuple[float, np.ndarray]:
            evaluation = self.evaluate_deviance(start + scales * displacement)
            return evaluation.deviance, scales * evaluation.gradient

        result = minimize(
            evaluate_scaled, np.zeros(len(start)), jac=True, method="BFGS", tol=GRADIENT_TOLERANCE
        )
        if not np.abs(result.jac).max() < MAX_ACCEPTED_GRADIENT:
            raise ConvergenceError(CONVERGENCE_ERROR_MESSAGE)
        return self.evaluate_deviance(start + scales * result.x)

    def estimate_uncertainty(self, optimum: LikelihoodEvaluation) -> tuple[np.ndarray, np.ndarray]:
        """Estimate the uncertainty of the parameters at `optimum` by central differences.

        Returns:
            The covariance of the parameters, [parameter, parameter]; and the derivative of
            `fixed_effect_covariance` with respect to each, [parameter, fixed effect, fixed effect].
        """
        gradient_differences = []
        covariance_differences = []
        for step in FINITE_DIFFERENCE_STEP * np.eye(len(optimum.parameters)):
            above = self.evaluate_deviance(optimum.parameters + step)
            below = self.evaluate_deviance(optimum.parameters - step)
            gradient_differences.append(above.gradient - below.gradient)
            covariance_differences.append(above.fixed_effect_covariance - below.fixed_effect_covariance)

        deviance_hessian = np.array(gradient_differences) / (2 * FINITE_DIFFERENCE_STEP)
        covariance_derivatives = np.array(covariance_differences) / (2 * FINITE_DIFFERENCE_STEP)
        parameter_covariance = 2 * np.linalg.pinv(deviance_hessian, PSEUDOINVERSE_TOLERANCE, hermitian=True)
        return parameter_covariance, covariance_derivatives

    def evaluate_deviance(self, parameters: np.ndarray) -> LikelihoodEvaluation:
        """Evaluate the deviance and its gradient at `parameters`, as laid out in `LikelihoodEvaluation`."""
        factor_entries, explicit_effects = np.split(parameters, [self._factor_mask.sum()])
        factor = np.eye(len(self._factor_mask))
        factor[self._factor_mask] = factor_entries
        design = SparseDesign(self._effect_indices, factor.T @ self._predictor_values)

        mode = self._find_conditional_mode(design, offset=explicit_effects @ self._explicit_design)
        self._initial_effects = mode.effects  # Warm-start the next evaluation, which is usually nearby.

        prior_penalty = self._prior_precision @ mode.effects**2
        if self._is_logistic:
            residuals = self._responses - mode.means
            variance = 1.0
            log_odds = mode.linear_predictor
            penalized_deviance = (
                2 * (np.logaddexp(0, log_odds) - self._responses * log_odds).sum() + prior_penalty
            )
        else:
            residuals = self._responses - mode.linear_predictor
            variance = (residuals @ residuals + prior_penalty) / self._residual_df
            require(
                variance > MIN_RESIDUAL_VARIANCE,
                "the terms fix each rating exactly, so there is no error to estimate",
            )
            penalized_deviance = self._residual_df * (1 + np.log(2 * np.pi * variance))

        solved_rows, inverse_schur = mode.hessian.solve_trial_rows()
        # The integrated fixed effects come last in both u and the Schur complement, so index from the end.
        fixed_indices = np.flatnonzero(self._prior_precision == 0) - len(mode.effects)
        return LikelihoodEvaluation(
            deviance=float(penalized_deviance + mode.hessian.log_determinant),
            gradient=self._compute_gradient(design, mode, solved_rows, residuals, variance),
            parameters=parameters,
            covariance_factor=factor,
            residual_variance=variance,
            fixed_effects=np.append(explicit_effects, mode.effects[fixed_indices]),
            fixed_effect_covariance=variance * inverse_schur[np.ix_(fixed_indices, fixed_indices)],
        )

    def _find_conditional_mode(self, design: SparseDesign, offset: np.ndarray) -> _ConditionalMode:
        """Find the most probable u by Newton's method, given the explicit fixed effects' `offset` [trial]."""
        effects = self._initial_effects
        linear_predictor = offset + design.multiply_effects(effects)
        for _ in range(MAX_NEWTON_ITERATIONS):
            if self._is_logistic:
                means = expit(linear_predictor)
                weights = means * (1 - means)
            else:
                means = linear_predictor
                weights = np.ones(len(means))
            try:
                hessian = BlockHessian(design, weights, self._prior_precision, self._first_term_width)
            except np.linalg.LinAlgError:
                raise ConvergenceError(CONVERGENCE_ERROR_MESSAGE) from None

            gradient = design.sum_by_effect(self._responses - means) - self._prior_precision * effects
            effect_step = hessian.solve_vector(gradient)
            predictor_step = design.multiply_effects(effect_step)
            # One full step solves a linear model. A logistic step of this size cannot overshoot (Bach 2010).
            max_change = np.abs(predictor_step).max() if self._is_logistic else 0
            step_size = np.log1p(max_change) / max_change if max_change else 1
            effects = effects + step_size * effect_step
            linear_predictor = linear_predictor + step_size * predictor_step
            if max_change < NEWTON_TOLERANCE:
                break
        return _ConditionalMode(effects, linear_predictor, means, weights, hessian)

    def _compute_gradient(
        self,
        design: SparseDesign,
        mode: _ConditionalMode,
        solved_rows: np.ndarray,
        residuals: np.ndarray,
        variance: float,
    ) -> np.ndarray:
        """Differentiate the deviance, given `solved_rows` from `BlockHessian.solve_trial_rows`.

        In a logistic model, log det H depends on the trials' weights, and hence on the linear predictor and
        on u. The adjoint vector accounts for the change in u as the parameters change.
        """
        if self._is_logistic:
            weight_derivatives = mode.weights * (1 - 2 * mode.means)
        else:
            weight_derivatives = np.zeros(len(residuals))
        determinant_gradient = weight_derivatives * (design.values * solved_rows).sum(axis=0)  # [trial]
        adjoint = mode.hessian.solve_vector(design.sum_by_effect(determinant_gradient))  # [effect]

        # The gradients with respect to each trial's linear predictor, and to each stored entry of the design.
        predictor_gradient = (
            determinant_gradient - mode.weights * design.multiply_effects(adjoint) - 2 * residuals / variance
        )
        design_gradient = (
            2 * mode.weights * solved_rows
            + predictor_gradient * mode.effects[design.effect_indices]
            + residuals * adjoint[design.effect_indices]
        )
        factor_gradient = self._predictor_values @ design_gradient.T
        return np.append(factor_gradient[self._factor_mask], self._explicit_design @ predictor_gradient)


def _build_effect_indices(terms: list[RandomEffectTerm]) -> np.ndarray:
    """Return the index in u of the effect that each predictor value multiplies, as [predictor, trial].

    The effects are ordered by term, then by level, then by predictor.
    """
    indices_by_term = []
    term_offset = 0
    for term in terms:
        predictor_count = len(term.values)
        level_offsets = term.level_indices * predictor_count
        indices_by_term.append(term_offset + level_offsets + np.arange(predictor_count)[:, None])
        term_offset += term.effect_count
    return np.vstack(indices_by_term)

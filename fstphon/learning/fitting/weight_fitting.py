"""Maximum a posteriori weights for any log-linear model.

`fit_weights` maximizes log likelihood - Σ (w - mu)² / (2 sigma2). The model is any object that implements
the `LikelihoodModel` protocol, and `GaussianPrior` holds mu and sigma2.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.fitting.bfgs import minimize_bfgs
from fstphon.learning.fitting.line_search import ObjectiveEvaluation


class ModelCounts(NamedTuple):
    """A model's log likelihood and violation counts. The gradient of the former is `expected - observed`.

    Attributes:
        log_likelihood: The log likelihood of the model's data.
        observed: The violations in the data, with shape [weight].
        expected: The violations that the model expects, with shape [weight].
        magnitude: The total magnitude of the terms of `log_likelihood`, which determines its rounding error.
    """

    log_likelihood: float
    observed: np.ndarray
    expected: np.ndarray
    magnitude: float


class LikelihoodModel(Protocol):
    """A data set with a model in which each violation multiplies an unnormalized probability by exp(-w)."""

    def compute_counts(self, weights: np.ndarray) -> ModelCounts:
        """Compute the log likelihood and the counts at `weights`. This may raise `UnderflowError`."""

    def compute_covariance(self, weights: np.ndarray) -> np.ndarray:
        """Compute the covariance of the counts, which is the Hessian of the negative log likelihood.

        Fitting does not call this. Standard errors and model evidence do.
        """


class GaussianPrior(NamedTuple):
    """The mean, variance and lower bound of each weight, as arrays with shape [weight]."""

    mu: np.ndarray
    sigma2: np.ndarray
    lower_bounds: np.ndarray

    def select_weights(self, keep_mask: np.ndarray) -> "GaussianPrior":
        """Return the prior on the weights for which `keep_mask` is true."""
        return GaussianPrior(self.mu[keep_mask], self.sigma2[keep_mask], self.lower_bounds[keep_mask])

    def compute_penalty(self, weights: np.ndarray) -> float:
        """Compute the negative log density, without its normalizing constant."""
        return float((weights - self.mu) ** 2 @ (0.5 / self.sigma2))

    def compute_gradient(self, weights: np.ndarray) -> np.ndarray:
        """Compute the gradient of the penalty."""
        return (weights - self.mu) / self.sigma2

    def compute_scale(self, expected: np.ndarray) -> np.ndarray:
        """Approximate the square root of the Hessian's diagonal, taking a count's variance to be its mean."""
        return np.sqrt(np.abs(expected) + 1 / self.sigma2)


class FitResult(NamedTuple):
    """The result of `fit_weights`.

    Attributes:
        weights: The optimal weights.
        counts: The model's counts at those weights.
        inverse_hessian: The optimizer's estimate, in units of `GaussianPrior.compute_scale`. It is for
            warm-starting another fit, and is not accurate enough for standard errors.
    """

    weights: np.ndarray
    counts: ModelCounts
    inverse_hessian: np.ndarray


@dataclass(frozen=True, eq=False)
class PartiallyFixedModel:
    """A `LikelihoodModel` over a subset of the weights of another model.

    Attributes:
        model: The full model.
        weights: The full weight vector, which supplies the values of the fixed weights.
        free_mask: A mask that is true for the weights that may vary.
    """

    model: LikelihoodModel
    weights: np.ndarray
    free_mask: np.ndarray

    def expand_weights(self, free_weights: np.ndarray) -> np.ndarray:
        """Return the full weight vector, with `free_weights` at the indices that may vary."""
        weights = self.weights.copy()
        weights[self.free_mask] = free_weights
        return weights

    def compute_counts(self, weights: np.ndarray) -> ModelCounts:
        counts = self.model.compute_counts(self.expand_weights(weights))
        observed = counts.observed[self.free_mask]
        expected = counts.expected[self.free_mask]
        return counts._replace(observed=observed, expected=expected)

    def compute_covariance(self, weights: np.ndarray) -> np.ndarray:
        covariance = self.model.compute_covariance(self.expand_weights(weights))
        return covariance[np.ix_(self.free_mask, self.free_mask)]


def fit_weights(
    model: LikelihoodModel,
    prior: GaussianPrior,
    start: np.ndarray,
    inverse_hessian: np.ndarray | None = None,
    tolerance: float = HYPERPARAMETERS.gradient_tolerance,
) -> FitResult:
    """Find the weights that maximize the posterior.

    Args:
        model: The likelihood. If it is not log-concave, use `fit_multistart` instead.
        prior: The prior and the lower bounds.
        start: The initial weights, which are raised to the bounds if necessary.
        inverse_hessian: An estimate from an earlier `FitResult`. The default is the identity matrix.
        tolerance: The gradient tolerance of `minimize_bfgs`.
    """
    counts: ModelCounts

    def evaluate_objective(weights: np.ndarray) -> ObjectiveEvaluation:
        nonlocal counts
        counts = model.compute_counts(weights)
        penalty = prior.compute_penalty(weights)
        return ObjectiveEvaluation(
            weights=weights,
            value=penalty - counts.log_likelihood,
            magnitude=counts.magnitude + penalty,
            gradient=counts.observed - counts.expected + prior.compute_gradient(weights),
            scale=prior.compute_scale(counts.expected),
        )

    if inverse_hessian is None:
        inverse_hessian = np.eye(len(start))
    feasible_start = np.maximum(start, prior.lower_bounds)
    optimum, inverse_hessian = minimize_bfgs(
        evaluate_objective, feasible_start, prior.lower_bounds, inverse_hessian, tolerance
    )
    # The optimum is the last point that was evaluated, so `counts` belongs to it.
    return FitResult(optimum.weights, counts, inverse_hessian)


def restrict_inverse_hessian(inverse_hessian: np.ndarray, keep_mask: np.ndarray) -> np.ndarray:
    """Return the inverse of the Hessian's submatrix at `keep_mask`, as a Schur complement of its inverse."""
    dropped_rows = inverse_hessian[~keep_mask]
    cross_block = dropped_rows[:, keep_mask]
    restricted = inverse_hessian.compress(keep_mask, 0).compress(keep_mask, 1)
    restricted -= cross_block.T @ np.linalg.solve(dropped_rows[:, ~keep_mask], cross_block)
    return restricted

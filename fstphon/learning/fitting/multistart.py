"""Fitting a model whose log likelihood is not concave, and so may have several maxima: `fit_multistart`."""

from collections.abc import Iterable, Sequence

import numpy as np

from fstphon.core.errors import UnderflowError, log
from fstphon.learning.fitting.weight_fitting import FitResult, GaussianPrior, LikelihoodModel, fit_weights

# Two optima are the same if the loss between them varies by less than this many nats.
SAME_OPTIMUM_TOLERANCE = 1e-3
# Initial weights are clipped to within this many standard deviations of the prior mean.
MAX_START_DEVIATIONS = 100
# The options of scipy's L-BFGS-B.
LBFGSB_HISTORY_SIZE = 50
LBFGSB_TOLERANCE = 1e-12


def fit_multistart(
    model: LikelihoodModel, prior: GaussianPrior, starts: Iterable[np.ndarray], data_label: str = ""
) -> FitResult:
    """Fit the model from each of `starts`, and return the fit with the highest posterior.

    Args:
        model: The likelihood.
        prior: The prior and the lower bounds.
        starts: The initial weight vectors.
        data_label: A plural noun for the data, such as "tableaux". Unless it is empty, a warning is logged
            if the starts lead to different maxima.
    """
    max_deviation = MAX_START_DEVIATIONS * np.sqrt(prior.sigma2)
    clipped_starts = np.clip(list(starts), prior.mu - max_deviation, prior.mu + max_deviation)
    losses = [_Loss(model, prior, start) for start in np.maximum(clipped_starts, prior.lower_bounds)]
    # `fit_weights` never lengthens a step, so it can stall where the log likelihood is convex. L-BFGS-B
    # passes such regions, and `fit_weights` then refines only the last digits.
    fits = [fit_weights(model, prior, loss.minimize_approximately()) for loss in losses]

    loss = losses[-1]  # they are all equal wherever the model can be evaluated
    best_fit, *other_fits = sorted(fits, key=lambda fit: loss.compute_value(fit.weights))
    if data_label:
        _warn_if_multimodal(loss, best_fit, other_fits, data_label)
    return best_fit


class _Loss:
    """The negative log posterior, with a finite value even where the model cannot be evaluated."""

    def __init__(self, model: LikelihoodModel, prior: GaussianPrior, start: np.ndarray) -> None:
        self._model = model
        self._prior = prior
        self._start = start

    def compute_value_and_gradient(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        try:
            with np.errstate(over="raise", invalid="raise"):
                counts = self._model.compute_counts(weights)
        except (UnderflowError, FloatingPointError):
            # A value above the initial one makes L-BFGS-B backtrack, whereas infinity would end its search.
            initial_counts = self._model.compute_counts(self._start)
            initial_value = self._prior.compute_penalty(self._start) - initial_counts.log_likelihood
            return 2 * initial_value, np.zeros(len(weights))
        gradient = counts.observed - counts.expected + self._prior.compute_gradient(weights)
        return self._prior.compute_penalty(weights) - counts.log_likelihood, gradient

    def compute_value(self, weights: np.ndarray) -> float:
        value, _ = self.compute_value_and_gradient(weights)
        return value

    def minimize_approximately(self) -> np.ndarray:
        """Return the weights that scipy's L-BFGS-B reaches from the start."""
        from scipy.optimize import Bounds, minimize

        # A weight with a narrow prior must take small steps, or its gradient would displace the others.
        unit = np.sqrt(np.minimum(self._prior.sigma2, 1))

        def evaluate_scaled(scaled_weights: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.compute_value_and_gradient(scaled_weights * unit)
            return value, gradient * unit

        result = minimize(
            evaluate_scaled,
            self._start / unit,
            jac=True,
            bounds=Bounds(self._prior.lower_bounds / unit),
            options={"maxcor": LBFGSB_HISTORY_SIZE},
            tol=LBFGSB_TOLERANCE,
        )
        return result.x * unit


def _warn_if_multimodal(
    loss: _Loss, best_fit: FitResult, other_fits: Sequence[FitResult], data_label: str
) -> None:
    for other_fit in other_fits:
        # Two optima may have the same loss, and then only a higher loss between them distinguishes them.
        path = np.linspace(best_fit.weights, other_fit.weights, 3)
        best_loss, midpoint_loss, other_loss = map(loss.compute_value, path)
        if max(midpoint_loss, other_loss) > best_loss + SAME_OPTIMUM_TOLERANCE:
            log.warning(
                f"These {data_label} have more than one analysis. Kept the best that was found, whose log "
                f"posterior is higher by {other_loss - best_loss:.3f} than the next's."
            )
            return

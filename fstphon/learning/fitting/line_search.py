"""The backtracking line search that both optimizers use, and the interface of their objective function."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fstphon.core.errors import ConvergenceError, UnderflowError
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.core.messages import Parameter

# The rounding error of a sum, relative to the magnitude of its terms.
RELATIVE_ROUNDING_ERROR = 1e-13
MAX_LINE_SEARCH_TRIALS = 60
# The Armijo condition: a step must achieve this proportion of the decrease that the initial slope predicts.
SUFFICIENT_DECREASE = 1e-4
# The approximate Wolfe condition (Hager & Zhang 2005): the slope at the end of a step may be positive, but
# at most this proportion of the initial slope's magnitude.
MAX_FINAL_SLOPE_RATIO = 0.8
# A rejected step size is multiplied by a factor in this range.
MIN_BACKTRACKING_FACTOR = 0.1
MAX_BACKTRACKING_FACTOR = 0.7


class ObjectiveEvaluation(NamedTuple):
    """An objective function and its gradient at one point.

    Attributes:
        weights: The point, with shape [weight].
        value: The value to be minimized.
        magnitude: The total magnitude of the terms of `value`, which determines its rounding error.
        gradient: The gradient, with shape [weight].
        scale: An approximation to the square root of the Hessian's diagonal, with shape [weight].
    """

    weights: np.ndarray
    value: float
    magnitude: float
    gradient: np.ndarray
    scale: np.ndarray


# A function from weights to their evaluation. It may raise `UnderflowError`.
Objective = Callable[[np.ndarray], ObjectiveEvaluation]


def denoise_gradient(point: ObjectiveEvaluation) -> np.ndarray:
    """Return the gradient with each component shrunk toward zero by its rounding error.

    Otherwise, steps that follow the rounding error of a huge count would disturb the weights of small counts.
    """
    rounding_error = RELATIVE_ROUNDING_ERROR * point.scale**2
    return point.gradient - np.clip(point.gradient, -rounding_error, rounding_error)


def run_line_search(
    evaluate: Objective, point: ObjectiveEvaluation, target: np.ndarray
) -> ObjectiveEvaluation:
    """Backtrack from the weights `target` toward `point`, and return the first acceptable evaluation.

    Raises:
        ConvergenceError: If no trial step is acceptable.
    """
    direction = target - point.weights
    initial_slope = denoise_gradient(point) @ direction
    max_step = HYPERPARAMETERS.max_weight_step
    step_size = max_step / max(max_step, direction.max(), -direction.min())

    for _ in range(MAX_LINE_SEARCH_TRIALS):
        try:
            # A full step uses `target` itself, so that weights land exactly on their bounds.
            trial = evaluate(target if step_size == 1 else point.weights + step_size * direction)
        except UnderflowError:
            step_size *= MIN_BACKTRACKING_FACTOR
            continue

        if trial.value < point.value + SUFFICIENT_DECREASE * step_size * initial_slope:
            return trial
        # Near the optimum, values differ by less than their rounding error, and only slopes are informative.
        trial_slope = denoise_gradient(trial) @ direction
        is_no_worse = trial.value <= point.value + RELATIVE_ROUNDING_ERROR * point.magnitude
        if is_no_worse and trial_slope <= -MAX_FINAL_SLOPE_RATIO * initial_slope:
            return trial

        if trial_slope > initial_slope:
            secant_root = initial_slope / (initial_slope - trial_slope)
            step_size *= np.clip(secant_root, MIN_BACKTRACKING_FACTOR, MAX_BACKTRACKING_FACTOR)
        else:
            step_size *= MIN_BACKTRACKING_FACTOR
    raise ConvergenceError(
        "the weights did not converge: no step improves them", hint="try a smaller " + Parameter("sigma2")
    )

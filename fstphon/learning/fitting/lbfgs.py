"""Preconditioned L-BFGS with an active set, for a smooth convex function of very many weights.

The entry point is `minimize_lbfgs`. It fits tables of n-grams, which are too large for a dense Hessian.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fstphon.compiled.jit import jit
from fstphon.core.errors import ConvergenceError
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.fitting.bfgs import MAX_ITERATIONS
from fstphon.learning.fitting.line_search import Objective, ObjectiveEvaluation, run_line_search

# A function of (point, free_mask, vector) that multiplies `vector` by an approximate inverse Hessian at
# `point`. `free_mask` is false for the weights that are fixed at their bounds.
Preconditioner = Callable[[ObjectiveEvaluation, np.ndarray, np.ndarray], np.ndarray]
SquaredNorm = Callable[[np.ndarray], float]


class _CurvaturePair(NamedTuple):
    """The change s in the weights and the change y in the gradient over one iteration."""

    weight_change: np.ndarray
    gradient_change: np.ndarray
    s_dot_y: float


def minimize_lbfgs(
    evaluate: Objective,
    start: np.ndarray,
    lower_bounds: np.ndarray,
    preconditioner: Preconditioner,
    tolerance: float,
    history_size: int = HYPERPARAMETERS.lbfgs_window_size,
    estimate_squared_norm: SquaredNorm | None = None,
) -> ObjectiveEvaluation:
    """Minimize `evaluate` subject to `weights >= lower_bounds`, and return the evaluation at the minimum.

    Args:
        evaluate: The objective function.
        start: The initial weights, which must be within the bounds, with shape [weight].
        lower_bounds: The bounds, with shape [weight]. They may be -inf.
        preconditioner: The initial approximation to the inverse Hessian in each iteration.
        tolerance: The fit has converged when the last `HYPERPARAMETERS.lbfgs_window_size` iterations that
            were not shortened by a bound lowered the value by less than this in total.
        history_size: The number of curvature pairs to store.
        estimate_squared_norm: A cheap estimate of v · preconditioner(v), which only scales the steps. Without
            it, each iteration calls `preconditioner` a second time.

    Raises:
        ConvergenceError: If the line search fails, or `MAX_ITERATIONS` is reached.
    """
    window_size = HYPERPARAMETERS.lbfgs_window_size
    bounded_indices = np.flatnonzero(np.isfinite(lower_bounds))
    history: deque[_CurvaturePair] = deque(maxlen=history_size)
    point = evaluate(start)
    values = [point.value]

    for _ in range(MAX_ITERATIONS):
        indices_at_bound = bounded_indices[point.weights[bounded_indices] <= lower_bounds[bounded_indices]]
        direction = _compute_feasible_direction(
            point, indices_at_bound, history, preconditioner, estimate_squared_norm
        )
        rounding_error = np.finfo(float).eps * point.magnitude
        slope = point.gradient @ direction
        if not slope < -rounding_error:
            return point

        # Stop the step at the first bound that it reaches.
        decreasing_indices = bounded_indices[direction[bounded_indices] < 0]
        max_step_sizes = (lower_bounds - point.weights)[decreasing_indices] / direction[decreasing_indices]
        step_size = max_step_sizes.min(initial=1.0)
        target = point.weights + step_size * direction
        blocking_indices = decreasing_indices[max_step_sizes <= step_size]
        target[blocking_indices] = lower_bounds[blocking_indices]
        if step_size * slope >= -rounding_error:
            # A weight is within rounding error of its bound, so a line search could detect no decrease.
            point = evaluate(target)
            continue
        next_point = run_line_search(evaluate, point, target)

        weight_change = next_point.weights - point.weights
        gradient_change = next_point.gradient - point.gradient
        s_dot_y = weight_change @ gradient_change
        if s_dot_y > 0:
            history.append(_CurvaturePair(weight_change, gradient_change, s_dot_y))
        point = next_point

        if step_size == 1:
            values.append(point.value)
        if len(values) > window_size and values[-window_size - 1] - values[-1] < tolerance:
            return point
    raise ConvergenceError(f"the background did not converge in {MAX_ITERATIONS:,} steps")


def _compute_feasible_direction(
    point: ObjectiveEvaluation,
    indices_at_bound: np.ndarray,
    history: Sequence[_CurvaturePair],
    preconditioner: Preconditioner,
    estimate_squared_norm: SquaredNorm | None,
) -> np.ndarray:
    """Return a search direction that decreases none of the weights at `indices_at_bound`."""
    free_mask = np.ones(len(point.weights), bool)
    free_mask[indices_at_bound] = point.gradient[indices_at_bound] < 0
    while True:
        direction = _run_two_loop_recursion(point, free_mask, history, preconditioner, estimate_squared_norm)
        infeasible_indices = indices_at_bound[direction[indices_at_bound] < 0]
        if not len(infeasible_indices):
            return direction
        free_mask[infeasible_indices] = False


def _run_two_loop_recursion(
    point: ObjectiveEvaluation,
    free_mask: np.ndarray,
    history: Sequence[_CurvaturePair],
    preconditioner: Preconditioner,
    estimate_squared_norm: SquaredNorm | None,
) -> np.ndarray:
    """Return the quasi-Newton direction for the free weights (Nocedal & Wright 2006, algorithm 7.4)."""
    gradient = point.gradient * free_mask
    coefficients = []
    for pair in reversed(history):
        coefficient = pair.weight_change @ gradient / pair.s_dot_y
        _add_scaled(gradient, -coefficient, pair.gradient_change)
        coefficients.append(coefficient)

    gradient *= free_mask
    direction = preconditioner(point, free_mask, gradient)
    if history:
        # Scale the preconditioner to match the curvature along the latest step.
        _, y, s_dot_y = history[-1]
        if estimate_squared_norm:
            y_dot_hy = estimate_squared_norm(y)
        else:
            y_dot_hy = y @ preconditioner(point, free_mask, y * free_mask)
        if y_dot_hy:
            direction *= s_dot_y / y_dot_hy

    for pair, coefficient in zip(history, reversed(coefficients)):
        correction = coefficient - pair.gradient_change @ direction / pair.s_dot_y
        _add_scaled(direction, correction, pair.weight_change)
    direction *= free_mask
    return -direction


@jit
def _add_scaled(target: np.ndarray, factor: float, vector: np.ndarray) -> None:
    """Add `factor * vector` to `target`. numpy would take twice as long, for a temporary array."""
    for index in range(len(target)):
        target[index] += factor * vector[index]

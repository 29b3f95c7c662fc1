"""BFGS with an active set, for a smooth convex function of weights that have lower bounds.

The entry point is `minimize_bfgs`. It is used instead of scipy's L-BFGS-B for two reasons. Induction refits
after every step, and L-BFGS-B cannot be warm-started with the curvature from the previous fit. L-BFGS-B also
measures progress by the function's value, whose rounding error hides the last digits of the weights; this
optimizer measures it by the gradient.

Each weight is multiplied by its `ObjectiveEvaluation.scale`, so that the Hessian's diagonal is about 1.
"""

import numpy as np

from fstphon.core.errors import ConvergenceError
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.core.messages import Parameter
from fstphon.learning.fitting.line_search import (
    Objective,
    ObjectiveEvaluation,
    denoise_gradient,
    run_line_search,
)

MAX_ITERATIONS = 5_000
# This many rank-two updates are accumulated before they are added to the dense inverse Hessian.
UPDATE_BATCH_SIZE = 20
# The inverse Hessian H is reset unless s·y exceeds this multiple of y·Hy.
MIN_CURVATURE_RATIO = 1e-12


def minimize_bfgs(
    evaluate: Objective,
    start: np.ndarray,
    lower_bounds: np.ndarray,
    inverse_hessian: np.ndarray,
    tolerance: float = HYPERPARAMETERS.gradient_tolerance,
) -> tuple[ObjectiveEvaluation, np.ndarray]:
    """Minimize `evaluate` subject to `weights >= lower_bounds`.

    Args:
        evaluate: The objective function.
        start: The initial weights, which must be within the bounds, with shape [weight].
        lower_bounds: The bounds, with shape [weight]. They may be -inf.
        inverse_hessian: An estimate of the inverse of Hessian / outer(scale, scale).
        tolerance: The largest component of the scaled, projected gradient that counts as converged.

    Returns:
        The evaluation at the minimum, which is the last one made, and an improved `inverse_hessian`. That
        omits the updates from the last iterations: a later fit that stops early would inherit their rounding
        error, magnified a million times, and different processors would learn different grammars.

    Raises:
        ConvergenceError: If the line search fails, or `MAX_ITERATIONS` is reached.
    """
    point = evaluate(start)
    estimate = _InverseHessian(inverse_hessian)
    reliable_estimate = None
    min_reliable_gradient = max(HYPERPARAMETERS.min_trusted_gradient, tolerance)

    for _ in range(MAX_ITERATIONS):
        gradient = denoise_gradient(point) / point.scale
        # A weight at its bound is optimal unless the gradient would raise it.
        gradient_norm = np.where(point.weights > lower_bounds, np.abs(gradient), -gradient).max(initial=0.0)
        if reliable_estimate is None and gradient_norm <= min_reliable_gradient:
            reliable_estimate = estimate.flush_updates()
        if reliable_estimate is not None and gradient_norm <= tolerance:
            return point, reliable_estimate

        min_step = (lower_bounds - point.weights) * point.scale
        step = _compute_bounded_step(estimate, gradient, min_step)
        target = np.where(step <= min_step, lower_bounds, point.weights + step / point.scale)
        next_point = run_line_search(evaluate, point, target)

        mean_scale = np.sqrt(point.scale * next_point.scale)
        weight_change = (next_point.weights - point.weights) * mean_scale
        gradient_change = (next_point.gradient - point.gradient) / mean_scale
        estimate.apply_update(weight_change, gradient_change)
        point = next_point
    raise ConvergenceError(
        f"the weights did not converge in {MAX_ITERATIONS:,} steps",
        hint="try a smaller " + Parameter("sigma2"),
    )


class _InverseHessian:
    """The BFGS estimate H of the inverse Hessian, stored as `dense + left.T @ right`.

    Each update appends two rows to `left` and `right`. They are added to `dense` only in batches, because
    rewriting a large matrix is slow.
    """

    def __init__(self, matrix: np.ndarray) -> None:
        self._dense = matrix
        self._left, self._right = np.empty((2, 2 * UPDATE_BATCH_SIZE, len(matrix)))
        self._rank = 0  # the number of rows of `left` and `right` that are in use

    def multiply_vector(self, vector: np.ndarray) -> np.ndarray:
        return self._dense @ vector + (self._right[: self._rank] @ vector) @ self._left[: self._rank]

    def get_rows(self, row_mask: np.ndarray) -> np.ndarray:
        return self._dense[row_mask] + self._left[: self._rank, row_mask].T @ self._right[: self._rank]

    def flush_updates(self) -> np.ndarray:
        """Add the pending updates to the dense matrix and return it. Earlier results are not modified."""
        if self._rank:
            pending = self._left[: self._rank].T @ self._right[: self._rank]
            self._dense = np.add(pending, self._dense, out=pending)
            self._rank = 0
        return self._dense

    def apply_update(self, weight_change: np.ndarray, gradient_change: np.ndarray) -> None:
        """Apply the BFGS update for a change s in the weights and a change y in the gradient.

        The update is s v' + v s', where v = ((1 + y·Hy / s·y) s / 2 - Hy) / s·y.
        """
        h_times_y = self.multiply_vector(gradient_change)
        s_dot_y = weight_change @ gradient_change
        y_dot_hy = gradient_change @ h_times_y
        if not s_dot_y > MIN_CURVATURE_RATIO * y_dot_hy > 0:
            # Rounding error has destroyed positive definiteness.
            self._dense = np.eye(len(weight_change))
            self._rank = 0
            return

        if self._rank == len(self._left):
            self.flush_updates()
        v = ((1 + y_dot_hy / s_dot_y) * weight_change / 2 - h_times_y) / s_dot_y
        self._left[self._rank : self._rank + 2] = (weight_change, v)
        self._right[self._rank : self._rank + 2] = (v, weight_change)
        self._rank += 2


def _compute_bounded_step(
    inverse_hessian: _InverseHessian, gradient: np.ndarray, min_step: np.ndarray
) -> np.ndarray:
    """Descend the quadratic model subject to `step >= min_step`, fixing weights that reach their bounds."""
    step = np.zeros(len(gradient))
    newton_step = -inverse_hessian.multiply_vector(gradient)
    active_mask = (min_step == 0) & (gradient >= 0)
    while True:
        # Minimize the model with the active weights fixed at their bounds, by Lagrange multipliers.
        target = newton_step.copy()
        if active_mask.any():
            rows = inverse_hessian.get_rows(active_mask)
            multipliers = np.linalg.solve(rows[:, active_mask], (min_step - newton_step)[active_mask])
            target += multipliers @ rows
        target[active_mask] = min_step[active_mask]

        infeasible_indices = np.flatnonzero(target < min_step)
        if not len(infeasible_indices):
            return target

        # Advance to the first bound on the way to the target, and make it active.
        step_sizes = (min_step - step)[infeasible_indices] / (target - step)[infeasible_indices]
        step += step_sizes.min() * (target - step)
        active_mask[infeasible_indices[step_sizes.argmin()]] = True

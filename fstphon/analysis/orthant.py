"""Integrate the exponential of a concave quadratic over the positive orthant, w >= 0.

The entry point is `compute_log_orthant_ratio`. The integral is a Gaussian orthant probability, often far in
the tail, and is estimated by importance sampling. Each coordinate is drawn in turn from its truncated
conditional distribution (Genz 1992), with the mean shifted so that the importance weights are nearly equal
(the minimax tilting of Botev 2017). The draws are Sobol points, so the result is deterministic.
"""

import numpy as np
from scipy import optimize, special
from scipy.stats import qmc

SOBOL_POINT_COUNT = 2**11


def compute_log_orthant_ratio(mode: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> float:
    """Compute the log ratio of a bounded Gaussian integral to Laplace's unbounded one.

    With d = w - mode, g = gradient and H = hessian, the result is

        log ∫[w >= 0] exp(g·d - d·H·d / 2) dw  -  log ∫ exp(-d·H·d / 2) dw

    Args:
        mode: [weight] The maximum of the log posterior over w >= 0.
        gradient: [weight] The gradient of the log posterior at `mode`.
        hessian: [weight, weight] The Hessian of the negative log posterior at `mode`.
    """
    if not len(mode):
        return 0.0
    covariance = np.linalg.inv(hessian)
    newton_step = covariance @ gradient
    standard_deviations = np.sqrt(covariance.diagonal())

    # Sampling the most tightly bounded coordinates first reduces the variance of the estimate.
    order = np.lexsort((gradient * standard_deviations, mode / standard_deviations))
    cholesky = np.linalg.cholesky(covariance[np.ix_(order, order)])
    lower_bounds = -(mode + newton_step)[order] / cholesky.diagonal()
    unit_cholesky = cholesky / cholesky.diagonal()[:, None]
    return float(gradient @ newton_step / 2 + _estimate_log_probability(unit_cholesky, lower_bounds))


def _estimate_log_probability(unit_cholesky: np.ndarray, lower_bounds: np.ndarray) -> float:
    """Estimate log P(L z >= lower_bounds) for standard normal z and a unit lower triangular L."""
    sobol_points = qmc.Sobol(len(lower_bounds), scramble=False).random(SOBOL_POINT_COUNT).T
    log_uniforms = np.log(sobol_points + 0.5 / SOBOL_POINT_COUNT)  # The offset avoids log 0.

    samples = np.empty_like(log_uniforms)  # [coordinate, point]
    log_weights = np.zeros(SOBOL_POINT_COUNT)
    for i, shift in enumerate(_compute_tilting_shifts(unit_cholesky, lower_bounds)):
        log_feasible_mass = special.log_ndtr(shift + unit_cholesky[i, :i] @ samples[:i] - lower_bounds[i])
        samples[i] = shift - special.ndtri_exp(log_feasible_mass + log_uniforms[i])
        log_weights += log_feasible_mass + shift * (shift / 2 - samples[i])
    return float(special.logsumexp(log_weights) - np.log(SOBOL_POINT_COUNT))


def _compute_tilting_shifts(unit_cholesky: np.ndarray, lower_bounds: np.ndarray) -> np.ndarray:
    """Return the mean shift of each coordinate at Botev's saddle point.

    The unknowns are the truncation points t: the distance of each bound above the mean of its shifted draw.
    With m(t) as the truncated mean, they solve t + (L L' - I) m(t) = lower_bounds.
    """
    identity = np.eye(len(lower_bounds))
    coupling = unit_cholesky @ unit_cholesky.T - identity

    def compute_residual_and_jacobian(truncation_points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = _compute_truncated_means(truncation_points)
        mean_derivatives = means * (means - truncation_points)
        return truncation_points + coupling @ means - lower_bounds, identity + coupling * mean_derivatives

    solution = optimize.root(compute_residual_and_jacobian, lower_bounds, jac=True, method="lm")
    return (unit_cholesky - identity).T @ _compute_truncated_means(solution.x)


def _compute_truncated_means(truncation_points: np.ndarray) -> np.ndarray:
    """Return E[z | z >= t] for standard normal z and each t: the inverse Mills ratio."""
    return np.sqrt(2 / np.pi) / special.erfcx(truncation_points / np.sqrt(2))

"""Tests of the Gaussian orthant integral, against numerical quadrature."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from fstphon.analysis.orthant import compute_log_orthant_ratio


def integrate_by_quadrature(mode, gradient, hessian):
    """Compute the log orthant ratio by Gauss-Legendre quadrature over a box that contains all the mass."""
    nodes, node_weights = special.roots_legendre(120)
    standard_deviations = np.sqrt(np.linalg.inv(hessian).diagonal())
    # The box ends at 9 standard deviations, or where the linear term alone has fallen by 40 nats.
    upper_limits = mode + np.minimum(9 * standard_deviations, 40 / (1e-9 - gradient))
    axes = [(nodes + 1) * limit / 2 for limit in upper_limits]
    offsets = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1) - mode

    integral = np.exp(offsets @ gradient - ((offsets @ hessian) * offsets).sum(axis=-1) / 2)
    for limit in upper_limits:
        integral = integral @ node_weights * limit / 2
    _, log_determinant = np.linalg.slogdet(hessian)
    log_laplace_integral = len(mode) / 2 * np.log(2 * np.pi) - log_determinant / 2
    return np.log(integral) - log_laplace_integral


@pytest.mark.parametrize("seed", range(24))
def test_log_ratio_matches_quadrature(seed):
    random = np.random.default_rng(seed)
    dimension = 1 + seed % 3
    factor = random.normal(size=(dimension, dimension))
    hessian = factor @ factor.T + 0.2 * np.eye(dimension)
    # At a constrained optimum, each weight is either zero with a negative gradient, or has a zero gradient.
    is_at_bound = random.random(dimension) < 0.6
    mode = np.where(is_at_bound, 0, random.exponential(size=dimension))
    gradient = np.where(is_at_bound, -(10 ** random.uniform(-1, 2.5, dimension)), 0)

    expected = integrate_by_quadrature(mode, gradient, hessian)
    assert compute_log_orthant_ratio(mode, gradient, hessian) == pytest.approx(expected, abs=2e-3)


def test_log_ratio_is_accurate_and_deterministic_for_many_correlated_weights():
    """The weights share one normal factor, as margins do. Conditioning on it leaves a single integral."""
    dimension = 60
    conditional_sd = 0.1
    covariance = conditional_sd**2 * np.eye(dimension) + 1
    hessian = np.linalg.inv(covariance)
    mode = np.linspace(0, 2, dimension)
    gradient = np.append(-5.0, np.zeros(dimension - 1))
    mean = mode + covariance @ gradient

    def compute_integrand(factor):
        return stats.norm.pdf(factor) * stats.norm.cdf((mean + factor) / conditional_sd).prod()

    orthant_probability, _ = integrate.quad(compute_integrand, 3, 12, epsabs=0)
    expected = np.log(orthant_probability) + gradient @ covariance @ gradient / 2

    actual = compute_log_orthant_ratio(mode, gradient, hessian)
    assert actual == pytest.approx(expected, abs=0.02)
    assert compute_log_orthant_ratio(mode, gradient, hessian) == actual

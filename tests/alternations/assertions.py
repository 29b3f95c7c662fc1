"""Numerical checks of likelihood models and of their optima."""

import numpy as np
import pytest

FINITE_DIFFERENCE_STEP = 1e-5


def compute_log_posterior(model, prior, weights):
    return model.compute_counts(weights).log_likelihood - prior.compute_penalty(weights)


def compute_best_nearby_log_posterior(model, prior, weights, rng, sample_count):
    """Return the highest log posterior among small random perturbations of `weights`."""
    perturbations = 0.01 * rng.normal(size=(sample_count, len(weights)))
    points = np.maximum(weights + perturbations, 0)
    # If all the weights are 0, clipping to that bound can reproduce them, which is not a perturbation.
    distinct_points = [point for point in points if not np.allclose(point, weights)]
    return max(compute_log_posterior(model, prior, point) for point in distinct_points)


def compute_central_differences(function, weights):
    """Approximate the derivative of `function` with respect to each weight."""
    steps = FINITE_DIFFERENCE_STEP * np.eye(len(weights))
    differences = [function(weights + step) - function(weights - step) for step in steps]
    return np.array(differences) / (2 * FINITE_DIFFERENCE_STEP)


def assert_derivatives_match_finite_differences(model, weights):
    def compute_log_likelihood(point):
        return model.compute_counts(point).log_likelihood

    def compute_gradient(point):
        counts = model.compute_counts(point)
        return counts.expected - counts.observed

    expected_gradient = compute_central_differences(compute_log_likelihood, weights)
    assert compute_gradient(weights) == pytest.approx(expected_gradient, abs=1e-5)
    expected_hessian = compute_central_differences(compute_gradient, weights)
    assert model.compute_covariance(weights) == pytest.approx(-expected_hessian, abs=1e-5)


def assert_weight_is_optimal(weight, gradient, tolerance):
    """Check the Karush-Kuhn-Tucker condition on the log posterior's `gradient`, for a bound of weight ≥ 0."""
    if weight == 0:
        assert gradient <= tolerance
    else:
        assert gradient == pytest.approx(0, abs=tolerance)

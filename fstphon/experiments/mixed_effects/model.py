"""Regress single trials on predictors, with crossed random effects of participants and items.

`MixedModel` fits a regression to `Trials`, and `estimate_reliability` measures how consistent ratings are.
"""

from typing import Any

import numpy as np
from scipy.optimize import linprog

from fstphon.core.errors import FstphonError, require
from fstphon.core.messages import Parameter
from fstphon.core.table import Table
from fstphon.experiments.mixed_effects.likelihood import (
    LikelihoodEvaluation,
    MixedLikelihood,
    RandomEffectTerm,
)

# The optimizer only approaches a variance of zero, so entries of L up to this size are reported as zero.
ZERO_FACTOR_TOLERANCE = 1e-4
# The total margin above which the responses count as separated.
SEPARATION_TOLERANCE = 1e-6


class Trials:
    """The responses of an experiment. A trial is one participant's response to one item.

    Attributes:
        participant_indices: [trial] The participants, numbered consecutively from 0.
        item_indices: [trial] The items, numbered likewise.
        responses: [trial] The responses.
        participant_count: The number of distinct participants.
        item_count: The number of distinct items.
    """

    def __init__(self, participants: np.ndarray, items: np.ndarray, responses: np.ndarray) -> None:
        participant_labels, self.participant_indices = np.unique(participants, return_inverse=True)
        item_labels, self.item_indices = np.unique(items, return_inverse=True)
        self.responses = responses
        self.participant_count = len(participant_labels)
        self.item_count = len(item_labels)
        require(self.participant_count > 1, "a mixed model needs ratings from at least two participants")
        require(
            len(responses) > max(self.participant_count, self.item_count),
            "a mixed model needs repeats: several ratings of an item, and several by a participant",
        )


class MixedModel:
    """A `RegressionModel` for `responses ~ design + (1 + slope | participant) + (1 | item)`.

    A linear model is fitted by REML, as in lmer, and a logistic model by maximum likelihood, as in glmer. The
    degrees of freedom of both are based on REML, since maximum likelihood ignores those that the fixed
    effects use.

    Attributes:
        estimates: [term] The fixed effects, in the units of the design and the responses.
        covariance: [term, term] The covariance of the estimates.
    """

    def __init__(
        self, design: np.ndarray, trials: Trials, logistic: bool, slope: np.ndarray | None = None
    ) -> None:
        """Fit the model.

        Args:
            design: [trial, term] The design matrix of the fixed effects, with the intercept first.
            trials: The responses. In a logistic model, the higher of their two values means yes.
            logistic: Whether the model is logistic instead of linear.
            slope: [trial] The predictor whose slope varies by participant, or None for intercepts only.
        """
        _require_identifiable_model(design, trials, logistic, slope)

        # The optimizer works best on uncorrelated values near 1, so the fit is on standardized data.
        self._is_logistic = logistic
        if logistic:
            self._response_scale = 1.0
            self._responses = (trials.responses == trials.responses.max()).astype(float)
        else:
            self._response_scale = float(trials.responses.std())
            self._responses = trials.responses / self._response_scale
        self._design, self._fixed_effect_transform = _orthogonalize_design(design)
        participant_design = design[:, :1] if slope is None else np.column_stack([design[:, 0], slope])
        participant_values, self._participant_effect_transform = _orthogonalize_design(participant_design)

        item_term = RandomEffectTerm(trials.item_indices, self._design[:1])
        participant_term = RandomEffectTerm(trials.participant_indices, participant_values)
        self._has_items_first = item_term.effect_count >= participant_term.effect_count
        self._terms = (
            [item_term, participant_term] if self._has_items_first else [participant_term, item_term]
        )

        reml_likelihood = MixedLikelihood(self._terms, self._design, self._responses, logistic, reml=True)
        self._reml_optimum = reml_likelihood.find_maximum(np.zeros(0), np.zeros(0))
        uncertainty = reml_likelihood.estimate_uncertainty(self._reml_optimum)
        self._parameter_covariance, self._covariance_derivatives = uncertainty
        self._ml_fit_by_column_count: dict[int, tuple[MixedLikelihood, LikelihoodEvaluation]] = {}

        if logistic:
            ml_likelihood, self._optimum = self._fit_maximum_likelihood(len(self._design))
            parameter_covariance, _ = ml_likelihood.estimate_uncertainty(self._optimum)
            fixed_effect_count = len(self._design)
            covariance = parameter_covariance[-fixed_effect_count:, -fixed_effect_count:]
        else:
            self._optimum = self._reml_optimum
            covariance = self._optimum.fixed_effect_covariance
        transform = self._fixed_effect_transform
        self.estimates = self._response_scale * transform @ self._optimum.fixed_effects
        self.covariance = self._response_scale**2 * transform @ covariance @ transform.T

    def _fit_maximum_likelihood(self, column_count: int) -> tuple[MixedLikelihood, LikelihoodEvaluation]:
        """Return the ML likelihood on the first `column_count` fixed effects, and its cached optimum."""
        if column_count not in self._ml_fit_by_column_count:
            design = self._design[:column_count]
            likelihood = MixedLikelihood(self._terms, design, self._responses, self._is_logistic, reml=False)
            optimum = likelihood.find_maximum(
                self._reml_optimum.fixed_effects[:column_count],
                self._reml_optimum.fixed_effect_covariance.diagonal()[:column_count],
            )
            self._ml_fit_by_column_count[column_count] = (likelihood, optimum)
        return self._ml_fit_by_column_count[column_count]

    def compute_log_likelihood(self, dropped_column_count: int = 0) -> float:
        """Return the maximum log likelihood without the last `dropped_column_count` columns of the design."""
        _, optimum = self._fit_maximum_likelihood(len(self._design) - dropped_column_count)
        return float(-optimum.deviance / 2 - len(self._responses) * np.log(self._response_scale))

    def compute_df(self, contrast: np.ndarray) -> float:
        """Return Satterthwaite's degrees of freedom for `contrast @ estimates`, as lmerTest does.

        If v is the estimated variance of the contrast, then 1 / df = Var(log v) / 2. The uncertainty of L
        contributes one part of this, by the delta method, and the residual variance the other.
        """
        contrast = contrast @ self._fixed_effect_transform
        variance = contrast @ self._reml_optimum.fixed_effect_covariance @ contrast
        log_variance_gradient = self._covariance_derivatives @ contrast @ contrast / variance
        factor_part = max(0, log_variance_gradient @ self._parameter_covariance @ log_variance_gradient / 2)
        residual_part = 1 / (len(self._responses) - len(contrast))
        return float(1 / (factor_part + residual_part))

    @property
    def summary(self) -> dict[str, Any]:
        """The name of the method, and the standard deviations and correlation of the random effects."""
        residual_sd = self._response_scale * self._optimum.residual_variance**0.5
        factor = self._optimum.covariance_factor
        factor = residual_sd * np.where(np.abs(factor) > ZERO_FACTOR_TOLERANCE, factor, 0)

        participant_width = len(self._participant_effect_transform)
        if self._has_items_first:
            item_index = 0
            participant_rows = slice(1, participant_width + 1)
        else:
            item_index = participant_width
            participant_rows = slice(participant_width)
        participant_factor = self._participant_effect_transform @ factor[participant_rows, participant_rows]
        participant_sds = np.linalg.norm(participant_factor, axis=1).tolist()

        values = {"sd_participant": participant_sds[0]}
        if participant_width > 1:
            intercept_sd, slope_sd = participant_sds
            covariance = participant_factor[0] @ participant_factor[1]
            sd_product = intercept_sd * slope_sd
            values["sd_slope"] = slope_sd
            values["slope_correlation"] = covariance / sd_product if sd_product else np.nan
        values["sd_item"] = abs(factor[item_index, item_index])
        if not self._is_logistic:
            values["sd_residual"] = residual_sd

        method = "logistic mixed" if self._is_logistic else "linear mixed"
        return {"method": method} | {name: float(value) for name, value in values.items()}


def _require_identifiable_model(
    design: np.ndarray, trials: Trials, logistic: bool, slope: np.ndarray | None
) -> None:
    if logistic and _is_separated(design, trials.responses == trials.responses.max()):
        raise FstphonError(
            "the predictors separate yes from no perfectly, so there is no finite estimate",
            hint="look for a covariate's label that has only yeses or only noes",
        )
    if slope is not None and len(trials.responses) <= 2 * trials.participant_count:
        raise FstphonError(
            "a participant's own slope needs more than two responses",
            hint="give " + Parameter("slopes", False),
        )


def _is_separated(design: np.ndarray, is_yes: np.ndarray) -> bool:
    """Test for complete or quasi-complete separation, by linear programming.

    The responses are separated if some coefficients give no trial a negative margin and at least one trial a
    positive margin. A trial's margin is its linear predictor, negated if the response is no.
    """
    signs = np.where(is_yes, 1, -1)
    signed_rows = np.unique(design / np.abs(design).max(axis=0) * signs[:, None], axis=0)
    result = linprog(
        -signed_rows.sum(axis=0), A_ub=-signed_rows, b_ub=np.zeros(len(signed_rows)), bounds=(-1, 1)
    )
    max_total_margin = -result.fun
    return bool(max_total_margin > SEPARATION_TOLERANCE)


def _orthogonalize_design(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthogonalize the columns of `design` [trial, term] by QR decomposition.

    Returns:
        The orthogonal predictors [term, trial], each with a mean square of 1; and the matrix [term, term]
        that converts their coefficients to those of `design`.
    """
    orthonormal, triangular = np.linalg.qr(design)
    scale = len(design) ** 0.5
    return orthonormal.T.copy() * scale, np.linalg.inv(triangular) * scale


def estimate_reliability(trials: Trials) -> Table:
    """Estimate the proportion of the variance in the items' mean ratings that is due to the items.

    Returns:
        A table of one row, with this `reliability` and its square root, the `ceiling`. No model can be
        expected to correlate with the mean ratings better than the ceiling.
    """
    trial_count = len(trials.responses)
    summary = MixedModel(np.ones((trial_count, 1)), trials, logistic=False).summary
    ratings_per_item = np.bincount(trials.item_indices)

    item_variance = summary["sd_item"] ** 2
    residual_noise = summary["sd_residual"] ** 2 * np.mean(1 / ratings_per_item)
    participant_imbalance = _compute_participant_imbalance(trials, ratings_per_item)
    participant_noise = summary["sd_participant"] ** 2 * participant_imbalance
    noise_variance = residual_noise + participant_noise
    reliability = float(item_variance / (item_variance + noise_variance))
    row = {
        "participants": trials.participant_count,
        "items": trials.item_count,
        "trials": trial_count,
        "reliability": reliability,
        "ceiling": reliability**0.5,
    }
    return Table.from_rows([row])


def _compute_participant_imbalance(trials: Trials, ratings_per_item: np.ndarray) -> float:
    """Sum, over participants, the variance across items of their weight in the item's mean.

    Participants add noise to the items' means only in proportion to this, which is 0 in a balanced design.
    """
    cell_keys = trials.item_indices * trials.participant_count + trials.participant_indices
    cell_keys, cell_sizes = np.unique(cell_keys, return_counts=True)
    cell_items, cell_participants = np.divmod(cell_keys, trials.participant_count)
    cell_weights = cell_sizes / ratings_per_item[cell_items]
    participant_weights = np.bincount(cell_participants, cell_weights)
    sum_of_squares = (
        cell_weights @ cell_weights - participant_weights @ participant_weights / trials.item_count
    )
    return sum_of_squares / (trials.item_count - 1)

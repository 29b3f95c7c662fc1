"""Test what a model's score adds to covariates in predicting responses.

The entry point is `fit_regressions`. It fits least squares to the items' means or, if participants are
identified, a mixed model to the individual trials. Both kinds of fit implement `RegressionModel`.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import fdtrc

from fstphon.core.errors import add_error_context, log, require
from fstphon.core.messages import Parameter
from fstphon.core.table import Row, Table, Tables, deduplicate_names
from fstphon.experiments.evaluation import RowGrouping

# A column is collinear with a design if its residual's norm is at most this proportion of its own norm.
COLLINEARITY_TOLERANCE = 1e-9

# Named arrays with a value for each row of the word list.
Columns = Mapping[str, np.ndarray]


class RegressionModel(Protocol):
    """A fitted regression.

    Attributes:
        estimates: [term] The coefficient of each column of the design matrix.
        covariance: [term, term] The covariance of the estimates.
    """

    estimates: np.ndarray
    covariance: np.ndarray

    @property
    def summary(self) -> dict[str, Any]:
        """The name of the method and its own statistics, as columns of the `fits` table."""

    def compute_log_likelihood(self, dropped_column_count: int = 0) -> float:
        """Return the maximum log likelihood without the last `dropped_column_count` columns of the design."""

    def compute_df(self, contrast: np.ndarray) -> float:
        """Return the degrees of freedom for a t test of `contrast @ estimates`."""


class LeastSquaresModel:
    """A `RegressionModel` fitted by ordinary least squares."""

    def __init__(self, design: np.ndarray, responses: np.ndarray) -> None:
        """Regress `responses` [item] on `design` [item, term]."""
        item_count, term_count = design.shape
        self._residual_df = item_count - term_count
        require(self._residual_df > 0, f"{item_count} items are too few for {term_count} terms")

        # Columns are scaled so that their units do not affect the numerical rank.
        column_scales = np.abs(design).max(axis=0)
        self._scaled_design = design / column_scales
        self._responses = responses
        pseudoinverse = np.linalg.pinv(self._scaled_design) / column_scales[:, None]
        self.estimates = pseudoinverse @ responses

        mean_squared_error = float(((responses - design @ self.estimates) ** 2).mean())
        residual_variance = mean_squared_error * item_count / self._residual_df
        self.covariance = residual_variance * pseudoinverse @ pseudoinverse.T
        self.summary = {
            "method": "least squares",
            "r_squared": 1 - mean_squared_error / float(responses.var()),
        }

    def compute_log_likelihood(self, dropped_column_count: int = 0) -> float:
        """Return the maximum log likelihood without the last `dropped_column_count` columns of the design."""
        column_count = len(self.estimates) - dropped_column_count
        residuals = _compute_residuals(self._responses, self._scaled_design[:, :column_count])
        with np.errstate(divide="ignore"):  # A perfect fit has an infinite likelihood.
            return float(-len(residuals) / 2 * (np.log(2 * np.pi * (residuals**2).mean()) + 1))

    def compute_df(self, contrast: np.ndarray) -> float:
        """Return the residual degrees of freedom, which are the same for every contrast."""
        return self._residual_df


class _RegressionMethod(NamedTuple):
    """The steps that differ between least squares and mixed models.

    Attributes:
        select_observations: Converts a column over the word list's rows to a column of the design matrix.
        fit_model: Fits a design matrix, given also its score column, or None if it has none.
    """

    select_observations: Callable[[np.ndarray], np.ndarray]
    fit_model: Callable[[np.ndarray, np.ndarray | None], RegressionModel]


def fit_regressions(
    scores: Columns,
    covariates: Columns,
    interactions: Columns,
    items: RowGrouping,
    ratings: np.ndarray,
    participants: RowGrouping | None,
    random_slopes: bool,
) -> Tables:
    """Regress the ratings on the covariates alone, and then on the covariates with each score.

    Args:
        scores: The score of each model to test.
        covariates: The columns to control for.
        interactions: The columns to multiply by each score, by the name of the resulting term.
        items: The item of each row.
        ratings: [row] The responses, with NaN where one is missing. Two distinct values mean yes and no.
        participants: The participant of each row, for a mixed model; or None, for least squares.
        random_slopes: Whether a mixed model gives each participant a random slope for the score.

    Returns:
        The tables `regression`, with a row for each term, and `fits`, with a row for each regression; and for
        a mixed model, `reliability`.
    """
    rated_mask = ~np.isnan(ratings)
    is_binary = len(np.unique(ratings[rated_mask])) == 2

    if participants is None:
        require(
            not is_binary,
            "yes/no responses need a logistic mixed model",
            hint="give " + Parameter("participant") + " as well",
        )
        mean_ratings = items.compute_means(ratings, rated_mask)
        least_squares = _RegressionMethod(
            select_observations=lambda column: items.compute_means(column, rated_mask),
            fit_model=lambda design, _: LeastSquaresModel(design, mean_ratings),
        )
        return _build_tables(scores, covariates, interactions, least_squares)

    # This import loads scipy.optimize, which is slow.
    from fstphon.experiments.mixed_effects.model import MixedModel, Trials, estimate_reliability

    trials = Trials(
        participants.group_indices[rated_mask], items.group_indices[rated_mask], ratings[rated_mask]
    )
    if is_binary:
        log.info("The responses take two values, so the model is logistic: estimates are log odds.")
    mixed_effects = _RegressionMethod(
        select_observations=lambda column: column[rated_mask],
        fit_model=lambda design, score: MixedModel(
            design, trials, is_binary, score if random_slopes else None
        ),
    )
    tables = _build_tables(scores, covariates, interactions, mixed_effects)
    return Tables(tables, reliability=estimate_reliability(trials))


def _build_tables(
    scores: Columns, covariates: Columns, interactions: Columns, method: _RegressionMethod
) -> Tables:
    """Fit the regressions. A design's columns are the intercept, covariates, score and interactions."""
    select_observations, fit_model = method
    intercept = np.ones_like(select_observations(next(iter(scores.values()))))
    covariate_columns = {name: select_observations(values) for name, values in covariates.items()}
    base_design, covariate_names = _append_independent_columns(intercept[:, None], covariate_columns)
    score_index = base_design.shape[1]

    base_fit = fit_model(base_design, None)
    base_name = "(covariates alone)" if covariate_names else "(intercept alone)"
    fit_rows = [{"model": base_name, **base_fit.summary, "log_likelihood": base_fit.compute_log_likelihood()}]
    term_rows = []

    for model_name, score in scores.items():
        score_column = select_observations(score)
        design, appended_names = _append_independent_columns(base_design, {model_name: score_column})
        if not appended_names:
            continue
        interaction_columns = {
            name: select_observations(score * values) for name, values in interactions.items()
        }
        design, interaction_names = _append_independent_columns(design, interaction_columns)
        tested_indices = list(range(score_index, design.shape[1]))

        with add_error_context(model_name):
            fit = fit_model(design, score_column)
            log_likelihood = fit.compute_log_likelihood()
            null_log_likelihood = fit.compute_log_likelihood(dropped_column_count=len(tested_indices))

        # The table lists the score before the covariates.
        term_names = deduplicate_names(["intercept", "score", *covariate_names, *interaction_names])
        term_indices = [0, score_index, *range(1, score_index), *tested_indices[1:]]
        for term_name, index in zip(term_names, term_indices):
            term_rows.append(
                {"model": model_name, "term": term_name, **_test_term(fit, index, log_likelihood)}
            )
        fit_rows.append(
            {
                "model": model_name,
                **fit.summary,
                "log_likelihood": log_likelihood,
                "chi_squared": max(0.0, 2 * (log_likelihood - null_log_likelihood)),
                **_run_f_test(fit, tested_indices),
            }
        )

    term_columns = ("model", "term", "estimate", "standard_error", "t", "log_likelihood", "p", "df")
    fit_columns = list(fit_rows[-1])  # The first row lacks the columns of the test.
    return Tables(
        regression=Table.from_rows(term_rows, term_columns), fits=Table.from_rows(fit_rows, fit_columns)
    )


def _test_term(fit: RegressionModel, index: int, log_likelihood: float) -> Row:
    """Return the numeric columns of the `regression` table for one coefficient."""
    estimate = fit.estimates[index]
    f_test = _run_f_test(fit, [index])
    return {
        "estimate": float(estimate),
        "standard_error": float(fit.covariance[index, index] ** 0.5),
        "t": float(np.sign(estimate) * f_test["f"] ** 0.5),  # For a single coefficient, F = t².
        "log_likelihood": log_likelihood,
        "p": f_test["p"],
        "df": f_test["df"],
    }


def _run_f_test(fit: RegressionModel, term_indices: list[int]) -> dict[str, float]:
    """Test the hypothesis that all the given coefficients are zero, as lmerTest does."""
    selection = np.eye(len(fit.estimates))[term_indices]
    variances, eigenvectors = np.linalg.eigh(selection @ fit.covariance @ selection.T)
    contrasts = eigenvectors.T @ selection
    with np.errstate(divide="ignore", invalid="ignore"):  # A perfect fit has zero variance.
        f_statistic = float(np.mean((contrasts @ fit.estimates) ** 2 / variances))

    # The contrasts are independent, and F is the mean of their squared t statistics. Choose the denominator's
    # degrees of freedom so that the expectations match, which is possible only if every df exceeds 2.
    contrast_dfs = np.array([fit.compute_df(contrast) for contrast in contrasts])
    if contrast_dfs.min() > 2:
        df = float(2 + 1 / np.mean(1 / (contrast_dfs - 2)))
    else:
        df = float(contrast_dfs.min())
    p_value = float(fdtrc(len(term_indices), df, f_statistic))
    return {"p": p_value, "f": f_statistic, "terms": len(term_indices), "df": df}


def _append_independent_columns(design: np.ndarray, columns: Columns) -> tuple[np.ndarray, list[str]]:
    """Append each column that is not collinear with those before it, and return the appended names too."""
    appended_names = []
    for name, values in columns.items():
        residual_norm = np.linalg.norm(_compute_residuals(values, design))
        if residual_norm > COLLINEARITY_TOLERANCE * np.linalg.norm(values):
            design = np.column_stack([design, values])
            appended_names.append(name)
        else:
            log.warning(
                f"{name} is constant or follows from the other terms, so the regression leaves it out."
            )
    return design, appended_names


def _compute_residuals(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Return the residuals of the least-squares regression of `values` on `design`."""
    scaled_design = design / np.abs(design).max(axis=0)
    coefficients, *_ = np.linalg.lstsq(scaled_design, values)
    return values - scaled_design @ coefficients

"""Tests of mixed models against lme4 2.0.6 and lmerTest 3.2.1, on the data of lme4_designs/fit_designs.R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fstphon.experiments.mixed_effects.model import MixedModel, Trials

DATA_DIRECTORY = Path(__file__).with_name("lme4_designs")


@pytest.mark.parametrize("slopes", [False, True])
@pytest.mark.parametrize("response", ["rating", "accepted"])
@pytest.mark.parametrize("design", ["small", "large"])
def test_estimates_standard_errors_and_standard_deviations_match_lme4(design, response, slopes):
    rows = pd.read_table(DATA_DIRECTORY / "trials.tsv").query("design == @design")
    fits = pd.read_table(DATA_DIRECTORY / "fits.tsv")
    fit = fits.query("design == @design and response == @response and slopes == @slopes")
    expected = dict(zip(fit["name"], fit["value"]))

    scores = rows["score"].to_numpy()
    trials = Trials(*(rows[name].to_numpy() for name in ("participant", "item", response)))
    is_logistic = response == "accepted"
    model = MixedModel(
        np.column_stack([np.ones(len(rows)), scores]), trials, is_logistic, scores if slopes else None
    )

    actual = {name: value for name, value in model.summary.items() if name != "method"}
    actual["intercept"], actual["score"] = model.estimates
    actual["intercept_error"], actual["score_error"] = np.sqrt(model.covariance.diagonal())
    if not is_logistic:
        actual["score_df"] = model.compute_df(np.array([0, 1]))
    assert actual == pytest.approx(expected, rel=1e-4)

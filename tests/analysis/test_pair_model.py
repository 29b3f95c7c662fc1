"""`PairModel`, against the forward-backward algorithm of `WordModel`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fstphon
from fstphon.analysis.ocp import fitting
from fstphon.analysis.ocp.pair_model import PairModel
from tests.support.paths import ARABIC_FILES


def test_counts_and_covariance_equal_those_of_the_word_model(monkeypatch):
    word_models = []

    def record_word_model(word_model):
        word_models.append(word_model)
        return PairModel(word_model)

    monkeypatch.setattr(fitting, "PairModel", record_word_model)
    fstphon.ocp(*ARABIC_FILES, theory="weighted-features")
    assert sorted(len(model.free_tables) for model in word_models) == [0, 1]

    for word_model in word_models:
        pair_model = PairModel(word_model)
        weights = np.random.default_rng(0).normal(size=len(word_model.observed))
        actual = pair_model.compute_counts(weights)
        expected = word_model.compute_counts(weights)
        assert actual.log_likelihood == pytest.approx(expected.log_likelihood, rel=1e-12)
        assert_allclose(actual.expected, expected.expected, rtol=1e-10)
        assert_allclose(
            pair_model.compute_covariance(weights), word_model.compute_covariance(weights), atol=1e-8
        )


@pytest.mark.slow
def test_screening_the_starts_finds_the_optimum_of_a_full_search(monkeypatch):
    actual = fstphon.ocp(*ARABIC_FILES)["theories"]["log_posterior"]

    def search_from_every_start(model, prior, starts):
        return fitting.fit_multistart(model, prior, starts).weights

    monkeypatch.setattr(fitting, "_find_best_start", search_from_every_start)
    assert_allclose(actual, fstphon.ocp(*ARABIC_FILES)["theories"]["log_posterior"], rtol=0, atol=1e-5)

"""`ArcCovarianceModel`, against the covariance that `WordModel` computes one weight at a time."""

from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fstphon.analysis.arc_covariance import ArcCovarianceModel
from fstphon.learning.corpus_statistics import count_observed_violations
from fstphon.learning.fitting.word_model import WordModel
from tests.support.factories import add_random_background, make_random_problem, seeds


@given(seeds, st.sampled_from(["none", "segments", "bigrams"]), st.booleans())
def test_covariance_equals_that_of_the_word_model(seed, background_kind, has_free_tables):
    problem = make_random_problem(seed)
    grammar = count_observed_violations(problem.grammar, problem.corpus)
    grammar = add_random_background(grammar, problem.corpus, background_kind, seed)
    model = WordModel(grammar, free_tables=grammar.weight_tables if has_free_tables else ())

    weights = model.initial_weights
    actual = ArcCovarianceModel(model).compute_covariance(weights)
    assert_allclose(actual, model.compute_covariance(weights), rtol=1e-9, atol=1e-9)

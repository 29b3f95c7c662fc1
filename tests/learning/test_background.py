"""Tests of backgrounds: their fit against enumeration of all strings, and their effect on learning."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pynini
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import fstphon
from fstphon.analysis import evidence
from fstphon.analysis.evidence import Evidence
from fstphon.constraints.notation import parse_constraint
from fstphon.core.errors import FstphonError
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.corpus_statistics import count_observed_violations
from fstphon.learning.fitting.grammar_fitting import fit_all_weights
from fstphon.model.background import Background
from fstphon.model.grammar import WeightedConstraint
from fstphon.phonology.corpus import Corpus
from tests.support.factories import SMALL_CHART, learn_by_gain, make_random_problem
from tests.support.paths import HARMONY_FILES, HEBREW_FILES

NGRAM_ORDERS = {"segments": 1, "bigrams": 2, "trigrams": 3}
CONSTRAINT_COUNT = 4
TABLE_VARIANCE = 0.3


class EnumeratedPosterior:
    """A random grammar with a background, and its posterior computed by enumerating every string.

    The weight vector has the cells of the background's table, as penalties, and then the constraints.
    """

    def __init__(self, seed, kind):
        grammar, corpus, self.model = make_random_problem(
            seed, segment_count=3, lengths=(1, 3, 4), constraint_count=CONSTRAINT_COUNT - 1
        )
        # An n-gram table can represent the last constraint, which makes the problem ill-conditioned.
        entries = (*grammar.entries, WeightedConstraint(parse_constraint("*[+f][]", grammar.chart)))
        table = Background.create_uniform(kind, grammar.symbols).weight_tables[0]
        table = replace(table, variance=TABLE_VARIANCE)
        grammar = replace(grammar, entries=entries, background=Background(kind, (table,)))
        self.grammar = count_observed_violations(grammar, corpus)

        cell_counts = []
        for string in self.model.strings:
            one_word = Corpus.from_words(corpus.chart, [string])
            cell_counts.append(table.replace_observed_counts(one_word, grammar.symbols).observed.ravel())
        self.count_matrix = np.hstack([cell_counts, self.model.build_violation_matrix(grammar.constraints)])

        self.cell_count = table.weights.size
        if table.is_large:
            kernel = reduce(np.kron, [table.similarity_kernel] * NGRAM_ORDERS[kind])
        else:
            kernel = np.eye(self.cell_count)
        self.precision = np.eye(self.cell_count + CONSTRAINT_COUNT)
        self.precision[: self.cell_count, : self.cell_count] = np.linalg.inv(TABLE_VARIANCE * kernel)

    def compute_log_likelihood(self, weights):
        return self.model.counts @ self.model.compute_log_probs(self.count_matrix, weights)

    def compute_loss_and_gradient(self, weights):
        prior_gradient = self.precision @ weights
        loss = weights @ prior_gradient / 2 - self.compute_log_likelihood(weights)
        expected_counts = self.model.compute_expected_counts(self.count_matrix, weights)
        return loss, (self.model.counts - expected_counts) @ self.count_matrix + prior_gradient

    def minimize_loss(self, max_last_weight=None):
        bounds = [(None, None)] * self.cell_count + [(0, None)] * CONSTRAINT_COUNT
        bounds[-1] = (0, max_last_weight)
        options = {"ftol": 0, "gtol": 1e-9, "maxiter": 5000}
        start = np.zeros(len(bounds))
        return optimize.minimize(
            self.compute_loss_and_gradient, start, jac=True, bounds=bounds, options=options
        )

    def compute_standard_errors(self, weights):
        hessian = self.model.compute_covariance(self.count_matrix, weights) + self.precision
        return np.sqrt(np.linalg.inv(hessian).diagonal()[-CONSTRAINT_COUNT:])


@pytest.mark.parametrize("kind", NGRAM_ORDERS)
@pytest.mark.parametrize("seed", range(4))
def test_weights_and_evidence_match_enumeration(seed, kind, monkeypatch):
    monkeypatch.setitem(vars(HYPERPARAMETERS), "background_tolerance", 1e-10)
    monkeypatch.setattr(evidence, "JOINT_TOLERANCE", 1e-10)
    posterior = EnumeratedPosterior(seed, kind)
    optimum = posterior.minimize_loss()

    grammar = fit_all_weights(posterior.grammar).grammar
    actual_weights = np.append(-grammar.weight_tables[0].weights, grammar.weights)
    assert_allclose(actual_weights, optimum.x, atol=5e-4)  # tables are rounded to four decimals

    actual = Evidence.from_grammar(grammar)
    log_likelihood = posterior.compute_log_likelihood(optimum.x)
    assert_allclose(actual.standard_errors, posterior.compute_standard_errors(optimum.x), rtol=1e-4)
    assert actual.compute_summary()["log_likelihood"] == pytest.approx(log_likelihood, abs=1e-3)

    ablated = posterior.minimize_loss(max_last_weight=0)
    if kind == "segments":
        expected_loss = log_likelihood - posterior.compute_log_likelihood(ablated.x)
    else:
        # With n-grams the loss includes the change in the priors, except that on the removed weight.
        expected_loss = ablated.fun - optimum.fun + optimum.x[-1] ** 2 / 2
    assert actual.compute_ablation_losses()[-1] == pytest.approx(expected_loss, abs=1e-3)


@pytest.fixture(scope="module")
def trigram_grammar():
    """A grammar of vowel harmony over a background of trigrams."""
    return learn_by_gain(
        *HARMONY_FILES, background="trigrams", tier="[+syllabic]", max_constraints=3, quiet=True
    )


def test_first_constraint_over_trigrams_is_nonlocal_and_weights_are_optimal(trigram_grammar):
    assert trigram_grammar.constraints[0].label == "*[αback][-αback] on [+syllabic]"
    for entry in trigram_grammar.entries:
        # At the optimum, E - O = w / sigma2, and sigma2 is 1.
        assert entry.expected == pytest.approx(entry.observed + entry.weight, rel=1e-7)


def test_background_is_preserved_by_saving_sampling_scoring_and_export(trigram_grammar, tmp_path):
    path = tmp_path / "g.json"
    fstphon.save(trigram_grammar, path)
    assert fstphon.load(path) == trigram_grammar

    samples = fstphon.sample(trigram_grammar, 300, length=4)
    scores = fstphon.score(path, samples["word"])
    assert samples["log_prob"] == pytest.approx(scores["log_prob"])
    # The words have the same length, and so the same log Z.
    log_z = scores["harmony"] + scores["background"] - scores["log_prob_given_length"]
    assert np.ptp(log_z) < 1e-9
    # The background must be large enough for those checks to detect its absence.
    assert scores["background"].std() > 0.5
    assert scores["background"].mean() - scores["harmony"].mean() > 0.5

    fst = fstphon.export(trigram_grammar, "fst")
    word = pynini.accep(samples["word"][0], token_type=fst.input_symbols(), arc_type="log64")
    lattice = pynini.compose(word, fst)
    cost = float(pynini.shortestdistance(lattice, reverse=True)[lattice.start()])
    assert cost == pytest.approx(-scores["harmony"][0] - scores["background"][0], abs=1e-6)

    with pytest.raises(FstphonError, match="cannot express a background"):
        fstphon.export(trigram_grammar, "ucla")


def test_fit_evaluates_constraints_against_segment_frequencies_by_default():
    # These words favor harmony, but have so many vowels that they violate it more than uniform strings do.
    words = {"a a p a": 30, "i i t i": 30, "a t a a": 30, "i b i i": 30, "a i p a": 25, "i t a i": 25}
    options = {"constraints": [("*[αhigh][-αhigh]", "[+syllabic]")], "counts": "tokens"}

    with_background = fstphon.fit(words, SMALL_CHART, **options)
    without_background = fstphon.fit(words, SMALL_CHART, background="none", **options)

    assert with_background.weights[0] > 0.5
    assert without_background.weights[0] == 0


def test_selected_prior_variance_is_smaller_for_random_words():
    chart = learn_by_gain(*HEBREW_FILES, max_constraints=0).chart
    rng = np.random.default_rng(0)
    random_roots = [" ".join(rng.choice(chart.segments, 3)) for _ in range(1200)]

    hebrew_grammar = learn_by_gain(HEBREW_FILES[0], chart, background="bigrams", max_constraints=0)
    random_grammar = learn_by_gain(random_roots, chart, background="bigrams", max_constraints=0)

    assert random_grammar.weight_tables[0].variance < hebrew_grammar.weight_tables[0].variance / 8


def test_trigram_background_converges_on_zipfian_token_counts():
    corpus_path, chart_path = HARMONY_FILES
    words = corpus_path.read_text("utf-8").splitlines()
    counts = {word: 1_000_000 // rank for rank, word in enumerate(words, 1)}

    grammar = learn_by_gain(counts, chart_path, background="trigrams", counts="tokens", max_constraints=0)

    log_probs = fstphon.score(grammar, list(counts))["log_prob"]
    assert log_probs[0] > log_probs[-1] + 3

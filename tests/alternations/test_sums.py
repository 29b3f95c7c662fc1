"""Tests of probabilities, derivatives and best outputs against the enumeration of every alignment."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given

from fstphon.alternations import candidate_generator, output_search
from fstphon.alternations.candidate_generator import CandidateGenerator
from fstphon.alternations.fitting import MappingFitter
from fstphon.alternations.models import MappingModel
from fstphon.alternations.predictions import MappingPredictor
from fstphon.constraints.notation import parse_constraint
from fstphon.core.errors import LimitError
from fstphon.learning.corpus_statistics import count_observed_violations
from fstphon.model.background import Background
from fstphon.model.grammar import WeightedConstraint
from fstphon.wfst.symbol_table import SymbolTable
from tests.alternations.assertions import (
    assert_derivatives_match_finite_differences,
    compute_best_nearby_log_posterior,
    compute_log_posterior,
)
from tests.alternations.enumeration import RandomProblem
from tests.support import factories


def sample_mappings(problem):
    return tuple(problem.encode_mapping(*observation) for observation in problem.sample_observations())


def compute_moments(violations, weights):
    """Return the mean and covariance of `violations` [alignment, constraint] under `weights`."""
    probabilities = np.exp(-violations @ weights)
    probabilities /= probabilities.sum()
    mean = probabilities @ violations
    deviations = violations - mean
    return mean, (deviations.T * probabilities) @ deviations


def is_possible(grammar, mapping):
    return np.isfinite(MappingPredictor(grammar).compute_log_probabilities([mapping])[0])


@given(factories.seeds)
def test_probabilities_match_enumeration(seed):
    problem = RandomProblem(seed)
    # Every string of up to three segments is tested too, since many of them are impossible outputs.
    short_strings = []
    for length in range(4):
        short_strings += map("".join, product(problem.chart.segments, repeat=length))

    mappings = []
    expected = []
    for form in problem.alignments:
        probabilities = problem.compute_probabilities(form)
        for output in dict.fromkeys([*short_strings, *probabilities]):
            mappings.append(problem.encode_mapping(form, output))
            expected.append(probabilities.get(output, 0.0))

    actual = np.exp(MappingPredictor(problem.grammar).compute_log_probabilities(mappings))
    assert actual == pytest.approx(expected, rel=1e-10, abs=0)


@given(factories.seeds)
def test_likelihood_counts_and_covariance_match_enumeration(seed):
    problem = RandomProblem(seed)
    weights = problem.grammar.weights
    observations = problem.sample_observations()

    log_likelihood = 0.0
    observed_counts = np.zeros(len(weights))
    expected_counts = np.zeros(len(weights))
    covariance = np.zeros((len(weights), len(weights)))
    for form, output, frequency in observations:
        outputs, violations = problem.alignments[form]
        mapping_mean, mapping_covariance = compute_moments(violations[outputs == output], weights)
        input_mean, input_covariance = compute_moments(violations, weights)
        log_likelihood += frequency * np.log(problem.compute_probabilities(form)[output])
        observed_counts += frequency * mapping_mean
        expected_counts += frequency * input_mean
        covariance += frequency * (input_covariance - mapping_covariance)

    generator = CandidateGenerator(problem.grammar.constraints, SymbolTable.from_chart(problem.chart))
    mappings = [problem.encode_mapping(*observation) for observation in observations]
    model = MappingModel.from_mappings(generator, mappings)
    actual = model.compute_counts(weights)
    assert actual.log_likelihood == pytest.approx(log_likelihood, abs=1e-10)
    assert actual.observed == pytest.approx(observed_counts, abs=1e-10)
    assert actual.expected == pytest.approx(expected_counts, abs=1e-10)
    assert model.compute_covariance(weights) == pytest.approx(covariance, abs=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("output_count", [1, 2, 12])
@given(seed=factories.seeds)
def test_best_outputs_and_best_alignments_match_enumeration(output_count, seed):
    problem = RandomProblem(seed)
    weights = problem.grammar.weights
    predictor = MappingPredictor(problem.grammar)
    results = predictor.find_best_outputs(list(map(problem.encode_input, problem.alignments)), output_count)

    for form, result in zip(problem.alignments, results, strict=True):
        outputs = ["".join(problem.chart.segments[index] for index in output) for output, _ in result]
        actual_probabilities = [probability for _, probability in result]
        probability_by_output = problem.compute_probabilities(form)
        highest_probabilities = sorted(probability_by_output.values(), reverse=True)[:output_count]
        output_probabilities = [probability_by_output[output] for output in outputs]
        assert len(set(outputs)) == len(outputs)
        assert actual_probabilities == pytest.approx(highest_probabilities, rel=1e-10)
        assert actual_probabilities == pytest.approx(output_probabilities, rel=1e-10)

        alignments = problem.alignments[form]
        mappings = [problem.encode_mapping(form, output) for output in outputs]
        for output, actual_violations in zip(outputs, predictor.count_violations(mappings), strict=True):
            possible_violations = alignments.violations[alignments.outputs == output]
            assert actual_violations.tolist() in possible_violations.tolist()
            assert actual_violations @ weights == pytest.approx((possible_violations @ weights).min())


@pytest.mark.slow
@pytest.mark.parametrize("output_count", [1, 3])
def test_dominance_bound_reduces_expansions_without_changing_results(monkeypatch, caplog, output_count):
    """These inputs are too long to enumerate, so the reference is the search without the bound."""
    push_extensions = output_search.OutputSearch._push_extensions
    expansion_counts = []  # one for each call of run_searches

    def count_expansion(*arguments):
        expansion_counts[-1] += 1
        push_extensions(*arguments)

    def run_searches():
        expansion_counts.append(0)
        probabilities = []
        for seed in range(12):
            problem = RandomProblem(seed)
            form = problem.encode_input("".join(problem.rng.choice(problem.chart.segments, 8)))
            (result,) = MappingPredictor(problem.grammar).find_best_outputs([form], output_count)
            probabilities += [probability for _, probability in result]
        return probabilities

    monkeypatch.setattr(output_search.OutputSearch, "_push_extensions", count_expansion)
    actual = run_searches()
    monkeypatch.setattr(output_search.OutputSearch, "_compute_dominance_bound", lambda *_: 1.0)
    expected = run_searches()

    assert actual == pytest.approx(expected, rel=1e-10, abs=0)
    count_with_bound, count_without_bound = expansion_counts
    assert count_with_bound < count_without_bound
    assert "too many" not in caplog.text


@pytest.mark.slow
@given(factories.seeds)
def test_missing_constraints_make_a_mapping_possible(seed):
    problem = RandomProblem(seed)
    grammar = problem.grammar
    form = next(iter(problem.alignments))
    output = problem.rng.choice(problem.chart.segments, problem.rng.integers(5))
    mapping = problem.encode_mapping(form, output)
    missing_texts = MappingPredictor(grammar).find_missing_constraints(mapping)

    if missing_texts:
        added_entries = [WeightedConstraint(parse_constraint(text, problem.chart)) for text in missing_texts]
        assert not is_possible(grammar, mapping)
        assert is_possible(replace(grammar, entries=(*grammar.entries, *added_entries)), mapping)
    elif not is_possible(grammar, mapping):
        # With one insertion in each gap, Max and Dep could generate any output up to this length.
        gap_count = len(form.replace("+", "")) + 1
        assert len(output) > gap_count


@pytest.mark.slow
@given(factories.seeds)
def test_fit_reaches_a_local_maximum_of_a_nonconcave_posterior(seed):
    problem = RandomProblem(seed)
    scale = problem.rng.choice([1, 1000, 20_000])
    mappings = [mapping._replace(frequency=mapping.frequency * scale) for mapping in sample_mappings(problem)]
    fitter = MappingFitter(replace(problem.grammar, mappings=tuple(mappings)))
    weights = fitter.find_best_fit().weights

    best_nearby = compute_best_nearby_log_posterior(fitter.model, fitter.prior, weights, problem.rng, 10)
    assert compute_log_posterior(fitter.model, fitter.prior, weights) > best_nearby
    assert np.isfinite(fitter.compute_evidence(multistart=True).standard_errors).all()


@pytest.mark.parametrize("seed", range(3))
def test_joint_likelihood_is_the_sum_for_words_and_mappings(seed):
    problem = RandomProblem(seed)
    corpus = factories.build_corpus(problem.chart, factories.make_random_words(problem.rng, problem.chart))
    background = Background.create_uniform("segments", problem.grammar.words.symbols)
    word_grammar = count_observed_violations(replace(problem.grammar.words, background=background), corpus)
    mappings = sample_mappings(problem)
    fitter = MappingFitter(replace(problem.grammar, words=word_grammar, mappings=mappings, is_joint_fit=True))
    fit = fitter.find_best_fit()
    grammar = fitter.fit_grammar()

    word_log_likelihood = grammar.words.score_words(corpus).log_prob_given_length @ corpus.counts
    frequencies = [mapping.frequency for mapping in mappings]
    mapping_log_likelihood = MappingPredictor(grammar).compute_log_probabilities(mappings) @ frequencies
    assert fit.counts.log_likelihood == pytest.approx(word_log_likelihood + mapping_log_likelihood)
    assert_derivatives_match_finite_differences(fitter.model, fit.weights + 0.1)


def test_batch_size_does_not_change_probabilities(monkeypatch):
    problem = RandomProblem(1)
    mappings = sample_mappings(problem)
    expected = MappingPredictor(problem.grammar).compute_log_probabilities(mappings)
    monkeypatch.setattr(candidate_generator, "ARC_BATCH_SIZE", 1)
    actual = MappingPredictor(problem.grammar).compute_log_probabilities(mappings)
    assert actual == pytest.approx(expected)


def test_oversized_batch_is_retried_with_fewer_inputs(monkeypatch):
    problem = RandomProblem(1)
    mappings = [problem.encode_mapping("abc", "abc")] * 30
    expected = MappingPredictor(problem.grammar).count_violations(mappings)
    monkeypatch.setattr(candidate_generator, "MAX_ARCS_PER_INPUT", 300)
    actual = MappingPredictor(problem.grammar).count_violations(mappings)
    assert actual.tolist() == expected.tolist()


def test_oversized_input_raises_limit_error(monkeypatch):
    problem = RandomProblem(1)
    monkeypatch.setattr(candidate_generator, "MAX_ARCS_PER_INPUT", 1)
    with pytest.raises(LimitError, match="too many candidates"):
        MappingPredictor(problem.grammar).compute_log_probabilities(sample_mappings(problem))


def test_search_logs_a_warning_at_its_cost_limit(monkeypatch, caplog):
    problem = RandomProblem(1)
    monkeypatch.setattr(output_search, "MAX_SEARCH_COST", 1)
    results = MappingPredictor(problem.grammar).find_best_outputs([problem.encode_input("abcabc")], 2)
    assert results == [[]]
    assert "only 0 of the 2 likeliest" in caplog.text

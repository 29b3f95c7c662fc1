"""These tests compare the search with brute force over every candidate and every string.

Expected values come from `tests.support.oracle`, which uses no automaton and no bound. A candidate is
identified by its key, (constraint text, tier text).
"""

import re
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import fstphon
from fstphon.compiled.worker_pool import open_worker_pool
from fstphon.constraints.notation import parse_tier
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.bans import BanTest
from fstphon.learning.candidates.space import build_candidate_spaces
from fstphon.learning.gain import evaluation
from fstphon.learning.learner import Learner
from fstphon.learning.methods import load_method
from fstphon.learning.search import candidate_search, gain_selection, grid_scanner
from fstphon.learning.search.candidate_search import CandidateSearch
from fstphon.learning.search.search_context import SearchContext
from fstphon.learning.search.tilted_gain_bounds import compute_tilted_bounds
from fstphon.model.settings import Settings
from fstphon.shortest_distance.forward_backward import ForwardPass, PackedAutomaton
from tests.support import oracle
from tests.support.factories import make_random_problem, seeds
from tests.support.paths import HARMONY_FILES, HEBREW_FILES

# A shape is a number of segments and the word lengths. With few segments, words can be long enough that
# a candidate is violated several times in one.
SHORT_WORDS = (4, (1, 2, 3, 4))
ONE_LENGTH = (4, (3,))
MEDIUM_WORDS = (3, (2, 5, 6))
LONG_WORDS = (2, (1, 4, 7, 8, 9))
shapes = st.sampled_from([SHORT_WORDS, ONE_LENGTH, MEDIUM_WORDS, LONG_WORDS])

# `build_variant_settings` defines these.
VARIANTS = ["default", "no identity", "tiers", "fourgrams", "max observed"]
# Rounding error decides whether a candidate with O = E is scanned, so comparisons require this much E - O.
MIN_DEFICIT = 1e-3


def build_settings(method="gain", **options):
    return load_method(method).resolve_settings(Settings(method=method, **options))


def build_variant_settings(variant, chart):
    options_by_variant = {
        "default": {},
        "no identity": {"identity": False, "feature_variables": False, "max_length": 2, "sigma2": 20.0},
        "tiers": {"complements": True, "tiers": (parse_tier("[+f]; max-length=4", chart),)},
        # With four segments there are too many 4-grams to enumerate, so this tests the other extreme.
        "fourgrams": {"max_length": 4 if len(chart) < 4 else 1},
        "max observed": {"max_observed": 2},
    }
    return build_settings(max_constraints=7, min_gain=0.05, **options_by_variant[variant])


def get_key(constraint):
    return constraint.text, constraint.tier.text


def list_keys(candidates):
    return [get_key(candidates.build_constraint(index)) for index in range(len(candidates))]


def enumerate_candidate_keys(chart, settings):
    max_lengths = {"default": settings.max_length}
    for tier in settings.tiers:
        max_lengths[tier.text] = tier.max_length or settings.max_length

    keys = []
    for tier_text, max_length in max_lengths.items():
        keys += oracle.enumerate_candidates(
            chart,
            tier_text,
            max_length,
            settings.identity,
            settings.complements,
            bool(settings.tiers),
            settings.feature_variables,
        )
    return keys


def compute_string_counts(model, grammar):
    """Return how many of the corpus's words `grammar` expects each string to be."""
    return model.compute_expected_counts(model.build_violation_matrix(grammar.constraints), grammar.weights)


def learn_grammar_sequence(corpus, settings):
    """Return the grammar before each search, and then the final grammar."""
    with open_worker_pool() as workers:
        learner = Learner(corpus, settings, workers)
        learner.prepare_search()
        *searched_grammars, _, final_grammar = learner.learn_grammars(settings.max_constraints)
    return [*searched_grammars, final_grammar]


def generate_search_results(model, corpus, settings):
    """Learn a grammar, and yield three values for each search.

    They are the step that it took, or None; the violations, by key, of each candidate that is not equivalent
    to a constraint in the grammar; and the expected count of each string.
    """
    keys = enumerate_candidate_keys(corpus.chart, settings)
    for before, after in pairwise(learn_grammar_sequence(corpus, settings)):
        step = after.history[-1] if len(after.history) > len(before.history) else None
        existing_columns = {column.tobytes() for column in model.build_violation_matrix(before.constraints).T}
        violations_by_key = {}
        for key in keys:
            violations = model.count_violations(*key)
            if violations.tobytes() not in existing_columns:
                violations_by_key[key] = violations
        yield step, violations_by_key, compute_string_counts(model, before)


def compute_gains(model, violations_by_key, string_counts, sigma2):
    """Return the oracle's gain for each key. Many candidates are equivalent, and share one computation."""
    gain_by_violations = {}
    gain_by_key = {}
    for key, violations in violations_by_key.items():
        violation_bytes = violations.tobytes()
        if violation_bytes not in gain_by_violations:
            gain_by_violations[violation_bytes] = model.compute_gain(violations, string_counts, sigma2)
        gain_by_key[key] = gain_by_violations[violation_bytes]
    return gain_by_key


@contextmanager
def open_unrestricted_search(grammar, corpus, settings):
    """Yield a search of `grammar` that has no minimum gain and treats no candidate as a duplicate."""
    method = load_method("gain")
    spaces = build_candidate_spaces(grammar.symbols, settings, method)
    forward_pass = ForwardPass(
        PackedAutomaton.from_weighted(grammar.weighted_automaton), corpus.length_counts
    )
    with open_worker_pool() as workers:
        ban_test = BanTest(corpus, grammar.symbols, lambda: forward_pass)
        context = SearchContext(corpus, spaces, settings, method, workers, ban_test)
        context.min_gains[:] = 0
        yield CandidateSearch(context, replace(grammar, entries=()), forward_pass)


def scan_with_bounds(search, threshold=0.0):
    """Return the batches of candidates that pass the scan, with upper bounds on their gains."""
    batches = []
    for space_batches in search.scan_candidates(
        search.build_thresholds(threshold), search.compute_gain_bounds
    ):
        batches += space_batches
    return batches


def assert_batch_matches_oracle(search, candidates, model, string_counts):
    """Check each candidate's counts, bound and gain. Return the oracle's gains by key."""
    keys = list_keys(candidates)
    violations_by_key = {key: model.count_violations(*key) for key in keys}
    assert len(violations_by_key) == len(keys)

    violations = np.array(list(violations_by_key.values())).reshape(len(keys), len(string_counts))
    gain_by_key = compute_gains(model, violations_by_key, string_counts, search.settings.sigma2)
    expected_gains = np.array(list(gain_by_key.values()))
    assert candidates.observed == pytest.approx(violations @ model.counts, rel=1e-9)
    assert candidates.expected == pytest.approx(violations @ string_counts, rel=1e-9)
    assert (candidates.gain >= expected_gains - 1e-9).all()
    assert search.compute_exact_gains(candidates).gain == pytest.approx(expected_gains, rel=1e-9, abs=1e-9)
    return gain_by_key


def assert_scan_is_complete(scanned_keys, all_keys, model, string_counts):
    """Check that the scan returned exactly the candidates with O < E, apart from redundant variables."""
    deficits = string_counts - model.counts
    expected_keys = {key for key in all_keys if deficits @ model.count_violations(*key) > MIN_DEFICIT}
    assert scanned_keys <= expected_keys

    # A candidate may be omitted only if it has a feature variable and is equivalent to one that was scanned.
    scanned_violations = {model.count_violations(*key).tobytes() for key in scanned_keys}
    for text, tier in expected_keys - scanned_keys:
        assert re.search("α[fg]", text)
        assert model.count_violations(text, tier).tobytes() in scanned_violations, (text, tier)


@given(seeds, shapes, st.sampled_from([0.3, 1.0, 50.0]))
@hypothesis_settings(max_examples=12)
def test_counts_bounds_and_gains_of_every_candidate_match_brute_force(seed, shape, sigma2):
    grammar, corpus, model = make_random_problem(seed, *shape)
    tiers = (parse_tier("[+f]", grammar.chart),)
    settings = build_settings(min_gain=0, sigma2=sigma2, complements=True, tiers=tiers)
    string_counts = compute_string_counts(model, grammar)

    with open_unrestricted_search(grammar, corpus, settings) as search:
        gain_by_key = {}
        for batch in scan_with_bounds(search):
            candidates = batch[batch.expected - batch.observed > MIN_DEFICIT]
            batch_gains = assert_batch_matches_oracle(search, candidates, model, string_counts)
            assert gain_by_key.keys().isdisjoint(batch_gains)
            gain_by_key |= batch_gains

        all_keys = enumerate_candidate_keys(grammar.chart, settings)
        assert_scan_is_complete(set(gain_by_key), all_keys, model, string_counts)

        # At any threshold, the scan keeps every candidate that reaches it.
        thresholds = np.quantile(list(gain_by_key.values()), [0.2, 0.6, 0.9, 1.0]) * (1 - 1e-7)
        for threshold in thresholds:
            scanned_keys = set()
            for batch in scan_with_bounds(search, threshold):
                scanned_keys.update(list_keys(batch))
            assert {key for key, gain in gain_by_key.items() if gain >= threshold} <= scanned_keys


def assert_each_step_has_the_greatest_gain(seed, shape, variant):
    _, corpus, model = make_random_problem(seed, *shape)
    settings = build_variant_settings(variant, corpus.chart)
    max_observed = np.inf if settings.max_observed is None else settings.max_observed

    for step, violations_by_key, string_counts in generate_search_results(model, corpus, settings):
        eligible_violations = {
            key: violations
            for key, violations in violations_by_key.items()
            if model.counts @ violations <= max_observed
        }
        gain_by_key = compute_gains(model, eligible_violations, string_counts, settings.sigma2)
        best_gain = max(gain_by_key.values(), default=0)
        if step is None:
            assert best_gain < settings.min_gain
        else:
            assert step.gain == pytest.approx(best_gain, rel=1e-9, abs=1e-9)
            assert gain_by_key[get_key(step.constraint)] == pytest.approx(best_gain, rel=2e-9)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    ("seed", "shape"), [(0, SHORT_WORDS), (1, ONE_LENGTH), (2, MEDIUM_WORDS), (3, LONG_WORDS)]
)
def test_each_step_of_gain_adds_the_brute_force_best(seed, shape, variant):
    assert_each_step_has_the_greatest_gain(seed, shape, variant)


@given(seeds, shapes, st.sampled_from(VARIANTS))
@hypothesis_settings(max_examples=30)
@pytest.mark.slow
def test_each_step_of_gain_adds_the_brute_force_best_on_more_seeds(seed, shape, variant):
    assert_each_step_has_the_greatest_gain(seed, shape, variant)


def compute_upper_limits(model, violations_by_key, string_counts):
    """Return the upper limit on O/E in docs/model.md, by constraint text, for the candidates with O < E."""
    limit_by_text = {}
    for (text, _), violations in violations_by_key.items():
        observed = model.counts @ violations
        expected = string_counts @ violations
        if observed < expected:
            p = (observed + 0.5) / (expected + 1)
            limit_by_text[text] = p + 1.96 * np.sqrt(p * (1 - p) / expected)
    return limit_by_text


def compute_generality(chart, text):
    """Return Hayes & Wilson's sort key: shorter constraints are greater, and then those that match more."""
    positions = oracle.parse_pattern(chart, text, "default")[0]
    return -len(positions), np.prod([len(segments) for segments, _ in positions])


@given(seeds, shapes)
@hypothesis_settings(max_examples=12)
def test_each_step_of_oe_adds_the_lowest_upper_limit(seed, shape):
    _, corpus, model = make_random_problem(seed, *shape)
    settings = build_settings("oe", max_constraints=6, min_gain=0, max_oe=0.5, complements=True)

    for step, violations_by_key, string_counts in generate_search_results(model, corpus, settings):
        limit_by_text = compute_upper_limits(model, violations_by_key, string_counts)
        lowest_limit = min(limit_by_text.values(), default=1)
        assert (step is None) == (lowest_limit > settings.max_oe)
        if step is not None:
            assert limit_by_text[step.constraint.text] == pytest.approx(lowest_limit, rel=1e-8)


@given(seeds, shapes)
@hypothesis_settings(max_examples=12)
def test_each_step_of_hw_adds_the_most_general_candidate_within_the_accuracy_level(seed, shape):
    _, corpus, model = make_random_problem(seed, *shape)
    settings = build_settings(
        "hw", max_constraints=6, min_gain=0, max_oe=0.5, complements=True, identity=False
    )
    accuracy_schedule = (0.001, 0.01, 0.1, 0.2, 0.3, settings.max_oe)

    level = 0.0
    for step, violations_by_key, string_counts in generate_search_results(model, corpus, settings):
        limit_by_text = compute_upper_limits(model, violations_by_key, string_counts)
        lowest_limit = min(limit_by_text.values(), default=1)
        assert (step is None) == (lowest_limit > settings.max_oe)
        if step is not None:
            # The level never decreases, and rises only until some candidate is within it.
            level = min(value for value in accuracy_schedule if value >= max(level, lowest_limit))
            eligible_texts = [text for text, limit in limit_by_text.items() if limit <= level]
            max_generality = max(compute_generality(corpus.chart, text) for text in eligible_texts)
            assert step.constraint.text in eligible_texts
            assert compute_generality(corpus.chart, step.constraint.text) == max_generality


@given(seeds)
@hypothesis_settings(max_examples=10)
@pytest.mark.slow
def test_job_sizes_do_not_change_the_grammar(seed):
    _, corpus, _ = make_random_problem(seed)
    settings = build_settings(max_constraints=5, min_gain=1, max_length=4)
    expected = learn_grammar_sequence(corpus, settings)[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grid_scanner, "MAX_CANDIDATES_PER_JOB", 1)
        patch.setattr(evaluation, "EXACT_GAIN_ARCS_PER_JOB", 1)
        patch.setattr(candidate_search, "COUNTING_BATCH_SIZE", 50)
        actual = learn_grammar_sequence(corpus, settings)[-1]

    assert actual.constraints == expected.constraints
    assert_allclose(actual.weights, expected.weights, rtol=1e-7)


@given(seeds, shapes)
@hypothesis_settings(max_examples=15)
@pytest.mark.slow
def test_exhaustive_learning_converges_without_duplicates_or_zero_weights(seed, shape):
    _, corpus, model = make_random_problem(seed, *shape)

    grammar = learn_grammar_sequence(corpus, build_settings(max_constraints=10_000, min_gain=0))[-1]

    assert "no candidate" in grammar.stopped
    assert (grammar.weights > 0).all()
    violations = model.build_violation_matrix(grammar.constraints)
    assert len({column.tobytes() for column in violations.T}) == len(grammar.entries)
    removed_count = sum(len(step.removed) for step in grammar.history)
    assert len(grammar.history) - removed_count == len(grammar.entries)
    # The gradient is E - O - w / sigma2, and sigma2 is 1.
    gradient = (compute_string_counts(model, grammar) - model.counts) @ violations - grammar.weights
    assert_allclose(gradient, 0, atol=1e-6)


@given(seeds, shapes)
@hypothesis_settings(max_examples=12)
def test_tilted_bounds_are_at_least_the_brute_force_gains(seed, shape):
    grammar, corpus, model = make_random_problem(seed, *shape)
    settings = build_settings(tiers=(parse_tier("[+f]", corpus.chart),))
    string_counts = compute_string_counts(model, grammar)

    finite_bound_count = 0
    with open_unrestricted_search(grammar, corpus, settings) as search:
        for candidates in scan_with_bounds(search):
            violations_by_key = {key: model.count_violations(*key) for key in list_keys(candidates)}
            gain_by_key = compute_gains(model, violations_by_key, string_counts, settings.sigma2)
            gains = np.array(list(gain_by_key.values()))
            bounds = compute_tilted_bounds(search, candidates, candidates.expected.argmax(), gains.max())
            assert (bounds >= gains - 1e-9).all()
            finite_bound_count += np.isfinite(bounds).sum()
    assert finite_bound_count > 0


@given(seeds, shapes)
@hypothesis_settings(max_examples=12)
@pytest.mark.slow
def test_tilting_at_every_opportunity_does_not_change_the_grammar(seed, shape):
    _, corpus, _ = make_random_problem(seed, *shape)
    settings = build_settings(max_constraints=5, min_gain=0.05, tiers=(parse_tier("[+f]", corpus.chart),))
    expected = learn_grammar_sequence(corpus, settings)[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gain_selection, "MIN_CANDIDATES_TO_TILT", 1)
        patch.setattr(gain_selection, "FIRST_BATCH_SIZE", 1)
        patch.setattr(gain_selection, "TILT_COST_IN_GAINS", 1)
        actual = learn_grammar_sequence(corpus, settings)[-1]

    assert actual == expected


def test_tilting_avoids_most_exact_gain_computations_on_long_words(monkeypatch):
    words_path, chart_path = HARMONY_FILES
    rng = np.random.default_rng(0)
    segments = sorted(set(words_path.read_text("utf-8").split()))
    probabilities = rng.dirichlet(np.full(len(segments), 5.0))
    words = [" ".join(rng.choice(segments, 40, p=probabilities)) for _ in range(300)]
    compute_exact_gains = CandidateSearch.compute_exact_gains
    candidate_counts = []

    def count_exact_gains(search, candidates, best_score=None):
        candidate_counts.append(len(candidates))
        return compute_exact_gains(search, candidates, best_score)

    def learn_and_count_candidates():
        candidate_counts.clear()
        grammar = fstphon.learn(words, chart_path, method="gain", max_constraints=3, threads=1)
        return grammar, sum(candidate_counts)

    monkeypatch.setattr(CandidateSearch, "compute_exact_gains", count_exact_gains)
    tilted_grammar, tilted_count = learn_and_count_candidates()
    monkeypatch.setattr(gain_selection, "MIN_CANDIDATES_TO_TILT", np.inf)
    untilted_grammar, untilted_count = learn_and_count_candidates()

    assert tilted_grammar == untilted_grammar
    assert tilted_count < untilted_count / 2


@given(seeds, shapes)
@hypothesis_settings(max_examples=10)
def test_batch_selection_records_exact_gains(seed, shape):
    _, corpus, model = make_random_problem(seed, *shape)
    settings = build_settings(max_constraints=15, min_gain=0.05, tiers=(parse_tier("[+f]", corpus.chart),))
    with pytest.MonkeyPatch.context() as patch:
        # Batches then start after the first constraint. The dataclass is frozen, so `setattr` would fail.
        patch.setitem(vars(HYPERPARAMETERS), "strict_constraint_count", 1)
        grammars = learn_grammar_sequence(corpus, settings)

    for before, after in pairwise(grammars):
        string_counts = compute_string_counts(model, before)
        for step in after.history[len(before.history) :]:
            violations = model.count_violations(*get_key(step.constraint))
            expected_gain = model.compute_gain(violations, string_counts, settings.sigma2)
            assert step.gain == pytest.approx(expected_gain, rel=1e-9, abs=1e-9)


@pytest.mark.slow
def test_cached_prefix_bounds_do_not_change_the_grammar(monkeypatch):
    # A real chart is used because its rows are wider than one vector.
    options = {"method": "gain", "max_constraints": 130, "min_gain": 0.5}
    cached_grammar = fstphon.learn(*HEBREW_FILES, **options)

    monkeypatch.setattr(grid_scanner, "MAX_CACHED_PREFIXES", 0)
    uncached_grammar = fstphon.learn(*HEBREW_FILES, **options)

    assert cached_grammar == uncached_grammar

"""These tests compare the search with brute force under the method simple, syllables and morphemes.

They also cover the rule for bans, the stopping rule and the validation of schemas.
"""

from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np
import pytest

import fstphon
from fstphon.compiled.worker_pool import open_worker_pool
from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.core.errors import FstphonError
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.bans import BanTest
from fstphon.learning.candidates.space import build_candidate_spaces
from fstphon.learning.fitting.grammar_fitting import fit_all_weights
from fstphon.learning.learner import Learner
from fstphon.learning.methods import load_method
from fstphon.learning.schemas import identity
from fstphon.learning.schemas.base import Schema
from fstphon.learning.search.stopping import compute_min_gains, convert_to_ban_gains
from fstphon.model.settings import Settings
from fstphon.phonology.pattern import FeatureValue, PatternElement
from fstphon.wfst.symbol_table import SymbolTable
from tests.support import oracle, structure_oracle
from tests.support.ban_oracle import BanOracle, compute_string_counts
from tests.support.factories import build_corpus, make_random_chart, make_random_words
from tests.support.paths import HEBREW_FILES
from tests.support.simple_oracle import (
    LONG_BAN_STAGE,
    STRONG_TENDENCY_STAGE,
    SimpleOracle,
    compute_complexity,
    enumerate_simple_candidates,
    maximize_exceptionless_gain,
)
from tests.support.structure_oracle import CHART, StructuredEnumeratedModel

FOUR_SEGMENT_CHART = CHART.select_segments(["p", "b", "a", "i"])
SIGMA2 = 1.0  # This is the default of `Settings`.
# Each is a constraint's number of positions, and the proportion of words that survive one violation of it.
PLANTED_CONSTRAINTS = [(2, 0.05), (2, 0.15), (3, 0.0), (3, 0.05)]
SMALL_HYPERPARAMETERS = {
    "max_ban_exception_rate": 0.04,
    "max_ban_oe_ratio": 0.25,
    "min_attested_count": 2,
    "always_attested_count": 6,
    "total_exception_rate": 0.06,
    "max_tendencies": 2,
    "unit_score_word_count": 1000,
}


def list_searches(corpus, settings, syllable_rule=None):
    """Learn a grammar. Return each grammar that was searched, with the step that followed or None."""
    with open_worker_pool(1) as workers:
        learner = Learner(corpus, settings, workers, syllable_rule=syllable_rule)
        learner.prepare_search()
        *searched_grammars, _, final_grammar = learner.learn_grammars(settings.max_constraints)

    searches = []
    for before, after in pairwise([*searched_grammars, final_grammar]):
        step = after.history[-1] if len(after.history) > len(before.history) else None
        searches.append((before, step))
    return searches


def make_random_language(seed, syllables, morphemes, max_count=1):
    """Return a `StructuredEnumeratedModel`, its corpus and a syllable rule.

    The words are a sample of all strings, from which a few random candidates remove all, most or some of
    their violators. Each word's count is at most `max_count`.
    """
    rng = np.random.default_rng(seed)
    chart = FOUR_SEGMENT_CHART
    syllable_rule = structure_oracle.make_random_syllable_rule(rng, chart)
    lengths = (2, 3, 4) if morphemes else (3, 4, 5)
    placeholder_words = {("a",) * length: 1 for length in lengths}
    model = StructuredEnumeratedModel(chart, placeholder_words, syllable_rule.onsets, morphemes)
    candidates = list_candidates(seed, syllables, morphemes)

    probabilities = np.full(len(model.strings), 0.9)
    for position_count, retention_rate in PLANTED_CONSTRAINTS:
        for text, tier in rng.permutation(candidates).tolist():
            if len(oracle.ELEMENT_REGEX.findall(text)) == position_count:
                violations = model.count_violations(text, tier)
                if 0.06 < np.mean(violations > 0) < 0.25:
                    probabilities *= retention_rate**violations
                    break
    # Vowel harmony and the avoidance of geminates are tendencies in every language.
    probabilities *= 0.4 ** model.count_violations("*[αg][-αg]", "[+syllabic]")
    probabilities *= 0.5 ** model.count_violations("*[-syllabic]_iα_i")

    strings = compress(model.strings, rng.random(len(probabilities)) < probabilities)
    words = {string: rng.integers(1, max_count + 1) for string in strings}
    corpus = structure_oracle.build_corpus(chart, list(words), np.array(list(words.values()), float))
    model = StructuredEnumeratedModel(chart, words, syllable_rule.onsets, morphemes)
    return model, corpus.merge_duplicates("tokens", True), syllable_rule if syllables else None


def get_tier(seed):
    return "[+syllabic]" if seed % 2 else "[-syllabic]"


def list_candidates(seed, syllables, morphemes):
    domains = ["", "within morphemes", "across morphemes"] if morphemes else [""]
    return enumerate_simple_candidates(FOUR_SEGMENT_CHART, ["default", get_tier(seed)], domains, syllables)


def build_ban_oracle(model, corpus, baseline_grammar, syllables):
    """Return the oracle for a corpus. `baseline_grammar` is a fitted background with no constraints."""
    chance_counts = compute_string_counts(model, baseline_grammar)
    token_overdispersion = model.counts @ model.counts / model.total_count
    return BanOracle(
        model, chance_counts, syllables, token_overdispersion * len(corpus) / corpus.family_count
    )


def compute_stopping_rule(ban_oracle, corpus, grammar):
    """Return the gain that a candidate must reach, [complexity], and the minimum selection score."""
    settings = grammar.training.settings
    spaces = build_candidate_spaces(grammar.symbols, settings, load_method("simple"))
    if settings.min_gain is not None:
        return compute_min_gains(spaces, corpus, settings.min_gain), 0

    # `compute_min_gains` is compared with enumeration below, for independent words.
    independent_corpus = build_corpus(CHART, {("p", "a"): 1})
    chance_gains = ban_oracle.overdispersion * compute_min_gains(spaces, independent_corpus, None)
    counts = ban_oracle.model.counts
    mean_family_size = len(corpus) / corpus.family_count
    return chance_gains, mean_family_size * np.sqrt(counts @ counts / HYPERPARAMETERS.unit_score_word_count)


def check_simple_steps(seed, syllables, morphemes, background, min_gain, max_count=1, sigma2=SIGMA2):
    """Assert that each step is the brute-force best, and return the names of what the steps exercised.

    A condition is exercised if a candidate fails only that condition, and would otherwise have been selected.
    """
    model, corpus, syllable_rule = make_random_language(seed, syllables, morphemes, max_count)
    settings = Settings(
        max_constraints=8,
        min_gain=min_gain,
        sigma2=sigma2,
        background=background,
        syllables=syllables,
        morphemes=morphemes,
        find_tiers=False,
        residual=False,
        tiers=(parse_tier(get_tier(seed), model.chart),),
    )

    searches = list_searches(corpus, settings, syllable_rule)

    empty_grammar, _ = searches[0]
    ban_oracle = build_ban_oracle(model, corpus, empty_grammar, syllables)
    chance_gains, min_score = compute_stopping_rule(ban_oracle, corpus, empty_grammar)
    candidates = list_candidates(seed, syllables, morphemes)
    simple_oracle = SimpleOracle(ban_oracle, candidates, chance_gains, min_score, settings)
    exercised = set()
    for grammar, step in searches:
        if step and step.score == step.gain:
            continue  # This is a seed, which test_prosody.py checks.
        evaluations = list(simple_oracle.evaluate_candidates(grammar))
        eligible = [item for item in evaluations if not item.failed_conditions]
        stage = min((item.stage for item in eligible), default=STRONG_TENDENCY_STAGE)
        eligible = [item for item in eligible if item.stage == stage]
        best = max(eligible, key=lambda item: item.score, default=None)
        for item in evaluations:
            is_better = best is None or item.score > best.score * 1.001
            would_win = item.stage < stage or (item.stage == stage and is_better)
            if len(item.failed_conditions) == 1 and would_win:
                exercised.update(item.failed_conditions)
            if not item.failed_conditions and item.stage == LONG_BAN_STAGE and is_better:
                exercised.add("deferred ban")
        if step is None:
            assert best is None
            continue

        assert best is not None, step
        assert step.score == pytest.approx(best.score, rel=1e-8), (step.constraint.label, best)
        # The learner may rename a class, so candidates are identified by their violations.
        violations = model.count_violations(step.constraint.text, step.constraint.tier.text)
        assert step.type in {
            item.type
            for item in eligible
            if item.score == pytest.approx(best.score, rel=1e-8)
            and np.array_equal(model.count_violations(item.text, item.tier), violations)
        }
        expected_gain = model.compute_gain(violations, compute_string_counts(model, grammar), sigma2)
        assert step.gain == pytest.approx(expected_gain, rel=1e-9)

        if step.type == "ban":
            exercised.add("ban with exceptions" if step.observed else "exceptionless ban")
        else:
            exercised.add("tendency")
        if stage == LONG_BAN_STAGE:
            exercised.add("long ban")
        if stage == STRONG_TENDENCY_STAGE:
            exercised.add("strong tendency")
        if step.gain < chance_gains[compute_complexity(best.text, best.tier)]:
            exercised.add("ban below the chance gain")
    return exercised


@pytest.fixture
def small_hyperparameters(monkeypatch):
    """Scale the limits of the method so that a few hundred words and a few steps reach them."""
    for name, value in SMALL_HYPERPARAMETERS.items():
        monkeypatch.setitem(vars(HYPERPARAMETERS), name, value)


def mark_slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.usefixtures("small_hyperparameters")
@pytest.mark.parametrize(
    ("seed", "syllables", "morphemes", "background", "min_gain", "max_count", "expected_coverage"),
    [
        mark_slow(0, False, False, "segments", 0.05, 1, {"deferred ban", "exceptions"}),
        mark_slow(1, False, False, "none", None, 1, {"score floor", "tendency", "tendency cap"}),
        mark_slow(2, False, False, "segments", None, 2, {"exceptionless ban", "three positions", "tendency"}),
        mark_slow(3, True, True, "segments", 0.05, 1, {"attested case", "long ban", "three positions"}),
        mark_slow(4, False, False, "none", 0.05, 1, {"exceptionless ban", "falling limit"}),
        mark_slow(4, False, True, "none", 0.05, 1, {"tendency cap"}),
        mark_slow(5, False, True, "segments", None, 1, {"attested case", "long ban", "score floor"}),
        mark_slow(5, False, True, "bigrams", 0.05, 1, {"attested case", "tendency"}),
        mark_slow(6, True, False, "none", None, 1, {"deferred ban", "long ban", "tendency"}),
        mark_slow(7, True, False, "segments", 0.05, 1, {"long ban", "tendency cap", "three positions"}),
        mark_slow(9, False, False, "bigrams", 0.05, 1, {"exceptions", "long ban"}),
        mark_slow(11, False, False, "segments", None, 12, {"ban gain", "strong tendency"}),
        (12, False, False, "segments", None, 9, {"exceptionless ban", "long ban", "tendency"}),
        (16, False, False, "segments", None, 1, {"attested case", "long ban", "strong tendency"}),
    ],
)
def test_each_step_of_simple_adds_the_brute_force_best(
    seed, syllables, morphemes, background, min_gain, max_count, expected_coverage
):
    coverage = check_simple_steps(seed, syllables, morphemes, background, min_gain, max_count)
    assert coverage >= {"ban with exceptions", *expected_coverage}


@pytest.mark.usefixtures("small_hyperparameters")
def test_simple_lowers_the_minimum_gain_of_a_ban_to_allow_for_the_prior():
    coverage = check_simple_steps(11, False, False, "segments", None, max_count=12, sigma2=0.02)
    assert "ban below the chance gain" in coverage


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.usefixtures("small_hyperparameters")
@pytest.mark.parametrize(
    ("seed", "syllables", "morphemes", "background"),
    [
        (0, False, False, "segments"),
        mark_slow(1, True, False, "none"),
        mark_slow(2, True, False, "segments"),
        mark_slow(3, False, True, "bigrams"),
        mark_slow(4, True, True, "segments"),
    ],
)
def test_ban_test_matches_enumeration(seed, syllables, morphemes, background, monkeypatch):
    # With these limits, O/E decides whether most cases are well attested.
    monkeypatch.setitem(vars(HYPERPARAMETERS), "always_attested_count", 40)
    monkeypatch.setitem(vars(HYPERPARAMETERS), "max_ban_oe_ratio", 0.8)
    model, corpus, syllable_rule = make_random_language(seed, syllables, morphemes, max_count=2)
    settings = Settings(
        max_constraints=0, background=background, syllables=syllables, morphemes=morphemes, residual=False
    )
    with open_worker_pool(1) as workers:
        learner = Learner(corpus, settings, workers, syllable_rule=syllable_rule)
        learner.prepare_search()
        *_, grammar = learner.learn_grammars(0)
    baseline = fit_all_weights(grammar)
    ban_oracle = build_ban_oracle(model, corpus, baseline.grammar, syllables)
    ban_test = BanTest(
        grammar.encode_words(corpus.discount_families()),
        grammar.symbols,
        lambda: baseline.model.run_forward_pass(baseline.fit_result.weights),
    )
    candidates = list_candidates(seed, syllables, morphemes)
    short_candidates = [item for item in candidates if len(oracle.ELEMENT_REGEX.findall(item[0])) == 1]
    sampled_candidates = np.random.default_rng(seed).permutation(candidates)[:600].tolist()

    outcomes = set()
    for text, tier in [*short_candidates, *sampled_candidates]:
        violations = model.count_violations(text, tier)
        if not violations.any():
            continue
        constraint = parse_constraint(text, model.chart, parse_tier(tier, model.chart))
        has_attested_case = ban_test.has_attested_case(constraint)
        constraint_type = ban_test.classify_constraint(
            constraint, model.counts @ violations, ban_oracle.chance_counts @ violations
        )

        assert has_attested_case == ban_oracle.has_attested_case(text, tier), constraint.label
        assert constraint_type == ban_oracle.classify_constraint(text, tier), constraint.label
        outcomes.add((constraint_type, has_attested_case))
    assert outcomes == {("ban", False), ("tendency", False), ("tendency", True)}


@pytest.mark.parametrize("sigma2", [1e-3, 1, 10, 1e6])
def test_ban_gains_match_direct_maximization(sigma2):
    chance_gains = np.array([1e-4, 0.5, 3, 20, 1e3, 1e7])
    expected = [maximize_exceptionless_gain(chance_gain, sigma2) for chance_gain in chance_gains]
    assert convert_to_ban_gains(chance_gains, sigma2) == pytest.approx(expected, rel=1e-9)


def test_min_gain_counts_every_candidate_of_the_same_complexity_or_less():
    method = load_method("gain")
    settings = method.resolve_settings(Settings("gain", identity=False))
    spaces = build_candidate_spaces(SymbolTable.from_chart(CHART), settings, method)
    corpus = build_corpus(CHART, {("p", "a"): 1})

    min_gains = compute_min_gains(spaces, corpus, None)

    candidates = oracle.enumerate_candidates(CHART, identity=False)
    complexities = np.array([compute_complexity(text, tier, edge_complexity=0) for text, tier in candidates])
    for complexity in np.unique(complexities):
        candidate_count = (complexities <= complexity).sum()
        expected = np.log(candidate_count / HYPERPARAMETERS.familywise_error_rate)
        assert min_gains[complexity] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(2))
def test_search_is_exact_with_more_segments_than_simd_lanes(seed):
    rng = np.random.default_rng(seed)
    chart = make_random_chart(rng, 19, 2)  # A vector has 16 lanes of float32.
    words = make_random_words(rng, chart, (1, 2, 3), 400)
    model = oracle.EnumeratedModel(chart, words)
    candidates = oracle.enumerate_candidates(chart, variables=True)

    searches = list_searches(build_corpus(chart, words), Settings("gain", max_constraints=4, min_gain=0))

    assert len(searches) >= 4
    for grammar, step in searches:
        violation_matrix = model.build_violation_matrix(grammar.constraints)
        string_counts = model.compute_expected_counts(violation_matrix, grammar.weights)
        existing_texts = {constraint.text for constraint in grammar.constraints}
        best_gain = max(
            model.compute_gain(model.count_violations(text, tier), string_counts, SIGMA2)
            for text, tier in candidates
            if text not in existing_texts
        )
        assert step.gain == pytest.approx(best_gain, rel=1e-9)


@dataclass(frozen=True, order=True)
class InconsistentSchema(Schema):
    """A schema that is counted as *X_iα_iY, but whose pattern also requires Y to be voiced."""

    def build_pattern(self, elements):
        pattern = [elements[0]._replace(coindex="i"), PatternElement(metasymbol="α", coindex="i")]
        for element in elements[2:]:
            pattern.append(element._replace(values=(*element.values, FeatureValue("+", "voice"))))
        return pattern


def test_schema_whose_counts_and_automaton_disagree_raises_an_error(monkeypatch):
    monkeypatch.setattr(identity, "generate_schemas", lambda *_: [InconsistentSchema("aab", (0, 1))])

    with pytest.raises(FstphonError, match=r"InconsistentSchema\.build_pattern must write"):
        fstphon.learn(*HEBREW_FILES, method="gain", background="segments", max_constraints=3)

"""Tests of the induction loop and its options, through `learn` with the method `gain`."""

import numpy as np
import pytest

import fstphon
from fstphon.constraints.notation import parse_constraint
from fstphon.core import limits
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.formats.grammars.serialization import serialize_grammar
from fstphon.learning.learner import Learner
from fstphon.learning.search import batch_selection
from tests.support import oracle
from tests.support.factories import SMALL_CHART, learn_by_gain, make_random_problem
from tests.support.paths import ARABIC_FILES, HARMONY_FILES, HEBREW_FILES

# The Hebrew chart lists these first, and then consonants that occur in no root.
NATIVE_HEBREW_CONSONANT_COUNT = 19
ARABIC_ROOT_COUNT = 5676


def read_lines(path):
    return path.read_text("utf-8").splitlines()


def select_nondefault_tier_constraints(grammar):
    return [constraint for constraint in grammar.constraints if constraint.tier.text != "default"]


def assert_weights_are_optimal(grammar, **tolerances):
    """Check that E - O = w / sigma2 for each constraint. sigma2 must be 1."""
    for entry in grammar.entries:
        assert entry.expected == pytest.approx(entry.observed + entry.weight, **tolerances)


def compute_identity_effect(grammar, consonant):
    """Return the mean harmony of roots that end with `consonant` twice, minus that of roots that begin so."""
    native_consonants = grammar.chart.segments[:NATIVE_HEBREW_CONSONANT_COUNT]
    initial_identity = [f"{consonant} {consonant} {other}" for other in native_consonants]
    final_identity = [f"{other} {consonant} {consonant}" for other in native_consonants]
    initial_harmony = fstphon.score(grammar, initial_identity)["harmony"].mean()
    final_harmony = fstphon.score(grammar, final_identity)["harmony"].mean()
    return final_harmony - initial_harmony


# Generalizations


def test_hebrew_identity_constraint_is_learned_with_its_optimal_weight(hebrew):
    texts = [constraint.text for constraint in hebrew.constraints]
    # These two are equivalent on roots of three consonants, and ties go to the one with a boundary.
    assert "*#[]_iα_i" in texts
    assert "*[]_iα_i[]" not in texts

    # The expected weights come from scipy's optimizer on an enumeration of all possible roots.
    roots = [tuple(line.split()) for line in read_lines(HEBREW_FILES[0])]
    model = oracle.EnumeratedModel(hebrew.chart, dict.fromkeys(roots, 1))
    expected_weights = model.fit_weights(model.build_violation_matrix(hebrew.constraints), hebrew.sigma2)
    assert hebrew.weights == pytest.approx(expected_weights, abs=1e-4)


def test_hebrew_identity_generalizes_to_novel_consonants_only_with_a_variable(
    hebrew, hebrew_without_identity
):
    """Berent et al. 2012: speakers extend the ban on initial identity to consonants that Hebrew lacks."""
    for consonant in ("θ", "tʃ", "dʒ"):
        assert compute_identity_effect(hebrew, consonant) > 1.5
    assert abs(compute_identity_effect(hebrew_without_identity, "θ")) < 1


def test_harmony_is_learned_as_one_constraint_only_with_feature_variables():
    options = {"tier": "[+syllabic]", "max_constraints": 6}
    with_variables = learn_by_gain(*HARMONY_FILES, feature_variables=True, **options)
    without_variables = learn_by_gain(*HARMONY_FILES, feature_variables=False, **options)

    labels = [constraint.label for constraint in with_variables.constraints]
    assert "*[αback][-αback] on [+syllabic]" in labels
    for constraint in without_variables.constraints:
        assert not any(element.variables for element in constraint.iter_elements())


def test_find_tiers_adds_the_vowel_tier_and_improves_nonce_word_discrimination():
    options = {"max_tiers": 1, "max_constraints": 20}
    with_tiers = learn_by_gain(*HARMONY_FILES, find_tiers=True, **options)
    without_tiers = learn_by_gain(*HARMONY_FILES, find_tiers=False, **options)
    assert {constraint.tier.text for constraint in with_tiers.constraints} == {"default", "[+syllabic]"}

    nonce_path = HARMONY_FILES[0].with_name("nonce.tsv")
    evaluation = fstphon.evaluate(with_tiers, without_tiers, words=nonce_path, group="kind", score="harmony")
    auc_with_tiers, auc_without_tiers = evaluation["models"]["auc"]
    assert auc_with_tiers > 0.95 > auc_without_tiers


@pytest.mark.slow
def test_default_gain_threshold_stops_before_overfitting_a_small_corpus():
    corpus_path, chart_path = ARABIC_FILES
    roots = np.random.default_rng(0).permutation(read_lines(corpus_path)).tolist()

    def compute_heldout_loss(**options):
        grammar = learn_by_gain(roots[:300], chart_path, quiet=True, **options)
        return -fstphon.score(grammar, roots[300:])["log_prob"].mean()

    losses = {min_gain: compute_heldout_loss(min_gain=min_gain) for min_gain in (2, 4, 6, 10)}
    acceptable_loss = min(losses.values()) + 0.15
    assert compute_heldout_loss() < acceptable_loss
    # A low fixed threshold must overfit, or this corpus would not test the default.
    assert losses[2] > acceptable_loss + 0.3


# Options that restrict the candidates


def test_tier_options_limit_features_and_length():
    tier = "[+syllabic]; features=round; max-length=2"
    grammar = learn_by_gain(*HARMONY_FILES, tier=tier, max_constraints=25)

    constraints = select_nondefault_tier_constraints(grammar)
    assert constraints
    for constraint in constraints:
        assert len(constraint.simple_sequence) <= 2
        assert not any(feature in constraint.text for feature in ("back", "high", "low"))


def test_tier_with_max_length_zero_is_not_searched():
    grammar = learn_by_gain(*HARMONY_FILES, tier=["default; max-length=0", "{a o u e i}"], max_constraints=4)
    assert {constraint.tier.text for constraint in grammar.constraints} == {"{a o u e i}"}


def test_trigram_limitation_and_max_observed_are_enforced():
    grammar = learn_by_gain(
        *HEBREW_FILES, trigram_limitation=["+word_boundary", "+sonorant"], max_observed=0, max_constraints=30
    )
    trigrams = [constraint.text for constraint in grammar.constraints if len(constraint.simple_sequence) == 3]
    assert trigrams
    assert all("#" in text or "[+sonorant]" in text for text in trigrams)
    assert not any(entry.observed for entry in grammar.entries)


def test_max_features_is_enforced():
    grammar = learn_by_gain(*HEBREW_FILES, max_features=1, identity=False, max_constraints=20)
    elements = [element for constraint in grammar.constraints for element in constraint.simple_sequence]
    assert max(len(element.values) for element in elements) == 1


def test_refitting_preserves_tier_options():
    grammar = learn_by_gain(*HARMONY_FILES, tier="[+syllabic]; name=V; features=back", max_constraints=4)
    refitted = fstphon.fit(*HARMONY_FILES, constraints=grammar)
    tiers = [constraint.tier for constraint in select_nondefault_tier_constraints(refitted)]
    assert {(tier.name, tier.features) for tier in tiers} == {("V", ("back",))}


def test_naming_the_default_tier_does_not_change_description_length():
    options = {"max_constraints": 3, "identity": False}
    implicit = learn_by_gain(*HEBREW_FILES, **options)
    explicit = learn_by_gain(*HEBREW_FILES, tier="default", **options)
    models = fstphon.compare(implicit, explicit, corpus=HEBREW_FILES[0])["models"]
    implicit_length, explicit_length = models["description_length"]
    assert implicit_length == explicit_length


# Weights and statistics


def test_user_constraints_are_retained_at_weight_zero_and_redundant_ones_are_reported(caplog):
    # The first two are equivalent on triconsonantal roots, and the last two cannot distinguish any of them.
    texts = ["*#[]_i@_i", "*[]_iα_i[]", "*[][][][]", "*[+consonantal]"]
    fitted = fstphon.fit(*HEBREW_FILES, constraints=texts, background="none")
    learned = learn_by_gain(*HEBREW_FILES, start=texts, max_constraints=8)

    for grammar in (fitted, learned):
        assert [constraint.text for constraint in grammar.constraints[:4]] == ["*#[]_iα_i", *texts[1:]]
        assert grammar.weights[0] == pytest.approx(grammar.weights[1])
        assert grammar.weights[2] == 0
        assert grammar.weights[3] == 0
    assert len(learned.entries) == 8
    assert "*[]_iα_i[] duplicates *#[]_iα_i" in caplog.text
    assert "can violate *[][][][]" in caplog.text


def test_learned_constraint_is_removed_when_its_weight_falls_to_zero():
    grammar = learn_by_gain(
        *HEBREW_FILES, max_constraints=100, min_gain=2, feature_variables=False, quiet=True
    )
    removed_labels = {label for step in grammar.history for label in step.removed}
    assert removed_labels
    assert removed_labels.isdisjoint(constraint.label for constraint in grammar.constraints)


@pytest.mark.parametrize(("count_mode", "expected"), [("tokens", 9), ("types", 1), ("log", np.log(1 + 9))])
def test_count_mode_determines_observed_violations(count_mode, expected):
    words = [("p a", 4), ("t a", 1), ("p a", 5)]
    grammar = fstphon.fit(words, SMALL_CHART, constraints=["*[+labial]"], counts=count_mode)
    assert grammar.entries[0].observed == pytest.approx(expected)


def test_examples_are_up_to_three_distinct_violating_corpus_words(hebrew):
    roots = np.unique(read_lines(HEBREW_FILES[0]))
    violations = fstphon.score(hebrew, roots.tolist(), violations=True)

    for entry in hebrew.entries:
        violating_roots = set(roots[violations[entry.constraint.label] > 0])
        assert set(entry.examples) <= violating_roots
        assert len(set(entry.examples)) == len(entry.examples) == min(3, len(violating_roots))
    assert any(entry.examples for entry in hebrew.entries)


@pytest.mark.parametrize("count", [1e7, 1e9])
def test_fit_converges_when_one_word_has_almost_all_the_tokens(count):
    grammar = learn_by_gain({"p a": count, "t a": 1, "p i t a": 5}, SMALL_CHART)
    assert "no candidate" in grammar.stopped
    assert_weights_are_optimal(grammar, rel=1e-12, abs=1e-7)


# Limits on the size of the machine


def test_candidates_that_exceed_the_arc_limit_are_skipped_and_reported(monkeypatch, cli):
    monkeypatch.setattr(limits, "MAX_AUTOMATON_ARCS", 2000)
    corpus_path, chart_path = HARMONY_FILES
    options = ["--tier", "[+syllabic]", "--method", "gain", "--min-gain", 2, "--no-identity"]

    result = cli("learn", corpus_path, "--features", chart_path, *options, "-o", "g.json")

    assert result.status == 0
    # Progress lines, which show each new constraint's gain, continue after the first skipped candidate.
    _, _, after_skipping = result.err.partition("which would make the machine too large")
    progress, _, _ = after_skipping.partition("Stopped")
    assert "gain" in progress
    assert 0 < fstphon.load("g.json").machine.automaton.next_state.size <= 2000


def test_a_tier_with_no_room_costs_one_extra_search(monkeypatch, caplog):
    """The residual's contexts fill the machine, so no candidate on the vowel tier fits."""
    monkeypatch.setattr(Learner, "_compute_max_nonlocal_states", lambda self: 1)

    grammar = learn_by_gain(*HARMONY_FILES, tier="[+syllabic]", max_constraints=6)

    assert len(grammar.entries) == 6
    assert not select_nondefault_tier_constraints(grammar)
    assert 1 <= caplog.text.count("Skipped *") <= len(grammar.history)


def test_candidate_too_large_for_an_exact_gain_is_skipped(monkeypatch, caplog):
    monkeypatch.setattr(limits, "MAX_SCRATCH_STATES", 20)
    grammar = learn_by_gain(
        *HEBREW_FILES, max_constraints=12, max_length=2, start=["*[+labial][+labial]"], tier="[+coronal]"
    )
    assert "Skipped *" in caplog.text
    assert len(grammar.entries) == 12


def test_reaching_the_arc_limit_stops_learning_with_a_partial_grammar(monkeypatch):
    monkeypatch.setattr(limits, "MAX_AUTOMATON_ARCS", 200)
    grammar = learn_by_gain(*HEBREW_FILES, max_constraints=50)
    assert "limit of 200 arcs" in grammar.stopped
    assert 0 < len(grammar.entries) < 50


# Determinism


def test_grammar_file_is_independent_of_thread_count_and_word_order():
    corpus_path, chart_path = HARMONY_FILES
    words = read_lines(corpus_path)
    options = {"tier": "[+syllabic]", "max_constraints": 25}

    expected = learn_by_gain(words, chart_path, threads=1, **options)
    actual = learn_by_gain(words[::-1], chart_path, threads=3, **options)

    assert serialize_grammar(actual) == serialize_grammar(expected)


def test_numpy_scalars_are_equivalent_to_python_numbers_as_options(tmp_path):
    expected = learn_by_gain(*HEBREW_FILES, max_constraints=2)
    actual = learn_by_gain(
        *HEBREW_FILES, max_constraints=np.int64(2), sigma2=np.int32(1), output=tmp_path / "g.json"
    )
    assert serialize_grammar(actual) == serialize_grammar(expected)


def test_ties_prefer_the_default_tier_and_a_word_boundary():
    # Some constraints on the tier [-voice] have the same violations in these words as the expected ones.
    chart = SMALL_CHART.select_segments(["p", "b", "t"])
    grammar = learn_by_gain({"p t": 50, "b t": 50}, chart, tier="[-voice]", max_constraints=2, identity=False)
    expected = [parse_constraint(text, grammar.chart) for text in ("*[+labial]#", "*#[-labial]")]
    assert grammar.constraints == expected


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_rounding_error_does_not_break_ties_with_huge_counts(seed):
    """In words of three segments, a trigram that starts or ends with [] ties with one that has a boundary."""
    _, corpus, _ = make_random_problem(seed, lengths=(3,))
    words = dict(zip(corpus.format_words(), corpus.counts * 3e6))
    # The default threshold grows with the token counts, and would reject every candidate.
    options = {"counts": "tokens", "min_gain": 1, "identity": False, "max_constraints": 40}

    grammar = learn_by_gain(words, corpus.chart, **options)

    assert grammar.constraints
    for constraint in grammar.constraints:
        if len(constraint.simple_sequence) == 3 and "#" not in constraint.text:
            assert not constraint.text.startswith("*[]")
            assert not constraint.text.endswith("[]")


# Batches of constraints


def learn_arabic(max_constraints=180, **options):
    return learn_by_gain(*ARABIC_FILES, max_constraints=max_constraints, min_gain=1, quiet=True, **options)


@pytest.fixture(scope="module")
def batched_grammar():
    """A grammar that is large enough for its later constraints to be selected in batches."""
    return learn_arabic()


@pytest.mark.slow
def test_searches_add_batches_after_100_constraints_unless_strict(batched_grammar):
    strict_grammar = learn_arabic(strict=True)
    batched_history = batched_grammar.history
    strict_history = strict_grammar.history

    assert batched_history[:100] == strict_history[:100]
    assert batched_history[-1].search < 135 < len(batched_history)
    assert strict_history[-1].search == len(strict_history)
    assert len(batched_grammar.entries) == len(strict_grammar.entries) == 180
    likelihood_loss = strict_history[-1].log_likelihood - batched_history[-1].log_likelihood
    assert likelihood_loss / ARABIC_ROOT_COUNT < 0.01
    assert_weights_are_optimal(batched_grammar, rel=1e-7, abs=1e-7)


@pytest.mark.slow
def test_batched_learning_is_identical_when_repeated_resumed_or_swept(batched_grammar, tmp_path):
    allocations = []
    for thread_count in (1, 2, 3):
        # This shifts the addresses of later arrays, whose alignment must not affect rounding.
        allocations.append(np.empty(1000 * thread_count + 3))
        assert learn_arabic(threads=thread_count) == batched_grammar

    path = tmp_path / "g.json"
    smaller_grammar = learn_arabic(max_constraints=139, output=path)
    assert learn_arabic(output=path, resume=True) == batched_grammar

    corpus_path, chart_path = ARABIC_FILES
    grid = {"method": "gain", "max_constraints": [139, 180], "min_gain": 1}
    tables = fstphon.sweep(corpus_path, features=chart_path, output=tmp_path, grid=grid, folds=1, jobs=1)
    swept_grammars = [fstphon.load(tmp_path / name) for name in tables["runs"]["grammar"]]
    assert swept_grammars == [smaller_grammar, batched_grammar]


def test_batches_use_trigram_tables_on_a_tier_that_has_only_short_candidates(monkeypatch):
    """No vowel is nasal, so the trigram limitation leaves the vowel tier no candidate of three positions."""
    monkeypatch.setitem(vars(HYPERPARAMETERS), "strict_constraint_count", 1)
    select_greedily = batch_selection._select_greedily
    symbol_counts = set()

    def check_table(candidate_index, schema_indices, class_indices, observed, gains, table, *arguments):
        symbol_counts.add(candidate_index.tier_symbol_count)
        assert len(table) == candidate_index.tier_symbol_count ** (class_indices.shape[1] - 1)
        return select_greedily(
            candidate_index, schema_indices, class_indices, observed, gains, table, *arguments
        )

    monkeypatch.setattr(batch_selection, "_select_greedily", check_table)
    fstphon.learn(
        *HARMONY_FILES, method="gain", tier=["[+syllabic]"], trigram_limitation=["+nasal"], max_constraints=20
    )

    assert len(symbol_counts) == 2  # Both tiers had a pool of candidates.

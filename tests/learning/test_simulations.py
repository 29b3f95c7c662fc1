"""End-to-end tests of `learn`, mostly on simulated corpora whose true grammar is known."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import fstphon
from fstphon.core import limits
from fstphon.formats.charts import read_chart
from tests.support import oracle
from tests.support.paths import ARABIC_FILES, CASES_DIRECTORY, HARMONY_FILES, HEBREW_FILES

CHART = read_chart(HARMONY_FILES[1])
# The text and tier of each constraint in the grammar that generates the simulated corpora.
TRUE_CONSTRAINTS = [
    ("*[+nasal][-sonorant,-voice]", "default"),
    ("*[+labial]#", "default"),
    ("*#[+high]", "default"),
    ("*[αback][-αback]", "[+syllabic]"),
]
# With this weight, each true constraint has few enough exceptions to be a ban.
BAN_WEIGHT = 5
# With this weight, each has an O/E of about 0.06, but too many exceptions to be a ban.
TENDENCY_WEIGHT = 3
# The reason for which each method stops when no candidate qualifies.
STOP_REASONS = {
    "simple": "no other ban or tendency is general enough",
    "gain": "no candidate gains more than chance would",
}


def generate_random_words(word_count, seed, lengths=(4, 5, 6, 7)):
    """Return distinct words whose segments are drawn uniformly from `CHART`."""
    rng = np.random.default_rng(seed)
    words = {}  # used as an ordered set
    while len(words) < word_count:
        segments = rng.choice(CHART.segments, rng.choice(lengths))
        words[" ".join(segments)] = None
    return list(words)


def count_true_violations(words):
    """Return the violations of `TRUE_CONSTRAINTS`, with shape [word, constraint]."""
    rows = []
    for word in words:
        rows.append(
            [oracle.count_violations(CHART, text, tier, word.split()) for text, tier in TRUE_CONSTRAINTS]
        )
    return np.array(rows)


def sample_true_grammar(word_count, seed, weight):
    """Draw words from the true grammar by rejection sampling."""
    proposals = generate_random_words(4 * word_count, seed)
    acceptance_probabilities = np.exp(-weight * count_true_violations(proposals).sum(axis=1))
    is_accepted = np.random.default_rng(seed).random(len(proposals)) < acceptance_probabilities
    assert is_accepted.sum() >= word_count
    return np.array(proposals)[is_accepted][:word_count].tolist()


def locate_true_constraints(grammar):
    """Return the index in `grammar` of each true constraint, asserting that it was learned exactly once.

    Constraints are compared by their violations in random words, since the notation may differ.
    """
    probes = generate_random_words(2000, seed=99)
    scores = fstphon.score(grammar, probes, violations=True)
    learned_violations = [scores[constraint.label] for constraint in grammar.constraints]
    indices = []
    for expected in count_true_violations(probes).T:
        matches = [i for i, actual in enumerate(learned_violations) if (actual == expected).all()]
        assert len(matches) == 1, grammar.to_table()
        indices.append(matches[0])
    return indices


def list_all_words(chart, length):
    return [" ".join(segments) for segments in product(chart.segments, repeat=length)]


def compute_mean_log_prob(grammar, words):
    return fstphon.score(grammar, words)["log_prob"].mean()


def assert_nothing_is_learned(grammar):
    assert [constraint.label for constraint in grammar.constraints] == []
    assert grammar.training.found_tiers == ()
    assert grammar.stopped == STOP_REASONS[grammar.training.settings.method]


# False positives


@pytest.mark.parametrize("method", ["simple", "gain"])
@pytest.mark.parametrize("file_name", ["noise_400x10.txt", "noise_4000.txt"])
def test_random_consonant_strings_produce_no_constraints(file_name, method):
    grammar = fstphon.learn(CASES_DIRECTORY / file_name, HEBREW_FILES[1], method=method, find_tiers=True)
    assert_nothing_is_learned(grammar)


@pytest.mark.parametrize("method", ["simple", "gain"])
@pytest.mark.parametrize(
    "word_count",
    [30, 300, pytest.param(3000, marks=pytest.mark.slow), pytest.param(15_000, marks=pytest.mark.slow)],
)
def test_random_words_produce_no_constraints_at_any_corpus_size(word_count, method):
    words = generate_random_words(word_count, seed=word_count)
    assert_nothing_is_learned(fstphon.learn(words, CHART, method=method, find_tiers=True))


# Recovery of a known grammar


@pytest.mark.parametrize(
    ("word_count", "seed"),
    [
        (2000, 0),
        pytest.param(5000, 1, marks=pytest.mark.slow),
        pytest.param(15_000, 2, marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("weight", [BAN_WEIGHT, TENDENCY_WEIGHT])
def test_true_constraints_and_weights_are_recovered_with_at_most_one_extra(word_count, seed, weight):
    grammar = fstphon.learn(sample_true_grammar(word_count, seed, weight), CHART)

    indices = locate_true_constraints(grammar)
    assert len(grammar.entries) <= len(TRUE_CONSTRAINTS) + 1
    standard_errors = np.array(fstphon.show(grammar, evidence=True)["constraints"]["standard_error"])
    assert (abs(grammar.weights[indices] - weight) < 4 * standard_errors[indices]).all()


def test_coda_devoicing_is_learned_as_one_constraint():
    rng = np.random.default_rng(0)
    clusters = [f"{stop} {liquid}" for stop, liquid in product("pkbg", "lr")]
    onsets = [*"ptkbdgfsvzmnlr", *clusters]
    vowels = list("aeiou")
    codas = list("ptkfsmnlr") + [""] * 6

    def generate_syllable():
        return " ".join(rng.choice(options) for options in (onsets, vowels, codas)).strip()

    def generate_word():
        return " ".join(generate_syllable() for _ in range(rng.integers(1, 5)))

    grammar = fstphon.learn([generate_word() for _ in range(5000)])

    # Voiced obstruents are violations in codas, but not in onsets.
    expected_violations = {"m a d": 1, "m a z n a": 1, "m a b d a": 1, "m a d a": 0, "m a b r a": 0}
    scores = fstphon.score(grammar, list(expected_violations), violations=True)
    labels = [constraint.label for constraint in grammar.constraints]
    assert list(expected_violations.values()) in [list(scores[label]) for label in labels], labels


def test_tone_before_a_syllable_is_not_parsed_as_an_onset(tmp_path):
    words = [f"{tone} {first} a {second} i" for tone, first, second in product("¹²", "ptkmn", "ptkmn")]
    path = tmp_path / "g.json"
    fstphon.learn(words, output=path)
    assert fstphon.load(path).symbols.syllable_rule.sequences == list("kmnpt")


# Options


def test_token_counts_are_ignored_by_default():
    counts_path = CASES_DIRECTORY / "hebrew_zipf.txt"
    heldout_path = CASES_DIRECTORY / "hebrew_heldout.txt"
    words = [line.split("\t")[0] for line in counts_path.read_text("utf-8").splitlines()]

    expected = fstphon.learn(words, HEBREW_FILES[1])
    actual = fstphon.learn(counts_path, HEBREW_FILES[1])

    assert expected.entries
    assert actual.entries == expected.entries
    log_probs = fstphon.score(actual, heldout_path)["log_prob"]
    assert log_probs == pytest.approx(fstphon.score(expected, heldout_path)["log_prob"])
    # This is the loss of a uniform distribution over roots of three of the 19 native consonants.
    assert -log_probs.mean() < 3 * np.log(19)


@pytest.mark.parametrize("method", ["simple", "gain"])
def test_max_constraints_only_truncates_the_sequence_of_steps(method):
    default = fstphon.learn(*HEBREW_FILES, method=method)
    high_limit = fstphon.learn(*HEBREW_FILES, method=method, max_constraints=700)
    low_limit = fstphon.learn(*HEBREW_FILES, method=method, max_constraints=3)

    assert default.stopped == STOP_REASONS[method]
    assert high_limit.entries == default.entries
    assert "maximum of 3" in low_limit.stopped
    assert low_limit.constraints == [step.constraint for step in default.history[:3]]


@pytest.mark.parametrize(
    "options",
    [{}, pytest.param({"method": "gain", "min_gain": 0.5, "max_constraints": 200}, marks=pytest.mark.slow)],
    ids=["simple", "gain"],
)
def test_no_two_constraints_are_equivalent_even_on_different_tiers(options):
    grammar = fstphon.learn(*ARABIC_FILES, tier=["[-sonorant]", "[+consonantal]"], **options)
    assert len({constraint.tier.text for constraint in grammar.constraints}) > 1
    assert set(grammar.lengths) == {3}

    scores = fstphon.score(grammar, list_all_words(grammar.chart, 3), violations=True)
    distinct_columns = {scores[constraint.label].tobytes() for constraint in grammar.constraints}
    assert len(distinct_columns) == len(grammar.entries)


# The residual


def test_residual_improves_likelihood_without_changing_constraint_statistics(harmony):
    without_residual = fstphon.learn(*HARMONY_FILES, residual=False)
    assert harmony.residual
    assert not without_residual.residual

    actual = fstphon.show(harmony, evidence=True)["constraints"]
    expected = fstphon.show(without_residual, evidence=True)["constraints"]
    assert actual["constraint"].tolist() == expected["constraint"].tolist()
    for column in ("weight", "observed", "expected", "expected_by_chance", "oe", "standard_error"):
        assert actual[column] == pytest.approx(expected[column], rel=1e-9)

    corpus_path = HARMONY_FILES[0]
    assert compute_mean_log_prob(harmony, corpus_path) > compute_mean_log_prob(without_residual, corpus_path)


def test_log_prob_given_length_normalizes_the_sum_of_harmony_background_and_residual(harmony):
    for length in (1, 2, 3, 4):
        scores = fstphon.score(harmony, list_all_words(CHART, length))
        unnormalized = scores["harmony"] + scores["background"] + scores["residual"]
        log_z = np.log(np.exp(unnormalized).sum())
        assert scores["log_prob_given_length"] == pytest.approx(unnormalized - log_z, abs=1e-9)


def test_tier_states_are_limited_so_that_the_residual_fits_the_machine(monkeypatch):
    unlimited = fstphon.learn(*HARMONY_FILES, max_constraints=5)
    monkeypatch.setattr(limits, "MAX_PRODUCT_STATES", len(unlimited.machine.default_tier_state) - 1)

    limited = fstphon.learn(*HARMONY_FILES, max_constraints=5)

    assert len(limited.entries) == 5
    assert limited.residual
    assert len(limited.machine.nonlocal_automaton) < len(unlimited.machine.nonlocal_automaton)


def test_residual_improves_heldout_likelihood_on_short_roots():
    """A lexicon of triconsonantal roots is so dense that unregularized trigrams would memorize it."""
    corpus_path, chart_path = HEBREW_FILES
    roots = corpus_path.read_text("utf-8").splitlines()
    training_roots = [root for i, root in enumerate(roots) if i % 5]
    test_roots = roots[::5]

    with_residual = fstphon.learn(training_roots, chart_path, residual=True)
    without_residual = fstphon.learn(training_roots, chart_path, residual=False)

    baseline_log_prob = compute_mean_log_prob(without_residual, test_roots)
    assert compute_mean_log_prob(with_residual, test_roots) > baseline_log_prob


# Stability


@pytest.mark.slow
def test_true_constraints_have_stability_one_in_every_output_format(cli, write):
    corpus_path = write("words.txt", "\n".join(sample_true_grammar(2000, seed=0, weight=BAN_WEIGHT)))
    learn_command = ("learn", corpus_path, "--features", HARMONY_FILES[1], "--threads", 1)
    assert cli(*learn_command, "--stability", 4, "-o", "g.json").status == 0
    grammar = fstphon.load("g.json")

    stabilities = [float(row["stability"]) for row in cli("show", "g.json").rows]
    assert [stabilities[i] for i in locate_true_constraints(grammar)] == [1] * len(TRUE_CONSTRAINTS)

    latex = fstphon.export(grammar, "latex")
    assert "& Stab." in latex
    assert len(re.findall(r"& \$?1\.00?\b", latex)) >= len(TRUE_CONSTRAINTS)

    assert cli("report", "g.json", "-o", "g.html").status == 0
    html = corpus_path.with_name("g.html").read_text("utf-8")
    assert re.search("<th[^>]*>(<[^>]*>)*stability<", html)

    # Without the option there is no such column, and nothing else differs.
    assert cli(*learn_command, "-o", "default.json").status == 0
    assert "stability" not in cli("show", "default.json").rows[0]
    expected_entries = tuple(replace(entry, stability=None) for entry in grammar.entries)
    assert fstphon.load("default.json").entries == expected_entries


@pytest.mark.slow
def test_constraints_learned_from_noise_have_low_stability_at_any_process_count():
    words = generate_random_words(500, seed=0)
    options = {"min_gain": 1, "max_constraints": 5, "find_tiers": False, "stability": 6}

    serial = fstphon.learn(words, CHART, threads=1, **options)
    parallel = fstphon.learn(words, CHART, threads=2, **options)

    assert parallel == serial
    assert np.mean([entry.stability for entry in serial.entries]) < 0.6

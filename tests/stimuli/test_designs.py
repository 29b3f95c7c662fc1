"""Designs from `sample`: templates, minimal sets, slack, shape matching and covariate balance."""

import csv
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.experiments.covariates import COVARIATE_NAMES
from tests.support.paths import HARMONY_FILES, SHARED_DATA_DIRECTORY, needs_shared_data

WORDS_PATH, CHART_PATH = HARMONY_FILES
REAL_WORDS = WORDS_PATH.read_text("utf-8").splitlines()

VOWEL_TIER = "[+syllabic]"
BACKNESS_HARMONY = "*[αback][-αback]"
INITIAL_IDENTITY = "*#[]_i[]α_i"
HIATUS = "*[+syllabic][+syllabic]"
SYLLABLE_CONSTRAINTS = [HIATUS, "*#[+syllabic]", "*#[-syllabic][-syllabic]", "*[-sonorant][-syllabic]"]


def fit_harmony_grammar(words_path, chart_path, default_tier_constraints):
    """Fit a grammar whose first constraint is backness harmony on the vowel tier."""
    rows = [("tier", "constraint"), (VOWEL_TIER, BACKNESS_HARMONY)]
    rows += [("default", text) for text in default_tier_constraints]
    return fstphon.fit(words_path, chart_path, constraints=rows)


def import_grammar(*rows):
    """Return the grammar that has these rows of (tier, constraint, weight)."""
    return fstphon.import_([("tier", "constraint", "weight"), *rows], features=CHART_PATH, corpus=WORDS_PATH)


@pytest.fixture(scope="module")
def grammar():
    return fit_harmony_grammar(WORDS_PATH, CHART_PATH, [INITIAL_IDENTITY, *SYLLABLE_CONSTRAINTS])


def get_shape(word):
    return "".join("V" if segment in "aeiou" else "C" for segment in word.split())


def compute_imbalance(values):
    """Return the largest standardized difference between the means of two cells of `values` [set, cell]."""
    imbalance = 0.0
    for first, second in combinations(values.T, 2):
        difference = abs(first.mean() - second.mean())
        if difference:
            pooled_sd = np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
            imbalance = np.maximum(imbalance, difference / pooled_sd)
    return imbalance


def test_a_template_can_combine_c_and_v_with_classes(grammar):
    words = fstphon.sample(grammar, 200, template="CV{p t}V C")["word"].tolist()
    explicit_template = "[-syllabic][+syllabic]{p t}[+syllabic][-syllabic]"
    assert words == fstphon.sample(grammar, 200, template=explicit_template)["word"].tolist()
    assert {get_shape(word) for word in words} == {"CVCVC"}


def test_every_segment_is_c_in_a_chart_without_vowels(hebrew):
    assert (
        fstphon.sample(hebrew, template="CCC")["word"].tolist()
        == fstphon.sample(hebrew, template="[][][]")["word"].tolist()
    )
    with pytest.raises(FstphonError, match="no segment is V"):
        fstphon.sample(hebrew, template="CVC")


def test_a_lexicon_adds_the_covariates_of_score_without_changing_the_words(grammar):
    table = fstphon.sample(grammar, 50, lexicon=WORDS_PATH)
    assert table["word"].tolist() == fstphon.sample(grammar, 50)["word"].tolist()

    scores = fstphon.score(grammar, table["word"], lexicon=WORDS_PATH)
    for name in COVARIATE_NAMES:
        assert_allclose(table[name], scores[name])


def test_matching_removes_a_confound_and_reports_the_balance(cli, grammar, tmp_path):
    fstphon.save(grammar, "grammar.json")
    command = ["sample", "grammar.json", "-n", 30, "--pairs", BACKNESS_HARMONY]
    command += ["--template", "CVCV", "--lexicon", WORDS_PATH]
    unmatched = cli(*command, "--exclude", WORDS_PATH)
    matched = cli(*command, "--match", "neighbours,bigram", "--balance", "balance.tsv")

    def compute_column_imbalance(result, name):
        values = np.array([float(row[name]) for row in result.rows])
        return compute_imbalance(values.reshape(30, 2))

    assert compute_column_imbalance(unmatched, "neighbours") > 0.5
    assert compute_column_imbalance(matched, "neighbours") < 0.1
    assert compute_column_imbalance(matched, "bigram") < 0.1
    assert len({row["word"] for row in matched.rows} - set(REAL_WORDS)) == 60

    balance_lines = (tmp_path / "balance.tsv").read_text("utf-8").splitlines()
    balance_rows = list(csv.DictReader(balance_lines, delimiter="\t"))
    assert {"neighbours", "bigram"} <= {row["covariate"] for row in balance_rows}
    for row in balance_rows:
        expected = compute_column_imbalance(matched, row["covariate"])
        assert float(row["difference_in_sd"]) == pytest.approx(expected)
    assert "difference_in_sd" in matched.err
    assert "still differ" not in matched.err


@pytest.mark.slow
def test_an_unattainable_balance_logs_a_warning(grammar, caplog):
    # The target constraint itself makes the cells differ in log_prob.
    fstphon.sample(grammar, 10, pairs=BACKNESS_HARMONY, length=4, match="log_prob")
    assert "still differ by more than 0.1 standard deviations in log_prob" in caplog.text


def test_a_factorial_design_varies_only_its_target_constraints(grammar):
    targets = [BACKNESS_HARMONY, INITIAL_IDENTITY]
    table = fstphon.sample(grammar, 20, pairs=targets, template="CVCVCV", lexicon=WORDS_PATH, match="unigram")
    scores = fstphon.score(grammar, table["word"], violations=True)
    violations = np.column_stack([scores[constraint.label] for constraint in grammar.constraints])
    violations = violations.reshape(20, 4, -1)  # [set, cell, constraint]
    target_violations = violations[..., :2]
    other_violations = violations[..., 2:]

    assert table["cell"][:4].tolist() == ["none", "A", "B", "A+B"]
    assert (target_violations == [[0, 0], [1, 0], [0, 1], [1, 1]]).all()
    assert_array_equal(table["violates_A"], target_violations[..., 0].ravel())
    assert_array_equal(table["violates_B"], target_violations[..., 1].ravel())
    assert (other_violations == other_violations[:, :1]).all()
    assert len(set(table["word"]) - set(REAL_WORDS)) == 80
    assert compute_imbalance(table["unigram"].reshape(20, 4)) < 0.1


@pytest.mark.parametrize("match", [(), ("neighbours", "bigram")])
def test_each_real_word_gets_nonce_words_of_its_shape(grammar, match):
    real_words = REAL_WORDS[::50]
    table = fstphon.sample(grammar, 2, like=real_words, lexicon=WORDS_PATH, match=match)

    assert table["like"].tolist() == np.repeat(real_words, 2).tolist()
    assert list(map(get_shape, table["word"])) == list(map(get_shape, table["like"]))
    assert len(set(table["word"]) - set(REAL_WORDS)) == 80
    for name in match:
        nonce_values = fstphon.score(grammar, table["word"], lexicon=WORDS_PATH)[name]
        real_values = fstphon.score(grammar, table["like"], lexicon=WORDS_PATH)[name]
        assert_allclose(nonce_values, table[name])
        assert_allclose(real_values, table[f"like_{name}"])
        assert compute_imbalance(np.column_stack([nonce_values, real_values])) < 0.1


def test_real_words_get_distinct_partners_when_their_shape_has_few_strings(grammar):
    # The shape V has five strings, of which three are excluded.
    words = fstphon.sample(grammar, like=["a", "e"], exclude=["i"], match="log_prob")["word"].tolist()
    assert sorted(words) == ["o", "u"]
    with pytest.raises(FstphonError, match="the shape V: only 2 words"):
        fstphon.sample(grammar, like=["a", "e", "i"])


def test_words_score_lower_under_the_rival_grammar_by_the_margin(grammar):
    reversed_chart = grammar.chart.select_segments(grammar.chart.segments[::-1])
    local_grammar = fstphon.fit(WORDS_PATH, reversed_chart, constraints=SYLLABLE_CONSTRAINTS)
    table = fstphon.sample(local_grammar, 50, bad_under=grammar, margin=4, min_score=-18)
    log_probs = fstphon.score(local_grammar, table["word"])["log_prob"]
    rival_log_probs = fstphon.score(grammar, table["word"])["log_prob"]

    assert_allclose(table["log_prob"], log_probs)
    assert_allclose(table["rival_log_prob"], rival_log_probs)
    assert log_probs.min() >= -18
    assert (log_probs - rival_log_probs).min() >= 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"match": "bigram", "lexicon": WORDS_PATH}, "give pairs or like"),
        ({"match": "bigram", "pairs": 1}, "give lexicon"),
        ({"match": "neighbors", "pairs": 1, "lexicon": WORDS_PATH}, "Did you mean 'neighbours'"),
        ({"pairs": [1, BACKNESS_HARMONY]}, "different constraints"),
        ({"pairs": [1, 2], "template": "CV"}, "only 0 of 20 minimal sets"),
        ({"like": ["p a"], "length": 3}, "cannot go with"),
        ({"template": "CVX"}, "expected C, V"),
    ],
)
def test_an_invalid_design_raises_an_error(grammar, options, message):
    with pytest.raises(FstphonError, match=message):
        fstphon.sample(grammar, **options)


@pytest.mark.slow
@needs_shared_data
@pytest.mark.parametrize("template", [None, "CVCVC"])
def test_turkish_harmony_pairs_are_balanced_on_all_covariates(template):
    words_path = SHARED_DATA_DIRECTORY / "turkish" / "train.txt"
    chart_path = SHARED_DATA_DIRECTORY / "turkish" / "features.tsv"
    turkish = fit_harmony_grammar(words_path, chart_path, SYLLABLE_CONSTRAINTS)
    table = fstphon.sample(
        turkish, 40, pairs=BACKNESS_HARMONY, template=template, lexicon=words_path, match=COVARIATE_NAMES
    )

    scores = fstphon.score(turkish, table["word"], lexicon=words_path, violations=True)
    assert scores[turkish.constraints[0].label].tolist() == [0, 1] * 40
    for name in COVARIATE_NAMES:
        assert compute_imbalance(scores[name].reshape(40, 2)) <= 0.1, name


@pytest.mark.parametrize("target", ["*[+back][-back]", "*[-back][+back] on [+syllabic]"])
def test_the_target_can_be_one_expansion_of_a_constraint_with_a_variable(target):
    variable_grammar = import_grammar((VOWEL_TIER, BACKNESS_HARMONY, 3))
    expanded_grammar = import_grammar((VOWEL_TIER, "*[+back][-back]", 3), (VOWEL_TIER, "*[-back][+back]", 3))
    table = fstphon.sample(variable_grammar, 10, pairs=target, template="CVCV")
    assert_allclose(table["log_prob"], fstphon.score(variable_grammar, table["word"])["log_prob"])

    scores = fstphon.score(expanded_grammar, table["word"], violations=True)
    for constraint in expanded_grammar.constraints:
        expected_pair = [0, 1] if target.startswith(constraint.text) else [0, 0]
        assert scores[constraint.label].tolist() == expected_pair * 10

    expected_dot = fstphon.export(expanded_grammar, format="dot", constraint=target)
    assert fstphon.export(variable_grammar, format="dot", constraint=target) == expected_dot


def test_the_default_slack_avoids_exact_pairs_that_only_atypical_words_have():
    # Backness has a cost except before a vowel, so only a word with hiatus has an exact partner.
    grammar = import_grammar(
        (VOWEL_TIER, BACKNESS_HARMONY, 3),
        ("default", "*[+back,+syllabic][^+syllabic]", 0.3),
        ("default", "*[+back,+syllabic]#", 0.3),
        ("default", HIATUS, 4),
    )

    def count_hiatus_violations(**options):
        words = fstphon.sample(grammar, 5, pairs=1, template="V[]CV", **options)["word"].tolist()
        return fstphon.score(grammar, words, violations=True)[HIATUS].sum()

    assert count_hiatus_violations(slack=0) >= 10
    assert count_hiatus_violations() == 0


def test_slack_allows_pairs_when_constraints_overlap(caplog):
    # Every repair of harmony changes the number of back vowels, and so changes the other harmony by 0.3.
    grammar = import_grammar(
        (VOWEL_TIER, BACKNESS_HARMONY, 3), ("default", "*[+back,+syllabic]", 0.3), ("default", "*{a}", 2)
    )

    def sample_pairs(**options):
        return fstphon.sample(grammar, pairs=1, template="CVCV", lexicon=WORDS_PATH, **options)

    for options in ({}, {"match": "unigram"}):
        with pytest.raises(FstphonError, match="slack"):
            sample_pairs(slack=0, **options)

    for options in ({}, {"slack": 0.4}, {"match": "unigram"}):
        table = sample_pairs(**options)
        other_harmony = fstphon.score(grammar, table["word"])["harmony"] + 3 * table["violates"]
        assert_allclose(table["other_harmony"], other_harmony, atol=1e-12)
        assert_allclose(abs(other_harmony[::2] - other_harmony[1::2]), 0.3)
    assert "differ by up to 0.5" in caplog.text


def test_pairs_can_be_drawn_for_a_constraint_that_the_grammar_lacks(harmony):
    target = "*[+labial]...[+labial]"
    assert target not in [constraint.text for constraint in harmony.constraints]

    table = fstphon.sample(harmony, 20, pairs=target, template="CVCV")
    labial_counts = [sum(segment in "pbm" for segment in word.split()) for word in table["word"]]
    assert table["violates"].tolist() == [False, True] * 20
    assert [count == 2 for count in labial_counts] == [False, True] * 20
    assert_allclose(table["log_prob"], fstphon.score(harmony, table["word"])["log_prob"])


@pytest.mark.parametrize("slack", [0.5, 1])
def test_partners_are_within_the_slack_in_background_and_residual(harmony, slack):
    table = fstphon.sample(harmony, 20, pairs=f"{BACKNESS_HARMONY} on {VOWEL_TIER}", slack=slack)
    scores = fstphon.score(harmony, table["word"])
    for name in ("background", "residual"):
        assert abs(scores[name][::2] - scores[name][1::2]).max() <= slack


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"background": "trigrams"}])
def test_the_violator_has_the_lower_score_in_each_pair(options, harmony):
    grammar = fstphon.learn(WORDS_PATH, CHART_PATH, **options) if options else harmony
    table = fstphon.sample(grammar, 20, pairs=f"{BACKNESS_HARMONY} on {VOWEL_TIER}")
    assert (table["log_prob"][::2] > table["log_prob"][1::2]).all()

"""Tests of comparing grammars by fit: description lengths and likelihood ratio tests."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.learning.corpus_statistics import count_observed_violations
from tests.support.factories import SMALL_CHART, add_random_background, build_corpus, learn_by_gain
from tests.support.paths import HEBREW_FILES

HEBREW_ROOTS, HEBREW_CHART = HEBREW_FILES
HEBREW_ROOT_COUNT = 1204
OCP_CONSTRAINTS = ["*[+labial][+labial]", "*#[]_iα_i"]
WORD_COUNTS = {"p a t a": 30, "t i t i": 20, "t a b a": 9, "p a t i": 2, "t a t": 4}
# Labials are rare here and t is frequent, so *{p b} gets a positive weight and *{t} gets none.
SKEWED_WORD_COUNTS = {"p a": 2, "t a": 40, "t i": 10}


def generate_random_roots(seed, root_count=600):
    """Return roots of three Hebrew consonants, drawn uniformly and independently."""
    segments = fstphon.fit(*HEBREW_FILES, constraints=OCP_CONSTRAINTS).chart.segments
    roots = np.random.default_rng(seed).choice(segments, (root_count, 3))
    return [" ".join(root) for root in roots]


def fit_skewed_words(constraints, **options):
    return fstphon.fit(SKEWED_WORD_COUNTS, SMALL_CHART, background="none", constraints=constraints, **options)


def get_conclusion(tables):
    return tables.summary_lines[-1]


def test_grammars_of_one_corpus_are_compared_without_the_corpus():
    smaller = fstphon.fit(*HEBREW_FILES, constraints=OCP_CONSTRAINTS[:1])
    larger = fstphon.fit(*HEBREW_FILES, constraints=OCP_CONSTRAINTS)
    expected = [
        fstphon.score(grammar, HEBREW_ROOTS)["log_prob_given_length"].sum() for grammar in (smaller, larger)
    ]

    without_corpus = fstphon.compare(smaller, larger)
    with_corpus = fstphon.compare(smaller, larger, corpus=HEBREW_ROOTS)

    assert without_corpus["models"]["log_likelihood"] == pytest.approx(expected)
    assert with_corpus["models"]["log_likelihood_as_saved"] == pytest.approx(expected)
    assert without_corpus["models"]["laplace"] == pytest.approx(with_corpus["models"]["laplace"])
    margin = (expected[1] - expected[0]) / HEBREW_ROOT_COUNT
    assert f"grammar 2 fits better than grammar 1, by {margin:.3g} nats a word" in get_conclusion(
        without_corpus
    )


def test_grammars_of_different_corpora_need_a_corpus():
    hebrew_grammar = fstphon.fit(*HEBREW_FILES, constraints=OCP_CONSTRAINTS[:1])
    random_grammar = fstphon.fit(generate_random_roots(0), HEBREW_CHART, constraints=OCP_CONSTRAINTS)

    tables = fstphon.compare(hebrew_grammar, random_grammar)

    assert "models" not in tables
    assert "give corpus" in get_conclusion(tables)


def test_equal_lists_tie_whatever_their_residuals_and_backgrounds():
    learned = fstphon.learn(
        *HEBREW_FILES, max_constraints=3, residual=True, background="segments", quiet=True
    )
    without_residual = fstphon.fit(*HEBREW_FILES, constraints=learned, background="segments")
    without_background = fstphon.fit(*HEBREW_FILES, constraints=learned, background="none")
    unfitted_list = [(constraint.text, constraint.tier.text) for constraint in learned.constraints]

    for rival, corpus in (
        (without_residual, None),
        (without_background, None),
        (unfitted_list, HEBREW_ROOTS),
    ):
        tables = fstphon.compare(learned, rival, corpus=corpus)
        assert np.ptp(tables["models"]["log_likelihood"]) < 0.01
        assert np.ptp(tables["models"]["description_length"]) < 0.01
        assert "about equally well" in get_conclusion(tables)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_constraints_learned_from_noise_lose_on_description_length(seed):
    roots = generate_random_roots(seed)
    overfitted = learn_by_gain(
        roots, HEBREW_CHART, max_constraints=15, min_gain=0, background="segments", quiet=True
    )
    baseline = fstphon.fit(roots, HEBREW_CHART, constraints=OCP_CONSTRAINTS[:1])

    tables = fstphon.compare(overfitted, baseline)

    assert "grammar 1 fits better" in get_conclusion(tables)
    assert "grammar 2 leads" in get_conclusion(tables)
    assert {"aic", "bic", "laplace"}.isdisjoint(tables["models"].effective_display_table.columns)


def test_a_planted_constraint_wins_on_description_length():
    labials = ("p", "b", "m", "f", "v", "w")
    roots = [root for root in generate_random_roots(0) if root.split()[1] not in labials]
    with_planted = fstphon.fit(roots, HEBREW_CHART, constraints=["*#[][+labial]", *OCP_CONSTRAINTS])
    without_planted = fstphon.fit(roots, HEBREW_CHART, constraints=OCP_CONSTRAINTS)

    conclusion = get_conclusion(fstphon.compare(with_planted, without_planted))

    assert "grammar 1 fits better" in conclusion
    assert "it leads" in conclusion


def test_an_unfitted_list_gets_importances_from_its_fit_to_the_corpus():
    fitted = fstphon.fit(*HEBREW_FILES, constraints=OCP_CONSTRAINTS, background="none")

    tables = fstphon.compare(OCP_CONSTRAINTS, OCP_CONSTRAINTS[:1], corpus=HEBREW_ROOTS, features=HEBREW_CHART)

    assert tables["models"]["background"].tolist() == ["none", "none"]
    assert tables["only_a"]["importance"] == pytest.approx(fstphon.show(fitted)["importance"][1:], abs=1e-3)


def test_there_is_no_verdict_between_kinds_of_background():
    corpus = build_corpus(SMALL_CHART, {tuple(word.split()): count for word, count in WORD_COUNTS.items()})
    unigram_grammar = fstphon.fit(WORD_COUNTS, SMALL_CHART, constraints=["*{b}{a}"])
    bigram_grammar = count_observed_violations(
        add_random_background(unigram_grammar, corpus, "bigrams"), corpus
    )

    same_kind = fstphon.compare(bigram_grammar, replace(bigram_grammar), corpus=WORD_COUNTS)
    assert None not in same_kind["models"]["aic"]

    one_background = fstphon.compare(["*{b}"], bigram_grammar, corpus=WORD_COUNTS)
    assert one_background["models"]["background"].tolist() == ["bigrams"] * 2

    different_kinds = fstphon.compare(unigram_grammar, bigram_grammar, corpus=WORD_COUNTS)
    assert different_kinds["models"]["laplace"].tolist() == [None] * 2
    assert different_kinds["models"]["description_length"].tolist() == [None] * 2
    assert "log_likelihood" not in different_kinds["models"].effective_display_table
    assert "one background" in get_conclusion(different_kinds)


def test_there_is_no_verdict_if_only_one_grammar_predicts_morpheme_boundaries():
    words = ["p a + t a", "t i + t", "t a b a"]
    with_morphemes = fstphon.fit(words, SMALL_CHART, constraints=["*{b}{a}"], morphemes=True)
    without_morphemes = fstphon.fit(words, SMALL_CHART, constraints=["*{b}{a}"], morphemes=False)

    tables = fstphon.compare(with_morphemes, without_morphemes, corpus=words)
    assert "and morphemes" in get_conclusion(tables)
    assert "divergence" not in tables

    # An unfitted list takes the other grammar's morphemes along with its background.
    assert "about equally well" in get_conclusion(fstphon.compare(with_morphemes, ["*{b}{a}"], corpus=words))


def test_there_is_no_p_value_if_the_extra_constraints_were_learned(hebrew):
    smaller = learn_by_gain(
        *HEBREW_FILES, max_constraints=47, min_gain=0, feature_variables=False, quiet=True
    )

    tables = fstphon.compare(smaller, hebrew)

    (test_row,) = tables["nested"]
    smaller_log_likelihood, larger_log_likelihood = tables["models"]["log_likelihood"]
    expected_chi_square = 2 * (larger_log_likelihood - smaller_log_likelihood)
    assert test_row["smaller"] == "grammar 1"
    assert test_row["df"] == test_row["searched"] == 3
    assert test_row["chi_square"] == pytest.approx(expected_chi_square, abs=1e-3)
    assert test_row["p"] is None


def test_degrees_of_freedom_exclude_duplicate_and_inviolable_constraints():
    smaller = ["*[-continuant,-anterior]"]
    # On roots of three segments, the first two extras are equivalent and the third cannot be violated.
    larger = [*smaller, "*[+labial]#", "*[][][+labial]", "*[][][][]"]

    (test_row,) = fstphon.compare(larger, smaller, features=HEBREW_CHART, corpus=HEBREW_ROOTS)["nested"]

    assert test_row["smaller"] == "grammar 2"
    assert test_row["df"] == 1
    assert test_row["p"] == pytest.approx(stats.chi2.sf(test_row["chi_square"], 1), rel=1e-9, abs=0)


def test_counts_must_be_given_if_the_grammars_count_words_differently():
    word_counts = {"p a": 9, "t a": 1}
    token_grammar = fstphon.fit(word_counts, SMALL_CHART, constraints=["*[-labial]"], counts="tokens")
    type_grammar = fstphon.fit(word_counts, SMALL_CHART, constraints=["*[-labial]"], counts="types")

    with pytest.raises(FstphonError, match="counts"):
        fstphon.compare(token_grammar, type_grammar, corpus=word_counts)

    token_row, type_row = fstphon.compare(token_grammar, type_grammar, corpus=word_counts, counts="types")[
        "models"
    ]
    assert token_row["log_likelihood"] == pytest.approx(type_row["log_likelihood_as_saved"])


@pytest.mark.parametrize(("copy_count", "sigma2"), [(1, 0.01), (1, 100), (2, 1)])
def test_an_extra_constraint_of_zero_weight_is_never_significant(copy_count, sigma2):
    smaller = fit_skewed_words(["*{p b}"] * copy_count, sigma2=sigma2)
    larger = fit_skewed_words(["*{p b}", "*{t}"])

    (test_row,) = fstphon.compare(smaller, larger, corpus=SKEWED_WORD_COUNTS)["nested"]

    assert larger.weights[1] == 0
    assert test_row["chi_square"] == 0
    assert test_row["p"] == 1
    assert test_row["sigma2"] == 1


def test_the_null_model_is_fitted_under_the_larger_grammars_prior():
    other_prior = fit_skewed_words(["*{p b}"], sigma2=0.01)
    same_prior = fit_skewed_words(["*{p b}"], sigma2=5)
    larger = fit_skewed_words(["*{p b}", "*{i}"], sigma2=5)

    tables = fstphon.compare(other_prior, same_prior, larger, corpus=SKEWED_WORD_COUNTS)

    _, null_log_likelihood, larger_log_likelihood = tables["models"]["log_likelihood"]
    expected_chi_square = 2 * (larger_log_likelihood - null_log_likelihood)
    assert tables["nested"]["chi_square"] == pytest.approx([expected_chi_square] * 2)


def test_nesting_is_decided_on_the_word_lengths_of_the_corpus():
    # *{p}# and *[]{p} are equivalent only on words of two segments.
    smaller = fstphon.fit(["t a", "a p"], SMALL_CHART, constraints=["*{p}#"])
    larger = fstphon.fit(["t a", "a p"], SMALL_CHART, constraints=["*[]{p}", "*{i}"])

    assert "nested" in fstphon.compare(smaller, larger, corpus=["t a", "a p"])
    assert "nested" not in fstphon.compare(smaller, larger, corpus=["t a", "a p a"])

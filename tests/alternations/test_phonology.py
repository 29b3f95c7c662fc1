"""Tests that textbook alternations are learned and generalized, through the public API."""

import numpy as np
import pytest

import fstphon
from corpora import build_plurals
from fstphon.alternations.fitting import MappingFitter
from fstphon.learning.fitting.weight_fitting import fit_weights
from tests.alternations.assertions import assert_weight_is_optimal, compute_log_posterior
from tests.support.paths import (
    CASES_DIRECTORY,
    CORPORA_DIRECTORY,
    DATA_DIRECTORY,
    HARMONY_FILES,
    REPOSITORY_ROOT,
)

ALTERNATIONS_DIRECTORY = CASES_DIRECTORY / "alternations"
PLURALS_DIRECTORY = CORPORA_DIRECTORY / "english_plurals"
HARMONY_WORDS_PATH, HARMONY_CHART_PATH = HARMONY_FILES
# Variable nasal substitution, as in Tagalog: six inputs with two outputs each.
SUBSTITUTION_PATH = ALTERNATIONS_DIRECTORY / "substitution.tsv"
# Constraints for those mappings without Uniformity.
SUBSTITUTION_CONSTRAINTS_PATH = ALTERNATIONS_DIRECTORY / "substitution_constraints.txt"


def build_mapping_table(*mappings):
    """Return a table with a header, and a count of 20 for each "input > output"."""
    rows = [[*mapping.split(" > "), 20] for mapping in mappings]
    return [["input", "output", "count"], *rows]


def predict_outputs(grammar, *inputs):
    """Return the most probable output of each input, without spaces."""
    return [output.replace(" ", "") for output in fstphon.predict(grammar, inputs)["output"]]


def read_data_rows(path):
    """Return the rows of a tab-separated file, without its header."""
    return [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]]


HARMONY_MAPPINGS = build_mapping_table(
    "pik+li > pikli", "puk+li > puklu", "tos+li > toslu", "ten+lu > tenli", "bal+lu > ballu"
)
HARMONY_FAITHFULNESS = ["Ident(back)", "Ident(round)", "Ident(back) in first"]


@pytest.fixture(scope="module")
def harmony_markedness():
    """A small phonotactic grammar of vowel harmony."""
    return fstphon.learn(*HARMONY_FILES, tier="[+syllabic]", max_constraints=12, quiet=True)


def test_final_devoicing_generalizes_to_new_stems():
    mappings = build_mapping_table(
        "bund > bunt", "bund+ə > bundə", "bunt > bunt", "bunt+ə > buntə", "tag > tak", "lob > lop"
    )
    grammar = fstphon.fit(mappings, constraints=["*[-sonorant,+voice]#", "Ident(voice)", "Max", "Dep({ə})"])
    assert predict_outputs(grammar, "dog", "dog+ə", "gab", "gap+ə") == ["dok", "dogə", "gap", "gapə"]


def test_epenthesis_generalizes_to_new_stems():
    """Yawelmani inserts i after the first of three consonants."""
    mappings = build_mapping_table(
        "ʔilk+hin > ʔilikhin", "ʔilk+al > ʔilkal", "logw+hin > logiwhin", "xat+hin > xathin"
    )
    constraints = ["*[-syllabic][-syllabic][-syllabic]", "Max", "Dep({i})", "Dep({i}) / _ +"]
    grammar = fstphon.fit(mappings, constraints=constraints)
    assert predict_outputs(grammar, "halt+hin", "halt+al", "gol+hin") == ["halithin", "haltal", "golhin"]


def test_probabilities_match_the_frequencies_of_variants():
    mappings = [["input", "output", "count"], ["west", "west", 600], ["west", "wes", 400]]
    grammar = fstphon.fit(mappings, constraints=["*[-syllabic][-syllabic]#", "Max({t})"], sigma2=1e6)
    assert fstphon.predict(grammar, ["west"], n=5)["probability"] == pytest.approx([0.6, 0.4], abs=1e-4)


def test_coalescence_fits_nasal_substitution(caplog):
    constraints_path = ALTERNATIONS_DIRECTORY / "coalescence_constraints.txt"
    grammar = fstphon.fit(SUBSTITUTION_PATH, constraints=constraints_path, sigma2=100)
    scores = fstphon.score(grammar, SUBSTITUTION_PATH)
    counts = np.reshape(scores["count"], (6, 2))
    proportions = counts / counts.sum(axis=1, keepdims=True)
    assert np.exp(scores["log_prob_given_input"]) == pytest.approx(proportions.ravel(), abs=0.05)
    assert predict_outputs(grammar, "maŋ+tapat", "maŋ+ɡabi") == ["manapat", "maŋɡabi"]

    warnings = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert not any("fits worst" in warning for warning in warnings)


def test_poor_fit_logs_observed_and_predicted_probabilities(caplog):
    grammar = fstphon.fit(SUBSTITUTION_PATH, constraints=SUBSTITUTION_CONSTRAINTS_PATH)
    predicted = np.exp(fstphon.score(grammar, SUBSTITUTION_PATH)["log_prob_given_input"][0])
    assert f"/m a ŋ + p i l i/ → [m a m i l i]: observed 0.96, predicted {predicted:.2f}" in caplog.text


def test_poor_fit_logs_the_worst_mapping_first(caplog):
    # One stem in four fails to devoice, so its predicted probability is about 0.25.
    mappings = build_mapping_table("ad > at", "id > it", "ud > ut", "od > od")
    fstphon.fit(mappings, constraints=["*{d}#", "Ident(voice)"])
    assert "worst:\n  /o d/ → [o d]: observed 1.00, predicted 0.2" in caplog.text


@pytest.mark.slow
def test_fit_converges_with_large_counts():
    rows = [[form, output, 100 * int(count)] for form, output, count in read_data_rows(SUBSTITUTION_PATH)]
    constraints = [*SUBSTITUTION_CONSTRAINTS_PATH.read_text("utf-8").splitlines(), "Max", "Dep"]
    sigma2 = 100
    grammar = fstphon.fit([["input", "output", "count"], *rows], constraints=constraints, sigma2=sigma2)
    for entry in grammar.entries:
        gradient = entry.expected - entry.observed - entry.weight / sigma2
        assert_weight_is_optimal(entry.weight, gradient, tolerance=1e-5)


@pytest.mark.slow
def test_search_solves_a_long_input_and_skips_one_beyond_its_limit(caplog):
    chart_path = ALTERNATIONS_DIRECTORY / "chart.tsv"
    grammar = fstphon.import_(ALTERNATIONS_DIRECTORY / "weights.tsv", features=chart_path)
    (prediction,) = fstphon.predict(grammar, ALTERNATIONS_DIRECTORY / "long_input.txt")
    assert prediction["output"] == prediction["input"]
    scores = fstphon.score(grammar, [("input", "output"), (prediction["input"], prediction["output"])])
    assert np.log(prediction["probability"]) == pytest.approx(scores["log_prob_given_input"][0])

    assert fstphon.predict(grammar, ["t a " * 100, "t a"])["output"].tolist() == [None, "t a"]
    assert "only 0 of the 1 likeliest" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("faithfulness", [["Max", "Dep({i})"], ["Max", "Dep", "Uniformity"]])
def test_prediction_terminates_for_a_200_segment_input(harmony, caplog, faithfulness):
    """With a full-size grammar, the lattice must fit its limit, and a truncated search must log a warning."""
    constraints = HARMONY_FAITHFULNESS + faithfulness
    grammar = fstphon.fit(HARMONY_MAPPINGS, constraints=constraints, markedness=harmony)
    (output,) = fstphon.predict(grammar, ["pikli" * 40])["output"]
    assert (output is None) == ("too many outputs" in caplog.text)


@pytest.mark.parametrize("words_path", [None, HARMONY_WORDS_PATH])
def test_markedness_learned_from_words_causes_suffix_harmony(harmony_markedness, words_path, tmp_path):
    path = tmp_path / "grammar.json"
    grammar = fstphon.fit(
        HARMONY_MAPPINGS,
        constraints=HARMONY_FAITHFULNESS,
        markedness=harmony_markedness,
        words=words_path,
        output=path,
    )
    assert predict_outputs(path, "modun+li", "simel+lu", "dana+li") == ["modunlu", "simelli", "danalu"]
    assert fstphon.load(path) == grammar

    # The markedness weights are refitted only in a joint fit with words.
    markedness_weights = grammar.weights[: -len(HARMONY_FAITHFULNESS)]
    is_unchanged = (markedness_weights == harmony_markedness.weights).all()
    assert is_unchanged == (words_path is None)


def test_high_faithfulness_weights_reduce_the_model_to_phonotactics(harmony_markedness):
    """This is equation 18 of Wilson & Obdeyn 2009."""
    priors = [[text, 80, 1e-6] for text in [*HARMONY_FAITHFULNESS, "Max", "Dep({i})"]]
    grammar = fstphon.fit(
        build_mapping_table("pik > pik"),
        constraints=[["constraint", "mu", "sigma2"], *priors],
        markedness=harmony_markedness,
    )
    mappings = build_mapping_table("pik+li > pikli", "puk+li > pukli", "puk+li > puklu")
    *faithful_log_probs, unfaithful_log_prob = fstphon.score(grammar, mappings)["log_prob"]
    expected = fstphon.score(harmony_markedness, ["pikli", "pukli"])["log_prob"]
    assert faithful_log_probs == pytest.approx(expected, abs=1e-12)
    assert unfaithful_log_prob < -100


def test_background_affects_only_the_probability_of_the_input():
    word_grammar = fstphon.fit(*HARMONY_FILES, constraints=[["*[αback][-αback]", "[+syllabic]"]])
    grammar = fstphon.fit(HARMONY_MAPPINGS, constraints=HARMONY_FAITHFULNESS, markedness=word_grammar)
    rows = [[entry.constraint.text, entry.constraint.tier.text, entry.weight] for entry in grammar.entries]
    grammar_without_background = fstphon.import_(rows, features=HARMONY_CHART_PATH)

    actual = fstphon.score(grammar, HARMONY_MAPPINGS)
    expected = fstphon.score(grammar_without_background, HARMONY_MAPPINGS)
    assert actual["log_prob_given_input"] == pytest.approx(expected["log_prob_given_input"])
    # The second input is /puk+li/.
    assert actual["log_prob_input"][1] == pytest.approx(fstphon.score(word_grammar, ["pukli"])["log_prob"][0])


def test_fit_selects_the_better_of_two_local_optima(caplog):
    """The [t] is either a devoiced /d/, or is inserted while /d/ is deleted."""
    constraints = [
        ["constraint", "mu"],
        ["*{d}", 12],
        ["Ident(voice)", 14],
        ["Max({d})", 7],
        ["Dep({t}) / _ {d}", 7],
    ]
    grammar = fstphon.fit(build_mapping_table("ad > at"), constraints=constraints)
    fitter = MappingFitter(grammar)
    local_maxima = []
    for start in np.random.default_rng(0).uniform(0, 14, (12, 4)):
        weights = fit_weights(fitter.model, fitter.prior, start).weights
        local_maxima.append(compute_log_posterior(fitter.model, fitter.prior, weights))

    actual = compute_log_posterior(fitter.model, fitter.prior, grammar.weights)
    assert actual == pytest.approx(max(local_maxima))
    assert actual > min(local_maxima) + 1
    assert "more than one analysis" in caplog.text


@pytest.mark.slow
def test_english_plurals_have_the_documented_accuracy():
    for file_name, expected_text in build_plurals.build_files().items():
        assert (PLURALS_DIRECTORY / file_name).read_text("utf-8") == expected_text

    grammar = fstphon.fit(
        PLURALS_DIRECTORY / "train.tsv",
        CORPORA_DIRECTORY / "english_words" / "features.tsv",
        constraints=PLURALS_DIRECTORY / "constraints.txt",
    )
    test_path = PLURALS_DIRECTORY / "test.tsv"
    expected_outputs = [row[1] for row in read_data_rows(test_path)]
    is_correct = np.equal(fstphon.predict(grammar, test_path)["output"], expected_outputs)
    assert is_correct.mean() >= 0.98
    manual = (REPOSITORY_ROOT / "docs" / "alternations.md").read_text("utf-8")
    assert f"{is_correct.sum():,} of the {len(is_correct):,}" in manual

    # The wug test (Berko 1958).
    actual = predict_outputs(grammar, "W AH1 G + Z", "W AH1 K + Z", "W AH1 CH + Z")
    assert actual == ["WAH1GZ", "WAH1KS", "WAH1CHIH0Z"]


def test_version_2_grammar_file_reproduces_its_scores():
    """The file tests backward compatibility, so it must never be regenerated."""
    grammar_path = DATA_DIRECTORY / "alternations_version_2.json"
    scores = fstphon.score(grammar_path, DATA_DIRECTORY / "alternations_version_2_scores.tsv")
    # The input file has the stored scores, and a duplicated column name gets the suffix _2.
    for column in ("log_prob_given_input", "log_prob_input"):
        assert scores[column] == pytest.approx(scores[f"{column}_2"], abs=1e-10)

    # This column would appear if the stored weights were no longer optimal.
    assert "refitted_weight" not in fstphon.show(grammar_path, evidence=True)["constraints"]

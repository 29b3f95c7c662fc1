"""Tests of the regressions of `evaluate`.

The expected values for mixed models are the output of lme4.R, with lme4 1.1.31 and lmerTest 3.1.3 (the
logistic standard errors, lme4 2.0.6). Those tests use word length as the tested score, because R can compute
it too.
"""

import csv
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fstphon
from corpora import build_trials
from fstphon.core.errors import FstphonError
from tests.support.paths import (
    CORPORA_DIRECTORY,
    GRAMMARS_DIRECTORY,
    SHARED_DATA_DIRECTORY,
    needs_shared_data,
)

GRAMMAR_PATH = GRAMMARS_DIRECTORY / "made_up_harmony.json"
TRIALS_PATH = CORPORA_DIRECTORY / "made_up_harmony" / "made_up_trials.tsv"
LEXICON_PATH = CORPORA_DIRECTORY / "made_up_harmony" / "words.txt"


class Trial(NamedTuple):
    """One row of the shipped trials."""

    participant: str
    word: str
    kind: str
    rating: str | float
    accepted: str | int

    @property
    def length(self):
        return len(self.word.split())


def add_participant_slope(trial):
    """Give the trial's participant a slope for word length between -0.5 and 0.5, as lme4.R does."""
    participant_number = int(trial.participant[-2:])
    slope = (participant_number % 5 - 2) / 4
    return trial._replace(rating=int(trial.rating) + slope * (trial.length - 5))


HEADER, *ROWS = [line.split("\t") for line in TRIALS_PATH.read_text("utf-8").splitlines()]
TRIALS = [Trial(*row) for row in ROWS]
SLOPED_TRIALS = [add_participant_slope(trial) for trial in TRIALS]


def evaluate_trials(words=TRIALS_PATH, **options):
    defaults = {"rating": "rating", "participant": "participant", "lexicon": LEXICON_PATH}
    return fstphon.evaluate(GRAMMAR_PATH, words=words, **(defaults | options))


def get_term_values(tables, model, column):
    return np.array([row[column] for row in tables["regression"] if row["model"] == model])


def get_fit_row(tables, model):
    (row,) = [row for row in tables["fits"] if row["model"] == model]
    return row


def assert_matches_lme4(tables, *, estimates, standard_errors, dfs, log_likelihood, null_log_likelihood):
    """Compare the regression on `length` with lme4's. The null model omits the score and its interactions."""
    fit = get_fit_row(tables, "length")
    actual = {
        column: get_term_values(tables, "length", column)
        for column in ("estimate", "standard_error", "df", "t", "p")
    }
    tolerance = 1e-4 if fit["method"] == "logistic mixed" else 1e-5
    assert_allclose(actual["estimate"], estimates, rtol=tolerance)
    assert_allclose(actual["standard_error"], standard_errors, rtol=tolerance)
    assert_allclose(actual["df"], dfs, rtol=1e-4)
    assert actual["t"] == pytest.approx(actual["estimate"] / actual["standard_error"])
    assert actual["p"] == pytest.approx(2 * stats.t.sf(np.abs(actual["t"]), actual["df"]))
    assert fit["log_likelihood"] == pytest.approx(log_likelihood, abs=1e-6)
    assert fit["log_likelihood"] - fit["chi_squared"] / 2 == pytest.approx(null_log_likelihood, abs=1e-6)


def assert_fit_values(tables, expected, tolerance):
    fit = get_fit_row(tables, "length")
    assert {column: fit[column] for column in expected} == pytest.approx(expected, rel=tolerance)


def test_shipped_trials_match_their_build_script():
    assert build_trials.build_files() == {TRIALS_PATH.name: TRIALS_PATH.read_text("utf-8")}


def test_linear_model_with_slopes_matches_lmer():
    tables = evaluate_trials([HEADER, *SLOPED_TRIALS], predictor="length", covariate="kind")
    assert tables["regression"]["term"].tolist() == ["intercept", "score", "kind=harmonic"] * 2
    assert_matches_lme4(
        tables,
        estimates=[3.455064124, -0.04056612576, 1.870942202],
        standard_errors=[0.4612690103, 0.0772069965, 0.1246931032],
        dfs=[32.63609234, 27.98310442, 75.86611116],
        log_likelihood=-1457.925879,
        null_log_likelihood=-1458.068685,
    )
    expected_fit = {
        "sd_item": 0.4716548561,
        "sd_participant": 1.984328554,
        "sd_slope": 0.3525920507,
        "slope_correlation": -0.9654064417,
        "sd_residual": 0.9753467588,
        "p": 0.6034299144,
    }
    assert_fit_values(tables, expected_fit, tolerance=1e-5)


def test_linear_model_without_slopes_matches_lmer():
    tables = evaluate_trials(predictor="length", covariate="kind", slopes=False)
    assert_matches_lme4(
        tables,
        estimates=[3.555403867, -0.06202573203, 1.880622456],
        standard_errors=[0.2481317159, 0.02770762107, 0.1221752205],
        dfs=[96.02382753, 76.31619222, 75.78968623],
        log_likelihood=-1424.764684,
        null_log_likelihood=-1427.271805,
    )
    expected_fit = {
        "sd_item": 0.4666081401,
        "sd_participant": 0.5690779375,
        "sd_residual": 0.980011581,
        "p": 0.02809788566,
    }
    assert_fit_values(tables, expected_fit, tolerance=1e-5)
    assert "sd_slope" not in get_fit_row(tables, "length")


def test_logistic_model_with_slopes_matches_glmer():
    trials = [trial._replace(accepted="yes" if trial.rating > 4 else "no") for trial in SLOPED_TRIALS]
    assert_matches_lme4(
        evaluate_trials([HEADER, *trials], rating="accepted", predictor="length", covariate="kind"),
        estimates=[-1.658063894, -0.03609524243, 3.21010538],
        standard_errors=[0.9086834287, 0.150840143, 0.329500904],
        dfs=[23.56095132, 19.20035711, 49.33773221],
        log_likelihood=-446.6421955,
        null_log_likelihood=-446.670904,
    )


@pytest.mark.parametrize(("no_label", "yes_label"), [("no", "yes"), (0, 1), (1, 2), ("FALSE", "TRUE")])
def test_logistic_model_without_slopes_matches_glmer_for_each_response_coding(no_label, yes_label):
    trials = [trial._replace(accepted=yes_label if trial.accepted == "yes" else no_label) for trial in TRIALS]
    tables = evaluate_trials(
        [HEADER, *trials], rating="accepted", predictor="length", covariate="kind", slopes=False
    )
    assert get_fit_row(tables, "length")["method"] == "logistic mixed"
    assert_matches_lme4(
        tables,
        estimates=[-0.4324058796, -0.07578059081, 2.146965091],
        standard_errors=[0.3866094485, 0.04762613476, 0.2188185379],
        dfs=[53.64231914, 51.43635659, 52.84837608],
        log_likelihood=-552.4852961,
        null_log_likelihood=-553.7414966,
    )


def evaluate_hayes_white_trials(covariate):
    directory = SHARED_DATA_DIRECTORY / "english_simple"
    return fstphon.evaluate(
        fstphon.fit(directory / "train.txt", directory / "features.tsv", constraints=["*#{NG}"]),
        words=directory / "hayes_white2013.tsv",
        rating="rating",
        participant="participant",
        lexicon=directory / "train.txt",
        predictor="length",
        covariate=covariate,
    )


@needs_shared_data
def test_hayes_white_main_effect_matches_lmer():
    assert_matches_lme4(
        evaluate_hayes_white_trials("condition"),
        estimates=[4.558427096, 0.05613765546, -0.7667636861],
        standard_errors=[0.2602977674, 0.05552747021, 0.1184295218],
        dfs=[93.61420905, 90.27639788, 76.97810166],
        log_likelihood=-5418.955107,
        null_log_likelihood=-5419.477641,
    )


@needs_shared_data
def test_hayes_white_interaction_matches_lmer():
    tables = evaluate_hayes_white_trials("condition*naturalness")
    assert tables["regression"]["term"][-1] == "condition=test:naturalness=unnatural"
    assert_matches_lme4(
        tables,
        estimates=[4.692359621, 0.06901934628, -1.332977696, -0.3792697955, 1.132293558],
        standard_errors=[0.2413976087, 0.04767588581, 0.1390938793, 0.1399311436, 0.1966907015],
        dfs=[92.81863678, 90.63689798, 75.00864651, 74.96628713, 74.98160592],
        log_likelihood=-5403.173438,
        null_log_likelihood=-5404.260712,
    )


def test_score_interaction_matches_lmer_even_if_a_column_is_named_score():
    header = [name.replace("rating", "score") for name in HEADER]
    tables = evaluate_trials(
        [header, *SLOPED_TRIALS], rating="score", predictor="length", covariate="score * kind"
    )
    assert (
        tables["regression"]["term"].tolist()
        == ["intercept", "score", "kind=harmonic", "score:kind=harmonic"] * 2
    )
    assert_matches_lme4(
        tables,
        estimates=[3.81289313, -0.09045253956, 1.219255719, 0.08916110555],
        standard_errors=[0.5143054334, 0.0834717574, 0.4331476855, 0.05678726503],
        dfs=[46.70607718, 36.99772082, 74.55050415, 74.6765709],
        log_likelihood=-1456.672401,
        null_log_likelihood=-1458.068685,
    )
    assert_fit_values(
        tables, {"f": 1.370623101, "terms": 2, "df": 68.7021997, "p": 0.2608042492}, tolerance=1e-4
    )


def test_interactions_expand_as_in_r_and_a_column_name_may_contain_a_star():
    # Add an arbitrary numeric column and an arbitrary factor with three levels.
    rows = [[*HEADER, "*[+voice]", "set"]]
    for trial in TRIALS:
        checksum = sum(map(ord, trial.word))
        rows.append([*trial, len(set(trial.word)), "xyz"[checksum % 3]])

    tables = evaluate_trials(rows, participant=None, covariate=["kind*length*set", "length*kind,*[+voice]"])
    assert tables["regression"]["term"].tolist() == [
        "intercept",
        "score",
        "kind=harmonic",
        "length",
        "set=y",
        "set=z",
        "*[+voice]",
        "kind=harmonic:length",
        "kind=harmonic:set=y",
        "kind=harmonic:set=z",
        "length:set=y",
        "length:set=z",
        "kind=harmonic:length:set=y",
        "kind=harmonic:length:set=z",
    ]


def test_standard_output_contains_only_the_table(write):
    """This uses a subprocess, because capsys does not capture what compiled libraries print."""
    random_ratings = np.random.default_rng(0).random(len(TRIALS))
    lines = [
        f"{trial.word}\t{trial.participant}\t{rating}\n" for trial, rating in zip(TRIALS, random_ratings)
    ]
    path = write("trials.tsv", "word\tsubject\trating\n" + "".join(lines))

    options = ["--words", path, "--rating", "rating", "--participant", "subject", "--table", "regression"]
    output = subprocess.check_output(
        [sys.executable, "-m", "fstphon", "evaluate", GRAMMAR_PATH, *options], text=True
    )
    assert [line.split("\t")[1] for line in output.splitlines()] == ["term", "intercept", "score"]


def test_rescaling_a_score_rescales_only_its_coefficient():
    log_probs = fstphon.score(GRAMMAR_PATH, TRIALS_PATH)["log_prob"]
    rows = [[*trial, f"{log_prob * 1e-6:.15e}"] for trial, log_prob in zip(TRIALS, log_probs)]
    tables = evaluate_trials([[*HEADER, "rescaled"], *rows], predictor="rescaled")
    intercept, slope = get_term_values(tables, GRAMMAR_PATH.name, "estimate")
    assert_allclose(get_term_values(tables, "rescaled", "estimate"), [intercept, slope * 1e6], rtol=1e-5)


def test_regression_without_participants_is_least_squares_on_item_means():
    tables = evaluate_trials(participant=None, covariate="length")
    ratings = np.array(tables["items"]["rating"])
    scores = np.array(tables["items"]["score"])
    lengths = np.array([len(word.split()) for word in tables["items"]["item"]])

    def regress_out_length(values):
        line = stats.linregress(lengths, values)
        return values - line.intercept - line.slope * lengths

    # By the Frisch-Waugh-Lovell theorem, this has the multiple regression's slope, but one more residual df.
    partial_fit = stats.linregress(regress_out_length(scores), regress_out_length(ratings))
    residual_df = len(ratings) - 3
    standard_error = partial_fit.stderr * np.sqrt((residual_df + 1) / residual_df)
    _, score_row, _ = tables["regression"]
    assert_allclose([score_row["estimate"], score_row["standard_error"]], [partial_fit.slope, standard_error])
    expected_p = 2 * stats.t.sf(abs(partial_fit.slope / standard_error), residual_df)
    assert_allclose(get_fit_row(tables, GRAMMAR_PATH.name)["p"], expected_p)

    base_r_squared = stats.pearsonr(lengths, ratings).statistic ** 2
    full_r_squared = base_r_squared + (1 - base_r_squared) * partial_fit.rvalue**2
    assert_allclose(tables["fits"]["r_squared"], [base_r_squared, full_r_squared])


def test_model_can_be_a_covariate_and_collinear_terms_are_dropped(caplog):
    rows = [[*trial, 3, 2 * trial.length] for trial in TRIALS]
    tables = evaluate_trials(
        [[*HEADER, "block", "double_length"], *rows],
        baselines=LEXICON_PATH,
        predictor="double_length",
        covariate=["length,block", "trigram"],
    )
    assert tables["regression"]["term"].tolist() == ["intercept", "score", "length", "trigram"] * 3
    assert tables["fits"]["model"].tolist() == ["(covariates alone)", GRAMMAR_PATH.name, "unigram", "bigram"]
    assert "block is constant" in caplog.text
    assert "double_length is constant or follows" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rating": None}, "give rating"),
        ({"rating": "accepted", "participant": None, "covariate": "length"}, "give participant"),
        ({"lexicon": None, "covariate": "neighbours"}, "give lexicon"),
        ({"predictor": "kind"}, "'harmonic' is not a number"),
        ({"rating": "kind"}, "yes='disharmonic' or yes='harmonic'"),
        ({"rating": "kind", "yes": "good"}, "they are disharmonic, harmonic"),
        ({"yes": "7"}, "one of just two responses"),
        ({"rating": None, "participant": None, "yes": "no"}, "give rating"),
        ({"covariate": "kind*"}, "no column ''"),
        ({"covariate": f"kind*{GRAMMAR_PATH.name}"}, "call it 'score'"),
        ({"covariate": "kinds"}, "Did you mean 'kind'"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(FstphonError, match=message):
        evaluate_trials([HEADER, *TRIALS], **options)


@pytest.mark.parametrize(
    ("trials", "options", "message"),
    [
        (
            [*TRIALS, TRIALS[0]._replace(participant=TRIALS[0].participant.upper())],
            {},
            "item 962: .* only in case",
        ),
        # Each participant rates 40 items, and the first two have none in common.
        (TRIALS[:40], {}, "two participants"),
        (TRIALS[:80], {}, "needs repeats"),
        (
            [trial._replace(participant=f"p{i // 2}") for i, trial in enumerate(TRIALS)],
            {},
            "give slopes=False",
        ),
        ([TRIALS[0]._replace(participant=""), *TRIALS[1:]], {}, "item 2: it has no participant"),
        ([TRIALS[0]._replace(accepted="maybe"), *TRIALS[1:]], {"rating": "accepted"}, "'maybe' is neither"),
        # With no residual variance the likelihood is unbounded, and rounding decides which check fails first.
        ([trial._replace(rating=len(trial.word)) for trial in TRIALS], {}, "no error|did not converge"),
    ],
)
def test_invalid_trials_are_rejected(trials, options, message):
    with pytest.raises(FstphonError, match=message):
        evaluate_trials([HEADER, *trials], **options)


@pytest.mark.parametrize(("no_label", "yes_label"), [("impossible", "Possible"), ("2", "1"), ("y", "n")])
def test_yes_option_selects_the_positive_label(cli, write, no_label, yes_label):
    rows = [
        ("word", "answer"),
        ("p a k", yes_label),
        ("k p a", no_label),
        ("t i p", yes_label),
        ("t i p", no_label),
        ("t i p", "NA"),
    ]
    path = write("answers.csv", "".join(",".join(row) + "\n" for row in rows))
    result = cli(
        "evaluate",
        GRAMMAR_PATH,
        "--words",
        path,
        "--rating",
        "answer",
        "--yes",
        yes_label,
        "--table",
        "items",
    )
    mean_ratings = {row["item"]: float(row["rating"]) for row in result.rows}
    assert mean_ratings == {"p a k": 1, "k p a": 0, "t i p": 0.5}


def test_unrated_trial_is_listed_but_changes_no_fit(cli, write):
    trials = [Trial("late", "p i p i", "harmonic", rating="NA", accepted=""), *TRIALS]
    input_path = write("input.tsv", "".join("\t".join(row) + "\n" for row in [HEADER, *trials]))
    options = ["--rating", "rating", "--participant", "participant", "--lexicon", LEXICON_PATH]
    outputs = ["--table", "trials", "-o", "trials.tsv", "--plot", "plot.pdf"]
    assert cli("evaluate", GRAMMAR_PATH, "--words", input_path, *options, *outputs).status == 0

    output_lines = input_path.with_name("trials.tsv").read_text("utf-8").splitlines()
    rows = list(csv.DictReader(output_lines, delimiter="\t"))
    assert [Trial(*(row[name] for name in HEADER)) for row in rows] == trials
    expected_scores = fstphon.score(GRAMMAR_PATH, input_path)["log_prob"]
    assert_allclose([float(row[GRAMMAR_PATH.name]) for row in rows], expected_scores)
    assert [int(row["length"]) for row in rows] == [trial.length for trial in trials]

    expected_terms = evaluate_trials()["regression"]
    assert list(evaluate_trials(input_path)["regression"]) == [pytest.approx(row) for row in expected_terms]

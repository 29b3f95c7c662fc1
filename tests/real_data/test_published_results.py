"""Agreement with published results and with other programs' outputs.

These tests need the shared data directory. Without it they are skipped, except under CI.
"""

import csv
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import pytest
from scipy import optimize, special, stats

import fstphon
from fstphon.formats.charts import read_chart
from tests.support.manual import approx_printed, find_figures
from tests.support.paths import SHARED_DATA_DIRECTORY, needs_shared_data

pytestmark = needs_shared_data

ONSETS_DIRECTORY = SHARED_DATA_DIRECTORY / "english_onsets"
UCLA_ONSETS_DIRECTORY = SHARED_DATA_DIRECTORY / "ucla_gui" / "english_onsets"
UCLA_STRESS_DIRECTORY = SHARED_DATA_DIRECTORY / "ucla_gui" / "stress"
MAXENT_SHONA_DIRECTORY = SHARED_DATA_DIRECTORY / "maxent_jar" / "shona"

ARABIC_ROOTS_PATH = SHARED_DATA_DIRECTORY / "arabic" / "roots_buckwalter.txt"
ARABIC_CHART_PATH = SHARED_DATA_DIRECTORY / "arabic" / "features.tsv"
# These are the choices of Wilson & Obdeyn 2009, section 4.1.
ARABIC_EXCLUDED_SEGMENTS = ("w", "j")
PLACE_FEATURES = ("labial", "coronal", "dorsal", "pharyngeal")
SUBSIDIARY_FEATURES = ("sonorant", "narrow+intermediate+wide", "voice")
PRIOR_VARIANCE = 10.0


class ScoreLayout(NamedTuple):
    """The layout of the file in which one of the Java learners writes its scores."""

    export_format: str
    file_name: str
    header_row_count: int
    first_violation_column: int
    harmony_sign: int


UCLA_LAYOUT = ScoreLayout(
    "ucla-scores", "blickTestResults.txt", header_row_count=3, first_violation_column=2, harmony_sign=-1
)
MAXENT_LAYOUT = ScoreLayout(
    "maxent-scores", "tableau.txt", header_row_count=1, first_violation_column=3, harmony_sign=1
)


def split_rows(text):
    return [line.split("\t") for line in text.splitlines()]


def test_attested_stress_patterns_outscore_all_other_strings():
    grammar = fstphon.learn(settings=UCLA_STRESS_DIRECTORY / "PLsettings.ini")
    training_rows = split_rows((UCLA_STRESS_DIRECTORY / "StressLearningData.txt").read_text("utf-8"))
    attested_patterns = [row[0] for row in training_rows]

    for length in range(1, 6):
        strings = [" ".join(segments) for segments in product(grammar.chart.segments, repeat=length)]
        harmony = fstphon.score(grammar, strings)["harmony"]
        is_attested = np.isin(strings, attested_patterns)
        assert harmony[is_attested].min() > harmony[~is_attested].max()


def test_hayes_and_wilsons_method_predicts_the_ratings_of_scholes():
    grammar = fstphon.learn(
        ONSETS_DIRECTORY / "train.tsv",
        ONSETS_DIRECTORY / "features.tsv",
        method="hw",
        complements=True,
        feature_variables=False,
        trigram_limitation=UCLA_ONSETS_DIRECTORY / "EnglishTrigramLimitation.txt",
    )
    ratings_path = ONSETS_DIRECTORY / "scholes1966.tsv"
    tables = fstphon.evaluate(grammar, words=ratings_path, rating="rating", score="harmony")

    # Hayes & Wilson 2008 report r = 0.946.
    correlation = tables["models"]["pearson_at_temperature"][0]
    assert correlation >= 0.94
    [figure] = find_figures("docs/replications.md", "fstphon's grammar has a correlation of {}.")
    assert correlation == approx_printed(figure)


@pytest.mark.parametrize(
    ("directory", "chart_name", "projections_name", "layout"),
    [
        (UCLA_ONSETS_DIRECTORY, "EnglishFeatures.txt", None, UCLA_LAYOUT),
        (UCLA_STRESS_DIRECTORY, "StressFeatures.txt", "StressProjections.txt", UCLA_LAYOUT),
        (MAXENT_SHONA_DIRECTORY, "features.txt", "projections.txt", MAXENT_LAYOUT),
    ],
)
def test_imported_grammars_reproduce_the_java_learners_scores(
    directory, chart_name, projections_name, layout
):
    projections_path = directory / projections_name if projections_name else None
    grammar = fstphon.import_(
        directory / "grammar.txt", features=directory / chart_name, projections=projections_path
    )
    constraint_count = len(grammar.entries)

    rows = split_rows((directory / layout.file_name).read_text("utf-8"))
    expected_header = rows[: layout.header_row_count]
    word_rows = rows[layout.header_row_count :]
    words = [row[0] for row in word_rows]
    expected_harmony = [layout.harmony_sign * float(row[1]) for row in word_rows]
    violation_columns = slice(layout.first_violation_column, layout.first_violation_column + constraint_count)
    expected_violations = [list(map(int, row[violation_columns])) for row in word_rows]

    scores = fstphon.score(grammar, words, violations=True)
    actual_violations = np.column_stack(list(scores.columns.values())[-constraint_count:])
    assert actual_violations.tolist() == expected_violations
    assert scores["harmony"] == pytest.approx(expected_harmony, abs=0.01)  # The files have rounded weights.

    exported_rows = split_rows(fstphon.export(grammar, layout.export_format, words=words))
    assert exported_rows[: layout.header_row_count] == expected_header


@pytest.fixture(scope="module")
def arabic_tables():
    """The rows with fixed margins from `ocp` on Arabic: those of theories and of features, each by name."""
    tables = fstphon.ocp(ARABIC_ROOTS_PATH, ARABIC_CHART_PATH, exclude=ARABIC_EXCLUDED_SEGMENTS)
    theories = {row["theory"]: row for row in tables["theories"] if row["margins"] == "fixed"}
    features = {row["feature"]: row for row in tables["features"] if row["margins"] == "fixed"}
    return {"theories": theories, "features": features}


@pytest.mark.slow
def test_arabic_replicates_the_findings_of_wilson_and_obdeyn(arabic_tables):
    """The paper (section 4.1) used another dictionary of similar size, so its numbers differ a little."""
    weighted_features = arabic_tables["theories"]["weighted-features"]
    cp_maxent = arabic_tables["theories"]["cp-maxent"]
    fpb_similarity = arabic_tables["theories"]["fpb-similarity"]

    # CP MaxEnt fits best, but its extra parameters give it less evidence than Weighted Features.
    assert cp_maxent["log_likelihood"] > weighted_features["log_likelihood"]
    assert weighted_features["laplace"] > cp_maxent["laplace"] > fpb_similarity["laplace"]
    assert weighted_features["laplace_half_normal"] > cp_maxent["laplace_half_normal"]

    # The paper has labial ≈ 5, coronal = 0, sonorant > stricture > voice, and a total of c = 9.88.
    weights = {name: row["weight"] for name, row in arabic_tables["features"].items()}
    sonorant, stricture, voice = (weights[name] for name in SUBSIDIARY_FEATURES)
    assert weights["labial"] == pytest.approx(5, abs=0.5)
    assert weights["coronal"] == 0
    assert sonorant > stricture > voice
    assert sum(weights.values()) == pytest.approx(9.88, rel=0.05)


class ReferenceFit(NamedTuple):
    weights: np.ndarray
    laplace: float
    laplace_half_normal: float


def read_arabic_chart():
    """Return the set of features for which each consonant is +, by consonant."""
    positive_features = {}
    for row in csv.DictReader(ARABIC_CHART_PATH.read_text("utf-8").splitlines(), delimiter="\t"):
        segment = row.pop("")
        if segment not in ARABIC_EXCLUDED_SEGMENTS:
            positive_features[segment] = {feature for feature, sign in row.items() if sign == "+"}
    return positive_features


def count_arabic_pairs(consonants):
    """Return the counts of adjacent consonants in the roots, [first consonant, second consonant]."""
    counts = np.zeros((len(consonants), len(consonants)))
    for root in ARABIC_ROOTS_PATH.read_text("utf-8").splitlines():
        for first, second in pairwise(root.split()):
            if first in consonants and second in consonants:
                counts[consonants.index(first), consonants.index(second)] += 1
    return counts


def list_ocp_violations(theory, chart, first, second):
    """Return the violations of one pair, by the paper's (5) to (7). Identity is the last constraint."""
    is_identical = first == second
    shared_places = [not is_identical and place in chart[first] & chart[second] for place in PLACE_FEATURES]
    differing_features = chart[first] ^ chart[second]
    agreements = [differing_features.isdisjoint(name.split("+")) for name in SUBSIDIARY_FEATURES]

    if theory == "weighted-features":
        subsidiary_violations = [any(shared_places) and agrees for agrees in agreements]
    else:
        subsidiary_violations = [
            is_shared and agrees for is_shared, agrees in product(shared_places, agreements)
        ]
    return [*shared_places, *subsidiary_violations, is_identical]


def fit_reference_model(theory):
    """Fit P(x, y) ∝ P1(x) P2(y) exp(-w · violations(x, y)) to the Arabic pairs, without using the package."""
    chart = read_arabic_chart()
    pair_counts = count_arabic_pairs(list(chart))
    counts = pair_counts.ravel()
    total = counts.sum()
    log_margins = np.log(np.outer(pair_counts.sum(axis=1), pair_counts.sum(axis=0))).ravel()
    violations = np.array(
        [list_ocp_violations(theory, chart, *pair) for pair in product(chart, chart)], float
    )
    size = violations.shape[1]

    def compute_loss_and_gradient(weights):
        log_probs = special.log_softmax(log_margins - violations @ weights)
        log_prior = stats.norm.logpdf(weights, scale=np.sqrt(PRIOR_VARIANCE)).sum()
        gradient = (counts - total * np.exp(log_probs)) @ violations + weights / PRIOR_VARIANCE
        return -(counts @ log_probs + log_prior), gradient

    optimum = optimize.minimize(
        compute_loss_and_gradient,
        np.zeros(size),
        jac=True,
        bounds=[(0, None)] * size,
        options={"ftol": 0, "gtol": 1e-9},
    )
    probabilities = special.softmax(log_margins - violations @ optimum.x)
    covariance = np.cov(violations.T, aweights=probabilities, ddof=0)
    hessian = total * covariance + np.eye(size) / PRIOR_VARIANCE
    # This is equation 12 of the paper.
    laplace = -optimum.fun + size / 2 * np.log(2 * np.pi) - np.linalg.slogdet(hessian)[1] / 2

    # The half-normal prior is twice as high, on w >= 0 only. Completing the square in the quadratic
    # approximation turns its integral over that orthant into a normal probability.
    inverse_hessian = np.linalg.inv(hessian)
    newton_step = -inverse_hessian @ optimum.jac
    distribution = stats.multivariate_normal(cov=inverse_hessian, seed=0, abseps=1e-30, maxpts=200_000)
    log_orthant_probability = distribution.logcdf(optimum.x + newton_step)
    correction = size * np.log(2) - optimum.jac @ newton_step / 2 + log_orthant_probability
    return ReferenceFit(optimum.x, laplace, laplace + correction)


@pytest.mark.slow
@pytest.mark.parametrize("theory", ["weighted-features", "cp-maxent"])
def test_arabic_evidence_equals_a_direct_computation_over_all_pairs(arabic_tables, theory):
    expected = fit_reference_model(theory)
    actual = arabic_tables["theories"][theory]

    assert actual["parameters"] == len(expected.weights)
    assert actual["laplace"] == pytest.approx(expected.laplace, abs=1e-3)
    assert actual["laplace_half_normal"] == pytest.approx(expected.laplace_half_normal, abs=0.01)


@pytest.mark.slow
def test_arabic_feature_weights_equal_a_direct_computation_over_all_pairs(arabic_tables):
    expected = fit_reference_model("weighted-features").weights[:-1]  # The last is the weight of identity.
    actual = [arabic_tables["features"][name]["weight"] for name in (*PLACE_FEATURES, *SUBSIDIARY_FEATURES)]
    assert actual == pytest.approx(expected, abs=1e-3)


def test_irregularly_formatted_charts_load_with_all_their_segments():
    segment_counts = {}
    for path in (SHARED_DATA_DIRECTORY / "odd_charts").iterdir():
        language = path.name.split("_")[0]
        segment_counts[language] = len(read_chart(path))
    assert segment_counts == {"quechua": 32, "english": 37, "russian": 47, "mongolian": 48, "chol": 28}

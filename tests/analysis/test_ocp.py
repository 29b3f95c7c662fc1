"""Tests of `ocp`, on data sampled from direct implementations of each theory of OCP-Place.

Equation and footnote numbers refer to Wilson & Obdeyn 2009. An array over pairs is in the order of `PAIRS`.
"""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.formats.charts import read_chart
from fstphon.phonology.chart import FeatureChart
from tests.support import oracle
from tests.support.factories import SMALL_CHART
from tests.support.paths import ARABIC_FILES

# An artificial inventory that resembles Muna's.
PLACES = ("labial", "coronal", "dorsal")
SUBSIDIARY_FEATURES = ("sonorant", "voice", "prenasal")
FEATURE_VALUES = {
    "p": "+00---",
    "b": "+00-+-",
    "mb": "+00-++",
    "m": "+00+00",
    "t": "0+0---",
    "d": "0+0-+-",
    "nd": "0+0-++",
    "n": "0+0+00",
    "l": "0+0++0",
    "k": "00+---",
    "g": "00+-+-",
    "ŋ": "00++00",
}
CHART = FeatureChart(tuple(FEATURE_VALUES), PLACES + SUBSIDIARY_FEATURES, tuple(FEATURE_VALUES.values()))
PAIRS = list(product(CHART.segments, repeat=2))
PAIR_WORDS = [" ".join(pair) for pair in PAIRS]
# The pairs that differ only in prenasalization, which `exempt="prenasal"` exempts.
PRENASAL_PAIRS = [{"b", "mb"}, {"d", "nd"}]
HG_WEIGHTS = {"*P-P": 3.0, "*T-T-SON": 0.4, "*T-T-VCE": 1.2, "*K-K-SON": 1.5, "IDENT-PLACE": 1.4}
DEFAULT_PRIOR_VARIANCE = 10
PRIOR_HEADER = ("feature", "mu", "sigma2")


def has_feature(segment, feature):
    return FEATURE_VALUES[segment][CHART.features.index(feature)] == "+"


def compute_agreement(feature):
    return np.array([has_feature(first, feature) == has_feature(second, feature) for first, second in PAIRS])


IS_IDENTICAL = np.array([first == second for first, second in PAIRS], float)
IS_NONEXEMPT = np.array(
    [first != second and {first, second} not in PRENASAL_PAIRS for first, second in PAIRS]
)


def count_ocp_violations(places, agree=None, exempt_prenasal=True):
    """Return 1 for each pair that shares one of `places` and agrees in the feature `agree` (equation 7)."""
    shares_place = [
        any(has_feature(first, place) and has_feature(second, place) for place in places)
        for first, second in PAIRS
    ]
    violations = np.array(shares_place, float) * (IS_NONEXEMPT if exempt_prenasal else 1 - IS_IDENTICAL)
    return violations * compute_agreement(agree) if agree else violations


def compute_natural_class_similarity():
    """Return the shared natural classes over those with either segment, among place classes (equation 3)."""
    place_members = [
        {segment for segment in CHART.segments if has_feature(segment, place)} for place in PLACES
    ]
    place_classes = [
        members
        for members in oracle.enumerate_natural_classes(CHART)
        if any(members <= place for place in place_members)
    ]
    similarities = []
    for first, second in PAIRS:
        shared_count = sum(first in members and second in members for members in place_classes)
        total_count = sum(first in members or second in members for members in place_classes)
        similarities.append(shared_count / total_count)
    return np.array(similarities)


IS_HOMORGANIC = count_ocp_violations(PLACES)
SIMILARITY = compute_natural_class_similarity() * IS_HOMORGANIC
# These arrays are [feature, pair].
SHARES_PLACE = np.array([count_ocp_violations([place]) for place in PLACES])
AGREES_IN_PLACE = np.array([compute_agreement(place) for place in PLACES])
AGREES_IN_SUBSIDIARY = np.array([compute_agreement(feature) for feature in SUBSIDIARY_FEATURES])


def compute_logistic_penalties(parameters):
    """Implement footnote 28."""
    height, steepness, midpoint = parameters
    return IS_HOMORGANIC * height * special.expit(steepness * (10 * SIMILARITY - midpoint))


def compute_contrast_penalties(weights):
    """Implement footnote 12."""
    agrees = np.vstack([SHARES_PLACE, AGREES_IN_SUBSIDIARY])
    differs = ~np.vstack([AGREES_IN_PLACE, AGREES_IN_SUBSIDIARY])
    return IS_HOMORGANIC * np.maximum(0, weights @ (agrees - differs))


def compute_ungated_penalties(parameters):
    """Implement footnote 14."""
    place_weights = parameters[:3]
    subsidiary_weights = parameters[3:6]
    proportion = parameters[6]
    subsidiary_penalties = subsidiary_weights @ AGREES_IN_SUBSIDIARY
    return place_weights @ SHARES_PLACE + (IS_HOMORGANIC + proportion * IS_NONEXEMPT) * subsidiary_penalties


NONLINEAR_PENALTY_FUNCTIONS = {
    "fpb-logistic": compute_logistic_penalties,
    "contrast": compute_contrast_penalties,
    "ungated": compute_ungated_penalties,
}
TRUE_PARAMETERS = {
    "fpb-logistic": np.array([2.5, 2, 3]),
    "contrast": np.array([2.6, 0.8, 1.4, 1.2, 0.7, 0.2]),
    "ungated": np.array([2, 0.2, 0.5, 1, 0.6, 0.2, 0.5]),
}


def build_true_penalties():
    """Return, for each theory, pair penalties that follow it."""
    markedness = (
        HG_WEIGHTS["*P-P"] * count_ocp_violations(["labial"])
        + HG_WEIGHTS["*T-T-SON"] * count_ocp_violations(["coronal"], "sonorant")
        + HG_WEIGHTS["*T-T-VCE"] * count_ocp_violations(["coronal"], "voice")
        + HG_WEIGHTS["*K-K-SON"] * count_ocp_violations(["dorsal"], "sonorant")
    )
    penalties = {
        "weighted-features": (
            2 * count_ocp_violations(["labial"])
            + 0.5 * count_ocp_violations(["dorsal"])
            + count_ocp_violations(PLACES, "sonorant")
            + 0.4 * count_ocp_violations(PLACES, "voice")
        ),
        "cp-maxent": (
            2 * count_ocp_violations(["labial"], "voice")
            + 1.5 * count_ocp_violations(["coronal"], "sonorant")
            + count_ocp_violations(["dorsal"])
        ),
        "cp-harmony": markedness,
        "cp-acceptability": markedness - HG_WEIGHTS["IDENT-PLACE"] * IS_NONEXEMPT,
        "fpb-similarity": 4 * SIMILARITY,
    }
    for theory, compute_penalties in NONLINEAR_PENALTY_FUNCTIONS.items():
        penalties[theory] = compute_penalties(TRUE_PARAMETERS[theory])
    return penalties


TRUE_PENALTIES = build_true_penalties()
TRUE_IDENTITY_WEIGHT = 1


def sample_pair_counts(penalties):
    """Sample 40,000 pairs with random margins, the given penalties, and a penalty for identical pairs."""
    random = np.random.default_rng(0)
    first_margin, second_margin = random.uniform(0.5, 2, (2, len(CHART)))
    harmonies = -penalties - TRUE_IDENTITY_WEIGHT * IS_IDENTICAL
    unnormalized = np.outer(first_margin, second_margin).ravel() * np.exp(harmonies)
    counts = random.multinomial(40_000, unnormalized / unnormalized.sum())
    return dict(zip(PAIR_WORDS, counts.tolist()))


def get_counts(word_counts):
    return np.array(list(word_counts.values()))


def compute_margin_products(pair_counts):
    """Return each pair's row total times its column total."""
    matrix = get_counts(pair_counts).reshape(len(CHART), len(CHART))
    return np.outer(matrix.sum(axis=1), matrix.sum(axis=0)).ravel()


def select_rows(table, margins):
    return [row for row in table if row["margins"] == margins]


def get_weights(tables, margins):
    return np.array([row["weight"] for row in select_rows(tables["weights"], margins)])


class ReferenceModel:
    """A nonlinear theory's distribution over pairs, by enumeration.

    Its parameters are the margins if they are fitted, then the identity weight, and then the theory's.
    """

    def __init__(self, theory, pair_counts, margins):
        self.compute_penalties = NONLINEAR_PENALTY_FUNCTIONS[theory]
        self.counts = get_counts(pair_counts)
        self.fixed_margin_scores = np.log(compute_margin_products(pair_counts))
        self.margin_count = 2 * len(CHART) if margins == "fitted" else 0

    def compute_log_probs(self, parameters):
        margin_weights, (identity_weight,), theory_parameters = np.split(
            parameters, [self.margin_count, self.margin_count + 1]
        )
        if self.margin_count:
            margin_scores = np.add.outer(*np.split(margin_weights, 2)).ravel()
        else:
            margin_scores = self.fixed_margin_scores
        penalties = identity_weight * IS_IDENTICAL + self.compute_penalties(theory_parameters)
        return special.log_softmax(margin_scores - penalties)

    def compute_log_likelihood(self, parameters):
        return self.counts @ self.compute_log_probs(parameters)

    def compute_log_posterior(self, parameters):
        variance = DEFAULT_PRIOR_VARIANCE
        log_prior = -(parameters @ parameters / variance + len(parameters) * np.log(2 * np.pi * variance)) / 2
        return self.compute_log_likelihood(parameters) + log_prior

    def find_optimum(self, start):
        bounds = [(None, None)] * self.margin_count + [(0, None)] * (len(start) - self.margin_count)
        result = optimize.minimize(
            lambda parameters: -self.compute_log_posterior(parameters),
            start,
            jac="3-point",
            bounds=bounds,
            tol=1e-15,
            options={"maxcor": 50},
        )
        return result.x

    def compute_information(self, parameters):
        """Return the Fisher information plus the prior's precision."""
        jacobian = optimize.approx_fprime(parameters, self.compute_log_probs)
        fisher_information = jacobian.T * self.compute_expected_counts(parameters) @ jacobian
        return fisher_information + np.eye(len(parameters)) / DEFAULT_PRIOR_VARIANCE

    def compute_expected_counts(self, parameters):
        return self.counts.sum() * np.exp(self.compute_log_probs(parameters))


@pytest.mark.slow
@pytest.mark.parametrize("theory", TRUE_PENALTIES)
def test_generating_theory_has_the_highest_evidence(theory):
    pair_counts = sample_pair_counts(TRUE_PENALTIES[theory])
    table = fstphon.ocp(pair_counts, CHART, exempt="prenasal", hg_weights=HG_WEIGHTS)["theories"]
    assert len(table) == 2 * len(TRUE_PENALTIES)
    best_row = max(select_rows(table, "fitted"), key=lambda row: row["laplace"])
    assert best_row["theory"] == theory


@pytest.mark.slow
@pytest.mark.parametrize("margins", ["fitted", "fixed"])
@pytest.mark.parametrize("theory", NONLINEAR_PENALTY_FUNCTIONS)
def test_nonlinear_theory_matches_enumeration(theory, margins):
    pair_counts = sample_pair_counts(TRUE_PENALTIES[theory])
    tables = fstphon.ocp(pair_counts, CHART, theory=theory, exempt="prenasal")
    (summary,) = select_rows(tables["theories"], margins)

    reference = ReferenceModel(theory, pair_counts, margins)
    margin_count = reference.margin_count
    true_weights = np.append(TRUE_IDENTITY_WEIGHT, TRUE_PARAMETERS[theory])
    optimum = reference.find_optimum(np.append(np.zeros(margin_count), true_weights))
    log_posterior = reference.compute_log_posterior(optimum)
    assert summary["parameters"] == len(optimum)
    assert summary["log_posterior"] == pytest.approx(log_posterior, abs=1e-4)
    assert get_weights(tables, margins) == pytest.approx(optimum[margin_count:], abs=1e-3)

    information = reference.compute_information(optimum)
    _, log_determinant = np.linalg.slogdet(information / (2 * np.pi))
    assert summary["laplace"] == pytest.approx(log_posterior - log_determinant / 2, abs=1e-2)
    expected_errors = np.sqrt(np.linalg.inv(information).diagonal())[margin_count:]
    actual_errors = [row["standard_error"] for row in select_rows(tables["weights"], margins)]
    assert actual_errors == pytest.approx(expected_errors, rel=1e-2)

    # Only fitted margins give the generating model, and the pair table is for that fit.
    if margins == "fitted":
        assert (np.abs(optimum[margin_count:] - true_weights) < 3 * expected_errors).all()
        assert_allclose(tables["pairs"]["predicted"], reference.compute_expected_counts(optimum), rtol=1e-3)


@pytest.mark.slow
def test_contrast_finds_an_optimum_at_the_kink_of_its_penalty():
    # These weights put the coronal pairs that differ only in sonorancy exactly at the kink of max(0, x).
    # Those pairs are then made more frequent than any weights can predict, which keeps the optimum there.
    true_weights = np.array([1.5, 0.3, 0.8, 1.2, 0.7, 0.2])
    coronal_increment = np.array([0, 0.01, 0, 0, 0, 0])
    is_at_kink = np.abs(compute_contrast_penalties(true_weights + coronal_increment) - 0.01) < 1e-9
    pair_counts = sample_pair_counts(compute_contrast_penalties(true_weights) - 0.5 * is_at_kink)

    tables = fstphon.ocp(pair_counts, CHART, theory="contrast", exempt="prenasal")
    weights = get_weights(tables, "fixed")
    _identity, _labial, coronal, _dorsal, sonorant, voice, prenasal = weights
    assert coronal - sonorant + voice + prenasal == pytest.approx(0, abs=1e-3)

    reference = ReferenceModel("contrast", pair_counts, "fixed")
    (summary,) = select_rows(tables["theories"], "fixed")
    assert summary["log_likelihood"] == pytest.approx(reference.compute_log_likelihood(weights), abs=0.05)
    perturbations = 0.01 * np.random.default_rng(0).normal(size=(200, len(weights)))
    nearby_posteriors = [
        reference.compute_log_posterior(point) for point in np.maximum(weights + perturbations, 0)
    ]
    assert reference.compute_log_posterior(weights) > max(nearby_posteriors)


@pytest.mark.slow
def test_no_theory_outperforms_independence_on_unrestricted_data():
    pair_counts = sample_pair_counts(
        -TRUE_IDENTITY_WEIGHT * IS_IDENTICAL
    )  # This cancels the identity penalty.
    counts = get_counts(pair_counts)
    independence_log_likelihood = counts @ np.log(compute_margin_products(pair_counts) / counts.sum() ** 2)

    rows = select_rows(fstphon.ocp(pair_counts, CHART)["theories"], "fixed")
    assert len(rows) == 6  # The other two theories need Harmonic Grammar weights.
    for row in rows:
        assert row["laplace"] < independence_log_likelihood


def sum_root_penalties(adjacent_penalties, nonadjacent_penalties):
    """Return the total penalty of every root of three consonants, from arrays over pairs."""
    adjacent = adjacent_penalties.reshape(len(CHART), len(CHART))
    nonadjacent = nonadjacent_penalties.reshape(len(CHART), len(CHART))
    return (adjacent[:, :, None] + adjacent[None, :, :] + nonadjacent[:, None, :]).ravel()


@pytest.mark.slow
@pytest.mark.parametrize("theory", NONLINEAR_PENALTY_FUNCTIONS)
def test_nonlinear_theory_of_whole_roots_is_saved_as_an_equivalent_grammar(theory, tmp_path):
    roots = [" ".join(root) for root in product(CHART.segments, repeat=3)]
    unnormalized = np.exp(-sum_root_penalties(TRUE_PENALTIES[theory], TRUE_PENALTIES[theory] / 2))
    counts = np.random.default_rng(0).multinomial(30_000, unnormalized / unnormalized.sum())
    path = tmp_path / "grammar.json"
    options = {"exempt": "prenasal", "whole_roots": True, "counts": "tokens"}
    tables = fstphon.ocp(dict(zip(roots, counts.tolist())), CHART, theory=theory, output=path, **options)

    # The two identity weights come first, and then the theory's parameters for each distance.
    weights = get_weights(tables, "fitted")
    adjacent_identity, nonadjacent_identity = weights[:2]
    adjacent_parameters, nonadjacent_parameters = np.split(weights[2:], 2)
    compute_penalties = NONLINEAR_PENALTY_FUNCTIONS[theory]
    expected_penalties = sum_root_penalties(
        compute_penalties(adjacent_parameters) + adjacent_identity * IS_IDENTICAL,
        compute_penalties(nonadjacent_parameters) + nonadjacent_identity * IS_IDENTICAL,
    )

    scores = fstphon.score(path, roots)
    assert_allclose(scores["harmony"], -expected_penalties, atol=2e-4)
    (summary,) = select_rows(tables["theories"], "fitted")
    assert summary["log_likelihood"] == pytest.approx(scores["log_prob_given_length"] @ counts)


@pytest.mark.slow
def test_feature_prior_applies_in_every_theory_and_is_saved(tmp_path):
    pair_counts = sample_pair_counts(TRUE_PENALTIES["weighted-features"])
    priors = [PRIOR_HEADER, ("voice", 2, 1e-8)]  # So narrow a prior fixes the weight at 2.
    rows = select_rows(fstphon.ocp(pair_counts, CHART, priors=priors)["weights"], "fitted")
    fixed_weight_counts = Counter(
        row["theory"] for row in rows if row["weight"] == pytest.approx(2, abs=1e-3)
    )
    assert fixed_weight_counts == {"weighted-features": 1, "cp-maxent": 3, "contrast": 1, "ungated": 1}
    assert fixed_weight_counts == Counter(row["theory"] for row in rows if "voice" in row["constraint"])

    path = tmp_path / "grammar.json"
    fstphon.ocp(pair_counts, CHART, priors=priors, theory="weighted-features", output=path)
    assert [(entry.mu, entry.sigma2) for entry in fstphon.load(path).entries if entry.mu] == [(2, 1e-8)]


def test_prior_for_an_unknown_feature_is_rejected():
    with pytest.raises(FstphonError, match="Did you mean 'voice'"):
        fstphon.ocp(PAIR_WORDS, CHART, priors=[PRIOR_HEADER, ("voise", 0, 1)])


def test_evidence_under_a_prior_with_nonzero_mean_matches_quadrature():
    labial_violations = count_ocp_violations(["labial"], exempt_prenasal=False)
    pair_counts = sample_pair_counts(labial_violations)
    prior_mean = 0.5
    prior_sd = 0.5
    priors = [PRIOR_HEADER, ("labial", prior_mean, prior_sd**2)]
    tables = fstphon.ocp(
        pair_counts, CHART, priors=priors, places="labial", subsidiary="", theory="weighted-features"
    )

    # Integrate over a grid around the true weights, which are both 1.
    step = 0.01
    labial_weights, identity_weights = np.mgrid[0.5:1.5:step, 0.5:1.5:step].reshape(2, -1)
    penalties = np.outer(labial_weights, labial_violations) + np.outer(identity_weights, IS_IDENTICAL)
    log_probs = special.log_softmax(np.log(compute_margin_products(pair_counts)) - penalties, axis=1)
    log_priors = stats.norm.logpdf(labial_weights, prior_mean, prior_sd)
    log_priors += stats.norm.logpdf(identity_weights, 0, np.sqrt(DEFAULT_PRIOR_VARIANCE))
    log_evidence = special.logsumexp(log_probs @ get_counts(pair_counts) + log_priors) + 2 * np.log(step)

    (summary,) = select_rows(tables["theories"], "fixed")
    assert summary["laplace"] == pytest.approx(log_evidence, abs=0.02)
    # Truncating the priors at zero divides the density by their mass above zero.
    positive_mass = stats.norm.cdf(prior_mean / prior_sd) * 0.5
    assert summary["laplace_half_normal"] == pytest.approx(log_evidence - np.log(positive_mass), abs=0.02)


@pytest.mark.parametrize(
    ("constraint", "expected_violations"),
    [
        (
            "*OCP-Place(coronal; agree=voice)",
            count_ocp_violations(["coronal"], "voice", exempt_prenasal=False),
        ),
        ("*OCP-Place(labial,coronal,dorsal; exempt=prenasal; similarity)", SIMILARITY),
        (
            "*2 OCP-Place(labial) + 0.5 OCP-Place(dorsal; agree=sonorant)",
            2 * count_ocp_violations(["labial"], exempt_prenasal=False)
            + 0.5 * count_ocp_violations(["dorsal"], "sonorant", exempt_prenasal=False),
        ),
    ],
)
def test_constraint_violations_match_the_published_equations(constraint, expected_violations):
    grammar = fstphon.import_([(constraint, 1)], features=CHART)
    assert_allclose(fstphon.score(grammar, PAIR_WORDS)["harmony"], -expected_violations)


def test_nonadjacent_constraint_counts_pairs_one_apart():
    grammar = fstphon.import_([("*OCP-Place(labial; nonadjacent)", 1)], features=CHART)
    expected_harmonies = {"p t b": -1, "p b t": 0, "p t p": 0, "p m b m p": -2}
    actual = fstphon.score(grammar, list(expected_harmonies))["harmony"]
    assert actual.tolist() == list(expected_harmonies.values())


def test_true_exemption_has_higher_evidence_and_recovers_the_weights():
    pair_counts = sample_pair_counts(TRUE_PENALTIES["weighted-features"])
    with_exemption = fstphon.ocp(pair_counts, CHART, theory="weighted-features", exempt="prenasal")
    without_exemption = fstphon.ocp(pair_counts, CHART, theory="weighted-features", exempt="")
    assert with_exemption["theories"]["laplace"][0] > without_exemption["theories"]["laplace"][0] + 20

    true_weights = (2, 0, 0.5, 1, 0.4, 0, TRUE_IDENTITY_WEIGHT)  # The chart's features, and then identity.
    for row, true_weight in zip(select_rows(with_exemption["weights"], "fitted"), true_weights, strict=True):
        assert abs(row["weight"] - true_weight) < 3 * row["standard_error"] < 0.5
    for margins in ("fitted", "fixed"):
        assert sum(
            row["scaled"] for row in select_rows(with_exemption["features"], margins)
        ) == pytest.approx(1)


def test_published_example_has_one_weight_despite_unequal_oe():
    """In the paper's example every identical pair is penalized by log 2, yet their O/E values differ."""
    chart = FeatureChart(("P", "T", "K"), PLACES, ("+00", "0+0", "00+"))
    count_matrix = [["", "P", "T", "K"], ["P", 345, 1034, 345], ["T", 1034, 776, 517], ["K", 345, 517, 86]]
    tables = fstphon.ocp(count_matrix, chart, theory="weighted-features")
    pairs = tables["pairs"]
    assert pairs["oe"].reshape(3, 3).diagonal().round(2).tolist() == [0.58, 0.72, 0.48]

    # No pair can violate OCP-Place, so the identity constraint is the only one.
    fitted_row, _ = tables["weights"]
    assert fitted_row["constraint"] == "*[]_iα_i"
    assert fitted_row["weight"] == pytest.approx(np.log(2), abs=2e-3)
    assert_allclose(pairs["predicted"], pairs["observed"], atol=1)

    # The interval's width is that of the normal approximation to the binomial.
    binomial_sd = np.sqrt(pairs["predicted"] * (1 - pairs["predicted"] / pairs["observed"].sum()))
    assert_allclose(pairs["high"] - pairs["low"], 2 * 1.96 * binomial_sd, atol=2)


def test_fixed_margins_match_enumeration_when_a_consonant_never_comes_first():
    pair_counts = sample_pair_counts(TRUE_PENALTIES["cp-maxent"])
    pair_counts |= {f"ŋ {second}": 0 for second in CHART.segments}
    tables = fstphon.ocp(pair_counts, CHART, theory="fpb-similarity", exempt="prenasal")

    penalties = np.column_stack([SIMILARITY, IS_IDENTICAL]) @ get_weights(tables, "fixed")
    probabilities = compute_margin_products(pair_counts) * np.exp(-penalties)
    probabilities /= probabilities.sum()
    counts = get_counts(pair_counts)
    (summary,) = select_rows(tables["theories"], "fixed")
    assert summary["log_likelihood"] == pytest.approx(special.xlogy(counts, probabilities).sum(), rel=1e-10)
    assert summary["pearson"] == pytest.approx(np.corrcoef(probabilities, counts)[0, 1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "expected_counts"),
    [
        ({}, {"p b": 1, "b t": 2, "t p": 1}),
        ({"first_pair": True}, {"p b": 1, "b t": 1}),
        ({"across_vowels": True}, {"b t": 2, "t p": 1}),
        ({"exclude": "p"}, {"b t": 2}),
    ],
)
def test_pairs_are_extracted_from_the_consonant_tier(options, expected_counts):
    table = fstphon.ocp(["p b a t i p", "a b a i t", "t a"], SMALL_CHART, **options)["pairs"]
    actual_counts = {f"{row['first']} {row['second']}": row["observed"] for row in table if row["observed"]}
    assert actual_counts == expected_counts


@pytest.mark.slow
def test_pair_table_and_word_list_give_the_same_fits():
    pair_counts = sample_pair_counts(TRUE_PENALTIES["cp-maxent"])
    rows = [(*word.split(), count) for word, count in pair_counts.items()]
    from_pair_table = fstphon.ocp([("First", "Second", "Count"), *rows], CHART)
    from_word_list = fstphon.ocp(pair_counts, CHART)
    assert from_pair_table["theories"].columns == from_word_list["theories"].columns


def test_chart_without_place_features_is_rejected_with_its_feature_names():
    chart = FeatureChart(("a", "i"), ("syllabic", "high"), ("+-", "++"))
    with pytest.raises(FstphonError, match=r"places.*syllabic, high"):
        fstphon.ocp(["a i"], chart)


@pytest.mark.slow
def test_grammar_of_whole_roots_works_with_other_commands(cli):
    roots_path, chart_path = ARABIC_FILES
    options = ("--whole-roots", "--theory", "weighted-features", "-o", "grammar.json", "--plot", "plot.svg")
    fitted_row, fixed_row = cli("ocp", roots_path, "--features", chart_path, *options).rows
    # There are 8 weights for each of two distances, and margins for 28 consonants in 3 positions.
    assert int(fitted_row["parameters"]) == 16 + 3 * 28
    assert int(fixed_row["parameters"]) == 16

    grammar = fstphon.load("grammar.json")
    log_likelihood = fstphon.score(grammar, roots_path)["log_prob_given_length"].sum()
    assert log_likelihood == pytest.approx(float(fitted_row["log_likelihood"]))
    weights = {entry.constraint.text: entry.weight for entry in grammar.entries}
    assert weights["*OCP-Place(pharyngeal)"] > weights["*OCP-Place(pharyngeal; nonadjacent)"] > 0

    assert Counter(len(word.split()) for word in fstphon.sample(grammar)["word"]) == {3: 20}
    assert fstphon.compare(grammar, grammar)["divergence"]["kl"] == pytest.approx([0, 0], abs=1e-9)
    extended = fstphon.learn(roots_path, read_chart(chart_path), start="grammar.json", max_constraints=102)
    assert extended.history[-1].log_likelihood > log_likelihood


def test_count_mode_is_saved_so_that_refitting_changes_no_weight(tmp_path):
    pair_counts = sample_pair_counts(TRUE_PENALTIES["cp-maxent"])
    path = tmp_path / "grammar.json"
    fstphon.ocp(pair_counts, CHART, theory="fpb-similarity", counts="log", output=path)
    assert "refitted_weight" not in fstphon.show(path, ablate=pair_counts).columns

"""Tests of the `tableaux` command: reading other programs' files, and fitting weights to them."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize

import fstphon
from fstphon import FstphonError
from fstphon.alternations.tableau_model import TableauModel
from fstphon.core.errors import UnderflowError
from fstphon.learning.fitting.multistart import fit_multistart
from fstphon.learning.fitting.weight_fitting import GaussianPrior
from tests.alternations.assertions import (
    assert_derivatives_match_finite_differences,
    compute_best_nearby_log_posterior,
    compute_log_posterior,
)
from tests.support.paths import DATA_DIRECTORY, SHARED_DATA_DIRECTORY, needs_shared_data

TABLEAUX_DIRECTORY = DATA_DIRECTORY / "tableaux"
SHARED_TABLEAUX_DIRECTORY = SHARED_DATA_DIRECTORY / "tableaux"
# One input with two outputs, each of which has two parses into feet.
HIDDEN_STRUCTURE = (TABLEAUX_DIRECTORY / "hidden.txt").read_text("utf-8")
# The same two tableaux, in the formats of OTSoft and of the R package maxent.ot.
OTSOFT = (
    "\t\t\t*Complex\tMax\n\t\t\t*Cx\tM\nstad\tstad\t40\t1\n\ttad\t60\t\t*\ngra\tgra\t\t2\n\tga\t9\t1\t1\n"
)
MAXENT_OT = (
    "Input,Output,Frequency,*Complex,Max\nstad,stad,40,1,0\ngra,gra,0,2,\nstad,tad,60,0,1\ngra,ga,9,1,1\n"
)


@pytest.mark.parametrize(
    ("tableaux", "priors"),
    [
        (OTSOFT, "*Complex\t2\t0.5\n"),
        (MAXENT_OT, "*Complex\t2\t0.5\n"),
        (OTSOFT, "constraint\tsigma\tmu\n*Cx\t0.5\t2\n"),
        (OTSOFT, "constraint\tminus_mu\ttwice_sigma2\n*Cx\t-2\t0.5\n"),
        (MAXENT_OT, "Constraint,Mu,Sigma\n*Complex,2,0.5\n"),
        (OTSOFT, "constraint\tmu\tsigma2\n*Complex\t2\t0.25\n"),
    ],
)
def test_weights_match_direct_optimization_in_every_format(write, tableaux, priors):
    """Each priors file gives *Complex mu = 2 and sigma2 = 0.25. Max has the default prior."""

    def compute_loss(weights):
        complex_weight, max_weight = weights
        # In both tableaux, one candidate has an extra *Complex violation, and the other an extra Max.
        log_z = np.logaddexp(-complex_weight, -max_weight)
        log_likelihood = -40 * complex_weight - 69 * max_weight - 109 * log_z
        penalty = (complex_weight - 2) ** 2 / (2 * 0.25) + max_weight**2 / (2 * 3)
        return penalty - log_likelihood

    expected_weights = minimize(compute_loss, [1, 1], tol=1e-10).x
    tables = fstphon.tableaux(write("tableaux.txt", tableaux), priors=write("priors.txt", priors), sigma2=3)
    assert tables["constraints"]["weight"] == pytest.approx(expected_weights, abs=1e-5)
    assert sum(tables["candidates"]["probability"]) == pytest.approx(2)


@pytest.mark.parametrize(
    ("tableaux", "priors", "message"),
    [
        ("a\tb\t1\t1\n", None, "constraints' names"),
        (OTSOFT + "\tg\t1\t1\t1\t1\n", None, "column 6 has no constraint's name"),
        (OTSOFT.replace("60", "many"), None, "line 4: the frequency 'many' is not a number"),
        (OTSOFT + "Total\t\t109\n", None, "line 7: it has no output"),
        (
            (TABLEAUX_DIRECTORY / "no_frequency.csv").read_text("utf-8"),
            None,
            "line 1: column 3 is called 'StarComplex'",
        ),
        ("\t\t*Complex\tMax\nstad\tstad\t1\n\ttad\t\t1\n", None, r"column 3 is called '\*Complex'"),
        (HIDDEN_STRUCTURE.replace("probability", "Parse"), None, "column 4 is called 'Parse'"),
        (OTSOFT.replace("60", "*"), None, r"line 4: the frequency '\*' is not a number"),
        (MAXENT_OT.replace("Input,Output", "Output,Stem"), None, "no column is called input"),
        ("input,output,hidden,probability\na,a,(a),1\n", None, "it names no constraint"),
        (
            HIDDEN_STRUCTURE.replace("lu\t1", "lu\t0.5"),
            None,
            "line 3: another parse of this output has a different",
        ),
        (OTSOFT, "constraint\tmu\tsigma\n", "a header but no priors"),
        (OTSOFT, "Maxx\t0\t1\n", "Did you mean 'Max'"),
        (OTSOFT, "Max\t0\t-1\n", "sigma must be positive"),
        (OTSOFT, "constraint\tmu\tsigma^2\nMax\t0\t1\n", "which program"),
        (OTSOFT, "constraint\tmu\tsigma\nMax\t0\t1\nM\t0\t1\n", "line 3: 'M' has a prior already"),
        (OTSOFT.replace("*Cx", "M"), "constraint\tmu\tsigma\nM\t0\t1\n", "more than one constraint"),
    ],
)
def test_invalid_tableaux_or_priors_are_rejected(write, tableaux, priors, message):
    priors_path = None if priors is None else write("priors.txt", priors)
    with pytest.raises(FstphonError, match=message):
        fstphon.tableaux(write("tableaux.txt", tableaux), priors=priors_path)


@pytest.mark.parametrize("file_name", ["wide_priors.txt", "narrow_priors.txt"])
def test_priors_without_header_are_rejected_if_ambiguous(cli, file_name):
    """The MaxEnt Grammar Tool and maxent.ot interpret the same columns differently."""
    result = cli("tableaux", TABLEAUX_DIRECTORY / "stad.txt", "--priors", TABLEAUX_DIRECTORY / file_name)
    assert result.status == 2
    assert result.out == ""
    assert "which program are these priors for?" in result.err
    assert "minus_mu" in result.err


@pytest.mark.parametrize(
    ("priors", "expected_weights"),
    [
        ((TABLEAUX_DIRECTORY / "wide_priors.txt").read_text("utf-8"), [15.668997, 0]),
        ((TABLEAUX_DIRECTORY / "narrow_priors.txt").read_text("utf-8"), [1.292540, 0]),
        ("*Cx\t0\t0.6\nMax\t-2\t0.6\n", [1.534214, 0.465786]),
        ("Max\t-2\t0.6\n", [13.232725, 1.999921]),
    ],
)
def test_weights_match_maxent_grammar_tool(write, priors, expected_weights):
    """The expected weights are the output of the MaxEnt Grammar Tool for the same files."""
    priors_path = write("priors.txt", "constraint\tminus_mu\ttwice_sigma2\n" + priors)
    tables = fstphon.tableaux(TABLEAUX_DIRECTORY / "stad.txt", priors=priors_path, sigma2=50000)
    assert tables["constraints"]["weight"] == pytest.approx(expected_weights, abs=1e-4)


@needs_shared_data
@pytest.mark.parametrize("file_name", ["otsoft_priors.txt", "priors.csv"])
def test_maxent_ot_priors_are_read_as_standard_deviations(file_name):
    """Both files give sigma = 10."""
    priors_path = SHARED_TABLEAUX_DIRECTORY / file_name
    tables = fstphon.tableaux(SHARED_TABLEAUX_DIRECTORY / "otsoft.txt", priors=priors_path)
    assert list(tables["constraints"]["sigma2"]) == [100, 100]


@needs_shared_data
def test_fit_to_published_tableaux_converges():
    sigma2 = 1e4
    table = fstphon.tableaux(SHARED_TABLEAUX_DIRECTORY / "shona_loans.csv", sigma2=sigma2)["constraints"]
    assert len(table) == 55

    # The gradient must vanish, except that it may be negative for a weight at its lower bound of 0.
    gradient = table["expected"] - table["observed"] - table["weight"] / sigma2
    assert np.where(table["weight"] > 0, np.abs(gradient), gradient).max() < 1e-6


@pytest.mark.parametrize(
    "column_name", ["", "Count", "freq", "Token frequency", "probability", "Winner", "N"]
)
def test_frequency_column_accepts_common_names(write, column_name):
    tables = fstphon.tableaux(write("tableaux.csv", MAXENT_OT.replace("Frequency", column_name)))
    assert list(tables["candidates"]["count"]) == [40, 0, 60, 9]


def test_ot_help_comments_and_settings_are_ignored(cli, write):
    expected_output = cli("tableaux", TABLEAUX_DIRECTORY / "stad.txt").out
    result = cli("tableaux", TABLEAUX_DIRECTORY / "othelp.txt")
    assert result.status == 0
    assert result.out == expected_output
    assert "line 6: the tableaux have ended" in result.err

    text = (TABLEAUX_DIRECTORY / "stad.txt").read_text("utf-8")
    for variant in (f"/** onsets\n{text}/** done\n[End of Tableaux]\n", f"{text}[minimal weight]\t1\n"):
        assert cli("tableaux", write("tableaux.txt", variant)).out == expected_output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MAXENT_OT.replace("stad,tad", "STAD,tad"), "line 4: 'STAD' is not in the same tableau as 'stad' on"),
        (MAXENT_OT.replace("stad,tad", "/s tad/,tad"), "line 4: '/s tad/' is not in the same tableau"),
        (MAXENT_OT + ",g,0,0,2\n", "line 4: 'stad' is not in the same tableau as 'stad' on line 2"),
        (MAXENT_OT + "stda,sad,1,0,1\n", "line 6: 'stda' has only one candidate"),
        (OTSOFT + "\tga\t9\t1\t1\n", "line 7: 'ga' is in its tableau already"),
        (HIDDEN_STRUCTURE + HIDDEN_STRUCTURE.splitlines()[1], "line 6: 'MIlu' is in its tableau already"),
    ],
)
def test_probable_typo_logs_a_warning(write, caplog, text, message):
    fstphon.tableaux(write("tableaux.txt", text))
    assert message in caplog.text


@pytest.mark.parametrize("text", [OTSOFT, MAXENT_OT, HIDDEN_STRUCTURE])
def test_valid_tableaux_log_no_warning(write, caplog, text):
    fstphon.tableaux(write("tableaux.txt", text))
    assert not caplog.text


@pytest.mark.parametrize("text", [HIDDEN_STRUCTURE, HIDDEN_STRUCTURE.replace("lu\t1", "lu\t")])
def test_parses_are_summed_and_output_frequency_counts_once(write, text):
    def compute_probability(weights):
        """Return P(MIlu), the output with frequency 1, from the violations in hidden.txt."""
        left, trochee = np.exp(-weights)
        attested_total = 1 + trochee
        unattested_total = trochee + left * trochee
        return attested_total / (attested_total + unattested_total)

    def compute_loss(weights):
        return weights @ weights / 2 - np.log(compute_probability(weights))

    expected_weights = minimize(compute_loss, [1, 1], tol=1e-10).x
    probability = compute_probability(expected_weights)

    tables = fstphon.tableaux(write("tableaux.txt", text))
    assert tables["constraints"]["weight"] == pytest.approx(expected_weights, abs=1e-5)
    assert tables["evidence"]["log_likelihood"] == pytest.approx([np.log(probability)])
    assert tables["candidates"]["output"].tolist() == ["MIlu", "miLU"]
    assert list(tables["candidates"]["count"]) == [1, 0]
    assert tables["candidates"]["probability"] == pytest.approx([probability, 1 - probability])
    assert tables["parses"]["hidden"][0] == "(MIlu)"
    assert tables["parses"]["given_output"][0] == pytest.approx(1 / (1 + np.exp(-expected_weights[1])))


@pytest.mark.parametrize("seed", range(3))
def test_hidden_structure_matches_enumeration(seed):
    """The rows are shuffled, and different inputs have outputs with the same name."""
    rng = np.random.default_rng(seed)
    output_names = "xyz"
    counts = {mapping: int(rng.integers(9)) for mapping in product("abc", output_names)}
    rows = []
    for (form, output), count in counts.items():
        for parse_index in range(rng.integers(1, 4)):
            rows.append([form, output, f"{output}{parse_index}", count, *rng.poisson(1, 3).tolist()])
    rows = [rows[index] for index in rng.permutation(len(rows))]

    def compute_z(weights, *key):
        """Sum exp(harmony) over the rows that start with `key`, a prefix of (input, output, parse)."""
        return sum(np.exp(-weights @ row[4:]) for row in rows if tuple(row[: len(key)]) == key)

    def compute_log_likelihood(weights):
        return sum(
            count * np.log(compute_z(weights, form, output) / compute_z(weights, form))
            for (form, output), count in counts.items()
        )

    def compute_loss(weights):
        return weights @ weights / 2 - compute_log_likelihood(weights)

    tables = fstphon.tableaux([["input", "output", "hidden", "count", "A", "B", "C"], *rows])
    weights = np.array(tables["constraints"]["weight"])
    min_loss = min(minimize(compute_loss, start, bounds=[(0, None)] * 3).fun for start in 3 * np.eye(3))
    assert compute_loss(weights) <= min_loss + 1e-9
    assert tables["evidence"]["log_likelihood"] == pytest.approx([compute_log_likelihood(weights)])

    assert len(tables["candidates"]) == len(counts)
    for row in tables["candidates"]:
        form = row["input"]
        output_z = compute_z(weights, form, row["output"])
        input_count = sum(counts[form, output] for output in output_names)
        assert row["probability"] == pytest.approx(output_z / compute_z(weights, form))
        assert row["harmony"] == pytest.approx(np.log(output_z))
        assert row["observed"] == pytest.approx(counts[form, row["output"]] / input_count)
    for row in tables["parses"]:
        parse_z = compute_z(weights, row["input"], row["output"], row["hidden"])
        assert row["probability"] == pytest.approx(parse_z / compute_z(weights, row["input"]))


@pytest.mark.parametrize("parses_per_candidate", [1, 2])
def test_derivatives_match_finite_differences(parses_per_candidate):
    rng = np.random.default_rng(0)
    parse_indices = rng.permutation(12)
    model = TableauModel(
        tableau_indices=parse_indices // 4,
        candidate_indices=parse_indices // parses_per_candidate,
        frequencies=rng.poisson(3, 12 // parses_per_candidate).astype(float),
        violations=rng.poisson(1, (12, 4)).astype(float),
    )
    assert_derivatives_match_finite_differences(model, rng.uniform(0, 2, 4))


@pytest.mark.parametrize(("a_count", "b_count"), [(1, 3), (3, 1), (1, 1)])
def test_multistart_finds_the_global_optimum(caplog, a_count, b_count):
    """The attested output wins if either A or B has a high weight, but not both, so there are two optima.

    With equal counts the optima are tied, and a search from zero stays on the saddle point between them.
    """
    rows = [
        ["input", "output", "hidden", "count", "A", "B"],
        ["x", "won", "first", 20, 0, 2 * b_count],
        ["x", "won", "second", 20, 2 * a_count, 0],
        ["x", "lost", "third", 0, a_count, b_count],
    ]

    def compute_objective(a_weight, b_weight):
        attested_z = np.exp(-2 * b_count * b_weight) + np.exp(-2 * a_count * a_weight)
        unattested_z = np.exp(-a_count * a_weight - b_count * b_weight)
        return 20 * np.log(attested_z / (attested_z + unattested_z)) - (a_weight**2 + b_weight**2) / 2

    weights = fstphon.tableaux(rows)["constraints"]["weight"]
    grid = np.mgrid[0:5:0.01, 0:5:0.01]
    assert compute_objective(*weights) >= compute_objective(*grid).max()
    assert "more than one analysis" in caplog.text


@pytest.mark.parametrize("seed", [371, 976, 1565, 3547])
def test_optimizer_converges_with_large_counts(seed):
    """For these seeds, a line search that cannot lengthen its step stalls where the likelihood is convex."""
    rng = np.random.default_rng(seed)
    model = TableauModel(
        tableau_indices=np.arange(18) // 6,
        candidate_indices=np.arange(18) // 2,
        frequencies=rng.multinomial(20_000, rng.dirichlet(np.ones(9))).astype(float),
        violations=rng.integers(0, 3, (18, 4)).astype(float),
    )
    sigma2 = 100.0 if seed % 2 else 1.0
    prior = GaussianPrior(np.zeros(4), np.full(4, sigma2), np.zeros(4))
    weights = fit_multistart(model, prior, [rng.exponential(8, 4)]).weights

    best_nearby = compute_best_nearby_log_posterior(model, prior, weights, rng, 20)
    assert compute_log_posterior(model, prior, weights) >= best_nearby


def test_optimizer_backtracks_after_underflow():
    max_weight = 0.5
    evaluated_weights = []

    class UnderflowingModel(TableauModel):
        def compute_counts(self, weights):
            evaluated_weights.append(weights[0])
            if weights[0] > max_weight:
                raise UnderflowError
            return super().compute_counts(weights)

    model = UnderflowingModel(
        tableau_indices=np.array([0, 0]),
        candidate_indices=np.array([0, 1]),
        frequencies=np.array([60.0, 40.0]),
        violations=np.array([[0.0], [1.0]]),
    )
    flat_prior = GaussianPrior(np.zeros(1), np.full(1, 1e12), np.zeros(1))
    fit = fit_multistart(model, flat_prior, [np.zeros(1)])
    assert max(evaluated_weights) > max_weight
    assert fit.weights == pytest.approx([np.log(60 / 40)])

"""The `tableaux` command, which fits a MaxEnt grammar to explicit candidates and their violations.

A *tableau* has the candidate outputs of one input. With hidden structure, a candidate has several *parses*,
each on its own row, and its probability is the sum of theirs. Otherwise each candidate has one parse.
"""

from typing import TYPE_CHECKING

import numpy as np

from fstphon.api.support.command import Command
from fstphon.core.table import Table, Tables
from fstphon.formats import TableSource
from fstphon.model.settings import Settings

if TYPE_CHECKING:
    from fstphon.alternations.tableau_model import TableauModel
    from fstphon.formats.tableaux.reading import TableauData


@Command()
def tableaux(
    file: TableSource, *, priors: TableSource | None = None, sigma2: float = Settings.sigma2
) -> Tables:
    """Find the best constraint weights for tableaux whose candidates and violations you have listed.

    Args:
        file: the candidates with their frequencies and violations, in the layout of OTSoft, OT-Help, the
            MaxEnt Grammar Tool, maxent.ot or hgR; a column called hidden gives an output's parses
        priors: a table with the header constraint, mu, and sigma (a standard deviation) or sigma2 (a
            variance); for the MaxEnt Grammar Tool's file, the header is constraint, minus_mu, twice_sigma2
        sigma2: the variance of the Gaussian prior on each weight that has no prior of its own

    Returns:
        Three tables, and a fourth if there is hidden structure.

        `constraints` has a row for each `constraint`.

        - `weight`, `standard_error`: its fitted weight, and the standard error of that.
        - `observed`, `expected`: its violations in the data, and under the fitted weights.
        - `mu`, `sigma2`: the mean and variance of its prior.

        `candidates` has a row for each `output` of each `input`.

        - `count`, `observed`: its frequency, and that as a share of its input's total.
        - `harmony`: minus its weighted violations; with hidden structure, log Σ exp(harmony) of its parses.
        - `probability`: its predicted probability, given the input.

        `evidence` has one row.

        - `parameters`: the number of weights.
        - `log_likelihood`, `log_posterior`: the fit in nats, without and with the log density of the prior.
        - `laplace`: the log evidence, by Laplace's approximation. Higher is better.
        - `aic`, `bic`: the information criteria. Lower is better.

        `parses` has a row for each `hidden` parse of each `output` of each `input`.

        - `harmony`: minus its weighted violations.
        - `probability`, `given_output`: its probability given the input, and given the output too.
    """
    from fstphon.alternations.fitting import HiddenStructureEvidence
    from fstphon.alternations.tableau_model import TableauModel
    from fstphon.formats.tableaux.priors import read_priors
    from fstphon.formats.tableaux.reading import read_tableaux
    from fstphon.learning.fitting.weight_fitting import GaussianPrior

    data = read_tableaux(file)
    constraint_count = len(data.constraint_names)
    default_prior = (0.0, Settings(sigma2=sigma2).sigma2)  # `Settings` validates the variance.
    priors_by_index = {} if priors is None else read_priors(priors, data.constraint_names, data.abbreviations)
    means, variances = np.array([priors_by_index.get(i, default_prior) for i in range(constraint_count)]).T
    lower_bounds = np.zeros(constraint_count)
    prior = GaussianPrior(means, variances, lower_bounds)

    model = TableauModel(data.tableau_indices, data.candidate_indices, data.frequencies, data.violations)
    fit = model.find_best_fit(prior)
    evidence = HiddenStructureEvidence(model, prior, fit, float(data.frequencies.sum()))

    constraint_columns = {
        "constraint": data.constraint_names,
        "weight": fit.weights,
        "standard_error": evidence.standard_errors,
        "observed": fit.counts.observed,
        "expected": fit.counts.expected,
        "mu": means,
        "sigma2": variances,
    }
    parse_probabilities = model.compute_probabilities(data.tableau_indices, fit.weights)
    tables = Tables(
        constraints=Table(constraint_columns),
        candidates=_build_candidate_table(data, model, fit.weights, parse_probabilities),
        evidence=Table.from_rows([evidence.compute_summary()]),
    )
    if "hidden" in data.forms:
        tables["parses"] = _build_parse_table(data, model, fit.weights, parse_probabilities)
    return tables


def _build_candidate_table(
    data: "TableauData", model: "TableauModel", weights: np.ndarray, parse_probabilities: np.ndarray
) -> Table:
    _, first_parse_indices = np.unique(data.candidate_indices, return_index=True)
    tableau_by_candidate = data.tableau_indices[first_parse_indices]
    tableau_totals = np.bincount(tableau_by_candidate, data.frequencies)[tableau_by_candidate]
    columns = {
        "input": list(data.forms["input"][first_parse_indices]),
        "output": list(data.forms["output"][first_parse_indices]),
        "count": data.frequencies,
        "harmony": model.compute_log_z(data.candidate_indices, weights),
        "observed": data.frequencies / np.where(tableau_totals > 0, tableau_totals, np.nan),
        "probability": np.bincount(data.candidate_indices, parse_probabilities),
    }
    return Table(columns)


def _build_parse_table(
    data: "TableauData", model: "TableauModel", weights: np.ndarray, parse_probabilities: np.ndarray
) -> Table:
    form_columns = {name: list(forms) for name, forms in data.forms.items()}
    score_columns = {
        "harmony": -(data.violations @ weights),
        "probability": parse_probabilities,
        "given_output": model.compute_probabilities(data.candidate_indices, weights),
    }
    return Table(form_columns | score_columns)

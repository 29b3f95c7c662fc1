"""Expand formulas such as "length*group" into the columns of a regression, with `expand_formulas`.

A *factor* is a variable in a formula. It has one column if it is numeric, and a column for each contrast if
it is categorical. A *term* is a product of factors. As in R, a*b has the terms a, b and a:b.
"""

from collections.abc import Iterable, Mapping
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

# Arrays of shape [row], by label.
Columns = dict[str, np.ndarray]

# The name of the factor that stands for each tested model's score. A data column could have any other name.
SCORE_FACTOR = "*"


class RegressionTerms(NamedTuple):
    """The columns of a regression, other than the tested score itself.

    Attributes:
        covariates: The columns that are the same for every model.
        score_interactions: The columns to multiply by each model's score.
    """

    covariates: Columns
    score_interactions: Columns


def expand_formulas(formulas: Iterable[Mapping[str, Columns]]) -> RegressionTerms:
    """Return the columns of every distinct term in `formulas`, with lower-order terms first.

    Args:
        formulas: For each formula, the columns of its factors by name. `SCORE_FACTOR` has a column of ones.
    """
    factors_by_term: dict[frozenset[str], list[Columns]] = {}
    for factors in formulas:
        for order in range(1, len(factors) + 1):
            for names in combinations(factors, order):
                factors_by_term.setdefault(frozenset(names), [factors[name] for name in names])
    factors_by_term.pop(frozenset([SCORE_FACTOR]), None)  # The regression adds the score's main effect.

    terms = RegressionTerms(covariates={}, score_interactions={})
    for term in sorted(factors_by_term, key=len):
        destination = terms.score_interactions if SCORE_FACTOR in term else terms.covariates
        destination.update(_multiply_factors(factors_by_term[term]))
    return terms


def _multiply_factors(factors: list[Columns]) -> Columns:
    """Return the elementwise product of each combination of one column from every factor."""
    products = {}
    for labels in product(*factors):
        columns = [factor[label] for factor, label in zip(factors, labels)]
        products[":".join(labels)] = np.prod(columns, axis=0)
    return products

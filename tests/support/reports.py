"""Fixtures and helpers for the tests of the HTML report."""

import pytest

import fstphon
from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.wfst.symbol_table import SymbolTable
from tests.support.paths import HARMONY_FILES


@pytest.fixture
def open_report(page, write):
    """Return a function that takes the arguments of `fstphon.report`, and opens the result in `page`."""

    def write_and_open(*grammars, **options):
        path = write("report.html", fstphon.report(*grammars, **options))
        page.goto(path.as_uri())
        return page

    return write_and_open


@pytest.fixture(scope="module")
def ipa_harmony_grammar():
    """Learn the vowel harmony corpus with default settings and a chart that is generated from its IPA."""
    return fstphon.learn(HARMONY_FILES[0], quiet=True)


def build_grammar(chart, *constraints):
    """Return a grammar with distinct weights, whose training words had 2 or 3 segments.

    Each constraint is either its text, or a pair of its text and its tier.
    """
    entries = []
    for index, constraint in enumerate(constraints):
        text, tier = (constraint, "default") if isinstance(constraint, str) else constraint
        weight = 1 + index / 7
        entries.append(WeightedConstraint(parse_constraint(text, chart, parse_tier(tier, chart)), weight))
    return Grammar(SymbolTable.from_chart(chart), tuple(entries), lengths={2: 5.0, 3: 5.0})

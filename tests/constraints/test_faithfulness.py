"""Tests of the notation for faithfulness constraints."""

import pytest

import fstphon
from fstphon import FstphonError
from fstphon.constraints.notation import parse_constraint
from fstphon.phonology.chart import FeatureChart
from tests.support.factories import SMALL_CHART


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ident", "a feature in parentheses"),
        ("Ident(voise)", "Did you mean 'voice'"),
        ("Ident(voice+hihg)", "Did you mean 'high'"),
        ("Max(t)", r"expected \[features\] or \{segments\}"),
        ("Max in stem", "first, last, a number"),
        ("Max / _ # {t}", "# can only be at an end"),
        ("Dep / [αvoice] _", "cannot have a variable"),
    ],
)
def test_invalid_notation_is_rejected(text, message):
    with pytest.raises(FstphonError, match=message):
        parse_constraint(text, SMALL_CHART)


def test_notation_is_canonicalized_and_round_trips():
    constraint = parse_constraint("*IDENT( voice, [+labial] ) in  last/#{a}__+", SMALL_CHART)
    assert constraint.text == "Ident(voice,[+labial]) in last / # {a} _ +"
    assert parse_constraint(constraint.text, SMALL_CHART) == constraint


@pytest.mark.parametrize(
    "expected_violations",
    [
        {"Ident(voice)": 1, "Ident(labial)": 1, "Ident(high)": 1},
        {"Ident(voice+labial)": 1, "Ident(place)": 2},
    ],
)
def test_ident_has_one_violation_per_changed_segment(expected_violations):
    """In /t a/ → [b i], t changes voice and labial, and a changes high. Place covers labial and high."""
    grammar = fstphon.import_([(text, 1) for text in expected_violations], features=SMALL_CHART)
    scores = fstphon.score(grammar, [("input", "output"), ("t a", "b i")], violations=True)
    assert {text: scores[text][0] for text in expected_violations} == expected_violations


@pytest.mark.parametrize("feature", ["place", "a+b"])
def test_chart_feature_takes_precedence_over_feature_group(feature):
    chart = FeatureChart(("p", "t"), ("place", "labial", "a+b"), ("+++", "---"))
    assert parse_constraint(f"Ident({feature})", chart).features == {feature}

"""Tests of the parsing and formatting of constraints and tiers."""

import numpy as np
import pytest
from hypothesis import given

import fstphon
from fstphon.constraints.notation import format_tier, parse_constraint, parse_tier
from fstphon.core.errors import FstphonError, LimitError
from fstphon.phonology.chart import FeatureChart
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.symbol_table import SymbolTable
from tests.support.factories import SMALL_CHART, make_random_chart, make_random_constraint, seeds


@pytest.mark.parametrize(
    "text",
    [
        "*#[]_iα_i",
        "*[+labial][][-voice,+labial]",
        "*[+voice]_i[+voice]_j",
        "*[^+labial,-voice]{p b}#",
        "*.[+segment]_i[]_jα_iα_j.",
        "*##",
        "*[-syllabic,αvoice][-syllabic,-αvoice]#",
        "*[αhigh,-βlabial]_i[βvoice]α_i",
        "*OCP-Place(labial; agree=voice+high; exempt=voice; nonadjacent)",
        "*1.5 OCP-Place(labial,voice; similarity) - 0.25 OCP-Place(any)",
    ],
)
def test_canonical_notation_round_trips(text):
    assert parse_constraint(text, SMALL_CHART).text == text


@given(seeds)
def test_random_constraint_round_trips(seed):
    rng = np.random.default_rng(seed)
    chart = make_random_chart(rng)
    expected = make_random_constraint(rng, chart)
    actual = parse_constraint(expected.text, chart, parse_tier(expected.tier.text, chart))
    assert actual == expected
    assert actual.terms == expected.terms  # Equality of constraints ignores their terms.


def test_whitespace_dashes_and_at_signs_are_normalized():
    constraint = parse_constraint(" * # [ –voice, + labial ]_i @_i [−high] ", SMALL_CHART)
    assert constraint.text == "*#[-voice,+labial]_iα_i[-high]"


def test_segments_may_contain_notation_characters():
    chart = FeatureChart(("{", "}", "@", "a;"), ("spread glottis",), ("+", "-", "+", "-"))
    constraint = parse_constraint("*{} {}{@}[+spreadglottis]", chart)
    assert constraint.text == "*{} {}{@}[+spread glottis]"
    members = [chart.decode_mask(element.get_member_mask(chart)) for element in constraint.pattern]
    assert members == [["{", "}"], ["@"], ["{", "@"]]

    tier = parse_tier("{a; @}; name=x", chart)
    assert chart.decode_mask(tier.get_member_mask(chart)) == ["@", "a;"]


@pytest.mark.parametrize(
    ("text", "column", "expected_message"),
    [
        ("*[+labial][-vioce]", 13, "Did you mean 'voice'"),
        ("[+labial]", 1, "expected *"),
        ("*[+labial", 10, "comma or ]"),
        ("*[labial]", 3, "+ or -"),
        ("*[^αvoice]", 10, "cannot have a variable"),
        ("*[]#[]", 4, "first or the last"),
        ("*[]α_i", 6, "no earlier position"),
        ("*{p q}", 5, "no segment 'q'"),
        ("*OCP-Place(labial; agre=voice)", 20, "Did you mean 'agree'"),
    ],
)
def test_syntax_error_points_at_the_offending_character(text, column, expected_message):
    with pytest.raises(FstphonError) as error:
        parse_constraint(text, SMALL_CHART)
    message, source_line, caret_line = str(error.value).split("\n")
    assert expected_message in message
    assert source_line == "    " + text
    assert caret_line == "    " + "^".rjust(column)


def test_tier_options_round_trip_and_do_not_affect_equality():
    text = "[+syllabic]; name=V; features=high; max-length=4"
    tier = parse_tier(text, SMALL_CHART)
    assert SMALL_CHART.decode_mask(tier.get_member_mask(SMALL_CHART)) == ["a", "i"]
    assert tier.features == ("high",)
    assert tier.max_length == 4
    assert format_tier(tier) == text
    assert parse_tier("+syllabic", SMALL_CHART) == tier


def test_tier_of_all_segments_is_the_default_tier():
    assert parse_tier("[]", SMALL_CHART).text == "default"


def test_empty_tier_is_rejected():
    with pytest.raises(FstphonError, match="no segment is in"):
        parse_tier("[+syllabic,+labial]", SMALL_CHART)


def test_too_many_segment_variables_raise_limit_error():
    segments = tuple(f"s{i}" for i in range(60))
    chart = FeatureChart(segments, ("f",), ("+", "-") * 30)
    constraint = parse_constraint("*[]_i[]_j[]_k[]_lα_i", chart)
    with pytest.raises(LimitError, match="too many variables"):
        compile_constraint(constraint, SymbolTable.from_chart(chart))


def test_feature_variable_matches_both_signs_but_not_zero():
    grammar = fstphon.import_([("*[@labial][-@voice]", 1)], features=SMALL_CHART)
    assert grammar.constraints[0].text == "*[αlabial][-αvoice]"

    # "p t" violates it with α = +, and "t b" with α = -. The vowel a is 0 for labial.
    expected_harmonies = {"p t": -1, "t b": -1, "p b": 0, "t t": 0, "a b": 0, "b p t b": -3}
    scores = fstphon.score(grammar, list(expected_harmonies))
    assert scores["harmony"].tolist() == list(expected_harmonies.values())

    # The UCLA format has no variables, so the export has one constraint for each sign.
    expected_export = "*[+labial][-voice]\t(tier=default)\t1\n*[-labial][+voice]\t(tier=default)\t1\n"
    assert fstphon.export(grammar, "ucla") == expected_export

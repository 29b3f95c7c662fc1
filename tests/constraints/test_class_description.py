"""Tests that a class is rewritten so that a reader who fills in the chart's zeros is not misled."""

from fstphon.constraints.class_description import find_readable_description
from fstphon.constraints.notation import parse_segment_class
from fstphon.phonology.chart import FeatureChart


def rewrite_class(text, features, rows):
    chart = FeatureChart(tuple(rows), features, tuple(rows.values()))
    element = parse_segment_class(text, chart)
    readable = find_readable_description(element, chart)
    assert readable.get_member_mask(chart) == element.get_member_mask(chart)
    return readable.text


def test_a_value_that_only_liquids_have_is_not_their_whole_description():
    rows = {"t": "-0", "s": "-0", "m": "-+", "l": "+-", "r": "+-", "a": "-0"}

    assert rewrite_class("[-nasal]", ("liquid", "nasal"), rows) == "[+liquid]"


def test_a_class_with_no_unambiguous_description_gets_the_least_misleading_one():
    # No value excludes ɔɪ, which is 0 for lowered. But [-lowered] alone would suggest four other segments.
    rows = {"t": "00", "s": "00", "i": "-0", "a": "-0", "o": "+-", "ɔ": "++", "ɔɪ": "+0"}

    assert rewrite_class("[-lowered]", ("round", "lowered"), rows) == "[+round,-lowered]"

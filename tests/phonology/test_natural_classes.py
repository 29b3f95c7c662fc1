"""Tests of the enumeration of natural classes."""

import numpy as np
import pytest
from hypothesis import given

from fstphon.core import limits
from fstphon.core.errors import LimitError
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.natural_classes import enumerate_natural_classes, find_complement_classes
from tests.support import oracle
from tests.support.factories import make_random_chart, seeds


@given(seeds)
def test_classes_and_shortest_descriptions_match_enumeration(seed):
    chart = make_random_chart(np.random.default_rng(seed), segment_count=7, feature_count=4)
    classes = enumerate_natural_classes(chart, chart.all_segments_mask)
    actual = {
        frozenset(chart.decode_mask(natural_class.member_mask)): natural_class.text
        for natural_class in classes
    }
    assert actual == oracle.enumerate_natural_classes(chart)

    for complement in find_complement_classes(classes):
        expected_members = oracle.get_matching_segments(chart, complement.text)
        assert set(chart.decode_mask(complement.member_mask)) == expected_members


def test_too_many_natural_classes_raise_limit_error():
    segments = tuple(f"s{i}" for i in range(60))
    features = tuple(f"f{i}" for i in range(40))
    values = np.random.default_rng(0).choice(["+", "-"], (len(segments), len(features)))
    chart = FeatureChart(segments, features, tuple("".join(row) for row in values))
    with pytest.raises(LimitError, match=f"{limits.MAX_NATURAL_CLASSES:,} natural classes"):
        enumerate_natural_classes(chart, chart.all_segments_mask)

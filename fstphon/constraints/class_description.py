"""Rewrites the description of a class so that a phonologist reads it correctly.

A class's shortest description often depends on the chart's zeros. If only liquids are specified for lateral,
then [-lateral] is just r. But a reader fills in the zeros with default values, and takes [-lateral] to be
nearly every segment. `find_readable_description` finds a description that selects the same segments whether
or not the zeros are filled in, or else comes as close to that as the chart's features allow.
"""

import re
from itertools import combinations

from fstphon.constraints.constraint import Tier
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.pattern import WILDCARD, FeatureValue, PatternElement

# The features whose default is +, since charts leave them unspecified for vowels and sonorants. The default
# of every other feature is -.
_POSITIVE_DEFAULT_REGEX = re.compile("son(orant)?|cont(inuant)?|voi(ced?)?|approx(imant)?", re.IGNORECASE)


def find_readable_description(
    element: PatternElement, chart: FeatureChart, tier: Tier = Tier(), rare_mask: int = 0
) -> PatternElement:
    """Return the shortest description of `element` that does not depend on the chart's zeros.

    The result has the same members on `tier`, and the same variables. If every description depends on the
    zeros, the result has the least sum of its values and of the non-members that a reader would take it to
    include. Ties go to the description that shares most values with `element`. The wildcard is described as
    the tier's class. The zeros of the segments in `rare_mask` are disregarded, so that a few loanwords do not
    rename a class.
    """
    if element == WILDCARD:
        return tier.element
    constant_values = tuple(value for value in element.values if not value.variable)
    variable_values = tuple(value for value in element.values if value.variable)
    if not constant_values or element.is_complement:
        return element

    tier_mask = tier.get_member_mask(chart)
    common_mask = tier_mask & ~rare_mask
    member_mask = element._replace(values=constant_values).get_member_mask(chart) & tier_mask
    shared_values = [
        FeatureValue(sign=text[0], feature=text[1:])
        for text, value_mask in chart.feature_value_masks.items()
        if value_mask & member_mask == member_mask
    ]

    def count_misread_segments(values: tuple[FeatureValue, ...]) -> int:
        return (_match_with_defaults(values, chart) & common_mask & ~member_mask).bit_count()

    def get_sort_key(values: tuple[FeatureValue, ...]) -> tuple[bool, int, int]:
        misread_count = count_misread_segments(values)
        return misread_count > 0, misread_count + len(values), -len(set(values) & set(constant_values))

    descriptions = []
    for value_count in range(1, HYPERPARAMETERS.max_description_features + 1):
        new_descriptions = [
            values
            for values in combinations(shared_values, value_count)
            if PatternElement(values).get_member_mask(chart) & tier_mask == member_mask
        ]
        descriptions += new_descriptions
        if not all(map(count_misread_segments, new_descriptions)):
            break
    best_values = min(descriptions, key=get_sort_key, default=constant_values)
    return element._replace(values=best_values + variable_values)


def _match_with_defaults(values: tuple[FeatureValue, ...], chart: FeatureChart) -> int:
    """Return the mask of the segments that have `values` once each 0 is replaced by its feature's default."""
    member_mask = chart.all_segments_mask
    for sign, feature, _ in values:
        default_sign = "+" if _POSITIVE_DEFAULT_REGEX.fullmatch(feature) else "-"
        if sign == default_sign:
            opposite_sign = "-" if sign == "+" else "+"
            member_mask &= ~chart.feature_value_masks[opposite_sign + feature]
        else:
            member_mask &= chart.feature_value_masks[sign + feature]
    return member_mask

"""This module generates the schemas that have a feature variable.

They are *[X,αF][Y,±αF], and *[X,αF][X,±αF] with a class before, between or after the two.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fstphon.constraints.constraint import Tier
from fstphon.learning.schemas.base import Schema
from fstphon.model.settings import Settings
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.natural_classes import NaturalClass
from fstphon.phonology.pattern import FeatureValue, PatternElement
from fstphon.wfst.symbol_table import SymbolTable

# Each item is a schema's `slot_names` and `linked_positions`.
SLOT_LAYOUTS = (("ab", (0, 1)), ("aab", (0, 1)), ("aba", (0, 2)), ("abb", (1, 2)))


@dataclass(frozen=True, order=True)
class AgreementSchema(Schema):
    """A schema whose linked segments have equal or opposite values of one feature.

    Attributes:
        feature_index: The feature's column in the chart, so that ties are broken in chart order.
        feature: The feature's name.
        sign: "+" to match equal values, or "-" to match opposite values.
    """

    feature_index: int = 0
    feature: str = ""
    sign: str = "+"

    TIE_BREAK_RANK = 2

    def select_linkable_classes(
        self, classes: Sequence[NaturalClass], symbols: SymbolTable
    ) -> Sequence[NaturalClass]:
        """Return the classes that contain both values of the feature, since the others need no variable.

        Classes that differ only in segments with neither value give equivalent candidates. The first of
        those, which is the simplest, is returned.
        """
        plus_mask = symbols.feature_value_masks["+" + self.feature]
        minus_mask = symbols.feature_value_masks["-" + self.feature]
        simplest_classes: dict[int, NaturalClass] = {}
        for natural_class in classes:
            members = natural_class.member_mask
            if members & plus_mask and members & minus_mask and not natural_class.is_complement:
                simplest_classes.setdefault(members & (plus_mask | minus_mask), natural_class)
        return list(simplest_classes.values())

    def build_pattern(self, elements: list[PatternElement]) -> list[PatternElement]:
        pattern = list(elements)
        for index, sign in zip(self.linked_positions, ("+", self.sign)):
            variable = FeatureValue(sign, self.feature, "α")
            pattern[index] = elements[index]._replace(values=(*elements[index].values, variable))
        return pattern


def generate_schemas(chart: FeatureChart, tier: Tier, settings: Settings) -> Iterator[Schema]:
    """Yield a schema for each layout, feature of `tier` and sign, if `settings.feature_variables` is on."""
    if not settings.feature_variables:
        return

    for slot_names, linked_positions in SLOT_LAYOUTS:
        for feature_index, feature in enumerate(chart.features):
            if tier.features is None or feature in tier.features:
                yield AgreementSchema(slot_names, linked_positions, feature_index, feature, "+")
                yield AgreementSchema(slot_names, linked_positions, feature_index, feature, "-")

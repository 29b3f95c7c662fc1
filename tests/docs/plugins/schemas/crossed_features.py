"""An example schema, *[X,αvoice][Y,-αcontinuant], in which one variable links two different features."""

from dataclasses import dataclass

from fstphon.learning.schemas.base import Schema
from fstphon.phonology.pattern import FeatureValue

LINKED_VALUES = (FeatureValue("+", "voice", "α"), FeatureValue("-", "continuant", "α"))


@dataclass(frozen=True, order=True)
class CrossedFeatureSchema(Schema):
    def build_pattern(self, elements):
        return [
            element._replace(values=(*element.values, value))
            for element, value in zip(elements, LINKED_VALUES)
        ]


def generate_schemas(chart, tier, settings):
    return [CrossedFeatureSchema(slot_names="ab", linked_positions=(0, 1))]

"""This module generates the schemas for sequences of natural classes: *X, *XY, *XYZ and so on."""

from collections.abc import Iterator
from string import ascii_lowercase

from fstphon.constraints.constraint import Tier
from fstphon.core import limits
from fstphon.learning.schemas.base import Schema
from fstphon.model.settings import Settings
from fstphon.phonology.chart import FeatureChart


def generate_schemas(chart: FeatureChart, tier: Tier, settings: Settings) -> Iterator[Schema]:
    """Yield one schema of each length, with an independent class at every position."""
    for length in range(1, limits.MAX_SEARCH_LENGTH + 1):
        yield Schema(ascii_lowercase[:length])

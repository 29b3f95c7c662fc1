"""This module generates the schemas that compare two whole segments (Berent et al. 2012).

They are *X_iα_i with any classes before and after it, *X_iX_j and *X_iYα_i.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from fstphon.constraints.constraint import Tier
from fstphon.core import limits
from fstphon.learning.schemas.base import Schema
from fstphon.model.settings import Settings
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.natural_classes import NaturalClass
from fstphon.phonology.pattern import PatternElement
from fstphon.wfst.symbol_table import SymbolTable


@dataclass(frozen=True, order=True)
class IdentitySchema(Schema):
    """A schema whose linked positions hold the same segment or, if `distinct`, two segments of one class."""

    distinct: bool = False

    TIE_BREAK_RANK = 1

    @property
    def is_adjacent_copy(self) -> bool:
        """Whether the linked positions are adjacent and hold the same segment."""
        first_index, second_index = self.linked_positions
        return second_index == first_index + 1 and not self.distinct

    def select_linkable_classes(
        self, classes: Sequence[NaturalClass], symbols: SymbolTable
    ) -> Sequence[NaturalClass]:
        if self.distinct:
            # The class is written twice, and a constraint may contain only one complement.
            return [natural_class for natural_class in classes if not natural_class.is_complement]
        # A copy may have any role in its syllable, so its class must not specify one.
        return [
            natural_class
            for natural_class in classes
            if not natural_class.element.needs_syllables(symbols.chart)
        ]

    def build_pattern(self, elements: list[PatternElement]) -> list[PatternElement]:
        first_index, second_index = self.linked_positions
        pattern = list(elements)
        pattern[first_index] = elements[first_index]._replace(coindex="i")
        if self.distinct:
            pattern[second_index] = elements[second_index]._replace(coindex="j")
        else:
            pattern[second_index] = PatternElement(metasymbol="α", coindex="i")
        return pattern


def generate_schemas(chart: FeatureChart, tier: Tier, settings: Settings) -> Iterator[Schema]:
    """Yield the identity schemas, unless `settings.identity` is off."""
    if not settings.identity:
        return

    # Each slot of each sequence is doubled in turn: "aa", "aab", "abb", "aabc", ...
    for slot_count in range(1, limits.MAX_SEARCH_LENGTH):
        for index in range(slot_count):
            slot_names = ascii_lowercase[: index + 1] + ascii_lowercase[index:slot_count]
            yield IdentitySchema(slot_names, (index, index + 1))

    yield IdentitySchema("aa", (0, 1), distinct=True)
    yield IdentitySchema("aba", (0, 2))

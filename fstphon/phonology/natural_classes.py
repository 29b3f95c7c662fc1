"""Enumerates the natural classes of a chart.

A *natural class* is the set of segments that have all of some feature values, such as [-sonorant,+voice].
The entry points are `enumerate_natural_classes` and `find_complement_classes`.
"""

from functools import lru_cache
from typing import NamedTuple

from fstphon.core import limits
from fstphon.core.errors import LimitError
from fstphon.core.messages import Parameter
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.pattern import CODA, ONSET, WORD_BOUNDARY, FeatureValue, PatternElement

_ROLE_ONLY_DESCRIPTIONS = (("+" + ONSET,), ("+" + CODA,))


class NaturalClass(NamedTuple):
    """A set of segments with its shortest description.

    Attributes:
        member_mask: The segments, as a bit mask.
        values: The feature values of the description, such as `("-sonorant", "+voice")`.
        value_indices: The index of each value among the searched feature values, which are in chart order.
        is_complement: Whether the members are the segments that do not match `values`.
        is_boundary: Whether this is the class of the word boundary, #.
    """

    member_mask: int
    values: tuple[str, ...] = ()
    value_indices: tuple[int, ...] = ()
    is_complement: bool = False
    is_boundary: bool = False

    @property
    def element(self) -> PatternElement:
        """The pattern element that matches the class."""
        if self.is_boundary:
            return WORD_BOUNDARY
        return _build_element(self.values, self.is_complement)

    @property
    def complexity(self) -> int:
        """The description length: 2 for each feature value, and 1 for the word boundary.

        A syllable role by itself, such as [+coda], costs 3, because it also implies "consonant".
        """
        if self.is_boundary or self.values in _ROLE_ONLY_DESCRIPTIONS:
            return 2 * len(self.values) + 1
        return 2 * len(self.values)

    @property
    def text(self) -> str:
        return self.element.text


@lru_cache(maxsize=1024)
def _build_element(values: tuple[str, ...], is_complement: bool) -> PatternElement:
    feature_values = tuple(FeatureValue(sign=value[0], feature=value[1:]) for value in values)
    return PatternElement(feature_values, is_complement=is_complement)


@lru_cache(maxsize=64)
def enumerate_natural_classes(
    chart: FeatureChart,
    tier_mask: int,
    features: tuple[str, ...] | None = None,
    max_features: int | None = None,
) -> tuple[NaturalClass, ...]:
    """Return every distinct, non-empty natural class of the segments in `tier_mask`.

    The search is breadth-first, so each class gets its shortest description. Among descriptions of equal
    length, it gets the one whose values come first in the chart.

    Args:
        chart: The feature chart.
        tier_mask: The segments to classify. They form the first class of the result, [].
        features: The features that a description may use, or None for all.
        max_features: The maximum number of feature values in a description, or None for no limit.

    Raises:
        LimitError: If there are more than `limits.MAX_NATURAL_CLASSES` classes.
    """
    value_masks = [
        (value, mask)
        for value, mask in chart.feature_value_masks.items()
        if features is None or value[1:] in features
    ]
    classes = [NaturalClass(tier_mask)]
    visited_masks = {tier_mask, 0}

    # The list is also the queue of the search: the loop reaches the classes that it appends.
    for parent in classes:
        if len(parent.values) == max_features:
            break
        first_index = parent.value_indices[-1] + 1 if parent.value_indices else 0
        for index in range(first_index, len(value_masks)):
            value, value_mask = value_masks[index]
            member_mask = parent.member_mask & value_mask
            if member_mask not in visited_masks:
                visited_masks.add(member_mask)
                child = NaturalClass(member_mask, (*parent.values, value), (*parent.value_indices, index))
                classes.append(child)
        if len(classes) > limits.MAX_NATURAL_CLASSES:
            option = Parameter("max_features", 3)
            raise LimitError(
                f"the chart defines more than {limits.MAX_NATURAL_CLASSES:,} natural classes",
                hint="remove features, write 0 for values that are predictable, or use " + option,
            )
    return tuple(classes)


def find_complement_classes(classes: tuple[NaturalClass, ...]) -> tuple[NaturalClass, ...]:
    """Return the complements of `classes` that are not natural classes themselves.

    Args:
        classes: A result of `enumerate_natural_classes`. Complements are relative to its first class.
    """
    tier_mask = classes[0].member_mask
    natural_masks = {natural_class.member_mask for natural_class in classes}
    complements = []
    for natural_class in classes[1:]:
        complement_mask = tier_mask & ~natural_class.member_mask
        if complement_mask not in natural_masks:
            complements.append(natural_class._replace(member_mask=complement_mask, is_complement=True))
    return tuple(complements)

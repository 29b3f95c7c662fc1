"""The syntax tree of a constraint's pattern. docs/notation.md describes the notation.

A `Pattern` is a sequence of parts. Each is a `PatternElement`, such as [-sonorant,αvoice], {p t}_i or #, or a
`PatternGroup` of nested patterns. `iter_leaves` and `map_leaves` traverse a pattern, and `format_pattern`
converts it to text. The parser is in `fstphon.constraints`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from fstphon.phonology.chart import FeatureChart

FEATURE_VARIABLES = "αβγ"
# The features for a consonant's role in its syllable.
ONSET = "onset"
CODA = "coda"
# The features of a syllable's nucleus: its weight, and being the nucleus and not the rest of a diphthong.
HEAVY = "heavy"
NUCLEUS_FEATURE = "nucleus"
SYLLABLE_FEATURES = (ONSET, CODA, HEAVY, NUCLEUS_FEATURE)
# The metasymbols that match between two segments: a morpheme boundary, a syllable edge, and both at once.
JUNCTURES = ("+", "$", "+$")


class FeatureValue(NamedTuple):
    """A feature with a sign and an optional variable: +voice, -voice, αvoice or -αvoice.

    Attributes:
        sign: "+" or "-". With a variable, "-" negates the variable's value.
        feature: The name of the feature.
        variable: One of `FEATURE_VARIABLES`, or "".
    """

    sign: str
    feature: str
    variable: str = ""

    @property
    def text(self) -> str:
        if self.variable and self.sign == "+":
            return self.variable + self.feature
        return self.sign + self.variable + self.feature

    def bind_variable(self, signs: Mapping[str, str]) -> "FeatureValue":
        """Return this value with its variable replaced by the "+" or "-" that `signs` assigns to it."""
        if not self.variable:
            return self
        return FeatureValue("+" if self.sign == signs[self.variable] else "-", self.feature)


# [+segment] matches every segment, although no chart has that feature.
SEGMENT_FEATURE_VALUE = FeatureValue("+", "segment")


class PatternElement(NamedTuple):
    """One position of a pattern: a feature matrix, a list of segments, or a metasymbol.

    Attributes:
        values: The values of a feature matrix. An empty matrix matches any segment.
        is_complement: Whether the matrix is negated, as in [^+labial].
        segments: The members of a list such as {p t}.
        metasymbol: "#" (word boundary), "." (any segment or boundary), "α" (the same segment as the
            coindexed position), one of `JUNCTURES`, or "".
        coindex: The i of [+labial]_i and of α_i, or "".
    """

    values: tuple[FeatureValue, ...] = ()
    is_complement: bool = False
    segments: tuple[str, ...] = ()
    metasymbol: str = ""
    coindex: str = ""

    @property
    def text(self) -> str:
        if self.metasymbol:
            body = self.metasymbol
        elif self.segments:
            body = "{" + " ".join(self.segments) + "}"
        else:
            opening_bracket = "[^" if self.is_complement else "["
            body = opening_bracket + ",".join(value.text for value in self.values) + "]"
        return f"{body}_{self.coindex}" if self.coindex else body

    @property
    def variables(self) -> set[str]:
        """The feature variables in the matrix."""
        return {value.variable for value in self.values if value.variable}

    def bind_variables(self, signs: Mapping[str, str]) -> "PatternElement":
        """Return this element with each feature variable replaced by the sign that `signs` assigns to it."""
        return self._replace(values=tuple(value.bind_variable(signs) for value in self.values))

    def get_member_mask(self, chart: FeatureChart) -> int:
        """Return the bit mask of the segments that this element matches.

        Feature variables must be bound first. A value that is not in `chart`, such as +heavy or +segment,
        matches the segments that can have it.
        """
        if self.segments:
            return sum(chart.segment_masks.get(segment, 0) for segment in set(self.segments))
        if self.metasymbol == "#":
            return chart.boundary_mask
        if self.metasymbol == ".":
            return chart.boundary_mask | chart.all_segments_mask

        member_mask = chart.all_segments_mask
        for value in self.values:
            member_mask &= chart.get_value_mask(value.text)
        return chart.all_segments_mask & ~member_mask if self.is_complement else member_mask

    def needs_syllables(self, chart: FeatureChart) -> bool:
        """Return whether this element refers to a syllable edge, or to a syllable feature not in `chart`."""
        features = (value.feature for value in self.values if value.feature in SYLLABLE_FEATURES)
        return "$" in self.metasymbol or any(feature not in chart.features for feature in features)

    def needs_weight(self, chart: FeatureChart) -> bool:
        """Return whether this element refers to syllable weight, and `chart` has no such feature."""
        return HEAVY not in chart.features and any(value.feature == HEAVY for value in self.values)


@dataclass(frozen=True)
class PatternGroup:
    """A choice among patterns, which may be optional or repeated.

    Attributes:
        alternatives: The patterns, any one of which may match in each repetition.
        min_repeats: The minimum number of repetitions.
        max_repeats: The maximum number of repetitions, or None for no limit.
    """

    alternatives: tuple["Pattern", ...]
    min_repeats: int = 1
    max_repeats: int | None = 1


# A sequence of leaves and `PatternGroup`s. The leaves are `PatternElement`s, until the constraint compiler
# replaces them with sets of symbols.
Pattern: TypeAlias = tuple[Any, ...]

WORD_BOUNDARY = PatternElement(metasymbol="#")
# Any one segment, written [].
WILDCARD = PatternElement()
# Zero or more segments, written "...".
WILDCARD_SEQUENCE = PatternGroup(alternatives=((WILDCARD,),), min_repeats=0, max_repeats=None)


def iter_leaves(pattern: Pattern) -> Iterator[Any]:
    """Yield the leaves of `pattern` from left to right, including those in nested groups."""
    for part in pattern:
        if isinstance(part, PatternGroup):
            for alternative in part.alternatives:
                yield from iter_leaves(alternative)
        else:
            yield part


def map_leaves(pattern: Pattern, transform: Callable[[Any], Any]) -> Pattern:
    """Return `pattern` with `transform` applied to every leaf, including those in nested groups."""
    parts = []
    for part in pattern:
        if isinstance(part, PatternGroup):
            alternatives = tuple(map_leaves(alternative, transform) for alternative in part.alternatives)
            parts.append(replace(part, alternatives=alternatives))
        else:
            parts.append(transform(part))
    return tuple(parts)


def format_pattern(
    pattern: Pattern,
    format_element: Callable[[PatternElement], str] = attrgetter("text"),
    separator: str = "",
) -> str:
    """Return `pattern` in constraint notation.

    Args:
        pattern: A pattern whose leaves are `PatternElement`s.
        format_element: The function that converts one element to text.
        separator: The text between consecutive parts.
    """
    text = ""
    for part in pattern:
        if isinstance(part, PatternGroup):
            part_text = _format_group(part, format_element, separator)
        else:
            part_text = format_element(part)

        if _would_form_ellipsis(text, part_text):
            text += " "
        elif text:
            text += separator
        text += part_text
    return text


def _format_group(
    group: PatternGroup, format_element: Callable[[PatternElement], str], separator: str
) -> str:
    if group == WILDCARD_SEQUENCE:
        return "..."

    body = " | ".join(format_pattern(pattern, format_element, separator) for pattern in group.alternatives)
    is_choice = len(group.alternatives) > 1
    if is_choice:
        body = "{" + body + "}"

    if group.max_repeats is None:
        operand = body if is_choice or is_plain_element(group.alternatives[0]) else f"({body})"
        return f"{operand}_{group.min_repeats}"
    return body if group.min_repeats else f"({body})"


def is_plain_element(pattern: Pattern) -> bool:
    """Return whether `pattern` is one element with no coindex, which needs no parentheses to be repeated."""
    return len(pattern) == 1 and isinstance(pattern[0], PatternElement) and not pattern[0].coindex


def _would_form_ellipsis(left: str, right: str) -> bool:
    """Return whether the dots at the junction of `left` and `right` could be misread as "..."."""
    return left.endswith(".") and right.startswith(".") and (left.endswith("..") or right == "...")

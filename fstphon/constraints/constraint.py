"""The `Constraint` and `Tier` types, which hold parsed notation.

`fstphon.wfst.constraint_compiler` defines their semantics, by compiling a constraint to an automaton.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.pattern import (
    JUNCTURES,
    WILDCARD,
    Pattern,
    PatternElement,
    PatternGroup,
    format_pattern,
    iter_leaves,
    map_leaves,
)

# The name of the tier that has every segment.
DEFAULT_TIER = "default"
# The values of `Constraint.domain`: a match must contain no morpheme boundary, or at least one.
WITHIN_MORPHEMES = "within morphemes"
ACROSS_MORPHEMES = "across morphemes"
# The types of a constraint in a grammar. Hardly any word violates a ban.
BAN = "ban"
TENDENCY = "tendency"
CONSTRAINT_TYPES = (BAN, TENDENCY)


@dataclass(frozen=True)
class Tier:
    """The class of segments that is visible to a constraint. All other segments are skipped.

    Two tiers are equal if their `element`s are. The other attributes do not affect violations.

    Attributes:
        element: The class of the visible segments.
        name: The tier's name in the file formats of the Java learners.
        features: The features that induced constraints on this tier may use, or None for all.
        max_length: The maximum length of induced constraints on this tier, or None for the global setting.
    """

    element: PatternElement = WILDCARD
    name: str | None = field(default=None, compare=False)
    features: tuple[str, ...] | None = field(default=None, compare=False)
    max_length: int | None = field(default=None, compare=False)

    @property
    def is_default(self) -> bool:
        return self.element == WILDCARD

    @property
    def text(self) -> str:
        return DEFAULT_TIER if self.is_default else self.element.text

    def get_member_mask(self, chart: FeatureChart) -> int:
        """Return the bit mask of the visible segments."""
        return self.element.get_member_mask(chart)


class PatternTerm(NamedTuple):
    """A pattern, and the violation that is incurred at each position where a match of it ends."""

    pattern: Pattern
    violation_value: float = 1.0


PatternTerms = tuple[PatternTerm, ...]


@dataclass(frozen=True)
class Constraint:
    """A constraint without a weight. Two constraints are equal if their `text` and `tier` are.

    Attributes:
        text: The canonical notation, without the tier.
        tier: The tier on which the patterns are matched.
        terms: The patterns that incur violations. Most constraints have one. If there are several, no two may
            match at the same position.
        domain: `WITHIN_MORPHEMES`, `ACROSS_MORPHEMES`, or "" to ignore morpheme boundaries.
    """

    text: str
    tier: Tier
    terms: PatternTerms = field(compare=False, repr=False)
    domain: str = field(default="", compare=False, repr=False)

    @classmethod
    def from_pattern(
        cls, pattern: Sequence[PatternElement | PatternGroup], tier: Tier = Tier(), domain: str = ""
    ) -> "Constraint":
        """Build the constraint that has one violation for each match of `pattern`."""
        term = PatternTerm(tuple(pattern))
        text = f"*{format_pattern(term.pattern)} {domain}".rstrip()
        return cls(text, tier, (term,), domain)

    @cached_property
    def label(self) -> str:
        """The notation with any non-default tier, such as "*## on [+syllabic]"."""
        return self.text if self.tier.is_default else f"{self.text} on {self.tier.text}"

    @property
    def pattern(self) -> Pattern:
        """The pattern that `text` denotes, or () for a kind of constraint that has its own notation."""
        if len(self.terms) != 1:
            return ()
        pattern = self.terms[0].pattern
        return pattern if self.text.startswith(f"*{format_pattern(pattern)}") else ()

    @property
    def simple_sequence(self) -> tuple[PatternElement, ...]:
        """The pattern's elements if the constraint has no group, juncture or domain, and otherwise ()."""
        pattern = self.pattern
        is_simple = all(
            isinstance(part, PatternElement) and part.metasymbol not in JUNCTURES for part in pattern
        )
        return pattern if is_simple and not self.domain else ()

    @property
    def needs_morphemes(self) -> bool:
        """Whether the constraint refers to morpheme boundaries."""
        return bool(self.domain) or any("+" in element.metasymbol for element in self.iter_elements())

    def needs_syllables(self, chart: FeatureChart) -> bool:
        """Return whether the constraint or its tier refers to syllable structure."""
        elements = (self.tier.element, *self.iter_elements())
        return any(element.needs_syllables(chart) for element in elements)

    def needs_weight(self, chart: FeatureChart) -> bool:
        """Return whether the constraint or its tier refers to syllable weight."""
        return any(element.needs_weight(chart) for element in (self.tier.element, *self.iter_elements()))

    def iter_elements(self) -> Iterator[PatternElement]:
        """Yield the elements of every term, including those in nested groups."""
        for term in self.terms:
            yield from iter_leaves(term.pattern)

    def expand_variables(self) -> list["Constraint"]:
        """Return a constraint for each assignment of signs to the feature variables, or [] if it has none."""
        patterns = expand_pattern_variables(self.pattern)
        if len(patterns) == 1:
            return []
        return [Constraint.from_pattern(pattern, self.tier, self.domain) for pattern in patterns]


def expand_pattern_variables(pattern: Pattern) -> list[Pattern]:
    """Return `pattern` under every assignment of + and - to its feature variables.

    For example, [αvoice][-αvoice] expands to [+voice][-voice] and [-voice][+voice]. A pattern without
    variables expands to itself.
    """
    variables = sorted({variable for element in iter_leaves(pattern) for variable in element.variables})
    if not variables:
        return [pattern]

    patterns = []
    for signs in product("+-", repeat=len(variables)):
        bind_element = partial(PatternElement.bind_variables, signs=dict(zip(variables, signs)))
        patterns.append(map_leaves(pattern, bind_element))
    return patterns

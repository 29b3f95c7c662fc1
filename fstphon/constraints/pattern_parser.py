"""Parses constraints that are patterns, such as *#[]_iα_i or *[+lateral]...[+lateral]. See docs/notation.md.

The entry point is `parse_constraint`. In EBNF, where a class is a feature matrix or a list of segments:

    constraint = "*" pattern ["within morphemes" | "across morphemes"]
    pattern    = part {part}
    part       = (group | element) ["_" digit]
    group      = "..." | "(" pattern ")" | "{" pattern "|" pattern {"|" pattern} "}"
    element    = "#" | "." | "+" | "$" | "+$" | "α_" letter | class ["_" letter]
"""

from fstphon.constraints.base_parser import NotationParser
from fstphon.constraints.constraint import ACROSS_MORPHEMES, WITHIN_MORPHEMES, Constraint, Tier
from fstphon.core import limits
from fstphon.core.errors import LimitError, require
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.pattern import WILDCARD_SEQUENCE, WORD_BOUNDARY, Pattern, PatternElement, PatternGroup

# Regular expressions for tokens.
_DOMAIN_TOKEN = r"(?i)(within|across)( a)?( morphemes?)?( boundar(y|ies))?\s*\Z"
_PATTERN_END_LOOKAHEAD = r"(?=[|,)}]|\Z|(?i:within|across))"
_ALTERNATIVES_START_TOKEN = r"\{(?=\s*[\[{(#$+.…α@])"
_METASYMBOL_TOKEN = r"\+\s*\$|\$\s*\+|[#.+$]"
_REPETITION_TOKEN = r"_[0-9](?![0-9])|[₀-₉*∗]"

# Translates a repetition token to the digit of its minimum count. The Kleene star means 0.
_REPETITION_DIGIT_TABLE = str.maketrans("₀₁₂₃₄₅₆₇₈₉*∗", "012345678900", "_")


def parse_constraint(text: str, chart: FeatureChart, tier: Tier) -> Constraint:
    """Parse `text` as a pattern constraint on `tier`."""
    parser = _PatternParser(text, chart)
    parser.expect_token(r"[*∗]", "* at the start of a constraint")
    pattern = parser.parse_pattern()
    domain_token = parser.accept_token(_DOMAIN_TOKEN)
    if not parser.is_at_end():
        parser.raise_error("expected a position, or the end of the constraint")

    if _has_medial_boundary(pattern, can_be_initial=True, can_be_final=True):
        # Search from index 2, to skip the asterisk and a valid initial #.
        parser.raise_error("# can only be the first or the last position", max(text.find("#", 2), 0))
    require(not _can_be_empty(pattern), f"{text} matches even where there is nothing; every part is optional")

    constraint = Constraint.from_pattern(pattern, tier)
    if domain_token is None:
        return constraint
    require(not constraint.needs_morphemes, f"{text} says where its + is, so leave out '{domain_token}'")
    domain = WITHIN_MORPHEMES if domain_token.lower().startswith("w") else ACROSS_MORPHEMES
    return Constraint.from_pattern(pattern, tier, domain)


class _PatternParser(NotationParser):
    """A recursive-descent parser for the grammar in the module docstring."""

    def __init__(self, text: str, chart: FeatureChart) -> None:
        super().__init__(text, chart)
        self._defined_coindices: set[str] = set()
        self._part_count = 0

    def parse_pattern(self) -> Pattern:
        parts = [self._parse_part()]
        while self.accept_token(_PATTERN_END_LOOKAHEAD) is None:
            parts.append(self._parse_part())
        return tuple(parts)

    def _parse_part(self) -> PatternElement | PatternGroup:
        self._part_count += 1
        if self._part_count > limits.MAX_CONSTRAINT_LENGTH:
            raise LimitError(f"a constraint can have at most {limits.MAX_CONSTRAINT_LENGTH} positions")

        part = self._parse_group() or self._parse_element()
        repetition_token = self.accept_token(_REPETITION_TOKEN)
        if repetition_token is None:
            return part

        min_repeats = int(repetition_token.translate(_REPETITION_DIGIT_TABLE))
        if isinstance(part, PatternGroup) and part.max_repeats == 1:
            # In (XY)_2 and {X | Y}_2, the brackets only delimit the operand of the repetition.
            return PatternGroup(part.alternatives, min_repeats, max_repeats=None)
        return PatternGroup(((part,),), min_repeats, max_repeats=None)

    def _parse_group(self) -> PatternGroup | None:
        """Parse a group, or return None if no group comes next."""
        if self.accept_token(r"\.\.\.|…"):
            return WILDCARD_SEQUENCE
        if self.accept_token(r"\("):
            return self._parse_optional_group()
        if not self.is_at_segment_list() and self.accept_token(_ALTERNATIVES_START_TOKEN):
            return self._parse_alternatives()
        return None

    def _parse_optional_group(self) -> PatternGroup:
        """Parse the rest of (X), after its opening parenthesis."""
        pattern = self.parse_pattern()
        self.expect_token(
            r"\)", "); parentheses make a part optional, and alternatives go in braces: {A | B}"
        )

        # Represent ({X | Y}) as one group, and not as two nested groups.
        first_part = pattern[0]
        is_choice = (
            isinstance(first_part, PatternGroup) and first_part.min_repeats == first_part.max_repeats == 1
        )
        alternatives = first_part.alternatives if is_choice and len(pattern) == 1 else (pattern,)
        return PatternGroup(alternatives, min_repeats=0, max_repeats=1)

    def _parse_alternatives(self) -> PatternGroup:
        """Parse the rest of {X | Y}, after its opening brace."""
        alternatives = [self.parse_pattern()]
        while self.accept_token(r"[|,]"):
            alternatives.append(self.parse_pattern())
        if len(alternatives) < 2 or not self.accept_token(r"\}"):
            self.raise_error("expected | and another alternative, or }")
        return PatternGroup(tuple(alternatives))

    def _parse_element(self) -> PatternElement:
        if metasymbol := self.accept_token(_METASYMBOL_TOKEN):
            # The only metasymbol with two characters is +$, which may be written in either order.
            return PatternElement(metasymbol="+$" if len(metasymbol) > 1 else metasymbol)
        if self.accept_token("[α@]"):
            return self._parse_back_reference()

        element = self.parse_segment_class()
        if element is None:
            self.raise_error("expected [features], {segments}, #, . or α_i")
        # An underscore before a digit is a repetition, and not a coindex.
        if element == WORD_BOUNDARY or not self.accept_token("_(?![0-9])"):
            return element
        coindex = self.expect_token("[a-z]", "a letter after _")
        self._defined_coindices.add(coindex)
        return element._replace(coindex=coindex)

    def _parse_back_reference(self) -> PatternElement:
        """Parse the rest of α_i, after its α."""
        self.expect_token("_", "_ and a letter after α")
        coindex = self.expect_token("[a-z]", "a letter after _")
        if coindex not in self._defined_coindices:
            self.raise_error(f"no earlier position is named _{coindex}", self.offset - 1)
        return PatternElement(metasymbol="α", coindex=coindex)


def _has_medial_boundary(pattern: Pattern, can_be_initial: bool, can_be_final: bool) -> bool:
    """Return whether `pattern` has a word boundary that can be neither first nor last in a match.

    Args:
        pattern: The complete pattern of a constraint, or an alternative of one of its groups.
        can_be_initial: Whether everything before `pattern` is optional.
        can_be_final: Whether everything after `pattern` is optional.
    """
    for index, part in enumerate(pattern):
        is_initial = can_be_initial and _can_be_empty(pattern[:index])
        is_final = can_be_final and _can_be_empty(pattern[index + 1 :])
        if isinstance(part, PatternGroup):
            if any(_has_medial_boundary(nested, is_initial, is_final) for nested in part.alternatives):
                return True
        elif part == WORD_BOUNDARY and not (is_initial or is_final):
            return True
    return False


def _can_be_empty(pattern: Pattern) -> bool:
    """Return whether `pattern` matches the empty string."""
    for part in pattern:
        if not isinstance(part, PatternGroup):
            return False
        if part.min_repeats > 0 and not any(map(_can_be_empty, part.alternatives)):
            return False
    return True

"""The scanner for constraint notation, and the parser for classes of segments (`NotationParser`).

The recursive-descent parsers for all kinds of constraint are built on it.
"""

import re
from typing import NoReturn

from fstphon.core.errors import FstphonError
from fstphon.phonology.chart import FeatureChart, remove_whitespace
from fstphon.phonology.pattern import (
    FEATURE_VARIABLES,
    HEAVY,
    SEGMENT_FEATURE_VALUE,
    SYLLABLE_FEATURES,
    WORD_BOUNDARY,
    FeatureValue,
    PatternElement,
)

# The hyphen and the Unicode dashes, which are all read as a minus. The hyphen is first, so that it is literal
# at the start of a regex character class.
MINUS_SIGNS = "-−–—‐‑‒"
# The Java learners' names for the feature that distinguishes word boundaries from segments.
BOUNDARY_FEATURES = ("word_boundary", "wb")


class NotationParser:
    """A cursor over notation, whose syntax errors point at the offending character.

    Attributes:
        text: The notation to parse.
        chart: The chart that defines the features and segments.
        offset: The index in `text` of the next character to read.
    """

    def __init__(self, text: str, chart: FeatureChart) -> None:
        self.text = text
        self.chart = chart
        self.offset = 0

    def accept_token(self, pattern: str) -> str | None:
        """Skip whitespace, then consume and return a match of the regex `pattern`, or return None."""
        self.offset = len(self.text) - len(self.text[self.offset :].lstrip())
        match = re.compile(pattern).match(self.text, self.offset)
        if match is None:
            return None
        self.offset = match.end()
        return match[0]

    def expect_token(self, pattern: str, description: str) -> str:
        """Consume and return a match of the regex `pattern`, or raise the error "expected `description`"."""
        token = self.accept_token(pattern)
        if not token:
            self.raise_error(f"expected {description}")
        return token

    def is_at_end(self) -> bool:
        """Return whether only whitespace remains."""
        return self._is_at(r"\Z")

    def is_at_segment_list(self) -> bool:
        """Return whether a list such as {p t} comes next. Braces can also enclose alternative patterns."""
        # Test for the brace first, because the segment pattern is expensive to build.
        return self._is_at(r"\{") and self._is_at(rf"\{{\s*{self._build_segment_pattern()}")

    def raise_error(self, message: str, offset: int | None = None) -> NoReturn:
        """Raise a syntax error with a caret under the character at `offset`, by default the cursor."""
        if offset is None:
            offset = self.offset
        excerpt = f"\n    {self.text}\n    {' ' * offset}^"
        raise FstphonError(f"character {offset + 1}: {message}{excerpt}")

    def resolve_feature(self, name: str) -> str:
        """Return the chart's spelling of the feature `name`, which must be the last token consumed."""
        try:
            return self.chart.resolve_feature(name)
        except FstphonError as error:
            self.raise_error(str(error), self.offset - len(name))

    def parse_segment_class(self) -> PatternElement | None:
        """Parse a feature matrix or a list of segments, or return None if neither comes next."""
        if self.accept_token(r"\["):
            return self._parse_feature_matrix()
        if self.accept_token(r"\{"):
            return self._parse_segment_list()
        return None

    def _is_at(self, pattern: str) -> bool:
        """Return whether a match of `pattern` comes next, without consuming it."""
        return self.accept_token(f"(?={pattern})") is not None

    def _parse_feature_matrix(self) -> PatternElement:
        """Parse the rest of a matrix, after its opening bracket."""
        is_complement = bool(self.accept_token(r"\^"))
        values = []
        is_first = True
        while not self.accept_token(r"\]"):
            if not is_first:
                self.expect_token(",", "a comma or ]")
            sign, variable = self._parse_sign()
            name = self.expect_token(r"[^\[\],]+", "a feature name")

            # The chart's features take precedence over the built-in names, which cannot have a variable.
            builtin_name = None if variable or self.chart.has_feature(name) else remove_whitespace(name)
            if builtin_name not in BOUNDARY_FEATURES:
                values.append(self._resolve_feature_value(FeatureValue(sign, name, variable), builtin_name))
            elif sign == "+":  # -word_boundary is true of every segment, so it adds no value.
                if not is_first or is_complement:
                    self.raise_error("a boundary has no other features and no complement; write #")
                self.expect_token(r"\]", "]")
                return WORD_BOUNDARY
            is_first = False

        element = PatternElement(tuple(values), is_complement=is_complement)
        if is_complement and element.variables:
            message = "a complement cannot have a variable; write -α for the opposite value"
            self.raise_error(message, self.offset - 1)
        return element

    def _resolve_feature_value(self, value: FeatureValue, builtin_name: str | None) -> FeatureValue:
        """Return `value` with the canonical spelling of its feature, which is built in or in the chart."""
        if builtin_name == SEGMENT_FEATURE_VALUE.feature and value.sign == "+":
            return SEGMENT_FEATURE_VALUE
        if builtin_name in SYLLABLE_FEATURES:
            if value.sign == "-" and builtin_name != HEAVY:
                message = f"only +{builtin_name} is a value; for all else write [^+{builtin_name}]"
                self.raise_error(message, self.offset - 1)
            return FeatureValue(value.sign, builtin_name)
        return value._replace(feature=self.resolve_feature(value.feature))

    def _parse_sign(self) -> tuple[str, str]:
        """Parse the prefix of a feature name. Return its sign, "+" or "-", and its variable or ""."""
        sign = self.accept_token(f"[{MINUS_SIGNS}+]")
        # A feature's name may itself start with the letter of a variable.
        remainder = re.split(r"[\],]", self.text[self.offset :])[0]
        if sign and self.chart.has_feature(remainder):
            variable = ""
        else:
            variable = self.accept_token(f"[@{FEATURE_VARIABLES}]") or ""

        if not sign and not variable:
            self.raise_error("expected + or - or α before a feature, or ]")
        canonical_sign = "+" if sign in (None, "+") else "-"
        return canonical_sign, variable.replace("@", "α")

    def _build_segment_pattern(self) -> str:
        """Return a regex for one of the chart's segments, inside a list whose closing brace is still to come.

        Matching the chart's spellings allows a segment to contain a brace, as in X-SAMPA.
        """
        spellings = "|".join(map(re.escape, sorted(self.chart.segments, key=len, reverse=True)))
        return rf"(?:{spellings})(?=\s.*\}}|\}})"

    def _parse_segment_list(self) -> PatternElement:
        """Parse the rest of a list of segments, after its opening brace."""
        segment_pattern = self._build_segment_pattern()
        segments = []
        while segment := self.accept_token(segment_pattern):
            segments.append(segment)
        if segments and self.accept_token(r"\}"):
            return PatternElement(segments=tuple(segments))

        error_offset = self.offset
        if unknown_segment := self.accept_token(r"[^\s}]+(?=.*\})"):
            self.raise_error(f"the chart has no segment '{unknown_segment}'", error_offset)
        self.raise_error("expected segments and }", error_offset)

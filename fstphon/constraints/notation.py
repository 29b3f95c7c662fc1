"""Parses constraints, tiers and classes of segments from text. See docs/notation.md.

The entry points are `parse_constraint`, `parse_tier` and `parse_segment_class`. All raise `FstphonError` for
invalid text.
"""

import unicodedata

from fstphon.constraints import kinds, pattern_parser
from fstphon.constraints.base_parser import NotationParser
from fstphon.constraints.constraint import DEFAULT_TIER, Constraint, Tier
from fstphon.core import limits, plugins
from fstphon.core.errors import add_error_context, require, require_known_name
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.pattern import WILDCARD, PatternElement

TIER_OPTIONS = ("name", "features", "max-length")


def parse_constraint(text: str, chart: FeatureChart, tier: Tier = Tier()) -> Constraint:
    """Parse a constraint with the first module in `kinds` that accepts `text`, or else as a pattern."""
    text = unicodedata.normalize("NFC", text).strip()
    for name in plugins.list_plugin_names(kinds):
        kind = plugins.load_plugin(kinds, name)
        if kind.can_parse(text):
            return kind.parse_constraint(text, chart, tier)
    return pattern_parser.parse_constraint(text, chart, tier)


def reparse_constraint(constraint: Constraint, chart: FeatureChart) -> Constraint:
    """Parse the text of `constraint` and of its tier again, with another `chart`."""
    tier = parse_tier(format_tier(constraint.tier), chart)
    return parse_constraint(constraint.text, chart, tier)


def parse_segment_class(text: str, chart: FeatureChart) -> PatternElement:
    """Parse one non-empty class of segments. The brackets of a matrix are optional, as in "+syllabic"."""
    text = unicodedata.normalize("NFC", text).strip()
    if not text.startswith(("[", "{")):
        text = f"[{text}]"
    parser = NotationParser(text, chart)
    element = parse_variable_free_class(parser, "a class such as [+syllabic]")
    if not parser.is_at_end():
        parser.raise_error("expected the end of the class")
    return element


def parse_variable_free_class(parser: NotationParser, expected: str) -> PatternElement:
    """Parse a non-empty class without feature variables at the cursor of `parser`.

    Args:
        parser: The parser, which is advanced past the class.
        expected: The description of the valid input, for the syntax error if no class comes next.
    """
    element = parser.parse_segment_class()
    if element is None:
        parser.raise_error(f"expected {expected}")
    require(not element.variables, f"{element.text} has a variable, which only a constraint can have")

    chart = parser.chart
    member_mask = element.get_member_mask(chart) & chart.all_segments_mask
    require(member_mask or element.needs_syllables(chart), f"no segment is in {element.text}")
    return element


def parse_tier(text: str, chart: FeatureChart) -> Tier:
    """Parse a tier and its options, such as "[+syllabic]; name=vowels; features=high,low; max-length=4"."""
    # Search after any list of segments, because a segment may contain a semicolon.
    options_offset = text.find(";", text.rfind("}") + 1)
    if options_offset < 0:
        options_offset = len(text)

    with add_error_context(f"tier '{text}'", value=text):
        options = _parse_tier_options(text[options_offset:])
        max_length = _parse_max_length(options["max-length"]) if "max-length" in options else None
        element = _parse_tier_class(text[:options_offset], chart)
        features = _parse_feature_names(options["features"], chart) if "features" in options else None
    return Tier(element, name=options.get("name") or None, features=features, max_length=max_length)


def format_tier(tier: Tier) -> str:
    """Return the text that `parse_tier` parses as `tier`, including its options."""
    parts = [tier.text]
    if tier.name is not None:
        parts.append(f"name={tier.name}")
    if tier.features is not None:
        parts.append(f"features={','.join(tier.features)}")
    if tier.max_length is not None:
        parts.append(f"max-length={tier.max_length}")
    return "; ".join(parts)


def _parse_tier_options(text: str) -> dict[str, str]:
    options = {}
    for option in text.split(";"):
        if option.strip():
            name, _, value = map(str.strip, option.partition("="))
            require_known_name(name, TIER_OPTIONS, "a tier has no option")
            options[name] = value
    return options


def _parse_max_length(text: str) -> int:
    valid_texts = [str(length) for length in range(limits.MAX_SEARCH_LENGTH + 1)]
    message = f"max-length must be a whole number from 0 to {limits.MAX_SEARCH_LENGTH}; got '{text}'"
    require(text in valid_texts, message)
    return int(text)


def _parse_feature_names(text: str, chart: FeatureChart) -> tuple[str, ...]:
    return tuple(chart.resolve_feature(name) for name in text.split(",") if name.strip())


def _parse_tier_class(text: str, chart: FeatureChart) -> PatternElement:
    """Parse a tier's class. Any class that contains every segment is the default tier."""
    if text.strip().casefold() in ("", DEFAULT_TIER):
        return WILDCARD
    element = parse_segment_class(text, chart)
    if element.get_member_mask(chart) == chart.all_segments_mask and not element.needs_syllables(chart):
        return WILDCARD
    return element

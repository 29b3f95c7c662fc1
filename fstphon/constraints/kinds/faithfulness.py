"""Parses faithfulness constraints, such as Ident(voice) in first / _ [+syllabic]. See docs/alternations.md.

A faithfulness constraint penalizes one kind of edit from input to output: Max a deletion, Dep an insertion,
Ident a change of features, and Uniformity a coalescence of two segments (McCarthy & Prince 1995).
`fstphon.alternations.edit_transducer` defines their semantics. The syntax is, in EBNF:

    constraint = name ["in" morpheme] ["/" context "_" context]
    name       = ("Max" | "Dep" | "Uniformity") ["(" class ")"] | "Ident(" features ["," class] ")"
    features   = feature {"+" feature}
    morpheme   = "first" | "last" | integer | "<" segments ">"
    context    = {class | "#" | "+"}
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from fstphon.constraints.base_parser import NotationParser
from fstphon.constraints.constraint import Constraint, Tier
from fstphon.core.errors import require
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.pattern import WILDCARD, WORD_BOUNDARY, PatternElement

# The context item for a morpheme boundary. Every other item is a bit mask, and so is not negative.
CONTEXT_MORPHEME_BOUNDARY = -1

_KIND_TOKEN = r"(?i)(max|dep|ident|uniformity)\b"
# Ident(place) covers those of these features that the chart has: the articulators and their dependents.
_PLACE_FEATURE_NAMES = (
    "labial lab round labiodental coronal cor anterior ant distributed distr dist palatal "
    "dorsal dors dor high hi low lo back front pharyngeal phar epiglottal glottal"
)


@dataclass(frozen=True)
class FaithfulnessConstraint(Constraint):
    """A constraint on the edits from an input to an output.

    Its `terms` are empty, because a word in isolation has no faithfulness violations.

    Attributes:
        kind: "Max", "Dep", "Ident" or "Uniformity".
        target_mask: The segments that must not be deleted, inserted, changed, or produced by coalescence.
        features: The features that an Ident constraint protects.
        morpheme: The input morpheme to which the constraint is restricted, as a Python index (0 is the first,
            -1 the last) or as its segment indices. None for no restriction.
        left_context: The items that must precede the edit in the input, nearest first. Each is a mask of
            segments or `CONTEXT_MORPHEME_BOUNDARY`.
        right_context: The items that must follow it, nearest first.
    """

    kind: str = ""
    target_mask: int = 0
    features: frozenset[str] = frozenset()
    morpheme: int | bytes | None = None
    left_context: tuple[int, ...] = field(default=(), repr=False)
    right_context: tuple[int, ...] = field(default=(), repr=False)


class _Arguments(NamedTuple):
    """The parenthesized part of a constraint. `text` is its canonical notation, which may be empty."""

    text: str
    features: frozenset[str]
    target: PatternElement


def can_parse(text: str) -> bool:
    """Return whether `text` starts with the name of a faithfulness constraint."""
    return bool(re.match(_KIND_TOKEN, text.lstrip("*∗")))


def parse_constraint(text: str, chart: FeatureChart, tier: Tier) -> FaithfulnessConstraint:
    """Parse `text` as a faithfulness constraint. `tier` must be the default tier."""
    require(tier.is_default, f"{text} cannot have a tier", hint="give it a class, as in Max([+syllabic])")
    parser = NotationParser(text, chart)
    parser.accept_token("[*∗]")
    kind = parser.expect_token(_KIND_TOKEN, "Max, Dep, Ident or Uniformity").capitalize()
    arguments = _parse_ident_arguments(parser) if kind == "Ident" else _parse_target_argument(parser)
    canonical_text = kind + arguments.text

    morpheme = None
    if parser.accept_token(r"in\b"):
        morpheme_text, morpheme = _parse_morpheme(parser)
        canonical_text += f" in {morpheme_text}"

    left_context = []
    right_context = []
    if parser.accept_token("/"):
        left_context = _parse_context(parser)
        parser.expect_token("_+", "a class, #, + or _")
        right_context = _parse_context(parser)
        inner_elements = left_context[1:] + right_context[:-1]
        require(WORD_BOUNDARY not in inner_elements, f"{text}: # can only be at an end of the context")
        canonical_text += f" / {_format_environment(left_context, right_context)}"

    if not parser.is_at_end():
        parser.raise_error("expected the end, as in Max({t}), Max in first or Max / [+nasal] _ #")
    return FaithfulnessConstraint(
        text=canonical_text,
        tier=tier,
        terms=(),
        kind=kind,
        target_mask=arguments.target.get_member_mask(chart),
        features=arguments.features,
        morpheme=morpheme,
        left_context=_encode_context(left_context[::-1], chart),
        right_context=_encode_context(right_context, chart),
    )


def _parse_target_argument(parser: NotationParser) -> _Arguments:
    """Parse the optional class after Max, Dep or Uniformity."""
    if not parser.accept_token(r"\("):
        return _Arguments("", frozenset(), WILDCARD)
    target = _parse_target(parser)
    parser.expect_token(r"\)", ")")
    return _Arguments(f"({target.text})", frozenset(), target)


def _parse_ident_arguments(parser: NotationParser) -> _Arguments:
    """Parse the features and the optional class after Ident."""
    parser.expect_token(r"\(", "a feature in parentheses, as in Ident(voice)")
    # A feature's name may itself contain parentheses or a plus sign.
    token = parser.expect_token(r"(?:[^\[\],()]|\([^()]*\))+", "a feature's name, as in Ident(voice)")
    names = [token] if parser.chart.has_feature(token) else token.split("+")
    features_by_name = dict(_resolve_feature_group(parser, name) for name in names)
    text = "+".join(features_by_name)

    target = WILDCARD
    if parser.accept_token(","):
        target = _parse_target(parser)
        text += f",{target.text}"
    parser.expect_token(r"\)", ")")
    return _Arguments(f"({text})", frozenset[str]().union(*features_by_name.values()), target)


def _resolve_feature_group(parser: NotationParser, name: str) -> tuple[str, list[str]]:
    """Return the canonical spelling of `name`, a feature or "place", and the features that it covers."""
    chart = parser.chart
    if name.strip().casefold() == "place" and not chart.has_feature(name):
        place_names = _PLACE_FEATURE_NAMES.split()
        place_features = [feature for feature in chart.features if feature.casefold() in place_names]
        if place_features:
            return "place", place_features
    feature = parser.resolve_feature(name)
    return feature, [feature]


def _parse_target(parser: NotationParser) -> PatternElement:
    target = _parse_input_class(parser)
    if target is None:
        parser.raise_error("expected [features] or {segments}")
    member_mask = target.get_member_mask(parser.chart) & parser.chart.all_segments_mask
    require(member_mask, f"no segment is in {target.text}")
    return target


def _parse_input_class(parser: NotationParser) -> PatternElement | None:
    """Parse a class that has no variable and no syllable role, or return None if no class comes next."""
    element = parser.parse_segment_class()
    if element is not None and (element.variables or element.needs_syllables(parser.chart)):
        message = "faithfulness cannot have a variable, and inputs have no syllables"
        parser.raise_error(message, parser.offset - 1)
    return element


def _parse_morpheme(parser: NotationParser) -> tuple[str, int | bytes]:
    """Parse the text after "in". Return its canonical notation, and the constraint's `morpheme`."""
    if token := parser.accept_token(r"<[^>]*[^>\s]\s*>"):
        segments = token[1:-1].split()
        parser.chart.encode_mask(segments)  # Raises an error for an unknown segment.
        return f"<{' '.join(segments)}>", bytes(parser.chart.segment_index[segment] for segment in segments)

    token = parser.expect_token(r"first\b|last\b|-?[1-9][0-9]{0,2}\b", "first, last, a number or <segments>")
    # The notation counts from 1 at the start of the input, and from -1 at its end.
    ordinal = int({"first": "1", "last": "-1"}.get(token, token))
    index = ordinal - 1 if ordinal > 0 else ordinal
    return token, index


def _parse_context(parser: NotationParser) -> list[PatternElement]:
    elements = []
    while True:
        if boundary := parser.accept_token("[#+]"):
            elements.append(PatternElement(metasymbol=boundary))
        elif element := _parse_input_class(parser):
            elements.append(element)
        else:
            return elements


def _format_environment(left_context: list[PatternElement], right_context: list[PatternElement]) -> str:
    left_texts = [element.text for element in left_context]
    right_texts = [element.text for element in right_context]
    return " ".join([*left_texts, "_", *right_texts])


def _encode_context(elements: list[PatternElement], chart: FeatureChart) -> tuple[int, ...]:
    return tuple(
        CONTEXT_MORPHEME_BOUNDARY if element.metasymbol == "+" else element.get_member_mask(chart)
        for element in elements
    )

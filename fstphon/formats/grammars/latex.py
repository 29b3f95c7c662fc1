"""Typeset constraints (`typeset_constraint`) and grammars (`typeset_grammar_table`) in LaTeX."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fstphon.constraints import DEFAULT_TIER, Constraint, Tier
from fstphon.core.table import Table
from fstphon.formats.latex import (
    ALLOW_BREAK,
    GREEK_COMMANDS,
    LatexColumn,
    escape_breakable_text,
    escape_latex,
    estimate_width,
    typeset_columns,
)
from fstphon.model.grammar import Grammar
from fstphon.phonology.pattern import (
    WILDCARD_SEQUENCE,
    FeatureValue,
    Pattern,
    PatternElement,
    PatternGroup,
    is_plain_element,
)

_VARIABLE_TRANSLATION = str.maketrans(GREEK_COMMANDS)


class _NumericColumn(NamedTuple):
    """The format of a column of `show`. `explanation` goes in the legend."""

    heading: str
    decimals: int
    explanation: str = ""


_NUMERIC_COLUMNS = {
    "weight": _NumericColumn("Weight", 2),
    "standard_error": _NumericColumn("SE", 2, "the weight's standard error, taking the constraints as given"),
    "observed": _NumericColumn("$O$", 0, "violations in the corpus"),
    "expected_by_chance": _NumericColumn("$E$", 0, "violations expected by chance, with no constraints"),
    "oe": _NumericColumn("$O/E$", 2),
    "importance": _NumericColumn(
        "Imp.", 0, "log likelihood lost if the weight is set to zero and no other is refitted"
    ),
    "stability": _NumericColumn(
        "Stab.", 2, "the share of resamples of the words that learn it, or one much like it"
    ),
}


def typeset_constraint(constraint: Constraint) -> str:
    """Return LaTeX for `constraint` with its domain and tier. Lines may break between its positions."""
    if not constraint.pattern:
        return escape_breakable_text(constraint.label)
    latex = "*" + _typeset_pattern(constraint.pattern)
    if constraint.domain:
        latex += f" {constraint.domain}"
    if constraint.tier.text != DEFAULT_TIER:
        latex += f" on~{_typeset_tier(constraint.tier)}"
    return latex


def _typeset_pattern(pattern: Pattern) -> str:
    parts = (
        _typeset_group(part) if isinstance(part, PatternGroup) else _typeset_element(part) for part in pattern
    )
    return ALLOW_BREAK.join(parts)


def _typeset_group(group: PatternGroup) -> str:
    if group == WILDCARD_SEQUENCE:
        return r"$\ldots$"

    latex = r" \textbar{} ".join(map(_typeset_pattern, group.alternatives))
    is_choice = len(group.alternatives) > 1
    if is_choice:
        latex = rf"\{{{latex}\}}"
    if group.max_repeats is not None:
        return latex if group.min_repeats else f"({latex})"

    operand = latex if is_choice or is_plain_element(group.alternatives[0]) else f"({latex})"
    return f"{operand}$_{group.min_repeats}$"


def _typeset_element(element: PatternElement) -> str:
    if element.metasymbol == ".":
        return r"$\bullet$"  # Three periods would read as an ellipsis.
    if element.metasymbol or element.segments:
        latex = escape_breakable_text(element._replace(coindex="").text)
    else:
        complement_sign = r"$^\wedge$" if element.is_complement else ""
        values = ", ".join(map(_typeset_feature_value, element.values)) or r"\,"
        latex = f"[{complement_sign}{values}]"
    if element.coindex:
        latex += f"$_{element.coindex}$"
    return latex


def _typeset_feature_value(value: FeatureValue) -> str:
    sign = value.text.removesuffix(value.feature).translate(_VARIABLE_TRANSLATION)
    return f"${sign}${escape_breakable_text(value.feature)}"


def _typeset_tier(tier: Tier) -> str:
    return escape_breakable_text(tier.name) if tier.name else _typeset_element(tier.element)


def typeset_grammar_table(grammar: Grammar, table: Table) -> str:
    """Return a LaTeX table of constraints and their statistics, with a legend.

    Args:
        grammar: The grammar.
        table: The rows of `show` to include. Its column "number" indexes `grammar.entries` from 1.
    """
    constraints = [grammar.entries[ordinal - 1].constraint for ordinal in table["number"]]
    ordinals = ["", *map(str, table["number"])]
    labels = ["Constraint", *map(_format_printed_text, constraints)]
    columns = [
        LatexColumn(ordinals, list(map(estimate_width, ordinals)), is_left_aligned=False),
        LatexColumn(
            ["Constraint", *map(typeset_constraint, constraints)],
            list(map(estimate_width, labels)),
            is_left_aligned=True,
        ),
    ]

    legend = []
    for name, (heading, decimals, explanation) in _NUMERIC_COLUMNS.items():
        texts = [_format_number(value, decimals) for value in table.columns.get(name, ())]
        if not any(texts):
            continue
        widths_em = [estimate_width(text) for text in (heading.strip("$"), *texts)]
        columns.append(LatexColumn([heading, *map(escape_latex, texts)], widths_em, is_left_aligned=False))
        if explanation:
            legend.append(f"{heading}: {explanation}.")

    if any(table["type"]):
        # Full names would make a typical table wider than the page.
        texts = ["Type", *((constraint_type or "")[:1].upper() for constraint_type in table["type"])]
        columns.append(LatexColumn(texts, list(map(estimate_width, texts)), is_left_aligned=True))
        legend.append("Type: B is a ban, and T a tendency.")

    legend += _describe_tiers(grammar, constraints)
    if grammar.background.kind != "none":
        legend.append(f"The constraints are weighted over a background of {grammar.background.kind}.")
    return typeset_columns(columns, legend)


def _format_printed_text(constraint: Constraint) -> str:
    """Return plain text that is at least as wide as the result of `typeset_constraint`."""
    text = f"{constraint.text} on {constraint.tier.name}" if constraint.tier.name else constraint.label
    return text.replace(",", ", ").replace("[]", "[ ]").replace(".", ". ")


def _format_number(value: float | None, decimals: int) -> str:
    if value is None or math.isnan(value):
        return ""
    if 0.05 <= abs(value) < 0.5:
        decimals = max(decimals, 1)  # so that a small count is not rounded to 0
    rounded = round(value, decimals) + 0.0  # the addition converts -0.0 to 0.0
    return f"{rounded:,.{decimals}f}".replace("-", "−").replace("inf", "∞")


def _describe_tiers(grammar: Grammar, constraints: Sequence[Constraint]) -> list[str]:
    """Return a line of the legend that lists the segments of each tier that `constraints` use."""
    lines = []
    for tier in dict.fromkeys(constraint.tier for constraint in constraints):
        if tier.text == DEFAULT_TIER:
            continue
        segments = " ".join(grammar.chart.decode_mask(tier.get_member_mask(grammar.chart)))
        line = f"The tier {_typeset_tier(tier)} has {escape_latex(segments)}."
        # pdfLaTeX fails on IPA characters, so such a line is typeset only if fontspec is loaded.
        lines.append(line if line.isascii() else rf"\ifdefined\setmainfont {line} \fi")
    return lines

"""Read the data files of the UCLA Phonotactic Learner and maxent.jar.

The entry points are `read_external_grammar`, `read_projections` and `read_trigram_limitation`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fstphon.constraints import DEFAULT_TIER, Tier
from fstphon.constraints.base_parser import BOUNDARY_FEATURES
from fstphon.constraints.notation import format_tier, parse_constraint, parse_tier
from fstphon.core.errors import add_error_context, log, require
from fstphon.core.messages import Parameter
from fstphon.formats.grammars.constraints import (
    build_grammar_from_columns,
    read_constraint_list,
    require_weights,
)
from fstphon.formats.sheet import Sheet, TableSource, read_sheet
from fstphon.model.grammar import Grammar
from fstphon.phonology.chart import FeatureChart, remove_whitespace

# An example is "Vowel +syllabic : high, back  Grams: 3". The groups are the fields of a `_Projection`.
_UCLA_PROJECTION_PATTERN = re.compile(r"(\S+)\s+([^:]+):(.*?)(?:grams\s*:\s*(\S+))?", re.IGNORECASE)
_MAXENT_COLUMNS = ("projection", "constraint", "weight")


class _Projection(NamedTuple):
    """One line of a projections file, as text."""

    name: str
    criteria: str  # the feature values of the tier's members, or "any"
    features: str  # the features that its constraints may use, or "all"
    max_length: str | None


class _GrammarColumns(NamedTuple):
    """The columns of a Java learner's grammar, with the constraints in fstphon's notation."""

    constraints: Sequence[str]
    tier_names: Sequence[str]
    weights: Sequence[str]


def read_projections(source: TableSource, chart: FeatureChart) -> list[Tier]:
    """Read either learner's projections file, which defines one tier on each line."""
    sheet = read_sheet(source, "the projections", "\t")
    tiers = []
    for row_index, row in enumerate(sheet.rows):
        location = sheet.format_location(row_index)
        with add_error_context(location):
            tiers.append(_build_tier(_parse_projection(row, location), chart))
    return tiers


def _parse_projection(row: list[str], location: str) -> _Projection:
    if ucla_match := _UCLA_PROJECTION_PATTERN.fullmatch(" ".join(row)):
        return _Projection(*ucla_match.groups())

    # maxent.jar has an optional minimum length before the maximum.
    require(
        len(row) in (4, 5),
        "expected 'Name +feature : features Grams: 3', or name, criteria, features and length between tabs",
    )
    if len(row) == 5 and row[3] != "1":
        log.info(location + ": the minimum length is not applied; all lengths compete.")
    return _Projection(name=row[0], criteria=row[1], features=row[2], max_length=row[-1])


def _build_tier(projection: _Projection, chart: FeatureChart) -> Tier:
    members = DEFAULT_TIER if projection.criteria.strip() == "any" else projection.criteria
    parts = [members, f"name={projection.name}"]
    if projection.features.strip() != "all":
        # The Java learners list the word boundary as a feature. In fstphon it is on every tier.
        features = [
            feature
            for feature in projection.features.split(",")
            if chart.has_feature(feature) or remove_whitespace(feature) not in BOUNDARY_FEATURES
        ]
        parts.append("features=" + ",".join(features))
    if projection.max_length:
        parts.append(f"max-length={projection.max_length}")
    return parse_tier(";".join(parts), chart)


def read_trigram_limitation(source: TableSource, chart: FeatureChart) -> tuple[str, ...]:
    """Read one feature value from each line, and return each as a class, such as "[+syllabic]"."""
    sheet = read_sheet(source, "the trigram limitation", "\t")
    classes = []
    for row_index, value in enumerate(sheet.get_column(0)):
        with add_error_context(sheet.format_location(row_index)):
            class_text = value if value[:1] in "[#" else f"[{value}]"
            constraint = parse_constraint(f"*{class_text}", chart)
            require(len(constraint.simple_sequence) == 1, "expected one feature value, such as +syllabic")
            classes.append(constraint.text.removeprefix("*"))
    return tuple(classes)


def read_external_grammar(source: TableSource, chart: FeatureChart, tiers: list[Tier]) -> Grammar:
    """Read either Java learner's grammar, or an fstphon constraint list that has weights.

    Args:
        source: The grammar file.
        chart: The features that the constraints use.
        tiers: The result of `read_projections`. A Java learner's grammar refers to its tiers only by name.
    """
    sheet = read_sheet(source, "the grammar", skip_comments=True)
    header_index = sheet.find_header_row("projection")
    if header_index is not None and not _has_starred_cell(sheet):
        header = [name.casefold() for name in sheet.rows[header_index]]
        sheet = sheet.select_rows_below(header_index)
        columns = _read_maxent_columns(sheet, header)
    elif sheet.get_column(1)[0].startswith("(tier="):
        columns = _read_ucla_columns(sheet)
    else:
        return require_weights(read_constraint_list(sheet, chart), sheet.name)

    tier_texts = _resolve_tier_names(sheet, columns.tier_names, tiers)
    named_columns = {"constraint": columns.constraints, "tier": tier_texts, "weight": columns.weights}
    return require_weights(build_grammar_from_columns(sheet, chart, named_columns), sheet.name)


def _has_starred_cell(sheet: Sheet) -> bool:
    """Return whether any cell starts with *, as fstphon's constraints do and those of maxent.jar do not."""
    return any(cell.startswith("*") for row in sheet.rows for cell in row)


def _read_maxent_columns(sheet: Sheet, header: list[str]) -> _GrammarColumns:
    if not set(_MAXENT_COLUMNS) <= set(header):
        raise sheet.build_error("expected constraint and weight columns")
    tier_names, texts, weights = (sheet.get_column(header.index(name)) for name in _MAXENT_COLUMNS)
    # In maxent.jar, [] matches a word boundary too.
    constraints = ["*" + text.replace("[]", ". ") for text in texts]
    return _GrammarColumns(constraints, tier_names, weights)


def _read_ucla_columns(sheet: Sheet) -> _GrammarColumns:
    tier_names = [cell.removeprefix("(tier=").removesuffix(")") for cell in sheet.get_column(1)]
    return _GrammarColumns(sheet.get_column(0), tier_names, sheet.get_column(2))


def _resolve_tier_names(sheet: Sheet, tier_names: Sequence[str], tiers: list[Tier]) -> list[str]:
    """Return the definition, in fstphon's notation, of the tier that each row of `sheet` names."""
    definitions = {DEFAULT_TIER: DEFAULT_TIER} | {str(tier.name): format_tier(tier) for tier in tiers}
    for row_index, name in enumerate(tier_names):
        if name not in definitions:
            if tiers:
                hint = "the projections file does not define it"
            else:
                hint = "give its definition with " + Parameter("projections")
            raise sheet.build_error(f"the constraint is on the tier '{name}'", row_index, hint=hint)
    return [definitions[name] for name in tier_names]

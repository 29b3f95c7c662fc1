"""Add summary sentences and narrower display tables to a comparison (`prepare_for_display`)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fstphon.comparison.grammar_pair import (
    FOUND_NO,
    FOUND_PARTLY,
    FOUND_YES,
    RELATION_BACKGROUND,
    RELATION_EQUIVALENT,
    RELATION_JOINTLY_EQUIVALENT,
    RELATION_JOINTLY_SIMILAR,
    RELATION_MORE_GENERAL,
    RELATION_MORE_SPECIFIC,
    RELATION_OVERLAPPING,
    RELATION_UNMATCHED,
    GrammarPair,
)
from fstphon.comparison.models import ModelComparison
from fstphon.comparison.pair_rows import ONLY_NAMES, format_constraint_label
from fstphon.comparison.training_differences import describe_training
from fstphon.core.messages import Hint, Parameter
from fstphon.core.table import RoundedFloat, Row, Table, Tables
from fstphon.core.text import format_count
from fstphon.model.grammar import Grammar

DISPLAY_DECIMALS = 2

# The phrase that links a constraint to its counterpart, for each relation.
RELATION_PHRASES = {
    RELATION_EQUIVALENT: "the same as",
    RELATION_MORE_GENERAL: "broader than",
    RELATION_MORE_SPECIFIC: "narrower than",
    RELATION_JOINTLY_EQUIVALENT: "the sum of",
    RELATION_OVERLAPPING: "overlaps",
    RELATION_JOINTLY_SIMILAR: "overlaps",
}


class DisplayLayout(NamedTuple):
    """How a table is displayed.

    Attributes:
        columns: The main columns on a screen, which give each constraint in English.
        detail_columns: The columns that may be moved below their row on a narrow screen.
        latex_columns: The columns in LaTeX, which give each constraint in notation.
        note: The explanation under the table.
    """

    columns: tuple[str, ...]
    detail_columns: tuple[str, ...]
    latex_columns: tuple[str, ...]
    note: str = ""


_ONLY_LAYOUT = DisplayLayout(
    columns=("description", "found"),
    detail_columns=("the other has", "constraint", "counterpart", "weight", "exception", "invented_violator"),
    latex_columns=("constraint", "found", "counterpart"),
    note="Found is yes if the other's constraints together penalise 3/4 of the words that violate it, and "
    "partly for half, a special case or an overlap. Within each, the most important come first.",
)
_NESTED_COLUMNS = ("smaller", "larger", "chi_square", "df", "p")
DISPLAY_LAYOUTS = {
    "constraints": DisplayLayout(
        columns=("description_a", "relation", "description_b", "degree"),
        detail_columns=("constraint_a", "constraint_b", "only_a", "only_b"),
        latex_columns=("constraint_a", "relation", "constraint_b", "degree"),
        note="degree: how their violations correlate. only_a: a made-up word that violates a's more.",
    ),
    "shared": DisplayLayout(
        columns=("description", "weight_a", "weight_b"),
        detail_columns=("constraint_a", "constraint_b", "exception", "invented_violator"),
        latex_columns=("constraint_a", "weight_a", "weight_b"),
    ),
    "only_a": _ONLY_LAYOUT,
    "only_b": _ONLY_LAYOUT,
    "untested": DisplayLayout(
        columns=("grammar", "description"),
        detail_columns=("constraint",),
        latex_columns=("grammar", "constraint"),
        note="No word of the segments and lengths that were compared can violate these.",
    ),
    "together": DisplayLayout(
        columns=("grammar", "description"),
        detail_columns=("constraint", "parts"),
        latex_columns=("grammar", "constraint", "parts"),
    ),
    "nested": DisplayLayout(
        columns=_NESTED_COLUMNS,
        detail_columns=(),
        latex_columns=_NESTED_COLUMNS,
        note="There is no p where the extra constraints were searched for.",
    ),
}


def prepare_for_display(
    tables: Tables,
    grammars: Mapping[str, Grammar],
    pairs: Sequence[GrammarPair],
    models: ModelComparison | None,
) -> None:
    """Set the summary sentences, the primary table names and the display tables of `tables`."""
    if len(pairs) == 1:
        opening, *details = _summarize_pair(tables, pairs[0])
        primary_names = ["shared", *ONLY_NAMES]
    else:
        opening, *details = _summarize_families(tables, len(grammars), pairs)
        primary_names = ["recurring"]
    summary_lines = [opening, describe_training(grammars), *details]

    if models:
        summary_lines.append(models.format_conclusion())
    elif all(pair.has_same_segments for pair in pairs):
        summary_lines.append(Hint("To see which fits better, give " + Parameter("corpus") + "."))

    tables.summary_lines = summary_lines
    tables.primary_table_names = [name for name in primary_names if tables.get(name)]
    for name, table in tables.items():
        if name in DISPLAY_LAYOUTS:
            _set_display_tables(table, DISPLAY_LAYOUTS[name], len(pairs) > 1)


def _summarize_families(tables: Tables, grammar_count: int, pairs: Sequence[GrammarPair]) -> list[str]:
    families = tables["recurring"]
    universal_families = [row for row in families if row["grammars"] == grammar_count]
    opening = f"Of {format_count(len(families), 'recurring constraint')}, all {grammar_count} grammars share "
    if not families:
        opening = f"No two of the {grammar_count} grammars share a constraint."
    elif universal_families:
        quotation = _quote_sentence(universal_families[0]["description"], len(universal_families), "such as")
        opening += f"{len(universal_families)}{quotation}"
    else:
        opening += "none."

    lines = [opening]
    if not all(pair.has_same_segments for pair in pairs):
        min_shared_count = min(tables["summary"]["segments"])
        lines.append(f"Each two are compared on the segments that they share, {min_shared_count} or more.")
    return lines


def _summarize_pair(tables: Tables, pair: GrammarPair) -> list[str]:
    (summary,) = tables["summary"]
    lines = [_describe_equivalents(tables, summary)]
    if not pair.has_same_segments:
        lines.append(_describe_shared_segments(pair))
    lines.append(_describe_matches(tables["only_a"], summary, side="a", other_side="b"))
    lines.append(_describe_matches(tables["only_b"], summary, side="b", other_side="a"))
    if summary["untested"]:
        lines.append(f"Set apart, as they cannot be tested: {summary['untested']}.")
    return lines


def _quote_first(rows: Sequence[Row], introduction: str, suffixes: Sequence[str] = ("",)) -> str:
    """Return the end of a sentence that quotes one of `rows`. Several need the `introduction`."""
    sentence = _find_weighted_description(rows, suffixes)
    if not sentence:
        return ", with no weight."
    return _quote_sentence(sentence, len(rows), introduction)


def _quote_sentence(sentence: str, row_count: int, introduction: str) -> str:
    separator = ":" if row_count == 1 else f", {introduction}"
    return f"{separator} “{sentence}”"


def _find_weighted_description(rows: Sequence[Row], suffixes: Sequence[str] = ("",)) -> str:
    """Return the first description in `rows` whose weight is not 0, or "". `suffixes` select the columns."""
    descriptions = (
        row[f"description{suffix}"] for row in rows for suffix in suffixes if row[f"weight{suffix}"]
    )
    return next(descriptions, "")


def _describe_shared_segments(pair: GrammarPair) -> str:
    size_a, size_b = (len(side.grammar.chart) for side in pair.sides)
    prefix = f"They share {len(pair.shared_segments[0])} segments, of {size_a} and {size_b}, and are compared"
    if pair.has_enough_shared_segments:
        return f"{prefix} on those."
    return f"{prefix} by wording alone" + Hint(Parameter("map") + " joins different spellings") + "."


def _describe_matches(only_table: Table, summary: Row, side: str, other_side: str) -> str:
    """Return a sentence that counts how many of one side's constraints the other side has."""
    tested_count = summary["shared"] + len(only_table)
    found_count = summary["shared"] + only_table.columns["found"].count(FOUND_YES)
    partial_count = only_table.columns["found"].count(FOUND_PARTLY)
    background_count = only_table.columns["relation"].count(RELATION_BACKGROUND)
    missing_rows = [
        row for row in only_table if row["found"] == FOUND_NO and row["relation"] != RELATION_BACKGROUND
    ]

    total = format_count(tested_count, "constraint")
    clauses = [f"Of the {total} in {summary[side]}, {summary[other_side]} has {found_count}"]
    if partial_count:
        clauses.append(f"has {partial_count} more in part")
    if background_count:
        clauses.append(f"leaves {background_count} to its background")
    ending = "."
    if missing_rows:
        clauses.append(f"lacks {len(missing_rows)}")
        ending = _quote_first(missing_rows, "above all")
    if len(clauses) > 1:
        clauses[-1] = f"and {clauses[-1]}"
    return ", ".join(clauses) + ending


def _describe_equivalents(tables: Tables, summary: Row) -> str:
    """Return the opening sentence, which says what the two grammars share."""
    subject = f"{summary['a']} (a) and {summary['b']} (b)"
    if summary["shared"]:
        example = _quote_first(list(tables["shared"]), "such as", ("_a", "_b"))
        return f"{subject} share {format_count(summary['shared'], 'constraint')} exactly{example}"
    found_rows = [row for name in ONLY_NAMES for row in tables[name] if row["found"] == FOUND_YES]
    if sentence := _find_weighted_description(found_rows):
        return f"{subject} share no constraint exactly, but both have in effect “{sentence}”"
    return f"{subject} share no constraint{' exactly' if found_rows else ''}."


def _set_display_tables(table: Table, layout: DisplayLayout, has_several_pairs: bool) -> None:
    rows = [_build_display_row(row) for row in table]
    # The values of `found` sort alphabetically as no, partly, yes, which puts the differences first.
    rows.sort(key=lambda row: (row.get("found", ""), row["relation"] == RELATION_BACKGROUND))
    pair_columns = ("grammar_a", "grammar_b") if has_several_pairs and "grammar_a" in table else ()
    notes = [layout.note] if layout.note else []

    def select_columns(names: tuple[str, ...]) -> dict[str, list]:
        return {name: [row.get(name) for row in rows] for name in pair_columns + names}

    table.display_table = Table(
        select_columns(layout.columns + layout.detail_columns), notes, layout.detail_columns
    )
    table.latex_table = Table(select_columns(layout.latex_columns), notes)


def _build_display_row(row: Row) -> Row:
    """Return `row` with rounded numbers, and with every derived column that a layout may select."""
    display_row = {"description": row.get("description_a")} | row
    for name, value in row.items():
        if type(value) is float and name != "p":
            display_row[name] = RoundedFloat(value, DISPLAY_DECIMALS)
    for suffix in ("", "_a", "_b"):
        display_row[f"constraint{suffix}"] = format_constraint_label(row, suffix)

    relation = row.get("relation", "")
    phrase = RELATION_PHRASES.get(relation, relation)
    display_row["relation"] = phrase
    if "counterpart" in row and relation != RELATION_UNMATCHED:
        display_row["counterpart"] = f"{phrase} {row['counterpart']}".strip()
        display_row["the other has"] = row["counterpart_description"]

    example_column = "exception" if row.get("attested") else "invented_violator"
    display_row[example_column] = row.get("example")
    return display_row

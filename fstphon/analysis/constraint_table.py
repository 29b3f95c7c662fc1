"""Tabulate a grammar's constraints with their descriptions, weights, counts and importance.

The entry point is `list_constraints`. In the table, O/E is a constraint's observed violation count
divided by the count expected by chance, that is, under the background alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fstphon.analysis.constraint_selection import ConstraintSelection, match_constraints, select_row_indices
from fstphon.analysis.constraint_types import resolve_constraint_types, resolve_expected_by_chance
from fstphon.analysis.grammar_notes import format_grammar_notes
from fstphon.analysis.removal_effects import RemovalEffects, compute_removal_effects
from fstphon.constraints import Constraint, Tier
from fstphon.core.messages import Hint, Parameter
from fstphon.core.table import LazyColumn, Table, build_rounded_column
from fstphon.description.describer import ConstraintDescriber
from fstphon.description.excluded_examples import find_excluded_examples
from fstphon.description.sketch import DescribedConstraint, Sketch, build_sketch
from fstphon.model.grammar import WeightedConstraint
from fstphon.model.illustrations import ExcludedExample
from fstphon.model.mapping_grammar import AnyGrammar, MappingGrammar
from fstphon.phonology import FeatureChart
from fstphon.phonology.mappings import convert_forms_to_corpus

# A display table with more rows than this omits the members and exceptions of each constraint.
MAX_DETAILED_ROWS = 60
# A class with more segments than this is displayed by its features instead of its members.
MAX_DISPLAYED_MEMBERS = 12
# If any expected count is below this, the whole column is displayed with one decimal place.
SMALL_EXPECTED_COUNT = 10


class ConstraintListing(NamedTuple):
    """The same constraints as a table and as a sketch."""

    table: Table
    sketch: Sketch


def list_constraints(
    grammar: AnyGrammar,
    selection: ConstraintSelection | None = None,
    extra_columns: dict[str, list[float]] | None = None,
) -> ConstraintListing:
    """Build the table of a grammar's constraints, with its notes and its display table, and its sketch.

    The columns `expected_without` and `importance` cost one forward-backward pass for each constraint, so
    they are computed only when they are read or `selection` depends on them.

    Args:
        grammar: The grammar to list.
        selection: The rows to include, and their order. By default, all rows in the grammar's order.
        extra_columns: Additional numeric columns by name, with a value for every constraint of the grammar.
    """
    selection = selection or ConstraintSelection()
    extra_columns = extra_columns or {}
    columns = _build_columns(grammar, extra_columns)
    keep_mask = match_constraints(grammar, selection)

    if selection.uses_importance:
        effects = compute_removal_effects(grammar, np.flatnonzero(keep_mask).tolist())
        sortable_table = Table(columns | {"importance": effects.importance})
        row_indices = select_row_indices(sortable_table, keep_mask, selection)
    else:
        effects = None
        row_indices = select_row_indices(Table(columns), keep_mask, selection)

    table = Table(columns).select_rows(row_indices)
    table.columns |= _build_removal_columns(grammar, row_indices, effects)
    described = _describe_constraints(grammar, row_indices)
    table.columns |= {
        "type": [item.entry.type for item in described],
        "topic": [item.description.topic for item in described],
        "description": [item.description.sentence for item in described],
        "excluded_example": [(item.entry.excluded_example or ExcludedExample()).word for item in described],
        "example_spellings": [", ".join(item.entry.example_spellings) for item in described],
    }
    constraints = [grammar.entries[index].constraint for index in row_indices]
    table.notes = format_grammar_notes(grammar, constraints)

    optional_columns = [*extra_columns, "stability", "mu", "sigma2"]
    if selection.uses_importance:
        optional_columns.append("importance")
    table.display_table = _build_display_table(grammar, table, constraints, optional_columns)
    return ConstraintListing(table, build_sketch(grammar, described, not selection.has_filter))


def _describe_constraints(grammar: AnyGrammar, indices: list[int]) -> list[DescribedConstraint]:
    """Describe the constraints at `indices`, after computing whatever the grammar's file lacks."""
    types = resolve_constraint_types(grammar)
    chance_counts = resolve_expected_by_chance(grammar).tolist()
    entries = [
        replace(entry, type=entry_type, expected_by_chance=count)
        for entry, entry_type, count in zip(grammar.entries, types, chance_counts)
    ]
    if missing_indices := [index for index in indices if entries[index].excluded_example is None]:
        examples = _search_excluded_examples(grammar, entries, missing_indices)
        for index, example in zip(missing_indices, examples):
            entries[index] = replace(entries[index], excluded_example=example)

    describer = ConstraintDescriber(grammar)
    return [
        DescribedConstraint(index + 1, entries[index], describer.describe_constraint(entries[index]))
        for index in indices
    ]


def _search_excluded_examples(
    grammar: AnyGrammar, entries: list[WeightedConstraint], indices: list[int]
) -> list[ExcludedExample]:
    """Search under `entries`. The only real words that a grammar holds are the outputs of its mappings."""
    if not isinstance(grammar, MappingGrammar):
        return find_excluded_examples(replace(grammar, entries=tuple(entries)), indices)
    word_grammar = replace(grammar.words, entries=tuple(entries))
    outputs = [[mapping.output] for mapping in grammar.mappings if mapping.output]
    corpus = word_grammar.encode_words(convert_forms_to_corpus(outputs, grammar.chart)) if outputs else None
    return find_excluded_examples(word_grammar, indices, corpus)


def _build_columns(grammar: AnyGrammar, extra_columns: dict[str, list[float]]) -> dict[str, Any]:
    """Return the columns but the descriptions and the removal effects, with a value for each constraint."""
    entries = grammar.entries
    expected_by_chance = resolve_expected_by_chance(grammar)
    columns = grammar.to_table().columns
    text_columns = {name: columns.pop(name) for name in ("segments", "examples")}
    columns |= extra_columns | text_columns

    observed = np.array(columns["observed"], float)
    columns["number"] = list(range(1, len(entries) + 1))
    columns["expected_by_chance"] = expected_by_chance.tolist()
    columns["oe"] = (observed / np.where(expected_by_chance > 0, expected_by_chance, np.nan)).tolist()
    columns["tier_segments"] = [
        _format_tier_members(entry.constraint.tier, grammar.chart) for entry in entries
    ]

    if any(entry.stability is not None for entry in entries):
        columns["stability"] = [entry.stability for entry in entries]
    if any(entry.mu != 0 or entry.sigma2 is not None for entry in entries):
        columns["mu"] = [entry.mu for entry in entries]
        columns["sigma2"] = [entry.sigma2 for entry in entries]
    return columns


def _format_tier_members(tier: Tier, chart: FeatureChart) -> str:
    return "" if tier.is_default else " ".join(chart.decode_mask(tier.get_member_mask(chart)))


def _build_removal_columns(
    grammar: AnyGrammar, row_indices: list[int], precomputed_effects: RemovalEffects | None
) -> dict[str, LazyColumn]:
    """Return lazy columns of removal effects, which share one computation."""

    @cache
    def get_effects() -> RemovalEffects:
        return precomputed_effects or compute_removal_effects(grammar, row_indices)

    def read_expected_without(requested_rows: range) -> list[float]:
        return get_effects().expected_without[row_indices][requested_rows].tolist()

    def read_importance(requested_rows: range) -> list[float]:
        return get_effects().importance[row_indices][requested_rows].tolist()

    return {
        "expected_without": LazyColumn(len(row_indices), read_expected_without),
        "importance": LazyColumn(len(row_indices), read_importance),
    }


def _build_display_table(
    grammar: AnyGrammar, table: Table, constraints: Sequence[Constraint], optional_columns: Sequence[str]
) -> Table:
    """Return the rounded, narrower table for a terminal, with those `optional_columns` that `table` has."""
    expected_counts = table["expected_by_chance"]
    has_small_count = any(count is not None and count < SMALL_EXPECTED_COUNT for count in expected_counts)
    columns: dict[str, Any] = {
        "#": table["number"],
        "constraint": [constraint.label for constraint in constraints],
    }
    if any(table["type"]):
        columns["type"] = table["type"]
    columns |= {
        "weight": build_rounded_column(table["weight"], 2),
        "O": build_rounded_column(table["observed"], 0),
        "E": build_rounded_column(expected_counts, 1 if has_small_count else 0),
        "O/E": build_rounded_column(table["oe"], 2),
    }
    for name in optional_columns:
        if name in table:
            columns[name] = build_rounded_column(table[name], 2)
    notes = ["O: violations in the corpus. E: those expected by chance, with no constraints.", *table.notes]

    if len(table) > MAX_DETAILED_ROWS:
        hint = Hint(
            f"Members and exceptions are shown for up to {MAX_DETAILED_ROWS} constraints: try "
            + Parameter("top")
            + ". A pipe or a file gets every column."
        )
        return Table(columns, notes=[*notes, hint])

    detail_columns = {
        "members": [grammar.format_members(constraint, MAX_DISPLAYED_MEMBERS) for constraint in constraints],
        "exceptions": [
            spelled or segments for spelled, segments in zip(table["example_spellings"], table["examples"])
        ],
    }
    return Table(columns | detail_columns, notes=notes, detail_columns=tuple(detail_columns))

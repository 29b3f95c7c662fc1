"""Prepares result tables for templates/table.html.

The entry points are `build_table_view` and `transpose_wide_row`.
"""

import math
from typing import NamedTuple

from fstphon.core.table import Table, convert_to_list

MAX_UNTRANSPOSED_COLUMNS = 8
# A whole number of at least this magnitude is shown as a count, even in a column that has fractions.
_MIN_COUNT_MAGNITUDE = 100


class Heading(NamedTuple):
    """A column's name, and whether the column has any numbers."""

    name: str
    is_numeric: bool


class Cell(NamedTuple):
    """A cell's text, and its unrounded value for sorting if it is a number."""

    text: str
    number: float | None = None


class TableView(NamedTuple):
    """A table as it is displayed. `total_row_count` includes any rows that were cut from `rows`."""

    headings: list[Heading]
    rows: list[tuple[Cell, ...]]
    total_row_count: int
    notes: list[str]


def build_table_view(table: Table, max_rows: int | None = None) -> TableView:
    """Format the first `max_rows` rows of `table`, and omit any column that is empty in all of them."""
    headings = []
    cell_columns = []
    text_columns = zip(*table.format_rows(max_rows))
    for (name, column), texts in zip(table.columns.items(), text_columns):
        if not any(texts):
            continue
        numbers = [_get_number(value) for value in convert_to_list(column[:max_rows])]
        has_only_integers = all(number % 1 == 0 for number in numbers if number is not None)
        headings.append(Heading(name, is_numeric=any(number is not None for number in numbers)))
        cell_columns.append(
            [_build_cell(text, number, has_only_integers) for text, number in zip(texts, numbers)]
        )
    return TableView(headings, list(zip(*cell_columns)), len(table), list(table.notes))


def transpose_wide_row(view: TableView) -> TableView:
    """Turn a table of one wide row into a column of names and a column of values. Leave others unchanged."""
    if view.total_row_count != 1 or len(view.headings) <= MAX_UNTRANSPOSED_COLUMNS:
        return view
    return view._replace(
        headings=[Heading("column", is_numeric=False), Heading("value", is_numeric=True)],
        rows=[(Cell(heading.name), cell) for heading, cell in zip(view.headings, view.rows[0])],
    )


def _get_number(value: object) -> float | None:
    """Return `value` if it is a number, and None if it is NaN, a Boolean or of another type."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return None if isinstance(value, float) and math.isnan(value) else value


def _build_cell(text: str, number: float | None, is_integer_column: bool) -> Cell:
    if number is not None and (is_integer_column or abs(number) >= _MIN_COUNT_MAGNITUDE):
        text = text.removesuffix(".000")
    return Cell(text, number)

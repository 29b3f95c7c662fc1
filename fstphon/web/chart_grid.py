"""Converts a feature chart to the cells of static/chart_editor.js, and those cells back to a file.

The entry points are `read_chart_grid`, `build_chart_grid` and `format_chart_text`.
"""

import re
from itertools import zip_longest
from typing import TypedDict

from fstphon.core.errors import FstphonError
from fstphon.formats import read_sheet
from fstphon.formats.charts import build_chart_layout, build_chart_table, find_chart_header, is_note_column
from fstphon.formats.sheet import DELIMITERS, FilePath
from fstphon.formats.tsv import format_tsv
from fstphon.phonology import FeatureChart

# Unquoted, such a character could be taken for the delimiter, a quotation mark or the end of the row.
_SPECIAL_CHARACTER_REGEX = re.compile(rf'[{re.escape(DELIMITERS)}"\n]')


class ChartGrid(TypedDict):
    """The input of the chart editor.

    Attributes:
        rows: Every cell of the file, as the reader aligns it: any title rows, the header, and the other rows.
        header_index: The index of the header in `rows`.
        note_rows: The indices of the rows that have free text instead of feature values.
        note_columns: The indices of such columns.
    """

    rows: list[list[str]]
    header_index: int
    note_rows: list[int]
    note_columns: list[int]


def read_chart_grid(path: FilePath) -> ChartGrid | None:
    """Return the cells of a chart file, which may be invalid, or None if the file is not a table."""
    try:
        sheet = read_sheet(path, "")
    except FstphonError:
        return None
    try:
        header_index = find_chart_header(sheet)
    except FstphonError:
        header_index = 0  # No cell is a valid value yet.

    layout = build_chart_layout(sheet, header_index)
    rows = enumerate(layout.rows, header_index + 1)
    columns = enumerate(zip_longest(*layout.rows, fillvalue=""))
    return ChartGrid(
        rows=[*layout.title_rows, layout.header, *layout.rows],
        header_index=header_index,
        note_rows=[index for index, row in rows if is_note_column(set(row[1:]))],
        note_columns=[index for index, column in columns if is_note_column(set(column))],
    )


def build_chart_grid(chart: FeatureChart | None = None) -> ChartGrid:
    """Return the cells of a chart that has no file, or by default of an empty chart."""
    rows = [[""]] if chart is None else build_chart_rows(chart)
    return ChartGrid(rows=rows, header_index=0, note_rows=[], note_columns=[])


def build_chart_rows(chart: FeatureChart) -> list[list[str]]:
    """Return the header of `chart` and a row for each segment."""
    columns = build_chart_table(chart).columns
    return [list(columns), *map(list, zip(*columns.values()))]


def format_chart_text(rows: list[list[str]]) -> str:
    """Return TSV that `read_sheet` reads as exactly `rows`."""
    return format_tsv(map(_quote_cell, row) for row in rows)


def _quote_cell(cell: str) -> str:
    if _SPECIAL_CHARACTER_REGEX.search(cell):
        return '"' + cell.replace('"', '""') + '"'
    return cell

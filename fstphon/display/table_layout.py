"""`format_table_lines`, which fits a table into a terminal's width without losing any cell.

A table that is too wide is narrowed by these steps, as far as necessary:

1. Empty columns are dropped, and detail columns are printed under their row.
2. A single row is transposed. With several rows, a constant text column is printed once, above the table.
3. Text cells and headings are wrapped.
4. The columns are divided into blocks, each of which repeats the key columns.

rich is not used because it has only step 3, truncates what still does not fit, and is slow to import.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from fstphon.core.table import Table
from fstphon.core.text import get_display_width, pad_text
from fstphon.display.wrapping import wrap_text

COLUMN_SEPARATOR = "  "
DETAIL_SEPARATOR = "   "
INDENT = "  "
# Text is wrapped no narrower than this. The columns are divided into blocks instead.
MIN_TEXT_COLUMN_WIDTH = 22


@dataclass
class _Column:
    """A column whose cells are formatted. Text is left-aligned and may wrap; numbers are right-aligned."""

    name: str
    cells: list[str]
    is_text: bool

    @cached_property
    def max_cell_width(self) -> int:
        return max(map(get_display_width, self.cells), default=0)

    @property
    def preferred_width(self) -> int:
        """The width at which nothing is wrapped."""
        return max(self.max_cell_width, get_display_width(self.name))

    @property
    def min_width(self) -> int:
        """The width at which numbers are intact and the heading wraps only between its words."""
        heading_words = re.split("(?<=[_ ])", self.name)
        heading_width = min(max(map(get_display_width, heading_words)), MIN_TEXT_COLUMN_WIDTH)
        cell_width = min(self.max_cell_width, MIN_TEXT_COLUMN_WIDTH) if self.is_text else self.max_cell_width
        return max(heading_width, cell_width)


def format_table_lines(table: Table, width: int, max_rows: int | None = None) -> Iterator[str]:
    """Yield the header and the first `max_rows` rows of `table`, as lines no wider than `width`."""
    all_columns = _format_columns(table, max_rows)
    columns = [column for column in all_columns if column.name not in table.detail_columns]
    details = [column for column in all_columns if column.name in table.detail_columns]
    if len(table) and _sum_preferred_widths(columns) > width:
        columns = [column for column in columns if column.max_cell_width] or columns

    if _sum_preferred_widths(all_columns) <= width:
        columns = all_columns
        details = []
    elif len(table) == 1 and not details and _sum_min_widths(columns) > width:
        yield from _format_transposed_row(columns, width)
        return
    elif len(table) > 1 and _sum_preferred_widths(columns) > width:
        constants = [column for column in columns if column.is_text and len(set(column.cells)) == 1]
        if 0 < len(constants) < len(columns):
            columns = [column for column in columns if column not in constants]
            caption = "; ".join(f"{column.name}: {column.cells[0]}" for column in constants)
            yield from wrap_text(caption, width)

    # If only a final text column overflows, print it under each row instead of in a separate block.
    *leading_columns, last_column = columns
    only_last_overflows = _sum_min_widths(leading_columns) <= width < _sum_min_widths(columns)
    if leading_columns and last_column.is_text and only_last_overflows:
        columns = leading_columns
        details = [last_column, *details]

    first_block, *other_blocks = _split_into_blocks(columns, width)
    yield from _format_block(first_block, details, width)
    for block in other_blocks:
        yield ""
        yield from _format_block(block, [], width)
    yield from table.format_truncation_notice(max_rows)


def _format_columns(table: Table, max_rows: int | None) -> list[_Column]:
    rows = table.format_rows(max_rows)
    return [
        _Column(name, [row[i] for row in rows], table.is_text_column(name))
        for i, name in enumerate(table.columns)
    ]


def _sum_widths(widths: Sequence[int]) -> int:
    """Return the width of a line that has columns of these widths, including the separators."""
    return sum(widths) + len(COLUMN_SEPARATOR) * (len(widths) - 1)


def _sum_min_widths(columns: Sequence[_Column]) -> int:
    return _sum_widths([column.min_width for column in columns])


def _sum_preferred_widths(columns: Sequence[_Column]) -> int:
    return _sum_widths([column.preferred_width for column in columns])


def _format_transposed_row(columns: list[_Column], width: int) -> list[str]:
    names = _Column("", [column.name for column in columns], is_text=True)
    values = _Column("", [column.cells[0] for column in columns], is_text=True)
    _empty_header, *lines = _format_block([names, values], [], width)
    return lines


def _split_into_blocks(columns: list[_Column], width: int) -> list[list[_Column]]:
    """Divide the columns into blocks that fit in `width`. Every block starts with the key columns."""
    if _sum_min_widths(columns) <= width:
        return [columns]
    key_columns = _select_key_columns(columns, width)
    blocks = [list(key_columns)]
    for column in columns[len(key_columns) :]:
        has_value_column = len(blocks[-1]) > len(key_columns)
        if has_value_column and _sum_min_widths([*blocks[-1], column]) > width:
            blocks.append(list(key_columns))
        blocks[-1].append(column)
    return blocks


def _select_key_columns(columns: list[_Column], width: int) -> list[_Column]:
    """Return the leading columns that identify a row, as far as they leave space for one more column."""
    max_key_width = width - len(COLUMN_SEPARATOR) - MIN_TEXT_COLUMN_WIDTH
    key_columns: list[_Column] = []
    for column in columns:
        if key_columns and not column.is_text:  # Only the first key may be numeric.
            break
        if _sum_min_widths([*key_columns, column]) > max_key_width:
            break
        key_columns.append(column)
        distinct_keys = set(zip(*(key_column.cells for key_column in key_columns)))
        if len(distinct_keys) == len(column.cells):
            break
    return key_columns


def _allocate_widths(columns: list[_Column], width: int) -> list[int]:
    """Return the width of each column. Spare width goes to wrapped cells, then headings, narrowest first."""
    widths = [column.min_width for column in columns]
    cell_widths = [column.max_cell_width for column in columns]
    preferred_widths = [column.preferred_width for column in columns]
    for target_widths in (cell_widths, preferred_widths):
        while _sum_widths(widths) < width:
            narrow_indices = [i for i, target in enumerate(target_widths) if widths[i] < target]
            if not narrow_indices:
                break
            widths[min(narrow_indices, key=widths.__getitem__)] += 1
    return widths


def _format_block(columns: list[_Column], details: list[_Column], width: int) -> Iterator[str]:
    """Yield the header and the rows of `columns`, with the cells of `details` under each row."""
    column_widths = _allocate_widths(columns, width)
    headings = [wrap_text(column.name, column_width) for column, column_width in zip(columns, column_widths)]
    yield from _format_row(headings, columns, column_widths, align_bottom=True)

    # Details are indented past a first column of numbers, so that the numbers stand out.
    detail_margin = INDENT
    if not columns[0].is_text:
        detail_margin += " " * (column_widths[0] + len(COLUMN_SEPARATOR))
    for row_index, row in enumerate(zip(*(column.cells for column in columns))):
        cells = [wrap_text(cell, column_width, INDENT) for cell, column_width in zip(row, column_widths)]
        yield from _format_row(cells, columns, column_widths)
        yield from _format_details(details, row_index, detail_margin, width)


def _format_row(
    cells: list[list[str]], columns: list[_Column], column_widths: list[int], align_bottom: bool = False
) -> Iterator[str]:
    """Yield the lines of one row, given the wrapped lines of each of its cells."""
    height = max(map(len, cells))
    padded_cells = []
    for cell in cells:
        blank_lines = [""] * (height - len(cell))
        padded_cells.append(blank_lines + cell if align_bottom else cell + blank_lines)

    is_left_aligned = [column.is_text for column in columns]
    for texts in zip(*padded_cells):
        yield COLUMN_SEPARATOR.join(map(pad_text, texts, column_widths, is_left_aligned)).rstrip()


def _format_details(details: list[_Column], row_index: int, margin: str, width: int) -> Iterator[str]:
    """Yield "name: value" for each non-empty detail cell of a row, all on one line if they fit."""
    items = [f"{column.name}: {column.cells[row_index]}" for column in details if column.cells[row_index]]
    single_line = DETAIL_SEPARATOR.join(items)
    if items and get_display_width(margin + single_line) <= width:
        items = [single_line]
    for item in items:
        for line in wrap_text(item, width - len(margin), INDENT):
            yield margin + line

"""Define `Sheet`, a table of text cells that remembers the source line of each row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, islice, zip_longest
from typing import Any, Self

import numpy as np

from fstphon.core.errors import FstphonError, log, require
from fstphon.core.messages import Location
from fstphon.core.table import ROW_BATCH_SIZE
from fstphon.formats.sheet.packed import PackedColumn, pack_cells, select_cells
from fstphon.formats.sheet.python_data import PythonData

# A header must be among this many leading rows. The rows above it are a title.
HEADER_SEARCH_ROWS = 12
# Short rows are padded with empty cells. The limit stops one very wide row from exhausting memory.
_MAX_PADDING_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table of text cells, stored by column because a list for each row would triple the memory.

    Cells have no surrounding whitespace. No row is empty, and neither is the first or the last column.

    Attributes:
        name: The name of the source in messages, usually its path.
        columns: The cells of each column. All columns have the same length.
        line_numbers: Shape (rows,). The line of each row in the source, counting from 1.
        row_widths: Shape (rows,). The number of cells in each row before padding, including empty ones.
        delimiter: The character that separated the cells.
        has_explicit_header: Whether the first row is known to be a header, as in a data frame.
        has_typed_numbers: Whether the source stored numbers as numbers, as a workbook does. Their text
            then has no thousands separator.
        python_data: The original values, if the source is not a file.
        first_source_column: The index in the source of the first column, or None if the columns have been
            rearranged.
    """

    name: str
    columns: list[Sequence[str]]
    line_numbers: np.ndarray
    row_widths: np.ndarray
    delimiter: str = "\t"
    has_explicit_header: bool = False
    has_typed_numbers: bool = False
    python_data: PythonData | None = None
    first_source_column: int | None = None

    @classmethod
    def from_rows(
        cls, name: str, rows: Iterable[Sequence[str]], delimiter: str = "\t", pack_columns: bool = False
    ) -> Self:
        """Build a sheet, dropping empty rows and the empty columns at either side.

        Args:
            name: The name of the source in messages.
            rows: The cells of every line of the source, including blank lines.
            delimiter: The character that separated the cells.
            pack_columns: Whether to store each column as a `PackedColumn`.
        """
        builder = _ColumnBuilder(name, pack_columns)
        row_iterator = iter(rows)
        while batch := list(islice(row_iterator, ROW_BATCH_SIZE)):
            builder.add_batch(batch)
        require(builder.nonempty_column_indices, "it is empty", location=Location(name))

        first_index = min(builder.nonempty_column_indices)
        last_index = max(builder.nonempty_column_indices)
        columns = [builder.build_column(index) for index in range(first_index, last_index + 1)]
        line_numbers = np.arange(1, builder.row_count + 1, dtype=np.int32)
        row_widths = np.concatenate(builder.row_widths) - first_index
        sheet = cls(name, columns, line_numbers, row_widths, delimiter, first_source_column=first_index)
        return sheet.select_rows(np.concatenate(builder.nonempty_row_masks))

    def __len__(self) -> int:
        return len(self.line_numbers)

    @property
    def row_noun(self) -> str:
        """What messages call a row: "line" in a file, and "item" or "row" in Python data."""
        return "line" if self.python_data is None else self.python_data.row_noun

    def format_location(self, row: int) -> Location:
        """Return the source name and line number of the row with index `row`."""
        return self.format_line_location(self.line_numbers[row])

    def format_line_location(self, line: int) -> Location:
        """Return the location of a line, which for Python data is named by its item number or index label."""
        data = self.python_data
        if data is None:
            return Location(self.name, line)
        return Location(self.name, line, self.format_lines([line]) if line >= data.first_line else "header")

    def format_lines(self, lines: Sequence[int], max_count: int | None = None) -> str:
        """Return text such as "line 3", "items 3, 8" or "rows 'a', 'b' and 5 more"."""
        data = self.python_data
        labels = [str(line) if data is None else data.format_row_label(line) for line in lines[:max_count]]
        suffix = f" and {len(lines) - len(labels):,} more" if len(lines) > len(labels) else ""
        return f"{self.row_noun}{'s' if len(lines) > 1 else ''} {', '.join(labels)}{suffix}"

    def build_error(self, message: str, row: int | None = None, **details: Any) -> FstphonError:
        """Return an error located at `row`, or at the whole source. `details` go to `FstphonError`."""
        location = Location(self.name) if row is None else self.format_location(row)
        return FstphonError(message, location=location, **details)

    def reject_rows(self, invalid_mask: Iterable[object], message: str, hint: str = "") -> None:
        """Raise an error located at the first row for which `invalid_mask` is true, if there is one."""
        row = next(compress(range(len(self)), invalid_mask), None)
        if row is not None:
            raise self.build_error(message, row, hint=hint)

    def reject_extra_cells(self, header: Sequence[str], hint: str = "") -> None:
        """Raise an error if any row has a non-empty cell beyond the last column of `header`."""
        extra_columns = self.columns[len(header) :]
        self.reject_rows(map(any, zip(*extra_columns)), "more cells than the header has", hint)

    def get_column(self, index: int) -> Sequence[str]:
        """Return the cells of a column. A column beyond the last one consists of empty cells."""
        return self.columns[index] if index < len(self.columns) else [""] * len(self)

    def get_row(self, index: int) -> list[str]:
        """Return the cells of a row, without trailing empty cells."""
        cells = [column[index] for column in self.columns]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    @cached_property
    def rows(self) -> list[list[str]]:
        """All rows, without trailing empty cells. This copies the table, so avoid it for word lists."""
        return [self.get_row(index) for index in range(len(self))]

    @cached_property
    def leading_rows(self) -> list[list[str]]:
        """The first `HEADER_SEARCH_ROWS` rows, any of which could be the header."""
        return [self.get_row(index) for index in range(min(len(self), HEADER_SEARCH_ROWS))]

    def select_rows(self, keep_mask: np.ndarray) -> Self:
        """Return the rows for which the Boolean array `keep_mask` is true."""
        if keep_mask.all():
            return self
        return replace(
            self,
            columns=[select_cells(column, keep_mask) for column in self.columns],
            line_numbers=self.line_numbers[keep_mask],
            row_widths=self.row_widths[keep_mask],
        )

    def replace_columns(self, columns: list[Sequence[str]]) -> Self:
        """Return the same rows with other columns, which do not correspond to those of the source."""
        return replace(self, columns=columns, first_source_column=None)

    def find_header_row(self, column_name: str) -> int | None:
        """Return the index of the first leading row that has the lowercase `column_name`, in any case."""
        for index, row in enumerate(self.leading_rows):
            if column_name in map(str.casefold, row):
                return index
        return None

    def select_rows_below(self, header_index: int, data_mask: Iterable[bool] = ()) -> "Sheet":
        """Return the rows below a header, and warn that the rows above it are skipped as a title.

        Args:
            header_index: The index of the header row.
            data_mask: Whether each leading row looks like data. Such a row above the header is an error.
        """
        if header_index:
            header_line = self.format_lines([self.line_numbers[header_index]])
            self.reject_rows(
                islice(data_mask, header_index),
                f"this looks like data, but the header is below it, on {header_line}",
                hint="move the header to the top",
            )
        for row in range(header_index):
            title = " ".join(self.get_row(row)).strip()
            log.warning(f"{self.format_location(row)}: skipped '{title[:60]}' as a title.")
        return self.select_rows(np.arange(len(self)) > header_index)


class _ColumnBuilder:
    """An accumulator that transposes rows into columns one batch at a time, to limit peak memory."""

    def __init__(self, source_name: str, pack_columns: bool) -> None:
        self.row_count = 0
        self.nonempty_column_indices: set[int] = set()
        self.row_widths: list[np.ndarray] = []  # One array for each batch.
        self.nonempty_row_masks: list[np.ndarray] = []  # One array for each batch.
        self._source_name = source_name
        self._pack_columns = pack_columns
        self._cell_count = 0
        self._column_chunks: list[list[Any]] = []  # For each column, its cells in consecutive chunks.

    def add_batch(self, rows: list[Sequence[str]]) -> None:
        widths = np.fromiter(map(len, rows), np.int32)
        self.row_widths.append(widths)
        self._cell_count += int(widths.sum())
        column_count = max(len(self._column_chunks), int(widths.max()), 1)
        self._check_padding(self.row_count + len(rows), column_count)

        empty_cells = [""] * len(rows)
        columns = [list(map(str.strip, column)) for column in zip_longest(*rows, fillvalue="")]
        columns = columns or [empty_cells]
        self.nonempty_column_indices.update(index for index, column in enumerate(columns) if any(column))
        self.nonempty_row_masks.append(np.fromiter(map(any, zip(*columns)), bool))

        make_chunk = pack_cells if self._pack_columns else list
        while len(self._column_chunks) < column_count:  # A new column is empty in all earlier rows.
            self._column_chunks.append([make_chunk([""] * self.row_count)])
        for chunks, cells in zip_longest(self._column_chunks, columns):
            chunks.append(make_chunk(cells or empty_cells))
        self.row_count += len(rows)

    def build_column(self, index: int) -> Sequence[str]:
        chunks = self._column_chunks[index]
        return PackedColumn(chunks) if self._pack_columns else list(chain.from_iterable(chunks))

    def _check_padding(self, row_count: int, column_count: int) -> None:
        if row_count * column_count > self._cell_count + _MAX_PADDING_CELLS:
            widest_line = np.concatenate(self.row_widths).argmax() + 1
            location = Location(self._source_name, widest_line)
            raise FstphonError("it has far more cells than the other rows", location=location)

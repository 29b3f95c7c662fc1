"""Build the table of results for a word list: the list's own columns, followed by the computed ones.

The columns of a file are text, or numbers where that loses nothing. Python data keeps its values, and a
pandas object also its index and dtypes.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fstphon.core.table import Table, deduplicate_names, select_cells_by_index
from fstphon.formats.sheet import Sheet
from fstphon.formats.sheet.numbers import infer_numeric_column
from fstphon.formats.sheet.python_data import PythonData


class _InputColumn(NamedTuple):
    """A column of the input. `source_index` is its index in the `PythonData`, if it has one."""

    name: str
    cells: Any
    source_index: int | None


@dataclass(frozen=True)
class ResultTableBuilder:
    """The columns of a word list, to which `build_table` appends results.

    Attributes:
        sheet: The data rows.
        names: The name in the result of each column of `sheet` to include, by index, with the words first.
        text_names: The names of the columns whose text is never converted to numbers.
        has_expanded_rows: Whether a row of the source became several rows, one for each pronunciation.
    """

    sheet: Sheet
    names: Mapping[int, str]
    text_names: Collection[str | None]
    has_expanded_rows: bool

    def build_table(
        self, results: Mapping[str, Any], rows: np.ndarray | None = None, restore_blank_rows: bool = False
    ) -> Table:
        """Return the input's columns and `results`. An input column with the name of a result is renamed.

        Args:
            results: The computed columns.
            rows: For each result, its row in `sheet`, in ascending order. None means one result for each row.
            restore_blank_rows: Whether each row of Python data that `sheet` lacks gets missing results.
        """
        data = self.sheet.python_data
        if data is None:
            columns = self._select_text_columns(rows)
            return Table(dict(zip(deduplicate_names(columns, results), columns.values())) | dict(results))

        positions = self.sheet.line_numbers[slice(None) if rows is None else rows] - data.first_line
        if restore_blank_rows and len(blank_positions := self._find_blank_positions(data, positions)):
            all_positions = np.concatenate([positions, blank_positions])
            order = np.argsort(all_positions, kind="stable")
            result_indices = np.where(order < len(positions), order, -1)
            results = {name: select_cells_by_index(cells, result_indices) for name, cells in results.items()}
            rows = result_indices if rows is None else np.append(rows, -1)[result_indices]
            positions = all_positions[order]
        return self._build_python_table(data, results, rows, positions)

    def _select_text_columns(self, rows: np.ndarray | None) -> dict[str, Any]:
        """Return the columns as they would be read from a file."""
        columns: dict[str, Any] = {}
        for index, name in self.names.items():
            cells = self.sheet.columns[index]
            column = cells if name in self.text_names else infer_numeric_column(cells, self.sheet)
            columns[name] = column if rows is None else select_cells_by_index(column, rows)
        return columns

    @staticmethod
    def _find_blank_positions(data: PythonData, positions: np.ndarray) -> np.ndarray:
        """Return the positions of the rows that have no result, other than a header among a list's items."""
        missing_positions = np.flatnonzero(np.bincount(positions, minlength=len(data.rows)) == 0)
        if data.pandas_index is not None:
            return missing_positions
        is_header = [i < positions[0] and any(data.rows[i]) for i in missing_positions.tolist()]
        return missing_positions[~np.array(is_header, bool)]

    def _build_python_table(
        self, data: PythonData, results: Mapping[str, Any], rows: np.ndarray | None, positions: np.ndarray
    ) -> Table:
        word_column, *other_columns = self._collect_python_columns(data, rows, positions)
        columns = [word_column, *other_columns]
        if data.header:  # Keep the order of the input.
            columns.sort(key=lambda column: column.source_index or 0)
        names = deduplicate_names((column.name for column in columns), results)
        table = Table({name: column.cells for name, column in zip(names, columns)} | dict(results))
        if data.pandas_index is None:
            return table

        # Unlike an array, a slice keeps a range index and the frequency of dates.
        selection = slice(None) if np.array_equal(positions, np.arange(len(data.rows))) else positions
        table.pandas_index = data.pandas_index[selection]
        for name, column in zip(names, columns):
            is_word_column = column is word_column
            if column.source_index is None or column.source_index not in data.pandas_columns:
                continue
            if is_word_column and self.has_expanded_rows:  # Each row has only one of the cell's words.
                continue
            series = data.pandas_columns[column.source_index]
            if series is None:
                # The index has these values. Words are also a column, unless its name would be ambiguous.
                if not is_word_column or name in data.pandas_index.names:
                    table.pandas_columns[name] = None
                continue
            series = series.iloc[selection]
            if series.name is None or series.name in results or (data.is_series and is_word_column):
                series = series.rename(name)
            table.pandas_columns[name] = series
        return table

    def _collect_python_columns(
        self, data: PythonData, rows: np.ndarray | None, positions: np.ndarray
    ) -> list[_InputColumn]:
        """Return the words as text, and then the other columns with their original values."""
        first_index = self.sheet.first_source_column
        columns: list[_InputColumn] = []
        for index, (name, cells) in zip(self.names, self._select_text_columns(rows).items()):
            source_index = None if first_index is None else first_index + index
            if columns and source_index is not None:
                values = data.select_column_values(source_index, positions)
                # A list of rows of strings, such as `csv.reader` yields, is read like a file.
                has_types = data.header or not all(isinstance(value, str | None) for value in values)
                cells = values if has_types else cells
            columns.append(_InputColumn(name, cells, source_index))

        # The sheet lacks an index that only labels the rows, and a data frame's columns of segments.
        used_indices = {column.source_index for column in columns}
        for index, series in data.pandas_columns.items():
            if index not in used_indices and (series is None or not data.is_series):
                label = (data.pandas_index.name or "index") if series is None else series.name
                columns.append(_InputColumn(str(label), data.select_column_values(index, positions), index))
        return columns

"""The result types `Table` and `Tables`, and their special column and cell types.

They replace data frames because importing pandas takes longer than scoring a short word list.
`Table.to_pandas` converts on demand.
"""

import html
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from fstphon.core.cell_values import convert_to_array, convert_to_builtins, select_values
from fstphon.core.errors import suggest_name
from fstphon.core.text import get_display_width, pad_text

if TYPE_CHECKING:
    import pandas

MAX_PREVIEW_ROWS = 200
# In Python, a table with more rows than the first number is displayed with only the second number of rows.
_MAX_UNTRUNCATED_REPR_ROWS = 60
_TRUNCATED_REPR_ROWS = 20
ROW_BATCH_SIZE = 10_000
# A smaller float would be displayed as 0.000, so it is displayed in scientific notation.
_MIN_FIXED_POINT_MAGNITUDE = 5e-4

Row = dict[str, Any]


class LazyColumn(Sequence[Any]):
    """A column that is computed one batch of rows at a time, because it may be too large for memory.

    Args:
        length: The number of rows.
        compute_batch: A function from a non-empty range of row indices to the values of those rows.
    """

    def __init__(self, length: int, compute_batch: Callable[[range], list[Any]]) -> None:
        self._row_indices = range(length)
        self._compute_batch = compute_batch

    def __len__(self) -> int:
        return len(self._row_indices)

    def __getitem__(self, index: Any) -> Any:
        rows = self._row_indices[index]
        if isinstance(rows, int):
            return self._compute_batch(range(rows, rows + 1))[0]
        return self._compute_batch(rows) if rows else []

    def __iter__(self) -> Iterator[Any]:
        batch_starts = range(0, len(self), ROW_BATCH_SIZE)
        return chain.from_iterable(self[start : start + ROW_BATCH_SIZE] for start in batch_starts)

    def index(self, value: Any, *_: Any) -> int:
        """Return the first index of `value`. The inherited method would compute one row at a time."""
        return operator.indexOf(self, value)


class VerbatimNumberColumn(LazyColumn):
    """A numeric column from an input file. Text output reproduces its `source_text` exactly."""

    def __init__(self, source_text: Sequence[str]) -> None:
        super().__init__(len(source_text), partial(_parse_numbers, source_text))
        self.source_text = source_text


def _parse_numbers(source_text: Sequence[str], rows: range) -> list[float]:
    """Parse the cells in `rows`. A comma is a decimal separator, and an empty cell is NaN."""
    numbers: list[float] = []
    for row in rows:
        cell = source_text[row]
        if cell.lstrip("-").isdigit():
            numbers.append(int(cell))
        else:
            numbers.append(float(cell.replace(",", ".") or "nan"))
    return numbers


class RoundedFloat(float):
    """A float that keeps its full precision, but is displayed with `decimals` decimal places."""

    decimals: int

    def __new__(cls, value: float, decimals: int = 0) -> "RoundedFloat":
        instance = super().__new__(cls, value)
        instance.decimals = decimals
        return instance


def build_rounded_column(values: Iterable[float | None], decimals: int) -> list[RoundedFloat]:
    """Convert each value to a `RoundedFloat`, and None to NaN."""
    return [RoundedFloat(np.nan if value is None else value, decimals) for value in values]


def get_verbatim_column(column: Any) -> Any:
    """Return the source text of a `VerbatimNumberColumn`, or any other column unchanged."""
    return column.source_text if isinstance(column, VerbatimNumberColumn) else column


def select_cells_by_index(column: Any, indices: np.ndarray) -> Any:
    """Apply `select_values` to any column. A `LazyColumn` computes only the range that `indices` span."""
    if not isinstance(column, LazyColumn):
        return select_values(column, indices)
    if isinstance(column, VerbatimNumberColumn):
        return VerbatimNumberColumn(
            [text or "" for text in select_cells_by_index(column.source_text, indices)]
        )
    start = max(0, indices.min(initial=len(column)))
    return select_values(column[start : indices.max(initial=-1) + 1], indices - start)


def convert_to_list(column: Any) -> list[Any]:
    """Convert an array to a list of built-in values. Return any other column unchanged."""
    return column.tolist() if isinstance(column, np.ndarray) else column


def deduplicate_names(names: Iterable[str], reserved_names: Iterable[str] = ()) -> list[str]:
    """Make column names unique by appending _2, _3, ... to any that is repeated or in `reserved_names`."""
    used_names = set(reserved_names)
    unique_names = []
    for name in names:
        candidate = name
        suffix = 1
        while candidate in used_names:
            suffix += 1
            candidate = f"{name}_{suffix}"
        used_names.add(candidate)
        unique_names.append(candidate)
    return unique_names


class Table:
    """A table of results: named columns of equal length.

    - `table["word"]` is a column, as a read-only NumPy array. Text has the dtype `object`.
    - `table[0]` is a row, as a dict of built-in values. Iteration yields every row in that form.
    - `table[2:5]`, `table[[0, 3]]` and `table[table["log_prob"] > -10]` are tables of those rows.
    - `len(table)` is the number of rows, and `list(table.columns)` gives the names of the columns.
    - `table.to_pandas()` is a data frame, and `fstphon.save(table, path)` writes a file.

    A missing value is None, or NaN in an array of numbers.

    Attributes:
        notes: Sentences that are displayed under the table.
    """

    def __init__(
        self, columns: Mapping[str, Any], notes: Sequence[str] = (), detail_columns: Sequence[str] = ()
    ):
        # Each column is a list, an array or a `LazyColumn`. No other attribute is saved to a file.
        self.columns = dict(columns)
        self.notes = notes
        # The names of the columns whose cells may be printed under their row to save width.
        self.detail_columns = detail_columns
        # A table with fewer columns to display instead of this one.
        self.display_table: Table | None = None
        # A table to typeset in LaTeX instead of the displayed one.
        self.latex_table: Table | None = None
        # The names of the columns whose cells may be `Message` objects.
        self.message_columns: Sequence[str] = ()
        # For a result computed from a pandas object, the label of each row in that object.
        self.pandas_index: pandas.Index | None = None
        # The input's series that `to_pandas` uses in place of a column, or None to omit the column.
        self.pandas_columns: dict[str, pandas.Series | None] = {}
        # For each name, the column that was last converted and the resulting array.
        self._array_cache: dict[str, tuple[Any, np.ndarray]] = {}

    @classmethod
    def from_rows(cls, rows: Iterable[Mapping[str, Any]], names: Sequence[str] = ()) -> "Table":
        """Build a table from one dict for each row.

        The columns in `names` come first, and exist even if there are no rows.
        """
        rows = list(rows)
        column_names = dict.fromkeys(chain(names, *rows))
        return cls({name: [row.get(name) for row in rows] for name in column_names})

    @classmethod
    def from_tuples(cls, rows: Sequence[Sequence[Any]], names: Sequence[str]) -> "Table":
        """Build a table from rows whose values are in the order of `names`."""
        return cls({name: [row[i] for row in rows] for i, name in enumerate(names)})

    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...

    @overload
    def __getitem__(self, key: int | np.integer) -> Row: ...

    @overload
    def __getitem__(self, key: "slice | Sequence[int] | np.ndarray | pandas.Series") -> "Table": ...

    def __getitem__(self, key: Any) -> Any:
        """Return a column by name, a row by index, or a table for a slice, a mask or a list of indices."""
        if isinstance(key, str):
            return self._get_column_array(key)
        if isinstance(key, int | np.integer):
            if not -len(self) <= key < len(self):
                raise IndexError(f"row index {key} is out of range for a table of {len(self):,} rows")
            values = convert_to_builtins(column[key] for column in self.columns.values())
            return dict(zip(self.columns, values))
        return self.select_rows(key)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __len__(self) -> int:
        first_column = next(iter(self.columns.values()), ())
        return len(first_column)

    def __iter__(self) -> Iterator[Row]:
        columns = map(convert_to_builtins, self.columns.values())
        return (dict(zip(self.columns, values)) for values in zip(*columns))

    @property
    def effective_display_table(self) -> "Table":
        """The table to display: `display_table` if there is one, and otherwise this table."""
        return self if self.display_table is None else self.display_table

    def select_rows(self, rows: slice | Sequence[int] | np.ndarray) -> "Table":
        """Return the rows that a slice, a Boolean mask or a list of indices selects, without the notes."""
        if not isinstance(rows, slice):
            rows = np.asarray(rows) if len(rows) else np.zeros(0, int)
            if rows.ndim != 1 or rows.dtype.kind not in "biu":
                raise TypeError(
                    "a table's key must be one column name, a row index, a slice, a Boolean mask or a list "
                    "of row indices; for several columns, use to_pandas()"
                )
        indices = np.arange(len(self))[rows]
        table = Table({name: select_cells_by_index(column, indices) for name, column in self.columns.items()})
        table.message_columns = self.message_columns
        if self.pandas_index is not None:
            table.pandas_index = self.pandas_index[indices]
        for name, series in self.pandas_columns.items():
            table.pandas_columns[name] = None if series is None else series.iloc[indices]
        return table

    def is_text_column(self, name: str) -> bool:
        """Return whether any cell of the column is a string."""
        return any(isinstance(value, str) for value in self.columns[name])

    def to_pandas(self) -> "pandas.DataFrame":
        """Return the table as a `pandas.DataFrame`.

        A result computed from a data frame or series has the input's index, and the input's columns with
        their labels and dtypes, so its columns can be assigned to the input.
        """
        import pandas

        labels = []
        columns = []
        for name in self.columns:
            if name not in self.pandas_columns:
                labels.append(name)
                columns.append(self[name])
            elif (series := self.pandas_columns[name]) is not None:
                labels.append(series.name)
                columns.append(series.reset_index(drop=True))
        # Labels and index are set afterwards, because either may have duplicates.
        frame = pandas.DataFrame(dict(enumerate(columns)))
        frame.columns = pandas.Index(labels, tupleize_cols=False)
        if self.pandas_index is not None:
            frame.index = self.pandas_index.copy()
        return frame

    def render_messages(self, render: Callable[[str], str]) -> None:
        """Replace the notes and the cells of `message_columns` with their text for one front end."""
        self.notes = list(filter(None, map(render, self.notes)))
        for name in self.message_columns:
            self.columns[name] = [render(cell) for cell in self.columns[name]]
        if self.display_table is not None:
            self.display_table.render_messages(render)

    def format_rows(self, max_rows: int | None = None) -> list[list[str]]:
        """Return the display text of each cell in the first `max_rows` rows, with floats rounded."""
        columns = (
            convert_to_list(get_verbatim_column(column)[:max_rows]) for column in self.columns.values()
        )
        return [list(map(_format_cell, row)) for row in zip(*columns)]

    def format_text(self, max_rows: int | None = None) -> str:
        """Return the header and the first `max_rows` rows as aligned text, with no limit on width."""
        rows = [list(self.columns), *self.format_rows(max_rows)]
        widths = [max(map(get_display_width, column)) for column in zip(*rows)]
        is_left_aligned = [self.is_text_column(name) for name in self.columns]
        lines = ["  ".join(map(pad_text, row, widths, is_left_aligned)).rstrip() for row in rows]
        return "\n".join(lines + self.format_truncation_notice(max_rows))

    def format_prose(self, width: int) -> str | None:
        """Return the text that a terminal of `width` gets instead of the rows and notes, if there is any."""
        return None

    def format_truncation_notice(self, max_rows: int | None) -> list[str]:
        """Return a line that counts the rows after the first `max_rows`, or no lines if there are none."""
        if max_rows is None or len(self) <= max_rows:
            return []
        return [f"... and {len(self) - max_rows:,} more rows"]

    def __repr__(self) -> str:
        return "\n".join([self.format_text(self._get_repr_row_count()), *self.notes])

    def _repr_html_(self) -> str:
        row_count = self._get_repr_row_count()
        header = f"<tr>{_format_html_elements('th', self.columns)}</tr>"
        rows = self.format_rows(row_count)
        body = "".join(f"<tr>{_format_html_elements('td', row)}</tr>" for row in rows)
        footer = _format_html_elements("p", [*self.format_truncation_notice(row_count), *self.notes])
        return f"<table><thead>{header}</thead><tbody>{body}</tbody></table>{footer}"

    def _get_repr_row_count(self) -> int:
        return len(self) if len(self) <= _MAX_UNTRUNCATED_REPR_ROWS else _TRUNCATED_REPR_ROWS

    def _get_column_array(self, name: str) -> np.ndarray:
        if name not in self.columns:
            raise KeyError(f"the table has no column '{name}'. {suggest_name(name, self.columns)}")
        column = self.columns[name]
        if name not in self._array_cache or self._array_cache[name][0] is not column:
            # The array may be a copy, so an assignment to it could not update the table.
            array = convert_to_array(column).view()
            array.flags.writeable = False
            self._array_cache[name] = (column, array)
        return self._array_cache[name][1]


class Tables(dict[str, Table]):
    """A dict of `Table`s by name. `list(tables)` gives the names, and the first is the main table.

    `fstphon.save(tables, "results.xlsx")` writes one worksheet for each table.

    Attributes:
        summary_lines: Sentences that summarize the tables.
        primary_table_names: The tables that the command line displays after the summary.
    """

    summary_lines: Sequence[str] = ()
    primary_table_names: Sequence[str] = ()

    def __missing__(self, name: str) -> Table:
        raise KeyError(f"there is no table {name!r}. {suggest_name(str(name), self)}")

    def render_messages(self, render: Callable[[str], str]) -> None:
        """Replace the messages in `summary_lines` and in each table with their text for one front end."""
        self.summary_lines = list(filter(None, map(render, self.summary_lines)))
        for table in self.values():
            table.render_messages(render)

    def __repr__(self) -> str:
        sections = [f"{name}\n{table!r}" for name, table in self.items()]
        return "\n\n".join([*self.summary_lines, *sections])

    def _repr_html_(self) -> str:
        sections = [f"<h4>{html.escape(name)}</h4>{table._repr_html_()}" for name, table in self.items()]
        return _format_html_elements("p", self.summary_lines) + "".join(sections)


def _format_cell(value: Any) -> str:
    if value is None or value != value:  # Only NaN differs from itself.
        return ""
    # Adding 0.0 converts -0.0 to 0.0.
    if isinstance(value, RoundedFloat):
        return f"{round(value, value.decimals) + 0.0:.{value.decimals}f}"
    if isinstance(value, float):
        return f"{value:.2e}" if 0 < abs(value) < _MIN_FIXED_POINT_MAGNITUDE else f"{value + 0.0:.3f}"
    return str(value)


def _format_html_elements(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

"""Convert Python data (a list, dict, `Table`, data frame or series) to `PythonData`, with its types."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from fstphon.core.cell_values import convert_to_builtin, convert_to_builtins
from fstphon.core.errors import FstphonError, require
from fstphon.core.messages import Location
from fstphon.core.table import Table


@dataclass(frozen=True, eq=False)
class PythonData:
    """The values of a Python object, before they are converted to text.

    A *position* is the index of a row in the object. A *line* counts from 1, and includes the header.

    Attributes:
        rows: The values of each row, without the header.
        header: The name of each column, or an empty list if the object has no names.
        is_sequence_list: Whether some items of the object are sequences, and it has no columns of its own.
            Each sequence is then either a row or the segments of a word.
        has_index_column: Whether the first column is the text index of a pandas object.
        is_series: Whether the object is a pandas series.
        pandas_index: The index of a pandas object, or of a `Table` that was computed from one.
        pandas_columns: By column index, the values for `Table.pandas_columns`.
    """

    rows: Sequence[Sequence[Any]]
    header: Sequence[Any] = ()
    is_sequence_list: bool = False
    has_index_column: bool = False
    is_series: bool = False
    pandas_index: Any = None
    pandas_columns: Mapping[int, Any] = field(default_factory=dict)

    @property
    def first_line(self) -> int:
        """The line of the row at position 0."""
        return 2 if self.header else 1

    def iterate_lines(self) -> Iterator[Sequence[Any]]:
        """Yield the header, if there is one, and then the rows."""
        return chain([self.header] if self.header else [], self.rows)

    def select_column_values(self, column_index: int, positions: np.ndarray) -> list[Any]:
        """Return the values of a column in the rows at `positions`, with None where a row is too short."""
        rows = map(self.rows.__getitem__, positions.tolist())
        return [row[column_index] if column_index < len(row) else None for row in rows]

    @property
    def row_noun(self) -> str:
        """What messages call a row."""
        return "item" if self.pandas_index is None else "row"

    def format_row_label(self, line: int) -> str:
        """Return the index label of a row of a pandas object, or else the row's number, counting from 1."""
        position = line - self.first_line
        if self.pandas_index is None:
            return str(position + 1)
        (label,) = self.pandas_index[position : position + 1].tolist()
        return repr(label) if isinstance(label, str) else str(label)


def convert_python_data(data: Any, name: str) -> PythonData:
    """Convert any supported object. `name` is what error messages call it."""
    if isinstance(data, Table):
        return _convert_table(data)
    if hasattr(data, "iloc"):  # Duck typing avoids importing pandas.
        return _convert_pandas_object(data)
    if isinstance(data, Mapping):
        return _convert_mapping(data, name)

    require(isinstance(data, Iterable), f"expected a path, a table or a list, and got {data!r}")
    items = list(data)
    if items and all(isinstance(item, Mapping) for item in items):  # [{"word": "p a", "count": 3}]
        return _convert_table(Table.from_rows(items))
    return PythonData(list(map(_convert_item, items)), is_sequence_list=any(map(_is_sequence, items)))


def _is_sequence(value: Any) -> bool:
    return not isinstance(value, str) and isinstance(value, Iterable)


def _convert_item(item: Any) -> list[Any]:
    """Return the cells of one item of a list. A string is a line of tab-separated cells."""
    if isinstance(item, str):
        return item.split("\t")
    return list(convert_to_builtins(item)) if _is_sequence(item) else [convert_to_builtin(item)]


def _convert_table(table: Table) -> PythonData:
    names = list(table.columns)
    return PythonData(
        rows=list(zip_longest(*map(convert_to_builtins, table.columns.values()))),
        header=names,
        pandas_index=table.pandas_index,
        pandas_columns={names.index(name): series for name, series in table.pandas_columns.items()},
    )


def _convert_mapping(mapping: Mapping[Any, Any], name: str) -> PythonData:
    """Convert a dict of columns, such as {"word": ["p a"]}, or of values by key, such as {"p a": 3}."""
    if not all(map(_is_sequence, mapping.values())):
        return PythonData([list(convert_to_builtins(item)) for item in mapping.items()])

    columns = {key: list(values) for key, values in mapping.items()}
    if len(set(map(len, columns.values()))) > 1:
        raise FstphonError(
            "the values of a dict are its columns, and their lengths differ",
            hint="if each value is the segments of a word, pass a list of the values",
            location=Location(name),
        )
    return _convert_table(Table(columns))


def _convert_pandas_object(data: Any) -> PythonData:
    """Convert a series or data frame. A text index, which may hold words or segments, is the first column."""
    is_series = data.ndim == 1
    all_series = [data] if is_series else [series for _, series in data.items()]
    columns = list(map(_convert_series, all_series))
    labels = [series.name for series in all_series]
    has_header = not is_series and any(isinstance(label, str) for label in labels)

    has_index_column = isinstance(next(iter(data.index), None), str)
    if has_index_column:
        columns.insert(0, _convert_series(data.index))
        labels.insert(0, data.index.name or "")
        all_series.insert(0, None)
    return PythonData(
        rows=list(zip(*columns)),
        header=labels if has_header else [],
        has_index_column=has_index_column,
        is_series=is_series,
        pandas_index=data.index,
        pandas_columns=dict(enumerate(all_series)),
    )


def _convert_series(series: Any) -> list[Any]:
    """Return built-in values. A missing value becomes NaN among floats, and otherwise None."""
    missing_value = np.nan if series.dtype.kind == "f" else None
    values = convert_to_builtins(series.tolist())
    return [missing_value if is_missing else value for value, is_missing in zip(values, series.isna())]

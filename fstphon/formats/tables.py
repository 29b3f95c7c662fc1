"""Write result tables. `write_tables` saves them to a file, and `format_delimited` yields TSV or CSV text."""

import io
import math
from collections.abc import Iterator
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from fstphon.core.errors import FstphonError
from fstphon.core.messages import Location
from fstphon.core.table import ROW_BATCH_SIZE, Table, Tables, convert_to_list, get_verbatim_column
from fstphon.formats.latex import typeset_table
from fstphon.formats.output import write_file
from fstphon.formats.sheet import FilePath
from fstphon.formats.sheet.numbers import is_number

_FLOAT_FORMAT = "%.15g"
# Non-negative integers below this are formatted through a lookup table.
_INTEGER_LOOKUP_LIMIT = 1000
_MAX_EXCEL_ROWS = 1_048_576
_MAX_EXCEL_COLUMNS = 16_384
# Excel reads a .csv file as UTF-8 only if it starts with this.
_BYTE_ORDER_MARK = "\ufeff"
_EXCEL_VALUE_TYPES = (int, float, np.number, date, type(None))
_FORMULA_PREFIXES = ("=", "+", "-", "@")


def write_tables(tables: Table | Tables, path: FilePath) -> None:
    """Save tables in the format that the extension of `path` selects: .xlsx, .tex, .csv, or else TSV.

    A workbook gets one worksheet for each table. The other formats get only the first table.
    """
    if isinstance(tables, Table):
        tables = Tables(table=tables)
    if not isinstance(tables, Tables):
        raise FstphonError(f"only grammars and fstphon's tables can be saved, not a {type(tables).__name__}")

    extension = Path(path).suffix.casefold()
    first_table = next(iter(tables.values()))
    if extension == ".xlsx":
        write_file(path, _build_workbook(tables, path))
    elif extension == ".tex":
        latex_table = first_table if first_table.latex_table is None else first_table.latex_table
        write_file(path, typeset_table(latex_table.effective_display_table))
    elif extension == ".csv":
        csv_table = _escape_messages(first_table)
        _reject_formulas(csv_table, path)
        write_file(path, chain([_BYTE_ORDER_MARK], format_delimited(csv_table, ",")))
    else:
        write_file(path, format_delimited(first_table))


def format_delimited(table: Table, delimiter: str = "\t") -> Iterator[str]:
    """Yield the header line and then batches of lines. Floats have 15 significant digits; NaN is empty."""
    yield delimiter.join(_format_cells(list(table.columns), delimiter)) + "\n"
    for start in range(0, len(table), ROW_BATCH_SIZE):
        batch = slice(start, start + ROW_BATCH_SIZE)
        columns = [
            _format_cells(get_verbatim_column(column)[batch], delimiter) for column in table.columns.values()
        ]
        yield "\n".join(map(delimiter.join, zip(*columns))) + "\n"


def _format_cells(values: Any, delimiter: str) -> list[str]:
    """Convert a list or array to text cells, quoted where necessary. Numeric arrays take faster paths."""
    dtype_kind = values.dtype.kind if isinstance(values, np.ndarray) else None
    if dtype_kind == "f":
        # One formatting call for all values is several times faster than one for each value.
        template = (_FLOAT_FORMAT + " ") * len(values)
        text = template % tuple((values + 0.0).tolist())  # Adding 0.0 turns -0.0 into 0.0.
        return text.replace("nan", "").split(" ")[:-1]
    if dtype_kind == "i" and values.min() >= 0 and values.max() < _INTEGER_LOOKUP_LIMIT:
        lookup_table = np.arange(values.max() + 1).astype(str).astype(object)
        return lookup_table[values].tolist()
    if dtype_kind == "b":
        return np.array(["False", "True"], object)[values.astype(np.int8)].tolist()

    cells = [value if type(value) is str else _format_value(value) for value in convert_to_list(values)]
    if not _needs_quotes("".join(cells), delimiter):
        return cells
    return ['"' + cell.replace('"', '""') + '"' if _needs_quotes(cell, delimiter) else cell for cell in cells]


def _format_value(value: Any) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else _FLOAT_FORMAT % (value + 0.0)
    return "" if value is None else str(value)


def _needs_quotes(text: str, delimiter: str) -> bool:
    return delimiter in text or "\n" in text or "\r" in text or '"' in text


def _escape_messages(table: Table) -> Table:
    """Prefix a space to each message that starts like a formula, so that a spreadsheet reads it as text.

    Other cells are data, which must be saved unchanged or not at all.
    """
    columns = dict(table.columns)
    for name in columns.keys() & table.message_columns:
        columns[name] = [f" {cell}" if _is_formula(cell) else cell for cell in columns[name]]
    return Table(columns)


def _reject_formulas(table: Table, path: FilePath) -> None:
    """Raise an error if a spreadsheet would evaluate a cell, since CSV cannot mark a cell as text."""
    text_columns = [
        column
        for column in table.columns.values()
        if not isinstance(column, np.ndarray) or column.dtype.kind in "OU"
    ]
    for cell in chain(table.columns, *text_columns):
        if _is_formula(cell):
            raise FstphonError(
                f"a spreadsheet would run '{cell}' as a formula",
                hint="write .xlsx or .tsv instead",
                location=Location(path),
            )


def _is_formula(cell: object) -> bool:
    return isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES) and not _is_literal(cell)


def _is_literal(cell: str) -> bool:
    """Return whether a cell with a formula prefix is only a sign, a signed number or R's -Inf."""
    return len(cell) == 1 or is_number(cell) or cell[1:].casefold() in ("inf", "infinity")


def _build_workbook(tables: Tables, path: FilePath) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    def build_cell(worksheet: Any, value: Any) -> Any:
        if isinstance(value, float) and not np.isfinite(value):
            value = _format_value(value)
        if not isinstance(value, str):
            if isinstance(value, _EXCEL_VALUE_TYPES) and getattr(value, "tzinfo", None) is None:
                return value
            value = str(value)  # Python input can have any values, and Excel has no time zones.
        if not value:
            return None

        # XML forbids control characters, which the .xlsx format escapes as _xHHHH_.
        text = ILLEGAL_CHARACTERS_RE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        cell = WriteOnlyCell(worksheet, text)
        # Mark the cell as text, so that it is never evaluated or converted.
        cell.data_type = "s"
        cell.number_format = "@"
        return cell

    workbook = openpyxl.Workbook(write_only=True)
    for name, table in tables.items():
        if len(table) + 1 > _MAX_EXCEL_ROWS or len(table.columns) > _MAX_EXCEL_COLUMNS:
            hint = "write .tsv instead"
            raise FstphonError("the table is too large for a workbook", hint=hint, location=Location(path))
        worksheet = workbook.create_sheet(name)
        data_rows = zip(*map(convert_to_list, table.columns.values()))
        for row in chain([table.columns], data_rows):
            worksheet.append([build_cell(worksheet, value) for value in row])

    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()

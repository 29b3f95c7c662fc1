"""Read Excel workbooks with `parse_workbook`, and convert typed values to text with `format_cell`.

openpyxl is slow to import, so it is imported only when a workbook is read.
"""

import io
import math
import re
import unicodedata
import warnings
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from fstphon.core.errors import FstphonError, log
from fstphon.core.messages import Location
from fstphon.formats.sheet.cells import Sheet

# The start of text that a spreadsheet converts or alters unless it is typed after an apostrophe.
_ESCAPED_TEXT_REGEX = re.compile(r"[-+=@'0-9]|(?i:true|false)$")


@dataclass
class _WorkbookContents:
    """The worksheets of a workbook that have data.

    Attributes:
        visible_rows: The rows of each visible worksheet, by title.
        hidden_titles: The titles of the hidden worksheets.
        uncached_formulas: The coordinates, such as "B1", of visible formulas that have no saved value.
    """

    visible_rows: dict[str, list[list[str]]] = field(default_factory=dict)
    hidden_titles: list[str] = field(default_factory=list)
    uncached_formulas: list[str] = field(default_factory=list)


def parse_workbook(data: bytes, name: str) -> Sheet:
    """Parse the contents of the .xlsx file `name`, which must have data on exactly one visible worksheet."""
    try:
        with warnings.catch_warnings(action="ignore"):
            contents = _read_worksheets(data)
    except Exception as error:  # openpyxl propagates whatever zipfile and its XML parser raise.
        raise FstphonError(f"not a readable .xlsx workbook ({error})", location=Location(name)) from None

    if contents.uncached_formulas:
        raise FstphonError(
            f"{name}, cell {contents.uncached_formulas[0]}: the formula has no saved value",
            hint="save the file from a spreadsheet",
        )
    if len(contents.visible_rows) > 1:
        raise FstphonError(
            f"the sheets {', '.join(contents.visible_rows)} all have data",
            hint="keep one sheet in the file",
            location=Location(name),
        )
    for title in contents.hidden_titles:
        log.warning(f"{name}: skipped the hidden sheet '{title}'.")

    rows = next(iter(contents.visible_rows.values()), [])
    return replace(Sheet.from_rows(name, rows), has_typed_numbers=True)


def format_cell(value: Any) -> str:
    """Convert a value from a workbook or from Python data to NFC text. A missing value becomes ""."""
    if value is None or str(value) == "<NA>":  # The text of pandas.NA.
        return ""
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        if value.is_integer():
            value = int(value)
    elif isinstance(value, tuple | list):  # The segments of a word.
        value = " ".join(map(str, value))
    return unicodedata.normalize("NFC", str(value))


def _read_worksheets(data: bytes) -> _WorkbookContents:
    contents = _WorkbookContents()
    for index, worksheet in enumerate(_open_worksheets(data, read_formulas=False)):
        rows, blank_coordinates = _read_cells(worksheet)
        has_data = any(map(any, rows))
        if worksheet.sheet_state != "visible":
            if has_data:
                contents.hidden_titles.append(worksheet.title)
            continue

        # Only a second pass can distinguish a formula with no saved value from a formatted empty cell.
        if blank_coordinates:
            formula_coordinates = _find_formulas(_open_worksheets(data, read_formulas=True)[index])
            contents.uncached_formulas += filter(blank_coordinates.__contains__, formula_coordinates)
        if has_data:
            width = max(map(len, rows))
            contents.visible_rows[worksheet.title] = [row + [""] * (width - len(row)) for row in rows]
    return contents


def _read_cells(worksheet: Any) -> tuple[list[list[str]], set[str]]:
    """Return the text of each row, and the coordinates of the cells that are stored without a value."""
    from openpyxl.cell.read_only import EMPTY_CELL

    rows: list[list[str]] = []
    blank_coordinates = set()
    prefixed_rows_by_column = defaultdict(list)
    for row in worksheet.iter_rows():
        rows.append([format_cell(cell.value) for cell in row])
        for column, cell in enumerate(row):
            if isinstance(cell.value, str) and cell.style_array.quotePrefix:
                prefixed_rows_by_column[column].append(len(rows) - 1)
            if cell.value is None and cell is not EMPTY_CELL and cell.data_type == "n":
                blank_coordinates.add(cell.coordinate)
    _restore_apostrophes(rows, prefixed_rows_by_column)
    return rows, blank_coordinates


def _restore_apostrophes(rows: list[list[str]], prefixed_rows_by_column: dict[int, list[int]]) -> None:
    """Restore, in place, the leading apostrophes that the spreadsheet stored as the style `quotePrefix`.

    Such an apostrophe is a stress mark in DISC, but only an escape in '+ or '007. A column's cells decide
    together, because a DISC word can also start with + or a digit.
    """
    first_row_flags = [indices[0] == 0 for indices in prefixed_rows_by_column.values()]
    if first_row_flags.count(True) > 1:
        return  # A program that exports text as such gives every column the style.

    for column, row_indices in prefixed_rows_by_column.items():
        escaped_count = sum(bool(_ESCAPED_TEXT_REGEX.match(rows[index][column])) for index in row_indices)
        if escaped_count <= len(row_indices) / 2:
            for index in row_indices:
                rows[index][column] = "'" + rows[index][column].removeprefix("'")


def _find_formulas(worksheet: Any) -> list[str]:
    coordinates = []
    for row in worksheet.iter_rows():
        coordinates += [cell.coordinate for cell in row if cell.data_type == "f"]
    return coordinates


def _open_worksheets(data: bytes, read_formulas: bool) -> list[Any]:
    import openpyxl

    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=not read_formulas)
    for worksheet in workbook.worksheets:
        worksheet.reset_dimensions()  # Some programs record the wrong dimensions.
    return workbook.worksheets

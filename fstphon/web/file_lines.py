"""Reads and corrects single lines of a file of any size, whether it is text or a workbook.

The entry points are `select_lines`, `search_lines` and `replace_lines`. Lines are numbered from 1, as in
error messages, and a line is a list of cells: a workbook's row, or a line of text split at its tabs.
"""

import io
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import islice, zip_longest

from fstphon.core.errors import FstphonError, require
from fstphon.formats.sheet import read_bytes
from fstphon.formats.sheet.sources import ZIP_SIGNATURE
from fstphon.formats.sheet.workbook import parse_workbook
from fstphon.web.storage import Resource

MAX_DISPLAYED_LINES = 10

CellsByLine = dict[int, list[str]]

# The line breaks that `decode_text` recognizes.
_LINE_BREAK_REGEX = re.compile(r"\r\n|\r|\n")


def select_lines(resource: Resource, line_numbers: Iterable[int]) -> CellsByLine:
    """Return the first `MAX_DISPLAYED_LINES` of the nonblank lines that have these numbers."""
    lines = _read_lines(resource)
    return _split_first_lines(lines, (number for number in line_numbers if number in lines))


def search_lines(resource: Resource, query: str) -> CellsByLine:
    """Return the first lines from number `query` onward, or if it is no number the first that contain it."""
    lines = _read_lines(resource)
    query = unicodedata.normalize("NFC", query.strip())
    if re.fullmatch(r"[0-9][0-9,]{0,11}", query):
        first_number = int(query.replace(",", ""))
        return _split_first_lines(lines, (number for number in lines if number >= first_number))
    matches = (number for number, line in lines.items() if query in unicodedata.normalize("NFC", line))
    return _split_first_lines(lines, matches)


def replace_lines(resource: Resource, new_lines: Mapping[int, list[str]]) -> bytes:
    """Return the content of `resource` with `new_lines` in place of the lines that have those numbers."""
    has_all_lines = new_lines.keys() <= _read_lines(resource).keys()
    require(has_all_lines, f"{resource} has changed since these lines were shown. Reload the page.")
    content = resource.content
    if not new_lines:
        return content
    if content.startswith(ZIP_SIGNATURE):
        return _replace_workbook_rows(content, new_lines)

    lines = _decode_lines(content)
    for number, cells in new_lines.items():
        lines[number - 1] = "\t".join(cells)
    return "\n".join(lines).encode(errors="surrogateescape")


def _read_lines(resource: Resource) -> dict[int, str]:
    """Return the nonblank lines by number, with tabs between cells. A format such as PDF has none."""
    try:
        content = read_bytes(resource)
        if content.startswith(ZIP_SIGNATURE):
            sheet = parse_workbook(content, "")
            return dict(zip(sheet.line_numbers.tolist(), map("\t".join, zip(*sheet.columns))))
        return {number: line for number, line in enumerate(_decode_lines(content), 1) if line.strip()}
    except (FstphonError, UnicodeDecodeError):
        return {}


def _decode_lines(content: bytes) -> list[str]:
    """Split text into lines. Bytes that are not UTF-8 become surrogates, so that they can be written back."""
    return _LINE_BREAK_REGEX.split(content.decode(json.detect_encoding(content), "surrogateescape"))


def _split_first_lines(lines: Mapping[int, str], line_numbers: Iterable[int]) -> CellsByLine:
    """Split the first lines into cells, with U+FFFD for each byte that is not UTF-8."""
    return {
        number: lines[number].encode(errors="surrogateescape").decode(errors="replace").split("\t")
        for number in islice(line_numbers, MAX_DISPLAYED_LINES)
    }


def _replace_workbook_rows(content: bytes, new_lines: Mapping[int, list[str]]) -> bytes:
    """Change only the cells that differ, so that the others keep their types. Formulas become values."""
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    sheet = parse_workbook(content, "")
    workbook = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    visible_worksheets = [item for item in workbook.worksheets if item.sheet_state == "visible"]
    worksheet = next(item for item in visible_worksheets if any(map(any, item.values)))

    first_column_number = (sheet.first_source_column or 0) + 1
    for number, cells in new_lines.items():
        old_cells = sheet.get_row(sheet.line_numbers.tolist().index(number))
        cell_pairs = zip_longest(old_cells, cells, fillvalue="")
        for column_number, (old_text, new_text) in enumerate(cell_pairs, first_column_number):
            if new_text != old_text:
                cell = worksheet.cell(number, column_number)
                cell.value = ILLEGAL_CHARACTERS_RE.sub("", new_text)
                cell.data_type = "s"  # Text that starts with = would otherwise become a formula.

    stream = io.BytesIO()
    workbook.save(stream)
    return stream.getvalue()

"""Find the header of a word list, if it has one. The entry point is `split_header`.

A header cannot be recognized by its names alone: "word" and "form" are also entries of an English dictionary,
and a header may be in any language. So a row is also compared with the columns below it.
"""

from collections.abc import Collection, Sequence

from fstphon.core.errors import require
from fstphon.core.messages import Location
from fstphon.formats.sheet import Sheet
from fstphon.formats.sheet.numbers import is_number
from fstphon.formats.words.columns import ColumnRole, detect_column_role
from fstphon.formats.words.type_detection import CellType, detect_cell_type, detect_column_type

# What messages call a word list that is Python data and not a file.
IN_MEMORY_SOURCE_NAME = "the word list"
# A possible header is compared with this many rows below it.
_COMPARED_ROW_COUNT = 199
# An unrecognized name above transcriptions must be this long, or it could be a short word.
_MIN_UNRECOGNIZED_NAME_LENGTH = 4
# One name with such a role is enough to mark a header.
_STRONG_ROLES = {ColumnRole.WORD, ColumnRole.TRANSCRIPTION, ColumnRole.COUNT}
# Names such as "stem" or "gloss" are as likely to be words, except in the first cell of a file.
_WEAK_ROLES = {ColumnRole.FORM, ColumnRole.SPELLING}


def split_header(
    sheet: Sheet, known_segments: Collection[str], requested_names: Collection[str]
) -> tuple[list[str], Sheet]:
    """Separate the header of a word list from its data.

    Args:
        sheet: The whole table.
        known_segments: The symbols that the words should consist of, if any are known.
        requested_names: The lowercase column names that the user gave in options.

    Returns:
        A name for each column (or an empty list if there is no header), and the data rows.
    """
    header_index = _find_header_row(sheet, known_segments, requested_names)
    if header_index is None:
        return [], sheet

    header = sheet.leading_rows[header_index]
    data_mask = (_is_data_row(row, header, known_segments) for row in sheet.leading_rows)
    body = sheet.select_rows_below(header_index, data_mask)
    require(len(body), "it has a header but no words", location=Location(sheet.name))

    if _has_unnamed_row_numbers(body, header):
        return ["", *header], body
    if body.delimiter != "\t":
        body.reject_extra_cells(header, hint=f"quote any that holds '{body.delimiter}'")
    return header + [""] * (len(body.columns) - len(header)), body


def _find_header_row(
    sheet: Sheet, known_segments: Collection[str], requested_names: Collection[str]
) -> int | None:
    if sheet.has_explicit_header:
        return 0
    if sheet.name == IN_MEMORY_SOURCE_NAME and len(sheet.columns) == 1:
        return None  # A Python list of words never has a header.
    for row_index in range(len(sheet.leading_rows)):
        if _is_header_row(sheet, row_index, known_segments, requested_names):
            return row_index
    return None


def _is_header_row(
    sheet: Sheet, row_index: int, known_segments: Collection[str], requested_names: Collection[str]
) -> bool:
    """Return whether a row has no data, and has recognized names or contrasts with the rows below."""
    row = sheet.leading_rows[row_index]
    is_first_row = row_index == 0
    if any(map(is_number, row)) or detect_cell_type(row[0], known_segments) == CellType.TRANSCRIPTION:
        return False
    roles = [_detect_cell_role(cell, known_segments, requested_names) for cell in row]
    if not is_first_row and not any(roles):
        return False

    has_contrast = False
    for index, cell in enumerate(row):
        cells_below = sheet.columns[index][row_index + 1 : row_index + 1 + _COMPARED_ROW_COUNT]
        cell_type = detect_cell_type(cell, known_segments)
        type_below = detect_column_type(cells_below, known_segments)
        if type_below >= CellType.PHONETIC and (cell in known_segments or cell_type >= CellType.PHONETIC):
            return False  # The cell is one more transcription.

        if index > 0 and cell in cells_below:
            roles[index] = None  # A repeated name is a label, as "word" is in a lexical decision list.
        if roles[index]:
            has_contrast |= type_below == CellType.TRANSCRIPTION
            has_contrast |= is_first_row and type_below != CellType.TEXT
        if is_first_row and index > 0 and cell_type >= CellType.TEXT and row[0] not in known_segments:
            has_contrast |= _is_name_above_data(cell, cells_below, type_below)

    return has_contrast or _has_header_names(sheet, row_index, roles)


def _detect_cell_role(
    cell: str, known_segments: Collection[str], requested_names: Collection[str]
) -> ColumnRole | None:
    if cell in known_segments:
        return None
    if cell.casefold() in requested_names:
        return ColumnRole.WORD  # Any of `_STRONG_ROLES` would do.
    return detect_column_role(cell)


def _is_name_above_data(cell: str, cells_below: Sequence[str], type_below: CellType) -> bool:
    """Return whether a text cell, which need not be a recognized name, differs in kind from those below."""
    if type_below == CellType.NUMERIC:
        return all(map(is_number, cells_below))
    if type_below == CellType.TRANSCRIPTION:
        return cell.isalpha() and len(cell) >= _MIN_UNRECOGNIZED_NAME_LENGTH
    return False


def _has_header_names(sheet: Sheet, row_index: int, roles: list[ColumnRole | None]) -> bool:
    """Return whether the `roles` of a row's cells are enough to mark it as the header."""
    if sum(role is not None for role in roles) > 1:
        return True
    if row_index == 0 and sheet.name != IN_MEMORY_SOURCE_NAME and roles[0] in _WEAK_ROLES:
        return True
    # Any rows above must be narrower, to be a title.
    is_widest = all(sum(map(bool, row)) < len(roles) for row in sheet.leading_rows[:row_index])
    return is_widest and not _STRONG_ROLES.isdisjoint(roles)


def _is_data_row(row: list[str], header: list[str], known_segments: Collection[str]) -> bool:
    """Return whether a row above the header could be a word and not a title."""
    has_count = len(row) == len(header) and any(map(is_number, row[1:]))
    starts_with_word = row[0].isalpha() and row[0].islower()
    has_transcription = any(
        cell in known_segments or detect_cell_type(cell, known_segments) == CellType.TRANSCRIPTION
        for cell in row
    )
    return has_count or starts_with_word or has_transcription


def _has_unnamed_row_numbers(body: Sheet, header: list[str]) -> bool:
    """Return whether the first column has row numbers and no header cell, as R's `write.table` writes."""
    column_count = len(body.columns)
    if column_count != len(header) + 1:
        return False
    return all(row[0].isdigit() and len(row) == column_count for row in body.leading_rows[:2])

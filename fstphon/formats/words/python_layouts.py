"""Interpret the Python data that has no equivalent in a file. The entry point is `arrange_python_data`.

- A text index is a column of words in a series of counts, but only labels the rows in a series of words.
- A list of sequences is a table, as in `[("pata", "nonce")]`, or a list of words, as in `[["p", "a"]]`.
- A blank item is an error, because the caller expects one result for each item.
"""

from collections.abc import Collection

from fstphon.core.errors import FstphonError, log
from fstphon.core.messages import Parameter
from fstphon.formats.read_options import ReadOptions
from fstphon.formats.sheet import Sheet
from fstphon.formats.sheet.numbers import is_number
from fstphon.formats.sheet.python_data import PythonData
from fstphon.formats.sheet.sources import build_python_sheet
from fstphon.formats.words.columns import ColumnRole, detect_column_role
from fstphon.formats.words.type_detection import (
    CellType,
    compute_proportion,
    detect_column_type,
    extract_letters,
)
from fstphon.phonology.ipa.segment_parser import VOWELS
from fstphon.phonology.ipa.transcription import is_single_segment

_WORD_ROLES = (ColumnRole.WORD, ColumnRole.TRANSCRIPTION)
# The columns that every header of a table of mappings has. They have no `ColumnRole`.
_MAPPING_COLUMN_NAMES = ("input", "output")


def arrange_python_data(sheet: Sheet, known_segments: Collection[str], read_options: ReadOptions) -> Sheet:
    """Return `sheet` without an index that only labels its rows, and with each word in one cell.

    A sheet that was read from a file is returned unchanged.
    """
    data = sheet.python_data
    if data is None or sheet.first_source_column is None:
        return sheet

    if data.has_index_column and _has_words_outside_index(sheet, data, known_segments):
        sheet = build_python_sheet(data, sheet.name, first_column=1)
    _report_blank_rows(sheet, read_options.skip_unknown)
    if _has_segment_lists(sheet, data, known_segments, read_options):
        words = [" ".join(filter(None, row)) for row in zip(*sheet.columns)]
        return sheet.replace_columns([words])
    return sheet


def _has_words_outside_index(sheet: Sheet, data: PythonData, known_segments: Collection[str]) -> bool:
    """Return whether a column has a better claim to be the words than the text index in column 0 has."""
    index_name = str(data.pandas_index.name or "")
    if len(sheet.columns) == 1 or detect_column_role(index_name) in _WORD_ROLES:
        return False
    if not data.header:
        has_text = any(isinstance(row[1], str | list | tuple) for row in data.rows)
        return has_text and detect_column_type(sheet.columns[1], known_segments) != CellType.NUMERIC
    if index_name:  # The usual rules choose among named columns, and an option can refer to this one.
        return False

    index_type = detect_column_type(sheet.columns[0][1:], known_segments)
    return any(
        detect_column_role(column[0]) in (*_WORD_ROLES, ColumnRole.FORM)
        and detect_column_type(column[1:], known_segments) >= index_type
        for column in sheet.columns[1:]
    )


def _report_blank_rows(sheet: Sheet, skip_unknown: bool) -> None:
    """Reject or report blank rows. Those at the end, as `text.split("\\n")` leaves, shift no result."""
    blank_count = sheet.line_numbers[-1] - len(sheet)
    if not blank_count:
        return
    if skip_unknown:
        log.warning(f"{sheet.name}: skipped {blank_count:,} blank rows.")
        return
    first_line = next(expected for expected, actual in enumerate(sheet.line_numbers, 1) if actual != expected)
    hint = Parameter("skip_unknown", True) + " skips it"
    raise FstphonError("it has no word", hint=hint, location=sheet.format_line_location(first_line))


def _has_segment_lists(
    sheet: Sheet, data: PythonData, known_segments: Collection[str], read_options: ReadOptions
) -> bool:
    """Return whether each row is the segments of one word, and not the cells of a table.

    Raises:
        FstphonError: Both interpretations are plausible.
    """
    is_unnamed_frame = data.pandas_index is not None and not data.header and not data.is_series
    if len(sheet.columns) == 1 or not (data.is_sequence_list or is_unnamed_frame):
        return False
    if data.has_index_column and not sheet.first_source_column:
        return False
    if _has_table_structure(sheet, data, known_segments):
        return False

    has_equal_lengths = sheet.row_widths.min() == sheet.row_widths.max()
    has_column_number = str(read_options.word_column).isdecimal()
    if has_equal_lengths and has_column_number:
        return False

    unknown_cells = set().union(*sheet.columns).difference([""], known_segments)
    non_segments = {cell for cell in unknown_cells if not _is_one_segment(cell)}
    if _compute_row_proportion(sheet, non_segments) < 0.5:
        return True

    # A table has rows of one length, with a word in each. Lists of unusual segments have neither.
    word_row_proportion = _compute_row_proportion(sheet, set(filter(_is_word_like, non_segments)))
    if has_column_number or (has_equal_lengths and word_row_proportion > 0.5):
        return False
    if not has_equal_lengths and word_row_proportion == 0:
        return True

    row = next(index for index, cells in enumerate(sheet.rows) if not non_segments.isdisjoint(cells))
    raise sheet.build_error(
        f"it is not clear whether {sheet.rows[row]} is the segments of one word or a row of a table.",
        row,
        hint=[
            "For words, join each one's segments with spaces.",
            "For a table, give " + Parameter("word_column", 1) + ".",
        ],
    )


def _has_table_structure(sheet: Sheet, data: PythonData, known_segments: Collection[str]) -> bool:
    """Return whether the rows have a header, counts, or values such as numbers that are not text."""
    first_row = sheet.leading_rows[0]
    for cell in set(first_row).difference(known_segments):
        if detect_column_role(cell) or cell.casefold() in _MAPPING_COLUMN_NAMES:
            return True

    counts = set(filter(None, sheet.columns[1]))
    if counts and counts.isdisjoint(known_segments) and all(map(is_number, counts)):
        return True
    # Only NaN, which pads the short rows of a data frame, differs from itself.
    return any(
        isinstance(value, int | float | list | tuple) and value == value for row in data.rows for value in row
    )


def _is_one_segment(cell: str) -> bool:
    return " " not in cell and not is_number(cell) and is_single_segment(cell)


def _is_word_like(cell: str) -> bool:
    """Return whether a cell that is not one IPA segment is too long to be one in an orthography either."""
    letters = extract_letters(cell).casefold()
    return " " in cell or len(letters) > 3 or (len(letters) == 3 and any(map(VOWELS.__contains__, letters)))


def _compute_row_proportion(sheet: Sheet, cells: set[str]) -> float:
    """Return the proportion of the rows that contain any of `cells`."""
    return compute_proportion(not cells.isdisjoint(row) for row in zip(*sheet.columns))

"""Choose the count column of a word list (`resolve_count_column`) and parse it (`read_counts`)."""

import logging
from collections.abc import Sequence

import numpy as np

from fstphon.core import limits
from fstphon.core.errors import FstphonError, LimitError, log, require
from fstphon.core.messages import Hint, Location, Parameter
from fstphon.formats.sheet import Sheet
from fstphon.formats.sheet.numbers import is_number, parse_numbers
from fstphon.formats.words.columns import MAX_LISTED_COLUMNS, NO_COLUMN, ColumnRole, WordTable
from fstphon.formats.words.labels import is_label_column
from fstphon.formats.words.type_detection import CellType


def resolve_count_column(table: WordTable, requested_column: str | int | None, word_index: int) -> int | None:
    """Return the index of the column of counts, or None if each row counts once.

    Args:
        table: The word list.
        requested_column: The option `count_column`: a name, a number, `NO_COLUMN`, or None to infer it.
        word_index: The index of the column of words.
    """
    if requested_column is None:
        if table.column_names:
            return _find_count_column_with_header(table)
        return _find_count_column_without_header(table, word_index)

    if requested_column == NO_COLUMN and table.find_column_index(NO_COLUMN) is None:
        return None
    count_index = table.require_column_index(requested_column, "count_column")
    if count_index == word_index:
        message = f"column {table.format_column_label(count_index)} has words, not counts"
        raise table.sheet.build_error(message, parameter="count_column", value=requested_column)
    return count_index


def read_counts(table: WordTable, count_index: int | None, word_index: int, is_requested: bool) -> np.ndarray:
    """Parse and validate the counts, and log where they came from.

    Args:
        table: The word list.
        count_index: The index of the column of counts, or None if each row counts once.
        word_index: The index of the column of words.
        is_requested: Whether the user chose `count_index`, which then needs no warning.

    Returns:
        Non-negative floats of shape (rows,).
    """
    sheet = table.sheet
    location = Location(sheet.name)
    numeric_columns = [
        i for i, column_type in enumerate(table.column_types) if column_type == CellType.NUMERIC
    ]
    unused_columns = [i for i in numeric_columns if i not in (count_index, word_index)]
    unused_labels = ", ".join(map(table.format_column_label, unused_columns[:MAX_LISTED_COLUMNS]))

    if count_index is None:
        if unused_columns and not is_requested:
            hint = f"To count by a column of numbers ({unused_labels}), give " + Parameter("count_column")
            log.warning(location + ": each row counts once." + Hint(hint + "."))
        return np.ones(len(sheet))

    cells = sheet.get_column(count_index)
    if not table.column_names:
        cells = [cell or "1" for cell in cells]
    try:
        if count_index + 1 in unused_columns and not table.get_column_name(count_index + 1):
            _reject_split_counts(table, count_index, is_requested)
        counts = _parse_counts(cells, sheet)
    except FstphonError as error:
        hint = "If these are not counts, give " + Parameter("count_column", NO_COLUMN)
        if not table.column_names:  # The counts were then taken to follow the words.
            hint += ", or if they are the words, " + Parameter("word_column", count_index + 1)
        raise FstphonError(error.message, hint=hint) from None

    require(counts.any(), "every count is 0", location=location)

    label = table.format_column_label(count_index)
    # By convention, counts are in the column named `count`, or else in an unnamed second column.
    column_name = table.get_column_name(count_index)
    is_default_column = column_name.casefold() == "count" if column_name else count_index == 1
    is_unambiguous = is_default_column and not unused_columns
    source = f"column {label}, and not {unused_labels}" if unused_columns else f"column {label}"
    level = logging.INFO if is_requested or is_unambiguous else logging.WARNING
    log.log(level, f"{sheet.name}: the counts are from {source}.")
    return counts


def validate_count_total(counts: np.ndarray, source_name: str) -> None:
    """Raise a `LimitError` if `counts`, as they enter the likelihood, sum to over `MAX_CORPUS_TOKENS`."""
    if counts.sum() > limits.MAX_CORPUS_TOKENS:
        raise LimitError(
            f"the counts add up to over {limits.MAX_CORPUS_TOKENS:g}",
            hint="scale them down, or give " + Parameter("counts", "log"),
            location=Location(source_name),
        )


def _find_count_column_with_header(table: WordTable) -> int | None:
    """Return the column named `count`, or else the only usable one with a name such as `frequency`."""
    count_index = table.find_column_index("count")
    if count_index is not None:
        return count_index

    # In an experiment's table, `frequency` may be "high" or "low", or 0 for every nonce word.
    candidates = []
    for index in table.find_columns_by_role(ColumnRole.COUNT):
        is_numeric = table.column_types[index] == CellType.NUMERIC
        if is_numeric and any(cell.strip("0.,") for cell in table.sheet.columns[index]):
            candidates.append(index)
    return candidates[0] if len(candidates) == 1 else None


def _find_count_column_without_header(table: WordTable, word_index: int) -> int | None:
    """Return the column after the words, unless it is a gloss or a label such as TRUE.

    Text in that column is a gloss only if the words are certainly transcriptions. Otherwise it is returned
    and fails to parse as counts, which alerts a user whose first column has spellings.
    """
    count_index = word_index + 1
    if count_index == len(table.sheet.columns):
        return None

    distinct_cells = set(table.sheet.columns[count_index])
    has_numbers = any(cell[:1].isdigit() or is_number(cell) for cell in distinct_cells)
    is_glossed_transcription = table.column_types[0] >= CellType.PHONETIC and "" not in distinct_cells
    is_label = is_label_column(table.sheet.columns[count_index])
    if not has_numbers and (word_index > 0 or is_glossed_transcription or is_label):
        return None
    return count_index


def _parse_counts(cells: Sequence[str], sheet: Sheet) -> np.ndarray:
    counts = parse_numbers(cells, sheet, "count", may_have_thousands=True)
    invalid_rows = np.flatnonzero(np.isnan(counts) | (counts < 0))
    if len(invalid_rows):
        row = invalid_rows[0]
        raise sheet.build_error(f"the count '{cells[row]}' must be a number, 0 or more", row)
    return counts


def _reject_split_counts(table: WordTable, count_index: int, is_requested: bool) -> None:
    """Raise an error if digits in the next, unnamed column may belong to the count: an unquoted 1,200."""
    sheet = table.sheet
    next_cells = sheet.columns[count_index + 1]
    row = next((row for row, cell in enumerate(next_cells) if cell.isdecimal()), None)
    if row is None:
        return

    count_text = sheet.columns[count_index][row]
    if "" in next_cells:
        shorter_line = sheet.format_lines([sheet.line_numbers[next_cells.index("")]])
        hint = "write numbers with no thousands separator" if count_text else "a tab or comma seems doubled"
        message = f"it has more cells than {shorter_line}, so its count is unclear"
        raise sheet.build_error(message, row, hint=hint)
    if sheet.delimiter == "," and not table.column_names and not is_requested:
        raise sheet.build_error(f"the count could be {count_text} or '{count_text},{next_cells[row]}'", row)

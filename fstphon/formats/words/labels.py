"""Detect a column that labels words as well-formed or ill-formed, so that no ill-formed word is learned."""

import re
from collections.abc import Sequence

import numpy as np

from fstphon.formats.sheet.numbers import MISSING_VALUE_MARKERS
from fstphon.formats.words.columns import WordTable

# Each maps a negative label to its positive one. These are about well-formedness under any column name.
_WELL_FORMEDNESS_LABELS = {
    "ungrammatical": "grammatical",
    "illformed": "wellformed",
    "illegal": "legal",
    "illicit": "licit",
    "unacceptable": "acceptable",
    "unattested": "attested",
    "nonword": "word",
    "pseudoword": "word",
}
# These may describe anything, such as whether a word is a loan, so the column's name decides.
_BOOLEAN_LABELS = {
    "false": "true",
    "no": "yes",
    "0": "1",
    "bad": "good",
    "negative": "positive",
    "invalid": "valid",
    "reject": "accept",
}
_ALL_LABELS = _WELL_FORMEDNESS_LABELS | _BOOLEAN_LABELS
_LABEL_VOCABULARY = {*_ALL_LABELS, *_ALL_LABELS.values()}
# A whole normalized column name: "label", "is_grammatical", "Well-formed".
_LABEL_NAME_REGEX = re.compile(
    r"label|judge?ment|isword|(is)?(grammatical(ity)?|wellformed(ness)?|acceptable|legal|licit|attested|valid)"
)
_SEPARATOR_REGEX = re.compile(r"[-_. ]")
# Nearly every other column is ruled out by this many cells, which avoids a pass over a long list.
_PRECHECK_ROW_COUNT = 20


def is_label_column(cells: Sequence[str]) -> bool:
    """Return whether every cell that is not missing, and at least one, is a label such as TRUE."""
    if not all(map(_is_label_or_missing, cells[:_PRECHECK_ROW_COUNT])):
        return False
    labels = {cell for cell in set(cells) if cell.casefold() not in MISSING_VALUE_MARKERS}
    return bool(labels) and all(map(_is_label_or_missing, labels))


def reject_ill_formed_rows(table: WordTable, word_index: int, counts: np.ndarray) -> None:
    """Raise an error if a row with a positive count is labeled as ill-formed.

    Args:
        table: A list of words to learn from.
        word_index: The index of the column of words.
        counts: Shape (rows,). The count of each row.
    """
    for index, cells in enumerate(table.sheet.columns):
        if index == word_index or not is_label_column(cells):
            continue
        negative_labels = _select_negative_labels(table.get_column_name(index))
        negative_cells = {cell for cell in set(cells) if _normalize_label(cell) in negative_labels}
        rows = (row for row, cell in enumerate(cells) if cell in negative_cells and counts[row])
        row = next(rows, None) if negative_cells else None
        if row is not None:
            raise table.sheet.build_error(
                f"column {table.format_column_label(index)} is a label, and '{cells[row]}' marks this word "
                "as ill-formed, but a corpus has only well-formed words",
                row,
                hint=f"remove the rows labeled '{cells[row]}'",
            )


def _select_negative_labels(column_name: str) -> set[str]:
    """Return the labels that mean ill-formed in a column with this name, which may be empty."""
    if not column_name:
        return set(_ALL_LABELS) - {"0"}  # An unnamed number may be a probability or a stress level.
    if _LABEL_NAME_REGEX.fullmatch(_normalize_label(column_name)):
        return set(_ALL_LABELS)
    return set(_WELL_FORMEDNESS_LABELS)


def _is_label_or_missing(cell: str) -> bool:
    return cell.casefold() in MISSING_VALUE_MARKERS or _normalize_label(cell) in _LABEL_VOCABULARY


def _normalize_label(text: str) -> str:
    return _SEPARATOR_REGEX.sub("", text.casefold())

"""Parse text cells as numbers, with either a point or a comma as the decimal mark.

`is_number` tests one cell. `parse_numbers` converts a column that must be numeric. `infer_numeric_column`
converts a column only if no information is lost.
"""

import re
from collections.abc import Sequence

import numpy as np

from fstphon.constraints.base_parser import MINUS_SIGNS
from fstphon.core.errors import FstphonError
from fstphon.core.table import VerbatimNumberColumn
from fstphon.formats.sheet.cells import Sheet

MISSING_VALUE_MARKERS = {"", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "?"}
_DECIMAL_MARKS = ".,"
_TO_ASCII_MINUS = str.maketrans(dict.fromkeys(MINUS_SIGNS, "-"))


def _compile_number_regex(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    return re.compile(
        rf"""
        [-+]?
        (?=\{decimal_mark}?[0-9])                                 # At least one digit follows.
        ( [0-9]*                                                  # 1200
        | [1-9][0-9]{{0,2}} ([{thousands_mark}\s'’][0-9]{{3}})+   # 1,200 or 1 200 or 1'200
        )
        (\{decimal_mark}[0-9]*)?                                  # .5
        ([eE][-+]?[0-9]+)?                                        # e-3
        """,
        re.VERBOSE,
    )


# Each of these has one regular expression for each decimal mark. The examples use a point.
# Any number: "-1,200.5", ".5", "1e-3".
_NUMBER_REGEXES = {".": _compile_number_regex(".", ","), ",": _compile_number_regex(",", ".")}
# A thousands separator within a number: the comma in "1,200.5".
_THOUSANDS_SEPARATOR_REGEXES = {mark: re.compile(rf"[^-+0-9eE{mark}]") for mark in _DECIMAL_MARKS}
# An empty cell, or a number with no leading zero or exponent and at most 15 integer digits: "-12.5".
_CANONICAL_NUMBER_REGEXES = {
    mark: re.compile(rf"(-?(0|[1-9][0-9]{{0,14}})(\{mark}[0-9]+)?)?") for mark in _DECIMAL_MARKS
}


def is_number(text: str) -> bool:
    """Return whether `text` is a finite number under either decimal mark."""
    return any(_parse_number(text, mark) is not None for mark in _DECIMAL_MARKS)


def infer_numeric_column(cells: Sequence[str], sheet: Sheet) -> Sequence[str] | VerbatimNumberColumn:
    """Return a column of `sheet` as numbers if that loses no information, and otherwise unchanged.

    Codes such as 007, 1e5, or 1.10 in a column with 1.9, remain text.
    """
    decimal_mark = _get_default_decimal_mark(sheet)
    if not any(cells) or not all(map(_CANONICAL_NUMBER_REGEXES[decimal_mark].fullmatch, cells)):
        return cells
    if _has_significant_trailing_zeros(cells, decimal_mark):
        return cells
    return VerbatimNumberColumn(cells)


def parse_numbers(
    cells: Sequence[str], sheet: Sheet, value_name: str, may_have_thousands: bool = False
) -> np.ndarray:
    """Parse a column of numbers, inferring one decimal mark from all its cells.

    Args:
        cells: One cell for each row of `sheet`.
        sheet: The source of the cells. It supplies the default decimal mark and the locations of errors.
        value_name: What a value is called in messages, such as "count".
        may_have_thousands: Whether values can be large, as counts can. "1.200" is then ambiguous even if
            the point is the default decimal mark.

    Returns:
        Floats of shape (rows,), with NaN for a missing value.

    Raises:
        FstphonError: A cell is not a number, or the decimal mark is inconsistent or ambiguous.
    """

    def build_error(text: str, problem: str, hint: str = "") -> FstphonError:
        return sheet.build_error(f"the {value_name} '{text}' {problem}", cells.index(text), hint=hint)

    texts = [text for text in dict.fromkeys(cells) if text.casefold() not in MISSING_VALUE_MARKERS]
    values_by_mark: dict[str, dict[str, float | None]] = {}
    for mark in _DECIMAL_MARKS:
        values_by_mark[mark] = {text: _parse_number(text, mark) for text in texts}
    valid_marks = [mark for mark, values in values_by_mark.items() if None not in values.values()]

    if not valid_marks:
        for text in texts:
            if not is_number(text):
                raise build_error(text, "is not a number")
        comma_text = next(text for text in texts if values_by_mark["."][text] is None)
        raise build_error(comma_text, "has a different decimal mark from others")

    if len(valid_marks) == 1:
        decimal_mark = valid_marks[0]
    else:
        decimal_mark = _get_default_decimal_mark(sheet)
        for text in texts:
            point_value = values_by_mark["."][text]
            comma_value = values_by_mark[","][text]
            if point_value != comma_value and not _can_assume_default_mark(text, sheet, may_have_thousands):
                raise build_error(
                    text,
                    f"is ambiguous: it could be {point_value:g} or {comma_value:g}",
                    hint="write thousands with no separator, or one fraction with more than three decimals",
                )

    values = values_by_mark[decimal_mark]
    return np.array([values.get(cell, np.nan) for cell in cells], float)


def _parse_number(text: str, decimal_mark: str) -> float | None:
    """Return the value of `text`, or None if it is not a finite number under `decimal_mark`."""
    text = text.translate(_TO_ASCII_MINUS)
    if not _NUMBER_REGEXES[decimal_mark].fullmatch(text):
        return None
    value = float(_THOUSANDS_SEPARATOR_REGEXES[decimal_mark].sub("", text).replace(",", "."))
    return value if np.isfinite(value) else None


def _get_default_decimal_mark(sheet: Sheet) -> str:
    """Return a comma for semicolon-separated files, which spreadsheets write in decimal-comma locales."""
    return "," if sheet.delimiter == ";" else "."


def _can_assume_default_mark(text: str, sheet: Sheet, may_have_thousands: bool) -> bool:
    """Return whether the mark in a number such as "1.200" can be read as the default decimal mark."""
    if _get_default_decimal_mark(sheet) not in text:
        return False
    # A typed number has no thousands separator. It has no trailing zero either, so "1.200" was a text cell.
    is_typed_number = sheet.has_typed_numbers and not text.endswith("0")
    return is_typed_number or not may_have_thousands


def _has_significant_trailing_zeros(cells: Sequence[str], decimal_mark: str) -> bool:
    """Return whether trailing decimal zeros carry information, as in the item codes 1.9 and 1.10.

    They are only formatting if all fractions have the same length and no two cells have the same value.
    """
    if not any(decimal_mark in cell and cell.endswith("0") for cell in cells):
        return False
    texts = set(cells) - {""}
    fractions = {text.partition(decimal_mark)[2] for text in texts} - {"", "0"}
    if any(fraction.endswith("0") for fraction in fractions) and len(set(map(len, fractions))) > 1:
        return True
    values = {float(text.replace(",", ".")) for text in texts}
    return len(values) < len(texts)

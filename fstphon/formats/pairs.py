"""Read the inputs of OCP-Place studies.

`convert_pairs_to_words` turns a table of segment-pair counts into a word list. `read_harmonic_weights`
reads the weights of a Harmonic Grammar.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fstphon.core.errors import FstphonError, log
from fstphon.formats.sheet import Sheet, TableSource, read_sheet
from fstphon.formats.sheet.numbers import is_number, parse_numbers
from fstphon.formats.words.columns import ColumnRole, detect_column_role

_WEIGHT_LIMIT = 1e9


class _PairCount(NamedTuple):
    line_number: int
    first_segment: str
    second_segment: str
    count_text: str


def convert_pairs_to_words(sheet: Sheet) -> Sheet | None:
    """Convert a table of segment pairs to a list of two-segment words with counts.

    The table either has the columns `first`, `second` and optionally `count`, or is a matrix of counts with
    first segments down the side and second segments across the top.

    Returns:
        A sheet with the columns `word` and `count`, or None if `sheet` has neither layout.
    """
    header_index = sheet.find_header_row("second")
    if header_index is not None and sheet.find_header_row("first") == header_index:
        pairs = _parse_pair_list(sheet, header_index)
    elif _is_count_matrix(sheet):
        pairs = _parse_count_matrix(sheet)
    else:
        return None

    rows = [["word", "count"]]
    line_numbers = [1]
    for pair in pairs:
        word = f"{pair.first_segment} {pair.second_segment}"
        if len(word.split()) != 2:
            raise FstphonError(
                "a pair needs two segments", location=sheet.format_line_location(pair.line_number)
            )
        rows.append([word, pair.count_text])
        line_numbers.append(pair.line_number)

    word_sheet = Sheet.from_rows(f"the pairs in {sheet.name}", rows, sheet.delimiter)
    return replace(word_sheet, line_numbers=np.array(line_numbers), has_typed_numbers=sheet.has_typed_numbers)


def read_harmonic_weights(source: TableSource) -> dict[str, float]:
    """Read a table with a constraint name and a non-negative weight in each row, and an optional header."""
    sheet = read_sheet(source, "the Harmonic Grammar weights")
    header_index = sheet.find_header_row("weight")
    if header_index is not None:
        sheet = sheet.select_rows_below(header_index, map(_is_data_row, sheet.leading_rows))
    extra_number_mask = map(is_number, sheet.get_column(2))
    sheet.reject_rows(extra_number_mask, "expected a name and one weight, and there are more numbers")

    weights = parse_numbers(sheet.get_column(1), sheet, "weight").tolist()
    weight_by_name = {}
    for row, (name, weight) in enumerate(zip(sheet.get_column(0), weights)):
        if name in weight_by_name or not 0 <= weight < _WEIGHT_LIMIT:
            raise sheet.build_error(f"'{name}' needs one weight, 0 or more", row)
        weight_by_name[name] = weight
    return weight_by_name


def _parse_pair_list(sheet: Sheet, header_index: int) -> list[_PairCount]:
    column_names = [
        "count" if detect_column_role(name) is ColumnRole.COUNT else name.casefold()
        for name in sheet.leading_rows[header_index]
    ]
    body = sheet.select_rows_below(header_index, map(_is_data_row, sheet.leading_rows))
    body.reject_extra_cells(column_names)

    unused_names = [name for name in column_names if name not in ("first", "second", "count", "")]
    if unused_names:
        log.warning(f"{sheet.name}: these columns are not used: {', '.join(unused_names)}.")
    if column_names.count("count") > 1:
        raise sheet.build_error("more than one column could be the counts", header_index)

    if "count" in column_names:
        counts = body.get_column(column_names.index("count"))
    elif len(column_names) == 2:
        counts = ["1"] * len(body)
    else:
        raise sheet.build_error("a table of pairs needs a 'count' column", header_index)

    first_segments = body.get_column(column_names.index("first"))
    second_segments = body.get_column(column_names.index("second"))
    return list(map(_PairCount, body.line_numbers, first_segments, second_segments, counts))


def _is_count_matrix(sheet: Sheet) -> bool:
    """Return whether the top left cell is empty, and the second row has only numbers after its label."""
    if len(sheet) <= 2:
        return False
    header, first_row = sheet.leading_rows[:2]
    return not header[0] and all(is_number(cell) for cell in first_row[1:] if cell)


def _parse_count_matrix(sheet: Sheet) -> list[_PairCount]:
    header = sheet.rows[0]
    body = sheet.select_rows_below(0)
    too_long_mask = (len(row) > len(header) for row in body.rows)
    body.reject_rows(too_long_mask, "the row has more counts than the header has segments")

    pairs = []
    for line_number, (first_segment, *counts) in zip(body.line_numbers, body.rows):
        for second_segment, count in zip(header[1:], counts):
            if count:
                pairs.append(_PairCount(line_number, first_segment, second_segment, count))
    return pairs


def _is_data_row(row: list[str]) -> bool:
    return any(map(is_number, row[1:]))

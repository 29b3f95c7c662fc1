"""Read and write feature charts, which give each segment a value (+, - or 0) for each feature.

`read_chart` returns a validated `FeatureChart`. `read_raw_chart` defers validation, so that a universal
chart can first be trimmed to a corpus. `build_chart_table` is the inverse of `read_chart`.
`build_chart_layout` aligns a sheet's cells, for both the reader and the app's chart editor.
`read_spelling_map` reads the correspondences between the symbols of different charts.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fstphon.constraints.base_parser import BOUNDARY_FEATURES, MINUS_SIGNS
from fstphon.core import limits
from fstphon.core.errors import FstphonError, LimitError, add_error_context, log, require
from fstphon.core.messages import Location, Parameter
from fstphon.core.table import Table
from fstphon.formats.sheet import HEADER_SEARCH_ROWS, Sheet, TableSource, read_sheet
from fstphon.phonology.chart import FeatureChart, remove_whitespace
from fstphon.phonology.tokenizer import BOUNDARY_SYMBOLS

# This column is not a feature. It marks a saved chart as one that fstphon built from transcriptions.
BUILT_MARKER_COLUMN = "built_by_fstphon"

_FEATURE_VALUE_BY_CELL = {"+": "+", "0": "0", "": "0", "?": "0"} | dict.fromkeys(MINUS_SIGNS, "-")
# The cells that show a row or column to have feature values. "?" is also a note, or a glottal stop.
_UNAMBIGUOUS_VALUE_CELLS = _FEATURE_VALUE_BY_CELL.keys() - {"", "?"}
# A cell that is meant as a feature value, possibly in an unsupported notation: "x", "+,-", "1.0", "yes".
_INTENDED_VALUE_REGEX = re.compile(r".?|[-+0,]+|[-+]?[01](\.0)?|yes|no|true|false|plus|minus", re.IGNORECASE)
# Segment symbols are typically at most this long, and feature names are longer.
_MAX_TYPICAL_SEGMENT_LENGTH = 2
_TRIM_HINT = Parameter("min_segment_count", 1) + " keeps only the segments that the corpus has"


@dataclass(frozen=True)
class ChartLayout:
    """Every cell of a chart's sheet, aligned so that `rows[i][j]` is under `header[j]`. None is validated.

    Attributes:
        title_rows: The rows above the header.
        header: The corner cell, which is empty if the source omits it, and then the column labels.
        rows: Each row's label and then its values. Only an invalid row differs from `header` in length.
        body: The source of `rows`, which locates their errors.
    """

    title_rows: list[list[str]]
    header: list[str]
    rows: list[list[str]]
    body: Sheet


@dataclass(frozen=True)
class RawChart:
    """A parsed chart that is not yet validated. It may exceed the limits or have errors in unused rows.

    Attributes:
        name: The name of the source in messages.
        segments: The segment symbols.
        features: The feature names.
        values: For each segment, a string with one of "+", "-" or "0" for each feature.
        segment_errors: The message for each segment whose row is invalid.
        is_generated: Whether the chart has `BUILT_MARKER_COLUMN`.
        sample_words: Words of the corpus, if there is one.
    """

    name: str
    segments: tuple[str, ...]
    features: tuple[str, ...]
    values: tuple[str, ...]
    segment_errors: dict[str, str]
    is_generated: bool
    sample_words: Sequence[str] = ()

    def select_segments(self, segments: Sequence[str]) -> FeatureChart:
        """Validate the rows of `segments` and return them, in that order, as a chart."""
        is_trimmed = len(segments) != len(self.segments)
        if len(segments) > limits.MAX_SEGMENTS:
            raise LimitError(
                f"the chart has {len(segments):,} segments and the limit is {limits.MAX_SEGMENTS}",
                hint="raise " + Parameter("min_segment_count") if is_trimmed else _TRIM_HINT,
                location=Location(self.name),
            )
        for segment in segments:
            if segment in self.segment_errors:
                is_unused = self.sample_words and not any(segment in word for word in self.sample_words)
                hint = (
                    "If the segment is not needed, " + _TRIM_HINT + "."
                    if is_unused and not is_trimmed
                    else ""
                )
                raise FstphonError(self.segment_errors[segment] + ".", hint=hint)

        values_by_segment = dict(zip(self.segments, self.values))
        values = tuple(values_by_segment[segment] for segment in segments)
        with add_error_context(Location(self.name)):
            return FeatureChart(tuple(segments), self.features, values, self.is_generated)


def read_chart(source: "TableSource | FeatureChart", sample_words: Sequence[str] = ()) -> FeatureChart:
    """Read and validate a whole chart. The arguments are those of `read_raw_chart`."""
    chart = read_raw_chart(source, sample_words)
    return chart if isinstance(chart, FeatureChart) else chart.select_segments(chart.segments)


def read_raw_chart(
    source: "TableSource | FeatureChart", sample_words: Sequence[str] = ()
) -> FeatureChart | RawChart:
    """Read a chart with segments down the side and features across the top, or the transpose.

    Args:
        source: A table. A `FeatureChart` is returned unchanged.
        sample_words: Words of the corpus, if there is one. They show which axis has the segments.
    """
    if isinstance(source, FeatureChart):
        return source

    sheet = read_sheet(source, "the chart")
    layout = build_chart_layout(sheet, find_chart_header(sheet))
    body = layout.body
    header = layout.header[1:]
    rows = [_parse_row(layout, index) for index in range(len(body))]

    column_labels = [label for label in header if label]
    row_labels = list(body.get_column(0))
    require(column_labels, "the chart has no feature names")
    if _is_transposed(column_labels, row_labels, sample_words):
        locations = [Location(sheet.name)] * len(column_labels)
        chart = _build_raw_chart(sheet.name, column_labels, row_labels, list(zip(*rows)), locations)
    else:
        locations = [body.format_location(index) for index in range(len(body))]
        chart = _build_raw_chart(sheet.name, row_labels, column_labels, rows, locations)
    return replace(chart, sample_words=sample_words)


def build_chart_layout(sheet: Sheet, header_index: int) -> ChartLayout:
    """Align the cells of `sheet` under the row at `header_index`, with the row labels in the first column."""
    title_rows = sheet.rows[:header_index]
    sheet = _move_row_labels_first(sheet, header_index)
    body = sheet.select_rows_below(header_index)
    header = _add_corner_cell(sheet.rows[header_index], body)
    allow_short_rows = _has_blank_zeros(body, header[1:])
    rows = [_align_row(body, index, len(header), allow_short_rows) for index in range(len(body))]
    return ChartLayout(title_rows, header, rows, body)


def build_chart_table(chart: FeatureChart) -> Table:
    """Return `chart` as a table that `read_chart` can read back."""
    columns = {"": list(chart.segments)}
    for index, feature in enumerate(chart.features):
        columns[feature] = [values[index] for values in chart.values]
    if chart.is_generated:
        columns[BUILT_MARKER_COLUMN] = ["0"] * len(chart)
    return Table(columns)


def read_spelling_map(source: TableSource) -> list[list[str]]:
    """Read a table in which each row lists equivalent spellings of one segment or feature."""
    sheet = read_sheet(source, "the map", skip_comments=True)
    spelling_groups = []
    for index, row in enumerate(sheet.rows):
        spellings = row[0].split() if len(row) == 1 else list(row)
        if spellings[0].startswith("#"):  # `skip_comments` applies only to text files.
            continue
        if sum(map(bool, spellings)) < 2:
            message = "expected two or more spellings of one segment or feature, such as 'SH ʃ'"
            raise sheet.build_error(message, index)
        spelling_groups.append(spellings)
    return spelling_groups


def find_chart_header(sheet: Sheet) -> int:
    """Return the index of the last row with several cells above the first row of feature values."""
    for index in range(1, min(len(sheet), HEADER_SEARCH_ROWS + 1)):
        if not _UNAMBIGUOUS_VALUE_CELLS.isdisjoint(sheet.rows[index][1:]):
            candidate_indices = [i for i in range(index) if len(sheet.rows[i]) > 1]
            return max(candidate_indices, default=index - 1)
    raise sheet.build_error(
        "this is not a feature chart, which has feature names across the top, segments down the side, "
        "and +, - or 0 in cells that are separated by tabs or commas",
        row=0,
    )


def _move_row_labels_first(sheet: Sheet, header_index: int) -> Sheet:
    """If the first column has feature values, put the column of row labels before it."""
    body_columns = [column[header_index + 1 :] for column in sheet.columns]
    text_indices = [i for i, cells in enumerate(body_columns) if set(cells) - _FEATURE_VALUE_BY_CELL.keys()]
    if not text_indices or 0 in text_indices:
        return sheet

    def rank_column(index: int) -> tuple[int, int]:
        """Labels are distinct, and shorter than notes."""
        cells = body_columns[index]
        return -len(set(cells) - {""}), sum(map(len, cells))

    columns = list(sheet.columns)
    columns.insert(0, columns.pop(min(text_indices, key=rank_column)))
    return sheet.replace_columns(columns)


def _add_corner_cell(header: list[str], body: Sheet) -> list[str]:
    """Return `header` with a cell above the row labels. R omits it, making the rows one cell longer."""
    longer_row_count = sum(len(row) == len(header) + 1 for row in body.rows)
    if header[0] and longer_row_count > len(body) / 2:
        return ["", *header]
    return header


def _has_blank_zeros(body: Sheet, header: list[str]) -> bool:
    """Return whether the chart writes 0 as an empty cell, which an editor may trim from the end of a row."""
    cells: set[str] = set()
    for row in body.rows:
        cells.update(cell for label, cell in zip(header, row[1:]) if label)
    return "" in cells and "0" not in cells


def _align_row(body: Sheet, index: int, header_width: int, allow_short_rows: bool) -> list[str]:
    """Return a row's label and values, padded to `header_width` cells unless the row lacks values."""
    row_label, *cells = body.rows[index]

    # If only the non-empty cells match the header in number, a stray empty cell has shifted the others.
    nonempty_cells = [cell for cell in cells if cell]
    if len(nonempty_cells) == header_width - 1:
        cells = nonempty_cells

    row = [row_label, *cells]
    if allow_short_rows or body.row_widths[index] >= header_width:
        row += [""] * (header_width - len(row))
    return row


def _parse_row(layout: ChartLayout, index: int) -> list[str]:
    """Return the cells of a row in the labeled columns, without the row's own label."""
    body = layout.body
    header = layout.header[1:]
    row_label, *cells = layout.rows[index]
    if not row_label:
        raise body.build_error("the row has values but no name", index)
    if len(cells) != len(header):
        message = f"'{row_label}' has {len(cells)} values, but the header has {len(header)} names"
        raise body.build_error(message, index)
    if any(cell and not label for label, cell in zip(header, cells)):
        raise body.build_error(f"'{row_label}' has a value in a column that has no name", index)
    return [cell for label, cell in zip(header, cells) if label]


def _is_transposed(column_labels: list[str], row_labels: list[str], sample_words: Sequence[str]) -> bool:
    """Return whether the segments are the column labels, judging by the words or else by label length."""
    text = "\n".join(sample_words)
    attested_symbols = set(text.split())
    is_space_separated = sum(" " in word for word in sample_words) > len(sample_words) / 2
    if not is_space_separated:
        attested_symbols.update(text)  # Single characters are the only evidence of the segments.

    column_match_count = sum(label in attested_symbols for label in column_labels)
    row_match_count = sum(label in attested_symbols for label in row_labels)
    if column_match_count != row_match_count:
        return column_match_count > row_match_count
    column_label_length = np.median([len(label) for label in column_labels])
    row_label_length = np.median([len(label) for label in row_labels])
    return bool(column_label_length <= _MAX_TYPICAL_SEGMENT_LENGTH < row_label_length)


def _build_raw_chart(
    name: str,
    segments: list[str],
    column_names: list[str],
    rows: Sequence[Sequence[str]],
    locations: list[Location],
) -> RawChart:
    """Build a chart from one row and location for each segment, dropping boundary rows and non-features."""
    segment_rows = [row for segment, row in zip(segments, rows) if segment not in BOUNDARY_SYMBOLS]
    feature_indices = _find_feature_columns(name, column_names, segment_rows)

    values_by_segment: dict[str, str] = {}
    segment_errors: dict[str, str] = {}  # Only the first error of each segment.
    for segment, row, location in zip(segments, rows, locations):
        if segment in BOUNDARY_SYMBOLS:
            _validate_boundary_row(segment, row, segment_rows, location)
            continue
        if segment in values_by_segment:
            segment_errors.setdefault(segment, location + f": the segment '{segment}' is listed twice")
        for i in feature_indices:
            if row[i] not in _FEATURE_VALUE_BY_CELL:
                message = f"'{segment}' has the value '{row[i]}' for '{column_names[i]}'; use +, - or 0"
                segment_errors.setdefault(segment, location + f": {message}")
        values_by_segment[segment] = "".join(_FEATURE_VALUE_BY_CELL.get(row[i], "0") for i in feature_indices)

    return RawChart(
        name=name,
        segments=tuple(values_by_segment),
        features=tuple(column_names[i] for i in feature_indices),
        values=tuple(values_by_segment.values()),
        segment_errors=segment_errors,
        is_generated=BUILT_MARKER_COLUMN in column_names,
    )


def _find_feature_columns(
    chart_name: str, column_names: list[str], segment_rows: list[Sequence[str]]
) -> list[int]:
    """Return the indices of the columns other than notes, `BUILT_MARKER_COLUMN` and a boundary feature."""
    feature_indices = []
    for index, column_name in enumerate(column_names):
        cells = {row[index] for row in segment_rows}
        if is_note_column(cells):
            log.warning(f"{chart_name}: skipped '{column_name}', which has text and no + or -.")
            continue
        has_boundary_name = remove_whitespace(column_name).casefold() in BOUNDARY_FEATURES
        is_boundary_feature = has_boundary_name and "+" not in cells
        if column_name != BUILT_MARKER_COLUMN and not is_boundary_feature:
            feature_indices.append(index)
    return feature_indices


def is_note_column(cells: set[str]) -> bool:
    """Return whether a column is free text. A column of x, 1 or yes is a feature with invalid values."""
    has_feature_value = not _UNAMBIGUOUS_VALUE_CELLS.isdisjoint(cells)
    return not has_feature_value and not all(map(_INTENDED_VALUE_REGEX.fullmatch, cells))


def _validate_boundary_row(
    symbol: str, row: Sequence[str], segment_rows: list[Sequence[str]], location: Location
) -> None:
    """Reject a segment written as a boundary. A real boundary has no +, or a + that no segment shares."""
    plus_indices = [index for index, cell in enumerate(row) if cell == "+"]
    is_shared = [any(other_row[index] == "+" for other_row in segment_rows) for index in plus_indices]
    if plus_indices and all(is_shared):
        raise FstphonError(
            f"'{symbol}' is reserved for the word boundary, but has the features of a segment",
            hint="give that segment another symbol, in the words too",
            location=location,
        )

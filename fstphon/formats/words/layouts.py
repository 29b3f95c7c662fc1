r"""Convert the supported layouts of word lists to a `WordTable`. The entry point is `build_word_table`.

A table with a header is used as it is. Without one, three layouts are rearranged into columns:

- one segment in each cell: `k\ta\tt`;
- dictionary entries, as in cmudict and the dictionaries of forced aligners: `cat 0.9 K AE1 T # comment`;
- columns separated by spaces, below a header that is too: `word count`.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from fstphon.formats.read_options import ReadOptions
from fstphon.formats.sheet import Sheet
from fstphon.formats.words.columns import NO_COLUMN, WordTable, detect_column_role
from fstphon.formats.words.headers import split_header
from fstphon.formats.words.python_layouts import arrange_python_data
from fstphon.formats.words.type_detection import (
    MAX_SAMPLE_SIZE,
    CellType,
    compute_proportion,
    detect_column_type,
    has_comparable_length,
)
from fstphon.phonology.ipa.transcription import is_single_segment

# At least this proportion of the lines of a dictionary have text after the headword.
_MIN_TRANSCRIBED_PROPORTION = 0.9

# A dictionary entry: "blick(2) 0.5 B L IY1 K # made up".
_ENTRY_REGEX = re.compile(
    r"""
    ( [^\t]*(?=\t) | \S+ ) \s*        # The headword, up to the first tab or else the first space.
    ( (?: [01](?:\.[0-9]+)? \s+ )* )  # An aligner's probabilities.
    ( .*? )                           # The transcription.
    (?: \s+ \# \s* (.*) )?            # A comment.
    """,
    re.VERBOSE | re.DOTALL,
)
# The first token of a comment line in a dictionary: ";;;" or "#". The cmudict headword "#SIGN" is not one.
_COMMENT_MARKER_REGEX = re.compile(";;;|#$")
# A token that does not start with a digit, and so is not a count: "AE1", but not "12".
_NON_NUMERIC_TOKEN_REGEX = re.compile(r"\D\S*")


class _EntryColumns(NamedTuple):
    """The groups of `_ENTRY_REGEX`, each with one string for each line."""

    headwords: Sequence[str]
    probabilities: Sequence[str]
    transcriptions: Sequence[str]
    comments: Sequence[str]


def build_word_table(sheet: Sheet, known_segments: Collection[str], read_options: ReadOptions) -> WordTable:
    """Return the data rows of `sheet`, arranged so that each word is one cell, with their column names."""
    arranged_sheet = arrange_python_data(sheet, known_segments, read_options)
    if arranged_sheet.first_source_column is None and sheet.first_source_column is not None:
        return WordTable(arranged_sheet, [], known_segments)  # Each row was the segments of one word.
    sheet = arranged_sheet

    requested_columns = (read_options.word_column, read_options.count_column)
    requested_names = {str(column).casefold() for column in requested_columns if column} - {NO_COLUMN}
    column_names, body = split_header(sheet, known_segments, requested_names)
    if column_names:
        return WordTable(body, column_names, known_segments)

    if _has_one_segment_per_cell(body, known_segments):
        body = body.replace_columns([[" ".join(row) for row in body.rows]])
    elif _has_dictionary_entries(body, known_segments):
        body = _split_dictionary_entries(body)
    elif _has_space_separated_columns(body):
        columns = zip(*map(str.split, body.columns[0]))
        return build_word_table(body.replace_columns(list(map(list, columns))), known_segments, read_options)
    return WordTable(body, [], known_segments)


def _has_one_segment_per_cell(sheet: Sheet, known_segments: Collection[str]) -> bool:
    if len(sheet.columns) == 1:
        return False
    return all(not cell or cell in known_segments for cell in chain.from_iterable(sheet.columns))


def _has_space_separated_columns(sheet: Sheet) -> bool:
    """Return whether the first line has a column name, and all lines have as many space-separated fields."""
    if len(sheet.columns) > 1:
        return False
    lines = sheet.columns[0]
    header = lines[0].split()
    if len(header) < 2 or not any(map(detect_column_role, header)):
        return False
    return all(len(line.split()) == len(header) for line in lines)


def _has_dictionary_entries(sheet: Sheet, known_segments: Collection[str]) -> bool:
    """Return whether each line has a headword and then its transcription, but not in aligned columns."""
    has_several_columns = len(sheet.columns) > 1
    if has_several_columns and all(sheet.columns[-1]):
        return False

    step = len(sheet) // MAX_SAMPLE_SIZE + 1
    sample = _parse_entries(column[::step] for column in sheet.columns)
    if compute_proportion(sample.transcriptions) < _MIN_TRANSCRIBED_PROPORTION:
        return False
    # In an ordinary list of spaced words, the supposed headword is just the first segment.
    is_segment = [headword in known_segments or is_single_segment(headword) for headword in sample.headwords]
    if compute_proportion(is_segment) > 0.5:
        return False

    # Such a line is no evidence for a dictionary, since the rest of any spaced word is a transcription too.
    is_evidence = [not flag for flag in is_segment]
    transcriptions = _replace_tabs(compress(sample.transcriptions, is_evidence))
    transcription_type = detect_column_type(transcriptions, known_segments)
    headword_type = detect_column_type(list(compress(sample.headwords, is_evidence)), known_segments)
    if transcription_type < CellType.PHONETIC or transcription_type <= headword_type:
        return False

    # A tab within a transcription must separate segments, and not precede a label or a count.
    tab_separated_cells = _collect_tab_separated_cells(sheet) if has_several_columns else set()
    if not tab_separated_cells:
        return True
    are_segments = all(
        cell in known_segments or (is_single_segment(cell) and _NON_NUMERIC_TOKEN_REGEX.fullmatch(cell))
        for cell in tab_separated_cells
    )
    return are_segments and has_comparable_length(sample.transcriptions, sample.headwords)


def _collect_tab_separated_cells(sheet: Sheet) -> set[str]:
    """Return the distinct cells of all the transcriptions that span several cells."""
    cells: set[str] = set()
    for transcription in _parse_entries(sheet.columns).transcriptions:
        if "\t" in transcription:
            cells.update(transcription.split("\t"))
    return cells


def _split_dictionary_entries(sheet: Sheet) -> Sheet:
    """Return a column for each part of an entry that is in use, without the comment lines."""
    entries = _parse_entries(sheet.columns)
    columns = [entries.headwords]
    if any(entries.probabilities):
        columns.append([" ".join(text.split()) for text in entries.probabilities])
    columns.append(_replace_tabs(entries.transcriptions))
    if any(entries.comments):
        columns.append(entries.comments)

    entry_mask = np.array([not _COMMENT_MARKER_REGEX.match(headword) for headword in entries.headwords])
    return sheet.replace_columns(columns).select_rows(entry_mask)


def _parse_entries(columns: Iterable[Sequence[str]]) -> _EntryColumns:
    """Rejoin the cells of each row with tabs, and split the resulting lines with `_ENTRY_REGEX`."""
    lines = map(str.rstrip, map("\t".join, zip(*columns)))
    entries = (match.groups("") for match in map(_ENTRY_REGEX.fullmatch, lines) if match)
    return _EntryColumns(*map(list, zip(*entries)))


def _replace_tabs(transcriptions: Iterable[str]) -> list[str]:
    return [transcription.replace("\t", " ") for transcription in transcriptions]

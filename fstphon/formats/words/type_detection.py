"""Classify cells and columns as numbers, text or transcriptions.

The entry points are `detect_cell_type` and `detect_column_type`. Columns are judged from a sample
(`sample_cells`), so the cost does not grow with the length of the list.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from itertools import islice
from math import ceil

import numpy as np

from fstphon.formats.sheet.numbers import MISSING_VALUE_MARKERS, is_number
from fstphon.phonology.ipa.transcription import is_single_segment

# A property of at least this proportion of a column's cells counts as a convention of the whole column.
MIN_COMMON_PROPORTION = 0.2
MAX_SAMPLE_SIZE = 400
# The minimum mean length of transcriptions, relative to that of their spellings.
_MIN_LENGTH_RATIO = 0.65

# Evidence that text is phonetic and not orthographic.
_PHONETIC_TEXT_REGEX = re.compile(
    r"""
      [\u0250-\u02bb\u02c0-\u02ff]  # An IPA letter or modifier, other than the apostrophes: ʃ, ʰ, ː
    | [\u0329-\u032f\u0361]         # An IPA diacritic below a letter, or a tie bar: n̩, t͡s
    | [æðøθβχŋœ]                    # An IPA letter from another Unicode block
    | ^[a-z]+[0-9@{&^][a-z]+$       # A word with a vowel of an ASCII alphabet such as X-SAMPA: k{t
    """,
    re.VERBOSE,
)
# Any character other than a separator or a diacritic: the t and the a of "/tʰ aː/".
_BASE_CHARACTER_REGEX = re.compile(r"[^\s./\u02b0-\u036f]")
# Text between slashes or square brackets: "/kæt/", "[kæt]".
_BRACKETED_TEXT_REGEX = re.compile(r"/.+/|\[.+]")


class CellType(IntEnum):
    """The kind of content in a cell or column, in increasing order of evidence that it is a transcription."""

    EMPTY = 0  # "" or "NA"
    NUMERIC = 1  # "2.5"
    TEXT = 2  # "cat"
    PHONETIC = 3  # "kæt": it has characters that are rare in spelling
    TRANSCRIPTION = 4  # "k æ t", "k.æ.t" or "/kæt/": it is segmented or bracketed


def sample_cells(cells: Sequence[str]) -> list[str]:
    """Return up to `MAX_SAMPLE_SIZE` non-empty cells, evenly spaced unless the column is very sparse."""
    step = len(cells) // MAX_SAMPLE_SIZE + 1
    sample = list(filter(None, cells[::step]))
    return sample or list(islice(filter(None, cells), MAX_SAMPLE_SIZE))


def compute_proportion(values: Iterable[object]) -> float:
    """Return the proportion of `values` that are true, or 0 if there are no values."""
    flags = list(map(bool, values))
    return sum(flags) / max(1, len(flags))


def detect_cell_type(cell: str, known_segments: Collection[str]) -> CellType:
    """Classify one cell. Symbols in `known_segments` count as segments, even `NA` or spaced digits."""
    if cell.casefold() in MISSING_VALUE_MARKERS and cell not in known_segments:
        return CellType.EMPTY

    tokens = cell.split() if " " in cell else cell.strip(".").split(".")
    is_spaced_known_word = " " in cell and all(token in known_segments for token in tokens)
    if is_number(cell) and not is_spaced_known_word:
        return CellType.NUMERIC
    if _has_brackets(cell, known_segments) or _is_segment_sequence(tokens, known_segments):
        return CellType.TRANSCRIPTION
    return CellType.PHONETIC if _PHONETIC_TEXT_REGEX.search(cell) else CellType.TEXT


def detect_column_type(cells: Sequence[str], known_segments: Collection[str]) -> CellType:
    """Return the highest type that `MIN_COMMON_PROPORTION` of a column's non-empty cells reach.

    A column whose median type is `NUMERIC` is numeric, unless that highest type is `TRANSCRIPTION`.
    """
    cell_types = [detect_cell_type(cell, known_segments) for cell in sample_cells(cells)]
    cell_types = [cell_type for cell_type in cell_types if cell_type != CellType.EMPTY]
    if not cell_types:
        return CellType.EMPTY

    cell_types.sort(reverse=True)
    highest_common_type = cell_types[ceil(MIN_COMMON_PROPORTION * len(cell_types)) - 1]
    median_type = cell_types[len(cell_types) // 2]
    if median_type == CellType.NUMERIC and highest_common_type != CellType.TRANSCRIPTION:
        return CellType.NUMERIC
    return highest_common_type


def is_bracketed(cells: Sequence[str], known_segments: Collection[str]) -> bool:
    """Return whether most cells are written as /kæt/ or [kæt]."""
    return compute_proportion(_has_brackets(cell, known_segments) for cell in sample_cells(cells)) > 0.5


def extract_letters(text: str) -> str:
    """Return `text` without diacritics, modifier letters (such as ʰ), digits and punctuation."""
    return "".join(char for char in text if char.isalpha() and not "\u02b0" <= char <= "\u02ff")


def has_comparable_length(cells: Sequence[str], spellings: Sequence[str]) -> bool:
    """Return whether `cells` are long enough to transcribe `spellings`, unlike labels such as "a i"."""
    return _compute_mean_length(cells) > _MIN_LENGTH_RATIO * _compute_mean_length(spellings)


def _compute_mean_length(cells: Sequence[str]) -> float:
    letter_counts = [len(_BASE_CHARACTER_REGEX.findall(cell)) for cell in sample_cells(cells)]
    return float(np.mean(letter_counts))


def _has_brackets(cell: str, known_segments: Collection[str]) -> bool:
    """Return whether `cell` starts with bracketed text, and the opening bracket starts no known segment."""
    if not _BRACKETED_TEXT_REGEX.match(cell):
        return False
    return not any(segment[0] == cell[0] for segment in known_segments)


def _is_segment_sequence(tokens: list[str], known_segments: Collection[str]) -> bool:
    """Return whether there are several tokens, each one segment, and not mostly digits or punctuation."""
    if len(tokens) < 2 or not all(token in known_segments or is_single_segment(token) for token in tokens):
        return False
    letter_flags = (token in known_segments or token == "#" or extract_letters(token) for token in tokens)
    return compute_proportion(letter_flags) >= 0.5

"""Choose the column of a word list that has the transcriptions. The entry point is `resolve_word_column`.

The heuristics return every plausible column, and the choice is made only if there is exactly one. Otherwise
the user must name the column, because learning from spellings or labels would fail silently.
"""

from difflib import SequenceMatcher

import numpy as np

from fstphon.core.messages import Parameter
from fstphon.formats.words.columns import ColumnRole, WordTable
from fstphon.formats.words.type_detection import (
    CellType,
    compute_proportion,
    extract_letters,
    has_comparable_length,
    sample_cells,
)

# Two columns are compared on at most this many rows, and this many characters of each cell.
_MAX_COMPARED_ROWS = 50
_MAX_COMPARED_LENGTH = 50


def resolve_word_column(table: WordTable, requested_column: str | int | None) -> int:
    """Return the index of the column of words: `requested_column` (a name or number), or else inferred."""
    if requested_column is not None:
        return table.require_column_index(requested_column, "word_column")

    text_columns = table.text_columns
    if table.column_names:
        candidates = _find_candidates_with_header(table, text_columns)
    else:
        candidates = _find_candidates_without_header(table, text_columns)
    if len(candidates) == 1:
        return candidates[0]

    hint = "name it with " + Parameter("word_column")
    if text_columns:
        candidates_first = sorted(text_columns, key=lambda index: index not in candidates)
        hint += f": {table.format_column_examples(candidates_first)}"
    raise table.sheet.build_error("it is not clear which column is the transcription", hint=hint)


def _find_candidates_with_header(table: WordTable, text_columns: list[int]) -> list[int]:
    """Prefer a name such as `ipa`, then `word` (which is often the spelling), then the other columns."""
    word_index = next(iter(table.find_columns_by_role(ColumnRole.WORD)), None)

    named_columns = [i for i in table.find_columns_by_role(ColumnRole.TRANSCRIPTION) if i in text_columns]
    if named_columns:
        return _compare_word_with_transcriptions(
            table, word_index, _select_highest_type(table, named_columns)
        )

    excluded_columns = [word_index, *table.find_columns_by_role(ColumnRole.SPELLING, ColumnRole.METADATA)]
    other_columns = [i for i in text_columns if i not in excluded_columns]
    phonetic_columns = [i for i in other_columns if table.column_types[i] >= CellType.PHONETIC]
    phonetic_columns = _select_highest_type(table, phonetic_columns)

    if word_index is not None:
        if _is_segmented(table, word_index):
            return [word_index]
        word_type = table.column_types[word_index]
        more_phonetic_columns = [i for i in phonetic_columns if table.column_types[i] > word_type]
        return [word_index, *(i for i in more_phonetic_columns if _uses_known_letters(table, i))]

    form_columns = table.find_columns_by_role(ColumnRole.FORM)
    if phonetic_columns:
        return [i for i in phonetic_columns if i in form_columns] or phonetic_columns

    # Only ordinary text remains. A column with few distinct values has labels; the rest must all be forms.
    distinct_counts = {i: _count_distinct_cells(table, i) for i in other_columns}
    max_distinct_count = max(distinct_counts.values(), default=0)
    varied_columns = [i for i in other_columns if distinct_counts[i] > max_distinct_count / 2]
    candidates = [i for i in other_columns if i in form_columns]
    return candidates if candidates == varied_columns else []


def _compare_word_with_transcriptions(
    table: WordTable, word_index: int | None, transcription_columns: list[int]
) -> list[int]:
    """Return the candidates among a column named `word`, if any, and columns with names such as `ipa`."""
    if word_index is None:
        return transcription_columns

    matching_columns = [i for i in transcription_columns if _uses_known_letters(table, i)]
    if _is_segmented(table, word_index):
        return [word_index, *(i for i in matching_columns if table.column_types[i] == CellType.TRANSCRIPTION)]
    if _uses_known_letters(table, word_index) and not matching_columns:
        return [word_index, *transcription_columns]
    return transcription_columns


def _find_candidates_without_header(table: WordTable, text_columns: list[int]) -> list[int]:
    """Prefer the first column, unless it could be the spelling of another."""
    if text_columns in ([], [0]) or _is_segmented(table, 0):
        return [0]

    best_columns = _select_highest_type(table, text_columns)
    if 0 in best_columns:
        if _count_distinct_cells(table, 0) == 1:  # A constant, such as the tier name in an ELAN export.
            varied_columns = [i for i in text_columns if _count_distinct_cells(table, i) > 1]
            if varied_columns:
                return [0, *varied_columns]
        # A transcription resembles its spelling, whereas a label does not resemble its word.
        matching_columns = [i for i in best_columns[1:] if _uses_known_letters(table, i)]
        return [0, *(i for i in matching_columns if _resembles_first_column(table, i))]

    # Other columns look more phonetic. If the first fits the chart, they could still be its labels.
    if table.known_segments and 0 in text_columns and _uses_known_letters(table, 0):
        columns = table.sheet.columns
        for index in best_columns:
            if not (_uses_known_letters(table, index) and has_comparable_length(columns[index], columns[0])):
                return [0, *best_columns]
    return best_columns


def _select_highest_type(table: WordTable, indices: list[int]) -> list[int]:
    """Return those of the columns `indices` that have the highest `CellType` among them."""
    highest_type = max((table.column_types[index] for index in indices), default=CellType.EMPTY)
    return [index for index in indices if table.column_types[index] == highest_type]


def _count_distinct_cells(table: WordTable, index: int) -> int:
    return len(set(table.sheet.columns[index]))


def _is_segmented(table: WordTable, index: int) -> bool:
    """Return whether a column has explicit transcriptions, or cells that consist of known segments."""
    column_type = table.column_types[index]
    if column_type == CellType.TRANSCRIPTION:
        return True
    if column_type == CellType.NUMERIC and "".join(table.known_segments).isdigit():
        return True
    return all(cell in table.known_segments for cell in sample_cells(table.sheet.columns[index]))


def _uses_known_letters(table: WordTable, index: int) -> bool:
    """Return whether at least half of a column's cells have only the letters of known segments, if any."""
    if not table.known_segments:
        return True
    known_letters = set("".join(table.known_segments))
    cells = sample_cells(table.sheet.columns[index])
    return compute_proportion(known_letters.issuperset(extract_letters(cell)) for cell in cells) >= 0.5


def _resembles_first_column(table: WordTable, index: int) -> bool:
    """Return whether a column's cells share, on average, over half their characters with the first's."""
    step = len(table.sheet) // _MAX_COMPARED_ROWS + 1
    similarities = []
    for first_cell, cell in zip(table.sheet.columns[0][::step], table.sheet.columns[index][::step]):
        spelling = first_cell[:_MAX_COMPARED_LENGTH].casefold()
        similarities.append(SequenceMatcher(None, spelling, cell[:_MAX_COMPARED_LENGTH]).ratio())
    return float(np.mean(similarities)) > 0.5

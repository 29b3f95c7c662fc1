"""Finds the columns of ratings and of groups in a word list, so that the user need not choose them.

The entry points are `infer_columns` and `has_rating_column`. A column is identified as in a form field: by
its name, or by its number from 1 if it has no name.
"""

import re

from fstphon.experiments.evaluation import MAX_GROUPS
from fstphon.formats.words.columns import NO_COLUMN, ColumnRole, WordTable
from fstphon.formats.words.type_detection import CellType
from fstphon.web.contents import load_content
from fstphon.web.storage import Resource

# "rating", "Mean rating", "likert_rating", "judgement", but not "response_time" or "rating_sd"
_RATING_NAME_REGEX = re.compile(r"(?i)(.*[\W_])?(rating|judge?ment|acceptability|response)s?")
_GROUP_NAME_REGEX = re.compile(r"(?i)group|condition")


def infer_columns(page: Resource) -> dict[str, str]:
    """Return the column that each field of `page` stands for while it is empty, if one is obvious."""
    word_list = page.word_list if page.kind == "evaluate" else None
    table = load_content(word_list) if word_list else None
    if not isinstance(table, WordTable):
        return {}

    columns = {}
    rating_indices = _find_named_columns(table, _RATING_NAME_REGEX) or _find_unexplained_numbers(table)
    if len(rating_indices) == 1:
        columns["rating"] = table.get_column_name(rating_indices[0]) or str(rating_indices[0] + 1)
    for index in _find_named_columns(table, _GROUP_NAME_REGEX):
        if 2 <= len(set(table.sheet.get_column(index)) - {""}) <= MAX_GROUPS:
            columns.setdefault("group", table.get_column_name(index))
    if not table.find_columns_by_role(ColumnRole.COUNT):
        # The reader would otherwise suggest that the numbers in an experiment's table are counts.
        columns["count_column"] = NO_COLUMN
    return columns


def has_rating_column(word_list: Resource) -> bool:
    """Return whether the name of a column of `word_list` says that it has ratings."""
    table = load_content(word_list)
    return isinstance(table, WordTable) and bool(_find_named_columns(table, _RATING_NAME_REGEX))


def _find_named_columns(table: WordTable, name_regex: re.Pattern[str]) -> list[int]:
    """Return the indices of the columns whose names match, or only that of a column called "rating"."""
    indices = [index for index, name in enumerate(table.column_names) if name_regex.fullmatch(name)]
    return [index for index in indices if table.column_names[index].casefold() == "rating"] or indices


def _find_unexplained_numbers(table: WordTable) -> list[int]:
    """Return the indices of the numeric columns whose names do not mark them as counts or IDs."""
    explained_indices = table.find_columns_by_role(*ColumnRole)
    return [
        index
        for index, column_type in enumerate(table.column_types)
        if column_type == CellType.NUMERIC and index not in explained_indices
    ]

"""Parse the columns of an experiment's table, which has one row for each trial or item.

`parse_responses` reads the dependent variable, `parse_item_labels` and `parse_label_column` the grouping
variables, and `parse_numeric_column` and `build_covariate_terms` the predictors. Where a function takes a
`required_mask` of shape (rows,), a missing value is an error in the rows for which it is true.
"""

from textwrap import shorten

import numpy as np

from fstphon.core.messages import Parameter, join_messages
from fstphon.formats.sheet.numbers import MISSING_VALUE_MARKERS, is_number, parse_numbers
from fstphon.formats.words import WordList

BINARY_RESPONSE_VALUES = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}
MAX_FACTOR_LEVELS = 20


def parse_responses(word_list: WordList, column_name: str, yes: str | None = None) -> np.ndarray:
    """Parse a column of ratings or of binary responses.

    Args:
        word_list: The experiment's table.
        column_name: The name or number of the column.
        yes: The response that is coded as 1, if the two responses are not in `BINARY_RESPONSE_VALUES`.

    Returns:
        Floats of shape (rows,): the ratings, or 1 for yes and 0 for no. A missing response is NaN.
    """
    sheet = word_list.sheet
    cells = word_list.get_column(column_name)
    levels = {cell.casefold() for cell in set(cells)} - MISSING_VALUE_MARKERS

    if yes is not None:
        yes_level = str(yes).casefold()
        if len(levels) != 2 or yes_level not in levels:
            level_names = shorten(", ".join(sorted(levels)), 80, placeholder=" ...")
            message = Parameter("yes") + f" must be one of just two responses, and they are {level_names}"
            raise sheet.build_error(message, value=yes)
        return _encode_responses(cells, {level: float(level == yes_level) for level in levels})

    is_binary_text = len(levels) == 2 and not any(map(is_number, levels))
    if is_binary_text and not levels.issubset(BINARY_RESPONSE_VALUES):
        choices = join_messages(" or ", (Parameter("yes", level) for level in sorted(levels)))
        raise sheet.build_error("say which response means yes, with " + choices)

    if levels.isdisjoint(BINARY_RESPONSE_VALUES):
        return parse_numbers(cells, sheet, "rating")

    invalid_levels = levels.difference(BINARY_RESPONSE_VALUES)
    for row, cell in enumerate(cells):
        if cell.casefold() in invalid_levels:
            raise sheet.build_error(
                f"other responses are yes or no, and '{cell}' is neither",
                row,
                hint="leave a missing response empty",
            )
    return _encode_responses(cells, BINARY_RESPONSE_VALUES)


def parse_label_column(word_list: WordList, column_name: str, required_mask: np.ndarray) -> list[str]:
    """Return a column of labels, rejecting two that differ only in case as a probable typing error."""
    cells = word_list.get_column(column_name)
    missing_mask = np.array([cell in ("", "NA") for cell in cells])
    _reject_missing_values(word_list, column_name, required_mask & missing_mask)

    first_spellings: dict[str, str] = {}
    for label in dict.fromkeys(cells):
        first_spelling = first_spellings.setdefault(label.casefold(), label)
        if first_spelling != label:
            raise word_list.sheet.build_error(
                f"the {column_name} '{label}' differs from '{first_spelling}' only in case",
                cells.index(label),
                hint="make them the same, or more different",
            )
    return cells


def parse_item_labels(word_list: WordList, column_name: str, word_ids: list[int]) -> list[str]:
    """Return a column of item labels, checking that all rows of an item have the same word.

    Args:
        word_list: The experiment's table.
        column_name: The name or number of the column.
        word_ids: For each row, an integer that identifies its word. An item with several words would get
            their mean score, which is the score of none of them.
    """
    labels = word_list.get_column(column_name)
    first_rows: dict[str, int] = {}
    for row, label in enumerate(labels):
        first_row = first_rows.setdefault(label, row)
        if word_ids[first_row] != word_ids[row]:
            raise word_list.sheet.build_error(
                f"the item '{label}' is both '{word_list.words[first_row]}' and '{word_list.words[row]}'.",
                row,
                hint=[
                    "An item is one word",
                    "leave out " + Parameter("item") + ", or give each its own label.",
                ],
            )
    return labels


def parse_numeric_column(word_list: WordList, column_name: str, required_mask: np.ndarray) -> np.ndarray:
    """Return a column as floats of shape (rows,), with NaN for a missing value."""
    values = parse_numbers(word_list.get_column(column_name), word_list.sheet, column_name)
    _reject_missing_values(word_list, column_name, required_mask & np.isnan(values))
    return values


def build_covariate_terms(
    word_list: WordList, column_name: str, required_mask: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the design-matrix columns of a covariate by name, each of shape (rows,).

    A numeric covariate is one term. A categorical one is treatment-coded: it has an indicator named
    "column=level" for each level except the first in sorted order.
    """
    if any(map(is_number, set(word_list.get_column(column_name)))):
        return {column_name: parse_numeric_column(word_list, column_name, required_mask)}

    labels = np.array(parse_label_column(word_list, column_name, required_mask))
    levels = np.unique(labels[required_mask]).tolist()
    if not 2 <= len(levels) <= MAX_FACTOR_LEVELS:
        raise word_list.sheet.build_error(
            f"the covariate {column_name} needs numbers or 2 to {MAX_FACTOR_LEVELS} different labels, "
            f"and has {len(levels):,}"
        )
    return {f"{column_name}={level}": (labels == level).astype(float) for level in levels[1:]}


def _encode_responses(cells: list[str], value_by_level: dict[str, float]) -> np.ndarray:
    return np.array([value_by_level.get(cell.casefold(), np.nan) for cell in cells])


def _reject_missing_values(word_list: WordList, column_name: str, missing_mask: np.ndarray) -> None:
    hint = "Every model is tested on the same rows, so fill it in or remove the row."
    word_list.sheet.reject_rows(missing_mask, f"it has no {column_name}", hint)

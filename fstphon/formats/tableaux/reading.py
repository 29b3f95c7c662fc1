"""Read the tableau files of OTSoft, OT-Help, the MaxEnt Grammar Tool, maxent.ot and hgR.

The entry point is `read_tableaux`. Each row has an input, an output, optionally a hidden structure, a
frequency, and the violations. OTSoft has two header rows and writes each input once. maxent.ot has one header
row and repeats the input. `columns` finds columns that are in another order.
"""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fstphon.core import limits
from fstphon.core.errors import log, require
from fstphon.core.messages import Hint, Location
from fstphon.formats.sheet import Sheet, TableSource, read_sheet
from fstphon.formats.sheet.numbers import is_number, parse_numbers
from fstphon.formats.tableaux.columns import ROW_LAYOUT_HINT, TableauColumns, find_columns

MAX_VIOLATION_COUNT = 1e6
# In an OT-Help file, either of these ends the tableaux. Settings for its own solver follow.
END_MARKERS = ("[end of tableaux]", "[minimal weight]")
COMMENT_PREFIX = "/**"


class TableauData(NamedTuple):
    """The contents of a tableau file. Each row is one *parse* of a candidate output.

    Without hidden structure, each candidate has exactly one parse.

    Attributes:
        constraint_names: [constraint]
        abbreviations: The second row of names, or an empty list if there is none.
        forms: Strings [parse] under the keys "input", "output" and, if the file has that column, "hidden".
        tableau_indices: [parse] The index of each row's tableau.
        candidate_indices: [parse] The index of each row's candidate, counted through the whole file.
        frequencies: [candidate]
        violations: [parse, constraint]
    """

    constraint_names: list[str]
    abbreviations: list[str]
    forms: dict[str, np.ndarray]
    tableau_indices: np.ndarray
    candidate_indices: np.ndarray
    frequencies: np.ndarray
    violations: np.ndarray


class _Header(NamedTuple):
    columns: TableauColumns
    constraint_names: list[str]
    abbreviations: list[str]


def read_tableaux(source: TableSource) -> TableauData:
    """Read and validate a tableau file."""
    sheet = _drop_annotations(read_sheet(source, "the tableaux"))
    header, sheet = _read_header(sheet)

    columns = header.columns
    inputs, tableau_indices = _read_inputs(sheet, columns)
    forms = {"input": inputs, "output": np.array(sheet.get_column(columns.output), object)}
    if columns.hidden is not None:
        forms["hidden"] = np.array(sheet.get_column(columns.hidden), object)
        candidate_indices = _assign_indices(zip(tableau_indices, forms["output"]))
    else:
        candidate_indices = np.arange(len(sheet))

    frequencies = _read_frequencies(sheet, columns.frequency, candidate_indices)
    if columns.tableau_weight is not None:
        tableau_weights = _read_tableau_weights(sheet, columns.tableau_weight, tableau_indices)
        frequencies = _rescale_frequencies(frequencies, tableau_weights, tableau_indices, candidate_indices)
    _validate_frequency_total(sheet, frequencies, columns.frequency)
    violations = _read_violations(sheet, header)

    # These are warnings because each can be intentional. For example, case distinguishes /taD/ from /tad/.
    _warn_split_tableau(sheet, inputs, tableau_indices)
    _warn_single_candidate(sheet, inputs, tableau_indices)
    _warn_repeated_row(sheet, forms, tableau_indices)
    _warn_constant_columns(sheet, header.constraint_names, violations, tableau_indices)
    return TableauData(
        header.constraint_names,
        header.abbreviations,
        forms,
        tableau_indices,
        candidate_indices,
        frequencies,
        violations,
    )


def _drop_annotations(sheet: Sheet) -> Sheet:
    """Remove OT-Help's comments, and everything from its end marker onward."""
    first_cells = [cell.casefold() for cell in sheet.get_column(0)]
    keep_mask = np.array([not cell.startswith(COMMENT_PREFIX) for cell in first_cells])

    marker_row = _find_first_row([cell in END_MARKERS for cell in first_cells])
    if marker_row is not None:
        keep_mask[marker_row:] = False
        if marker_row + 1 < len(sheet):
            location = sheet.format_location(marker_row + 1)
            log.warning(location + ": the tableaux have ended, so nothing from here on is used.")
    return sheet.select_rows(keep_mask)


def _read_header(sheet: Sheet) -> tuple[_Header, Sheet]:
    """Return the header and the rows below it."""
    # The header is the first row that is wide enough to name a constraint. Any rows above it are a title.
    header_index = _find_first_row([len(row) > 3 for row in sheet.leading_rows])
    if header_index is None or is_number(sheet.leading_rows[header_index][2]):
        raise sheet.build_error("expected a row with the constraints' names", hint=ROW_LAYOUT_HINT)
    names = [column[header_index] for column in sheet.columns]
    location = sheet.format_location(header_index)
    sheet = sheet.select_rows_below(header_index)

    # OTSoft's second header row has no input, output or frequency.
    abbreviations: list[str] = []
    if len(sheet) and not any(sheet.get_row(0)[:3]):
        abbreviations = [column[0] for column in sheet.columns]
        names = [name or abbreviation for name, abbreviation in zip(names, abbreviations)]
        sheet = sheet.select_rows_below(0)
    require(len(sheet), "it has no candidates", location=Location(sheet.name))

    columns = find_columns(names, location)
    constraint_names = [names[index] for index in columns.constraints]
    for column_index, name in zip(columns.constraints, constraint_names):
        if not name:
            raise sheet.build_error(f"column {column_index + 1} has no constraint's name above it")
        if constraint_names.count(name) > 1:
            raise sheet.build_error(f"two constraints are called '{name}'")
    abbreviations = [abbreviations[index] for index in columns.constraints if abbreviations]
    return _Header(columns, constraint_names, abbreviations), sheet


def _read_inputs(sheet: Sheet, columns: TableauColumns) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's input, and the index of its tableau."""
    cells = np.array(sheet.get_column(columns.input), object)
    require(cells[0], "the first candidate has no input", location=sheet.format_location(0))
    sheet.reject_rows(
        (not cell for cell in sheet.get_column(columns.output)),
        "it has no output; write ∅ for an empty one, or remove the row if it is not a candidate",
    )
    if all(cells):
        return cells, _assign_indices(cells)

    # An empty cell continues the tableau above it.
    previous_cells = np.append("", cells[:-1])
    starts_tableau = (cells != "") & (cells != previous_cells)
    tableau_indices = np.cumsum(starts_tableau) - 1
    return cells[starts_tableau][tableau_indices], tableau_indices


def _read_frequencies(sheet: Sheet, column_index: int, candidate_indices: np.ndarray) -> np.ndarray:
    """Return each candidate's frequency."""
    cells = np.array(sheet.get_column(column_index), object)
    row_frequencies = _parse_number_column(list(cells), sheet, "frequency", may_have_thousands=True)
    sheet.reject_rows(row_frequencies < 0, "a frequency cannot be negative")

    # hgR repeats a candidate's frequency on each of its parses, so they must not be summed.
    frequencies = np.zeros(candidate_indices.max() + 1)
    np.maximum.at(frequencies, candidate_indices, row_frequencies)
    is_inconsistent = (cells != "") & (row_frequencies != frequencies[candidate_indices])
    sheet.reject_rows(
        is_inconsistent,
        "another parse of this output has a different frequency; give each the frequency of the whole output",
    )
    return frequencies


def _read_tableau_weights(sheet: Sheet, column_index: int, tableau_indices: np.ndarray) -> np.ndarray:
    """Return the weight of each tableau, which is on its first row and may be repeated on the others."""
    cells = np.array(sheet.get_column(column_index), object)
    row_weights = _parse_number_column(list(cells), sheet, "tableau weight", may_have_thousands=True)
    sheet.reject_rows(row_weights < 0, "a tableau weight cannot be negative")

    _, first_rows = np.unique(tableau_indices, return_index=True)
    weights = row_weights[first_rows]
    sheet.reject_rows(cells[first_rows][tableau_indices] == "", "the tableau's first row has no weight")
    sheet.reject_rows(
        (cells != "") & (row_weights != weights[tableau_indices]),
        "the tableau's first row has a different weight",
        hint="give all its rows the same one",
    )
    log.warning(
        f"{sheet.name}: scaled each tableau's frequencies to sum to its weight in column {column_index + 1}."
    )
    return weights


def _rescale_frequencies(
    frequencies: np.ndarray,
    tableau_weights: np.ndarray,
    tableau_indices: np.ndarray,
    candidate_indices: np.ndarray,
) -> np.ndarray:
    """Scale the frequencies of each tableau's candidates to sum to its weight, unless they are all 0."""
    _, first_rows = np.unique(candidate_indices, return_index=True)
    tableau_by_candidate = tableau_indices[first_rows]
    totals = np.bincount(tableau_by_candidate, frequencies)
    scales = tableau_weights / np.where(totals > 0, totals, 1)
    return frequencies * scales[tableau_by_candidate]


def _validate_frequency_total(sheet: Sheet, frequencies: np.ndarray, column_index: int) -> None:
    if not frequencies.any():
        raise sheet.build_error("every frequency is 0", hint=f"they go in column {column_index + 1}")
    if frequencies.sum() > limits.MAX_CORPUS_TOKENS:
        raise sheet.build_error(
            f"the frequencies must sum to at most {limits.MAX_CORPUS_TOKENS:.3g}; got {frequencies.sum():.3g}"
        )


def _read_violations(sheet: Sheet, header: _Header) -> np.ndarray:
    columns = []
    for name, column_index in zip(header.constraint_names, header.columns.constraints):
        cells = sheet.get_column(column_index)
        # A cell may have asterisks instead of a number: both ** and *!* mean 2.
        numeric_cells = [cell if cell.strip("*!") else str(cell.count("*")) for cell in cells]
        if not any(map(is_number, numeric_cells)):
            hint = "write violations as numbers or asterisks, or call the column notes to skip it"
            sheet.reject_rows(cells, f"the column '{name}' has text and no violations", hint)
        columns.append(_parse_number_column(numeric_cells, sheet, "violation"))
    violations = np.column_stack(columns)

    if np.abs(violations).max() > MAX_VIOLATION_COUNT:
        raise sheet.build_error("a violation is over a million")
    if violations.max() <= 0:
        raise sheet.build_error("no violation is above 0", hint="write them as positive numbers")
    return violations


def _parse_number_column(
    cells: Sequence[str], sheet: Sheet, description: str, may_have_thousands: bool = False
) -> np.ndarray:
    """Parse a column in which an empty cell means 0. Errors call a cell a `description`."""
    values = parse_numbers([cell or "0" for cell in cells], sheet, description, may_have_thousands)
    row = _find_first_row(np.isnan(values))
    if row is not None:
        raise sheet.build_error(f"the {description} '{cells[row]}' is not a number", row)
    return values


def _warn_split_tableau(sheet: Sheet, inputs: np.ndarray, tableau_indices: np.ndarray) -> None:
    """Warn if two tableaux have inputs that differ at most in case, spaces and slashes."""
    input_ids = _assign_indices(re.sub(r"[\s/]", "", form.casefold()) for form in inputs)
    _, first_row_by_id = np.unique(input_ids, return_index=True)
    first_rows = first_row_by_id[input_ids]
    row = _find_first_row(tableau_indices != tableau_indices[first_rows])
    if row is not None:
        first_row = first_rows[row]
        log.warning(
            sheet.format_location(row)
            + f": '{inputs[row]}' is not in the same tableau as '{inputs[first_row]}'"
            + f" on {sheet.format_lines([sheet.line_numbers[first_row]])}."
            + Hint("If it should be, write it alike, and keep their rows together.")
        )


def _warn_single_candidate(sheet: Sheet, inputs: np.ndarray, tableau_indices: np.ndarray) -> None:
    tableau_sizes = np.bincount(tableau_indices)
    row = _find_first_row(tableau_sizes[tableau_indices] == 1)
    if row is not None:
        log.warning(
            sheet.format_location(row) + f": '{inputs[row]}' has only one candidate, so it affects no weight."
        )


def _warn_repeated_row(sheet: Sheet, forms: dict[str, np.ndarray], tableau_indices: np.ndarray) -> None:
    # Each row's ID equals its index until the first row that repeats an earlier one.
    row_ids = _assign_indices(zip(tableau_indices, *forms.values()))
    row = _find_first_row(row_ids < np.arange(len(sheet)))
    if row is not None:
        log.warning(
            sheet.format_location(row)
            + f": '{forms['output'][row]}' is in its tableau already, and competes twice."
            + Hint("To sum the parses of an output, name them in a column called hidden.")
        )


def _warn_constant_columns(
    sheet: Sheet, constraint_names: list[str], violations: np.ndarray, tableau_indices: np.ndarray
) -> None:
    """Warn about each nonzero column that is constant within every tableau, as a property of inputs is."""
    _, first_rows = np.unique(tableau_indices, return_index=True)
    is_constant = (violations == violations[first_rows[tableau_indices]]).all(axis=0)
    for index in np.flatnonzero(is_constant & violations.any(axis=0)):
        log.warning(
            f"{sheet.name}: '{constraint_names[index]}' is the same for all candidates of each input, "
            "so only its prior sets its weight."
            + Hint("If the column weights the tableaux, call it tableau_weight.")
        )


def _assign_indices(keys: Iterable[Hashable]) -> np.ndarray:
    """Return an index for each key. Distinct keys are numbered from 0, in order of first occurrence."""
    index_by_key: dict[Hashable, int] = {}
    return np.array([index_by_key.setdefault(key, len(index_by_key)) for key in keys])


def _find_first_row(mask: np.ndarray | Sequence[bool]) -> int | None:
    rows = np.flatnonzero(mask)
    return int(rows[0]) if len(rows) else None

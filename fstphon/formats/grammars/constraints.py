"""Read and write constraint lists, whose rows have a constraint and an optional tier, weight, prior and type.

The entry points are `read_constraint_list` and `format_constraint_list`. A list either has a header with
some of `CONSTRAINT_LIST_COLUMNS`, or has no header and up to three columns: constraint, tier and weight.
"""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

import numpy as np

from fstphon.constraints import DEFAULT_TIER, Constraint
from fstphon.constraints.constraint import CONSTRAINT_TYPES
from fstphon.constraints.kinds import faithfulness
from fstphon.constraints.notation import format_tier, parse_constraint, parse_tier
from fstphon.core.errors import FstphonError, add_error_context, log, require
from fstphon.core.messages import CommandName, Location
from fstphon.formats.sheet import Sheet, TableSource, read_sheet
from fstphon.formats.sheet.numbers import is_number, parse_numbers
from fstphon.formats.tsv import format_tsv
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.phonology import FeatureChart
from fstphon.wfst.symbol_table import SymbolTable

CONSTRAINT_LIST_COLUMNS = ("constraint", "tier", "weight", "mu", "sigma2", "type")
# The other columns that `show` prints. They are ignored without a warning.
_RESULT_COLUMNS = (
    "observed", "expected", "gain", "segments", "examples", "standard_error", "likelihood_lost",
    "refitted_weight", "number", "expected_without", "oe", "importance", "tier_segments",
    "expected_by_chance", "stability", "topic", "description", "excluded_example", "example_spellings",
)  # fmt: skip
# An unknown column name that has this similarity to a known one is taken to be a misspelling of it.
_MIN_MISSPELLING_SIMILARITY = 0.75
# The " on " that separates a constraint from its tier in a label. It cannot be within a list of segments.
_TIER_SEPARATOR_PATTERN = re.compile(r" on (?![^{]*})")


def read_constraint_list(source: TableSource, chart: FeatureChart) -> Grammar:
    """Read a constraint list, or a table that `show` printed, as a grammar with no word lengths.

    A missing weight is NaN. The list may include faithfulness constraints: see `promote_to_mapping_grammar`.
    """
    sheet = read_sheet(source, "the constraint list", skip_comments=True)
    sheet = _drop_comment_rows(sheet, chart)

    header_index = sheet.find_header_row("constraint")
    if header_index is None:
        columns = _read_positional_columns(sheet)
    else:
        header = sheet.leading_rows[header_index]
        is_data_row = (any(map(_resembles_constraint, row)) for row in sheet.leading_rows)
        sheet = sheet.select_rows_below(header_index, is_data_row)
        columns = _read_named_columns(sheet, header)

    require(len(sheet), "the list has no constraints", location=Location(sheet.name))
    return build_grammar_from_columns(sheet, chart, columns)


def has_faithfulness_constraints(sheet: Sheet) -> bool:
    """Return whether a constraint list includes a faithfulness constraint. This needs no chart."""
    header_index = sheet.find_header_row("constraint")
    column_index = 0
    if header_index is not None:
        column_names = [name.casefold() for name in sheet.leading_rows[header_index]]
        column_index = column_names.index("constraint")
    return any(map(faithfulness.can_parse, sheet.get_column(column_index)))


def _drop_comment_rows(sheet: Sheet, chart: FeatureChart) -> Sheet:
    first_cells = sheet.get_column(0)
    is_comment = np.array([cell.startswith("#") for cell in first_cells], bool)
    for row_index in np.flatnonzero(is_comment).tolist():
        _reject_missing_star(first_cells[row_index], chart, sheet.format_location(row_index))
    return sheet.select_rows(~is_comment)


def _reject_missing_star(comment: str, chart: FeatureChart, location: str) -> None:
    """Raise an error if `comment` is a word-initial constraint that lacks its *, such as #[+nasal]."""
    try:
        constraint = parse_constraint(f"*{comment}", chart)
    except FstphonError:
        return
    is_only_punctuation = not comment.strip("#. ")
    if not is_only_punctuation:
        raise FstphonError(
            f"was the star of {constraint.text} forgotten?",
            hint=f"To leave it out, write # {constraint.text}",
            location=location,
        )


def _resembles_constraint(cell: str) -> bool:
    return cell.startswith(("*", "OCP")) or faithfulness.can_parse(cell)


def _read_positional_columns(sheet: Sheet) -> Mapping[str, Sequence[str]]:
    """Return the columns of a list with no header. A row may omit its tier, its weight or both."""
    columns: dict[str, list[str]] = {"constraint": [], "tier": [], "weight": []}
    for row_index, row in enumerate(sheet.rows):
        if len(row) > len(columns):
            raise sheet.build_error(
                "expected a constraint, a tier and a weight, separated by tabs", row_index
            )
        omits_tier = len(row) == 2 and is_number(row[1])
        names = ["constraint", "weight"] if omits_tier else list(columns)
        cells = dict(zip(names, row))
        for name, column in columns.items():
            column.append(cells.get(name, ""))
    return columns


def _read_named_columns(sheet: Sheet, header: list[str]) -> Mapping[str, Sequence[str]]:
    """Return the columns that `header` gives one of the names in `CONSTRAINT_LIST_COLUMNS`."""
    sheet.reject_extra_cells(header)
    names = [name.casefold() for name in header]
    if "tier" not in names:
        names = ["tier" if name == "projection" else name for name in names]

    columns: dict[str, Sequence[str]] = {}
    for i, name in enumerate(names):
        if name in CONSTRAINT_LIST_COLUMNS and name not in columns:
            columns[name] = sheet.get_column(i)
        elif name not in _RESULT_COLUMNS:
            _check_unused_column(sheet, i, header, names)
    return columns


def _check_unused_column(sheet: Sheet, column_index: int, header: list[str], names: list[str]) -> None:
    """Reject a misnamed column, since ignoring it would change the fit. Warn of any other unused one."""
    cells = [cell for cell in sheet.get_column(column_index) if cell]
    if not cells:
        return

    description = f"the column '{header[column_index] or column_index + 1}'"
    likely_names = get_close_matches(
        names[column_index], CONSTRAINT_LIST_COLUMNS, n=1, cutoff=_MIN_MISSPELLING_SIMILARITY
    )
    if all(cell.startswith(("[", "{", DEFAULT_TIER)) for cell in cells):
        likely_names.insert(0, "tier")
    for name in likely_names:
        if name not in names:
            raise sheet.build_error(
                f"is {description} the {name}? If so, call it '{name}'; if not, remove it"
            )
    log.warning(
        f"{sheet.name}: {description} is not used; those that are: {', '.join(CONSTRAINT_LIST_COLUMNS)}."
    )


def build_grammar_from_columns(
    sheet: Sheet, chart: FeatureChart, columns: Mapping[str, Sequence[str]]
) -> Grammar:
    """Parse the cells of a constraint list into a grammar with no word lengths.

    Args:
        sheet: The source of the cells, for the locations in error messages.
        chart: The chart that defines the features.
        columns: The cells for some of `CONSTRAINT_LIST_COLUMNS`, by name. An empty or missing cell means the
            default tier, a weight of NaN, the grammar's prior, or no type.
    """
    cells = {name: columns.get(name, [""] * len(sheet)) for name in CONSTRAINT_LIST_COLUMNS}
    weights = parse_numbers(cells["weight"], sheet, "weight").tolist()
    means = parse_numbers(cells["mu"], sheet, "mu").tolist()
    variances = parse_numbers(cells["sigma2"], sheet, "sigma2").tolist()

    entries = []
    for i, (weight, mu, sigma2) in enumerate(zip(weights, means, variances)):
        mu = 0.0 if np.isnan(mu) else mu
        sigma2 = None if np.isnan(sigma2) else sigma2
        with add_error_context(sheet.format_location(i)):
            _check_weight_and_prior(weight, mu, sigma2)
            constraint = parse_label(cells["constraint"][i], chart, cells["tier"][i])
            constraint_type = _parse_type(cells["type"][i])
        entries.append(WeightedConstraint(constraint, weight, mu=mu, sigma2=sigma2, type=constraint_type))

    with add_error_context(Location(sheet.name)):
        symbols = SymbolTable.from_constraints([entry.constraint for entry in entries], chart)
    return Grammar(symbols, tuple(entries))


def _check_weight_and_prior(weight: float, mu: float, sigma2: float | None) -> None:
    # These are columns of a file, so the messages do not mention the parameters with the same names.
    if weight < 0:
        raise FstphonError(f"the weight {weight:g} is negative; weights are penalties, 0 or more")
    if abs(mu) > 100:
        raise FstphonError(f"mu must be between -100 and 100; got {mu:g}")
    if sigma2 is not None and not 1e-9 <= sigma2 <= 1e9:
        raise FstphonError(f"sigma2 must be between 1e-9 and 1e9; got {sigma2:g}")


def _parse_type(cell: str) -> str | None:
    constraint_type = cell.casefold()
    require(
        constraint_type in ("", *CONSTRAINT_TYPES),
        f"the type must be {', '.join(CONSTRAINT_TYPES)} or empty; got '{cell}'",
    )
    return constraint_type or None


def split_label(label: str) -> tuple[str, str]:
    """Split "*[][] on [+syllabic]" into the text of the constraint and that of its tier, which may be ""."""
    constraint_text, *tier_texts = _TIER_SEPARATOR_PATTERN.split(label, maxsplit=1)
    return constraint_text, "".join(tier_texts)


def parse_label(label: str, chart: FeatureChart, tier_text: str = "") -> Constraint:
    """Parse a constraint whose tier is either in `tier_text` or in `label`, as in "*[][] on [+syllabic]"."""
    constraint_text, label_tier_text = split_label(label)
    require(not (tier_text and label_tier_text), "the constraint has two tiers")
    return parse_constraint(constraint_text, chart, parse_tier(tier_text or label_tier_text, chart))


def require_weights(grammar: Grammar, name: object) -> Grammar:
    """Return `grammar`, or raise an error about the list called `name` if a constraint has no weight."""
    for entry in grammar.entries:
        if np.isnan(entry.weight):
            raise FstphonError(
                f"{entry.constraint.label} has no weight",
                hint=CommandName("fit") + " finds weights",
                location=Location(name),
            )
    return grammar


def format_constraint_list(grammar: Grammar) -> str:
    """Return the constraints as tab-separated text, with a header only if any has a prior or a type."""
    entries = grammar.entries
    positional_columns = {
        "constraint": [entry.constraint.text for entry in entries],
        "tier": [format_tier(entry.constraint.tier) for entry in entries],
        "weight": [repr(entry.weight) for entry in entries],
    }
    named_columns = {}
    if any(entry.mu or entry.sigma2 for entry in entries):
        named_columns["mu"] = [repr(entry.mu) for entry in entries]
        named_columns["sigma2"] = [str(entry.sigma2 or "") for entry in entries]
    if any(entry.type for entry in entries):
        named_columns["type"] = [entry.type or "" for entry in entries]

    columns = positional_columns | named_columns
    header_rows = [tuple(columns)] if named_columns else []
    return format_tsv([*header_rows, *zip(*columns.values())])

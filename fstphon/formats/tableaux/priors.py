"""Read a table that gives constraints their own Gaussian priors, with `read_priors`.

The table has a constraint, a mean and a spread on each row. Programs differ in how they define the two
numbers, so the names of the columns select the conversion to mu and sigma2.
"""

from collections.abc import Collection, Sequence

from fstphon.core.errors import add_error_context, log, require, require_known_name
from fstphon.core.messages import Hint, Location, Parameter
from fstphon.formats.sheet import Sheet, TableSource, read_sheet
from fstphon.formats.sheet.numbers import parse_numbers

# The MaxEnt Grammar Tool stores weights as negative, and its penalty is (w - mu)² / "sigma^2", with no 2.
MEAN_COLUMN_SIGNS = {"mu": 1, "minus_mu": -1}
VARIANCE_CONVERTERS = {
    "sigma": lambda sigma: sigma * abs(sigma),  # This keeps the sign, so that a negative value is rejected.
    "sigma2": lambda sigma2: sigma2,
    "twice_sigma2": lambda twice_sigma2: twice_sigma2 / 2,
}
DEFAULT_HEADER = ("constraint", "mu", "sigma")
PRIOR_HEADER_HINT = (
    "Name the columns in a first row: constraint, mu, sigma for standard deviations, as "
    "in maxent.ot; constraint, mu, sigma2 for variances"
    + Hint(
        "or constraint, minus_mu, twice_sigma2 for the MaxEnt Grammar Tool, whose default for"
        " other constraints is " + Parameter("sigma2", 50000) + "."
    )
)
MAX_ABSOLUTE_MEAN = 1e3
MIN_VARIANCE = 1e-9
MAX_VARIANCE = 1e12


def read_priors(
    source: TableSource, constraints: Sequence[str], abbreviations: Sequence[str] = ()
) -> dict[int, tuple[float, float]]:
    """Read the priors of some or all of the constraints.

    Args:
        source: The table of priors.
        constraints: The name of each constraint.
        abbreviations: An alternative name for each constraint, which may be empty.

    Returns:
        (mu, sigma2) for each constraint in the table, by its index in `constraints`.
    """
    indices_by_name: dict[str, set[int]] = {}
    for index, name in [*enumerate(constraints), *enumerate(abbreviations)]:
        if name:
            indices_by_name.setdefault(name, set()).add(index)

    header, sheet = _read_header(read_sheet(source, "the priors"), indices_by_name, abbreviations)
    mean_column = _find_column_name(header, MEAN_COLUMN_SIGNS)
    spread_column = _find_column_name(header, VARIANCE_CONVERTERS)
    means = parse_numbers(sheet.get_column(header.index(mean_column)), sheet, mean_column).tolist()
    spreads = parse_numbers(sheet.get_column(header.index(spread_column)), sheet, spread_column).tolist()

    priors: dict[int, tuple[float, float]] = {}
    for row_index, (name, mean, spread) in enumerate(zip(sheet.get_column(0), means, spreads)):
        sigma2 = VARIANCE_CONVERTERS[spread_column](spread)
        with add_error_context(sheet.format_location(row_index)):
            require_known_name(name, indices_by_name, "there is no weight for")
            require(
                len(indices_by_name[name]) == 1,
                f"'{name}' is the name or abbreviation of more than one constraint",
            )
            (index,) = indices_by_name[name]
            require(index not in priors, f"'{name}' has a prior already")
            require(
                abs(mean) <= MAX_ABSOLUTE_MEAN,
                f"{mean_column} must be a number from -1000 to 1000; got {mean:g}",
            )
            require(
                MIN_VARIANCE <= sigma2 <= MAX_VARIANCE,
                f"{spread_column} must be positive, for a variance from 1e-9 to 1e12; got {spread:g}",
            )
        mu = MEAN_COLUMN_SIGNS[mean_column] * mean + 0.0  # Adding 0.0 converts -0.0 to 0.0.
        priors[index] = (mu, sigma2)
    return priors


def _read_header(
    sheet: Sheet, constraint_names: Collection[str], abbreviations: Sequence[str]
) -> tuple[Sequence[str], Sheet]:
    """Return column names that include a mean and a spread, and the rows of data."""
    location = Location(sheet.name)
    header_index = _find_header_index(sheet)
    header: Sequence[str] = DEFAULT_HEADER
    if header_index is not None:
        header = [name.casefold() for name in sheet.leading_rows[header_index]]
        is_data_row = [row[0] in constraint_names for row in sheet.leading_rows]
        sheet = sheet.select_rows_below(header_index, is_data_row)

    require(len(sheet), "it has a header but no priors", location=location)
    require(len(sheet.columns) == 3, "expected three columns: constraint, mu and sigma", location=location)

    # Without a header, maxent.ot and the MaxEnt Grammar Tool read the same columns differently. The Tool
    # identifies constraints only by their abbreviations, so a file that uses one may be meant for either.
    is_ambiguous = header_index is None and not set(abbreviations).isdisjoint(sheet.get_column(0))
    if is_ambiguous or not _find_column_name(header, VARIANCE_CONVERTERS):
        raise sheet.build_error("which program are these priors for?", hint=PRIOR_HEADER_HINT)
    if header_index is None:
        log.warning(
            location + ": read the third column as sigma, a standard deviation." + Hint(PRIOR_HEADER_HINT)
        )
    return header, sheet


def _find_header_index(sheet: Sheet) -> int | None:
    for index, row in enumerate(sheet.leading_rows):
        if _find_column_name([cell.casefold() for cell in row], MEAN_COLUMN_SIGNS):
            return index
    return None


def _find_column_name(header: Sequence[str], names: Collection[str]) -> str:
    """Return the first of `header` that is in `names`, or "". The first column holds constraints."""
    return next((name for name in header[1:] if name in names), "")

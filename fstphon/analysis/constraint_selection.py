"""Filter and sort the rows of a constraint table.

`ConstraintSelection` holds the options. `match_constraints` applies those that depend on a constraint's
form or type, and `select_row_indices` those that depend on the table's numbers.
"""

from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from fstphon.analysis.constraint_types import MISSING_TYPES_HINT, resolve_constraint_types
from fstphon.constraints import DEFAULT_TIER, Constraint, Tier, parse_tier
from fstphon.constraints.constraint import CONSTRAINT_TYPES
from fstphon.core.errors import FstphonError, require_choice, require_range
from fstphon.core.messages import CommandName, Parameter
from fstphon.core.options import Options
from fstphon.core.table import Table
from fstphon.model.mapping_grammar import AnyGrammar

WORD_BOUNDARY_TEXT = "#"


class SortKey(NamedTuple):
    """The column and direction that one value of the option `sort` stands for."""

    column: str
    descending: bool = False


SORT_KEYS = {
    "number": SortKey("number"),
    "weight": SortKey("weight", descending=True),
    "importance": SortKey("importance", descending=True),
    "exceptions": SortKey("observed", descending=True),
    "oe": SortKey("oe"),
    "tier": SortKey("tier"),
}


@dataclass(frozen=True)
class ConstraintSelection(Options):
    """Which constraints to list, and in what order.

    Attributes:
        sort: give a table of figures, sorted by number, weight, importance, exceptions, oe
            (observed/expected) or tier
        top: only this many constraints, after sorting
        type: only constraints of this type: ban or tendency
        tier: only constraints on this tier: default, a class such as '[+syllabic]', or a tier's name
        segment: only constraints that mention this segment, or a class that contains it
        min_weight: only constraints with at least this weight
        min_importance: only constraints whose removal would lower the log likelihood by at least this much
        min_exceptions: only constraints with at least this many violations in the corpus
        max_exceptions: only constraints with at most this many violations in the corpus; 0 gives the
            exceptionless ones
    """

    sort: str | None = None
    top: int | None = None
    type: str | None = None
    tier: str | None = None
    segment: str | None = None
    min_weight: float | None = None
    min_importance: float | None = None
    min_exceptions: float | None = None
    max_exceptions: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("sort", self.sort, SORT_KEYS)
        require_choice("type", self.type, CONSTRAINT_TYPES)
        require_range("top", self.top, 1)

    @property
    def requests_figures(self) -> bool:
        """Whether the result should be displayed as a table of figures, and not as a sketch."""
        return self.sort is not None or self.uses_importance

    @property
    def has_filter(self) -> bool:
        """Whether any option but `sort` and `top` is given."""
        return self != ConstraintSelection(self.sort, self.top)

    @property
    def uses_importance(self) -> bool:
        """Whether rows are sorted or filtered by the column `importance`, which is slow to compute."""
        return self.sort == "importance" or self.min_importance is not None


def match_constraints(grammar: AnyGrammar, selection: ConstraintSelection) -> np.ndarray:
    """Return a mask [constraint] of the constraints that have the type, tier and segment of `selection`."""
    constraints = grammar.constraints
    keep_mask = np.ones(len(constraints), bool)

    if selection.type is not None:
        types = resolve_constraint_types(grammar)
        if types and not any(types):
            raise FstphonError("this grammar has no constraint types" + MISSING_TYPES_HINT, parameter="type")
        keep_mask &= np.array([constraint_type == selection.type for constraint_type in types], bool)

    if selection.tier is not None:
        requested_members = _resolve_tier(grammar, selection.tier).get_member_mask(grammar.symbols)
        tier_members = [constraint.tier.get_member_mask(grammar.symbols) for constraint in constraints]
        keep_mask &= np.array([members == requested_members for members in tier_members], bool)

    if selection.segment is not None:
        segment = normalize("NFC", selection.segment)
        if segment != WORD_BOUNDARY_TEXT:
            grammar.chart.encode_mask([segment])  # Raises an error if the chart lacks the segment.
        matches = [_mentions_segment(grammar, constraint, segment) for constraint in constraints]
        keep_mask &= np.array(matches, bool)
    return keep_mask


def _resolve_tier(grammar: AnyGrammar, text: str) -> Tier:
    """Return the grammar's tier that is named `text`, or else parse `text` as a tier."""
    for constraint in grammar.constraints:
        if constraint.tier.name == text:
            return constraint.tier
    return parse_tier(text, grammar.chart)


def _mentions_segment(grammar: AnyGrammar, constraint: Constraint, segment: str) -> bool:
    """Return whether an element of `constraint` matches `segment` without matching every segment."""
    if segment == WORD_BOUNDARY_TEXT:
        return any(element.metasymbol == WORD_BOUNDARY_TEXT for element in constraint.iter_elements())
    for element in constraint.iter_elements():
        if element.metasymbol:
            continue
        members = grammar.get_matching_segments(element, constraint)
        if segment in members and len(members) < len(grammar.chart):
            return True
    return False


def select_row_indices(table: Table, keep_mask: np.ndarray, selection: ConstraintSelection) -> list[int]:
    """Apply the numeric bounds, `sort` and `top` of `selection`, and return the row indices in order.

    Args:
        table: A row for each constraint. It needs the column `importance` if `selection.uses_importance`.
        keep_mask: [constraint] The result of `match_constraints`.
        selection: The options to apply.
    """
    minimum_by_column = {
        "weight": selection.min_weight,
        "importance": selection.min_importance,
        "observed": selection.min_exceptions,
    }
    for column, minimum in minimum_by_column.items():
        if minimum is not None:
            keep_mask = keep_mask & (_get_numeric_column(table, column, keep_mask) >= minimum)
    if selection.max_exceptions is not None:
        observed = _get_numeric_column(table, "observed", keep_mask)
        keep_mask = keep_mask & (observed <= selection.max_exceptions)

    sort_key = SORT_KEYS[selection.sort or "number"]
    if sort_key.column == "tier":
        sort_values = _rank_tiers(table)
    else:
        sort_values = _get_numeric_column(table, sort_key.column, keep_mask)
    order = np.argsort(-sort_values if sort_key.descending else sort_values, kind="stable")
    return order[keep_mask[order]][: selection.top].tolist()


def _rank_tiers(table: Table) -> np.ndarray:
    """Return the rank of each row's tier: the default tier first, and the others in order of appearance."""
    tiers = list(dict.fromkeys([DEFAULT_TIER, *table["tier"]]))
    return np.array([tiers.index(tier) for tier in table["tier"]])


def _get_numeric_column(table: Table, column: str, keep_mask: np.ndarray) -> np.ndarray:
    """Return a column as floats. An empty column is an error, unless no row remains to be selected."""
    values = np.array(table[column], float)
    if keep_mask.any() and np.isnan(values).all():
        raise FstphonError(
            f"this grammar has no figures for {column}",
            hint="use " + CommandName("import", Parameter("corpus")) + ", or fit it",
        )
    return values

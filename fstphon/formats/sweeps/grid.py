"""Parse a sweep's grid: the options of `learn` to vary, and the values of each.

The entry point is `parse_grid`.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, get_args

import numpy as np

from fstphon.core.errors import FstphonError, require, suggest_name
from fstphon.model.settings import Settings

# The values of these options remain text until a chart is available to interpret them.
CHART_DEPENDENT_OPTIONS = ("tier", "projections", "trigram_limitation")
# These options accept the value "none".
_NULLABLE_OPTIONS = (*CHART_DEPENDENT_OPTIONS, "max_observed", "min_gain", "max_features")
_BOOLEAN_VALUES = {"yes": True, "true": True, "on": True, "no": False, "false": False, "off": False}
# This matches a comma that starts a new tier, and not one inside brackets or after "features=".
_TIER_SEPARATOR_PATTERN = re.compile(r",(?=\s*(?:[\[{]|none\b|default\b))")


def _collect_option_types() -> dict[str, Any]:
    """Return the type of each option that a grid may set."""
    option_types: dict[str, Any] = {}
    for field in fields(Settings):
        if field.name != "tiers":
            # For a field of type `X | None`, this is X.
            union_members = get_args(field.type)
            option_types[field.name] = union_members[0] if union_members else field.type
    return option_types | dict.fromkeys(CHART_DEPENDENT_OPTIONS, str) | {"min_segment_count": int}


_OPTION_TYPES = _collect_option_types()


def parse_grid(grid: str | Sequence[str] | Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return the distinct values of each option in `grid`, by its keyword in `learn`.

    Args:
        grid: One or more strings of the form "NAME=VALUE,VALUE", or a mapping from names to a value or a
            sequence of values.
    """
    if isinstance(grid, Mapping):
        items = [(name, _convert_to_list(values)) for name, values in grid.items()]
    elif isinstance(grid, str):
        items = [_split_assignment(grid)]
    else:
        items = [_split_assignment(text) for text in grid]

    values_by_option: dict[str, list[Any]] = {}
    for name, values in items:
        option = name.strip().lstrip("-").replace("-", "_")
        if option not in _OPTION_TYPES:
            valid_names = [keyword.replace("_", "-") for keyword in _OPTION_TYPES]
            raise FstphonError(
                f"the grid cannot set '{name}'",
                parameter="grid",
                value=name,
                hint=suggest_name(name, valid_names),
            )
        require(
            values and option not in values_by_option,
            f"the grid needs one list of values for {name}",
            parameter="grid",
        )
        values_by_option[option] = list(dict.fromkeys(_parse_value(option, value) for value in values))
    return values_by_option


def _convert_to_list(values: Any) -> list[Any]:
    if isinstance(values, np.ndarray | np.generic):
        values = values.tolist()
    return list(values) if isinstance(values, list | tuple | range) else [values]


def _split_assignment(assignment: str) -> tuple[str, list[str]]:
    name, _, values = assignment.partition("=")
    if name.strip() == "tier":
        return name, _TIER_SEPARATOR_PATTERN.split(values)
    return name, values.split(",")


def _parse_value(option: str, value: Any) -> Any:
    """Convert one value to a hashable value of the option's type."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return str(value)
    if not isinstance(value, str):
        # A sequence of tiers is one value, and is written as on the command line.
        return " & ".join(value) if option == "tier" and value is not None else value

    text = value.strip()
    if option in _NULLABLE_OPTIONS and text.casefold() == "none":
        return None
    option_type = _OPTION_TYPES[option]
    try:
        return _BOOLEAN_VALUES[text.casefold()] if option_type is bool else option_type(text)
    except (ValueError, KeyError):
        message = f"in the grid, {option.replace('_', '-')} cannot be '{text}'"
        raise FstphonError(message, parameter="grid", value=text) from None

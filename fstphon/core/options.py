"""`Options`, the base class for a group of options that several commands share."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self

import numpy as np

from fstphon.core.errors import require_value

_TYPE_DESCRIPTIONS = {bool: "True or False", int: "an integer", float: "a number"}
# The type to convert to, by a field's annotation.
_OPTIONAL_NUMBER_TYPES: dict[object, type] = {bool | None: bool, int | None: int, float | None: float}
_NUMBER_TYPES: dict[object, type] = {bool: bool, int: int, float: float, **_OPTIONAL_NUMBER_TYPES}


@dataclass(frozen=True)
class Options:
    """An immutable group of options.

    In a subclass, a dataclass field gives an option's name, type and default, and its entry under
    "Attributes" in the class docstring gives its help. A command has a keyword for each such option; see
    `api.support.command`.
    """

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any], **overrides: Any) -> Self:
        """Build the group from the like-named items of `arguments`, which is a command's `locals()`.

        `overrides` gives the fields that the command has no keyword for, or whose name it uses otherwise.
        """
        values = {**arguments, **overrides}
        return cls(**{field.name: values[field.name] for field in fields(cls)})

    def __post_init__(self) -> None:
        """Convert each number to its field's declared type, so that equal options serialize identically."""
        for field in fields(self):
            value = getattr(self, field.name)
            is_unset = value is None and field.type in _OPTIONAL_NUMBER_TYPES
            number_type = _NUMBER_TYPES.get(field.type)
            if number_type and not is_unset and type(value) is not number_type:
                object.__setattr__(self, field.name, _convert_number(field.name, value, number_type))


def _convert_number(parameter: str, value: Any, number_type: type) -> Any:
    is_convertible = isinstance(value, Real | np.bool_) and (number_type is float or value % 1 == 0)
    require_value(is_convertible, parameter, value, _TYPE_DESCRIPTIONS[number_type])
    return number_type(value)

"""Convert the cells of a table to the built-in values and arrays that users receive."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

_BUILTIN_TYPES = {str, float, int, bool, type(None)}


def convert_to_builtin(value: Any) -> Any:
    """Convert a NumPy value, or an instance of a subclass of `str` or `float`, to the built-in type."""
    if type(value) in _BUILTIN_TYPES:
        return value
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, str):
        return str(value)
    return float(value) if isinstance(value, float) else value


def convert_to_builtins(column: Iterable[Any]) -> Iterable[Any]:
    """Apply `convert_to_builtin` to each cell of a column."""
    if isinstance(column, np.ndarray) and column.dtype != object:
        return column.tolist()
    return map(convert_to_builtin, column)


def convert_to_array(column: Iterable[Any]) -> np.ndarray:
    """Return a one-dimensional array with a numeric or Boolean dtype if the cells allow, or else `object`.

    None becomes NaN among numbers.
    """
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return column
    values = list(convert_to_builtins(column))
    types = set(map(type, values))
    if types in ({bool}, {int}):
        return np.array(values)
    if types - {type(None)} and types <= {int, float, type(None)}:
        return np.array(values, float)
    return np.fromiter(values, object, len(values))


def select_values(column: Sequence[Any] | np.ndarray, indices: np.ndarray) -> Any:
    """Return the cells at `indices`. The index -1 gives a missing value: NaN in a numeric array, or None."""
    is_present = indices >= 0
    if not isinstance(column, np.ndarray):
        return [column[index] if index >= 0 else None for index in indices.tolist()]
    if is_present.all():
        return column[indices]
    values = np.full(len(indices), np.nan if column.dtype.kind in "iuf" else None)
    values[is_present] = column[indices[is_present]]
    return values

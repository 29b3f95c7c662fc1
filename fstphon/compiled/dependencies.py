"""`describe_dependencies` lists what a kernel's machine code takes from modules that define no kernel.

numba compiles in the value of each global constant, and the order of the fields of each named tuple. These
are read from the objects themselves, so any module may define them, and its other edits recompile nothing.
"""

from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core import types
from numba.core.dispatcher import Dispatcher


def describe_dependencies(function: Callable[..., Any], argument_types: Any) -> str:
    """Return text that changes with any constant or named tuple that `function` or its callees use."""
    return repr([*_iter_field_names(argument_types), *_iter_globals(function, set())])


def _iter_field_names(argument_types: Any) -> Iterator[tuple[str, ...]]:
    """Yield the field names of each named tuple in a sequence of numba types, including nested ones."""
    for argument_type in argument_types:
        if isinstance(argument_type, types.BaseNamedTuple):
            yield argument_type.fields
        if isinstance(argument_type, types.BaseTuple):
            yield from _iter_field_names(argument_type.types)


def _iter_globals(function: Any, visited: set[Any]) -> Iterator[Any]:
    """Yield a description of each global of `function`, unless it is in `visited`."""
    if function in visited:
        return
    visited.add(function)

    names = list(_iter_names(function.__code__))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    for value in values:
        if isinstance(value, ModuleType):
            # The bytecode does not say which name is an attribute of which module, so all are tried.
            for name in filter(vars(value).__contains__, names):
                yield from _describe_value(vars(value)[name], visited)
        else:
            yield from _describe_value(value, visited)


def _iter_names(code: CodeType) -> Iterator[str]:
    """Yield the names of the globals and attributes in `code` and in its nested functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_names(constant)


def _describe_value(value: Any, visited: set[Any]) -> Iterator[Any]:
    """Yield objects whose `repr` describes `value`, and is the same in every process."""
    if isinstance(value, Dispatcher):
        yield from _iter_globals(value.py_func, visited)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.tolist()
    elif isinstance(value, tuple):
        yield getattr(value, "_fields", ())
        for item in value:
            yield from _describe_value(item, visited)
    elif isinstance(value, type):
        yield value.__name__, getattr(value, "_fields", ()), getattr(value, "_field_defaults", {})
    elif isinstance(value, int | float | str | np.generic | np.dtype):
        yield value

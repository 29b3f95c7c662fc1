"""SIMD operations for kernels, on vectors of 8 float64 or 16 float32 lanes.

The inner loops of the kernels run over one row of symbols, which is too short for numba to vectorize
automatically. `load_vector` reads part of a row as a single value, and + - * / apply lane by lane to two
vectors or to a vector and a scalar. The width of a vector does not depend on the processor, so sums have the
same order everywhere. Tables must be C-contiguous and padded (see `fstphon.compiled.layout`).

The definitions below are the reference implementation in numpy. They run under NUMBA_DISABLE_JIT=1, so that a
debugger can step through any kernel. Otherwise those of `fstphon.compiled.intrinsics` replace them.
"""

from typing import TYPE_CHECKING, Any

import numba
import numpy as np

from fstphon.compiled import layout
from fstphon.compiled.jit import jit

allocate_aligned = jit(layout.allocate_aligned)


class _Vector(np.ndarray):
    """An array with value semantics: += and *= create a new vector, as they do in compiled code."""

    __iadd__ = np.ndarray.__add__  # type: ignore[assignment]
    __imul__ = np.ndarray.__mul__  # type: ignore[assignment]


def make_zero_vector(table: np.ndarray) -> Any:
    """Return a vector of zeros with the dtype of `table`."""
    lane_count = layout.VECTOR_BYTES // table.itemsize
    return np.zeros(lane_count, table.dtype).view(_Vector)


def load_vector(table: np.ndarray, row: Any, column: Any) -> Any:
    """Return the vector that starts at `table[row, column]`."""
    zeros = make_zero_vector(table)
    return zeros + table[row, column : column + len(zeros)]


def store_vector(table: np.ndarray, row: Any, column: Any, vector: Any) -> None:
    """Write `vector` into `table`, starting at `table[row, column]`."""
    table[row, column : column + len(vector)] = vector


def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c. It compiles to a fused multiply-add if the processor has one."""
    return a * b + c


def select_maximum(a: Any, b: Any) -> Any:
    """Return `a` in the lanes where a > b, and `b` in the others."""
    return np.where(a > b, a, b).view(_Vector)


def compare_greater(a: Any, b: Any) -> int:
    """Return a bit mask whose bit k is set if a > b in lane k."""
    return sum(1 << lane for lane in np.flatnonzero(a > b).tolist())


def sum_lanes(vector: Any) -> Any:
    """Return the sum of the lanes as a scalar."""
    return np.asarray(vector).sum()


if not (TYPE_CHECKING or numba.config.DISABLE_JIT):
    from fstphon.compiled.intrinsics import (  # noqa: F401
        compare_greater,
        load_vector,
        make_zero_vector,
        multiply_add,
        select_maximum,
        store_vector,
        sum_lanes,
    )

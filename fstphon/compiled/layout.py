"""The memory layout of the tables that `fstphon.compiled.vectors` operates on.

A table is *padded* if zeros extend its rows to a whole number of SIMD vectors, and *aligned* if it starts on
a cache line, so that no vector straddles two. `copy_aligned` makes a table that is both. This module does not
import numba, which is slow to load.
"""

import numpy as np

VECTOR_BYTES = 64
FLOAT64_BYTES = 8
FLOAT32_BYTES = 4
FLOAT64_LANES = VECTOR_BYTES // FLOAT64_BYTES
FLOAT32_LANES = VECTOR_BYTES // FLOAT32_BYTES


def pad_width(width: int, lanes: int = FLOAT64_LANES) -> int:
    """Round `width` up to a multiple of `lanes`."""
    return (width + lanes - 1) // lanes * lanes


def allocate_aligned(row_count: int, width: int) -> np.ndarray:
    """Return an aligned float64 table of zeros, [row_count, width]. The caller pads `width`."""
    size = row_count * width
    buffer = np.zeros(size + FLOAT64_LANES)
    offset = (-np.int64(buffer.ctypes.data) % VECTOR_BYTES) // FLOAT64_BYTES
    return buffer[offset : offset + size].reshape((row_count, width))


def copy_aligned(table: np.ndarray) -> np.ndarray:
    """Return a padded and aligned float64 copy of a two-dimensional `table`."""
    row_count, width = table.shape
    padded_table = allocate_aligned(row_count, pad_width(width))
    padded_table[:, :width] = table
    return padded_table

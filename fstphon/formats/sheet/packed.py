"""Store the columns of very large files in a third of the memory that Python strings would take.

`pack_cells` encodes a chunk of cells, `PackedColumn` joins chunks into a sequence of strings, and
`select_cells` and `transform_cells` work on a column whether or not it is packed.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import compress

import numpy as np

from fstphon.core.table import ROW_BATCH_SIZE, LazyColumn


class PackedColumn(LazyColumn):
    """A column stored in one UTF-8 buffer, with a NUL byte after each cell.

    No cell can contain that byte, because `decode_text` rejects it.
    """

    def __init__(self, chunks: Iterable[bytes]) -> None:
        """Concatenate `chunks`, each of which is a result of `pack_cells`."""
        buffer = bytearray()
        offset_chunks = [np.zeros(1, np.int64)]
        for chunk in chunks:
            terminator_offsets = np.flatnonzero(np.frombuffer(chunk, np.uint8) == 0)
            offset_chunks.append(terminator_offsets + len(buffer) + 1)
            buffer += chunk
        offsets = np.concatenate(offset_chunks)
        super().__init__(len(offsets) - 1, partial(_unpack_cells, buffer, offsets))


def pack_cells(cells: Iterable[str]) -> bytes:
    """Encode cells as UTF-8, each followed by a NUL byte."""
    return "\0".join([*cells, ""]).encode()


def _unpack_cells(buffer: bytearray, offsets: np.ndarray, rows: range) -> list[str]:
    """Decode the cells in `rows`. Cell `i` and its terminator are `buffer[offsets[i] : offsets[i + 1]]`."""
    if rows.step == 1:
        return buffer[offsets[rows.start] : offsets[rows.stop]].decode().split("\0")[:-1]
    return [buffer[offsets[row] : offsets[row + 1] - 1].decode() for row in rows]


def transform_cells(column: Sequence[str], transform: Callable[[Sequence[str]], list[str]]) -> Sequence[str]:
    """Return `transform` of the cells. A packed column is passed to it in batches, and stays packed."""
    if not isinstance(column, PackedColumn):
        return transform(column)
    return PackedColumn(pack_cells(transform(column[batch])) for batch in _generate_batches(column))


def _generate_batches(column: Sequence[str]) -> Iterator[slice]:
    return (slice(start, start + ROW_BATCH_SIZE) for start in range(0, len(column), ROW_BATCH_SIZE))


def select_cells(column: Sequence[str], keep_mask: np.ndarray) -> Sequence[str]:
    """Return the cells for which the Boolean array `keep_mask` is true. A packed column stays packed."""
    flags = keep_mask.tobytes()  # Iterating over bytes is much faster than over an array.
    if not isinstance(column, PackedColumn):
        return list(compress(column, flags))
    batches = _generate_batches(column)
    return PackedColumn(pack_cells(compress(column[batch], flags[batch])) for batch in batches)

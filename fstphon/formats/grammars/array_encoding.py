"""Encode the large tables of a grammar file as little-endian doubles, compressed with zlib.

msgspec then stores the bytes as base64. `decompress_array` is the inverse of `compress_array`.
"""

import math
import zlib

import numpy as np

ARRAY_DTYPE = "<f8"
COMPRESSION_LEVEL = 1  # the fastest, since checkpoints are written often


def compress_array(array: np.ndarray) -> bytes:
    return zlib.compress(array.astype(ARRAY_DTYPE).tobytes(), COMPRESSION_LEVEL)


def decompress_array(data: bytes, shape: tuple[int, ...]) -> np.ndarray:
    byte_count = math.prod(shape) * np.dtype(ARRAY_DTYPE).itemsize
    return np.frombuffer(zlib.decompress(data, bufsize=byte_count), ARRAY_DTYPE).reshape(shape)

"""The `jit` decorator, which compiles a kernel with numba and caches the machine code on disk.

numba invalidates a cached kernel only when the file that defines it changes, although the machine code also
contains the kernels that it calls. The cache key here therefore includes a digest of all kernel sources. A
module counts as one if it has the top-level line `from fstphon.compiled.jit import jit`, so import `jit` in
that form. The key also covers the constants and named tuples of any other module, through `dependencies`.

The cache classes extend private classes of numba, which is why pyproject.toml caps its version.
"""

import hashlib
import logging
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import caching, serialize, types
from numba.core.runtime import rtsys

from fstphon.compiled.dependencies import describe_dependencies

Function = TypeVar("Function", bound=Callable[..., Any])

# Each callback is removed and called at the next cache miss, before the kernel is compiled.
CACHE_MISS_CALLBACKS: list[Callable[[], None]] = []

# The modules of this package that affect the machine code. They are kernel sources whatever they import.
_SUPPORT_MODULES = ("intrinsics", "jit", "layout", "vectors")
_KERNEL_IMPORT = b"\nfrom fstphon.compiled.jit import jit"

log = logging.getLogger("fstphon")


def jit(function: Function) -> Function:
    """Return `function` as a cached numba kernel that releases the GIL.

    numba's `fastmath` is off, because it makes the order of a sum depend on the memory alignment of the
    arrays. Loops that need SIMD use `fstphon.compiled.vectors`, which fixes the order explicitly.
    """
    if numba.config.DISABLE_JIT:
        # Compiled code does not warn about division by zero, so the interpreted version must not either.
        return np.errstate(all="ignore")(function)

    kernel = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    kernel.get_call_template = partial(_get_template_without_literals, kernel.get_call_template)
    try:
        kernel._cache = _KernelCache(function)
    except RuntimeError:  # Neither the installation nor the user's cache directory is writable.
        _log_once("Compiling. This takes a few seconds each time, as no cache directory is writable.")
    return kernel


def _get_template_without_literals(get_template: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Type a call from another kernel. numba would compile the callee again for each constant argument."""
    return get_template(tuple(map(types.unliteral, args)), kwargs)


class _VerifiedCacheFile(caching.IndexDataCacheFile):
    """numba's index and data files for one kernel, with each data file verified when it is loaded.

    numba writes the index before the data file, and reuses the names of data files. If the second write
    fails, or two processes save at once, the index points to machine code for another version or signature
    of the kernel. So each data file holds its own key, and a mismatch is a cache miss.

    The data is compressed for the sake of zlib's checksum, which turns corrupt machine code into an
    exception instead of a crash.
    """

    def save(self, key: Any, data: Any) -> None:
        entry = serialize.dumps((self._qualify_key(key), data))
        super().save(key, zlib.compress(entry, level=1))

    def load(self, key: Any) -> Any:
        compressed_entry = super().load(key)
        if compressed_entry is None:
            return None
        stored_key, data = pickle.loads(zlib.decompress(compressed_entry))
        return data if stored_key == self._qualify_key(key) else None

    def _qualify_key(self, key: Any) -> tuple[Any, ...]:
        """Return `key` with the numba version and source stamp, which numba records only in the index."""
        return self._version, self._source_stamp, key


class _KernelCache(caching.FunctionCache):
    """A numba cache that loads quickly, recovers from corruption and notices a change in any kernel."""

    _cache_file: Any

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source_stamp = self._cache_file._source_stamp
        self._cache_file = _VerifiedCacheFile(self.cache_path, self._impl.filename_base, source_stamp)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        dependencies = describe_dependencies(self._py_func, signature)
        return super()._index_key(signature, codegen), _hash_kernel_sources(), dependencies

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The base class initializes the whole compiler, which takes longer than learning a small grammar.
        # Cached code needs only the runtime.
        rtsys.initialize(context)
        try:
            compile_result = self._load_overload(signature, context)
        except Exception:  # Unpickling a corrupt file can raise any exception.
            compile_result = None
            with suppress(OSError):
                self.flush()

        if compile_result is None:
            _report_cache_miss()
        return compile_result

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        with suppress(OSError):  # After a failed write, as on a full disk, the next run compiles again.
            super().save_overload(signature, compile_result)


def _report_cache_miss() -> None:
    _log_once("Compiling for this computer. This takes a few seconds, once.")
    log.debug("Compiling")
    while CACHE_MISS_CALLBACKS:
        callback = CACHE_MISS_CALLBACKS.pop()
        callback()


def find_kernel_sources() -> list[Path]:
    """Return the source files in which any change invalidates every cached kernel."""
    compiled_directory = Path(__file__).parent
    support_paths = {compiled_directory / f"{name}.py" for name in _SUPPORT_MODULES}
    return [
        path
        for path in sorted(compiled_directory.parent.rglob("*.py"))
        if path in support_paths or _KERNEL_IMPORT in path.read_bytes()
    ]


@cache
def _hash_kernel_sources() -> str:
    sources = b"".join(path.read_bytes() for path in find_kernel_sources())
    return hashlib.sha256(sources).hexdigest()


@cache
def _log_once(message: str) -> None:
    log.info(message)

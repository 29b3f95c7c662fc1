"""The standard streams of the command line: `configure_standard_streams` and `print_result`.

A failed write to standard error is ignored, so that it never aborts a run. A failed write to standard output
is an error, because a result is lost.
"""

import io
import os
import sys
from collections.abc import Iterable
from typing import Any

from fstphon.core.errors import FstphonError

_STDIN_DESCRIPTOR = 0
_STDOUT_DESCRIPTOR = 1
_STDERR_DESCRIPTOR = 2


class _BestEffortStream(io.TextIOWrapper):
    """A text stream that ignores failed writes."""

    def write(self, text: str) -> int:
        try:
            return super().write(text)
        except OSError:
            return len(text)


def configure_standard_streams() -> None:
    """Reopen standard output and standard error as UTF-8, even if the parent process closed them."""
    _reserve_closed_descriptors()
    text_options: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": "\n"}
    sys.stdin = sys.stdin or open(_STDIN_DESCRIPTOR, closefd=False)  # noqa: SIM115
    sys.stdout = open(_STDOUT_DESCRIPTOR, "w", closefd=False, **text_options)  # noqa: SIM115
    # Only `open` creates the kind of raw stream on which a Windows console displays IPA.
    raw_stderr = open(_STDERR_DESCRIPTOR, "wb", buffering=0, closefd=False)  # noqa: SIM115
    sys.stderr = _BestEffortStream(raw_stderr, write_through=True, **text_options)


def _reserve_closed_descriptors() -> None:
    """Open the null device, read-only, on each standard descriptor that is closed.

    Otherwise the next file to be opened would get that descriptor, and would receive the stream's output.
    """
    descriptor = os.open(os.devnull, os.O_RDONLY)
    while descriptor <= _STDERR_DESCRIPTOR:
        os.set_inheritable(descriptor, True)
        descriptor = os.open(os.devnull, os.O_RDONLY)
    os.close(descriptor)


def print_result(chunks: Iterable[str]) -> None:
    """Write `chunks` to standard output. Any failure except a broken pipe raises `FstphonError`."""
    try:
        sys.stdout.writelines(chunks)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        # Discard the buffered output, or Python would try to flush it again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise FstphonError(f"standard output: cannot be written: {error.strerror}") from None

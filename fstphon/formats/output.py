"""Validate output paths and write files atomically, so that a command never destroys data.

The `Command` decorator runs a command inside `track_output_paths`, and registers its inputs. The command
calls `check_output` for each output before doing any work, and `write_file` at the end.
"""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from fstphon.core.errors import FstphonError, require
from fstphon.core.messages import Location
from fstphon.formats.sheet import FilePath

MAX_REPLACE_ATTEMPTS = 20
REPLACE_RETRY_DELAY_SECONDS = 0.1
PLOT_EXTENSIONS = (".png", ".pdf", ".svg")
# These extensions would misdescribe the content, and suggest that an unrelated file would be overwritten.
_INVALID_GRAMMAR_EXTENSIONS = (".xlsx", ".xls", ".csv", ".tsv")
_INVALID_TABLE_EXTENSIONS = (".json", ".xls", ".ods")


@dataclass
class _PathRegistry:
    """The running command's files by `_get_file_identity`, and each output's path as the user wrote it."""

    inputs: set[object] = field(default_factory=set)
    outputs: dict[object, FilePath] = field(default_factory=dict)


_current_registry: ContextVar[_PathRegistry | None] = ContextVar("current_registry", default=None)


@contextmanager
def track_output_paths() -> Iterator[None]:
    """Open a scope in which no output may be an input or another output. Nested scopes share one registry."""
    token = _current_registry.set(_get_registry())
    try:
        yield
    finally:
        _current_registry.reset(token)


def _get_registry() -> _PathRegistry:
    """Return the registry of the current scope, or an empty one outside any scope."""
    return _current_registry.get() or _PathRegistry()


def _get_file_identity(path: FilePath) -> object:
    """Return a key that is equal for all spellings of `path`, and for all links to its file."""
    if os.path.isfile(path):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return os.path.realpath(path).casefold()  # File names on macOS are case-insensitive.


def register_input_path(path: FilePath) -> None:
    """Record an input in the current `track_output_paths` scope, and reject it if it is also an output."""
    if path == "-":
        path = "/dev/stdin"  # The shell may have redirected it from a file.
    if not os.path.isfile(path):
        return
    registry = _get_registry()
    identity = _get_file_identity(path)
    registry.inputs.add(identity)
    if identity in registry.outputs:
        _reject_input_path(registry.outputs[identity])


def _reject_input_path(output_path: FilePath) -> None:
    require(
        _get_file_identity(output_path) not in _get_registry().inputs,
        "this is one of the input files",
        hint="choose another name for the output",
        location=Location(output_path),
    )


def register_output_path(path: FilePath) -> None:
    """Record an output in the current `track_output_paths` scope, and reject a duplicate."""
    if _is_special_file(path):  # A device or pipe can take several outputs.
        return

    outputs = _get_registry().outputs
    identity = _get_file_identity(path)
    if identity in outputs:
        message = "two outputs would go to this same file"
        if str(outputs[identity]) != str(path):
            message += f" (it is also {outputs[identity]})"
        raise FstphonError(message, hint="give each its own name", location=Location(path))
    outputs[identity] = path


def check_output(path: FilePath | None, content_type: str = "") -> None:
    """Check that an output is writable and is neither an input nor another output, and register it.

    Call this exactly once for each output of a command.

    Args:
        path: The output path. If it is None, nothing is checked.
        content_type: "grammar", "table" or "plot" to check the extension too.
    """
    if path is None:
        return
    if content_type == "plot" and Path(path).suffix.casefold() not in PLOT_EXTENSIONS:
        raise FstphonError(f"a plot's name must end in {', '.join(PLOT_EXTENSIONS)}", location=Location(path))
    check_writable(path, content_type)
    register_output_path(path)


def check_writable(path: FilePath, content_type: str = "") -> None:
    """Check that `path` is writable and is not an input. The arguments are those of `check_output`."""
    target_path = Path(os.path.realpath(path))
    location = Location(path)
    require(not os.path.isdir(target_path), "this is a directory", hint="give a file name", location=location)

    if os.path.exists(path):
        require(os.access(path, os.W_OK), "cannot be written: the file is read-only", location=location)
        if _is_special_file(path):
            return
        _reject_input_path(path)

    extension = Path(path).suffix.casefold()
    if content_type == "grammar" and extension in _INVALID_GRAMMAR_EXTENSIONS:
        raise FstphonError("a grammar is JSON, so name it .json", location=location)
    if content_type == "table" and extension in _INVALID_TABLE_EXTENSIONS:
        raise FstphonError("a table must be .tsv, .csv or .xlsx", location=location)

    with wrap_write_errors(path):
        if target_path.exists():
            open(target_path, "r+b").close()  # This fails on Windows while Excel has the file open.
        # tempfile is unsuitable: on Windows it keeps retrying new names in a read-only directory.
        temporary_path = _make_temporary_path(target_path)
        temporary_path.touch(exist_ok=False)
        temporary_path.unlink()


@contextmanager
def wrap_write_errors(path: FilePath) -> Iterator[None]:
    """Convert an `OSError` raised inside into an `FstphonError` that names `path`."""
    try:
        yield
    except OSError as error:
        may_be_locked = isinstance(error, PermissionError) and os.path.isfile(path)
        raise FstphonError(
            f"cannot be written: {error.strerror}",
            hint="if another program has it open, close it there" if may_be_locked else "",
            location=Location(path),
        ) from None


def write_file(path: FilePath, content: str | bytes | Iterable[str]) -> None:
    """Write `content` to a temporary file and rename it to `path`, so that a failure leaves the old file.

    Text is encoded as UTF-8. A device or pipe is written directly, because renaming would replace it.
    """
    _reject_input_path(path)  # Some names, such as those of a sweep's grammars, are not known in advance.
    chunks: Iterable[str | bytes] = [content] if isinstance(content, str | bytes) else content
    byte_chunks = (chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)
    target_path = Path(os.path.realpath(path))
    temporary_path = _make_temporary_path(target_path)

    with wrap_write_errors(path):
        if _is_special_file(path):
            with open(path, "wb") as file:
                file.writelines(byte_chunks)
            return

        try:
            with open(temporary_path, "xb") as file:
                file.writelines(byte_chunks)
                file.flush()
                os.fsync(file.fileno())
            if target_path.exists():
                shutil.copymode(target_path, temporary_path)
            _replace_with_retries(temporary_path, target_path)
        finally:
            temporary_path.unlink(missing_ok=True)


def _is_special_file(path: FilePath) -> bool:
    """Return whether `path` exists and is not a regular file, as with a device or a pipe."""
    return os.path.exists(path) and not os.path.isfile(path)


def _make_temporary_path(target_path: Path) -> Path:
    """Return a unique path in the same directory, because a rename is atomic only within a file system."""
    return target_path.with_name(f".fstphon-{os.urandom(16).hex()}")


def _replace_with_retries(source_path: Path, target_path: Path) -> None:
    """Rename a file, retrying because Windows fails while a virus scanner or Dropbox has either one open."""
    for _ in range(MAX_REPLACE_ATTEMPTS - 1):
        try:
            os.replace(source_path, target_path)
        except PermissionError:
            time.sleep(REPLACE_RETRY_DELAY_SECONDS)
        else:
            return
    os.replace(source_path, target_path)

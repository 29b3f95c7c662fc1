"""Stacks of a resource's earlier states, for Undo and Redo. The entry point is `SnapshotStack`."""

from pathlib import Path
from typing import Literal

import msgspec

from fstphon.formats import wrap_write_errors, write_file

Direction = Literal["undo", "redo"]


class Snapshot(msgspec.Struct):
    """What an edit replaced.

    Attributes:
        field_name: The field that was edited, as in `Resource.set_field`.
        edit_id: The ID that the keystrokes of one edit share, or "" if the edit is never merged with others.
        time_ns: When the snapshot was taken, in nanoseconds since the epoch.
        metadata: The bytes of about.json.
        content: The bytes of the content file, or None if the edit did not change it.
    """

    field_name: str
    edit_id: str
    time_ns: int
    metadata: bytes
    content: bytes | None


class SnapshotStack:
    """A stack that is stored in a directory, with a numbered file for each snapshot."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def peek(self) -> Snapshot | None:
        """Return the top snapshot, or None if the stack is empty or that snapshot is corrupt."""
        try:
            return msgspec.msgpack.decode(self._get_path(self._count_files()).read_bytes(), type=Snapshot)
        except (OSError, msgspec.MsgspecError):
            return None

    def push(self, snapshot: Snapshot) -> None:
        """Add `snapshot` at the top."""
        with wrap_write_errors(self._directory):
            self._directory.mkdir(exist_ok=True)
        write_file(self._get_path(self._count_files() + 1), msgspec.msgpack.encode(snapshot))

    def pop(self) -> None:
        """Remove the top snapshot."""
        with wrap_write_errors(self._directory):
            self._get_path(self._count_files()).unlink(missing_ok=True)

    def clear(self) -> None:
        """Remove every snapshot."""
        for _ in range(self._count_files()):
            self.pop()

    def _count_files(self) -> int:
        return len(list(self._directory.glob("[0-9]*.msgpack")))

    def _get_path(self, number: int) -> Path:
        return self._directory / f"{number}.msgpack"

"""Collects what a preview logs while it is computed. The entry points are `capture_log` and `get_activity`.

As on a terminal, a `log.debug` message names the current activity, and any other is a note for the user.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fstphon.core.errors import log


class _PreviewHandler(logging.Handler):
    """A handler for the messages of the thread that created it. Other threads are serving other requests."""

    def __init__(self, resource_id: str) -> None:
        super().__init__()
        self.resource_id = resource_id
        self.activity = ""
        self.level_by_message: dict[str, int] = {}
        self._thread_id = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread != self._thread_id:
            return
        if record.levelno == logging.DEBUG:
            self.activity = record.getMessage()
        else:
            self.level_by_message[record.msg] = record.levelno


@contextmanager
def capture_log(resource_id: str) -> Iterator[dict[str, int]]:
    """Yield a dictionary that receives the level of each distinct message that the current thread logs."""
    handler = _PreviewHandler(resource_id)
    log.addHandler(handler)
    try:
        yield handler.level_by_message
    finally:
        log.removeHandler(handler)


def get_activity(resource_id: str) -> str:
    """Return what the newest unfinished preview of a resource is doing, or "" if there is none."""
    for handler in reversed(log.handlers.copy()):
        if isinstance(handler, _PreviewHandler) and handler.resource_id == resource_id:
            return handler.activity
    return ""

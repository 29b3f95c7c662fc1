"""Log messages and progress on standard error: `show_progress` and `print_progress`.

A `log.debug` message names the current activity, and is not printed immediately. A heartbeat thread prints it
with the elapsed time whenever nothing has been printed for `HEARTBEAT_INTERVAL_SECONDS`.
"""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fstphon.core.errors import log
from fstphon.core.messages import Message, Renderer
from fstphon.display.terminal import get_terminal_width
from fstphon.display.wrapping import format_paragraph, wrap_text

HEARTBEAT_INTERVAL_SECONDS = 1.2
_POLL_INTERVAL_SECONDS = 0.1
# Indents a continuation line past the step number that starts a progress line.
_CONTINUATION_INDENT = " " * 8


class _ProgressHandler(logging.Handler):
    """A log handler that writes to standard error, and keeps a status line that the next write erases."""

    def __init__(self) -> None:
        super().__init__()
        self.renderer = Renderer()
        self._current_activity = "Working"
        self._last_write_time = 0.0
        self._status_line = ""
        self._write_lock = threading.RLock()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.msg if isinstance(record.msg, Message) else record.getMessage()
        text = self.renderer.render_message(message)
        if record.levelno == logging.DEBUG:
            self._current_activity = text
        else:
            self.write_text(format_paragraph(text, get_terminal_width(sys.stderr)) + "\n")

    def write_text(self, text: str) -> None:
        """Erase the status line and write `text`. What follows its last newline is the new status line."""
        with self._write_lock, suppress(OSError):  # A closed standard error must not abort the run.
            erase_sequence = f"\r{' ' * len(self._status_line)}\r" if self._status_line else ""
            print(erase_sequence + text, end="", file=sys.stderr, flush=True)
            self._last_write_time = time.monotonic()
            self._status_line = text.rpartition("\n")[2]

    def run_heartbeat(self, stop_event: threading.Event, erasable: bool) -> None:
        """Print the current activity after each interval without output, until `stop_event` is set."""
        start_time = time.monotonic()
        self._last_write_time = start_time
        while not stop_event.wait(_POLL_INTERVAL_SECONDS):
            now = time.monotonic()
            if now > self._last_write_time + HEARTBEAT_INTERVAL_SECONDS:
                status = f"{self._current_activity}... {now - start_time:.0f} s"
                width = get_terminal_width(sys.stderr)
                if width:
                    # A status line that wrapped could not be erased with a carriage return.
                    status = status[: width - 1]
                elif not erasable:
                    status += "\n"
                self.write_text(status)


_HANDLER = _ProgressHandler()


@contextmanager
def show_progress(
    quiet: bool = False, heartbeat: bool = True, renderer: Renderer | None = None, erasable: bool = False
) -> Iterator[None]:
    """Print the package's log messages for the duration of the block.

    Args:
        quiet: Print only warnings and errors, with no heartbeat.
        heartbeat: Print the current activity when there is no other output.
        renderer: Renders the messages. By default it is that of the enclosing block, or else Python's.
        erasable: Erase each heartbeat with a carriage return, even if standard error is not a terminal.
    """
    previous_renderer = _HANDLER.renderer
    previous_level = log.level
    _HANDLER.renderer = renderer or previous_renderer
    log.addHandler(_HANDLER)
    log.setLevel(logging.WARNING if quiet else logging.DEBUG)

    stop_event = threading.Event()
    heartbeat_thread = None
    if heartbeat and not quiet:
        heartbeat_thread = threading.Thread(target=_HANDLER.run_heartbeat, args=(stop_event, erasable))
        heartbeat_thread.start()
    try:
        yield
    finally:
        stop_event.set()
        if heartbeat_thread is not None:
            heartbeat_thread.join()
        _HANDLER.write_text("")  # Erase the status line.
        log.removeHandler(_HANDLER)
        log.setLevel(previous_level)
        _HANDLER.renderer = previous_renderer


def print_progress(text: str) -> None:
    """Print a line about a completed step. It bypasses the logger, so Python callers see it too."""
    if sys.stderr is None:
        return
    width = get_terminal_width(sys.stderr)
    if width:
        text = "\n".join(wrap_text(text, width, _CONTINUATION_INDENT))
    _HANDLER.write_text(text + "\n")

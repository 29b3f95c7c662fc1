"""Serves the app on the loopback interface. The entry point is `run_server`."""

import logging
import threading
import webbrowser
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import waitress

from fstphon.core.errors import FstphonError, log
from fstphon.core.messages import Parameter
from fstphon.formats import wrap_write_errors, write_file
from fstphon.web.migrate_workspace import import_legacy_runs
from fstphon.web.routes import WebApp
from fstphon.web.security import LOOPBACK_ADDRESS, MAX_UPLOAD_BYTES
from fstphon.web.storage import Workspace

_PORT_FILE_NAME = "port.txt"
_THREAD_COUNT = 16
# Waitress buffers a whole request before Flask can reject it, so it needs a limit of its own.
_MAX_REQUEST_BYTES = 2 * MAX_UPLOAD_BYTES


def run_server(directory: Path, port: int, browser: bool) -> None:
    """Serve the app until Ctrl-C.

    Args:
        directory: The workspace directory, which is created if necessary.
        port: The TCP port. 0 selects the port that the workspace last used, or else a free one.
        browser: Whether to open the home page in the default browser.
    """
    with wrap_write_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
    workspace = Workspace(directory)
    import_legacy_runs(workspace)

    app = WebApp(workspace)
    port_path = directory / _PORT_FILE_NAME
    server = _create_server(app, port, port_path)
    write_file(port_path, str(server.effective_port))

    # Only errors go to the terminal. The pages show the other messages, and the progress.
    terminal_handler = logging.StreamHandler()
    terminal_handler.setLevel(logging.ERROR)
    log.handlers = [terminal_handler]
    log.setLevel(logging.DEBUG)

    url = f"http://{LOOPBACK_ADDRESS}:{server.effective_port}/"
    print(f"fstphon is at {url}\nKeep this window open while you work. Ctrl-C ends it.", flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    try:
        server.run()
    finally:
        server.close()
        app.runs.stop_all_runs()


def _create_server(app: WebApp, port: int, port_path: Path) -> Any:
    """Return a Waitress server that is bound to `port`."""
    bind_server = partial(
        waitress.create_server,
        app.flask_app,
        host=LOOPBACK_ADDRESS,
        threads=_THREAD_COUNT,
        max_request_body_size=_MAX_REQUEST_BYTES,
    )
    if port == 0:
        # Try the previous port first, so that a page that was left open can reconnect.
        with suppress(OSError, ValueError, OverflowError):
            return bind_server(port=int(port_path.read_text()))
    try:
        return bind_server(port=port)
    except OSError as error:
        raise FstphonError(
            f"port {port} cannot be used: {error.strerror}", hint="give another " + Parameter("port")
        ) from None

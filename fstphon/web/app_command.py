"""The `app` command, which starts the web server.

It is outside `fstphon.api` because the server calls the other commands. It can be imported without the
optional web libraries.
"""

from importlib.util import find_spec
from multiprocessing import current_process
from pathlib import Path

from fstphon.api.support.command import Command
from fstphon.core.errors import require, require_range
from fstphon.formats import FilePath

MAX_PORT = 65535


@Command()
def app(folder: FilePath = "~/fstphon-runs", *, port: int = 0, browser: bool = True) -> str:
    """Learn, test and compare grammars in a web browser. It runs on this computer alone, until Ctrl-C.

    Args:
        folder: where your word lists, charts and grammars are kept; by default fstphon-runs in your home
            folder
        port: the port on 127.0.0.1; 0 takes the last one used, or else a free one
        browser: open the page

    Returns:
        A sentence that says where the work is saved, once the server has stopped.
    """
    require_range("port", port, 0, MAX_PORT)
    require(
        find_spec("flask") and find_spec("waitress"),
        "the app needs the libraries flask and waitress",
        hint='in the fstphon folder, run pip install ".[app]"',
    )
    # The app spawns a process for each run, and that process re-executes a script that has no main guard.
    require(current_process().name == "MainProcess", "in a script, put this under if __name__ == '__main__'")

    from fstphon.web.server import run_server

    workspace_directory = Path(folder).expanduser().absolute()
    run_server(workspace_directory, port, browser)
    return f"\nYour work is saved in {workspace_directory}\n"

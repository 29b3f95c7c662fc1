"""Tests that a partly learned grammar survives every way in which the app can end."""

import json
import os
import re
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

import fstphon
from fstphon.formats.grammars.checkpoint import INTERRUPTED_STOP_REASON
from fstphon.web.storage import Workspace
from tests.app.drivers import (
    APP_COMMAND,
    ENGLISH_EXAMPLE_URL,
    LONG_RUN_SETTINGS,
    TIMEOUT_SECONDS,
    serve_app,
    wait_until,
)
from tests.support.paths import REPOSITORY_ROOT

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")]

# Runs a command with its standard input as its controlling terminal, so that it receives SIGINT and SIGHUP.
LOGIN_TTY_COMMAND = [
    sys.executable,
    "-c",
    "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])",
]
CTRL_C = b"\x03"


def fetch_text(url, method="GET"):
    body = b"" if method == "POST" else None
    opener = build_opener(ProxyHandler({}))  # A proxy from the environment could not reach the app.
    with opener.open(url, body, TIMEOUT_SECONDS) as response:
        return response.read().decode()


def fetch_json(url, method="GET"):
    return json.loads(fetch_text(url, method))


def start_long_run(app_url, workspace):
    """Start learning, wait until the second constraint is logged, and return the grammar's ID."""
    word_list = workspace.find_resource(fetch_json(app_url + ENGLISH_EXAMPLE_URL, "POST")["id"])
    for name, value in LONG_RUN_SETTINGS.items():
        word_list.set_field(name, value)
    grammar_id = fetch_json(f"{app_url}/{word_list.id}/start", "POST")["id"]
    wait_until(lambda: " 2  *" in fetch_json(f"{app_url}/{grammar_id}/progress")["log"])
    return grammar_id


def end_app(process, terminal, method):
    """End the app by `method`, and return the exit status that it should have."""
    if method == "close_terminal":
        terminal.close()
        return -signal.SIGHUP
    if method == "ctrl_c":
        terminal.write(CTRL_C)
        return 0
    if method == "kill_server":
        os.kill(process.pid, signal.SIGKILL)
    else:
        os.killpg(process.pid, signal.SIGKILL)
    return -signal.SIGKILL


@pytest.mark.parametrize("method", ["close_terminal", "ctrl_c", "kill_server", "kill_server_and_worker"])
def test_a_partly_learned_grammar_survives_the_end_of_the_app(tmp_path, method):
    controller_fd, terminal_fd = os.openpty()
    command = [*LOGIN_TTY_COMMAND, *APP_COMMAND, tmp_path]
    with (
        subprocess.Popen(command, stdin=terminal_fd, cwd=REPOSITORY_ROOT) as process,
        open(controller_fd, "r+b", buffering=0) as terminal,
    ):
        os.close(terminal_fd)
        app_url = re.search(r"http://[\d.:]+", terminal.readline().decode())[0]
        grammar_id = start_long_run(app_url, Workspace(tmp_path))
        expected_status = end_app(process, terminal, method)
        assert process.wait(TIMEOUT_SECONDS) == expected_status

    # A killed worker cannot write the grammar file, and leaves only its checkpoint.
    if method != "kill_server_and_worker":
        grammar_path = tmp_path / grammar_id / "grammar.json"
        wait_until(grammar_path.exists)
        assert len(fstphon.load(grammar_path).history) >= 2

    with serve_app(tmp_path) as app_url:
        grammar_url = f"{app_url}/{grammar_id}"
        assert "Go on learning" in fetch_text(grammar_url)
        assert fetch_json(f"{grammar_url}/files/grammar.json")["stopped"] == INTERRUPTED_STOP_REASON
        assert "Try words" in fetch_json(f"{grammar_url}/preview", "POST")["html"]

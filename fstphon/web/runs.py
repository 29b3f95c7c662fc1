"""Learns and fits grammars in worker processes. The entry points are `RunManager` and `read_run_error`.

A *run* executes `learn` or `fit` on a grammar's private copies of its inputs, so that later edits cannot
affect it. The worker reports through files in the grammar's directory: a log, the grammar or its checkpoint,
and a marker of success or failure.
"""

import _thread
import json
import multiprocessing
import os
import signal
import threading
import time
from contextlib import redirect_stderr
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Literal

from fstphon import api
from fstphon.core.errors import FstphonError, require
from fstphon.core.messages import decode_message, encode_message
from fstphon.display.progress import show_progress
from fstphon.formats import write_file
from fstphon.formats.grammars.checkpoint import describe_method_change
from fstphon.formats.grammars.serialization import read_grammar
from fstphon.web.commands import build_arguments
from fstphon.web.error_messages import PageRenderer
from fstphon.web.storage import SOURCE_DIGEST_KEY, Resource, Workspace

MAX_CONCURRENT_RUNS = 4
# How long a stopped worker may take to save its grammar.
SHUTDOWN_TIMEOUT_SECONDS = 8

_LOG_FILE_NAME = "log.txt"
_FINISHED_MARKER_FILE_NAME = "finished"
_ERROR_TEXT_FILE_NAME = "error.txt"
_ERROR_DETAILS_FILE_NAME = "error.json"
_INTERRUPTED_EXIT_STATUS = 130
_SPAWN_CONTEXT = multiprocessing.get_context("spawn")

RunState = Literal["running", "failed", "stopped", "finished"]


class RunManager:
    """The worker processes of one workspace.

    The app holds one end of a pipe to each worker, and a worker saves its grammar and exits when that pipe
    closes. The operating system closes the pipes however the app ends, so no worker outlives it.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # Both are keyed by the grammar's resource ID.
        self._processes: dict[str, BaseProcess] = {}
        self._pipes: dict[str, Connection] = {}

    def get_state(self, grammar: Resource) -> RunState:
        """Return the state of the run that produces `grammar`. A resource without a run is "finished"."""
        if grammar.id in self._processes and self._processes[grammar.id].is_alive():
            return "running"
        if grammar.read_file(_ERROR_TEXT_FILE_NAME):
            return "failed"
        if grammar.source and not (grammar.directory / _FINISHED_MARKER_FILE_NAME).exists():
            return "stopped"
        return "finished"

    def start_run(self, resource: Resource) -> Resource:
        """Start a worker process for a word list, constraint list or unfinished grammar.

        Idempotent: if a run with the same inputs is running or finished, no process is started. A stopped or
        failed run with the same inputs is resumed.

        Returns:
            The grammar that the run produces.
        """
        grammar = resource if resource.kind == "grammar" else self._workspace.find_grammar(resource)
        if grammar and self.get_state(grammar) in ("running", "finished"):
            return grammar

        running_count = sum(process.is_alive() for process in self._processes.values())
        require(
            running_count < MAX_CONCURRENT_RUNS,
            f"{MAX_CONCURRENT_RUNS} runs are going already. Stop one, or wait for it.",
        )

        grammar = grammar or self._create_grammar(resource)
        (grammar.directory / _ERROR_TEXT_FILE_NAME).unlink(missing_ok=True)
        (grammar.directory / _ERROR_DETAILS_FILE_NAME).unlink(missing_ok=True)

        worker_end, app_end = _SPAWN_CONTEXT.Pipe(duplex=False)
        self._pipes[grammar.id] = app_end
        process = _SPAWN_CONTEXT.Process(target=_run_worker, args=(grammar, worker_end))
        process.start()
        self._processes[grammar.id] = process
        return grammar

    def stop_run(self, grammar: Resource) -> None:
        """Tell the worker that produces `grammar`, if there is one, to save it and exit."""
        if grammar.id in self._pipes:
            self._pipes.pop(grammar.id).close()

    def stop_all_runs(self) -> None:
        """Tell every worker to save its grammar and exit."""
        while self._pipes:
            _, pipe = self._pipes.popitem()
            pipe.close()

    def _create_grammar(self, source: Resource) -> Resource:
        name = f"{source.name} grammar" if source.kind == "words" else f"{source.name} (fitted)"
        grammar = self._workspace.create_resource("grammar", name, {SOURCE_DIGEST_KEY: source.digest})
        grammar.inputs.copy_resource(source)
        return grammar


def execute_run(grammar: Resource) -> None:
    """Learn or fit `grammar` in this process, and record the log and the outcome in its directory."""
    source = grammar.source
    assert source is not None
    command = source.form.command

    with (
        open(grammar.directory / _LOG_FILE_NAME, "w", encoding="utf-8") as log_file,
        redirect_stderr(log_file),
        show_progress(renderer=PageRenderer(grammar), erasable=True),
    ):
        try:
            arguments = build_arguments(source)
            if command == "learn" and grammar.content:
                # A run that this version cannot resume is restarted, since the app has no option for that.
                arguments["resume"] = not describe_method_change(read_grammar(grammar.path).training)
            api.get_command_function(command)(output=grammar.directory / grammar.form.file_name, **arguments)
            write_file(grammar.directory / _FINISHED_MARKER_FILE_NAME, "")
        except (FstphonError, OSError) as error:
            _write_run_error(grammar, error)


def read_run_log(grammar: Resource) -> str:
    """Return what the run of `grammar` has logged so far, as a terminal would show it."""
    # The worker may be in the middle of writing a multibyte character.
    text = grammar.read_file(_LOG_FILE_NAME).decode(errors="replace")
    lines = text.replace("\r\n", "\n").split("\n")
    # A carriage return erases the heartbeat before it.
    return "\n".join(line.rpartition("\r")[2] for line in lines)


def read_run_error(grammar: Resource) -> FstphonError | None:
    """Return the error that ended the run of `grammar`, or None if the run has not failed."""
    text = grammar.read_file(_ERROR_TEXT_FILE_NAME).decode()
    if not text:
        return None
    try:
        details = json.loads(grammar.read_file(_ERROR_DETAILS_FILE_NAME))
    except ValueError:  # An OSError, or a run of release 0.3.0, leaves only the text file.
        return FstphonError(text)
    return FstphonError(**{key: decode_message(value) for key, value in details.items()})


def _write_run_error(grammar: Resource, error: Exception) -> None:
    """Write the error's details, which any page can render, and its text, which marks the run as failed."""
    if isinstance(error, FstphonError):
        details = {"message": error.message, "parameter": error.parameter, "value": error.value}
        encoded_details = {key: encode_message(value) for key, value in details.items()}
        write_file(grammar.directory / _ERROR_DETAILS_FILE_NAME, json.dumps(encoded_details))
    write_file(grammar.directory / _ERROR_TEXT_FILE_NAME, str(error))


def _run_worker(grammar: Resource, pipe: Connection) -> None:
    """Execute a run until it ends or `pipe` is closed. This is the main function of a worker process."""
    # The app's terminal also sends these signals to its workers, where they would interrupt the saving.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(signal, "SIGHUP"):  # Windows lacks it.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    # SIGTERM raises KeyboardInterrupt instead, on which `learn` saves the grammar so far.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    try:
        threading.Thread(target=_interrupt_when_closed, args=(pipe,), daemon=True).start()
        execute_run(grammar)
    except KeyboardInterrupt:
        os._exit(_INTERRUPTED_EXIT_STATUS)  # A normal exit would wait for the search's threads.

    # Resampling leaves idle child processes, which would delay this process's exit by minutes.
    for child_process in multiprocessing.active_children():
        child_process.terminate()


def _interrupt_when_closed(pipe: Connection) -> None:
    wait([pipe])
    _thread.interrupt_main(signal.SIGTERM)
    time.sleep(SHUTDOWN_TIMEOUT_SECONDS)
    os._exit(_INTERRUPTED_EXIT_STATUS)

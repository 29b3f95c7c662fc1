"""Tests of the log that the app shows while a grammar is learned."""

from contextlib import redirect_stderr

from fstphon.core.errors import log
from fstphon.display import progress
from fstphon.web.runs import read_run_log
from fstphon.web.storage import Workspace
from tests.app.drivers import wait_until


def test_a_heartbeat_is_shown_only_until_the_next_message(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "HEARTBEAT_INTERVAL_SECONDS", 0.05)
    grammar = Workspace(tmp_path).create_resource("grammar", "grammar", {})

    with (
        open(grammar.directory / "log.txt", "w", encoding="utf-8") as log_file,
        redirect_stderr(log_file),
        progress.show_progress(erasable=True),
    ):
        log.debug("Searching")
        wait_until(lambda: read_run_log(grammar).startswith("Searching... "))
        # A message that resembles a heartbeat must stay.
        log.info("Read a... 3 s")
        log.info("Done.")

    assert read_run_log(grammar) == "Read a... 3 s\nDone.\n"

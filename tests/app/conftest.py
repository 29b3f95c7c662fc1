"""Fixtures that drive the app: `client` over HTTP in this process, and `user` through a real browser."""

import logging
import multiprocessing
from types import SimpleNamespace

import pytest

from fstphon.core.errors import log
from fstphon.web import runs
from fstphon.web.routes import WebApp
from fstphon.web.storage import Workspace
from tests.app.drivers import AppClient, BrowserUser, serve_app
from tests.support.browser import browser, page, require_executable  # noqa: F401
from tests.support.firefox import launch_firefox


class SynchronousProcess:
    """A replacement for a worker process, which executes its run in this process when it is started."""

    def __init__(self, target, args):
        self._grammar, _ = args

    def start(self):
        runs.execute_run(self._grammar)

    def is_alive(self):
        return False


@pytest.fixture
def client(tmp_path, monkeypatch, caplog):
    """Return an `AppClient` for an empty workspace, whose runs finish before their request returns."""
    context = SimpleNamespace(Pipe=multiprocessing.Pipe, Process=SynchronousProcess)
    monkeypatch.setattr(runs, "_SPAWN_CONTEXT", context)
    caplog.set_level(logging.DEBUG, log.name)  # As `run_server` does.
    # The directory's name tests the handling of spaces and non-ASCII characters.
    return AppClient(WebApp(Workspace(tmp_path / "my données")))


@pytest.fixture(scope="module")
def firefox_page(tmp_path_factory):
    executable = require_executable("firefox-esr", "firefox")
    with launch_firefox(executable, tmp_path_factory.mktemp("profile")) as firefox_page:
        yield firefox_page


@pytest.fixture(params=["chromium", "firefox"])
def browser_name(request):
    return request.param


@pytest.fixture
def tab(browser_name, request):
    """Return a page in each browser."""
    return request.getfixturevalue("page" if browser_name == "chromium" else "firefox_page")


@pytest.fixture
def user(tab, browser_name, tmp_path):
    """Yield a `BrowserUser` at the home page of an app that runs in a subprocess."""
    directory = tmp_path / "workspace"
    with serve_app(directory) as url:
        yield BrowserUser(tab, url, directory, browser_name)

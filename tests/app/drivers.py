"""Drivers and shared data for the app's tests.

`AppClient` sends HTTP requests to an app in this process. `serve_app` runs the app in a subprocess, and
`BrowserUser` operates it through a browser.
"""

import html
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from fstphon.web.storage import Workspace
from tests.support.browser import LAPTOP_VIEWPORT, PHONE_VIEWPORT, is_within_viewport
from tests.support.paths import CORPORA_DIRECTORY, GRAMMARS_DIRECTORY, REPOSITORY_ROOT

HARMONY_GRAMMAR_PATH = GRAMMARS_DIRECTORY / "made_up_harmony.json"
HARMONY_RATINGS_PATH = CORPORA_DIRECTORY / "made_up_harmony" / "nonce.tsv"
HARMONY_CONSTRAINT = "*[αback][-αback] on [+syllabic]"

# The last component of each URL is an index into `EXAMPLE_CORPORA`.
HEBREW_EXAMPLE_URL = "/examples/0"
ENGLISH_EXAMPLE_URL = "/examples/3"
HARMONY_EXAMPLE_URL = "/examples/4"
# With these settings, learning from the English example takes minutes, so a test has time to interrupt it.
LONG_RUN_SETTINGS = {"method": "gain", "max_constraints": "2000", "strict": "on", "threads": "1"}

APP_COMMAND = [sys.executable, "-m", "fstphon", "app", "--no-browser"]
TIMEOUT_SECONDS = 300  # The first run may have to compile the numba kernels.


def wait_until(condition, description=""):
    """Poll `condition` until it returns a true value, and fail after `TIMEOUT_SECONDS`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"timed out: {description}"
        time.sleep(0.05)


def extract_text(markup):
    """Return the text of an HTML string, with each run of tags and whitespace replaced by one space."""
    text = html.unescape(re.sub("<[^>]*>", " ", markup))
    return " ".join(text.split())


@contextmanager
def serve_app(directory):
    """Run `fstphon app` on the workspace `directory` in a subprocess, and yield its URL."""
    command = [*APP_COMMAND, directory]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", cwd=REPOSITORY_ROOT) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
        finally:
            process.send_signal(signal.SIGTERM if os.name == "nt" else signal.SIGINT)
            process.communicate(timeout=TIMEOUT_SECONDS)


class PreviewResponse(NamedTuple):
    """The JSON response to a preview request."""

    html: str
    is_ready: bool
    error: dict | None

    @property
    def text(self):
        return extract_text(self.html)


class AppClient:
    """A client that sends the same requests as the app's scripts. It identifies resources by ID."""

    def __init__(self, app):
        self.workspace = app.workspace
        self.http = app.flask_app.test_client()

    def post_form(self, url, **values):
        """Post `values`, assert success, and return the JSON response."""
        response = self.http.post(url, data=values)
        assert response.status_code == 200, response.json
        return response.json

    def add_resource(self, kind, **values):
        return self.post_form(f"/new/{kind}", **values)["id"]

    def add_example(self, url):
        return self.post_form(url)["id"]

    def upload_file(self, kind, path):
        return self.add_resource(kind, file=(io.BytesIO(path.read_bytes()), path.name))

    def add_page(self, kind, **values):
        """Press a button that opens a new page of `kind`, and return the page's ID."""
        return self.post_form(f"/new-page/{kind}", **values)["id"]

    def replace_file(self, page_id, content, field=""):
        """Replace the file of a page or of its `field`, and return the ID of the page that then opens."""
        return self.post_form(f"/{page_id}/replace", file=(io.BytesIO(content), "new"), field=field)["id"]

    def edit_fields(self, resource_id, **values):
        for field, value in values.items():
            self.post_form(f"/{resource_id}/edit", field=field, value=value)

    def start_run(self, resource_id):
        """Learn or fit a grammar, and return its ID."""
        return self.post_form(f"/{resource_id}/start")["id"]

    def copy_source(self, grammar_id):
        """Press a grammar's "Change and learn again" button, and return the ID of the page that it opens."""
        return self.post_form(f"/{grammar_id}/copy-source")["id"]

    def get_preview(self, resource_id):
        return PreviewResponse(**self.post_form(f"/{resource_id}/preview"))

    def get_page(self, resource_id=""):
        """Return the HTML of a resource's page, or of the home page, with its entities decoded."""
        response = self.http.get(f"/{resource_id}")
        assert response.status_code == 200
        return html.unescape(response.text)

    def download_file(self, resource_id, file_name):
        with self.http.get(f"/{resource_id}/files/{file_name}") as response:
            assert response.status_code == 200
            return response.data

    def get_resource(self, resource_id):
        return self.workspace.find_resource(resource_id)

    def list_ids(self, kind):
        """Return the IDs of the resources of `kind`, newest first."""
        return [resource.id for resource in self.workspace.list_resources(kind)]


class BrowserUser:
    """A user who operates the app in a browser. Each action waits until the page is idle.

    Attributes:
        tab: A Playwright page or a `FirefoxPage`.
        workspace: Direct access to the app's files.
    """

    def __init__(self, tab, url, directory, browser_name=""):
        self.tab = tab
        self.workspace = Workspace(directory)
        self._url = url
        self._browser_name = browser_name
        tab.set_viewport_size(LAPTOP_VIEWPORT)
        self.open_page()

    def wait_for_page(self, condition="true"):
        """Wait until the page is loaded and idle, and the JavaScript expression `condition` is truthy."""
        is_idle = "document.readyState === 'complete' && !document.querySelector('main[aria-busy]')"
        self._wait_for_expression(f"{is_idle} && Boolean({condition})")

    def wait_for_activity(self):
        """Wait until the page says what its unfinished preview is doing."""
        self._wait_for_expression("document.querySelector('[aria-busy] #activity span').textContent")

    def _wait_for_expression(self, expression):
        def is_satisfied():
            try:
                return self.tab.evaluate(expression)
            except Exception:  # Evaluation fails during navigation.
                return False

        wait_until(is_satisfied, expression)

    def wait_for_element(self, selector):
        self.wait_for_page(f"document.querySelector({json.dumps(selector)})")

    def wait_for_grammar(self):
        self.wait_for_element(".report .constraints")

    @contextmanager
    def expect_navigation(self):
        """On leaving the block, wait until another page has loaded."""
        self.tab.evaluate("window.isPreviousPage = true")
        yield
        self.wait_for_page("!window.isPreviousPage")

    def open_page(self, resource_id=""):
        self.tab.goto(f"{self._url}/{resource_id}")
        self.wait_for_page()

    def click_control(self, label):
        """Click the first button, link or summary that has this label."""
        control_path = f"//main//*[self::button or self::a or self::summary][normalize-space()='{label}']"
        self.tab.click(f"({control_path})[1]")
        self.wait_for_page()

    def click_and_navigate(self, label):
        with self.expect_navigation():
            self.click_control(label)

    def fill_field(self, name, text):
        self.tab.fill(f"[name$='.{name}']:not([hidden])", text)
        self.wait_for_page()

    def select_option(self, name, value):
        self.tab.select_option(f"[name$='.{name}']", value)
        self.wait_for_page()

    def upload_file(self, field_name, path):
        with self.expect_navigation():
            self.tab.set_input_files(f"[data-field={field_name}] [type=file]", path)

    def drop_file(self, file_name, text):
        """Drop a text file on the home page's drop zone."""
        script = f"""(() => {{
          const event = new Event("drop", {{ bubbles: true, cancelable: true }});
          event.dataTransfer = {{ files: [new File([{json.dumps(text)}], {json.dumps(file_name)})] }};
          document.querySelector(".drop-zone").dispatchEvent(event);
        }})()"""
        with self.expect_navigation():
            self.tab.evaluate(script)

    def get_texts(self, selector):
        """Return the text of each visible element that matches `selector`."""
        return self.tab.evaluate(
            f"""[...document.querySelectorAll({json.dumps(selector)})]
              .filter((element) => element.checkVisibility())
              .map((element) => element.textContent.trim())"""
        )

    def get_field_value(self, name):
        return self.tab.evaluate(f"""document.querySelector("[name$='.{name}']").value""")

    def get_current_resource(self):
        resource_id = self.tab.evaluate("location.pathname").removeprefix("/")
        return self.workspace.find_resource(resource_id)

    def assert_fits_viewports(self, page_name):
        """Assert that the page needs no horizontal scrolling on a phone or a laptop.

        If the environment variable FSTPHON_SCREENSHOTS names a directory, also save screenshots there, and
        from Chromium the printed page.
        """
        screenshot_directory = os.environ.get("FSTPHON_SCREENSHOTS")
        for viewport in (PHONE_VIEWPORT, LAPTOP_VIEWPORT):
            self.tab.set_viewport_size(viewport)
            if screenshot_directory:
                file_name = f"{page_name}-{self._browser_name}-{viewport['width']}.png"
                self.tab.screenshot(path=Path(screenshot_directory, file_name), full_page=True)
            assert is_within_viewport(self.tab), page_name
        if screenshot_directory and self._browser_name == "chromium":
            self.tab.pdf(path=Path(screenshot_directory, f"{page_name}.pdf"))

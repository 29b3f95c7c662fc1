"""Fixtures and helpers for tests in Chromium.

A test that uses the `browser` fixture is marked slow. It is skipped if Chromium is missing, except under CI.
"""

import os
import shutil

import pytest

from tests.support.paths import IS_CI

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LAPTOP_VIEWPORT = {"width": 1280, "height": 800}
PHONE_VIEWPORT = {"width": 390, "height": 800}


def require_executable(*names):
    """Return the path of the first of `names` that is installed. If none is, skip, or fail under CI."""
    for name in names:
        path = shutil.which(name)
        if path:
            return path
    if IS_CI:
        pytest.fail(f"needs {names[0]}")
    pytest.skip(f"needs {names[0]}")


@pytest.fixture(scope="module")
def browser():
    """Launch the system's Chromium through Playwright."""
    chromium_path = require_executable("chromium", "chromium-browser")
    from playwright.sync_api import sync_playwright

    # Chromium's sandbox does not work for the root user.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium_path, args=CHROMIUM_FLAGS, chromium_sandbox=not is_root
        )


@pytest.fixture
def page(browser):
    """Open a page, and fail the test if a script on it throws an uncaught exception."""
    page = browser.new_page(viewport=LAPTOP_VIEWPORT)
    script_errors = []
    page.on("pageerror", lambda error: script_errors.append(error))
    yield page
    page.close()
    assert not script_errors


def is_within_viewport(page):
    """Return whether the page fits without horizontal scrolling."""
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def get_column_cells(section, heading):
    """Return the text of the visible cells under `heading`, in the table that `section` contains."""
    column_index = section.locator("th").all_text_contents().index(heading)
    return section.locator(f"tbody tr:not([hidden]) td:nth-child({column_index + 1})").all_text_contents()


def fill_scorer_input(page, text):
    """Type `text` in the report's "Try words" section, and wait until its cards are updated."""
    page.locator(".scorer textarea:visible").fill(text)
    page.wait_for_selector("[aria-busy]", state="detached")

"""Browser tests of the report of a comparison, and of a report's heat maps."""

from itertools import combinations

import pytest

import fstphon
from tests.support.browser import LAPTOP_VIEWPORT, PHONE_VIEWPORT, browser, is_within_viewport  # noqa: F401
from tests.support.paths import GRAMMARS_DIRECTORY, HEBREW_FILES

# ruff: noqa: F811

pytestmark = pytest.mark.slow


@pytest.fixture
def page(browser):
    """A page with JavaScript disabled, since these parts of a report must not depend on it."""
    page = browser.new_page(viewport=LAPTOP_VIEWPORT, java_script_enabled=False)
    yield page
    page.close()


def open_report(page, output_directory, *grammars, **options):
    path = output_directory / "report.html"
    fstphon.report(*grammars, output=path, **options)
    page.goto(path.as_uri())


def measure_overlap(box_a, box_b):
    """Return the shorter side of the intersection of two rectangles, which is negative if they are apart."""
    width = min(box_a["right"], box_b["right"]) - max(box_a["left"], box_b["left"])
    height = min(box_a["bottom"], box_b["bottom"]) - max(box_a["top"], box_b["top"])
    return min(width, height)


def test_the_conclusion_and_the_first_table_are_on_the_first_screen(page, tmp_path):
    grammar_paths = (GRAMMARS_DIRECTORY / "hebrew.json", GRAMMARS_DIRECTORY / "berent_2012_table3.txt")
    open_report(page, tmp_path, *grammar_paths, corpus=HEBREW_FILES[0])

    assert "fits better than" in page.locator(".summary-line").last.text_content()
    assert page.locator("[data-table] tbody tr").first.bounding_box()["y"] < 500
    page.set_viewport_size(PHONE_VIEWPORT)
    assert is_within_viewport(page)


@pytest.mark.parametrize("name", ["english_onsets", "hebrew"])
def test_a_heat_map_has_disjoint_labels_and_is_saved_under_its_grammars_name(page, tmp_path, name):
    open_report(page, tmp_path, GRAMMARS_DIRECTORY / f"{name}.json")
    figure = page.locator("figure", has_text="Adjacent segments")
    labels = figure.locator("svg > g").first.locator("text")
    boxes = labels.evaluate_all("labels => labels.map(label => label.getBoundingClientRect())")

    assert len(boxes) > 40
    for box_a, box_b in combinations(boxes, 2):
        assert measure_overlap(box_a, box_b) < 1
    assert figure.locator("[data-save]").get_attribute("data-save") == f"{name}-pairs.svg"

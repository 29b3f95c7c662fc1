"""Reading the pages of the manual, to check their figures."""

import re

import pytest

from tests.support.paths import REPOSITORY_ROOT


def read_page(page):
    return (REPOSITORY_ROOT / page).read_text("utf-8")


def find_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read_page(page), re.DOTALL)


def read_table_rows(page, first_heading):
    """Return the body cells of the Markdown table whose first column has this heading."""
    text_from_header = read_page(page).partition(f"\n| {first_heading} |")[2]
    table_text = text_from_header.partition("\n\n")[0]
    body_lines = table_text.splitlines()[2:]
    assert body_lines
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in body_lines]


def approx_printed(figure):
    """Return a matcher for any number that rounds to `figure`, directly or by way of one more decimal."""
    decimal_count = len(figure.partition(".")[2])
    return pytest.approx(float(figure), abs=0.551 * 10**-decimal_count)


def find_figures(page, template):
    """Return the numbers that stand for each {} in the page's text `template`, which may span lines."""
    pattern = re.escape(template).replace(r"\{\}", r"(-?\d+(?:\.\d+)?)")
    match = re.search(pattern, " ".join(read_page(page).split()))
    assert match, f"{page} has no text that matches {template!r}"
    return list(match.groups())

"""Tests of the HTML report's tables, figures and layout. test_report_scorer.py tests its word scorer."""

import itertools
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import fstphon
from fstphon.core.table import Table, Tables
from fstphon.display.report.figures import build_heat_maps
from fstphon.display.report.page import render_tables
from fstphon.phonology.chart import FeatureChart
from tests.support import factories
from tests.support.browser import (  # noqa: F401
    LAPTOP_VIEWPORT,
    PHONE_VIEWPORT,
    browser,
    fill_scorer_input,
    get_column_cells,
    is_within_viewport,
    page,
)
from tests.support.paths import CORPORA_DIRECTORY, GRAMMARS_DIRECTORY, HARMONY_FILES
from tests.support.reports import build_grammar, ipa_harmony_grammar, open_report  # noqa: F401

# pytest finds the imported fixtures by name, which ruff mistakes for redefinition.
# ruff: noqa: F811

# Returns the labels of an SVG that overlap another label or extend past its sides.
FIND_OVERLAPPING_LABELS_SCRIPT = """(svg) => {
  const TOLERANCE_PIXELS = 1;
  const frame = svg.getBoundingClientRect();
  const labels = [...svg.querySelectorAll("text")].filter((label) => label.textContent);
  const boxes = labels.map((label) => label.getBoundingClientRect());

  function overlaps(first, second) {
    const width = Math.min(first.right, second.right) - Math.max(first.left, second.left);
    const height = Math.min(first.bottom, second.bottom) - Math.max(first.top, second.top);
    return first !== second && width > TOLERANCE_PIXELS && height > TOLERANCE_PIXELS;
  }
  function isClipped(box) {
    return box.left < frame.left - TOLERANCE_PIXELS || box.right > frame.right + TOLERANCE_PIXELS;
  }

  return labels
    .filter((_, i) => isClipped(boxes[i]) || boxes.some((box) => overlaps(boxes[i], box)))
    .map((label) => label.textContent);
}"""
# Returns the text of each node in which a line ends with the minus sign of a feature.
FIND_BROKEN_SIGNS_SCRIPT = """() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) {
    for (const match of walker.currentNode.data.matchAll(/(?<=^|[\\[,])-[a-z]/g)) {
      const range = document.createRange();
      range.setStart(walker.currentNode, match.index);
      range.setEnd(walker.currentNode, match.index + 2);
      if (range.getClientRects().length > 1) texts.push(walker.currentNode.data);
    }
  }
  return texts;
}"""


def test_constraints_can_be_sorted_searched_and_filtered(open_report):
    constraints = [
        ("*[αback][-αback]", "[+syllabic]"),
        ("*[+syllabic][+syllabic]", "default"),
        ("*[-sonorant,+voice]#", "default"),
        ("*[+nasal]#", "default"),
        ("*#[+syllabic]", "default"),
    ]
    grammar = fstphon.fit(HARMONY_FILES[0], constraints=constraints)
    entries = tuple(replace(entry, stability=0.75) for entry in grammar.entries)
    grammar = replace(grammar, entries=entries)
    section = open_report(grammar).locator(".constraints")
    assert set(get_column_cells(section, "stability")) == {"0.75"}
    assert get_column_cells(section, "members")[2:] == grammar.to_table()["segments"].tolist()[2:]

    ascending_weights = sorted(round(entry.weight, 2) for entry in entries)
    for expected_weights in (ascending_weights, ascending_weights[::-1]):
        section.get_by_role("button", name=re.compile(r"\bweight$")).click()
        assert [float(cell) for cell in get_column_cells(section, "weight")] == expected_weights

    def assert_visible_entries(predicate):
        expected_labels = sorted(entry.constraint.label for entry in entries if predicate(entry))
        assert 0 < len(expected_labels) < len(entries)
        assert sorted(get_column_cells(section, "constraint")) == expected_labels

    section.locator("[type=search]").fill("Back")
    assert_visible_entries(lambda entry: "back" in entry.constraint.label)
    section.locator("[type=search]").fill("")

    section.locator("[name=tier]").select_option("[+syllabic]")
    assert_visible_entries(lambda entry: entry.constraint.tier.text == "[+syllabic]")
    section.locator("[name=tier]").select_option("")

    section.locator("[name=segment]").select_option(label="#")
    assert_visible_entries(lambda entry: "#" in entry.constraint.text)
    section.locator("[name=segment]").select_option("")

    section.locator("[name=exceptionless]").check()
    section.locator("[name=weight]").fill("3")
    assert_visible_entries(lambda entry: entry.observed == 0 and entry.weight >= 3)


def test_the_english_report_is_legible_on_a_laptop_on_a_phone_and_in_print(open_report):
    page = open_report(GRAMMARS_DIRECTORY / "english_words.json")
    table = fstphon.show(GRAMMARS_DIRECTORY / "english_words.json")
    assert page.locator(".sentence").all_text_contents() == [entry.sentence for entry in table.sketch.entries]
    assert page.locator(".overview").bounding_box()["y"] < page.locator(".scorer").bounding_box()["y"]
    assert "# #" not in page.locator("main").inner_text()

    for viewport in (LAPTOP_VIEWPORT, PHONE_VIEWPORT):
        page.set_viewport_size(viewport)
        assert is_within_viewport(page)
        cells = page.locator(".constraints td")
        assert cells.evaluate_all("(cells) => cells.every((cell) => cell.scrollWidth <= cell.clientWidth)")
        assert page.evaluate(FIND_BROKEN_SIGNS_SCRIPT) == []
        label_boxes = page.locator(".heat-maps text").evaluate_all(
            "(labels) => labels.map((label) => [label.textContent, label.getBoundingClientRect().height])"
        )
        assert min(height for text, height in label_boxes if len(text) == 1) >= 10

    assert all(len(text) > 1 for text in page.locator(".heat-maps text[transform]").all_text_contents())
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 8


def test_a_search_matches_a_phrase_or_feature_values_in_any_order(page):
    rows = ["C a C a", "C a C i", "a C C a", "*[+nasal,+coronal]#", "*[+nasal][+coronal,-voice]"]
    rows += list("12345678")  # Only a table of more than 12 rows has a search box.
    table_html = render_tables(Tables(results=Table({"text": rows})))
    report_html = fstphon.report(["*[+voice]#"], features=factories.SMALL_CHART)
    page.set_content(report_html.replace("<main>", f"<main>{table_html}"))

    expected_rows_by_query = {
        "C a  C a": ["C a C a"],
        "+coronal,+nasal": ["*[+nasal,+coronal]#"],
        "[+coronal +nas": ["*[+nasal,+coronal]#"],
        "[+nasal][-voice]": ["*[+nasal][+coronal,-voice]"],
        "[-voice][+nasal]": [],
    }
    section = page.locator("[data-table]")
    for query, expected_rows in expected_rows_by_query.items():
        section.locator("[type=search]").fill(query)
        assert get_column_cells(section, "text") == expected_rows


def test_counts_are_shown_without_decimals():
    columns = {"count": [4640.0, 2.0], "mixed": [4640.0, 0.5], "score": [1.0, 0.5]}
    cells = re.findall(r">([^<]*)</td>", render_tables(Tables(results=Table(columns))))
    assert cells == ["4640", "4640", "1.000", "2", "0.500", "0.500"]


def test_a_count_of_one_takes_a_singular_noun():
    assert "A grammar of 1 constraint." in fstphon.report(["*[+voice]#"], features=factories.SMALL_CHART)


def make_many_wide_segments():
    bases = ["m", "t͡ʃ", "kʷ", "d̪", *"ptbɡszlfvx"]
    diacritics = ["", "ʰ", "ʲ", "ː", "ˤ", "ʰʲˤːː"]
    return ["a"] + [base + marks for base, marks in itertools.product(bases, diacritics)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "segments", [["W", "M", "a"], ["AW1", "OW2", "HH", "NG", "a"], make_many_wide_segments()]
)
def test_heat_map_labels_do_not_overlap_in_the_page_or_in_the_saved_file(open_report, write, segments):
    values = []
    for index, segment in enumerate(segments):
        consonantal_value = "-" if segment == "a" else "+"
        alternating_value = "-" if index % 2 else "+"
        values.append(consonantal_value + alternating_value)
    chart = FeatureChart(tuple(segments), ("consonantal", "WIDE_NAME"), tuple(values))

    page = open_report(build_grammar(chart, "*[+consonantal]#"))
    assert page.locator("svg").evaluate(FIND_OVERLAPPING_LABELS_SCRIPT) == []

    with page.expect_download() as download:
        page.locator("[data-save]").click()
    page.goto(write("map.svg", download.value.path().read_bytes()).as_uri())
    assert page.locator("svg").evaluate(FIND_OVERLAPPING_LABELS_SCRIPT) == []


def test_each_tier_has_a_heat_map_whose_ratios_match_enumeration():
    grammar, _, _ = factories.make_random_problem(1, constraint_count=8)
    chart = grammar.chart
    words = []
    for length in grammar.lengths:
        words += itertools.product(chart.segments, repeat=length)
    scores = fstphon.score(grammar, [" ".join(word) for word in words])
    probabilities = np.exp(scores["log_prob_given_length"])

    heat_maps = build_heat_maps(grammar, {})
    tier_masks = {constraint.tier.get_member_mask(chart) for constraint in grammar.constraints}
    assert len(heat_maps) == len(tier_masks | {chart.all_segments_mask})
    assert len(heat_maps) > 1

    for heat_map in heat_maps:
        symbols = heat_map.segments
        pair_counts = np.zeros((len(symbols), len(symbols)))
        for word, probability in zip(words, probabilities):
            indices = [symbols.index(symbol) for symbol in ["#", *word, "#"] if symbol in symbols]
            np.add.at(pair_counts, (indices[:-1], indices[1:]), probability * grammar.lengths[len(word)])
        independent_counts = np.outer(pair_counts.sum(axis=1), pair_counts.sum(axis=0)) / pair_counts.sum()
        assert np.allclose(heat_map.ratios, pair_counts / independent_counts)


@pytest.mark.slow
def test_the_heat_map_of_a_harmony_tier_is_grouped_by_the_harmonic_feature(ipa_harmony_grammar):
    _, vowel_heat_map = build_heat_maps(ipa_harmony_grammar, {})
    assert [label for label, _ in vowel_heat_map.classes] == ["[+back]", "[-back]"]


def test_the_report_is_self_contained_and_fits_a_phone(open_report, page, hebrew, hebrew_without_identity):
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    open_report(hebrew, hebrew_without_identity)
    page.set_viewport_size(PHONE_VIEWPORT)
    assert requested_urls == [page.url]

    # The comparison tab plots both learning curves, with one point for each step.
    curve_points = page.locator("article").first.locator("circle")
    assert curve_points.count() == len(hebrew.history) + len(hebrew_without_identity.history)

    for tab in page.locator(".tabs button").all():
        tab.click()
        assert page.locator("article:visible").count() == 1
        page.evaluate("document.querySelectorAll('details').forEach((details) => { details.open = true; })")
        assert is_within_viewport(page)
        assert page.locator(".scrollable, .card").evaluate_all(
            "(elements) => elements.every((element) => element.scrollWidth <= element.clientWidth)"
        )

    file_names = [button.get_attribute("data-save") for button in page.locator("[data-save]").all()]
    assert len(set(file_names)) == len(file_names)
    assert len(file_names) > 4
    with page.expect_download() as download:
        page.locator("[data-save]:visible").first.click()
    assert "Adjacent segments" in ElementTree.parse(download.value.path()).getroot().itertext()


@pytest.mark.slow
def test_a_grammar_of_alternations_is_rejected(cli):
    directory = CORPORA_DIRECTORY / "english_plurals"
    fstphon.fit(directory / "train.tsv", constraints=directory / "constraints.txt", output="grammar.json")
    result = cli("report", "grammar.json", "-o", "report.html")
    assert result.status == 2
    assert "alternations" in result.err


def test_user_text_is_escaped(open_report):
    chart = FeatureChart(("</script><i>", '"&'), ("<b>",), ("+", "-"))
    grammar = fstphon.learn({'</script><i> "&': 50, '"& "&': 5}, chart, max_constraints=3)

    page = open_report(grammar, grammar)
    page.locator(".tabs button").last.click()
    fill_scorer_input(page, '"& </script><i>\n<b>x</b>')
    assert page.locator(".card h3:visible").all_text_contents() == ['"& </script><i>', "<b>x</b>"]
    assert page.locator("b, i").count() == 0

    for notebook_html in (grammar._repr_html_(), fstphon.compare(grammar, grammar)._repr_html_()):
        assert "&lt;b&gt;" in notebook_html
        assert "<b>" not in notebook_html

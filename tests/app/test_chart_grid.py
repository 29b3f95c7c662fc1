"""Tests that the chart editor lays out a file as the reader does, and saves it without changing any cell."""

import csv
import io
import json
from collections import Counter
from itertools import chain

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from fstphon.core.errors import FstphonError
from fstphon.formats import read_chart, read_sheet
from fstphon.web.chart_grid import format_chart_text, read_chart_grid
from tests.support.paths import SHARED_DATA_DIRECTORY, needs_shared_data
from tests.support.workbooks import build_workbook

NOTES = ["a loan", "rare, dialectal; see §2", 'the "soft" one', "back\\slash", "# a comment", "two\nlines"]


def encode_rows(rows, file_format):
    if file_format == "xlsx":
        return build_workbook(rows)
    delimiter, encoding, line_end = file_format
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator=line_end).writerows(rows)
    return buffer.getvalue().encode(encoding)


@st.composite
def generate_chart_file(draw):
    segments = draw(st.lists(st.sampled_from(["p", "tʃ", "aː", "r\\", "NA", "ŋ"]), min_size=2, unique=True))
    features = draw(st.lists(st.sampled_from(["voice", "nasal", "del rel"]), min_size=1, unique=True))
    values = st.sampled_from(["+", "-", "−", draw(st.sampled_from(["0", ""]))])
    rows = [[draw(st.sampled_from(["", "segment"])), *features]]
    rows += [[segment, *(draw(values) for _ in features)] for segment in segments]
    if draw(st.booleans()):
        index = draw(st.integers(1, len(rows[0])))
        for row_index, row in enumerate(rows):
            row.insert(index, draw(st.sampled_from(NOTES)) if row_index else "notes")

    layout = draw(st.sampled_from(["plain", "no corner", "transposed", "segments last"]))
    if layout == "no corner":
        del rows[0][0]
    elif layout == "transposed":
        rows = [list(column) for column in zip(*rows)]
    elif layout == "segments last":
        rows = [[*row[1:], row[0]] for row in rows]
    rows = draw(st.lists(st.sampled_from([[], ["Table 1, revised"], ["# From Hayes"]]), max_size=2)) + rows

    text_formats = st.tuples(
        st.sampled_from("\t,;"),
        st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        st.sampled_from(["\n", "\r\n"]),
    )
    return encode_rows(rows, draw(text_formats | st.just("xlsx")))


def count_cells(path):
    return Counter(filter(None, chain.from_iterable(read_sheet(path, "").rows)))


def assert_round_trip(path, saved_path):
    grid = read_chart_grid(path)
    saved_path.write_bytes(format_chart_text(grid["rows"]).encode())
    assert read_chart(saved_path) == read_chart(path)
    assert count_cells(saved_path) == count_cells(path)
    assert read_chart_grid(saved_path) == grid


@settings(max_examples=150, deadline=None, suppress_health_check=list(HealthCheck))
@given(content=generate_chart_file())
def test_saving_without_an_edit_keeps_the_chart_and_every_other_cell(content, tmp_path):
    path = tmp_path / "chart"
    path.write_bytes(content)
    try:
        read_chart(path)
    except FstphonError:
        assume(False)
    assert_round_trip(path, tmp_path / "saved")


@needs_shared_data
@pytest.mark.parametrize(
    "file_name",
    [
        "chol_cr_line_ends.txt",
        "english_unicode_minus.csv",
        "mongolian_identical_rows.txt",
        "quechua_transposed.txt",
        "russian_boundary_row.txt",
    ],
)
def test_published_charts_survive_saving(file_name, tmp_path):
    assert_round_trip(SHARED_DATA_DIRECTORY / "odd_charts" / file_name, tmp_path / "saved")


def test_a_short_row_is_still_an_error_after_saving(client, write):
    path = write("chart.tsv", "\tvoice\tnasal\np\t-\t0\nb\t+\n")
    chart_id = client.upload_file("chart", path)
    client.edit_fields(chart_id, cells=json.dumps(read_chart_grid(path)["rows"]))
    assert "'b' has 1 values" in client.get_preview(chart_id).error["message"]


def test_a_file_that_is_not_a_table_has_no_editor_that_could_overwrite_it(client, write):
    chart_id = client.upload_file("chart", write("chart.pdf", "%PDF-1.7"))
    assert "data-chart" not in client.get_page(chart_id)

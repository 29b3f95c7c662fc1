"""Tests that any uploaded file can be replaced or corrected in place, and keeps its settings."""

import html
import io
import json
import re

import pytest

from tests.app.drivers import HARMONY_GRAMMAR_PATH
from tests.support.workbooks import build_workbook

PDF_CONTENT = b"%PDF-1.7\n\xff\x00"
CHART_TEXT = "\tsyllabic\tvoice\na\t+\t+\np\t-\t-\nb\t-\t+\n"
ERROR_LINE_NUMBER = 9001


def extract_lines(editor_html):
    """Return the cells of each line of a line editor, by line number."""
    return {
        int(number): [html.unescape(cell) for cell in re.findall('value="(.*?)"', body)]
        for number, body in re.findall(r'data-line-number="(\d+)">(.*?)</p>', editor_html, re.DOTALL)
    }


def encode_rows(rows, file_format):
    if file_format == "xlsx":
        return build_workbook([[None, *row] for row in rows])  # The table starts in column B.
    return "".join("\t".join(map(str, row)) + "\r\n" for row in rows).encode(file_format)


@pytest.mark.parametrize("file_format", ["utf-8", "utf-8-sig", "utf-16", "xlsx"])
def test_an_unreadable_word_is_shown_and_corrected_whatever_its_line(client, write, file_format):
    rows = [["word", "count"], [], *[["pata", 2]] * (ERROR_LINE_NUMBER - 3), ["pa$a", 3], ["ʃa%", 4]]
    words_id = client.upload_file("words", write("words", encode_rows(rows, file_format)))
    original_content = client.get_resource(words_id).content

    lines = extract_lines(client.get_preview(words_id).error["editor_html"])
    assert lines == {ERROR_LINE_NUMBER: ["pa$a", "3"], ERROR_LINE_NUMBER + 1: ["ʃa%", "4"]}

    corrections = {ERROR_LINE_NUMBER: ["paʃa", "3"], ERROR_LINE_NUMBER + 1: ["", ""]}
    client.edit_fields(words_id, lines=json.dumps(corrections))
    assert "Ready, with 4 segments" in client.get_preview(words_id).text
    response = client.http.get(f"/{words_id}/lines", query_string={"query": "9,000"})
    expected_lines = {ERROR_LINE_NUMBER - 1: ["pata", "2"], ERROR_LINE_NUMBER: ["paʃa", "3"]}
    assert extract_lines(response.json["html"]) == expected_lines

    client.post_form(f"/{words_id}/undo")
    assert client.get_resource(words_id).content == original_content


def test_a_correction_keeps_the_other_bytes_that_are_not_utf_8(client, write):
    words_id = client.upload_file("words", write("words", b"pata\np\xe6t\nt\xe6p\n"))
    assert extract_lines(client.get_preview(words_id).error["editor_html"]) == {2: ["p\ufffdt"]}
    client.edit_fields(words_id, lines=json.dumps({2: ["pæt"]}))
    assert client.get_resource(words_id).content == "pata\npæt\n".encode() + b"t\xe6p\n"


def test_a_correction_of_a_missing_line_is_refused(client):
    words_id = client.add_resource("words", text="pata")
    response = client.http.post(f"/{words_id}/edit", data={"field": "lines", "value": '{"0": ["ta"]}'})
    assert response.status_code == 400
    assert client.get_resource(words_id).content == b"pata"


def test_a_word_is_corrected_from_a_page_that_uses_its_list_indirectly(client):
    words_id = client.add_resource("words", text="pata\npa$a\nbata")
    theory_id = client.add_resource("constraints", text="*#[+voice]", corpus=words_id)
    page_id = client.add_resource("score", grammar=theory_id, typed="bata")
    editor_html = client.get_preview(page_id).error["editor_html"]
    assert extract_lines(editor_html) == {2: ["pa$a"]}
    assert f"/{words_id}/edit" in editor_html


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("words", b"pata\n"),
        ("chart", CHART_TEXT.encode()),
        ("spellings", b"P p\n"),
        ("constraints", b"*#[+voice]\n"),
    ],
)
def test_a_replacement_keeps_the_name_and_settings_and_can_be_undone(client, write, kind, content):
    resource_id = client.upload_file(kind, write("mine.pdf", PDF_CONTENT))
    client.edit_fields(resource_id, background="none")
    expected_metadata = client.get_resource(resource_id).metadata
    assert f"/{resource_id}/replace" in client.get_page(resource_id)

    assert client.replace_file(resource_id, content) == resource_id
    assert client.get_resource(resource_id).content == content
    assert client.get_resource(resource_id).metadata == expected_metadata
    client.post_form(f"/{resource_id}/undo")
    assert client.get_resource(resource_id).content == PDF_CONTENT


@pytest.mark.parametrize("content", [b'{"format":', PDF_CONTENT])
def test_a_wrong_upload_is_replaced_by_a_grammar_on_the_page_that_uses_it(client, write, content):
    page_id = client.add_resource("score", grammar=client.upload_file("grammar", write("g", content)))
    assert client.get_preview(page_id).error
    assert client.replace_file(page_id, HARMONY_GRAMMAR_PATH.read_bytes(), field="grammar") == page_id
    assert client.get_preview(page_id).error is None


def test_a_grammar_that_the_app_made_cannot_be_replaced(client):
    words_id = client.add_resource("words", text="pata\nbata")
    grammar_id = client.start_run(client.add_resource("constraints", text="*#[+voice]", corpus=words_id))
    response = client.http.post(f"/{grammar_id}/replace", data={"file": (io.BytesIO(b"{}"), "new")})
    assert response.status_code == 400
    assert client.get_preview(grammar_id).error is None


def test_replacing_a_shared_chart_changes_it_for_one_list(client):
    chart_id = client.add_resource("chart", text=CHART_TEXT)
    first_id = client.add_resource("words", text="p a", features=chart_id)
    second_id = client.add_resource("words", text="b a", features=chart_id)
    new_content = CHART_TEXT.replace("voice", "lax").encode()

    client.replace_file(second_id, new_content, field="features")
    assert client.get_resource(first_id).references["features"].content == CHART_TEXT.encode()
    assert client.get_resource(second_id).references["features"].content == new_content


@pytest.mark.parametrize(("kind", "field"), [("chart", "features"), ("spellings", "alphabet")])
def test_an_empty_upload_is_reported_as_empty(client, write, kind, field):
    file_id = client.upload_file(kind, write("blank.txt", b""))
    words_id = client.add_resource("words", text="pata", **{field: file_id})
    assert client.get_preview(words_id).error["message"] == "blank: it is empty"

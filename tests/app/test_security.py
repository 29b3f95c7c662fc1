"""Tests that the app accepts requests only from its own pages, and accesses only its own files."""

import os
import socket

import pytest

from fstphon.web.security import MAX_UPLOAD_BYTES
from tests.app.drivers import HARMONY_GRAMMAR_PATH, HEBREW_EXAMPLE_URL


def test_a_request_for_the_loopback_address_is_accepted(client):
    assert client.http.get("/", headers={"Host": "127.0.0.1:8000"}).status_code == 200


def test_another_site_can_link_to_the_app_but_cannot_post_to_it(client):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert client.http.get("/", headers=headers).status_code == 200
    assert client.http.post(HEBREW_EXAMPLE_URL, headers=headers).status_code == 403
    assert not client.workspace.list_resources()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
    ids=str,
)
def test_other_hosts_and_origins_are_rejected(client, headers):
    assert client.http.get("/", headers=headers).status_code == 403
    assert client.http.post(HEBREW_EXAMPLE_URL, headers=headers).status_code == 403
    assert not client.workspace.list_resources()


@pytest.mark.parametrize("field", ["features", "alphabet"])
def test_a_file_field_rejects_a_path(client, write, field):
    absolute_path = write("private.txt", "\tsyllabic\np\t-\na\t+\n")
    relative_path = os.path.relpath(absolute_path, client.workspace.directory)
    for path in (absolute_path, relative_path):
        words_id = client.add_resource("words", text="p a", **{field: str(path)})
        assert client.get_preview(words_id).error["field_id"] == f"{words_id}.{field}"

        grammar = client.workspace.find_resource(client.start_run(words_id))
        assert not grammar.content


def test_a_parameter_that_is_not_a_form_field_cannot_be_set(client, write):
    private_path = write("private.txt", "p a t a\n")
    words_id = client.add_resource("words", text="p a", start=str(private_path))
    client.edit_fields(words_id, output=str(private_path))
    assert client.workspace.find_resource(words_id).field_values == {}


def test_the_content_of_a_grammar_cannot_be_edited(client):
    grammar_id = client.upload_file("grammar", HARMONY_GRAMMAR_PATH)
    client.edit_fields(grammar_id, text="")
    assert client.download_file(grammar_id, "grammar.json") == HARMONY_GRAMMAR_PATH.read_bytes()


def test_only_content_and_results_can_be_downloaded(client):
    words_id = client.add_resource("words", text="p a")
    sample_id = client.add_resource("sample", grammar=client.upload_file("grammar", HARMONY_GRAMMAR_PATH))
    for resource_id in (words_id, sample_id):
        for file_name in ("about.json", "../port.txt", "..%2Fport.txt", "..%5Cport.txt", "..", "original-"):
            assert client.http.get(f"/{resource_id}/files/{file_name}").status_code == 404


def test_an_unknown_resource_id_is_not_found(client):
    assert client.http.get("/words-0123abcd").status_code == 404


def test_an_upload_over_the_size_limit_is_rejected(client):
    text = "a" * (MAX_UPLOAD_BYTES + 1)
    assert client.http.post("/new/words", data={"text": text}).status_code == 413


def test_a_port_that_is_in_use_is_reported(cli):
    with socket.create_server(("127.0.0.1", 0)) as other_server:
        port = other_server.getsockname()[1]
        result = cli("app", "workspace", "--port", port, "--no-browser")
    assert result.status == 2
    assert f"port {port} cannot be used" in result.err

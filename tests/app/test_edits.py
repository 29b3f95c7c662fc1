"""Tests that every edit can be undone, and that no edit changes or replaces another resource's input."""

import json

import pytest

import fstphon
from tests.app.drivers import HARMONY_GRAMMAR_PATH

WORDS_TEXT = "p a t a\nb a t a\nt a p a\n"
CHART_TEXT = "\tsyllabic\tvoice\tcustom\na\t+\t+\t-\np\t-\t-\t+\nt\t-\t-\t-\nb\t-\t+\t+\n"
EDITED_CHART_TEXT = CHART_TEXT.replace("custom", "edited")
EDITED_CELLS = json.dumps([line.split("\t") for line in EDITED_CHART_TEXT.splitlines()])


@pytest.fixture
def chart_id(client):
    return client.add_resource("chart", name="Chart", text=CHART_TEXT)


@pytest.fixture
def words_id(client, chart_id):
    return client.add_resource(
        "words", name="Lexicon", text=WORDS_TEXT, features=chart_id, max_constraints="1", residual="off"
    )


def get_state(client):
    resources = client.workspace.list_resources() + client.workspace.list_resources(deleted=True)
    return {resource.id: (resource.metadata, resource.content) for resource in resources}


def get_chart_text(client, resource_id):
    return client.workspace.find_resource(resource_id).references["features"].content.decode()


def test_every_edit_on_a_page_is_undone_and_redone_in_order(client, words_id):
    edits = [
        ("text", ""),
        ("cells", EDITED_CELLS),
        ("max_constraints", ""),
        ("name", "Renamed"),
        ("features", ""),
        ("text", "pata"),
        ("deleted", "yes"),
    ]
    states = [get_state(client)]
    for field_name, value in edits:
        client.edit_fields(words_id, **{field_name: value})
        assert get_state(client) != states[-1]
        states.append(get_state(client))

    for expected in reversed(states[:-1]):
        client.post_form(f"/{words_id}/undo")
        assert get_state(client) == expected
    assert client.http.get(f"/{words_id}/history").json == {"undo": "", "redo": "the edit of Lexicon"}
    for expected in states[1:]:
        client.post_form(f"/{words_id}/redo")
        assert get_state(client) == expected


def test_the_keystrokes_of_one_edit_are_undone_together_to_the_uploaded_bytes(client, write):
    content = CHART_TEXT.encode("utf-16")
    chart_id = client.upload_file("chart", write("chart.txt", content))
    for text in ("p", "pa"):
        client.post_form(f"/{chart_id}/edit", field="text", value=text, edit_id="1")
    client.post_form(f"/{chart_id}/undo")
    assert client.download_file(chart_id, "chart.tsv") == content


def test_a_new_edit_discards_what_could_be_redone(client, words_id):
    client.edit_fields(words_id, name="First")
    client.post_form(f"/{words_id}/undo")
    client.edit_fields(words_id, name="Second")
    client.post_form(f"/{words_id}/redo")
    assert client.workspace.find_resource(words_id).name == "Second"


def test_a_page_undoes_only_the_fields_that_it_shows(client, words_id):
    page_id = client.add_resource("score", words=words_id)
    client.edit_fields(words_id, text="pata", skip_unknown="on")
    client.post_form(f"/{page_id}/undo")
    client.post_form(f"/{page_id}/undo")

    word_list = client.workspace.find_resource(words_id)
    assert "skip_unknown" not in word_list.field_values
    assert word_list.content == b"pata"


def test_a_second_upload_of_a_chart_in_use_is_independent(client, words_id, write):
    second_id = client.upload_file("chart", write("chart.tsv", CHART_TEXT.encode()))
    client.edit_fields(second_id, cells=EDITED_CELLS)
    assert get_chart_text(client, words_id) == CHART_TEXT


def test_editing_a_shared_chart_changes_it_for_one_list(client, words_id, chart_id):
    other_id = client.add_resource("words", text="p a", features=chart_id)
    assert "data-chart" not in client.get_page(chart_id)

    client.edit_fields(other_id, cells=EDITED_CELLS)
    assert get_chart_text(client, other_id) == EDITED_CHART_TEXT
    assert get_chart_text(client, words_id) == CHART_TEXT
    client.post_form(f"/{other_id}/undo")
    assert get_chart_text(client, other_id) == CHART_TEXT


def test_a_refitted_theory_keeps_its_chart_words_and_settings(client, chart_id):
    words_id = client.add_resource("words", text=WORDS_TEXT)
    theory_id = client.add_resource(
        "constraints", text="*#[+custom]", corpus=words_id, features=chart_id, background="none"
    )
    grammar_id = client.start_run(theory_id)
    client.edit_fields(chart_id, text=EDITED_CHART_TEXT)
    client.edit_fields(words_id, deleted="yes")

    copy_id = client.post_form(f"/{grammar_id}/copy-constraints")["id"]
    expected = fstphon.load(client.workspace.find_resource(grammar_id).path)
    actual = fstphon.load(client.workspace.find_resource(client.start_run(copy_id)).path)
    assert (actual.chart, actual.entries) == (expected.chart, expected.entries)


def test_the_constraints_of_a_learned_or_uploaded_grammar_keep_its_chart(client, words_id):
    grammar_id = client.start_run(words_id)
    client.edit_fields(words_id, features="", text="p a", deleted="yes")
    copy = client.workspace.find_resource(client.post_form(f"/{grammar_id}/copy-constraints")["id"])
    assert copy.word_list.content == WORDS_TEXT.encode()
    assert get_chart_text(client, copy.word_list.id) == CHART_TEXT

    grammar_id = client.upload_file("grammar", HARMONY_GRAMMAR_PATH)
    copy_id = client.post_form(f"/{grammar_id}/copy-constraints")["id"]
    assert client.get_preview(copy_id).error is None


def download_nonce_words(client, page_id):
    _, *lines = client.download_file(page_id, "nonce_words.tsv").decode().splitlines()
    return {line.split("\t")[0] for line in lines}


@pytest.mark.parametrize(
    ("alphabet", "segments"), [("", ["p", "t", "a", "i"]), ("arpabet", ["P", "T", "AA1", "IY1"])]
)
def test_nonce_words_exclude_the_training_words_after_the_list_is_gone(client, alphabet, segments):
    p, t, a, i = segments
    training_words = {f"{p} {a}", f"{t} {i}", f"{p} {i}"}
    words_id = client.add_resource("words", text="\n".join(sorted(training_words)), alphabet=alphabet)
    grammar_id = client.start_run(client.add_resource("constraints", text="*[+syllabic][]", corpus=words_id))
    client.edit_fields(words_id, text=f"{a} {a}", deleted="yes")

    page_id = client.add_resource("sample", grammar=grammar_id, template="CV", n="1")
    lexicon_id = client.add_resource("words", text=f"{a} {p}\n{i} {t}")
    for seed in range(4):
        client.edit_fields(page_id, seed=str(seed), lexicon=lexicon_id if seed % 2 else "")
        assert download_nonce_words(client, page_id) == {f"{t} {a}"}


def test_switching_the_grammar_clears_what_belonged_to_it_until_that_is_undone(client, words_id):
    first_id = client.start_run(words_id)
    second_id = client.upload_file("grammar", HARMONY_GRAMMAR_PATH)
    field_values = {"grammar": first_id, "lexicon": words_id, "pairs": "1", "n": "3"}
    page_id = client.add_resource("sample", **field_values)

    client.edit_fields(page_id, grammar=second_id)
    assert client.workspace.find_resource(page_id).field_values == {"grammar": second_id, "n": "3"}
    assert "some of these may be real" in client.get_preview(page_id).text
    client.post_form(f"/{page_id}/undo")
    assert client.workspace.find_resource(page_id).field_values == field_values


def test_a_page_shows_the_notes_that_the_terminal_prints(client):
    grammar_id = client.upload_file("grammar", HARMONY_GRAMMAR_PATH)
    page_id = client.add_resource("sample", grammar=grammar_id, pairs="*#{m}", n="2")
    assert "The grammar does not have *#{m}" in client.get_preview(page_id).text


def test_a_page_has_no_note_about_a_table_that_the_app_built(client):
    grammar_id = client.upload_file("grammar", HARMONY_GRAMMAR_PATH)
    text = client.get_preview(client.add_resource("score", grammar=grammar_id, typed="bame")).text
    assert "log_prob" in text
    assert "from column" not in text

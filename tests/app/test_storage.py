"""Tests that the workspace never loses the user's data, and that runs use exactly what a page shows."""

import re
import shlex
import shutil

import pytest

import fstphon
from fstphon.web import runs
from tests.app.drivers import HARMONY_EXAMPLE_URL, HARMONY_GRAMMAR_PATH, HEBREW_EXAMPLE_URL, extract_text
from tests.support.paths import HARMONY_FILES

WORDS_TEXT = "p a t a\nb a t a\nt a p a\n"
CHART_TEXT = "\tsyllabic\tvoice\tcustom\na\t+\t+\t-\np\t-\t-\t+\nt\t-\t-\t-\nb\t-\t+\t+\n"


@pytest.fixture
def chart_id(client):
    return client.add_resource("chart", name="Chart", text=CHART_TEXT)


@pytest.fixture
def words_id(client, chart_id):
    return client.add_resource(
        "words", name="Lexicon", text=WORDS_TEXT, features=chart_id, max_constraints="1", residual="off"
    )


def load_grammar(client, grammar_id):
    return fstphon.load(client.workspace.find_resource(grammar_id).path)


def test_the_home_page_lists_names_sizes_and_settings(client, words_id, write):
    grammar_id = client.start_run(words_id)
    client.edit_fields(grammar_id, name="  My \n first ")
    client.upload_file("words", write("शब्द सूची.txt", "pata\n"))
    constraint_count = len(load_grammar(client, grammar_id).entries)
    size = "1 constraint" if constraint_count == 1 else f"{constraint_count} constraints"
    settings = "Feature chart: Chart · Most constraints: 1 · Residual: No"

    home_text = extract_text(client.get_page())
    assert "शब्द सूची 1 word " in home_text
    assert "Chart 4 segments, 3 features" in home_text
    assert f"Lexicon 3 words · {settings}" in home_text
    assert constraint_count <= 1
    assert f"My first {size} over 4 segments · from Lexicon · {settings}" in home_text


def test_the_name_of_a_download_includes_the_name_of_its_resource(client):
    grammar_id = client.upload_file("grammar", HARMONY_GRAMMAR_PATH)
    client.edit_fields(grammar_id, name="My first")
    with client.http.get(f"/{grammar_id}/files/grammar.json") as response:
        assert "My first - grammar.json" in response.headers["Content-Disposition"]


def test_the_size_of_a_constraint_list_excludes_its_header_and_comments(client):
    client.add_resource("constraints", name="Theory", text="constraint\n# A comment\n*[+voice]#\n*#[+voice]")
    assert "Theory 2 constraints" in extract_text(client.get_page())


def test_adding_an_example_is_idempotent(client):
    assert client.add_example(HEBREW_EXAMPLE_URL) == client.add_example(HEBREW_EXAMPLE_URL)


def test_starting_a_run_is_idempotent_until_its_inputs_change(client, words_id):
    first_id = client.start_run(words_id)
    assert client.start_run(words_id) == first_id

    client.edit_fields(words_id, text=WORDS_TEXT + "p a p a\n")
    second_id = client.start_run(words_id)
    assert client.list_ids("grammar") == [second_id, first_id]
    assert load_grammar(client, first_id).lengths == {4: 3}
    assert load_grammar(client, second_id).lengths == {4: 4}


def test_a_run_uses_the_current_chart(client, words_id, chart_id):
    client.edit_fields(chart_id, text=CHART_TEXT.replace("custom", "edited"))
    assert "edited" in load_grammar(client, client.start_run(words_id)).chart.features

    client.edit_fields(words_id, features="")
    assert load_grammar(client, client.start_run(words_id)).chart.is_generated


def test_erasing_the_words_gives_an_error_and_keeps_the_original_file(client, words_id):
    client.edit_fields(words_id, text="")

    preview = client.get_preview(words_id)
    assert not preview.is_ready
    assert preview.error["field_id"] == f"{words_id}.text"
    assert client.download_file(words_id, "original-words.txt") == WORDS_TEXT.encode()


def test_an_invalid_chart_is_reported_beside_its_editor_and_no_edit_is_lost(client, words_id, chart_id):
    invalid_text = CHART_TEXT.replace("custom", "voice")  # The feature is now duplicated.
    client.edit_fields(chart_id, text=invalid_text)

    assert client.get_preview(words_id).error["field_id"] == f"{words_id}.features"
    assert client.get_preview(chart_id).error["field_id"] == f"{chart_id}.text"
    page_html = client.get_page(words_id)
    assert '["", "syllabic", "voice", "voice"]' in page_html
    assert f'name="{words_id}.max_constraints" value="1"' in page_html


def test_a_run_over_the_concurrency_limit_is_rejected_and_changes_nothing(client, words_id, monkeypatch):
    monkeypatch.setattr(runs, "MAX_CONCURRENT_RUNS", 0)
    original_html = client.get_page(words_id)

    response = client.http.post(f"/{words_id}/start")
    assert "Stop one" in response.json["error"]["message"]
    assert client.get_page(words_id) == original_html
    assert not client.list_ids("grammar")


def test_a_missing_chart_is_an_error_and_a_grammar_keeps_a_copy_of_it(client, words_id, chart_id):
    grammar_id = client.start_run(words_id)
    shutil.rmtree(client.workspace.directory / chart_id)
    preview = client.get_preview(words_id)
    assert not preview.is_ready
    assert preview.error["field_id"] == f"{words_id}.features"

    shutil.rmtree(client.workspace.directory / words_id)
    copy_id = client.copy_source(grammar_id)
    client.edit_fields(copy_id, max_constraints="0")
    new_grammar = load_grammar(client, client.start_run(copy_id))
    assert new_grammar.chart == load_grammar(client, grammar_id).chart


def test_a_deleted_resource_can_be_restored(client, words_id):
    client.edit_fields(words_id, deleted="yes")
    assert not client.list_ids("words")
    _, _, deleted_section = client.get_page().partition("Deleted")
    assert words_id in deleted_section

    client.edit_fields(words_id, deleted="")
    assert client.list_ids("words") == [words_id]
    assert client.get_preview(words_id).is_ready


@pytest.mark.usefixtures("words_id")
@pytest.mark.parametrize("corrupt_content", [b"", b"[]", b'{"name": 3}', b"\xff"])
def test_a_grammar_with_corrupt_metadata_is_marked_and_stays_usable(client, corrupt_content):
    grammar_id = client.upload_file("grammar", HARMONY_GRAMMAR_PATH)
    (client.workspace.directory / grammar_id / "about.json").write_bytes(corrupt_content)

    assert f"Damaged: {grammar_id}" in client.get_page()
    assert client.download_file(grammar_id, "grammar.json") == HARMONY_GRAMMAR_PATH.read_bytes()
    assert grammar_id in client.get_page(client.add_resource("score"))


def test_a_corrupt_grammar_is_marked_and_cannot_be_selected(client, write):
    truncated_path = write("truncated.json", HARMONY_GRAMMAR_PATH.read_bytes()[:500])
    grammar_id = client.upload_file("grammar", truncated_path)

    assert "truncated damaged" in extract_text(client.get_page())
    assert client.get_preview(grammar_id).error["message"].startswith("truncated: ")
    assert grammar_id not in client.get_page(client.add_resource("score"))


def test_a_failed_run_is_an_error_on_the_page_that_started_it(client, words_id):
    # Words without vowels have no syllables, which this tier needs.
    client.edit_fields(words_id, tier="[+onset]", text="p t\nb t\n")
    grammar_id = client.start_run(words_id)

    assert client.copy_source(grammar_id) == words_id
    assert "needs syllables" in client.get_preview(words_id).error["message"]
    assert grammar_id not in client.get_page()


def test_the_checkpoint_of_a_killed_run_is_usable_and_can_be_resumed(client):
    words_id = client.add_example(HARMONY_EXAMPLE_URL)
    client.edit_fields(words_id, max_constraints="2", method="gain")
    grammar_id = client.start_run(words_id)
    expected_constraints = load_grammar(client, grammar_id).constraints

    # Recreate the files of a run that was killed after its first constraint.
    directory = client.workspace.directory / grammar_id
    (directory / "finished").unlink()
    (directory / "grammar.json").unlink()
    checkpoint = fstphon.learn(*HARMONY_FILES, max_constraints=1, method="gain")
    fstphon.save(checkpoint, directory / "grammar.json.partial")

    assert "1 constraint over 14 segments, stopped" in client.get_page()
    assert "Go on learning" in client.get_page(grammar_id)
    assert expected_constraints[0].text in client.download_file(grammar_id, "constraints.tsv").decode()

    assert load_grammar(client, client.start_run(grammar_id)).constraints == expected_constraints
    assert "Go on learning" not in client.get_page(grammar_id)


@pytest.mark.parametrize("kind", ["words", "constraints"])
def test_the_displayed_command_line_reproduces_the_grammar(client, words_id, kind, cli, monkeypatch):
    client.edit_fields(
        words_id, text=WORDS_TEXT + "p a θ\n", skip_unknown="on", tier="[+syllabic]\n{p b}", min_gain="0"
    )
    constraints_id = client.add_resource("constraints", text="*[+custom]", corpus=words_id, background="none")
    grammar_id = client.start_run(words_id if kind == "words" else constraints_id)

    command_line = re.search('"command">(.*)</pre>', client.get_page(grammar_id))[1]
    _, *arguments = shlex.split(command_line)
    monkeypatch.chdir(client.workspace.directory / grammar_id)
    assert cli(*arguments).status == 0

    actual = fstphon.load("again.json")
    expected = load_grammar(client, grammar_id)
    assert actual.entries == expected.entries
    assert actual.settings == expected.settings
    assert actual.chart == expected.chart


@pytest.mark.parametrize("kind", ["words", "constraints"])
def test_a_new_list_has_an_empty_file(client, words_id, kind):
    resource_id = client.add_resource(kind, name="New", corpus=words_id)
    assert client.get_preview(resource_id).error["message"] == "New: it is empty"
    assert client.download_file(resource_id, f"{kind}.txt") == b""

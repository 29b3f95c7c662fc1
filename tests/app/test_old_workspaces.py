"""Tests that workspaces written by earlier releases still open.

Release 0.3.0 wrote tests/data/version_3/workspace. It has a word list, a grammar learned from it, and
a Score page, whose download from that release is workspace_scores.tsv.
"""

import csv
import io
import json
import shutil

import pytest

import fstphon
from fstphon.web.migrate_workspace import import_legacy_runs
from fstphon.web.runs import execute_run, read_run_error
from tests.app.drivers import extract_text
from tests.support.paths import DATA_DIRECTORY

VERSION_3_WORKSPACE = DATA_DIRECTORY / "version_3" / "workspace"
WORDS_ID = "words-bbdba3f9"
GRAMMAR_ID = "grammar-639a1ebd"
SCORE_ID = "score-3d7e0019"


@pytest.fixture
def version_3_client(client):
    # The stored scores.tsv is omitted so that a download cannot be the old file.
    shutil.copytree(
        VERSION_3_WORKSPACE, client.workspace.directory, ignore=shutil.ignore_patterns("scores.tsv")
    )
    return client


def parse_tsv(content):
    return list(csv.DictReader(io.StringIO(content.decode()), delimiter="\t"))


def test_release_0_3_0_resources_keep_their_names_settings_and_order(version_3_client):
    resources = version_3_client.workspace.list_resources()
    assert [resource.id for resource in resources] == [SCORE_ID, GRAMMAR_ID, WORDS_ID]
    assert [resource.name for resource in resources] == ["Score words", "words grammar", "words"]

    home_text = extract_text(version_3_client.get_page())
    assert "Score words · Grammar or constraint list: words grammar · Type words: bele, belo" in home_text
    assert "segments · from words · Most constraints: 3" in home_text
    assert f'name="{WORDS_ID}.max_constraints" value="3"' in version_3_client.get_page(WORDS_ID)
    assert version_3_client.get_preview(WORDS_ID).is_ready


def test_a_release_0_3_0_grammar_keeps_its_page_and_its_inputs(version_3_client):
    page_html = version_3_client.get_page(GRAMMAR_ID)
    assert 'data-state="finished"' in page_html
    assert "fstphon learn inputs/words-03886908/words.txt --max-constraints=3" in page_html
    assert version_3_client.copy_source(GRAMMAR_ID) == WORDS_ID

    preview = version_3_client.get_preview(GRAMMAR_ID)
    assert preview.error is None
    grammar = fstphon.load(VERSION_3_WORKSPACE / GRAMMAR_ID / "grammar.json")
    assert len(grammar.constraints) == 3
    for constraint in grammar.constraints:
        # Spaces are ignored because `extract_text` inserts them between the pieces of a constraint.
        assert constraint.label.replace(" ", "") in preview.text.replace(" ", "")


def test_a_release_0_3_0_score_page_gives_the_same_scores(version_3_client):
    actual_rows = parse_tsv(version_3_client.download_file(SCORE_ID, "scores.tsv"))
    expected_rows = parse_tsv((DATA_DIRECTORY / "version_3" / "workspace_scores.tsv").read_bytes())

    for actual, expected in zip(actual_rows, expected_rows, strict=True):
        # The last of the 15 digits can depend on the processor.
        for name in ("log_prob", "harmony", "log_prob_given_length", "background", "residual"):
            assert float(actual.pop(name)) == pytest.approx(float(expected.pop(name)), rel=1e-12)
        assert actual.pop("well_formed") == str(not actual.pop("violated_bans"))
        assert actual == expected


def test_the_score_page_shows_the_verdict_of_each_typed_word(version_3_client):
    rows = parse_tsv(version_3_client.download_file(SCORE_ID, "scores.tsv"))
    assert {row["typed"]: row["well_formed"] for row in rows} == {"bele": "True", "belo": "False"}

    text = version_3_client.get_preview(SCORE_ID).text

    assert text.count("Well formed") == 1
    assert text.count("Ill formed Ban") == 1


def test_a_default_run_that_release_0_3_0_stopped_is_restarted(version_3_client):
    workspace = version_3_client.workspace
    (workspace.directory / GRAMMAR_ID / "finished").unlink()
    (grammar,) = [resource for resource in workspace.list_resources() if resource.id == GRAMMAR_ID]

    execute_run(grammar)

    assert read_run_error(grammar) is None
    assert fstphon.load(grammar.path).training.hyperparameters


def test_metadata_is_written_in_the_format_of_release_0_3_0(version_3_client):
    version_3_client.edit_fields(WORDS_ID, name="Renamed")

    actual = json.loads((version_3_client.workspace.directory / WORDS_ID / "about.json").read_bytes())
    original = json.loads((VERSION_3_WORKSPACE / WORDS_ID / "about.json").read_bytes())
    assert actual == original | {"name": "Renamed"}


def test_release_0_2_0_runs_are_imported_once_with_their_grammars_and_inputs(client):
    grammar_text = (DATA_DIRECTORY / "grammar_version_2_segments.json").read_text("utf-8")
    checkpoint_text = grammar_text + "\n"
    run_description = {
        "inputs": {"corpus": "few.txt", "features": "edited-chart.tsv"},
        "added": {"few.txt": "words", "edited-chart.tsv": "chart", "few-1.json": "grammar"},
        "values": {"corpus": "1/few.txt"},
    }
    files = {
        "1/run.json": json.dumps(run_description),
        "1/files/few.txt": "p a t a\nb a t a\nt a p a\n",
        "1/files/edited-chart.tsv": "\tsyllabic\tvoice\na\t+\t+\np\t-\t-\nt\t-\t-\nb\t-\t+\n",
        "1/files/few-1.json": grammar_text,
        # The second run has a corrupt description and only a checkpoint.
        "2/run.json": "",
        "2/files/few-2.json.partial": checkpoint_text,
    }
    for relative_path, text in files.items():
        path = client.workspace.directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())

    import_legacy_runs(client.workspace)
    first_id, second_id = client.list_ids("grammar")
    first_text = client.download_file(first_id, "grammar.json").decode()
    second_text = client.download_file(second_id, "grammar.json").decode()
    assert {first_text, second_text} == {grammar_text, checkpoint_text}
    assert "few 3 words · Feature chart: edited-chart" in extract_text(client.get_page())

    # A second import does not bring back a grammar that the user has deleted.
    client.edit_fields(first_id, deleted="yes")
    import_legacy_runs(client.workspace)
    assert client.list_ids("grammar") == [second_id]

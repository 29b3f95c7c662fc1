"""Tests that each page gives the same results as its command."""

import csv
import io
import math
import re
from pathlib import Path

import pytest

import fstphon
from tests.app.drivers import (
    HARMONY_CONSTRAINT,
    HARMONY_EXAMPLE_URL,
    HARMONY_GRAMMAR_PATH,
    HARMONY_RATINGS_PATH,
)
from tests.support.paths import HARMONY_FILES, SHARED_DATA_DIRECTORY, needs_shared_data

WIKIPRON_PATHS = sorted((SHARED_DATA_DIRECTORY / "wikipron").glob("*.tsv"))


@pytest.fixture
def grammar_id(client):
    """Upload the harmony grammar, under the name that commands use for its file."""
    grammar_id = client.upload_file("grammar", HARMONY_GRAMMAR_PATH)
    client.edit_fields(grammar_id, name=HARMONY_GRAMMAR_PATH.name)
    return grammar_id


@pytest.fixture
def words_id(client):
    return client.add_example(HARMONY_EXAMPLE_URL)


def download_column(client, page_id, file_name, column_name):
    text = client.download_file(page_id, file_name).decode()
    return [row[column_name] for row in csv.DictReader(io.StringIO(text), delimiter="\t")]


def download_numbers(client, page_id, file_name, column_name):
    return [float(cell) for cell in download_column(client, page_id, file_name, column_name)]


@pytest.mark.parametrize(
    ("typed_text", "expected_words"),
    [
        ("stem\numa\nlasi", ["s t e m", "u m a", "l a s i"]),
        ("ipa\numa\nlasi", ["i p a", "u m a", "l a s i"]),
        ("kitap, kalem, masa", ["k i t a p", "k a l e m", "m a s a"]),
        ("b a m o\nbame\n\nl a", ["b a m o", "b a m e", "l a"]),
        ("ˈba.mo; el+de,", ["b a m o", "e l d e"]),
        ("bamo\tgood\nbame\tbad", ["b a m o", "b a m e"]),
        ("ipa", ["i p a"]),
    ],
)
def test_each_typed_word_is_scored(client, grammar_id, typed_text, expected_words):
    page_id = client.add_resource("score", grammar=grammar_id, typed=typed_text)
    expected = fstphon.score(HARMONY_GRAMMAR_PATH, expected_words)["log_prob"].tolist()

    displayed_scores = re.findall('"log_prob">(.*?)<', client.get_preview(page_id).html)
    assert displayed_scores == [f"{score:.2f}" for score in expected]
    assert download_numbers(client, page_id, "scores.tsv", "log_prob") == pytest.approx(expected)


def assert_typed_scores_match(client, grammar_id, words, expected_table):
    """Assert that typing `words` gives each word the `log_prob` that it has in `expected_table`, if any."""
    page_id = client.add_resource("score", grammar=grammar_id, typed="\n".join(words))
    typed_words = download_column(client, page_id, "scores.tsv", "typed")
    actual = dict(zip(typed_words, download_column(client, page_id, "scores.tsv", "log_prob")))
    for row in expected_table:
        if not math.isnan(row["log_prob"]):
            assert float(actual[row["word"]]) == pytest.approx(row["log_prob"]), row["word"]


@pytest.mark.slow
@needs_shared_data
@pytest.mark.parametrize("path", WIKIPRON_PATHS, ids=lambda path: path.stem)
def test_typed_wikipron_words_get_the_same_scores_as_from_the_command(client, path, tmp_path):
    grammar_path = tmp_path / "grammar.json"
    grammar = fstphon.fit(path, constraints=["*#[+syllabic]"], skip_unknown=True, output=grammar_path)
    grammar_id = client.upload_file("grammar", grammar_path)
    transcriptions = [line.split("\t")[1] for line in path.read_text("utf-8").splitlines()]

    spaced_words = [word for word in transcriptions if "," not in word]  # A comma separates typed words.
    expected_table = fstphon.score(grammar, spaced_words, skip_unknown=True)
    assert_typed_scores_match(client, grammar_id, spaced_words, expected_table)

    unspaced_words = [word.replace(" ", "") for word in spaced_words]
    try:
        expected_table = fstphon.score(grammar, unspaced_words, skip_unknown=True)
    except fstphon.FstphonError as error:
        # Without spaces, some languages have ambiguous words, so the command gives no scores to compare.
        assert "longest_match" in str(error)
    else:
        assert_typed_scores_match(client, grammar_id, unspaced_words, expected_table)


def test_a_card_shows_costs_and_an_unreadable_word_does_not_affect_others(client, grammar_id):
    page_id = client.add_resource("score", grammar=grammar_id, typed="baθ\nbameko")
    entries = fstphon.load(HARMONY_GRAMMAR_PATH).entries
    (weight,) = [entry.weight for entry in entries if entry.constraint.label == HARMONY_CONSTRAINT]

    text = client.get_preview(page_id).text
    # The vowels of bameko disagree in backness twice.
    assert f"(2 times, costs {2 * weight:.2f})" in text
    assert "baθ the chart has no segment 'θ'" in text


def test_downloaded_tables_are_identical_to_the_output_of_the_commands(client, grammar_id, words_id, cli):
    ratings_id = client.upload_file("words", HARMONY_RATINGS_PATH)
    corpus_path = HARMONY_FILES[0]

    def assert_same_output(command, field_values, file_name, arguments):
        page_id = client.add_resource(command, grammar=grammar_id, **field_values)
        assert cli(command, HARMONY_GRAMMAR_PATH, *arguments, "-o", "expected.tsv").status == 0
        assert client.download_file(page_id, file_name) == Path("expected.tsv").read_bytes()

    assert_same_output(
        "score",
        {"words": ratings_id, "violations": "on"},
        "scores.tsv",
        [HARMONY_RATINGS_PATH, "--violations"],
    )
    assert_same_output(
        "evaluate",
        {"words": ratings_id, "rating": "rating"},
        "models.tsv",
        ["--words", HARMONY_RATINGS_PATH, "--rating=rating"],
    )
    assert_same_output(
        "sample",
        {"pairs": HARMONY_CONSTRAINT, "n": "3", "lexicon": words_id},
        "nonce_words.tsv",
        [
            "--pairs",
            HARMONY_CONSTRAINT,
            "-n3",
            "--unique",
            "--lexicon",
            corpus_path,
            "--exclude",
            corpus_path,
        ],
    )


def test_a_column_without_a_header_is_selected_by_number(client, grammar_id, write):
    _, _, text_without_header = HARMONY_RATINGS_PATH.read_text("utf-8").partition("\n")
    ratings_id = client.upload_file("words", write("ratings.txt", text_without_header))
    page_id = client.add_resource("evaluate", grammar=grammar_id, words=ratings_id)
    assert '<option value="3">Column 3 (4.4' in client.get_page(page_id)  # The label has the first rating.

    client.edit_fields(page_id, rating="3")
    models = fstphon.evaluate(HARMONY_GRAMMAR_PATH, words=HARMONY_RATINGS_PATH, rating="rating")["models"]
    assert f"{models['spearman'][0]:.3f}" in client.get_preview(page_id).text


def test_a_participant_column_adds_a_mixed_model(client, grammar_id):
    trials_id = client.upload_file("words", HARMONY_RATINGS_PATH.with_name("made_up_trials.tsv"))
    page_id = client.add_resource(
        "evaluate", grammar=grammar_id, words=trials_id, rating="rating", participant="participant"
    )
    assert 'data-table="trials"' in client.get_preview(page_id).html


def test_a_constraint_list_shows_members_and_violators_despite_an_invalid_line(client):
    words_id = client.add_resource("words", text="pat\npan\nmap\nan+ta\npapi")
    lines = [
        "*[+nasal]#",
        "*[+nasl]",
        "*[+labial]...[+labial]",
        "*[+nasal,+coda]+[]",
        HARMONY_CONSTRAINT,
        "*#{t}",
    ]
    page_id = client.add_resource("constraints", name="T", corpus=words_id, text="\n".join(lines))

    preview = client.get_preview(page_id)
    assert "*[+nasal]# {m n} # Violated by 1 word: p a n " in preview.text
    assert "Violated by 2 words: m a p, p a p i " in preview.text
    assert "Violated by 1 word: a n + t a " in preview.text
    assert "*#{t} # {t} No word violates it." in preview.text
    assert preview.error["field_id"] == f"{page_id}.text"
    assert preview.error["message"].startswith("T, line 2: ")
    assert preview.error["message"].endswith("\n    *[+nasl]\n       ^")


def test_a_constraint_list_without_weights_is_fitted_wherever_it_is_used(client, words_id):
    constraints_id = client.add_resource("constraints", corpus=words_id, text=HARMONY_CONSTRAINT)
    score_id = client.add_resource("score", grammar=constraints_id, typed="bame\nban")

    # The second iteration checks that an edit invalidates the cached grammar.
    for text in (HARMONY_CONSTRAINT, "*[+nasal]#"):
        client.edit_fields(constraints_id, text=text)
        grammar = fstphon.fit(*HARMONY_FILES, constraints=[text.replace(" on ", "\t")])
        expected_scores = fstphon.score(grammar, ["bame", "ban"])["log_prob"].tolist()
        assert download_numbers(client, score_id, "scores.tsv", "log_prob") == pytest.approx(expected_scores)

    sample_id = client.add_resource("sample", grammar=constraints_id)
    expected_words = list(fstphon.sample(grammar, unique=True, exclude=HARMONY_FILES[0])["word"])
    assert download_column(client, sample_id, "nonce_words.tsv", "word") == expected_words

    ratings_id = client.upload_file("words", HARMONY_RATINGS_PATH)
    evaluate_id = client.add_resource("evaluate", grammar=constraints_id, words=ratings_id, rating="rating")
    models = fstphon.evaluate(grammar, words=HARMONY_RATINGS_PATH, rating="rating")["models"]
    actual_correlations = download_numbers(client, evaluate_id, "models.tsv", "spearman")
    assert actual_correlations == pytest.approx(models["spearman"])


def test_an_uploaded_constraint_list_keeps_its_weights_and_needs_a_chart_or_words(client, words_id, write):
    constraints_id = client.upload_file("grammar", write("weighted.txt", "*[+nasal]#\t2.5\n"))
    page_id = client.add_resource("score", grammar=constraints_id, typed="ban")
    assert client.get_preview(page_id).error["field_id"] == f"{constraints_id}.corpus"
    assert f'name="{constraints_id}.corpus"' in client.get_page(page_id)

    (chart_id,) = client.list_ids("chart")
    client.edit_fields(constraints_id, features=chart_id)
    assert download_column(client, page_id, "scores.tsv", "harmony") == ["-2.5"]

    client.edit_fields(constraints_id, corpus=words_id)
    assert download_column(client, page_id, "scores.tsv", "harmony") == ["-2.5"]


def test_a_constraint_list_without_words_can_be_compared_with_a_grammar(client, grammar_id, write):
    constraints_path = write("theory", f"{HARMONY_CONSTRAINT}\n*[+nasal]#\n")
    constraints_id = client.upload_file("grammar", constraints_path)
    page_id = client.add_resource("compare", grammar=grammar_id, other=constraints_id)
    *sentences, hint = fstphon.compare(HARMONY_GRAMMAR_PATH, constraints_path).summary_lines

    text = client.get_preview(page_id).text
    # Spaces are ignored because `extract_text` inserts them between the pieces of a constraint.
    for sentence in sentences:
        assert sentence.replace(" ", "") in text.replace(" ", "")
    assert hint.replace("corpus", "“Words to compare their fit on”") in text
    assert b"<title>made_up_harmony.json, theory" in client.download_file(page_id, "report.html")

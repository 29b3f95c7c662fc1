"""Tests that pages make the obvious choices, and that Ratings and Compare open with their answers."""

import re

import pytest

import fstphon
from tests.app.drivers import (
    HARMONY_CONSTRAINT,
    HARMONY_EXAMPLE_URL,
    HARMONY_GRAMMAR_PATH,
    HARMONY_RATINGS_PATH,
    extract_text,
)
from tests.support.paths import GRAMMARS_DIRECTORY

# The grammar scores these in descending order.
RANKED_WORDS = [
    "b a m o",
    "b a m o l a",
    "b a m e l e",
    "b a m e l a",
    "b a m e l a m e",
    "b e m a l e m a l e",
]


@pytest.fixture
def grammar_id(client):
    return client.upload_file("grammar", HARMONY_GRAMMAR_PATH)


def get_answers(client, page_id):
    preview = client.get_preview(page_id)
    assert preview.error is None
    return [extract_text(text) for text in re.findall('"answer">(.*?)</p>', preview.html)]


def add_ratings_page(client, grammar_id, header, *columns):
    rows = ["\t".join(map(str, row)) for row in zip(RANKED_WORDS, *columns)]
    words_id = client.add_resource("words", text="\n".join([header, *rows]))
    return client.add_resource("evaluate", grammar=grammar_id, words=words_id)


@pytest.mark.parametrize("header", ["word\trating", "word\tMean Rating", "word\tgoodness", ""])
def test_the_obvious_column_of_ratings_is_used(client, grammar_id, header):
    page_id = add_ratings_page(client, grammar_id, header, [6, 5, 4, 3, 2, 1])
    (answer,) = get_answers(client, page_id)
    assert "and mean rating is 1.00" in answer
    assert "Automatic: " in client.get_page(page_id)
    text = client.get_preview(page_id).text
    assert "Column of counts" not in text
    assert "pipe" not in text


@pytest.mark.parametrize("header", ["word\tfirst\tsecond", "word\tcount\tid"])
def test_the_user_is_asked_for_the_ratings_if_no_column_is_obvious(client, grammar_id, header):
    page_id = add_ratings_page(client, grammar_id, header, [6, 5, 4, 3, 2, 1], [1, 2, 3, 4, 5, 6])
    assert "choose “Column of ratings”" in get_answers(client, page_id)[0]
    assert "Column of counts" not in client.get_preview(page_id).text
    client.edit_fields(page_id, rating=header.split()[-1])
    assert "is -1.00" in get_answers(client, page_id)[0]


@pytest.mark.parametrize(
    ("transform_rating", "expected_finding"),
    [
        (lambda index, rating: rating, "tend to be rated higher."),
        (lambda index, rating: -rating, "tend to be rated lower."),
        (lambda index, rating: index % 2, "no clear relation"),
    ],
)
def test_the_answer_follows_the_interval(client, grammar_id, write, transform_rating, expected_finding):
    _, *rows = [line.split("\t") for line in HARMONY_RATINGS_PATH.read_text("utf-8").splitlines()]
    lines = [f"{row[0]}\t{transform_rating(index, float(row[2]))}" for index, row in enumerate(rows)]
    path = write("ratings.tsv", "\n".join(["word\trating", *lines]))
    page_id = client.add_resource("evaluate", grammar=grammar_id, words=client.upload_file("words", path))

    (model,) = fstphon.evaluate(HARMONY_GRAMMAR_PATH, words=path, rating="rating")["models"]
    (answer,) = get_answers(client, page_id)
    assert expected_finding in answer
    assert f"{model['spearman']:.2f} (95% interval {model['spearman_low']:.2f} to" in answer


def test_a_column_of_conditions_is_contrasted_and_the_ratings_can_be_turned_off(client, grammar_id):
    conditions = ["good"] * 2 + ["bad"] * 4
    page_id = add_ratings_page(client, grammar_id, "word\trating\tcondition", range(6), conditions)
    client.edit_fields(page_id, rating="none")
    (answer,) = get_answers(client, page_id)
    assert answer.startswith("The group “good” has the highest mean log probability")


def test_new_pages_start_with_the_inputs_that_fit_their_grammar(client, grammar_id):
    words_id = client.add_example(HARMONY_EXAMPLE_URL)
    ratings_id = client.upload_file("words", HARMONY_RATINGS_PATH)
    client.add_resource("words", text="word\trating\nθ a ʃ\t1\nʒ a\t2")
    client.upload_file("grammar", GRAMMARS_DIRECTORY / "hebrew.json")

    theory_id = client.add_page("constraints")
    assert client.get_resource(theory_id).field_values == {"corpus": words_id}
    comparison = client.get_resource(client.add_page("compare", grammar=theory_id))
    assert comparison.field_values == {"grammar": theory_id, "other": grammar_id}
    evaluation = client.get_resource(client.add_page("evaluate", grammar=grammar_id))
    assert evaluation.field_values == {"grammar": grammar_id, "words": ratings_id}


@pytest.mark.parametrize("has_chart_file", [True, False])
def test_two_constraint_lists_are_compared_under_the_chart_of_the_words(client, has_chart_file):
    words_id = client.add_example(HARMONY_EXAMPLE_URL)
    if not has_chart_file:
        client.edit_fields(words_id, features="")
    first_id = client.add_resource("constraints", name="Harmony", text=f"*[+nasal]#\n{HARMONY_CONSTRAINT}")
    second_id = client.add_resource("constraints", name="Codas", text="*[+nasal]#")
    page_id = client.add_resource("compare", grammar=first_id, other=second_id, corpus=words_id)

    shared, conclusion = get_answers(client, page_id)
    assert shared.startswith("Harmony (a) and Codas (b) share 1 constraint exactly")
    assert "Harmony fits better than Codas" in conclusion


def test_a_comparison_says_how_two_grammars_differ_in_the_labels_of_the_form(client):
    words_id = client.add_example(HARMONY_EXAMPLE_URL)
    theory_id = client.add_resource("constraints", text=HARMONY_CONSTRAINT, corpus=words_id, sigma2="1")
    first_id = client.start_run(theory_id)
    client.edit_fields(theory_id, sigma2="2")
    page_id = client.add_resource("compare", grammar=first_id, other=client.start_run(theory_id))
    assert "(2) has “Prior variance” 2" in client.get_preview(page_id).text

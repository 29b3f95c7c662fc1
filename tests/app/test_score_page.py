"""Tests that the Score page gives verdicts, reasons and repairs, and can read whatever it types."""

import html
import json
import re

import pytest

import fstphon
from tests.app.drivers import HARMONY_GRAMMAR_PATH, extract_text
from tests.support.paths import GRAMMARS_DIRECTORY

ARPABET_WORDS = "CH IH1 P\nSH IH1 P\nP IH1 T\nT AA1 P\nP AA1 SH\nT IH1 CH\nSH AA1 T"


def get_fragment(client, page_id, name):
    preview = client.get_preview(page_id)
    assert preview.error is None
    return re.search(f'data-fragment="{name}">(.*?)</template>', preview.html, re.DOTALL)[1]


def find_texts(pattern, markup):
    return [html.unescape(text) for text in re.findall(pattern, markup)]


def score_typed_words(client, page_id, words):
    """Type `words`, and return the segments that each was read as."""
    client.edit_fields(page_id, typed="\n".join(words))
    _, *lines = client.download_file(page_id, "scores.tsv").decode().splitlines()
    return [line.split("\t")[0] for line in lines]


def fit_grammar(client, constraints, **word_list_values):
    words_id = client.add_resource("words", **word_list_values)
    return client.start_run(client.add_resource("constraints", text=constraints, corpus=words_id))


def test_a_card_has_the_verdict_the_marked_violation_and_the_repair(client):
    grammar_id = client.upload_file("grammar", HARMONY_GRAMMAR_PATH)
    page_id = client.add_resource("score", grammar=grammar_id, typed="bamo\nbame")
    expected = fstphon.score(HARMONY_GRAMMAR_PATH, ["bamo", "bame"], repair=True)

    _, first_card, second_card = get_fragment(client, page_id, "cards").split('class="preview-card"')
    assert "Well formed Best of these" in extract_text(first_card)
    assert "data-word" not in first_card
    assert "Ill formed Ban" in extract_text(second_card)
    assert "agree in backness" in second_card
    assert find_texts("<mark>(.*?)</mark>", second_card) == ["a", "e"]
    assert find_texts('data-word="(.*?)"', second_card) == [expected["repair"][1]]
    assert f"bamo beats bame by {expected['log_prob'][0] - expected['log_prob'][1]:.2f}" in second_card

    assert find_texts('data-score="(.*?)"', second_card) == ["percentile", "log_prob"]
    assert "Its percentile is" in second_card
    assert "Its log_prob is" in second_card


@pytest.mark.parametrize(
    ("word_list_values", "page_values", "expected_key"),
    [
        ({"text": ARPABET_WORDS}, {}, "CH"),
        ({"text": ARPABET_WORDS}, {"alphabet": "xsampa"}, "CH"),
        ({"text": ARPABET_WORDS, "alphabet": "arpabet"}, {}, "CH"),
        ({"text": ARPABET_WORDS, "alphabet": "arpabet"}, {"alphabet": "ipa"}, "ʃ"),
        ({"text": ARPABET_WORDS, "alphabet": "arpabet"}, {"extra_segments": "x"}, "x"),
        ({"text": "ts a\nt s a\nʃ a t\ns a ts"}, {}, "ts"),
        ({"text": "ts a\nt s a\nʃ a t\ns a ts"}, {"alphabet": "xsampa"}, "S"),
        ({"text": "m a ˥\nm a ˧˥\nt i ˥\nt a n ˧˥"}, {}, "m"),
    ],
)
def test_any_keys_type_their_own_segments(client, word_list_values, page_values, expected_key):
    grammar_id = fit_grammar(client, "*[+syllabic][+syllabic]", **word_list_values)
    page_id = client.add_resource("score", grammar=grammar_id, **page_values)
    keys = find_texts('"button">(.*?)<', get_fragment(client, page_id, "keypad"))
    assert expected_key in keys

    segments = [*fstphon.load(client.get_resource(grammar_id).path).chart.segments]
    segments += page_values.get("extra_segments", "").split()
    assert score_typed_words(client, page_id, keys) == segments
    expected_pairs = [f"{first} {second}" for first in segments for second in segments]
    typed_pairs = [f"{first} {second}" for first in keys for second in keys]
    assert score_typed_words(client, page_id, typed_pairs) == expected_pairs


def test_rows_and_repairs_are_typed_in_the_alphabet_of_the_grammar(client):
    constraints = "constraint\ttype\n*#[-syllabic][-syllabic]\tban"
    grammar_id = fit_grammar(client, constraints, text=ARPABET_WORDS, alphabet="arpabet")
    list_id = client.add_resource("words", text='S "A p\nz z\np t "I p', alphabet="xsampa", skip_unknown="on")
    page_id = client.add_resource("score", grammar=grammar_id, words=list_id, typed="P T IH1 P")

    (row_words,) = find_texts("data-row-words='(.*?)'", get_fragment(client, page_id, "main"))
    assert json.loads(row_words) == ["SH AA1 P", "", "P T IH1 P"]

    (repair,) = find_texts('data-word="(.*?)"', get_fragment(client, page_id, "cards"))
    assert repair.isupper()
    client.edit_fields(page_id, typed=repair)
    assert "Well formed" in get_fragment(client, page_id, "cards")


def test_nonce_words_can_be_scored_as_they_are_displayed(client):
    grammar_id = fit_grammar(client, "*[+syllabic][+syllabic]", text=ARPABET_WORDS, alphabet="arpabet")
    sample_id = client.add_resource("sample", grammar=grammar_id, n="5")
    _, *lines = client.download_file(sample_id, "nonce_words.tsv").decode().splitlines()
    words = [line.split("\t")[0] for line in lines]
    assert len(score_typed_words(client, client.add_resource("score", grammar=grammar_id), words)) == 5


def test_ipa_and_unstressed_words_are_read_under_an_arpabet_grammar(client):
    grammar_id = client.upload_file("grammar", GRAMMARS_DIRECTORY / "english_words.json")
    page_id = client.add_resource("score", grammar=grammar_id)
    words = ["BLIH1K", "ˈblɪk", "B L IH1 K", "blɪk", "B L IH K"]
    assert score_typed_words(client, page_id, words) == ["B L IH1 K"] * 5
    assert "2 of 5 words lacked stress marks" in get_fragment(client, page_id, "cards")


def test_a_vowel_that_is_typed_as_unstressed_gets_no_stress(client):
    constraints = "constraint\ttype\n*#[-syllabic][+syllabic,-stress]\tban"
    words = ARPABET_WORDS + "\nT AA1 P IH0 T"
    grammar_id = fit_grammar(client, constraints, text=words, alphabet="arpabet")
    page_id = client.add_resource("score", grammar=grammar_id, typed="P IH0 T")
    assert "P IH0 T Ill formed" in extract_text(get_fragment(client, page_id, "cards"))


def test_a_list_whose_words_are_all_skipped_says_so(client):
    grammar_id = client.upload_file("grammar", HARMONY_GRAMMAR_PATH)
    list_id = client.add_resource("words", text="b a θ\nθ a", skip_unknown="on")
    page_id = client.add_resource("score", grammar=grammar_id, words=list_id)
    assert "skipped 2 of 2 words" in get_fragment(client, page_id, "cards")

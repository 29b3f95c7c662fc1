"""Tests of the sketch: its overview, its order, and its display on a terminal and in Python."""

import itertools
import re

import pytest

import fstphon
from fstphon.core.text import get_display_width
from fstphon.description.overview import NO_BREAK_SPACE
from fstphon.phonology.chart import FeatureChart
from tests.support.paths import CORPORA_DIRECTORY, GRAMMARS_DIRECTORY, HARMONY_FILES

ENGLISH_PATH = GRAMMARS_DIRECTORY / "english_words.json"


def get_facts(grammar):
    return {label: text.replace(NO_BREAK_SPACE, " ") for label, text in fstphon.show(grammar).sketch.overview}


def expand_clusters(text):
    """Return the clusters that a list such as "{p b} l, s t" stands for."""
    clusters = []
    for product in text.split(", "):
        positions = [position.strip("{}").split() for position in re.findall(r"\{.*?}|\S+", product)]
        clusters += map(" ".join, itertools.product(*positions))
    return clusters


@pytest.mark.parametrize(("label", "field"), [("Onsets", "onsets"), ("Codas", "codas")])
def test_the_factored_clusters_are_exactly_those_of_one_word_in_2000(label, field):
    grammar = fstphon.load(ENGLISH_PATH)
    profile = grammar.corpus_profile
    counts = getattr(profile.syllables, field)

    consonants, clusters = re.match(r"(.*?)\. Clusters.*?: (.*?)\.", get_facts(grammar)[label]).groups()

    expected = [
        cluster for cluster, count in counts.items() if cluster and count * 2000 >= profile.word_count
    ]
    assert sorted(consonants.split() + expand_clusters(clusters)) == sorted(expected)


def test_english_has_its_textbook_inventory_and_syllable():
    facts = get_facts(ENGLISH_PATH)
    assert facts["Vowels"] == "IY IH EY EH AE AA AO OW UH UW AH ER AY AW OY"
    assert facts["Syllables"].startswith("(C)(C)(C)V(C)(C)(C)")
    assert "Never word-initial: NG." in facts["Onsets"]


def test_a_typo_is_not_an_onset_and_does_not_change_the_shape():
    syllables = [" ".join(pair) for pair in itertools.product("ptk", "aiu")]
    words = [f"{first} {second} n" for first, second in itertools.product(syllables, repeat=2)]

    facts = get_facts(fstphon.fit([*words, "p t k a t a n"], constraints=["*[+coda][+coda]"]))

    assert (facts["Syllables"], facts["Onsets"], facts["Codas"]) == ("CV(C)", "k p t", "n")


def test_stress_percentages_that_exceed_100_are_explained():
    assert "the first syllable is also one of the others" in get_facts(ENGLISH_PATH)["Stress"]


def test_exceptions_with_the_same_spelling_are_distinguished():
    words = {"spelling": ["tab", "tab", "ta", "ba"], "ipa": ["t a b", "t i b", "t a", "b a"]}

    (entry,) = fstphon.show(fstphon.fit(words, constraints=["*{b}#"])).sketch.entries

    assert sorted(entry.exceptions) == ["tab /t a b/", "tab /t i b/"]


def test_each_vowel_and_each_tone_is_listed_once():
    words = ["".join(parts) for parts in itertools.product("pt", "ai", ("", "n"), ("⁵⁵", "²¹"))]
    facts = get_facts(fstphon.fit(words, constraints=["*[+coda][+coda]"]))
    assert (facts["Vowels"], set(facts["Tones"].split())) == ("a i", {"⁵⁵", "²¹"})


def test_roots_have_a_length_and_no_syllables(hebrew):
    facts = get_facts(hebrew)
    assert facts["Length"] == "All words have 3 segments."
    assert facts["Segments"].endswith("in no word: θ tʃ dʒ w")
    assert "Syllables" not in facts


@pytest.mark.parametrize("width", [40, 80, 120])
def test_the_text_fits_its_width_and_has_each_constraint_once(width):
    table = fstphon.show(ENGLISH_PATH)

    text = table.format_prose(width)

    assert max(map(get_display_width, text.splitlines())) <= width
    assert sorted(entry.number for entry in table.sketch.entries) == table["number"].tolist()
    unwrapped_text = " ".join(text.split())
    assert all(f"{row['number']} {row['description']}" in unwrapped_text for row in table)


def test_bans_precede_tendencies_and_the_strongest_is_first_in_its_topic():
    table = fstphon.show(ENGLISH_PATH)
    deficits = table["expected_by_chance"] - table["observed"]

    for part, expected_type in zip(table.sketch.parts, ("ban", "tendency"), strict=True):
        for section in part.sections:
            indices = [entry.number - 1 for entry in section.entries]
            assert set(table["type"][indices]) == {expected_type}
            assert len(set(table["topic"][indices])) == 1
            assert deficits[indices].tolist() == sorted(deficits[indices], reverse=True)


@pytest.mark.parametrize("options", [{"top": 3}, {"type": "tendency"}, {"segment": "NG"}, {"min_weight": 99}])
def test_a_filter_selects_the_entries_of_the_sketch(options):
    table = fstphon.show(ENGLISH_PATH, **options)
    assert sorted(entry.number for entry in table.sketch.entries) == table["number"].tolist()
    assert "Shown here" in repr(table)


@pytest.mark.parametrize("options", [{"sort": "number"}, {"min_importance": 0}, {"ablate": True}])
def test_a_request_for_figures_gives_a_table(harmony, options):
    assert fstphon.show(harmony, **options).format_prose(80) is None


def test_a_constraint_that_the_corpus_does_not_support_is_set_apart():
    grammar = fstphon.fit(HARMONY_FILES[0], constraints=["*[-syllabic][+syllabic]", "*#[+syllabic]"])
    parts = fstphon.show(grammar).sketch.parts
    assert [(part.heading, part.sections[0].entries[0].number) for part in parts] == [
        ("Bans", 2),
        ("Without effect", 1),
    ]


@pytest.mark.slow
def test_a_mapping_grammar_has_excluded_words_only_for_markedness():
    directory = CORPORA_DIRECTORY / "english_plurals"
    grammar = fstphon.fit(directory / "train.tsv", constraints=directory / "constraints.txt")

    table = fstphon.show(grammar)

    assert list(map(bool, table["excluded_example"])) == grammar.markedness_mask.tolist()
    assert "maps inputs to outputs" in repr(table)


def test_members_keep_identity_and_agreement_and_are_absent_for_boundaries():
    constraints = ["*[+syllabic]_iα_i", "*[αback][-αback] on [+syllabic]", "*## on [+syllabic]"]
    grammar = fstphon.import_([(text, 1.0) for text in constraints], features=HARMONY_FILES[1])
    members = {entry.number: entry.members for entry in fstphon.show(grammar).sketch.entries}
    assert members == {1: "{a e i o u}_i α_i", 2: "{a e i o u}[αback] {a e i o u}[-αback]", 3: ""}


def test_a_notebook_shows_segments_as_text():
    chart = FeatureChart(("<i>", "&"), ("<b>",), ("+", "-"))
    html = fstphon.show(fstphon.import_([("*[+<b>]#", 1.0)], features=chart))._repr_html_()
    assert re.findall("<.*?>", html) == ["<pre>", "</pre>"]

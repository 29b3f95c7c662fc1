"""Tests that the report's JavaScript reads and scores words exactly as `fstphon.score` does."""

import re
from dataclasses import replace
from itertools import chain, compress, product
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pytest

import fstphon
from fstphon.formats.read_options import CorpusReadOptions
from fstphon.formats.words import read_corpus, read_words
from fstphon.model.background import BACKGROUND_ORDERS, Background
from fstphon.phonology.chart import FeatureChart
from tests.support import factories, notations
from tests.support.browser import browser, fill_scorer_input, page  # noqa: F401
from tests.support.paths import (
    DATA_DIRECTORY,
    GRAMMARS_DIRECTORY,
    HARMONY_FILES,
    SHARED_DATA_DIRECTORY,
    needs_shared_data,
)
from tests.support.reports import build_grammar, ipa_harmony_grammar, open_report  # noqa: F401
from tests.support.tone_lists import make_tone_words

# pytest finds the imported fixtures by name, which ruff mistakes for redefinition.
# ruff: noqa: F811

SCORE_NAMES = ("harmony", "background", "residual", "log_prob", "log_prob_given_length")
WORDS_PER_LENGTH = 8

# Returns the heading and the unrounded scores of each card.
READ_CARDS_SCRIPT = """(cards) => cards.map((card) => {
  const result = { word: card.querySelector("h3").textContent };
  result.verdict = card.querySelector(".verdict")?.textContent ?? null;
  result.banCount = card.querySelectorAll(".ban-label").length;
  result.reasons = [...card.querySelectorAll("tbody tr")].map((row) => ({
    number: Number(row.querySelector("small").textContent),
    sentence: row.querySelector(".reason").textContent,
    isBan: row.querySelector(".ban-label") !== null,
    marks: [...row.querySelectorAll(".highlighted-word")].map((word) =>
      [...word.children]
        .filter((token) => !/^[#.+ ]+$/.test(token.textContent))
        .flatMap((token, index) => (token.tagName === "MARK" ? [index] : [])),
    ),
  }));
  for (const term of card.querySelectorAll("dt")) {
    result[term.textContent] = Number(term.nextSibling.dataset.number);
  }
  return result;
})"""
# Returns the text of each word, with angle brackets around its highlighted tokens.
READ_HIGHLIGHTS_SCRIPT = """(words) => words.map((word) => {
  const formatToken = (token) => (token.tagName === "MARK" ? `<${token.textContent}>` : token.textContent);
  return [...word.children].map(formatToken).join("");
})"""


def approximate(scores):
    return pytest.approx(list(scores), rel=0, abs=1e-9)


def score_in_browser(page, words):
    """Type `words` in the report, and return a dict with the heading and scores of each card."""
    fill_scorer_input(page, "\n".join(words))
    show_more_button = page.locator(".tableaux > button")
    while show_more_button.count():
        show_more_button.dispatch_event("click")
    return page.eval_on_selector_all(".card", READ_CARDS_SCRIPT)


def assert_scores_match(page, grammar, words):
    """Assert that the report gives `words` the same scores and syllables as `fstphon.score`."""
    cards = score_in_browser(page, words)
    expected = fstphon.score(grammar, words)
    for name in SCORE_NAMES:
        if name in expected:
            assert [card.get(name) for card in cards] == approximate(expected[name])
        else:
            assert name not in cards[0]
    if "well_formed" in expected:
        verdicts = np.where(expected["well_formed"], "well formed", "ill formed").tolist()
        assert [card["verdict"] for card in cards] == verdicts
        ban_counts = [len(cell.split("; ")) if cell else 0 for cell in expected["violated_bans"]]
        assert [card["banCount"] for card in cards] == ban_counts
    else:
        assert cards[0]["verdict"] is None
    if "syllables" in expected:
        assert [card["word"] for card in cards] == expected["syllables"].tolist()
    if "percentile" in expected:
        # The column has one decimal, and the page's data is unrounded.
        percentiles = [card["percentile"] for card in cards]
        assert percentiles == pytest.approx(expected["percentile"].tolist(), rel=0, abs=0.05 + 1e-9)
    for word_index, card in enumerate(cards):
        assert_reasons_match(card["reasons"], expected.scored_words.explain_word(word_index), grammar)


def assert_reasons_match(rows, explanation, grammar):
    """Assert that a card has the sentences and marks of `explanation`, with the bans first."""
    ban_flags = [row["isBan"] for row in rows]
    assert ban_flags == sorted(ban_flags, reverse=True)
    actual = {
        row["number"] - 1: (row["sentence"], set(chain(*row["marks"])))
        for row in rows
        if row["isBan"] or grammar.weights[row["number"] - 1]
    }
    assert actual == {
        reason.constraint_index: (reason.sentence, set(reason.segment_indices))
        for reason in explanation.reasons
    }


def make_random_words(chart, seed=0, lengths=range(1, 10)):
    rng = np.random.default_rng(seed)
    word_lengths = np.repeat(lengths, WORDS_PER_LENGTH)
    return [" ".join(rng.choice(chart.segments, length)) for length in word_lengths]


def insert_morpheme_boundaries(words):
    """Put a morpheme boundary between about a third of the pairs of adjacent segments."""
    rng = np.random.default_rng(0)
    return [re.sub(" ", lambda _: rng.choice([" ", " ", " + "]), word) for word in words]


def build_unigram_grammar(chart):
    """Return a grammar with a random weight for each segment, so that a misread word gets a wrong score."""
    corpus = factories.build_corpus(chart, {chart.segments[:2]: 1})
    return factories.add_random_background(build_grammar(chart, "*[]#"), corpus, "segments")


@pytest.mark.slow
@pytest.mark.parametrize("background_kind", BACKGROUND_ORDERS)
def test_scores_match_for_random_grammars(open_report, background_kind):
    for seed in range(3):
        grammar, corpus, _ = factories.make_random_problem(seed, constraint_count=12)
        grammar = factories.add_random_background(grammar, corpus, background_kind, seed)
        words = make_random_words(grammar.chart, seed)  # Most of their lengths are absent from the corpus.

        page = open_report(grammar)
        assert_scores_match(page, grammar, words)
        assert_scores_match(page, grammar, [word.replace(" ", "") for word in words])


@pytest.mark.parametrize("types", [["ban", "tendency", "ban"], [None] * 3])
def test_verdicts_match_for_stated_types(open_report, types):
    columns = {"constraint": ["*{p}#", "*{a}", "*{t}{t}"], "weight": [1, 2, 3], "type": types}
    grammar = fstphon.import_(columns, features=factories.SMALL_CHART)
    page = open_report(grammar)
    words = ["t a", "a p", "t t t a p", "t i"]

    verdicts = [card["verdict"] for card in score_in_browser(page, words)]

    expected = ["well formed", "ill formed", "ill formed", "well formed"] if any(types) else [None] * 4
    assert verdicts == expected


def test_scores_match_for_estimated_types(open_report):
    grammar = fstphon.load(DATA_DIRECTORY / "version_3" / "grammar.json")
    assert_scores_match(open_report(grammar), grammar, make_random_words(grammar.chart))


def test_scores_match_with_syllables_a_background_and_a_residual(open_report, ipa_harmony_grammar):
    grammar = ipa_harmony_grammar
    assert grammar.symbols.syllable_rule
    assert grammar.background
    assert grammar.residual

    page = open_report(grammar)
    assert_scores_match(page, grammar, make_random_words(grammar.chart))
    expected_onsets = ", ".join(" ".join(onset) for onset in grammar.symbols.syllable_rule.onsets)
    assert expected_onsets in page.locator(".notes").text_content()


def test_scores_match_with_morphemes_and_backoff_segments(open_report):
    lines = insert_morpheme_boundaries(HARMONY_FILES[0].read_text("utf-8").splitlines()[-600:])
    words = [line.split("\t")[0] for line in lines]
    # With this many rare segments, the learner backs some of them off to more frequent ones.
    for base, diacritics in product("ptkbdɡszmnlfvʃxq", ["ʰ", "ʷ", "ʲ", "ː", "ˤ", "ʷː"]):
        words.append(f"t a {base}{diacritics} a")
    grammar = fstphon.learn(words, morphemes=True, max_constraints=5, quiet=True)
    assert grammar.symbols.backoff_segments
    assert grammar.symbols.has_morphemes
    assert grammar.residual

    test_words = insert_morpheme_boundaries(make_random_words(grammar.chart))
    assert_scores_match(open_report(grammar), grammar, test_words)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1", "2_segments", "2_positions", "2_trigrams"])
def test_scores_match_for_older_grammar_files(open_report, version):
    grammar = fstphon.load(DATA_DIRECTORY / f"grammar_version_{version}.json")
    assert_scores_match(open_report(grammar), grammar, make_random_words(grammar.chart))


def test_violations_of_regular_expression_constraints_are_highlighted_and_scored(open_report):
    # For each constraint: a word, and each of its matches with the highlighted tokens in angle brackets.
    cases = {
        "*[+voice]#": ("p a b", ["#pa<b><#>"]),
        "*[αhigh][-αhigh] on [+syllabic]": ("p a t i t a", ["#p<a>.t<i>.ta#", "#pa.t<i>.t<a>#"]),
        "*[+labial]...[+labial]": ("p a t b i p", ["#<p>at.<b>ip#", "#pat.<b>i<p>#"]),
        "*[αvoice]...[-αvoice]": ("b a t a t", ["#<b>a.<t>at#", "#<b>a.ta<t>#"]),
        "*[+high][-syllabic]_0[-high]": ("i t p a", ["#<i><t>.<p><a>#"]),
        "*#{{p} | {t}{a}}({t}){i}": ("t a t i", ["<#><t><a>.<t><i>#"]),
        "*$[+syllabic]": ("a t a i", ["#<.><a>.ta.i#", "#a.ta<.><i>#"]),
        "*[+coda]$": ("t a p t a b", ["#ta<p><.>tab#", "#tap.ta<b><.>#"]),
        "*[-heavy][+heavy] on [+syllabic]": ("t a t a b t a", ["#t<a>.t<a>b.ta#"]),
        "*[-syllabic]+[-syllabic]": ("a t p a t + p a", ["#at.pa<t><. +><p>a#"]),
        "*[-high]...[+voice] across morphemes": ("a + t a b", ["#<a>. +ta<b>#"]),
        "*[]_iα_i within morphemes on [-syllabic]": ("t a + t a t", ["#ta. +<t>a<t>#"]),
    }
    constraint_columns = {"tier": [], "constraint": []}
    for label in cases:
        text, _, tier = label.partition(" on ")
        constraint_columns["tier"].append(tier or "default")
        constraint_columns["constraint"].append(text)

    corpus = ["p a + t a", "t i b", "b a t + i", "t a p", "p i", "b i"]
    grammar = fstphon.fit(
        corpus, factories.SMALL_CHART, constraints=constraint_columns, background="segments"
    )
    # A miscount would not change the score if the weight were 0.
    entries = tuple(replace(entry, weight=entry.weight + 0.1) for entry in grammar.entries)
    grammar = replace(grammar, entries=entries)

    page = open_report(grammar)
    for constraint_number, (word, expected_matches) in enumerate(cases.values(), start=1):
        fill_scorer_input(page, word)
        row = page.locator(f".card tr:has(small:text-is('{constraint_number}'))")
        assert row.locator(".highlighted-word").evaluate_all(READ_HIGHLIGHTS_SCRIPT) == expected_matches

    words = insert_morpheme_boundaries(make_random_words(factories.SMALL_CHART, lengths=[1, 2, 5]))
    assert_scores_match(page, grammar, words)


def test_scores_match_for_every_kind_of_constraint(open_report, hebrew):
    grammar = build_grammar(
        hebrew.chart,
        "*#[]_iα_i",
        ("*[]_i[]_jα_i", "[+coronal]"),
        "*[-sonorant,αvoice][-sonorant,-αvoice]",
        ("*[αcontinuant][αcontinuant]#", "[-sonorant]"),
        ("*##", "[+sonorant]"),
        "*1.5 OCP-Place(labial,coronal; similarity) - 0.25 OCP-Place(coronal; agree=voice)",
        "*OCP-Place(coronal; nonadjacent)",
    )
    words = [*make_random_words(hebrew.chart), "s s m", "t z t"]
    violations = fstphon.score(grammar, words, violations=True)
    assert all(violations[constraint.label].any() for constraint in grammar.constraints)

    assert_scores_match(open_report(grammar), grammar, words)


class SpellingCase(NamedTuple):
    """A corpus that defines a chart, and words that spell the chart's segments in other ways."""

    corpus: list[str]
    words: list[str]
    alphabet: str | list[str] = "ipa"


SPELLING_CASES = {
    "ipa": SpellingCase(
        corpus=["t ʃ tʃ a", "ɡ aː ã", "t͡s ø y", "e v d"],
        words=[
            *["tʃaɡaː", "at.ʃa", "ga:", "ˈta.ta", "ta\u0303", "tã", "ʧa", "ʦø", "t͜sy", "ev+de", "ev-de"],
            *[
                "/gøt/",
                "ˈt a . g a",
                "t a ː",
                "# t a #",
                "t.a.t",
                "t_a_t",
                "'tat",
                "ta‿ta",
                "t\u200ba",
                "t a/e",
            ],
        ],
    ),
    "stress": SpellingCase(
        corpus=["b l ˈɪ k", "k ˌa t ɪ", "ˈa"],
        words=["ˈblɪk", "ˌkaˈtɪ", "b l ɪˈ k", "'blɪk", "ˈ b a . t ɪ"],
    ),
    "ejectives": SpellingCase(corpus=["kʼ ˈa k a"], words=["k'aka", "ka'k’a", "ˈkʼa"]),
    "diphthongs": SpellingCase(corpus=["t aɪ", "k ɪ t"], words=["taɪt", "ˈtaɪ.kɪ", "aɪ"]),
    "tones on vowels": SpellingCase(
        corpus=["m a˥˩ n", "m a³⁵", "t é"],
        words=["man˥˩", "man51", "ma˧˥", "m a n˥˩", "te\u0301"],
    ),
    "tones after syllables": SpellingCase(
        corpus=["m a n ˥˩", "m ai ˧ˀ˥", "t a u ˩̰", "z ˥˩", "t ə m aa ˥˩"],
        words=["man˥˩mai˧ˀ˥", "m a ⁵ ¹", "tau˩̰", "tz˥˩ ta", "təmaa˥˩", "m ta˥˩", "ma³⁵⁻⁵¹⁽⁴⁾"],
    ),
    "tones as segments": SpellingCase(corpus=["˥˩ m a n", "˧˥ m a"], words=["man˥˩ma˧˥", "m a ³⁵"]),
    "pitch accent": SpellingCase(corpus=["m a˥ i̯ t a m a", "t a t a ŋ"], words=["m a i ˥", "taŋ˥"]),
    "tones in an alphabet": SpellingCase(
        corpus=["sing1", "ng2", "sai2"],
        words=["sang2", "ng1sai1", "sai1 sing2", "s i ng1"],
        alphabet=["ng\tŋ", "s\ts", "a\ta", "i\ti", "1\t˥", "2\t˧˥"],
    ),
    "arpabet": SpellingCase(corpus=["B L IH1 K", "SH IY0"], words=["B L IH1 K", "B.L.IY0", "SH"]),
    "arpabet labels": SpellingCase(corpus=["K AE T", "S IY"], words=["H# KCL K AE TCL", "S_B IY_E SIL"]),
    "timit": SpellingCase(
        corpus=["k ae t", "ch ax", "th aen"],
        words=["h# kcl k ae tcl t pau h#", "tcl ch ax-h", "ae tcl th", "{B_TRANS} k aen"],
        alphabet="arpabet",
    ),
    "reconstructions": SpellingCase(corpus=["k r e ŋ ᵑɡ"], words=["*ᵑ ɡ e", "* k r e ŋ", "*kre", "/*reŋ/"]),
    "xsampa": SpellingCase(
        corpus=['"t_hi:.tS@r\\', "t_sa~n="],
        words=['"t_hi:', "tS@n=", 'tS " i: r\\', "/t_sa~/"],
        alphabet="xsampa",
    ),
    "disc": SpellingCase(corpus=["'b{n-dI_", "k#t+2"], words=["'d{-b#", "+2_", "k # t"], alphabet="disc"),
    "custom alphabet": SpellingCase(
        corpus=["chaxi", "ca"],
        words=["hixa", "cachi"],
        alphabet=["ch\ttʃ", "c\tk", "x\tk s", "s\ts", "h\t∅", "a\ta", "i\ti"],
    ),
}


@pytest.mark.parametrize("case", SPELLING_CASES.values(), ids=SPELLING_CASES.keys())
def test_alternative_spellings_are_read_as_the_score_command_reads_them(open_report, case):
    _, chart = read_corpus(case.corpus, None, CorpusReadOptions(alphabet=case.alphabet))
    grammar = build_unigram_grammar(chart)
    # The report infers the conventions of each word separately, so each is scored as a list of one.
    expected = [fstphon.score(grammar, {"word": [word]})["log_prob"][0] for word in case.words]

    page = open_report(grammar)
    assert [card.get("log_prob") for card in score_in_browser(page, case.words)] == approximate(expected)

    sampled_words = page.locator(".sampled-words button").all_text_contents()
    assert_scores_match(page, grammar, sampled_words)


@pytest.mark.slow
def test_english_ipa_and_unmarked_words_are_scored_as_the_score_command_scores_them(open_report):
    words = [*notations.ENGLISH_READINGS, "bnɪk", "bʌtɪkɹeɪt", "B L IH0 K", "b l ɪ k", "K IH T AH0 L IY"]
    english_grammar = fstphon.load(GRAMMARS_DIRECTORY / "english_words.json")
    for grammar in (english_grammar, notations.fit_arpabet_alphabet_grammar()):
        page = open_report(grammar)
        assert_scores_match(page, grammar, words)

        fill_scorer_input(page, "blɪk\nˈbat\nˈblɪk\nblɪk bnɪk")
        unmarked, unreadable, converted, phrase = page.locator(".card").all_text_contents()
        assert "“blɪk” lacks stress marks, and gets the most probable" in unmarked
        assert "Write æ or ɑ" in unreadable
        assert "reading of “ˈblɪk”" in converted
        assert "own line" in phrase


@pytest.mark.parametrize("is_tied", [False, True])
def test_stress_is_assigned_as_the_score_command_assigns_it(open_report, is_tied):
    grammar = notations.build_stress_grammar(seed=0)
    if is_tied:
        entries = tuple(replace(entry, weight=0.1) for entry in grammar.entries)
        grammar = replace(grammar, entries=entries, background=Background(), residual=None)
    assert_scores_match(open_report(grammar), grammar, notations.make_unmarked_words(seed=0))


@pytest.mark.parametrize("alphabet", ["ipa", "xsampa"])
def test_unstressed_ipa_is_scored_as_the_score_command_scores_it(open_report, alphabet):
    corpus = {"ipa": ["ʃ ˈa t a", "t ˈaɪ", "t ˈo"], "xsampa": ['S "a t a', 't "aI', 't "o']}[alphabet]
    columns = {"constraint": ["*##"], "tier": ["[+stress]"], "type": ["ban"]}
    grammar = fstphon.fit(corpus, constraints=columns, alphabet=alphabet, background="segments")
    page = open_report(grammar)
    for words in (["ʃa", "tata", "taɪʃ", "to"], ["ʃa", "ˈʃata", "to"]):
        assert_scores_match(page, grammar, words)


def test_every_tone_notation_is_read_as_the_score_command_reads_it(open_report):
    words_by_notation, expected_words = make_tone_words()
    grammar = build_unigram_grammar(read_corpus(expected_words, None)[1])
    page = open_report(grammar)
    for words in words_by_notation.values():
        assert_scores_match(page, grammar, words)


def test_optional_sounds_are_expanded_as_the_score_command_expands_them(open_report):
    _, chart = read_corpus(["s o n ə l", "m mʲ a"], None)
    grammar = build_unigram_grammar(chart)
    page = open_report(grammar)
    for word in ["(ə)son(ə)l", "/so(n)(n)/", "s o n ( ə ) l", "a m ⁽ʲ ⁾ a"]:
        assert_scores_match(page, grammar, [word])


@pytest.mark.slow
@needs_shared_data
def test_wikipron_words_are_read_as_the_score_command_reads_them(open_report):
    paths = sorted((SHARED_DATA_DIRECTORY / "wikipron").glob("*.tsv"))
    assert paths
    for path in paths:
        word_list, chart = read_corpus(path, None, CorpusReadOptions(skip_unknown=True))
        grammar = build_unigram_grammar(chart)
        page = open_report(grammar)

        spaced_words = list(word_list.words)
        unspaced_words = [normalize("NFD", word).replace(" ", "") for word in spaced_words if " " in word]
        for words in (spaced_words, unspaced_words):
            segmentation = read_words({"word": words}, chart).get_segmentation(chart)
            readable_words = list(compress(words, segmentation.keep_mask))
            expected_scores = fstphon.score(grammar, {"word": readable_words})["background"]

            cards = list(compress(score_in_browser(page, words), segmentation.keep_mask))
            assert [card["word"] for card in cards] == segmentation.corpus.format_words(), path.name
            assert [card["background"] for card in cards] == approximate(expected_scores)


def test_segments_may_contain_characters_that_a_regex_escapes(open_report):
    segments = ("a", "t&", "a~", "t-s", "r\\", "p*")
    chart = FeatureChart(segments, ("f",), tuple("+-+-+-"))
    grammar = build_unigram_grammar(chart)
    assert_scores_match(open_report(grammar), grammar, [f"a {segment} a" for segment in segments])


def test_the_keypad_adds_spaces_only_if_the_word_has_them_or_would_be_ambiguous(open_report):
    chart = FeatureChart(("t", "s", "ts", "a", "ʃ"), ("f",), tuple("+-+-+"))
    page = open_report(build_grammar(chart, "*[+f]"))

    for initial_text, segment, expected_text in [
        ("ta", "ʃ", "taʃ"),
        ("t a", "ʃ", "t a ʃ"),
        ("t a\nat", "s", "t a\na t s"),
    ]:
        fill_scorer_input(page, initial_text)
        page.locator(f".scorer .keypad [value={segment}]").click()
        assert page.locator(".scorer textarea").input_value() == expected_text
    assert page.locator(".card h3").all_text_contents() == ["t a", "a t s"]

    cards = score_in_browser(page, ["ta, ʃa", "a t"])
    assert [card["word"] for card in cards] == ["t a", "ʃ a", "a t"]


def test_a_card_explains_why_a_word_cannot_be_read_or_scored(open_report):
    chart = FeatureChart(("t", "s", "ts", "a"), ("f",), tuple("+-+-"))
    page = open_report(build_grammar(chart, "*[+f]"))
    fill_scorer_input(page, "\n".join(["tsa", "taq", "ta ta", "", "ts a\t7", "a" * 24]))

    ambiguous, unknown_segment, phrase, spreadsheet_row, too_long = page.locator(".card").all_text_contents()
    assert "“ts a” or “t s a”" in ambiguous
    assert "“q”" in unknown_segment
    assert "own line" in phrase
    assert "harmony-1.000" in spreadsheet_row
    # The longest training word has 3 segments, and `LOG_Z_LENGTH_MARGIN` is 20.
    assert "up to 23 segments" in too_long
    assert "log_prob" not in too_long


def test_a_card_shows_only_its_percentile_until_the_scores_are_expanded(open_report):
    page = open_report(GRAMMARS_DIRECTORY / "hebrew.json")
    fill_scorer_input(page, "k t b")

    assert page.locator(".card dt:visible").all_text_contents() == ["percentile"]
    assert "of real words of about its length" in page.locator(".card header").text_content()
    page.locator(".card summary").click()
    assert "log_prob" in page.locator(".card dt:visible").all_text_contents()


def test_a_constraint_list_without_weights_gives_violations_but_no_scores(open_report):
    page = open_report(["*[+voice]#"], features=factories.SMALL_CHART)
    fill_scorer_input(page, "ab")
    assert page.locator(".card mark").all_text_contents() == ["b", "#"]
    assert page.locator(".card dt").count() == 0

"""Tests of approximate matching: coverage, counterparts, and how the results are summarized."""

import html
import re
import sys
from dataclasses import replace

import numpy as np
import pytest

import fstphon
from fstphon.analysis.similarity import correlate_columns, find_recurring_constraints, generate_probes
from fstphon.formats.words import read_corpus
from fstphon.phonology.corpus import Corpus
from tests.support.factories import SMALL_CHART
from tests.support.paths import (
    CASES_DIRECTORY,
    GRAMMARS_DIRECTORY,
    HARMONY_FILES,
    HEBREW_FILES,
    SHARED_DATA_DIRECTORY,
    needs_shared_data,
)

WORD_COUNTS = {"p a t a": 30, "t i t i": 20, "t a b a": 9, "p a t i": 2, "t a t": 4}
VOWEL_TIER = "[+syllabic]"
BACKNESS_HARMONY = ("*[αback][-αback]", VOWEL_TIER)
HIATUS = "*[+syllabic][+syllabic]"


def match_constraint(constraint, other_constraints, files=HEBREW_FILES):
    """Return the row of `only_a` for one constraint that is compared with a list."""
    corpus_path, chart_path = files
    tables = fstphon.compare([constraint], other_constraints, features=chart_path, corpus=corpus_path)
    (row,) = tables["only_a"]
    return row


def simulate_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "24")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)


def collapse_whitespace(text):
    return " ".join(text.split())


def test_column_correlations_equal_pearson_correlations():
    table_a, table_b = np.random.default_rng(0).poisson(1, (2, 500, 3)).astype(np.uint8)
    expected = np.corrcoef(table_a.T, table_b.T)[:3, 3:]
    constant_column = np.ones((500, 1))

    assert correlate_columns(table_a, table_b) == pytest.approx(expected, abs=1e-6)
    assert not correlate_columns(table_a, constant_column).any()


def test_probes_keep_most_segments_and_include_every_segment():
    probes = generate_probes(Corpus.from_words(SMALL_CHART, [("p", "a")]))
    initial_proportions = np.bincount(probes.symbols[::2], minlength=5) / len(probes)

    # p stays with probability 0.7. A substitute is p or a with probability 0.486 each, and else smoothed.
    assert initial_proportions == pytest.approx([0.846, 0.003, 0.003, 0.146, 0.003], abs=0.006)
    assert initial_proportions.all()


def test_a_constraint_recurs_if_another_grammar_has_a_near_equivalent():
    first = fstphon.fit(
        *HEBREW_FILES, constraints=["*[+labial][+labial]", "*#[]_iα_i", "*[+strident]#", "*{θ}{θ}{θ}"]
    )
    similar = fstphon.fit(*HEBREW_FILES, constraints=["*{θ}{θ}{θ}", "*[+labial]_i[+labial]_j", "*#[]_iα_i"])
    unrelated = fstphon.fit(*HEBREW_FILES, constraints=["*[+labial]", "*#[+strident]"])
    empty = replace(first, entries=())
    word_list, chart = read_corpus(*HEBREW_FILES)

    recurring = find_recurring_constraints(
        [first, similar, unrelated, empty], word_list.build_training_corpus(chart)
    )

    assert [(constraint.text, len(weights)) for constraint, weights in recurring] == [
        ("*[+labial][+labial]", 2),
        ("*#[]_iα_i", 2),
        ("*[+strident]#", 1),
        ("*{θ}{θ}{θ}", 2),
        ("*[+labial]", 1),
        ("*#[+strident]", 1),
    ]
    _, labial_weights = recurring[0]
    assert labial_weights == [first.weights[0], similar.weights[1]]


@pytest.mark.parametrize(
    ("constraint", "other_constraint", "expected_status", "expected_relation"),
    [
        ("*[+labial][+labial]", "*[+labial]", "yes", "more specific"),
        ("*{θ}{θ}{θ}", "*{θ}{θ}", "yes", "more specific"),  # no probe violates it
        ("*[+labial][+labial]", "*{m}{v}", "partly", "more general"),
        ("*[+labial][+labial]", "*{θ w}{w}#", "no", "unmatched"),
        ("*[+labial][+labial]", "*[+dorsal][+dorsal]", "no", "unmatched"),
        ("*{m}{v}", "*[]_i[]_j", "partly", "more specific"),  # nearly every word violates the second
    ],
)
def test_inclusion_always_makes_a_counterpart(
    constraint, other_constraint, expected_status, expected_relation
):
    row = match_constraint(constraint, [other_constraint])

    assert row["found"] == expected_status
    assert row["relation"] == expected_relation
    assert row["counterpart"] == ("" if expected_status == "no" else other_constraint)


def test_harmony_does_not_match_hiatus():
    assert match_constraint(BACKNESS_HARMONY, [HIATUS], HARMONY_FILES)["found"] == "no"
    assert match_constraint(HIATUS, [BACKNESS_HARMONY], HARMONY_FILES)["found"] == "no"


def test_a_counterpart_is_reported_with_its_tier():
    row = match_constraint(BACKNESS_HARMONY, [HIATUS, ("*[+back][-back]", VOWEL_TIER)], HARMONY_FILES)

    assert row["found"] == "partly"
    assert row["counterpart_tier"] == VOWEL_TIER
    assert row["counterpart"] == "*[+back][-back] on [+syllabic]"


def test_a_coda_constraint_covers_a_word_final_constraint():
    row = match_constraint("*[-syllabic,+voice]#", ["*[-syllabic,+voice,+coda]", HIATUS], HARMONY_FILES)

    assert row["found"] == "yes"
    assert row["relation"] == "overlapping"  # not an inclusion, since a word with no vowel has no coda
    assert row["counterpart"] == "*[-syllabic,+voice,+coda]"


def test_several_constraints_can_jointly_cover_one():
    tables = fstphon.compare(["*{p b t}#"], ["*{p}#", "*{b}#", "*{a}{i}"], features=SMALL_CHART, lengths=3)
    (row,) = tables["only_a"]

    assert row["found"] == "partly"
    assert row["relation"] == "similar together"
    assert sorted(row["counterpart"].split(" + ")) == ["*{b}#", "*{p}#"]
    assert row["covered"] == pytest.approx(2 / 3, abs=0.02)


def test_a_constraint_that_the_background_can_express_is_not_reported_missing():
    grammar = fstphon.fit(*HEBREW_FILES, constraints=["*#[]_iα_i"])
    tables = fstphon.compare([("*{θ}", 5), ("*{k}{k}#", 1)], grammar)

    assert tables["only_a"]["relation"].tolist() == ["left to the background", "unmatched"]
    expected_ending = "leaves 1 to its background, and lacks 1: “Words tend not to end in k followed by k.”"
    assert tables.summary_lines[2].endswith(expected_ending)


@needs_shared_data
@pytest.mark.slow
def test_a_learned_grammar_of_turkish_has_devoicing_and_harmony():
    directory = SHARED_DATA_DIRECTORY / "turkish"
    files = (directory / "train.txt", directory / "features.tsv")
    theory = fstphon.fit(*files, constraints=CASES_DIRECTORY / "turkish_theory.txt")

    grammar = fstphon.learn(*files)

    tables = fstphon.compare(theory, grammar)

    # Thirty loanwords end in g, a fifth of what chance expects. So that case must be left out of the ban.
    words = ["k i t a b", "k a n a d", "a d͡ʒ", "k i t a p", "k a t a l o g"]
    assert grammar.score(words)["well_formed"].tolist() == [False, False, False, True, True]
    rows_by_constraint = {row["constraint"]: row for row in tables["only_a"]}
    devoicing = "*[-sonorant,-continuant,+voice]#"
    assert rows_by_constraint[devoicing]["relation"] == "more general"
    harmony = "*[αback][-αback]"
    if harmony not in tables["shared"]["constraint_a"]:
        assert rows_by_constraint[harmony]["found"] == "yes"
    for constraint in rows_by_constraint.keys() & {harmony, devoicing}:
        assert HIATUS not in rows_by_constraint[constraint]["counterpart"]
    assert "grammar 2 fits better than grammar 1" in tables.summary_lines[-1]


def test_the_summary_counts_constraints_and_rows_are_ranked_by_importance(hebrew, hebrew_without_identity):
    tables = fstphon.compare(hebrew, hebrew_without_identity)
    (summary,) = tables["summary"]
    shared_numbers = tables["shared"]["number_a"]

    assert list(tables["summary"].columns)[:5] == ["a", "b", "shared", "only_a", "only_b"]
    assert summary["shared"] == len(shared_numbers)
    assert summary["only_a"] == summary["only_b"] == 50 - len(shared_numbers)

    expected_rows = [
        row for row in fstphon.show(hebrew, sort="importance") if row["number"] not in shared_numbers
    ]
    assert tables["only_a"]["number"].tolist() == [row["number"] for row in expected_rows]
    assert tables["only_a"]["importance"] == pytest.approx([row["importance"] for row in expected_rows])


def test_examples_are_marked_as_attested_or_invented():
    tables = fstphon.compare(
        ["*{i}#", "*{b}{i}"], ["*#{p}"], features=SMALL_CHART, corpus=WORD_COUNTS, counts="tokens"
    )
    rows_by_constraint = {row["constraint"]: row for row in tables["only_a"]}

    violated_in_corpus = rows_by_constraint["*{i}#"]
    assert violated_in_corpus["attested"] is True
    assert violated_in_corpus["example"] in ("t i t i", "p a t i")

    unviolated_in_corpus = rows_by_constraint["*{b}{i}"]
    assert unviolated_in_corpus["attested"] is False
    assert "b i" in unviolated_in_corpus["example"]


def test_grammars_with_no_constraints_can_be_compared():
    grammar = fstphon.fit(WORD_COUNTS, SMALL_CHART, constraints=["*{b}"], background="none")
    empty_grammar = replace(grammar, entries=())

    tables = fstphon.compare(empty_grammar, grammar, empty_grammar, corpus=WORD_COUNTS)

    counts = [(row["shared"], row["only_a"], row["only_b"]) for row in tables["summary"]]
    assert counts == [(0, 0, 1), (0, 0, 0), (0, 1, 0)]
    assert tables["nested"]["df"].tolist() == [1, 1]
    assert len(tables["recurring"]) == 0


def test_the_summary_fits_one_screen_and_is_the_same_in_every_front_end(cli, monkeypatch):
    corpus_path, chart_path = HEBREW_FILES
    list_paths = (
        GRAMMARS_DIRECTORY / "berent_2012_table2.txt",
        GRAMMARS_DIRECTORY / "berent_2012_table3.txt",
    )
    arguments = ("compare", *list_paths, "--features", chart_path, "--corpus", corpus_path)
    summary_lines = list(fstphon.compare(*list_paths, features=chart_path, corpus=corpus_path).summary_lines)

    piped_result = cli(*arguments)
    assert piped_result.out.startswith("grammar_a\tgrammar_b\trelation\tdegree\ttier_a\t")
    assert all(line in piped_result.err for line in summary_lines)

    simulate_terminal(monkeypatch)
    terminal_output = cli(*arguments).out
    assert len(terminal_output.splitlines()) < 24
    assert "--table shared" in terminal_output
    assert collapse_whitespace(terminal_output).startswith(" ".join(summary_lines))

    report_html = fstphon.report(*list_paths, features=chart_path, corpus=corpus_path)
    paragraphs = re.findall('<p class="summary-line">(.*?)</p>', report_html, re.DOTALL)
    assert [
        html.unescape(re.sub("<[^>]*>", "", paragraph)).strip() for paragraph in paragraphs
    ] == summary_lines


def test_a_relation_reads_from_the_constraint_to_its_counterpart(cli, monkeypatch, write):
    narrow_path = write("a.txt", "*[+labial][+labial]\n")
    broad_path = write("b.txt", "*[+labial]\n")
    simulate_terminal(monkeypatch)

    arguments = ("compare", narrow_path, broad_path, "--features", HEBREW_FILES[1], "--lengths", 3)

    output_a = collapse_whitespace(cli(*arguments, "--table", "only_a").out)
    assert (
        "Words tend to avoid two labials in a row. yes the other has: Words tend to avoid a labial."
        in output_a
    )
    assert "counterpart: narrower than *[+labial] " in output_a
    assert "counterpart: broader than *[+labial][+labial] " in collapse_whitespace(
        cli(*arguments, "--table", "only_b").out
    )

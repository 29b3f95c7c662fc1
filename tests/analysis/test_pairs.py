"""Tests of `pairs`: its counts and O/E, and their display in a terminal, a heat map and LaTeX."""

import subprocess
import sys
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from matplotlib.figure import Figure

import fstphon
from fstphon.core.errors import FstphonError
from tests.support.browser import require_executable
from tests.support.factories import SMALL_CHART
from tests.support.paths import CORPORA_DIRECTORY, HARMONY_FILES, HEBREW_FILES

WORDS = ["p a t a", "t i t i b", "t a b i", "p a t i", "t a t", "b b a a"]


def index_by_pair(table, column):
    return {(row["first"], row["second"]): row[column] for row in table}


def list_tier_pairs(word, tier_members):
    return list(pairwise(segment for segment in word.split() if segment in tier_members))


@pytest.mark.parametrize(("tier", "members"), [("", "pbtai"), ("[+syllabic]", "ai"), ("{p t}", "pt")])
def test_observed_and_expected_counts_match_direct_counting(tier, members):
    pairs = [pair for word in WORDS for pair in list_tier_pairs(word, members)]
    pair_counts = Counter(pairs)
    first_counts = Counter(first for first, _ in pairs)
    second_counts = Counter(second for _, second in pairs)

    table = fstphon.pairs(WORDS, SMALL_CHART, tier=tier)
    assert list(table.columns) == ["first", "second", "observed", "expected", "oe"]
    assert index_by_pair(table, "observed") == {
        pair: pair_counts[pair] for pair in product(members, repeat=2)
    }
    for row in table:
        expected = first_counts[row["first"]] * second_counts[row["second"]] / len(pairs)
        assert row["expected"] == pytest.approx(expected)
        assert row["oe"] == pytest.approx(row["observed"] / expected if expected else np.nan, nan_ok=True)


@pytest.mark.parametrize("column", ["observed", "expected"])
def test_class_counts_are_sums_of_segment_counts(column):
    members_by_class = {"[+labial]": "pb", "{t a}": "ta", "b": "b"}
    segment_counts = index_by_pair(fstphon.pairs(WORDS, SMALL_CHART), column)
    table = fstphon.pairs(WORDS, SMALL_CHART, classes=" ".join(members_by_class))
    assert table["second"][:3].tolist() == list(members_by_class)
    for row in table:
        segment_pairs = product(members_by_class[row["first"]], members_by_class[row["second"]])
        assert row[column] == pytest.approx(sum(segment_counts[pair] for pair in segment_pairs))


def test_oe_is_one_for_independent_segments():
    random = np.random.default_rng(0)
    words = random.choice(SMALL_CHART.segments, (20_000, 4), p=[0.1, 0.1, 0.2, 0.3, 0.3])
    word_counts = Counter(" ".join(word) for word in words)
    assert fstphon.pairs(word_counts, SMALL_CHART, counts="tokens")["oe"] == pytest.approx(1, abs=0.15)


def test_oe_reveals_backness_harmony():
    table = fstphon.pairs(*HARMONY_FILES, tier="[+syllabic]", classes="[+back][-back]")
    back_back, back_front, front_back, front_front = table["oe"]
    assert min(back_back, front_front) > 1.5
    assert max(back_front, front_back) < 0.3


def test_predicted_counts_match_enumeration():
    grammar = fstphon.learn(
        WORDS, SMALL_CHART, start=["*[+labial,+coda]"], max_constraints=1, residual=True, quiet=True
    )
    test_words = ["p a t", "t i b", "b a t i"]
    expected = Counter()
    for length, word_count in Counter(len(word.split()) for word in test_words).items():
        strings = [" ".join(string) for string in product(SMALL_CHART.segments, repeat=length)]
        for string, log_prob in zip(strings, fstphon.score(grammar, strings)["log_prob_given_length"]):
            for pair in list_tier_pairs(string, "pbt"):
                expected[pair] += word_count * np.exp(log_prob)

    table = fstphon.pairs(test_words, tier="[-syllabic]", grammar=grammar)
    assert index_by_pair(table, "predicted") == pytest.approx(dict(expected))


def test_ocp_reports_the_same_oe_and_expected_counts():
    pair_table = fstphon.pairs(*HEBREW_FILES)
    ocp_table = fstphon.ocp(*HEBREW_FILES, theory="fpb-similarity")["pairs"]
    assert index_by_pair(ocp_table, "oe") == pytest.approx(index_by_pair(pair_table, "oe"), nan_ok=True)
    assert index_by_pair(ocp_table, "chance") == pytest.approx(index_by_pair(pair_table, "expected"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tier": "[+coda]"}, "without syllables"),
        ({"tier": "{p}"}, "no word has two"),
        ({"classes": "[+vioce]"}, "no feature 'vioce'"),
        ({"plot": "map.doc"}, "must end in"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(FstphonError, match=message):
        fstphon.pairs(WORDS, SMALL_CHART, **options)


def test_terminal_output_is_a_matrix(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    lines = cli("pairs", HARMONY_FILES[0], "--tier", "[+syllabic]", "--classes", "a i").out.splitlines()

    # The header is followed by two lines for "a" and two for "i", whose pairs are the table's last two rows.
    table = fstphon.pairs(HARMONY_FILES[0], tier="[+syllabic]", classes="a i")
    assert lines[0].split() == ["a", "i"]
    assert lines[3].split() == ["i", "O", *(f"{count:.0f}" for count in table["observed"][2:])]
    assert lines[4].split() == ["i", "O/E", *(f"{oe:.2f}" for oe in table["oe"][2:])]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corpus", "classes"),
    [
        ("english_onsets/onsets.txt", ""),
        ("english_words/words.txt", ""),
        ("hebrew/roots.txt", "[+sonorant,+coronal] m"),
    ],
)
def test_heat_map_labels_do_not_overlap(corpus, classes, tmp_path, monkeypatch):
    figures = []
    original_savefig = Figure.savefig

    def record_figure(figure, *args, **kwargs):
        figures.append(figure)
        original_savefig(figure, *args, **kwargs)

    monkeypatch.setattr(Figure, "savefig", record_figure)
    corpus_path = CORPORA_DIRECTORY / corpus
    fstphon.pairs(
        corpus_path, corpus_path.with_name("features.tsv"), classes=classes, plot=tmp_path / "map.png"
    )

    figures[0].draw_without_rendering()
    axes = figures[0].axes[0]
    for labels in (axes.get_xticklabels(), axes.get_yticklabels()):
        assert len(labels) > 1
        boxes = [label.get_window_extent() for label in labels]
        assert not any(box.overlaps(next_box) for box, next_box in pairwise(boxes))


@pytest.mark.slow
def test_latex_tables_fit_the_page_width(tmp_path):
    onset_directory = CORPORA_DIRECTORY / "english_onsets"
    first_constraints = ["*[+labial,+continuant][+sonorant,+coronal]#", "*#[]_iα_i"]
    second_constraints = ["*[+labial][+sonorant,+coronal]"]
    comparison = fstphon.compare(first_constraints, second_constraints, features=HEBREW_FILES[1], lengths=3)
    tables = {
        "segments": fstphon.pairs(onset_directory / "onsets.txt", onset_directory / "features.tsv"),
        "classes": fstphon.pairs(*HARMONY_FILES, classes="[+back] [-back] {a i}"),
        "comparison": comparison["only_a"],
    }
    for name, table in tables.items():
        fstphon.save(table, tmp_path / f"{name}.tex")
    inputs = "".join(rf"\input{{{name}}}" for name in tables)
    document = rf"\documentclass{{article}}\usepackage{{graphicx}}\begin{{document}}{inputs}\end{{document}}"
    (tmp_path / "page.tex").write_text(document)

    command = [require_executable("pdflatex"), "-halt-on-error", "page"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, input=b"")
    assert process.returncode == 0, process.stdout
    assert b"Overfull" not in process.stdout, process.stdout

"""Test that no row, column or digit of an input is dropped or changed without a warning or an error."""

import io
import sys

import numpy as np
import openpyxl
import pytest

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.formats.charts import read_chart
from fstphon.formats.grammars.constraints import read_constraint_list
from fstphon.formats.pairs import convert_pairs_to_words
from fstphon.formats.read_options import ReadOptions
from fstphon.formats.sheet import read_sheet
from fstphon.formats.sheet.packed import PackedColumn
from fstphon.formats.words import read_corpus, read_words
from tests.formats.helpers import get_word_counts
from tests.support.paths import HEBREW_FILES

CHART_TEXT = "\tsyllabic\tlabial\thigh\np\t-\t+\t0\nt\t-\t-\t0\na\t+\t0\t-\ni\t+\t0\t+\n"
CHART = read_chart(CHART_TEXT.splitlines())


def read_word_counts(source):
    return get_word_counts(read_words(source, CHART).build_training_corpus(CHART, "tokens"))


def build_workbook(*rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    # A formatted empty cell must not be mistaken for a formula with no saved value.
    workbook.active["D1"].number_format = "0.0"
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def name_workbook_parameter(value):
    """Return a stable test ID for a workbook, whose bytes include a timestamp."""
    return "workbook" if isinstance(value, bytes) and value.startswith(b"PK") else None


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('word\tgloss\np a\tdog\nt a\t"\na\tcat\np i\t"\n', {"p a": 1, "t a": 1, "a": 1, "p i": 1}),
        ('word\tgloss\np a\t"dog\nt a\tcat\np i\t5"\n', {"p a": 1, "t a": 1, "p i": 1}),
        ('word\tgloss\tnote\tcount\np a\t"\t"\t5\n', {"p a": 5}),
        ('word,note,count\np a,"two\nlines",3\nt a,,4\n', {"p a": 3, "t a": 4}),
        ("word\tfrequency\np a\t1000\nt a\t1\n", {"p a": 1000, "t a": 1}),
        ("word\tfreq\tcount\np a\t9\t2\n", {"p a": 2}),
        ("word\tfrequency\np a\thigh\nt a\tlow\n", {"p a": 1, "t a": 1}),
        ("p a\t1.200\nt a\t2.5\n", {"p a": 1.2, "t a": 2.5}),
        ("p a\t1.200\nt a\t1.000.000\n", {"p a": 1200, "t a": 1e6}),
        (build_workbook(["p a", 1.125]), {"p a": 1.125}),
    ],
    ids=name_workbook_parameter,
)
def test_unambiguous_quotes_and_counts_are_read(content, expected, write):
    assert read_word_counts(write("words.txt", content)) == expected


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ('word,gloss\np a,dog\nt a,"\na,cat\np i,"\n', "line 3: a quotation mark .* line 5"),
        ('word,gloss\np a,"dog\nt a,cat"\n', "line 2: a quotation mark .* line 3"),
        ("p a\t5\nt a p\t25\nword\tcount\nt a\t3\n", "line 1: this looks like data.* line 3"),
        ("pa\ntap\nword\tcount\nta\t3\n", "line 1: this looks like data"),
        ("p a\nword\nt a\n", "line 1: this looks like data"),
        ("p a\t1.200\nt a p\t25\nt a\t12.500\n", "line 1: the count '1.200' is ambiguous"),
        ("word;count\np a;1,200\nt a p;25\n", "line 2: the count '1,200' is ambiguous"),
        (build_workbook(["p a", "1.200"]), "the count '1.200' is ambiguous"),
        ("p a,1,200\nt a p,25\n", "line 1: it has more cells than line 2"),
        ("word\tcount\np a\t25\nt a\t1\t200\n", "line 3: it has more cells than line 2"),
        ("p a\t40\nt a\t\t700\n", "line 2: .* a tab or comma seems doubled"),
        ("p a,1,200\nt a p,2,500\n", "line 1: the count could be 1 or '1,200'"),
        (build_workbook(["p a", "=2*3"], ["t a", 2]), "cell B1: the formula has no saved value"),
        ("pa\ntapa\npita ta\n", "line 3: 'pita ta' has a space"),
        ("p # t\n", "line 1: '#' is reserved"),
        ("ə a\np a\n".encode("utf-16-le"), "byte-order mark"),
    ],
    ids=name_workbook_parameter,
)
def test_ambiguous_word_list_is_rejected(content, expected_message, write):
    with pytest.raises(FstphonError, match=f"words.txt.*{expected_message}"):
        read_word_counts(write("words.txt", content))


def test_skipped_title_is_logged(write, caplog):
    assert read_word_counts(write("words.txt", "My words\nword\tcount\np a\t2\n")) == {"p a": 2}
    assert "line 1: skipped 'My words' as a title" in caplog.text


@pytest.mark.parametrize("frequencies", [["7", ""], ["0", "0"]])
def test_incomplete_or_zero_frequencies_in_a_test_list_are_not_counts(frequencies):
    word_list = read_words({"word": ["p a", "t a"], "frequency": frequencies}, CHART)
    assert list(word_list.get_counts(is_test_list=True)) == [1, 1]


def test_chart_with_a_vowel_named_like_the_boundary_is_rejected(write):
    with pytest.raises(FstphonError, match="line 6: '#' is reserved"):
        read_chart(write("chart.tsv", CHART_TEXT + "#\t+\t0\t-\n"))


def test_feature_with_yes_and_no_values_is_rejected_and_not_skipped_as_notes():
    with pytest.raises(FstphonError, match="'p' has the value 'yes'"):
        read_chart(["\tsyllabic\tlabial", "p\t-\tyes", "a\t+\tno"])


def test_unrecognized_column_of_a_constraint_table_is_logged(write, caplog):
    path = write("list.tsv", "constraint\tprojection\tgain\tcomment\n*[+high][-high]\t[+syllabic]\t3\t2\n")
    labels = [constraint.label for constraint in read_constraint_list(path, CHART).constraints]

    assert labels == ["*[+high][-high] on [+syllabic]"]
    assert "'comment' is not used" in caplog.text
    assert "'gain'" not in caplog.text  # `show` writes this column.


def test_constraint_above_the_header_is_rejected():
    with pytest.raises(FstphonError, match="item 1: this looks like data"):
        read_constraint_list(["*[+high]", "constraint", "*[-high]"], CHART)


def test_constraint_table_sets_the_prior_of_each_weight():
    lines = ["constraint\tmu\tsigma2", "*{p}\t2\t0.5", "*{t}\t\t3", "*{a}\t1"]
    entries = read_constraint_list(lines, CHART).entries
    assert [(entry.mu, entry.sigma2) for entry in entries] == [(2, 0.5), (0, 3), (1, None)]

    with pytest.raises(FstphonError, match="item 2: sigma2"):
        read_constraint_list(["constraint\tsigma2", "*{p}\t0"], CHART)


@pytest.mark.parametrize(
    ("column_name", "cell"), [("Tiers", "[+labial]"), ("level", "[+labial]"), ("weights", "2.5")]
)
def test_misnamed_column_of_a_constraint_table_is_rejected(write, column_name, cell):
    path = write("list.csv", f"Constraint,{column_name}\n*[]_i@_i,{cell}\n")
    with pytest.raises(FstphonError, match=f"is the column '{column_name}' the (tier|weight)"):
        fstphon.fit(*HEBREW_FILES, constraints=path)


def test_comma_in_a_comment_is_not_a_delimiter(write):
    path = write("list.txt", "# 1, 2; after Berent et al.\n*[+labial,-syllabic]#\n*{p}{t}\n")
    assert len(fstphon.fit(["p a"], CHART, constraints=path).entries) == 2


@pytest.mark.parametrize("line", ["#[+labial]", "# {p b}[+dorsal]\tdefault"])
def test_constraint_without_its_star_is_rejected_and_not_skipped_as_a_comment(write, line):
    path = write("list.txt", f"*[+dorsal]#\n{line}\n")
    with pytest.raises(FstphonError, match=r"line 2: was the star of \*#"):
        fstphon.fit(*HEBREW_FILES, constraints=path)


def test_comments_that_resemble_constraints_are_skipped(write):
    path = write("list.txt", "##\n# [Berent et al. 2012]\n#*[+labial]#\n*[+dorsal]#\n")
    assert len(fstphon.fit(*HEBREW_FILES, constraints=path).entries) == 1


def test_pair_table_uses_its_frequencies_and_rejects_extra_cells():
    sheet = read_sheet(["first\tsecond\tfrequency", "p\tt\t4"], "pairs")
    assert read_word_counts(convert_pairs_to_words(sheet)) == {"p t": 4}

    sheet = read_sheet(["first\tsecond\tcount", "p\tt\t1\t200"], "pairs")
    with pytest.raises(FstphonError, match="item 2: more cells"):
        convert_pairs_to_words(sheet)


def test_item_codes_and_negative_infinity_are_written_back_unchanged(tmp_path):
    grammar = fstphon.fit(["p a"], CHART, constraints=["*{p}"])
    lines = ["word\titem\tcode\tnote\trating", "p a\t1.1\t1.9\t-Inf\t3.50", "t a\t1.10\t1.10\t2\t4.25"]
    scores = fstphon.score(grammar, lines)

    fstphon.save(scores, tmp_path / "out.xlsx")
    _header, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    # Only the ratings become numbers: as numbers, 1.1 and 1.10 would be the same item.
    assert [row[1:5] for row in rows] == [("1.1", "1.9", "-Inf", 3.5), ("1.10", "1.10", "2", 4.25)]

    fstphon.save(scores, tmp_path / "out.csv")
    assert "p a,1.1,1.9,-Inf,3.50," in (tmp_path / "out.csv").read_text("utf-8")


@pytest.mark.parametrize("command", [["check"], ["fit", "--constraints", "list.txt", "-o", "out.json"]])
def test_standard_input_can_be_reparsed_when_the_comma_is_a_segment(command, cli, write, monkeypatch):
    write("list.txt", "*{a}\n")
    chart_path = write("chart.tsv", "\tf\na\t+\n,\t-\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a , a\na , a a\n")))
    assert cli(*command, "-", "--features", chart_path).status == 0


@pytest.mark.slow
def test_packed_columns_give_the_same_result_as_lists(write, monkeypatch):
    # The file spans several batches. It has blank lines, unknown segments (ʃ), and a column whose first
    # cell is in the second batch.
    rng = np.random.default_rng(0)
    lines = ["word\tcount\tnote"]
    expected_words = []
    expected_counts = []
    for index in range(60_000):
        word = " ".join(rng.choice(list("ptaiʃ"), rng.integers(1, 5)))
        count = index % 7 + 1
        lines.append(f"{word}\t{count}\tnöte" if index > 12_000 else f"{word}\t{count}")
        if index % 999 == 0:
            lines.append("")
        if "ʃ" not in word:
            expected_words.append(word)
            expected_counts.append(count)
    path = write("words.tsv", "\n".join(lines))

    read_options = ReadOptions(skip_unknown=True)
    unpacked_list = read_words(path, CHART, read_options)
    monkeypatch.setattr("fstphon.formats.sheet.text._PACKING_THRESHOLD_BYTES", 0)
    packed_list = read_words(path, CHART, read_options)

    assert isinstance(packed_list.words, PackedColumn)
    assert {name: list(cells) for name, cells in packed_list.columns.items()} == unpacked_list.columns
    assert list(packed_list.sheet.line_numbers) == list(unpacked_list.sheet.line_numbers)
    assert packed_list.to_corpus(CHART).format_words() == expected_words
    assert list(packed_list.select_valid_rows(CHART).get_counts()) == expected_counts


def test_violated_column_matches_the_violation_counts():
    grammar = fstphon.fit(*HEBREW_FILES, constraints=["*[+labial]", "*#[+voice]", "*[-sonorant][-sonorant]"])
    words = ["b b b b", "l", *HEBREW_FILES[0].read_text("utf-8").splitlines()[::9]]
    word_list, _ = read_corpus(words, grammar.chart)

    expected = []
    for violation_counts in grammar.count_violations(word_list.to_corpus(grammar.chart)).tolist():
        labels = []
        for constraint, count in zip(grammar.constraints, violation_counts):
            if count:
                labels.append(constraint.label if count == 1 else f"{constraint.label} ({count})")
        expected.append("; ".join(labels))

    scores = fstphon.score(grammar, words)
    assert scores.columns["violated"][5:20:3] == expected[5:20:3]  # The column is lazy, so test a slice.
    assert scores["violated"].tolist() == expected
    assert list(scores.to_pandas()["violated"]) == expected


@pytest.fixture(scope="module")
def arpabet_chart_with_x():
    words = ["B IH T", "P IH T", "B L IH K", "N IH T"]
    return fstphon.fit(words, constraints=["*[+labial]#"], alphabet="arpabet", extra_segments="x").chart


@pytest.mark.parametrize(
    ("word", "expected"), [("x P", "x p"), ("B IH x", "b ɪ x"), ("bɪx", "b ɪ x"), ("xɪt", "x ɪ t")]
)
def test_segment_without_an_arpabet_symbol_is_read_with_the_others(arpabet_chart_with_x, word, expected):
    corpus = read_words([word], arpabet_chart_with_x).to_corpus(arpabet_chart_with_x)
    assert corpus.format_words() == [expected]


def test_unspaced_mixture_of_arpabet_and_ipa_is_rejected(arpabet_chart_with_x):
    with pytest.raises(FstphonError, match="'xP' is neither"):
        read_words(["xP"], arpabet_chart_with_x).to_corpus(arpabet_chart_with_x)


@pytest.mark.parametrize("phrase_count", [1, 3])
def test_spaced_word_among_phrases_is_not_a_dictionary_entry(arpabet_chart_with_x, phrase_count):
    lines = ["B IH T"] + ["blɪk bnɪk"] * phrase_count
    assert list(read_words(lines, arpabet_chart_with_x).words) == lines

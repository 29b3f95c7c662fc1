"""Test that all the ways of saving a table give the same result, or an error that names the cause."""

import io
import unicodedata

import numpy as np
import openpyxl
import pandas
import pytest

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.formats.charts import read_chart
from fstphon.formats.grammars.constraints import read_constraint_list
from fstphon.formats.sheet.numbers import parse_numbers
from fstphon.formats.words import read_corpus, read_words
from fstphon.phonology.chart import FeatureChart
from tests.formats.helpers import get_word_counts

# These segments are easy to misread: as missing values, as numbers, or by changing their case or accents.
CHART = FeatureChart(
    ("p", "P", "tʃ", "NA", "nan", "1", "é", "q+", "@"),
    ("syllabic", "spread glottis", "TTCA.wide"),
    ("--0", "-+0", "--+", "-0-", "-00", "+-0", "+00", "-++", "+0-"),
)
CHART_ROWS = [["", *CHART.features], *([segment, *row] for segment, row in zip(CHART.segments, CHART.values))]
WORD_ROWS = [["word", "count"], ["p é", "2.5"], ["NA", "1"], ["nan", "3"], ["1", "4"], ["P @ tʃ q+", "1200"]]
WORD_COUNTS = {"p é": 2.5, "NA": 1, "nan": 3, "1": 4, "P @ tʃ q+": 1200}


def format_rows(rows, delimiter="\t", end="\n"):
    return "".join(delimiter.join(row) + end for row in rows)


def build_workbook(rows):
    """Return an .xlsx file in which numeric text is stored as numbers, as if it had been typed in."""
    workbook = openpyxl.Workbook()
    for row in rows:
        values = [float(cell) if cell.replace(".", "").isdigit() else cell or None for cell in row]
        workbook.active.append(values)
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def read_word_counts(source, features=CHART):
    word_list, chart = read_corpus(source, features)
    return get_word_counts(word_list.build_training_corpus(chart, "tokens"))


# Each variant converts rows to the contents of a file, without changing their meaning.
TABLE_VARIANTS = {
    "clean": format_rows,
    "crlf": lambda rows: format_rows(rows, end="\r\n"),
    "cr": lambda rows: format_rows(rows, end="\r"),
    "no final newline": lambda rows: format_rows(rows)[:-1],
    "blank lines": lambda rows: "\n" + format_rows(rows, end="\n\t\n\n"),
    "trailing tab": lambda rows: format_rows(rows, end="\t\n"),
    "padded cells": lambda rows: format_rows([[f" {cell} " for cell in row] for row in rows]),
    "commas": lambda rows: format_rows(rows, ","),
    "quoted": lambda rows: format_rows([[f'"{cell}"' for cell in row] for row in rows], ","),
    "semicolons": lambda rows: format_rows(rows, ";").replace("2.5", "2,5"),
    "byte-order mark": lambda rows: format_rows(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: format_rows(rows, end="\r\n").encode("utf-16"),
    "decomposed": lambda rows: unicodedata.normalize("NFD", format_rows(rows)),
    "title": lambda rows: "My data, second version\n\n" + format_rows(rows),
    "workbook": build_workbook,
    "workbook with a title, off column A": lambda rows: build_workbook(
        [["", "Title"], *(["", *row] for row in rows)]
    ),
}
CHART_VARIANTS = TABLE_VARIANTS | {
    "transposed": lambda rows: format_rows(zip(*rows)),
    "unicode minus": lambda rows: format_rows(rows).replace("\t-", "\t−"),
    "blank zeros": lambda rows: format_rows(rows).replace("\t0", "\t"),
    "blank zeros, trimmed": lambda rows: "\n".join(
        map(str.rstrip, format_rows(rows).replace("\t0", "\t").split("\n"))
    ),
    "stray cell": lambda rows: format_rows(rows).replace("tʃ\t-", "tʃ\t-\t"),
    "corner": lambda rows: "segment" + format_rows(rows),
    "no corner": lambda rows: format_rows(rows)[1:],
    "boundary row": lambda rows: format_rows([*rows, ["#", "0", "0", "0"]]),
    "boundary rows and column": lambda rows: format_rows(
        [[*rows[0], "wb"], ["<#", *"000+"], ["#>", *"000+"], *([*row, "-"] for row in rows[1:])]
    ),
}
WORD_LIST_VARIANTS = TABLE_VARIANTS | {
    "no header": lambda rows: format_rows(rows[1:]),
    "no header, commas": lambda rows: format_rows(rows[1:], ","),
    "header case": lambda rows: format_rows([["Word", "COUNT"], *rows[1:]]),
    "other columns": lambda rows: format_rows(
        [[f"n{i}", count, word, "x"] for i, (word, count) in enumerate(rows)]
    ),
    "spaces": lambda rows: format_rows(rows).replace("p é", " p \u00a0 é "),
    "repeated words": lambda rows: format_rows([*rows[1:-1], [rows[-1][0], "1199"], [rows[-1][0]]]),
    "boundaries": lambda rows: format_rows([[f"# {word} #", count] for word, count in rows[1:]]),
    "no spaces": lambda rows: format_rows(rows).replace(" ", ""),
    "thousands": lambda rows: format_rows(rows).replace("1200", "1,200"),
    "row numbers from R": lambda rows: format_rows(
        [rows[0], *([str(i), *row] for i, row in enumerate(rows[1:], 1))]
    ),
}


@pytest.mark.parametrize("variant", CHART_VARIANTS)
def test_chart_variants_give_the_same_chart(variant, write):
    path = write("chart.txt", CHART_VARIANTS[variant](CHART_ROWS))
    assert read_chart(path) == CHART
    assert read_chart(path, sample_words=list(WORD_COUNTS)) == CHART


@pytest.mark.parametrize("variant", WORD_LIST_VARIANTS)
def test_word_list_variants_give_the_same_counts(variant, write):
    path = write("words.txt", WORD_LIST_VARIANTS[variant](WORD_ROWS))
    assert read_word_counts(path) == WORD_COUNTS


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_constraint_list_variants_give_the_same_entries(variant, write):
    rows = [
        ["tier", "Constraint", "weight"],
        ["default", "*{é}[-syllabic]", "2.5"],
        ["[+syllabic]", "*#[]_iα_i", "1"],
    ]
    path = write("list.txt", TABLE_VARIANTS[variant](rows))
    entries = read_constraint_list(path, CHART).entries
    actual = [(entry.constraint.label, entry.weight) for entry in entries]
    assert actual == [("*{é}[-syllabic]", 2.5), ("*#[]_iα_i on [+syllabic]", 1)]


def test_python_data_gives_the_same_counts_as_files():
    word_frame = pandas.DataFrame({"word": list(WORD_COUNTS), "count": list(WORD_COUNTS.values())})
    chart_frame = pandas.DataFrame([list(row) for row in CHART.values], CHART.segments, CHART.features)
    segmented_rows = [(word.split(), count) for word, count in WORD_COUNTS.items()]
    for source in (WORD_COUNTS, word_frame, word_frame.to_dict("list"), segmented_rows):
        assert read_word_counts(source, chart_frame) == WORD_COUNTS


def test_series_unnamed_frames_and_segment_lists_are_word_lists():
    words = ["p é", "NA", "p é"]
    series = pandas.Series(words)
    segment_lists = [word.split() for word in words]
    for source in (series, series.value_counts(), series.str.split(), pandas.DataFrame(words), segment_lists):
        assert read_word_counts(source) == {"p é": 2, "NA": 1}


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        (pandas.DataFrame({"pP": ["pé"]}), "word_column: 'pP'"),
        (pandas.Series(["p é", None, "NA"]), "row 1: it has no word"),
        (7, "expected a path"),
    ],
)
def test_ambiguous_or_invalid_python_data_is_rejected(source, expected_message):
    with pytest.raises(FstphonError, match=expected_message):
        read_word_counts(source)


def test_cell_with_the_text_word_is_not_always_a_header():
    word_list = read_words(["p é\tword", "NA\tnonword", "1\t3"])
    assert word_list.columns == {"word": ["p é", "NA", "1"], "label": ["word", "nonword", "3"]}
    assert read_words(["bat", "word", "dog"]).words == ["bat", "word", "dog"]
    assert read_words(["bat\tword", "blick\tnonword", "dog\tword"]).words == ["bat", "blick", "dog"]


def test_punctuation_that_is_a_segment_is_not_a_delimiter(write):
    chart = FeatureChart(("a", ",", '"a'), ("f",), ("+", "-", "+"))
    path = write("words.txt", '"a , a\na , a\n')
    assert read_word_counts(path, chart) == {'"a , a': 1, "a , a": 1}


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("", "it is empty"),
        ("word\tcount\n", "header but no words"),
        ("p é\n\np g\n", r"line 3: the chart has no segment 'g' \(U\+0067\)"),
        ("p é\np ʧ\n", r"line 2: .*looks like 'tʃ'"),
        ("p é\npé\n", "line 2: the chart has no segment 'pé'"),
        ("p é\t3\nNA\tmany\n", "line 2: the count 'many' is not a number"),
        ("p é\t-1\n", "line 1: the count '-1'"),
        ("p é\t0\n", "every count is 0"),
        ("p é\t1,200\n", "could be 1200 or 1.2"),
        ("p é\t1,5\nNA\t2.5\n", "different decimal mark"),
        ("word,count\np é,2,5\n", "line 2: more cells than the header"),
        ("p é\n\t3\n", "line 2: it has no word"),
        ("p\np é\n".encode("cp1252"), "line 2: the encoding is not UTF-8"),
        (b"PK\x03\x04 not really", "not a readable .xlsx"),
        ("p " * 201, "201 segments and the limit is 200"),
    ],
)
def test_invalid_corpus_error_names_the_file_line_and_cause(content, expected_message, write):
    with pytest.raises(FstphonError, match=f"words.txt.*{expected_message}"):
        read_word_counts(write("words.txt", content))


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("\tf\tg\na\t+\t-\nb\t+\n", "line 3: 'b' has 1 values, but the header has 2"),
        ("\tf\tg\na\t+\nb\t+\n", "line 2: 'a' has 1 values"),
        ("\tf\na\t+\nb\t+\t-\n", "line 3: 'b' has 2 values"),
        ("\tf\tg\na\t+\t-\nb\t+\tx\n", "line 3: 'b' has the value 'x' for 'g'"),
        ("\tf\na\t+\na\t-\n", "line 3: the segment 'a' is listed twice"),
        ("\tf\tf\na\t+\t-\n", "the feature 'f' is listed 2 times"),
        ("p a t\nt a\n", "not a feature chart"),
        ("\tfeature\n" + "".join(f"s{i}\t+\n" for i in range(501)), "501 segments and the limit is 500"),
    ],
)
def test_invalid_chart_error_names_the_file_line_and_cause(content, expected_message, write):
    with pytest.raises(FstphonError, match=f"chart.tsv.*{expected_message}"):
        read_chart(write("chart.tsv", content))


def test_ratings_may_have_decimal_commas_missing_values_and_unicode_minus(write):
    word_list = read_words(write("ratings.csv", "word;rating\np é;3,125\nNA;NA\n1;−2\n"))
    ratings = parse_numbers(word_list.get_column("rating"), word_list.sheet, "rating")
    np.testing.assert_array_equal(ratings, [3.125, np.nan, -2.0])


def test_check_reports_all_problems_in_one_run(cli, write):
    chart_path = write("chart.tsv", "\tf\tg\na\t+\t+\nɡ\t-\t+\nk\t-\t+\nz\t0\t+\n")
    result = cli("check", write("w.txt", "a g\nk a\tx\ng x a\n"), "--features", chart_path)

    assert result.status == 2
    for subject, expected_detail in [
        ("unknown segment", "lines 1, 3: 'g' (U+0067), which looks like 'ɡ' (U+0261)"),
        ("unknown segment", "line 3: 'x'"),
        ("counts", "line 2"),
        ("identical rows", "ɡ k"),
        ("no class of its own", "has z"),
        ("unused segments", "ɡ z"),
        ("word lengths", "2: 2, 3: 1"),
        ("search size", "candidates"),
    ]:
        details = [row["detail"] for row in result.rows if row["subject"] == subject]
        assert expected_detail in "\n".join(details), subject
    assert "error" not in fstphon.check(["a k"], chart_path)["level"]

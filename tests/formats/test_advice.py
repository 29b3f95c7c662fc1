"""Provoke the readers' errors, follow the advice in each, and check the result."""

from typing import NamedTuple

import pytest

import fstphon
from fstphon import FstphonError
from fstphon.formats.read_options import CorpusReadOptions
from fstphon.formats.tableaux.reading import read_tableaux
from fstphon.formats.words import read_corpus
from tests.formats.helpers import get_word_counts

CHART = ["\tsyllabic\tlabial", "p\t-\t+", "t\t-\t-", "a\t+\t0"]
EXPECTED_COUNTS = {"p a": 3, "t a": 1}
EXPECTED_TYPES = {"p a": 1, "t a": 1}
TABLEAUX = "input,output,frequency,NoCoda,Max\npat,pat,3,1,0\npat,pa,1,0,1\n"


class Case(NamedTuple):
    """The arguments that fail, a pattern for the error, and the changes to the arguments that it advises."""

    arguments: dict
    message: str
    changes: dict
    expected: dict = EXPECTED_TYPES


def build_edit_case(words, message, edited_words, expected=EXPECTED_TYPES):
    return Case({"words": words}, message, {"words": edited_words}, expected)


# A string or bytes is the content of a file, and anything else is Python data.
WORD_LIST_CASES = [
    Case({"words": "word,count\np a,x\nt a,2\n"}, "give count_column='none'$", {"count_column": "none"}),
    Case({"words": "one\tpa\ntwo\tta\n"}, "if they are the words, word_column=2", {"word_column": 2}),
    build_edit_case(
        "pa\tTRUE\nta\tTRUE\naa\tFALSE\n", "label.*remove the rows labeled 'FALSE'", "pa\tTRUE\nta\tTRUE\n"
    ),
    build_edit_case(
        "word,status\np a,legal\nt a,legal\np t,illegal\n",
        "remove the rows labeled 'illegal'",
        "word,status\np a,legal\nt a,legal\n",
    ),
    build_edit_case(
        {"word": ["p a", "t a", "p t"], "grammatical": [1, 1, 0]},
        "item 3.*remove the rows labeled '0'",
        {"word": ["p a", "t a"], "grammatical": [1, 1]},
    ),
    build_edit_case(
        '{"pa": {"n": 1}, "ta": {"n": 1}}', "one object for each row", '[{"word": "p a"}, {"word": "t a"}]'
    ),
    build_edit_case('("pa" nil (((p a) 1)))\n', "Festival.*phones in one cell", "p a\nt a\n"),
    build_edit_case(
        {"pa": ["p", "a"], "a": ["a"]}, "pass a list of the values", [["p", "a"], ["a"]], {"p a": 1, "a": 1}
    ),
    build_edit_case(
        "p a\t3\nword\tcount\nt a\t1\n",
        "move the header to the top",
        "word\tcount\np a\t3\nt a\t1\n",
        EXPECTED_COUNTS,
    ),
    build_edit_case("p é\n".encode("latin-1"), "save it as UTF-8", "p é\n", {"p é": 1}),
    build_edit_case('word,note\np a,"\nt a,"\n', "remove the marks", "word,note\np a,\nt a,\n"),
    build_edit_case(
        "word,note\np a,x,y\nt a,z\n", "quote any that holds ','", 'word,note\np a,"x,y"\nt a,z\n'
    ),
    build_edit_case("p a\t1.200\n", "thousands with no separator", "p a\t1200\n", {"p a": 1200}),
    build_edit_case("p a\t1.200\n", "more than three decimals", "p a\t1.2000\n", {"p a": 1.2}),
    build_edit_case(
        "p a,1,200\nt a,1\n", "no thousands separator", "p a,1200\nt a,1\n", {"p a": 1200, "t a": 1}
    ),
    build_edit_case("p a\t3e10\nt a\t1e10\n", "scale them down", "p a\t3\nt a\t1\n", EXPECTED_COUNTS),
    build_edit_case("p a 37\nt a 19\n", "count after a tab", "p a\t37\nt a\t19\n", {"p a": 37, "t a": 19}),
    build_edit_case(["p a t a " * 60], "its own item", ["p a", "t a"] * 60, {"p a": 60, "t a": 60}),
    Case(
        {"words": "us,uk,n\npæ,pɑ,1\ntæ,tɑ,1\n"},
        "name it with word_column",
        {"word_column": "uk"},
        {"p ɑ": 1, "t ɑ": 1},
    ),
    Case({"words": "p a\tx\nt a\t2\n"}, "not counts, give count_column='none'", {"count_column": "none"}),
    Case(
        {"words": "word,n\np a,3\nt a,1\n", "count_column": 5},
        "number from 1 to 2",
        {"count_column": 2},
        EXPECTED_COUNTS,
    ),
    Case(
        {"words": "p a\nt a\n", "min_segment_count": 5}, "lower min_segment_count", {"min_segment_count": 1}
    ),
    Case({"words": "p a\nt a\nk a\n", "features": CHART}, "skip_unknown", {"skip_unknown": True}),
    Case(
        {"words": "Wort\npa\nta\n", "features": CHART},
        "line is a header.*word_column",
        {"word_column": "Wort"},
    ),
    Case(
        {"words": ["pa", "ta", "pa ta"], "features": CHART},
        "its own item",
        {"words": ["pa", "ta", "pa", "ta"]},
        {"p a": 2, "t a": 2},
    ),
    Case(
        {"words": "p a\nt a\n", "features": [*CHART, "k\t-\tx"]},
        "not needed, min_segment_count",
        {"min_segment_count": 1},
    ),
    Case(
        {"words": "p a\nt a\n", "features": [*CHART[:3], "a\t+\tx"]},
        r"use \+, - or 0\.$",
        {"features": CHART},
    ),
    Case(
        {"words": "p a\nt a\n", "features": CHART, "extra_segments": "k"},
        "add a row for it",
        {"features": [*CHART, "k\t-\t0"]},
    ),
]

TABLEAU_CASES = [
    (TABLEAUX + "Total,,4\n", "remove the row", TABLEAUX),
    (
        "input,output,n,NoCoda,Max,H\npat,pat,3,1,0,2\npat,pa,1,0,1,3\n",
        "otherwise predicted_harmony",
        "input,output,n,NoCoda,Max,predicted_harmony\npat,pat,3,1,0,2\npat,pa,1,0,1,3\n",
    ),
    (TABLEAUX.replace("frequency", "responses"), "Give that name to the column", TABLEAUX),
    ("input,output,NoCoda,Max\npat,pat,1,0\npat,pa,0,1\n", "or add one", TABLEAUX),
    (TABLEAUX.replace("3,1,0", "3,-1,0").replace("1,0,1", "1,0,-1"), "positive numbers", TABLEAUX),
    (TABLEAUX.replace("pat,3", "pat,0").replace("pa,1", "pa,0"), "they go in column 3", TABLEAUX),
    (
        "input,output,n,NoCoda,Max,source\npat,pat,3,1,0,book\npat,pa,1,0,1,tape\n",
        "call the column notes",
        "input,output,n,NoCoda,Max,notes\npat,pat,3,1,0,book\npat,pa,1,0,1,tape\n",
    ),
    (
        "input,output,n,tab.prob,NoCoda,Max\npat,pat,3,4,1,0\npat,pa,1,5,0,1\n",
        "give all its rows the same one",
        "input,output,n,tab.prob,NoCoda,Max\npat,pat,3,4,1,0\npat,pa,1,4,0,1\n",
    ),
]


@pytest.mark.parametrize("case", WORD_LIST_CASES, ids=lambda case: case.message)
def test_advice_on_word_lists_and_charts_works(write, case):
    def read_token_counts(words, features=None, **options):
        source = write("words.txt", words) if isinstance(words, str | bytes) else words
        word_list, chart = read_corpus(source, features, CorpusReadOptions(**options))
        return get_word_counts(word_list.build_training_corpus(chart, "tokens"))

    with pytest.raises(FstphonError, match=case.message) as error:
        read_token_counts(**case.arguments)
    if not isinstance(case.arguments["words"], str | bytes):
        assert "line" not in str(error.value)
    assert read_token_counts(**case.arguments | case.changes) == case.expected


@pytest.mark.parametrize(("content", "message", "edited_content"), TABLEAU_CASES)
def test_advice_on_tableaux_works(write, content, message, edited_content):
    with pytest.raises(FstphonError, match=message):
        read_tableaux(write("tableaux.csv", content))
    data = read_tableaux(write("tableaux.csv", edited_content))
    assert data.constraint_names == ["NoCoda", "Max"]
    assert data.frequencies.tolist() == [3, 1]
    assert data.violations.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("name", ["Harmony", "notes", "count"])
def test_asterisk_marks_any_name_as_a_constraint(write, name):
    data = read_tableaux(write("tableaux.csv", TABLEAUX.replace("Max", f"*{name}")))
    assert data.constraint_names == ["NoCoda", f"*{name}"]


@pytest.mark.parametrize(
    ("corpus", "constraints"),
    [
        ({"word": ["p a", "t a"], "count": [9e10, 1e10]}, ["*[+labial]"]),
        ({"input": ["p a", "p a"], "output": ["p a", "a"], "count": [9e10, 1e10]}, ["*[+labial]", "Max"]),
    ],
)
def test_advice_on_the_count_limit_works(corpus, constraints):
    with pytest.raises(FstphonError, match=r"add up to over.*counts='log'"):
        fstphon.fit(corpus, CHART, constraints=constraints, counts="tokens")
    grammar = fstphon.fit(corpus, CHART, constraints=constraints, counts="log")
    assert len(grammar.weights) == len(constraints)

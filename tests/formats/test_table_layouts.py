"""Tests that other layouts of tableaux, charts and word lists give the results of the plain layout."""

import json

import numpy as np
import pytest

import fstphon
from fstphon import FstphonError
from fstphon.formats.charts import read_chart
from fstphon.formats.tableaux.reading import read_tableaux
from fstphon.formats.words import read_corpus, read_words
from tests.formats.helpers import fit_dummy_grammar
from tests.support.paths import DATA_DIRECTORY

CASES_DIRECTORY = DATA_DIRECTORY / "cases"


def test_tableau_weights_scale_the_frequencies():
    constraints = fstphon.tableaux(CASES_DIRECTORY / "tableau_weights.txt", sigma2=1e6)["constraints"]
    assert list(constraints["constraint"]) == ["NoCoda", "Max"]
    no_coda_weight, max_weight = constraints["weight"]
    assert max_weight - no_coda_weight == pytest.approx(np.log(90 / 10), abs=1e-3)


@pytest.mark.parametrize(
    "content",
    [
        (CASES_DIRECTORY / "tableau_lexeme.txt").read_text("utf-8"),
        "Input,Output,NoCoda,Max,Frequency\npat,pat,1,0,3\npat,pa,0,1,1\n",
        "NoCoda,Max,frequency,output,input\n1,0,3,pat,pat\n0,1,1,pa,pat\n",
        "candidate,UR,count,NoCoda,Max\npat,pat,3,1,0\npa,pat,1,0,1\n",
        ",input,output,n,NoCoda,Max\n1,pat,pat,3,1,0\n2,pat,pa,1,0,1\n",
        "input,output,count,prob,NoCoda,Max,predicted,notes\npat,pat,3,.75,1,0,2,x\npat,pa,1,.25,0,1,3,\n",
        "input,output,obs.prob,NoCoda,Max,tab.prob\npat,pat,.75,1,0,4\n,pa,.25,0,1,\n",
    ],
)
def test_tableau_columns_are_found_by_name(write, content):
    data = read_tableaux(write("tableaux.txt", content))
    assert data.constraint_names == ["NoCoda", "Max"]
    assert list(data.forms["input"]) == ["pat", "pat"]
    assert list(data.forms["output"]) == ["pat", "pa"]
    assert data.frequencies.tolist() == [3, 1]
    assert data.violations.tolist() == [[1, 0], [0, 1]]


def test_skipped_and_constant_tableau_columns_are_named(write, caplog):
    read_tableaux(write("tableaux.txt", "input,output,n,id,size,Max\npat,pat,3,1,9,0\npat,pa,1,2,9,1\n"))
    assert "skipped column 4, 'id'" in caplog.text
    assert "'size' is the same for all candidates" in caplog.text
    assert "'Max'" not in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        (CASES_DIRECTORY / "question_chart.tsv").read_text("utf-8"),
        "syll,voice,back,segment\n-,-,0,p\n-,+,0,b\n+,0,-,i\n+,0,+,u\n",
        "syll,voice,back,\n-,-,,p\n-,+,,b\n+,,-,i\n+,,+,u\n",
        "syll,name,ipa,voice,back\n-,pea,p,-,0\n-,bee,b,+,0\n+,eye,i,0,-\n+,you,u,0,+\n",
        "p,b,i,u,feature\n-,-,+,+,syll\n-,+,0,0,voice\n0,0,-,+,back\n",
    ],
)
def test_chart_layouts_give_the_same_chart(write, content):
    chart = read_chart(write("chart.txt", content))
    assert chart.segments == ("p", "b", "i", "u")
    assert chart.features == ("syll", "voice", "back")
    assert chart.values == ("--0", "-+0", "+0-", "+0+")


@pytest.mark.parametrize(
    "content",
    [
        (CASES_DIRECTORY / "lexicon.jsonl").read_text("utf-8"),
        '{"word": "x", "sounds": [{"ipa": "/pata/"}, {"ipa": "/kimu/"}]}\n{"sounds": [{"ipa": "/sonel/"}]}',
        json.dumps([{"segments": list(word)} for word in ("pata", "kimu", "sonel")], indent=2),
        json.dumps({"words": [{"ipa": ["p a t a", "k i m u"]}, {"ipa": ["s o n e l"]}]}),
        json.dumps({"xx": [{"pata": "/pata/", "kimu": "/kimu/", "sonel": "/sonel/"}]}),
        json.dumps(["pata", "kimu", "sonel"]).encode("utf-16"),
    ],
)
def test_json_is_read_as_a_word_list(write, content):
    word_list, chart = read_corpus(write("lexicon.json", content), None)
    assert word_list.to_corpus(chart).format_words() == ["p a t a", "k i m u", "s o n e l"]


def test_invalid_json_is_located(write):
    with pytest.raises(FstphonError, match="line 2: invalid JSON"):
        read_words(write("lexicon.jsonl", '{"word": "pa"}\n{"word": pa}\n'))


def test_festival_lexicon_is_named():
    with pytest.raises(FstphonError, match="a Festival lexicon"):
        read_words(CASES_DIRECTORY / "lexicon.scm")


def test_ill_formed_labels_are_an_error_in_check_but_not_in_score():
    path = CASES_DIRECTORY / "labelled_strings.txt"
    errors = [row for row in fstphon.check(path) if row["level"] == "error"]
    assert len(errors) == 1
    assert "column 2 is a label" in str(errors[0]["detail"])
    assert len(fstphon.score(fit_dummy_grammar(["a b c d"]), path)) == 8


@pytest.mark.parametrize(
    ("content", "expected_words"),
    [
        ("word,is_loan\np a,TRUE\nt a,FALSE\n", ["p a", "t a"]),
        ("word,count,grammatical\np a,2,yes\nt a,0,no\n", ["p a"]),
        ("p a,1\nt a,0\n", ["p a"]),
    ],
)
def test_other_boolean_columns_and_zero_counts_are_accepted(write, content, expected_words):
    word_list, chart = read_corpus(write("words.csv", content), None)
    assert word_list.build_training_corpus(chart).format_words() == expected_words


def test_count_limit_does_not_apply_to_types():
    word_list, chart = read_corpus({"p a": 9e10, "t a": 5e10}, None)
    assert word_list.build_training_corpus(chart, "types").counts.tolist() == [1, 1]


def test_ill_formed_mappings_can_be_predicted_but_not_fitted():
    mappings = {"input": ["p a", "p a"], "output": ["p a", "a"]}
    labeled_mappings = mappings | {"grammatical": ["yes", "no"]}
    with pytest.raises(FstphonError, match="'grammatical' is a label"):
        fstphon.fit(labeled_mappings, constraints=["Max"])
    grammar = fstphon.fit(mappings, constraints=["Max"])
    assert len(fstphon.predict(grammar, labeled_mappings)) == len(fstphon.predict(grammar, mappings))

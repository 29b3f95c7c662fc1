"""Python data gives the results of the same words in a file, and results align with a pandas input."""

import csv
import io
from collections import Counter

import numpy as np
import pandas
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal

import fstphon
from fstphon import FstphonError
from fstphon.core.table import Table

UNEQUAL_WORDS = ["aː n", "b aː n", "t aː t ə", "n ə b"]
EQUAL_WORDS = ["aː n", "b aː", "t ə", "n ə"]
CONSTRAINTS = ["*[-syllabic]#", "*#[+syllabic]"]
IDS = ["w1", "w2", "w3", "w4"]


def split_words(words):
    return [word.split() for word in words]


CONVERTERS = {
    "list": list,
    "tuple": tuple,
    "generator": iter,
    "array": np.array,
    "pandas index": pandas.Index,
    "series": pandas.Series,
    "categorical series": lambda words: pandas.Series(words, dtype="category"),
    "series by id": lambda words: pandas.Series(words, IDS),
    "series of counts": lambda words: pandas.Series(1, words),
    "dict of counts": lambda words: dict.fromkeys(words, 1),
    "counter": Counter,
    "counter of tuples": lambda words: Counter(map(tuple, split_words(words))),
    "segment lists": split_words,
    "segment tuples": lambda words: (tuple(word.split()) for word in words),
    "segment arrays": lambda words: list(map(np.array, split_words(words))),
    "array of segments": lambda words: np.array(split_words(words), object),
    "series of lists": lambda words: pandas.Series(split_words(words), IDS),
    "series of arrays": lambda words: pandas.Series(list(map(np.array, split_words(words)))),
    "frame of segments": lambda words: pandas.Series(words).str.split(expand=True),
    "frame of segments by id": lambda words: pandas.Series(words, IDS).str.split(expand=True),
    "column of lists": lambda words: pandas.DataFrame({"word": split_words(words)}),
    "rows with counts": lambda words: [(word, 1) for word in words],
    "rows with text counts": lambda words: [(word, "1") for word in words],
    "rows with labels": lambda words: [(word, "nonce") for word in words],
    "rows with segment lists": lambda words: [(word.split(), 1) for word in words],
    "rows with a header": lambda words: [["word", "count"], *([word, 1] for word in words)],
    "records": lambda words: [{"id": "x", "word": word} for word in words],
    "dict of columns": lambda words: {"word": words, "count": np.ones(len(words))},
    "table": lambda words: Table({"word": words}),
    "frame": lambda words: pandas.DataFrame({"id": IDS, "word": words}),
    "frame by id": lambda words: pandas.DataFrame({"stimulus": words}, IDS),
    "frame by word": lambda words: pandas.DataFrame({"count": 1}, pandas.Index(words, name="word")),
}


def fit_grammar(words, **options):
    return fstphon.fit(words, constraints=CONSTRAINTS, background="none", **options)


@pytest.fixture(scope="module")
def grammar():
    return fit_grammar(UNEQUAL_WORDS)


def write_words(directory, words):
    path = directory / "words.txt"
    path.write_text("\n".join(words), "utf-8")
    return path


@pytest.mark.parametrize("words", [UNEQUAL_WORDS, EQUAL_WORDS], ids=["unequal", "equal"])
@pytest.mark.parametrize("form", CONVERTERS)
def test_every_form_gives_the_results_of_a_file(form, words, grammar, tmp_path):
    path = write_words(tmp_path, words)
    convert = CONVERTERS[form]
    expected_scores = fstphon.score(grammar, path)["log_prob"].tolist()
    assert fstphon.score(grammar, convert(words))["log_prob"].tolist() == expected_scores
    assert fit_grammar(convert(words)).weights == pytest.approx(fit_grammar(path).weights)
    nats = fstphon.evaluate(grammar, words=convert(words))["models"]["nats_per_word"]
    assert nats == pytest.approx([-np.mean(expected_scores)])


@pytest.mark.slow
def test_segment_lists_are_learned_as_words():
    expected = fstphon.learn(UNEQUAL_WORDS, quiet=True)
    actual = fstphon.learn(split_words(UNEQUAL_WORDS), quiet=True)
    assert list(fstphon.score(actual, UNEQUAL_WORDS)) == list(fstphon.score(expected, UNEQUAL_WORDS))


def test_sets_are_word_lists(grammar):
    for words in (set(UNEQUAL_WORDS), set(map(tuple, split_words(UNEQUAL_WORDS)))):
        assert sorted(fstphon.score(grammar, words)["word"]) == sorted(UNEQUAL_WORDS)


def test_unspaced_words_with_labels_are_rows(grammar):
    scores = fstphon.score(grammar, [("baːn", "nonce"), ("tə", "real")])
    assert scores["word"].tolist() == ["baːn", "tə"]


def test_unknown_segment_in_a_segment_list_is_reported(grammar):
    with pytest.raises(FstphonError, match="item 2: the chart has no segment 'k'"):
        fstphon.score(grammar, [["aː", "n"], ["k", "aː"]])


@pytest.mark.parametrize("rows", [[("tə", "n"), ("nə", "b")], [("tə", "nonce"), ("nə",)]])
def test_ambiguous_sequences_are_rejected_with_advice_that_works(grammar, rows):
    with pytest.raises(FstphonError, match=r"item 1: it is not clear.*word_column=1"):
        fstphon.score(grammar, rows)
    assert fstphon.score(grammar, rows, word_column=1)["word"].tolist() == ["tə", "nə"]


def test_dict_of_segment_lists_is_not_truncated(grammar):
    with pytest.raises(FstphonError, match="pass a list of the values"):
        fstphon.score(grammar, dict(zip(IDS, split_words(UNEQUAL_WORDS))))


def test_every_form_of_chart_and_constraints_gives_the_same_weights(grammar):
    table = fstphon.chart(UNEQUAL_WORDS)
    rows = [list(table.columns), *(list(row.values()) for row in table)]
    columns = {name: table[name] for name in table.columns}
    frame = table.to_pandas()
    for chart in (table, rows, columns, frame, frame.set_index(""), grammar.chart):
        assert fit_grammar(UNEQUAL_WORDS, features=chart).weights == pytest.approx(grammar.weights)
    for constraints in ([(text, "default", 1) for text in CONSTRAINTS], grammar):
        actual = fstphon.fit(UNEQUAL_WORDS, constraints=constraints, background="none")
        assert actual.weights == pytest.approx(grammar.weights, abs=1e-3)


INDEXES = {
    "shuffled": pandas.Index([2, 0, 3, 1]),
    "duplicated": pandas.Index([1, 1, 0, 0]),
    "text": pandas.Index(IDS),
    "named": pandas.Index(IDS, name="trial"),
    "multiple levels": pandas.MultiIndex.from_product([["b", "a"], [2, 1]], names=["list", "trial"]),
    "dates": pandas.date_range("2020-01-01", periods=4),
}


def build_frame(index):
    columns = {
        "is_real": [False, True, False, True],
        "word": pandas.array(UNEQUAL_WORDS, "string"),
        "kind": pandas.Categorical(["b", "a", None, "b"], ["b", "a"], ordered=True),
        "age": pandas.array([1, None, 3, 4], "Int64"),
        "time": pandas.to_datetime(["2020-01-01", None, "2020-01-03", "2020-01-04"], utc=True),
        "code": ["1", "2", "3", "4"],
        "empty": np.nan,
        7: np.array([0.5, np.nan, 1, 2], np.float32),
    }
    return pandas.DataFrame(columns).set_axis(index)


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_result_has_the_index_and_columns_of_the_input(grammar, index):
    frame = build_frame(index)
    scores = fstphon.score(grammar, frame)
    assert_frame_equal(scores.to_pandas().iloc[:, : frame.shape[1]], frame)
    assert_frame_equal(scores[[3, 1]].to_pandas(), scores.to_pandas().iloc[[3, 1]], check_freq=False)
    assert_index_equal(fstphon.score(grammar, frame["word"]).to_pandas().index, index)

    frame["p"] = scores.to_pandas()["log_prob"]
    assert frame["p"].tolist() == fstphon.score(grammar, UNEQUAL_WORDS)["log_prob"].tolist()


def test_values_keep_their_types_in_a_table(grammar, tmp_path):
    scores = fstphon.score(grammar, build_frame(INDEXES["text"]))
    rescored = fstphon.score(grammar, scores)
    for table in (scores, rescored):
        assert table[0]["is_real"] is False
        assert (table[1]["age"], table[1]["code"], table[1]["time"]) == (None, "2", None)
    assert rescored.to_pandas()["age"].dtype == "Int64"
    assert rescored.to_pandas()["log_prob_2"].equals(scores.to_pandas()["log_prob"])
    assert fstphon.score(grammar, [("word", "is_real"), ("aː n", False)])[0]["is_real"] is False

    fstphon.save(scores, tmp_path / "scores.xlsx")
    assert pandas.read_excel(tmp_path / "scores.xlsx")["index"].tolist() == IDS


def test_rows_of_text_are_read_like_a_file(grammar):
    rows = csv.reader(io.StringIO("word,rating\naː n,2.5"))
    assert fstphon.score(grammar, rows)[0]["rating"] == 2.5


def test_skipped_and_blank_rows_do_not_shift_the_results(grammar):
    words = [None, "aː n", "", "k aː", "b aː n", None]
    first, second = fstphon.score(grammar, ["aː n", "b aː n"])["log_prob"]
    expected = [np.nan, first, np.nan, np.nan, second, np.nan]
    series = pandas.Series(words, list("fedcba"), name="word")
    for source in (words, series, series.to_frame()):
        scores = fstphon.score(grammar, source, skip_unknown=True)
        np.testing.assert_array_equal(scores["log_prob"], expected)
    assert_frame_equal(scores.to_pandas()[["word"]], series.to_frame())


def test_each_pronunciation_has_the_index_label_of_its_row(grammar):
    frame = pandas.DataFrame({"ipa": ["/aːn/, /baːn/", "/nəb/"]}, [5, 3])
    result = fstphon.score(grammar, frame).to_pandas()
    assert list(result["ipa"].items()) == [(5, "aːn"), (5, "baːn"), (3, "nəb")]


def test_counts_by_word_keep_their_index(grammar):
    counts = pandas.DataFrame({"word": UNEQUAL_WORDS})["word"].value_counts()
    result = fstphon.score(grammar, counts).to_pandas()
    assert_frame_equal(result.reset_index()[["word", "count"]], counts.reset_index())


def test_trials_keep_the_index_and_columns_of_the_input(grammar):
    frame = pandas.DataFrame({"word": UNEQUAL_WORDS * 5, "person": pandas.Categorical(list("abcde") * 4)})
    frame["rating"] = np.random.default_rng(0).normal(size=len(frame))
    frame = frame.sample(frac=1, random_state=0)
    tables = fstphon.evaluate(grammar, words=frame, rating="rating", participant="person", slopes=False)
    assert_frame_equal(tables["trials"].to_pandas()[list(frame)], frame)


def test_predictions_align_with_the_input():
    mappings = {"input": ["t a d", "d a"], "output": ["t a t", "d a"]}
    grammar = fstphon.fit(mappings, constraints=["*[+voice,-syllabic]#", "Ident(voice)"])
    frame = pandas.DataFrame({"input": ["t a d", "d a", "t a d"], "is_new": [True, False, True]}, [9, 4, 6])
    result = fstphon.predict(grammar, frame).to_pandas()
    assert_frame_equal(result[list(frame)], frame)
    assert result["output"].tolist() == ["t a t", "d a", "t a t"]
    assert fstphon.predict(grammar, [["t", "a", "d"], ["d", "a"]])["output"].tolist() == ["t a t", "d a"]


@pytest.mark.parametrize(
    ("source", "expected_location"),
    [
        (["aː n", "k aː"], "item 2"),
        (["aː n", "", "aː n"], "item 2"),
        ({"word": ["aː n", "k aː"]}, "item 2"),
        (pandas.DataFrame({"word": ["aː n", "k aː"]}, [7, 40]), "row 40"),
        (pandas.Series(["aː n", "k aː"], ["x", "y"]), "row 'y'"),
    ],
)
def test_error_names_the_item_or_the_index_label(grammar, source, expected_location):
    with pytest.raises(FstphonError, match=f"^the word list, {expected_location}: "):
        fstphon.score(grammar, source)

"""The public grammar classes: their methods against the functions, and one word against a list of words."""

import inspect
import pickle
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

import fstphon
from tests.support.paths import CORPORA_DIRECTORY, GRAMMARS_DIRECTORY

HARMONY_WORDS = CORPORA_DIRECTORY / "made_up_harmony" / "words.txt"
DEVOICING_MAPPINGS = [("input", "output"), ("t a d", "t a t"), ("d a t a", "d a t a")]


@pytest.fixture(scope="module")
def grammar():
    return fstphon.load(GRAMMARS_DIRECTORY / "made_up_harmony.json")


def test_the_documented_types_import_from_the_top_level(grammar):
    assert isinstance(grammar, fstphon.Grammar)
    assert isinstance(grammar.constraints[0], fstphon.Constraint)
    assert isinstance(grammar.show(), fstphon.Table)
    assert isinstance(grammar.show(evidence=True), fstphon.Tables)
    assert fstphon.__version__ == version("fstphon")


def test_every_function_that_makes_a_grammar_returns_the_public_class():
    learned = fstphon.learn(HARMONY_WORDS, method="gain", max_constraints=1, quiet=True)
    fitted = fstphon.fit(HARMONY_WORDS, constraints=["*[+nasal]#"])
    imported = fstphon.import_([("*[+nasal]#", "default", 1.0)], features=fitted.chart)

    assert [type(result) for result in (learned, fitted, imported)] == [fstphon.Grammar] * 3


def test_a_grammar_of_alternations_has_methods_and_a_public_grammar_of_words(tmp_path):
    grammar = fstphon.fit(DEVOICING_MAPPINGS, constraints=["*[+voice]#", "Ident(voice)"])
    grammar.save(tmp_path / "devoicing.json")

    loaded = fstphon.load(tmp_path / "devoicing.json")

    assert type(grammar) is type(loaded) is fstphon.MappingGrammar
    assert type(loaded.words) is fstphon.Grammar
    assert list(loaded.score(DEVOICING_MAPPINGS)) == list(fstphon.score(grammar, DEVOICING_MAPPINGS))
    assert list(loaded.predict(["t a d"])) == list(fstphon.predict(grammar, ["t a d"]))


@pytest.mark.parametrize(
    ("name", "arguments", "keywords"),
    [
        ("score", [["bele", "belo"]], {"violations": True}),
        ("sample", [5], {"seed": 3, "length": 4}),
        ("show", [], {"sort": "weight", "top": 3}),
    ],
)
def test_a_method_has_the_signature_and_the_result_of_its_function(grammar, name, arguments, keywords):
    method = getattr(grammar, name)
    function = getattr(fstphon, name)

    assert repr(method(*arguments, **keywords)) == repr(function(grammar, *arguments, **keywords))
    assert list(inspect.signature(method).parameters) == list(inspect.signature(function).parameters)[1:]


def test_a_saved_or_pickled_grammar_is_equal_and_keeps_its_methods(grammar, tmp_path):
    grammar.save(tmp_path / "copy.json")

    for copy in (fstphon.load(tmp_path / "copy.json"), pickle.loads(pickle.dumps(grammar))):
        assert copy == grammar
        assert list(copy.score("belo")) == list(grammar.score("belo"))


@pytest.mark.parametrize("name", ["made_up_harmony", "hebrew", "english_words"])
def test_one_word_has_the_row_that_it_has_in_a_list(name):
    """One word takes scalar paths through the automata, and a list takes the vectorized ones."""
    grammar = fstphon.load(GRAMMARS_DIRECTORY / f"{name}.json")
    words = list(grammar.sample(30, seed=1)["word"])
    words += [" ".join(reversed(word.split())) for word in words]

    actual = pd.DataFrame([grammar.score(word, violations=True)[0] for word in words])

    expected = pd.DataFrame(list(grammar.score(words, violations=True)))
    pd.testing.assert_frame_equal(actual, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("spelling", ["belo", " b e  l o\n", "/belo/", "be.lo"])
def test_one_word_is_read_as_a_word_of_a_list_is(grammar, spelling):
    assert grammar.score(spelling)["log_prob"] == grammar.score("b e l o")["log_prob"]


def test_the_method_reads_a_string_as_a_word_and_a_path_as_a_file(grammar, cli, write):
    write("belo", "b a\nb i\n")

    assert list(grammar.score("belo")["word"]) == ["belo"]
    assert list(grammar.score(Path("belo"))["word"]) == ["b a", "b i"]


def test_the_function_reads_a_string_as_a_file_unless_it_is_spaced_segments(grammar, cli, write):
    write("b a", "b i\n")

    assert list(fstphon.score(grammar, "b e l o")["word"]) == ["b e l o"]
    assert list(fstphon.score(grammar, "b a")["word"]) == ["b i"]
    for missing_file in ("belo", "my words.txt"):
        with pytest.raises(fstphon.FstphonError, match="cannot be read"):
            fstphon.score(grammar, missing_file)


@pytest.mark.parametrize(("word", "cause"), [("", "no word"), ("b q a", "no segment 'q'")])
def test_an_unreadable_word_is_an_error_that_names_the_cause(grammar, word, cause):
    with pytest.raises(fstphon.FstphonError, match=cause):
        grammar.score(word)

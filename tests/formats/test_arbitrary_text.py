"""Fuzz the parsers: any input must give a usable result or an `FstphonError`, and no other exception."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fstphon
from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.core.errors import FstphonError
from fstphon.formats.charts import read_chart
from fstphon.formats.grammars.constraints import read_constraint_list
from fstphon.formats.grammars.serialization import parse_grammar, serialize_grammar
from fstphon.formats.java.reading import read_external_grammar, read_projections, read_trigram_limitation
from fstphon.formats.pairs import convert_pairs_to_words
from fstphon.formats.sheet import parse_file
from fstphon.formats.words import read_corpus
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.symbol_table import SymbolTable
from tests.support.factories import SMALL_CHART

# Random characters rarely get past a parser's first check, so inputs are also built from real tokens.
NOTATION_TOKENS = [
    *"*#.[]{}^+-,;_ij@α ()=pa1",
    *("voice", "labial", "wb", "OCP-Place(", "agree", "any", "max-length", "[]", "[+voice]"),
]
TABLE_TOKENS = [
    *'\t\t\n\n\r,;" +-0pa#1.\ufeff',
    *("word", "count", "wb", "constraint", "*[]", "1e999", "first", "second"),
    *("projection", "weight", "(tier=x)", "any", "all", ":"),
]


def make_text_strategy(tokens, max_size):
    token_sequences = st.lists(st.sampled_from(tokens), max_size=max_size)
    return st.one_of(st.text(max_size=max_size), token_sequences.map("".join))


def make_container_strategy(elements):
    keys = make_text_strategy(NOTATION_TOKENS, 2)
    return st.lists(elements, max_size=2) | st.dictionaries(keys, elements, max_size=2)


FILE_CONTENTS = st.one_of(make_text_strategy(TABLE_TOKENS, 30).map(str.encode), st.binary(max_size=20))
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | make_text_strategy(NOTATION_TOKENS, 4),
    make_container_strategy,
    max_leaves=3,
)


def read_word_lengths(sheet):
    word_list, chart = read_corpus(convert_pairs_to_words(sheet) or sheet, SMALL_CHART)
    return word_list.build_training_corpus(chart).lengths


# Each reader returns a collection, which must not be empty.
READERS = {
    "chart": lambda sheet: read_chart(sheet).segments,
    "corpus": read_word_lengths,
    "constraint list": lambda sheet: read_constraint_list(sheet, SMALL_CHART).entries,
    "projections": lambda sheet: read_projections(sheet, SMALL_CHART),
    "trigram limitation": lambda sheet: read_trigram_limitation(sheet, SMALL_CHART),
    "external grammar": lambda sheet: read_external_grammar(sheet, SMALL_CHART, []).entries,
}


@pytest.mark.slow
@pytest.mark.parametrize("reader_name", READERS)
@given(FILE_CONTENTS)
@settings(max_examples=600)
def test_arbitrary_file_gives_a_nonempty_result_or_is_rejected(reader_name, content):
    with suppress(FstphonError):
        result = READERS[reader_name](parse_file(content, "file"))
        assert len(result) > 0


@pytest.mark.slow
@given(make_text_strategy(NOTATION_TOKENS, 10))
@settings(max_examples=2000)
def test_arbitrary_notation_gives_a_usable_constraint_or_tier_or_is_rejected(text):
    with suppress(FstphonError):
        constraint = parse_constraint("*" + text, SMALL_CHART)
        assert parse_constraint(constraint.text, SMALL_CHART).terms == constraint.terms
        symbol_table = SymbolTable.from_constraints([constraint], SMALL_CHART)
        automaton = compile_constraint(constraint, symbol_table)
        assert len(automaton.violation_row_index) == 1

    with suppress(FstphonError):
        assert parse_tier(text, SMALL_CHART).get_member_mask(SMALL_CHART)


@pytest.fixture(scope="module")
def grammar_json():
    word_counts = {"p a": 30, "t i": 9, "b a t": 9}
    return serialize_grammar(fstphon.learn(word_counts, SMALL_CHART, tier="[+syllabic]", max_constraints=2))


def replace_random_value(container, data):
    """Overwrite one value, at a random depth of a JSON object or array, with an arbitrary value."""
    keys = list(container) if isinstance(container, dict) else range(len(container))
    key = data.draw(st.sampled_from(keys))
    child = container[key]
    if child and isinstance(child, dict | list) and data.draw(st.booleans()):
        replace_random_value(child, data)
    else:
        container[key] = data.draw(JSON_VALUES)


@given(st.data())
@settings(max_examples=600)
def test_corrupted_grammar_file_gives_a_usable_grammar_or_is_rejected(grammar_json, data):
    document = json.loads(grammar_json)
    replace_random_value(document, data)
    truncated_json = grammar_json[: data.draw(st.integers(0, len(grammar_json)))]

    for text in (json.dumps(document), truncated_json):
        with suppress(FstphonError):
            grammar = parse_grammar(text, "file")
            assert len(fstphon.show(grammar)) == len(grammar.entries)
            assert len(fstphon.score(grammar, ["p a"])) == 1

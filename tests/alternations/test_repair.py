"""Tests that `score(repair=True)` finds the word that enumerating every edit finds."""

import logging
from dataclasses import replace

import numpy as np
import pytest

import fstphon
from fstphon.analysis.constraint_types import build_ban_mask
from fstphon.constraints.notation import parse_constraint
from fstphon.core import limits
from fstphon.core.errors import FstphonError
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.weight_tables import RESIDUAL_TABLE_NAME, NgramWeights
from fstphon.wfst.automaton import index_unique_columns
from fstphon.wfst.symbol_table import SymbolTable
from tests.support import factories, structure_oracle
from tests.support.paths import DATA_DIRECTORY, GRAMMARS_DIRECTORY
from tests.support.tone_lists import make_tone_words

MAX_ENUMERATED_EDITS = 3


def list_neighbors(tokens, segments):
    """Return every sequence that is one edit of a segment away from `tokens`."""
    neighbors = set()
    for index in range(len(tokens) + 1):
        neighbors.update((*tokens[:index], segment, *tokens[index:]) for segment in segments)
        if index < len(tokens) and tokens[index] != "+":
            neighbors.add((*tokens[:index], *tokens[index + 1 :]))
            neighbors.update((*tokens[:index], segment, *tokens[index + 1 :]) for segment in segments)
    return neighbors


def format_tokens(tokens):
    """Return the text of `tokens` without any empty morpheme."""
    return " + ".join(filter(None, map(str.strip, " ".join(tokens).split("+"))))


def enumerate_best_repairs(grammar, word, max_edits):
    """Return the fewest edits and the set of best well-formed words, or None if it takes over `max_edits`."""
    candidates = {tuple(word.split())}
    for edit_count in range(max_edits + 1):
        if edit_count:
            candidates = set().union(*(list_neighbors(item, grammar.chart.segments) for item in candidates))
        texts = np.array(sorted(set(map(format_tokens, candidates)) - {""}))
        corpus = structure_oracle.build_corpus(grammar.chart, [text.split() for text in texts])
        scores = grammar.score_words(corpus, build_ban_mask(grammar))
        if scores.well_formed.any():
            ranks = scores.log_prob if grammar.has_probabilities else scores.harmony
            ranks = np.where(scores.well_formed, ranks, -np.inf)
            return edit_count, set(texts[ranks >= ranks.max() - 1e-9])
    return None


def assert_repairs_match_enumeration(grammar, words, max_edits=MAX_ENUMERATED_EDITS):
    """Assert that each repair is among the best, and return the edit counts that were checked."""
    table = fstphon.score(grammar, {"word": words}, repair=True)
    edit_counts = []
    for word, row in zip(words, table):
        expected = enumerate_best_repairs(grammar, word, max_edits)
        if expected is None:
            assert row["repair_edits"] is None or row["repair_edits"] > max_edits
            continue
        assert row["repair_edits"] == expected[0], word
        assert row["repair"] in expected[1], word
        edit_counts.append(expected[0])
    return edit_counts


def make_random_texts(rng, chart, word_count, max_length, boundary_probability=0.0):
    words = []
    for length in rng.integers(1, max_length + 1, word_count):
        marks = rng.random(length) < boundary_probability
        words.append(" ".join(structure_oracle.insert_boundaries(rng.choice(chart.segments, length), marks)))
    return words


def add_random_tables(grammar, rng):
    """Return `grammar` with a random background and residual."""
    corpus = factories.build_corpus(grammar.chart, {grammar.chart.segments[:2]: 1})
    grammar = factories.add_random_background(grammar, corpus, "segments", rng.integers(100))
    residual = NgramWeights.create_uniform(RESIDUAL_TABLE_NAME, grammar.symbols, 3, 1.0)
    return replace(grammar, residual=replace(residual, weights=rng.normal(size=residual.weights.shape)))


def build_listed_grammar(bans, tendencies=(), **options):
    columns = {
        "constraint": [*bans, *tendencies],
        "weight": [1.5] * (len(bans) + len(tendencies)),
        "type": ["ban"] * len(bans) + ["tendency"] * len(tendencies),
    }
    return fstphon.import_(columns, features=factories.SMALL_CHART, **options)


@pytest.mark.parametrize("seed", range(25))
def test_repairs_match_enumeration_for_random_tiers_and_variables(seed):
    rng = np.random.default_rng(seed)
    grammar = factories.make_random_problem(seed, constraint_count=7).grammar
    types = ["ban"] * 3 + ["tendency"] * 4
    entries = tuple(replace(entry, type=entry_type) for entry, entry_type in zip(grammar.entries, types))
    grammar = add_random_tables(replace(grammar, entries=entries), rng)
    assert_repairs_match_enumeration(grammar, make_random_texts(rng, grammar.chart, 8, 5))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "bans",
    [
        ["*[+coda][+coda]", "*$[+syllabic]", "*[+onset][+onset][+onset]", "*#[-syllabic]_1#"],
        ["*[+heavy][]_0[+heavy]", "*[-heavy]#", "*{p}[+onset]"],
        ["*[-syllabic]+[-syllabic]", "*{a}+", "*[]_iα_i within morphemes", "*+{p}"],
        ["*[+f]...[+f] across morphemes", "*[+coda]+", "*#[]#"],
    ],
    ids=["syllables", "weight", "morphemes", "syllables and morphemes"],
)
def test_repairs_match_enumeration_with_syllables_and_morphemes(bans, seed):
    rng = np.random.default_rng(seed)
    chart = structure_oracle.CHART
    entries = [WeightedConstraint(parse_constraint(text, chart), 3.0, type="ban") for text in bans]
    entries.append(WeightedConstraint(parse_constraint("*[+coda]", chart), 0.7, type="tendency"))
    has_morphemes = any(entry.constraint.needs_morphemes for entry in entries)
    symbols = SymbolTable.from_chart(chart, structure_oracle.make_random_syllable_rule(rng), has_morphemes)
    grammar = add_random_tables(Grammar(symbols, tuple(entries), {2: 5, 3: 40, 5: 20}), rng)

    words = make_random_texts(rng, chart, 20, 6, boundary_probability=0.4 * has_morphemes)
    assert max(assert_repairs_match_enumeration(grammar, words, max_edits=2)) >= 1


@pytest.mark.parametrize("version", ["1", "2_segments", "2_positions", "2_trigrams"])
def test_repairs_match_enumeration_for_older_grammar_files(version):
    grammar = fstphon.load(DATA_DIRECTORY / f"grammar_version_{version}.json")
    grammar = grammar.replace_metadata(
        entries=(replace(grammar.entries[0], type="ban"), *grammar.entries[1:])
    )
    words = make_random_texts(np.random.default_rng(0), grammar.chart, 40, 6)
    assert max(assert_repairs_match_enumeration(grammar, words, max_edits=1)) == 1


def test_repairs_match_enumeration_for_english_with_stress():
    grammar = fstphon.load(GRAMMARS_DIRECTORY / "english_words.json")
    words = ["B N IH1 K", "B L IH0 K", "NG AE1 T", "T AE1 HH", "S T R", "K AE1 T", "P T IH1 L K AH0"]
    edit_counts = assert_repairs_match_enumeration(grammar, words, max_edits=1)
    assert set(edit_counts) == {0, 1}


def test_repairs_match_enumeration_with_tones():
    _, words = make_tone_words()
    constraints = {"constraint": ["*[+coda][+coda]", "*$[+syllabic]"], "type": ["ban", "ban"]}
    grammar = fstphon.fit(words, constraints=constraints)
    words = make_random_texts(np.random.default_rng(0), grammar.chart, 15, 3)
    assert max(assert_repairs_match_enumeration(grammar, words, max_edits=1)) == 1


def test_harmony_breaks_ties_without_word_lengths():
    grammar = build_listed_grammar(["*[-syllabic]#"], ["*{a}", "*{i}#", "*{i}{i}"])
    words = make_random_texts(np.random.default_rng(0), grammar.chart, 20, 4)
    assert max(assert_repairs_match_enumeration(grammar, words)) == 1


def test_each_length_is_normalized_by_its_own_partition_function():
    # Harmony favors "a t a i" by 1.5, but Z is 5 times greater for its length, and log 5 is 1.61.
    grammar = build_listed_grammar(["*{t}#"], ["*{a}#"], corpus=["a t i", "a t a i"])
    assert grammar.score("a t a t", repair=True)["repair"][0] == "a t a"


def test_a_repair_is_never_empty():
    row = build_listed_grammar(["*{p b t i}", "*#{a}#"]).score("p", repair=True)[0]
    assert (row["repair"], row["repair_edits"]) == ("a a", 2)


def test_repair_columns_precede_violations_and_are_empty_in_skipped_rows():
    table = build_listed_grammar(["*{p b t i}"]).score(
        ["a p a", "x", "a"], repair=True, violations=True, skip_unknown=True
    )
    assert list(table.columns)[-3:] == ["repair", "repair_edits", "*{p b t i}"]
    assert [row["repair_edits"] for row in table] == [1, None, 0]
    assert table["repair"][1:].tolist() == [None, "a"]


def test_a_grammar_that_bans_every_word_gives_scores_and_a_warning(caplog):
    with caplog.at_level(logging.WARNING):
        table = build_listed_grammar(["*[]"]).score(["p a", "t a"], repair=True)
    assert table["repair"].tolist() == [None, None]
    assert table["harmony"].tolist() == [-3, -3]
    assert "no repair for 'p a' and 1 more: every word that edits can produce violates a ban" in caplog.text


def test_a_word_over_the_limit_does_not_affect_the_other_words(monkeypatch, caplog):
    monkeypatch.setattr(limits, "MAX_REPAIR_ARCS", 100)
    grammar = build_listed_grammar(["*{p}"], ["*{a i b}"], corpus=["t " * 12])
    table = grammar.score(["p " * 12, "t " * 11 + "p"], repair=True)
    assert table["repair"].tolist() == [None, " ".join("t" * 12)]
    assert table["repair_edits"].tolist() == [12, 1]
    assert "too many well-formed words are equally near" in caplog.text


def test_repair_requires_constraint_types():
    grammar = fstphon.import_({"constraint": ["*{p}"], "weight": [1]}, features=factories.SMALL_CHART)
    with pytest.raises(FstphonError, match="needs bans"):
        grammar.score("p a", repair=True)


def test_columns_are_indexed_even_if_their_mixed_radix_keys_would_overflow():
    array = np.random.default_rng(0).integers(0, 2, (6, 200)) * 2**40
    _, expected_indices, expected_ranks = np.unique(array, axis=1, return_index=True, return_inverse=True)
    first_indices, ranks = index_unique_columns(array)
    assert first_indices.tolist() == expected_indices.tolist()
    assert ranks.tolist() == expected_ranks.ravel().tolist()

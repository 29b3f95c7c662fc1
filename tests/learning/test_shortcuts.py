"""The search's shortcuts, which may change its time but not what an option promises."""

import random

import numpy as np
import pytest

import fstphon
from fstphon.formats import read_corpus
from fstphon.learning.cross_validation import split_fold
from tests.support.paths import CASES_DIRECTORY, HEBREW_FILES

LEARNING_CASES = CASES_DIRECTORY / "learning"
LARGE_INVENTORY_PATH = LEARNING_CASES / "83_segments.txt"


def read_training_corpus(source, features=None, count_mode=None):
    word_list, chart = read_corpus(source, features)
    return word_list.build_training_corpus(chart, count_mode)


def shuffle_rows(table):
    return table[random.Random(0).sample(range(len(table)), len(table))]


@pytest.mark.slow
@pytest.mark.parametrize("path", [LEARNING_CASES / "long_exceptions.txt", LARGE_INVENTORY_PATH])
def test_max_observed_counts_long_words_and_rare_segments(path):
    grammar = fstphon.learn(path, max_observed=0, residual=False, quiet=True)

    assert grammar.entries
    assert not any(fstphon.score(grammar, path)["violated"])


@pytest.mark.slow
def test_max_observed_counts_a_rare_segment_under_its_own_features():
    """Only the rare n̥, which the search reads as n, is both final and voiceless."""
    rng = random.Random(0)
    stems = LARGE_INVENTORY_PATH.read_text("utf-8").splitlines()
    words = [f"{stem} a {rng.choice('nmbdzvʒ')}" for stem in stems] + ["b a n̥", "d a n̥"]

    grammar = fstphon.learn(words, max_observed=0, max_constraints=8, residual=False, quiet=True)

    assert dict(grammar.symbols.backoff_segments)["n̥"] == "n"
    assert not any(grammar.score(words)["violated"])


def test_max_observed_applies_to_the_constraint_of_a_found_tier():
    rng = random.Random(0)
    words = set()
    for _ in range(1500):
        consonants = rng.choice(["ptkmns", "ptkmnʃ"])
        words.add(" ".join(rng.choice(part) for _ in range(4) for part in (consonants, "aiu")))
    words = [*sorted(words), "s a t a ʃ a"]

    unrestricted = fstphon.learn(words, max_constraints=1, syllables=False, residual=False, quiet=True)
    restricted = fstphon.learn(
        words, max_constraints=1, max_observed=0, syllables=False, residual=False, quiet=True
    )

    assert unrestricted.entries[0].observed == 1
    assert restricted.entries[0].observed == 0


@pytest.mark.slow
def test_the_order_of_the_charts_rows_does_not_change_scores():
    chart = fstphon.chart(LARGE_INVENTORY_PATH)

    original, shuffled = (
        fstphon.learn(LARGE_INVENTORY_PATH, rows, quiet=True).score(LARGE_INVENTORY_PATH)["log_prob"]
        for rows in (chart, shuffle_rows(chart))
    )

    assert shuffled == pytest.approx(original, abs=1e-6)


def test_the_order_of_the_charts_rows_does_not_change_folds():
    words_path, chart_path = HEBREW_FILES
    header, *rows = chart_path.read_text("utf-8").splitlines()

    test_sets = []
    for chart_lines in ([header, *rows], [header, *reversed(rows)]):
        _, test_words = split_fold(read_training_corpus(words_path, chart_lines), fold_index=0)
        test_sets.append(set(test_words.format_words()))

    assert test_sets[0] == test_sets[1]


def test_a_small_lexicon_of_monosyllables_is_not_a_table_of_parts():
    path = LEARNING_CASES / "monosyllables.txt"
    counts = np.loadtxt(path, usecols=1, delimiter="\t", encoding="utf-8")

    assert read_training_corpus(path).count_mode == "types"
    token_corpus = read_training_corpus(path, count_mode="tokens")
    assert token_corpus.overdispersion == pytest.approx(counts @ counts / counts.sum())


@pytest.mark.parametrize(
    "counts", [{"p": 50, "p l": 9, "s t ɹ": 3}, {"a": 50, "a n": 9, "a i t": 3}], ids=["onsets", "rimes"]
)
def test_onsets_and_rimes_are_tables_of_parts(counts):
    assert read_training_corpus(counts).count_mode == "tokens"

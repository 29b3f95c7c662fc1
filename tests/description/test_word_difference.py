"""Tests that the reasons for a score, and the parts of a difference, are true and sum to the real figures."""

from itertools import permutations

import numpy as np
import pytest

import fstphon
from fstphon.description import word_difference
from tests.support import factories
from tests.support.paths import DATA_DIRECTORY, GRAMMARS_DIRECTORY

# t is more frequent than p, and p than b.
CORPUS = {"word": ["t a", "t a t a", "p a", "b a", "t i", "t a p"], "count": [60, 20, 20, 2, 30, 1]}


def fit_grammar(**options):
    constraints = {"constraint": ["*[-syllabic]#"], "type": ["ban"]}
    return fstphon.fit(CORPUS, factories.SMALL_CHART, constraints=constraints, counts="tokens", **options)


def explain_difference(grammar, first_word, second_word):
    return grammar.score([first_word, second_word]).scored_words.explain_difference(0, 1)


def assert_parts_sum_to_differences(grammar, words, score_name="log_prob"):
    table = grammar.score(words)
    for index, harmony in enumerate(table["harmony"]):
        reasons = table.scored_words.explain_word(index).reasons
        assert sum(reason.cost for reason in reasons) == pytest.approx(-harmony)
    for first, second in permutations(range(len(words)), 2):
        parts = table.scored_words.explain_difference(first, second)
        expected = table[score_name][first] - table[score_name][second]
        assert sum(part.amount for part in parts) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    "path",
    [
        GRAMMARS_DIRECTORY / "english_words.json",
        GRAMMARS_DIRECTORY / "hebrew.json",
        *sorted(DATA_DIRECTORY.glob("grammar_version_*.json")),
    ],
    ids=lambda path: path.stem,
)
def test_parts_sum_to_the_difference_in_log_prob(path):
    grammar = fstphon.load(path)
    rng = np.random.default_rng(0)
    words = [" ".join(rng.choice(grammar.chart.segments, length)) for length in (1, 3, 3, 4, 9)]
    assert_parts_sum_to_differences(grammar, words)


def test_parts_sum_to_the_difference_with_morphemes():
    corpus = ["p a + t a", "t i b", "b a t + i", "t a p", "p i"]
    grammar = fstphon.fit(corpus, factories.SMALL_CHART, constraints=["*[-syllabic]+[-syllabic]"])
    assert_parts_sum_to_differences(grammar, ["p a t + t a", "p a t a", "p a + t a", "a + i + a"])
    [part] = explain_difference(grammar, "p a t a", "p a + t a")
    assert (part.subject_index, part.predicate) == (1, "has more morphemes.")


def test_parts_sum_to_the_difference_in_harmony_without_word_lengths():
    constraints = {"constraint": ["*{p}", "*{a}#"], "weight": [1, 2.5]}
    grammar = fstphon.import_(constraints, features=factories.SMALL_CHART)
    assert_parts_sum_to_differences(grammar, ["p a p", "p a", "t i"], "harmony")
    [part] = explain_difference(grammar, "p a p", "p a t")
    assert (part.subject_index, part.predicate) == (0, "violates constraint 1 more.")


def test_a_difference_of_frequency_names_the_rarer_segment():
    [part] = explain_difference(fit_grammar(), "b a", "t a")
    assert (part.kind, part.subject_index) == (word_difference.SEGMENTS, 0)
    assert part.predicate == "has rarer segments: b, against t."


def test_a_difference_of_frequency_names_the_rarer_sequences():
    [part] = explain_difference(fit_grammar(background="bigrams"), "t a", "b a")
    assert (part.kind, part.subject_index) == (word_difference.SEQUENCES, 1)
    rarer_names, _, commoner_names = " ".join(part.predicate.split()).partition(", against ")
    assert rarer_names in {"has rarer sequences: # b and b a", "has rarer sequences: b a and # b"}
    assert commoner_names in {"# t and t a.", "t a and # t."}


def test_a_difference_of_length_is_named():
    part, *_ = explain_difference(fit_grammar(), "t a", "t a t a t a")
    assert (part.kind, part.subject_index) == (word_difference.LENGTH, 1)
    assert part.predicate == "is longer: 6 segments, against 2. No word of the corpus has that length."

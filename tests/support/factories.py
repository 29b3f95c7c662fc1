"""Factories of small random charts, corpora, constraints and grammars.

Each takes a `numpy.random.Generator` or a seed. `make_random_problem` combines them, and `seeds` is the
Hypothesis strategy for its seed.
"""

from collections import Counter
from dataclasses import replace
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

import fstphon
from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.model.background import Background
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.corpus import Corpus
from fstphon.wfst.symbol_table import SymbolTable
from tests.support import oracle

seeds = st.integers(0, 2**32 - 1)

SMALL_CHART = FeatureChart(
    ("p", "b", "t", "a", "i"),
    ("syllabic", "voice", "labial", "high"),
    ("--+0", "-++0", "---0", "+00-", "+00+"),
)

# The kinds of pattern element in a random constraint. Those that are listed twice are twice as probable.
ELEMENT_KINDS = [
    "class",
    "class",
    "complement",
    "segment list",
    "wildcard",
    "word boundary",
    "coindexed class",
    "coindexed class",
    "copy",
    "feature variable",
    "feature variable",
]


class RandomProblem(NamedTuple):
    """A grammar, a corpus with the grammar's word lengths, and the oracle for that corpus."""

    grammar: Grammar
    corpus: Corpus
    enumerated_model: oracle.EnumeratedModel


def make_random_chart(rng, segment_count=4, feature_count=2):
    """Return a chart with the segments a, b, c... and the features f, g, h..."""
    rows = [
        "".join(rng.choice(list("+-0"), feature_count, p=[0.45, 0.45, 0.1])) for _ in range(segment_count)
    ]
    # This makes [+f] a tier that is neither empty nor complete.
    rows[0] = "+" + rows[0][1:]
    rows[1] = "-" + rows[1][1:]
    return FeatureChart(tuple(ascii_lowercase[:segment_count]), tuple("fghij"[:feature_count]), tuple(rows))


def make_random_words(rng, chart, lengths=(1, 2, 3, 4), word_count=60):
    """Return a `Counter` of words from a skewed bigram model, which gives the learner patterns to find.

    The counts may be fractional.
    """
    # The last row is for the start of the word.
    transition_probabilities = rng.dirichlet(np.full(len(chart), 0.5), len(chart) + 1)
    words = Counter()
    for _ in range(word_count):
        word = []
        segment_id = -1
        for _ in range(rng.choice(lengths)):
            segment_id = rng.choice(len(chart), p=transition_probabilities[segment_id])
            word.append(chart.segments[segment_id])
        words[tuple(word)] += rng.choice([1, 1, 2, 0.5, 7])
    return words


def make_random_constraint(rng, chart, max_length=4):
    """Return a sequence of elements of any of the `ELEMENT_KINDS`, on a random tier."""
    classes = list(oracle.enumerate_natural_classes(chart).values())  # The first is [].
    length = rng.integers(1, max_length + 1)
    coindices = []
    text = "*"
    for position in range(length):
        kind = rng.choice(ELEMENT_KINDS)
        if kind == "word boundary" and position in (0, length - 1):
            text += "#"
        elif kind == "copy" and coindices:
            text += f"α_{rng.choice(coindices)}"
        elif kind == "feature variable":
            value = rng.choice(["α", "-α", "β", "-β"]) + rng.choice(chart.features)
            text += oracle.add_feature_value(rng.choice(classes), value)
        elif kind == "wildcard":
            text += ". "  # The space keeps three wildcards from being read as "...".
        elif kind == "segment list":
            text += "{" + " ".join(rng.choice(chart.segments, 2, replace=False)) + "}"
        elif kind == "complement":
            text += "[^" + rng.choice(classes[1:]).removeprefix("[")
        elif kind == "coindexed class":
            coindices.append("ijkl"[len(coindices)])
            text += f"{rng.choice(classes)}_{coindices[-1]}"
        else:
            text += rng.choice(classes)

    tier = parse_tier(rng.choice(["default", *classes[1:3]]), chart)
    return parse_constraint(text, chart, tier)


def make_random_grammar(rng, chart, words, constraint_count=4):
    """Return a grammar with random constraints and weights, and with the word lengths of `words`."""
    entries = tuple(
        WeightedConstraint(make_random_constraint(rng, chart), rng.uniform(0, 2.5))
        for _ in range(constraint_count)
    )
    length_counts = Counter()
    for word, count in words.items():
        length_counts[len(word)] += float(count)
    return Grammar(SymbolTable.from_chart(chart), entries, dict(length_counts))


def make_random_problem(seed, segment_count=4, lengths=(1, 2, 3, 4), constraint_count=4):
    """Return a `RandomProblem` over a random chart."""
    rng = np.random.default_rng(seed)
    chart = make_random_chart(rng, segment_count)
    words = make_random_words(rng, chart, lengths)
    grammar = make_random_grammar(rng, chart, words, constraint_count)
    return RandomProblem(grammar, build_corpus(chart, words), oracle.EnumeratedModel(chart, words))


def build_corpus(chart, words):
    """Return a `Corpus` for `words`, a mapping from tuples of segments to counts."""
    counts = np.array(list(words.values()), float)
    return Corpus.from_words(chart, list(words), counts).merge_duplicates()


def add_random_background(grammar, corpus, kind, seed=0):
    """Return `grammar` with a background of this `kind`, with random weights and the counts of `corpus`."""
    rng = np.random.default_rng(seed)
    background = Background.create_uniform(kind, grammar.symbols)
    tables = tuple(
        replace(table, weights=rng.normal(size=table.weights.shape)) for table in background.weight_tables
    )
    background = replace(background, weight_tables=tables)
    background = background.replace_observed_counts(grammar.encode_words(corpus), grammar.symbols)
    return replace(grammar, background=background)


def learn_by_gain(*arguments, method="gain", **options):
    """Call `fstphon.learn` with the published method, "gain", as the default."""
    return fstphon.learn(*arguments, method=method, **options)

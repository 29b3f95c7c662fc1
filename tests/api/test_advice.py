"""Provoke the commands' errors about options, follow the advice in each, and check that it works."""

import pytest

import fstphon
from fstphon import FstphonError

CHART = ["\tsyllabic\tlabial", "p\t-\t+", "t\t-\t-", "a\t+\t0"]
OTHER_CHART = [*CHART, "k\t-\t0"]
WORDS = ["p a", "t a", "t a t a", "t a p", "a t a", "t a t"]
CONSTRAINTS = ["*[+labial]", "*[-syllabic]#"]
MAPPINGS = {"input": ["p a", "p a"], "output": ["p a", "a"], "count": [3, 1]}
RATINGS = {"word": WORDS, "rating": [1, 5, 4, 2, 6, 3], "response": ["ja", "nee"] * 3}


@pytest.fixture(scope="module")
def grammar():
    return fstphon.fit(WORDS, CHART, constraints=CONSTRAINTS)


# Each has a call, its options, a pattern for the error, and the changes to the options that it advises.
CASES = [
    (
        lambda g, **options: fstphon.sample(g, n=1, **options),
        {"match": "log_prob"},
        "give pairs or like",
        {"like": ["t a"]},
    ),
    (
        lambda g, **options: fstphon.export(g, **options),
        {"format": "latx"},
        "Did you mean 'latex'",
        {"format": "latex"},
    ),
    (
        lambda g, **options: fstphon.evaluate(g, words=RATINGS, **options),
        {"rating": "response"},
        "yes='ja'",
        {"yes": "ja"},
    ),
    (
        lambda g, **options: fstphon.evaluate(g, words=RATINGS, **options),
        {"yes": "ja"},
        "give rating",
        {"rating": "response"},
    ),
    (
        lambda g, **options: fstphon.evaluate(
            g, words=RATINGS | {"set": ["a"] * 6}, rating="rating", **options
        ),
        {"item": "set"},
        "leave out item",
        {"item": None},
    ),
    (
        lambda g, **options: fstphon.pairs(WORDS, grammar=g, **options),
        {"features": OTHER_CHART},
        "leave out features",
        {"features": None},
    ),
    (
        lambda g, **options: fstphon.fit(MAPPINGS, constraints=["Max"], markedness=g, **options),
        {"features": OTHER_CHART},
        "leave out features",
        {"features": None},
    ),
    (
        lambda g, **options: fstphon.fit(MAPPINGS, CHART, constraints=["Max"], **options),
        {"background": "segments"},
        "only for words",
        {"words": WORDS},
    ),
    (
        lambda g, **options: fstphon.compare(CONSTRAINTS, CONSTRAINTS[:1], lengths=3, **options),
        {},
        "give one with features",
        {"features": CHART},
    ),
]


@pytest.mark.parametrize(
    ("run_command", "options", "message", "changes"), CASES, ids=[case[2] for case in CASES]
)
def test_advised_options_remove_the_error(grammar, run_command, options, message, changes):
    with pytest.raises(FstphonError, match=message):
        run_command(grammar, **options)
    run_command(grammar, **options | changes)

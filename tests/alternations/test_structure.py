"""Tests of markedness constraints that refer to the syllables and morpheme boundaries of an output."""

import re
from collections import defaultdict
from itertools import pairwise, product

import numpy as np
import pytest

import fstphon
from tests.support.structure_oracle import CHART, annotate_segments

WEIGHTS = {
    "*[+coda]": 1.3,
    "*[+onset][+onset] within morphemes": 0.4,
    "*[-syllabic]+[-syllabic]": 0.7,
    "*{a}...{i}": 0.5,
    "Max": 1.1,
    "Dep({i})": 0.9,
}
ONSETS = ["p", "l", "p l"]


def compute_markedness_cost(word):
    """Return the weighted markedness violations of `word`, a string of one-letter segments and +."""
    if not word:
        return 0.0
    onsets = [tuple(onset.split()) for onset in ONSETS]
    _, roles, _, morphemes = zip(*annotate_segments(tuple(word), CHART, onsets))
    complex_onsets = [
        first == second and first[0] == "onset" for first, second in pairwise(zip(roles, morphemes))
    ]
    _, _, after_first_a = word.partition("a")
    violations = {
        "*[+coda]": roles.count("coda"),
        "*[+onset][+onset] within morphemes": sum(complex_onsets),
        "*[-syllabic]+[-syllabic]": len(re.findall(r"[pbl]\+(?=[pbl])", word)),
        "*{a}...{i}": after_first_a.count("i"),
    }
    return sum(WEIGHTS[constraint] * count for constraint, count in violations.items())


def enumerate_output_probabilities(form):
    """Return P(output | `form`), summed over every way to delete segments and to insert i."""
    # Each step of the input has a list of alternative (output, cost) pairs.
    gap_edits = [("", 0), ("i", WEIGHTS["Dep({i})"])]
    steps = []
    for morpheme in form.split("+"):
        if steps:
            steps.append([("+", 0)])  # An i that is inserted at a boundary is in the following morpheme.
        for segment in morpheme.split():
            steps.append(gap_edits)
            steps.append([(segment, 0), ("", WEIGHTS["Max"])])
    steps.append(gap_edits)

    totals = defaultdict(float)
    for edits in product(*steps):
        outputs, costs = zip(*edits)
        # A morpheme that is deleted entirely leaves no boundary.
        morphemes = [morpheme for morpheme in "".join(outputs).split("+") if morpheme]
        cost = sum(costs) + compute_markedness_cost("+".join(morphemes))
        totals[" ".join("".join(morphemes))] += np.exp(-cost)
    normalizer = sum(totals.values())
    return {output: total / normalizer for output, total in totals.items()}


@pytest.mark.parametrize("form", ["a p + l a", "a b + p + l", "p l a b", "p l + b a"])
def test_structured_markedness_matches_enumeration(form):
    grammar = fstphon.import_(list(WEIGHTS.items()), features=CHART, onsets=ONSETS)
    expected = enumerate_output_probabilities(form)

    rows = [(form, output or "∅") for output in expected]
    scores = fstphon.score(grammar, [("input", "output"), *rows])
    assert np.exp(scores["log_prob_given_input"]) == pytest.approx(list(expected.values()))

    predictions = fstphon.predict(grammar, [form], n=3)
    assert predictions["probability"] == pytest.approx(sorted(expected.values(), reverse=True)[:3])


def test_segment_coalesced_across_a_boundary_starts_the_second_morpheme():
    constraints = [("*+{b}", 1.0), ("*{b}+", 3.0), ("Uniformity({b}) / _ +", 0.5)]
    predictions = fstphon.predict(fstphon.import_(constraints, features=CHART), ["a b + p a"], n=5)
    assert predictions["output"].tolist() == ["a b a", "a b p a"]

    # [a + b a] violates *+{b} and Uniformity, and [a b + p a] violates *{b}+.
    coalesced_probability, faithful_probability = predictions["probability"]
    assert coalesced_probability / faithful_probability == pytest.approx(np.exp(3.0 - 1.0 - 0.5))


@pytest.mark.parametrize(
    ("markedness", "expected_outputs"),
    [("*[+coda]", ["a b . p l a", "a . p l a"]), ("*{b}", ["a b p l a", "a p l a"])],
)
def test_tableau_shows_syllables_only_if_a_constraint_uses_them(markedness, expected_outputs):
    grammar = fstphon.import_([(markedness, 1), ("Max({b})", 2)], features=CHART, onsets=ONSETS)
    lines = fstphon.predict(grammar, ["a b p l a"], format="otsoft").splitlines()
    # The OTSoft format has two header lines, and the outputs in its second column.
    assert [line.split("\t")[1] for line in lines[2:]] == expected_outputs

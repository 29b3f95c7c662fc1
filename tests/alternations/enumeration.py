"""A brute-force reference model of alternations, which lists every alignment of an input.

Faithfulness is evaluated with strings and regular expressions, independently of the package's transducer.
Segments are single letters, and an input is a string such as "ab+c". The entry point is `RandomProblem`.
"""

import re
from itertools import product
from typing import NamedTuple

import numpy as np

from fstphon.constraints.notation import parse_constraint
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.mapping_grammar import MappingGrammar
from fstphon.phonology.corpus import Corpus
from fstphon.phonology.mappings import MappingPair
from fstphon.wfst.symbol_table import SymbolTable
from tests.support import factories


class Step(NamedTuple):
    """A segment of the input, or a gap if `segment` is empty, with the text on either side of it.

    At a gap between two morphemes, both `before` and `after` include the +.
    """

    before: str
    segment: str
    after: str


class Edit(NamedTuple):
    """The output segment of an edit, which may be empty, and its violations [faithfulness constraint]."""

    output: str
    violations: np.ndarray


class Alignments(NamedTuple):
    """The outputs [alignment] and violations [alignment, constraint] of one input. Markedness is first."""

    outputs: np.ndarray
    violations: np.ndarray


class Faithfulness(NamedTuple):
    """A faithfulness constraint.

    Attributes:
        kind: "Max", "Dep", "Ident" or "Uniformity".
        segments: The target segments.
        features: For Ident, the protected features, joined by +.
        morpheme: The notation after "in", or "".
        left_context: The items before the edit, in reading order. Each is "#", "+" or a string of segments.
        right_context: The items after it.
    """

    kind: str
    segments: str
    features: str = ""
    morpheme: str = ""
    left_context: tuple[str, ...] = ()
    right_context: tuple[str, ...] = ()

    @property
    def text(self):
        """The constraint in the package's notation."""
        target = format_item(self.segments)
        text = f"{self.kind}({self.features},{target})" if self.features else f"{self.kind}({target})"
        if self.morpheme:
            text += f" in {self.morpheme}"
        if self.left_context or self.right_context:
            items = [*map(format_item, self.left_context), "_", *map(format_item, self.right_context)]
            text += " / " + " ".join(items)
        return text

    def is_in_scope(self, step):
        return (
            self._matches_morpheme(step)
            and matches_context(self.left_context[::-1], step.before[::-1])
            and matches_context(self.right_context, step.after)
        )

    def _matches_morpheme(self, step):
        if not self.morpheme:
            return True
        if not step.segment and step.before.endswith("+"):
            return False  # A gap between two morphemes is in neither.
        segments = step.before.split("+")[-1] + step.segment + step.after.split("+")[0]
        ordinal_from_start = step.before.count("+") + 1
        ordinal_from_end = -step.after.count("+") - 1
        selectors = [str(ordinal_from_start), str(ordinal_from_end), f"<{' '.join(segments)}>"]
        return {"first": "1", "last": "-1"}.get(self.morpheme, self.morpheme) in selectors


def format_item(item):
    return item if item in ("#", "+") else "{" + " ".join(item) + "}"


def matches_context(items, text):
    """Return whether `items` match at the start of `text`. A + in the text may be skipped."""
    pattern = "".join(r"(?=\+)" if item == "+" else rf"\+?[{item}]" for item in items)
    return bool(re.match(pattern, text + "#"))


def evaluate_edit(constraints, chart, step, output):
    """Return the violations of rewriting `step` as `output`, and the changed features that none protects."""
    changed_features = set()
    if not step.segment:
        kind = "Dep"
    elif not output:
        kind = "Max"
    else:
        kind = "Ident"
        rows = dict(zip(chart.segments, chart.values))
        value_pairs = zip(chart.features, rows[step.segment], rows[output])
        changed_features = {feature for feature, old, new in value_pairs if old != new}

    violations = np.zeros(len(constraints))
    unprotected_features = set(changed_features)
    target = step.segment or output
    for index, constraint in enumerate(constraints):
        if constraint.kind != kind or target not in constraint.segments or not constraint.is_in_scope(step):
            continue
        protected_features = set(constraint.features.split("+"))
        if kind != "Ident" or changed_features & protected_features:
            violations[index] = 1
            unprotected_features -= protected_features
    return violations, unprotected_features


def iter_simple_edits(constraints, chart, step):
    """Yield the faithful edit of `step`, and every deletion, insertion or substitution that is permitted."""
    yield Edit(step.segment, np.zeros(len(constraints)))
    for output in sorted({"", *chart.segments} - {step.segment}):
        violations, unprotected_features = evaluate_edit(constraints, chart, step, output)
        if violations.any() and not unprotected_features:
            yield Edit(output, violations)


def iter_coalescences(constraints, chart, left_step, gap, right_step):
    """Yield every permitted edit that merges the two segments around `gap`."""
    for output in chart.segments:
        uniformity_violations = [
            constraint.kind == "Uniformity" and output in constraint.segments and constraint.is_in_scope(gap)
            for constraint in constraints
        ]
        left_violations, left_unprotected = evaluate_edit(constraints, chart, left_step, output)
        right_violations, right_unprotected = evaluate_edit(constraints, chart, right_step, output)
        if any(uniformity_violations) and left_unprotected.isdisjoint(right_unprotected):
            yield Edit(output, left_violations + right_violations + uniformity_violations)


def enumerate_edit_sequences(constraints, chart, steps):
    """Return every sequence of edits that consumes `steps`."""
    if not steps:
        return [()]
    edits = iter_simple_edits(constraints, chart, steps[0])
    pairs = list(product(edits, enumerate_edit_sequences(constraints, chart, steps[1:])))
    if steps[0].segment and len(steps) >= 3:
        coalescences = iter_coalescences(constraints, chart, *steps[:3])
        pairs += product(coalescences, enumerate_edit_sequences(constraints, chart, steps[3:]))
    return [(edit, *later_edits) for edit, later_edits in pairs]


def split_into_steps(form):
    """Return the gaps and segments of the input `form`, in order."""
    steps = []
    for index, char in enumerate(form):
        before = form[:index]
        if char == "+":
            steps.append(Step(before + "+", "", form[index:]))
            continue
        if not before.endswith("+"):
            steps.append(Step(before, "", form[index:]))
        steps.append(Step(before, char, form[index + 1 :]))
    steps.append(Step(form, "", ""))
    return steps


def enumerate_alignments(faithfulness, markedness_grammar, form):
    chart = markedness_grammar.chart
    sequences = enumerate_edit_sequences(faithfulness, chart, split_into_steps(form))
    outputs = ["".join(edit.output for edit in edits) for edits in sequences]
    markedness_violations = markedness_grammar.count_violations(Corpus.from_words(chart, outputs))
    faithfulness_violations = np.array([sum(edit.violations for edit in edits) for edits in sequences])
    return Alignments(np.array(outputs), np.hstack([markedness_violations, faithfulness_violations]))


class RandomProblem:
    """A random grammar of alternations over three segments, with up to three random inputs.

    Attributes:
        rng: The random generator, for tests that need further random data.
        chart: The feature chart.
        grammar: The `MappingGrammar` to test.
        alignments: The `Alignments` of each input.
    """

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.chart = chart = factories.make_random_chart(rng, 3)
        kinds = ["Max", "Dep", "Ident", "Ident"]
        kinds.append(str(rng.choice(["Max", "Dep", "Uniformity"])))
        kinds.append(str(rng.choice(["Max", "Uniformity"])))
        faithfulness = [self._sample_faithfulness(kind) for kind in kinds]

        markedness_grammar = factories.make_random_grammar(rng, chart, {}, 3)
        entries = list(markedness_grammar.entries)
        for constraint in faithfulness:
            entries.append(WeightedConstraint(parse_constraint(constraint.text, chart), rng.uniform(0, 2)))
        self.grammar = MappingGrammar.from_grammar(Grammar(SymbolTable.from_chart(chart), tuple(entries)))

        templates = rng.choice(["x", "xx", "x+x", "xx+x", "x+x+x", "xxx"], 3)
        forms = [re.sub("x", lambda _: rng.choice(chart.segments), template) for template in templates]
        self.alignments = {
            form: enumerate_alignments(faithfulness, markedness_grammar, form) for form in forms
        }

    def _sample_faithfulness(self, kind):
        features = self.rng.choice([*self.chart.features, "f+g"]) if kind == "Ident" else ""
        unrestricted = [""] * 10
        morpheme = self.rng.choice([*unrestricted, "first", "last", "2", "-2", "<a>"])
        return Faithfulness(
            kind=kind,
            segments=self._sample_segments(),
            features=str(features),
            morpheme=str(morpheme),
            left_context=self._sample_context()[::-1],
            right_context=self._sample_context(),
        )

    def _sample_segments(self):
        return "".join(self.rng.choice(self.chart.segments, self.rng.integers(1, 4), replace=False))

    def _sample_context(self):
        """Return context items, nearest first."""
        contexts = [()] * 5 + [
            ("#",),
            ("+",),
            (self._sample_segments(),),
            ("+", self._sample_segments()),
            (self._sample_segments(), "+"),
            (self._sample_segments(), "#"),
        ]
        return contexts[self.rng.integers(len(contexts))]

    def sample_observations(self):
        """Return (input, output, frequency) for up to three possible outputs of each input."""
        observations = []
        for form, alignments in self.alignments.items():
            for output in np.unique(self.rng.choice(alignments.outputs, 3)).tolist():
                observations.append((form, output, self.rng.choice([0.5, 1, 7])))
        return observations

    def encode_segments(self, segments):
        return bytes(self.chart.segment_index[segment] for segment in segments)

    def encode_input(self, form):
        return tuple(self.encode_segments(morpheme) for morpheme in form.split("+"))

    def encode_mapping(self, form, output, frequency=1.0):
        return MappingPair(self.encode_input(form), self.encode_segments(output), frequency)

    def compute_probabilities(self, form):
        """Return P(output | `form`) for every possible output, under the grammar's weights."""
        outputs, violations = self.alignments[form]
        distinct_outputs, output_indices = np.unique(outputs, return_inverse=True)
        totals = np.bincount(output_indices, np.exp(-violations @ self.grammar.weights))
        return dict(zip(distinct_outputs.tolist(), totals / totals.sum()))

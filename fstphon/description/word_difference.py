"""`explain_difference`, which divides the difference between two words' scores into parts, each in words.

The score is `log_prob`, or harmony if the grammar gives no probabilities. There is a part for each
constraint, one for each weight table, and one for length. A constant could be added to every weight of a
table and be absorbed by log Z, so a table's weights are measured from their mean in the training words. The
part for length takes that mean, with log Z and the probability of the length.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fstphon.core.text import format_count
from fstphon.description.overview import NO_BREAK_SPACE
from fstphon.description.word_explanation import WordExplanation
from fstphon.model.grammar import Grammar
from fstphon.model.weight_tables import BoundaryWeight, NgramWeights, UnigramWeights, WeightTable

# The values of `DifferencePart.kind`.
CONSTRAINT = "constraint"
SEGMENTS = "segments"
SEQUENCES = "sequences"
MORPHEMES = "morphemes"
LENGTH = "length"

MAX_NAMED_TERMS = 2
# A smaller part is rounding error.
MIN_AMOUNT = 1e-9


class DifferencePart(NamedTuple):
    """One cause of the difference between two words.

    Attributes:
        kind: One of the module's constants.
        amount: Its contribution to the first word's score minus the second's.
        subject_index: The word that `predicate` is about: 0 for the first, and 1 for the second.
        predicate: The rest of a sentence. In a sequence of segments, # is a word boundary.
        constraint_index: For a constraint, its index in the grammar.
    """

    kind: str
    amount: float
    subject_index: int
    predicate: str
    constraint_index: int | None = None


class _Term(NamedTuple):
    """A segment or an n-gram of a word, with its weight and its count in the training words."""

    weight: float
    corpus_count: float
    name: str


def explain_difference(
    grammar: Grammar, first: WordExplanation, second: WordExplanation
) -> list[DifferencePart]:
    """Return the parts that sum to the score of `first` minus that of `second`, greatest first."""
    parts = list(_compare_constraints(first, second))
    if grammar.has_probabilities:
        for table in grammar.weight_tables:
            if isinstance(table, BoundaryWeight):
                parts.append(_compare_morphemes(grammar, table, first, second))
            else:
                parts.append(_compare_frequencies(grammar, table, first, second))
        parts.append(_compare_lengths(grammar, first, second))
    parts = [part for part in parts if abs(part.amount) > MIN_AMOUNT]
    return sorted(parts, key=lambda part: -part.amount)


def _compare_constraints(first: WordExplanation, second: WordExplanation) -> Iterator[DifferencePart]:
    first_costs = {reason.constraint_index: reason.cost for reason in first.reasons}
    second_costs = {reason.constraint_index: reason.cost for reason in second.reasons}
    reasons = {reason.constraint_index: reason for reason in (*first.reasons, *second.reasons)}
    for index, reason in reasons.items():
        amount = second_costs.get(index, 0.0) - first_costs.get(index, 0.0)
        # The subject has more violations. It is the disfavored word, unless OCP-Place has a negative term.
        subject_index = int(abs(second_costs.get(index, 0.0)) > abs(first_costs.get(index, 0.0)))
        degree = " more" if index in first_costs and index in second_costs else ""
        yield DifferencePart(CONSTRAINT, amount, subject_index, f"violates {reason.name}{degree}.", index)


def _compare_morphemes(
    grammar: Grammar, table: BoundaryWeight, first: WordExplanation, second: WordExplanation
) -> DifferencePart:
    scorer = grammar.table_scorers[table.name]
    amount = (scorer.score_words(first.word) - scorer.score_words(second.word)).item()
    subject_index = int(amount * table.weights.item() < 0)
    return DifferencePart(MORPHEMES, amount, subject_index, "has more morphemes.")


def _compare_frequencies(
    grammar: Grammar, table: WeightTable, first: WordExplanation, second: WordExplanation
) -> DifferencePart:
    """Compare two words under a table of segments or of n-grams."""
    first_terms = _count_terms(grammar, table, first)
    second_terms = _count_terms(grammar, table, second)
    amount = sum(term.weight for term in first_terms.elements())
    amount -= sum(term.weight for term in second_terms.elements())

    # The terms that the words share cancel out. The others are named from the most extreme on.
    worse_terms, better_terms = (second_terms, first_terms) if amount > 0 else (first_terms, second_terms)
    worst_terms = sorted(worse_terms - better_terms)[:MAX_NAMED_TERMS]
    best_terms = sorted(better_terms - worse_terms, reverse=True)[:MAX_NAMED_TERMS]
    kind = SEGMENTS if isinstance(table, UnigramWeights) else SEQUENCES
    worse_index = int(amount > 0)
    subject_index = worse_index if worst_terms else 1 - worse_index
    return DifferencePart(kind, amount, subject_index, _describe_terms(kind, worst_terms, best_terms))


def _count_terms(grammar: Grammar, table: WeightTable, explanation: WordExplanation) -> Counter[_Term]:
    """Return the terms that `table` adds to a word's score, less its mean weight for each segment."""
    scorer = grammar.table_scorers[table.name]
    arcs = scorer.automaton.trace_arcs(explanation.word.symbols[None])[:, 0]
    weights = scorer.arc_weights.take(arcs)
    weights[:-1] -= _compute_mean_weight(grammar, table)
    counts = replace(table, weights=table.observed).build_scorer(grammar.symbols).arc_weights.take(arcs)

    # Arc i reads token i + 1. A table of segments has no term for the last arc, which ends the word.
    tokens = ["#", *explanation.segments, "#"]
    if isinstance(table, NgramWeights):
        names = [
            NO_BREAK_SPACE.join(tokens[max(0, end - table.order) : end]) for end in range(2, len(tokens) + 1)
        ]
    else:
        names = explanation.segments
    return Counter(map(_Term, weights.tolist(), counts.tolist(), names))


def _compute_mean_weight(grammar: Grammar, table: WeightTable) -> float:
    """Return the table's total weight in the training words, divided by their number of segments."""
    if isinstance(table, BoundaryWeight):
        return 0.0
    segment_count = sum(length * word_count for length, word_count in grammar.lengths.items())
    return float((table.weights * table.observed).sum() / segment_count)


def _describe_terms(kind: str, worst_terms: list[_Term], best_terms: list[_Term]) -> str:
    """Contrast the disfavored word's `worst_terms` with the other's `best_terms`. Either may be empty."""
    worst_names = " and ".join(dict.fromkeys(term.name for term in worst_terms))
    best_names = " and ".join(dict.fromkeys(term.name for term in best_terms))
    if not worst_terms:
        return f"adds {kind} that the grammar rates above average: {best_names}."
    if not best_terms:
        return f"adds {kind} that the grammar rates below average: {worst_names}."
    # A weight holds only what the constraints leave unexplained, so it can disagree with the plain counts.
    is_rarer = max(term.corpus_count for term in worst_terms) < min(term.corpus_count for term in best_terms)
    noun_phrase = f"rarer {kind}" if is_rarer else f"{kind} that the grammar rates lower"
    return f"has {noun_phrase}: {worst_names}, against {best_names}."


def _compare_lengths(grammar: Grammar, first: WordExplanation, second: WordExplanation) -> DifferencePart:
    lengths = np.array([len(first.segments), len(second.segments)])
    mean_weight = sum(_compute_mean_weight(grammar, table) for table in grammar.weight_tables)
    log_z = grammar.compute_log_z(lengths.max())[lengths]
    scores = grammar.compute_length_log_probs(lengths) - log_z + mean_weight * lengths

    worse_index = int(scores.argmin())
    worse_length = int(lengths[worse_index])
    better_length = int(lengths[1 - worse_index])
    adjective = "longer" if worse_length > better_length else "shorter"
    predicate = f"is {adjective}: {format_count(worse_length, 'segment')}, against {better_length}."
    if worse_length not in grammar.lengths:
        predicate += " No word of the corpus has that length."
    return DifferencePart(LENGTH, float(scores[0] - scores[1]), worse_index, predicate)

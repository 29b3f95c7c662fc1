"""Measure the similarity of constraints by the correlation of their violations on probe words.

A probe is a corpus word with some segments replaced at random. Probes resemble real words, but also violate
the constraints that real words obey. `generate_probes` draws them, `correlate_columns` compares violation
matrices, and `find_recurring_constraints` matches constraints across grammars.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fstphon.constraints import Constraint
from fstphon.model.grammar import Grammar
from fstphon.phonology import SEGMENT_DTYPE, Corpus

PROBE_COUNT = 30_000
# The probability that a segment of a probe is replaced.
SUBSTITUTION_RATE = 0.3
# This proportion of the mean segment count is added to every count, so that unattested segments are drawn.
SEGMENT_COUNT_SMOOTHING = 0.05
# Two constraints are near-equivalent if their violations have at least this correlation.
NEAR_EQUIVALENT_CORRELATION = 0.7
# The similarity of a constraint to itself. It exceeds any correlation, so an exact match is always preferred.
EXACT_MATCH_SIMILARITY = 2


class RecurringConstraint(NamedTuple):
    """A constraint, with its weight in each grammar that contains it or a near-equivalent."""

    constraint: Constraint
    weights: list[float]


def generate_probes(words: Corpus, seed: int = 0) -> Corpus:
    """Draw `PROBE_COUNT` of `words`, and replace some segments with draws from the unigram distribution."""
    rng = np.random.default_rng(seed)
    probes = words.select_words(rng.integers(len(words), size=PROBE_COUNT))
    substitutes = draw_substitutes(words, len(probes.symbols), rng)
    substitution_mask = rng.random(len(substitutes)) < SUBSTITUTION_RATE
    return replace(probes, symbols=np.where(substitution_mask, substitutes, probes.symbols))


def draw_substitutes(words: Corpus, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `count` segment indices from the smoothed unigram distribution of `words`."""
    segment_counts = np.bincount(words.symbols, minlength=len(words.chart))
    smoothed_counts = segment_counts + SEGMENT_COUNT_SMOOTHING * segment_counts.mean()
    probabilities = smoothed_counts / smoothed_counts.sum()
    return rng.choice(len(probabilities), count, p=probabilities).astype(SEGMENT_DTYPE)


def correlate_columns(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute Pearson's r between each column of `first` and each column of `second`.

    Args:
        first: [word, first constraint] Violation counts.
        second: [word, second constraint] Violation counts on the same words.

    Returns:
        [first constraint, second constraint] The correlations, with 0 where either column is constant.
    """
    first = _center_columns(first)
    second = _center_columns(second)
    norm_products = np.outer(_compute_column_norms(first), _compute_column_norms(second))
    return np.clip(first.T @ second / np.where(norm_products > 0, norm_products, np.inf), -1, 1)


def _center_columns(matrix: np.ndarray) -> np.ndarray:
    return np.subtract(matrix, matrix.mean(axis=0), dtype=np.float32)


def _compute_column_norms(matrix: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("wc,wc->c", matrix, matrix, dtype=float))


def find_recurring_constraints(grammars: Sequence[Grammar], corpus: Corpus) -> list[RecurringConstraint]:
    """Match the constraints of several grammars, counting near-equivalent constraints as the same.

    Args:
        grammars: Grammars with the same chart as `corpus`.
        corpus: The words from which probes are generated.

    Returns:
        Every constraint that has no match in an earlier grammar, in order of appearance. The list therefore
        begins with all the constraints of the first grammar.
    """
    probes = generate_probes(corpus)
    recurring: list[RecurringConstraint] = []
    recurring_violations = np.zeros((len(probes), 0), np.float32)
    for grammar in grammars:
        if not grammar.entries:
            continue
        violations = grammar.count_violations(probes)
        correlations = correlate_columns(recurring_violations, violations)
        similarities = np.where(_match_exactly(recurring, grammar), EXACT_MATCH_SIMILARITY, correlations)

        for earlier, row in zip(recurring, similarities):
            if row.max() >= NEAR_EQUIVALENT_CORRELATION:
                earlier.weights.append(grammar.entries[row.argmax()].weight)

        new_indices = np.flatnonzero(similarities.max(axis=0, initial=0) < NEAR_EQUIVALENT_CORRELATION)
        for index in new_indices:
            entry = grammar.entries[index]
            recurring.append(RecurringConstraint(entry.constraint, [entry.weight]))
        recurring_violations = np.hstack([recurring_violations, violations[:, new_indices]], dtype=np.float32)
    return recurring


def _match_exactly(recurring: Sequence[RecurringConstraint], grammar: Grammar) -> np.ndarray:
    """Return a mask [recurring constraint, grammar's constraint] of the pairs that are equal."""
    constraints = grammar.constraints
    equal_mask = np.zeros((len(recurring), len(constraints)), bool)
    for index, earlier in enumerate(recurring):
        equal_mask[index] = [earlier.constraint == constraint for constraint in constraints]
    return equal_mask

"""Decide exactly whether one constraint includes another, or is a sum of others (`ConstraintRelations`).

Constraint A *includes* B if some word violates B, and no word violates B more often than A. A table of probes
refutes most inclusions cheaply. A shortest-path search over the constraints' automata decides the rest.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from fstphon.comparison.sides import ComparisonSide
from fstphon.phonology import Corpus
from fstphon.shortest_distance.equivalence import (
    VIOLATION_TOLERANCE,
    find_distinguishing_words,
    find_shortest_violating_word,
    intersect_with_syllabifier,
)
from fstphon.wfst.syllabifier import encode_symbols
from fstphon.wfst.symbol_table import SymbolTable
from fstphon.wfst.violation_automaton import ViolationAutomaton

# The number of probes used to refute inclusions before any automata are intersected.
SCREENING_PROBE_COUNT = 2_000
# The coefficients of a decomposition are rounded to this precision before they are verified.
COEFFICIENT_DECIMALS = 6


class ConstraintRelations:
    """Exact relations among the constraints of two grammars.

    They hold over all strings of the shared segments that have one of either side's lengths, under one rule
    for syllables. Constraints are indexed consecutively: the first side's, and then the second side's.

    Args:
        sides: The two grammars.
        shared_segments: For each side, its spelling of the segments that both have, in the same order.

    Attributes:
        violable_mask: For each constraint, whether any such string violates it.
    """

    def __init__(self, sides: Sequence[ComparisonSide], shared_segments: Sequence[Sequence[str]]) -> None:
        # The reference side supplies the spellings and the syllable rule.
        uses_syllables = [_uses_syllables(side) for side in sides]
        reference_index = 1 if uses_syllables[1] and not uses_syllables[0] else 0
        reference_side = sides[reference_index]
        reference_symbols = reference_side.grammar.symbols
        self._symbols = SymbolTable.from_chart(
            reference_symbols.chart.select_segments(shared_segments[reference_index]),
            reference_symbols.syllable_rule if any(uses_syllables) else None,
            any(side.grammar.symbols.has_morphemes for side in sides),
            reference_symbols.backoff_segments,
        )

        self._automata: list[ViolationAutomaton] = []
        lengths: set[int] = set()
        for side, segments in zip(sides, shared_segments):
            self._automata += side.build_automata(self._symbols, segments)
            lengths.update(side.grammar.lengths, np.unique(side.probes.lengths).tolist())
        self._lengths = np.array(sorted(lengths))

        self._screening_violations = self._build_screening_table(reference_side)
        self.violable_mask = np.count_nonzero(self._screening_violations, axis=0) > 0
        self.find_witnesses = cache(self._find_witnesses)

    def compute_inclusions(self, query_mask: np.ndarray) -> np.ndarray:
        """Return a mask of the pairs [i, j] in `query_mask` for which constraint i includes constraint j."""
        inclusion_mask = query_mask & self.violable_mask
        for j, violations in enumerate(self._screening_violations.T):
            is_violator = violations > 0
            lower_bounds = violations[is_violator, None] - VIOLATION_TOLERANCE
            inclusion_mask[:, j] &= (self._screening_violations[is_violator] > lower_bounds).all(axis=0)

        for i, j in np.argwhere(inclusion_mask).tolist():
            _, counterexample = self.find_witnesses(i, j)
            inclusion_mask[i, j] = counterexample is None
        return inclusion_mask

    def find_decomposition(self, constraint_index: int, included_indices: np.ndarray) -> list[int]:
        """Return two or more of `included_indices` whose weighted violations add up to the constraint's own.

        The list is empty if no such sum is found.
        """
        if len(included_indices) < 2:
            return []
        target_violations = self._screening_violations[:, constraint_index]
        included_violations = self._screening_violations[:, included_indices]
        covers_every_violator = included_violations[target_violations > 0].any(axis=1).all()
        if not covers_every_violator:
            return []
        from scipy.optimize import nnls

        # Least squares on the screening words proposes the coefficients, and the automata verify them.
        coefficients = nnls(included_violations, target_violations)[0].round(COEFFICIENT_DECIMALS)
        is_used = coefficients > 0
        part_indices = included_indices[is_used].tolist()
        if len(part_indices) < 2:
            return []
        counterexample = self._find_violator([constraint_index, *part_indices], [-1, *coefficients[is_used]])
        return [] if counterexample else part_indices

    def _build_screening_table(self, side: ComparisonSide) -> np.ndarray:
        """Return violation counts [word, constraint] that include a violator of every violable constraint."""
        probes = side.probes.select_words(np.arange(SCREENING_PROBE_COUNT))
        probes = side.map_words_to_chart(probes, self._symbols.chart, side.keys)
        probe_violations = self._count_violations(encode_symbols(probes, self._symbols))

        # Without a violator, a constraint would appear to be included in every other.
        extra_words = []
        for constraint_index in np.flatnonzero(~probe_violations.any(axis=0)).tolist():
            word = self._find_violator([constraint_index], [1.0])
            if word:
                extra_words.append([self._symbols.segments[symbol] for symbol in word])
        extra_violations = self._count_violations(Corpus.from_words(self._symbols, extra_words))
        return np.vstack([probe_violations, extra_violations])

    def _count_violations(self, words: Corpus) -> np.ndarray:
        """Return the violation counts of `words`, of shape [word, constraint]."""
        violations = np.zeros((len(words), len(self._automata)))
        for batch in words.iter_packed_batches():
            for index, fst in enumerate(self._automata):
                arc_violations = fst.build_violation_matrix()[:, 0]
                violations[batch.word_indices, index] = fst.automaton.sum_arc_values(batch, arc_violations)
        return violations

    def _find_witnesses(self, i: int, j: int) -> tuple[list[int] | None, ...]:
        """Return a shortest word that violates i more than j, and one that violates j more than i.

        Each is a list of indices into the shared segments, or None if there is no such word.
        """
        if i > j:  # One search answers both orders.
            return self.find_witnesses(j, i)[::-1]
        words = find_distinguishing_words(self._automata[i], self._automata[j], self._symbols, self._lengths)
        return tuple(None if word is None else self._symbols.segment_ids[word].tolist() for word in words)

    def _find_violator(self, constraint_indices: Sequence[int], weights: Sequence[float]) -> list[int] | None:
        """Return the symbols of a word whose weighted violations of these constraints do not sum to zero."""
        automata = [self._automata[index] for index in constraint_indices]
        product = intersect_with_syllabifier(automata, self._symbols)
        for sign in (1, -1):
            word = find_shortest_violating_word(product, [sign * weight for weight in weights], self._lengths)
            if word:
                return word
        return None


def _uses_syllables(side: ComparisonSide) -> bool:
    return any(constraint.needs_syllables(side.grammar.chart) for constraint in side.grammar.constraints)

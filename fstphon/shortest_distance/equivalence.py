"""Exact tests of whether constraints can be violated, or differ, on any word of specified lengths.

Each test is a shortest-path problem: the word that maximizes a weighted sum of violations shows whether that
sum is ever positive. The entry points are `is_violable`, `are_equivalent` and `find_distinguishing_words`.
"""

import numpy as np

from fstphon.constraints.constraint import Constraint
from fstphon.shortest_distance.semiring import reduce_max
from fstphon.shortest_distance.shortest_paths import ShortestPaths
from fstphon.shortest_distance.weighted_automaton import WeightedAutomaton
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.intersection import intersect_automata
from fstphon.wfst.syllabifier import build_syllabifier
from fstphon.wfst.symbol_table import SymbolTable
from fstphon.wfst.violation_automaton import ViolationAutomaton

# Real-valued violations that differ by less than this are equal.
VIOLATION_TOLERANCE = 1e-9


def intersect_with_syllabifier(fsts: list[ViolationAutomaton], symbols: SymbolTable) -> ViolationAutomaton:
    """Return the intersection of `fsts`, restricted to correctly parsed words."""
    syllabifier = ViolationAutomaton.from_automaton(build_syllabifier(symbols))
    return intersect_automata([syllabifier, *fsts])


def find_shortest_violating_word(
    fst: ViolationAutomaton, weights: list[float], lengths: np.ndarray
) -> list[int] | None:
    """Return the symbols of a shortest word whose weighted violations are positive, or None if there is none.

    Args:
        fst: The constraints' FST.
        weights: A weight of either sign for each constraint.
        lengths: The word lengths to consider.
    """
    # With the weights negated, the harmony of a word equals its weighted violations.
    automaton = WeightedAutomaton.from_violation_automaton(fst, -np.array(weights))
    allowed_lengths = set(lengths.tolist())
    best_distances = np.full(len(fst), -np.inf)  # the maximum over the suffix lengths so far
    all_distances = automaton.compute_backward_distances(max(allowed_lengths), semiring_sum=reduce_max)
    for length, distances in enumerate(all_distances):
        if distances[0] > VIOLATION_TOLERANCE and length in allowed_lengths:
            return ShortestPaths(automaton, length).trace_best_word(length)
        # If this length improves on the shorter ones in no state, then no greater length does.
        if best_distances[0] <= VIOLATION_TOLERANCE and (distances <= best_distances).all():
            break
        best_distances = np.maximum(best_distances, distances)
    return None


def is_violable(constraint: Constraint, symbols: SymbolTable, lengths: np.ndarray) -> bool:
    """Return whether any word of one of these `lengths` has nonzero violations, which may be negative."""
    fst = intersect_with_syllabifier([compile_constraint(constraint, symbols)], symbols)
    return any(find_shortest_violating_word(fst, [sign], lengths) is not None for sign in (1.0, -1.0))


def find_distinguishing_words(
    first: ViolationAutomaton, second: ViolationAutomaton, symbols: SymbolTable, lengths: np.ndarray
) -> tuple[list[int] | None, list[int] | None]:
    """Return a shortest word that violates `first` more than `second`, and one that does the reverse.

    Either is None if no word of these `lengths` qualifies. If both are None, the constraints are equivalent
    on those lengths. If only one is, one constraint subsumes the other.
    """
    fst = intersect_with_syllabifier([first, second], symbols)
    return (
        find_shortest_violating_word(fst, [1.0, -1.0], lengths),
        find_shortest_violating_word(fst, [-1.0, 1.0], lengths),
    )


def are_equivalent(first: Constraint, second: Constraint, symbols: SymbolTable, lengths: np.ndarray) -> bool:
    """Return whether two constraints assign the same violations to every word of these `lengths`."""
    if first == second:
        return True
    first_fst = compile_constraint(first, symbols)
    second_fst = compile_constraint(second, symbols)
    return find_distinguishing_words(first_fst, second_fst, symbols, lengths) == (None, None)

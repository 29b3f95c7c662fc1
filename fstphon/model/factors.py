"""The weighted factors of the grammar machine, which a search composes lazily instead of building it."""

from typing import NamedTuple

import numpy as np

from fstphon.model.grammar import Grammar


class Factor(NamedTuple):
    """A factor of the grammar machine, with an extra column so that the symbol -1 indexes a self-loop.

    Attributes:
        next_state: [state, symbol + 1]
        arc_scores: The term that each arc adds to a word's score, [state, symbol + 1].
        final_scores: [state]
    """

    next_state: np.ndarray
    arc_scores: np.ndarray
    final_scores: np.ndarray

    @classmethod
    def from_tables(cls, next_state: np.ndarray, scores: np.ndarray) -> "Factor":
        """Convert `next_state` [state, symbol] and `scores`, whose last column has the final scores."""
        self_loops = np.arange(len(next_state), dtype=next_state.dtype)
        arc_scores = np.pad(scores[:, :-1], ((0, 0), (0, 1)))
        return cls(np.column_stack([next_state, self_loops]), arc_scores, scores[:, -1])


def build_factors(grammar: Grammar) -> list[Factor]:
    """Return the factors of the weight tables, followed by those of `build_constraint_factors`."""
    table_factors = [
        Factor.from_tables(scorer.automaton.transition_table, scorer.arc_weights)
        for scorer in grammar.table_scorers.values()
    ]
    return table_factors + build_constraint_factors(grammar, grammar.weights)


def build_constraint_factors(grammar: Grammar, weights: np.ndarray) -> list[Factor]:
    """Return a factor for each group of constraints, which scores a violation as minus its weight."""
    return [
        Factor.from_tables(fst.automaton.transition_table, -fst.compute_arc_costs(weights[indices]))
        for indices, fst in grammar.violation_counter.constraint_groups
    ]

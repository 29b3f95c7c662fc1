"""`WellFormedAcceptor`, the minimal acceptor of the words that violate none of a grammar's bans.

It reads *tokens*: a segment's index, or `len(chart)` for a morpheme boundary. Like `MarkednessAcceptor`, from
which it is built, it tries every syllable role for a segment, so an edit resyllabifies the word.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fstphon.alternations.markedness_acceptor import MAX_ROLES_PER_SEGMENT, MarkednessAcceptor
from fstphon.constraints import Constraint
from fstphon.wfst.automaton import NO_ARC
from fstphon.wfst.pynini_conversion import minimize_transducer
from fstphon.wfst.symbol_table import SymbolTable


class WellFormedAcceptor(NamedTuple):
    """An acceptor whose start state is 0. Its last state is a dead state, to which missing arcs lead.

    Attributes:
        next_state: The target of each arc, [state, token, role].
        symbol: The symbol as which each arc reads its segment, [state, token, role].
        is_final: Whether a word can end in each state, [state]. The empty string is not accepted.
    """

    next_state: np.ndarray
    symbol: np.ndarray
    is_final: np.ndarray

    @classmethod
    def from_bans(cls, bans: Sequence[Constraint], symbols: SymbolTable) -> "WellFormedAcceptor":
        """Build the acceptor of the words over `symbols` that violate none of `bans`.

        Raises:
            LimitError: If the intersection of the bans is too large.
        """
        next_state, symbol = _enumerate_permitted_arcs(MarkednessAcceptor(bans, symbols), len(symbols.chart))
        next_state, symbol = minimize_transducer(next_state, symbol, start_state=0)

        # A copy of the start state is put first, and is not final. The dead state is put last.
        state_count = len(next_state) + 2
        shape = (state_count, -1, MAX_ROLES_PER_SEGMENT)
        symbol = np.vstack([symbol[0], symbol, np.full_like(symbol[0], NO_ARC)]).reshape(shape)
        next_state = np.vstack([next_state[0], next_state, next_state[0]]).reshape(shape)
        next_state = np.where(symbol == NO_ARC, state_count - 1, next_state + 1)
        boundary_token = len(symbols.chart)
        next_state[0, boundary_token, 0] = 0
        is_final = symbol[:, -1, 0] != NO_ARC
        is_final[0] = False
        return cls(next_state[:, :-1], symbol[:, :-1], is_final)

    @property
    def boundary_token(self) -> int:
        return self.next_state.shape[1] - 1

    def list_successors(self) -> np.ndarray:
        """Return the distinct states [state, successor] after one segment, padded with the dead state."""
        state_count = len(self.is_final)
        dead_state = state_count - 1
        successors = np.sort(self.next_state[:, :-1].reshape(state_count, -1))
        successors[np.diff(successors, prepend=-1) == 0] = dead_state
        successors.sort()
        max_successor_count = (successors != dead_state).sum(axis=1).max()
        return successors[:, : max(1, max_successor_count)]


def _enumerate_permitted_arcs(
    acceptor: MarkednessAcceptor, segment_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Search breadth-first over the arcs of `acceptor` that have no violation.

    The epsilon label is read at a morpheme boundary, so it serves as the token for that boundary.

    Returns:
        The target and the symbol or `NO_ARC` of each arc, both [state, label × role]. The label for the end
        of the word leads to state 0.
    """
    label_count = segment_count + 2
    epsilon_label = segment_count
    end_label = segment_count + 1
    state_ids = np.full(acceptor.state_count, NO_ARC)
    state_ids[0] = 0
    frontier = np.zeros(1, int)
    target_batches = []
    symbol_batches = []
    while len(frontier):
        states = frontier.repeat(label_count)
        labels = np.tile(np.arange(label_count), len(frontier))
        arcs = acceptor.read_labels(states, labels, at_boundary=labels == epsilon_label)
        violations = acceptor.get_arc_violations(states[arcs.query_index], arcs.symbol)
        is_permitted = abs(violations).sum(axis=1) == 0

        targets = np.zeros((len(states), MAX_ROLES_PER_SEGMENT), int)
        symbols = np.full(targets.shape, NO_ARC)
        cells = (arcs.query_index[is_permitted], arcs.role_index[is_permitted])
        targets[cells] = arcs.next_state[is_permitted]
        symbols[cells] = arcs.symbol[is_permitted]
        targets[labels == end_label] = 0

        frontier = np.unique(targets[state_ids[targets] == NO_ARC])
        state_ids[frontier] = state_ids.max() + 1 + np.arange(len(frontier))
        target_batches.append(state_ids[targets].reshape(-1, label_count * MAX_ROLES_PER_SEGMENT))
        symbol_batches.append(symbols.reshape(-1, label_count * MAX_ROLES_PER_SEGMENT))
    return np.vstack(target_batches), np.vstack(symbol_batches)

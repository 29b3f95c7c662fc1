"""The grammar machine, adapted to read an output as it is being generated (`MarkednessAcceptor`).

The grammar machine reads *symbols*: segments annotated with their syllable role and with any preceding
morpheme boundary (see `SymbolTable`). The edit transducer writes only *labels*: a segment's index,
`len(chart)` for epsilon, or `len(chart) + 1` for the end of the word. `MarkednessAcceptor` reads each
label as every symbol that it could be.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fstphon.constraints import Constraint
from fstphon.phonology.chart import get_bit_indices
from fstphon.wfst.automaton import index_unique_rows
from fstphon.wfst.grammar_machine import GrammarMachine
from fstphon.wfst.symbol_table import SymbolTable

# A consonant is an onset or a coda. A vowel is a nucleus or an offglide.
MAX_ROLES_PER_SEGMENT = 2


class Transitions(NamedTuple):
    """The transitions that are possible for a batch of queries. A query may have any number of them.

    Attributes:
        query_index: [transition] The index of the (state, label) pair that was queried.
        role_index: [transition] Which of the label's roles it has, from 0.
        symbol: [transition] The symbol as which the label is read.
        next_state: [transition] The target state.
    """

    query_index: np.ndarray
    role_index: np.ndarray
    symbol: np.ndarray
    next_state: np.ndarray


class MarkednessAcceptor:
    """A nondeterministic acceptor of outputs, whose arcs carry the markedness violations.

    It tries every syllable role for each segment, and only the correct parse reaches the end of the word.

    Its state is 2 * (state of the grammar machine) + pending. The pending bit is 1 from a morpheme boundary
    of the input until the next output segment, to which that boundary is attached.

    Attributes:
        state_count: The number of states.
        segment_classes: [label] Labels of the same class are equivalent for every markedness constraint.
    """

    def __init__(self, constraints: Sequence[Constraint], symbols: SymbolTable) -> None:
        machine = GrammarMachine.from_symbols(symbols).intersect_constraints(constraints)
        self._machine = machine
        self.state_count = 2 * machine.automaton.state_count

        # The machine's `arc_mask` already has a column for the end of the word. Add one for epsilon, which is
        # always allowed, and one for padding, which never is.
        self._end_symbol = len(symbols)
        self._epsilon_symbol = len(symbols) + 1
        self._padding_symbol = len(symbols) + 2
        self._next_state = np.pad(machine.automaton.next_state, ((0, 0), (0, 2)))
        self._arc_mask = np.pad(machine.automaton.arc_mask, ((0, 0), (0, 2)))
        self._arc_mask[:, self._epsilon_symbol] = True

        # [arc of a factor automaton, constraint], with the columns in the order of `constraints`.
        identity = sparse.eye_array(len(constraints), format="csr")
        self._default_tier_violations = (
            machine.default_tier_automaton.build_sparse_violation_matrix()
            @ identity[machine.default_tier_mask]
        )
        self._nonlocal_violations = (
            machine.nonlocal_automaton.build_sparse_violation_matrix() @ identity[~machine.default_tier_mask]
        )

        self._label_symbols = self._build_label_symbols(symbols)
        self.segment_classes = self._classify_labels()

    def _build_label_symbols(self, symbols: SymbolTable) -> np.ndarray:
        """Return the symbols [pending bit, label, role] as which each label can be read."""
        epsilon_label = len(symbols.chart)
        end_label = epsilon_label + 1
        label_symbols = np.full((2, end_label + 1, MAX_ROLES_PER_SEGMENT), self._padding_symbol)
        label_symbols[:, epsilon_label, 0] = self._epsilon_symbol
        label_symbols[:, end_label, 0] = self._end_symbol

        # With morphemes, the second half of a segment's symbols are those that follow a boundary.
        row_count = 2 if symbols.has_morphemes else 1
        for segment, symbol_mask in enumerate(symbols.segment_masks.values()):
            segment_symbols = np.reshape(get_bit_indices(symbol_mask), (row_count, -1))
            label_symbols[:, segment, : segment_symbols.shape[1]] = segment_symbols
        return label_symbols

    def _classify_labels(self) -> np.ndarray:
        """Return an index for each label, equal for labels with the same transitions and violations."""
        tables = []
        for factor in (self._machine.default_tier_automaton, self._machine.nonlocal_automaton):
            tables += [factor.automaton.next_state, factor.automaton.arc_mask, factor.violation_rows]
        symbol_columns = np.vstack([table[:, : self._end_symbol] for table in tables])
        symbol_classes, _ = index_unique_rows(symbol_columns.T)

        # The end, epsilon and padding symbols each have a class of their own.
        symbol_classes = np.append(symbol_classes, [-1, -2, -3])
        without_boundary, with_boundary = symbol_classes[self._label_symbols]
        label_classes, _ = index_unique_rows(np.hstack([without_boundary, with_boundary]))
        return label_classes

    def read_labels(self, states: np.ndarray, labels: np.ndarray, at_boundary: np.ndarray) -> Transitions:
        """Return every transition that reads one of `labels` in the corresponding one of `states`.

        Args:
            states: [query] The states of this acceptor.
            labels: [query] The labels to read.
            at_boundary: [query] Whether the label is written at a morpheme boundary of the input.
        """
        machine_states, is_pending = np.divmod(states, 2)
        if self._machine.symbols.has_morphemes:
            # A word cannot start with a morpheme boundary, so one is ignored in the start state.
            is_pending |= at_boundary & (machine_states > 0)

        transition_classes = self._machine.automaton.transition_class[machine_states]
        candidate_symbols = self._label_symbols[is_pending, labels]
        query_index, role = np.nonzero(self._arc_mask[transition_classes[:, None], candidate_symbols])
        symbols = candidate_symbols[query_index, role]

        # Epsilon leaves the machine in its state, with any boundary still pending. A segment clears the bit.
        states_after_epsilon = (2 * machine_states + is_pending)[query_index]
        states_after_segment = 2 * self._next_state[transition_classes[query_index], symbols]
        next_states = np.where(symbols == self._epsilon_symbol, states_after_epsilon, states_after_segment)
        return Transitions(query_index, role, symbols, next_states)

    def get_arc_violations(self, states: np.ndarray, symbols: np.ndarray) -> sparse.csr_array:
        """Return the violations [arc, constraint] of the arcs that read `symbols` [arc] in `states` [arc]."""
        machine = self._machine
        machine_states = states // 2
        default_tier_states = machine.default_tier_state[machine_states]
        nonlocal_states = machine.nonlocal_state[machine.automaton.transition_class[machine_states]]

        # Epsilon has no column, so it wraps around to column 0, and its rows are then multiplied by zero.
        # The count is an int64 so that the arc indices of the uint32 states cannot overflow.
        column_count = np.int64(self._end_symbol + 1)
        columns = symbols % column_count
        violations = (
            self._default_tier_violations[default_tier_states * column_count + columns]
            + self._nonlocal_violations[nonlocal_states * column_count + columns]
        )
        is_overt = symbols != self._epsilon_symbol
        return sparse.diags_array(is_overt.astype(float)) @ violations

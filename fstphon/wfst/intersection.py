"""Intersection of deterministic automata by the product construction.

`build_product` intersects unweighted automata, and `intersect_automata` also carries over their violations.
The *factors* are the automata that are intersected. Each state of the product is a tuple of their states.
"""

from collections.abc import Sequence

import numpy as np
import pynini

from fstphon.core import limits
from fstphon.wfst.automaton import NO_ARC, Automaton, build_size_limit_error
from fstphon.wfst.pynini_conversion import convert_arrays_to_fst, convert_fst_to_arrays
from fstphon.wfst.violation_automaton import ViolationAutomaton

# The keys that identify product states must fit in an int64.
_MAX_STATE_KEY = 2**62


def intersect_automata(
    factors: Sequence[ViolationAutomaton], max_states: int | None = None
) -> ViolationAutomaton:
    """Return the intersection of `factors`, which has all their constraints in the same order.

    The result needs no minimization. Each constraint's violations stay separate, so two product states are
    equivalent only if they are equivalent in every factor, and the factors are minimal.

    Raises:
        LimitError: If the product is too large. See `build_product`.
    """
    product, factor_states = build_product([factor.automaton for factor in factors], max_states)

    constraint_count = sum(factor.constraint_count for factor in factors)
    violation_row_index = np.empty((constraint_count, product.state_count), np.uint32)
    violation_rows = [factors[0].violation_rows[:1]]  # All factors share the row of zeros.
    row_constraint_indices = []
    context_indices = {}
    constraint_offset = 0
    row_offset = 0
    for factor, states in zip(factors, factor_states):
        row_index = factor.violation_row_index
        if row_offset:
            row_index = row_index + np.uint32(row_offset) * (row_index > 0)
        destination = violation_row_index[constraint_offset : constraint_offset + factor.constraint_count]
        row_index.take(states, axis=1, out=destination, mode="clip")  # The default mode would buffer `out`.

        violation_rows.append(factor.violation_rows[1:])
        row_constraint_indices.append(factor.row_constraint_index + constraint_offset)
        for name, contexts in factor.context_indices.items():
            context_indices[name] = contexts[states]
        constraint_offset += factor.constraint_count
        row_offset += len(factor.row_constraint_index)

    return ViolationAutomaton(
        product,
        violation_row_index,
        np.vstack(violation_rows),
        np.concatenate(row_constraint_indices),
        context_indices,
    )


def build_product(
    factors: Sequence[Automaton], max_states: int | None = None
) -> tuple[Automaton, np.ndarray]:
    """Build the reachable part of the product of `factors`.

    pynini composes only the automata whose states are the factors' transition classes, which are much
    smaller. That gives the classes of the product. Its states are the distinct targets of their arcs.

    Args:
        factors: Automata over the same symbols.
        max_states: The limit on the product's states. By default `limits.MAX_AUTOMATON_ARCS` limits its arcs.

    Returns:
        The product, with its states sorted by transition class, and the state of each factor in each of
        them, [factor, state].

    Raises:
        LimitError: If the product exceeds the limit.
    """
    class_table, factor_classes = _compose_transition_classes(factors)
    class_count, symbol_count = class_table.shape

    is_final = np.ones(class_count, bool)
    for factor, classes in zip(factors, factor_classes):
        is_final &= factor.arc_mask[classes, -1]
    arc_mask = np.column_stack([class_table != NO_ARC, is_final])
    arcs = np.flatnonzero(arc_mask[:, :-1])

    # Each of these arrays has an entry for the start state, and then one for the target of each arc.
    target_classes = np.append(0, class_table.take(arcs))
    factor_targets = []
    for factor, classes in zip(factors, factor_classes):
        targets = np.zeros(len(target_classes), np.uint32)
        targets[1:] = factor.next_state[classes].take(arcs)
        factor_targets.append(targets)

    keys = _encode_state_keys(target_classes, class_count, factors, factor_targets)
    _, representatives, target_states = np.unique(keys, return_index=True, return_inverse=True)
    if max_states and len(representatives) > max_states:
        raise build_size_limit_error(max_states, "states")
    if not max_states and len(representatives) > limits.MAX_AUTOMATON_ARCS // symbol_count:
        raise build_size_limit_error()

    next_state = np.zeros(class_table.shape, np.uint32)
    next_state.put(arcs, target_states[1:])
    product = Automaton(target_classes[representatives].astype(np.uint32), next_state, arc_mask)
    return product, np.array([targets[representatives] for targets in factor_targets])


def _encode_state_keys(
    classes: np.ndarray, class_count: int, factors: Sequence[Automaton], factor_states: list[np.ndarray]
) -> np.ndarray:
    """Encode each tuple (class, state of each factor) as a mixed-radix integer that sorts by class first."""
    keys = classes.astype(np.int64)
    key_bound = class_count
    for factor, states in zip(factors, factor_states):
        if key_bound * factor.state_count > _MAX_STATE_KEY:
            # Replacing the keys with their ranks preserves their order.
            keys = np.unique(keys, return_inverse=True)[1]
            key_bound = len(keys)
        keys = keys * factor.state_count + states
        key_bound *= factor.state_count
    return keys


def _compose_transition_classes(factors: Sequence[Automaton]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the product's table of next classes [class, symbol], and each factor's class [factor][class]."""
    class_tables = [_build_class_table(factor) for factor in factors]
    # Many constraints have the same table, which needs to be composed only once.
    table_keys = [table.tobytes() for table in class_tables]
    distinct_tables = dict(zip(table_keys, class_tables))

    product_table, factor_classes = _compose_tables(list(distinct_tables.values()))
    # Classes that share the first factor's class read the same rows of its tables. If they are consecutive,
    # those rows stay in the processor's cache. The sort is stable, so the start class is still 0.
    order = np.argsort(factor_classes[0], kind="stable")
    new_classes = np.argsort(order).astype(np.int32)
    product_table = np.where(product_table == NO_ARC, NO_ARC, new_classes[product_table])[order]
    classes_by_key = dict(zip(distinct_tables, factor_classes[:, order]))
    return product_table, [classes_by_key[key] for key in table_keys]


def _build_class_table(automaton: Automaton) -> np.ndarray:
    """Return the transition class of each arc's target, or `NO_ARC`, [class, symbol]."""
    target_classes = automaton.transition_class[automaton.next_state].astype(np.int32)
    return np.where(automaton.arc_mask[:, :-1], target_classes, NO_ARC)


def _compose_tables(tables: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the product of transition tables, and each table's state in it [table, state], recursively."""
    if len(tables) == 1:
        return tables[0], np.arange(len(tables[0]))[None]

    middle = len(tables) // 2
    left_table, left_factor_states = _compose_tables(tables[:middle])
    right_table, right_factor_states = _compose_tables(tables[middle:])
    product_table, left_states, right_states = _compose_pair(left_table, right_table)
    factor_states = np.vstack([left_factor_states[:, left_states], right_factor_states[:, right_states]])
    return product_table, factor_states


def _compose_pair(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the product of two transition tables, and the states of `left` and of `right` in it, [state].

    pynini does not report which pair of states a composed state stands for. So the left transducer maps
    arc indices to symbols and the right one maps symbols to arc indices. The labels of each composed arc
    then identify the two arcs that it came from.
    """
    _check_product_size(left, right)
    left_fst = _build_arc_transducer(left, reads_symbols=False)
    right_fst = _build_arc_transducer(right, reads_symbols=True)
    sources, arcs, final_weights = convert_fst_to_arrays(
        pynini.compose(left_fst, right_fst, compose_filter="trivial", connect=False)
    )

    state_count = len(final_weights)
    symbol_count = left.shape[1]
    left_arcs = arcs["ilabel"] - 1
    right_arcs = arcs["olabel"] - 1
    targets = arcs["next"]

    product_table = np.full((state_count, symbol_count), NO_ARC, np.int32)
    product_table[sources, left_arcs % symbol_count] = targets
    left_states = np.zeros(state_count, np.int64)
    left_states[targets] = left.take(left_arcs)
    right_states = np.zeros(state_count, np.int64)
    right_states[targets] = right.take(right_arcs)
    return product_table, left_states, right_states


def _build_arc_transducer(table: np.ndarray, reads_symbols: bool) -> pynini.Fst:
    """Return a transducer from symbols to flat arc indices of `table`, or else the inverse of that."""
    state_count, symbol_count = table.shape
    arcs = np.flatnonzero(table != NO_ARC)
    sources = arcs // symbol_count
    # Label 0 is epsilon.
    arc_labels = arcs + 1
    symbol_labels = arcs % symbol_count + 1

    final_weights = np.zeros(state_count)
    if reads_symbols:
        return convert_arrays_to_fst(sources, symbol_labels, arc_labels, table.take(arcs), final_weights)
    return convert_arrays_to_fst(sources, arc_labels, symbol_labels, table.take(arcs), final_weights)


def _check_product_size(left: np.ndarray, right: np.ndarray) -> None:
    """Raise `LimitError` if the product of two transition tables has too many reachable states.

    pynini cannot be interrupted, so a breadth-first search counts the states before composition.
    """
    max_states = limits.MAX_AUTOMATON_ARCS // left.shape[1]
    right_state_count = len(right)
    if len(left) * right_state_count <= max_states:
        return

    # The pair of states (l, r) is encoded as l * right_state_count + r.
    visited = np.zeros(1, np.int64)
    frontier = visited
    while len(frontier):
        left_targets = left[frontier // right_state_count].astype(np.int64)
        right_targets = right[frontier % right_state_count]
        has_arc = (left_targets != NO_ARC) & (right_targets != NO_ARC)
        targets = np.sort((left_targets * right_state_count + right_targets)[has_arc])
        distinct_targets = targets[np.diff(targets, prepend=-1) > 0]

        frontier = np.setdiff1d(distinct_targets, visited, assume_unique=True)
        visited = np.concatenate([visited, frontier])
        if len(visited) > max_states:
            raise build_size_limit_error()

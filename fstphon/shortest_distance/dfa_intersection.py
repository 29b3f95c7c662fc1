"""`intersect_with_dfa`, the compiled intersection of a weighted automaton with a small DFA.

The search builds thousands of these products and discards each at once. `fstphon.wfst.intersection`, which
uses pynini, is too slow for that and cannot be called from a kernel.
"""

import numpy as np

from fstphon.compiled.jit import jit
from fstphon.compiled.layout import FLOAT64_LANES
from fstphon.compiled.vectors import allocate_aligned, load_vector, store_vector
from fstphon.shortest_distance.forward_backward import PackedAutomaton, expand_class_offsets

# The product may have this many stored arcs (classes times symbols) for each state that the limit allows.
MAX_ARCS_PER_STATE = 4
# These size the hash table for a typical product, which is much smaller than the largest possible one.
BUCKETS_PER_STATE = 16
EXTRA_BUCKETS = 50_000


@jit
def intersect_with_dfa(
    automaton: PackedAutomaton, dfa_next_state: np.ndarray, dfa_start: np.uint32, max_states: int
) -> tuple[PackedAutomaton, np.ndarray, np.ndarray]:
    """Build the reachable product of `automaton` and an unweighted DFA, by breadth-first search.

    A product state is a pair (state, DFA state), and a product class is a pair (class, DFA state). Every
    word has the same weight in the product as in `automaton`.

    Args:
        automaton: The weighted automaton.
        dfa_next_state: The DFA's complete transition table, uint32 [DFA state, symbol].
        dfa_start: The DFA's start state.
        max_states: The limit on the product's states.

    Returns:
        The product; the class of `automaton` in each product class, [class]; and the DFA state in each
        product class, [class]. If the product exceeds the limit, it has no states and both arrays are empty.
    """
    class_offsets, next_state, row_index, arc_potentials, class_potentials = automaton
    symbol_count = next_state.shape[1]
    dfa_state_count = len(dfa_next_state)
    transition_class = expand_class_offsets(class_offsets)

    pair_count = len(row_index) * dfa_state_count
    state_capacity = min(pair_count, max_states)
    max_classes = MAX_ARCS_PER_STATE * max_states // symbol_count + 1
    class_capacity = min(len(next_state) * dfa_state_count, state_capacity, max_classes)
    bucket_count = 1
    while bucket_count < min(pair_count, BUCKETS_PER_STATE * len(row_index) + EXTRA_BUCKETS):
        bucket_count *= 2

    # Product states and classes get ids in order of discovery, and are looked up in chained hash tables.
    # Ids start at 1, so that 0 can end a chain. "Left" refers to `automaton`, and "right" to the DFA.
    state_buckets = np.zeros(bucket_count, np.uint32)
    state_chain = np.empty(state_capacity + 1, np.uint32)
    state_left = np.empty(state_capacity + 1, np.uint32)
    state_right = np.empty(state_capacity + 1, np.uint32)
    state_class = np.empty(state_capacity + 1, np.uint32)
    class_buckets = np.zeros(len(next_state), np.uint32)  # The bucket of a product class is its left class.
    class_chain = np.empty(class_capacity + 1, np.uint32)
    class_left = np.empty(class_capacity + 1, np.uint32)
    class_right = np.empty(class_capacity + 1, np.uint32)
    targets = np.empty((class_capacity, symbol_count), np.uint32)  # State ids, [class id - 1, symbol].

    # Insert the start state and its class.
    state_count = 1
    state_buckets[dfa_start & (bucket_count - 1)] = 1
    state_chain[1] = 0
    state_left[1] = 0
    state_right[1] = dfa_start
    state_class[1] = 1
    class_count = 1
    class_buckets[0] = 1
    class_chain[1] = 0
    class_left[1] = 0
    class_right[1] = dfa_start

    source_class = 0
    while source_class < class_count:
        source_class += 1
        for b in range(symbol_count):
            if not class_potentials[class_left[source_class], b]:
                targets[source_class - 1, b] = 1  # The arc is missing, so any valid target will do.
                continue

            left = next_state[class_left[source_class], b]
            right = dfa_next_state[class_right[source_class], b]
            bucket = np.uint64((left * dfa_state_count + right) & (bucket_count - 1))
            state_id = state_buckets[bucket]
            while state_id and (state_left[state_id] != left or state_right[state_id] != right):
                state_id = state_chain[state_id]

            if not state_id:
                left_class = transition_class[left]
                class_id = class_buckets[left_class]
                while class_id and class_right[class_id] != right:
                    class_id = class_chain[class_id]

                if state_count == state_capacity or (class_count == class_capacity and not class_id):
                    empty_product = PackedAutomaton(
                        class_offsets[:1], targets[:0], row_index[:0], arc_potentials, class_potentials[:0]
                    )
                    return empty_product, class_left[:0], class_right[:0]

                if not class_id:
                    class_count += 1
                    class_id = np.uint32(class_count)
                    class_left[class_count] = left_class
                    class_right[class_count] = right
                    class_chain[class_count] = class_buckets[left_class]
                    class_buckets[left_class] = class_id

                state_count += 1
                state_id = np.uint32(state_count)
                state_left[state_count] = left
                state_right[state_count] = right
                state_class[state_count] = class_id
                state_chain[state_count] = state_buckets[bucket]
                state_buckets[bucket] = state_id
            targets[source_class - 1, b] = state_id

    # Sort the states by class with a counting sort. Filling class id c advances `product_offsets[c]` from
    # the start of that class to its end, which is the offset that zero-based class c needs.
    product_offsets = np.zeros(class_count + 2, np.uint32)
    for i in range(1, state_count + 1):
        product_offsets[state_class[i] + 1] += 1
    for c in range(1, class_count + 1):
        product_offsets[c + 1] += product_offsets[c]
    product_row_index = np.empty(state_count, np.uint32)
    sorted_index = np.empty(state_count + 1, np.uint32)
    for i in range(1, state_count + 1):
        sorted_index[i] = product_offsets[state_class[i]]
        product_row_index[sorted_index[i]] = row_index[state_left[i]]
        product_offsets[state_class[i]] += 1

    product_potentials = allocate_aligned(class_count, arc_potentials.shape[1])
    for c in range(class_count):
        for b in range(symbol_count):
            targets[c, b] = sorted_index[targets[c, b]]
        for j in range(0, arc_potentials.shape[1], FLOAT64_LANES):
            store_vector(product_potentials, c, j, load_vector(class_potentials, class_left[c + 1], j))

    product = PackedAutomaton(
        product_offsets[:-1], targets[:class_count], product_row_index, arc_potentials, product_potentials
    )
    return product, class_left[1 : class_count + 1], class_right[1 : class_count + 1]

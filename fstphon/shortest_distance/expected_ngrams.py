"""The expected count of every n-gram on a tier, in the layout that `Corpus.count_ngrams` uses.

Intersecting the machine with a DFA that remembers n - 1 tier symbols would make it too large. Instead an
n-gram is split into a *context* of n - 2 symbols, a middle symbol and a last symbol. The forward distances
are split by context, the backward distances are split by the next symbol on the tier, and an arc that reads
the middle symbol joins them. The entry points are `compute_expected_ngrams` and `compute_expected_bigrams`.
"""

from typing import NamedTuple

import numpy as np

from fstphon.compiled.jit import jit
from fstphon.compiled.layout import FLOAT64_LANES, copy_aligned, pad_width
from fstphon.compiled.vectors import (
    allocate_aligned,
    load_vector,
    make_zero_vector,
    multiply_add,
    store_vector,
)
from fstphon.compiled.worker_pool import WorkerPool
from fstphon.core import limits
from fstphon.phonology.chart import compute_tier_indices
from fstphon.shortest_distance.dfa_intersection import intersect_with_dfa
from fstphon.shortest_distance.forward_backward import (
    POSITION_BATCH_SIZE,
    ForwardPass,
    PackedAutomaton,
    expand_class_offsets,
    run_forward_pass,
    step_backward,
)
from fstphon.wfst.automaton import build_size_limit_error
from fstphon.wfst.symbol_table import SymbolTable


class _ContextProduct(NamedTuple):
    """The product of the weighted automaton and the DFA whose state is the context.

    Attributes:
        automaton: The product.
        original_classes: The weighted automaton's transition class in each product class, uint32 [class].
        contexts: The context in each product class, uint32 [class].
        alpha: The product's forward distances, [length, state].
    """

    automaton: PackedAutomaton
    original_classes: np.ndarray
    contexts: np.ndarray
    alpha: np.ndarray


class _TierColumns(NamedTuple):
    """The columns of the automaton's tables, divided by whether they are visible on the tier.

    Attributes:
        visible: The symbols on the tier, and last the column of final weights, [tier column].
        skipped: The symbols that an n-gram can span without including them.
        visible_potentials: The `visible` columns of `arc_potentials`, padded [row, tier column].
    """

    visible: np.ndarray
    skipped: np.ndarray
    visible_potentials: np.ndarray


def compute_expected_bigrams(forward_pass: ForwardPass, symbols: SymbolTable, tier_mask: int) -> np.ndarray:
    """Return the expected counts of adjacent segments on a tier, whatever their syllable roles.

    Args:
        forward_pass: The grammar's forward pass.
        symbols: The grammar's symbols.
        tier_mask: The bit mask of the segments on the tier.

    Returns:
        Counts, [first segment + 1, second segment + 1]. The last index is the word boundary.
    """
    tier_symbols = compute_tier_indices(tier_mask, len(symbols.chart))[symbols.segment_ids]
    single_band = forward_pass.backward_initial_weights[None]
    padded_counts = compute_expected_ngrams(forward_pass, tier_symbols, 2, single_band, WorkerPool())
    return padded_counts[:, : tier_mask.bit_count() + 1]


def compute_expected_ngrams(
    forward_pass: ForwardPass,
    tier_symbols: np.ndarray,
    n: int,
    backward_initial_weights: np.ndarray,
    workers: WorkerPool,
    boundary_mask: np.ndarray | None = None,
) -> np.ndarray:
    """Return the expected count of every n-gram on a tier, for each band of word lengths.

    Args:
        forward_pass: The grammar's forward pass.
        tier_symbols: Each symbol's index in the tier's alphabet, or -1 if it is not on the tier, [symbol].
            Symbols may share an index. The word boundary has the index after the highest.
        n: The length of the n-grams, at least 2.
        backward_initial_weights: For each band, `forward_pass.backward_initial_weights` with zeros for the
            lengths outside the band, [band, length].
        workers: The threads, each of which counts one band at a time.
        boundary_mask: The symbols that begin a new domain, such as a morpheme, bool [symbol]. Everything
            before such a symbol counts as the word boundary.

    Returns:
        Counts, padded [band * prefix, last tier symbol]. A prefix is the first n - 1 tier symbols, as the
        digits of a number whose base is the size of the tier's alphabet, including the boundary.

    Raises:
        LimitError: If the product with the contexts has too many states.
    """
    if boundary_mask is None:
        boundary_mask = np.zeros(len(tier_symbols), bool)
    band_count, length_count = backward_initial_weights.shape
    alphabet_size = int(tier_symbols.max()) + 2
    context_count = alphabet_size ** (n - 2)
    prefix_count = context_count * alphabet_size

    # These tables are [context, symbol]. The last context consists entirely of word boundaries.
    boundary_context = context_count - 1
    effective_context = np.where(boundary_mask, boundary_context, np.arange(context_count)[:, None])
    prefix_index = (effective_context * alphabet_size + tier_symbols).astype(np.uint32)
    if n > 2:
        next_context = np.where(tier_symbols >= 0, prefix_index % context_count, effective_context)
        product = _intersect_with_contexts(forward_pass, next_context, boundary_context, length_count - 1)
    else:
        product = _build_single_context_product(forward_pass)

    automaton = forward_pass.packed_automaton
    columns = _select_tier_columns(automaton, tier_symbols, boundary_mask)
    counts = allocate_aligned(band_count * prefix_count, columns.visible_potentials.shape[1])
    accumulate_counts = _accumulate_tier_counts if len(columns.skipped) else _accumulate_adjacent_counts

    def count_band(band: int) -> None:
        max_length = np.flatnonzero(backward_initial_weights[band])[-1]
        end_weights = backward_initial_weights[band, : max_length + 1]
        band_counts = counts[band * prefix_count : (band + 1) * prefix_count]
        accumulate_counts(
            automaton, product, columns, prefix_index, forward_pass.scale_factors, end_weights, band_counts
        )

    # The band of the longest words takes the most time, so it starts first.
    workers.map(count_band, reversed(range(band_count)))
    return _merge_columns(counts, columns.visible, tier_symbols, boundary_mask, alphabet_size)


def _intersect_with_contexts(
    forward_pass: ForwardPass, next_context: np.ndarray, start_context: int, max_length: int
) -> _ContextProduct:
    automaton, original_classes, contexts = intersect_with_dfa(
        forward_pass.packed_automaton,
        next_context.astype(np.uint32),
        np.uint32(start_context),
        limits.MAX_SCRATCH_STATES,
    )
    if not len(original_classes):
        raise build_size_limit_error(limits.MAX_SCRATCH_STATES, "states")
    alpha, _, _ = run_forward_pass(automaton, max_length)
    return _ContextProduct(automaton, original_classes, contexts, alpha)


def _build_single_context_product(forward_pass: ForwardPass) -> _ContextProduct:
    """Return the product for bigrams, whose only context is empty. It is the automaton itself."""
    automaton = forward_pass.packed_automaton
    class_count = len(automaton.next_state)
    return _ContextProduct(
        automaton,
        original_classes=np.arange(class_count, dtype=np.uint32),
        contexts=np.zeros(class_count, np.uint32),
        alpha=forward_pass.alpha,
    )


def _select_tier_columns(
    automaton: PackedAutomaton, tier_symbols: np.ndarray, boundary_mask: np.ndarray
) -> _TierColumns:
    is_on_tier = tier_symbols >= 0
    visible = np.append(np.flatnonzero(is_on_tier), len(tier_symbols))
    skipped = np.flatnonzero(~is_on_tier & ~boundary_mask)
    if is_on_tier.all():
        return _TierColumns(visible, skipped, automaton.arc_potentials)
    return _TierColumns(visible, skipped, copy_aligned(automaton.arc_potentials[:, visible]))


def _merge_columns(
    counts: np.ndarray,
    visible_columns: np.ndarray,
    tier_symbols: np.ndarray,
    boundary_mask: np.ndarray,
    alphabet_size: int,
) -> np.ndarray:
    """Sum the columns of `counts` whose symbols have the same index in the tier's alphabet."""
    column_tier_symbols = np.append(tier_symbols, alphabet_size - 1)[visible_columns]
    if np.array_equal(column_tier_symbols, np.arange(alphabet_size)) and not boundary_mask.any():
        return counts

    # A symbol that begins a domain has nothing before it, so the n-grams that end in it are dropped.
    begins_domain = np.append(boundary_mask, False)[visible_columns]
    projection = np.eye(alphabet_size)[column_tier_symbols] * ~begins_domain[:, None]
    merged_counts = allocate_aligned(len(counts), pad_width(alphabet_size))
    merged_counts[:, :alphabet_size] = counts[:, : len(visible_columns)] @ projection
    return merged_counts


@jit
def _accumulate_adjacent_counts(
    automaton: PackedAutomaton,
    product: _ContextProduct,
    columns: _TierColumns,
    prefix_index: np.ndarray,
    scale_factors: np.ndarray,
    end_weights: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Do the work of `_accumulate_tier_counts` for a tier that skips no symbol.

    Then split_beta_t(s, x) is the potential in the row of s times a term that all the states of its class
    share. Those terms are stored for a batch of positions, and summed before `counts` is updated.
    """
    class_offsets, next_state, row_index, arc_potentials, class_potentials = automaton
    product_automaton, original_classes, contexts, alpha = product
    product_offsets = product_automaton.class_offsets
    product_row_index = product_automaton.row_index
    visible, _, visible_potentials = columns
    class_count = len(next_state)
    width = counts.shape[1]
    max_length = len(end_weights) - 1
    transition_class = expand_class_offsets(class_offsets)

    beta = np.zeros(len(row_index))
    target_beta = allocate_aligned(class_count, arc_potentials.shape[1])
    # Row c * POSITION_BATCH_SIZE + i has the shared terms of class c at position i of the batch.
    class_terms = allocate_aligned(class_count * POSITION_BATCH_SIZE, width)
    forward_mass = allocate_aligned(POSITION_BATCH_SIZE, FLOAT64_LANES)

    for t in range(max_length, -1, -1):
        # The terms for position t follow a middle symbol at position t - 1.
        batch_index = (t - 1) % POSITION_BATCH_SIZE
        inverse_scale = 1 / scale_factors[t]
        step_backward(automaton, beta, end_weights[t], inverse_scale, target_beta)
        for c in range(class_count):
            for k in range(len(visible)):
                b = np.uint64(visible[k])
                term = inverse_scale * class_potentials[c, b] * target_beta[c, b]
                class_terms[np.uint64(c * POSITION_BATCH_SIZE + batch_index), k] = term
        if batch_index:  # The batch is not complete yet.
            continue

        # Taking a few middle symbols at a time keeps the terms of their targets in the processor's cache.
        for first_column in range(0, width, FLOAT64_LANES):
            for product_class in range(len(original_classes)):
                for i in range(POSITION_BATCH_SIZE):
                    # The last batch may be short. Its other terms are zero, so any position will do.
                    position = np.uint64(min(t - 1 + i, max_length))
                    mass = make_zero_vector(arc_potentials)
                    for s in range(product_offsets[product_class], product_offsets[product_class + 1]):
                        row = product_row_index[np.uint64(s)]
                        potentials = load_vector(visible_potentials, row, first_column)
                        mass = multiply_add(alpha[position, np.uint64(s)], potentials, mass)
                    store_vector(forward_mass, i, 0, mass)

                c = original_classes[product_class]
                for lane in range(min(FLOAT64_LANES, len(visible) - 1 - first_column)):
                    b = np.uint64(visible[first_column + lane])
                    if not class_potentials[c, b]:
                        continue
                    prefix = prefix_index[contexts[product_class], b]
                    target = next_state[c, b]
                    first_row = transition_class[target] * POSITION_BATCH_SIZE
                    target_row = row_index[target]
                    class_potential = class_potentials[c, b]
                    for j in range(0, width, FLOAT64_LANES):
                        total = make_zero_vector(arc_potentials)
                        for i in range(POSITION_BATCH_SIZE):
                            terms = load_vector(class_terms, first_row + i, j)
                            total = multiply_add(forward_mass[i, np.uint64(lane)], terms, total)
                        total *= load_vector(visible_potentials, target_row, j)
                        total = multiply_add(class_potential, total, load_vector(counts, prefix, j))
                        store_vector(counts, prefix, j, total)

    # Count the n-grams whose prefix consists entirely of initial word boundaries.
    for k in range(len(visible)):
        counts[-1, k] += visible_potentials[row_index[0], k] * class_terms[POSITION_BATCH_SIZE - 1, k]


@jit
def _accumulate_tier_counts(
    automaton: PackedAutomaton,
    product: _ContextProduct,
    columns: _TierColumns,
    prefix_index: np.ndarray,
    scale_factors: np.ndarray,
    end_weights: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Run the backward pass for one band, and add its expected n-gram counts to `counts`.

    In the notation of `forward_backward`, and with split_beta_t(s, x) for the part of beta_t(s) whose next
    symbol on the tier is x::

        count(context, b, x) = Σ_t Σ_s alpha_t(s, context) ψ(s, b) split_beta_{t+1}(next(s, b), x)

    Args:
        automaton: The weighted automaton.
        product: Its product with the contexts.
        columns: The tier's columns.
        prefix_index: The row of `counts` for a context followed by a symbol, uint32 [context, symbol].
        scale_factors: `ForwardPass.scale_factors`.
        end_weights: The band's backward initial weights, up to its greatest length, [length].
        counts: The table to add to, padded [prefix, tier column].
    """
    class_offsets, next_state, row_index, arc_potentials, class_potentials = automaton
    product_automaton, original_classes, contexts, alpha = product
    product_offsets = product_automaton.class_offsets
    product_row_index = product_automaton.row_index
    visible, skipped, visible_potentials = columns
    state_count = len(row_index)
    width = counts.shape[1]
    max_length = len(end_weights) - 1

    beta = np.zeros(state_count)
    target_beta = allocate_aligned(len(next_state), arc_potentials.shape[1])
    split_beta = allocate_aligned(state_count, width)
    new_split_beta = allocate_aligned(state_count, width)
    # Row 0 is the forward mass on a class's visible arcs, and row 1 is the backward mass.
    class_mass = allocate_aligned(2, width)
    # These are the skipped symbols for which a class has an arc, and the backward mass on each such arc.
    arc_symbols = np.zeros(len(skipped) + 1, np.uint32)
    arc_betas = allocate_aligned(len(skipped) + 1, width)

    for t in range(max_length, -1, -1):
        # Count the n-grams whose middle symbol is at position t.
        if t < max_length:
            for product_class in range(len(original_classes)):
                for j in range(0, width, FLOAT64_LANES):
                    mass = make_zero_vector(arc_potentials)
                    for s in range(product_offsets[product_class], product_offsets[product_class + 1]):
                        potentials = load_vector(visible_potentials, product_row_index[np.uint64(s)], j)
                        mass = multiply_add(alpha[t, np.uint64(s)], potentials, mass)
                    store_vector(class_mass, 0, j, mass)
                for k in range(len(visible) - 1):
                    b = np.uint64(visible[k])
                    arc_mass = class_mass[0, k] * class_potentials[original_classes[product_class], b]
                    prefix = prefix_index[contexts[product_class], b]
                    target = next_state[original_classes[product_class], b]
                    if arc_mass:
                        for j in range(0, width, FLOAT64_LANES):
                            betas = load_vector(split_beta, target, j)
                            totals = multiply_add(arc_mass, betas, load_vector(counts, prefix, j))
                            store_vector(counts, prefix, j, totals)

        # Extend both kinds of backward distance to position t.
        inverse_scale = 1 / scale_factors[t]
        step_backward(automaton, beta, end_weights[t], inverse_scale, target_beta)
        for c in range(len(next_state)):
            for k in range(len(visible)):
                b = np.uint64(visible[k])
                class_mass[1, k] = inverse_scale * class_potentials[c, b] * target_beta[c, b]

            arc_count = 0
            for k in range(len(skipped)):
                b = np.uint64(skipped[k])
                if class_potentials[c, b]:
                    arc_symbols[np.uint64(arc_count)] = b
                    factor = inverse_scale * class_potentials[c, b]
                    for j in range(0, width, FLOAT64_LANES):
                        betas = load_vector(split_beta, next_state[c, b], j)
                        store_vector(arc_betas, arc_count, j, factor * betas)
                    arc_count += 1
            # The arcs are summed in pairs, as two independent sums, so an odd number needs a zero after it.
            for j in range(0, width, FLOAT64_LANES):
                store_vector(arc_betas, arc_count, j, make_zero_vector(arc_potentials))

            for s in range(class_offsets[c], class_offsets[c + 1]):
                row = row_index[np.uint64(s)]
                for j in range(0, width, FLOAT64_LANES):
                    even_mass = load_vector(visible_potentials, row, j) * load_vector(class_mass, 1, j)
                    odd_mass = make_zero_vector(arc_potentials)
                    for k in range(0, arc_count, 2):
                        potential = arc_potentials[row, arc_symbols[np.uint64(k)]]
                        even_mass = multiply_add(potential, load_vector(arc_betas, k, j), even_mass)
                        potential = arc_potentials[row, arc_symbols[np.uint64(k + 1)]]
                        odd_mass = multiply_add(potential, load_vector(arc_betas, k + 1, j), odd_mass)
                    store_vector(new_split_beta, s, j, even_mass + odd_mass)
        split_beta, new_split_beta = new_split_beta, split_beta

    # Count the n-grams whose prefix consists entirely of initial word boundaries.
    boundary_prefix = len(counts) - 1
    for j in range(0, width, FLOAT64_LANES):
        totals = load_vector(counts, boundary_prefix, j) + load_vector(split_beta, 0, j)
        store_vector(counts, boundary_prefix, j, totals)

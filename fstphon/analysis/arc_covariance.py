"""`ArcCovarianceModel`, which computes the covariance of all of a word model's counts in one pass.

`WordModel.compute_covariance` makes several passes over every arc for each weight. Here the arcs that join
the same two states are merged into sparse matrices, which advance all the weights together. The notation and
the scaling are those of `fstphon.shortest_distance.forward_backward`.
"""

from operator import methodcaller
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fstphon.compiled.worker_pool import WorkerPool, open_worker_pool
from fstphon.learning.fitting.weight_fitting import ModelCounts
from fstphon.learning.fitting.word_model import WordModel
from fstphon.model.weight_tables import NO_COLUMN
from fstphon.shortest_distance.forward_backward import ForwardPass, PackedAutomaton

# Listing the arcs takes about 200 bytes for each. Larger machines use the slower method, which lists none.
MAX_LISTED_ARCS = 5_000_000


class _Arcs(NamedTuple):
    """The arcs that have a positive potential, as arrays [arc].

    Ending the word is an arc with the last symbol. Its target is an extra state that follows all the others.
    """

    sources: np.ndarray
    symbols: np.ndarray
    targets: np.ndarray
    potentials: np.ndarray


class ArcCovarianceModel:
    """A `LikelihoodModel` that equals `model`."""

    def __init__(self, model: WordModel) -> None:
        self._model = model

    def compute_counts(self, weights: np.ndarray) -> ModelCounts:
        return self._model.compute_counts(weights)

    def compute_covariance(self, weights: np.ndarray) -> np.ndarray:
        """Compute Σ N_n Cov_n(C), with the terms that `WordModel.compute_covariance` describes."""
        automaton = self._model.machine.automaton
        if automaton.state_count * automaton.symbol_count > MAX_LISTED_ARCS:
            return self._model.compute_covariance(weights)

        forward_pass = self._model.run_forward_pass(weights)
        arcs = _list_arcs(forward_pass.packed_automaton)
        counts = self._build_count_matrix(arcs)
        with open_worker_pool() as pool:
            return _sum_covariance(forward_pass, arcs, counts, self._model.length_counts, pool)

    def _build_count_matrix(self, arcs: _Arcs) -> sparse.csr_array:
        """Return each arc's count for each weight, [arc, weight]."""
        machine = self._model.machine
        width = len(machine.symbols) + 1
        local_states = machine.default_tier_state[arcs.sources].astype(int)
        nonlocal_states = machine.nonlocal_state[machine.automaton.transition_class[arcs.sources]].astype(int)

        blocks = []
        for table in self._model.free_tables:
            contexts = machine.default_tier_automaton.context_indices[table.name][local_states]
            columns = table.get_column_indices(machine.symbols)[arcs.symbols]
            indices = np.flatnonzero(columns != NO_COLUMN)
            cells = np.ravel_multi_index((contexts[indices], columns[indices]), table.weights.shape)
            shape = (len(columns), table.weights.size)
            blocks.append(sparse.csr_array((np.ones(len(cells)), (indices, cells)), shape=shape))

        local_violations = machine.default_tier_automaton.build_sparse_violation_matrix()
        nonlocal_violations = machine.nonlocal_automaton.build_sparse_violation_matrix()
        factor_violations = [
            local_violations[local_states * width + arcs.symbols],
            nonlocal_violations[nonlocal_states * width + arcs.symbols],
        ]
        constraint_by_column = np.argsort(~machine.default_tier_mask, kind="stable")
        violations = sparse.hstack(factor_violations, format="csr")[:, np.argsort(constraint_by_column)]
        return sparse.csr_array(sparse.hstack([*blocks, violations]))


def _list_arcs(automaton: PackedAutomaton) -> _Arcs:
    state_count = len(automaton.row_index)
    class_count, symbol_count = automaton.next_state.shape
    classes = np.repeat(np.arange(class_count), np.diff(automaton.class_offsets))
    potentials = automaton.arc_potentials[automaton.row_index] * automaton.class_potentials[classes]
    sources, symbols = np.nonzero(potentials[:, : symbol_count + 1])
    next_state = np.column_stack([automaton.next_state, np.full(class_count, state_count)])
    return _Arcs(sources, symbols, next_state[classes[sources], symbols], potentials[sources, symbols])


def _sum_covariance(
    forward_pass: ForwardPass,
    arcs: _Arcs,
    counts: sparse.csr_array,
    length_counts: np.ndarray,
    pool: WorkerPool,
) -> np.ndarray:
    """Return the covariance [weight, weight] of the path sums of `counts` [arc, weight]."""
    alpha = forward_pass.alpha
    state_count = alpha.shape[1]
    weight_count = counts.shape[1]
    transitions = sparse.csr_array(
        (arcs.potentials, (arcs.sources, arcs.targets)), shape=(state_count, state_count + 1)
    )
    target_beta = _compute_target_beta(forward_pass, transitions)
    # Each thread advances the counts into some of the states.
    incoming_transitions = transitions.T.tocsr()
    target_ranges = np.array_split(np.arange(state_count + 1), pool.thread_count)
    transition_blocks = [incoming_transitions[states] for states in target_ranges]

    # These sum potential times count over the arcs into each state, and over the arcs out of each state.
    entries = counts.tocoo()
    sources = arcs.sources[entries.row]
    targets = arcs.targets[entries.row]
    values = arcs.potentials[entries.row] * entries.data
    incoming_counts = sparse.csr_array(
        (values, (targets * weight_count + entries.col, sources)),
        shape=((state_count + 1) * weight_count, state_count),
    )
    outgoing_counts = sparse.csr_array(
        (values, (sources * weight_count + entries.col, targets)),
        shape=(state_count * weight_count, state_count + 1),
    )

    # This is alpha with each path weighted by its counts, [state, weight].
    count_alpha = np.zeros((state_count, weight_count))
    earlier_arc_terms = np.zeros((weight_count, weight_count))
    mean_products = np.zeros((weight_count, weight_count))
    arc_totals = np.zeros(len(arcs.sources))
    for position, word_count in enumerate(length_counts):
        count_alpha /= forward_pass.scale_factors[position]
        beta = target_beta[position]
        arc_totals += alpha[position].take(arcs.sources) * beta.take(arcs.targets)
        count_beta = (outgoing_counts @ beta).reshape(count_alpha.shape)
        earlier_arc_terms += count_alpha.T @ count_beta

        extended = np.vstack(pool.map(methodcaller("dot", count_alpha), transition_blocks))
        extended += (incoming_counts @ alpha[position]).reshape(extended.shape)
        count_alpha = extended[:-1]
        if word_count:
            totals = extended[-1] * beta[-1]  # the expected counts in all the words of this length
            mean_products += np.outer(totals, totals) / word_count

    same_arc_terms = ((counts.T * (arc_totals * arcs.potentials)) @ counts).toarray()
    return earlier_arc_terms + earlier_arc_terms.T + same_arc_terms - mean_products


def _compute_target_beta(forward_pass: ForwardPass, transitions: sparse.csr_array) -> np.ndarray:
    """Return beta at the targets of the arcs at each position, [position, state + 1]."""
    target_beta = np.zeros((len(forward_pass.alpha), transitions.shape[1]))
    target_beta[:, -1] = forward_pass.backward_initial_weights
    for position in range(len(target_beta) - 1, 0, -1):
        target_beta[position - 1, :-1] = transitions @ target_beta[position]
        target_beta[position - 1, :-1] /= forward_pass.scale_factors[position]
    return target_beta

"""The likelihood of a corpus of words under a grammar: `WordModel`.

The model converts a weight vector to arc *potentials*, exp(-cost), on the grammar's machine. The forward pass
over those gives log Z_n, and the backward pass gives the expected count for each weight.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fstphon.compiled.layout import copy_aligned
from fstphon.compiled.worker_pool import open_worker_pool
from fstphon.learning.fitting.weight_fitting import ModelCounts
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.weight_tables import WeightTable
from fstphon.shortest_distance.arc_potentials import (
    ViolationIncidence,
    gather_and_multiply_rows,
    sum_rows_by_group,
)
from fstphon.shortest_distance.forward_backward import ForwardPass, PackedAutomaton, compute_class_offsets
from fstphon.wfst.grammar_machine import GrammarMachine


class WordModel:
    """A `LikelihoodModel` of words given their lengths: log likelihood = - w · observed - Σ N_n log Z_n.

    The weight vector w has the flattened weights of `free_tables`, and then the weights of the constraints.
    Every element is a penalty, so table weights are negated. The grammar's other tables stay fixed, and add
    a constant to the formula.

    Attributes:
        grammar: The grammar, which supplies the observed counts, the word lengths and the initial weights.
        machine: The grammar's machine. Pass it to the constructor if it has already been built.
        free_tables: The grammar's tables whose weights are part of w.
        table_slices: The slice of w for each of `free_tables`, by name.
        background_weight_count: The number of table weights in w, which is the index of the first constraint.
        length_counts: The number of words of each length, N_n.
        observed: The observed count for each element of w.
    """

    def __init__(
        self, grammar: Grammar, machine: GrammarMachine | None = None, free_tables: Sequence[WeightTable] = ()
    ) -> None:
        self.grammar = grammar
        self.machine = machine or grammar.machine
        self.free_tables = free_tables
        self.length_counts = grammar.length_counts

        self.table_slices: dict[str, slice] = {}
        offset = 0
        for table in free_tables:
            self.table_slices[table.name] = slice(offset, offset + table.weights.size)
            offset += table.weights.size
        self.background_weight_count = offset

        table_counts = [table.observed.ravel() for table in free_tables]
        constraint_counts = np.array([entry.observed for entry in grammar.entries], float)
        self.observed = np.concatenate([*table_counts, constraint_counts])

        # These do not depend on w, so they are computed once.
        self._observed_magnitudes = np.abs(self.observed)
        self._local_incidence = ViolationIncidence(self.machine.default_tier_automaton)
        self._nonlocal_incidence = ViolationIncidence(self.machine.nonlocal_automaton)
        self._class_offsets = compute_class_offsets(self.machine.automaton)
        self._arc_mask = copy_aligned(self.machine.automaton.arc_mask)
        fixed_tables = [table for table in grammar.weight_tables if table.name not in self.table_slices]
        self._fixed_potentials = self._apply_tables(self._local_incidence.unit_potentials, fixed_tables)
        self._fixed_score = sum(float(np.vdot(table.weights, table.observed)) for table in fixed_tables)

        self._forward_pass_cache: tuple[np.ndarray, ForwardPass] | None = None

    @property
    def initial_weights(self) -> np.ndarray:
        """The vector w that corresponds to the grammar's current weights."""
        table_penalties = [-table.weights.ravel() for table in self.free_tables]
        return np.concatenate([*table_penalties, self.grammar.weights])

    def build_weight_tables(self, weights: np.ndarray) -> list[WeightTable]:
        """Return copies of `free_tables` with their weights taken from the vector `weights`."""
        tables = []
        for table in self.free_tables:
            penalties = weights[self.table_slices[table.name]].reshape(table.weights.shape)
            # Unary minus would put negative zeros in the grammar file.
            tables.append(replace(table, weights=0.0 - penalties))
        return tables

    def build_grammar(self, weights: np.ndarray, expected: np.ndarray) -> Grammar:
        """Return a copy of the grammar with `weights` and `expected` counts, which are laid out like w."""
        constraint_weights = weights[self.background_weight_count :].tolist()
        expected_counts = expected[self.background_weight_count :].tolist()
        # This runs after every refit, and is faster than `dataclasses.replace`.
        entries = tuple(
            WeightedConstraint(**vars(entry) | {"weight": weight, "expected": count})
            for entry, weight, count in zip(self.grammar.entries, constraint_weights, expected_counts)
        )
        grammar = self.grammar.replace_weight_tables(self.build_weight_tables(weights))
        return replace(grammar, entries=entries)

    def run_forward_pass(self, weights: np.ndarray) -> ForwardPass:
        """Run the forward pass, or reuse the previous one if `weights` is the same array object."""
        cache = self._forward_pass_cache  # read once, since another thread may replace it
        if cache is not None:
            cached_weights, cached_pass = cache
            if cached_weights is weights:
                return cached_pass
        forward_pass = ForwardPass(self.build_packed_automaton(weights), self.length_counts)
        self._forward_pass_cache = (weights, forward_pass)
        return forward_pass

    def build_packed_automaton(self, weights: np.ndarray) -> PackedAutomaton:
        """Return the machine with the potentials that the vector `weights` gives its arcs."""
        return PackedAutomaton(
            self._class_offsets,
            self.machine.automaton.next_state,
            self.machine.default_tier_state,
            self._compute_arc_potentials(weights),
            self._compute_class_potentials(weights),
        )

    def compute_counts(self, weights: np.ndarray) -> ModelCounts:
        """Compute the log likelihood and the expected counts by the forward-backward algorithm."""
        forward_pass = self.run_forward_pass(weights)
        log_z = forward_pass.log_z
        log_likelihood = float(self._fixed_score - weights @ self.observed - self.length_counts @ log_z)

        magnitude = abs(self._fixed_score) + np.abs(weights) @ self._observed_magnitudes
        # Each of the n steps of the forward pass adds rounding error to log Z_n.
        magnitude += self.length_counts @ (np.abs(log_z) + np.arange(len(self.length_counts)))

        expected = self.compute_expected_counts(forward_pass)
        return ModelCounts(log_likelihood, self.observed, expected, magnitude)

    def compute_expected_counts(self, forward_pass: ForwardPass) -> np.ndarray:
        """Run the backward pass, and return the expected count for each element of w."""
        return self._sum_arc_counts(*forward_pass.compute_expected_arc_counts())

    def compute_covariance(self, weights: np.ndarray) -> np.ndarray:
        """Compute Σ N_n Cov_n(C), with shape [weight, weight], where C is a word's vector of counts.

        A count is a sum over the arcs of a path. The product of counts i and j therefore has terms in which
        i's arc precedes j's, terms in which it follows j's, and terms in which they are the same arc.
        """
        forward_pass = self.run_forward_pass(weights)
        weight_count = len(weights)
        means = np.empty((weight_count, len(self.length_counts)))
        earlier_arc_terms = np.empty((weight_count, weight_count))
        same_arc_terms = np.empty((weight_count, weight_count))

        def fill_row(i: int) -> None:
            counting_automaton = self._multiply_by_counts(forward_pass.packed_automaton, i)
            means[i], earlier_counts, same_counts = forward_pass.compute_second_order_counts(
                counting_automaton
            )
            earlier_arc_terms[i] = self._sum_arc_counts(*earlier_counts)
            same_arc_terms[i] = self._sum_arc_counts(*same_counts)

        with open_worker_pool() as pool:
            pool.map(fill_row, range(weight_count))
        second_moments = earlier_arc_terms + earlier_arc_terms.T + same_arc_terms
        return second_moments - (means * self.length_counts) @ means.T

    def _compute_arc_potentials(self, weights: np.ndarray) -> np.ndarray:
        """Compute the potentials from tables and local constraints, by default-tier state."""
        table_potentials = self._apply_tables(self._fixed_potentials, self.build_weight_tables(weights))
        local_weights = weights[self.background_weight_count :][self.machine.default_tier_mask]
        return self._local_incidence.compute_arc_potentials(local_weights, table_potentials)

    def _compute_class_potentials(self, weights: np.ndarray) -> np.ndarray:
        """Compute the potentials from nonlocal constraints, by transition class. A missing arc has 0."""
        if self.machine.default_tier_mask.all():
            return self._arc_mask
        nonlocal_weights = weights[self.background_weight_count :][~self.machine.default_tier_mask]
        incidence = self._nonlocal_incidence
        potentials = incidence.compute_arc_potentials(nonlocal_weights, incidence.unit_potentials)
        return gather_and_multiply_rows(potentials, self.machine.nonlocal_state, self._arc_mask)

    def _sum_arc_counts(self, local_counts: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
        """Convert arc counts to a count for each element of w.

        Args:
            local_counts: The arc counts, summed by state of the machine's default-tier automaton.
            class_counts: The same counts, summed by transition class of the machine.
        """
        machine = self.machine
        is_local = machine.default_tier_mask
        counts = np.empty(len(self.observed))

        constraint_counts = counts[self.background_weight_count :]
        constraint_counts[is_local] = self._local_incidence.sum_violations(local_counts)
        if not is_local.all():
            state_count = len(machine.nonlocal_automaton)
            nonlocal_counts = sum_rows_by_group(class_counts, machine.nonlocal_state, state_count)
            constraint_counts[~is_local] = self._nonlocal_incidence.sum_violations(nonlocal_counts)

        for table in self.free_tables:
            context_counts = sum_rows_by_group(local_counts, self._get_contexts(table), len(table.weights))
            unpadded_counts = context_counts[:, : len(machine.symbols) + 1]
            cell_counts = table.sum_counts_by_column(unpadded_counts, machine.symbols)
            counts[self.table_slices[table.name]] = cell_counts.ravel()
        return counts

    def _multiply_by_counts(self, automaton: PackedAutomaton, weight_index: int) -> PackedAutomaton:
        """Return `automaton` with each arc's potential multiplied by its count for one element of w."""
        machine = self.machine
        is_local = machine.default_tier_mask
        # An arc's cost under a unit vector of weights is its count for that weight.
        unit_vector = np.zeros(len(self.observed))
        unit_vector[weight_index] = 1.0
        constraint_weights = unit_vector[self.background_weight_count :]

        if constraint_weights[~is_local].any():
            counts = copy_aligned(machine.nonlocal_automaton.compute_arc_costs(constraint_weights[~is_local]))
            potentials = gather_and_multiply_rows(counts, machine.nonlocal_state, automaton.class_potentials)
            return automaton._replace(class_potentials=potentials)

        counts = machine.default_tier_automaton.compute_arc_costs(constraint_weights[is_local])
        for table in self.build_weight_tables(unit_vector):
            counts -= table.build_arc_weights(machine.symbols)[self._get_contexts(table)]
        potentials = copy_aligned(counts * automaton.arc_potentials[:, : counts.shape[1]])
        return automaton._replace(arc_potentials=potentials)

    def _apply_tables(self, potentials: np.ndarray, tables: Sequence[WeightTable]) -> np.ndarray:
        """Return the default-tier automaton's arc `potentials` times exp(weight) from each of `tables`."""
        for table in tables:
            # The forward pass reports an overflow, and the optimizer then backtracks.
            with np.errstate(over="ignore"):
                factors = copy_aligned(np.exp(table.build_arc_weights(self.machine.symbols)))
            potentials = gather_and_multiply_rows(factors, self._get_contexts(table), potentials)
        return potentials

    def _get_contexts(self, table: WeightTable) -> np.ndarray:
        """Return the row of `table` for each state of the default-tier automaton."""
        return self.machine.default_tier_automaton.context_indices[table.name]

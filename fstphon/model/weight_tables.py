"""Tables of signed weights that are added to a word's harmony. They make up the background and the residual.

A table has one row per *context* and one column per group of symbols. A context automaton tracks the current
row while it reads a word, and each symbol adds the weight in its column. `WeightTable` is the base class of
`UnigramWeights`, `BoundaryWeight` and `NgramWeights`. All words must be encoded as symbols.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from fstphon.phonology import Corpus
from fstphon.wfst.automaton import Automaton
from fstphon.wfst.grammar_machine import GrammarMachine
from fstphon.wfst.symbol_table import SymbolTable
from fstphon.wfst.violation_automaton import ViolationAutomaton

# The column index of a symbol that has no weight in a table.
NO_COLUMN = -1
# A grammar file distinguishes the residual from the tables of the background by this name.
RESIDUAL_TABLE_NAME = "residual"


@dataclass(frozen=True, eq=False)
class WeightTable:
    """A named table of weights. Unlike a constraint's weight, a positive one makes a word more probable.

    Attributes:
        name: The name, which is unique within a grammar.
        weights: The weights, with shape [context, column].
        observed: The count of each cell in the training corpus, with the same shape.
        variance: The prior variance of each weight, or for n-grams the scale of the prior covariance.
        is_large: Whether the weights have one joint prior and their own optimizer. Otherwise they are fitted
            in the same way as the weights of constraints.
    """

    name: str
    weights: np.ndarray
    observed: np.ndarray
    variance: float

    is_large: ClassVar[bool] = False

    def get_column_indices(self, symbols: SymbolTable) -> np.ndarray:
        """Return the column of each symbol and then of the end of the word, or `NO_COLUMN`."""
        raise NotImplementedError

    def build_context_automaton(self, symbols: SymbolTable) -> ViolationAutomaton:
        """Return an automaton whose `context_indices[self.name]` maps each state to a row of the table.

        By default the context is the index within the word, and the last row covers all later indices.
        """
        contexts = np.arange(len(self.weights), dtype=np.uint32)
        next_contexts = np.minimum(contexts + 1, contexts[-1])
        automaton = Automaton.from_tables(next_contexts[:, None].repeat(len(symbols), axis=1))
        return ViolationAutomaton.from_automaton(automaton, {self.name: contexts})

    def build_arc_weights(self, symbols: SymbolTable) -> np.ndarray:
        """Return the weights with shape [context, symbol + 1]. The last column is the end of the word.

        The result may be `weights` itself, so it must not be modified.
        """
        columns = self.get_column_indices(symbols)
        if np.array_equal(columns, np.arange(self.weights.shape[1])):
            return self.weights
        return self.weights.take(columns, axis=1) * (columns != NO_COLUMN)

    def sum_counts_by_column(self, counts: np.ndarray, symbols: SymbolTable) -> np.ndarray:
        """Reduce `counts` with shape [context, symbol + 1] to the shape of `weights`."""
        columns = self.get_column_indices(symbols)
        all_columns = np.arange(self.weights.shape[1])
        if np.array_equal(columns, all_columns):
            return counts
        return counts @ (columns[:, None] == all_columns)

    def replace_observed_counts(self, corpus: Corpus, symbols: SymbolTable) -> Self:
        """Return a copy whose `observed` holds the counts of `corpus`."""
        context_automaton = self.build_context_automaton(symbols)
        counts = np.zeros((len(self.weights), len(symbols) + 1))
        counts[context_automaton.context_indices[self.name]] = context_automaton.automaton.count_arcs(corpus)
        return replace(self, observed=self.sum_counts_by_column(counts, symbols))

    def build_scorer(self, symbols: SymbolTable) -> "TableScorer":
        """Return the table as a weighted automaton over `symbols`."""
        context_automaton = self.build_context_automaton(symbols)
        arc_weights = self.build_arc_weights(symbols)[context_automaton.context_indices[self.name]]
        return TableScorer(context_automaton.automaton, arc_weights)

    def __eq__(self, other: object) -> bool:
        return all(
            _are_equal(getattr(self, field.name), getattr(other, field.name, ())) for field in fields(self)
        )


class TableScorer(NamedTuple):
    """A weight table's context automaton, with the weights on its arcs, [state, symbol + 1]."""

    automaton: Automaton
    arc_weights: np.ndarray

    def score_words(self, words: Corpus) -> np.ndarray:
        """Return the sum of the table's weights in each of `words`."""
        scores = np.zeros(len(words))
        for batch in words.iter_packed_batches():
            scores[batch.word_indices] = self.automaton.sum_arc_values(batch, self.arc_weights.ravel())
        return scores


def _are_equal(first: object, second: object) -> bool:
    if isinstance(first, np.ndarray):
        return np.array_equal(first, np.asarray(second))
    return first == second


@dataclass(frozen=True, eq=False)
class UnigramWeights(WeightTable):
    """One weight for each of `segments`. These are the marginal constraints of Wilson & Obdeyn 2009."""

    segments: tuple[str, ...]

    def get_column_indices(self, symbols: SymbolTable) -> np.ndarray:
        column_by_segment = {segment: i for i, segment in enumerate(self.segments)}
        segment_columns = [column_by_segment.get(segment, NO_COLUMN) for segment in symbols.chart.segments]
        return np.append(np.array(segment_columns)[symbols.segment_ids], NO_COLUMN)


@dataclass(frozen=True, eq=False)
class BoundaryWeight(WeightTable):
    """The single weight of a morpheme boundary."""

    def get_column_indices(self, symbols: SymbolTable) -> np.ndarray:
        return np.append(np.where(symbols.follows_boundary, 0, NO_COLUMN), NO_COLUMN)


@dataclass(frozen=True, eq=False)
class NgramWeights(WeightTable):
    """One weight for each n-gram over `alphabet` and the word boundary, in row-major order.

    The prior gives every sequence of n natural classes a small Gaussian weight, and gives an n-gram the sum
    of the weights of the sequences that match it. The table is then Gaussian with covariance
    `variance` × K ⊗ ... ⊗ K, where K is `similarity_kernel`, so unseen n-grams are smoothed by similar ones.

    Attributes:
        alphabet: The common segments, with their syllable roles. The word boundary has the next index.
        order: The number of symbols in an n-gram.
    """

    alphabet: SymbolTable
    order: int

    is_large = True

    @classmethod
    def create_uniform(cls, name: str, symbols: SymbolTable, order: int, variance: float) -> "NgramWeights":
        """Return a table over the common segments of `symbols` in which every weight is zero."""
        alphabet = SymbolTable.from_chart(symbols.common_segment_chart, symbols.syllable_rule)
        column_count = len(alphabet) + 1
        zeros = np.zeros((column_count ** (order - 1), column_count))
        return cls(name, zeros, zeros, variance, alphabet, order)

    def get_column_indices(self, symbols: SymbolTable) -> np.ndarray:
        alphabet_keys = zip(self.alphabet.effective_segments, self.alphabet.roles.tolist())
        column_by_key = {key: i for i, key in enumerate(alphabet_keys)}
        columns = [column_by_key[key] for key in zip(symbols.effective_segments, symbols.roles.tolist())]
        boundary_column = len(column_by_key)
        return np.array([*columns, boundary_column])

    def build_context_automaton(self, symbols: SymbolTable) -> ViolationAutomaton:
        """Return the automaton whose state encodes the previous n - 1 symbols.

        A word starts in the context that consists of boundaries, which is the last row. The start state must
        be 0, so states are numbered in the reverse order of the rows.
        """
        context_count, column_count = self.weights.shape
        states = np.arange(context_count, dtype=np.uint32)
        # Contexts that differ only in their oldest symbol have the same transitions.
        class_count = context_count // column_count
        symbol_columns = self.get_column_indices(symbols)[:-1]
        next_state = np.arange(1, class_count + 1)[:, None] * column_count - 1 - symbol_columns
        arc_mask = np.ones((class_count, len(symbols) + 1), bool)
        automaton = Automaton(states % class_count, next_state.astype(np.uint32), arc_mask)
        return ViolationAutomaton.from_automaton(automaton, {self.name: states[::-1]})

    @cached_property
    def similarity_kernel(self) -> np.ndarray:
        """The matrix K = 1 + cos² + I / 2, with shape [column, column].

        cos is the cosine between two symbols' sets of feature values. The word boundary has no values.
        """
        cosine = self.alphabet.compute_cosine_similarity()
        return 1 + cosine**2 + np.eye(len(cosine)) / 2


class CellViolations(NamedTuple):
    """A constraint expressed in the cells of a table: flat cell indices, and the violations in each cell."""

    cell_indices: np.ndarray
    violations: np.ndarray


def find_representable_constraints(
    weight_table: WeightTable, machine: GrammarMachine
) -> dict[int, CellViolations]:
    """Find the constraints whose violations are determined by the cells of `weight_table`.

    The table's weights can reproduce the effect of such a constraint exactly.

    Args:
        weight_table: A table whose context automaton is a factor of `machine`.
        machine: The machine of the constraints.

    Returns:
        The cells of each such constraint, by the constraint's index.
    """
    factor = machine.default_tier_automaton
    arc_states, arc_symbols = np.nonzero(factor.automaton.arc_mask[factor.automaton.transition_class])
    arc_contexts = factor.context_indices[weight_table.name][arc_states].astype(int)
    arc_columns = weight_table.get_column_indices(machine.symbols)[arc_symbols]
    column_count = weight_table.weights.shape[1]
    # Arcs that have no weight go to one extra cell at the end.
    arc_cells = np.where(arc_columns == NO_COLUMN, -1, arc_contexts * column_count + arc_columns)

    representable = {}
    constraint_indices = np.flatnonzero(machine.default_tier_mask).tolist()
    for constraint_index, row_index in zip(constraint_indices, factor.violation_row_index):
        arc_violations = factor.violation_rows[row_index[arc_states], arc_symbols]
        cell_violations = np.zeros(weight_table.weights.size + 1)
        cell_violations[arc_cells] = arc_violations
        is_determined_by_cell = np.array_equal(cell_violations[arc_cells], arc_violations)
        if arc_violations.any() and is_determined_by_cell and not cell_violations[-1]:
            cell_indices = np.flatnonzero(cell_violations)
            representable[constraint_index] = CellViolations(cell_indices, cell_violations[cell_indices])
    return representable

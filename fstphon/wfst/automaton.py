"""`Automaton`, the array representation of a deterministic finite automaton (DFA)."""

from typing import NamedTuple

import numpy as np

from fstphon.core import limits
from fstphon.core.errors import LimitError
from fstphon.phonology import Corpus
from fstphon.phonology.corpus import PackedWords

# Marks a missing arc in a signed transition table.
NO_ARC = -1


class Automaton(NamedTuple):
    """A DFA in which reading symbol b in state s leads to `next_state[transition_class[s], b]`.

    A *transition class* is a set of states that have the same row in the transition table, which is stored
    once. Under trigram constraints a state encodes the last two symbols, but its successors depend only on
    the last one, so there are far fewer classes than states. The start state is 0, and is in class 0.

    Throughout the package, a table with `symbol + 1` columns has one column for the arc of each symbol, and
    a last column for ending the word, which holds the final weight.

    Attributes:
        transition_class: The class of each state, uint32 [state].
        next_state: The target state of each arc, uint32 [class, symbol].
        arc_mask: Whether each arc exists and whether the states are final, bool [class, symbol + 1].
    """

    transition_class: np.ndarray
    next_state: np.ndarray
    arc_mask: np.ndarray

    @classmethod
    def from_tables(cls, next_state: np.ndarray, arc_mask: np.ndarray | None = None) -> "Automaton":
        """Build an automaton by grouping the states of a full transition table into classes.

        Args:
            next_state: The target state of each arc, [state, symbol].
            arc_mask: Bool [state, symbol + 1]. By default every arc exists and every state is final.
        """
        if arc_mask is None:
            state_count, symbol_count = next_state.shape
            arc_mask = np.ones((state_count, symbol_count + 1), bool)

        transition_class, representatives = index_unique_rows(np.hstack([next_state, arc_mask]))
        return cls(
            transition_class.astype(np.uint32),
            next_state[representatives].astype(np.uint32),
            arc_mask[representatives],
        )

    @property
    def state_count(self) -> int:
        return len(self.transition_class)

    @property
    def class_count(self) -> int:
        return len(self.next_state)

    @property
    def symbol_count(self) -> int:
        return self.next_state.shape[1]

    @property
    def transition_table(self) -> np.ndarray:
        """The target state of each arc, [state, symbol]."""
        return self.next_state[self.transition_class]

    def expand_transition_classes(self) -> "Automaton":
        """Return the same automaton with a separate transition class for each state."""
        return Automaton(
            np.arange(self.state_count, dtype=np.uint32),
            self.transition_table,
            self.arc_mask[self.transition_class],
        )

    def trace_arcs(self, words: np.ndarray) -> np.ndarray:
        """Return the path of each word, as flat indices into a table [state, symbol + 1].

        Args:
            words: The symbols of words of equal length, [word, position].

        Returns:
            Arc indices, [position + 1, word]. The last row indexes the final weights.
        """
        arcs = self._trace_states(words)
        arcs *= self.symbol_count + 1
        arcs[:-1] += words.T
        arcs[-1] += self.symbol_count
        return arcs

    def _trace_states(self, words: np.ndarray) -> np.ndarray:
        """Return the state before each symbol of `words` and after the last, [position + 1, word]."""
        word_count, length = words.shape
        if word_count == 1:  # Python's integers are several times faster than arrays of one element.
            path = [0]
            for symbol in words[0].tolist():
                path.append(self.next_state.item(self.transition_class.item(path[-1]), symbol))
            return np.array(path, np.int64)[:, None]

        states = np.zeros((length + 1, word_count), np.int64)
        for position, symbols in enumerate(words.T):
            classes = self.transition_class.take(states[position])
            states[position + 1] = self.next_state.take(classes * self.symbol_count + symbols)
        return states

    def sum_arc_values(
        self, words: PackedWords, arc_values: np.ndarray, dtype: np.dtype | type = float
    ) -> np.ndarray:
        """Return the sum of `arc_values` [arc, ...] along the path of each of `words`, [word, ...].

        Arcs are indexed as by `trace_arcs`. The sums have the type `dtype`.
        """
        word_count = len(words.word_indices)
        if word_count == 1:
            arcs = self.trace_arcs(np.array(words.columns, np.intp).reshape(1, -1))
            return arc_values.take(arcs, axis=0).sum(axis=0, dtype=dtype)

        symbol_count = self.symbol_count
        sums = np.zeros((word_count, *arc_values.shape[1:]), dtype)
        states = np.zeros(word_count, np.intp)
        for symbols in words.columns:
            sources = states[: len(symbols)]
            sums[: len(symbols)] += arc_values.take(sources * (symbol_count + 1) + symbols, axis=0)
            sources[:] = self.next_state.take(self.transition_class.take(sources) * symbol_count + symbols)
        sums += arc_values.take(states * (symbol_count + 1) + symbol_count, axis=0)
        return sums

    def has_same_arcs(self, other: "Automaton") -> bool:
        """Return whether `other` is the same automaton, with its states and classes numbered alike."""
        return all(map(np.array_equal, self, other))

    def count_arcs(self, words: Corpus) -> np.ndarray:
        """Return how often `words`, weighted by their counts, take each arc, [state, symbol + 1]."""
        totals = np.zeros(self.state_count * (self.symbol_count + 1))
        for word_indices, batch in words.iter_length_batches():
            # A word's count applies to each arc of its path, and to its final weight.
            counts = np.tile(words.counts[word_indices].astype(float), batch.shape[1] + 1)
            np.add.at(totals, self.trace_arcs(batch).ravel(), counts)
        return totals.reshape(self.state_count, -1)


def index_unique_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Assign ids to the distinct rows of a table, in order of first occurrence.

    Returns:
        The id of each row, [row], and the index of the first row that has each id, [id].
    """
    id_by_row: dict[bytes, int] = {}
    row_ids = np.array([id_by_row.setdefault(row.tobytes(), len(id_by_row)) for row in rows])
    # The running maximum increases exactly where a new id occurs.
    first_indices = np.flatnonzero(np.diff(np.maximum.accumulate(row_ids), prepend=-1))
    return row_ids, first_indices


def index_unique_columns(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort the distinct columns of a non-negative integer array lexicographically.

    Returns:
        The index of the first occurrence of each distinct column, and each column's rank among them.
    """
    keys = np.zeros(array.shape[1], np.int64)
    for row in array:
        radix = int(row.max(initial=0)) + 1
        if (int(keys.max(initial=0)) + 1) * radix > np.iinfo(np.int64).max:
            keys = np.unique(keys, return_inverse=True)[1]  # Ranks have the same order as the keys.
        keys = keys * radix + row
    _, first_indices, ranks = np.unique(keys, return_index=True, return_inverse=True)
    return first_indices, ranks


def build_size_limit_error(limit: int | None = None, unit: str = "arcs") -> LimitError:
    """Return the error for a machine that exceeds `limit`, which defaults to `limits.MAX_AUTOMATON_ARCS`."""
    limit = limit or limits.MAX_AUTOMATON_ARCS
    return LimitError(
        f"the machine would pass its limit of {limit:,} {unit}; "
        "use fewer tiers, or fewer or shorter constraints"
    )

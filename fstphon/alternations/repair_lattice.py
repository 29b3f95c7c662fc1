"""`RepairLattice`, the shortest paths of the composition word ∘ edit transducer ∘ `WellFormedAcceptor`.

The edit transducer has one state, and each insertion, deletion and substitution of a segment costs 1. It
copies morpheme boundaries. So a state of the composition, a *node*, is an offset in a word and a state of the
acceptor. The backward distance of every node is computed in the tropical semiring, and the lattice consists
of the arcs whose cost equals the difference between the distances of their two nodes.
"""

from typing import NamedTuple

import numpy as np

from fstphon.alternations.well_formed_acceptor import WellFormedAcceptor

# The distance of a node from which no final node is reachable. Adding an edit to it does not overflow.
INFINITE_DISTANCE = np.iinfo(np.int16).max - 1
# The symbol of an arc that writes no segment.
EPSILON = -1


class LatticeArcs(NamedTuple):
    """Arcs as parallel arrays, sorted by source.

    Attributes:
        source_index: The index of the source among the nodes that were requested.
        symbol: The symbol that the arc writes, or `EPSILON`.
        target: The target node.
    """

    source_index: np.ndarray
    symbol: np.ndarray
    target: np.ndarray


class RepairLattice:
    """An acyclic lattice whose paths write each well-formed word at the least edit distance from an input.

    A node is a flat index into an array [offset, acceptor state, word]. So word i starts at node i.

    Attributes:
        edit_counts: That least distance for each word, or `INFINITE_DISTANCE`, [word].
    """

    def __init__(self, acceptor: WellFormedAcceptor, successors: np.ndarray, words: np.ndarray) -> None:
        """Compute the distances.

        Args:
            acceptor: The acceptor of well-formed words.
            successors: The result of `acceptor.list_successors`.
            words: The tokens of words of equal length, [word, offset].
        """
        self._acceptor = acceptor
        self._words = words
        self._distances = _compute_distances(acceptor, successors, words)
        self.edit_counts = self._distances[0, 0]

    def get_word_indices(self, nodes: np.ndarray) -> np.ndarray:
        return nodes % len(self._words)

    def is_final(self, nodes: np.ndarray) -> np.ndarray:
        """Return whether each of `nodes` ends a path. Such a node has no arcs."""
        is_at_end = nodes >= self._distances[:-1].size
        return is_at_end & (self._distances.take(nodes) == 0)

    def find_arcs(self, nodes: np.ndarray) -> LatticeArcs:
        """Return the arcs that leave `nodes`."""
        acceptor = self._acceptor
        offsets, states, word_indices = np.unravel_index(nodes, self._distances.shape)
        distances = self._distances.take(nodes)
        has_token = offsets < self._words.shape[1]
        tokens = self._words[word_indices, offsets * has_token]
        has_segment = has_token & (tokens != acceptor.boundary_token)
        can_edit = distances > 0

        def select_arcs(
            sources: np.ndarray, symbols: np.ndarray, next_states: np.ndarray, advance: int, cost: int
        ) -> np.ndarray:
            """Stack the arcs on a shortest path. `symbols` and `next_states` are [source, arc]."""
            coordinates = (offsets[sources, None] + advance, next_states, word_indices[sources, None])
            targets = np.ravel_multi_index(coordinates, self._distances.shape)
            is_shortest = self._distances.take(targets) + cost == distances[sources, None]
            return np.array([sources[is_shortest.nonzero()[0]], symbols[is_shortest], targets[is_shortest]])

        def write_any_segment(sources: np.ndarray, advance: int) -> np.ndarray:
            shape = (len(sources), acceptor.symbol[0, :-1].size)
            symbols = acceptor.symbol[states[sources], :-1].reshape(shape)
            next_states = acceptor.next_state[states[sources], :-1].reshape(shape)
            return select_arcs(sources, symbols, next_states, advance, cost=1)

        sources = np.flatnonzero(has_token)
        copied_arcs = (states[sources], tokens[sources])
        symbols = np.where(has_segment[sources, None], acceptor.symbol[copied_arcs], EPSILON)
        copies = select_arcs(sources, symbols, acceptor.next_state[copied_arcs], advance=1, cost=0)

        sources = np.flatnonzero(has_segment & can_edit)
        symbols = np.full((len(sources), 1), EPSILON)
        deletions = select_arcs(sources, symbols, states[sources, None], advance=1, cost=1)
        substitutions = write_any_segment(sources, advance=1)
        insertions = write_any_segment(np.flatnonzero(can_edit), advance=0)

        arcs = np.hstack([copies, deletions, substitutions, insertions])
        return LatticeArcs(*arcs[:, np.argsort(arcs[0], kind="stable")])


def _compute_distances(acceptor: WellFormedAcceptor, successors: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Return the fewest edits from each node to a final node, [offset, acceptor state, word]."""
    word_count, length = words.shape
    distances = np.full((length + 1, len(successors), word_count), INFINITE_DISTANCE, np.int16)
    distances[length, acceptor.is_final] = 0
    after_any_segment = _add_insertions(distances[length], successors)

    word_indices = np.arange(word_count)
    for offset in reversed(range(length)):
        tokens = words[:, offset]
        following = distances[offset + 1]
        for next_states in np.moveaxis(acceptor.next_state[:, tokens], -1, 0):
            np.minimum(distances[offset], following[next_states, word_indices], out=distances[offset])

        is_segment = tokens != acceptor.boundary_token
        after_edit = np.minimum(following, after_any_segment) + 1  # A deletion or a substitution.
        np.minimum(distances[offset], after_edit, out=distances[offset], where=is_segment)
        after_any_segment = _add_insertions(distances[offset], successors)
    return distances


def _add_insertions(distances: np.ndarray, successors: np.ndarray) -> np.ndarray:
    """Relax `distances` [state, word] in place over any number of insertions, by the Bellman-Ford algorithm.

    Returns:
        The least of the resulting distances among each state's successors, [state, word].
    """
    while True:
        after_any_segment = distances[successors.T].min(axis=0)
        if (after_any_segment + 1 >= distances).all():
            return after_any_segment
        np.minimum(distances, after_any_segment + 1, out=distances)

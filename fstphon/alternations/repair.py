"""`find_repairs`, which finds the nearest well-formed word for each of a list of words.

The result is a shortest path through word ∘ edit transducer ∘ grammar machine in the lexicographic semiring
of (edits, -log_prob), which is found in two passes:

1. `RepairLattice` keeps the paths with the fewest edits. That needs only the bans, whose machine is small.
2. The Viterbi algorithm runs over the composition of that lattice with the weighted factors of the grammar
   machine. The composition is lazy, so the machine is never built. A hypothesis includes the length of its
   output, because each length has its own log Z and its own probability.
"""

from collections import defaultdict
from itertools import compress
from textwrap import shorten
from typing import NamedTuple

import numpy as np

from fstphon.alternations.repair_lattice import EPSILON, INFINITE_DISTANCE, RepairLattice
from fstphon.alternations.well_formed_acceptor import WellFormedAcceptor
from fstphon.core import limits
from fstphon.core.errors import LimitError, log
from fstphon.model.factors import build_factors
from fstphon.model.grammar import Grammar
from fstphon.phonology import MORPHEME_BOUNDARY, Corpus
from fstphon.wfst.automaton import index_unique_columns
from fstphon.wfst.syllabifier import decode_symbols

# A batch has about this many words times arcs of the acceptor, which bounds the temporary arrays.
CELLS_PER_BATCH = 2_000_000
MAX_QUOTED_WORD_WIDTH = 40


class Repair(NamedTuple):
    """The nearest well-formed word.

    Attributes:
        text: Its segments and morpheme boundaries with spaces between them, or None if it was not found.
        edit_count: Its edit distance from the word, or None if that is not known.
        failure: A clause that says why `text` is None, or "".
    """

    text: str | None = None
    edit_count: int | None = None
    failure: str = ""


def find_repairs(
    grammar: Grammar, words: Corpus, ban_mask: np.ndarray, well_formed: np.ndarray
) -> list[Repair]:
    """Return the repair of each of `words`, and log a warning for each kind of failure.

    Args:
        grammar: The grammar whose `log_prob` breaks ties, or whose harmony does if it has no probabilities.
        words: The words, as `grammar.encode_words` returns them.
        ban_mask: Whether each constraint is a ban, [constraint].
        well_formed: Whether each word violates no ban, [word].
    """
    words = decode_symbols(words, grammar.symbols)
    texts = words.format_words(MORPHEME_BOUNDARY)
    repairs = [Repair(text, 0) for text in texts]
    ill_formed_indices = np.flatnonzero(~well_formed)
    if not len(ill_formed_indices):
        return repairs

    try:
        search = _RepairSearch(grammar, ban_mask)
    except LimitError as error:
        results = [Repair(failure=error.message)] * len(ill_formed_indices)
    else:
        results = search.repair_words(words.select_words(ill_formed_indices))
    for word_index, repair in zip(ill_formed_indices, results):
        repairs[word_index] = repair
    _warn_missing_repairs(texts, repairs)
    return repairs


def _warn_missing_repairs(texts: list[str], repairs: list[Repair]) -> None:
    texts_by_failure = defaultdict(list)
    for text, repair in zip(texts, repairs):
        if repair.failure:
            texts_by_failure[repair.failure].append(text)
    for failure, (first_text, *other_texts) in texts_by_failure.items():
        subject = f"'{shorten(first_text, MAX_QUOTED_WORD_WIDTH, placeholder=' ...')}'"
        if other_texts:
            subject += f" and {len(other_texts):,} more"
        log.warning(f"There is no repair for {subject}: " + failure + ".")


class _RepairSearch:
    """The search for the repairs of ill-formed words under one grammar."""

    def __init__(self, grammar: Grammar, ban_mask: np.ndarray) -> None:
        self._grammar = grammar
        bans = list(compress(grammar.constraints, ban_mask))
        self._acceptor = WellFormedAcceptor.from_bans(bans, grammar.symbols)
        self._successors = self._acceptor.list_successors()
        self._factors = build_factors(grammar)

    def repair_words(self, words: Corpus) -> list[Repair]:
        """Return the repair of each of `words`, which consist of segments."""
        follows_boundary = words.get_boundary_mask(MORPHEME_BOUNDARY)
        tokens = np.insert(words.symbols, np.flatnonzero(follows_boundary), self._acceptor.boundary_token)
        token_counts = words.lengths + words.sum_per_word(follows_boundary).astype(int)
        tokenized_words = Corpus(words.chart, tokens, token_counts, words.counts)

        repairs = [Repair()] * len(words)
        batch_size = max(1, CELLS_PER_BATCH // self._successors.size)
        for word_indices, batch in tokenized_words.iter_length_batches(batch_size):
            batch_repairs = self._repair_batch(batch)
            if len(batch_repairs) < len(batch):
                batch_repairs = [self._repair_batch(word[None])[0] for word in batch]
            for word_index, repair in zip(word_indices, batch_repairs):
                repairs[word_index] = repair
        return repairs

    def _repair_batch(self, batch: np.ndarray) -> list[Repair]:
        """Return the repair of each word of `batch` [word, offset], or one failure for the whole batch."""
        if batch.size * len(self._successors) > limits.MAX_REPAIR_NODES:
            return [Repair(failure="the word is too long for a grammar of this size")]
        lattice = RepairLattice(self._acceptor, self._successors, batch)
        edit_counts = lattice.edit_counts.tolist()
        if INFINITE_DISTANCE in edit_counts:
            return [Repair(failure="every word that edits can produce violates a ban")]

        outputs = self._find_best_paths(lattice)
        if outputs is None:
            return [Repair(None, edit_counts[0], "too many well-formed words are equally near to rank them")]
        texts = decode_symbols(outputs, self._grammar.symbols).format_words(MORPHEME_BOUNDARY)
        return list(map(Repair, texts, edit_counts))

    def _find_best_paths(self, lattice: RepairLattice) -> Corpus | None:
        """Return the best output for each word of `lattice`, or None if `MAX_REPAIR_ARCS` is exceeded."""
        word_count = len(lattice.edit_counts)
        # A hypothesis is a column: a node, the length of the output, and the state of each factor.
        hypotheses = np.zeros((2 + len(self._factors), word_count), np.int64)
        hypotheses[0] = np.arange(word_count)
        scores = np.zeros(word_count)

        # Hypotheses are numbered in order of creation. The initial ones are their own parents.
        parent_batches = [np.arange(word_count)]
        symbol_batches = [np.full(word_count, EPSILON)]
        final_batches = []
        first_id = 0
        arc_count = 0
        while len(scores):
            final_indices = np.flatnonzero(lattice.is_final(hypotheses[0]))
            final_batches.append(
                (first_id + final_indices, hypotheses[:, final_indices], scores[final_indices])
            )

            # Hypotheses that share a node share its arcs.
            nodes, node_indices = np.unique(hypotheses[0], return_inverse=True)
            arcs = lattice.find_arcs(nodes)
            node_arc_counts = np.bincount(arcs.source_index, minlength=len(nodes))
            arc_counts = node_arc_counts[node_indices]
            arc_count += arc_counts.sum()
            if arc_count > limits.MAX_REPAIR_ARCS:
                return None
            parents = np.arange(len(scores)).repeat(arc_counts)
            shifts = np.cumsum(node_arc_counts)[node_indices] - np.cumsum(arc_counts)
            arc_indices = np.arange(len(parents)) + shifts[parents]

            symbols = arcs.symbol[arc_indices]
            hypotheses = hypotheses[:, parents]
            hypotheses[0] = arcs.target[arc_indices]
            scores = scores[parents] + self._write_symbols(hypotheses, symbols)
            best_indices = _select_best(index_unique_columns(hypotheses)[1], scores)
            hypotheses = hypotheses[:, best_indices]
            scores = scores[best_indices]
            parent_batches.append(first_id + parents[best_indices])
            symbol_batches.append(symbols[best_indices])
            first_id += len(node_indices)

        ids, hypotheses, scores = map(np.hstack, zip(*final_batches))
        scores += self._compute_final_scores(hypotheses)
        best_ids = ids[_select_best(lattice.get_word_indices(hypotheses[0]), scores)]
        return self._trace_outputs(best_ids, np.hstack(parent_batches), np.hstack(symbol_batches))

    def _write_symbols(self, hypotheses: np.ndarray, symbols: np.ndarray) -> np.ndarray:
        """Advance the lengths and factor states of `hypotheses` in place, and return the arcs' scores."""
        hypotheses[1] += symbols != EPSILON
        scores = np.zeros(len(symbols))
        for factor, states in zip(self._factors, hypotheses[2:]):
            scores += factor.arc_scores[states, symbols]
            states[:] = factor.next_state[states, symbols]
        return scores

    def _compute_final_scores(self, hypotheses: np.ndarray) -> np.ndarray:
        """Return the terms of `log_prob` that depend on where each of `hypotheses` ends."""
        grammar = self._grammar
        _, lengths, *factor_states = hypotheses
        scores = np.zeros(len(lengths))
        for factor, states in zip(self._factors, factor_states):
            scores += factor.final_scores[states]
        if grammar.has_probabilities:
            log_z = grammar.compute_log_z(lengths.max())
            scores += grammar.compute_length_log_probs(lengths) - log_z[lengths]
        return scores

    def _trace_outputs(self, final_ids: np.ndarray, parents: np.ndarray, symbols: np.ndarray) -> Corpus:
        """Follow `parents` [hypothesis] back from each of `final_ids`, and return the words written."""
        ids = final_ids
        columns = []
        while (parents[ids] != ids).any():
            columns.append(symbols[ids])
            ids = parents[ids]
        return Corpus.from_matrix(self._grammar.symbols, np.column_stack(columns[::-1]))


def _select_best(group_indices: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the index of the first highest score in each group. `group_indices` must have no gaps."""
    best_scores = np.full(group_indices.max(initial=-1) + 1, -np.inf)
    np.maximum.at(best_scores, group_indices, scores)
    candidates = np.flatnonzero(scores == best_scores[group_indices])
    best_indices = np.full(len(best_scores), len(scores))
    np.minimum.at(best_indices, group_indices[candidates], candidates)
    return best_indices

"""`find_best_variants`, the Viterbi search among alternative segments at each position of a word.

The best variant has the fewest violations of bans, and among those the highest score. All variants of a word
have one length, so that is also the highest probability. The report's stress.js is a port.
"""

from dataclasses import replace

import numpy as np

from fstphon.model.factors import build_constraint_factors, build_factors
from fstphon.model.grammar import Grammar
from fstphon.phonology import MORPHEME_BOUNDARY, Corpus
from fstphon.wfst.automaton import index_unique_columns
from fstphon.wfst.syllabifier import build_syllabifier

# Scores that differ by less than this are tied, so that the order of summation never decides.
TIE_TOLERANCE = 1e-9
_WORDS_PER_BATCH = 2_000


def find_best_variants(
    grammar: Grammar, words: Corpus, alternatives: list[list[int]], ban_mask: np.ndarray
) -> Corpus:
    """Return the best variant of each of `words`. In a tie, earlier alternatives win, from left to right.

    Args:
        grammar: The grammar.
        words: The words, whose symbols are indices into `alternatives`.
        alternatives: Lists of indices of the chart's segments.
        ban_mask: Whether each constraint is a ban, [constraint].
    """
    search = _VariantSearch(grammar, alternatives, ban_mask)
    follows_boundary = words.get_boundary_mask(MORPHEME_BOUNDARY) & grammar.symbols.has_morphemes
    inputs = replace(words, symbols=2 * words.symbols.astype(int) + follows_boundary)
    segment_ids = np.empty_like(words.symbols)
    for word_indices, batch in inputs.iter_length_batches(_WORDS_PER_BATCH):
        offsets = words.word_offsets[word_indices, None] + np.arange(batch.shape[1])
        segment_ids[offsets] = grammar.symbols.segment_ids[search.find_best_paths(batch)]
    return replace(words, symbols=segment_ids)


class _VariantSearch:
    """The lazy composition of words' alternatives with the syllabifier and the grammar's factors."""

    def __init__(self, grammar: Grammar, alternatives: list[list[int]], ban_mask: np.ndarray) -> None:
        symbols = grammar.symbols
        self._syllabifier = build_syllabifier(symbols).expand_transition_classes()
        self._factors = build_factors(grammar)
        # These have the same states as the last of `_factors`.
        self._ban_factors = build_constraint_factors(grammar, ban_mask.astype(float))

        symbol_lists = []
        for segment_ids in alternatives:
            for follows_boundary in (False, True):
                boundary_mask = symbols.follows_boundary == follows_boundary
                masks = [boundary_mask & (symbols.segment_ids == index) for index in segment_ids]
                symbol_lists.append(np.nonzero(masks)[1])
        # [2 * index into `alternatives` + whether a morpheme boundary precedes, symbol], padded with -1.
        self._symbol_table = np.full((len(symbol_lists), max(map(len, symbol_lists))), -1)
        for row, symbol_list in zip(self._symbol_table, symbol_lists):
            row[: len(symbol_list)] = symbol_list

    def find_best_paths(self, batch: np.ndarray) -> np.ndarray:
        """Return the best symbols [word, position] for `batch`, which has rows of `_symbol_table`."""
        # A hypothesis is a column: its word, the syllabifier's state, and the state of each factor.
        hypotheses = np.zeros((2 + len(self._factors), len(batch)), np.int64)
        hypotheses[0] = np.arange(len(batch))
        scores = np.zeros((2, len(batch)))  # Minus the violations of bans, and the score.
        steps = []
        for inputs in batch.T:
            candidates = self._symbol_table[inputs[hypotheses[0]]]
            has_arc = (candidates >= 0) & self._syllabifier.arc_mask[hypotheses[1][:, None], candidates]
            parents, symbols = np.nonzero(has_arc)[0], candidates[has_arc]
            hypotheses, scores = hypotheses[:, parents], scores[:, parents]
            self._read_symbols(hypotheses, scores, symbols)
            best_indices = _select_best(index_unique_columns(hypotheses)[1], scores)
            hypotheses, scores = hypotheses[:, best_indices], scores[:, best_indices]
            steps.append((parents[best_indices], symbols[best_indices]))

        for row, factors in zip(scores, (self._ban_factors, self._factors)):
            for factor, states in zip(reversed(factors), hypotheses[::-1]):
                row += factor.final_scores[states]
        scores[:, ~self._syllabifier.arc_mask[hypotheses[1], -1]] = -np.inf

        indices = _select_best(hypotheses[0], scores)
        columns = []
        for parents, symbols in reversed(steps):
            columns.append(symbols[indices])
            indices = parents[indices]
        return np.column_stack(columns[::-1])

    def _read_symbols(self, hypotheses: np.ndarray, scores: np.ndarray, symbols: np.ndarray) -> None:
        """Advance `hypotheses` and `scores` in place, by one of `symbols` each."""
        hypotheses[1] = self._syllabifier.next_state[hypotheses[1], symbols]
        for factor, states in zip(reversed(self._ban_factors), hypotheses[::-1]):
            scores[0] += factor.arc_scores[states, symbols]
        for factor, states in zip(self._factors, hypotheses[2:]):
            scores[1] += factor.arc_scores[states, symbols]
            states[:] = factor.next_state[states, symbols]


def _select_best(group_indices: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return, in ascending order, the first index in each group with the lexicographically best `scores`."""
    indices = np.arange(len(group_indices))
    for row in scores:
        groups, values = group_indices[indices], row[indices]
        best_values = np.full(len(group_indices), -np.inf)
        np.maximum.at(best_values, groups, values)
        indices = indices[values >= best_values[groups] - TIE_TOLERANCE]
    return np.sort(indices[np.unique(group_indices[indices], return_index=True)[1]])

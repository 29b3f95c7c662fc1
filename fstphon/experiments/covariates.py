"""Compute the lexical measures that experiments control for, as the UCI Phonotactic Calculator defines them.

The entry point is `Lexicon.compute_covariates`.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from fstphon.phonology import Corpus

_NGRAM_ORDERS = {"unigram": 1, "bigram": 2, "trigram": 3}
COVARIATE_NAMES = ("length", "neighbours", *_NGRAM_ORDERS, "positional_unigram", "positional_bigram")
# Words of up to this many bytes are packed into integers, which sort faster than byte strings.
_INTEGER_KEY_BYTES = 8

# A function that returns one value for each word.
CovariateFunction = Callable[[Corpus], np.ndarray]


class Lexicon:
    """A reference corpus against which other words are measured.

    Attributes:
        words: The corpus. Each word occurs once, with its count.
    """

    def __init__(self, words: Corpus) -> None:
        self.words = words
        self._get_covariate_function = cache(self._build_covariate_function)

    def compute_covariates(
        self, words: Corpus, names: Iterable[str] = COVARIATE_NAMES
    ) -> dict[str, np.ndarray]:
        """Return an array over `words` for each named covariate. `words` must have the lexicon's chart."""
        return {name: self._get_covariate_function(name)(words) for name in names}

    def _build_covariate_function(self, name: str) -> CovariateFunction:
        if name == "length":
            return lambda words: words.lengths
        if name == "neighbours":
            return _NeighborIndex(self.words).count_neighbors
        if name.startswith("positional_"):
            return _build_positional_scorer(self.words, _NGRAM_ORDERS[name.removeprefix("positional_")])
        return _build_ngram_scorer(self.words, _NGRAM_ORDERS[name])


def _build_ngram_scorer(lexicon: Corpus, n: int) -> CovariateFunction:
    """Return a function for the n-gram log probability with add-one smoothing."""
    all_segments = lexicon.chart.all_segments_mask
    counts = lexicon.count_ngrams(all_segments, n)
    # The outcomes are the segments attested in the lexicon, whatever the chart has, and the word boundary.
    outcome_count = len(np.unique(lexicon.symbols)) + 1

    if n == 1:  # A unigram model does not predict the word boundary, which is the last symbol.
        counts[-1] = 0
        log_probs = np.log1p(counts) - np.log(counts.sum(keepdims=True) + outcome_count - 1)
        log_probs[-1] = 0
    else:
        log_probs = np.log1p(counts) - np.log(counts.sum(axis=-1, keepdims=True) + outcome_count)

    def score_words(words: Corpus) -> np.ndarray:
        word_indices, ngram_indices = words.compute_ngram_indices(all_segments, n)
        return np.bincount(word_indices, log_probs.ravel()[ngram_indices], len(words))

    return score_words


class _PositionalNgrams(NamedTuple):
    """Parallel arrays over the n-gram tokens of a corpus. A key identifies an n-gram at one position."""

    word_indices: np.ndarray
    positions: np.ndarray
    keys: np.ndarray


def _extract_positional_ngrams(words: Corpus, n: int, segment_count: int) -> _PositionalNgrams:
    word_indices = words.word_indices
    positions = words.indices_in_word
    starts = np.flatnonzero(positions + n <= words.lengths[word_indices])
    keys = positions[starts]
    for i in range(n):
        keys = keys * segment_count + words.symbols[starts + i]
    return _PositionalNgrams(word_indices[starts], positions[starts], keys)


def _build_positional_scorer(lexicon: Corpus, n: int) -> CovariateFunction:
    """Return a function for Vitevitch & Luce's positional probability.

    This is the sum, over a word's positions, of the relative frequency of its n-gram in that position.
    """
    segment_count = len(lexicon.chart)
    lexicon_ngrams = _extract_positional_ngrams(lexicon, n, segment_count)
    counts = lexicon.counts[lexicon_ngrams.word_indices]
    position_totals = np.bincount(lexicon_ngrams.positions, counts)
    frequency_by_key = np.bincount(lexicon_ngrams.keys, counts / position_totals[lexicon_ngrams.positions])
    frequency_by_key = np.append(frequency_by_key, 0.0)  # Any larger key is clipped to this entry.

    def score_words(words: Corpus) -> np.ndarray:
        word_indices, _, keys = _extract_positional_ngrams(words, n, segment_count)
        return np.bincount(word_indices, frequency_by_key.take(keys, mode="clip"), len(words)).astype(float)

    return score_words


class _KeyCounter:
    """A multiset of keys with vectorized lookup."""

    def __init__(self, keys: np.ndarray) -> None:
        self._keys, self._counts = np.unique(keys, return_counts=True)

    def get_counts(self, keys: np.ndarray) -> np.ndarray:
        indices = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        return np.where(self._keys[indices] == keys, self._counts[indices], 0)


class _NeighborIndex:
    """An index for counting a word's neighbors: the lexicon's words at an edit distance of exactly 1.

    Two neighbors become equal when one segment is deleted from the longer word, or from both words at the
    same position. Counting therefore needs only exact lookups in tables of deletions, which are built lazily.
    """

    def __init__(self, lexicon: Corpus) -> None:
        self._dtype = np.min_scalar_type(len(lexicon.chart))
        self._words_by_length = {
            matrix.shape[1]: matrix.astype(self._dtype)
            for _, matrix in lexicon.iter_length_batches(len(lexicon))
        }
        self._word_counters = {
            length: _KeyCounter(_pack_keys(matrix)) for length, matrix in self._words_by_length.items()
        }
        self._get_substitution_counter = cache(self._build_substitution_counter)
        self._get_deletion_counter = cache(self._build_deletion_counter)

    def _build_substitution_counter(self, length: int, position: int) -> _KeyCounter:
        """Index the words of one length with the segment at `position` deleted."""
        return _KeyCounter(_pack_keys(self._words_by_length[length], position))

    def _build_deletion_counter(self, length: int) -> _KeyCounter:
        """Index the words of one length with any one segment deleted."""
        _, keys = _list_deletions(self._words_by_length[length])
        return _KeyCounter(keys)

    def count_neighbors(self, words: Corpus) -> np.ndarray:
        neighbor_counts = np.zeros(len(words), np.int64)
        for word_indices, matrix in words.iter_length_batches():
            neighbor_counts[word_indices] = self._count_batch_neighbors(matrix.astype(self._dtype))
        return neighbor_counts

    def _count_batch_neighbors(self, matrix: np.ndarray) -> np.ndarray:
        """Count the neighbors of each word in `matrix` [word, position]."""
        word_count, length = matrix.shape
        counts = np.zeros(word_count, np.int64)

        if length in self._words_by_length:
            # A word that is in the lexicon matches itself at every position, but is not its own neighbor.
            self_matches = self._word_counters[length].get_counts(_pack_keys(matrix))
            for position in range(length):
                counter = self._get_substitution_counter(length, position)
                counts += counter.get_counts(_pack_keys(matrix, position)) - self_matches

        if length + 1 in self._words_by_length:
            counts += self._get_deletion_counter(length + 1).get_counts(_pack_keys(matrix))

        if length - 1 in self._words_by_length:
            row_indices, keys = _list_deletions(matrix)
            in_lexicon = self._word_counters[length - 1].get_counts(keys) > 0
            counts += np.bincount(row_indices[in_lexicon], minlength=word_count)
        return counts


def _pack_keys(matrix: np.ndarray, deleted_position: int | None = None) -> np.ndarray:
    """Pack each word of `matrix` [word, position] into one sortable key, optionally without one position."""
    if deleted_position is not None:
        matrix = np.delete(matrix, deleted_position, axis=1)
    word_bytes = np.ascontiguousarray(matrix).view(np.uint8)
    word_count, byte_count = word_bytes.shape
    key_width = max(byte_count, _INTEGER_KEY_BYTES)
    padded = np.zeros((word_count, key_width), np.uint8)
    padded[:, :byte_count] = word_bytes
    return padded.view(np.uint64 if key_width == _INTEGER_KEY_BYTES else f"S{key_width}").ravel()


def _list_deletions(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row index and key of each distinct result of deleting one segment from a word."""
    # Deleting any segment of a run of identical segments gives the same result, so use only the first.
    starts_run = np.ones(matrix.shape, bool)
    starts_run[:, 1:] = matrix[:, 1:] != matrix[:, :-1]
    keys = np.column_stack([_pack_keys(matrix, position) for position in range(matrix.shape[1])])
    row_indices, _ = np.nonzero(starts_run)
    return row_indices, keys[starts_run]

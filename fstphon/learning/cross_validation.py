"""Splitting a corpus into training and test words, with `split_fold` and `make_folds`."""

import math

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.phonology.corpus import Corpus


def assign_folds(item_count: int, fold_count: int, seed: int) -> np.ndarray:
    """Return the fold index of each of `item_count` words or families, in a random partition."""
    return np.random.default_rng(seed).permutation(item_count) % fold_count


def split_fold(
    corpus: Corpus, fold_index: int, fold_count: int = HYPERPARAMETERS.fold_count, seed: int = 0
) -> tuple[Corpus, Corpus]:
    """Return the training words and the test words of one fold of a random partition.

    A corpus lists each distinct word once, so no word is in both parts. Forms of one stem may be.
    """
    fold_by_word = np.empty(len(corpus), int)
    fold_by_word[corpus.sort_by_spelling()] = assign_folds(len(corpus), fold_count, seed)
    return _split_corpus(corpus, fold_by_word == fold_index)


def make_folds(
    corpus: Corpus, min_test_words: int, max_folds: int = HYPERPARAMETERS.fold_count
) -> list[tuple[Corpus, Corpus]]:
    """Return enough (training, test) splits to test `min_test_words` in total, but at most `max_folds`.

    No family is in both parts of a split. The list is empty if the corpus has fewer families than
    `HYPERPARAMETERS.fold_count`.
    """
    fold_count = HYPERPARAMETERS.fold_count
    if corpus.family_count < fold_count:
        return []
    fold_by_word = assign_folds(corpus.family_count, fold_count, seed=0)[corpus.rank_families()]
    required_fold_count = math.ceil(min_test_words * fold_count / len(corpus))
    fold_indices = range(min(required_fold_count, max_folds))
    return [_split_corpus(corpus, fold_by_word == fold_index) for fold_index in fold_indices]


def _split_corpus(corpus: Corpus, is_test_word: np.ndarray) -> tuple[Corpus, Corpus]:
    training_corpus = corpus.select_words(np.flatnonzero(~is_test_word))
    return training_corpus, corpus.select_words(np.flatnonzero(is_test_word))

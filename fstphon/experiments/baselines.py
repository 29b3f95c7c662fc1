"""Score words with smoothed segment n-gram models, as baselines for a grammar.

The entry point is `compute_ngram_scores`.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fstphon.model.grammar import Grammar, count_word_lengths
from fstphon.model.segment_probabilities import compute_restricted_log_z
from fstphon.model.weight_tables import NgramWeights
from fstphon.phonology import Corpus
from fstphon.wfst.symbol_table import SymbolTable

KNESER_NEY_DISCOUNT = 0.75
# The names of the models for n = 1, 2 and 3.
BASELINE_NAMES = ("unigram", "bigram", "trigram")


class NgramScores(NamedTuple):
    """An n-gram model's log P(word) and log P(word | length), as arrays over words."""

    log_prob: np.ndarray
    log_prob_given_length: np.ndarray


def compute_ngram_scores(
    training: Corpus, words: Corpus, n: int, grammar: Grammar | None = None, segment_mask: int | None = None
) -> NgramScores:
    """Train an interpolated Kneser-Ney model and score words with it.

    For comparability, probabilities are factored as a grammar's are: P(word) = P(word | length) P(length).

    Args:
        training: The words to train on.
        words: The words to score, over the same chart.
        n: The order of the model.
        grammar: The grammar that supplies P(length). By default, it is estimated from `training`.
        segment_mask: The bit mask of the segments to normalize over. By default, all of the chart's.
    """
    all_segments = training.chart.all_segments_mask
    symbols = SymbolTable.from_chart(training.chart)
    ngram_counts = training.count_ngrams(all_segments, n) / _estimate_unit_count(training)
    probabilities = estimate_kneser_ney(ngram_counts)

    word_indices, ngram_indices = words.compute_ngram_indices(all_segments, n)
    joint_log_probs = np.bincount(word_indices, np.log(probabilities).ravel()[ngram_indices], len(words))
    max_length = int(words.lengths.max(initial=0))
    ngram_grammar = _build_ngram_grammar(probabilities, symbols)
    log_mass = compute_restricted_log_z(ngram_grammar, segment_mask or all_segments, max_length)
    log_prob_given_length = joint_log_probs - log_mass[words.lengths]

    length_model = grammar or Grammar(symbols, (), count_word_lengths(training))
    log_prob = log_prob_given_length + length_model.compute_length_log_probs(words.lengths)
    return NgramScores(log_prob, log_prob_given_length)


def estimate_kneser_ney(counts: np.ndarray) -> np.ndarray:
    """Estimate P(last symbol | preceding symbols) by interpolated Kneser-Ney smoothing.

    Args:
        counts: The n-gram counts, with one axis for each position.

    Returns:
        An array of the same shape that sums to 1 over the last axis. The lowest order is interpolated with
        the uniform distribution.
    """
    lower_order: np.ndarray | float
    if counts.ndim > 1:
        continuation_counts = (counts > 0).sum(axis=0)
        lower_order = estimate_kneser_ney(continuation_counts)
    else:
        lower_order = 1 / len(counts)

    context_counts = counts.sum(axis=-1, keepdims=True)
    discounted = counts - KNESER_NEY_DISCOUNT * np.minimum(counts, 1)
    discounted = discounted / np.where(context_counts > 0, context_counts, 1)
    backoff_mass = 1 - discounted.sum(axis=-1, keepdims=True)
    return discounted + backoff_mass * lower_order


def _estimate_unit_count(training: Corpus) -> float:
    """Return the count that represents one occurrence, which is below 1 for rates and log counts.

    The discount is relative to this unit. It is the tenth percentile of the counts and not their minimum, so
    that one very small count cannot disable smoothing.
    """
    return min(1.0, np.sort(training.counts)[len(training) // 10])


def _build_ngram_grammar(probabilities: np.ndarray, symbols: SymbolTable) -> Grammar:
    """Return a grammar without constraints whose Z_n is the n-gram model's total probability of length n."""
    if probabilities.ndim == 1:  # Express a unigram model as a bigram model that ignores its context.
        probabilities = np.tile(probabilities, (len(probabilities), 1))
    table = NgramWeights.create_uniform("baseline", symbols, probabilities.ndim, 1.0)
    table = replace(table, weights=np.log(probabilities).reshape(-1, len(probabilities)))
    return Grammar(symbols, (), residual=table)

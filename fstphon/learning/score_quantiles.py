"""`cache_score_quantiles`, which stores the distribution of scores that percentiles refer to.

Training words score higher than new words of the same language, because the weights were fitted to them. So
the distribution is that of their leave-one-out scores.
"""

from dataclasses import replace

import numpy as np

from fstphon.learning.leave_one_out import estimate_score_shifts
from fstphon.model.grammar import Grammar
from fstphon.model.percentiles import QUANTILE_PERCENTAGES, SCORE_DECIMALS, LengthTrend
from fstphon.phonology import Corpus

# A sample of this size gives a percentile with a standard error of about 1.
MAX_WORDS_PER_LENGTH = 2_000
# A length with fewer words than this is pooled with the nearest lengths.
MIN_WORDS_PER_LENGTH = 100


def cache_score_quantiles(grammar: Grammar, corpus: Corpus) -> Grammar:
    """Fill `grammar.score_quantiles` in place from its training `corpus`, and return `grammar`."""
    words = grammar.encode_words(corpus.select_words(_sample_word_indices(corpus)))
    # One observation is left out at a time. That is a whole word of a lexicon, whatever its frequency, but
    # one token of a table of parts such as onsets.
    observation_counts = np.ones(len(words))
    if corpus.token_overdispersion == 1:
        observation_counts = words.counts
        words = replace(words, counts=np.minimum(words.counts, 1))
    scores = grammar.score_words(words).log_prob_given_length + estimate_score_shifts(grammar, words)

    trend = LengthTrend.from_scores(words.lengths, scores)
    for length in np.unique(words.lengths).tolist():
        distances = np.abs(words.lengths - length)
        pool_sizes = np.bincount(distances, observation_counts).cumsum()
        is_pooled = distances <= np.searchsorted(pool_sizes, MIN_WORDS_PER_LENGTH)
        pooled_scores = trend.convert_scores(scores[is_pooled], words.lengths[is_pooled], length)
        grammar.score_quantiles[length] = _compute_quantiles(pooled_scores, observation_counts[is_pooled])
    return grammar


def _sample_word_indices(corpus: Corpus) -> np.ndarray:
    """Return evenly spaced words of each length, in an order that is independent of the chart's rows."""
    sorted_indices = corpus.sort_by_spelling()
    samples = []
    for indices in np.split(sorted_indices, np.bincount(corpus.lengths).cumsum()):
        sample_size = min(len(indices), MAX_WORDS_PER_LENGTH)
        samples.append(indices[np.linspace(0, len(indices), sample_size, endpoint=False, dtype=int)])
    return np.concatenate(samples)


def _compute_quantiles(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    order = np.argsort(scores)
    cumulative_counts = counts[order].cumsum()
    ranks = np.searchsorted(cumulative_counts, QUANTILE_PERCENTAGES / 100 * cumulative_counts[-1])
    return scores[order[ranks]].round(SCORE_DECIMALS)

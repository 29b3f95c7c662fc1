"""Probabilities of segment strings, which are comparable between any two models.

`Grammar.score_words` normalizes over a grammar's own strings. Those include morpheme boundaries if it has
morphemes, and segments that another model may lack. The probabilities here sum to 1 over the strings of a
given set of segments, for each length, whatever the grammar.
"""

from dataclasses import replace

import numpy as np

from fstphon.model.grammar import Grammar, WordScores
from fstphon.phonology import MORPHEME_BOUNDARY, Corpus
from fstphon.shortest_distance.lattice import compute_lattice_log_weights


def score_segment_strings(
    grammar: Grammar, words: Corpus, segment_mask: int, given_boundaries: bool = False
) -> WordScores:
    """Score `words`, with each probability that of the word's segments alone.

    Args:
        grammar: The grammar. Its P(length) is unchanged, and so is each word's harmony.
        words: The words, over `grammar.chart`.
        segment_mask: The bit mask of the segments to normalize over. It must include those of `words`.
        given_boundaries: Whether to condition on each word's morpheme boundaries, instead of summing over
            all their placements.
    """
    scores = grammar.score_words(words)
    has_morphemes = grammar.symbols.has_morphemes
    is_unchanged = not has_morphemes and segment_mask == grammar.chart.all_segments_mask
    if is_unchanged or np.isnan(scores.log_prob).all():
        return scores

    max_length = int(words.lengths.max())
    if has_morphemes and not given_boundaries:
        log_weights = _sum_over_boundaries(grammar, words)
    else:
        log_weights = scores.log_prob_given_length + grammar.compute_log_z(max_length)[words.lengths]
    if has_morphemes and given_boundaries:
        log_z = _compute_log_z_given_boundaries(grammar, words, segment_mask)
    else:
        log_z = compute_restricted_log_z(grammar, segment_mask, max_length)[words.lengths]

    log_prob_given_length = log_weights - log_z
    log_prob = log_prob_given_length + grammar.compute_length_log_probs(words.lengths)
    return scores._replace(log_prob=log_prob, log_prob_given_length=log_prob_given_length)


def compute_restricted_log_z(grammar: Grammar, segment_mask: int, max_length: int) -> np.ndarray:
    """Return log Z_n over the strings of the segments in `segment_mask`, for n from 0 to `max_length`."""
    if segment_mask == grammar.chart.all_segments_mask:
        return grammar.compute_log_z(max_length)
    template = np.tile(_build_symbol_mask(grammar, segment_mask), (max_length, 1))
    return _compute_suffix_log_z(grammar, template)


def _sum_over_boundaries(grammar: Grammar, words: Corpus) -> np.ndarray:
    """Return the log total weight of each word's segments under every placement of morpheme boundaries."""
    base_words = grammar.encode_words(replace(words, boundary_flags=None))
    variant_offsets = np.array([0, grammar.symbols.base_symbol_count])
    log_weights = np.empty(len(words))
    for word_indices, batch in base_words.iter_length_batches():
        lattices = batch[:, :, None] + variant_offsets
        log_weights[word_indices] = compute_lattice_log_weights(grammar.weighted_automaton, lattices)
    return log_weights


def _compute_log_z_given_boundaries(grammar: Grammar, words: Corpus, segment_mask: int) -> np.ndarray:
    """Return, for each word, log Z over the strings that have its length and its morpheme boundaries."""
    symbol_mask = _build_symbol_mask(grammar, segment_mask)
    boundary_words = replace(words, symbols=words.get_boundary_mask(MORPHEME_BOUNDARY))
    log_z = np.empty(len(words))
    for word_indices, batch in boundary_words.iter_length_batches():
        placements, placement_indices = np.unique(batch, axis=0, return_inverse=True)
        templates = symbol_mask & (placements[:, :, None] == grammar.symbols.follows_boundary)
        placement_log_z = np.array([_compute_suffix_log_z(grammar, template)[-1] for template in templates])
        log_z[word_indices] = placement_log_z[placement_indices.ravel()]
    return log_z


def _build_symbol_mask(grammar: Grammar, segment_mask: int) -> np.ndarray:
    """Return whether each symbol's segment is in `segment_mask`, bool [symbol]."""
    return grammar.chart.unpack_masks([segment_mask])[0][grammar.symbols.segment_ids]


def _compute_suffix_log_z(grammar: Grammar, template: np.ndarray) -> np.ndarray:
    """Return log Z over the words that match the last n rows of `template` [position, symbol], for each n."""
    distances = grammar.weighted_automaton.compute_backward_distances(len(template), template)
    return np.array([state_distances[0] for state_distances in distances])

"""Compare two grammars as distributions over words of their shared segments (`compare_distributions`)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from fstphon.comparison.grammar_pair import GrammarPair
from fstphon.comparison.sides import restrict_grammar
from fstphon.core import limits
from fstphon.core.errors import LimitError, log
from fstphon.core.table import Row
from fstphon.model.grammar import Grammar
from fstphon.phonology import MORPHEME_BOUNDARY, Corpus
from fstphon.shortest_distance.forward_backward import ForwardPass, PackedAutomaton
from fstphon.shortest_distance.sampler import WordSampler
from fstphon.shortest_distance.weighted_automaton import WeightedAutomaton
from fstphon.wfst.intersection import build_product
from fstphon.wfst.syllabifier import decode_symbols

# The number of words sampled from each grammar.
SAMPLE_SIZE = 20_000
# The number of words listed as preferred by one grammar, from each source of words.
EXAMPLE_WORD_COUNT = 10
# Words are formatted in batches of this size until that many distinct ones have been found.
FORMAT_BATCH_SIZE = 200
# A smaller difference in log probability is rounding error.
MIN_LOG_PROB_DIFFERENCE = 1e-9


class DistributionRows(NamedTuple):
    """The rows that one pair of grammars adds to the tables `divergence` and `words`."""

    divergence_rows: list[Row]
    word_rows: list[Row]


def sample_corpus(grammar: Grammar, seed: int, max_scored_length: int = 0) -> Corpus:
    """Sample `SAMPLE_SIZE` words from `grammar`, and cache its log Z up to at least `max_scored_length`."""
    rng = np.random.default_rng(seed)
    length_probabilities = _compute_length_probabilities(grammar)
    lengths = rng.choice(len(length_probabilities), SAMPLE_SIZE, p=length_probabilities)
    sampler = WordSampler(grammar.weighted_automaton, max(max_scored_length, int(lengths.max())))
    if len(grammar.log_z) < len(sampler.log_z):
        grammar.log_z[:] = sampler.log_z.tolist()  # Scoring would otherwise repeat the backward pass.
    symbol_matrix = sampler.sample_words(lengths, rng)
    return decode_symbols(Corpus.from_matrix(grammar.symbols, symbol_matrix), grammar.symbols)


def compare_distributions(pair: GrammarPair, corpus: Corpus | None, seed: int) -> DistributionRows:
    """Return the KL divergence in each direction, and the words that each grammar prefers.

    Preferred words are selected from a sample of each grammar, and from `corpus` if there is one. There are
    no rows if the grammars do not define comparable distributions.
    """
    rows = DistributionRows([], [])
    if not _are_comparable_distributions(pair):
        return rows

    names = [side.name for side in pair.sides]
    grammars = [
        restrict_grammar(side.grammar, segments) for side, segments in zip(pair.sides, pair.shared_segments)
    ]
    max_length = max(max(grammar.lengths) for grammar in grammars)
    try:
        samples = [sample_corpus(grammar, seed, max_length) for grammar in grammars]
    except LimitError as error:
        log.warning(f"{names[0]} and {names[1]} are not compared as distributions: " + error.message + ".")
        return rows

    corpus_log_probs = _compute_log_probs(grammars, corpus) if corpus else None
    for index, sample in enumerate(samples):
        other_index = 1 - index
        log_probs = _compute_log_probs(grammars, sample)
        log_ratios = log_probs[index] - log_probs[other_index]
        divergence = _compute_divergence(grammars[index], grammars[other_index], log_ratios)
        rows.divergence_rows.append({"from": names[index], "to": names[other_index]} | divergence)

        # The largest differences fall on words that are unlikely in both grammars, so keep the likelier half.
        log_prob_per_symbol = log_probs[index] / (sample.lengths + 1)
        likely_indices = np.flatnonzero(log_prob_per_symbol >= np.median(log_prob_per_symbol))
        likely_words = sample.select_words(likely_indices)
        source = f"likely in {names[index]}"
        rows.word_rows.extend(
            _list_preferred_words(likely_words, log_probs[:, likely_indices], index, source)
        )
        if corpus is not None and corpus_log_probs is not None:
            rows.word_rows.extend(_list_preferred_words(corpus, corpus_log_probs, index, "the corpus"))
    return rows


def _are_comparable_distributions(pair: GrammarPair) -> bool:
    """Return whether both grammars are fully weighted, and assign probability to the same strings."""
    are_weighted_word_grammars = all(
        entry.constraint.terms and not np.isnan(entry.weight) for entry in pair.entries
    )
    side_a, side_b = pair.sides
    agree_on_morphemes = side_a.grammar.symbols.has_morphemes == side_b.grammar.symbols.has_morphemes
    return are_weighted_word_grammars and pair.has_enough_shared_segments and agree_on_morphemes


def _compute_log_probs(grammars: Sequence[Grammar], words: Corpus) -> np.ndarray:
    """Return log probabilities given length, of shape [grammar, word]."""
    scores = [grammar.score_words(replace(words, chart=grammar.chart)) for grammar in grammars]
    return np.array([score.log_prob_given_length for score in scores])


def _compute_length_probabilities(grammar: Grammar) -> np.ndarray:
    return grammar.length_counts / grammar.length_counts.sum()


def _compute_divergence(grammar_p: Grammar, grammar_q: Grammar, log_ratios: np.ndarray) -> Row:
    """Return the columns that report KL(P || Q).

    If the exact computation exceeds the limits, the divergence is estimated as the mean of `log_ratios`,
    which are log P(word) - log Q(word) for words sampled from P.
    """
    try:
        kl = _compute_exact_kl(grammar_p, grammar_q)
        method = "exact"
        standard_error = None
    except LimitError:
        kl = log_ratios.mean()
        method = "sampled"
        standard_error = float(log_ratios.std(ddof=1) / np.sqrt(len(log_ratios)))
    kl = max(float(kl), 0.0)
    return {
        "kl": kl,
        "kl_with_lengths": kl + _compute_length_kl(grammar_p, grammar_q),
        "method": method,
        "standard_error": standard_error,
    }


def _compute_length_kl(grammar_p: Grammar, grammar_q: Grammar) -> float:
    """Return the KL divergence between the length distributions. It is infinite if Q lacks a length of P."""
    p = _compute_length_probabilities(grammar_p)
    q = np.pad(_compute_length_probabilities(grammar_q), (0, len(p)))
    support = np.flatnonzero(p)
    with np.errstate(divide="ignore"):
        return float(p[support] @ np.log(p[support] / q[support]))


def _compute_exact_kl(grammar_p: Grammar, grammar_q: Grammar) -> float:
    """Return KL(P || Q) given length, as E_P[cost_Q - cost_P] + E_P[log Z_Q - log Z_P].

    The first expectation is a sum over the arcs of the product of the two grammar machines.

    Raises:
        LimitError: If the machines read different symbols, or their product would be too large.
    """
    grammars = (grammar_p, grammar_q)
    automata = [grammar.machine.automaton for grammar in grammars]
    max_states = limits.MAX_AUTOMATON_ARCS // len(grammar_p.symbols)
    state_count = sum(len(automaton.transition_class) for automaton in automata)
    if _get_syllabification(grammar_p) != _get_syllabification(grammar_q) or state_count > max_states:
        raise LimitError("the grammar machines have no product within the limits")

    product, (states_p, states_q) = build_product(automata, max_states)
    _, costs_p = grammar_p.weighted_automaton.get_arcs(states_p)
    _, costs_q = grammar_q.weighted_automaton.get_arcs(states_q)

    length_probabilities = _compute_length_probabilities(grammar_p)
    packed_automaton = PackedAutomaton.from_weighted(WeightedAutomaton.from_arc_costs(product, costs_p))
    arc_counts, _ = ForwardPass(packed_automaton, length_probabilities).compute_expected_arc_counts()
    arc_counts = arc_counts[:, : costs_p.shape[1]]  # Drop the padding columns.

    # Unused arcs may have infinite costs.
    is_used = arc_counts > 0
    expected_cost_difference = arc_counts[is_used] @ (costs_q[is_used] - costs_p[is_used])
    max_length = len(length_probabilities) - 1
    log_z_differences = grammar_q.compute_log_z(max_length) - grammar_p.compute_log_z(max_length)
    return expected_cost_difference + length_probabilities @ log_z_differences


def _get_syllabification(grammar: Grammar) -> object:
    """Return everything that determines how `grammar` parses words into syllables, or None if it does not."""
    symbols = grammar.symbols
    if not symbols.syllable_rule:
        return None
    return symbols.syllable_rule, symbols.backoff_segments, symbols.segments


def _list_preferred_words(words: Corpus, log_probs: np.ndarray, side_index: int, source: str) -> list[Row]:
    """Return rows for the distinct words that one side most prefers.

    Args:
        words: The words to select from.
        log_probs: Their log probabilities given length, of shape [side, word].
        side_index: The side that must give the higher probability.
        source: The value of the column `among`.
    """
    advantages = log_probs[side_index] - log_probs[1 - side_index]
    preferred_count = (advantages > MIN_LOG_PROB_DIFFERENCE).sum()
    ranked_indices = np.argsort(-advantages, kind="stable")[:preferred_count]

    log_probs_by_text: dict[str, list[float]] = {}
    for start in range(0, preferred_count, FORMAT_BATCH_SIZE):
        word_indices = ranked_indices[start : start + FORMAT_BATCH_SIZE]
        texts = words.select_words(word_indices).format_words(MORPHEME_BOUNDARY)
        log_probs_by_text.update(zip(texts, log_probs.T[word_indices].tolist()))
        if len(log_probs_by_text) >= EXAMPLE_WORD_COUNT:
            break
    return [
        {
            "among": source,
            "word": text,
            "log_prob_given_length_a": log_prob_a,
            "log_prob_given_length_b": log_prob_b,
            "difference": log_prob_a - log_prob_b,
        }
        for text, (log_prob_a, log_prob_b) in islice(log_probs_by_text.items(), EXAMPLE_WORD_COUNT)
    ]

"""`select_exceptions`, which chooses the corpus words that best illustrate the violations of a constraint."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from fstphon.constraints.constraint import BAN, Constraint
from fstphon.description.excluded_examples import compute_bigram_costs
from fstphon.model.grammar import Grammar
from fstphon.phonology import MORPHEME_BOUNDARY, Corpus
from fstphon.phonology.pattern import JUNCTURES, iter_leaves
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.syllabifier import decode_symbols
from fstphon.wfst.symbol_table import SymbolTable

EXAMPLES_PER_CONSTRAINT = 3
# The examples are chosen from at most this many violating words, which are evenly spaced in the corpus.
MAX_SAMPLE_SIZE = 150

# Given words as segments, it returns all the dictionary's spellings of each.
SpellingLookup: TypeAlias = Callable[[Corpus], list[list[str]]]


class Exceptions(NamedTuple):
    """The number of words that violate a constraint, a few of them, and their spellings if there are any."""

    word_count: int
    examples: tuple[str, ...]
    spellings: tuple[str, ...]


class _Candidate(NamedTuple):
    """A violating word.

    Attributes:
        text: Its segments, with spaces between them.
        sequence: The segments with which it first violates the constraint.
        is_irregular: Whether `spelling` suggests an abbreviation, an affix, a name or a phrase.
        spelling: Its most ordinary spelling, or "".
    """

    text: str
    sequence: bytes
    is_irregular: bool
    spelling: str


def select_exceptions(
    grammar: Grammar, corpus: Corpus, find_spellings: SpellingLookup | None
) -> list[Exceptions]:
    """Return the exceptions to each constraint of `grammar`.

    Args:
        grammar: A grammar whose constraints have their types.
        corpus: The distinct training words, encoded as `grammar.symbols`.
        find_spellings: The source of spellings, if there is one.
    """
    is_violated = np.zeros((len(grammar.entries), len(corpus)), bool)
    for word_indices, violations in grammar.violation_counter.count_in_batches(corpus):
        is_violated[:, word_indices] = violations.T
    samples = list(map(_sample_violators, is_violated))
    sampled_indices = np.unique(np.concatenate([np.zeros(0, int), *samples]))
    sampled_indices = _sort_by_typicality(grammar, corpus, sampled_indices, is_violated)
    ranks = np.zeros(len(corpus), int)
    ranks[sampled_indices] = range(len(sampled_indices))
    sampled_words = decode_symbols(corpus.select_words(sampled_indices), grammar.symbols)
    texts = sampled_words.format_words(MORPHEME_BOUNDARY)
    spellings = find_spellings(sampled_words) if find_spellings else [[] for _ in texts]
    best_spellings = list(map(_choose_spelling, spellings, sampled_words.lengths.tolist()))

    results = []
    for constraint, word_mask, sample in zip(grammar.constraints, is_violated, samples):
        sample_ranks = np.sort(ranks[sample])
        words = corpus.select_words(sampled_indices[sample_ranks])
        sequences = _find_sequences(constraint, words, grammar.symbols)
        candidates = [
            _Candidate(texts[rank], sequence, *best_spellings[rank])
            for rank, sequence in zip(sample_ranks.tolist(), sequences)
        ]
        chosen = _choose_candidates(candidates)
        examples = [candidate.text for candidate in chosen]
        chosen_spellings = tuple(candidate.spelling for candidate in chosen)
        word_count = int(np.count_nonzero(word_mask))
        results.append(
            Exceptions(word_count, tuple(examples), chosen_spellings if any(chosen_spellings) else ())
        )
    return results


def _sample_violators(word_mask: np.ndarray) -> np.ndarray:
    indices = np.flatnonzero(word_mask)
    # A slice alone would keep all the indices in memory.
    return indices[:: len(indices) // MAX_SAMPLE_SIZE + 1].copy()


def _sort_by_typicality(
    grammar: Grammar, corpus: Corpus, indices: np.ndarray, is_violated: np.ndarray
) -> np.ndarray:
    """Return the word `indices`, most ordinary first. `is_violated` is [constraint, word].

    The criteria are, in order: a length between the corpus's quartiles, few violated bans and common bigrams.
    """
    words = corpus.select_words(indices)
    shortest, longest = np.quantile(corpus.lengths, [0.25, 0.75], method="nearest")
    length_differences = np.abs(words.lengths - np.clip(words.lengths, shortest, longest))
    is_ban = np.array([entry.type == BAN for entry in grammar.entries], bool)
    ban_counts = is_violated[:, indices][is_ban].sum(axis=0)

    previous_symbols = np.where(words.indices_in_word > 0, np.roll(words.symbols, 1), len(grammar.symbols))
    bigram_costs = compute_bigram_costs(grammar.symbols, corpus)[previous_symbols, words.symbols]
    total_costs = words.sum_per_word(bigram_costs).round(6)
    return indices[np.lexsort([total_costs, ban_counts, length_differences])]


def _find_sequences(constraint: Constraint, words: Corpus, symbols: SymbolTable) -> list[bytes]:
    """Return, for each of `words`, the last segments on the tier up to its first violation.

    There are as many as the pattern has classes. That is exact for a plain sequence, and near enough to group
    the words of any other pattern, for which `find_violation_spans` would be a hundred times slower.
    """
    if not len(words):
        return []
    positions = np.arange(words.lengths.max() + 1)
    is_segment = positions < words.lengths[:, None]
    matrix = np.zeros(is_segment.shape, int)
    matrix[is_segment] = words.symbols

    fst = compile_constraint(constraint, symbols)
    is_violation = (fst.build_violation_matrix()[:, 0] > 0)[fst.automaton.trace_arcs(matrix)[:-1].T]
    end_positions = (is_violation | ~is_segment).argmax(axis=1)
    is_on_tier = symbols.unpack_masks([constraint.tier.get_member_mask(symbols)])[0][matrix]
    is_read = is_on_tier & is_segment & (positions <= end_positions[:, None])

    leaves = iter_leaves(constraint.terms[0].pattern)
    class_count = sum(leaf.metasymbol not in ("#", *JUNCTURES) for leaf in leaves)
    in_sequence = is_read & (np.cumsum(is_read[:, ::-1], axis=1)[:, ::-1] <= class_count)
    segment_ids = np.where(in_sequence, symbols.segment_ids[matrix], -1)
    return Corpus.from_matrix(symbols.chart, segment_ids).list_word_keys()


def _choose_spelling(spellings: list[str], segment_count: int) -> tuple[bool, str]:
    """Return whether all `spellings` of a word are irregular, and the first regular one or else the first."""
    return min(((_is_irregular(text, segment_count), text) for text in spellings), default=(False, ""))


def _is_irregular(spelling: str, segment_count: int) -> bool:
    """Return whether `spelling` has capitals or punctuation, or is too short for `segment_count` segments."""
    if spelling != spelling.lower() or len(spelling) < segment_count:
        return True
    return not spelling.isalpha() and any(unicodedata.category(char)[0] not in "LM" for char in spelling)


def _choose_candidates(candidates: list[_Candidate]) -> list[_Candidate]:
    """Choose unrelated, regular words with different sequences. `candidates` has the most ordinary first."""
    sequence_counts = Counter(candidate.sequence for candidate in candidates)
    remaining = sorted(candidates, key=lambda candidate: -sequence_counts[candidate.sequence])
    chosen: list[_Candidate] = []
    while remaining and len(chosen) < EXAMPLES_PER_CONSTRAINT:
        used_sequences = {candidate.sequence for candidate in chosen}
        ranked = sorted(remaining, key=lambda item: (item.is_irregular, item.sequence in used_sequences))
        unrelated = (item for item in ranked if not any(_are_related(item, other) for other in chosen))
        chosen.append(next(unrelated, ranked[0]))
        remaining.remove(chosen[-1])
    return chosen


def _are_related(first: _Candidate, second: _Candidate) -> bool:
    """Return whether the words begin or end alike for over half of the shorter one.

    `Corpus.family_ids` is more exact, but would double the time that `illustrate_grammar` takes.
    """
    first_segments = first.text.split()
    second_segments = second.text.split()
    length = min(len(first_segments), len(second_segments)) // 2 + 1
    has_same_start = first_segments[:length] == second_segments[:length]
    return has_same_start or first_segments[-length:] == second_segments[-length:]

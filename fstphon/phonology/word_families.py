"""Estimation of which words are forms of one stem: `estimate_family_ids`.

A *family* is a set of words that share a stem. An initial or final substring of a word is a *stem* if:

1. fewer words share it than share the rest of the word, which is the affix. So *inter-* is not a stem.
2. more words share it than a bigram model of the list predicts. A short stem is shared by chance too often
   to show that alone, so stems that take exactly the same affixes, a *paradigm*, are also tested together.

Words are grouped at one edge, and then the groups' stems at the other. There is no transitive closure, which
would merge most of a dictionary through its compounds. Morpheme boundaries are not used.

Affixes are repeated just as stems are. `count_independent_edges` measures that.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS

# The first nodes of a trie stand for the empty prefix, and for every prefix that only one string has.
_ROOT_NODE = 0
_UNSHARED_NODE = 1


@dataclass(frozen=True, eq=False)
class _Strings:
    """Nonempty strings of segment indices, with `symbols` and `lengths` as in `Corpus`."""

    symbols: np.ndarray
    lengths: np.ndarray

    @cached_property
    def offsets(self) -> np.ndarray:
        """The index in `symbols` at which each string starts."""
        return np.cumsum(self.lengths) - self.lengths

    def reverse(self) -> "_Strings":
        """Return the reversed strings, in reverse order."""
        return _Strings(self.symbols[::-1], self.lengths[::-1])


@dataclass(frozen=True, eq=False)
class _Trie:
    """The prefixes that at least two strings share, as nodes. Longer prefixes have greater indices.

    Attributes:
        node_ids: [symbol] The node of the prefix that each of `symbols` ends, or `_UNSHARED_NODE`.
        sizes: [node] The number of strings with the prefix.
        expected_counts: [node] How many other strings a bigram model expects to have the prefix.
    """

    node_ids: np.ndarray
    sizes: np.ndarray
    expected_counts: np.ndarray


def estimate_family_ids(symbols: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return each word's family, numbered from 0. The arguments are those of `Corpus`.

    The partition does not depend on the order of the words or on the numbering of the segments.
    """
    family_ids = np.arange(len(lengths))
    is_empty = lengths == 0  # A projection on a tier may have empty words. Each is its own family.
    if not is_empty.all():
        family_ids[is_empty] = np.arange(is_empty.sum())
        family_ids[~is_empty] = is_empty.sum() + _group_words(_Strings(symbols, lengths[~is_empty]))
    return family_ids


def count_independent_edges(
    symbols: np.ndarray, lengths: np.ndarray, family_ids: np.ndarray
) -> tuple[int, int]:
    """Return the numbers of independent observations of how words begin, and of how they end.

    All the words with one affix are one observation. Any other word is an observation of its own.
    """
    words = _Strings(symbols, lengths)
    beginning_count = _count_independent_endings(words.reverse(), family_ids[::-1])
    return beginning_count, _count_independent_endings(words, family_ids)


def _count_independent_endings(words: _Strings, family_ids: np.ndarray) -> int:
    stem_lengths = _extract_common_prefixes(words, family_ids).lengths[family_ids]
    has_suffix = words.lengths - stem_lengths >= HYPERPARAMETERS.min_repeated_affix_length
    suffix_starts = (words.offsets + stem_lengths)[has_suffix]
    suffix_lengths = (words.lengths - stem_lengths)[has_suffix]

    # Each suffix is hashed as the sum of a random number for each of its segments at its position.
    table_shape = (suffix_lengths.max(initial=0), int(words.symbols.max(initial=0)) + 1)
    hashes = np.zeros(len(suffix_starts), np.int64)
    for index, segment_hashes in enumerate(_draw_hashes(table_shape)):
        suffixes = np.flatnonzero(suffix_lengths > index)
        hashes[suffixes] += segment_hashes[words.symbols[suffix_starts[suffixes] + index]]
    return len(set(hashes.tolist())) + int(np.count_nonzero(~has_suffix))


def _draw_hashes(shape: int | tuple[int, ...]) -> np.ndarray:
    """Return random 63-bit integers. The sums of two different sets collide with negligible probability."""
    return np.random.default_rng(0).integers(2**63, size=shape)


def _group_words(words: _Strings) -> np.ndarray:
    reversed_words = words.reverse()
    prefix_trie = _build_trie(words)
    suffix_trie = _build_trie(reversed_words)
    prefix_group_ids = _group_by_stem(words, prefix_trie, suffix_trie)
    suffix_group_ids = _group_by_stem(reversed_words, suffix_trie, prefix_trie)

    # The edge that gives fewer groups is first, because inflection at the other edge also looks like a stem.
    if prefix_group_ids.max() <= suffix_group_ids.max():
        return _merge_groups_by_suffix(words, prefix_group_ids)
    return _merge_groups_by_suffix(reversed_words, suffix_group_ids)[::-1]


def _build_trie(strings: _Strings) -> _Trie:
    """Build the trie one level at a time, from the strings whose prefix at the previous level is shared."""
    string_count = len(strings.lengths)
    transition_probs = _estimate_transition_probs(strings)
    is_final = np.zeros(len(strings.symbols), bool)
    is_final[strings.offsets + strings.lengths - 1] = True

    node_ids = np.full(len(strings.symbols), _UNSHARED_NODE, np.int32)
    level_sizes = [np.array([string_count, 1])]
    level_expected_counts = [np.array([string_count - 1.0, 0.0])]
    node_count = 2
    # These describe the nodes of the previous level. The last row of `transition_probs` is for the root.
    parent_segments = np.array([-1])
    end_indices = strings.offsets
    parents = np.zeros(string_count, np.int32)
    while len(end_indices):
        # Strings with one parent are adjacent, so a stable radix sort makes those with one prefix adjacent.
        segments = strings.symbols[end_indices]
        order = np.argsort(segments, kind="stable")
        segments = segments[order]
        parents = parents[order]
        starts_node = (segments[1:] != segments[:-1]) | (parents[1:] != parents[:-1])
        starts = np.flatnonzero(np.append(True, starts_node))
        sizes = np.diff(starts, append=len(order))

        is_shared = sizes > 1
        end_indices = end_indices[order[np.repeat(is_shared, sizes)]]
        starts = starts[is_shared]
        sizes = sizes[is_shared]

        node_parents = parents[starts]
        node_segments = segments[starts]
        probs = transition_probs[parent_segments[node_parents], node_segments]
        level_expected_counts.append(probs * level_expected_counts[-1][node_parents])
        level_sizes.append(sizes)

        parent_segments = node_segments
        parents = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        node_ids[end_indices] = node_count + parents
        node_count += len(sizes)

        continues = ~is_final[end_indices]
        end_indices = end_indices[continues] + 1
        parents = parents[continues]
    return _Trie(node_ids, np.concatenate(level_sizes, dtype=np.int32), np.concatenate(level_expected_counts))


def _estimate_transition_probs(strings: _Strings) -> np.ndarray:
    """Return P(segment | previous segment), [previous + 1, segment]. The last row is for the start."""
    segment_count = int(strings.symbols.max()) + 1
    bigrams = np.roll(strings.symbols, 1).astype(np.intp)
    bigrams[strings.offsets] = segment_count
    bigrams *= segment_count
    bigrams += strings.symbols
    counts = np.bincount(bigrams, minlength=(segment_count + 1) * segment_count).reshape(-1, segment_count)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _group_by_stem(strings: _Strings, trie: _Trie, reversed_trie: _Trie) -> np.ndarray:
    """Return a group for each string, numbered from 0, such that the strings of a group start with one stem.

    Args:
        strings: The strings to group.
        trie: The trie of `strings`.
        reversed_trie: The trie of `strings.reverse()`.
    """
    ends_stem = _find_stems(strings, trie, reversed_trie)

    # A label is the node of a stem. A string without a stem has a unique label above those.
    node_count = len(trie.sizes)
    labels = node_count + np.arange(len(strings.lengths))
    node_labels = np.arange(node_count)
    active_indices = np.arange(len(strings.lengths))
    for index in range(strings.lengths.max()):
        active_indices = active_indices[strings.lengths[active_indices] > index]
        string_indices = active_indices[ends_stem[strings.offsets[active_indices] + index]]
        node_ids = trie.node_ids[strings.offsets[string_indices] + index]

        # A stem joins the group of a shorter stem only if at least half of its strings are in such a group.
        votes = np.where(labels[string_indices] < node_count, 1, -1)
        joins = np.bincount(node_ids, votes)[node_ids] >= 0
        np.minimum.at(node_labels, node_ids[joins], labels[string_indices[joins]])
        labels[string_indices] = node_labels[node_ids]
    return np.cumsum(np.bincount(labels) > 0)[labels] - 1


def _find_stems(strings: _Strings, trie: _Trie, reversed_trie: _Trie) -> np.ndarray:
    """Return whether each of `strings.symbols` ends a stem. The arguments are those of `_group_by_stem`."""
    # The affix after a symbol is the suffix that starts at the next one, or is empty.
    affix_ids = np.roll(reversed_trie.node_ids[::-1], -1)
    affix_ids[strings.offsets + strings.lengths - 1] = _ROOT_NODE
    is_candidate = trie.sizes[trie.node_ids] < reversed_trie.sizes[affix_ids]
    is_candidate &= trie.node_ids != _UNSHARED_NODE
    stem_ids = trie.node_ids[is_candidate]
    affix_ids = affix_ids[is_candidate]

    other_counts = trie.sizes - 1
    is_frequent = other_counts >= HYPERPARAMETERS.min_stem_excess_ratio * trie.expected_counts
    is_frequent[is_frequent] = _exceeds_chance(other_counts[is_frequent], trie.expected_counts[is_frequent])
    is_stem = is_frequent[stem_ids]

    # A paradigm must account for most occurrences of an affix, which a chance set of endings does not.
    paradigm_ids = _assign_paradigm_ids(stem_ids, affix_ids, len(trie.sizes))
    candidate_proportions = np.bincount(stem_ids, minlength=len(trie.sizes)) / trie.sizes
    stem_counts = np.bincount(paradigm_ids, candidate_proportions).round().astype(np.int32)[paradigm_ids]
    is_regular = 2 * stem_counts[stem_ids] > reversed_trie.sizes[affix_ids]

    regular_ids = stem_ids[is_regular]
    regular_proportions = np.bincount(regular_ids, minlength=len(trie.sizes)) / trie.sizes
    total_observed = np.bincount(paradigm_ids, regular_proportions * other_counts)
    total_expected = np.bincount(paradigm_ids, regular_proportions * trie.expected_counts)
    is_stem[is_regular] |= _exceeds_chance(total_observed, total_expected)[paradigm_ids[regular_ids]]

    ends_stem = np.zeros(len(strings.symbols), bool)
    ends_stem[is_candidate] = is_stem
    return ends_stem


def _assign_paradigm_ids(stem_ids: np.ndarray, affix_ids: np.ndarray, node_count: int) -> np.ndarray:
    """Return an index for each node, shared by the stems with the same set of affixes in the given pairs."""
    affix_hashes = _draw_hashes(affix_ids.max(initial=0) + 1)
    stem_hashes = np.zeros(node_count, np.int64)
    np.add.at(stem_hashes, stem_ids, affix_hashes[affix_ids])
    return np.unique(stem_hashes, return_inverse=True)[1]


def _exceeds_chance(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return whether each count in `observed` is significantly above its Poisson mean."""
    ratios = observed / np.maximum(expected, np.finfo(np.float32).tiny)
    log_tail_bounds = observed - expected - observed * np.log(ratios.clip(min=1))  # The Chernoff bound.
    return (ratios > 1) & (log_tail_bounds < np.log(HYPERPARAMETERS.stem_significance_level))


def _merge_groups_by_suffix(strings: _Strings, group_ids: np.ndarray) -> np.ndarray:
    """Return `group_ids`, after merging the groups whose common prefixes end with one stem."""
    prefixes = _extract_common_prefixes(strings, group_ids)
    reversed_prefixes = prefixes.reverse()
    merged_ids = _group_by_stem(reversed_prefixes, _build_trie(reversed_prefixes), _build_trie(prefixes))
    return merged_ids[::-1][group_ids]


def _extract_common_prefixes(strings: _Strings, group_ids: np.ndarray) -> _Strings:
    """Return the longest common prefix of each group's strings."""
    group_count = group_ids.max() + 1
    group_offsets = np.empty(group_count, np.intp)
    group_offsets[group_ids] = strings.offsets  # Any member can represent its group.
    prefix_lengths = np.full(group_count, strings.lengths.max())
    np.minimum.at(prefix_lengths, group_ids, strings.lengths)

    string_indices = np.flatnonzero(strings.offsets != group_offsets[group_ids])
    for index in range(prefix_lengths.max()):
        string_indices = string_indices[prefix_lengths[group_ids[string_indices]] > index]
        groups = group_ids[string_indices]
        segments = strings.symbols[strings.offsets[string_indices] + index]
        prefix_lengths[groups[segments != strings.symbols[group_offsets[groups] + index]]] = index

    shifts = np.repeat(group_offsets - (np.cumsum(prefix_lengths) - prefix_lengths), prefix_lengths)
    return _Strings(strings.symbols[np.arange(len(shifts)) + shifts], prefix_lengths)

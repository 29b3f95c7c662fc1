"""Generate the words on which coverage is measured (`generate_edit_probes`).

An *edit probe* is a word with one segment substituted, inserted or deleted. With several edits to a word,
unrelated constraints would be violated together, and a long enough list of them would cover anything.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fstphon.analysis.similarity import draw_substitutes
from fstphon.phonology import Corpus

EDIT_PROBE_COUNT = 30_000
# The change of length for a deletion, a substitution and an insertion, and the probability of each.
LENGTH_CHANGES = (-1, 0, 1)
LENGTH_CHANGE_PROBABILITIES = (0.1, 0.5, 0.4)


class EditProbes(NamedTuple):
    """Edit probes, with a partition of their indices into groups of comparable probes.

    The probes of a group have the same vowel count and the same type of edit, such as a consonant for a
    vowel. Otherwise hiatus would appear to cover vowel disharmony, since adding a vowel tends to cause both.
    """

    words: Corpus
    groups: list[np.ndarray]


def generate_edit_probes(base_words: Corpus, seed: int) -> EditProbes:
    """Draw `EDIT_PROBE_COUNT` of `base_words` and edit each once, keeping to the lengths of `base_words`."""
    rng = np.random.default_rng(seed)
    words = base_words.select_words(rng.integers(len(base_words), size=EDIT_PROBE_COUNT))
    length_changes = rng.choice(LENGTH_CHANGES, len(words), p=LENGTH_CHANGE_PROBABILITIES)
    length_changes[~np.isin(words.lengths + length_changes, base_words.lengths)] = 0

    # The segment at the edit site is copied 0, 1 or 2 times, and a new segment overwrites one copy.
    site_indices = rng.integers(words.lengths)
    copy_counts = np.ones(len(words.symbols), int)
    copy_counts[words.word_offsets + site_indices] += length_changes
    source_indices = np.repeat(np.arange(len(words.symbols)), copy_counts)
    probes = replace(words, symbols=words.symbols[source_indices], lengths=words.lengths + length_changes)

    site_indices += (length_changes > 0) * rng.integers(2, size=len(words))
    target_indices = (probes.word_offsets + site_indices)[length_changes >= 0]
    probes.symbols[target_indices] = draw_substitutes(base_words, len(target_indices), rng)
    if words.boundary_flags is not None:
        boundary_flags = words.boundary_flags[source_indices]
        boundary_flags[1:][np.diff(source_indices) == 0] = 0
        boundary_flags[probes.word_offsets] = 0
        probes = replace(probes, boundary_flags=boundary_flags)

    vowel_counts = _count_vowels(probes)
    group_keys = [vowel_counts, vowel_counts - _count_vowels(words) + 1, length_changes + 1]
    group_ids = np.ravel_multi_index(group_keys, [key.max() + 1 for key in group_keys])
    return EditProbes(probes, [np.flatnonzero(group_ids == group_id) for group_id in np.unique(group_ids)])


def _count_vowels(words: Corpus) -> np.ndarray:
    return words.project_tier(words.chart.vowel_mask).lengths

"""`build_corpus_profile`, which counts the segments, onsets, codas and stress positions of a corpus."""

from collections import Counter, defaultdict
from dataclasses import fields

import numpy as np

from fstphon.model.illustrations import CorpusProfile, SyllableCounts
from fstphon.phonology import Corpus
from fstphon.phonology.pattern import CODA, ONSET
from fstphon.phonology.prosody import find_stress_features
from fstphon.wfst.symbol_table import NUCLEUS, SymbolTable


def build_corpus_profile(words: Corpus, symbols: SymbolTable) -> CorpusProfile:
    """Return the profile of `words`, which must be distinct and encoded as `symbols`."""
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for chunk in words.iter_chunks():
        for field_name, counts in _count_fields(chunk, symbols).items():
            totals[field_name].update(counts)

    syllables = None
    if symbols.syllable_rule is not None:
        counts_by_field = {field.name: _sort_counts(totals[field.name]) for field in fields(SyllableCounts)}
        syllables = SyllableCounts(**counts_by_field)
    segments = _sort_counts(totals["segments"])
    return CorpusProfile(len(words), segments, syllables, dict(totals["main_stress"]))


def _sort_counts(counts: Counter[str]) -> dict[str, int]:
    """Return the items that occur, most frequent first."""
    items = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return {name: count for name, count in items if count}


def _count_fields(words: Corpus, symbols: SymbolTable) -> dict[str, dict[str, int]]:
    """Return the counts in `words` for each field of `CorpusProfile` and `SyllableCounts` that applies."""
    word_indices = words.word_indices
    segment_ids = symbols.segment_ids[words.symbols]
    segments = _count_words_by_name(segment_ids, word_indices, list(symbols.chart.segments))
    if symbols.syllable_rule is None:
        return {"segments": segments}

    nucleus_indices = np.flatnonzero((symbols.roles == NUCLEUS)[words.symbols])
    syllable_words = word_indices[nucleus_indices]
    is_first = np.diff(syllable_words, prepend=-1) > 0
    is_last = np.diff(syllable_words, append=len(words)) > 0
    word_starts = words.word_offsets[syllable_words]
    word_ends = word_starts + words.lengths[syllable_words]
    onset_ids, onset_names = _identify_clusters(words, symbols, ONSET, nucleus_indices, word_starts - 1)
    coda_ids, coda_names = _identify_clusters(words, symbols, CODA, nucleus_indices, word_ends)
    return {
        "segments": segments,
        "onsets": _count_words_by_name(onset_ids, syllable_words, onset_names),
        "codas": _count_words_by_name(coda_ids, syllable_words, coda_names),
        "initial_onsets": _count_words_by_name(onset_ids[is_first], syllable_words[is_first], onset_names),
        "final_codas": _count_words_by_name(coda_ids[is_last], syllable_words[is_last], coda_names),
        "main_stress": _count_stress_positions(words.symbols[nucleus_indices], syllable_words, symbols),
    }


def _count_words_by_name(item_ids: np.ndarray, word_indices: np.ndarray, names: list[str]) -> dict[str, int]:
    """Return the number of distinct `word_indices` of each item."""
    pairs = np.sort(word_indices.astype(np.int64) * len(names) + item_ids)
    distinct_pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    word_counts = np.bincount(distinct_pairs % len(names), minlength=len(names))
    return dict(zip(names, word_counts.tolist()))


def _identify_clusters(
    words: Corpus, symbols: SymbolTable, role: str, nucleus_indices: np.ndarray, stop_indices: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Return the id of each syllable's onset or coda [syllable], and the text of each id.

    Args:
        words: The encoded words.
        symbols: Their alphabet.
        role: `ONSET`, which is read leftwards from the nucleus, or `CODA`, which is read rightwards.
        nucleus_indices: The index in `words.symbols` of each syllable's nucleus.
        stop_indices: For each syllable, the first index in that direction that is outside its word.
    """
    step = -1 if role == ONSET else 1
    has_role = symbols.roles == role
    # An offglide or a tone may stand between a nucleus and its coda.
    is_in_syllable = has_role if role == ONSET else ~np.isin(symbols.roles, [ONSET, NUCLEUS])
    segments = symbols.chart.segments

    clusters: list[tuple[str, ...]] = [()]
    cluster_ids = np.zeros(len(nucleus_indices), int)
    syllables = np.arange(len(nucleus_indices))
    indices = nucleus_indices
    while len(syllables):
        indices = indices + step
        next_symbols = words.symbols.take(indices, mode="clip")
        keep_mask = (indices != stop_indices[syllables]) & is_in_syllable[next_symbols]
        syllables, indices, next_symbols = syllables[keep_mask], indices[keep_mask], next_symbols[keep_mask]

        is_consonant = has_role[next_symbols]
        extended = syllables[is_consonant]
        keys = cluster_ids[extended] * len(segments) + symbols.segment_ids[next_symbols[is_consonant]]
        is_used_key = np.bincount(keys) > 0
        cluster_ids[extended] = len(clusters) + np.cumsum(is_used_key)[keys] - 1
        for key in np.flatnonzero(is_used_key).tolist():
            cluster_id, segment_id = divmod(key, len(segments))
            clusters.append((*clusters[cluster_id], segments[segment_id]))

    # One cluster has several ids if it follows nuclei of different lengths.
    names, name_indices = np.unique([" ".join(cluster[::step]) for cluster in clusters], return_inverse=True)
    return name_indices[cluster_ids], names.tolist()


def _count_stress_positions(
    nuclei: np.ndarray, syllable_words: np.ndarray, symbols: SymbolTable
) -> dict[str, int]:
    """Return `CorpusProfile.main_stress`, given the symbol and the word index of each nucleus."""
    stress_features = find_stress_features(symbols.chart)
    if not stress_features:
        return {}
    is_stressed = symbols.unpack_masks([symbols.get_value_mask("+" + stress_features[0])])[0][nuclei]
    syllable_counts = np.bincount(syllable_words)
    is_counted_word = (syllable_counts > 1) & (np.bincount(syllable_words, is_stressed) == 1)

    stressed_syllables = np.flatnonzero(is_stressed & is_counted_word[syllable_words])
    stressed_words = syllable_words[stressed_syllables]
    indices_from_end = np.cumsum(syllable_counts)[stressed_words] - stressed_syllables
    masks = {
        "all": indices_from_end > 0,
        "first": indices_from_end == syllable_counts[stressed_words],
        "third-last": indices_from_end == 3,
        "second-last": indices_from_end == 2,
        "last": indices_from_end == 1,
    }
    return {name: int(mask.sum()) for name, mask in masks.items()}

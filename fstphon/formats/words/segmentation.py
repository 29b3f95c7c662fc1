"""Encode words as a `Corpus` of indices into a chart, and record the rows that cannot be encoded.

The entry point is `segment_words`. It runs on lists of millions of words, so the common case, in which the
words already consist of the chart's segments between spaces, has no Python loop over words.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, repeat

import numpy as np

from fstphon.core.table import ROW_BATCH_SIZE
from fstphon.formats.words.fallback import FallbackReader
from fstphon.formats.words.segmenter import Segmenter
from fstphon.phonology import MORPHEME_BOUNDARY, SEGMENT_DTYPE, SYLLABLE_BOUNDARY, Corpus, FeatureChart

# The code of a segment is its index in the chart. All other tokens have negative codes.
_END_OF_WORD_CODE = -4
_UNKNOWN_CODE = -5
_BOUNDARY_CODES = {"+": -MORPHEME_BOUNDARY, ".": -SYLLABLE_BOUNDARY, "\n": _END_OF_WORD_CODE}


@dataclass(frozen=True)
class SegmentationResult:
    """The words of a list under one chart.

    Attributes:
        corpus: The words of the rows in `keep_mask`, in order, each with a count of 1.
        keep_mask: Shape (rows,). Whether each row is a non-empty sequence of the chart's segments.
        unknown_segment_rows: The rows of each segment that the chart lacks. The key "" has the empty words.
        ambiguity_errors: The error message for each row whose word has several segmentations.
        invalid_words: The words of the rows in `unknown_segment_rows`, with spaces between their segments.
        invalid_text_by_row: The same words with their boundary marks, by row.
        converted_rows: The rows that `FallbackReader` split.
        stress_assigned_rows: The rows whose stress `assign_stress` chose.
    """

    corpus: Corpus
    keep_mask: np.ndarray
    unknown_segment_rows: dict[str, list[int]]
    ambiguity_errors: dict[int, str]
    invalid_words: list[str]
    invalid_text_by_row: dict[int, str] = field(default_factory=dict)
    converted_rows: list[int] = field(default_factory=list)
    stress_assigned_rows: list[int] = field(default_factory=list)

    def select_rows(self, row_mask: np.ndarray) -> "SegmentationResult":
        """Return the words of the rows in `row_mask`, all of which must be in `keep_mask`."""
        corpus = self.corpus.select_words(np.flatnonzero(row_mask[self.keep_mask]))
        return SegmentationResult(corpus, np.ones(len(corpus), bool), {}, {}, [])

    def replace_words(self, rows: np.ndarray, words: Corpus) -> "SegmentationResult":
        """Return a copy in which `rows` have `words`, and no errors."""
        parts = (self.corpus, words)
        all_flags = [np.zeros(len(part.symbols), np.uint8) for part in parts]
        for flags, part in zip(all_flags, parts):
            flags |= 0 if part.boundary_flags is None else part.boundary_flags
        lengths = np.concatenate([part.lengths for part in parts])
        symbols = np.concatenate([part.symbols for part in parts])
        all_words = Corpus(words.chart, symbols, lengths, np.ones(len(lengths)), np.concatenate(all_flags))

        word_indices = np.where(self.keep_mask, self.keep_mask.cumsum() - 1, -1)
        word_indices[rows] = len(self.corpus) + np.arange(len(rows))
        keep_mask = word_indices >= 0
        is_valid = keep_mask.tolist()
        remaining_rows = {
            segment: [row for row in segment_rows if not is_valid[row]]
            for segment, segment_rows in self.unknown_segment_rows.items()
        }
        invalid_texts = self.invalid_text_by_row
        return replace(
            self,
            corpus=all_words.select_words(word_indices[keep_mask]),
            keep_mask=keep_mask,
            unknown_segment_rows={segment: rows for segment, rows in remaining_rows.items() if rows},
            invalid_words=[word for row, word in zip(invalid_texts, self.invalid_words) if not is_valid[row]],
            invalid_text_by_row={row: text for row, text in invalid_texts.items() if not is_valid[row]},
        )


def segment_words(
    words: Sequence[str],
    chart: FeatureChart,
    segmenter: Segmenter | None,
    fallback: FallbackReader | None = None,
) -> SegmentationResult:
    """Split and encode `words`. If `segmenter` is None, they must already have spaces between segments.

    `fallback` gets the words in which `segmenter` finds an unknown segment.
    """
    encoded_batches = []
    unknown_segment_rows: dict[str, list[int]] = defaultdict(list)
    ambiguity_errors = {}
    invalid_words = []
    invalid_text_by_row = {}
    converted_rows: list[int] = []

    for start in range(0, len(words), ROW_BATCH_SIZE):
        batch = words[start : start + ROW_BATCH_SIZE]
        # Most lists can be encoded as they are, so try that before splitting.
        corpus, valid_mask = encode_words(batch, chart)
        if segmenter and (segmenter.conventions.requires_normalization or not valid_mask.all()):
            written_words = batch
            previous_counts = segmenter.change_counts.copy()
            batch = segmenter.split_words(batch)
            corpus, valid_mask = encode_words(batch, chart)
            if fallback and not valid_mask.all():
                indices = _apply_fallback(
                    fallback, segmenter, written_words, batch, valid_mask, previous_counts
                )
                converted_rows += [start + index for index in indices]
                corpus, valid_mask = encode_words(batch, chart)
        encoded_batches.append((corpus.symbols, corpus.lengths, corpus.boundary_flags, valid_mask))

        for index in np.flatnonzero(~valid_mask).tolist():
            word = batch[index]
            if segmenter and word in segmenter.ambiguity_errors:
                ambiguity_errors[start + index] = segmenter.ambiguity_errors[word]
                continue
            invalid_text_by_row[start + index] = word
            segments = _remove_boundary_marks(word.split(), chart)
            invalid_words.append(" ".join(segments))
            for segment in dict.fromkeys(segments or [""]):
                if segment not in chart.segment_index:
                    unknown_segment_rows[segment].append(start + index)

    symbols, lengths, boundary_flags, keep_mask = map(np.concatenate, zip(*encoded_batches))
    counts = np.ones(len(lengths))
    corpus = Corpus(chart, symbols, lengths, counts, boundary_flags if boundary_flags.any() else None)
    return SegmentationResult(
        corpus,
        keep_mask,
        dict(unknown_segment_rows),
        ambiguity_errors,
        invalid_words,
        invalid_text_by_row,
        converted_rows,
    )


def _apply_fallback(
    fallback: FallbackReader,
    segmenter: Segmenter,
    written_words: Sequence[str],
    splits: list[str],
    valid_mask: np.ndarray,
    previous_counts: Counter[str],
) -> list[int]:
    """Replace invalid `splits` in place by those of `fallback`, and return their indices.

    `previous_counts` is the value of `segmenter.change_counts` before it split `written_words`.
    """
    invalid_indices = np.flatnonzero(~valid_mask).tolist()
    indices = [index for index in invalid_indices if splits[index] not in segmenter.ambiguity_errors]
    split_by_word = fallback.split_words([written_words[index] for index in indices])
    indices = [index for index in indices if written_words[index] in split_by_word]
    if not indices:
        return []
    for index in indices:
        splits[index] = split_by_word[written_words[index]]
    segmenter.ambiguity_errors |= fallback.ambiguity_errors

    # The changes that `segmenter` made to the replaced words must not be reported, so count the others again.
    segmenter.change_counts = previous_counts
    segmenter.split_words([word for word in written_words if word not in split_by_word])
    return indices


def _remove_boundary_marks(tokens: list[str], chart: FeatureChart) -> list[str]:
    return [token for token in tokens if token in chart.segment_index or token not in _BOUNDARY_CODES]


def encode_words(
    words: Sequence[str], chart: FeatureChart, extra_tokens: Sequence[str] = ()
) -> tuple[Corpus, np.ndarray]:
    """Encode the words that consist of the chart's segments and boundary marks, between single spaces.

    Any `extra_tokens` count as segments, with the indices that follow the chart's.

    Returns:
        A corpus of those words, and a mask of shape (len(words),) that selects them.
    """
    # An experiment's table repeats each word many times, so only the distinct words are encoded.
    first_row_by_word: dict[str, int] = {}
    first_rows = np.fromiter(map(first_row_by_word.setdefault, words, count()), np.int64)
    distinct_corpus, distinct_valid_mask = _encode_distinct_words(first_row_by_word, chart, extra_tokens)
    if len(distinct_corpus) == len(words) and distinct_valid_mask.all():
        return distinct_corpus, distinct_valid_mask

    is_first_occurrence = first_rows == np.arange(len(words))
    distinct_indices = np.cumsum(is_first_occurrence)[first_rows] - 1
    valid_mask = distinct_valid_mask[distinct_indices]
    return distinct_corpus.select_words(distinct_indices[valid_mask]), valid_mask


def _encode_distinct_words(
    words: Collection[str], chart: FeatureChart, extra_tokens: Sequence[str]
) -> tuple[Corpus, np.ndarray]:
    """Return a corpus of all `words` without their unknown tokens, and a mask of the valid words."""
    tokens = (" \n ".join(words) + " \n").split(" ")  # A newline token ends each word.
    code_by_token = _BOUNDARY_CODES | chart.segment_index  # A chart may use + or . as a segment.
    code_by_token.update(zip(extra_tokens, count(len(chart))))
    codes = np.fromiter(map(code_by_token.get, tokens, repeat(_UNKNOWN_CODE)), np.int64, len(tokens))
    segment_mask = codes >= 0
    symbols = codes[segment_mask].astype(SEGMENT_DTYPE)

    # At a token that is not a segment, this is the offset in `symbols` of the next segment.
    next_offsets = np.cumsum(segment_mask)
    end_token_indices = np.flatnonzero(codes == _END_OF_WORD_CODE)
    end_offsets = next_offsets[end_token_indices]
    lengths = np.diff(end_offsets, prepend=0)

    # A boundary is stored on the segment after it. One at the edge of a word is dropped.
    boundary_flags = np.zeros(len(symbols) + 1, np.uint8)
    for flag in (MORPHEME_BOUNDARY, SYLLABLE_BOUNDARY):
        boundary_flags[next_offsets[codes == -flag]] |= flag
    boundary_flags[0] = 0
    boundary_flags[end_offsets] = 0

    valid_mask = lengths > 0
    unknown_token_indices = np.flatnonzero(codes == _UNKNOWN_CODE)
    valid_mask[np.searchsorted(end_token_indices, unknown_token_indices)] = False
    return Corpus(chart, symbols, lengths, np.ones(len(words)), boundary_flags[:-1]), valid_mask

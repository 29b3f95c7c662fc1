"""Format the constraints that each word violates as one table cell, with `ViolationColumnFormatter`."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fstphon.model.grammar import Grammar
from fstphon.phonology import Corpus

SEPARATOR = "; "


class _EncodedColumn(NamedTuple):
    """The violations of every row. Row i has `row_sizes[i]` of the `codes`, from `row_starts[i]` on."""

    codes: np.ndarray
    row_starts: np.ndarray
    row_sizes: np.ndarray
    text_by_code: np.ndarray


class ViolationColumnFormatter:
    """A source of cells for `LazyColumn`, such as "*[+labial]#; *{b} (2)".

    A violation count other than 1 follows its constraint in parentheses. The text is many times larger than
    the words, so violations are stored as small integer codes and formatted only for the requested rows:

        code = constraint index + constraint count × suffix index

    Suffix 0 is the empty suffix of a single violation, and each other count has its own suffix.
    """

    def __init__(self, grammar: Grammar, words: Corpus, row_mask: np.ndarray) -> None:
        """Store the arguments. The violations are counted when the first cell is requested.

        Args:
            grammar: The grammar whose constraints are counted.
            words: The words, in the order of their rows.
            row_mask: [row] Whether each row of the table has one of `words`. The others get empty cells.
        """
        self._grammar = grammar
        self._words = words
        self._row_mask = row_mask

    @cached_property
    def _encoded_column(self) -> _EncodedColumn:
        row_index_by_word = np.flatnonzero(self._row_mask)
        row_starts = np.zeros(len(self._row_mask), np.int64)
        row_sizes = np.zeros(len(self._row_mask), np.int32)

        suffix_index_by_count: dict[float, int] = {}
        code_batches = [np.zeros(0, np.uint8)]
        code_count = 0
        batches = self._grammar.violation_counter.count_in_batches(self._grammar.encode_words(self._words))
        for word_indices, violations in batches:
            codes, sizes = _encode_violations(violations, suffix_index_by_count)
            row_indices = row_index_by_word[word_indices]
            row_starts[row_indices] = code_count + np.cumsum(sizes) - sizes
            row_sizes[row_indices] = sizes
            code_batches.append(codes)
            code_count += len(codes)

        labels = [constraint.label for constraint in self._grammar.constraints]
        suffixes = ["", *(f" ({count:g})" for count in suffix_index_by_count)]
        texts = [label + suffix + SEPARATOR for suffix in suffixes for label in labels]
        return _EncodedColumn(np.concatenate(code_batches), row_starts, row_sizes, np.array(texts, object))

    def format_violations(self, requested_rows: range) -> list[str]:
        """Return the cell of each of `requested_rows`, with every constraint that its word violates."""
        codes, sizes = self._gather_codes(requested_rows)
        return self._join_texts(codes, sizes)

    def format_bans(self, ban_mask: np.ndarray, requested_rows: range) -> list[str]:
        """Return the cell of each of `requested_rows`, with only the bans in `ban_mask` [constraint]."""
        codes, sizes = self._gather_codes(requested_rows)
        is_ban_by_code = np.resize(ban_mask, len(self._encoded_column.text_by_code))
        is_ban = is_ban_by_code[codes]
        row_index_by_code = np.repeat(np.arange(len(sizes)), sizes)
        ban_counts = np.bincount(row_index_by_code[is_ban], minlength=len(sizes))

        # Most real words violate no ban, so only the non-empty cells are joined.
        has_ban = ban_counts > 0
        cells = np.full(len(sizes), "", object)
        cells[has_ban] = self._join_texts(codes[is_ban], ban_counts[has_ban])
        return cells.tolist()

    def _gather_codes(self, requested_rows: range) -> tuple[np.ndarray, np.ndarray]:
        """Return the concatenated codes of `requested_rows`, and the number of codes in each row."""
        row_indices = np.arange(requested_rows.start, requested_rows.stop, requested_rows.step)
        column = self._encoded_column
        sizes = column.row_sizes[row_indices]
        starts = np.cumsum(sizes) - sizes
        offsets = np.repeat(column.row_starts[row_indices] - starts, sizes)
        return column.codes[np.arange(len(offsets)) + offsets], sizes

    def _join_texts(self, codes: np.ndarray, sizes: np.ndarray) -> list[str]:
        """Return a cell for each of `sizes`, with the texts of that many consecutive `codes`."""
        texts = self._encoded_column.text_by_code[codes].tolist()
        ends = np.cumsum(sizes)
        row_spans = zip((ends - sizes).tolist(), ends.tolist())
        return ["".join(texts[start:end]).removesuffix(SEPARATOR) for start, end in row_spans]


def _encode_violations(
    violations: np.ndarray, suffix_index_by_count: dict[float, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Encode the nonzero cells of `violations` [word, constraint], and register any new count's suffix.

    Returns:
        The codes in row-major order, in the smallest type that holds them, and the number for each word.
    """
    word_count, constraint_count = violations.shape
    word_indices, codes = np.divmod(np.flatnonzero(violations != 0), max(1, constraint_count))
    counts = violations[word_indices, codes]
    for count in np.unique(counts[counts != 1]).tolist():
        suffix_index = suffix_index_by_count.setdefault(count, len(suffix_index_by_count) + 1)
        codes[counts == count] += constraint_count * suffix_index
    code_dtype = np.min_scalar_type(codes.max(initial=0))
    return codes.astype(code_dtype), np.bincount(word_indices, minlength=word_count)

"""A list of words with counts (`Corpus`), stored as flat arrays of segment indices."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from fstphon.core.errors import require_choice
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.phonology.chart import FeatureChart, compute_tier_indices
from fstphon.phonology.word_families import count_independent_edges, estimate_family_ids

SEGMENT_DTYPE = np.uint16

# The bits of `Corpus.boundary_flags`.
MORPHEME_BOUNDARY = 1
SYLLABLE_BOUNDARY = 2

WORDS_PER_CHUNK = 50_000


class PackedWords(NamedTuple):
    """Words stored by position, so that an automaton can read words of all lengths in one pass.

    Attributes:
        word_indices: The words' indices in their corpus, in descending order of length.
        columns: For each position, the symbols of the words that extend to it, which are the leading words.
    """

    word_indices: np.ndarray
    columns: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Corpus:
    """A list of words with counts.

    Attributes:
        chart: The chart that defines the segment indices.
        symbols: [total length] The segment indices of all words, concatenated.
        lengths: [word] The number of segments in each word.
        counts: [word] The frequency of each word.
        boundary_flags: uint8 [total length] The boundaries before each of `symbols`, as a combination of
            `MORPHEME_BOUNDARY` and `SYLLABLE_BOUNDARY`. None if no word has a boundary.
        count_mode: How `counts` was derived from the token frequencies. See `apply_count_mode`.
        token_overdispersion: The factor by which `counts` overstates the number of independent words.
        mean_family_size: The number of words that count as one observation. See `discount_families`.
        words_per_edge: Likewise, for observations of how words begin and of how they end.
    """

    chart: FeatureChart
    symbols: np.ndarray
    lengths: np.ndarray
    counts: np.ndarray
    boundary_flags: np.ndarray | None = None
    count_mode: str = "tokens"
    token_overdispersion: float = 1.0
    mean_family_size: float = 1.0
    words_per_edge: tuple[float, float] = (1.0, 1.0)

    @classmethod
    def from_words(
        cls, chart: FeatureChart, words: Iterable[Iterable[str]], counts: np.ndarray | None = None
    ) -> "Corpus":
        """Build a corpus from sequences of segments. `counts` defaults to 1 for each word.

        Raises:
            KeyError: If `chart` lacks one of the segments.
        """
        encoded_words = [list(map(chart.segment_index.__getitem__, word)) for word in words]
        symbols = np.fromiter(chain(*encoded_words), SEGMENT_DTYPE)
        lengths = np.fromiter(map(len, encoded_words), np.int64)
        if counts is None:
            counts = np.ones(len(encoded_words))
        return cls(chart, symbols, lengths, counts)

    @classmethod
    def from_matrix(cls, chart: FeatureChart, words: np.ndarray) -> "Corpus":
        """Build a corpus from an array [word, position] of segment indices, padded on the right with -1."""
        is_segment = words >= 0
        symbols = words[is_segment].astype(SEGMENT_DTYPE)
        return cls(chart, symbols, is_segment.sum(axis=1), np.ones(len(words)))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def word_offsets(self) -> np.ndarray:
        """The index in `symbols` at which each word starts."""
        return np.cumsum(self.lengths) - self.lengths

    @property
    def word_indices(self) -> np.ndarray:
        """The index of the word that contains each of `symbols`, as int32."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @property
    def indices_in_word(self) -> np.ndarray:
        """The index of each of `symbols` within its word."""
        indices = np.arange(len(self.symbols), dtype=np.int32)
        indices -= np.repeat(self.word_offsets.astype(np.int32), self.lengths)
        return indices

    @cached_property
    def length_counts(self) -> np.ndarray:
        """The total count of the words of each length, indexed by length."""
        return np.trim_zeros(np.bincount(self.lengths, self.counts), "b")

    @property
    def overdispersion(self) -> float:
        """The factor by which `counts` overstates the number of independent observations."""
        return self.token_overdispersion * self.mean_family_size

    @cached_property
    def family_ids(self) -> np.ndarray:
        """The family of each word, numbered from 0. The words of a family are forms of one stem.

        The partition is independent of the order of the words and of the chart's rows. The numbering is not,
        so random choices use `rank_families`.
        """
        return estimate_family_ids(self.symbols, self.lengths)

    @property
    def family_count(self) -> int:
        """The number of distinct `family_ids`."""
        return int(self.family_ids.max(initial=-1)) + 1

    def rank_families(self) -> np.ndarray:
        """Return `family_ids`, renumbered in the order of each family's first word in `sort_by_spelling`."""
        _, first_indices = np.unique(self.family_ids[self.sort_by_spelling()], return_index=True)
        return np.argsort(np.argsort(first_indices))[self.family_ids]

    def discount_families(self) -> "Corpus":
        """Return the same words, with an `overdispersion` that counts each family as one observation.

        The factor is the mean size of a family: a sequence that is expected in E words is absent by chance
        with probability exp(-E / mean size), however the sizes vary.
        """
        return replace(self, mean_family_size=len(self) / self.family_count)

    def discount_families_and_affixes(self) -> "Corpus":
        """Return `discount_families()`, with a `words_per_edge` that counts each affix as one observation."""
        beginning_count, ending_count = count_independent_edges(self.symbols, self.lengths, self.family_ids)
        words_per_edge = (len(self) / beginning_count, len(self) / ending_count)
        return replace(self.discount_families(), words_per_edge=words_per_edge)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 hash of the chart, the words, their counts and their morpheme boundaries.

        Saved grammars store this hash to identify their training data, so the hashed bytes must never
        change. That is why the dtypes and the chart's text are spelled out here.
        """
        chart = self.chart
        chart_text = (
            f"Chart(segments={chart.segments!r}, features={chart.features!r}, values={chart.values!r})"
        )
        arrays = (
            self.symbols.astype("u1" if len(chart) < 256 else "<u2"),
            self.lengths.astype("<i8"),
            self.counts.astype("<f8"),
            np.flatnonzero(self.get_boundary_mask(MORPHEME_BOUNDARY)),
        )
        return hashlib.sha256(chart_text.encode() + b"".join(array.tobytes() for array in arrays)).hexdigest()

    def get_boundary_mask(self, flag: int) -> np.ndarray:
        """Return whether each of `symbols` follows a boundary of the type `flag`."""
        if self.boundary_flags is None:
            return np.zeros(len(self.symbols), bool)
        return (self.boundary_flags & flag) > 0

    def sum_per_word(self, values: np.ndarray) -> np.ndarray:
        """Return each word's sum of `values`, an array that is parallel to `symbols`."""
        sums = np.zeros(len(self))
        is_nonempty = self.lengths > 0
        sums[is_nonempty] = np.add.reduceat(values, self.word_offsets[is_nonempty], dtype=float)
        return sums

    def iter_length_batches(self, batch_size: int = 20_000) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Iterate over batches of at most `batch_size` words of equal length, shortest first.

        Yields:
            The indices of a batch's words, and their segment indices [word, position].
        """
        if len(self) == 1:  # Grouping would take longer than scoring the word.
            yield np.zeros(1, np.intp), self.symbols[None, :]
            return

        for length in np.flatnonzero(np.bincount(self.lengths)):
            word_indices = np.flatnonzero(self.lengths == length)
            for start in range(0, len(word_indices), batch_size):
                batch = word_indices[start : start + batch_size]
                yield batch, self.symbols[self.word_offsets[batch, None] + np.arange(length)]

    def iter_packed_batches(self, batch_size: int = 20_000) -> Iterator[PackedWords]:
        """Iterate over batches of at most `batch_size` words, longest first."""
        if len(self) == 1:  # Sorting would take longer than scoring the word.
            yield PackedWords(np.zeros(1, np.intp), list(self.symbols[:, None]))
            return

        for start in range(0, len(self), batch_size):
            word_indices = self._indices_by_descending_length[start : start + batch_size]
            offsets = self.word_offsets[word_indices]
            column_sizes = len(word_indices) - np.bincount(self.lengths[word_indices]).cumsum()[:-1]
            columns = [
                self.symbols[position:].take(offsets[:size]) for position, size in enumerate(column_sizes)
            ]
            yield PackedWords(word_indices, columns)

    @cached_property
    def _indices_by_descending_length(self) -> np.ndarray:
        # numpy uses radix sort for small integer types.
        max_length = self.lengths.max()
        return np.argsort((max_length - self.lengths).astype(np.min_scalar_type(max_length)), kind="stable")

    def format_words(self, flags: int = 0) -> list[str]:
        """Return the words as text, with spaces between segments.

        Args:
            flags: The boundaries to show: `MORPHEME_BOUNDARY` as "+", `SYLLABLE_BOUNDARY` as ".", or both.
        """
        spellings = np.array(self.chart.segments, object)[self.symbols]
        for flag, prefix in ((MORPHEME_BOUNDARY, "+ "), (SYLLABLE_BOUNDARY, ". ")):
            follows_boundary = self.get_boundary_mask(flags & flag)
            if follows_boundary.any():
                spellings[follows_boundary] = prefix + spellings[follows_boundary]

        tokens = spellings.tolist()
        spans = zip(self.word_offsets.tolist(), self.lengths.tolist())
        return [" ".join(tokens[offset : offset + length]) for offset, length in spans]

    def list_word_keys(self) -> list[bytes]:
        """Return each word's segment indices as bytes, which are equal if the words' segments are."""
        buffer = self.symbols.astype(SEGMENT_DTYPE).tobytes()
        ends = (np.cumsum(self.lengths) * np.dtype(SEGMENT_DTYPE).itemsize).tolist()
        return [buffer[start:end] for start, end in zip([0, *ends], ends)]

    def select_words(self, indices: np.ndarray) -> "Corpus":
        """Return a corpus of the words at `indices`, in that order."""
        lengths = self.lengths[indices]
        new_offsets = np.cumsum(lengths) - lengths
        # These indices are the largest array in the reading of a long list, so they get the smallest dtype.
        dtype = np.min_scalar_type(-1 - max(len(self.symbols), int(lengths.sum())))
        symbol_indices = np.repeat((self.word_offsets[indices] - new_offsets).astype(dtype), lengths)
        symbol_indices += np.arange(len(symbol_indices), dtype=dtype)
        return replace(
            self,
            symbols=self.symbols[symbol_indices],
            lengths=lengths,
            counts=self.counts[indices],
            boundary_flags=None if self.boundary_flags is None else self.boundary_flags[symbol_indices],
        )

    def convert_to_chart(self, chart: FeatureChart) -> "Corpus":
        """Return the same words, encoded with the segment indices of `chart`.

        Raises:
            FstphonError: If `chart` lacks a segment that occurs in the words.
        """
        # Called only to raise that error. Segments that occur in no word can map to any index.
        chart.encode_mask(self.chart.segments[index] for index in np.unique(self.symbols))
        new_indices = [chart.segment_index.get(segment, 0) for segment in self.chart.segments]
        return replace(self, chart=chart, symbols=np.array(new_indices, SEGMENT_DTYPE)[self.symbols])

    def project_tier(self, tier_mask: int) -> "Corpus":
        """Return the words with only the segments in `tier_mask`, and no boundaries. Words may be empty."""
        if tier_mask == self.chart.all_segments_mask:
            return replace(self, boundary_flags=None)
        tier_indices = np.flatnonzero(self._get_membership(tier_mask))
        lengths = np.diff(np.searchsorted(tier_indices, self.word_offsets), append=len(tier_indices))
        return replace(self, symbols=self.symbols[tier_indices], lengths=lengths, boundary_flags=None)

    def _get_membership(self, mask: int) -> np.ndarray:
        """Return whether each of `symbols` is in the set of segments `mask`."""
        return self.chart.unpack_masks([mask])[0][self.symbols]

    def count_ngrams(self, tier_mask: int, n: int, within_morphemes: bool = False) -> np.ndarray:
        """Count the n-grams on a tier, weighted by `counts`.

        Each word is padded with n - 1 boundaries on the left and one on the right, so summing the result
        over its first axis gives the counts of the (n - 1)-grams.

        Args:
            tier_mask: The segments of the tier.
            n: The order of the n-grams.
            within_morphemes: Whether to replace any context before a morpheme boundary with word boundaries.

        Returns:
            An array with `n` axes, each indexed by the tier's segments and then the word boundary.
        """
        shape = (tier_mask.bit_count() + 1,) * n
        counts = np.zeros(shape)
        for chunk in self.iter_chunks():
            word_indices, ngram_indices = chunk.compute_ngram_indices(tier_mask, n, within_morphemes)
            counts += np.bincount(ngram_indices, chunk.counts[word_indices], counts.size).reshape(shape)
        return counts

    def iter_chunks(self) -> Iterator["Corpus"]:
        """Yield views of consecutive words, so that temporary arrays stay small in a large corpus."""
        for start in range(0, len(self), WORDS_PER_CHUNK):
            words = slice(start, start + WORDS_PER_CHUNK)
            offset = self.word_offsets[start]
            span = slice(offset, offset + self.lengths[words].sum())
            flags = None if self.boundary_flags is None else self.boundary_flags[span]
            yield Corpus(self.chart, self.symbols[span], self.lengths[words], self.counts[words], flags)

    def compute_ngram_indices(
        self, tier_mask: int, n: int, within_morphemes: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """List every occurrence of an n-gram on a tier. The arguments are those of `count_ngrams`.

        Returns:
            Two arrays [occurrence]: the index of the word, and the index of the n-gram in the flattened
            result of `count_ngrams`.
        """
        boundary_index = tier_mask.bit_count()
        axis_size = boundary_index + 1

        # The tokens are the tier's segments in all words, with a boundary after each word.
        projection = self.project_tier(tier_mask)
        word_ends = np.cumsum(projection.lengths)
        tier_indices = compute_tier_indices(tier_mask, len(self.chart))
        tokens = np.insert(tier_indices[projection.symbols], word_ends, boundary_index)
        word_indices = np.repeat(np.arange(len(self)), projection.lengths + 1)

        # A token's context is limited to its domain, which is its word or its morpheme.
        domain_ids = word_indices
        if within_morphemes:
            morpheme_ids = np.cumsum(self.get_boundary_mask(MORPHEME_BOUNDARY))
            final_ids = morpheme_ids[np.cumsum(self.lengths) - 1]
            is_on_tier = self._get_membership(tier_mask)
            domain_ids = word_indices + np.insert(morpheme_ids[is_on_tier], word_ends, final_ids)

        ngram_indices = tokens.copy()
        for lag in range(1, n):
            context = np.full(len(tokens), boundary_index)
            context[lag:] = np.where(domain_ids[lag:] == domain_ids[:-lag], tokens[:-lag], boundary_index)
            ngram_indices += context * axis_size**lag
        return word_indices, ngram_indices

    def merge_duplicates(self, count_mode: str | None = "tokens", morphemes: bool = False) -> "Corpus":
        """Return the distinct words that have a positive count, in a canonical order.

        The result does not depend on the order of the lines in the input file.

        Args:
            count_mode: How to transform each word's total count; see `apply_count_mode`. None selects
                "tokens" for a subword table and "types" for a lexicon.
            morphemes: Whether words that differ only in morpheme boundaries are distinct. If not, those
                boundaries are dropped.
        """
        word_indices, totals = self._find_distinct_words(morphemes)
        is_attested = totals > 0
        merged = self.select_words(word_indices[is_attested])
        if merged.boundary_flags is not None and not morphemes:
            merged = replace(merged, boundary_flags=merged.boundary_flags & SYLLABLE_BOUNDARY)

        is_subword_table = merged._is_subword_table()
        if count_mode is None:
            count_mode = "tokens" if is_subword_table else "types"
        counts = apply_count_mode(count_mode, totals[is_attested])

        # Each token of an onset comes from a different word, so it is an independent observation. The tokens
        # of a word are not: they provide no new evidence about other words.
        overdispersion = 1.0 if is_subword_table else float(counts @ counts / counts.sum())
        return replace(merged, counts=counts, count_mode=count_mode, token_overdispersion=overdispersion)

    def _find_distinct_words(self, morphemes: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the index of one representative of each distinct word, and that word's total count."""
        # The low bit of each tagged symbol is set after a morpheme boundary, if those distinguish words.
        tagged = replace(
            self, symbols=2 * self.symbols + (self.get_boundary_mask(MORPHEME_BOUNDARY) & morphemes)
        )

        # Duplicates may differ in their boundaries. Read each word's flags as a base-4 fraction, and choose
        # the duplicate with the largest, so that the choice does not depend on the order of the words.
        if self.boundary_flags is None:
            priorities = np.zeros(len(self))
        else:
            priorities = self.sum_per_word(self.boundary_flags * 0.25**self.indices_in_word)

        representatives = []
        totals = []
        for word_indices, words in tagged.iter_length_batches(batch_size=len(self)):
            order = np.argsort(-priorities[word_indices], kind="stable")
            sorted_indices = word_indices[order]
            keys = _pack_words(words[order])
            _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
            representatives.append(sorted_indices[first_indices])
            totals.append(np.bincount(inverse, self.counts[sorted_indices]))
        return np.concatenate(representatives), np.concatenate(totals)

    def _is_subword_table(self) -> bool:
        """Return whether the forms, which must be distinct, are parts of words such as onsets or rimes.

        A part is less than a syllable, so no consonant precedes a vowel in it. Consonantal roots pass that
        test too, but they are more numerous and longer.
        """
        if len(self) >= HYPERPARAMETERS.max_subword_forms:
            return False
        is_vowel = self._get_membership(self.chart.vowel_mask)
        has_onset = is_vowel & ~np.roll(is_vowel, 1) & (self.indices_in_word > 0)
        short_proportion = (self.lengths <= HYPERPARAMETERS.max_short_form_length).mean()
        return bool(short_proportion >= HYPERPARAMETERS.min_short_form_proportion and not has_onset.any())

    def sort_by_spelling(self) -> np.ndarray:
        """Return the word indices sorted by length and then alphabetically by segment.

        Random choices are made in this order, because that of `merge_duplicates` follows the chart's rows.
        """
        ranks = np.argsort(np.argsort(self.chart.segments))
        sorted_batches = []
        for word_indices, words in self.iter_length_batches(batch_size=len(self)):
            sorted_batches.append(word_indices[np.argsort(_pack_words(ranks[words]), kind="stable")])
        return np.concatenate(sorted_batches)


def _pack_words(words: np.ndarray) -> np.ndarray:
    """View each row of `words` [word, position] as one byte string. These sort lexicographically."""
    return np.ascontiguousarray(words, ">u2").view(f"V{2 * words.shape[1]}").ravel()


def apply_count_mode(count_mode: str, totals: np.ndarray) -> np.ndarray:
    """Convert token frequencies to training counts.

    Args:
        count_mode: "tokens" for the frequency itself, "types" for 1, or "log" for log(1 + frequency).
        totals: [word] The token frequencies.
    """
    counts_by_mode = {"tokens": totals, "types": np.ones_like(totals), "log": np.log1p(totals)}
    require_choice("counts", count_mode, counts_by_mode)
    return counts_by_mode[count_mode]

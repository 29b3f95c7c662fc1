"""Define `WordList`, the result of reading a word list, which converts its words to a `Corpus`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fstphon.core import limits
from fstphon.core.errors import FstphonError, LimitError, log, require
from fstphon.core.messages import CommandName, Hint, Location, Parameter
from fstphon.core.table import Table, deduplicate_names
from fstphon.formats.charts import RawChart
from fstphon.formats.read_options import CorpusReadOptions, ReadOptions
from fstphon.formats.sheet import Sheet, select_cells
from fstphon.formats.sheet.numbers import MISSING_VALUE_MARKERS
from fstphon.formats.words.columns import WordTable
from fstphon.formats.words.conventions import TranscriptionConventions
from fstphon.formats.words.counts import read_counts, validate_count_total
from fstphon.formats.words.fallback import FallbackReader
from fstphon.formats.words.labels import reject_ill_formed_rows
from fstphon.formats.words.result_table import ResultTableBuilder
from fstphon.formats.words.segmentation import SegmentationResult, segment_words
from fstphon.formats.words.segmenter import SPACE_PLACEHOLDER, Segmenter
from fstphon.formats.words.type_detection import CellType
from fstphon.phonology import Corpus, FeatureChart
from fstphon.phonology.arpabet import find_arpabet_segments, format_arpabet_advice
from fstphon.phonology.ipa.alphabets import ARPABET, Alphabet
from fstphon.phonology.ipa.tone_charts import is_tone_chart
from fstphon.phonology.stress_variants import StressVariants
from fstphon.phonology.tokenizer import BOUNDARY_SYMBOLS, describe_unknown_segment
from fstphon.phonology.transliteration import UNKNOWN_SYMBOL_PREFIX

# The pronunciations of silence and of noise in a forced aligner's dictionary. Such rows are always skipped.
NON_SPEECH_LABELS = ("sil", "spn")
_MAX_SEGMENTS_IN_ERROR = 8
_MAX_SEGMENTS_IN_WARNING = 12
_COUNT_MODE_DESCRIPTIONS = {
    "types": "counted once each",
    "tokens": "counted by their {token_count:,.10g} tokens",
    "log": "counted by the logs of their counts",
}


@dataclass(frozen=True, eq=False)
class WordList:
    """A table with one word in each row, and possibly counts and other columns.

    The words are stored as text and segmented on demand, because one list can be used under several charts.

    Attributes:
        table: The rows and the column names of the source.
        word_column: The index of the column of words.
        count_column: The index of the column of counts, or None if each row counts once.
        read_options: The options with which the list was read.
        alphabet: The (symbol, IPA) pairs of the alphabet of the words, if they are not in IPA.
        is_bracketed: Whether the words were between slashes or square brackets.
        pronunciation_counts: Shape (rows,). The number of pronunciations of each row's dictionary entry,
            among which the entry's count is divided. None is equivalent to 1 for every row.
        presegmented_words: The words with spaces between their segments, if they were already split in order
            to build or trim the chart.
        rejected_segments: For each segment that was then excluded from the chart, the reason, as a predicate
            such as "is not in the chart".
    """

    table: WordTable
    word_column: int
    count_column: int | None
    read_options: ReadOptions
    alphabet: Alphabet = ()
    is_bracketed: bool = False
    pronunciation_counts: np.ndarray | None = None
    presegmented_words: Sequence[str] | None = None
    rejected_segments: Mapping[str, str] = field(default_factory=dict)
    _segmentations: dict[FeatureChart, SegmentationResult] = field(default_factory=dict, init=False)
    # The charts for which skipped words have been reported, so that each warning is logged once.
    _reported_charts: set[FeatureChart] = field(default_factory=set, init=False)

    @property
    def sheet(self) -> Sheet:
        """The data rows."""
        return self.table.sheet

    @property
    def has_header(self) -> bool:
        """Whether the source named its columns."""
        return bool(self.table.column_names)

    @property
    def has_pandas_index(self) -> bool:
        """Whether the source is a pandas object, or a `Table` that was computed from one."""
        return self.sheet.python_data is not None and self.sheet.python_data.pandas_index is not None

    @property
    def words(self) -> Sequence[str]:
        """The word of each row, as it was written."""
        return self.sheet.columns[self.word_column]

    @cached_property
    def columns(self) -> dict[str, Sequence[str]]:
        """The cells of each column that has a name or any content, by its name in results, words first."""
        return {name: self.sheet.columns[index] for index, name in self._result_names.items()}

    def find_column_name(self, column: str | int) -> str | None:
        """Return the key in `columns` for a name, in any case, or for a column number in the source."""
        source_index = self.table.find_column_index(column)
        matches = [
            name
            for index, name in self._result_names.items()
            if index == source_index or name.casefold() == str(column).casefold()
        ]
        if column in matches:
            return str(column)
        return matches[0] if matches else None

    def get_column(self, column: str | int) -> list[str]:
        """Return the cells of the column with this name or number. "word" defaults to the words."""
        message = f"expected the name of a column, not a {type(column).__name__}"
        require(isinstance(column, str | int), message)
        name = self.find_column_name(column)
        if name is not None:
            return list(self.columns[name])
        if column == "word":
            return list(self.words)
        return list(self.sheet.columns[self.table.require_column_index(column)])

    def build_result_table(
        self,
        results: dict[str, Any],
        text_columns: Collection[str | None] = (),
        rows: np.ndarray | None = None,
    ) -> Table:
        """Return a table with the list's columns, followed by `results`.

        If the list has a header, its numeric columns become numbers, except the words and `text_columns`.
        A column that has the same name as a result is renamed. `rows` gives the row of each result, if there
        is not exactly one result for each row.
        """
        restore_blank_rows = self.read_options.skip_unknown or self.has_pandas_index
        builder = self._create_table_builder(text_columns if self.has_header else self.columns)
        return builder.build_table(results, rows, restore_blank_rows)

    def build_input_table(self) -> Table:
        """Return only the list's columns, with one row for each word. Numeric columns become numbers."""
        return self._create_table_builder(()).build_table({})

    def select_rows(self, keep_mask: np.ndarray) -> "WordList":
        """Return the rows for which the Boolean array `keep_mask` is true."""
        changes: dict[str, Any] = {"table": replace(self.table, sheet=self.sheet.select_rows(keep_mask))}
        if self.pronunciation_counts is not None:
            changes["pronunciation_counts"] = self.pronunciation_counts[keep_mask]
        if self.presegmented_words is not None:
            changes["presegmented_words"] = select_cells(self.presegmented_words, keep_mask)
        return replace(self, **changes)

    def get_counts(self, is_test_list: bool = False) -> np.ndarray:
        """Return the count of each row, as floats of shape (rows,).

        Args:
            is_test_list: Whether these are words to be scored. An inferred count column is then only a label
                if it has no name, or if it is a `frequency` that some words lack.
        """
        if not is_test_list or self.count_column is None or self._is_reliable_count_column(self.count_column):
            return self._counts

        if self.table.column_types[self.count_column] == CellType.NUMERIC:
            label = self.table.format_column_label(self.count_column)
            hint = Hint("To count by it, give " + Parameter("count_column") + ".")
            log.warning(
                Location(self.sheet.name)
                + f": column {label} is a label here, so each row counts once"
                + hint
            )
        return np.ones(len(self.words))

    def validate_labels(self) -> None:
        """Raise an error if a row that would be learned from is labeled as ill-formed."""
        reject_ill_formed_rows(self.table, self.word_column, self._counts)

    def build_segmenter(self, chart: FeatureChart | RawChart | None) -> Segmenter:
        """Infer the list's conventions, and return a segmenter. `chart` is None if it is yet to be built."""
        segments = chart.segments if chart else ()
        is_generated_chart = chart is None or chart.is_generated
        has_tones = chart is not None and is_tone_chart(chart)
        conventions = TranscriptionConventions(
            self.words, set(segments), is_generated_chart, self.is_bracketed, self.alphabet, has_tones
        )
        return Segmenter(segments, is_generated_chart, self.read_options.longest_match, conventions)

    def get_segmentation(self, chart: FeatureChart) -> SegmentationResult:
        """Return the words under `chart`, with their errors recorded and not raised. The result is cached."""
        if chart not in self._segmentations:
            self._segmentations[chart] = self._compute_segmentation(chart)
        return self._segmentations[chart]

    def replace_segmentation(self, chart: FeatureChart, segmentation: SegmentationResult) -> "WordList":
        """Return a copy that has `segmentation` under `chart`, and is unchanged under any other chart."""
        word_list = replace(self)
        word_list._segmentations.update(self._segmentations | {chart: segmentation})
        return word_list

    def compute_keep_mask(self, chart: FeatureChart) -> np.ndarray:
        """Return a mask of shape (rows,) that selects the rows whose words are in `to_corpus(chart)`.

        Raises:
            FstphonError: A word is ambiguous, or has an unknown segment and `skip_unknown` is not set.
        """
        segmentation = self.get_segmentation(chart)
        if segmentation.ambiguity_errors:
            first_row = min(segmentation.ambiguity_errors)
            raise self.sheet.build_error(segmentation.ambiguity_errors[first_row], first_row)

        unknown_segments = [
            segment for segment in segmentation.unknown_segment_rows if segment not in NON_SPEECH_LABELS
        ]
        if unknown_segments and not self.read_options.skip_unknown:
            raise self._build_unknown_segment_error(unknown_segments, chart)
        if segmentation.unknown_segment_rows and chart not in self._reported_charts:
            self._log_skipped_words(segmentation)
            self._reported_charts.add(chart)
        return segmentation.keep_mask

    def select_valid_rows(self, *charts: FeatureChart) -> "WordList":
        """Return the rows that `compute_keep_mask` selects under all of `charts`."""
        keep_mask = np.logical_and.reduce([self.compute_keep_mask(chart) for chart in charts])
        if not keep_mask.any():
            raise self.sheet.build_error(
                "every word has an unknown segment", hint="see " + CommandName("check")
            )

        # Reuse the segmentations: the conventions inferred from a subset of the words could be different.
        subset = self.select_rows(keep_mask)
        for chart in charts:
            subset._segmentations[chart] = self.get_segmentation(chart).select_rows(keep_mask)
        return subset

    def to_corpus(self, chart: FeatureChart, max_length: int = limits.MAX_WORD_LENGTH) -> Corpus:
        """Return one word, with a count of 1, for each row that `compute_keep_mask` selects.

        Raises:
            LimitError: A word has more than `max_length` segments.
        """
        keep_mask = self.compute_keep_mask(chart)
        corpus = self.get_segmentation(chart).corpus
        too_long_indices = np.flatnonzero(corpus.lengths > max_length)
        if len(too_long_indices):
            index = too_long_indices[0]
            raise LimitError(
                f"the word has {corpus.lengths[index]:,} segments and the limit is {max_length:,}",
                hint=f"give each word its own {self.sheet.row_noun}",
                location=self.sheet.format_location(np.flatnonzero(keep_mask)[index]),
            )
        return corpus

    def build_training_corpus(
        self, chart: FeatureChart, count_mode: str | None = None, morphemes: bool = False
    ) -> Corpus:
        """Return the distinct words with their counts, and log a summary.

        Args:
            chart: The chart whose segments the words consist of.
            count_mode: "types", "tokens" or "log". The default is "tokens" if the user named the count
                column, and otherwise the choice of `Corpus.merge_duplicates`.
            morphemes: Whether morpheme boundaries distinguish words.
        """
        self.validate_labels()
        corpus = self.to_corpus(chart, limits.MAX_TRAINING_WORD_LENGTH)
        counts = self.get_counts()[self.compute_keep_mask(chart)]
        if not counts.any():
            raise self.sheet.build_error("no word is left to learn from", hint="see " + CommandName("check"))
        zero_row_count = int((counts == 0).sum())
        if zero_row_count:
            log.warning(f"{self.sheet.name}: {zero_row_count:,} rows have a count of 0 and add nothing.")

        if not count_mode and self.count_column is not None and self.read_options.count_column is not None:
            count_mode = "tokens"
        corpus = replace(corpus, counts=counts).merge_duplicates(count_mode or None, morphemes)
        validate_count_total(corpus.counts, self.sheet.name)

        description = _COUNT_MODE_DESCRIPTIONS[corpus.count_mode].format(token_count=counts.sum())
        summary = f"{self.sheet.name}: {len(corpus):,} different words, {description}."
        if not count_mode and corpus.count_mode == "types" and counts.sum() != len(corpus):
            summary += Hint(Parameter("counts", "tokens") + " would use their frequencies.")
        log.info(summary)
        return corpus

    def describe_unknown_segment(
        self, segment: str, chart: FeatureChart, prefix: str = "the chart has no segment "
    ) -> str:
        """Return a message that explains why `chart` lacks `segment`, with a hint on how to correct it.

        Args:
            segment: A key of `SegmentationResult.unknown_segment_rows`.
            chart: The chart under which the words were segmented.
            prefix: The text before the segment, if it is simply missing from the chart.
        """
        if not segment:
            return "it has no word"
        if self.alphabet and segment.startswith(UNKNOWN_SYMBOL_PREFIX):
            symbol = describe_unknown_segment(segment[1:-1], ())  # `convert_to_ipa` wrote it as ⟨symbol⟩.
            if self._is_read_under_grammar:
                return f"the alphabet lacks {symbol}" + Hint("Write the whole word in the alphabet or in IPA")
            return f"the alphabet lacks {symbol}" + Hint("For IPA, give " + Parameter("alphabet", "ipa"))
        if SPACE_PLACEHOLDER in segment:
            phrase = segment[:40].replace(SPACE_PLACEHOLDER, " ")
            hint = Hint(f"put a space between all segments, or give each word its own {self.sheet.row_noun}")
            return f"'{phrase}' has a space, but most words have none" + hint
        if segment in BOUNDARY_SYMBOLS:
            return f"'{segment}' is reserved for the word boundary" + Hint("give that segment another symbol")
        if segment in self.rejected_segments:
            description = describe_unknown_segment(segment, () if chart.is_generated else chart.segments)
            hint = Hint("Correct it, or give a chart that has it with " + Parameter("features"))
            return f"{description} {self.rejected_segments[segment]}" + hint

        variants = StressVariants.from_chart(chart).segments_by_vowel.get(segment)
        if variants:
            hint = Hint("Mark it for stress, as the corpus does")
            return f"the chart has '{segment}' only as {' or '.join(sorted(variants))}" + hint
        if self._is_read_under_grammar and find_arpabet_segments(chart) and segment not in ARPABET:
            message = f"'{segment[:40]}' is neither one of the grammar's ARPABET symbols nor the IPA for one"
            return message + Hint(format_arpabet_advice(segment, chart))
        if all(map(str.isupper, chart.segments)) and not segment.isupper():
            return f"{prefix}'{segment}', only capitals" + Hint("write as the corpus does")

        # `extra_segments` cannot extend a chart that was passed together with a corpus.
        if chart.is_generated and self._is_read_under_grammar:
            hint = Hint(Parameter("extra_segments") + " adds it")
        else:
            hint = Hint("Use " + Parameter("features") + " to give a chart with a row for it")
        return f"{prefix}{describe_unknown_segment(segment, chart.segments)}." + hint

    @property
    def _is_read_under_grammar(self) -> bool:
        """Whether the chart is a grammar's, and not one that is read together with this training corpus."""
        return not isinstance(self.read_options, CorpusReadOptions)

    @cached_property
    def _result_names(self) -> dict[int, str]:
        """The unique name in results of each column that has a name or any content, by index, words first."""
        word_name = self.table.get_column_name(self.word_column)
        if word_name.casefold() in ("", "word"):
            word_name = "word"

        other_names = {}
        for index, cells in enumerate(self.sheet.columns):
            source_name = self.table.get_column_name(index)
            if index != self.word_column and (source_name or any(cells)):
                other_names[index] = source_name or self._get_default_column_name(index)
        unique_names = deduplicate_names(other_names.values(), [word_name])
        return {self.word_column: word_name} | dict(zip(other_names, unique_names))

    def _create_table_builder(self, text_columns: Collection[str | None]) -> ResultTableBuilder:
        names = self._result_names
        text_names = {names[self.word_column], *text_columns}
        has_expanded_rows = self.pronunciation_counts is not None and self.pronunciation_counts.max() > 1
        return ResultTableBuilder(self.sheet, names, text_names, has_expanded_rows)

    def _get_default_column_name(self, index: int) -> str:
        if self.has_header:
            return "column"
        return "spelling" if index == 0 and self.table.column_types[0] >= CellType.TEXT else "label"

    @cached_property
    def _counts(self) -> np.ndarray:
        is_requested = bool(self.read_options.count_column)
        counts = read_counts(self.table, self.count_column, self.word_column, is_requested)
        if self.count_column is not None and self.pronunciation_counts is not None:
            return counts / self.pronunciation_counts
        return counts

    def _is_reliable_count_column(self, index: int) -> bool:
        """Return whether the column was requested, is named `count`, or has a name and no missing value."""
        if self.read_options.count_column is not None or self.find_column_name("count"):
            return True
        if not self.has_header:
            return False
        return MISSING_VALUE_MARKERS.isdisjoint(map(str.casefold, set(self.sheet.columns[index])))

    def _compute_segmentation(self, chart: FeatureChart) -> SegmentationResult:
        if self.presegmented_words is None:
            segmenter = self.build_segmenter(chart)
            fallback = None
            if self._is_read_under_grammar:
                fallback = FallbackReader(
                    chart, self.alphabet, self.is_bracketed, self.read_options.longest_match
                )
            segmentation = segment_words(self.words, chart, segmenter, fallback)
            segmenter.log_changes(self.sheet.name)
            return segmentation

        # The chart also lacks any valid segment that occurs only in words with a rejected one. Reporting
        # such a segment would hide the cause, so report only rejected segments and empty words, if any.
        segmentation = segment_words(self.presegmented_words, chart, None)
        rejected_segment_rows = {
            segment: rows
            for segment, rows in segmentation.unknown_segment_rows.items()
            if segment in self.rejected_segments or not segment
        }
        if rejected_segment_rows:
            return replace(segmentation, unknown_segment_rows=rejected_segment_rows)
        return segmentation

    def _build_unknown_segment_error(self, unknown_segments: list[str], chart: FeatureChart) -> FstphonError:
        segmentation = self.get_segmentation(chart)
        first_segment = unknown_segments[0]
        row = segmentation.unknown_segment_rows[first_segment][0]

        message = self.describe_unknown_segment(first_segment, chart) + "."
        other_segments = [segment[:20] for segment in unknown_segments[1:] if segment]
        if other_segments:
            suffix = " and more" if len(other_segments) > _MAX_SEGMENTS_IN_ERROR else ""
            message += f" Also unknown: {', '.join(other_segments[:_MAX_SEGMENTS_IN_ERROR])}{suffix}."

        hints = []
        if row == 0 and not self.has_header and (" " not in self.words[0] or len(self.columns) > 1):
            condition = f"If this {self.sheet.row_noun} is a header, or the words are elsewhere"
            hints.append(f"{condition}, give " + Parameter("word_column") + ".")
        if segmentation.keep_mask.mean() >= 0.5:
            hints.append(Parameter("skip_unknown", True) + " skips such words.")
        elif not (self._is_read_under_grammar and find_arpabet_segments(chart)):
            hints.append("Most words are like it, so see " + Parameter("alphabet") + ".")
        hints.append(CommandName("check") + " lists every problem.")
        return self.sheet.build_error(message, row, value=first_segment, hint=hints)

    def _log_skipped_words(self, segmentation: SegmentationResult) -> None:
        rows_by_segment = segmentation.unknown_segment_rows
        segments_by_frequency = sorted(rows_by_segment, key=lambda segment: -len(rows_by_segment[segment]))
        labels = [segment[:20] or "(no word)" for segment in segments_by_frequency[:_MAX_SEGMENTS_IN_WARNING]]
        if len(segments_by_frequency) > _MAX_SEGMENTS_IN_WARNING:
            labels.append("...")

        skipped_count = (~segmentation.keep_mask).sum()
        log.warning(
            f"{self.sheet.name}: skipped {skipped_count:,} of {len(segmentation.keep_mask):,} words "
            f"for unknown segments: {' '.join(labels)}"
        )

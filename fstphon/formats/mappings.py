"""Read tables of input-output mappings, the training data for alternations.

A row has an underlying form with `+` between its morphemes, its surface form and optionally a count.
`read_mappings` collects all morphemes and outputs into one word list, so that `fstphon.formats.words`
segments them under one chart, and then reassembles the rows. `has_mapping_columns` recognizes such a table,
and `merge_duplicate_mappings` prepares its rows for training.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from fstphon.core import limits
from fstphon.core.errors import LimitError, log, require
from fstphon.core.messages import Location, Parameter
from fstphon.formats.read_options import CorpusReadOptions, ReadOptions
from fstphon.formats.sheet import FilePath, Sheet, TableSource, read_bytes, read_sheet
from fstphon.formats.sheet.sources import ZIP_SIGNATURE
from fstphon.formats.words import WordList, read_corpus, read_words
from fstphon.formats.words.columns import WordTable
from fstphon.formats.words.counts import resolve_count_column, validate_count_total
from fstphon.formats.words.headers import split_header
from fstphon.formats.words.python_layouts import arrange_python_data
from fstphon.formats.words.reading import make_sheet_parser
from fstphon.formats.words.type_detection import is_bracketed
from fstphon.phonology import Corpus, FeatureChart, InputForm, MappingPair
from fstphon.phonology.corpus import apply_count_mode

EMPTY_FORM_SYMBOL = "∅"
MAX_MAPPING_SEGMENTS = 250  # A mapping stores each segment in one byte.
_HEADER_SEARCH_BYTES = 10_000
# A slash or square bracket at either end of a form: those of "/kæt+z/" and "[kæts]".
_OUTER_BRACKET_REGEX = re.compile(r"^[/\[]|[/\]]$")


@dataclass(frozen=True, eq=False)
class MappingList:
    """A table of mappings that has been read under a chart.

    Attributes:
        chart: The chart whose segment indices the mappings use.
        word_list: All rows, with their original columns and counts. Its words are the inputs.
        keep_mask: Shape (rows,). False for a row that was skipped for an unknown or rare segment.
        mappings: One mapping for each row that was not skipped, without its count.
        has_outputs: Whether the table has a column of outputs. If not, every output is empty.
    """

    chart: FeatureChart
    word_list: WordList
    keep_mask: np.ndarray
    mappings: list[MappingPair]
    has_outputs: bool

    @property
    def row_locations(self) -> list[str]:
        """The source location of each of `mappings`."""
        return [self.word_list.sheet.format_location(row) for row in np.flatnonzero(self.keep_mask).tolist()]

    def get_mappings_with_counts(self) -> list[MappingPair]:
        """Return `mappings` with the count of each row as its frequency."""
        counts = self.word_list.get_counts()[self.keep_mask].tolist()
        return [mapping._replace(frequency=count) for mapping, count in zip(self.mappings, counts)]


def merge_duplicate_mappings(mappings: list[MappingPair], count_mode: str) -> tuple[MappingPair, ...]:
    """Sum the counts of identical mappings, drop those that total 0, and apply `count_mode` to the rest.

    The result is sorted, so that the order of a file's lines cannot affect training.
    """
    total_counts: dict[tuple[InputForm, bytes], float] = defaultdict(float)
    for input_form, output, count in mappings:
        total_counts[input_form, output] += count
    pairs = sorted(pair for pair, total_count in total_counts.items() if total_count > 0)
    counts = apply_count_mode(count_mode, np.array([total_counts[pair] for pair in pairs]))
    validate_count_total(counts, "the mappings")
    return tuple(MappingPair(*pair, count) for pair, count in zip(pairs, counts.tolist()))


def has_mapping_columns(source: FilePath | Sheet) -> bool:
    """Return whether `source` has a header with the columns `input` and `output`.

    The result is False for a pipe other than standard input, because it can be read only once.
    """
    if isinstance(source, FilePath):
        if source != "-" and not os.path.isfile(source):
            return False
        # Avoid parsing a large word list. Removing NUL bytes makes the search work for UTF-16.
        prefix = read_bytes(source)[:_HEADER_SEARCH_BYTES]
        is_workbook = prefix.startswith(ZIP_SIGNATURE)
        if not is_workbook and b"output" not in prefix.replace(b"\0", b"").lower():
            return False

    sheet = read_sheet(source, "the mappings")
    header_index = sheet.find_header_row("input")
    return header_index is not None and header_index == sheet.find_header_row("output")


def read_mappings(
    source: TableSource,
    features: TableSource | FeatureChart | None,
    read_options: ReadOptions,
    require_outputs: bool = True,
) -> MappingList:
    """Read a table of mappings.

    Args:
        source: The table.
        features: The chart, or None to build one from the transcriptions.
        read_options: With `CorpusReadOptions`, the chart is trimmed or extended as it is for a corpus.
        require_outputs: Whether a table with no `output` column is an error.
    """
    known_segments = features.segment_index if isinstance(features, FeatureChart) else {}
    parse_sheet = make_sheet_parser(source)
    input_list, output_cells = _read_columns(
        parse_sheet(known_segments), known_segments, read_options, require_outputs
    )
    sheet = input_list.sheet

    inputs = _split_into_morphemes(input_list.words, known_segments)
    outputs = _split_into_morphemes(output_cells or [""] * len(sheet), known_segments)
    sheet.reject_rows((not any(morphemes) for morphemes in inputs), "it has no input")

    morphemes_by_row = [list(filter(None, input_ + output)) for input_, output in zip(inputs, outputs)]
    morpheme_list, chart = _read_morphemes(sheet, morphemes_by_row, features, read_options)
    if len(chart) > MAX_MAPPING_SEGMENTS:
        raise LimitError(
            f"the chart has {len(chart)} segments and the limit for alternations is {MAX_MAPPING_SEGMENTS}",
            hint=Parameter("min_segment_count") + " leaves out the rare ones",
            location=Location(sheet.name),
        )
    keep_mask, morpheme_corpus = _select_complete_rows(sheet, morphemes_by_row, morpheme_list, chart)

    # The corpus has the non-empty morphemes of the remaining rows, in the order of `morphemes_by_row`.
    encoded_morphemes = _iterate_encoded_words(morpheme_corpus)
    mappings = []
    for row in np.flatnonzero(keep_mask).tolist():
        input_form = tuple(next(encoded_morphemes) if text else b"" for text in inputs[row])
        output = b"".join(next(encoded_morphemes) for text in outputs[row] if text)
        if sum(map(len, input_form)) > limits.MAX_TRAINING_WORD_LENGTH:
            message = f"an input has at most {limits.MAX_TRAINING_WORD_LENGTH} segments"
            raise LimitError(message, location=sheet.format_location(row))
        mappings.append(MappingPair(input_form, output))

    if output_cells is not None and "" in output_cells:
        location = sheet.format_location(output_cells.index(""))
        log.warning(f"{location}: an empty output means that everything is deleted.")
    return MappingList(chart, input_list, keep_mask, mappings, has_outputs=output_cells is not None)


def _read_columns(
    sheet: Sheet, known_segments: Collection[str], read_options: ReadOptions, require_outputs: bool
) -> tuple[WordList, list[str] | None]:
    """Return the table as a word list of inputs, and the cells of its `output` column if it has one."""
    sheet = arrange_python_data(sheet, known_segments, read_options)
    input_name = str(read_options.word_column or "input").casefold()
    header_index = sheet.find_header_row(input_name)
    if header_index is None:
        column_names, body = split_header(sheet, known_segments, [input_name])
    else:
        column_names = sheet.leading_rows[header_index]
        body = sheet.select_rows_below(header_index, (len(row) > 1 for row in sheet.leading_rows))
        require(len(body), "it has a header but no inputs", location=Location(sheet.name))
        body.reject_extra_cells(column_names)

    table = WordTable(body, column_names, known_segments)
    input_index = table.find_column_index(input_name)
    output_index = table.find_column_index("output")
    if input_index is None and len(body.columns) == 1:
        input_index = 0
    if input_index is None or (require_outputs and output_index is None):
        required_columns = "the columns input and output" if require_outputs else "the column input"
        raise sheet.build_error(f"alternations need a table whose header names {required_columns}")

    if column_names:
        count_index = resolve_count_column(table, read_options.count_column, input_index)
    else:
        count_index = None
        table = replace(table, column_names=["input"])
    output_cells = None if output_index is None else list(body.columns[output_index])
    return WordList(table, input_index, count_index, read_options), output_cells


def _split_into_morphemes(cells: Sequence[str], known_segments: Collection[str]) -> list[list[str]]:
    """Split each form at `+`, after removing any brackets. A null morpheme becomes the empty string."""
    if is_bracketed(cells, known_segments):
        cells = [_OUTER_BRACKET_REGEX.sub("", cell) for cell in cells]

    forms = []
    for cell in cells:
        morphemes = [" ".join(morpheme.split()) for morpheme in cell.split("+")]
        if EMPTY_FORM_SYMBOL not in known_segments:
            morphemes = ["" if morpheme == EMPTY_FORM_SYMBOL else morpheme for morpheme in morphemes]
        forms.append(morphemes)
    return forms


def _read_morphemes(
    sheet: Sheet,
    morphemes_by_row: list[list[str]],
    features: TableSource | FeatureChart | None,
    read_options: ReadOptions,
) -> tuple[WordList, FeatureChart]:
    """Read all morphemes as one word list, in which each has the line number of its row in `sheet`."""
    cells = ["word", *chain.from_iterable(morphemes_by_row)]
    morpheme_lines = np.repeat(sheet.line_numbers, list(map(len, morphemes_by_row)))
    line_numbers = np.append(0, morpheme_lines)  # The header has no line in the source.
    row_widths = np.ones(len(cells), int)
    morpheme_sheet = Sheet(
        sheet.name, [cells], line_numbers, row_widths, has_explicit_header=True, python_data=sheet.python_data
    )

    read_options = replace(read_options, word_column=None, count_column=None)
    if isinstance(features, FeatureChart) and not isinstance(read_options, CorpusReadOptions):
        return read_words(morpheme_sheet, features, read_options), features
    return read_corpus(morpheme_sheet, features, CorpusReadOptions(**vars(read_options)))


def _select_complete_rows(
    sheet: Sheet, morphemes_by_row: list[list[str]], morpheme_list: WordList, chart: FeatureChart
) -> tuple[np.ndarray, Corpus]:
    """Find the rows that lost no morpheme to a rare or unknown segment.

    Returns:
        A mask over the rows of `sheet`, and the morphemes of the rows that it selects.
    """
    corpus = morpheme_list.to_corpus(chart, limits.MAX_TRAINING_WORD_LENGTH)
    morpheme_lines = morpheme_list.sheet.line_numbers[morpheme_list.compute_keep_mask(chart)]
    morpheme_count_by_line = np.bincount(morpheme_lines, minlength=sheet.line_numbers[-1] + 1)

    keep_mask = morpheme_count_by_line[sheet.line_numbers] == list(map(len, morphemes_by_row))
    require(keep_mask.any(), "every row has an unknown segment", location=Location(sheet.name))
    morpheme_indices = np.flatnonzero(np.isin(morpheme_lines, sheet.line_numbers[keep_mask]))
    return keep_mask, corpus.select_words(morpheme_indices)


def _iterate_encoded_words(corpus: Corpus) -> Iterator[bytes]:
    """Yield each word with one byte, the segment index, for each segment."""
    symbols = corpus.symbols.astype(np.uint8).tobytes()
    for offset, length in zip(corpus.word_offsets.tolist(), corpus.lengths.tolist()):
        yield symbols[offset : offset + length]

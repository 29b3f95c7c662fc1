"""Read a source into a `WordList`, whose words are not yet segmented.

`read_words` and `read_word_lists` are the entry points. `inventory` and other readers use their two stages:
`make_sheet_parser`, from a source to cells, and `build_word_list`, from a `WordTable` to a `WordList`.
"""

import logging
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import chain
from typing import cast
from unicodedata import normalize

import numpy as np

from fstphon.core.errors import log
from fstphon.formats.read_options import ReadOptions
from fstphon.formats.sheet import DELIMITERS, FilePath, Sheet, TableSource, parse_file, read_bytes, read_sheet
from fstphon.formats.words.columns import WordTable
from fstphon.formats.words.counts import resolve_count_column
from fstphon.formats.words.headers import IN_MEMORY_SOURCE_NAME
from fstphon.formats.words.layouts import build_word_table
from fstphon.formats.words.optional_sounds import expand_optional_sounds, has_optional_sounds
from fstphon.formats.words.type_detection import is_bracketed
from fstphon.formats.words.word_column import resolve_word_column
from fstphon.formats.words.word_list import WordList
from fstphon.phonology import FeatureChart
from fstphon.phonology.ipa.alphabets import BUILTIN_ALPHABETS, Alphabet

# The columns in which CLDF and LingPy name the language of each row.
_LANGUAGE_COLUMN_NAMES = ("language_id", "doculect")
# The text between two pronunciations in one cell.
_PRONUNCIATION_SEPARATOR_REGEX = re.compile(
    r"""
      (?<=[/\]]) \s* [,;~]? \s* (?=[/\[])  # Between bracketed forms: /ta/, /ti/ or [ta] [ti]
    | \s* , \s+                            # ta, ti
    | \s+ ~ \s+                            # ta ~ ti
    """,
    re.VERBOSE,
)


class SingleWord(str):
    """A source that is the text of one word. Any other string is a file name."""


def read_words(
    source: TableSource, chart: FeatureChart | None = None, read_options: ReadOptions = ReadOptions()
) -> WordList:
    """Read one word list. `chart`, if given, supplies the default alphabet and helps to find the columns."""
    return cast(WordList, read_word_lists([source], chart, read_options)[0])


def read_word_lists(
    sources: Sequence[TableSource | None], chart: FeatureChart | None, read_options: ReadOptions
) -> list[WordList | None]:
    """Read several word lists under one set of options. The result is None where the source is None.

    A column option that is a name applies to every list that has such a column. A number applies to the
    first list that has such a column, and to the other lists with the same columns as that one.
    """
    alphabet = read_options.resolve_alphabet(chart)
    known_segments = dict(alphabet) or (chart.segment_index if chart else {})

    tables = {
        index: _read_word_table(source, known_segments, read_options)
        for index, source in enumerate(sources)
        if source is not None
    }

    word_lists: list[WordList | None] = [None] * len(sources)
    for index, table in tables.items():
        table_options = replace(
            read_options,
            word_column=_select_column_option(read_options.word_column, table, tables.values()),
            count_column=_select_column_option(read_options.count_column, table, tables.values()),
        )
        word_lists[index] = build_word_list(table, table_options, alphabet)
    return word_lists


def make_sheet_parser(source: TableSource) -> Callable[[Collection[str]], Sheet]:
    """Read `source` once, since it may be a pipe, and return a function that parses it.

    The function takes the known segments, because a comma or semicolon that occurs in one cannot be the
    delimiter. It can be called again after a chart has been read.
    """
    if not isinstance(source, FilePath):
        sheet = read_sheet(source, IN_MEMORY_SOURCE_NAME)
        return lambda known_segments: sheet

    data = read_bytes(source)

    def parse_sheet(known_segments: Collection[str]) -> Sheet:
        known_characters = "".join(known_segments)
        delimiters = "".join(delimiter for delimiter in DELIMITERS if delimiter not in known_characters)
        return parse_file(data, str(source), delimiters)

    return parse_sheet


def build_word_list(table: WordTable, read_options: ReadOptions, alphabet: Alphabet) -> WordList:
    """Choose the columns of words and counts, and leave exactly one unbracketed word in each row."""
    sheet = table.sheet
    word_index = resolve_word_column(table, read_options.word_column)
    if table.column_names:
        is_default_column = table.column_names[word_index].casefold() == "word"
    else:
        is_default_column = word_index == 0
    if not is_default_column or len(sheet.columns) > 1:
        level = logging.INFO if is_default_column or read_options.word_column else logging.WARNING
        log.log(level, f"{sheet.name}: the words are from column {table.format_column_label(word_index)}.")

    _warn_about_mixed_languages(table)
    count_index = resolve_count_column(table, read_options.count_column, word_index)

    has_brackets = is_bracketed(sheet.columns[word_index], table.known_segments)
    joined_words = "|".join(
        sheet.columns[word_index]
    )  # One scan of all the words is faster than one of each.
    # Only dictionaries list several pronunciations. They have brackets, or another column for the spelling.
    has_separators = has_brackets or (
        not is_default_column and _has_pronunciation_separators(joined_words, table.known_segments)
    )
    has_parentheses = has_optional_sounds(joined_words, table.known_segments)

    if "  " in joined_words or not joined_words.isprintable():  # The space is the only printable whitespace.
        sheet = _normalize_whitespace(sheet, word_index)
    pronunciation_counts = None
    if has_separators or has_parentheses:
        pronunciations = _split_pronunciations(
            sheet.columns[word_index], has_separators, has_brackets, has_parentheses
        )
        sheet, pronunciation_counts = _expand_pronunciations(sheet, word_index, pronunciations)
    table = replace(table, sheet=sheet)

    if read_options.alphabet is None and _is_lexique_table(table, word_index):
        log.warning(f"{sheet.name}: read the words in Lexique's alphabet.")
        alphabet = BUILTIN_ALPHABETS["lexique"]
    return WordList(
        table, word_index, count_index, read_options, alphabet, has_brackets, pronunciation_counts
    )


def _read_word_table(
    source: TableSource, known_segments: Collection[str], read_options: ReadOptions
) -> WordTable:
    if isinstance(source, SingleWord):
        sheet = Sheet("the word", [[normalize("NFC", source.strip())]], np.ones(1, int), np.ones(1, int))
        return WordTable(sheet, ["word"], known_segments)
    sheet = make_sheet_parser(source)(known_segments)
    return build_word_table(sheet, known_segments, read_options)


def _select_column_option(
    column: str | int | None, table: WordTable, all_tables: Collection[WordTable]
) -> str | int | None:
    """Return the option `column` if it applies to `table`, and otherwise None. See `read_word_lists`."""
    if not column:
        return column
    matching_tables = [other for other in all_tables if other.find_column_index(column) is not None]
    if not matching_tables:
        return column  # It is `NO_COLUMN`, or else an error that the caller will report.

    if str(column).isdecimal():
        first_table = matching_tables[0]
        has_same_names = table.column_names == first_table.column_names
        is_applicable = has_same_names and len(table.sheet.columns) == len(first_table.sheet.columns)
    else:
        is_applicable = table.find_column_index(column) is not None
    return column if is_applicable else None


def _warn_about_mixed_languages(table: WordTable) -> None:
    for column_name in _LANGUAGE_COLUMN_NAMES:
        index = table.find_column_index(column_name)
        if index is None:
            continue
        language_count = len(set(table.sheet.columns[index]))
        if language_count > 1:
            log.warning(
                f"{table.sheet.name} has {language_count:,} languages in column "
                f"{table.format_column_label(index)}, all read together. "
                "For one language, keep only its rows."
            )


def _has_pronunciation_separators(text: str, known_segments: Collection[str]) -> bool:
    """Return whether `text` has a comma or tilde, and no known segment has either."""
    if any("," in segment or "~" in segment for segment in known_segments):
        return False
    return "," in text or "~" in text


def _split_pronunciations(
    cells: Sequence[str], has_separators: bool, has_brackets: bool, has_parentheses: bool
) -> list[list[str]]:
    """Return the pronunciations in each cell, without brackets and with their optional sounds expanded."""
    padding_characters = "/[] " if has_brackets else " "
    pronunciations = []
    for cell in cells:
        words = _PRONUNCIATION_SEPARATOR_REGEX.split(cell) if has_separators else [cell]
        words = [word.strip(padding_characters) for word in words]
        if has_parentheses and has_optional_sounds(cell, ()):
            words = list(chain.from_iterable(map(expand_optional_sounds, words)))
        pronunciations.append(words)
    return pronunciations


def _expand_pronunciations(
    sheet: Sheet, word_index: int, pronunciations: list[list[str]]
) -> tuple[Sheet, np.ndarray]:
    """Give each of a row's `pronunciations` its own copy of that row.

    Returns:
        The new sheet and, for each of its rows, the number of pronunciations in the original row.
    """
    pronunciation_counts = np.fromiter(map(len, pronunciations), np.int64)
    source_rows = np.repeat(np.arange(len(sheet)), pronunciation_counts)

    columns = [np.array(list(column), object)[source_rows].tolist() for column in sheet.columns]
    columns[word_index] = list(chain.from_iterable(pronunciations))

    expanded_count = int((pronunciation_counts > 1).sum())
    if expanded_count:
        log.warning(
            f"{sheet.name}: {expanded_count:,} entries had several pronunciations, and each got a row."
        )
    expanded_sheet = replace(
        sheet,
        columns=columns,
        line_numbers=sheet.line_numbers[source_rows],
        row_widths=sheet.row_widths[source_rows],
    )
    return expanded_sheet, pronunciation_counts[source_rows]


def _normalize_whitespace(sheet: Sheet, word_index: int) -> Sheet:
    """Replace each run of whitespace within a word with one space. A line break is an error."""
    words = sheet.columns[word_index]
    sheet.reject_rows(
        ("\n" in word for word in words), "the word runs over two lines; is a quotation mark open?"
    )
    columns = list(sheet.columns)
    columns[word_index] = [" ".join(word.split()) for word in words]
    return replace(sheet, columns=columns)


def _is_lexique_table(table: WordTable, word_index: int) -> bool:
    """Return whether the words are the column `phon` of Lexique, the French lexical database."""
    column_names = [name.lstrip("0123456789_") for name in table.column_names]  # As in "2_phon".
    if "ortho" not in column_names or column_names[word_index] != "phon":
        return False
    # Other tables use these two names too, so require Lexique's part-of-speech column or its symbol for ɔ̃.
    return "cgram" in column_names or "§" in "".join(table.sheet.columns[word_index])

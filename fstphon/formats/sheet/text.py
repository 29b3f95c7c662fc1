"""Parse delimited text such as TSV and CSV. The entry points are `decode_text` and `parse_delimited_text`."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, repeat

from fstphon.core.errors import FstphonError
from fstphon.core.messages import Location
from fstphon.formats.sheet.cells import Sheet

# In order of preference. CELEX uses the backslash.
DELIMITERS = "\t;,\\"
# The columns of a file of at least this size are stored as `PackedColumn`.
_PACKING_THRESHOLD_BYTES = 10_000_000
# The delimiter is detected from at most this many lines, each truncated to this many characters.
_MAX_SAMPLE_LINES = 2000
_MAX_SAMPLE_LINE_LENGTH = 1000

# A comment line: "# from Berent 2012". A line with a class after the #, such as "#[+labial]", is not one,
# because it is probably a constraint that lacks its star.
_COMMENT_LINE_REGEX = re.compile(r"^[ \t]*#(?! *[\[{]).*", re.MULTILINE)
# Up to 500,000 characters, extended to the end of the line. A short text such as "a\nb\n" is one chunk.
_LINE_CHUNK_REGEX = re.compile(r".{1,500000}[^\n]*\n?", re.DOTALL)
# Text in which a comma or semicolon is not a delimiter.
_NON_DELIMITING_TEXT_REGEX = re.compile(
    r"""
      "[^"\t]*"                                   # A quoted cell: "one, two"
    | \[[^][\t]*]                                 # A class in a constraint: [+labial,-voice]
    | \([^()\t]*\)                                # Text in parentheses: (labial, dorsal)
    | (?<=/),\ (?=/)                              # The comma between pronunciations: /ta/, /ti/
    | ^[,;](?=[A-Z][^,;\t]*\ \ )                  # The start of a cmudict headword: ,COMMA  K AA1 M AH0
    | ^;;;.*                                      # A cmudict comment: ;;; a note, with commas
    | (?:^|\ )\#+\ ?(?=[^\#\t]*$)[^,;]*[a-z]{3}.* # Any other comment: # name, made up
    """,
    re.VERBOSE,
)


def decode_text(data: bytes, name: object) -> str:
    """Decode UTF-8, or UTF-16 with a byte-order mark, and normalize to NFC with LF line endings.

    `json.detect_encoding` also accepts UTF-32, and UTF-16 without a mark if the text starts with ASCII. Any
    other encoding is an error located at `name`, because a wrong guess would silently change segments.
    """
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line_number = len(data[: error.start + 1].splitlines())
        raise _build_encoding_error(name, line_number) from None
    if "\0" in text:  # Usually UTF-16 without a byte-order mark.
        line_number = text.count("\n", 0, text.index("\0")) + 1
        raise _build_encoding_error(name, line_number)
    if "\r" in text:  # Searching for one character is many times faster than searching for two.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii():
        return text
    # One combining mark makes `normalize` rebuild its whole argument, and most of a grammar file is ASCII.
    # Splitting one chunk at a time limits the memory that a large file takes.
    normalize_line = partial(unicodedata.normalize, "NFC")
    chunks = _LINE_CHUNK_REGEX.finditer(text)
    return "".join("\n".join(map(normalize_line, chunk[0].split("\n"))) for chunk in chunks)


def parse_delimited_text(data: bytes, name: str, delimiters: str, skip_comments: bool) -> Sheet:
    """Parse the contents of a text file.

    Args:
        data: The undecoded contents.
        name: The name of the file in messages.
        delimiters: The characters that may separate cells. One of them is chosen for the whole file.
        skip_comments: Whether to treat comment lines as blank.
    """
    text = decode_text(data, name)
    if skip_comments:
        text = _COMMENT_LINE_REGEX.sub("", text)
    delimiter = _detect_delimiter(text, delimiters)
    pack_columns = len(data) >= _PACKING_THRESHOLD_BYTES

    if '"' in text:
        try:
            return Sheet.from_rows(name, _parse_quoted_rows(text, name, delimiter), delimiter, pack_columns)
        except csv.Error:
            pass  # The quotation marks are literal: X-SAMPA stress marks, or ditto marks.

    rows = map(str.split, _iterate_lines(text), repeat(delimiter))
    del text  # The iterator now holds the only reference, so the text is freed after its last line.
    return Sheet.from_rows(name, rows, delimiter, pack_columns)


def _build_encoding_error(name: object, line_number: int) -> FstphonError:
    return FstphonError(
        "the encoding is not UTF-8, or UTF-16 with a byte-order mark",
        hint="save it as UTF-8 text or as .xlsx",
        location=Location(name, line_number),
    )


def _iterate_lines(text: str) -> Iterator[str]:
    """Split one chunk at a time, so that a large file is never in memory as bytes, text and lines at once."""
    chunks = _LINE_CHUNK_REGEX.finditer(text)
    return chain.from_iterable(chunk[0].removesuffix("\n").split("\n") for chunk in chunks)


def _detect_delimiter(text: str, delimiters: str) -> str:
    """Return the character of `delimiters` that occurs on the most lines of an evenly spaced sample."""
    present_delimiters = [delimiter for delimiter in delimiters if delimiter in text]
    if present_delimiters in ([], ["\t"]):
        return "\t"

    step = text.count("\n") // _MAX_SAMPLE_LINES + 1
    sample_lines = [
        _NON_DELIMITING_TEXT_REGEX.sub("", line[:_MAX_SAMPLE_LINE_LENGTH]).rstrip("\t ")
        for line in islice(_iterate_lines(text), 0, None, step)
    ]
    # CELEX has several backslashes on every line. In X-SAMPA they are part of a few symbols.
    if not all(line.count("\\") > 1 for line in sample_lines if line):
        delimiters = delimiters.replace("\\", "")
    return max(delimiters, key=lambda delimiter: sum(delimiter in line for line in sample_lines))


def _parse_quoted_rows(text: str, name: str, delimiter: str) -> Iterator[list[str]]:
    """Yield one row for each line. A record that spans several lines is followed by empty rows.

    Raises:
        csv.Error: The quotation marks are literal characters, so the text must be parsed without quoting.
        FstphonError: A quoted cell spans what look like other rows.
    """
    lines = (line + "\n" for line in _iterate_lines(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    first_line = 1
    for row in reader:
        # Two literal marks in different cells of a TSV file would merge the cells between them.
        if delimiter == "\t" and any("\t" in cell and ("\n" in cell or cell[0] == "\t") for cell in row):
            raise csv.Error
        continuation_line_count = reader.line_num - first_line
        if continuation_line_count and any(_spans_other_rows(cell, delimiter, len(row)) for cell in row):
            raise FstphonError(
                f"a quotation mark here is closed only on line {reader.line_num}, "
                "which would make those lines one cell",
                hint="remove the marks",
                location=Location(name, first_line),
            )
        yield row
        yield from repeat([], continuation_line_count)
        first_line = reader.line_num + 1


def _spans_other_rows(cell: str, delimiter: str, row_width: int) -> bool:
    """Return whether a multi-line cell starts at a lone quotation mark or has a full row's delimiters."""
    if "\n" not in cell:
        return False
    return cell[0] in (delimiter, "\n") or cell.count(delimiter) >= max(1, row_width - 1)

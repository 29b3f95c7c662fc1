"""Read a `Sheet` from a file, standard input or a Python object.

`read_sheet` accepts any `TableSource`. `read_bytes` and `read_text` read a file without parsing it, and
`parse_file` parses the bytes of one.
"""

import functools
import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from fstphon.core.errors import FstphonError, require
from fstphon.core.messages import Location
from fstphon.core.table import Table
from fstphon.formats.sheet.cells import Sheet
from fstphon.formats.sheet.json_data import is_json, parse_json
from fstphon.formats.sheet.python_data import PythonData, convert_python_data
from fstphon.formats.sheet.text import DELIMITERS, decode_text, parse_delimited_text
from fstphon.formats.sheet.workbook import format_cell, parse_workbook

FilePath: TypeAlias = str | os.PathLike
# A path ("-" for standard input), a Table, a pandas object, a mapping, or a list of lines or of rows.
TableSource: TypeAlias = FilePath | Sheet | Table | Mapping[Any, Any] | Iterable[Any]

ZIP_SIGNATURE = b"PK\x03\x04"  # An .xlsx file is a ZIP archive.


class _UnsupportedFormat(NamedTuple):
    """A file format that users mistake for a table.

    Attributes:
        signature_pattern: A regular expression for the start of such a file.
        description: The name of the format in the error message.
        conversion_hint: How to get a table from such a file.
    """

    signature_pattern: bytes
    description: str
    conversion_hint: str


_UNSUPPORTED_FORMATS = (
    # "%PDF-1.7"
    _UnsupportedFormat(rb"%PDF-", "a PDF", "copy its table into a spreadsheet"),
    # "{\rtf1", or a ZIP archive with the member word/document.xml
    _UnsupportedFormat(
        rb"\{\\rtf|PK.*word/document\.xml",
        "an RTF or Word (.docx) document",
        "copy its table into a spreadsheet",
    ),
    # An OLE compound file, or a ZIP archive with an OpenDocument MIME type or the member Document.iwa
    _UnsupportedFormat(
        rb"\xd0\xcf\x11|PK.*(opendocument\.|Document\.iwa)", "an .xls, .doc, .ods or Numbers file", "open it"
    ),
    # "\_sh v3.0" or "\lx pata"
    _UnsupportedFormat(
        rb"\\(_sh|lx)\s",
        "a Toolbox (SFM) lexicon",
        "import it into FLEx, copy its columns into a spreadsheet",
    ),
    # '<?xml version="1.0"?> <lift'
    _UnsupportedFormat(
        rb"(<\?xml.{0,500})?<lift",
        "a LIFT lexicon (XML)",
        "open it in FLEx, copy its columns into a spreadsheet",
    ),
    # "<?xml", "<!DOCTYPE" or "<html"
    _UnsupportedFormat(
        rb"<(\?xml|!DOCTYPE|html)", "XML or HTML", "export a table from the program that made it"
    ),
    # '("blim" nil (((b l ih m) 1)))', after any "MNCL" and comments, or "(lex.add.entry"
    _UnsupportedFormat(
        rb'(MNCL\s+)?(;[^\r\n]*[\r\n]\s*)*\(\s*("[^"\r\n]*"\s+(\w+|\([\w ]*\))\s*\(|lex\.)',
        "a Festival lexicon (Scheme)",
        "put each word's phones in one cell, with spaces between them",
    ),
    # 'File type = "ooTextFile"'
    _UnsupportedFormat(rb'File type = "ooText', "a Praat file", "make a table of it with Tabulate"),
)
# What may precede a signature: a UTF-8 byte-order mark and whitespace, such as b"\xef\xbb\xbf\n".
_PREAMBLE_PATTERN = rb"[\xef\xbb\xbf\s]*"


def read_sheet(
    source: TableSource, name: str, delimiters: str = DELIMITERS, skip_comments: bool = False
) -> Sheet:
    """Read a table of text cells.

    Args:
        source: A path or Python data. A `Sheet` is returned unchanged.
        name: What messages call `source` if it is not a path, such as "the chart".
        delimiters: The characters that may separate cells in a text file.
        skip_comments: Whether to ignore the lines of a text file that start with `#`.
    """
    if isinstance(source, Sheet):
        return source
    if isinstance(source, FilePath):
        return parse_file(read_bytes(source), str(source), delimiters, skip_comments)
    return build_python_sheet(convert_python_data(source, name), name)


def read_bytes(path: FilePath) -> bytes:
    """Read a file, or standard input if `path` is "-". Reject formats such as PDF and XML."""
    require(isinstance(path, FilePath), f"expected a grammar or a path, and got a {type(path).__name__}")
    try:
        data = _read_stream_once(sys.stdin.buffer) if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise FstphonError(f"cannot be read: {error.strerror}", value=path, location=Location(path)) from None

    for file_format in _UNSUPPORTED_FORMATS:
        if re.match(b"%b(%b)" % (_PREAMBLE_PATTERN, file_format.signature_pattern), data, re.DOTALL):
            raise FstphonError(
                f"this is not a table but {file_format.description}",
                hint=f"{file_format.conversion_hint}, and save that as .xlsx or .csv",
                location=Location(path),
            )
    return data


def read_text(path: FilePath) -> str:
    """Read a text file, or standard input if `path` is "-", and normalize it with `decode_text`."""
    return decode_text(read_bytes(path), path)


def parse_file(data: bytes, name: str, delimiters: str = DELIMITERS, skip_comments: bool = False) -> Sheet:
    """Parse the contents of an .xlsx, JSON or delimited text file. The options are as in `read_sheet`."""
    if data.startswith(ZIP_SIGNATURE):
        return parse_workbook(data, name)
    if is_json(data):
        return build_python_sheet(convert_python_data(parse_json(data, name), name), name)
    return parse_delimited_text(data, name, delimiters, skip_comments)


@functools.lru_cache(maxsize=1)
def _read_stream_once(stream: BinaryIO) -> bytes:
    """Read `stream` and cache the result, because a command may need standard input twice."""
    return stream.read()


def build_python_sheet(data: PythonData, name: str, first_column: int = 0) -> Sheet:
    """Convert Python data to text, without the columns before the index `first_column`."""
    sheet = Sheet.from_rows(
        name, (list(map(format_cell, row[first_column:])) for row in data.iterate_lines())
    )
    return replace(
        sheet,
        has_explicit_header=bool(data.header),
        has_typed_numbers=True,
        python_data=data,
        first_source_column=first_column + (sheet.first_source_column or 0),
    )

"""Read tables of text cells from delimited text, JSON, Excel workbooks or Python data.

Every reader in `fstphon.formats` starts with `read_sheet`, which returns a `Sheet`. All cells stay strings,
because segments such as `NA` or `1` must not be converted.

- `sources`: `read_sheet`, which chooses the parser for a path or a Python object.
- `text`: decodes text, detects its delimiter and splits it into cells.
- `json_data`: flattens JSON and JSON Lines into rows.
- `workbook`: reads .xlsx files.
- `python_data`: the values of a list, dict, `Table` or pandas object, which results keep.
- `cells`: the `Sheet` class.
- `packed`: compact storage for the columns of very large files.
- `numbers`: parses a column as numbers, for the callers that need them.
"""

from fstphon.formats.sheet.cells import HEADER_SEARCH_ROWS, Sheet
from fstphon.formats.sheet.packed import select_cells
from fstphon.formats.sheet.sources import FilePath, TableSource, parse_file, read_bytes, read_sheet, read_text
from fstphon.formats.sheet.text import DELIMITERS, decode_text

__all__ = [
    "DELIMITERS",
    "HEADER_SEARCH_ROWS",
    "FilePath",
    "Sheet",
    "TableSource",
    "decode_text",
    "parse_file",
    "read_bytes",
    "read_sheet",
    "read_text",
    "select_cells",
]

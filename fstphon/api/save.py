"""The public function `save`, which has no command of its own."""

from fstphon.core.table import Table, Tables
from fstphon.formats import FilePath
from fstphon.formats.grammars.serialization import serialize_grammar
from fstphon.formats.output import check_writable, wrap_write_errors, write_file
from fstphon.formats.tables import write_tables
from fstphon.model.mapping_grammar import AnyGrammar


def save(result: AnyGrammar | Table | Tables, path: FilePath) -> None:
    """Write a grammar as JSON, or tables in the format that the extension of `path` names.

    Args:
        result: A grammar, a `Table` or `Tables`.
        path: The file to write. For tables it can be .xlsx, .csv or .tex, and any other extension gives
            tab-separated text.
    """
    check_writable(path, content_type="grammar" if isinstance(result, AnyGrammar) else "table")
    if isinstance(result, AnyGrammar):
        write_file(path, serialize_grammar(result))
    else:
        with wrap_write_errors(path):  # Building a workbook writes temporary files, which can fail too.
            write_tables(result, path)

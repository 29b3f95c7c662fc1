"""Prints a command's result tables: fitted to a terminal, or as tab-separated text to a pipe.

The entry points are `print_tables` and `get_terminal_width`. A width of None means "not a terminal".
"""

import os
import shutil
import sys
from typing import TextIO

from fstphon.core.table import Table, Tables
from fstphon.display.streams import print_result
from fstphon.display.table_layout import INDENT, format_table_lines
from fstphon.display.wrapping import format_paragraph
from fstphon.formats.tables import format_delimited

DEFAULT_TERMINAL_WIDTH = 80
MIN_TERMINAL_WIDTH = 40
# A table other than the main one is truncated to this many rows. With over twice as many, only its name and
# row count are printed.
MAX_SECONDARY_TABLE_ROWS = 30
# The lines that the overview reserves for a table's title and spacing, and for the shell's prompt.
_RESERVED_LINE_COUNT = 4


def get_terminal_width(stream: TextIO) -> int | None:
    """Return the width of `stream` in columns, or None if it is not a terminal. $COLUMNS overrides it."""
    if not stream.isatty():
        return None
    override = os.environ.get("COLUMNS", "")
    width = int(override) if override.isdecimal() else os.get_terminal_size(stream.fileno()).columns
    return max(width or DEFAULT_TERMINAL_WIDTH, MIN_TERMINAL_WIDTH)


def print_tables(tables: Tables) -> None:
    """Print the main table to standard output, and the other tables to standard error.

    A pipe therefore receives exactly one table. If `tables` has a summary, an overview replaces the other
    tables, and on a terminal it replaces the main table too.
    """
    stdout_width = get_terminal_width(sys.stdout)
    if stdout_width and tables.summary_lines:
        print_result([_format_overview(tables, stdout_width), "\n"])
        return

    main_name, *secondary_names = tables
    main_table = tables[main_name]
    if stdout_width:
        print_result([_format_table(main_table, stdout_width), "\n"])
    else:
        print_result(format_delimited(main_table))

    stderr_width = get_terminal_width(sys.stderr)
    if tables.summary_lines:
        print(_format_overview(tables, stderr_width), file=sys.stderr)
        return
    if not stdout_width:
        for note in main_table.notes:
            print(format_paragraph(note, stderr_width), file=sys.stderr)
    for name in secondary_names:
        table = tables[name]
        if len(table) <= 2 * MAX_SECONDARY_TABLE_ROWS:
            body = _format_table(table, stderr_width, MAX_SECONDARY_TABLE_ROWS)
        else:
            body = f"{len(table):,} rows"
        print(f"\n--table {name}\n{body}", file=sys.stderr)


def _format_table(table: Table, width: int | None, max_rows: int | None = None) -> str:
    """Return the aligned text of `table`, followed by its notes."""
    if width is None:
        return "\n".join([table.format_text(max_rows), *table.notes])
    if (prose := table.format_prose(width)) is not None:
        return prose
    table = table.effective_display_table
    lines = list(format_table_lines(table, width, max_rows))
    if table.notes:
        lines.append("")
        lines += [format_paragraph(note, width) for note in table.notes]
    return "\n".join(lines)


def _format_overview(tables: Tables, width: int | None) -> str:
    """Return the summary, and as much of the primary tables as fits on the screen with it."""
    sections = ["\n".join(format_paragraph(line, width, INDENT) for line in tables.summary_lines)]
    nonempty_names = [name for name, table in tables.items() if len(table)]
    footer = format_paragraph(f"See --table {', '.join(nonempty_names)}.", width)
    if width:
        for index, name in enumerate(tables.primary_table_names):
            used_line_count = "\n\n".join([*sections, footer]).count("\n") + _RESERVED_LINE_COUNT
            max_lines = shutil.get_terminal_size().lines - used_line_count
            # The tables share the screen equally, unless a share would not hold a row.
            shared_max_lines = max_lines // (len(tables.primary_table_names) - index)
            table = tables[name].effective_display_table
            preview = _format_preview(name, table, width, shared_max_lines)
            preview = preview or _format_preview(name, table, width, max_lines)
            if preview is not None:
                sections.append(preview)
    return "\n\n".join([*sections, footer])


def _format_preview(name: str, table: Table, width: int, max_lines: int) -> str | None:
    """Return a title and as many rows as fit in `max_lines`, without details, or None if no row fits."""
    column_names = [column_name for column_name in table.columns if column_name not in table.detail_columns]
    for row_count in range(min(len(table), max_lines), 0, -1):
        head = Table({column_name: table.columns[column_name][:row_count] for column_name in column_names})
        body = _format_table(head, width)
        if body.count("\n") < max_lines:
            title = f"--table {name}"
            if row_count < len(table):
                title += f" (the first {row_count} of {len(table):,})"
            return f"{title}\n{body}"
    return None

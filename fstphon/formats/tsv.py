"""Format the unquoted tab-separated text that other programs read, with `format_tsv`."""

from collections.abc import Iterable
from typing import Any


def format_tsv(rows: Iterable[Iterable[Any]]) -> str:
    """Return one tab-separated line for each row. Cells are never quoted, unlike those of a result table."""
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)

"""Printing the tables of docs/replications.md, with `print_table`."""

from collections.abc import Mapping


def print_table(title: str, columns: Mapping[str, Mapping[str, str]]) -> None:
    """Print a Markdown table, padded so that it is also legible in a terminal.

    Args:
        title: The heading of the column of row labels.
        columns: The cells, by column heading and then by row label. A missing cell is left empty.
    """
    # The longest column determines the order of the rows.
    row_labels = max(columns.values(), key=len)
    rows = [[title, *columns]]
    for label in row_labels:
        rows.append([label, *(cells.get(label, "") for cells in columns.values())])

    widths = [max(map(len, cells)) for cells in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    print()
    for row in rows:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")

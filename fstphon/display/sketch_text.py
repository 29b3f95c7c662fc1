"""Draws a `Sketch` as plain text: `format_sketch`, and `SketchTable`, a table that is displayed as one."""

import html
from collections.abc import Iterator, Sequence

from fstphon.core.table import Table
from fstphon.core.text import get_display_width
from fstphon.description.overview import NO_BREAK_SPACE, Fact
from fstphon.description.sketch import Sketch, SketchEntry
from fstphon.display.wrapping import format_paragraph, wrap_text

# The width of a sketch in Python, where that of the output is not known.
REPR_WIDTH = 100

_CONTINUATION_INDENT = "  "
_DETAIL_SEPARATOR = "   "
_LEGEND = "Each entry has a made-up word, with any offending sounds in [brackets]."


class SketchTable(Table):
    """The table of `show`. It is displayed as its `sketch`, and any selection of its rows as a table."""

    def __init__(self, table: Table, sketch: Sketch) -> None:
        vars(self).update(vars(table))
        self.sketch = sketch

    def format_prose(self, width: int) -> str:
        return format_sketch(self.sketch, self.notes, width)

    def __repr__(self) -> str:
        return self.format_prose(REPR_WIDTH)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def format_sketch(sketch: Sketch, notes: Sequence[str], width: int) -> str:
    """Return `sketch` and then `notes`, in lines no wider than `width`."""
    paragraphs = [
        format_paragraph(sketch.summary, width),
        "\n".join(_format_overview(sketch.overview, width)),
    ]
    number_width = len(str(max((entry.number for entry in sketch.entries), default=0)))
    for part in sketch.parts:
        introduction = f"{part.heading.upper()}. {part.introduction}"
        if part is sketch.parts[0] and sketch.has_excluded_words:
            introduction += " " + _LEGEND
        paragraphs.append(format_paragraph(introduction, width))
        for section in part.sections:
            lines = [section.heading]
            for entry in section.entries:
                lines += _format_entry(entry, number_width, width)
            paragraphs.append("\n".join(lines))
    paragraphs.append("\n".join(format_paragraph(note, width) for note in notes))
    return "\n\n".join(filter(None, paragraphs))


def _format_overview(facts: Sequence[Fact], width: int) -> Iterator[str]:
    label_width = max((len(fact.label) for fact in facts), default=0) + 2
    for label, text in facts:
        paragraph = format_paragraph(text, width - label_width)
        first_line, *other_lines = paragraph.replace(NO_BREAK_SPACE, " ").split("\n")
        yield label.ljust(label_width) + first_line
        yield from (" " * label_width + line for line in other_lines)


def _format_entry(entry: SketchEntry, number_width: int, width: int) -> list[str]:
    """Return the numbered sentence, and under it the examples and then the notation."""
    prefix = f"{entry.number:>{number_width + 1}}  "
    first_line, *other_lines = format_paragraph(entry.sentence, width - len(prefix)).split("\n")
    lines = [prefix + first_line, *(" " * len(prefix) + line for line in other_lines)]

    word = " ".join(f"[{text}]" if is_marked else text for text, is_marked in entry.excluded_word)
    examples = [
        f"{entry.excluded_label} {word}" if word else "",
        f"{entry.exception_label} {', '.join(entry.exceptions)}".strip(),
    ]
    notation = "; ".join(filter(None, [entry.constraint.label, entry.figures]))
    margin = " " * len(prefix) + _CONTINUATION_INDENT
    for items in (examples, [f"({notation})"]):
        texts = list(filter(None, items))
        if texts and get_display_width(margin + _DETAIL_SEPARATOR.join(texts)) <= width:
            texts = [_DETAIL_SEPARATOR.join(texts)]
        for text in texts:
            lines += [margin + line for line in wrap_text(text, width - len(margin), _CONTINUATION_INDENT)]
    return lines

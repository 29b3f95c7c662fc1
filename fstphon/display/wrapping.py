"""Line wrapping for text that contains constraints and IPA: `wrap_text` and `format_paragraph`.

Neither `textwrap` nor rich is used. Both break lines only at spaces or mid-word, so they would split
*[-sonorant,+voice][+syllabic] inside a feature name, and `textwrap` counts a diacritic as a column.
Importing rich would also add about 60 ms, or 15%, to a short command such as scoring ten words.
"""

import re

from fstphon.core.text import get_display_width

# Zero-width patterns at which a line may break, in order of preference. The index is the "break level".
_BREAK_PATTERNS = (
    # After an item of a list, before a constraint's tier or a " + ", or after two spaces.
    r"(?<=; )|(?<=, )|(?<= )(?=on [\[{]|\+ )|(?<=  )(?=\w)",
    r"(?<= )",  # after any space
    r"(?<=\])(?=\[)",  # between the positions of a constraint
    r"(?<=[,_/])",  # inside a position, a column name or a path
    r"(?<=.)",  # anywhere
)
_SPACE_BREAK_LEVEL = 1


def wrap_text(text: str, width: int, indent: str = "", first_break_level: int = 0) -> list[str]:
    """Wrap each line of `text`, and return the resulting lines.

    Args:
        width: The maximum display width of a line, including `indent`.
        indent: The prefix of each continuation line.
        first_break_level: The index of the first of `_BREAK_PATTERNS` to try.
    """
    lines = []
    for line in text.split("\n"):
        if get_display_width(line) <= width:
            lines.append(line)
        else:
            chunks = _split_into_chunks(line, width - len(indent), first_break_level)
            lines += _fill_lines(chunks, width, indent)
    return lines


def format_paragraph(text: str, width: int | None, indent: str = "") -> str:
    """Wrap prose at spaces. If `width` is None, return `text` unchanged."""
    if width is None:
        return text
    return "\n".join(wrap_text(text, width, indent, first_break_level=_SPACE_BREAK_LEVEL))


def _split_into_chunks(text: str, max_width: int, break_level: int) -> list[str]:
    """Split `text` at `break_level`, and split any part that is still too wide at the next level."""
    if get_display_width(text.rstrip()) <= max_width or break_level == len(_BREAK_PATTERNS):
        return [text]
    chunks = []
    for part in re.split(_BREAK_PATTERNS[break_level], text):
        chunks += _split_into_chunks(part, max_width, break_level + 1)
    return chunks


def _fill_lines(chunks: list[str], width: int, indent: str) -> list[str]:
    """Pack the chunks into lines greedily."""
    lines = []
    line = ""
    for chunk in chunks:
        if get_display_width(line + chunk.rstrip()) > width:
            if line.strip():  # A line of only spaces is discarded.
                lines.append(line.rstrip())
            line = indent
        line += chunk
    lines.append(line.rstrip())
    return lines

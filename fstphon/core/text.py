"""Measurement and alignment of text in a monospaced font: `get_display_width` and `pad_text`."""

from functools import cache
from unicodedata import category, east_asian_width

_ZERO_WIDTH_CATEGORIES = ("Mn", "Me", "Cf")  # nonspacing marks, enclosing marks and format characters
_DOUBLE_WIDTH_CLASSES = ("W", "F")  # wide and fullwidth


def get_display_width(text: str) -> int:
    """Return the number of terminal columns in `text`. A diacritic takes 0 and a Chinese character 2."""
    if text.isascii():
        return len(text)
    return sum(map(_get_character_width, text))


@cache
def _get_character_width(character: str) -> int:
    if category(character) in _ZERO_WIDTH_CATEGORIES:
        return 0
    return 2 if east_asian_width(character) in _DOUBLE_WIDTH_CLASSES else 1


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Return `count` and `noun`, such as "1 word" or "2,000 words". `plural` is for an irregular noun."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def pad_text(text: str, width: int, align_left: bool) -> str:
    """Pad `text` with spaces to a display width of at least `width`."""
    padding = " " * (width - get_display_width(text))
    return text + padding if align_left else padding + text

"""Reads a resource's content for display and editing.

The entry points are `load_content` and `read_editable_text`. Neither raises an error for invalid content,
because a page must still open so that the user can correct it.
"""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from fstphon.api.load import load
from fstphon.core.errors import FstphonError
from fstphon.formats import ReadOptions, read_chart, read_sheet
from fstphon.formats.sheet import Sheet
from fstphon.formats.words.columns import WordTable
from fstphon.formats.words.layouts import build_word_table
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.phonology import FeatureChart
from fstphon.web.storage import Resource

MAX_EDITABLE_CHARACTERS = 300_000

Content = AnyGrammar | FeatureChart | WordTable | Sheet | None


def load_content(resource: Resource) -> Content:
    """Return the parsed content of `resource`, or None if it is empty or unreadable.

    A grammar gives a grammar, a word list a `WordTable`, and a valid chart a `FeatureChart`. Any other
    content, including an invalid chart, gives a `Sheet` of cells.
    """
    return _parse_file(resource.kind, resource.path, resource.digest)


@lru_cache(maxsize=200)
def _parse_file(kind: str, path: Path, digest: str) -> Content:
    """Parse a content file. `digest` serves only as a cache key, which changes with every edit."""
    if kind == "chart":
        with suppress(FstphonError):
            return read_chart(path)
    try:
        if kind == "grammar":
            return load(path)
        sheet = read_sheet(path, "", skip_comments=kind == "constraints")
        return build_word_table(sheet, (), ReadOptions()) if kind == "words" else sheet
    except FstphonError:
        return None


def read_editable_text(resource: Resource) -> str | None:
    """Return the content as text, or None if it is too long for a text area, binary or not UTF-8."""
    text = resource.content.decode("utf-8-sig", "replace")
    if len(text) > MAX_EDITABLE_CHARACTERS or "\N{REPLACEMENT CHARACTER}" in text or "\0" in text:
        return None
    return text

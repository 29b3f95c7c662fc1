"""Parse JSON and JSON Lines into flat Python data. The entry points are `is_json` and `parse_json`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fstphon.core.errors import FstphonError, require
from fstphon.core.messages import Location
from fstphon.formats.sheet.text import decode_text
from fstphon.phonology.ipa.transcription import is_single_segment

# An object's first key, or an array's first string. `{` and `"` alone also start words in X-SAMPA.
_JSON_START_REGEX = re.compile(r'\s*(\[\s*)*(\{\s*"[^"\n]*"\s*:|\[\s*"[^"\n]*"\s*[,\]])')
_DETECTION_PREFIX_BYTES = 1000
_NON_WHITESPACE_REGEX = re.compile(r"\S")


def is_json(data: bytes) -> bool:
    """Return whether the contents of a file start like JSON."""
    prefix = data[:_DETECTION_PREFIX_BYTES].decode(json.detect_encoding(data), "ignore")
    return bool(_JSON_START_REGEX.match(prefix))


def parse_json(data: bytes, name: str) -> list[Any]:
    """Return the rows of a JSON or JSON Lines file, as dicts with the same keys, or as lists or strings.

    A nested key is joined to its parents: `{"sounds": [{"ipa": "/a/"}]}` has the column `sounds_ipa`.
    """
    try:
        content: Any = list(_iterate_documents(decode_text(data, name)))
    except json.JSONDecodeError as error:
        raise FstphonError(f"invalid JSON: {error.msg}", location=Location(name, error.lineno)) from None

    # Remove wrappers, as in {"words": [...]}.
    while len(content) == 1:
        (child,) = content.values() if isinstance(content, dict) else content
        if not isinstance(child, dict | list):
            break
        content = child

    if isinstance(content, dict):
        require(
            not any(isinstance(value, dict | list) for value in content.values()),
            "this is JSON, but not a table",
            hint='write one object for each row, as in [{"word": "p a"}, {"word": "t a"}]',
            location=Location(name),
        )
        return list(content.items())
    if not all(isinstance(item, dict) for item in content):
        return content

    records = list(map(_flatten_record, content))
    keys = dict.fromkeys(key for record in records for key in record)
    return [{key: record.get(key, "") for key in keys} for record in records]


def _iterate_documents(text: str) -> Iterator[Any]:
    """Yield each top-level value: one for JSON, and one a line for JSON Lines."""
    decoder = json.JSONDecoder()
    offset = 0
    while match := _NON_WHITESPACE_REGEX.search(text, offset):
        document, offset = decoder.raw_decode(text, match.start())
        yield document


def _flatten_record(record: dict[str, Any]) -> dict[str, Any]:
    """Return one cell for each nested key. Several values are joined as alternative pronunciations are."""
    values_by_key: dict[str, list[Any]] = {}
    for key, value in _iterate_leaves(record, ()):
        values_by_key.setdefault(key, []).append(value)
    return {
        key: values[0] if len(values) == 1 else ", ".join(map(str, values))
        for key, values in values_by_key.items()
    }


def _iterate_leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Yield the column name and value of each scalar. A list of segments is one scalar."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _iterate_leaves(child, (*path, key))
    elif not isinstance(value, list):
        yield "_".join(path), value
    elif value and all(isinstance(item, str) and is_single_segment(item) for item in value):
        yield "_".join(path), " ".join(value)
    else:
        for child in value:
            yield from _iterate_leaves(child, path)

"""Splits words that are written without spaces into the segments of a chart.

`WordTokenizer` does the splitting. `describe_unknown_segment` formats a segment that the chart lacks, for an
error message.
"""

import re
import unicodedata
from collections.abc import Iterable

from fstphon.core.errors import FstphonError
from fstphon.core.messages import Parameter
from fstphon.phonology.ipa import normalize_segment

# The spellings of a word boundary in input files.
BOUNDARY_SYMBOLS = ("#", "<#", "#>")

# Lookalike characters, mostly Cyrillic, that neither Unicode normalization nor the IPA treats as equivalent.
_CONFUSABLE_TABLE = str.maketrans("‘ˈˁаеорсхуіј", "''ʕaeopcxyij")
# The Unicode categories of combining marks and of invisible format characters.
_ZERO_WIDTH_CATEGORIES = ("Mn", "Cf")
_MAX_DISPLAYED_CHARS = 40
_MAX_DISPLAYED_CODE_POINTS = 8


class AmbiguousWordError(FstphonError):
    """A word without spaces that splits into segments in more than one way."""


class WordTokenizer:
    """A tokenizer for words that are written without spaces.

    Args:
        segments: The chart's segments.
        longest_match: Whether to resolve an ambiguous word by preferring longer segments, from left to
            right, instead of raising an error.
    """

    def __init__(self, segments: Iterable[str], longest_match: bool) -> None:
        # Matching uses decomposed text (NFD), so that a letter and its accent can be separate segments.
        self._segment_by_token = {unicodedata.normalize("NFD", segment): segment for segment in segments}
        tokens = sorted(self._segment_by_token, key=len, reverse=True)
        self._longest_token_regex = re.compile("|".join([*map(re.escape, tokens), r"\S"]))

        # For each token, the tokens that are prefixes of it, itself included, longest first.
        self._prefixes = {token: list(filter(token.startswith, tokens)) for token in tokens}
        self._unambiguous_tokens = {token for token in tokens if len(self._prefixes[token]) == 1}
        # A second split is enough to prove that a word is ambiguous.
        self._max_splits = 1 if longest_match else 2

    def split_word(self, word: str) -> list[str]:
        """Return the segments of `word`.

        If no split exists, the result includes the characters that the chart lacks.

        Raises:
            AmbiguousWordError: If there are several splits and `longest_match` is false.
        """
        text = unicodedata.normalize("NFD", word)
        tokens = self._longest_token_regex.findall(text)
        if len(tokens) == 1 or self._unambiguous_tokens.issuperset(tokens):
            return self._decode_tokens(tokens)

        splits = self._find_splits(text) or [tokens]
        if len(splits) > 1:
            first_split, second_split = (" ".join(self._decode_tokens(split)) for split in splits)
            option = Parameter("longest_match", True)
            raise AmbiguousWordError(
                f"'{word}' could be '{first_split}' or '{second_split}'",
                hint="put spaces between segments, or use " + option + " to take the first",
            )
        return self._decode_tokens(splits[0])

    def _decode_tokens(self, tokens: list[str]) -> list[str]:
        return [self._segment_by_token.get(token, token) for token in tokens]

    def _find_splits(self, text: str) -> list[list[str]]:
        """Return up to `_max_splits` splits of `text`, those with longer initial tokens first."""
        # Dynamic programming from right to left: suffix_splits[i] holds the splits of text[i:].
        suffix_splits: list[list[list[str]]] = [[] for _ in text]
        suffix_splits.append([[]])
        for start in reversed(range(len(text))):
            match = self._longest_token_regex.match(text, start)
            if match is None:
                continue
            for token in self._prefixes.get(match[0], ()):
                suffix_splits[start] += [[token, *tail] for tail in suffix_splits[start + len(token)]]
            del suffix_splits[start][self._max_splits :]
        return suffix_splits[0]


def describe_unknown_segment(segment: str, known_segments: Iterable[str]) -> str:
    """Return `segment` with its code points, followed by any of `known_segments` that look like it."""
    description = f"'{segment[:_MAX_DISPLAYED_CHARS]}' ({_format_code_points(segment)})"
    skeleton = _compute_skeleton(segment)
    lookalikes = [
        f"'{candidate}' ({_format_code_points(candidate)})"
        for candidate in known_segments
        if _compute_skeleton(candidate) == skeleton
    ]
    if lookalikes:
        description += f", which looks like {' or '.join(lookalikes)}"
    return description


def _format_code_points(text: str) -> str:
    code_points = [f"U+{ord(char):04X}" for char in text[:_MAX_DISPLAYED_CODE_POINTS]]
    if len(text) > _MAX_DISPLAYED_CODE_POINTS:
        code_points.append("...")
    return " ".join(code_points)


def _compute_skeleton(segment: str) -> str:
    """Return a key that is equal for visually confusable segments (a "skeleton" in Unicode TS 39)."""
    normalized = normalize_segment(segment.casefold().translate(_CONFUSABLE_TABLE))
    decomposed = unicodedata.normalize("NFKD", normalized)
    return "".join(char for char in decomposed if unicodedata.category(char) not in _ZERO_WIDTH_CATEGORIES)

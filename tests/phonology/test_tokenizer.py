"""Tests of `WordTokenizer` against brute-force enumeration."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fstphon.phonology.tokenizer import AmbiguousWordError, WordTokenizer


def enumerate_splits(word, segments):
    """Return every sequence of `segments` that concatenates to `word`."""
    splits = []
    for length in range(1, len(word) + 1):
        splits += [list(split) for split in product(segments, repeat=length) if "".join(split) == word]
    return splits


@given(
    segments=st.sets(st.text("ab", min_size=1, max_size=3), min_size=1, max_size=5),
    word=st.text("ab", min_size=1, max_size=6),
)
def test_split_word_matches_enumeration(segments, word):
    strict_tokenizer = WordTokenizer(segments, longest_match=False)
    splits = enumerate_splits(word, segments)
    if not splits:
        unknown_segments = set(strict_tokenizer.split_word(word)) - segments
        assert unknown_segments
        return

    expected = max(splits, key=lambda split: [len(segment) for segment in split])
    assert WordTokenizer(segments, longest_match=True).split_word(word) == expected

    # A word that is itself a segment is never ambiguous.
    if len(splits) == 1 or word in segments:
        assert strict_tokenizer.split_word(word) == expected
    else:
        with pytest.raises(AmbiguousWordError, match=f"could be '{' '.join(expected)}' or .*longest_match"):
            strict_tokenizer.split_word(word)

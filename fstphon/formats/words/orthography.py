"""`find_spellings`, which looks up how a dictionary spells the words that it transcribes."""

import re
from collections.abc import Sequence
from itertools import chain, compress, count

from fstphon.formats.words.columns import GLOSS_NAMES, ColumnRole, detect_column_role
from fstphon.formats.words.word_list import WordList
from fstphon.phonology import Corpus

# The number of a headword's second or later pronunciation in cmudict: the "(2)" of "read(2)".
_VARIANT_NUMBER_REGEX = re.compile(r"\(\d+\)$")


def find_spellings(word_list: WordList, words: Corpus) -> list[list[str]]:
    """Return the spellings in `word_list` of each of `words`."""
    spellings_by_key: dict[bytes, list[str]] = {key: [] for key in words.list_word_keys()}
    if cells := _find_spelling_column(word_list):
        segmentation = word_list.get_segmentation(words.chart)
        rows = compress(count(), segmentation.keep_mask.tobytes())
        keys = chain.from_iterable(map(Corpus.list_word_keys, segmentation.corpus.iter_chunks()))
        for row, key in zip(rows, keys):
            if key in spellings_by_key and cells[row]:
                spelling = _VARIANT_NUMBER_REGEX.sub("", cells[row])
                spellings_by_key[key].append(" ".join(spelling.split()))
    return [spellings_by_key[key] for key in words.list_word_keys()]


def _find_spelling_column(word_list: WordList) -> Sequence[str]:
    """Return the cells of the column of spellings, or () if there is none."""
    _, *other_names = word_list.columns
    for role in (ColumnRole.SPELLING, ColumnRole.WORD, ColumnRole.FORM):
        for name in other_names:
            if detect_column_role(name) == role and name.casefold() not in GLOSS_NAMES:
                return word_list.columns[name]
    return ()

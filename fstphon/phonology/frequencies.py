"""Defines which segments of a corpus are rare. The entry points are `is_rare` and `find_rare_mask`."""

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.phonology.chart import get_bit_indices
from fstphon.phonology.corpus import Corpus


def is_rare(frequency: float) -> bool:
    """Return whether a segment is rare, given its `frequency` in occurrences per word.

    In a list of at most `words_per_common_segment` words, only a segment that never occurs is rare.
    """
    return frequency < 1 / HYPERPARAMETERS.words_per_common_segment


def find_rare_mask(corpus: Corpus) -> int:
    """Return the mask of the rare segments in the chart of `corpus`, which may be a `SymbolTable`."""
    counts = np.bincount(corpus.symbols, minlength=len(corpus.chart))
    return sum(
        mask
        for mask in corpus.chart.segment_masks.values()
        if is_rare(counts[get_bit_indices(mask)].sum() / len(corpus))
    )

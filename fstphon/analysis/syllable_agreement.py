"""Compare a syllable rule with the boundaries that a corpus marks, with `compare_marked_boundaries`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fstphon.core.errors import log
from fstphon.phonology import SYLLABLE_BOUNDARY, Corpus
from fstphon.phonology.syllable_evidence import find_marked_boundaries
from fstphon.wfst.syllabifier import decode_symbols, encode_symbols
from fstphon.wfst.symbol_table import SymbolTable


class BoundaryAgreement(NamedTuple):
    """How many marked syllable boundaries a rule reproduces.

    Attributes:
        marked_count: The number of boundaries that the corpus marks.
        reproduced_count: The number of those that the rule's parse has too.
        example: The marked and the predicted parse of the first word that differs, or None.
    """

    marked_count: int = 0
    reproduced_count: int = 0
    example: tuple[str, str] | None = None

    def format_summary(self) -> str:
        """Return the counts and the example, as the predicate of a sentence about the rule."""
        summary = f"reproduces {self.reproduced_count:,} of the {self.marked_count:,} marked boundaries"
        if self.example:
            summary += f"; it makes {self.example[0]} into {self.example[1]}"
        return summary


def compare_marked_boundaries(corpus: Corpus, symbols: SymbolTable) -> BoundaryAgreement:
    """Parse `corpus` with the rule of `symbols`. The counts are 0 if there is no rule or no mark."""
    is_marked = find_marked_boundaries(corpus)
    if not symbols.syllable_rule or not is_marked.any():
        return BoundaryAgreement()

    parsed_corpus = decode_symbols(encode_symbols(corpus, symbols), symbols)
    is_missed = is_marked & ~parsed_corpus.get_boundary_mask(SYLLABLE_BOUNDARY)
    agreement = BoundaryAgreement(int(is_marked.sum()), int((is_marked & ~is_missed).sum()))
    if not is_missed.any():
        return agreement

    example_indices = np.flatnonzero(corpus.sum_per_word(is_missed))[:1]
    marked_corpus = replace(corpus, boundary_flags=SYLLABLE_BOUNDARY * is_marked.astype(np.uint8))
    (marked_word,) = marked_corpus.select_words(example_indices).format_words(SYLLABLE_BOUNDARY)
    (parsed_word,) = parsed_corpus.select_words(example_indices).format_words(SYLLABLE_BOUNDARY)
    return agreement._replace(example=(marked_word, parsed_word))


def log_missed_boundaries(corpus: Corpus, symbols: SymbolTable) -> None:
    """Log one line if the rule of `symbols` misses any syllable boundary that `corpus` marks."""
    agreement = compare_marked_boundaries(corpus, symbols)
    if agreement.example:
        log.info(f"The syllable rule {agreement.format_summary()}.")

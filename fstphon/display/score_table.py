"""`ScoreTable`, the result of `score`, which a terminal displays with each word's reasons.

Its imports are deferred, so that scoring into a pipe, a file or Python does not load the describer.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fstphon.core.table import Table
from fstphon.model.grammar import Grammar, WordScores
from fstphon.phonology import Corpus

if TYPE_CHECKING:
    from fstphon.analysis.scored_words import ScoredWords


class ScoreTable(Table):
    """The table of `score` for a grammar of words. Any selection of its rows is a plain `Table`.

    Attributes:
        input_column_count: The number of leading columns that come from the word list.
    """

    def __init__(
        self,
        table: Table,
        input_column_count: int,
        grammar: Grammar,
        words: Corpus,
        scores: WordScores,
        keep_mask: np.ndarray,
    ) -> None:
        """Wrap `table`, in which the rows of `keep_mask` have the encoded `words` and their `scores`."""
        vars(self).update(vars(table))
        self.input_column_count = input_column_count
        self._scoring_data = (grammar, words, scores, keep_mask)

    @cached_property
    def scored_words(self) -> "ScoredWords":
        """The source of the explanations, none of which is computed until it is requested."""
        from fstphon.analysis.scored_words import ScoredWords

        grammar, words, scores, keep_mask = self._scoring_data
        return ScoredWords(grammar, words, scores, np.flatnonzero(keep_mask))

    def format_prose(self, width: int) -> str:
        from fstphon.display.score_text import ScoreFormatter

        return ScoreFormatter(self, self.input_column_count, self.scored_words, width).format_text()

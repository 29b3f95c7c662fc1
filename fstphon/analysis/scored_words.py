"""`ScoredWords`, the words behind the rows of `score`, which it explains on request."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fstphon.analysis.constraint_types import resolve_constraint_types
from fstphon.description.word_difference import DifferencePart, explain_difference
from fstphon.description.word_explanation import WordExplainer, WordExplanation
from fstphon.model.grammar import Grammar, WordScores
from fstphon.phonology import Corpus


@dataclass(frozen=True)
class ScoredWords:
    """A grammar and the words that it scored. Every index is that of one of `words`.

    Attributes:
        grammar: The grammar.
        words: The words, encoded as its symbols.
        scores: Their scores.
        row_indices: The row of each word in the table, which also has rows for skipped words, [word].
    """

    grammar: Grammar
    words: Corpus
    scores: WordScores
    row_indices: np.ndarray

    @cached_property
    def explainer(self) -> WordExplainer:
        return WordExplainer(self.grammar, resolve_constraint_types(self.grammar))

    @property
    def score_name(self) -> str:
        """The column by which words are compared."""
        return "log_prob" if self.grammar.has_probabilities else "harmony"

    @property
    def main_scores(self) -> np.ndarray:
        """The values of `score_name`, [word]."""
        return getattr(self.scores, self.score_name)

    def find_best_words(self) -> np.ndarray:
        """Return a mask [word] of the best-scoring words, among the well-formed ones if there are any.

        It is all False if no word is worse than another.
        """
        scores = self.main_scores
        if self.scores.well_formed is not None and self.scores.well_formed.any():
            scores = np.where(self.scores.well_formed, scores, -np.inf)
        is_best = np.isclose(scores, scores.max(initial=-np.inf), rtol=1e-12)
        return is_best & ~is_best.all()

    def explain_word(self, word_index: int) -> WordExplanation:
        return self.explainer.explain_word(self.words.select_words(np.array([word_index])))

    def explain_difference(self, first_index: int, second_index: int) -> list[DifferencePart]:
        """Return the parts that sum to the first word's score minus the second's."""
        return explain_difference(
            self.grammar, self.explain_word(first_index), self.explain_word(second_index)
        )

"""`WordExplainer`, which says which constraints a word violates, and where.

The results are plain data for any front end to draw. `word_difference` compares two of them.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fstphon.constraints.constraint import BAN
from fstphon.description.describer import ConstraintDescriber
from fstphon.description.sketch import WordPiece
from fstphon.description.violation_spans import ViolationSpan, find_violation_spans, merge_segment_indices
from fstphon.model.grammar import Grammar
from fstphon.phonology import MORPHEME_BOUNDARY, SYLLABLE_BOUNDARY, Corpus
from fstphon.wfst.syllabifier import decode_symbols
from fstphon.wfst.symbol_table import SymbolTable


class Reason(NamedTuple):
    """A constraint that a word violates.

    Attributes:
        constraint_index: Its index in the grammar, which is one less than its number in `show`.
        type: `BAN`, `TENDENCY`, or None if that is not known.
        sentence: Its description.
        spans: Each violation.
        cost: Its weight times its violation count, which is subtracted from the word's harmony.
    """

    constraint_index: int
    type: str | None
    sentence: str
    spans: list[ViolationSpan]
    cost: float

    @property
    def name(self) -> str:
        """A name such as "ban 4"."""
        return format_constraint_name(self.constraint_index, self.type)

    @property
    def segment_indices(self) -> list[int]:
        return merge_segment_indices(self.spans)


@dataclass(frozen=True)
class WordExplanation:
    """One word and the reasons for its harmony.

    Attributes:
        word: A corpus of that one word, encoded as the grammar's symbols.
        reasons: The bans and then the other constraints that have any cost, each in descending order of cost.
    """

    word: Corpus
    reasons: list[Reason]

    @cached_property
    def segments(self) -> list[str]:
        return [self._decoded_word.chart.segments[index] for index in self._decoded_word.symbols]

    @cached_property
    def _decoded_word(self) -> Corpus:
        assert isinstance(self.word.chart, SymbolTable)
        return decode_symbols(self.word, self.word.chart)

    def split_marked_word(self, segment_indices: Collection[int]) -> list[WordPiece]:
        """Split the word, with its boundaries, into runs of text that are in `segment_indices` or are not."""
        [text] = self._decoded_word.format_words(SYLLABLE_BOUNDARY | MORPHEME_BOUNDARY)
        marked_tokens = []
        segment_index = 0
        for token in text.split():
            is_marked = segment_index in segment_indices
            if token == self.segments[segment_index]:
                segment_index += 1
            else:  # A boundary is marked only between two marked segments.
                is_marked &= segment_index - 1 in segment_indices
            marked_tokens.append((token, is_marked))
        runs = groupby(marked_tokens, key=lambda item: item[1])
        return [WordPiece(" ".join(token for token, _ in run), is_marked) for is_marked, run in runs]


def format_constraint_name(constraint_index: int, constraint_type: str | None) -> str:
    return f"{constraint_type or 'constraint'} {constraint_index + 1}"


class WordExplainer:
    """Explains the words of one grammar. It describes only the constraints that it needs.

    Attributes:
        grammar: The grammar.
        constraint_types: The type of each constraint, which an older grammar may not itself record.
    """

    def __init__(self, grammar: Grammar, constraint_types: Sequence[str | None]) -> None:
        self.grammar = grammar
        self.constraint_types = constraint_types
        self._sentence_cache: dict[int, str] = {}

    @cached_property
    def _describer(self) -> ConstraintDescriber:
        return ConstraintDescriber(self.grammar)

    @cached_property
    def ban_mask(self) -> np.ndarray:
        """Whether each constraint is a ban, [constraint]."""
        return np.array([constraint_type == BAN for constraint_type in self.constraint_types], bool)

    def describe_constraint(self, constraint_index: int) -> str:
        """Return the sentence for the grammar's constraint at `constraint_index`."""
        if constraint_index not in self._sentence_cache:
            entry = replace(
                self.grammar.entries[constraint_index], type=self.constraint_types[constraint_index]
            )
            self._sentence_cache[constraint_index] = self._describer.describe_constraint(entry).sentence
        return self._sentence_cache[constraint_index]

    def find_reason_mask(self, words: Corpus) -> np.ndarray:
        """Return whether each constraint is a reason for the score of each word, [word, constraint]."""
        return (self.grammar.count_violations(words) != 0) & (self.ban_mask | (self.grammar.weights != 0))

    def explain_word(self, word: Corpus) -> WordExplanation:
        """Explain a corpus of one word."""
        word = self.grammar.encode_words(word)
        reasons = []
        for index in np.flatnonzero(self.find_reason_mask(word)).tolist():
            entry = self.grammar.entries[index]
            spans = find_violation_spans(entry.constraint, word)
            cost = entry.weight * sum(span.violation_value for span in spans)
            sentence = self.describe_constraint(index)
            reasons.append(Reason(index, self.constraint_types[index], sentence, spans, cost))
        reasons.sort(key=lambda reason: (reason.type != BAN, -reason.cost))
        return WordExplanation(word, reasons)

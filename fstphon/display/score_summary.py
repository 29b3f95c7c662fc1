"""`ScoreSummary`, the wording of the result of `score`, which the terminal and the web app share."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fstphon.analysis.scored_words import ScoredWords
from fstphon.constraints.constraint import BAN
from fstphon.core.table import Table, build_rounded_column, deduplicate_names, select_cells_by_index
from fstphon.core.text import format_count
from fstphon.description.violation_spans import merge_segment_indices
from fstphon.description.word_explanation import Reason, WordExplanation, format_constraint_name
from fstphon.model.grammar import WordScores

WELL_FORMED = "well formed"
ILL_FORMED = "ill formed"
# A list of up to this many words has a paragraph for each.
MAX_EXPLAINED_WORDS = 10
# A list of up to this many has the violations of bans marked, which takes about a millisecond for a word.
MAX_MARKED_WORDS = 1_000
SCORE_DECIMALS = 2
# A greater ratio between two words' probabilities has too many digits to read.
MAX_DISPLAYED_RATIO = 1e12

# The result columns that the verdict and the reasons replace.
_REPLACED_COLUMNS = (
    *WordScores._fields,
    "syllables",
    "violated",
    "violated_bans",
    "percentile",
    "repair",
    "repair_edits",
)
_DEFINITIONS = {
    "verdict": "A word is well formed if it violates no ban.",
    "percentile": "Its percentile is the percentage of real words of about its length that score lower.",
    "log_prob": "Its log_prob is its log probability: nearer zero is better, and longer words have less.",
    "harmony": "Its harmony is minus the cost of its violations: nearer zero is better.",
}


class WordComparison(NamedTuple):
    """Why one of two words scores higher.

    Attributes:
        heading: A sentence, without its final punctuation, that says which word wins and by how much.
        parts: The formatted amount and the sentence of each cause.
    """

    heading: str
    parts: list[tuple[str, str]]


class ScoreSummary:
    """Describes the table of `score`, whose first `input_column_count` columns come from the word list."""

    def __init__(self, table: Table, input_column_count: int, scored_words: ScoredWords) -> None:
        self._table = table
        self._input_column_count = input_column_count
        self._scored_words = scored_words

    def build_table(self, include_reasons: bool) -> Table:
        """Return the input's columns, the verdict and the main scores, and any columns that options add."""
        scored_words = self._scored_words
        columns = list(self._table.columns.items())
        inputs = dict(columns[: self._input_column_count])
        results = dict(columns[self._input_column_count :])

        summary: dict[str, Any] = {}
        if scored_words.scores.well_formed is not None:
            verdicts = np.where(scored_words.scores.well_formed, WELL_FORMED, ILL_FORMED).tolist()
            summary["verdict"] = self._expand_to_rows(verdicts)
        if "percentile" in results:
            summary["percentile"] = build_rounded_column(results["percentile"], 0)
        score_name = scored_words.score_name
        summary[score_name] = build_rounded_column(results[score_name], SCORE_DECIMALS)
        is_best = scored_words.find_best_words()
        if is_best.any():
            summary[""] = self._expand_to_rows(np.where(is_best, "best", "").tolist())
        if include_reasons:
            summary |= {
                name: self._expand_to_rows(cells) for name, cells in self._build_reason_columns().items()
            }
        if "repair" in results:
            summary["repair"] = list(map(_format_repair, results["repair"], results["repair_edits"]))
        summary |= {name: column for name, column in results.items() if name not in _REPLACED_COLUMNS}

        renamed_inputs = dict(zip(deduplicate_names(inputs, summary), inputs.values()))
        detail_names = [name for name in ("where", "repair") if name in summary]
        return Table(renamed_inputs | summary, detail_columns=detail_names)

    def _expand_to_rows(self, cells: list[str]) -> list[str | None]:
        word_index_by_row = np.full(len(self._table), -1)
        word_index_by_row[self._scored_words.row_indices] = np.arange(len(self._scored_words.words))
        return select_cells_by_index(cells, word_index_by_row)

    def list_definitions(self) -> list[str]:
        """Return a sentence that defines the verdict and each score in `build_table`."""
        names = [self._scored_words.score_name]
        if self._scored_words.scores.well_formed is not None:
            names.append("verdict")
        if "percentile" in list(self._table.columns)[self._input_column_count :]:
            names.append("percentile")
        return [definition for name, definition in _DEFINITIONS.items() if name in names]

    # A long list

    @cached_property
    def _reason_mask(self) -> np.ndarray:
        return self._scored_words.explainer.find_reason_mask(self._scored_words.words)

    @cached_property
    def _constraint_order(self) -> np.ndarray:
        """The indices of the constraints, with the bans first."""
        return np.argsort(~self._scored_words.explainer.ban_mask, kind="stable")

    def _build_reason_columns(self) -> dict[str, list[str]]:
        """Return the numbers of the constraints that each word violates, and where it violates a ban."""
        numbers = (self._constraint_order + 1).astype(str).astype(object)
        columns = {
            "violates": [", ".join(numbers[row]) for row in self._reason_mask[:, self._constraint_order]]
        }
        has_ban = self._reason_mask @ self._scored_words.explainer.ban_mask
        word_count = len(self._scored_words.words)
        if has_ban.any() and word_count <= MAX_MARKED_WORDS:
            columns["where"] = [self._mark_bans(i) if has_ban[i] else "" for i in range(word_count)]
        return columns

    def _mark_bans(self, word_index: int) -> str:
        explanation = self._scored_words.explain_word(word_index)
        spans = [span for reason in explanation.reasons if reason.type == BAN for span in reason.spans]
        return (
            mark_segments(explanation, merge_segment_indices(spans))
            if any(span.segment_indices for span in spans)
            else ""
        )

    def list_violated_constraints(self) -> list[tuple[str, str]]:
        """Return the name and the description of each constraint that any word violates, bans first."""
        explainer = self._scored_words.explainer
        is_violated = self._reason_mask.sum(axis=0) > 0
        constraints = []
        for index in self._constraint_order[is_violated[self._constraint_order]].tolist():
            name = format_constraint_name(index, explainer.constraint_types[index])
            constraints.append((name.capitalize(), explainer.describe_constraint(index)))
        return constraints

    # A short list

    def get_word_text(self, word_index: int) -> str:
        """Return the word as the user wrote it."""
        word_column = next(iter(self._table.columns.values()))
        return str(word_column[int(self._scored_words.row_indices[word_index])])

    def describe_unseen_length(self, word_index: int) -> str:
        """Return a sentence if no training word has the length of this word, and otherwise ""."""
        if self._scored_words.scores.length_seen[word_index] is not np.False_:
            return ""
        length = format_count(int(self._scored_words.words.lengths[word_index]), "segment")
        return f"No word of the corpus has {length}, which lowers its log_prob."

    def compare_words(self, word_texts: list[str]) -> WordComparison:
        """Explain the difference between the scores of exactly two words, which are called `word_texts`."""
        scored_words = self._scored_words
        better_index, worse_index = np.argsort(-scored_words.main_scores, kind="stable").tolist()
        better_word = word_texts[better_index]
        worse_word = word_texts[worse_index]
        parts = scored_words.explain_difference(better_index, worse_index)
        if not parts:
            return WordComparison(f"The grammar does not distinguish {better_word} from {worse_word}", [])

        total = sum(part.amount for part in parts)
        heading = (
            f"{better_word} beats {worse_word} by {total:.{SCORE_DECIMALS}f} in {scored_words.score_name}"
        )
        if scored_words.grammar.has_probabilities and total < math.log(MAX_DISPLAYED_RATIO):
            heading += f", so it is about {float(f'{math.exp(total):.2g}'):,.12g} times as probable"

        formatted_parts = []
        for part in parts:
            if round(part.amount, SCORE_DECIMALS):
                subject = (better_word, worse_word)[part.subject_index]
                formatted_parts.append((f"{part.amount:+.{SCORE_DECIMALS}f}", f"{subject} {part.predicate}"))
        return WordComparison(heading, formatted_parts)


def format_reason_cost(reason: Reason) -> str:
    """Return text such as "costs 5.70" or "2 times, costs 11.40"."""
    cost = f"costs {reason.cost:.{SCORE_DECIMALS}f}"
    return f"{len(reason.spans)} times, {cost}" if len(reason.spans) > 1 else cost


def _format_repair(repair: str | None, edit_count: int | None) -> str:
    """Return the cell for a repair, which is empty for a well-formed word."""
    return f"{repair} ({format_count(edit_count, 'edit')})" if repair and edit_count else ""


def mark_segments(explanation: WordExplanation, segment_indices: list[int]) -> str:
    """Return the word with brackets around the segments at `segment_indices`."""
    runs = explanation.split_marked_word(segment_indices)
    return " ".join(f"[{text}]" if is_marked else text for text, is_marked in runs)

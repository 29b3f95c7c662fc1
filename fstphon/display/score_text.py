"""Draws the result of `score` for a terminal: `ScoreFormatter`.

It is a table of verdicts, followed by each word's reasons, or for a long list by a key to the constraints.
"""

from collections.abc import Iterator

from fstphon.analysis.scored_words import ScoredWords
from fstphon.core.table import Table
from fstphon.description.overview import NO_BREAK_SPACE
from fstphon.display.score_summary import MAX_EXPLAINED_WORDS, ScoreSummary, format_reason_cost, mark_segments
from fstphon.display.table_layout import INDENT, format_table_lines
from fstphon.display.wrapping import format_paragraph


class ScoreFormatter:
    """Formats the table of `score`, whose first `input_column_count` columns come from the word list."""

    def __init__(self, table: Table, input_column_count: int, scored_words: ScoredWords, width: int) -> None:
        self._summary = ScoreSummary(table, input_column_count, scored_words)
        self._notes = table.notes
        self._scored_words = scored_words
        self._width = width

    def format_text(self) -> str:
        word_count = len(self._scored_words.words)
        is_long = word_count > MAX_EXPLAINED_WORDS
        paragraphs = [list(format_table_lines(self._summary.build_table(is_long), self._width))]
        if is_long:
            constraints = self._summary.list_violated_constraints()
            paragraphs.append([self._format_item(f"{name}: ", sentence) for name, sentence in constraints])
        else:
            paragraphs += [list(self._format_reasons(index)) for index in range(word_count)]
        if word_count == 2:
            paragraphs.append(list(self._format_comparison()))

        legend = " ".join([*self._summary.list_definitions(), "A pipe or a file gets every column."])
        paragraphs.append([format_paragraph(note, self._width) for note in (legend, *self._notes)])
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)

    def _format_reasons(self, word_index: int) -> Iterator[str]:
        explanation = self._scored_words.explain_word(word_index)
        heading = self._summary.get_word_text(word_index)
        parse = mark_segments(explanation, [])
        if parse != heading:
            heading += f" ({parse})"
        heading += " violates:" if explanation.reasons else " violates no constraint."
        yield format_paragraph(heading, self._width)

        for reason in explanation.reasons:
            yield self._format_item(f"{INDENT}{reason.name.capitalize()}: ", reason.sentence)
            location = mark_segments(explanation, reason.segment_indices)
            if not reason.segment_indices:
                location = "the whole word"
            yield self._format_item(INDENT * 3, f"{location}   ({format_reason_cost(reason)})")
        if length_note := self._summary.describe_unseen_length(word_index):
            yield self._format_item(INDENT, length_note)

    def _format_comparison(self) -> Iterator[str]:
        comparison = self._summary.compare_words([self._summary.get_word_text(index) for index in (0, 1)])
        yield format_paragraph(comparison.heading + (":" if comparison.parts else "."), self._width)
        for amount, sentence in comparison.parts:
            yield self._format_item(f"{amount:>8}  ", sentence)

    def _format_item(self, prefix: str, text: str) -> str:
        """Wrap `text` in a column after `prefix`."""
        paragraph = format_paragraph(text, self._width - len(prefix))
        return prefix + paragraph.replace(NO_BREAK_SPACE, " ").replace("\n", "\n" + " " * len(prefix))

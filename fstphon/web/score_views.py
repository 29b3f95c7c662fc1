"""Arranges the result of `score` for the Score page, in the wording of `display.score_summary`.

The entry points are `score_typed_words`, `explain_typed_words` and `summarize_word_list`.
"""

from typing import NamedTuple

import numpy as np

from fstphon.analysis.constraint_types import build_ban_mask
from fstphon.api.score import score_word_list
from fstphon.core.table import Table, Tables
from fstphon.description.sketch import WordPiece
from fstphon.description.word_explanation import WordExplanation
from fstphon.display.score_summary import (
    ILL_FORMED,
    SCORE_DECIMALS,
    WELL_FORMED,
    ScoreSummary,
    WordComparison,
    format_reason_cost,
)
from fstphon.display.score_table import ScoreTable
from fstphon.formats import ScoringReadOptions, read_words
from fstphon.model.grammar import Grammar
from fstphon.phonology import MORPHEME_BOUNDARY
from fstphon.web.commands import build_segmented_sheet
from fstphon.web.typed_words import TypedWord, TypedWordReader
from fstphon.wfst.syllabifier import decode_symbols


class ReasonView(NamedTuple):
    """A constraint that a word violates.

    Attributes:
        name: A name such as "ban 4".
        sentence: The constraint in English.
        label: The constraint in notation.
        pieces: The word with the violating segments marked. It is empty if the whole word is the violation.
        cost: Text such as "costs 5.70".
    """

    name: str
    sentence: str
    label: str
    pieces: list[WordPiece]
    cost: str


class WordCard(NamedTuple):
    """The result for one typed word. All segments are spelled as the page can read them.

    Attributes:
        parse: Its segments and boundaries.
        verdict: `WELL_FORMED`, `ILL_FORMED`, or "" if the grammar has no constraint types.
        is_best: Whether it is the best of the typed words.
        reasons: The constraints that it violates, bans first.
        repair: The nearest well-formed word, or "" if it needs none or none was found.
        edit_count: The number of edits in that repair.
        scores: The text of each score, by column name.
        length_note: A sentence if no training word has its length, and otherwise "".
    """

    parse: str
    verdict: str
    is_best: bool
    reasons: list[ReasonView]
    repair: str
    edit_count: int
    scores: dict[str, str]
    length_note: str


class TypedWordsView(NamedTuple):
    """The cards by `TypedWord.segments`, the comparison of exactly two words, and the scores' definitions."""

    cards: dict[str, WordCard]
    comparison: WordComparison | None
    definitions: list[str]


class WordListView(NamedTuple):
    """The result for a word list.

    Attributes:
        headline: A sentence that counts the verdicts, or "" if there are none.
        tables: The table to display.
        row_words: What a click on each displayed row types. It is "" for a skipped row.
        constraints: The name and the description of each violated constraint.
        definitions: A sentence about each column.
    """

    headline: str
    tables: Tables
    row_words: list[str]
    constraints: list[tuple[str, str]]
    definitions: list[str]


def score_typed_words(
    grammar: Grammar, words: list[TypedWord], include_violations: bool, include_repairs: bool
) -> ScoreTable:
    """Score exactly the segments of `words`, all of which must be readable."""
    rows = [{"word": word.segments, "typed": word.text} for word in words]
    options = ScoringReadOptions(word_column="word", alphabet="ipa")
    word_list = read_words(build_segmented_sheet(Table.from_rows(rows)), grammar.chart, options)
    return score_word_list(grammar, word_list, include_violations, include_repairs)


def explain_typed_words(grammar: Grammar, words: list[TypedWord], reader: TypedWordReader) -> TypedWordsView:
    """Score and explain `words`, all of which must be readable."""
    has_verdicts = build_ban_mask(grammar) is not None
    table = score_typed_words(grammar, words, include_violations=False, include_repairs=has_verdicts)
    summary = ScoreSummary(table, table.input_column_count, table.scored_words)

    is_best = table.scored_words.find_best_words().tolist()
    cards = {
        word.segments: _build_card(table, summary, index, is_best[index], reader)
        for index, word in enumerate(words)
    }
    comparison = summary.compare_words([word.text for word in words]) if len(words) == 2 else None
    return TypedWordsView(cards, comparison, summary.list_definitions())


def _build_card(
    table: ScoreTable, summary: ScoreSummary, word_index: int, is_best: bool, reader: TypedWordReader
) -> WordCard:
    row = table[word_index]
    scored_words = table.scored_words
    explanation = scored_words.explain_word(word_index)

    reasons = []
    for reason in explanation.reasons:
        label = scored_words.grammar.constraints[reason.constraint_index].label
        pieces = _spell_pieces(explanation, reason.segment_indices, reader) if reason.segment_indices else []
        reasons.append(ReasonView(reason.name, reason.sentence, label, pieces, format_reason_cost(reason)))

    scores = {}
    if "percentile" in row:
        scores["percentile"] = f"{row['percentile']:.0f}"
    # Adding 0.0 turns -0.0 into 0.0.
    scores[scored_words.score_name] = f"{row[scored_words.score_name] + 0.0:.{SCORE_DECIMALS}f}"

    verdict = ""
    if "well_formed" in row:
        verdict = WELL_FORMED if row["well_formed"] else ILL_FORMED
    has_repair = verdict == ILL_FORMED and row["repair"]
    (whole_word,) = _spell_pieces(explanation, [], reader)
    return WordCard(
        parse=whole_word.text,
        verdict=verdict,
        is_best=is_best,
        reasons=reasons,
        repair=reader.spell_word(row["repair"]) if has_repair else "",
        edit_count=row["repair_edits"] if has_repair else 0,
        scores=scores,
        length_note=summary.describe_unseen_length(word_index),
    )


def _spell_pieces(
    explanation: WordExplanation, segment_indices: list[int], reader: TypedWordReader
) -> list[WordPiece]:
    pieces = explanation.split_marked_word(segment_indices)
    return [piece._replace(text=reader.spell_word(piece.text)) for piece in pieces]


def summarize_word_list(table: ScoreTable, reader: TypedWordReader, max_rows: int) -> WordListView:
    """Return the view of `table`, of which the page displays the first `max_rows` rows."""
    scored_words = table.scored_words
    summary = ScoreSummary(table, table.input_column_count, scored_words)

    word_indices = np.flatnonzero(scored_words.row_indices < max_rows)
    words = decode_symbols(scored_words.words.select_words(word_indices), scored_words.grammar.symbols)
    row_words = [""] * min(len(table), max_rows)
    for row_index, segments in zip(scored_words.row_indices, words.format_words(MORPHEME_BOUNDARY)):
        row_words[row_index] = reader.spell_word(segments)

    headline = ""
    well_formed = scored_words.scores.well_formed
    if well_formed is not None:
        headline = f"Words that are {WELL_FORMED}: {well_formed.sum():,} of {len(well_formed):,}."
    tables = Tables(scores=summary.build_table(include_reasons=True))
    return WordListView(
        headline, tables, row_words, summary.list_violated_constraints(), summary.list_definitions()
    )

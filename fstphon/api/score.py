"""The `score` command, which returns the rows of a word list or a table of mappings with their scores."""

import os
import re
from collections.abc import Sequence
from functools import partial
from typing import Any
from unicodedata import normalize

import numpy as np

from fstphon.analysis.constraint_types import MISSING_TYPES_HINT, build_ban_mask, log_missing_types
from fstphon.analysis.violation_column import ViolationColumnFormatter
from fstphon.api.support.arguments import add_extra_segments, resolve_count_mode
from fstphon.api.support.command import Command
from fstphon.core.errors import FstphonError, log, require
from fstphon.core.messages import CommandName, Hint, Parameter
from fstphon.core.table import LazyColumn, Table, deduplicate_names, select_cells_by_index
from fstphon.display.score_table import ScoreTable
from fstphon.formats import FilePath, ScoringReadOptions, TableSource, WordList, read_word_lists
from fstphon.formats.grammars.serialization import read_any_grammar
from fstphon.formats.words.reading import SingleWord
from fstphon.formats.words.segmentation import SegmentationResult
from fstphon.formats.words.segmenter import BOUNDARY_MARKS
from fstphon.formats.words.stress import assign_stress
from fstphon.formats.words.type_detection import CellType, detect_cell_type
from fstphon.model.grammar import Grammar
from fstphon.model.mapping_grammar import AnyGrammar, MappingGrammar
from fstphon.model.percentiles import compute_percentiles
from fstphon.phonology import (
    MORPHEME_BOUNDARY,
    SYLLABLE_BOUNDARY,
    Corpus,
    FeatureChart,
    convert_forms_to_corpus,
)
from fstphon.wfst.syllabifier import decode_symbols

# Unspaced ARPABET with a stress digit: BLIH1K.
_ARPABET_WORD_REGEX = re.compile("[A-Z]+[012][A-Z012]*")
# A directory separator within the text, or a file extension.
_PATH_REGEX = re.compile(r".[/\\].|\.[a-z]{1,5}$")


@Command(option_groups=(ScoringReadOptions,))
def score(
    grammar: AnyGrammar | FilePath,
    words: TableSource,
    *,
    violations: bool = False,
    repair: bool = False,
    lexicon: TableSource | None = None,
    counts: str | None = None,
    word_column: str | int | None = ScoringReadOptions.word_column,
    count_column: str | int | None = ScoringReadOptions.count_column,
    skip_unknown: bool = ScoringReadOptions.skip_unknown,
    longest_match: bool = ScoringReadOptions.longest_match,
    alphabet: TableSource | None = ScoringReadOptions.alphabet,
    extra_segments: str | Sequence[str] = ScoringReadOptions.extra_segments,
    features: TableSource | FeatureChart | None = ScoringReadOptions.features,
) -> Table:
    """Say whether each word is well formed, how probable it is, and which constraints it violates.

    In the method `Grammar.score`, a `str` is one word and a `Path` is a file. In the function, a `str` is a
    file, unless there is no such file and it is evidently a transcription, such as `B L IH1 K` or `ˈblɪk`.

    Args:
        words: the word list, whose other columns are kept; or one transcribed word
        violations: add a column for each constraint, with the number of violations
        repair: add the nearest well-formed word, and the number of segments that must be inserted, deleted or
            replaced to reach it
        lexicon: a list of real words; adds each word's length, number of neighbours in that list, and n-gram
            and positional probabilities
        counts: how to count the words of `lexicon`: types (1 each), tokens (by frequency) or log (ln of 1 +
            frequency); by default as in training

    Returns:
        A table with the columns of `words`, or for a plain list the column `word`, followed by these.
        Logarithms are natural.

        - `log_prob`: the log probability of the word, including that of its length.
        - `harmony`: minus the weighted sum of its violations.
        - `log_prob_given_length`: its log probability among strings of the same length.
        - `length_seen`: whether any training word has that length.
        - `background`, `residual`: those terms of its score, if the grammar has them.
        - `reading`: its segments, if any word was converted from another notation or was given stress.
        - `stress`: `as written` or `most probable`, if any word was given stress. A word with no stress marks
          gets the most probable stress pattern among those with the fewest violations of bans.
        - `syllables`: its segments with dots between syllables, if the grammar has syllables.
        - `violated`: the constraints that it violates, with any count other than 1 in parentheses.
        - `well_formed`: whether it violates no ban. This needs a grammar with counts or stated types.
        - `violated_bans`: the bans that it violates, in the format of `violated`.
        - `percentile`: the percentage of the language's words of about that length that score lower.

        `repair` adds these.

        - `repair`: the well-formed word that is the fewest insertions, deletions and substitutions away.
          Among ties it is the one with the highest `log_prob`. A well-formed word is its own repair.
        - `repair_edits`: that number of edits.

        A `lexicon` adds these.

        - `length`: its number of segments.
        - `neighbours`: the number of the lexicon's words that are one edit away.
        - `unigram`, `bigram`, `trigram`: its n-gram log probabilities, with add-one smoothing.
        - `positional_unigram`, `positional_bigram`: Vitevitch & Luce's positional probabilities.

        Under a `MappingGrammar` each row is an input and an output, and the scores are `log_prob_given_input`
        and, if the grammar was also fitted to words, `log_prob_input` and their sum `log_prob`.

    Examples:
        >>> grammar = fstphon.learn("corpora/english_onsets/onsets.txt", quiet=True)
        >>> log_prob = grammar.score("B L")["log_prob"][0]
        >>> scores = fstphon.score(grammar, ["B L", "L B", "S T R"], violations=True)
    """
    reading = ScoringReadOptions.from_arguments(locals())
    grammar = read_any_grammar(grammar)
    if isinstance(grammar, MappingGrammar):
        require(
            lexicon is None and reading.features is None and not reading.extra_segment_list,
            Parameter("lexicon") + " and new segments are for words, and this is a grammar of alternations",
        )
        require(not repair, Parameter("repair") + " is for words, and this is a grammar of alternations")
        return _score_mappings(grammar, words, violations, reading)

    grammar = add_extra_segments(grammar, reading)
    if type(words) is str and _is_single_word(words, grammar.chart):
        words = SingleWord(words)
    word_list, lexicon_list = read_word_lists([words, lexicon], grammar.chart, reading)
    if word_list is None:
        raise FstphonError("give the words to score", parameter="words")
    word_list = assign_stress(word_list, grammar)
    return score_word_list(grammar, word_list, violations, repair, lexicon_list, counts)


def _is_single_word(text: str, chart: FeatureChart) -> bool:
    """Return whether `text` is evidently a transcription, and names no file."""
    tokens = normalize("NFC", text).split()
    segments = [token for token in tokens if token not in BOUNDARY_MARKS]
    is_spaced_word = len(segments) > 1 and chart.segment_index.keys() >= set(segments)
    is_transcription = detect_cell_type(text, ()) >= CellType.PHONETIC or _ARPABET_WORD_REGEX.fullmatch(text)
    is_word = is_spaced_word or (is_transcription and not _PATH_REGEX.search(text))
    return bool(is_word) and not os.path.exists(text)


def score_word_list(
    grammar: Grammar,
    word_list: WordList,
    include_violations: bool,
    include_repairs: bool,
    lexicon_list: WordList | None = None,
    counts: str | None = None,
) -> ScoreTable:
    """Return the table of `score` for words that are already read, and add no stress to them."""
    corpus = word_list.to_corpus(grammar.chart)
    keep_mask = word_list.compute_keep_mask(grammar.chart)
    _log_missing_columns(grammar)

    encoded_words = grammar.encode_words(corpus)
    ban_mask = build_ban_mask(grammar)
    word_scores = grammar.score_words(encoded_words, ban_mask)
    all_scores = word_scores._asdict()
    well_formed = all_scores.pop("well_formed")
    scores = {name: values for name, values in all_scores.items() if values is not None}
    if lexicon_list is not None:
        from fstphon.experiments.covariates import Lexicon

        lexicon_corpus = lexicon_list.build_training_corpus(
            grammar.chart, resolve_count_mode([grammar], counts)
        )
        scores |= Lexicon(lexicon_corpus).compute_covariates(corpus)

    columns: dict[str, Any] = {name: _fill_skipped_rows(values, keep_mask) for name, values in scores.items()}
    columns |= _build_reading_columns(word_list.get_segmentation(grammar.chart))
    if grammar.symbols.syllable_rule:
        format_batch = partial(_format_syllabified_words, grammar, encoded_words, _index_words(keep_mask))
        columns["syllables"] = LazyColumn(len(keep_mask), format_batch)
    formatter = ViolationColumnFormatter(grammar, encoded_words, keep_mask)
    columns["violated"] = LazyColumn(len(keep_mask), formatter.format_violations)
    if ban_mask is not None:
        columns["well_formed"] = _fill_skipped_rows(well_formed, keep_mask)
        columns["violated_bans"] = LazyColumn(len(keep_mask), partial(formatter.format_bans, ban_mask))
    if grammar.score_quantiles:
        percentiles = compute_percentiles(
            grammar.score_quantiles, corpus.lengths, scores["log_prob_given_length"]
        )
        columns["percentile"] = _fill_skipped_rows(percentiles, keep_mask)
    if include_repairs:
        columns |= _build_repair_columns(grammar, encoded_words, ban_mask, well_formed, keep_mask)

    if include_violations:
        violation_counts = grammar.count_violations(encoded_words).T  # [constraint, word]
        if violation_counts.dtype != float:
            # A narrower integer type could overflow in the user's arithmetic.
            violation_counts = violation_counts.astype(np.int32)
        labels = deduplicate_names(constraint.label for constraint in grammar.constraints)
        for label, values in zip(labels, violation_counts):
            columns[label] = _fill_skipped_rows(values, keep_mask)

    table = word_list.build_result_table(columns)
    input_column_count = len(table.columns) - len(columns)
    if ban_mask is not None:
        table.display_table = _build_display_table(table, input_column_count)
    return ScoreTable(table, input_column_count, grammar, encoded_words, word_scores, keep_mask)


def _build_reading_columns(segmentation: SegmentationResult) -> dict[str, Any]:
    """Return the columns `reading` and `stress`, each only if some word needs it."""
    columns: dict[str, Any] = {}
    word_index_by_row = _index_words(segmentation.keep_mask)
    if segmentation.stress_assigned_rows or segmentation.keep_mask[segmentation.converted_rows].any():
        readings = segmentation.corpus.format_words(MORPHEME_BOUNDARY)
        columns["reading"] = select_cells_by_index(readings, word_index_by_row)
    if segmentation.stress_assigned_rows:
        label_indices = np.minimum(word_index_by_row, 0)
        label_indices[segmentation.stress_assigned_rows] = 1
        columns["stress"] = select_cells_by_index(["as written", "most probable"], label_indices)
    return columns


def _log_missing_columns(grammar: Grammar) -> None:
    """Log which columns the grammar's file cannot give, and how to get them."""
    if not grammar.lengths:
        hint = Hint("Use " + CommandName("import", Parameter("corpus")) + " for more.")
        log.info("This grammar has no word lengths, so it gives no probabilities." + hint)
    elif not grammar.score_quantiles:
        hint = Hint("Running ", CommandName(grammar.training.command), " again adds them.")
        log.info("This grammar does not record how real words score, so it gives no percentiles." + hint)
    log_missing_types(grammar)


def _build_repair_columns(
    grammar: Grammar,
    encoded_words: Corpus,
    ban_mask: np.ndarray | None,
    well_formed: np.ndarray,
    keep_mask: np.ndarray,
) -> dict[str, Any]:
    from fstphon.alternations.repair import find_repairs  # Loads scipy.

    if ban_mask is None:
        message = Parameter("repair") + " needs bans, and this grammar has no constraint types"
        raise FstphonError(message, hint=MISSING_TYPES_HINT)
    repairs = find_repairs(grammar, encoded_words, ban_mask, well_formed)
    word_index_by_row = _index_words(keep_mask)
    return {
        "repair": select_cells_by_index([repair.text for repair in repairs], word_index_by_row),
        "repair_edits": select_cells_by_index([repair.edit_count for repair in repairs], word_index_by_row),
    }


def _index_words(keep_mask: np.ndarray) -> np.ndarray:
    """Return the index of each row's word, or -1 for a skipped row."""
    return np.where(keep_mask, keep_mask.cumsum() - 1, -1)


def _build_display_table(table: Table, input_column_count: int) -> Table:
    """Return `table` with `well_formed` as the first result, and the violations as detail columns."""
    names = list(table.columns)
    names.remove("well_formed")
    names.insert(input_column_count, "well_formed")
    names.remove("violated_bans")
    names.insert(names.index("violated"), "violated_bans")
    return Table({name: table.columns[name] for name in names}, detail_columns=("violated_bans", "violated"))


def _format_syllabified_words(
    grammar: Grammar, encoded_words: Corpus, word_index_by_row: np.ndarray, rows: range
) -> list[str]:
    """Return the word in each of `rows` with its boundaries, or "" for a skipped row, whose index is -1."""
    word_indices = word_index_by_row[rows]
    batch = decode_symbols(encoded_words.select_words(word_indices[word_indices >= 0]), grammar.symbols)
    texts = iter(batch.format_words(SYLLABLE_BOUNDARY | MORPHEME_BOUNDARY))
    return [next(texts) if index >= 0 else "" for index in word_indices.tolist()]


def _score_mappings(
    grammar: MappingGrammar, source: TableSource, include_violations: bool, reading: ScoringReadOptions
) -> Table:
    from fstphon.alternations.predictions import MappingPredictor
    from fstphon.formats.mappings import read_mappings

    mapping_list = read_mappings(source, grammar.chart, reading)
    mappings = mapping_list.mappings
    predictor = MappingPredictor(grammar)
    log_prob_given_input = predictor.compute_log_probabilities(mappings)

    impossible_indices = np.flatnonzero(log_prob_given_input == -np.inf).tolist()
    if impossible_indices:
        locations = mapping_list.row_locations
        impossible_mappings = [mappings[i] for i in impossible_indices]
        impossible_locations = [locations[i] for i in impossible_indices]
        log.warning(predictor.describe_impossible_mappings(impossible_mappings, impossible_locations))

    scores = {"log_prob_given_input": log_prob_given_input}
    if grammar.lengths:
        # P(input, output) = P(input) P(output | input): equation 17 of Wilson & Obdeyn 2009.
        inputs = convert_forms_to_corpus((mapping.input for mapping in mappings), grammar.chart)
        scores["log_prob_input"] = grammar.words.score_words(inputs).log_prob
        scores["log_prob"] = scores["log_prob_input"] + log_prob_given_input
    if include_violations:
        labels = deduplicate_names(constraint.label for constraint in grammar.constraints)
        scores.update(zip(labels, predictor.count_violations(mappings).T))

    word_list = mapping_list.word_list
    columns = {name: _fill_skipped_rows(values, mapping_list.keep_mask) for name, values in scores.items()}
    text_columns = [word_list.find_column_name("input"), word_list.find_column_name("output")]
    return word_list.build_result_table(columns, text_columns=text_columns)


def _fill_skipped_rows(values: np.ndarray, keep_mask: np.ndarray) -> np.ndarray:
    """Expand `values` to one for each row, with NaN (or None, if not numeric) where `keep_mask` is false."""
    if len(values) == len(keep_mask):
        return values
    missing_value = np.nan if values.dtype.kind in "fi" else None
    column = np.full(len(keep_mask), missing_value)
    column[keep_mask] = values
    return column

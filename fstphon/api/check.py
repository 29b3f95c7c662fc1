"""The `check` command, which returns a table of `Diagnostic` rows, the most severe first."""

from collections.abc import Iterator, Sequence

import numpy as np

from fstphon.analysis.diagnostics import Diagnostic, diagnose_corpus, diagnose_search
from fstphon.api.support.command import Command
from fstphon.api.support.search_settings import build_search_settings
from fstphon.core import limits
from fstphon.core.errors import FstphonError
from fstphon.core.messages import Parameter
from fstphon.core.table import Table
from fstphon.formats import CorpusReadOptions, TableSource, WordList, read_corpus
from fstphon.formats.words.word_list import NON_SPEECH_LABELS
from fstphon.model.settings import Settings
from fstphon.phonology import FeatureChart

MAX_REPORTED_LINES = 10
LEVELS_BY_SEVERITY = ("error", "warning", "note")


def _get_exit_status(diagnostics: Table) -> int:
    return 2 if "error" in diagnostics["level"] else 0


@Command(option_groups=(CorpusReadOptions,), repeatable_options=("tier",), get_exit_status=_get_exit_status)
def check(
    corpus: TableSource,
    features: TableSource | FeatureChart | None = None,
    *,
    max_length: int = Settings.max_length,
    max_features: int | None = Settings.max_features,
    complements: bool = Settings.complements,
    tier: str | Sequence[str] = (),
    word_column: str | int | None = CorpusReadOptions.word_column,
    count_column: str | int | None = CorpusReadOptions.count_column,
    skip_unknown: bool = CorpusReadOptions.skip_unknown,
    longest_match: bool = CorpusReadOptions.longest_match,
    alphabet: TableSource | None = CorpusReadOptions.alphabet,
    extra_segments: str | Sequence[str] = CorpusReadOptions.extra_segments,
    min_segment_count: int = CorpusReadOptions.min_segment_count,
) -> Table:
    """List the problems in a corpus and its chart. You must fix any errors before you can learn from it.

    Args:
        max_length: for estimating the size of the search, the maximum number of positions in a constraint,
            including boundaries
        max_features: for that estimate, the maximum number of feature values in one position
        complements: for that estimate, let one position be a complement class, such as [^+nasal]

    Returns:
        A table with a row for each finding, the most severe first.

        - `level`: "error", "warning" or "note".
        - `subject`: what was checked, such as "unknown segment".
        - `detail`: what was found, and where.
    """
    reading = CorpusReadOptions.from_arguments(locals())

    word_list, chart = read_corpus(corpus, features, reading)
    diagnostics = list(_diagnose_word_list(word_list, chart, reading.skip_unknown))

    try:
        settings = Settings(max_length=max_length, max_features=max_features, complements=complements)
        settings = build_search_settings(settings, chart, tier)
    except FstphonError as error:
        diagnostics.append(Diagnostic("error", "options", error.message))
        settings = Settings()
    diagnostics += diagnose_search(word_list.get_segmentation(chart).corpus, settings)

    diagnostics.sort(key=lambda diagnostic: LEVELS_BY_SEVERITY.index(diagnostic.level))
    table = Table.from_tuples(diagnostics, Diagnostic._fields)
    table.message_columns = ["detail"]
    return table


def _diagnose_word_list(word_list: WordList, chart: FeatureChart, skip_unknown: bool) -> Iterator[Diagnostic]:
    segmentation = word_list.get_segmentation(chart)
    if segmentation.ambiguity_errors:
        location = _format_line_numbers(word_list, list(segmentation.ambiguity_errors))
        first_message = next(iter(segmentation.ambiguity_errors.values()))
        yield Diagnostic("error", "ambiguous word", f"{location}: " + first_message)

    for subject, validate in (("counts", word_list.get_counts), ("labels", word_list.validate_labels)):
        try:
            validate()
        except FstphonError as error:
            yield Diagnostic("error", subject, error.message)
            break  # The labels are checked against the counts.

    yield from _diagnose_unknown_segments(word_list, chart, skip_unknown)

    max_length = limits.MAX_TRAINING_WORD_LENGTH
    valid_rows = np.flatnonzero(segmentation.keep_mask)
    long_word_rows = valid_rows[segmentation.corpus.lengths > max_length].tolist()
    if long_word_rows:
        location = _format_line_numbers(word_list, long_word_rows)
        yield Diagnostic("error", "long word", f"{location}: more than {max_length} segments")

    yield from diagnose_corpus(segmentation.corpus, [word.split() for word in segmentation.invalid_words])


def _diagnose_unknown_segments(
    word_list: WordList, chart: FeatureChart, skip_unknown: bool
) -> Iterator[Diagnostic]:
    segmentation = word_list.get_segmentation(chart)
    affected_rows: set[int] = set()
    for segment, rows in segmentation.unknown_segment_rows.items():
        affected_rows.update(rows)
        level = "warning" if skip_unknown or segment in NON_SPEECH_LABELS else "error"
        subject = "unknown segment" if segment else "no word"
        detail = word_list.describe_unknown_segment(segment, chart, prefix="")
        yield Diagnostic(level, subject, f"{_format_line_numbers(word_list, rows)}: " + detail)

    if affected_rows:
        row_count = len(segmentation.keep_mask)
        detail = Parameter("skip_unknown", True) + f" skips {len(affected_rows):,} of {row_count:,} rows"
        yield Diagnostic("note", "unknown words", detail)
    if skip_unknown and not segmentation.keep_mask.any():
        yield Diagnostic("error", "no words", f"{word_list.sheet.name}: no word can be read under this chart")


def _format_line_numbers(word_list: WordList, rows: Sequence[int]) -> str:
    """Return the location of `rows` in their file, such as "words.txt, lines 3, 8"."""
    line_numbers = list(dict.fromkeys(word_list.sheet.line_numbers[rows].tolist()))
    return f"{word_list.sheet.name}, {word_list.sheet.format_lines(line_numbers, MAX_REPORTED_LINES)}"

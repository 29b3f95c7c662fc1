"""Computes the results that a resource's page shows. The entry point is `get_preview`.

templates/preview.html renders a `Preview` as fragments of HTML, which static/preview.js inserts in the page.
"""

import logging
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from fstphon.api.check import check
from fstphon.api.learn import validate_run_options
from fstphon.api.load import load
from fstphon.api.support.search_settings import build_search_settings
from fstphon.core.errors import FstphonError, log, require
from fstphon.core.messages import Parameter, join_messages
from fstphon.core.table import Row, Table, Tables
from fstphon.display.score_summary import MAX_EXPLAINED_WORDS
from fstphon.display.score_table import ScoreTable
from fstphon.formats import CorpusReadOptions, WordList, read_corpus, read_sheet
from fstphon.formats.charts import build_chart_table, read_chart
from fstphon.formats.grammars.constraints import read_constraint_list
from fstphon.learning.preprocessing import build_symbol_table
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.model.settings import Settings
from fstphon.phonology import MORPHEME_BOUNDARY, FeatureChart
from fstphon.web.answers import describe_evaluation, extract_comparison_answer
from fstphon.web.commands import (
    CORPUS_GROUPS,
    PLOT_FILE_NAME,
    SEGMENTED_SHEET_NAME,
    build_arguments,
    build_option_group,
    load_page_grammar,
    parse_options,
    read_words_and_chart,
    run_page_command,
)
from fstphon.web.error_messages import render_for_page
from fstphon.web.log_capture import capture_log
from fstphon.web.nonce_words import draw_nonce_words
from fstphon.web.score_views import (
    TypedWordsView,
    WordListView,
    explain_typed_words,
    score_typed_words,
    summarize_word_list,
)
from fstphon.web.storage import Resource
from fstphon.web.typed_words import TypedWord
from fstphon.wfst.symbol_table import SymbolTable

MAX_PREVIEW_WORDS = 200
MAX_TABLE_ROWS = 1000
MAX_VIOLATOR_EXAMPLES = 12


class Violators(NamedTuple):
    """The number of words that violate a constraint, and an evenly spaced sample of them."""

    word_count: int
    examples: list[str]


@dataclass
class Preview:
    """The results for one page.

    Each kind of page sets only some attributes. They are set step by step, so that if a step fails, the page
    still shows the results of the earlier steps.

    Attributes:
        error: The error that interrupted the computation.
        messages: The log level of each distinct message that a terminal would have printed during it.
        word_list: The words of a word list's page.
        segmented_words: The segments of the first readable words, by row of `word_list`.
        unreadable_line_numbers: The lines of the rows of `word_list` that cannot be read.
        counts: The count of each row of `word_list`.
        diagnostics: The rows of `fstphon.check`.
        chart: The feature chart in use.
        grammar: The valid constraints of a constraint list, or the grammar of the page of nonce words.
        violators: The violators of each constraint of `grammar`.
        keys: The text of each key on the Score page.
        typed_words: The words typed there.
        typed_words_view: The results for the first of those words.
        word_list_view: The results for that page's word list, or for many typed words.
        answer: The sentences with which Ratings or Compare opens.
        tables: The result tables, which can be downloaded.
        plot_svg: The plot of `fstphon.evaluate`.
        report_html: The body of a grammar's report.
    """

    error: FstphonError | None = None
    messages: dict[str, int] = field(default_factory=dict)
    word_list: WordList | None = None
    segmented_words: dict[int, str] = field(default_factory=dict)
    unreadable_line_numbers: list[int] = field(default_factory=list)
    counts: np.ndarray | None = None
    diagnostics: list[Row] = field(default_factory=list)
    chart: FeatureChart | None = None
    grammar: AnyGrammar | None = None
    violators: list[Violators] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    typed_words: list[TypedWord] = field(default_factory=list)
    typed_words_view: TypedWordsView | None = None
    word_list_view: WordListView | None = None
    answer: list[str] = field(default_factory=list)
    tables: Tables = field(default_factory=Tables)
    plot_svg: str = ""
    report_html: str = ""


class _CacheEntry(NamedTuple):
    digest: str
    reference_names: list[str]  # Results mention these names, but the digest does not cover them.
    preview: Preview


# Some previews are slow, so the latest successful one of each resource is cached, by resource ID.
_cache: dict[str, _CacheEntry] = {}


def get_preview(resource: Resource) -> Preview:
    """Return the preview of `resource` in its current state, from the cache if possible."""
    digest = resource.digest
    reference_names = [str(target) for target in resource.references.values()]
    entry = _cache.get(resource.id)
    if entry and entry.digest == digest and entry.reference_names == reference_names:
        return entry.preview

    preview = _compute_preview(resource)
    # If the digest has changed, the resource was edited during the computation.
    if preview.error is None and resource.digest == digest:
        _cache[resource.id] = _CacheEntry(digest, reference_names, preview)
    return preview


def _compute_preview(resource: Resource) -> Preview:
    preview = Preview()
    with capture_log(resource.id) as level_by_message:
        try:
            log.debug("Reading the files")
            if resource.kind in _PREVIEW_FUNCTIONS:
                _PREVIEW_FUNCTIONS[resource.kind](resource, preview)
        except FstphonError as error:
            preview.error = error.with_traceback(None)  # The traceback would keep large arrays alive.
    preview.tables.render_messages(partial(render_for_page, page=resource))
    for message, level in level_by_message.items():
        # How the app's own table was read says nothing about the user's input.
        if level > logging.INFO or not message.startswith(SEGMENTED_SHEET_NAME):
            preview.messages[message] = level
    return preview


def _preview_chart(resource: Resource, preview: Preview) -> None:
    preview.chart = read_chart(resource)


def _preview_word_list(resource: Resource, preview: Preview) -> None:
    corpus_options = parse_options(resource, *CORPUS_GROUPS)
    read_options = build_option_group(CorpusReadOptions, corpus_options)
    word_list, chart = read_corpus(resource, corpus_options.get("features"), read_options)

    segmentation = word_list.get_segmentation(chart)
    word_count = min(len(segmentation.corpus), MAX_PREVIEW_WORDS)
    first_words = segmentation.corpus.select_words(np.arange(word_count)).format_words(MORPHEME_BOUNDARY)
    readable_rows = np.flatnonzero(segmentation.keep_mask).tolist()
    preview.word_list = word_list
    preview.segmented_words = dict(zip(readable_rows, first_words))
    preview.unreadable_line_numbers = word_list.sheet.line_numbers[~segmentation.keep_mask].tolist()

    log.debug("Checking the words")
    diagnostics = check(resource, **corpus_options)
    diagnostics.render_messages(partial(render_for_page, page=resource))
    preview.diagnostics = list(diagnostics)
    preview.chart = chart
    preview.counts = word_list.get_counts()

    # These calls only validate the settings and words, so that errors appear before a run is started.
    options = parse_options(resource)
    validate_run_options(options.get("threads"), options.get("stability"))
    build_search_settings(build_option_group(Settings, options), chart, options.get("tier", ()))
    word_list.build_training_corpus(chart, options.get("counts"), "morphemes" in options)


def _preview_constraint_list(resource: Resource, preview: Preview) -> None:
    arguments = build_arguments(resource)
    word_list, chart = read_words_and_chart(arguments)
    preview.chart = chart

    entries, error_messages = _parse_constraint_lines(resource, chart)
    constraints = [entry.constraint for entry in entries]
    grammar = Grammar(SymbolTable.from_constraints(constraints, chart), entries)
    if word_list and entries:
        log.debug("Finding the words that violate each constraint")
        settings = Settings(syllables=False, morphemes=grammar.symbols.has_morphemes)
        corpus = word_list.build_training_corpus(chart, "types", settings.morphemes)
        grammar = Grammar(build_symbol_table(corpus, settings, constraints), entries)
        for violations in grammar.count_violations(corpus).T:
            word_indices = np.flatnonzero(violations)
            stride = len(word_indices) // MAX_VIOLATOR_EXAMPLES + 1
            examples = corpus.select_words(word_indices[::stride]).format_words(MORPHEME_BOUNDARY)
            preview.violators.append(Violators(len(word_indices), examples))
    preview.grammar = grammar

    require(not error_messages, join_messages("\n", error_messages))
    build_option_group(Settings, arguments)  # This validates the settings before a run is started.


def _parse_constraint_lines(
    resource: Resource, chart: FeatureChart
) -> tuple[tuple[WeightedConstraint, ...], list[str]]:
    """Return the constraints of the valid lines, and an error message for each other line.

    Each line is parsed separately, so that an incomplete line does not hide the results of the others.
    """
    sheet = read_sheet(resource, "", skip_comments=True)
    header_row = sheet.find_header_row("constraint")
    first_row = 0 if header_row is None else header_row + 1

    entries: list[WeightedConstraint] = []
    error_messages: list[str] = []
    for row in range(first_row, len(sheet)):
        keep_mask = np.array([i in (row, header_row) for i in range(len(sheet))])
        try:
            entries += read_constraint_list(sheet.select_rows(keep_mask), chart).entries
        except FstphonError as error:
            error_messages.append(error.message)
    return tuple(entries), error_messages


def _preview_grammar(resource: Resource, preview: Preview) -> None:
    preview.tables = Tables(
        constraints=run_page_command(resource, "show"),
        chart=build_chart_table(load(resource).chart),
    )
    report = run_page_command(resource, "report")
    preview.report_html = report.partition("<main>")[2].rpartition("</main>")[0]


def _preview_scores(resource: Resource, preview: Preview) -> None:
    grammar, reader = load_page_grammar(resource)
    preview.keys = [reader.spell_word(segment) for segment in grammar.chart.segments]
    options = parse_options(resource)
    preview.typed_words = reader.read_lines(options.get("typed", []))

    table: Table | None = None
    readable_words = [word for word in preview.typed_words if word.segments]
    if readable_words:
        if not isinstance(grammar, Grammar):
            message = "A grammar of alternations scores inputs with their outputs"
            hint = "Erase the typed words, and upload a table of those as " + Parameter("words") + "."
            raise FstphonError(message, parameter="typed", hint=hint)
        log.debug("Explaining the words")
        preview.typed_words_view = explain_typed_words(grammar, readable_words[:MAX_PREVIEW_WORDS], reader)
        if "words" not in options:
            table = score_typed_words(grammar, readable_words, "violations" in options, "repair" in options)
    if "words" in options:
        table = run_page_command(resource, "score")

    if table is not None:
        preview.tables = Tables(scores=table)
    # A few typed words need no table besides their cards, unless the user asks for more columns.
    requests_table = not options.keys().isdisjoint(["words", "violations", "repair"])
    if isinstance(table, ScoreTable) and (requests_table or len(table) > MAX_EXPLAINED_WORDS):
        preview.word_list_view = summarize_word_list(table, reader, MAX_TABLE_ROWS)


def _preview_nonce_words(resource: Resource, preview: Preview) -> None:
    preview.grammar, _ = load_page_grammar(resource)
    preview.tables = Tables(nonce_words=draw_nonce_words(resource))


def _preview_evaluation(resource: Resource, preview: Preview) -> None:
    tables = run_page_command(resource, "evaluate")
    tables["models"].display_table = None  # A page has room for the columns that a terminal omits.
    preview.tables = tables
    preview.answer = describe_evaluation(tables, resource.field_values.get("score", "log_prob"))
    if "items" in tables or "groups" in tables:
        preview.plot_svg = resource.read_file(PLOT_FILE_NAME).decode()


def _preview_comparison(resource: Resource, preview: Preview) -> None:
    preview.tables = run_page_command(resource, "compare")
    preview.answer = extract_comparison_answer(preview.tables)


_PREVIEW_FUNCTIONS = {
    "words": _preview_word_list,
    "chart": _preview_chart,
    "constraints": _preview_constraint_list,
    "grammar": _preview_grammar,
    "score": _preview_scores,
    "sample": _preview_nonce_words,
    "evaluate": _preview_evaluation,
    "compare": _preview_comparison,
}

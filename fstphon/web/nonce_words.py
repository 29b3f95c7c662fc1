"""Runs `sample` for the page of nonce words, without any real word. The entry point is `draw_nonce_words`."""

from typing import Any

from fstphon.api.load import load
from fstphon.api.sample import sample
from fstphon.core.errors import log
from fstphon.core.messages import Parameter
from fstphon.core.table import Table
from fstphon.formats import ReadOptions, WordList, read_words
from fstphon.phonology import MORPHEME_BOUNDARY, FeatureChart
from fstphon.phonology.transliteration import convert_from_ipa
from fstphon.web.commands import (
    build_arguments,
    build_option_group,
    build_segmented_sheet,
    parse_options,
    resolve_grammar,
)
from fstphon.web.storage import Resource


def draw_nonce_words(page: Resource) -> Table:
    """Draw distinct words that are neither among the grammar's training words nor in the page's lexicon.

    The two lists may be written differently, so each is read under its own options and passed as segments.
    """
    options = parse_options(page)
    grammar_resource = options.pop("grammar")
    grammar = load(resolve_grammar(grammar_resource))
    chart = grammar.chart

    # The last list is the lexicon in which neighbours are counted.
    tables = []
    training_words = _read_training_words(grammar_resource, chart)
    if training_words:
        tables.append(_build_segment_table(training_words, chart))

    read_options = ReadOptions()
    if "lexicon" in options:
        read_options = build_option_group(ReadOptions, build_arguments(page))
        lexicon = read_words(options["lexicon"], chart, read_options)
        tables.append(_build_segment_table(lexicon.select_valid_rows(chart), chart))

    if tables:
        excluded_words = [word for table in tables for word in table.columns["word"]]
        options["exclude"] = build_segmented_sheet(Table({"word": excluded_words}))
        options["lexicon"] = build_segmented_sheet(tables[-1])
        options["word_column"] = "word"
    else:
        log.warning(
            "This grammar came without its words, so some of these may be real. Choose them as "
            + Parameter("lexicon")
            + "."
        )

    log.debug(page.form.activity)
    result = sample(grammar, unique=True, alphabet="ipa", **options)
    result.columns["word"] = convert_from_ipa(result.columns["word"], read_options.resolve_alphabet(chart))
    return result


def _read_training_words(grammar: Resource, chart: FeatureChart) -> WordList | None:
    """Return a grammar's private copy of its words or a constraint list's word list, or None if absent."""
    source = grammar.source or grammar
    if source.word_list is None:
        return None
    read_options = build_option_group(ReadOptions, build_arguments(source))
    return read_words(source.word_list, chart, read_options)


def _build_segment_table(word_list: WordList, chart: FeatureChart) -> Table:
    """Return the segments and any counts of the words that `chart` can spell. No other can be drawn."""
    segmentation = word_list.get_segmentation(chart)
    columns: dict[str, Any] = {"word": segmentation.corpus.format_words(MORPHEME_BOUNDARY)}
    if word_list.count_column is not None:
        columns["count"] = word_list.get_counts()[segmentation.keep_mask]
    return Table(columns)

"""The `pairs` command, which tabulates the bigrams of a tier by segment or by class."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fstphon.analysis.pairs import build_pair_table, order_segments_by_class
from fstphon.api.support.arguments import resolve_count_mode
from fstphon.api.support.command import Command
from fstphon.api.support.plot_target import check_plot_target
from fstphon.constraints.notation import parse_segment_class
from fstphon.core.errors import require
from fstphon.core.messages import Parameter
from fstphon.core.table import Table
from fstphon.formats import CorpusReadOptions, FilePath, TableSource, read_corpus
from fstphon.formats.grammars.serialization import read_grammar
from fstphon.model.grammar import Grammar
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.phonology import Corpus
from fstphon.phonology.chart import FeatureChart, get_bit_indices

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# One item of the option `classes`: [features], {segments} or a single segment.
_CLASS_PATTERN = r"\[.*?\]|\{.*?\}|[^\s,]+"


@Command(option_groups=(CorpusReadOptions,))
def pairs(
    corpus: TableSource,
    features: TableSource | FeatureChart | None = None,
    *,
    tier: str = "",
    classes: str | Sequence[str] = "",
    grammar: AnyGrammar | FilePath | None = None,
    plot: "FilePath | Axes | None" = None,
    counts: str | None = None,
    word_column: str | int | None = CorpusReadOptions.word_column,
    count_column: str | int | None = CorpusReadOptions.count_column,
    skip_unknown: bool = CorpusReadOptions.skip_unknown,
    longest_match: bool = CorpusReadOptions.longest_match,
    alphabet: TableSource | None = CorpusReadOptions.alphabet,
    extra_segments: str | Sequence[str] = CorpusReadOptions.extra_segments,
    min_segment_count: int = CorpusReadOptions.min_segment_count,
) -> Table:
    """Count how often each segment follows each other one on a tier, and compare the counts with chance.

    Args:
        tier: the segments to count, such as '[+syllabic]' or '{a e i}'; others are skipped; by default all
            segments
        classes: the rows and columns, in order, such as '[+back] [-back]' or 'i e {a o}'; by default each
            segment
        grammar: a grammar whose chart to use, and whose predicted counts to add
        plot: a .png, .pdf or .svg file for a heat map; in Python, also a matplotlib Axes

    Returns:
        A table with a row for each ordered pair of segments or classes. Its columns are:

        - `first`, `second`: the pair.
        - `observed`: its count in the corpus.
        - `expected`: the total of `first` times the total of `second`, over the total of all pairs.
        - `oe`: `observed` / `expected`.
        - `predicted`, `predicted_oe`: with `grammar`, the count that it predicts, and that count divided by
          `expected`.
    """
    reading = CorpusReadOptions.from_arguments(locals())

    check_plot_target(plot)
    if grammar is not None:
        grammar = read_grammar(grammar)
        if features is None:
            features = grammar.chart
    word_list, chart = read_corpus(corpus, features, reading)
    if grammar is not None:
        require(
            chart == grammar.chart, "the grammar has another chart", hint="leave out " + Parameter("features")
        )
    count_mode = resolve_count_mode([] if grammar is None else [grammar], counts)
    words = word_list.build_training_corpus(chart, count_mode)

    tier_mask = chart.all_segments_mask if tier in ("", "default") else _parse_class_mask(tier, chart)
    bigram_counts = _count_bigrams(words, tier_mask, grammar)

    labels = re.findall(_CLASS_PATTERN, classes) if isinstance(classes, str) else list(classes)
    if not labels:
        labels = _order_segments(chart, tier_mask, bigram_counts)
    class_masks = {label: _parse_class_mask(label, chart) for label in labels}
    # [class, segment of the tier]
    membership = chart.unpack_masks(list(class_masks.values()))[:, get_bit_indices(tier_mask)]
    table = build_pair_table(list(class_masks), bigram_counts, membership)
    if plot is not None:
        from fstphon.display.plots import plot_pairs

        plot_pairs(table, plot)
    return table


def _parse_class_mask(text: str, chart: FeatureChart) -> int:
    """Return the bit mask of the segments in a class, which may be a single segment."""
    if text in chart.segment_index:
        return chart.segment_masks[text]
    segment_class = parse_segment_class(text, chart)
    require(not segment_class.needs_syllables(chart), f"{text}: pairs are counted without syllables")
    return segment_class.get_member_mask(chart)


def _count_bigrams(words: Corpus, tier_mask: int, grammar: Grammar | None) -> np.ndarray:
    """Return counts [source, first, second]: the observed ones, and then any that `grammar` predicts."""
    # The last row and column of a bigram table are for the word boundary.
    observed = words.count_ngrams(tier_mask, 2)[:-1, :-1]
    require(observed.any(), "no word has two segments of this tier")
    if grammar is None:
        return observed[np.newaxis]

    from fstphon.shortest_distance.expected_ngrams import compute_expected_bigrams
    from fstphon.shortest_distance.forward_backward import ForwardPass, PackedAutomaton

    forward_pass = ForwardPass(PackedAutomaton.from_weighted(grammar.weighted_automaton), words.length_counts)
    predicted = compute_expected_bigrams(forward_pass, grammar.symbols, tier_mask)[:-1, :-1]
    return np.array([observed, predicted])


def _order_segments(chart: FeatureChart, tier_mask: int, bigram_counts: np.ndarray) -> list[str]:
    """Return the tier's segments in the order of the user's chart, or by class if the chart is generated."""
    segments = chart.decode_mask(tier_mask)
    if not chart.is_generated:
        return list(segments)
    segment_table = build_pair_table(segments, bigram_counts)
    return [segment for segment, _ in order_segments_by_class(chart, segments, segment_table)]

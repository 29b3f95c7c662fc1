"""Check a corpus, its chart and the settings for problems before learning.

`diagnose_corpus` describes the words, and `diagnose_search` the chart and the candidate constraints.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fstphon.analysis.syllable_agreement import compare_marked_boundaries
from fstphon.core.errors import FstphonError, LimitError
from fstphon.core.messages import Hint, Parameter
from fstphon.learning.candidates.space import build_candidate_spaces
from fstphon.learning.methods import load_method
from fstphon.learning.preprocessing import build_symbol_table
from fstphon.model.settings import Settings
from fstphon.phonology import Corpus, FeatureChart
from fstphon.phonology.natural_classes import enumerate_natural_classes
from fstphon.phonology.syllable_evidence import has_syllable_boundaries
from fstphon.wfst.symbol_table import SymbolTable

# A segment with fewer occurrences than this is reported as rare.
RARE_SEGMENT_THRESHOLD = 10
# In a corpus with fewer words than this, most segments are rare, so none is reported.
MIN_WORDS_FOR_RARE_SEGMENTS = 10 * RARE_SEGMENT_THRESHOLD
REPEATED_WORD_EXAMPLE_COUNT = 3


class Diagnostic(NamedTuple):
    """One result of a check.

    Attributes:
        level: "error", "warning" or "note".
        subject: A short name for what was checked.
        detail: The message for the user.
    """

    level: str
    subject: str
    detail: str


def diagnose_corpus(corpus: Corpus, unknown_segment_words: list[list[str]]) -> Iterator[Diagnostic]:
    """Yield notes on unused and rare segments, repeated words and word lengths.

    Args:
        corpus: The words whose segments are all in the chart, with duplicates unmerged.
        unknown_segment_words: The remaining words, each as a list of segments.
    """
    yield from _diagnose_segment_counts(corpus, unknown_segment_words)
    yield from _diagnose_repeated_words(corpus)

    length_counts = Counter(corpus.lengths.tolist())
    length_counts.update(len(word) for word in unknown_segment_words)
    histogram = ", ".join(f"{length}: {count:,}" for length, count in sorted(length_counts.items()))
    yield Diagnostic("note", "word lengths", f"{length_counts.total():,} rows; {histogram}")


def _diagnose_segment_counts(corpus: Corpus, unknown_segment_words: list[list[str]]) -> Iterator[Diagnostic]:
    counts = np.bincount(corpus.symbols, minlength=len(corpus.chart)).tolist()
    remaining_word_segments = {segment for word in unknown_segment_words for segment in word}
    unused_segments = []
    rare_segments = []
    for segment, count in zip(corpus.chart.segments, counts):
        if count == 0 and segment not in remaining_word_segments:
            unused_segments.append(segment)
        elif 0 < count < RARE_SEGMENT_THRESHOLD:
            rare_segments.append(f"{segment} ({count})")

    if unused_segments:
        detail = f"{' '.join(unused_segments)} (the grammar will learn to penalise them)"
        yield Diagnostic("note", "unused segments", detail)
    if rare_segments and len(corpus) >= MIN_WORDS_FOR_RARE_SEGMENTS:
        hint = Hint(Parameter("min_segment_count") + " leaves them out")
        yield Diagnostic("note", "rare segments", ", ".join(rare_segments) + hint)


def _diagnose_repeated_words(corpus: Corpus) -> Iterator[Diagnostic]:
    word_types = _merge_duplicates(corpus)
    if len(word_types) == len(corpus):
        return
    frequency_order = np.argsort(-word_types.counts, kind="stable")
    frequent_words = word_types.select_words(frequency_order[:REPEATED_WORD_EXAMPLE_COUNT])
    examples = ", ".join(
        f"{word} ({count:,g} rows)"
        for word, count in zip(frequent_words.format_words(), frequent_words.counts)
        if count > 1
    )
    detail = f"{len(corpus):,} rows have {len(word_types):,} different words, such as {examples}"
    hint = Hint("a lexicon's words count once each, unless you learn with " + Parameter("counts", "tokens"))
    yield Diagnostic("note", "repeated words", detail + hint)


def _merge_duplicates(corpus: Corpus) -> Corpus:
    """Merge repeated words, accepting an empty corpus, which `Corpus.merge_duplicates` does not."""
    return corpus.merge_duplicates() if len(corpus) else corpus


def diagnose_search(corpus: Corpus, settings: Settings) -> Iterator[Diagnostic]:
    """Yield diagnostics on the chart's natural classes, syllabification and the number of candidates.

    An error that would stop learning is yielded as the last diagnostic instead of being raised.
    """
    segments_by_values = defaultdict(list)
    for segment, values in zip(corpus.chart.segments, corpus.chart.values):
        segments_by_values[values].append(segment)
    for segments in segments_by_values.values():
        if len(segments) > 1:
            yield Diagnostic("warning", "identical rows", f"the chart cannot tell apart {' '.join(segments)}")

    try:
        yield from _diagnose_natural_classes(corpus.chart, segments_by_values, settings)
        symbols = build_symbol_table(_merge_duplicates(corpus), settings)
        yield from _diagnose_syllables(corpus, symbols)
        yield from _diagnose_search_size(symbols, settings)
    except FstphonError as error:
        subject = "search size" if isinstance(error, LimitError) else "tiers"
        yield Diagnostic("error", subject, error.message)


def _diagnose_natural_classes(
    chart: FeatureChart, segments_by_values: dict[str, list[str]], settings: Settings
) -> Iterator[Diagnostic]:
    classes = enumerate_natural_classes(chart, chart.all_segments_mask, None, settings.max_features)
    class_masks = [natural_class.member_mask for natural_class in classes]
    for index, (segment, values) in enumerate(zip(chart.segments, chart.values)):
        containing_masks = [mask for mask in class_masks if mask >> index & 1]
        smallest_class = chart.decode_mask(min(containing_masks, key=int.bit_count))
        # Segments with identical rows have already been reported.
        inseparable_segments = [
            member for member in smallest_class if member not in segments_by_values[values]
        ]
        if inseparable_segments:
            detail = f"every class that has {segment} also has {' '.join(inseparable_segments)}"
            yield Diagnostic("note", "no class of its own", detail)

    detail = f"{len(classes):,}, from {len(chart)} segments and {len(chart.features)} features"
    yield Diagnostic("note", "natural classes", detail)


def _diagnose_syllables(corpus: Corpus, symbols: SymbolTable) -> Iterator[Diagnostic]:
    """Report the learned onsets, and how many of the corpus's syllable boundaries the rule reproduces."""
    if not symbols.syllable_rule:
        return
    source = "its marked syllables" if has_syllable_boundaries(corpus) else "its clusters and vowels"
    onsets = ", ".join(symbols.syllable_rule.sequences)
    yield Diagnostic("note", "onsets", f"from {source}: {onsets or 'none'}")

    agreement = compare_marked_boundaries(corpus, symbols)
    if agreement.marked_count:
        yield Diagnostic("note", "syllable dots", f"the rule {agreement.format_summary()}")


def _diagnose_search_size(symbols: SymbolTable, settings: Settings) -> Iterator[Diagnostic]:
    """Count candidates on the spaces that learning would build, so that the same tiers are rejected."""
    search_symbols = SymbolTable.from_chart(symbols.common_segment_chart, symbols.syllable_rule)
    method = load_method(settings.method)
    for space in build_candidate_spaces(search_symbols, method.resolve_settings(settings), method):
        detail = f"{space.counts_by_complexity.sum():,.0f} candidates on the tier {space.tier.text}"
        yield Diagnostic("note", "search size", detail)

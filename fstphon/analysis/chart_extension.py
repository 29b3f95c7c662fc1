"""Add segments to a trained grammar, which then scores them by their features (Berent et al. 2012, §3.4.1).

Call `extend_chart` to build the larger chart, and then `extend_grammar` to move the grammar onto it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fstphon.core.errors import require
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.core.messages import Parameter
from fstphon.learning.preprocessing import find_backoff_segments
from fstphon.model.background import Background
from fstphon.model.grammar import Grammar
from fstphon.model.weight_tables import UnigramWeights
from fstphon.phonology import FeatureChart, ipa
from fstphon.phonology.ipa.tone_charts import build_tone_chart, is_tone_chart
from fstphon.wfst.symbol_table import SymbolTable

# A new segment is weighted as if it had occurred this many times in the training corpus.
NEW_SEGMENT_PSEUDOCOUNT = 0.5


def extend_chart(
    chart: FeatureChart, segments: Sequence[str], source_chart: FeatureChart | None
) -> FeatureChart:
    """Return `chart` with rows appended for new segments. Its features and existing rows are unchanged.

    Args:
        chart: The grammar's chart.
        segments: The segments to add. If empty, every segment of `source_chart` is added.
        source_chart: The chart that has the new segments' feature values. If None, the values are derived
            from the IPA, which requires that `chart` was too.
    """
    if source_chart is None:
        require(
            chart.is_generated,
            "the grammar has a chart of your own",
            hint="give " + Parameter("features") + ", with a row for each new segment",
        )
        segments = _drop_equivalent_spellings(segments, chart)
        source_chart = _build_extended_chart(chart, segments)
    else:
        _require_consistent_charts(chart, source_chart)

    requested = dict.fromkeys(segments or source_chart.segments)
    new_segments = [segment for segment in requested if segment not in chart.segment_index]
    source_chart.encode_mask(new_segments)  # Raises an error for a segment that `source_chart` lacks.
    new_rows = [_get_feature_values(source_chart, segment, chart.features) for segment in new_segments]
    return replace(chart, segments=(*chart.segments, *new_segments), values=(*chart.values, *new_rows))


def _build_extended_chart(chart: FeatureChart, new_segments: Sequence[str]) -> FeatureChart:
    """Return `chart`, which must be generated, with a row for each of `new_segments`.

    A chart that is built now may differ from `chart`, which depended on its corpus's frequencies and may
    have been edited. So where a new segment agrees with the most similar old one, it takes that one's value
    in `chart`.
    """
    build_chart = build_tone_chart if is_tone_chart(chart) else ipa.build_ipa_chart
    rebuilt_chart = build_chart([*chart.segments, *new_segments])
    nearest_by_segment = dict(find_backoff_segments(rebuilt_chart, new_segments, chart.segments))
    new_rows = []
    for segment in new_segments:
        row = _get_feature_values(rebuilt_chart, segment, chart.features)
        if segment in nearest_by_segment:
            nearest = nearest_by_segment[segment]
            rebuilt_row = _get_feature_values(rebuilt_chart, nearest, chart.features)
            saved_row = _get_feature_values(chart, nearest, chart.features)
            columns = zip(row, rebuilt_row, saved_row)
            row = "".join(saved if value == rebuilt else value for value, rebuilt, saved in columns)
        new_rows.append(row)
    return replace(chart, segments=(*chart.segments, *new_segments), values=(*chart.values, *new_rows))


def _drop_equivalent_spellings(segments: Sequence[str], chart: FeatureChart) -> list[str]:
    """Return one spelling of each IPA segment that `chart` does not have under any spelling."""
    existing_keys = {ipa.normalize_segment(segment) for segment in chart.segments}
    spelling_by_key = {ipa.normalize_segment(segment): segment for segment in segments}
    return [spelling for key, spelling in spelling_by_key.items() if key not in existing_keys]


def _require_consistent_charts(chart: FeatureChart, source_chart: FeatureChart) -> None:
    """Require that `source_chart` has every feature of `chart`, and agrees with it on shared segments."""
    for feature in chart.features:
        require(source_chart.has_feature(feature), f"the new chart lacks the grammar's feature '{feature}'")
    for segment, values in zip(chart.segments, chart.values):
        if segment in source_chart.segment_index:
            require(
                _get_feature_values(source_chart, segment, chart.features) == values,
                f"the new chart gives '{segment}' other features than the grammar does",
            )


def _get_feature_values(chart: FeatureChart, segment: str, features: Sequence[str]) -> str:
    """Return the segment's value for each of `features`, with "0" for any that `chart` lacks."""
    value_by_feature = dict(zip(chart.features, chart.values[chart.segment_index[segment]]))
    return "".join(
        value_by_feature[chart.resolve_feature(feature)] if chart.has_feature(feature) else "0"
        for feature in features
    )


def extend_grammar(grammar: Grammar, chart: FeatureChart) -> Grammar:
    """Return `grammar` over `chart`, which must be the result of `extend_chart` on the grammar's chart.

    Constraints apply to a new segment by its features. The syllabifier and the n-gram tables treat it as its
    backoff segment, which is the most similar attested one, and the unigram background makes it rare.
    """
    new_segments = chart.segments[len(grammar.chart) :]
    if not new_segments:
        return grammar

    unigrams = _find_unigram_table(grammar)
    backoff_by_segment = _select_backoff_segments(grammar, unigrams, chart, new_segments)
    symbols = SymbolTable.from_chart(
        chart,
        grammar.symbols.syllable_rule,
        grammar.symbols.has_morphemes,
        (*grammar.symbols.backoff_segments, *backoff_by_segment.items()),
    )
    if not grammar.lengths:
        return replace(grammar, symbols=symbols)
    background = _extend_background(grammar, unigrams, backoff_by_segment)
    extended_grammar = replace(grammar, symbols=symbols, background=background)
    extended_grammar.score_quantiles.update(grammar.score_quantiles)  # The language's words are the same.
    return extended_grammar


def _find_unigram_table(grammar: Grammar) -> UnigramWeights:
    """Return the grammar's unigram weights, or a table with no segments if it has none."""
    for table in grammar.weight_tables:
        if isinstance(table, UnigramWeights):
            return table
    return UnigramWeights(
        "segments", np.zeros((1, 0)), np.zeros((1, 0)), HYPERPARAMETERS.segment_prior_variance, ()
    )


def _index_by_segment(unigrams: UnigramWeights, values: np.ndarray) -> dict[str, float]:
    """Convert `values` [1, segment], an array of `unigrams`, to a dictionary."""
    (row,) = values
    return dict(zip(unigrams.segments, row))


def _select_backoff_segments(
    grammar: Grammar, unigrams: UnigramWeights, chart: FeatureChart, new_segments: Sequence[str]
) -> dict[str, str]:
    """Map each new segment to the most similar attested segment of its kind: vowel, tone or consonant."""
    count_by_segment = _index_by_segment(unigrams, unigrams.observed)
    common_segments = grammar.symbols.common_segment_chart.segments
    # A segment with no recorded count is assumed to be attested.
    attested_segments = [segment for segment in common_segments if count_by_segment.get(segment) != 0]
    backoff_by_segment = dict(find_backoff_segments(chart, new_segments, attested_segments))

    unmatched_segments = [segment for segment in new_segments if segment not in backoff_by_segment]
    require(
        not unmatched_segments,
        f"the grammar has no segment of the same kind as {' '.join(unmatched_segments)}",
        hint="learn it with that in its chart",
    )
    return backoff_by_segment


def _extend_background(
    grammar: Grammar, unigrams: UnigramWeights, backoff_by_segment: Mapping[str, str]
) -> Background:
    """Return the grammar's background with a unigram weight for each new segment.

    That weight is the backoff segment's weight + log(NEW_SEGMENT_PSEUDOCOUNT / the backoff segment's count).
    """
    weight_by_segment = _index_by_segment(unigrams, unigrams.weights)
    count_by_segment = _index_by_segment(unigrams, unigrams.observed)
    token_count = sum(length * word_count for length, word_count in grammar.lengths.items())
    mean_count = token_count / len(grammar.chart)

    new_weights = []
    for backoff in backoff_by_segment.values():
        frequency_ratio = NEW_SEGMENT_PSEUDOCOUNT / count_by_segment.get(backoff, mean_count)
        new_weights.append(weight_by_segment.get(backoff, 0) + np.log(frequency_ratio))

    extended_unigrams = replace(
        unigrams,
        weights=np.append(unigrams.weights, [new_weights], axis=1),
        observed=np.pad(unigrams.observed, ((0, 0), (0, len(new_weights)))),
        segments=(*unigrams.segments, *backoff_by_segment),
    )
    other_tables = [table for table in grammar.background.weight_tables if table is not unigrams]
    return replace(grammar.background, weight_tables=(*other_tables, extended_unigrams))

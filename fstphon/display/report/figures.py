"""Computes the data of the report's figures, which templates/figures.html draws.

The entry points are `build_heat_maps` and `build_learning_curves`.
"""

from collections.abc import Mapping
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fstphon.analysis.pairs import (
    MAX_OE_RATIO,
    SegmentOrder,
    build_pair_table,
    compute_scaled_log_oe,
    order_segments_by_class,
)
from fstphon.compiled.worker_pool import open_worker_pool
from fstphon.model.grammar import Grammar
from fstphon.phonology import FeatureChart
from fstphon.shortest_distance.expected_ngrams import compute_expected_bigrams
from fstphon.shortest_distance.forward_backward import ForwardPass, PackedAutomaton

MAX_HEAT_MAP_SEGMENTS = 50  # A larger map is unreadable.

_MIN_STEP_AXIS_LENGTH = 5
_MIN_AXIS_RANGE = 1e-3
_TARGET_TICK_INTERVAL_COUNT = 6

# The order of a heat map's segments, keyed by their rows of the chart. The grammars in one report share a
# cache, so that their heat maps have the same layout.
SegmentOrderCache = dict[FeatureChart, SegmentOrder]


class HeatMap(NamedTuple):
    """The O/E ratios of the pairs of adjacent segments on one tier.

    O is the pair's expected count under the grammar, and E is the count that the frequencies of its two
    segments predict if they are independent.

    Attributes:
        tier: The tier's notation, or "" for the tier of all segments.
        omitted_count: The number of rare segments that are not shown.
        segments: The labels of the rows and columns. The last is the word boundary, "#".
        classes: The label and size of each run of segments that form a class.
        ratios: O/E, indexed by [first][second].
        intensities: log O/E, clipped and scaled to [-1, 1], indexed by [first][second].
        max_ratio: The ratio that has intensity 1.
    """

    tier: str
    omitted_count: int
    segments: list[str]
    classes: list[tuple[str, int]]
    ratios: list[list[float]]
    intensities: list[list[float]]
    max_ratio: float = MAX_OE_RATIO


class CurvePoint(NamedTuple):
    """One induction step: the constraint added, and then the mean -log P(word | length) in nats."""

    label: str
    loss: float


class LearningCurves(NamedTuple):
    """A plot of training loss against induction step, with a curve for each grammar, by name."""

    curves: dict[str, list[CurvePoint]]
    x_ticks: list[float]
    y_ticks: list[float]


def build_heat_maps(grammar: Grammar, order_cache: SegmentOrderCache) -> list[HeatMap]:
    """Return a heat map for the tier of all segments, and for each other tier that the constraints use.

    Tiers that depend on syllable structure are skipped. New segment orders are added to `order_cache`.
    """
    chart = grammar.chart
    tier_names = {}
    for constraint in grammar.constraints:
        if not constraint.tier.element.needs_syllables(chart):
            tier_names[constraint.tier.get_member_mask(chart)] = constraint.tier.text
    tier_names[chart.all_segments_mask] = ""

    automaton = PackedAutomaton.from_weighted(grammar.weighted_automaton)
    forward_pass = ForwardPass(automaton, grammar.length_counts)
    tier_masks = sorted(filter(None, tier_names), key=tier_names.__getitem__)
    with open_worker_pool() as pool:
        counts_by_tier = pool.map(
            partial(compute_expected_bigrams, forward_pass, grammar.symbols), tier_masks
        )
    return [
        _build_heat_map(chart, tier_names[mask], chart.decode_mask(mask), pair_counts, order_cache)
        for mask, pair_counts in zip(tier_masks, counts_by_tier)
    ]


def _build_heat_map(
    chart: FeatureChart,
    tier_name: str,
    segments: list[str],
    pair_counts: np.ndarray,
    order_cache: SegmentOrderCache,
) -> HeatMap:
    """Build one heat map. `pair_counts` is indexed by [first, second], with the word boundary last."""
    pair_table = build_pair_table([*segments, "#"], pair_counts[None])
    ratios = np.nan_to_num(pair_table["oe"]).reshape(pair_counts.shape)
    intensities = compute_scaled_log_oe(pair_table)

    segment_counts = pair_counts[:-1].sum(axis=1)
    most_frequent_indices = np.argsort(-segment_counts)[:MAX_HEAT_MAP_SEGMENTS]
    visible_segments = [segments[i] for i in sorted(most_frequent_indices)]
    cache_key = chart.select_segments(sorted(visible_segments))
    if cache_key not in order_cache:
        order_cache[cache_key] = order_segments_by_class(chart, visible_segments, pair_table)
    order = order_cache[cache_key]

    ordered_segments = [segment for segment, _ in order]
    class_labels = [f"[{','.join(values)}]" if values else "" for _, values in order]
    boundary_index = len(segments)
    indices = [*map(segments.index, ordered_segments), boundary_index]
    grid = np.ix_(indices, indices)
    return HeatMap(
        tier=tier_name,
        omitted_count=len(segments) - len(visible_segments),
        segments=[*ordered_segments, "#"],
        classes=[(label, len(list(group))) for label, group in groupby(class_labels)],
        ratios=ratios[grid].tolist(),
        intensities=intensities[grid].tolist(),
    )


def build_learning_curves(grammars: Mapping[str, Grammar]) -> LearningCurves | None:
    """Return a plot of the grammars that have at least two induction steps, or None if there are none."""
    curves = {}
    losses = []
    for name, grammar in grammars.items():
        if len(grammar.history) > 1 and grammar.lengths:
            word_count = grammar.length_counts.sum()
            curves[name] = [
                CurvePoint(step.constraint.label, -step.log_likelihood / word_count)
                for step in grammar.history
            ]
            losses += [point.loss for point in curves[name]]
    if not curves:
        return None

    step_count = max(_MIN_STEP_AXIS_LENGTH, *map(len, curves.values()))
    return LearningCurves(curves, _choose_ticks(0, step_count), _choose_ticks(min(losses), max(losses)))


def _choose_ticks(minimum: float, maximum: float) -> list[float]:
    """Return up to eight ticks that cover the range, at an interval of 1, 2 or 5 times a power of 10."""
    maximum = max(maximum, minimum + _MIN_AXIS_RANGE)
    min_interval = (maximum - minimum) / _TARGET_TICK_INTERVAL_COUNT
    candidates = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(min_interval))
    interval = candidates[candidates >= min_interval][0]
    return list(np.arange(np.floor(minimum / interval), np.ceil(maximum / interval) + 1) * interval)

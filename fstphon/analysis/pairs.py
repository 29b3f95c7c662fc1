"""Tabulate pairs of segments that are adjacent on a tier, with their O/E.

Here O/E is a pair's observed count divided by the count expected from the row and column totals.
`build_pair_table` builds the table. `compute_scaled_log_oe` and `order_segments_by_class` give the colors
and the order of its heat map.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fstphon.core.table import Table, build_rounded_column
from fstphon.phonology import FeatureChart

# The log scale of O/E saturates at this ratio and at its reciprocal.
MAX_OE_RATIO = 16
# The subclasses of a class get their own labels if it has more segments than this...
MAX_LABELED_CLASS_SIZE = 5
# ...and its label has fewer feature values than this.
MAX_LABEL_FEATURES = 2

# Segments in display order, each with the feature values that label its class.
SegmentOrder = list[tuple[str, tuple[str, ...]]]
# The segments that have each value of one feature, such as "+back" and "-back".
_Partition = dict[str, list[str]]


def build_pair_table(labels: Sequence[str], counts: np.ndarray, members: np.ndarray | None = None) -> Table:
    """Build a table with a row for each ordered pair of classes, and a matrix as its display table.

    Args:
        labels: The name of each class.
        counts: [1 or 2, first segment, second segment] The observed counts, optionally followed by those that
            a grammar predicts.
        members: [class, segment] The membership matrix. By default, each segment is its own class.
    """
    if members is None:
        members = np.eye(len(labels))
    segment_counts = counts[0]
    segment_expected = np.outer(segment_counts.sum(axis=1), segment_counts.sum(axis=0)) / segment_counts.sum()
    expected, observed, *predictions = members @ np.array([segment_expected, *counts]) @ members.T

    denominator = np.where(expected > 0, expected, np.nan)
    matrices = {"observed": observed, "expected": expected, "oe": observed / denominator}
    if predictions:
        matrices["predicted"] = predictions[0]
        matrices["predicted_oe"] = predictions[0] / denominator

    label_columns = {
        "first": [label for label in labels for _ in labels],
        "second": list(labels) * len(labels),
    }
    table = Table(label_columns | {name: matrix.ravel() for name, matrix in matrices.items()})
    table.display_table = _build_display_table(labels, matrices)
    return table


def _build_display_table(labels: Sequence[str], matrices: Mapping[str, np.ndarray]) -> Table:
    """Lay out `matrices` with a column for each second class, and a group of rows for each first class."""
    # Each statistic has a heading, a matrix and a number of decimal places.
    statistics = [("O", matrices["observed"], 0), ("O/E", matrices["oe"], 2)]
    note = (
        "Rows are first and columns second. O: observed. E: expected from the totals of its row and column."
    )
    if "predicted_oe" in matrices:
        statistics.append(("P/E", matrices["predicted_oe"], 2))
        note += " P: predicted by the grammar."

    rows = []
    for index, label in enumerate(labels):
        for heading, matrix, digits in statistics:
            cells = dict(zip(labels, build_rounded_column(matrix[index], digits)))
            rows.append({"": label, " ": heading} | cells)  # Two distinct, blank column names.
    display_table = Table.from_rows(rows)
    display_table.notes = [note]
    return display_table


def compute_scaled_log_oe(table: Table) -> np.ndarray:
    """Return log O/E [first, second] from a pair table, scaled to [-1, 1]. An undefined O/E gives 0."""
    class_count = len(set(table["first"]))
    ratios = np.nan_to_num(table["oe"], nan=1).reshape(class_count, -1)
    return np.log(np.clip(ratios, 1 / MAX_OE_RATIO, MAX_OE_RATIO)) / np.log(MAX_OE_RATIO)


def order_segments_by_class(chart: FeatureChart, segments: list[str], table: Table) -> SegmentOrder:
    """Order `segments` by recursively splitting them on the feature that best predicts their O/E.

    Vowels are thus grouped into front and back under backness harmony, and consonants by place of
    articulation under OCP-Place.

    Args:
        chart: The chart whose features may be split on.
        segments: The segments to order.
        table: A pair table in which each of `segments` is its own class.
    """
    log_oe = compute_scaled_log_oe(table)
    # A segment's profile is its log O/E with every segment, as the first member and then as the second.
    profile_by_segment = dict(zip(dict.fromkeys(table["first"]), np.hstack([log_oe, log_oe.T])))
    return _order_class(chart, segments, profile_by_segment, label=())


def _order_class(
    chart: FeatureChart, segments: list[str], profiles: Mapping[str, np.ndarray], label: tuple[str, ...]
) -> SegmentOrder:
    """Order the members of one class, whose feature values so far are `label`."""
    partitions = _list_partitions(chart, segments)
    if not partitions:
        return [(segment, label) for segment in segments]

    def compute_sum_of_squares(members: list[str]) -> float:
        return len(members) * float(np.var([profiles[segment] for segment in members], axis=0).sum())

    total_sum_of_squares = compute_sum_of_squares(segments)

    def score_partition(partition: _Partition) -> float:
        """Return the mean square between the subclasses, as in an analysis of variance."""
        within_sum_of_squares = sum(compute_sum_of_squares(members) for members in partition.values())
        return (total_sum_of_squares - within_sum_of_squares) / (len(partition) - 1)

    best_partition = max(partitions, key=score_partition)
    extends_label = not label or (len(segments) > MAX_LABELED_CLASS_SIZE and len(label) < MAX_LABEL_FEATURES)
    order: SegmentOrder = []
    for feature_value in sorted(best_partition):
        subclass_label = (*label, feature_value) if extends_label else label
        order += _order_class(chart, best_partition[feature_value], profiles, subclass_label)
    return order


def _list_partitions(chart: FeatureChart, segments: list[str]) -> list[_Partition]:
    """Partition `segments` by each feature on which they do not all agree."""
    partitions = []
    for feature_index, feature in enumerate(chart.features):
        partition: _Partition = {}
        for segment in segments:
            value = chart.values[chart.segment_index[segment]][feature_index]
            partition.setdefault(value + feature, []).append(segment)
        if len(partition) > 1:
            partitions.append(partition)
    return partitions

"""Evaluate any model's scores by held-out fit, correlation with ratings and contrasts between groups.

The entry point is `evaluate_models`. A word list may have many rows for one item, such as one for each
participant's response. Statistics count each item once, and `RowGrouping` maps the rows to the items.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fstphon.core.errors import require
from fstphon.core.table import Row, Table, Tables
from fstphon.experiments import statistics
from fstphon.experiments.correlation import compute_jackknife_correlations
from fstphon.experiments.jackknife import (
    JackknifeEstimate,
    build_difference_table,
    estimate_correlation,
    estimate_mean,
)

MAX_GROUPS = 100
MIN_RATED_ITEMS = 3
# The columns of the `models` table that a terminal shows when there are ratings.
DISPLAY_COLUMNS = (
    "model",
    "items",
    "spearman",
    "spearman_low",
    "spearman_high",
    "pearson",
    "auc",
    "nats_per_word",
)
# The field of `ModelScores` from which each measure of held-out fit is computed.
LOG_PROB_FIELD_BY_COLUMN = {
    "nats_per_word": "log_prob",
    "nats_per_word_given_length": "log_prob_given_length",
}


class ModelScores(NamedTuple):
    """One model's values for each row of a word list.

    Attributes:
        name: The model's name in the result tables.
        score: The value that is compared with ratings and between groups.
        log_prob: log P(word), or None for a predictor column, which defines no probabilities.
        log_prob_given_length: log P(word | length), or None likewise.
    """

    name: str
    score: np.ndarray
    log_prob: np.ndarray | None = None
    log_prob_given_length: np.ndarray | None = None


class RowGrouping:
    """A partition of a word list's rows by label, such as into items or participants.

    Attributes:
        names: The distinct labels, sorted.
        group_indices: [row] The index in `names` of each row's label.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        self.names = sorted(dict.fromkeys(labels))
        index_by_name = {name: index for index, name in enumerate(self.names)}
        self.group_indices = np.array([index_by_name[label] for label in labels])

    @cached_property
    def first_row_indices(self) -> np.ndarray:
        """The index of the first row of each group."""
        _, row_indices = np.unique(self.group_indices, return_index=True)
        return row_indices

    def merge_groups(self, keys: Sequence[str]) -> "RowGrouping":
        """Merge the groups that have equal `keys`, under the name of the one whose first row is earliest."""
        if len(set(keys)) == len(keys):
            return self
        latest_first = np.argsort(-self.first_row_indices).tolist()
        name_by_key = {keys[index]: self.names[index] for index in latest_first}  # The last assignment wins.
        return RowGrouping([name_by_key[keys[index]] for index in self.group_indices.tolist()])

    def compute_means(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Average `values` [row] by group over `rows`, a mask or indices. Groups with no row are omitted."""
        group_indices = self.group_indices[rows]
        row_counts = np.bincount(group_indices)
        sums = np.bincount(group_indices, values[rows])
        return sums[row_counts > 0] / row_counts[row_counts > 0]


def evaluate_models(
    models: Sequence[ModelScores],
    counts: np.ndarray,
    items: RowGrouping,
    ratings: np.ndarray | None,
    groups: list[str] | None,
) -> Tables:
    """Evaluate models on one word list.

    Args:
        models: The scores of each model. The names must be distinct.
        counts: [row] The weight of each row in the likelihood.
        items: The item of each row.
        ratings: [row] The responses, with NaN where one is missing; or None.
        groups: [row] The group labels, with "" where one is missing; or None.

    Returns:
        The table `models`; `items` if there are ratings; `groups` and `contrasts` if there are groups; and
        `differences` if there are several models.
    """
    model_rows = {
        model.name: {"model": model.name, **summarize_likelihood(model, counts)} for model in models
    }
    estimates: dict[str, dict[str, JackknifeEstimate]] = {model.name: {} for model in models}
    detail_tables = Tables()

    if ratings is not None:
        rated_items = _average_rated_items(models, items, ratings)
        for name, scores in rated_items.scores_by_model.items():
            correlations = _estimate_correlations(scores, rated_items.ratings)
            estimates[name] |= correlations
            model_rows[name] |= _summarize_correlations(correlations, scores, rated_items)
        detail_tables["items"] = _build_item_table(rated_items)

    if groups is not None:
        detail_tables |= _build_group_tables(models, items, groups)
        has_two_groups = len(detail_tables["contrasts"]) == len(models)
        if has_two_groups:
            for row, contrast in zip(model_rows.values(), detail_tables["contrasts"]):
                row |= {column: contrast[column] for column in ("group", "against", "difference", "auc")}

    if len(models) > 1:
        for model in models:
            estimates[model.name] |= _estimate_nats_per_word(model, counts, items)
        detail_tables["differences"] = build_difference_table(estimates)

    model_table = Table.from_rows(list(model_rows.values()))
    if ratings is not None:
        display_columns = {name: model_table.columns[name] for name in DISPLAY_COLUMNS if name in model_table}
        model_table.display_table = Table(display_columns, ["A pipe or a file gets every column."])
    return Tables(models=model_table, **detail_tables)


def summarize_likelihood(model: ModelScores, counts: np.ndarray) -> Row:
    """Return the token count, log likelihood and nats per word, if the model has probabilities."""
    if model.log_prob is None:
        return {}
    summary = {"words": float(counts.sum()), "log_likelihood": float(counts @ model.log_prob)}
    for column, field in LOG_PROB_FIELD_BY_COLUMN.items():
        summary[column] = float(-counts @ getattr(model, field) / counts.sum())
    return summary


def _estimate_nats_per_word(
    model: ModelScores, counts: np.ndarray, items: RowGrouping
) -> dict[str, JackknifeEstimate]:
    if model.log_prob is None or np.isnan(model.log_prob).any():
        return {}
    item_counts = np.bincount(items.group_indices, counts)
    estimates = {}
    for column, field in LOG_PROB_FIELD_BY_COLUMN.items():
        item_nats = np.bincount(items.group_indices, -counts * getattr(model, field))
        estimates[column] = estimate_mean(item_nats, item_counts)
    return estimates


class _RatedItems(NamedTuple):
    """The items that have a rating, with their mean ratings and scores over the rated rows."""

    names: list[str]
    ratings: np.ndarray
    scores_by_model: dict[str, np.ndarray]
    missing_rating_count: int


def _average_rated_items(
    models: Sequence[ModelScores], items: RowGrouping, ratings: np.ndarray
) -> _RatedItems:
    rated_mask = ~np.isnan(ratings)
    item_indices = np.flatnonzero(np.bincount(items.group_indices[rated_mask]))
    require(
        len(item_indices) >= MIN_RATED_ITEMS, "a correlation needs ratings for at least three different items"
    )

    def average_by_item(values: np.ndarray) -> np.ndarray:
        return statistics.merge_near_ties(items.compute_means(values, rated_mask))

    mean_ratings = average_by_item(ratings)
    require(np.ptp(mean_ratings) > 0, "every item has the same rating, so there is nothing to correlate")
    return _RatedItems(
        names=[items.names[index] for index in item_indices.tolist()],
        ratings=mean_ratings,
        scores_by_model={model.name: average_by_item(model.score) for model in models},
        missing_rating_count=int((~rated_mask).sum()),
    )


def _estimate_correlations(scores: np.ndarray, ratings: np.ndarray) -> dict[str, JackknifeEstimate]:
    samples_by_name = zip(statistics.CORRELATION_NAMES, compute_jackknife_correlations(scores, ratings))
    return {name: estimate_correlation(samples) for name, samples in samples_by_name}


def _summarize_correlations(
    correlations: dict[str, JackknifeEstimate], scores: np.ndarray, rated_items: _RatedItems
) -> Row:
    """Return the columns that ratings add to one model's row of the `models` table."""
    row: Row = {"items": len(rated_items.names), "missing_ratings": rated_items.missing_rating_count}
    for name, estimate in correlations.items():
        row |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    temperature, pearson = statistics.fit_temperature(scores, rated_items.ratings)
    return row | {"temperature": temperature, "pearson_at_temperature": pearson}


def _build_item_table(rated_items: _RatedItems) -> Table:
    ratings = rated_items.ratings.tolist()
    rows: list[tuple] = []
    for model_name, scores in rated_items.scores_by_model.items():
        rows += [(model_name, *item) for item in zip(rated_items.names, scores.tolist(), ratings)]
    return Table.from_tuples(rows, ("model", "item", "score", "rating"))


def _build_group_tables(models: Sequence[ModelScores], items: RowGrouping, groups: list[str]) -> Tables:
    """Build the tables `groups` and `contrasts`. An item with rows in several groups counts once in each."""
    group_names = [name for name in dict.fromkeys(groups) if name]
    require(
        2 <= len(group_names) <= MAX_GROUPS,
        f"the group column needs 2 to {MAX_GROUPS} different values, and has {len(group_names):,}",
    )
    row_labels = np.array(groups)
    row_indices_by_group = {name: np.flatnonzero(row_labels == name) for name in group_names}

    group_rows = []
    contrast_rows = []
    for model in models:
        scores_by_group = _average_items_by_group(model.score, items, row_indices_by_group)
        for name, scores in scores_by_group.items():
            summary = {
                "words": len(scores),
                "mean": float(scores.mean()),
                "sd": float(scores.std(ddof=1)) if len(scores) > 1 else None,
            }
            group_rows.append({"model": model.name, "group": name, **summary})
        for first, second in combinations(group_names, 2):
            contrast = statistics.compare_groups(scores_by_group[first], scores_by_group[second])
            contrast_rows.append({"model": model.name, "group": first, "against": second, **contrast})
    return Tables(groups=Table.from_rows(group_rows), contrasts=Table.from_rows(contrast_rows))


def _average_items_by_group(
    scores: np.ndarray, items: RowGrouping, row_indices_by_group: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Return the mean score of each item in each group, with near ties merged across all the groups."""
    item_scores = [items.compute_means(scores, row_indices) for row_indices in row_indices_by_group.values()]
    merged_scores = statistics.merge_near_ties(np.concatenate(item_scores))
    group_ends = np.cumsum([len(group_scores) for group_scores in item_scores])
    return dict(zip(row_indices_by_group, np.split(merged_scores, group_ends)))

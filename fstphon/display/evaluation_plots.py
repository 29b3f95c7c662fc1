"""The figure of `evaluate`: `plot_evaluation`, and `make_grammar_labels` for its panel titles."""

from collections.abc import Callable
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from fstphon.core.table import Table, Tables
from fstphon.display.panels import GridSpecification, PanelGrid, open_panels
from fstphon.formats import FilePath

PRIMARY_COLOR = "#1f5a8c"
MAX_PANELS_PER_ROW = 4
PANEL_SIZE_INCHES = 2.6
MIN_FIGURE_WIDTH_INCHES = 5.5
# A scatter plot with more points is rasterized, to keep PDF and SVG files small.
MAX_VECTOR_POINTS = 2000


class _Section(NamedTuple):
    """A horizontal band of the figure."""

    draw: Callable[[PanelGrid], None]
    specification: GridSpecification


def make_grammar_labels(file_names: list[str]) -> list[str]:
    """Return each file's stem, followed by its directory's name if another file has the same stem."""
    paths = [Path(file_name) for file_name in file_names]
    stems = [path.stem for path in paths]
    labels = []
    for path in paths:
        needs_directory = path.parent.name and stems.count(path.stem) > 1
        labels.append(f"{path.stem} ({path.parent.name})" if needs_directory else path.stem)
    return labels


def plot_evaluation(
    tables: Tables,
    model_labels: list[str],
    score_labels: list[str],
    rating_name: str,
    target: FilePath | Axes,
) -> None:
    """Plot each model's scores against ratings and groups or, with neither, its held-out likelihood.

    Args:
        tables: The result of `evaluate`.
        model_labels: A unique label for each row of the table "models".
        score_labels: The kind of score of each model. Models with the same kind share that axis.
        rating_name: The name of the column of ratings.
        target: The file to write, or the axes to draw on.
    """
    tables = _relabel_models(tables, model_labels)
    model_count = len(tables["models"])
    row_count, column_count = _compute_grid_shape(model_count, target)
    bar_chart_height = 1.1 + 0.3 * model_count

    sections = []
    if "items" in tables:
        heading = f"Mean responses to {tables['models']['items'][0]:,} items"
        height = 0.4 + PANEL_SIZE_INCHES * row_count
        draw = partial(_draw_ratings, tables, score_labels, rating_name)
        sections.append(_Section(draw, GridSpecification(model_count, column_count, height, heading)))
        if model_count > 1:
            specification = GridSpecification(2, 2, bar_chart_height, "Correlations, with 95% intervals")
            sections.append(_Section(partial(_draw_correlations, tables), specification))
    if "groups" in tables:
        heading = "Mean scores of groups, ± 1 standard error"
        height = 0.4 + (1.2 + 0.28 * len(tables["groups"]) / model_count) * row_count
        draw = partial(_draw_group_means, tables["groups"], score_labels)
        sections.append(_Section(draw, GridSpecification(model_count, column_count, height, heading)))
    if not sections:
        heading = f"Fit to {tables['models']['words'][0]:,.0f} test words"
        specification = GridSpecification(1, 1, bar_chart_height, heading)
        sections.append(_Section(partial(_draw_likelihoods, tables["models"]), specification))

    width = max(MIN_FIGURE_WIDTH_INCHES, 0.6 + PANEL_SIZE_INCHES * column_count)
    with open_panels(target, width, [section.specification for section in sections]) as grids:
        for section, grid in zip(sections, grids):
            section.draw(grid)


def _relabel_models(tables: Tables, model_labels: list[str]) -> Tables:
    """Return a copy of `tables` in which the plotted tables have labels instead of model names."""
    label_by_name = dict(zip(tables["models"]["model"], model_labels))
    result = Tables(tables)
    for table_name in tables.keys() & {"models", "items", "groups"}:
        table = tables[table_name]
        labels = [label_by_name[name] for name in table["model"]]
        result[table_name] = Table(table.columns | {"model": labels})
    return result


def _compute_grid_shape(panel_count: int, target: FilePath | Axes) -> tuple[int, int]:
    max_column_count = MAX_PANELS_PER_ROW
    if isinstance(target, Axes) and target.bbox.width < target.bbox.height:
        max_column_count //= 2
    row_count = ceil(panel_count / max_column_count)
    return row_count, ceil(panel_count / row_count)


def _label_model_panels(grid: PanelGrid, table: Table, score_labels: list[str]) -> list[tuple[Axes, Table]]:
    """Label a panel for each model, and return each panel's axes with that model's rows of `table`."""
    grid.share_y_axis()
    panels = []
    for axes, score_label, model_label in zip(grid.panels, score_labels, dict.fromkeys(table["model"])):
        first_axes_with_score = grid.panels[score_labels.index(score_label)]
        if first_axes_with_score is not axes:
            axes.sharex(first_axes_with_score)
        axes.set_xlabel(score_label)
        axes.set_title(model_label)
        axes.locator_params(axis="x", steps=[1, 2, 5])
        model_rows = Table.from_rows(row for row in table if row["model"] == model_label)
        panels.append((axes, model_rows))
    return panels


def _draw_ratings(tables: Tables, score_labels: list[str], rating_name: str, grid: PanelGrid) -> None:
    """Draw each model's scores against the mean ratings, with a least-squares line."""
    panels = _label_model_panels(grid, tables["items"], score_labels)
    for (axes, items), model in zip(panels, tables["models"]):
        scores = np.array(items["score"])
        ratings = np.array(items["rating"])
        is_dense = len(scores) > MAX_VECTOR_POINTS
        marker_size = (0.03 if is_dense else 0.14) * grid.font_points**2
        axes.scatter(
            scores, ratings, s=marker_size, color=PRIMARY_COLOR, alpha=0.55, linewidths=0, rasterized=is_dense
        )
        if np.ptp(scores):  # Constant scores have no regression line or correlation.
            line = np.polynomial.Polynomial.fit(scores, ratings, 1)
            axes.plot(*line.linspace(2), color="black", linewidth=1)
            correlations = f"r = {model['pearson']:.2f}, ρ = {model['spearman']:.2f}".replace("-", "−")
            axes.set_title(f"{axes.get_title()}\n{correlations}")
    for axes in grid.panels[:: grid.column_count]:
        axes.set_ylabel(f"mean {rating_name}")


def _draw_correlations(tables: Tables, grid: PanelGrid) -> None:
    models = tables["models"]
    pearson_axes, spearman_axes = grid.panels
    spearman_axes.sharex(pearson_axes)
    grid.share_y_axis()
    axis_labels = {"pearson": "Pearson's r", "spearman": "Spearman's ρ"}
    for axes, (name, axis_label) in zip(grid.panels, axis_labels.items()):
        _draw_intervals(axes, models["model"], models[name], models[f"{name}_low"], models[f"{name}_high"])
        axes.axvline(0, color="0.8", linewidth=0.8, zorder=0)
        axes.set_xlabel(axis_label)
        axes.locator_params(axis="x", steps=[1, 2, 5])
    if "reliability" in tables:
        noise_ceiling = tables["reliability"]["ceiling"][0]
        pearson_axes.axvline(noise_ceiling, color="black", linestyle="--", linewidth=1)
        pearson_axes.set_xlabel(f"Pearson's r (dashed: ceiling, {noise_ceiling:.2f})")


def _draw_group_means(groups: Table, score_labels: list[str], grid: PanelGrid) -> None:
    for axes, model_groups in _label_model_panels(grid, groups, score_labels):
        means = np.array(model_groups["mean"])
        standard_errors = np.array(model_groups["sd"], float) / np.sqrt(model_groups["words"])
        _draw_intervals(axes, model_groups["group"], means, means - standard_errors, means + standard_errors)


def _draw_likelihoods(models: Table, grid: PanelGrid) -> None:
    (axes,) = grid.panels
    bars = axes.barh(range(len(models)), models["nats_per_word"], 0.6, color=PRIMARY_COLOR)
    axes.set_yticks(range(len(models)), models["model"])
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.invert_yaxis()
    axes.set(xlabel="nats a word (lower is better)", xmargin=0.3)


def _draw_intervals(axes: Axes, labels: Any, estimates: Any, lower_bounds: Any, upper_bounds: Any) -> None:
    """Draw each estimate as a dot on its interval, with the first at the top."""
    y_positions = range(len(labels))
    axes.hlines(y_positions, lower_bounds, upper_bounds, color=PRIMARY_COLOR)
    axes.plot(estimates, y_positions, "o", color=PRIMARY_COLOR, markersize=4)
    axes.set_yticks(y_positions, labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)

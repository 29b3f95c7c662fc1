"""Heat maps of segment pairs: `plot_pairs` and `plot_ocp`.

`evaluation_plots` draws the results of `evaluate`. Sizes are in inches unless a name says points.
"""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.image import AxesImage
from matplotlib.textpath import TextPath
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

from fstphon.core.table import Row, Table, Tables
from fstphon.display.panels import (
    FALLBACK_FONT_FAMILY,
    MAX_FONT_POINTS,
    POINTS_PER_INCH,
    GridSpecification,
    PanelGrid,
    open_panels,
)
from fstphon.formats import FilePath

# The text width of a journal page, so that a figure needs no scaling.
PAGE_WIDTH_INCHES = 7.0
# The O/E color scale runs from 0 to this, so that an O/E of 1 is white.
MAX_PLOTTED_OE = 2


def plot_pairs(pairs: Table, target: FilePath | Axes) -> None:
    """Draw a heat map of the O/E in the result of `pairs`, and one of the predicted O/E if there is one."""
    pairs = _drop_unattested_labels(pairs)
    titles = {"oe": "Observed"}
    if "predicted" in pairs:
        titles["predicted_oe"] = "Predicted"
    label_count = len(set(pairs["first"]))
    width = min(2 + 0.4 * label_count, max(PAGE_WIDTH_INCHES, 0.11 * label_count))
    width += _measure_max_width_ems(set(pairs["first"])) * MAX_FONT_POINTS / POINTS_PER_INCH
    is_landscape = isinstance(target, Axes) and target.bbox.width > target.bbox.height
    column_count = len(titles) if is_landscape else 1
    specification = GridSpecification(len(titles), column_count, 0.88 * width * len(titles))
    with open_panels(target, width, [specification]) as (grid,):
        _draw_heat_maps(grid, pairs, titles)


def plot_ocp(tables: Tables, theory_name: str, target: FilePath | Axes) -> None:
    """Draw heat maps of the observed and predicted pairs in the result of `ocp`, as counts and as O/E.

    If the weighted-features theory was fitted, a bar chart of its scaled feature weights goes below them.
    """
    pairs = _drop_unattested_labels(tables["pairs"])
    label_count = len(set(pairs["first"]))
    feature_rows = [row for row in tables.get("features", ()) if row["margins"] == "fixed" and row["c"]]
    width = max(PAGE_WIDTH_INCHES, 0.25 * label_count)
    specifications = [GridSpecification(2, 2, 0.46 * width)] * 2
    if feature_rows:
        specifications.append(GridSpecification(1, 1, 0.8 + 0.2 * len(feature_rows)))

    with open_panels(target, width, specifications) as grids:
        predicted_title = f"Predicted by {theory_name}"
        observed_title = "Observed; dots are outside the model's 95% interval"
        _draw_heat_maps(grids[0], pairs, {"observed": observed_title, "predicted": predicted_title})
        _draw_heat_maps(grids[1], pairs, {"oe": "Observed", "predicted_oe": predicted_title})
        _mark_outliers(grids[0], pairs, label_count)
        if feature_rows:
            _draw_feature_weights(grids[2], feature_rows)


def _drop_unattested_labels(pairs: Table) -> Table:
    """Return `pairs` without the segments or classes that occur in no observed pair."""
    attested_labels: set[str] = set()
    for row in pairs:
        if row["observed"]:
            attested_labels.update((row["first"], row["second"]))
    keep_mask = np.array([{row["first"], row["second"]} <= attested_labels for row in pairs])
    return Table({name: np.array(column)[keep_mask] for name, column in pairs.columns.items()})


def _draw_heat_maps(grid: PanelGrid, pairs: Table, titles: dict[str, str]) -> None:
    """Draw one column of `pairs` in each panel, on a shared color scale.

    Args:
        pairs: A table with a row for each (first, second) pair, in row-major order.
        titles: The title of each column to draw. The columns are either all counts or all O/E.
    """
    labels = list(dict.fromkeys(pairs["first"]))
    is_oe = "oe" in titles
    columns = [np.asarray(pairs[name], float) for name in titles]
    max_value = MAX_PLOTTED_OE if is_oe else np.max(columns)

    # The font scales with the cells, so that labels do not overlap. The cells and their labels take about
    # 75% of a panel, and the labels at most 40% of that.
    available_points = POINTS_PER_INCH * 0.75 * min(grid.compute_panel_box(0).size)
    label_ems = _measure_max_width_ems(labels)
    font_points = min(
        grid.font_points,
        0.9 * available_points / (len(labels) + label_ems),
        0.4 * available_points / label_ems,
    )
    max_label_points = label_ems * font_points
    cell_points = (available_points - max_label_points) / len(labels)
    label_rotation = 90 if max_label_points > 0.9 * cell_points else 0
    values_fit_cells = cell_points > 2.4 * font_points

    for index, (axes, column, title) in enumerate(zip(grid.panels, columns, titles.values())):
        values = column.reshape(len(labels), -1)
        image = axes.imshow(values, "RdBu" if is_oe else "Blues", vmin=0, vmax=max_value, origin="upper")
        axes.grid(False)
        axes.set_title(title, pad=0.6 * grid.font_points)
        axes.set_xlabel("Second")
        axes.set_xticks(range(len(labels)), labels, rotation=label_rotation)
        axes.set_yticks(range(len(labels)), labels)
        axes.tick_params(labelsize=font_points, length=0)
        if is_oe and values_fit_cells:
            _draw_oe_values(axes, values, 0.8 * font_points)
        if index % grid.column_count == 0:
            axes.set_ylabel("First")
        if (index + 1) % grid.column_count == 0:
            _draw_color_bar(axes, image, is_oe, grid.font_points)


def _measure_max_width_ems(labels: Iterable[str]) -> float:
    """Return the width of the widest label, as a multiple of the font size."""
    font = FontProperties(family=FALLBACK_FONT_FAMILY)
    return max(TextPath((0, 0), label, 1, font).get_extents().width for label in labels)


def _draw_color_bar(axes: Axes, image: AxesImage, is_oe: bool, font_points: float) -> None:
    """Draw a color bar as an inset to the right of `axes`, so that it takes no space from other axes."""
    width = font_points / POINTS_PER_INCH
    to_right_edge = ScaledTranslation(1, 0, axes.transAxes)  # type: ignore[arg-type]
    inches_from_right_edge = axes.figure.dpi_scale_trans + to_right_edge
    transform = blended_transform_factory(inches_from_right_edge, axes.transAxes)
    bar_axes = axes.inset_axes((0.8 * width, 0.1, width, 0.8), transform=transform)
    color_bar = axes.figure.colorbar(image, cax=bar_axes, extend="max" if is_oe else "neither")
    color_bar.set_label("O/E" if is_oe else "Pairs", fontsize=font_points, labelpad=0.3 * font_points)
    bar_axes.tick_params(labelsize=0.9 * font_points, length=0.3 * font_points, pad=0.2 * font_points)


def _draw_oe_values(axes: Axes, values: np.ndarray, font_points: float) -> None:
    for i, j in np.argwhere(~np.isnan(values)):
        is_dark_cell = abs(values[i, j] - 1) > 0.6
        color = "white" if is_dark_cell else "black"
        axes.text(j, i, f"{values[i, j]:.2f}", ha="center", va="center", color=color, fontsize=font_points)


def _mark_outliers(grid: PanelGrid, pairs: Table, label_count: int) -> None:
    observed = np.asarray(pairs["observed"])
    is_outlier = (observed < pairs["low"]) | (observed > pairs["high"])
    row_indices, column_indices = np.divmod(np.flatnonzero(is_outlier), label_count)
    marker_area = (0.3 * grid.font_points) ** 2
    grid.panels[0].scatter(column_indices, row_indices, s=marker_area, color="darkorange", linewidths=0)


def _draw_feature_weights(grid: PanelGrid, rows: list[Row]) -> None:
    (axes,) = grid.panels
    bars = axes.barh(range(len(rows)), [row["scaled"] for row in rows], color="#0072b2")
    axes.set_yticks(range(len(rows)), [row["feature"] for row in rows])
    axes.bar_label(bars, fmt="%.2f", padding=3, fontsize="small")
    axes.invert_yaxis()
    axes.margins(x=0.2)
    axes.tick_params(labelsize=0.8 * grid.font_points)
    axes.set_title(f"Scaled feature weights, margins fixed (c = {rows[0]['c']:.2f})")

"""`open_panels`, which lays out the panels of a plot inside one matplotlib `Axes`, called the *host*.

The host is the user's, or fills a new figure that is saved to a file. A plot of one panel is drawn on the
host itself, and several panels are its insets. Titles, labels and color bars stay within the host's position,
so the result does not depend on the figure's layout engine. Sizes are in inches unless a name says points.
"""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import ceil, sqrt
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from fstphon.formats import FilePath, write_file

PRINT_DPI = 200
POINTS_PER_INCH = 72
MAX_FONT_POINTS = 10
MIN_FONT_POINTS = 5
# matplotlib ships this font, which has the IPA symbols.
FALLBACK_FONT_FAMILY = "DejaVu Sans"

_STYLE: Any = {
    "text.parse_math": False,  # A $ in a label is literal.
    "text.usetex": False,
    "pdf.fonttype": 42,  # TrueType
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class GridSpecification(NamedTuple):
    """A horizontal band of a plot: panels of equal size in row-major order, under an optional heading."""

    panel_count: int
    column_count: int
    height: float  # in a file; a host is divided in proportion to it
    heading: str = ""


@contextmanager
def open_figure(path: FilePath, width: float, height: float, dpi: int = 120) -> Iterator[Figure]:
    """Yield an empty figure, and save it on exit in the format that the extension of `path` names."""
    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        figure = Figure((width, height), layout="constrained")
        yield figure
        file_format = Path(path).suffix[1:].casefold()
        figure.savefig(buffer, format=file_format, dpi=dpi, bbox_inches="tight")
    write_file(path, buffer.getvalue())


@contextmanager
def open_panels(
    target: FilePath | Axes, width: float, specifications: Sequence[GridSpecification]
) -> Iterator[list["PanelGrid"]]:
    """Yield an empty grid for each specification, from the top. On exit, fit the panels around their labels.

    Args:
        target: The host, or the path of the file to write.
        width: The plot's width in a file. On a host that is smaller than the file, the fonts are smaller.
    """
    height = sum(specification.height for specification in specifications)
    with ExitStack() as stack:
        if isinstance(target, Axes):
            host = target
        else:
            figure = stack.enter_context(open_figure(target, width, height, PRINT_DPI))
            figure.set_layout_engine("none")
            host = figure.add_axes((0, 0, 1, 1))
        host_box = _get_host_box(host)
        scale = sqrt(host_box.width * host_box.height / (width * height))
        font_points = float(np.clip(scale * MAX_FONT_POINTS, MIN_FONT_POINTS, MAX_FONT_POINTS))
        font_style: Any = {
            "font.size": font_points,
            "font.family": [*matplotlib.rcParams["font.family"], FALLBACK_FONT_FAMILY],
        }
        stack.enter_context(matplotlib.rc_context(_STYLE | font_style))

        uses_insets = sum(specification.panel_count for specification in specifications) > 1
        if uses_insets:
            host.set_axis_off()
        grids = []
        top = 1.0
        for specification in specifications:
            bottom = top - specification.height / height
            band = Bbox.from_extents(0, bottom, 1, top)
            grids.append(PanelGrid(host, band, specification, font_points, uses_insets))
            top = bottom
        yield grids
        for grid in grids:
            grid.fit_margins()


class PanelGrid:
    """The panels of one `GridSpecification`.

    Attributes:
        panels: The axes to draw on, in row-major order.
        font_points: The size of ordinary text.
    """

    def __init__(
        self, host: Axes, band: Bbox, specification: GridSpecification, font_points: float, uses_insets: bool
    ) -> None:
        """Create the panels in `band`, which is in fractions of the host."""
        self.host = host
        self.font_points = font_points
        self.column_count = specification.column_count
        self.row_count = ceil(specification.panel_count / self.column_count)
        self._band = band
        self._heading = specification.heading
        self._heading_height = 0.0
        # [row, column, side], where the sides are left, bottom, right and top
        self._margins = np.zeros((self.row_count, self.column_count, 4))

        self.panels = [host]
        if uses_insets:
            self.panels = [host.inset_axes((0, 0, 1, 1)) for _ in range(specification.panel_count)]
        for index, axes in enumerate(self.panels):
            axes.set_axes_locator(_PanelLocator(self, index))
            axes.tick_params(labelsize=font_points, length=0.35 * font_points, pad=0.35 * font_points)

    def share_y_axis(self) -> None:
        """Give the panels one y axis, with tick labels in the first column only."""
        for index, axes in enumerate(self.panels[1:], 1):
            axes.sharey(self.panels[0])
            axes.tick_params(labelleft=index % self.column_count == 0)

    def fit_margins(self) -> None:
        """Style the panels' text, wrap it to their size, and make room for it."""
        if self._heading:
            self._draw_heading()
        for axes in self.panels:
            for label in (axes.title, axes.xaxis.label, axes.yaxis.label):
                label.set_fontsize(self.font_points)
            axes.xaxis.labelpad = axes.yaxis.labelpad = 0.4 * self.font_points
            # The host's text predates `_STYLE`.
            labels = [*axes.get_xticklabels(), *axes.get_yticklabels()]
            for label in (axes.title, axes.xaxis.label, axes.yaxis.label, *labels):
                label.set(fontfamily=matplotlib.rcParams["font.family"], parse_math=False, usetex=False)

        self._measure_margins()
        for index, axes in enumerate(self.panels):
            box = self.compute_panel_box(index)
            _wrap_text(axes.title, box.width)
            _wrap_text(axes.xaxis.label, box.width)
            _wrap_text(axes.yaxis.label, box.height)
        self._measure_margins()

    def compute_panel_box(self, index: int) -> Bbox:
        """Return the position of a panel without its labels, for the host's current position."""
        host_box = _get_host_box(self.host)
        left_margins, _, right_margins, _ = self._margins.max(axis=0).T
        _, bottom_margins, _, top_margins = self._margins.max(axis=1).T
        row, column = divmod(index, self.column_count)
        x_offset, width = _compute_span(host_box.width, left_margins, right_margins, column)
        band_height = self._band.height * host_box.height - self._heading_height
        y_offset, height = _compute_span(band_height, top_margins, bottom_margins, row)
        band_top = host_box.y0 + self._band.y1 * host_box.height - self._heading_height
        return Bbox.from_bounds(host_box.x0 + x_offset, band_top - y_offset - height, width, height)

    def _draw_heading(self) -> None:
        if self.host in self.panels:
            self.host.set_title(f"{self._heading}\n{self.host.get_title()}".strip())
            return
        heading = self.host.text(0.5, self._band.y1, self._heading, transform=self.host.transAxes)
        heading.set(horizontalalignment="center", verticalalignment="top", fontweight="bold")
        _wrap_text(heading, _get_host_box(self.host).width)
        self._heading_height = heading.get_window_extent().height / self.host.figure.dpi

    def _measure_margins(self) -> None:
        padding = 0.4 * self.font_points / POINTS_PER_INCH
        for index, axes in enumerate(self.panels):
            outer_box: Any = axes.get_tightbbox(for_layout_only=True)
            overhang_pixels = np.abs(outer_box.extents - axes.bbox.extents)
            self._margins[divmod(index, self.column_count)] = overhang_pixels / axes.figure.dpi + padding


@dataclass(frozen=True)
class _PanelLocator:
    """An axes locator. matplotlib calls it at each draw, so a panel follows a host that is moved."""

    grid: PanelGrid
    index: int

    def __call__(self, axes: Artist, renderer: object) -> Bbox:
        figure = self.grid.host.figure
        inches_to_figure = figure.dpi_scale_trans - figure.transSubfigure
        return self.grid.compute_panel_box(self.index).transformed(inches_to_figure)

    def get_subplotspec(self) -> SubplotSpec | None:
        """Return the host's cell. `tight_layout` requires this method of a locator."""
        return self.grid.host.get_subplotspec()


def _get_host_box(host: Axes) -> Bbox:
    """Return the position that the figure allots to `host`, before any locator or aspect ratio applies."""
    figure_to_inches = host.figure.transSubfigure - host.figure.dpi_scale_trans
    return host.get_position(original=True).transformed(figure_to_inches)


def _compute_span(
    total_length: float, leading_margins: np.ndarray, trailing_margins: np.ndarray, index: int
) -> tuple[float, float]:
    """Return the offset and length of one of several equal spans, which have the given margins."""
    margins = leading_margins + trailing_margins
    # A negative length would mirror the panel, so labels overflow a host that is too small for them.
    length = max(total_length - margins.sum(), 0.1 * abs(total_length)) / len(margins)
    return margins[:index].sum() + index * length + leading_margins[index], length


def _wrap_text(text: Text, max_length: float) -> None:
    """Break the lines of `text` until none is longer than `max_length` in its direction of writing."""
    lines = text.get_text().splitlines()
    dimension = 1 if text.get_rotation() else 0
    max_pixels = max_length * text.figure.dpi
    for character_count in range(max(map(len, lines), default=0) - 1, 0, -1):
        if text.get_window_extent().size[dimension] <= max_pixels:
            return
        text.set_text("\n".join(fill(line, character_count) for line in lines))

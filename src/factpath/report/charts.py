"""The charts of a comparison. In SVG their text is not outlined, so the reader's fonts can render any script."""

import io
import warnings
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "factpath", "text.parse_math": False, "font.size": 9}
_MAX_LABEL_LENGTH = 44
_MARKERS = "osD^vP*X<>"


def render_dot_plot(table: pd.DataFrame, x_label: str) -> str:
    """Render an SVG with a row for each row of `table`, and a marker for each column."""
    row_count, column_count = table.shape
    with matplotlib.rc_context(_STYLE):
        figure = Figure((10, max(1.2 + 0.36 * row_count, 0.8 + 0.2 * column_count)), layout="constrained")
        axes = figure.subplots()
        rows = np.arange(row_count)
        for index, name in enumerate(table):
            offset = 0.6 * (index + 0.5) / column_count - 0.3
            marker = _MARKERS[index % len(_MARKERS)]
            axes.plot(table[name], rows + offset, marker, color=_get_color(index), markersize=4.5, label=name)
        for row in rows[::2]:
            axes.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
        axes.set_yticks(rows, [_shorten_label(label) for label in table.index])
        axes.set(xlabel=x_label, ylim=(row_count - 0.5, -0.5))
        return _render_svg(figure)


def render_line_chart(table: pd.DataFrame, x_label: str, y_label: str) -> str:
    """Render an SVG that plots each column of `table`, whose values are in [0, 1], against the index."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure((8, 4.5), layout="constrained")
        axes = figure.subplots()
        for index, name in enumerate(table):
            axes.plot(table.index, table[name], color=_get_color(index), label=name)
        axes.set(xlabel=x_label, ylabel=y_label, xlim=(0, table.index.max()), ylim=(0, 1.02))
        return _render_svg(figure)


def render_scatter_plots(points: pd.DataFrame) -> str:
    """Render an SVG with a panel for each value of `vectors`, in which `x` and `y` are colored by `seen`."""
    groups = points.groupby("vectors", sort=False)
    with matplotlib.rc_context(_STYLE):
        figure = Figure((11, 3.6), layout="constrained")
        panels = figure.subplots(1, len(groups), squeeze=False)[0]
        for axes, (title, rows) in zip(panels, groups, strict=True):
            for index, (label, is_seen) in enumerate({"seen": True, "unseen": False}.items()):
                series = rows[rows["seen"] == is_seen]
                legend_label = label if axes is panels[0] else None  # all panels share one legend
                axes.plot(series["x"], series["y"], ".", color=_get_color(index), markersize=4, label=legend_label)
            axes.set(title=title, xticks=[], yticks=[])
        return _render_svg(figure)


def plot_bar_panels(panels: Mapping[str, pd.DataFrame], title: str) -> Figure:
    """Plot a panel for each table, with a bar for each row's `value` and an error bar for its `deviation`."""
    heights = [0.9 + 0.26 * len(table) for table in panels.values()] or [1]
    with matplotlib.rc_context(_STYLE):
        figure = Figure((7, 0.3 + sum(heights)), dpi=120, layout="constrained")
        all_axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (metric, table) in zip(all_axes, panels.items(), strict=False):
            rows = table.sort_values("value", kind="stable")
            bars = axes.barh(rows.index, rows["value"], xerr=rows["deviation"].fillna(0), color=_get_color(0))
            axes.bar_label(bars, fmt="%.3f", padding=3)
            axes.set(xlabel=metric, xlim=(0, 1.1))
            axes.spines[["top", "right"]].set_visible(False)
        if title.isascii():  # the bundled font has no glyphs for many scripts
            figure.suptitle(title)
        return figure


def _shorten_label(label: str) -> str:
    return label if len(label) <= _MAX_LABEL_LENGTH else "…" + label[-_MAX_LABEL_LENGTH:]


def _get_color(index: int) -> tuple[float, ...]:
    """Return one of ten saturated colors, followed by their ten light variants."""
    return matplotlib.colormaps["tab20"](2 * index % 20 + index // 10 % 2)


def _render_svg(figure: Figure) -> str:
    figure.legend(loc="outside right upper", frameon=False)
    with warnings.catch_warnings(), io.StringIO() as buffer:
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="svg", metadata={"Date": None})
        return buffer.getvalue()

"""The figures of a study."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from driftlab.support.drawing import COLOURS, GREY, INK, legend, legend_lines, line_style, literal
from driftlab.support.wording import format_number

MOST_SETTINGS = 3  # of one model
MOST_LADDERS = 12
MOST_SHADE = 0.9  # the opacities of a panel's bands, added up
MARKER_STEP = 16  # points of a curve
LEGEND_LINE = 0.2  # inches
PANEL = (3.3, 2.6)  # inches


def drifts(curves: pd.DataFrame, estimators: Sequence[str]) -> Figure:
    """One model's estimates, in its longest, middle and shortest settings."""
    groups = curves.groupby(["noise", "scheme", "delta", "N"], sort=False)
    ranked = sorted(groups.indices, key=lambda setting: -setting[2] * setting[3])
    picked = np.unique(np.linspace(0, len(ranked) - 1, MOST_SETTINGS).round().astype(int))
    figure, axes = _panels(len(picked))
    handles: dict[str, Artist] = {}
    for ax, index in zip(axes, picked):
        noise, _, delta, length = setting = ranked[index]
        group = groups.get_group(setting)
        grid, truth = (group[name].iloc[0] for name in ("grid", "truth"))
        (handles["true drift"],) = ax.plot(grid, truth, "--", color=INK, linewidth=1, zorder=3)
        by_estimator = group.groupby("estimator", sort=False)
        shade = min(0.15, MOST_SHADE / len(by_estimator))
        for name, fits in by_estimator:
            low, middle, high = np.quantile(np.stack(fits["drift"]), [0.1, 0.5, 0.9], axis=0)
            position = estimators.index(name)
            style = line_style(position)
            # Staggered, so that lines which coincide do not hide each other's markers.
            style["markevery"] = (3 * position % MARKER_STEP, MARKER_STEP)
            if len(estimators) <= len(COLOURS):
                style["marker"] = ""
            ax.fill_between(grid, low, high, color=style["color"], alpha=shade, linewidth=0)
            (handles[name],) = ax.plot(grid, middle, linewidth=1.2, **style)
        low, high = np.nanmin(truth), np.nanmax(truth)
        margin = 0.3 * (high - low) or 1
        ax.set(xlabel="x", ylim=(low - margin, high + margin))
        ax.set_title(
            f"{literal(noise)}, δ = {format_number(delta)}, T = {format_number(delta * length)}"
        )
    axes[0].set_ylabel(f"drift of {literal(curves['model'].iloc[0])}")
    return _with_legend(figure, handles)


def rates(
    summary: pd.DataFrame, slopes: pd.DataFrame, measure: str, estimators: Sequence[str]
) -> Figure:
    """Risk against T on log scales, a panel per ladder."""
    keys = ["model", "noise", "scheme"]
    ladders = list(slopes.groupby(keys, sort=False))[:MOST_LADDERS]
    figure, axes = _panels(len(ladders))
    handles: dict[str, Artist] = {}
    cells = summary.groupby([*keys, "estimator"])
    for ax, (labels, ladder) in zip(axes, ladders):
        ends = []
        for name in ladder["estimator"]:
            rungs = cells.get_group((*labels, name)).sort_values("T")
            if len(rungs := rungs[rungs[measure] > 0]):
                t, risk, error = (
                    rungs[column].to_numpy() for column in ("T", measure, f"{measure}_se")
                )
                style = line_style(estimators.index(name))
                handles[name] = ax.errorbar(
                    t, risk, np.minimum(error, 0.9 * risk), linewidth=1, **style
                )[0]
                if (partial := rungs["failed"].to_numpy() > 0).any():
                    (crosses,) = ax.plot(t[partial], risk[partial], "x", color=INK, zorder=3)
                    handles["some replicates failed"] = crosses
                ends.append((risk[-1], t[0], t[-1]))
        for guide, dashes, colour in (("bound", ":", GREY), ("minimax", "--", INK)):
            if ends and np.isfinite(exponent := ladder[guide].iloc[0]):
                last, first_t, last_t = min(ends)
                heights = 0.7 * last * np.array([(first_t / last_t) ** exponent, 1])
                (handles[f"{guide} slope"],) = ax.plot(
                    [first_t, last_t], heights, dashes, color=colour
                )
        ax.set(
            title=literal(", ".join(labels)), xlabel="T = Nδ", ylabel=measure.replace("l2_", "L2 ")
        )
        if ends:
            _log_scales(ax)
    return _with_legend(figure, handles)


def against_printed(printed: pd.DataFrame, estimators: Sequence[str]) -> Figure:
    figure, (ax,) = _panels(1, (4.4, 3.8))
    ends = np.array([printed["printed_risk"].min() / 1.5, printed["printed_risk"].max() * 1.5])
    handles: dict[str, Artist] = {}
    handles["within a factor of 2"] = ax.fill_between(
        ends, ends / 2, ends * 2, color=GREY, alpha=0.3, linewidth=0
    )
    ax.plot(ends, ends, color=GREY, linewidth=0.8)
    for name, cells in printed.groupby("estimator", sort=False):
        style = line_style(estimators.index(name))
        style["linestyle"] = ""
        (handles[name],) = ax.plot(cells["printed_risk"], cells["risk"], **style)
    ax.set(xlabel="printed risk", ylabel="our risk")
    _log_scales(ax)
    return _with_legend(figure, handles)


def _panels(count: int, size: tuple[float, float] = PANEL) -> tuple[Figure, list[Axes]]:
    """With fixed margins: a layout engine would double the time of a report."""
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    width, height = max(columns * size[0], 4.4), rows * size[1] + 0.15
    figure = Figure((width, height))
    margins = {"left": 0.7 / width, "right": 1 - 0.15 / width, "top": 1 - 0.3 / height}
    figure.subplots_adjust(bottom=0.65 / height, wspace=0.32, hspace=0.45, **margins)
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def _with_legend(figure: Figure, handles: dict[str, Artist]) -> Figure:
    """The figure grows at the bottom to hold it."""
    if not handles:
        return figure
    labels = list(map(legend_lines, handles))
    longest = max(len(line) for lines in labels for line in lines)
    column_width = 0.8 + 0.075 * longest
    width, height = figure.get_size_inches()
    width = max(width, column_width)
    columns = int(width / column_width)
    lines = math.ceil(len(labels) / columns) * max(map(len, labels))
    taller = height + LEGEND_LINE * lines
    margins = figure.subplotpars
    figure.set_size_inches(width, taller)
    figure.subplots_adjust(
        top=1 - (1 - margins.top) * height / taller,
        bottom=1 - (1 - margins.bottom) * height / taller,
    )
    legend(figure, handles, loc="lower center", ncols=columns, handlelength=3)
    return figure


def _log_scales(ax: Axes) -> None:
    ax.set(xscale="log", yscale="log")
    for axis in (ax.xaxis, ax.yaxis):
        low, high = axis.get_view_interval()
        marks = (1,) if high / low > 300 else (1, 3) if high / low > 12 else (1, 2, 3, 5, 7)
        axis.set_major_locator(LogLocator(subs=marks, numticks=20 if len(marks) > 1 else 6))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter("{x:g}")

"""The figures of a study. An estimator has the same marker, dashes and colour in all of them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from driftlab.study.records.columns import SETTING
from driftlab.study.report.findings import geometric_mean, relative_risks
from driftlab.study.report.panels import log_scales, panels, with_legend
from driftlab.study.report.results import Measure, Results
from driftlab.study.report.sweeps import Sweep
from driftlab.study.report.tables import GUIDES
from driftlab.support.drawing import GREY, INK, line_style, literal

MOST_SETTINGS = 4  # of one model
MOST_PANELS = 6  # which fill a page
MOST_LADDERS = 12
MOST_SHADE = 0.9  # the opacities of a panel's bands, added up
MOST_DOTS = 200  # of one estimator's replicates
MARKER_STEP = 16  # points of a curve
GUIDE_DASHES = {"stated_slope": (0, (8, 2)), "minimax": "--", "bound": (0, (1, 3))}
LOG_SPAN = 8  # swept values whose ends have a larger ratio get a log scale

Handles = dict[str, Artist]


def _style(results: Results, estimator: Any) -> dict[str, Any]:
    return line_style(results.estimators.index(estimator))


def _dots(results: Results, estimator: Any) -> dict[str, Any]:
    return _style(results, estimator) | {"linestyle": ""}


def _curve_style(results: Results, estimator: Any) -> dict[str, Any]:
    # Staggered, so that lines which coincide do not hide each other's markers.
    first = 3 * results.estimators.index(estimator) % MARKER_STEP
    return _style(results, estimator) | {"markevery": (first, MARKER_STEP), "linewidth": 1.1}


def _estimators(results: Results, rows: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    for label, own in rows.groupby("estimator", sort=False):
        yield str(label), results.name("estimator", str(label)), own


def _some_settings(rows: pd.DataFrame, most: int) -> list[pd.DataFrame]:
    """Evenly spread over the study's order, from the first setting to the last."""
    groups = list(rows.groupby(SETTING, sort=False).indices.values())
    groups.sort(key=lambda positions: positions[0])
    picked = np.unique(np.linspace(0, len(groups) - 1, most).round().astype(int))
    return [rows.iloc[groups[index]] for index in picked]


def _setting_panels(results: Results, groups: Sequence[pd.DataFrame]) -> tuple[Figure, list[Axes]]:
    return panels([results.setting_title(group.iloc[0].to_dict()) for group in groups])


def _strip(ax: Axes, position: int, values: pd.Series, middle: float, style: dict) -> Artist:
    """Values side by side, with a bar at their middle."""
    offsets = np.linspace(-0.25, 0.25, len(values) + 2)[1:-1]
    ax.plot([position - 0.35, position + 0.35], [middle, middle], color=INK, linewidth=1, zorder=3)
    return ax.plot(position + offsets, values, alpha=0.7, **style)[0]


def against_reference(results: Results) -> Figure | None:
    cells = relative_risks(results).dropna(subset="ratio")
    cells = cells[cells["estimator"] != results.reference]
    if cells.empty:
        return None
    figure, (ax,) = panels([f"Risk relative to {results.name('estimator', results.reference)}"])
    handles: Handles = {}
    for position, (label, name, own) in enumerate(_estimators(results, cells)):
        middle = geometric_mean(own["ratio"])
        handles[name] = _strip(ax, position, own["ratio"], middle, _dots(results, label))
    ax.plot([-0.5, len(handles) - 0.5], [1, 1], "--", color=GREY, linewidth=1)
    ax.set(xticks=[], xlabel="estimator", ylabel="ratio of risks")
    log_scales(ax, "y")
    return with_legend(figure, handles)


def risk_by_time(results: Results) -> Figure | None:
    cells = results.summary[results.summary["risk"] > 0]
    if cells.empty:
        return None
    figure, (ax,) = panels(["Risk in every cell"], plot_height=2.4)
    handles: Handles = {}
    for index, (model, own) in enumerate(cells.groupby("model", sort=False)):
        style: dict[str, Any] = line_style(index) | {"linestyle": ""}
        (dots,) = ax.plot(_observed_time(own), own["risk"], alpha=0.7, **style)
        handles[results.name("model", str(model))] = dots
    ax.set(xlabel="time observed", ylabel="risk")
    log_scales(ax)
    return with_legend(figure, handles)


def _observed_time(cells: pd.DataFrame) -> pd.Series:
    return cells["T"] * cells["tracks"]


def spread(results: Results) -> Figure | None:
    scored = results.replicates[results.replicates["risk"] > 0]
    if scored.empty:
        return None
    groups = _some_settings(scored, MOST_PANELS)
    figure, axes = _setting_panels(results, groups)
    handles: Handles = {}
    for ax, group in zip(axes, groups):
        for position, (label, name, own) in enumerate(_estimators(results, group)):
            low, middle, high = own["risk"].quantile([0.25, 0.5, 0.75])
            ax.fill_between([position - 0.35, position + 0.35], low, high, color="#e4e4e4")
            dots = own["risk"].head(MOST_DOTS)
            handles[name] = _strip(ax, position, dots, middle, _dots(results, label))
        ax.set(xticks=[], xlabel="estimator", ylabel="risk of a replicate")
        log_scales(ax, "y")
    return with_legend(figure, handles)


def drifts(results: Results, curves: pd.DataFrame) -> Figure:
    """One model's estimates."""
    groups = _some_settings(curves, MOST_SETTINGS)
    figure, axes = _setting_panels(results, groups)
    handles: Handles = {}
    for ax, group in zip(axes, groups):
        grid, truth = (group[name].iloc[0] for name in ("grid", "truth"))
        (handles["true drift"],) = ax.plot(grid, truth, "--", color=INK, linewidth=1, zorder=3)
        shade = min(0.15, MOST_SHADE / group["estimator"].nunique())
        for label, name, fits in _estimators(results, group):
            low, middle, high = np.quantile(np.stack(list(fits["drift"])), [0.1, 0.5, 0.9], axis=0)
            style = _curve_style(results, label)
            ax.fill_between(grid, low, high, color=style["color"], alpha=shade, linewidth=0)
            (handles[name],) = ax.plot(grid, middle, **style)
        low, high = np.nanmin(truth), np.nanmax(truth)
        margin = 0.3 * (high - low) or 1
        ax.set(xlabel="x", ylabel="drift", ylim=(low - margin, high + margin))
    return with_legend(figure, handles)


def bias_and_variance(results: Results, pointwise: pd.DataFrame) -> Figure:
    """One model's, in the setting that observes it longest."""
    time = pointwise["delta"] * pointwise["N"] * pointwise["tracks"]
    (group,) = _some_settings(pointwise[time == time.max()], 1)
    figure, (left, right) = _setting_panels(results, [group, group])
    handles: Handles = {}
    left.axhline(0, color=GREY, linewidth=0.8)
    for label, name, own in _estimators(results, group):
        (handles[name],) = left.plot(own["x"], own["bias"], **_curve_style(results, label))
        right.plot(own["x"], own["variance"], **_curve_style(results, label))
    left.set(xlabel="x", ylabel="bias")
    right.set(xlabel="x", ylabel="variance")
    if (group["variance"] > 0).all():
        log_scales(right, "y")
    return with_legend(figure, handles)


def _means(
    ax: Axes, x: Any, cells: pd.DataFrame, measure: str, style: dict, handles: Handles
) -> None:
    """With bars of one standard error, which stay above zero for the log scale."""
    mean, error = cells[measure].to_numpy(float), cells[f"{measure}_se"].to_numpy(float)
    ax.errorbar(x, mean, [np.minimum(error, 0.9 * mean), error], linewidth=1, **style)
    if (partial := cells["failed"].to_numpy() > 0).any():
        (crosses,) = ax.plot(np.asarray(x)[partial], mean[partial], "x", color=INK, zorder=3)
        handles["some replicates failed"] = crosses


def rates(results: Results, measure: Measure) -> Figure:
    """A panel per ladder, with the lines that were fitted."""
    keys = ["model", "noise", "scheme"]
    ladders = [rows for _, rows in results.tables["rates"].groupby(keys, sort=False)][:MOST_LADDERS]
    figure, axes = panels([results.labels_title(rows.iloc[0].to_dict()) for rows in ladders])
    handles: Handles = {}
    cells = results.summary.groupby([*keys, "estimator"])
    for ax, ladder in zip(axes, ladders):
        ends, fitted = [], {}
        for row in ladder.to_dict("records"):
            rungs = cells.get_group(tuple(row[key] for key in [*keys, "estimator"]))
            if (rungs := rungs[rungs[measure.column] > 0]).empty:
                continue
            time = _observed_time(rungs).to_numpy(float)
            span, slope = np.array([time.min(), time.max()]), row[f"{measure.prefix}slope"]
            style = _style(results, row["estimator"])
            _means(ax, time, rungs, measure.column, style | {"linestyle": ""}, handles)
            level = geometric_mean(rungs[measure.column] / time**slope)
            ax.plot(span, level * span**slope, linewidth=1, **style, markevery=[])
            (sample,) = ax.plot([], [], linewidth=1, **style)
            handles[results.name("estimator", row["estimator"])] = sample
            if np.isfinite(slope):
                fitted[sample] = f"{slope:z.2f}".replace("-", "−")
            ends.append((rungs[measure.column].iloc[time.argmax()], *span))
        if ends and measure in results.measures[:2]:  # the theory is of squared errors
            _guides(ax, ladder.iloc[0], min(ends), handles)
        in_tracks = results.summary.merge(ladder[keys].head(1))["tracks"].max() > 1
        ax.set(xlabel="T × tracks" if in_tracks else "T = Nδ", ylabel=literal(measure.title))
        if ends:
            log_scales(ax)
        if 0 < len(fitted) <= MOST_PANELS:
            compact: Any = {"fontsize": 7, "title_fontsize": 7, "labelspacing": 0.2}
            ax.legend(fitted, fitted.values(), title="slope", loc="best", **compact)
    return with_legend(figure, handles)


def _guides(ax: Axes, ladder: pd.Series, end: tuple[float, ...], handles: Handles) -> None:
    """They end just below the lowest risk."""
    risk, first, last = end
    for guide in GUIDES:
        if np.isfinite(exponent := ladder.get(guide, np.nan)):
            heights = 0.6 * risk * np.array([(first / last) ** exponent, 1])
            (handles[f"{guide.removesuffix('_slope')} slope"],) = ax.plot(
                [first, last], heights, linestyle=GUIDE_DASHES[guide], color=INK, linewidth=0.8
            )


def swept(results: Results, sweep: Sweep) -> Figure:
    """Risk against a swept value."""
    groups = list(sweep.cells.groupby("panel", sort=False))[:MOST_PANELS]
    figure, axes = panels([str(title) for title, _ in groups])
    lines = list(dict.fromkeys([*results.names["estimator"].values(), *sweep.cells["line"]]))
    handles: Handles = {}
    for ax, (_, group) in zip(axes, groups):
        for name, cells in group.groupby("line", sort=False):
            style = line_style(lines.index(name))
            _means(ax, cells["value"].to_numpy(), cells, "risk", style, handles)
            (handles[str(name)],) = ax.plot([], [], linewidth=1, **style)
        values = group["value"]
        wide = sweep.numeric and values.min() > 0 and values.max() > LOG_SPAN * values.min()
        log_scales(ax, "xy" if wide else "y")
        if wide and values.nunique() <= MOST_PANELS:
            ax.set_xticks(values.unique().astype(float))
        ax.set(xlabel=literal(sweep.name), ylabel="risk")
    return with_legend(figure, handles)


def against_printed(results: Results) -> Figure:
    printed = results.tables["printed"]
    figure, (ax,) = panels(["Against Schmisser (2011)"], plot_height=3)
    ends = np.array([printed["printed_risk"].min() / 1.5, printed["printed_risk"].max() * 1.5])
    handles: Handles = {}
    handles["within a factor of 2"] = ax.fill_between(
        ends, ends / 2, ends * 2, color=GREY, alpha=0.3, linewidth=0
    )
    ax.plot(ends, ends, color=GREY, linewidth=0.8)
    for label, name, cells in _estimators(results, printed):
        (handles[name],) = ax.plot(cells["printed_risk"], cells["risk"], **_dots(results, label))
    ax.set(xlabel="printed risk", ylabel="our risk")
    log_scales(ax)
    return with_legend(figure, handles)

"""The report of all groups."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from driftlab.fits.groups.rows import FREE_WALK
from driftlab.fits.groups.table import HEADINGS, GroupTable
from driftlab.support.arrays import thin
from driftlab.support.atomic import write_text
from driftlab.support.drawing import COLOURS, GREY, INK, embedded, legend, literal, styled
from driftlab.support.pages import render

TEMPLATE = Path(__file__).with_name("templates") / "groups.html"
SIZE = (5.4, 3.5)  # inches
MOST_NAMED = 20  # groups on an axis; more are sorted by their estimate
MOST_CURVES = 300  # more would hide each other


def write_report(groups: GroupTable, path: Path, title: str) -> None:
    names = [n for n in groups.figure_names if any(n in g.figures for g in groups.groups)]
    if "D" in names:
        names.remove("sigma")  # it says the same
    pictures = []
    with styled():
        for name in names:
            ax = _axes()
            _intervals(ax, groups, name)
            pictures.append((ax, "Each group's estimate, with its 95% interval."))
        if any(group.displacement for group in groups.groups):
            for draw in (_displacements, _displacement_ratios):
                ax = _axes()
                draw(ax, groups)
                pictures.append((ax, draw.__doc__ or ""))
        figures = [(ax.get_title("left"), text, _image(ax)) for ax, text in pictures]
    has_walks = any(group.model == FREE_WALK for group in groups.groups)
    page = render(TEMPLATE, title=title, groups=groups, figures=figures, has_walks=has_walks)
    write_text(path, page)


def _axes() -> Axes:
    return Figure(SIZE, layout="constrained").add_subplot()


def _image(ax: Axes) -> str:
    assert isinstance(ax.figure, Figure)
    return embedded(ax.figure)


def _intervals(ax: Axes, groups: GroupTable, name: str) -> None:
    shown = [group for group in groups.groups if name in group.figures]
    is_named = len(shown) <= MOST_NAMED
    if not is_named:
        shown.sort(key=lambda group: group.figures[name].value)
    value, low, high = np.array([group.figures[name] for group in shown]).T
    places = np.arange(1, len(shown) + 1)
    heading = literal(HEADINGS.get(name, name.removeprefix("parameter_")))
    label = f"D ({literal(groups.unit_of_d)})" if name == "D" else heading
    if is_named:
        ax.hlines(places, low, high, color=COLOURS[0])
        ax.plot(value, places, "o", markersize=4)
        ax.set_yticks(places, [literal(group.label) for group in shown])
        ax.set(xlabel=label, ylim=(len(shown) + 0.5, 0.5))
    else:
        ax.vlines(places, low, high, color=GREY, linewidth=0.8)
        ax.plot(places, value, ".", markersize=3)
        ax.set(xlabel="groups, in the order of their estimates", ylabel=label)
        if name == "D":  # it differs between particles by orders of magnitude
            ax.set(yscale="log", ylim=(np.quantile(value, 0.05) / 10, None))
    ax.set_title(heading)


def _displacements(ax: Axes, groups: GroupTable) -> None:
    """The mean squared displacement of the data, and that which each fit implies. With many
    groups, eight are shown, from the slowest to the fastest."""
    shown = [group for group in groups.groups if group.displacement]
    if len(shown) > len(COLOURS):
        shown.sort(key=lambda group: group.displacement.observed[0] if group.displacement else 0)
        shown = [shown[i] for i in np.linspace(0, len(shown) - 1, len(COLOURS)).astype(int)]
    handles = {}
    for group, colour in zip(shown, COLOURS):
        assert group.displacement
        lags, observed, implied = group.displacement
        (handles[group.label],) = ax.plot(lags, observed, "o", color=colour, markersize=3)
        ax.plot(lags, implied, color=colour, linewidth=1)
    unit = groups.labels.value_unit
    ax.set(xscale="log", yscale="log", xlabel=_lag_label(groups))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(LogFormatter())
    ax.set_ylabel(f"MSD ({literal(unit)}²)" if unit else "MSD")
    ax.set_title("Mean squared displacement: observed (dots) and implied (lines)")
    legend(ax, handles, loc="upper left", bbox_to_anchor=(1, 1))


def _displacement_ratios(ax: Axes, groups: GroupTable) -> None:
    """Single short tracks scatter widely. If most curves fall with the lag, the motion is more
    confined than its model. If most rise, it is more directed or persistent."""
    curves = [group.displacement for group in groups.groups if group.displacement]
    for lags, observed, implied in thin(curves, at_most=MOST_CURVES):
        ax.plot(lags, observed / implied, color=COLOURS[0], alpha=max(len(curves) ** -0.5, 0.2))
    ax.axhline(1, color=INK, linestyle="--", linewidth=1)
    ax.set(xlabel=_lag_label(groups), ylabel="observed / implied", ylim=(0, None))
    ax.set_title("Mean squared displacement: observed over implied")


def _lag_label(groups: GroupTable) -> str:
    unit = groups.labels.time_unit
    return f"lag ({literal(unit)})" if unit else "lag"

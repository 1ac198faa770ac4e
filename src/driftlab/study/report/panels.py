"""The frame of a study's figures: panels as wide as a page, titles, a legend and log scales."""

import math
import textwrap

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from driftlab.support.drawing import legend, legend_lines, literal

# Lengths are in inches. A figure is as wide as a page's text, so that it is printed unscaled.
PAGE, SINGLE = 6.5, 5.4
PLOT_HEIGHT = 1.8
BELOW_PLOT = 0.6
LEGEND_LINE = 0.2
TITLE_LINE = 0.16
TITLE_WIDTH, SINGLE_TITLE_WIDTH = 38, 60  # characters
TITLE_LINES = 4
TICKS = (
    (300, (1,)),
    (40, (1, 3)),
    (10, (1, 2, 5)),
    (4, (1, 2, 3, 5, 7)),
)  # by the ratio of an axis's ends


def panels(titles: list[str], plot_height: float = PLOT_HEIGHT) -> tuple[Figure, list[Axes]]:
    """With fixed margins: a layout engine would double the time of a report."""
    room = TITLE_WIDTH if len(titles) > 1 else SINGLE_TITLE_WIDTH
    unbroken = (title.replace(" = ", "\u00a0=\u00a0") for title in titles)
    lines = [textwrap.wrap(title, room, max_lines=TITLE_LINES) for title in unbroken]
    above = 0.15 + TITLE_LINE * max(map(len, lines))
    columns = min(len(titles), 2)
    rows = math.ceil(len(titles) / columns)
    width, height = PAGE if columns > 1 else SINGLE, rows * (above + plot_height + BELOW_PLOT)
    figure = Figure((width, height))
    figure.subplots_adjust(
        left=0.75 / width,
        right=1 - 0.2 / width,
        top=1 - above / height,
        bottom=BELOW_PLOT / height,
        wspace=0.32,
        hspace=(above + BELOW_PLOT) / plot_height,
    )
    grid = figure.add_gridspec(rows, columns)
    axes = [figure.add_subplot(grid[index]) for index in range(len(titles))]
    for ax, title in zip(axes, lines):
        ax.set_title("\n".join(map(literal, title)), fontsize=9)
    return figure, axes


def with_legend(figure: Figure, handles: dict[str, Artist]) -> Figure:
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


def log_scales(ax: Axes, which: str = "xy") -> None:
    for name in which:
        ax.set(**{f"{name}scale": "log"})
        axis = ax.xaxis if name == "x" else ax.yaxis
        low, high = axis.get_view_interval()
        if marks := next((marks for span, marks in TICKS if high / low > span), None):
            axis.set_major_locator(LogLocator(subs=marks, numticks=20 if len(marks) > 1 else 6))
        else:
            axis.set_major_locator(MaxNLocator(5))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter("{x:g}")

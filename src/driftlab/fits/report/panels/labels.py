"""Names, units and marks that the panels share."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from driftlab.fits.model import FittedModel
from driftlab.fits.report.summary import state_names
from driftlab.fits.units import UNNAMED_TIME
from driftlab.support.drawing import GREY, INK, legend, literal

BELOW_THE_LABEL = 3.2  # font sizes from the axis


def labelled(name: str, unit: str) -> str:
    is_known = unit and not unit.startswith(("per " + UNNAMED_TIME, "per √" + UNNAMED_TIME))
    return literal(f"{name} ({unit})" if is_known else name)


def state_label(fit: FittedModel, entry: int = 0) -> str:
    unit = fit.units.value if entry < fit.data.dimension else fit.units.velocity
    return labelled(state_names(fit)[entry], unit)


def name_coordinates(ax: Axes, fit: FittedModel, lines: list[Line2D]) -> None:
    """Below the panel, where it hides no data."""
    if len(lines) > 1:
        handles = dict(zip(fit.data.names, lines))
        legend(
            ax,
            handles,
            ncols=3,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            borderaxespad=BELOW_THE_LABEL,
        )


def mark_fixed_points(ax: Axes, fit: FittedModel) -> None:
    for point in fit.fixed_points:
        position = fit.region.unwrapped(np.atleast_1d(point.x))
        x, y = np.append(position, 0)[:2]  # in one dimension it lies on the axis
        face = INK if point.stable else GREY if point.neutral else "white"
        ax.plot(x, y, "o", color=INK, markerfacecolor=face)

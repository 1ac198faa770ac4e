"""Maps of a state with two entries."""

import numpy as np
from matplotlib.axes import Axes

from driftlab.fits.model import FittedModel
from driftlab.fits.report.curves import split, state_axes
from driftlab.fits.report.panels.labels import (
    labelled,
    mark_fixed_points,
    state_label,
)
from driftlab.support.arrays import Array
from driftlab.support.drawing import COLOURS, GREY, literal
from driftlab.support.wording import format_number

COMPARABLE = 3  # coordinates whose ranges differ by more than this factor are scaled apart


def phase_portrait(ax: Axes, fit: FittedModel) -> None:
    """Arrows show how position and velocity change. Only black points are stable."""
    vector_field(ax, fit)
    ax.set_title("Phase portrait")


def vector_field(ax: Axes, fit: FittedModel) -> None:
    """Arrows show the drift where there is data. Only black points are stable."""
    x, y, points, visited = _plane(fit, 19)
    ax.plot(*fit.region.states.T, ".", color=GREY, markersize=1.5, rasterized=True, zorder=0)
    positions, v = split(fit, points[visited])
    arrows = fit.drift(positions) if v is None else np.hstack([v, fit.drift(positions, v=v)])
    cell = np.array([x[1] - x[0], y[1] - y[0]])
    lengths = np.linalg.norm(arrows / cell, axis=1)
    scale = np.quantile(lengths, 0.9) / 1.2 or 1  # nine arrows in ten span at most 1.2 cells
    field = ax.quiver(
        *points[visited].T, *arrows.T, angles="xy", scale_units="xy", scale=scale, color=COLOURS[0]
    )
    mark_fixed_points(ax, fit)
    ax.set_title("Drift")
    _frame(ax, fit, x, y)
    if fit.order == 1:  # at order 2 an arrow's two parts have different units
        size = float(f"{scale * cell[0]:.1g}")
        label = literal(f"{format_number(size)} {fit.units.drift}")
        ax.quiverkey(field, 0.92, 1.04, size, label, labelpos="W", coordinates="axes")


def diffusion_map(ax: Axes, fit: FittedModel) -> None:
    """The size of σ where there is data: the root mean square over the coordinates."""
    x, y, points, visited = _plane(fit, 25)
    positions, v = split(fit, points)
    squares = fit.diffusion(positions, v=v).reshape(*visited.shape, -1) ** 2
    mean_square = squares.sum(axis=2) / fit.data.dimension
    size = np.where(visited, np.sqrt(mean_square), np.nan)
    mesh = ax.pcolormesh(x, y, size, vmin=0, cmap="viridis", rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=labelled("σ", fit.units.sigma))
    title = "Diffusion" if fit.order == 1 else "Noise of the velocity"
    ax.set_title(title)
    _frame(ax, fit, x, y)


def _plane(fit: FittedModel, points: int) -> tuple[Array, Array, Array, Array]:
    """A grid's axes, its points, and which of them have data in their cell."""
    x, y = state_axes(fit, points)
    edges = [_cell_edges(x), _cell_edges(y)]
    counts = np.histogram2d(fit.region.states[:, 0], fit.region.states[:, 1], edges)[0]
    return x, y, np.stack(np.meshgrid(x, y), axis=-1), counts.T > 0


def _cell_edges(centres: Array) -> Array:
    half = (centres[1] - centres[0]) / 2
    return np.append(centres - half, centres[-1] + half)


def _frame(ax: Axes, fit: FittedModel, x: Array, y: Array) -> None:
    ax.set(xlabel=state_label(fit), xlim=_cell_edges(x)[[0, -1]])
    ax.set(ylabel=state_label(fit, 1), ylim=_cell_edges(y)[[0, -1]])
    if fit.order == 1 and 1 / COMPARABLE < np.ptp(x) / np.ptp(y) < COMPARABLE:
        ax.set_aspect("equal")

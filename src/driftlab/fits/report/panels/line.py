"""Curves along one entry of the state."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes

from driftlab.fits.model import FittedModel
from driftlab.fits.report.curves import grid_axes, split, state_axes
from driftlab.fits.report.panels.labels import (
    labelled,
    mark_fixed_points,
    state_label,
)
from driftlab.fits.report.summary import state_names
from driftlab.support.arrays import Array
from driftlab.support.drawing import GREY, literal

BULK = (0.02, 0.98)  # quantiles of the data. Beyond them a band may leave the panel
MARGIN = 0.1  # of the range that is shown
POINTS = 300


def drift(ax: Axes, fit: FittedModel) -> None:
    """Black points are stable, white unstable and grey in doubt. Shading is a 95% band."""
    (x,) = grid_axes(fit, POINTS)
    _draw_drift(ax, fit, x[:, None], component=0, entry=0)
    mark_fixed_points(ax, fit)
    ax.set_title("Drift")


def drift_slice(component: int, entry: int) -> Callable[[Axes, FittedModel], None]:
    """One component of the drift, along one entry of the state."""

    def panel(ax: Axes, fit: FittedModel) -> None:
        """The rest of the state is held at its medians. Shading is a pointwise 95% band."""
        along = state_axes(fit, 100)[entry]
        z = np.tile(np.median(fit.region.states, axis=0), (len(along), 1))
        z[:, entry] = along
        _draw_drift(ax, fit, z, component, entry)
        kind = "Drift" if fit.order == 1 else "Acceleration"
        ax.set_title(f"{kind} of {literal(state_names(fit)[component])}")

    return panel


def diffusion(ax: Axes, fit: FittedModel) -> None:
    """σ in dX = b dt + σ dW, without the measurement noise. D is σ²/2. Shading is a 95% band."""
    (x,) = grid_axes(fit, POINTS)
    inside = fit.data.wrapped(x[:, None])[:, 0]
    band = fit.diffusion_band(inside) if fit.gives("diffusion_band") else None
    _draw_curve(ax, fit, x, fit.diffusion(inside), band)
    ax.set(title="Diffusion", ylabel=labelled("σ", fit.units.sigma))
    ax.set_ylim(0, (1 + MARGIN) * ax.get_ylim()[1])


def potential(ax: Axes, fit: FittedModel) -> None:
    """U = −∫ b. It is not in kT, and where σ varies it is not the free energy."""
    (x,) = grid_axes(fit, POINTS)
    _draw_curve(ax, fit, x, fit.potential(x), None)
    ax.set(title="Potential", ylabel=labelled("U", fit.units.D if fit.units.value else ""))


def free_energy(ax: Axes, fit: FittedModel) -> None:
    """−log of the long-run density, with a 95% band. The summary lists any clear barrier."""
    (x,) = grid_axes(fit, POINTS)
    value, low, high = np.array(fit.free_energy(x))
    floor = np.nanmin(value)
    _draw_curve(ax, fit, x, value - floor, (low - floor, high - floor))
    ax.set(title="Free energy", ylabel="F (kT)")


def _draw_drift(ax: Axes, fit: FittedModel, z: Array, component: int, entry: int) -> None:
    x, v = split(fit, z)
    band = None
    if fit.gives("band"):
        lower, upper = fit.band(x, v=v)
        band = lower[:, component], upper[:, component]
    ax.axhline(0, color=GREY, linewidth=0.8)
    _draw_curve(ax, fit, z[:, entry], fit.drift(x, v=v)[:, component], band, entry)
    ax.set_ylabel(labelled("b", fit.units.drift))


def _draw_curve(
    ax: Axes,
    fit: FittedModel,
    x: Array,
    values: Array,
    band: tuple[Array, Array] | None,
    entry: int = 0,
) -> None:
    """The panel holds the whole curve, and its band over the bulk of the data."""
    ax.plot(x, values)
    ax.set_xlabel(state_label(fit, entry))
    if band is None:
        return
    first, last = np.quantile(fit.region.states[:, entry], BULK)
    in_bulk = (first <= x) & (x <= last)
    shown = np.concatenate([values, band[0][in_bulk], band[1][in_bulk]])
    shown = shown[np.isfinite(shown)]
    ax.fill_between(x, *band, alpha=0.2, linewidth=0)
    if len(shown) and (margin := MARGIN * np.ptp(shown)):
        ax.set_ylim(shown.min() - margin, shown.max() + margin)

"""Which panels a fit has, and all of them as one figure."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from driftlab.fits.displacements import MOST_COORDINATES
from driftlab.fits.model import FittedModel
from driftlab.fits.report.panels import line, observed, plane, residuals
from driftlab.support.drawing import styled

Panel = Callable[[Axes, FittedModel], None]
SIZE = (4.4, 3.0)  # of a panel, in inches
WIDE_SIZE = (8.8, 2.25)  # of one that spans two columns


def panels(fit: FittedModel) -> list[Panel]:
    """The panels that the fit has the parts for."""
    size = fit.data.dimension * fit.order
    chosen = [observed.series, *(_on_a_line(fit) if size == 1 else _in_space(fit))]
    if not fit.covariates:  # what it implies in the long run depends on their course
        chosen += _implications(fit)
    if fit.gives("innovations"):
        chosen += [residuals.residual_correlation, residuals.residual_quantiles]
    return chosen


def _on_a_line(fit: FittedModel) -> list[Panel]:
    chosen: list[Panel] = [line.drift]
    if fit.gives("diffusion"):
        chosen.append(line.diffusion)
    if not fit.misfit:  # its wells would be a claim
        chosen.append(line.potential)
    if fit.gives("free_energy") and any(point.stable for point in fit.fixed_points):
        chosen.append(line.free_energy)
    return chosen


def _in_space(fit: FittedModel) -> list[Panel]:
    d = fit.data.dimension
    if d * fit.order > 2:
        shown = range(min(d, MOST_COORDINATES // fit.order))
        return [line.drift_slice(j, j + k * d) for j in shown for k in range(fit.order)]
    chosen: list[Panel] = [plane.vector_field]
    if fit.order == 2:
        chosen = [plane.phase_portrait, line.drift_slice(0, 0), line.drift_slice(0, 1)]
    return [*chosen, plane.diffusion_map] if fit.gives("diffusion") else chosen


def _implications(fit: FittedModel) -> list[Panel]:
    data, size = fit.data, fit.data.dimension * fit.order
    chosen: list[Panel] = []
    if size <= 2 and fit.gives("diffusion" if size == 1 else "dynamics"):
        chosen.append(observed.density)
    can_simulate = fit.gives("dynamics") and fit.gives("noise_sd")
    if can_simulate and data.displacements and len(data.displacements.lags):
        has_one_mean = data.tracks == 1 and not any(data.periods)
        chosen.append(
            observed.autocorrelation if has_one_mean else observed.mean_squared_displacement
        )
    return chosen


def overview(fit: FittedModel) -> Figure:
    import matplotlib.pyplot as plt

    chosen = panels(fit)
    # An odd panel out lets the series span two columns.
    cells = ([0] if len(chosen) % 2 else []) + list(range(len(chosen)))
    mosaic = np.reshape(cells, (-1, 2)).astype(str).tolist()
    with styled():
        size = (2 * SIZE[0], len(mosaic) * SIZE[1] * 0.85)
        figure, axes = plt.subplot_mosaic(mosaic, figsize=size, layout="constrained")
        for index, panel in enumerate(chosen):
            panel(axes[str(index)], fit)
        if fit.misfit:
            figure.suptitle("No model describes this data", fontweight="bold")
    return figure

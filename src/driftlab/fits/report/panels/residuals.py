"""The errors of a fit's predictions."""

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from driftlab.estimators.results import HasInnovations
from driftlab.fits.model import FittedModel
from driftlab.fits.report.panels.labels import (
    name_coordinates,
)
from driftlab.fits.roots import Z_95
from driftlab.support.drawing import GREY
from driftlab.support.wording import counted

LAGS = 20


def residual_correlation(ax: Axes, fit: FittedModel) -> None:
    """If the model fits, its errors of prediction are uncorrelated: most lie in the grey band."""
    from driftlab.estimators.likelihood.diagnostics import autocorrelation

    assert isinstance(fit.estimate, HasInnovations)
    z = fit.estimate.innovations
    lags = min(LAGS, len(z) - 1)
    chance = Z_95 / np.sqrt(len(z))
    ax.axhspan(-chance, chance, color=GREY, alpha=0.4, linewidth=0)
    lines = ax.plot(range(1, lags + 1), autocorrelation(z, lags), ".-", linewidth=0.6)
    name_coordinates(ax, fit, lines)
    ax.update_datalim([(1, -0.1), (1, 0.1)])  # so that tiny correlations look tiny
    ax.autoscale()
    ax.locator_params(axis="x", integer=True)
    averaged = fit.info.get("averaged", 1)
    ax.set(
        title="Residual correlation", xlabel=f"lag, in steps of {counted(int(averaged), 'point')}"
    )


def residual_quantiles(ax: Axes, fit: FittedModel) -> None:
    """Gaussian errors follow the line. Jumps and outliers bend its ends."""
    assert isinstance(fit.estimate, HasInnovations)
    z = fit.estimate.innovations
    # Percentiles, and then ever further into each tail, where jumps would show.
    levels = (np.arange(99) + 0.5) / 99
    tails = np.geomspace(min(2 / len(z), levels[0]), levels[0], 8)
    levels = np.r_[tails, levels, 1 - tails]
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    name_coordinates(ax, fit, ax.plot(ndtri(levels), np.nanquantile(z, levels, axis=0), "."))
    ax.set(title="Residual quantiles", xlabel="standard normal", ylabel="residuals")

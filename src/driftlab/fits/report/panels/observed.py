"""The data, and beside it what the fit implies."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter

from driftlab.data.observations import Observations
from driftlab.estimators.results import HasDynamics
from driftlab.fits.displacements import MOST_COORDINATES, Displacements
from driftlab.fits.model import FittedModel
from driftlab.fits.report.curves import SHOWN
from driftlab.fits.report.panels.labels import (
    labelled,
    name_coordinates,
    state_label,
)
from driftlab.models.blur import blur
from driftlab.models.dynamics import fastest_rate
from driftlab.support.arrays import Array
from driftlab.support.drawing import COLOURS, GREY, literal

BINS = 40
FAR = 0.5  # of the bulk's range: values that lie further beyond it are off the panel
FORGOTTEN = 0.1  # a correlation. Lags are shown up to a few times the first that is lower
BEYOND_FORGETTING = 3
FEW_PAIRS = 0.2  # of those at the best lag. Fewer come from the longest tracks alone
IMPLIED_LAGS = 64


def series(ax: Axes, fit: FittedModel) -> None:
    """The data, thinned if it is long. Of many tracks, the first 20."""
    trace, clock = fit.data.trace, fit.data.clock
    values = trace[:, 1:].copy()
    for j, period in enumerate(fit.data.periods):
        if period:  # no line across the window where it wraps
            values[1:, j][np.abs(np.diff(values[:, j])) > period / 2] = np.nan
    values = values[:, :MOST_COORDINATES]
    lines = ax.plot(trace[:, 0] if clock is None else clock.readings, values, linewidth=0.4)
    ax.set(title="Series", xlabel=labelled("time since the start", fit.units.time))
    if clock is not None:
        ax.set_xlabel(literal(clock.name))
        if clock.readings.dtype.kind == "M":
            ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
        elif clock.readings[0] > clock.readings[-1]:
            ax.invert_xaxis()  # ages fall as time runs to the right
    low, high = np.quantile(fit.data.sample[:, :MOST_COORDINATES], SHOWN)
    bottom, top = ax.get_ylim()
    if reach := FAR * (high - low):
        ax.set_ylim(max(bottom, low - reach), min(top, high + reach))
    ax.set_ylabel(state_label(fit) if len(lines) == 1 else labelled("value", fit.units.value))
    name_coordinates(ax, fit, lines)


def density(ax: Axes, fit: FittedModel) -> None:
    """Bars are the data. Lines are what the fit implies in the long run, its noise included."""
    lines = []
    for j, (values, implied) in enumerate(zip(fit.data.sample.T, _implied_samples(fit).T)):
        low, high = np.quantile(values, SHOWN)
        edges = np.linspace(low, high, BINS + 1)
        scale = 1 / (edges[1] - edges[0])
        observed = np.histogram(values, edges)[0] * scale / len(values)
        ax.stairs(observed, edges, fill=True, alpha=0.25, color=COLOURS[j])
        heights = np.histogram(implied, edges)[0] * scale / len(implied)
        lines += ax.plot((edges[1:] + edges[:-1]) / 2, heights, color=COLOURS[j])
    name_coordinates(ax, fit, lines)
    ax.set(
        title="Observed and implied density",
        xlabel=state_label(fit) if len(lines) == 1 else "value",
    )


def _implied_samples(fit: FittedModel) -> Array:
    """Values that the fit would produce in the long run: shape (k, d)."""
    rng = np.random.default_rng(0)
    if fit.data.dimension * fit.order == 1:
        # Evenly spaced quantiles of the invariant density are smoother than random draws.
        (low,), (high,) = fit.region.limits((0, 1))
        margin = 0 if fit.region.circles[0] else fit.region.positions.std()
        x = np.linspace(low - margin, high + margin, 2000)
        mass = np.cumsum(fit.density(x))
        states = np.interp(np.linspace(0, mass[-1], 400_000), mass, x)[:, None]
    else:
        assert isinstance(fit.estimate, HasDynamics)
        # Four values to a relaxation time, which counts as at most a tenth of the record.
        relaxation = min(
            1 / fastest_rate(fit.estimate.dynamics, fit.whole_states), fit.data.n * fit.data.dt / 10
        )
        paths = fit.simulate(500, relaxation / 4, paths=40, seed=0)
        states = paths[:, 50:].reshape(-1, fit.data.dimension)  # each has forgotten its start
    noise_sd = fit.noise_sd if fit.gives("noise_sd") else 0.0
    return fit.data.wrapped(states + noise_sd * rng.standard_normal(states.shape))


def autocorrelation(ax: Axes, fit: FittedModel) -> None:
    """Points are the data, which strays by chance at long lags. Lines are paths of the fit."""
    observed = _observed(fit)
    correlations = _correlations(observed.mean_squares, fit.data.sample)
    forgotten = observed.lags[correlations.max(axis=1) < FORGOTTEN]
    shown = observed.lags <= BEYOND_FORGETTING * forgotten.min(initial=observed.lags[-1])
    lags, squares, values = _implied(fit, observed.lags[shown][-1], paths=100, lengths=12)
    implied = _correlations(squares, values, _blurred(fit))
    ax.axhline(0, color=GREY, linewidth=0.8)
    _beside(ax, fit, (observed.lags[shown], correlations[shown]), (lags, implied))
    ax.set(title="Observed and implied autocorrelation", ylabel="correlation")


def mean_squared_displacement(ax: Axes, fit: FittedModel) -> None:
    """Points are the data, within tracks. Lines are paths of the fit, its noise included."""
    observed = _observed(fit)
    shown = observed.shares >= FEW_PAIRS * observed.shares.max()
    lags, squares, _ = _implied(fit, observed.lags[shown][-1], paths=400, lengths=2)
    _beside(ax, fit, (observed.lags[shown], observed.mean_squares[shown]), (lags, squares))
    ax.set(title="Mean squared displacement", ylabel=labelled("MSD", fit.units.square))
    ax.set_ylim(bottom=0)


def _observed(fit: FittedModel) -> Displacements:
    assert fit.data.displacements
    return fit.data.displacements


def _implied(
    fit: FittedModel, longest: int, paths: int, lengths: int
) -> tuple[Array, Array, Array]:
    """Lags, mean squared displacements and values, of paths `lengths` times the longest lag."""
    stride = -(-longest // IMPLIED_LAGS)
    lags = np.arange(1, -(-longest // stride) + 1)
    n, step = lengths * len(lags), float(stride * fit.data.dt)
    values = fit.simulate(n, step, paths=paths, seed=0, noise=True).reshape(n * paths, -1)
    simulated = Observations(values, step, n * np.arange(paths + 1), periods=fit.data.periods)
    found = Displacements.of(simulated, lags, pairs=len(values))
    return stride * found.lags, found.mean_squares - 2 * _blurred(fit), values


def _blurred(fit: FittedModel) -> Array:
    """The variance that a camera's exposure takes from each value."""
    variances = np.atleast_1d(fit.sigma)[:MOST_COORDINATES] ** 2
    return variances * (blur(float(fit.info.get("exposure", 0))) if fit.order == 1 else 0)


def _correlations(mean_squares: Array, values: Array, blurred: Array | float = 0) -> Array:
    return 1 - mean_squares / (2 * (values[:, :MOST_COORDINATES].var(axis=0) - blurred))


def _beside(
    ax: Axes, fit: FittedModel, observed: tuple[Array, Array], implied: tuple[Array, Array]
) -> None:
    lines = ax.plot(implied[0] * fit.data.dt, implied[1])
    for line, values in zip(lines, observed[1].T):
        ax.plot(observed[0] * fit.data.dt, values, "o", markersize=3, color=line.get_color())
    ax.set_xlabel(labelled("lag", fit.units.time))
    ax.set_xlim(left=0)
    name_coordinates(ax, fit, lines)

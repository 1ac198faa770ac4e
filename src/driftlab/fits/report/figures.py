"""The figures of a fit. Each function draws one panel, and its docstring is the caption."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from driftlab.estimators.results import HasDynamics, HasInnovations
from driftlab.fits.model import FittedModel
from driftlab.fits.report.curves import SHOWN, grid_axes, split, state_axes
from driftlab.fits.report.summary import state_names
from driftlab.fits.roots import Z_95
from driftlab.models.dynamics import fastest_rate
from driftlab.support.arrays import Array
from driftlab.support.drawing import COLOURS, GREY, INK, legend, literal, styled

Panel = Callable[[Axes, FittedModel], None]
SIZE = (4.4, 3.0)  # of a panel, in inches
WIDE_SIZE = (8.8, 2.25)  # of one that spans two columns
MOST_COORDINATES = 6  # more lines cannot be told apart
LAGS = 20
BINS = 40


def panels(fit: FittedModel) -> list[Panel]:
    """The panels that the fit has the parts for."""
    d = fit.data.dimension
    chosen: list[Panel] = [series]
    if d * fit.order == 1:
        chosen.append(drift)
        if fit.gives("diffusion"):
            chosen += [diffusion, density]
        if not fit.misfit:  # its wells would be a claim
            chosen.append(potential)
    elif d * fit.order == 2:
        chosen += [vector_field] if d == 2 else [phase_portrait, _slice(0, 0), _slice(0, 1)]
        if fit.gives("diffusion"):
            chosen.append(diffusion_map)
        if fit.gives("dynamics"):
            chosen.append(density)
    else:
        shown = range(min(d, MOST_COORDINATES // fit.order))
        chosen += [_slice(j, j + k * d) for j in shown for k in range(fit.order)]
    if fit.covariates:  # what it implies in the long run depends on their course
        chosen = [panel for panel in chosen if panel is not density]
    if fit.gives("innovations"):
        chosen += [residual_correlation, residual_quantiles]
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


def series(ax: Axes, fit: FittedModel) -> None:
    """The data, thinned if it is long. Of many tracks, the first 20."""
    trace = fit.data.trace
    values = trace[:, 1:].copy()
    for j, period in enumerate(fit.data.periods):
        if period:  # no line across the window where it wraps
            values[1:, j][np.abs(np.diff(values[:, j])) > period / 2] = np.nan
    lines = ax.plot(trace[:, 0], values[:, :MOST_COORDINATES], linewidth=0.4)
    unit = f" ({literal(fit.data.time_unit)})" if fit.data.time_unit else ""
    ax.set(title="Series", xlabel=f"time since the start{unit}")
    if len(lines) == 1:
        ax.set_ylabel(_name(fit))
    _name_coordinates(ax, fit, lines)


def drift(ax: Axes, fit: FittedModel) -> None:
    """Black points are stable, white unstable and grey in doubt. Shading is a 95% band."""
    (x,) = grid_axes(fit, 300)
    _draw_drift(ax, fit, x, x[:, None], component=0)
    _mark_fixed_points(ax, fit)
    ax.set(title="Drift", xlabel=_name(fit), ylabel=f"b{_per_time(fit)}")


def _draw_drift(ax: Axes, fit: FittedModel, along: Array, z: Array, component: int) -> None:
    x, v = split(fit, z)
    ax.axhline(0, color=GREY, linewidth=0.8)
    if fit.gives("band"):
        lower, upper = fit.band(x, v=v)
        ax.fill_between(along, lower[:, component], upper[:, component], alpha=0.2, linewidth=0)
    ax.plot(along, fit.drift(x, v=v)[:, component])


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
    ax.quiver(
        *points[visited].T, *arrows.T, angles="xy", scale_units="xy", scale=scale, color=COLOURS[0]
    )
    _mark_fixed_points(ax, fit)
    ax.set(title="Drift", xlabel=_name(fit), ylabel=_name(fit, 1))


def _slice(component: int, entry: int) -> Panel:
    """One component of the drift, along one entry of the state."""

    def panel(ax: Axes, fit: FittedModel) -> None:
        """The rest of the state is held at its medians. Shading is a pointwise 95% band."""
        along = state_axes(fit, 100)[entry]
        z = np.tile(np.median(fit.region.states, axis=0), (len(along), 1))
        z[:, entry] = along
        _draw_drift(ax, fit, along, z, component)
        kind = "Drift" if fit.order == 1 else "Acceleration"
        ax.set(title=f"{kind} of {_name(fit, component)}", xlabel=_name(fit, entry), ylabel="b")

    return panel


def diffusion(ax: Axes, fit: FittedModel) -> None:
    """σ in dX = b dt + σ dW, without the measurement noise. D is σ²/2."""
    (x,) = grid_axes(fit, 200)
    sigma = fit.diffusion(fit.data.wrapped(x[:, None]))[:, 0]
    ax.plot(x, sigma)
    ax.set(title="Diffusion", xlabel=_name(fit), ylabel="σ", ylim=(0, 1.2 * np.nanmax(sigma)))


def diffusion_map(ax: Axes, fit: FittedModel) -> None:
    """The size of σ where there is data: the root mean square over the coordinates."""
    x, y, points, visited = _plane(fit, 25)
    positions, v = split(fit, points)
    squares = fit.diffusion(positions, v=v).reshape(*visited.shape, -1) ** 2
    mean_square = squares.sum(axis=2) / fit.data.dimension
    size = np.where(visited, np.sqrt(mean_square), np.nan)
    mesh = ax.pcolormesh(x, y, size, vmin=0, cmap="viridis", rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="σ")
    title = "Diffusion" if fit.order == 1 else "Noise of the velocity"
    ax.set(title=title, xlabel=_name(fit), ylabel=_name(fit, 1))


def potential(ax: Axes, fit: FittedModel) -> None:
    """U = −∫ b. A dip is a well only if the summary lists a stable point there."""
    (x,) = grid_axes(fit, 300)
    ax.plot(x, fit.potential(x))
    ax.set(title="Potential", xlabel=_name(fit), ylabel="U")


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
    _name_coordinates(ax, fit, lines)
    ax.set(title="Observed and implied density", xlabel=_name(fit) if len(lines) == 1 else "value")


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


def residual_correlation(ax: Axes, fit: FittedModel) -> None:
    """If the model fits, its errors of prediction are uncorrelated: most lie in the grey band."""
    from driftlab.estimators.likelihood.diagnostics import autocorrelation

    assert isinstance(fit.estimate, HasInnovations)
    z = fit.estimate.innovations
    lags = min(LAGS, len(z) - 1)
    chance = Z_95 / np.sqrt(len(z))
    ax.axhspan(-chance, chance, color=GREY, alpha=0.4, linewidth=0)
    lines = ax.plot(range(1, lags + 1), autocorrelation(z, lags), ".-", linewidth=0.6)
    _name_coordinates(ax, fit, lines)
    ax.update_datalim([(1, -0.1), (1, 0.1)])  # so that tiny correlations look tiny
    ax.autoscale()
    ax.locator_params(axis="x", integer=True)
    averaged = fit.info.get("averaged", 1)
    ax.set(title="Residual correlation", xlabel=f"lag, in steps of {averaged} point(s)")


def residual_quantiles(ax: Axes, fit: FittedModel) -> None:
    """Gaussian errors follow the line. Jumps and outliers bend its ends."""
    assert isinstance(fit.estimate, HasInnovations)
    z = fit.estimate.innovations
    # Percentiles, and then ever further into each tail, where jumps would show.
    levels = (np.arange(99) + 0.5) / 99
    tails = np.geomspace(min(2 / len(z), levels[0]), levels[0], 8)
    levels = np.r_[tails, levels, 1 - tails]
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    _name_coordinates(ax, fit, ax.plot(ndtri(levels), np.nanquantile(z, levels, axis=0), "."))
    ax.set(title="Residual quantiles", xlabel="standard normal", ylabel="residuals")


def _plane(fit: FittedModel, points: int) -> tuple[Array, Array, Array, Array]:
    """A grid's axes, its points, and which of them have data in their cell."""
    x, y = state_axes(fit, points)
    edges = [_cell_edges(x), _cell_edges(y)]
    counts = np.histogram2d(fit.region.states[:, 0], fit.region.states[:, 1], edges)[0]
    return x, y, np.stack(np.meshgrid(x, y), axis=-1), counts.T > 0


def _cell_edges(centres: Array) -> Array:
    half = (centres[1] - centres[0]) / 2
    return np.append(centres - half, centres[-1] + half)


def _mark_fixed_points(ax: Axes, fit: FittedModel) -> None:
    for point in fit.fixed_points:
        position = fit.region.unwrapped(np.atleast_1d(point.x))
        x, y = np.append(position, 0)[:2]  # in one dimension it lies on the axis
        face = INK if point.stable else GREY if point.neutral else "white"
        ax.plot(x, y, "o", color=INK, markerfacecolor=face)


def _name(fit: FittedModel, coordinate: int = 0) -> str:
    return literal(state_names(fit)[coordinate])


def _per_time(fit: FittedModel) -> str:
    return f", per {literal(fit.data.time_unit)}" if fit.data.time_unit else ""


def _name_coordinates(ax: Axes, fit: FittedModel, lines: list) -> None:
    if len(lines) > 1:
        legend(ax, dict(zip(fit.data.names, lines)), ncols=3, loc="upper right", frameon=True)

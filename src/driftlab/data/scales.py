"""Rough scales of a series, from how the differences of its block means grow with the block.

For a linear drift these Allan variances have a closed form in the noise, σ² and the rate, and
they are nearly independent between dyadic block sizes. So a small likelihood fit gives all three.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

if TYPE_CHECKING:
    from driftlab.data.observations import Observations

MIN_INCREMENTS = 20
FASTEST = 2.0  # the largest rate, per step
MIN_EVIDENCE = 8.0  # twice the log likelihood ratio against white noise


@dataclass(frozen=True)
class Scales:
    """One entry per coordinate."""

    noise_variance: Array  # of one stored value; negative where a camera blurs the motion
    diffusion_variance: Array  # σ²
    rate: Array
    dt: float
    increments: int
    evidence: Array  # against white noise

    @property
    def clean(self) -> bool:
        """Whether noise and blur are too small to bias a plain regression of increments."""
        share = 2 * self.noise_variance / (self.diffusion_variance * self.dt)
        chance = 6 / np.sqrt(self.increments)
        return bool(((share < 0.03 + chance) & (share > -0.2 - chance / 4)).all())

    def balanced_block(self) -> int:
        """Stored values per block such that noise and diffusion add equally to an increment."""
        squared = (self.noise_variance / (self.diffusion_variance * self.dt)).max()
        return int(np.clip(np.rint(np.sqrt(max(squared, 0))), 1, self.increments / 10))


def estimate(observations: "Observations") -> Scales:
    data = observations.without_gaps()
    variances, counts = _allan_variances(data.values, data.bounds)
    if not len(counts) or counts[0] < MIN_INCREMENTS:
        raise InputError(
            f"too few points to identify a drift: it takes at least {MIN_INCREMENTS} pairs of "
            f"successive values, and the data has {int(counts[0]) if len(counts) else 0}"
        )
    if not variances[0].all():
        which = f" of coordinate {variances[0].argmin() + 1}" * (data.dimension > 1)
        raise InputError(f"the values{which} are constant, so they say nothing about a drift")
    dt = data.dt if data.stamps is None else _mean_step(data.steps())
    # Whoever asks for blocks says that the motion is slower than they are, however faint it is.
    size = (data.block or 1) / data.averaged
    fastest = FASTEST / max(size, 1)
    fits = [_fit(v / v[0], counts, fastest) for v in variances.T]
    white, diffusion, rate, evidence = np.transpose(fits)
    if evidence.max() < MIN_EVIDENCE:
        if size <= 1 or data.dimension > 1:
            raise InputError(
                "successive values are uncorrelated: the sampling is too coarse, or the noise too "
                "strong, to identify a drift"
            )
        # Assume motion that is just too faint to see, on a time scale between block and record.
        rate = np.full(1, (size * counts[0]) ** -0.5)
        diffusion = 2 * rate * white * np.sqrt(rate / counts[0]) * 4
    # Point samples look like means over a whole step, plus white noise of variance σ²·dt/6.
    noise = (white - diffusion / 6) * variances[0]
    # Short blocks alone may not show the rate. A stationary process has a mean one of σ²/2 var X.
    sample = data.values[:: 1 + len(data.values) // 100_000]
    at_most = sample.var(axis=0) * (1 + 6 / np.sqrt(len(sample))) - noise.clip(0)
    least = diffusion * variances[0] / (2 * np.where(at_most > 0, at_most, np.inf))
    rate = np.maximum(rate, np.minimum(0.8 * least, fastest))
    return Scales(noise, diffusion * variances[0] / dt, rate / dt, dt, int(counts[0]), evidence)


def _mean_step(steps: Array) -> float:
    return float(steps[np.isfinite(steps)].mean())


def _allan_variances(values: Array, bounds: Array) -> tuple[Array, Array]:
    """Mean squared differences of neighbouring means of 1, 2, 4, … values, and their numbers."""
    variances, counts = [], []
    while (count := len(values) - len(bounds) + 1) >= 2:
        differences = np.diff(values, axis=0)
        differences[bounds[1:-1] - 1] = 0
        variances.append(np.einsum("ij,ij->j", differences, differences) / count)
        counts.append(count)
        odd = np.diff(bounds) % 2 == 1
        values = np.delete(values, bounds[1:][odd] - 1, axis=0) if odd.any() else values
        values = (values[::2] + values[1::2]) / 2
        bounds = np.unique(np.concatenate([[0], np.cumsum(np.diff(bounds) // 2)]))
    return np.array(variances), np.array(counts)


def _fit(variances: Array, counts: Array, fastest: float) -> tuple[float, float, float, float]:
    """White noise, σ² and rate in units of the step, and the evidence against pure noise."""
    variances = np.maximum(variances, 1e-12)
    sizes = 2.0 ** np.arange(len(counts))
    freedom = 0.7 * counts  # neighbouring differences overlap
    pure_noise = np.average(variances * sizes, weights=freedom) / sizes
    *estimates, misfit = _fit_linear(variances, sizes, freedom, fastest)
    evidence = _deviance(variances, pure_noise, freedom) - misfit
    # A nonlinear drift has slower modes too. Drop long blocks until one rate explains the rest.
    levels = len(sizes)
    while levels > 4 and misfit > 2 * levels:
        levels -= 1
        *estimates, misfit = _fit_linear(
            variances[:levels], sizes[:levels], freedom[:levels], fastest
        )
    white, diffusion, rate = estimates
    return white, diffusion, rate, float(evidence)


def _deviance(variances: Array, expected: Array, freedom: Array) -> Array:
    return (variances / expected - 1 - np.log(variances / expected)) @ freedom


def _fit_linear(
    variances: Array, sizes: Array, freedom: Array, fastest: float
) -> tuple[float, ...]:
    """Reweighted least squares for the two variances, over a grid of rates."""
    rates = np.geomspace(0.02 / sizes[-1], fastest, 8 * len(sizes) + 40)
    x = rates[:, None] * sizes
    exact = (2 * x + 4 * np.expm1(-x) - np.expm1(-2 * x)) / x**3
    u, v = 2 / sizes, sizes * np.where(x < 1e-3, 2 / 3, exact)
    expected = np.broadcast_to(variances, x.shape)
    for _ in range(5):
        pairs = [(u, u), (u, v), (v, v), (u, variances), (v, variances)]
        uu, uv, vv, uy, vy = (a * b / expected**2 @ freedom for a, b in pairs)
        white = np.clip((vv * uy - uv * vy) / np.maximum(uu * vv - uv**2, 1e-300), 0, uy / uu)
        diffusion = np.maximum(vy - uv * white, 1e-9 * vy) / vv
        expected = white[:, None] * u + diffusion[:, None] * v
    deviances = _deviance(variances, expected, freedom)
    best = deviances.argmin()
    return white[best], diffusion[best], rates[best], deviances[best]

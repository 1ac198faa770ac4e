"""The Gaussian priors that each field is averaged over.

They are stated in the data's own units: x in standard deviations from its mean, and the drift in
σ²/sd, in which every stationary drift has a least-squares slope of −1/2.
"""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from driftlab.models.splines import Axis, SplineField
from driftlab.support.arrays import Array

# The weight of each kind of bend, against 1 for none: by degree, or by length in sd.
POLYNOMIALS = {2: 0.2, 3: 0.4, 5: 0.12}
SYMMETRIC_CUBIC = 0.35
SMOOTH_BENDS = {2.5: 0.2, 1.5: 0.3, 0.9: 0.3, 0.5: 0.2, 0.25: 0.1}
FINER_BEND = 0.02
ROUGH_BENDS = {1.0: 0.05, 0.5: 0.05}  # at every scale from this length down
ROUGHNESS = 1.0  # their smoothness β: Lipschitz, the least that the theory allows
DIFFUSION_BENDS = {4: 0.05, 2: 0.06, 1: 0.045, 0.5: 0.02}
TYPICAL_BEND, TYPICAL_DIFFUSION_BEND = 0.27, 0.2
BEND_WITH_DIFFUSION = 0.5
REACH = 1.6  # in sd
NEGLIGIBLE = 1e-7  # of a process's largest eigenvalue
AMPLITUDES = np.geomspace(0.02, 100, 22)  # each is 1.5 times the one before


@dataclass(frozen=True)
class DriftPrior:
    """The sizes and weights that were calibrated. config/priors.yaml varies each of them."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    linear_sd: float = 0.4  # this also cancels most of the bias of 4/T in a short series' rate
    typical_bend: float = TYPICAL_BEND
    # Factors on the weights of each kind of bend.
    polynomial: float = 1.0
    smooth: float = 1.0
    rough: float = 1.0

    def __post_init__(self) -> None:
        if min(astuple(self)) <= 0:
            raise ValueError("the numbers must be positive")


@dataclass(frozen=True)
class Prior:
    """base·N(0, I) + s·shape·N(0, I), for one of the shapes and one amplitude s, or no shape."""

    base: Array  # (coefficients, rank)
    shapes: list[Array]
    amplitudes: Array
    log_weights: Array  # (shapes, amplitudes), relative to having no shape
    # For each shape, the mean square that it has at scales too fine for the field, if any has some.
    unresolved: Array | None = None
    left_out: float = 0.0  # the expected mean square of terms that the field does not have


class Shape(NamedTuple):
    factor: Array
    weight: float
    unresolved: float = 0.0


@dataclass(frozen=True)
class Priors:
    """For all of θ. A parameter that is in no mixture has a flat prior between its bounds."""

    mixtures: list[tuple[slice, Prior]]
    lowest: Array
    highest: Array

    def holding(self, entries: Array, value: float) -> "Priors":
        """The same, with these flat parameters fixed."""
        lowest, highest = self.lowest.copy(), self.highest.copy()
        lowest[entries] = highest[entries] = value
        return Priors(self.mixtures, lowest, highest)


class Frame:
    """The B-splines of one field as the data sees them."""

    def __init__(self, field: SplineField, states: Array, variances: Array) -> None:
        self.axes = field.axes
        states = np.column_stack([_within(axis, x) for axis, x in zip(field.axes, states.T)])
        self.mass = field.design(states).mean(axis=0)
        self.sd = np.sqrt(states.var(axis=0) + variances)
        self.x = (field.peaks() - states.mean(axis=0)) / self.sd
        self.resolution = min(axis.spacing / sd for axis, sd in zip(field.axes, self.sd))
        self._knots = [np.unique(column, return_inverse=True) for column in self.x.T]
        self._factors: dict[tuple[float, int], Array] = {}  # several shapes share each

    def monomials(self, lowest: int, highest: int, axes: list[int]) -> Array:
        """Of these degrees, in rising order."""
        choices = product(*(self.powers(axis, highest, REACH) for axis in axes))
        terms = [(sum(degree for degree, _ in choice), choice) for choice in choices]
        kept = sorted((term for term in terms if lowest <= term[0] <= highest), key=lambda t: t[0])
        columns = (reduce(np.multiply, [column for _, column in choice]) for _, choice in kept)
        return np.column_stack(list(columns))

    def powers(self, axis: int, highest: int, reach: float) -> list[tuple[int, Array]]:
        """Each with its degree. On a circle, the harmonics take their place."""
        x, degrees = self.x[:, axis], range(1, highest + 1)
        constant = [(0, np.ones(len(x)))]
        if radius := self._radius(axis):
            waves = product(degrees, (np.cos, np.sin))
            return constant + [(k, np.sqrt(2) * wave(k * x / radius)) for k, wave in waves]
        # Past the bulk of the data a power goes on as a line, so that it cannot run wild there.
        near = x.clip(-reach, reach)
        return constant + [(k, near**k + k * near ** (k - 1) * (x - near)) for k in degrees]

    def _radius(self, axis: int) -> float | None:
        """Of a periodic axis, in standard deviations."""
        own = self.axes[axis]
        return (
            (own.high - own.low) / (2 * np.pi * self.sd[axis]) if own.ends == "periodic" else None
        )

    def orthonormal(self, columns: Array) -> Array:
        """Gram–Schmidt under the law of the data."""
        weighted = np.sqrt(self.mass + 1e-9)[:, None] * columns
        return columns @ np.linalg.inv(np.linalg.qr(weighted, mode="r"))

    def beyond(self, base: Array, shape: Array, unit: float | None = None) -> Array:
        """What `shape` adds to an orthonormal `base`, in `unit` or with a mean square of 1."""
        rest = shape - base @ ((base.T * self.mass) @ shape)
        return rest / (unit or np.sqrt(self.mass @ (rest**2).sum(axis=1)))

    def gaussian_process(self, length: float, axes: list[int]) -> Array:
        """A factor of the squared-exponential covariance, which is a product over the axes."""
        factor = self._process_along(length, axes[0])
        for axis in axes[1:]:
            along = self._process_along(length, axis)
            factor = (factor[:, :, None] * along[:, None]).reshape(len(factor), -1)
        variances = np.sum(factor**2, axis=0)
        return factor[:, variances > NEGLIGIBLE * variances.max()]

    def _process_along(self, length: float, axis: int) -> Array:
        if (length, axis) not in self._factors:
            points, index = self._knots[axis]
            distances = points[:, None] - points
            if radius := self._radius(axis):
                distances = 2 * radius * np.sin(distances / (2 * radius))  # the chord
            values, vectors = np.linalg.eigh(np.exp(-((distances / length) ** 2) / 2))
            kept = values > NEGLIGIBLE * values[-1]
            self._factors[length, axis] = (vectors[:, kept] * np.sqrt(values[kept]))[index]
        return self._factors[length, axis]

    def rough_process(self, longest: float) -> tuple[Array, float]:
        """In one dimension: a sum of Gaussian processes, each half as long and 2^β times smaller.

        Gives a factor of its covariance, and the variance of the terms that the splines miss.
        """
        factors: list[Array] = []
        length = longest
        while length > self.resolution / 2 or not factors:
            factors.append((length / longest) ** ROUGHNESS * self.gaussian_process(length, [0]))
            length /= 2
        missed = (length / longest) ** (2 * ROUGHNESS) / (1 - 4**-ROUGHNESS)
        return np.asarray(np.linalg.qr(np.hstack(factors).T, mode="r")).T, missed

    def input_sets(self) -> list[tuple[list[int], float]]:
        """In two dimensions a field may bend along one coordinate only."""
        return [([0], 1.0)] if len(self.sd) == 1 else [([0, 1], 0.5), ([0], 0.25), ([1], 0.25)]


def _within(axis: Axis, x: Array) -> Array:
    if axis.ends == "periodic":
        return axis.low + (x - axis.low) % (axis.high - axis.low)
    return x.clip(axis.low, axis.high)


def gaussian_prior(base: Array) -> Prior:
    """base·N(0, I), with no shape to average over."""
    return Prior(base, [], AMPLITUDES, np.empty((0, len(AMPLITUDES))))


def drift_priors(
    frame: Frame, sizes: DriftPrior, units: Array, variance: Array | None = None
) -> list[Prior]:
    """One prior per component, in its own unit. `variance` is σ² at the anchors, if it varies."""
    linear = frame.monomials(0, 1, list(range(len(frame.sd))))
    lines, base = frame.orthonormal(linear), sizes.linear_sd * linear
    if variance is not None:
        # b = σ²(log p)′/2 + (σ²)′/2 for the invariant density p, so a drift tends to bend with σ.
        terms = np.column_stack([variance[:, None] * linear, np.gradient(variance, frame.x[:, 0])])
        unit = frame.mass @ variance
        base = np.column_stack([base, BEND_WITH_DIFFUSION * frame.beyond(lines, terms, unit)])
    factors, weights, unresolved = zip(*_drift_shapes(frame, lines, sizes))
    log_weights = _log_weights(np.array(weights), sizes.typical_bend)
    return [
        Prior(unit * base, list(factors), unit * AMPLITUDES, log_weights, np.array(unresolved))
        for unit in units
    ]


def _drift_shapes(frame: Frame, linear: Array, sizes: DriftPrior) -> Iterator[Shape]:
    for axes, share in frame.input_sets():
        polynomial, smooth = share * sizes.polynomial, share * sizes.smooth
        lower = frame.monomials(0, 1, axes).shape[1]
        for degree, weight in POLYNOMIALS.items():
            polynomials = frame.orthonormal(frame.monomials(0, degree, axes))[:, lower:]
            yield Shape(frame.beyond(linear, polynomials), polynomial * weight)
        # A potential that is symmetric about the mean.
        yield Shape(frame.beyond(linear, frame.monomials(3, 3, axes)), polynomial * SYMMETRIC_CUBIC)
        lengths = dict(SMOOTH_BENDS)
        while (finer := min(lengths) / 2) > frame.resolution / 2:
            lengths[finer] = FINER_BEND
        for length, weight in lengths.items():
            yield Shape(frame.beyond(linear, frame.gaussian_process(length, axes)), smooth * weight)
    if len(frame.sd) == 1:
        for longest, weight in ROUGH_BENDS.items():
            factor, missed = frame.rough_process(longest)
            rest = frame.beyond(linear, factor, unit=1.0)
            square = frame.mass @ (rest**2).sum(axis=1)
            yield Shape(rest / np.sqrt(square), sizes.rough * weight, missed / square)


def diffusion_prior(frame: Frame, level: float) -> Prior:
    constant = np.ones((len(frame.x), 1))
    shapes, weights = [], []
    for axes, share in frame.input_sets():
        for length, weight in DIFFUSION_BENDS.items():
            shapes.append(frame.beyond(constant, frame.gaussian_process(length, axes)))
            weights.append(share * weight)
    return Prior(
        level * constant,
        shapes,
        AMPLITUDES,
        _log_weights(np.array(weights), TYPICAL_DIFFUSION_BEND),
    )


def log_amplitude_weights(typical: float) -> Array:
    """Amplitudes follow a Student law on the log scale, so that data can ask for any size."""
    weights = (1 + np.log(AMPLITUDES / typical) ** 2 / 7) ** -3
    return np.log(weights / weights.sum())


def _log_weights(of_shapes: Array, typical: float) -> Array:
    return np.log(of_shapes)[:, None] + log_amplitude_weights(typical)

"""The Gaussian priors that each field is averaged over.

They are stated in the data's own units: x in standard deviations from its mean, and the drift in
σ²/sd, in which every stationary drift has a least-squares slope of −1/2.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from driftlab.statespace.fields import Splines
from driftlab.support.arrays import Array

LINEAR_SD = 0.4  # this also cancels most of the bias of 4/T in the rate of a short series
# The weight of each kind of bend, against 1 for none: by degree, or by length in sd.
POLYNOMIALS = {2: 0.2, 3: 0.4, 5: 0.12}
SYMMETRIC_CUBIC = 0.35
SMOOTH_BENDS = {2.5: 0.2, 1.5: 0.3, 0.9: 0.3, 0.5: 0.2, 0.25: 0.1}
FINER_BEND = 0.02
DIFFUSION_BENDS = {4: 0.05, 2: 0.06, 1: 0.045, 0.5: 0.02}
TYPICAL_BEND, TYPICAL_DIFFUSION_BEND = 0.27, 0.2
BEND_WITH_DIFFUSION = 0.5
REACH = 1.6  # in sd
AMPLITUDES = np.geomspace(0.02, 100, 22)


@dataclass(frozen=True)
class Prior:
    """base·N(0, I) + s·shape·N(0, I), for one of the shapes and one amplitude s, or no shape."""

    base: Array  # (coefficients, rank)
    shapes: list[Array]
    amplitudes: Array
    log_weights: Array  # (shapes, amplitudes), relative to having no shape


class Frame:
    """The B-splines of one field as the data sees them."""

    def __init__(self, splines: Splines, cells: int, states: Array, variances: Array) -> None:
        self.mass = splines.design(states.clip(*splines.box.T), cells).mean(axis=0)
        self.sd = np.sqrt(states.var(axis=0) + variances)
        self.x = (splines.anchors(cells) - states.mean(axis=0)) / self.sd
        self.resolution = (np.ptp(splines.box, axis=1) / cells / self.sd).min()

    def monomials(self, lowest: int, highest: int, axes: list[int]) -> Array:
        exponents = product(range(highest + 1), repeat=len(axes))
        kept = sorted((p for p in exponents if lowest <= sum(p) <= highest), key=sum)
        x, powers = self.x[:, None, axes], np.array(kept)
        # Past the bulk of the data a power goes on as a line, so that it cannot run wild there.
        near = x.clip(-REACH, REACH)
        return (near**powers + powers * near ** (powers - 1).clip(0) * (x - near)).prod(axis=2)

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
        factor = np.ones((len(self.x), 1))
        for axis in axes:
            points, index = np.unique(self.x[:, axis], return_inverse=True)
            values, vectors = np.linalg.eigh(
                np.exp(-(((points[:, None] - points) / length) ** 2) / 2)
            )
            kept = values > 1e-7 * values[-1]
            along = (vectors[:, kept] * np.sqrt(values[kept]))[index]
            factor = (factor[:, :, None] * along[:, None]).reshape(len(factor), -1)
        return factor

    def input_sets(self) -> list[tuple[list[int], float]]:
        """In two dimensions a field may bend along one coordinate only."""
        return [([0], 1.0)] if len(self.sd) == 1 else [([0, 1], 0.5), ([0], 0.25), ([1], 0.25)]


def linear_priors(splines: Splines, slope: float, level: float) -> list[Prior]:
    """A linear drift and a constant diffusion, with these sd for its slope and for log σ."""
    d = splines.dimension
    anchors = splines.anchors(splines.drift_cells)
    bases = [slope * np.column_stack([np.ones(len(anchors)), anchors])] * d
    bases += [np.full(((splines.diffusion_cells + 3) ** d, 1), level)] * (2 * d - 1)
    return [Prior(base, [], AMPLITUDES, np.empty((0, len(AMPLITUDES)))) for base in bases]


def drift_priors(frame: Frame, units: Array, variance: Array | None = None) -> list[Prior]:
    """One prior per component, in its own unit. `variance` is σ² at the anchors, if it varies."""
    linear = frame.monomials(0, 1, list(range(len(units))))
    lines, base = frame.orthonormal(linear), LINEAR_SD * linear
    if variance is not None:
        # b = σ²(log p)′/2 + (σ²)′/2 for the invariant density p, so a drift tends to bend with σ.
        terms = np.column_stack([variance[:, None] * linear, np.gradient(variance, frame.x[:, 0])])
        unit = frame.mass @ variance
        base = np.column_stack([base, BEND_WITH_DIFFUSION * frame.beyond(lines, terms, unit)])
    shapes, weights = zip(*_drift_shapes(frame, lines))
    log_weights = _log_weights(np.array(weights), TYPICAL_BEND)
    return [Prior(u * base, list(shapes), u * AMPLITUDES, log_weights) for u in units]


def _drift_shapes(frame: Frame, linear: Array) -> Iterator[tuple[Array, float]]:
    for axes, share in frame.input_sets():
        lower = frame.monomials(0, 1, axes).shape[1]
        for degree, weight in POLYNOMIALS.items():
            polynomials = frame.orthonormal(frame.monomials(0, degree, axes))[:, lower:]
            yield frame.beyond(linear, polynomials), share * weight
        # A potential that is symmetric about the mean.
        yield frame.beyond(linear, frame.monomials(3, 3, axes)), share * SYMMETRIC_CUBIC
        for length, weight in SMOOTH_BENDS.items():
            yield frame.beyond(linear, frame.gaussian_process(length, axes)), share * weight
        length = 0.125
        while length > frame.resolution / 2:
            yield frame.beyond(linear, frame.gaussian_process(length, axes)), share * FINER_BEND
            length /= 2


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


def _log_weights(of_shapes: Array, typical: float) -> Array:
    """Amplitudes follow a Student law on the log scale, so that data can ask for any size."""
    of_amplitudes = (1 + np.log(AMPLITUDES / typical) ** 2 / 7) ** -3
    return np.log(np.outer(of_shapes, of_amplitudes / of_amplitudes.sum()))

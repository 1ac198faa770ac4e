"""The Gaussian priors that each field is averaged over.

They are stated in the data's own units: x in standard deviations from its mean, and the drift in
σ²/sd, in which every stationary drift has a least-squares slope of −1/2.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from driftlab.arrays import Array
from driftlab.estimators.likelihood.fields import Splines

# This also cancels the bias of 4/T in the rate of a short series.
LINEAR_SD = 0.35
H = dict(lin=0.35, p0=0.3, poly={2: 0.05, 3: 0.3, 5: 0.1}, gp={2.5: 0.1, 1.5: 0.15, 0.9: 0.15, 0.5: 0.1, 0.25: 0.05}, amp=0.3, wid=1.0, cub=0.2, s0=0.7)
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
        return (self.x[:, None, axes] ** np.array(kept)).prod(axis=2)

    def orthonormal(self, columns: Array) -> Array:
        """Gram–Schmidt under the law of the data."""
        weighted = np.sqrt(self.mass + 1e-9)[:, None] * columns
        return columns @ np.linalg.inv(np.linalg.qr(weighted, mode="r"))

    def beyond(self, base: Array, shape: Array) -> Array:
        """What `shape` adds to an orthonormal `base`, scaled to a mean square of 1."""
        rest = shape - base @ ((base.T * self.mass) @ shape)
        return rest / np.sqrt(self.mass @ (rest**2).sum(axis=1))

    def gaussian_process(self, length: float, axes: list[int]) -> Array:
        """A factor of the squared-exponential covariance, which is a product over the axes."""
        factor = np.ones((len(self.x), 1))
        for axis in axes:
            points, index = np.unique(self.x[:, axis], return_inverse=True)
            values, vectors = np.linalg.eigh(np.exp(-((points[:, None] - points) / length) ** 2 / 2))
            kept = values > 1e-7 * values[-1]
            along = (vectors[:, kept] * np.sqrt(values[kept]))[index]
            factor = (factor[:, :, None] * along[:, None]).reshape(len(factor), -1)
        return factor

    def input_sets(self) -> list[tuple[list[int], float]]:
        """In two dimensions a field may bend along one coordinate only."""
        return [([0], 1.0)] if len(self.sd) == 1 else [([0, 1], 0.5), ([0], 0.25), ([1], 0.25)]


def linear_priors(splines: Splines) -> list[Prior]:
    """A linear drift and a constant diffusion, with nothing assumed of their size."""
    d = splines.dimension
    anchors = splines.anchors(splines.drift_cells)
    bases = [1e3 * np.column_stack([np.ones(len(anchors)), anchors])] * d
    bases += [np.full(((splines.diffusion_cells + 3) ** d, 1), 10.0)] * (2 * d - 1)
    return [Prior(base, [], AMPLITUDES, np.empty((0, len(AMPLITUDES)))) for base in bases]


def drift_priors(frame: Frame, units: Array) -> list[Prior]:
    """One prior per component, in its own unit of drift."""
    linear = frame.monomials(0, 1, list(range(len(units))))
    shapes, weights = zip(*_drift_shapes(frame, frame.orthonormal(linear)))
    log_weights = _log_weights(np.array(weights) / H["p0"], typical=H["amp"])
    return [Prior(H["lin"] * u * linear, list(shapes), u * AMPLITUDES, log_weights) for u in units]


def _drift_shapes(frame: Frame, linear: Array) -> Iterator[tuple[Array, float]]:
    for axes, share in frame.input_sets():
        lower = frame.monomials(0, 1, axes).shape[1]
        for degree, weight in H["poly"].items():
            polynomials = frame.orthonormal(frame.monomials(0, degree, axes))[:, lower:]
            yield frame.beyond(linear, polynomials), share * weight
        # A potential that is symmetric about the mean.
        yield frame.beyond(linear, frame.monomials(3, 3, axes)), share * H["cub"]
        for length, weight in H["gp"].items():
            yield frame.beyond(linear, frame.gaussian_process(length, axes)), share * weight
        length = 0.125
        while length > frame.resolution / 2:
            yield frame.beyond(linear, frame.gaussian_process(length, axes)), share * 0.01
            length /= 2


def diffusion_prior(frame: Frame) -> Prior:
    constant = np.ones((len(frame.x), 1))
    shapes, weights = [], []
    for axes, share in frame.input_sets():
        bends = [frame.gaussian_process(length, axes) for length in (4, 2, 1, 0.5)]
        shapes += [frame.beyond(constant, shape) for shape in bends]
        weights += [share * weight * (1 / H["s0"] - 1) for weight in (0.3, 0.35, 0.25, 0.1)]
    return Prior(10 * constant, shapes, AMPLITUDES, _log_weights(np.array(weights), typical=0.2))


def _log_weights(of_shapes: Array, typical: float) -> Array:
    """Amplitudes follow a Student law on the log scale, so that data can ask for any size."""
    of_amplitudes = (1 + (np.log(AMPLITUDES / typical) / H["wid"]) ** 2 / 5) ** -3
    return np.log(np.outer(of_shapes, of_amplitudes / of_amplitudes.sum()))

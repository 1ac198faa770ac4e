"""The two exact simulators: linear transitions, and Beskos and Roberts' rejection sampler."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from driftlab.models.fields import FormulaField
from driftlab.models.formula import evaluate_at
from driftlab.models.invariant import NO_LAW, real_line
from driftlab.simulation import source
from driftlab.simulation.model import Model
from driftlab.simulation.steppers import Stepper
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

SKELETON_POINTS = 40  # a skeleton has Poisson(1) points at most
FORGOTTEN = 50  # relaxation times, after which a start is lost in rounding


def linear_stepper(model: Model, start: Array, rngs: Sequence[Generator], dt: float) -> Stepper:
    constants = np.column_stack(linear_transition(model, dt)).ravel()
    kernels = source.linear_kernels(model.dimension, model.transform[:1])
    unused = np.zeros(start.shape)  # the drift that the trapezoidal scheme carries
    return Stepper(kernels, start, unused, rngs, constants, root_h=1.0, substeps=1)


def stationary_linear_states(model: Model, rngs: Sequence[Generator]) -> Array:
    slowest = -np.linalg.eigvals(affine_drift(model)[1]).real.max()
    if slowest <= 0:
        raise InputError(NO_LAW)
    mean, _, spread = linear_transition(model, FORGOTTEN / slowest)
    return np.array([mean + spread @ rng.standard_normal(model.dimension) for rng in rngs])


def affine_drift(model: Model) -> tuple[Array, Array]:
    """The offset c and matrix A of a drift c + Ax."""
    d = model.dimension
    drift = FormulaField(model.drift)
    offset = drift(np.zeros((1, d)))[0]
    matrix = (drift(np.eye(d)) - offset).T
    probes = np.random.default_rng(0).normal(size=(60, d)) * np.geomspace(1e-3, 1e3, 60)[:, None]
    error = np.abs(drift(probes) - offset - probes @ matrix.T)
    if not (error <= 1e-7 * (np.abs(offset) + np.abs(probes) @ np.abs(matrix.T))).all():
        raise InputError("drift: the ornstein_uhlenbeck simulator needs a linear one")
    return offset, matrix


def linear_transition(model: Model, dt: float) -> tuple[Array, Array, Array]:
    """(shift, F, L) such that X(dt) = shift + F X(0) + L·N(0, I) exactly."""
    offset, matrix = affine_drift(model)
    sigma = model.constant_diffusion()
    # Start from a step so short that one Euler step is exact to rounding, and double it.
    # `change` is F − I, which keeps its precision while it is tiny.
    doublings = 50 + int(np.log2(1 + np.abs(matrix).sum() * dt))
    tiny = dt / 2**doublings
    shift, change, covariance = offset * tiny, matrix * tiny, sigma @ sigma.T * tiny
    for _ in range(doublings):
        flow = np.eye(len(change)) + change
        shift, covariance = shift + flow @ shift, covariance + flow @ covariance @ flow.T
        change = 2 * change + change @ change
    variances, axes = np.linalg.eigh(covariance)
    return shift, np.eye(len(change)) + change, axes * np.sqrt(variances.clip(0)) @ axes.T


@lru_cache(maxsize=16)
def beskos_roberts_constants(model: Model) -> Array:
    """σ, sup |b|, inf φ, the range of φ = (b² + b′)/2 and the skeleton's span, for Z/σ."""
    sigma = float(np.linalg.norm(model.constant_diffusion()))
    if not sigma > 0:
        raise InputError("diffusion: the beskos_roberts simulator needs a positive one")
    grid = real_line(200_000)
    drift = FormulaField(model.drift)(grid[:, None])[:, 0] / sigma
    with np.errstate(all="ignore"):
        phi = (drift**2 + evaluate_at(str(model.drift_slope), grid)) / 2
    near = np.abs(grid) < 1e6
    if not np.nanmax(np.abs([drift, phi])) <= 2 * np.nanmax(np.abs([drift[near], phi[near]])):
        raise InputError("drift: the beskos_roberts simulator needs it and its slope bounded")
    if not np.isfinite(drift).all():
        raise InputError("drift: the beskos_roberts simulator needs it finite everywhere")
    # Any wider bounds keep the algorithm exact, so leave room for what the grid missed.
    bound = 1.02 * np.abs(drift).max() + 1e-12
    margin = 0.02 * (np.nanmax(phi) - np.nanmin(phi)) + 1e-3 * bound**2
    lowest, spread = np.nanmin(phi) - margin, np.nanmax(phi) - np.nanmin(phi) + 2 * margin
    return np.array([sigma, bound, lowest, spread, 1 / max(spread, bound**2)])


class BeskosRobertsStepper:
    """Exact paths for a bounded drift with a bounded slope and constant σ."""

    def __init__(self, model: Model, state: Array, rngs: Sequence[Generator], dt: float) -> None:
        self.rngs, self.dt = rngs, float(dt)
        self.constants = beskos_roberts_constants(model)
        self.kernel = source.exact_kernels(model).advance_exactly
        # Each path begins at the end of a skeleton that holds only its start.
        self.skeletons = np.zeros((len(rngs), SKELETON_POINTS, 2))
        self.skeletons[:, 0, 1] = state[:, 0] / self.constants[0]
        self.cursors = np.tile([0.0, 0.0, 0.0, 1.0], (len(rngs), 1))

    def fill(self, out: Array, averaged: int) -> None:
        for rng, cursor, skeleton, path in zip(self.rngs, self.cursors, self.skeletons, out):
            self.kernel(rng, cursor, skeleton, self.constants, self.dt, averaged, path.ravel())

"""The numerical schemes and the two exact simulators, each as a resumable stepper."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from driftlab.models.formula import evaluate_at
from driftlab.simulation import source
from driftlab.simulation.invariant import walls_of
from driftlab.simulation.model import Model, real_line
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

SKELETON_POINTS = 40  # a skeleton has Poisson(1) points at most


class LaneStepper:
    """A numerical scheme or exact linear transitions, for many paths side by side."""

    def __init__(
        self,
        model: Model,
        start: Array,
        rngs: Sequence[Generator],
        dt: float,
        substeps: int,
        drift_limit: float = np.inf,
    ) -> None:
        if model.simulator == "euler":
            h = dt / substeps
            self.settings = (np.array([h, drift_limit]), np.sqrt(h), substeps)
        else:
            self.settings = (np.column_stack(linear_transition(model, dt)).ravel(), 1.0, 1)
        self.kernels = source.kernels(model)
        side_by_side = len(rngs) > 2 and not walls_of(model).formulas
        self.lanes = self.kernels.LANES if side_by_side else 1
        drift = model.latent_drift(start).clip(-drift_limit, drift_limit)
        state = np.hstack([start, start, drift])  # the position, the anchor and its drift
        self.groups = []
        for first in range(0, len(rngs), self.lanes):
            # Spare lanes repeat the last path; the kernel draws nothing for them.
            paths = np.minimum(first + np.arange(self.lanes), len(rngs) - 1)
            self.groups.append((first, tuple(rngs[i] for i in paths), state[paths].T.copy()))

    def fill(self, out: Array, averaged: int) -> None:
        for first, rngs, state in self.groups:
            if self.lanes == 1:
                self.kernels.advance_path(rngs[0], state, *self.settings, averaged, out[first])
            else:
                paths = out[first : first + self.lanes]
                self.kernels.advance_lanes(rngs, state, *self.settings, averaged, paths)


class BeskosRobertsStepper:
    """Exact paths for a bounded drift with a bounded slope and constant σ."""

    def __init__(self, model: Model, state: Array, rngs: Sequence[Generator], dt: float) -> None:
        self.rngs, self.dt = rngs, float(dt)
        self.constants = beskos_roberts_constants(model)
        self.kernel = source.kernels(model).advance_exactly
        # Each path begins at the end of a skeleton that holds only its start.
        self.skeletons = np.zeros((len(rngs), SKELETON_POINTS, 2))
        self.skeletons[:, 0, 1] = state[:, 0] / self.constants[0]
        self.cursors = np.tile([0.0, 0.0, 0.0, 1.0], (len(rngs), 1))

    def fill(self, out: Array, averaged: int) -> None:
        for rng, cursor, skeleton, path in zip(self.rngs, self.cursors, self.skeletons, out):
            self.kernel(rng, cursor, skeleton, self.constants, self.dt, averaged, path.ravel())


def affine_drift(model: Model) -> tuple[Array, Array]:
    """The offset c and matrix A of a drift c + Ax."""
    d = model.dimension
    offset = model.latent_drift(np.zeros((1, d)))[0]
    matrix = (model.latent_drift(np.eye(d)) - offset).T
    probes = np.random.default_rng(0).normal(size=(60, d)) * np.geomspace(1e-3, 1e3, 60)[:, None]
    error = np.abs(model.latent_drift(probes) - offset - probes @ matrix.T)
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
    drift = model.latent_drift(grid)[:, 0] / sigma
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

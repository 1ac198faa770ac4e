"""Paths of any dynamics, true or fitted, that can be resumed from call to call."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple, get_args

import numpy as np
from numpy.random import Generator

from driftlab.models.dynamics import Dynamics
from driftlab.models.jumps import JumpLaw, Jumps
from driftlab.simulation import source
from driftlab.support.arrays import Array

LEAST_SIDE_BY_SIDE = 3  # fewer paths are quicker one at a time


@dataclass(frozen=True)
class Steps:
    """How to get from one recorded point to the next."""

    count: int
    plain_euler: bool = False  # or else trapezoidal
    drift_limit: float = math.inf


class Stepper:
    """Runs the loops of `kernels.py`, and keeps each path's state between calls.

    Its generators are those of `streams.py`.
    """

    def __init__(
        self,
        kernels: ModuleType,
        start: Array,
        drift: Array,
        rngs: Sequence[Generator],
        constants: Array,
        root_h: float,
        substeps: int,
        fitted: tuple[object, ...] = (),
    ) -> None:
        self.kernels = kernels
        self.settings = (constants, fitted, root_h, substeps)
        self.lanes = kernels.LANES if len(rngs) >= LEAST_SIDE_BY_SIDE else 1
        state = np.hstack([start, start, drift])  # the position, the anchor and its drift
        # Paths may share a generator.
        numbers = {rng: number for number, rng in enumerate(dict.fromkeys(rngs))}
        self.rngs, self.stream_of = list(numbers), np.array([numbers[rng] for rng in rngs])
        self.groups = []
        for first in range(0, len(rngs), self.lanes):
            # Spare lanes repeat the last path; the kernel draws nothing for them.
            paths = np.minimum(first + np.arange(self.lanes), len(rngs) - 1)
            self.groups.append((first, state[paths].T.copy()))

    def fill(self, out: Array, averaged: int) -> None:
        """Write the next means of `averaged` states to `out`, of shape (paths, n, size)."""
        from driftlab.simulation import normals  # with numba, which planning a study can spare

        streams = normals.words_of(self.rngs)
        for first, state in self.groups:
            arguments, paths = (state, *self.settings, averaged), slice(first, first + self.lanes)
            if self.lanes == 1:
                self.kernels.advance_path(streams[self.stream_of[first]], *arguments, out[first])
            else:
                self.kernels.advance_lanes(streams, self.stream_of[paths], *arguments, out[paths])
        normals.resume(self.rngs, streams)


class PackedJumps(NamedTuple):
    """`Jumps` as the kernel takes them."""

    rate: float  # of all the axes together
    sd: float
    law: int
    df: float
    axes: Array

    @classmethod
    def of(cls, dynamics: Dynamics) -> "PackedJumps":
        jumps = dynamics.jumps or Jumps(rate=0, sd=0)
        axes = np.array(jumps.axes or range(dynamics.size - dynamics.dimension, dynamics.size))
        law = get_args(JumpLaw).index(jumps.law)
        return cls(float(jumps.rate * len(axes)), float(jumps.sd), law, float(jumps.df or 0), axes)


class EventStepper:
    """Steps that end exactly at each jump and each record, however uneven these are.

    There is a generator for each path, or one for all, which is quicker for many short paths.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        steps: Steps,
        start: Array,
        rngs: Sequence[Generator],
        dt: float,
        transform: tuple[str, ...] = (),
    ) -> None:
        self.rngs, self.dt, self.size = rngs, float(dt), dynamics.size
        kernels = source.numerical_kernels(dynamics, steps.plain_euler, transform)
        self.kernel = kernels.advance_through
        limits = np.array([dt / steps.count, steps.drift_limit])
        self.settings = (limits, source.packed(dynamics), PackedJumps.of(dynamics))
        drift = dynamics.flow(start).clip(-steps.drift_limit, steps.drift_limit)
        state = np.hstack([start, start, drift])
        self.states = [group.T.copy() for group in np.split(state, len(rngs))]

    def through(self, gaps: Array, averaged: int = 1) -> Array:
        """The states after each of the gaps (paths, n), with shape (paths, n, size)."""
        out = np.empty((*gaps.shape, self.size))
        groups = len(self.rngs)
        parts = zip(self.rngs, self.states, np.split(gaps, groups), np.split(out, groups))
        for rng, state, own_gaps, paths in parts:
            self.kernel(rng, state, *self.settings, own_gaps, averaged, paths)
        return out

    def fill(self, out: Array, averaged: int) -> None:
        out[:] = self.through(np.full(out.shape[:2], self.dt), averaged)


def numerical_stepper(
    dynamics: Dynamics,
    steps: Steps,
    start: Array,
    rngs: Sequence[Generator],
    dt: float,
    transform: tuple[str, ...] = (),
) -> Stepper | EventStepper:
    """`transform` holds the formula that is recorded in place of the state, if there is one."""
    if dynamics.jumps:
        return EventStepper(dynamics, steps, start, rngs, dt, transform)
    h = dt / steps.count
    kernels = source.numerical_kernels(dynamics, steps.plain_euler, transform)
    drift = dynamics.flow(start).clip(-steps.drift_limit, steps.drift_limit)
    constants = np.array([h, steps.drift_limit])
    fitted = source.packed(dynamics)
    return Stepper(kernels, start, drift, rngs, constants, math.sqrt(h), steps.count, fitted)

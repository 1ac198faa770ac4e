"""What a model needs for accurate, stationary paths: the number of steps, and a burn-in.

Both depend on where its paths go. In one dimension the invariant law says so. Otherwise a pilot
ensemble runs for spans that double, until it has forgotten its start.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from driftlab.simulation import accuracy
from driftlab.simulation.model import Model
from driftlab.simulation.steppers import Steps, numerical_stepper
from driftlab.simulation.streams import stream
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

PATHS = 128
RECORDS = 16  # states kept of each path in each span
MAX_SPANS = 60
EULER_SUBSTEPS = 128  # for each record, however long the span: the pilot need not be accurate
MAX_SUBSTEPS = 2048  # for each record, which bounds the pilot's time
COARSENESS = 4  # the pilot's steps may be this many times longer than accurate ones
BURN_IN_SPANS = 4  # in units of the time that the pilot took to forget
LEAST_JUMPS = 0.25  # for each path in the last span
QUANTILES = 2048
NO_LAW = "paths from the origin reach no invariant law: give a `start` or a `burn_in`"


@dataclass(frozen=True)
class Schedule:
    steps: Steps
    burn_in: float


@dataclass(frozen=True)
class Span:
    duration: float
    before: Array  # (paths, d)
    visited: Array  # (paths, records, d)

    @property
    def states(self) -> Array:
        return self.visited.reshape(-1, self.visited.shape[2])

    @property
    def exploded(self) -> bool:
        return not (np.abs(self.visited) < 1e100).all()

    def has_forgotten(self) -> bool:
        """Whether the ends of the paths are like their beginnings, but unrelated to them."""
        before, after = self.before, self.visited[:, -1]
        spread = before.std(axis=0) * after.std(axis=0)
        covariance = ((before - before.mean(axis=0)) * (after - after.mean(axis=0))).mean(axis=0)
        moved = (after.mean(axis=0) - before.mean(axis=0)) ** 2
        return bool(spread.any() and ((np.abs(covariance) <= spread / 3) & (moved <= spread)).all())


@lru_cache(maxsize=64)
def schedule(model: Model, dt: float, duration: float) -> Schedule:
    """For paths that are recorded every `dt`, for so long."""
    if model.function is not None:
        return Schedule(Steps(1), 0.0)
    # A timed model has had its burn-in, with the clock stopped, by the time that it starts.
    burn_in = 0.0 if model.timed else model.burn_in or 0.0
    is_stationary = model.starts_from_known_law
    seeks_law = model.start is None and model.burn_in is None and not (is_stationary or model.timed)
    if model.simulator != "euler" or (model.substeps is not None and not seeks_law):
        return Schedule(Steps(model.substeps or 1, plain_euler=True), burn_in)

    samples = [first_states(model)]
    if not is_stationary:
        spans = _explore(model, dt, math.inf if seeks_law else burn_in + duration)
        samples += [span.states for span in spans if not span.exploded]
        if seeks_law:
            burn_in = _burn_in(model, dt, spans)
    if model.substeps is not None:
        return Schedule(Steps(model.substeps, plain_euler=True), burn_in)
    substeps = accuracy.substeps_for(model.dynamics, samples, dt)
    limit = accuracy.drift_limit(model.dynamics, samples[-1], dt / substeps)
    return Schedule(Steps(substeps, drift_limit=limit), burn_in)


@lru_cache(maxsize=1024)
def rough_substeps(model: Model, dt: float) -> int:
    """Without a pilot, and so without compiling anything: enough to size a job."""
    if model.function is not None:
        return 1
    return model.substeps or accuracy.substeps_for(model.dynamics, [first_states(model)], dt)


def first_states(model: Model) -> Array:
    """A sample of where paths are at first."""
    if model.timed:
        return np.pad(first_states(model.at_time_zero()), [(0, 0), (0, 1)])
    if model.starts_from_known_law:
        return model.invariant_quantiles((np.arange(QUANTILES) + 0.5) / QUANTILES)[:, None]
    states = np.tile(model.centre, (PATHS, 1))
    coefficients = [model.dynamics.drift(states[:1]), model.dynamics.variance(states[:1])]
    if not np.isfinite(coefficients).all():
        raise InputError(f"start: the formulas are undefined at {states[0].tolist()}: give another")
    return states


def _explore(model: Model, dt: float, horizon: float) -> list[Span]:
    spans: list[Span] = []
    for span in _doubling_spans(model, dt, horizon):
        spans.append(span)
        # Paths may forget their start before rare jumps have shown where they lead.
        has_jumped = model.jumps is None or model.jumps.rate * span.duration >= LEAST_JUMPS
        if span.exploded or (len(spans) > 1 and has_jumped and span.has_forgotten()):
            break
    return spans


def _burn_in(model: Model, dt: float, spans: list[Span]) -> float:
    if len(spans) > 1 and not spans[-1].exploded and spans[-1].has_forgotten():
        return BURN_IN_SPANS * spans[-1].duration
    if model.substeps and spans[-1].duration <= RECORDS * EULER_SUBSTEPS * dt / model.substeps:
        return spans[-1].duration  # the paths themselves will explode, and say so
    raise InputError(NO_LAW)


def _doubling_spans(model: Model, dt: float, horizon: float) -> Iterator[Span]:
    rngs = [stream(0, index) for index in range(PATHS)]
    state = first_states(model)
    state = state[:: len(state) // PATHS]
    interval = dt / rough_substeps(model, dt)  # between records
    elapsed, substeps = 0.0, 1

    def run() -> Span:
        limit = accuracy.drift_limit(model.dynamics, state, interval / substeps)
        visited = np.empty((PATHS, RECORDS, model.dynamics.size))
        steps = Steps(substeps, plain_euler=model.substeps is not None, drift_limit=limit)
        numerical_stepper(model.dynamics, steps, state, rngs, interval).fill(visited, 1)
        return Span(RECORDS * interval, state, model.wrapped(visited))

    def coarse_substeps(span: Span) -> int:
        if span.exploded:
            return accuracy.LARGEST_REFINEMENT * substeps
        states = span.states[:: RECORDS // 4 + 1]
        needed = accuracy.substeps_needed(
            model.dynamics, states, accuracy.spread_of(states), interval
        )
        return math.ceil(needed / COARSENESS)

    for _ in range(MAX_SPANS):
        interval = min(interval, (horizon - elapsed) / RECORDS)
        span = run()
        if model.substeps is None:
            while (needed := coarse_substeps(span)) > 2 * substeps and substeps < MAX_SUBSTEPS:
                substeps = min(needed, accuracy.LARGEST_REFINEMENT * substeps)
                span = run()
            substeps = 2 * needed
        else:
            substeps = min(2 * substeps, EULER_SUBSTEPS)
        yield span
        state, elapsed, interval = span.visited[:, -1], elapsed + span.duration, 2 * interval
        if elapsed >= horizon * (1 - 1e-9) or substeps > MAX_SUBSTEPS:
            return

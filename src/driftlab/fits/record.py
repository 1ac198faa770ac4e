"""What a fit keeps of its data: enough to describe and to draw it, whatever its size."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from driftlab.data.columns import coordinate_names
from driftlab.data.observations import Observations
from driftlab.fits.displacements import Displacements
from driftlab.models.circle import wrap
from driftlab.support.arrays import Array, thin

SAMPLE_POINTS = 8192  # enough for a histogram and for the range of the data
TRACE_POINTS = 4000  # a few for each pixel of a figure
TRACE_TRACKS = 20  # more would hide each other
SAME_TIME = 0.01  # of a step: far more than rounding


@dataclass(frozen=True, eq=False)
class Clock:
    """The times as the user knows them, for the time axis of a figure."""

    name: str  # such as "Date" or "Age_BP"
    readings: Array  # one for each row: datetime64, or numbers, which fall if they are ages


class Labels(NamedTuple):
    """What a file or a DataFrame says about its values."""

    names: list[str] | None = None
    time_unit: str | None = None
    notes: Sequence[str] = ()
    value_unit: str | None = None  # of every coordinate, such as "nm"
    # The time column, with a reading for each row of the observations, in their order. It only
    # labels figures, so it need not be even in the fit's time. It is ignored for several tracks.
    clock: Clock | None = None


@dataclass(frozen=True)
class Record:
    n: int  # rows without a missing value
    tracks: int
    dt: float
    sample: Array  # (k, d): evenly spaced values
    trace: Array  # (k, 1 + d): times and values of the first tracks, with NaN between them
    names: list[str]
    time_unit: str | None = None
    notes: list[str] = field(default_factory=list)  # how a file was read
    repairs: list[str] = field(default_factory=list)  # what was done about gaps and repeated times
    warnings: list[str] = field(default_factory=list)  # which values were left out
    periods: tuple[float | None, ...] = ()  # of each coordinate, if any has one
    window_starts: tuple[float, ...] = ()  # where the turn that the values came in begins
    value_unit: str | None = None
    clock: Clock | None = None  # with a reading for each row of `trace`
    displacements: Displacements | None = None
    settings_given: list[str] | None = None  # the names of those that the user chose

    @property
    def dimension(self) -> int:
        return len(self.names)

    def wrapped(self, x: Array) -> Array:
        """States (…, d or more) in the window that the data came in."""
        return wrap(x, self.periods, self.window_starts)

    def with_velocities(self) -> Array:
        """Values of the trace, each followed by its rough velocity: shape (k, 2d)."""
        steps = np.diff(self.trace, axis=0)
        timed = steps[:, 0] > 0
        velocities = wrap(steps[timed, 1:], self.periods) / steps[timed, :1]
        states = np.hstack([self.trace[:-1, 1:][timed], velocities])
        return states[np.isfinite(states).all(axis=1)]

    @classmethod
    def of(cls, given: Observations, cleaned: Observations, labels: Labels) -> "Record":
        """The counts are those of the data as `given`. What is drawn is the `cleaned` data."""
        present = _present_rows(cleaned)
        unchanged = given.values is cleaned.values
        trace = _trace(cleaned)
        is_one_track = len(given.bounds) == len(cleaned.bounds) == 2
        return cls(
            n=len(present if unchanged else _present_rows(given)),
            tracks=len(given.bounds) - 1,
            dt=cleaned.dt,
            sample=cleaned.values[thin(present, at_most=SAMPLE_POINTS)],
            trace=trace,
            names=labels.names or coordinate_names("x", cleaned.dimension),
            time_unit=labels.time_unit,
            notes=list(labels.notes),
            repairs=list(cleaned.repaired.notes),
            warnings=list(cleaned.repaired.warnings),
            periods=tuple(cleaned.periods),
            window_starts=tuple(cleaned.unwrapped().window_starts),
            value_unit=labels.value_unit,
            clock=_read_at(trace[:, 0], labels.clock, given) if is_one_track else None,
        )


def _read_at(elapsed: Array, clock: Clock | None, given: Observations) -> Clock | None:
    """The clock at these times since the start. Cleaning may have moved or merged rows."""
    if clock is None or len(clock.readings) != len(given.values):
        return None
    if given.stamps is None:
        rows = np.rint(np.nan_to_num(elapsed, nan=np.nanmax(elapsed)) / given.dt)
    else:
        rows = np.searchsorted(given.stamps, given.stamps[0] + elapsed - given.dt * SAME_TIME)
    return Clock(clock.name, clock.readings[rows.astype(int).clip(max=len(given.values) - 1)])


def _present_rows(data: Observations) -> Array:
    # A product is the quickest way to add up a few long columns, and it keeps NaN.
    row_sums = data.values @ np.ones(data.dimension)
    return np.flatnonzero(~np.isnan(row_sums))


def _trace(data: Observations) -> Array:
    bounds = data.bounds[: TRACE_TRACKS + 1]
    stride = 1 + bounds[-1] // TRACE_POINTS
    line_break = np.full((1, 1 + data.dimension), np.nan)
    pieces = []
    for first, stop in pairwise(bounds):
        rows = np.arange(first, stop, stride)
        times = (rows - first) * data.dt if data.stamps is None else data.stamps[rows]
        pieces.append(np.column_stack([times - times[0], data.values[rows]]))
        pieces.append(line_break)
    return np.vstack(pieces)

"""From the points of a path to what is measured, for any `Measurement`."""

import numpy as np

from driftlab.models.circle import Periods, wrap
from driftlab.models.fields import FormulaField
from driftlab.models.measurement import Measurement
from driftlab.simulation import plugins
from driftlab.simulation.noise import NoiseStream
from driftlab.simulation.streams import stream
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

NEGLIGIBLE = 1e-17  # a share that is lost in rounding


class Observer:
    """Measures one path, or several independent tracks. It continues from call to call."""

    def __init__(
        self, measurement: Measurement, seed: int, dimension: int, periods: Periods = ()
    ) -> None:
        self.measurement, self.periods = measurement, periods
        self.sd = FormulaField(measurement.sd_formulas(dimension))
        unit_noise = Measurement(measurement.law, 1.0, measurement.df)
        self.draws = NoiseStream(unit_noise, seed, 1, dimension)
        self.rng = stream(seed, 0)
        # An infinite past makes the first error a draw from the stationary law.
        self.last_times = np.array(-np.inf)
        self.last_errors = np.array(0.0)

    def observe(self, x: Array, times: Array) -> Array:
        """The measurements of the next points, in the shape of x: (n, d) or (tracks, n, d).

        `times` has the shape (n,) or (tracks, n). Give a path in one call where the measurement
        `needs_whole_path`.
        """
        tracks = x.reshape(-1, *x.shape[-2:])
        times = np.broadcast_to(times, tracks.shape[:2])
        if self.measurement.function is None:
            y = tracks + self._sd_at(tracks) * self._errors(times).reshape(tracks.shape)
        else:
            y = np.array([self._by_function(*track) for track in zip(tracks, times)])
        y = wrap(y, self.periods)
        if step := self.measurement.round_to:
            y = step * np.rint(y / step)
        return y.reshape(x.shape)

    def _sd_at(self, tracks: Array) -> Array:
        states = tracks.reshape(-1, tracks.shape[2])
        sd = self.sd(states)
        wrong = ~(np.isfinite(sd) & (sd >= 0)) & np.isfinite(states).all(axis=1, keepdims=True)
        if wrong.any():
            state = states[wrong.any(axis=1).argmax()].tolist()
            raise InputError(f"sd: the formula is negative or undefined at {state}")
        return sd.reshape(tracks.shape)

    def _errors(self, times: Array) -> Array:
        """With variance 1. With a memory they are an Ornstein–Uhlenbeck process, drawn exactly."""
        draws = self.draws.means(times.size).reshape(*times.shape, -1)
        if not (memory := self.measurement.correlation_time):
            return draws
        gaps = np.diff(times, axis=1, prepend=self.last_times)[..., None]
        decay = np.exp(-gaps / memory)
        innovations = np.sqrt(-np.expm1(-2 * gaps / memory)) * draws
        innovations[:, :1] += decay[:, :1] * self.last_errors
        errors = _autoregression(decay, innovations)
        self.last_times, self.last_errors = times[:, -1:].copy(), errors[:, -1:].copy()
        return errors

    def _by_function(self, path: Array, times: Array) -> Array:
        function = self.measurement.function
        assert function is not None
        n, dimension = path.shape
        points = path[:, 0] if dimension == 1 else path
        arguments = [points.copy(), times.copy(), self.rng]
        return plugins.call(function, arguments, self.measurement.parameters, (n, dimension))


def _autoregression(decay: Array, innovations: Array) -> Array:
    """Solve e[i] = decay[i]·e[i − 1] + innovations[i] along axis 1.

    Each round doubles the number of past innovations that every entry includes.
    """
    errors, decay = innovations.copy(), decay.copy()
    lag = 1
    while lag < errors.shape[1] and decay[:, lag:].max() > NEGLIGIBLE:
        errors[:, lag:] += decay[:, lag:] * errors[:, :-lag]
        decay[:, lag:] = decay[:, lag:] * decay[:, :-lag]
        lag *= 2
    return errors

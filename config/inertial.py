"""An example of your own estimator at order 2: a cubic in position and velocity."""

from dataclasses import dataclass

import numpy as np

DEGREE = 3
POWERS = [(i, j) for i in range(DEGREE + 1) for j in range(DEGREE + 1 - i)]


def terms(x, v):
    return np.column_stack([x**i * v**j for i, j in POWERS])


@dataclass
class Acceleration:
    coefficients: np.ndarray
    order = 2

    def drift(self, states):
        return terms(states[:, 0], states[:, 1]) @ self.coefficients


def fit(observations, rng):
    """For one track without noise or gaps."""
    x, dt = observations.values[:, 0], observations.dt
    velocity = np.diff(x) / dt
    acceleration = np.diff(velocity) / dt
    # A velocity shares its random force with the next acceleration, so take the one after that.
    regressors = terms(x[1:-2], velocity[:-2])
    return Acceleration(np.linalg.lstsq(regressors, acceleration[1:])[0])

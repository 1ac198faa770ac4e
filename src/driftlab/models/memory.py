"""Fitted measurement noise, of which a part may last from one measurement to the next."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from driftlab.support.arrays import Array


@dataclass(frozen=True, eq=False)
class NoiseMemory:
    """For each coordinate, a noise whose correlation decays as exp(−lag / time)."""

    sd: Array
    time: Array


def measurement_noise(
    sd: Array | float, memory: NoiseMemory | None, dt: float, shape: tuple[int, ...], rng: Generator
) -> Array:
    """Gaussian noise of shape (…, n, d), whose whole standard deviation is `sd`."""
    if memory is None:
        return sd * rng.standard_normal(shape)
    from scipy.signal import lfilter

    white, lasting = rng.standard_normal((2, *shape))
    for j, decay in enumerate(np.exp(-dt / memory.time)):
        lasting[..., 1:, j] *= np.sqrt(1 - decay**2)  # the first value has the whole variance
        lasting[..., j] = lfilter([1], [1, -decay], lasting[..., j])
    return np.sqrt((np.square(sd) - memory.sd**2).clip(0)) * white + memory.sd * lasting

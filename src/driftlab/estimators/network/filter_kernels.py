"""The loop of the linear Kalman filter: a template for `compiled.specialise`."""

from typing import Any

from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]


@njit(cache=True)
def run_filter(
    values: Array, times: Array, bounds: Array, rate: Array, diffusion: Array, noise: Array
) -> None:
    for track in range(len(bounds) - 1):
        variance = noise.copy()
        for k in range(bounds[track] + 1, bounds[track + 1]):
            step = times[k] - times[k - 1]
            for j in range(values.shape[1]):
                decay = 1 / (1 + rate[j] * step * (1 + rate[j] * step / 2))
                added = diffusion[j] * step * decay
                error = max(noise[j], -added / 5)
                spread = decay**2 * max(variance[j], -added / 2) + added
                gain = spread / (spread + error)
                predicted = decay * values[k - 1, j]
                values[k, j] = predicted + gain * (values[k, j] - predicted)
                variance[j] = gain * error

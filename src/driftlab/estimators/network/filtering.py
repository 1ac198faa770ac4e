"""Filtered states of a noisy series.

The conditional mean of the state given the past moves by the drift plus an innovation, so its
increments can be regressed on it with no lag, and noise does not flatten the result.
"""

from dataclasses import replace

from numba import njit

from driftlab.arrays import Array
from driftlab.observations import Observations


def filtered(observations: Observations) -> Observations:
    """A Kalman filter for each coordinate, under its linear approximation, on short block means."""
    scales = observations.scales
    block = observations.block or observations.averaged * max(1, scales.balanced_block() // 3)
    means = observations.block_means(block).without_gaps()
    size = block / observations.averaged
    # A mean of several values acts like one value with less noise, which may turn negative.
    blur = scales.diffusion_variance * scales.dt * (size - 1 / size) / 6
    noise = scales.noise_variance / size - blur
    centre = means.values.mean(axis=0)
    states = means.values - centre
    _filter(states, means.clock(), means.bounds, scales.rate, scales.diffusion_variance, noise)
    return replace(means, values=states + centre)


@njit(cache=True)
def _filter(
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

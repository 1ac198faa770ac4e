"""Filtered states of a noisy series.

The conditional mean of the state given the past moves by the drift plus an innovation, so its
increments can be regressed on it with no lag, and noise does not flatten the result.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from driftlab.data.observations import Observations
from driftlab.models.blur import blur
from driftlab.support.compiled import specialise

KERNELS = Path(__file__).with_name("filter_kernels.py")


def filtered(observations: Observations) -> Observations:
    """A Kalman filter for each coordinate, under its linear approximation, on short block means."""
    scales = observations.scales
    block = observations.block or observations.averaged * max(1, scales.balanced_block() // 3)
    means = observations.block_means(block).without_gaps()
    size = block / observations.averaged
    # A mean of several values acts like one value with less noise, which may turn negative.
    blurred = scales.diffusion_variance * blur(size * scales.dt, size)
    noise = scales.noise_variance / size - blurred
    centre = means.values.mean(axis=0)
    states = means.values - centre
    run_filter = specialise(KERNELS).run_filter
    # An unwrapped angle is not drawn to its mean.
    rate = np.where([bool(period) for period in means.periods] or False, 0.0, scales.rate)
    run_filter(states, means.clock(), means.bounds, rate, scales.diffusion_variance, noise)
    return replace(means, values=states + centre)

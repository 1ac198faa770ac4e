"""Measurement noise: means of q draws, and the single draws behind them."""

import numpy as np

from driftlab.models.measurement import Measurement
from driftlab.simulation.streams import stream
from driftlab.support.arrays import Array

CHUNK_DRAWS = 2**16  # fits the processor's cache


class NoiseStream:
    """The noise of one series, as means of `averaged` draws. It continues from call to call.

    Gaussian and Laplace means are drawn directly from their exact laws. `singles` splits each
    mean by the exact conditional law, so that both views show the same noise.
    """

    def __init__(self, noise: Measurement, seed: int, averaged: int, dimension: int) -> None:
        self.noise, self.averaged, self.dimension = noise, averaged, dimension
        if not noise.is_white:
            raise ValueError("only white noise has direct means: use an Observer")
        self.sd = float(noise.sd)
        self.rng, self.splitting_rng = stream(seed, 0), stream(seed, 1)

    def means(self, count: int) -> Array:
        q, shape = self.averaged, (count, self.dimension)
        match self.noise.law:
            case "none":
                return np.zeros(shape)
            case "gaussian":
                return self.rng.standard_normal(shape) * (self.sd / np.sqrt(q))
            case "laplace":
                gains_and_losses = self._gamma_sums(count)
                return (gains_and_losses[..., 0] - gains_and_losses[..., 1]) / q
        out = np.empty(shape)
        rows = max(1, CHUNK_DRAWS // (q * self.dimension))
        for first in range(0, count, rows):
            draws, offset, scale = self._direct_draws(min(rows, count - first))
            out[first : first + rows] = (np.einsum("...q->...", draws) / q - offset) * scale
        return out

    def singles(self, count: int) -> Array:
        """The count × averaged draws whose means `means(count)` would have returned."""
        shape = (count, self.dimension, self.averaged)
        match self.noise.law:
            case "none" | "gaussian":
                free = self.sd * self.splitting_rng.standard_normal(shape)
                draws = free - free.mean(axis=-1, keepdims=True) + self.means(count)[..., None]
            case "laplace":
                shares = self.splitting_rng.standard_exponential((*shape, 2))
                shares *= (self._gamma_sums(count) / shares.sum(axis=2))[:, :, None]
                draws = shares[..., 0] - shares[..., 1]
            case _:
                draws, offset, scale = self._direct_draws(count)
                draws = (draws - offset) * scale
        return draws.transpose(0, 2, 1).reshape(-1, self.dimension)

    def _gamma_sums(self, count: int) -> Array:
        """A Laplace draw is a difference of exponentials, whose sums are gamma."""
        scale = self.sd / np.sqrt(2)
        return self.rng.gamma(self.averaged, scale, (count, self.dimension, 2))

    def _direct_draws(self, count: int) -> tuple[Array, float, float]:
        """Draws, with the offset and scale that centre them and give them the noise's sd."""
        shape = (count, self.dimension, self.averaged)
        if self.noise.df is None:
            return self.rng.random(shape), 0.5, self.sd * np.sqrt(12)
        df = self.noise.df
        return self.rng.standard_t(df, shape), 0.0, self.sd * np.sqrt((df - 2) / df)

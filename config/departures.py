"""Examples of your own simulator, noise and loss, for robustness.yaml."""

import numpy as np

SIGMAS = (0.5, 1.5)


def switching(times, rng, switch_rate=0.2):
    """dX = −X dt + σ dW, where σ flips between two values. It is held from one time to the next."""
    gaps = np.diff(times, prepend=0.0)
    flips = rng.poisson(switch_rate * gaps).cumsum()
    sigma = np.take(SIGMAS, (rng.integers(2) + flips) % 2)
    decays = np.exp(-gaps)
    kicks = sigma * np.sqrt((1 - decays**2) / 2) * rng.standard_normal(len(times))
    x = sigma[0] * rng.standard_normal() / np.sqrt(2)
    path = []
    for decay, kick in zip(decays.tolist(), kicks.tolist()):
        x = decay * x + kick
        path.append(x)
    return path


def saturate(x, times, rng, limit):
    """A sensor that is linear near 0, and never reads beyond its limit."""
    return limit * np.tanh(x / limit)


def median_error(points):
    return np.median(np.abs(points.drift - points.true_drift))

"""What averaging does to a noisy diffusion.

The mean of p evenly spaced points that span Δ acts like one point with noise variance
τ²/p − σ²·blur, where blur = Δ(1 − 1/p²)/6. For any times, the blur is half the mean distance
between two of the instants that are averaged.
"""

import math


def blur(span: float, points: float = math.inf) -> float:
    """The blur of a mean of `points` even points. The default is a continuous exposure."""
    return span * (1 - 1 / points**2) / 6

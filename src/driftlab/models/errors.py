"""Gaussian errors as matrices whose columns are independent, and one standard deviation each."""

from dataclasses import dataclass

import numpy as np

from driftlab.support.arrays import Array

NEGLIGIBLE = 1e-10  # of the largest variance


@dataclass(frozen=True, eq=False)
class JointErrors:
    """Each column is one error, and says how far it moves all three parts of a fit at once."""

    drift: Array  # (the drift's parameters, k)
    diffusion: Array  # (the diffusion's parameters, k)
    noise_variance: Array  # (d, k)

    @property
    def count(self) -> int:
        return self.drift.shape[1]

    def only(self, columns: slice) -> "JointErrors":
        parts = (self.drift, self.diffusion, self.noise_variance)
        return JointErrors(*(part[:, columns] for part in parts))

    def beside(self, drift: Array, noise_variance: Array) -> "JointErrors":
        """With further errors of the drift alone, and then of the noise alone."""
        first, second = drift.shape[1], noise_variance.shape[1]
        return JointErrors(
            np.hstack([self.drift, drift, np.zeros((len(drift), second))]),
            np.pad(self.diffusion, [(0, 0), (0, first + second)]),
            np.hstack([np.pad(self.noise_variance, [(0, 0), (0, first)]), noise_variance]),
        )


def principal_axes(covariance: Array) -> tuple[Array, Array]:
    """Those that have any variance, as columns, and the standard deviation along each."""
    variances, axes = np.linalg.eigh(covariance)
    kept = variances > NEGLIGIBLE * variances.max(initial=0)
    return axes[:, kept], np.sqrt(variances[kept])


def errors_of(covariance: Array) -> Array:
    """E with EE′ = covariance. A direction whose variance is below zero is left out."""
    axes, sd = principal_axes(covariance)
    return axes * sd

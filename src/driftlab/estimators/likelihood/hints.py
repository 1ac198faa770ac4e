"""Which richer structure the correlations of a fit's innovations point to."""

from driftlab.estimators.likelihood.diagnostics import autocorrelation
from driftlab.support.arrays import Array

# Each is a number of lags, and what the correlations must add up to within them.
INERTIAL_LAGS, INERTIAL_SUM = 32, 1.0  # the velocity outlasts a step or two
MEMORY_LAGS, MEMORY_SUM = 8, -0.05  # σ² seems a tenth larger over one step than over many
ENOUGH = 2**16  # innovations, for sums that are far more precise than these limits


def goes_on(innovations: Array) -> bool:
    """With inertia, a move is followed by more of the same."""
    return bool(_sums(innovations, INERTIAL_LAGS).max() > INERTIAL_SUM)


def comes_back(innovations: Array) -> bool:
    """Noise with memory takes a move back, over several steps."""
    return bool(_sums(innovations, MEMORY_LAGS).min() < MEMORY_SUM)


def _sums(innovations: Array, lags: int) -> Array:
    lags = min(lags, len(innovations) // 10 + 1)
    return autocorrelation(innovations[:ENOUGH], lags).cumsum(axis=0)

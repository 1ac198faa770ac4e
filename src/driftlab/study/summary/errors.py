"""Monte Carlo standard errors. The replicates lie along the first axis."""

import numpy as np

from driftlab.support.arrays import Array


def standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.nan


def jackknife_error(left_out: Array) -> Array:
    """From a statistic's values with each replicate left out in turn."""
    return np.sqrt((len(left_out) - 1) * left_out.var(axis=0))

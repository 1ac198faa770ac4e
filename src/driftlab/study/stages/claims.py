"""Whether the fixed points that a fit would list are really there."""

import numpy as np

from driftlab.data.observations import Observations
from driftlab.estimators.results import Estimate
from driftlab.fits.fixed_points import FixedPoint
from driftlab.fits.model import FittedModel
from driftlab.fits.record import Labels, Record
from driftlab.study.stages.target import Target

WIDENED = 2  # times its 95% interval, which a true point lies outside of by chance too often
POINTS = 200  # at which the true drift is looked at, within an interval


def claim_measures(estimate: Estimate, data: Observations, target: Target) -> dict[str, float]:
    """For an estimate with errors, in one dimension and at order 1."""
    fit = FittedModel("", estimate, Record.of(data, data, Labels()))
    is_false = [not _is_there(point, target) for point in fit.fixed_points]
    return {"fixed_points": float(len(is_false)), "false_fixed_point": float(any(is_false))}


def _is_there(point: FixedPoint, target: Target) -> bool:
    low, high = point.x + WIDENED * (np.array(point.x_interval) - point.x)
    x = np.linspace(low, high, POINTS)
    drift = target.drift(target.at_rest(x[:, None]))[:, 0]
    signs = np.sign(drift[np.abs(drift) > 0])
    return bool((np.diff(signs) == (-2 if point.stable else 2)).any())

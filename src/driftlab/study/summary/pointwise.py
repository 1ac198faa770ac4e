"""The bias and the variance of a cell's curves: at each point of the grid, and along it."""

from typing import NamedTuple

import numpy as np

from driftlab.study.summary.errors import jackknife_error
from driftlab.support.arrays import Array


class Moments(NamedTuple):
    """Of the errors of that many curves, at each point."""

    curves: int
    bias: Array
    variance: Array

    @property
    def squared_bias(self) -> Array:
        """Unbiased: the square of a mean exceeds that of its expectation by the mean's variance."""
        return self.bias**2 - self.variance / self.curves


def bias_and_variance(errors: Array) -> tuple[dict[str, Array], dict[str, float]]:
    """The columns of `pointwise` and of `summary`, from b̂ − b of shape (replicates, points).

    What too few replicates cannot give is NaN, as is a point where some curve is not finite.
    """
    with np.errstate(all="ignore"):
        whole, left_out = _moments(errors)
        pointwise = {
            "bias": whole.bias,
            "bias_se": np.sqrt(whole.variance / whole.curves),
            "variance": whole.variance,
            "variance_se": jackknife_error(left_out.variance),
        }
        integrated = {
            "integrated_squared_bias": _average(whole.squared_bias),
            "integrated_squared_bias_se": jackknife_error(_average(left_out.squared_bias)),
            "integrated_variance": _average(whole.variance),
            "integrated_variance_se": jackknife_error(_average(left_out.variance)),
        }
    return pointwise, {name: float(value) for name, value in integrated.items()}


def _moments(errors: Array) -> tuple[Moments, Moments]:
    """Of all the curves, and with each one left out in turn."""
    count = len(errors)
    bias = errors.mean(axis=0)
    deviations = errors - bias
    squares = (deviations**2).sum(axis=0)
    others = count - 1
    others_bias = bias - deviations / others
    others_squares = squares - deviations**2 * count / others
    others_variance = others_squares / (others - 1 if others > 1 else np.nan)
    return Moments(count, bias, squares / others), Moments(others, others_bias, others_variance)


def _average(values: Array) -> Array:
    """Along the evenly spaced grid, by the trapezoidal rule."""
    return (values[..., 1:] + values[..., :-1]).mean(axis=-1) / 2

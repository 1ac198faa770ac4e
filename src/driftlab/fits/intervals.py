"""Intervals for σ and the noise. log σ and the noise's variance are Gaussian, and need no draws."""

from statistics import NormalDist

import numpy as np

from driftlab.estimators.likelihood.estimate import VALUES_AT_A_TIME, StateSpaceFit
from driftlab.fits.roots import Z_95
from driftlab.models.diffusion import ScaleDiffusion, log_sigma_outputs
from driftlab.models.fields import kernels
from driftlab.models.kinds import Fitted
from driftlab.models.parametric import ParametricField
from driftlab.support.arrays import Array, thin

SIDES = np.array([[-1.0], [1.0]])
AVERAGED_STATES = 1024  # plenty for a mean gradient
STRETCHES = 12  # of the record: few enough for their means to be nearly independent
STUDENT = 2.201 / Z_95  # the widening for a variance that is estimated from 12 means
LOG_SIGMA_DOUBT = 0.3  # of a free σ, at one standard deviation from all data
NUDGE = 1e-6  # of a logarithm or of the inverse tanh of a correlation


def noise_sd(estimate: StateSpaceFit) -> Array:
    """With shape (2, d). It is an interval for the variance, and so it can reach zero."""
    assert estimate.errors
    se = np.linalg.norm(estimate.errors.noise_variance, axis=1)
    return np.sqrt((estimate.noise_sd**2 + Z_95 * SIDES * se).clip(0))


def sigma_factors(estimate: StateSpaceFit) -> Array:
    """The ends of the interval of the root mean square of σ, over its estimate: shape (2, d).

    Where σ varies, the mean also depends on where this record happened to go. That error is
    judged from how the mean differs between stretches of the record.
    """
    assert estimate.errors
    dynamics, states = estimate.dynamics, estimate.reach.nearest_turn(estimate.states)
    some = thin(states, at_most=AVERAGED_STATES)
    weights = dynamics.variance(some)
    gradients = scales_of(estimate).gradient(some)[:, log_sigma_outputs(dynamics.dimension)]
    gradient = np.einsum("nd,ndp->dp", weights / weights.sum(axis=0), gradients)
    of_fit = np.linalg.norm(gradient @ estimate.errors.diffusion, axis=1)

    variances = dynamics.variance(states)
    stretches = np.array_split(variances / variances.mean(axis=0), min(STRETCHES, len(states)))
    means = np.array([stretch.mean(axis=0) for stretch in stretches])
    of_path = STUDENT * means.std(axis=0, ddof=1) / np.sqrt(len(means)) / 2
    return np.exp(Z_95 * SIDES * np.hypot(of_fit, of_path))


def diffusion_band(estimate: StateSpaceFit, z: Array, level: float) -> tuple[Array, Array]:
    """For each entry of the matrix σ. Those on its diagonal are bounded in their logarithm."""
    assert estimate.errors
    scales, d = scales_of(estimate), estimate.dynamics.dimension
    per_point = max(estimate.reach.visited.size, d * d * max(estimate.errors.diffusion.shape))
    chunks = np.array_split(z, 1 + len(z) * per_point // VALUES_AT_A_TIME)
    se = np.concatenate([_entry_errors(estimate, scales, chunk) for chunk in chunks])
    sigma, width = estimate.diffusion(z), NormalDist().inv_cdf((1 + level) / 2) * se
    lower, upper, diagonal = sigma - width, sigma + width, (..., range(d), range(d))
    with np.errstate(over="ignore"):
        factor = np.exp(width[diagonal] / sigma[diagonal])
    lower[diagonal], upper[diagonal] = sigma[diagonal] / factor, sigma[diagonal] * factor
    return lower, upper


def scales_of(estimate: StateSpaceFit) -> Fitted:
    """The field behind σ. In one dimension it is log σ."""
    assert isinstance(estimate.dynamics.diffusion, ScaleDiffusion)
    return estimate.dynamics.diffusion.field


def _entry_errors(estimate: StateSpaceFit, scales: Fitted, z: Array) -> Array:
    """Standard errors by the delta method, with shape (n, d, d)."""
    assert estimate.errors
    z, d = estimate.reach.nearest_turn(z), estimate.dynamics.dimension
    outputs, sigma = scales(z), estimate.dynamics.diffusion(z)
    slopes = np.empty((scales.outputs, len(z), d, d))
    for nudge, nudged in zip(NUDGE * np.eye(scales.outputs), slopes):
        kernels().roots_at(outputs + nudge, nudged)
    slopes = np.moveaxis(slopes - sigma, 0, -1).reshape(len(z), d * d, scales.outputs) / NUDGE
    errors = slopes @ scales.gradient(z) @ estimate.errors.diffusion
    se = np.linalg.norm(errors, axis=2).reshape(sigma.shape)
    if isinstance(scales, ParametricField) or not estimate.errors.count:
        return se  # a formula is the user's claim, away from the data too
    return np.hypot(se, sigma * LOG_SIGMA_DOUBT * estimate.reach.remoteness(z)[..., None])

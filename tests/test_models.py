"""Fields and dynamics against SciPy and closed forms, and fitted dynamics in the simulator."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import interpolate, linalg, stats

from driftlab.models.diffusion import ScaleDiffusion
from driftlab.models.dynamics import Dynamics, jacobians
from driftlab.models.fields import Affine
from driftlab.models.splines import Axis, SplineField
from driftlab.simulation.fitted import paths_among
from driftlab.simulation.streams import stream

RNG = np.random.default_rng(0)


def random_spline(*axes, outputs=1):
    zero = SplineField.zero(axes, outputs)
    return zero.with_theta(RNG.normal(size=len(zero.theta)))


def linear(matrix):
    zero = SplineField.zero((Axis(-1, 1, 1, "linear"),) * len(matrix[0]), len(matrix))
    return zero.with_theta((np.array(matrix) @ zero.peaks().T).ravel())


def constant(entries, inputs):
    zero = SplineField.zero((Axis(-1, 1, 1, "level"),) * inputs, len(entries))
    return ScaleDiffusion(zero.with_theta(np.repeat(entries, 4**inputs).astype(float)))


@given(low=st.floats(-5, 5), width=st.floats(0.1, 9), intervals=st.integers(1, 12))
def test_a_spline_is_scipys(low, width, intervals):
    field = random_spline(Axis(low, low + width, intervals, "linear"))
    knots = low + width * np.arange(-3, intervals + 4) / intervals
    theirs = interpolate.BSpline(knots, field.theta, 3)
    x = np.linspace(low, low + width, 50)
    np.testing.assert_allclose(field(x[:, None])[:, 0], theirs(x), atol=1e-9)
    tangent = theirs(x[-1]) + 2 * theirs(x[-1], 1)
    assert field(np.array([[x[-1] + 2]]))[0, 0] == pytest.approx(tangent, abs=1e-6)


def test_a_periodic_spline_repeats_smoothly():
    field = random_spline(Axis(-180, 180, 7, "periodic"))
    x = np.linspace(-400, 400, 801)[:, None]
    np.testing.assert_allclose(field(x + 360), field(x), atol=1e-12)
    assert np.abs(np.diff(field(x)[:, 0], 2)).max() < 5 * np.ptp(field.theta) * (7 / 360) ** 2


def test_the_gradient_and_a_change_of_units():
    field = random_spline(Axis(-1, 2, 3, "linear"), Axis(0, 1, 2, "level"), outputs=2)
    z = RNG.normal(size=(20, 2))
    np.testing.assert_allclose(field.gradient(z) @ field.theta, field(z), atol=1e-12)
    inputs, outputs = (Affine(RNG.normal(size=2), RNG.uniform(1, 9, 2)) for _ in range(2))
    np.testing.assert_allclose(field.in_units(inputs, outputs)(inputs(z)), outputs(field(z)))


def test_a_diffusions_entries_are_scales_and_a_correlation():
    sigma = constant([np.log(2), np.arctanh(0.6), np.log(3)], inputs=2)(np.zeros((1, 2)))[0]
    np.testing.assert_allclose(sigma @ sigma.T, [[4, 3.6], [3.6, 9]], rtol=1e-4)


def test_a_fitted_oscillator_has_the_lyapunov_covariance():
    dynamics = Dynamics(linear([[-4, -0.5]]), constant([0.0], inputs=2), order=2)
    matrix = np.array([[0, 1], [-4, -0.5]])
    np.testing.assert_allclose(jacobians(dynamics.flow, np.zeros((1, 2)), np.ones(2))[0], matrix)
    expected = linalg.solve_continuous_lyapunov(matrix, -np.diag([0, 1.0]))
    wide = 3 * RNG.multivariate_normal([0, 0], expected, 500)
    z = paths_among(dynamics, wide, np.zeros((1, 2)), 0.5, 100_000, [stream(1)])[0]
    np.testing.assert_allclose(np.cov(z.T), expected, rtol=0.04, atol=0.005)


def test_fitted_paths_are_reflected_at_the_edge_of_the_data():
    dynamics = Dynamics(linear([[-1]]), constant([0.0], inputs=1))
    visited = np.linspace(-1, 1.5, 100)[:, None]
    x = paths_among(dynamics, visited, np.zeros((1, 1)), 0.002, 2_000_000, [stream(2)]).ravel()
    law = stats.truncnorm(-(2**0.5), 1.5 * 2**0.5, scale=0.5**0.5)
    assert stats.kstest(x[::100], law.cdf).statistic < 0.03

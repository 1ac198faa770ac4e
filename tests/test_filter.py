"""The compiled Gaussian filter against dense Gaussian laws, a NumPy version and its own slopes."""

from dataclasses import replace

import numpy as np
import pytest
import reference_filter
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, optimize, stats

import driftlab
from driftlab.data.blocks import Blocks
from driftlab.models.features import Curve, FeatureField, constant_field
from driftlab.models.splines import Axis, SplineField
from driftlab.statespace.averaging import bounded_step
from driftlab.statespace.gaussian import GaussianFilter
from driftlab.statespace.model import StateSpaceModel

DT, N = 0.05, 200
RNG = np.random.default_rng(0)


def spline(function, inputs, intervals=1, ends="linear"):
    axes = (Axis(-3, 3, intervals, ends),) * inputs
    values = np.atleast_2d(function(*SplineField.zero(axes, 1).peaks().T))
    return SplineField(axes, values)


def filter_of(y, variances, blur=0.0, **more):
    steps = np.r_[np.inf, np.full(len(y) - 1, DT)]
    blocks = Blocks(y.reshape(len(y), -1), steps, np.ones(len(y)), np.full(len(y), blur))
    law = np.array([np.zeros(len(variances)), variances])
    return GaussianFilter(blocks, 1.0, law, robust=False, **more)


def given_the_first(y, covariance):
    joint = stats.multivariate_normal(cov=covariance).logpdf(y)
    return joint - stats.norm(0, np.sqrt(covariance[0, 0])).logpdf(y[0])


def draw(covariance):
    return np.linalg.cholesky(covariance) @ np.random.default_rng(1).normal(size=len(covariance))


def ou_model(rate=1.5, sigma=0.8, noise=0.09):
    drift = spline(lambda x: -rate * x, 1)
    level = spline(lambda x: 0 * x + np.log(sigma), 1, ends="level")
    return StateSpaceModel(drift, level, np.array([noise])), sigma**2 / (2 * rate)


def test_a_linear_model_has_its_dense_gaussian_likelihood():
    model, variance = ou_model()
    covariance = linalg.toeplitz(variance * np.exp(-1.5 * DT * np.arange(N))) + 0.09 * np.eye(N)
    y = draw(covariance)
    result = filter_of(y, [variance])(model)
    assert result.log_likelihood == pytest.approx(given_the_first(y, covariance), abs=1e-4)
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), y)
    np.testing.assert_allclose(result.innovations[1:, 0], whitened[1:], atol=1e-5)


def test_noise_with_memory_has_its_dense_gaussian_likelihood():
    model, variance = ou_model(noise=0.01)
    model = replace(model, memory=np.array([[0.2], [np.log(12)]]))
    lags = DT * np.arange(N)
    covariance = linalg.toeplitz(variance * np.exp(-1.5 * lags) + 0.2 * np.exp(-12 * lags))
    covariance += 0.01 * np.eye(N)
    y = draw(covariance)
    run = filter_of(y, [variance])
    assert run(model).log_likelihood == pytest.approx(given_the_first(y, covariance), abs=1e-4)
    assert_score_is_the_slope(run, model, slice(model.slices["noise"].start, None))


@pytest.mark.parametrize("exposure", [0.0, 0.8 * DT])
def test_an_oscillator_has_its_dense_gaussian_likelihood(exposure):
    drift = spline(lambda x, v: -4 * x - 0.5 * v, 2)
    level = spline(lambda x, v: 0 * x, 2, ends="level")
    model = StateSpaceModel(drift, level, np.array([1e-5]), order=2)
    rates, modes = np.linalg.eig([[0, 1], [-4, -0.5]])
    # The position's autocovariance, averaged over two exposures by the midpoint rule.
    instants = exposure * (np.arange(40) + 0.5) / 40
    lags = np.abs(DT * np.arange(N)[:, None] + np.subtract.outer(instants, instants).ravel())
    weights = modes[0] * np.linalg.solve(modes, [0.25, 0])
    autocovariance = (np.exp(lags[..., None] * rates) @ weights).real.mean(axis=1)
    covariance = linalg.toeplitz(autocovariance) + 1e-5 * np.eye(N)
    y = draw(covariance)
    result = filter_of(y, [0.25, 1.0], blur=exposure / 6)(model)
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), y)
    np.testing.assert_allclose(result.innovations[10:, 0], whitened[10:], atol=0.01)


def nonlinear(name):
    if name == "well":
        drift = spline(lambda x: x - x**3, 1, 8)
        scale = spline(lambda x: 0.2 * np.sin(x), 1, 4, "level")
        return StateSpaceModel(drift, scale, np.array([0.04])), ["x1 - x1**3"]
    if name == "plane":
        drift = spline(lambda x, y: [np.sin(y) - x, x * y / 4 - y], 2, 3)
        scale = spline(lambda x, y: [0.1 * x, 0.3 + 0 * x, -0.1 * y], 2, 1, "level")
        return StateSpaceModel(drift, scale, np.array([0.04, 0.01])), ["sin(x2) - x1", "-x2"]
    if name == "inertia":
        drift = spline(lambda x, v: (1 - x**2) * v - x, 2, 4)
        scale = spline(lambda x, v: 0.1 * x, 2, 1, "level")
        return StateSpaceModel(drift, scale, np.array([1e-3]), order=2), ["(1 - x**2)*v - x"]
    axis = Axis(-1, 1, 1, "linear")
    curves = tuple(Curve(unit, axis, axis.peaks()[None]) for unit in np.eye(3))
    factors = np.array([[0, 0], [1, 0], [2, 3], [0, 0], [2, 0], [0, 0], [3, 0], [1, 1]])
    coefficients = np.array([0, -1, 0.5, 0.1, -1, 0, -1, 0.3])
    owners = np.array([0, 0, 0, 1, 1, 2, 2, 2])
    drift = FeatureField(curves, np.pad(factors, [(0, 0), (0, 2)]), owners, coefficients)
    scale = constant_field(np.array([0, 0.2, -0.1, -0.3, 0.1, 0.1]))
    return StateSpaceModel(drift, scale, np.full(3, 0.02)), ["x2*x3/2 - x1", "-x2", "-x3"]


def data_for(model, formulas, n):
    x = driftlab.simulate(formulas, dt=DT, n=n, seed=2, order=model.order, start=0.5, substeps=10)
    return x + np.sqrt(model.noise) * np.random.default_rng(3).normal(size=x.shape)


def assert_score_is_the_slope(run, model, part, rel=0.02):
    score = run(model).score
    for _ in range(3):
        step = np.zeros(len(score))
        step[part] = 1e-5 * RNG.normal(size=len(score[part]))
        ahead, behind = (run(model.with_theta(model.theta + s * step)) for s in (1, -1))
        slope = (ahead.log_likelihood - behind.log_likelihood) / 2
        assert score @ step == pytest.approx(slope, abs=rel * np.linalg.norm(score * step))


@pytest.mark.parametrize("name", ["well", "plane", "inertia", "space"])
def test_the_compiled_filter_is_the_plain_one(name):
    model, formulas = nonlinear(name)
    y = data_for(model, formulas, N)
    run = filter_of(y, np.ones(model.dynamics.size))
    means, log_likelihood = reference_filter.run(model, y, DT, run.typical_law)
    np.testing.assert_allclose(run(model).states, means, atol=1e-3)
    assert run(model).log_likelihood == pytest.approx(log_likelihood, abs=0.02)


@pytest.mark.parametrize("name", ["well", "plane", "inertia", "space"])
def test_the_score_is_the_slope_of_the_log_likelihood(name):
    model, formulas = nonlinear(name)
    run = filter_of(data_for(model, formulas, 2000), np.ones(model.dynamics.size))
    # Away from the truth, where the terms that the score leaves out are small beside it.
    model = model.with_theta(1.3 * model.theta)
    model = replace(model, diffusion=model.diffusion.with_theta(model.diffusion.theta + 0.2))
    assert_score_is_the_slope(run, model, slice(model.slices["diffusion"].start, None), 0.1)
    if name == "well":
        assert_score_is_the_slope(run, model, model.slices["drift"], 0.1)


@given(st.integers(0, 1000))
def test_a_bounded_step_is_scipys(seed):
    rng = np.random.default_rng(seed)
    design, target = rng.normal(size=(8, 5)), rng.normal(size=8)
    low, high = -rng.random(5), rng.random(5)
    step, resting = bounded_step(design.T @ design, design.T @ target, low, high)
    theirs = optimize.lsq_linear(design, target, (low, high), method="bvls")
    np.testing.assert_allclose(step, theirs.x, atol=1e-9)
    assert resting.tolist() == (theirs.active_mask != 0).tolist()

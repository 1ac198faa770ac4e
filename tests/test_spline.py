import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline, make_lsq_spline

import driftlab
from driftlab.data.inputs import as_observations
from driftlab.estimators.spline import univariate

PAPER = {"interval": (-2, 2), "diffusion_bound": 1, "noise_variance": 1, "max_level": 4}


def noisy(drift, dt, n, sd, seed):
    x = driftlab.simulate(drift, dt=dt, n=n, seed=seed)
    return x + sd * np.random.default_rng(seed).standard_normal(n)


def by_svd(y, dt, block, variance):
    """Section 5 of the paper, written out."""
    means = y[: len(y) // block * block].reshape(-1, block).mean(axis=1)
    x, target = means[:-2], np.diff(means[1:]) / (block * dt)
    x, target = x[abs(x) <= 2], target[abs(x) <= 2]
    fits = []
    for m in range(5):
        for r in range(1, 7):
            knots = -2 + 4 * np.arange(-r, 2**m + r + 1) / 2**m
            design = BSpline.design_matrix(x, knots, r).toarray()
            fitted = design @ np.linalg.lstsq(design, target)[0]
            penalty = 3 * variance * (2**m + r) / (block * dt)
            fits.append((np.sum((target - fitted) ** 2) + penalty, m, r, fitted))
    return x, *min(fits, key=lambda fit: fit[0])[1:]


@given(seed=st.integers(0, 10**6), n=st.integers(200, 5000), theorem3=st.booleans())
def test_the_choice_and_the_fit_agree_with_svd_on_sparse_data(seed, n, theorem3):
    y = noisy("2*x - x**3", 0.01, n, 1, seed)
    penalty = "theorem3" if theorem3 else "section5"
    fit = driftlab.fit(y, 0.01, method="spline", block=10, penalty=penalty, **PAPER)
    x, m, r, fitted = by_svd(y, 0.01, 10, 1 if theorem3 else 2)
    assert (fit.info["m"], fit.info["r"]) == (m, r)
    np.testing.assert_allclose(fit.drift(x), fitted, atol=1e-5)


@pytest.mark.parametrize(("level", "degree"), [(0, 1), (2, 3), (4, 6)])
def test_a_fixed_space_agrees_with_scipy(level, degree):
    y = noisy("2*x - x**3", 0.01, 100_000, 0, 1)
    fit = driftlab.fit(
        y, 0.01, method="spline", block=1, lag=0, interval=(-2, 2), level=level, degree=degree
    )
    kept = np.flatnonzero(abs(y[:-1]) <= 2)
    kept = kept[y[kept].argsort()]
    knots = np.r_[[-2] * degree, np.linspace(-2, 2, 2**level + 1), [2] * degree]
    expected = make_lsq_spline(y[kept], np.diff(y)[kept] / 0.01, knots, degree)
    grid = np.linspace(-2, 2, 101)
    np.testing.assert_allclose(fit.drift(grid), expected(grid), atol=1e-6)
    assert fit.drift([-2.1, 2.1]).tolist() == [0, 0]


def test_block_means_flatten_the_slope_as_theory_says():
    # Cov(Ȳ_{k+1} − Ȳ_k, Ȳ_{k−1}) / (Δ Var Ȳ) for b(x) = −2x, δ = 0.01, p = 10 and noise sd 1.
    y = noisy("-2*x", 0.01, 2_000_000, 1, 2)
    fit = driftlab.fit(y, 0.01, method="spline", block=10, level=0, degree=1)
    assert fit.drift(0.5) - fit.drift(-0.5) == pytest.approx(-1.11, abs=0.05)


@pytest.mark.parametrize("sd", [0, 0.1, 1])
def test_scales_and_block_come_from_the_data(sd):
    y = noisy("2*x - x**3", 1e-3, 1_000_000, sd, 3)
    fit, observations = driftlab.fit(y, 1e-3, method="spline"), as_observations(y, 1e-3, None, None)
    scales = observations.scales
    assert scales.noise_variance[0] == pytest.approx(sd**2, rel=0.03, abs=1e-5)
    assert scales.diffusion_variance[0] == pytest.approx(1, rel=0.12)
    assert observations.block_size() == pytest.approx(max(sd * 1e-3**-0.5, 1), rel=0.15)
    assert scales.clean == (sd == 0)
    grid = np.linspace(-1.5, 1.5, 31)
    assert np.mean((fit.drift(grid) - 2 * grid + grid**3) ** 2) < 0.1


def test_without_a_noise_variance_the_penalty_has_that_of_a_block_mean_per_time(monkeypatch):
    prices, select = [], univariate.select
    monkeypatch.setattr(
        univariate, "select", lambda *given: prices.append(given[-1]) or select(*given)
    )
    y = noisy("-x", 0.01, 50_000, 0.5, 4)
    driftlab.fit(y, 0.01, method="spline", block=20, diffusion_bound=1)
    assert prices == [pytest.approx(3 * (1 + 0.5**2 / (20 * 0.2)), rel=0.01)]


def test_the_additive_spline_finds_a_known_additive_drift():
    x = driftlab.simulate(["-x1**3 + sin(2*x2)", "-x2 + x3", "-x3"], dt=0.02, n=200_000, seed=0)
    fit = driftlab.fit(x, 0.02, method="spline", basis="additive")
    points = x[abs(x).max(axis=1) < 1.5][::50]
    x1, x2, x3 = points.T
    truth = np.column_stack([-(x1**3) + np.sin(2 * x2), x3 - x2, -x3])
    errors = ((fit.drift(points) - truth) ** 2).mean(axis=0)
    # Each of up to 40 coefficients adds about σ²/T = 1/4000.
    assert (errors < 0.02).all()
    linear = np.column_stack([np.ones(len(points)), points])
    best_linear = linear @ np.linalg.lstsq(linear, truth[:, 0])[0]
    assert errors[0] < ((best_linear - truth[:, 0]) ** 2).mean() / 5


@pytest.mark.parametrize("interval", [None, (-1, 1)])
def test_the_candidates_errors_are_those_of_their_values(interval):
    y = noisy("2*x - x**3", 0.01, 5000, 0.3, 0)
    estimate = driftlab.fit(y, 0.01, method="spline", interval=interval).estimate
    x = np.linspace(-3, 3, 301)[:, None]
    expected = np.sum((estimate.candidates(x) - np.sin(x)) ** 2, axis=(1, 2))
    np.testing.assert_allclose(estimate.squared_errors(x, np.sin(x)), expected, rtol=1e-6)

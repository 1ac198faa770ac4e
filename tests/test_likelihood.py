from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, signal, stats

import driftlab
from driftlab.data.inputs import as_observations
from driftlab.statespace import gaussian

X = np.linspace(-1, 1, 11)


def ou(rate, dt, n, seed=0, **more):
    return driftlab.simulate(
        f"-{rate}*x", dt=dt, n=n, seed=seed, simulator="ornstein_uhlenbeck", **more
    )


def noisy(x, sd, seed=0):
    return x + np.random.default_rng(seed).normal(0, sd, x.shape)


def rate_of(fit):
    (point,) = fit.fixed_points
    return point.rate


@cache
def wells():
    y = noisy(driftlab.simulate("2*x - x**3", dt=0.004, n=250_000, seed=3), 0.5)
    return y, driftlab.fit(y, 0.004)


def test_two_wells_under_noise():
    fit = wells()[1]
    assert [point.stable for point in fit.fixed_points] == [True, False, True]
    for point, place, rate in zip(fit.fixed_points, [-(2**0.5), 0, 2**0.5], [4, -2, 4]):
        assert point.x == pytest.approx(place, abs=np.ptp(point.x_interval))
        assert point.rate == pytest.approx(rate, abs=np.ptp(point.rate_interval))
        assert np.ptp(point.rate_interval) < abs(rate) / 2
    assert (fit.sigma, fit.noise_sd) == pytest.approx((1, 0.5), rel=0.03)
    assert fit.warnings == []


def test_the_potential_and_density_match_their_closed_forms():
    fit, x = wells()[1], np.linspace(-2, 2, 41)
    potential = x**4 / 4 - x**2 + 1
    total = integrate.quad(lambda u: np.exp(-2 * (u**4 / 4 - u**2 + 1)), -4, 4)[0]
    np.testing.assert_allclose(fit.potential(x), potential, atol=0.25)
    np.testing.assert_allclose(fit.density(x), np.exp(-2 * potential) / total, atol=0.1)


def test_simulated_paths_follow_the_fitted_density():
    fit = wells()[1]
    ends = fit.simulate(1, 50.0, paths=400, seed=0, start=0)[:, -1]
    grid = np.linspace(-3, 3, 601)
    cdf = integrate.cumulative_trapezoid(fit.density(grid), grid, initial=0)
    assert stats.kstest(ends, lambda x: np.interp(x, grid, cdf)).pvalue > 0.01
    assert np.array_equal(fit.simulate(50, seed=1), fit.simulate(50, seed=1))


@cache
def short_series():
    y = noisy(driftlab.simulate("x - x**3", dt=0.01, n=6000, seed=4), 0.2)
    return y, driftlab.fit(y, 0.01)


@given(st.floats(-1e3, 1e3), st.floats(-9, 9), st.floats(-9, 9))
def test_units_change_the_fit_only_by_themselves(shift, log_scale, log_clock):
    (y, fit), scale, clock = short_series(), 10**log_scale, 10**log_clock
    other, x = driftlab.fit(scale * (y + shift), 0.01 * clock), scale * (X + shift)
    np.testing.assert_allclose(np.multiply(other.band(x), clock / scale), fit.band(X), atol=1e-3)
    np.testing.assert_allclose(other.diffusion(x) * clock**0.5 / scale, fit.diffusion(X), rtol=1e-3)
    assert other.noise_sd / scale == pytest.approx(fit.noise_sd, rel=1e-3)


def test_bands_cover_and_widen_away_from_the_data():
    covered, x = [], np.linspace(-1.2, 1.2, 25)
    for path in driftlab.simulate("-1.5*tanh(x)", dt=0.02, n=10_000, paths=30, seed=5):
        fit = driftlab.fit(noisy(path, 0.2), 0.02)
        lower, upper = fit.band(x)
        covered.append((lower < -1.5 * np.tanh(x)) & (-1.5 * np.tanh(x) < upper))
    assert 0.88 < np.mean(covered) < 0.995
    assert np.ptp(fit.band(6.0)) > 10 * np.ptp(fit.band(0.0))


@pytest.mark.parametrize("law", ["laplace", "uniform", "standard_t"])
def test_heavy_noise_of_other_laws_leaves_no_bias(law):
    x, arguments = ou(2, 0.01, 300_000), {"uniform": (-1.7, 1.7), "standard_t": (5,)}
    errors = getattr(np.random.default_rng(0), law)(*arguments.get(law, ()), size=len(x))
    fit = driftlab.fit(x + errors, 0.01)
    assert np.mean((fit.drift(X / 1.5) + 2 * X / 1.5) ** 2) < 0.02
    assert fit.noise_sd == pytest.approx(errors.std(), rel=0.02)


def test_a_diffusion_that_depends_on_the_state():
    x = driftlab.simulate("-x", "sqrt(0.3 + 0.5*x**2)", dt=0.005, n=400_000, seed=6)
    fit = driftlab.fit(noisy(x, 0.1), 0.005)
    np.testing.assert_allclose(fit.diffusion(X), np.sqrt(0.3 + 0.5 * X**2), rtol=0.06)


@pytest.mark.parametrize(("exposure", "noise"), [(None, 0.0), (0.1, 0.1)])
def test_camera_blur(exposure, noise):
    frames = ou(2, 0.005, 1_000_000).reshape(-1, 20).mean(axis=1)
    fit = driftlab.fit(noisy(frames, noise), 0.1, exposure=exposure)
    assert (rate_of(fit), fit.sigma) == pytest.approx((2, 1), rel=0.06)
    assert fit.noise_sd == pytest.approx(noise, abs=0.02)


def test_coarse_sampling():
    assert rate_of(driftlab.fit(ou(2, 0.4, 30_000), 0.4)) == pytest.approx(2, rel=0.08)


def test_irregular_times_and_missing_values():
    x, rng = noisy(ou(2, 0.005, 400_000), 0.2), np.random.default_rng(1)
    kept = rng.random(len(x)) < 0.1
    timed = driftlab.fit(x[kept], times=0.005 * np.flatnonzero(kept))
    for fit in (timed, driftlab.fit(np.where(kept, x, np.nan), 0.005)):
        assert (rate_of(fit), fit.sigma, fit.noise_sd) == pytest.approx((2, 1, 0.2), rel=0.1)


def test_many_short_noisy_tracks():
    fit = driftlab.fit(list(noisy(ou(2, 0.02, 12, paths=6000), 0.15)), 0.02)
    assert (rate_of(fit), fit.sigma, fit.noise_sd) == pytest.approx((2, 1, 0.15), rel=0.1)


def test_a_spiral_with_correlated_diffusion():
    sigma = [["1", "0"], ["0.4", "0.6"]]
    x = driftlab.simulate(["-x1 - 2*x2", "2*x1 - x2"], sigma, dt=0.005, n=200_000, seed=7)
    fit = driftlab.fit(noisy(x, 0.2), 0.005)
    (point,) = fit.fixed_points
    assert (point.rate, point.frequency) == pytest.approx((1, 2), rel=0.15)
    np.testing.assert_allclose(fit.diffusion([0, 0]), np.array(sigma, float), atol=0.04)
    assert fit.warnings == []


def jumping(x):
    kicks = np.where(np.arange(len(x)) % 900 == 899, 1.5, 0)
    return x + signal.lfilter([1], [1, -0.98], kicks)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (jumping, "jumps"),
        (lambda x: np.where(np.arange(len(x)) == 500, -9999, x), "outlier"),
        (lambda x: x + np.linspace(0, 6, len(x)), "stationary"),
        (lambda x: x * np.repeat([1, 2], len(x) // 2), "stationary"),
    ],
)
def test_data_that_breaks_the_model_gets_a_warning(spoil, words):
    x = ou(2, 0.01, 20_000, seed=8)
    assert driftlab.fit(x, 0.01).warnings == []
    assert words in " ".join(driftlab.fit(spoil(x), 0.01).warnings)


def test_the_pilot_finds_the_time_scale_of_a_long_turning_series():
    x = driftlab.simulate(["x1 - x1**3 - x2", "x1 - x2"], dt=2e-3, n=3_000_000, seed=0)
    rates = as_observations(noisy(x, 0.1), 2e-3, None, None).scales.rate
    np.testing.assert_allclose(rates * 2 * x.var(axis=0), 1, atol=0.5)


def test_faint_motion_is_fitted_with_a_warning_if_a_block_is_given():
    fit = driftlab.fit(np.random.default_rng(0).normal(size=1000), 0.01, block=10)
    assert "almost uncorrelated" in " ".join(fit.warnings)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_step_that_overflows_the_filter_is_halved_in_silence():
    x = signal.lfilter([1], [1, -0.97], np.random.default_rng(2).normal(size=(1500, 2))[:, 0])
    assert driftlab.fit(np.exp(x), 0.1).warnings


def test_a_long_record_that_starts_from_its_part_ends_at_the_same_fit(monkeypatch):
    y = noisy(driftlab.simulate("2*x - x**3", "sqrt(1 + x**2/4)", dt=0.02, n=200_000, seed=1), 0.1)
    from_part = driftlab.fit(y, 0.02)
    assert len(y) / from_part.info["averaged"] > gaussian.LONG_RECORD
    monkeypatch.setattr(gaussian, "LONG_RECORD", len(y) + 1)
    whole = driftlab.fit(y, 0.02)
    lower, upper = whole.band(X)
    np.testing.assert_array_less(np.abs(from_part.drift(X) - whole.drift(X)), (upper - lower) / 8)
    assert from_part.log_likelihood == pytest.approx(whole.log_likelihood, abs=3)
    assert from_part.warnings == whole.warnings == []

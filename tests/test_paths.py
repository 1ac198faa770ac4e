"""Smoothing, forecasts and events, against dense Gaussian solutions and planted events."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm, solve_continuous_lyapunov

import driftlab
from driftlab.models.diffusion import ScaleDiffusion
from driftlab.models.dynamics import Dynamics
from driftlab.models.memory import NoiseMemory
from driftlab.models.splines import Axis, SplineField
from driftlab.statespace import smoother
from driftlab.support.errors import InputError

DT, NOISE, Z = 0.02, 0.15, 1.959964


def noisy(drift, n, seed, noise=NOISE, **options):
    x = driftlab.simulate(drift, dt=DT, n=n, seed=seed, **options)
    return x, x + np.random.default_rng(seed).normal(0, noise, x.shape)


@pytest.fixture(scope="module")
def well():
    return driftlab.fit(noisy("2*x - x**3", 40_000, 0)[1], DT)


def plane(slopes, constants):
    """An exactly linear spline."""
    outputs, size = slopes.shape
    field = SplineField.zero((Axis(-3.0, 3.0, 1, "linear"),) * size, outputs)
    z = np.random.default_rng(0).uniform(-3, 3, (60, size))
    design = field.gradient(z).reshape(-1, len(field.theta))
    return field.with_theta(np.linalg.lstsq(design, (z @ slopes.T + constants).ravel())[0])


def linear(fit, a, order=1, noise=NOISE, memory=None, exposure=0.0):
    """A fit of dz = Az dt + dW, and the covariance of its invariant law."""
    a = np.array(a, dtype=float)
    size, d = len(a), len(a) // order
    law = solve_continuous_lyapunov(a, -np.diag([0] * (size - d) + [1] * d))
    states = np.sqrt(size) * np.vstack([np.eye(size), -np.eye(size)]) * np.sqrt(np.diag(law))
    sigma = ScaleDiffusion(plane(np.zeros((d * (d + 1) // 2, size)), 0))
    estimate = replace(
        fit.estimate,
        dynamics=Dynamics(plane(a[-d:], 0), sigma, order),
        states=states,
        noise_sd=np.full(d, noise),
        noise_memory=memory,
        info={"exposure": exposure},
    )
    return replace(fit, estimate=estimate, data=replace(fit.data, names=["a", "b"][:d])), law


def covariance(a, law, t):
    def between(lag):
        return expm(np.multiply(a, lag)) @ law if lag >= 0 else between(-lag).T

    return np.block([[between(s - u) for u in t] for s in t])


def conditioned(prior, seen, noise, y):
    """Means and standard deviations, given y = seen·z + noise wherever y is a number."""
    kept = ~np.isnan(y)
    seen, noise = seen[kept], noise[np.ix_(kept, kept)]
    gain = np.linalg.solve(seen @ prior @ seen.T + noise, seen @ prior).T
    return gain @ y[kept], np.sqrt(np.diag(prior - gain @ seen @ prior).clip(0))


def drawn(prior, seen, noise, rng):
    return rng.multivariate_normal(np.zeros(len(seen)), seen @ prior @ seen.T + noise)


@settings(deadline=None, derandomize=True, max_examples=8)
@given(seed=st.integers(0, 1000), rate=st.floats(0.3, 3), noise=st.sampled_from([0, 0.05, 0.5]))
def test_a_linear_model_at_uneven_times_with_a_gap(well, seed, rate, noise):
    fit, law = linear(well, [[-rate]], noise=noise)
    rng = np.random.default_rng(seed)
    t = np.cumsum(rng.uniform(0.01, 0.08, 60))
    prior, seen, errors = law * np.exp(-rate * abs(t - t[:, None])), np.eye(60), noise**2
    y = drawn(prior, seen, errors * seen, rng)
    y[[0, *range(20, 35), 59]] = np.nan
    mean, sd = conditioned(prior, seen, errors * seen, y)
    path = fit.smooth(y, times=t)
    assert path.time.tolist() == t.tolist()
    assert path["mean"].to_numpy() == pytest.approx(mean, abs=1e-4)
    assert path.high.to_numpy() == pytest.approx(mean + Z * sd, abs=1e-4)


@pytest.mark.parametrize(
    ("a", "order"), [([[0, 1], [-4, -1]], 2), ([[-1, 2], [-2, -1]], 1)], ids=["inertia", "plane"]
)
def test_a_larger_linear_state(well, a, order, monkeypatch):
    monkeypatch.setattr(smoother, "STRETCH_VALUES", 28)  # so that there are several stretches
    fit, law = linear(well, a, order)
    prior, seen = covariance(a, law, 0.05 * np.arange(30)), np.eye(60)[::order]
    errors = NOISE**2 * np.eye(len(seen))
    y = drawn(prior, seen, errors, np.random.default_rng(1))
    y[10:15] = np.nan  # in the plane, one row loses a single coordinate
    mean, sd = conditioned(prior, seen, errors, y)
    path = fit.smooth(y.reshape(30, -1), 0.05)
    means, lows = ["mean", "velocity"][:order], ["low", "velocity_low"][:order]
    assert path[means].to_numpy().ravel() == pytest.approx(mean, abs=1e-4)
    assert path[lows].to_numpy().ravel() == pytest.approx(mean - Z * sd, abs=1e-4)
    assert ("coordinate" in path) == (order == 1)


def test_noise_with_memory(well):
    fit, law = linear(well, [[-1]], noise=0.25, memory=NoiseMemory(np.r_[0.2], np.r_[0.1]))
    lags, seen = DT * abs(np.arange(50) - np.arange(50)[:, None]), np.eye(50)
    prior, errors = law * np.exp(-lags), 0.2**2 * np.exp(-lags / 0.1) + 0.15**2 * seen
    y = drawn(prior, seen, errors, np.random.default_rng(2))
    mean, sd = conditioned(prior, seen, errors, y)
    assert fit.smooth(y).high.to_numpy() == pytest.approx(mean + Z * sd, abs=1e-4)


@pytest.mark.parametrize("noise", [0.02, 0.2])
def test_an_exposure_gives_the_mean_position_during_it(well, noise):
    fit, law = linear(well, [[-1]], noise=noise, exposure=DT)
    t = DT / 20 * np.arange(800)
    means, seen = np.kron(np.eye(40), np.full(20, 1 / 20)), np.eye(40)
    prior = means @ (law * np.exp(-abs(t - t[:, None]))) @ means.T
    y = drawn(prior, seen, noise**2 * seen, np.random.default_rng(3))
    y[15:18] = np.nan
    mean, sd = conditioned(prior, seen, noise**2 * seen, y)
    assert fit.smooth(y).high.to_numpy() == pytest.approx(mean + Z * sd, abs=2e-3)


def test_each_point_may_have_its_own_noise(well):
    fit, law = linear(well, [[-1]])
    rng, t, seen = np.random.default_rng(4), DT * np.arange(50), np.eye(50)
    prior, sds = law * np.exp(-abs(t - t[:, None])), rng.uniform(0.01, 0.6, 50)
    y = drawn(prior, seen, np.diag(sds**2), rng)
    mean, sd = conditioned(prior, seen, np.diag(sds**2), y)
    assert fit.smooth(y, noise_sd=sds).low.to_numpy() == pytest.approx(mean - Z * sd, abs=1e-4)


def test_a_reloaded_fit_denoises_new_tracks_each_by_itself(well, tmp_path):
    well.save(tmp_path / "fit.npz")
    x, y = noisy("2*x - x**3", 3000, 5, paths=2)
    path = driftlab.load(tmp_path / "fit.npz").smooth(list(y))
    assert 0.93 < np.mean((path.low < x.ravel()) & (x.ravel() < path.high)) < 0.97
    assert np.std(path["mean"] - x.ravel()) < 0.7 * NOISE
    second = path[path.track == 1].drop(columns="track").to_numpy()
    assert second == pytest.approx(well.smooth(y[1]).to_numpy())


def test_jumps_and_outliers_are_told_apart_and_drag_nothing(well):
    fit = linear(well, [[-1]])[0]
    x, y = noisy("-x", 4000, 6)
    assert fit.events(y).empty
    for row, size in ((1000, 2.0), (3000, -2.5)):
        response = size * np.exp(-DT * np.arange(4000 - row))
        x[row:] += response
        y[row:] += response
    y[[500, 2000, 3999]] += [1.6, -2.0, 2.0]
    y[2500] = 1e12
    events = fit.events(y)
    assert (events.time / DT).round().tolist() == [500, 1000, 2000, 2500, 3000, 3999]
    assert events.kind.tolist() == ["outlier", "jump", "outlier", "outlier", "jump", "outlier"]
    assert (abs(events["size"] - [1.6, 2, -2, 1e12, -2.5, 2]) < 3.5 * events.se + 0.2).all()
    assert abs(fit.smooth(y)["mean"] - x).max() < 0.55


def test_an_angle_is_followed_across_its_window(well):
    x, y = noisy("1.5 - sin(x)", 20_000, 7, period=2 * np.pi)
    y = (y + np.pi) % (2 * np.pi) - np.pi
    fit = driftlab.fit(y, DT, period=2 * np.pi)
    path = fit.smooth(y)
    errors = np.angle(np.exp(1j * (path["mean"] - x)))
    assert 0.93 < np.mean(abs(errors) < (path.high - path.low) / 2) < 0.97
    assert abs(path["mean"]).max() <= np.pi
    assert abs(fit.forecast(y, 200)["mean"]).max() <= np.pi


def test_a_linear_forecast_has_its_closed_form(well, monkeypatch):
    fit = linear(well, [[-1]], noise=0.3)[0]
    monkeypatch.setattr(type(fit), "draws", lambda self, k, seed: [self] * k)
    y = noisy("-x", 100, 8, noise=0.3, start=1.5)[1]
    last, decay = fit.smooth(y).iloc[-1], np.exp(-DT * np.arange(1, 201))
    variance = ((last.high - last["mean"]) / Z * decay) ** 2 + (1 - decay**2) / 2
    for measured in (False, True):
        ahead, sd = fit.forecast(y, 200, measured=measured), np.sqrt(variance + measured * 0.09)
        assert abs((ahead["mean"] - last["mean"] * decay) / sd).max() < 0.06
        assert abs((ahead.high - last["mean"] * decay) / sd - Z).max() < 0.18
    assert ahead.time.to_numpy() == pytest.approx(DT * np.arange(100, 300))


def test_a_forecast_in_a_double_well_is_skewed_towards_the_other_well(well):
    ahead = well.forecast(np.full(20, 1.4), 200).iloc[-1]
    assert ahead["mean"] - ahead.low > 1.5 * (ahead.high - ahead["mean"])


def test_a_forecast_follows_future_covariates():
    rng = np.random.default_rng(9)
    u, x = np.sin(0.01 * np.arange(6000)), np.zeros(6000)
    for k in range(1, 6000):
        x[k] = x[k - 1] - 2 * (x[k - 1] - u[k]) * DT + rng.normal(0, 0.3 * DT**0.5)
    y = x + rng.normal(0, 0.05, 6000)
    fit = driftlab.fit(y, DT, drift="-k*(x - c*u)", diffusion="s", covariates={"u": u})
    assert np.std(fit.smooth(y, covariates={"u": u})["mean"] - x) < 0.04
    ahead = fit.forecast(y, 120, covariates={"u": u}, future_covariates={"u": -0.8}).iloc[-1]
    assert ahead["mean"] == pytest.approx(-0.8, abs=0.1)
    with pytest.raises(InputError, match="future_covariates: give u"):
        fit.forecast(y, 5, covariates={"u": u})
    with pytest.raises(InputError, match="depends on u"):
        fit.smooth(y)


def test_dates_stay_dates(well):
    dates = pd.date_range("2020-01-01", periods=50, freq="D", tz="UTC")
    y = pd.Series(noisy("2*x - x**3", 50, 10)[1], dates)
    path = well.smooth(y)
    assert path.time.tolist() == dates.tolist()
    assert path["mean"].tolist() == well.smooth(y.to_numpy())["mean"].tolist()
    assert well.forecast(y, 2).time.tolist() == (dates[-2:] + pd.Timedelta(days=2)).tolist()
    with pytest.raises(InputError, match="count in seconds"):
        well.smooth(y.to_numpy(), times=dates)


def test_bad_input_is_named(well):
    y = noisy("-x", 2000, 11)[1]
    for call, message in [
        (lambda: driftlab.fit(y, DT, method="kernel").smooth(y), "no model of the diffusion"),
        (lambda: well.smooth(np.c_[y, y]), "2 coordinate"),
        (lambda: well.smooth(y * np.nan), "missing"),
        (lambda: well.smooth(y, level=95), "level"),
        (lambda: well.forecast(y, 0), "steps"),
        (lambda: well.forecast(y, 10**12), "steps"),
        (lambda: well.events(y, covariates={"u": y}), "covariate"),
    ]:
        with pytest.raises(InputError, match=message):
            call()

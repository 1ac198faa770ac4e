"""The likelihood on what people measure: inertia, memory, angles, transients, many coordinates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import driftlab
from driftlab.data.inputs import as_observations
from driftlab.data.reading import read_observations
from driftlab.data.reading.options import ReadOptions
from driftlab.estimators.likelihood.hints import comes_back, goes_on


def noisy(x, sd):
    return x + np.random.default_rng(0).normal(0, sd, x.shape)


def relative_error(estimate, truth):
    return np.mean((estimate - truth) ** 2) / np.mean(truth**2)


def test_inertia_is_found_from_positions_alone():
    x = driftlab.simulate("2*(1 - x**2)*v - x", "1.4", order=2, dt=0.02, n=10_000, seed=1)
    fit = driftlab.fit(noisy(x, 0.02), 0.02)
    assert fit.order == 2
    x, v = fit.states, fit.velocities
    assert relative_error(fit.drift(x, v=v), 2 * (1 - x**2) * v - x) < 0.02
    assert (fit.sigma, fit.noise_sd) == pytest.approx((1.4, 0.02), rel=0.08)
    assert fit.drift([0.5, 1.0]).tolist() == fit.drift([0.5, 1.0], v=0).tolist()
    assert fit.simulate(20_000, seed=0).std() == pytest.approx(x.std(), rel=0.1)


def test_a_first_order_fit_has_no_velocities():
    fit = driftlab.fit(driftlab.simulate("-x", dt=0.02, n=5000, seed=2), 0.02)
    assert fit.order == 1
    with pytest.raises(driftlab.InputError, match="order 1"):
        fit.drift(0.0, v=1.0)


def test_noise_with_memory_does_not_pass_for_motion():
    x = driftlab.simulate("-x", dt=0.01, n=50_000, seed=3)
    errors = signal.lfilter([0.6], [1, -0.8], np.random.default_rng(4).normal(0, 0.2, len(x)))
    fit = driftlab.fit(x + errors, 0.01)
    assert (fit.order, fit.warnings) == (1, [])
    assert (fit.sigma, fit.noise_sd) == pytest.approx((1, 0.2), rel=0.15)
    assert fit.info["noise_correlation_time"] == pytest.approx(-0.01 / np.log(0.8), rel=0.3)


def test_a_known_noise_is_kept():
    y = noisy(driftlab.simulate("-x", dt=0.02, n=5000, seed=5), 0.1)
    assert driftlab.fit(y, 0.02, noise_sd=0.1).noise_sd == pytest.approx(0.1)
    assert driftlab.fit(y, 0.02, noise_sd=0.11).sigma < driftlab.fit(y, 0.02, noise_sd=0.1).sigma


def test_a_rotation_on_a_circle():
    angles = driftlab.simulate("1.5 - sin(x)", "0.5", period="2*pi", dt=0.02, n=20_000, seed=6)
    fit, x = driftlab.fit(angles, 0.02), np.linspace(-7, 7, 50)
    assert relative_error(fit.drift(x), 1.5 - np.sin(x)) < 0.005
    assert fit.sigma == pytest.approx(0.5, rel=0.03)


def test_tracks_that_all_start_from_one_state():
    x = driftlab.simulate("x*(1 - x/100)", "0.1*x", dt=0.2, n=40, paths=100, start=2, seed=7)
    fit, grid = driftlab.fit(list(noisy(x, 2)), 0.2), np.linspace(3, 110, 30)
    lower, upper = fit.band(grid)
    truth = grid * (1 - grid / 100)
    assert np.mean((lower < truth) & (truth < upper)) > 0.7
    assert relative_error(fit.drift(grid), truth) < 0.01


@pytest.mark.parametrize("rate", [0, 0.3])
def test_centring_short_tracks_makes_no_trap(rate):
    x = driftlab.simulate(f"-{rate}*x", "0.06", dt=0.5, n=50, paths=150, seed=8, start=0)[:, 10:]
    y = noisy(x, 0.02)
    data = as_observations(list(y - y.mean(axis=1, keepdims=True)), 0.5, None, None)
    fit = driftlab.fit(replace(data, centred=True))
    assert -np.ptp(fit.drift([-0.05, 0.05])) / 0.1 == pytest.approx(-rate, abs=0.06)
    assert fit.sigma == pytest.approx(0.06, rel=0.05)


def test_three_coordinates_get_bands_and_their_inputs():
    x = driftlab.simulate(["-2*x1 + 2*sin(2*x3)", "-x2", "x1*x2 - x3"], dt=0.02, n=30_000, seed=9)
    fit = driftlab.fit(noisy(x, 0.1), 0.02)
    a, b, c = (points := x[::100]).T
    truth = np.column_stack([2 * np.sin(2 * c) - 2 * a, -b, a * b - c])
    lower, upper = fit.band(points)
    assert fit.method == "likelihood"
    assert relative_error(fit.drift(points), truth) < 0.04
    assert np.mean((lower < truth) & (truth < upper)) > 0.8
    assert (fit.inputs[1], fit.inputs[3]) == ([1, 3], [1, 2, 3])
    np.testing.assert_allclose([fit.sigma, 10 * fit.noise_sd], 1, rtol=0.05)


def test_each_points_own_noise_follows_it_through_gaps_and_blocks(tmp_path):
    x, rng = driftlab.simulate("-x", dt=0.005, n=60_000, seed=10), np.random.default_rng(11)
    sd = rng.choice([0.02, 0.3], len(x))
    y = np.where(rng.random(len(x)) < 0.05, np.nan, x + sd * rng.normal(size=len(x)))
    fit = driftlab.fit(y, 0.005, noise_sd=sd)
    assert fit.sigma == pytest.approx(1, abs=0.02)
    assert fit.noise_sd == pytest.approx(np.sqrt(np.mean(sd**2)), rel=0.01)
    assert abs(driftlab.fit(y, 0.005, noise_sd=sd[::-1] / 2).sigma - 1) > 0.2

    table = pd.DataFrame({"time": 0.005 * np.arange(len(y)), "level": y, "error": sd})
    table[::-1].to_csv(tmp_path / "series.csv", index=False)
    data = read_observations(tmp_path / "series.csv", ReadOptions(noise_columns=["error"]))
    assert driftlab.fit(data.observations, noise_sd=0).sigma == pytest.approx(fit.sigma, rel=1e-3)
    with pytest.raises(driftlab.InputError, match="noise_sd: give one for each of the 60,000"):
        driftlab.fit(y, 0.005, noise_sd=sd[1:])


def test_precise_data_gets_no_terms_for_the_bias_of_its_blocks():
    drift = ["10*(x2 - x1)", "x1*(28 - x3) - x2", "x1*x2 - 8*x3/3"]
    x = driftlab.simulate(drift, "2", dt=0.01, n=10_000, seed=10, start=[1, 1, 25], burn_in=10)
    fit, (a, b, c) = driftlab.fit(x, 0.01), x[::10].T
    truth = np.column_stack([10 * (b - a), a * (28 - c) - b, a * b - 8 * c / 3])
    assert (fit.order, fit.warnings, fit.info["noise_correlation_time"]) == (1, [], 0)
    assert fit.inputs[1] == [1, 2]
    assert relative_error(fit.drift(x[::10]), truth) < 2e-4


@pytest.mark.parametrize(
    ("moving_average", "signs"),
    [([1], (False, False)), (0.8 ** np.arange(30), (True, False)), ([1, 0, -0.1], (False, True))],
)
def test_innovations_point_to_the_structure_that_made_them(moving_average, signs):
    shocks = np.random.default_rng(11).normal(size=(20_000, 2))
    innovations = signal.lfilter(moving_average, [1], shocks, axis=0)
    assert (goes_on(innovations), comes_back(innovations)) == signs

"""Each kind of process against a law that is known in closed form."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from scipy import integrate, stats

from driftlab import InputError, simulate
from driftlab.simulation.model import Model, build_model
from driftlab.simulation.paths import Paths
from driftlab.simulation.streams import stream
from driftlab.simulation.tracks import even_times, poisson_times, simulate_tracks

SIGNIFICANCE = 1e-3
TRACKS = 20_000


def tracks_of(model, dt, n, **options):
    return simulate_tracks(model, dt, even_times(dt, TRACKS, n), stream(1), **options)


def test_parameters_are_the_numbers_that_they_stand_for():
    named = build_model("a**2 - x**p", "s", parameters={"a": -2, "p": 3, "s": 0.5})
    assert named == build_model("(-2)**2 - x**3", "0.5")
    assert named.true_drift(np.array([[1.0]])) == 3


def test_a_model_survives_json():
    model = build_model("t - sin(x) - v", order=2, period="2*pi", jumps={"rate": 1, "sd": 2})
    assert Model.from_json(json.loads(json.dumps(asdict(model)))) == model
    assert model.true_drift(np.array([[0.0, 2.0]]), t=5) == 3


def test_a_damped_oscillator_has_its_covariance():
    model = build_model("-4*x - v", order=2)
    z = tracks_of(model, 0.25, 6, whole_state=True)
    assert z[:, 0].var(axis=0) == pytest.approx([1 / 8, 1 / 2], rel=0.04)
    lags, frequency = 0.25 * np.arange(6), np.sqrt(4 - 1 / 4)
    swing = np.cos(frequency * lags) + np.sin(frequency * lags) / (2 * frequency)
    covariance = (z[:, :1, 0] * z[:, :, 0]).mean(axis=0)
    assert covariance == pytest.approx(np.exp(-lags / 2) * swing / 8, abs=0.005)


def test_a_start_may_give_the_velocity():
    x = simulate("-4*x - v", order=2, start=[0, 3], dt=0.5, n=1, paths=2000, seed=0)
    frequency = np.sqrt(4 - 1 / 4)
    assert x.shape == (2000, 1)
    assert x.mean() == pytest.approx(3 * np.exp(-1 / 4) * np.sin(frequency / 2) / frequency, 0.02)


@pytest.mark.parametrize(("law", "fourth"), [("gaussian", 3), ("uniform", 1.8), ("laplace", 6)])
def test_jumps_give_their_stationary_cumulants(law, fourth):
    """The k-th cumulant of the jumps' share is rate·E J^k / k when the drift is −x."""
    jumps = {"rate": 0.5, "law": law, "sd": 2}
    x = simulate("-x", jumps=jumps, dt=2, n=4000, paths=50, seed=0)
    assert x.var() == pytest.approx(1 / 2 + 0.5 * 4 / 2, rel=0.03)
    assert stats.kstat(x.ravel(), 4) == pytest.approx(0.5 * fourth * 16 / 4, rel=0.15)


def test_paths_with_jumps_are_stationary_from_the_start():
    x = tracks_of(build_model("-x", jumps={"rate": 0.5, "sd": 2}), 0.01, 1)
    assert x.var() == pytest.approx(1.5, rel=0.05)


def test_a_forced_mean_follows_the_time():
    x = tracks_of(build_model("-x + 3*sin(2*t)"), 0.5, 8)[..., 0]
    t = 0.5 * np.arange(1, 9)
    mean = 3 * (np.sin(2 * t) - 2 * np.cos(2 * t) + 2 * np.exp(-t)) / 5
    assert x.mean(axis=0) == pytest.approx(mean, abs=0.02)
    assert x.var(axis=0) == pytest.approx(0.5, rel=0.04)


@pytest.mark.parametrize("point", [0, -1])
def test_a_rotation_keeps_its_law_on_the_circle(point):
    x = tracks_of(build_model("1.5 - sin(x)", period="2*pi"), 1.0, 4)[:, point, 0]
    grid, ahead = np.linspace(-np.pi, np.pi, 801), np.linspace(0, 2 * np.pi, 801)[:, None]
    density = integrate.trapezoid(
        np.exp(-2 * (1.5 * ahead + np.cos(grid + ahead) - np.cos(grid))), axis=0
    )
    mass = integrate.cumulative_trapezoid(density, initial=0)
    assert np.abs(x).max() <= np.pi
    assert stats.kstest(x, lambda u: np.interp(u, grid, mass / mass[-1])).pvalue > SIGNIFICANCE


def test_a_pendulum_starts_from_boltzmanns_law():
    x = tracks_of(build_model("-sin(x) - v", order=2, period="2*pi"), 0.1, 1)
    assert stats.kstest(x.ravel(), stats.vonmises(2).cdf).pvalue > SIGNIFICANCE


def test_uneven_times_have_the_exact_transitions():
    times = poisson_times(0.7, 200, 100, stream(2))
    x = simulate_tracks(build_model("-x"), 0.7, times, stream(3))[..., 0]
    gaps = np.diff(times)
    innovations = (x[:, 1:] - np.exp(-gaps) * x[:, :-1]) / np.sqrt(-np.expm1(-2 * gaps) / 2)
    assert stats.kstest(gaps.ravel(), stats.expon(scale=0.7).cdf).pvalue > SIGNIFICANCE
    assert stats.kstest(innovations.ravel(), "norm").pvalue > SIGNIFICANCE


def test_paths_with_jumps_resume():
    model = build_model("-x", jumps={"rate": 3, "sd": 1})
    whole, split = (Paths(model, 0.1, 60, [stream(4, i) for i in range(2)]) for _ in range(2))
    means = np.hstack([split.advance(5, averaged=3), split.advance(15, averaged=3)])
    assert means == pytest.approx(whole.advance(60).reshape(2, 20, 3, 1).mean(axis=2))


def test_a_users_simulator_gets_the_times_and_its_parameters():
    def line(times, rng, slope):
        return slope * times

    x = simulate("slope", function=line, parameters={"slope": 2}, dt=0.5, n=3)
    assert x.tolist() == [1, 2, 3]


def test_a_users_simulator_fails_its_own_paths_alone():
    def fragile(times, rng):
        return times if rng.random() < 0.5 else times[1:]

    run = Paths(build_model("1", function=fragile), 1.0, 4, [stream(0, i) for i in range(20)])
    failed = np.flatnonzero(np.isnan(run.advance(4)).any(axis=(1, 2))).tolist()
    assert failed == list(run.failures) and 0 < len(failed) < 20
    assert "shape (4, 1)" in run.failures[failed[0]]


@pytest.mark.parametrize(
    ("drift", "options", "key"),
    [
        ("-x", {"simulator": "ornstein_uhlenbeck", "jumps": {"rate": 1, "sd": 1}}, "simulator"),
        ("-x + t", {"simulator": "beskos_roberts"}, "simulator"),
        ("-x - v", {"order": 2, "transform": "exp(x)"}, "transform"),
        ("-x", {"order": 3}, "order"),
        ("-v", {}, "drift"),
        ("-x2", {"order": 2}, "drift"),
        ("-sin(x)", {"period": 360}, "period"),
        ("-sin(x)", {"period": [1, 2]}, "period"),
        ("-x", {"jumps": {"rate": 1}}, "jumps"),
        ("-x", {"jumps": {"rate": -1, "sd": 1}}, "jumps"),
        ("-x", {"parameters": {"x": 1}}, "parameters"),
        ("-x", {"function": "paths.py:simulate", "start": 0}, "start"),
        ("-x - v", {"order": 2, "start": [1, 2, 3]}, "start"),
    ],
)
def test_an_impossible_model_is_refused_by_its_key(drift, options, key):
    with pytest.raises(InputError, match=f"^{key}: "):
        build_model(drift, **options)


def test_tracks_of_an_exact_simulator_are_independent_and_need_even_times():
    model = build_model("-x", simulator="ornstein_uhlenbeck")
    x = simulate_tracks(model, 1.0, even_times(1.0, 4000, 2), stream(5))[..., 0]
    assert np.cov(x.T) == pytest.approx(np.exp(-1 + np.eye(2)) / 2, abs=0.04)
    assert abs(np.corrcoef(x[1:, 1], x[:-1, 1])[0, 1]) < 0.05
    with pytest.raises(InputError, match=r"^simulator: "):
        simulate_tracks(model, 1.0, poisson_times(1.0, 2, 5, stream(5)), stream(5))


def test_only_the_periodic_coordinate_is_wrapped():
    x = tracks_of(build_model(["3", "10 - x2"], period=[1, None]), 0.1, 1)[:, 0]
    assert stats.kstest(x[:, 0], stats.uniform(-0.5, 1).cdf).pvalue > SIGNIFICANCE
    assert stats.kstest(x[:, 1], stats.norm(10, np.sqrt(0.5)).cdf).pvalue > SIGNIFICANCE

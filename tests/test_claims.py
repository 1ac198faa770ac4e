"""A fit claims only what its data supports."""

from dataclasses import replace
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import driftlab
from driftlab.data.cleaning import clean
from driftlab.data.inputs import as_observations
from driftlab.estimators.likelihood import fallback, misfit
from driftlab.estimators.likelihood.choice import best_fit
from driftlab.estimators.likelihood.settings import LikelihoodSettings
from driftlab.fits.report.curves import curve_table
from driftlab.fits.roots import crossings
from driftlab.models.memory import NoiseMemory, measurement_noise
from driftlab.simulation.model import build_model
from driftlab.study.stages.claims import claim_measures
from driftlab.study.stages.target import Target


def relaxing(n, decay, seed=0):
    return lfilter([1], [1, -np.exp(-decay)], np.random.default_rng(seed).normal(size=n))


def known(y, drift, dt=1.0, period=False, **parts):
    """A fit whose estimate is given."""

    def method(observations, rng):
        return SimpleNamespace(drift=drift, **parts)

    return driftlab.fit(y, dt, method=method, period=period)


def test_few_free_walks_get_a_stable_point():
    fits = [driftlab.fit(relaxing(2000, 0, seed), 1) for seed in range(40)]
    assert sum(any(point.stable for point in fit.fixed_points) for fit in fits) <= 4


@pytest.mark.parametrize("seed", range(5))
def test_a_well_of_fifty_relaxation_times_is_listed(seed):
    (point,) = driftlab.fit(relaxing(2500, 0.02, seed), 1).fixed_points
    assert point.stable
    assert point.probability > 0.9


def test_a_run_of_doubtful_crossings_is_one_with_a_wide_interval():
    x = np.linspace(-2, 2, 2001)
    values = np.where(np.abs(x) < 1, 0.1 * np.sin(3 * np.pi * x), np.sign(x) - x)
    (crossing,) = crossings(x, values, np.full(len(x), 0.1))
    assert crossing.falling
    assert crossing.interval == pytest.approx([-1.196, 1.196], abs=1e-3)
    assert len(crossings(x, values, 0 * x)) > 4


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(0, 360), st.sampled_from([0, -180]))
def test_points_on_a_circle_are_listed_once_and_in_the_window(well, start):
    angles = (3 * relaxing(3000, 0) * 10 - start) % 360 + start
    fit = known(angles, lambda x: -np.sin(np.radians(x - well)), period=360)
    assert sorted(point.stable for point in fit.fixed_points) == [False, True]
    for point in fit.fixed_points:
        assert start <= point.x < start + 360
        assert np.cos(np.radians(point.x - well)) == pytest.approx(1 if point.stable else -1)


def test_the_density_of_a_rotation_carries_a_constant_flux():
    angles = relaxing(3000, 0) % (2 * np.pi)
    fit = known(
        angles,
        lambda x: 1.5 - np.sin(x),
        period=2 * np.pi,
        diffusion=lambda x: np.ones((len(x), 1, 1)),
    )
    x = np.linspace(0.1, 6.2, 200)
    density = fit.density(x)
    flux = fit.drift(x) * density - np.gradient(density, x, edge_order=2) / 2
    assert flux == pytest.approx(flux.mean(), rel=0.01)
    assert fit.density(x + 2 * np.pi) == pytest.approx(density)
    assert not fit.fixed_points


@pytest.mark.parametrize(("rate", "stable"), [(0.1, False), (3, True)])
def test_without_errors_a_weakly_damped_spiral_is_not_called_stable(rate, stable):
    y = np.column_stack([relaxing(3000, 0.1, seed) for seed in range(2)])
    (point,) = known(y, lambda x: x @ [[-rate, 10], [-10, -rate]]).fixed_points
    assert (point.stable, point.neutral, point.probability) == (stable, not stable, None)
    assert (point.rate, point.frequency) == pytest.approx((rate, 10))


@pytest.mark.parametrize(("error", "stable"), [(0.1, True), (1.0, False)])
def test_an_oscillator_has_the_rate_and_frequency_of_its_whole_state(error, stable):
    y = relaxing(3000, 0.1)
    fit = known(
        y,
        lambda z: -4 * z[:, :1] - z[:, 1:],
        order=2,
        states=np.column_stack([y, relaxing(3000, 0.1, seed=1)]),
        deviations=lambda z: np.stack([0.1 + 0 * z[:, :1], 0.1 * z[:, :1], error * z[:, 1:]]),
        diffusion=lambda z: np.ones((len(z), 1, 1)),
    )
    (point,) = fit.fixed_points
    assert (point.rate, point.frequency) == pytest.approx((0.5, 3.75**0.5))
    assert (point.stable, point.neutral) == (stable, not stable)
    assert "D = " not in str(fit)
    assert fit.to_dict()["order"] == 2
    assert list(curve_table(fit)) == ["x", "v", "drift", "sigma"]
    with pytest.raises(driftlab.InputError, match="order 2"):
        fit.density(0)
    figure = fit.plot()
    assert "Phase portrait" in [ax.get_title("left") for ax in figure.axes]
    plt.close(figure)


def test_a_misfit_is_said_first_claims_no_wells_and_is_saved(tmp_path):
    y = 5 * np.sin(np.arange(4000) / 10) + relaxing(4000, 0.5)
    fit = driftlab.fit(y, 1, order=1)
    assert str(fit).startswith("No model describes this data")
    assert fit.fixed_points == []
    fit.save(tmp_path / "fit.npz")
    assert driftlab.load(tmp_path / "fit.npz").warnings[0] == fit.misfit
    assert fit._repr_html_().index("No model") < fit._repr_html_().index("<table")


def solved_well(seed=0):
    y = relaxing(4000, 0.05, seed) + np.random.default_rng(seed + 100).normal(size=4000)
    return best_fit(clean(as_observations(y, 1.0, None, None)), LikelihoodSettings())


def test_paths_of_a_right_model_move_as_its_data_does(monkeypatch):
    monkeypatch.setattr(misfit, "is_white", lambda *_: False)
    assert [misfit.misfit(solved_well(seed)) for seed in range(5)] == [None] * 5


def test_a_fit_that_does_not_converge_falls_back_and_then_gives_up(monkeypatch):
    solved = solved_well()
    failed = replace(solved, solution=replace(solved.solution, converged=False))
    simpler, (warning,) = fallback.converged(failed)
    assert "constant σ" in warning
    assert simpler.rate == pytest.approx(0.05, rel=0.3)
    assert np.ptp(simpler.solution.model.dynamics.variance(simpler.states)) < 1e-6

    monkeypatch.setattr(fallback, "TOLERANCE", 0)
    with pytest.raises(driftlab.InputError, match=r"no model converged.*likely cause"):
        fallback.converged(failed)


def test_simulated_noise_has_its_size_and_its_memory():
    memory = NoiseMemory(sd=np.array([2.0]), time=np.array([3.0]))
    noise = measurement_noise(2.5, memory, 1.5, (100_000, 1), np.random.default_rng(0))[:, 0]
    assert noise.std() == pytest.approx(2.5, rel=0.02)
    assert np.mean(noise[1:] * noise[:-1]) == pytest.approx(4 * np.exp(-0.5), rel=0.04)


@pytest.mark.parametrize(("truth", "false"), [("-x", 0), ("2 - x", 1), ("x", 1)])
def test_a_study_counts_a_point_that_the_truth_lacks(truth, false):
    y = relaxing(4000, 0.05) / 4
    target = Target(build_model(truth, start=0), np.array([[-3.0, 3.0]]), [0])
    data = as_observations(y, 0.05, None, None)
    measures = claim_measures(driftlab.fit(data).estimate, data, target)
    assert measures == {"fixed_points": 1, "false_fixed_point": false}


def test_a_second_order_drift_alone_has_fixed_points_and_plots():
    fit = known(relaxing(3000, 0.1), lambda z: -4 * z[:, :1] - z[:, 1:], order=2)
    (point,) = fit.fixed_points
    assert point.rate == pytest.approx(0.5)
    plt.close(fit.plot())


def test_a_well_on_the_seam_of_a_circle_is_one_well_and_simulates_wrapped():
    fit = driftlab.fit(5 * relaxing(4000, 0.05) % 360, 1, period=360)
    (point,) = fit.fixed_points
    assert min(point.x, 360 - point.x) < 5
    assert fit.density(355) == pytest.approx(fit.density(5), rel=0.2)
    path = fit.simulate(2000, seed=0, noise=True)
    assert 0 <= path.min() < path.max() < 360
    assert np.minimum(path, 360 - path).max() < 90

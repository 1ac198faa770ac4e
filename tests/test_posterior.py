"""Draws, and the intervals, free energies and passage times that follow from them."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad, solve_bvp

import driftlab
from driftlab.models.errors import errors_of
from driftlab.support.errors import InputError


def observed(drift, noise=0.1, n=40_000, dt=0.01, **model):
    x = driftlab.simulate(drift, dt=dt, n=n, seed=0, **model)
    return x + noise * np.random.default_rng(1).standard_normal(x.shape)


@pytest.fixture(scope="module")
def well():
    return driftlab.fit(observed("2*x - x**3"), 0.01)


@pytest.fixture(scope="module")
def angle():
    y = observed("0.3 - sin(2*x)", noise=0.05, start=0.0) % (2 * np.pi)
    return driftlab.fit(y, 0.01, period=2 * np.pi)


def test_a_double_well_has_its_true_figures_within_the_intervals(well):
    def density(x):
        return np.exp(2 * x**2 - x**4 / 2)

    rate = quad(lambda x: (3 * x**2 - 2) * density(x), 0, 5)[0] / quad(density, 0, 5)[0]
    time = quad(lambda y: 2 * quad(density, -5, y)[0] / density(y), -(2**0.5), 2**0.5)[0]
    left, top, right = well.fixed_points
    assert top.mean_rate is None
    assert well.wells[2] > 0.95
    assert len(well.barriers) == len(well.waiting_times) == 2
    for truth, (low, high) in [
        (1, well.intervals["sigma"]),
        (0.5, well.intervals["D"]),
        (0.1, well.intervals["noise_sd"]),
        (rate, left.mean_rate_interval),
        (rate, right.mean_rate_interval),
        (2, well.barriers[0].height_interval),
        (time, well.waiting_times[0].time_interval),
    ]:
        assert truth / 2.5 < low < truth < high < 2.5 * truth


def test_passage_times_solve_the_backward_equation(well, angle):
    def solved(fit, low, high, conditions):
        def equation(x, y):
            return [y[1], -2 * (1 + fit.drift(x) * y[1]) / fit.diffusion(x) ** 2]

        grid = np.linspace(low, high, 400)
        return solve_bvp(equation, conditions, grid, np.zeros((2, len(grid)))).sol

    reflected = solved(well, -0.5, well.states.max(), lambda a, b: [a[0], b[1]])
    assert well.passage_time(1.2, -0.5)[0] == pytest.approx(reflected(1.2)[0], rel=0.005)
    either_way = solved(angle, 3.0, 3.0 + 2 * np.pi, lambda a, b: [a[0], b[0]])
    assert angle.passage_time(0.2, 3.0)[0] == pytest.approx(
        either_way(0.2 + 2 * np.pi)[0], rel=0.005
    )


def test_the_free_energy_is_minus_the_log_density(well, angle):
    x = np.linspace(-1.5, 1.5, 7)
    for fit in (well, angle):
        value, low, high = fit.free_energy(x)
        np.testing.assert_allclose(value, -np.log(fit.density(x)), atol=0.01)
        assert (low < value).all()
        assert (value < high).all()
    assert np.isnan(well.free_energy(50.0)).all()


def test_a_circle_has_a_barrier_on_both_sides_of_each_well(angle):
    assert angle.wells[2] > 0.9
    assert len(angle.barriers) == 4
    assert len(angle.waiting_times) == 2
    first, second = (point for point in angle.fixed_points if point.stable)
    assert first.mean_rate == pytest.approx(second.mean_rate, rel=0.4)


def test_drawn_fits_agree_with_the_bands(well):
    draws = well.draws(400, seed=0)
    lower, upper = well.band(0.7)
    assert np.std([d.drift(0.7) for d in draws]) == pytest.approx((upper - lower) / 3.92, rel=0.15)
    sigmas = np.quantile([d.diffusion(0.7) for d in draws], [0.025, 0.975])
    np.testing.assert_allclose(sigmas, well.diffusion_band(0.7), rtol=0.005)
    # What is not put down to the motion must be put down to the noise.
    assert np.corrcoef([(d.diffusion(0.7), d.noise_sd) for d in draws], rowvar=False)[0, 1] < -0.3


def test_a_draw_is_a_fit(well, tmp_path):
    draw = well.draws(1, seed=3)[0]
    assert draw.drift(1.0) == well.draws(2, seed=3)[0].drift(1.0) != well.drift(1.0)
    assert [point.stable for point in draw.fixed_points] == [True, False, True]
    assert draw.simulate(10, seed=0, noise=True).shape == (10,)
    assert "Likelihood" in repr(draw)
    for fit in (well, draw):
        fit.save(tmp_path / "fit.npz")
        again = driftlab.load(tmp_path / "fit.npz").to_dict()
        assert json.dumps(again, allow_nan=False) == json.dumps(fit.to_dict())


def test_a_formula_s_draws_have_its_parameters_errors():
    fit = driftlab.fit(observed("-2*x", noise=0.3, n=10_000), 0.01, drift="-k*x", diffusion="s")
    table, draws = fit.parameters, fit.draws(500, seed=0)
    np.testing.assert_allclose(fit.intervals["sigma"], table.loc["s", ["low", "high"]], rtol=0.01)
    rate = fit.fixed_points[0].mean_rate_interval
    np.testing.assert_allclose(rate, table.loc["k", ["low", "high"]], rtol=0.03)
    values = [[each.estimate for each in draw.estimate.parameters] for draw in draws]
    np.testing.assert_allclose(
        np.cov(values, rowvar=False), fit.estimate.parameter_covariance, rtol=0.3
    )
    assert draws[0].equation == [f"-{values[0][0]}*x"]
    assert draws[0].drift(1.0) == pytest.approx(-values[0][0])


def test_the_noise_of_long_records_has_the_error_of_the_finest_differences():
    n, dt = 200_000, 0.001
    fit = driftlab.fit(observed("-x", noise=0, n=n, dt=dt), dt)
    assert fit.info["averaged"] > 1
    low, high = fit.intervals["noise_sd"]
    # Without noise, the covariance of neighbouring increments has an error of σ²dt/√n.
    assert low == 0
    assert high**2 - fit.noise_sd**2 == pytest.approx(1.96 * dt / np.sqrt(n), rel=0.2)


def test_a_known_noise_has_no_error():
    fit = driftlab.fit(observed("-x", n=5000), 0.01, noise_sd=0.1)
    assert fit.intervals["noise_sd"] == pytest.approx((0.1, 0.1))


def test_a_free_walk_has_no_wells():
    fit = driftlab.fit(np.random.default_rng(0).standard_normal(5000).cumsum(), 1.0)
    assert fit.wells[0] > 0.5
    assert fit.barriers == fit.waiting_times == []


def test_wells_that_no_path_connects_have_their_own_mean_rates():
    x = 0.1 * observed("-x", noise=0, n=8000, dt=0.02)
    fit = driftlab.fit([x + 5, x[::-1] - 5], 0.02)
    rates = [point.mean_rate for point in fit.fixed_points if point.stable]
    assert rates == pytest.approx([1, 1], rel=0.5)
    json.dumps(fit.to_dict(), allow_nan=False)


def test_two_coordinates():
    fit = driftlab.fit(observed(["-x1", "-3*x2"], n=20_000), 0.01)
    low, high = fit.fixed_points[0].mean_rate_interval
    assert 0.5 < low < 1 < high < 1.6
    lower, upper = fit.diffusion_band(np.zeros((3, 2)), 0.999)
    assert lower.shape == (3, 2, 2)
    assert ((lower <= np.eye(2)) & (np.eye(2) <= upper) & (upper - lower < 0.2)).all()
    assert fit.intervals["sigma"][0].shape == (2,)
    assert fit.draws(1, seed=0)[0].fixed_points[0].stable
    with pytest.raises(InputError, match="one dimension"):
        fit.free_energy([0.0, 0.0])
    assert fit.to_dict()["wells"] is None


def test_inertia():
    fit = driftlab.fit(observed("-4*x - v", 0.01, 10_000, 0.05, order=2), 0.05, order=2)
    low, high = fit.fixed_points[0].mean_rate_interval
    assert 0.3 < low < 0.5 < high < 0.7
    assert fit.wells[1] > 0.9
    assert list(fit.intervals) == ["sigma", "noise_sd"]
    with pytest.raises(InputError, match="order 1"):
        fit.passage_time(0, 1)


def test_a_wall():
    y = observed("0.3 - x", noise=0.02, n=20_000, diffusion="sqrt(x)")
    fit = driftlab.fit(y, 0.01)
    assert fit.info["filter"] == "grid"
    time = quad(
        lambda y: 2 * quad(lambda x: x**-0.4 * np.exp(2 * (y - x)), 0, y)[0] / y**0.6, 0.2, 1
    )
    assert fit.passage_time(0.2, 1.0)[0] == pytest.approx(time[0], rel=0.35)
    json.dumps(fit.to_dict(), allow_nan=False)


def test_what_a_fit_cannot_give_is_refused(well):
    spline = driftlab.fit(observed("-2*x", noise=0), 0.01, method="spline")
    assert spline.fixed_points[0].mean_rate == pytest.approx(2, rel=0.2)
    assert spline.to_dict()["intervals"] is None
    with pytest.raises(InputError, match="the likelihood method gives"):
        spline.draws(1)
    older = replace(well, estimate=replace(well.estimate, shared_errors=None))
    assert older.wells == well.wells
    assert older.fixed_points[0].mean_rate == pytest.approx(
        well.fixed_points[0].mean_rate, rel=0.15
    )
    with pytest.raises(InputError, match="fit the data again"):
        older.diffusion_band(0.0)
    with pytest.raises(InputError, match="beyond the data"):
        well.passage_time(0, 50)
    with pytest.raises(InputError, match="whole number"):
        well.draws(0)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 6), st.integers(0, 6), st.integers(0, 1000))
def test_errors_have_their_covariance(size, rank, seed):
    root = np.random.default_rng(seed).standard_normal((size, rank))
    errors = errors_of(root @ root.T)
    np.testing.assert_allclose(errors @ errors.T, root @ root.T, atol=1e-8)

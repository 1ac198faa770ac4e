"""The grid filter against exact likelihoods, and the rule that chooses it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, stats

import driftlab
from driftlab.data.blocks import Blocks
from driftlab.data.rounding import find_lattice
from driftlab.models.splines import Axis, SplineField
from driftlab.statespace.grid.chain import Grid, generator, moves_over
from driftlab.statespace.grid.likelihood import GridFilter, WalledModel

WELL = "2*x - x**3"


def spline(function, axis):
    return SplineField((axis,), function(axis.peaks())[None])


def linear_model(rate=1.0, sigma=1.0, noise=0.04, **walls):
    drift = spline(lambda x: -rate * x, Axis(-3, 3, 4, "linear"))
    diffusion = spline(lambda x: 0 * x + np.log(sigma), Axis(-3, 3, 2, "level"))
    return WalledModel(drift, diffusion, np.array([noise]), **walls)


def grid_filter(values, steps, edges, first_law=(0, 0.5), periodic=False):
    blocks = Blocks(values[:, None], steps, np.ones(len(steps)), np.zeros(len(steps)))
    return GridFilter(blocks, Grid(edges, periodic), edges, np.array(first_law)[:, None])


def square_root_path(n, dt, rng):
    """Exact draws of dX = (0.3 − X) dt + √X dW, and the law of each given the one before."""
    scale, x = (1 - np.exp(-dt)) / 4, np.full(n, 0.3)
    for t in range(1, n):
        x[t] = scale * rng.noncentral_chisquare(1.2, x[t - 1] * np.exp(-dt) / scale)
    return x, stats.ncx2(1.2, x[:-1] * np.exp(-dt) / scale, scale=scale)


def test_it_gives_the_dense_gaussian_likelihood_of_tracks_with_gaps():
    rng = np.random.default_rng(0)
    times = np.cumsum(0.3 * rng.choice([1, 1, 1, 2, 3], 150))
    covariance = 0.5 * np.exp(-abs(times[:, None] - times)) + 0.04 * np.eye(150)
    law = stats.multivariate_normal(cov=covariance)
    tracks = law.rvs(2, random_state=rng)
    edges = np.linspace(-4, 4, 201)
    run = grid_filter(tracks.ravel(), np.tile(np.r_[np.inf, np.diff(times)], 2), edges)
    result = run(linear_model())
    density = result.log_likelihood - tracks.size * np.log(edges[1] - edges[0])
    assert density == pytest.approx(law.logpdf(tracks).sum(), abs=0.7)
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), tracks[0])
    assert result.innovations[1:150, 0] == pytest.approx(whitened[1:], abs=0.1)


def test_it_gives_the_exact_likelihood_of_a_square_root_process():
    x, law = square_root_path(300, 0.5, np.random.default_rng(1))
    edges = np.linspace(0, 2.2, 151) ** 2
    drift = spline(lambda x: 0.3 - x, Axis(0, 5, 4, "linear"))
    axis = Axis(0, 5, 8, "level", pole_below=-1e-9)
    model = WalledModel(drift, spline(lambda x: np.log(x + 1e-9) / 2, axis), np.zeros(1))
    steps = np.r_[np.inf, np.full(299, 0.5)]
    whole, first = grid_filter(x, steps, edges), grid_filter(x[:2], steps[:2], edges)
    bins = edges.searchsorted(x[1:])
    exact = np.log(law.cdf(edges[bins]) - law.cdf(edges[bins - 1]))[1:].sum()
    assert whole(model).log_likelihood - first(model).log_likelihood == pytest.approx(exact, abs=2)


@pytest.mark.parametrize("sides, periodic", [((), True), ((0,), False), ((0, 1), False)])
def test_the_score_is_the_slope_of_the_likelihood(sides, periodic):
    rng = np.random.default_rng(2)
    values = driftlab.simulate("-x", dt=0.3, n=200, seed=2, simulator="ornstein_uhlenbeck")
    steps = np.r_[np.inf, 0.3 * rng.choice([1, 1, 3], 199)]
    run = grid_filter(values, steps, np.linspace(-2, 2, 41), periodic=periodic)
    model = linear_model(1.5, 0.8, sides=sides, shifts=np.full(len(sides), 0.1))
    slopes = [
        run(model.with_theta(model.theta + step)).log_likelihood
        - run(model.with_theta(model.theta - step)).log_likelihood
        for step in 1e-3 * np.eye(len(model.theta))
    ]
    assert run(model).score == pytest.approx(np.array(slopes) / 2e-3, rel=0.01, abs=0.05)


def test_the_information_of_a_rate_is_that_of_an_autoregression():
    values = driftlab.simulate("-x", dt=0.5, n=20_000, seed=3, simulator="ornstein_uhlenbeck")
    run = grid_filter(values, np.r_[np.inf, np.full(19_999, 0.5)], np.linspace(-4, 4, 121))
    model = linear_model(noise=0)
    # Scaling b and σ² together changes only the correlation ρ = exp(−rate·dt).
    direction = np.r_[model.drift.theta, np.full(len(model.diffusion.theta), 0.5), 0]
    rho = np.exp(-0.5)
    expected = 20_000 * (1 + rho**2) / (1 - rho**2) ** 2 * (0.5 * rho) ** 2
    assert direction @ run(model).information @ direction == pytest.approx(expected, rel=0.08)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(-1, 20), st.floats(0.1, 3), st.floats(0.01, 2), st.booleans())
def test_moves_are_the_exponential_of_the_rates(rate, sigma, time, periodic):
    rates = generator(Grid(np.sinh(np.linspace(-1, 1, 21)), periodic), linear_model(rate, sigma))
    assert (rates.matrix - np.diag(rates.matrix.diagonal()) >= -1e-12).all()
    _, moves = moves_over(rates, time / 8, [8, 24])
    assert moves.matrix == pytest.approx(linalg.expm(3 * time * rates.matrix), abs=0.01)


@pytest.mark.parametrize("poles", [(-0.01, None), (None, 1.01), (-0.01, 1.01)])
def test_a_warped_spline_holds_a_log_distance_exactly(poles):
    def log_distance(x):
        below, above = poles
        return (np.log(x - below) if below else 0) - (np.log(above - x) if above else 0)

    x = np.linspace(0, 1, 50)
    field = spline(log_distance, Axis(0, 1, 5, "level", *poles))
    assert field(x[:, None])[:, 0] == pytest.approx(log_distance(x), abs=1e-9)
    assert np.isfinite(field(np.array([[-5.0], [5.0]]))).all()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(0.02, 1), st.floats(-100, 100))
def test_a_lattice_is_found_only_in_rounded_values(step, origin):
    values = np.random.default_rng(4).normal(size=3000)
    assert find_lattice(origin + step * np.rint(values / step)).step == pytest.approx(step)
    assert find_lattice(origin + step * values) is None
    assert find_lattice(np.exp(np.rint(values))) is None


@pytest.mark.parametrize("dt, n, step", [(0.01, 40_000, 0.4), (0.5, 10_000, None)])
def test_a_rounded_or_coarse_well_is_recovered(dt, n, step):
    x = driftlab.simulate(WELL, dt=dt, n=n, seed=5)
    noise = np.random.default_rng(5).normal(0, 0.05, n)
    fit = driftlab.fit(step * np.rint(x / step) if step else x + noise, dt=dt)
    assert fit.info["filter"] == "grid"
    assert fit.info.get("rounded_to") == step
    assert np.mean((fit.drift(x) - 2 * x + x**3) ** 2) < 0.05
    assert not any("jumps" in warning for warning in fit.warnings)


def test_a_wall_is_placed_saved_and_kept_by_paths(tmp_path):
    rng = np.random.default_rng(6)
    x, _ = square_root_path(20_000, 0.01, rng)
    driftlab.fit(x + rng.normal(0, 0.02, len(x)), dt=0.01).save(tmp_path / "fit.npz")
    fit = driftlab.load(tmp_path / "fit.npz")
    wall, at = fit.info["wall_below"], np.array([0.05, 0.2, 1.0])
    assert wall == pytest.approx(0, abs=0.005)
    assert fit.diffusion(at) == pytest.approx(np.sqrt(at), rel=0.1)
    assert fit.drift(at) == pytest.approx(0.3 - at, abs=0.25)
    assert wall - 1e-9 <= fit.simulate(2000, seed=0).min() < wall + 0.01


@pytest.mark.parametrize(
    "drift, dt, noise, step",
    [("-x", 1, 0.05, 1e-9), (WELL, 0.01, 0.1, 1e-9), (WELL, 0.01, 1, 1e-9), (WELL, 0.01, 0, 0.1)],
)
def test_the_gaussian_filter_keeps_the_data_that_it_suits(drift, dt, noise, step):
    x = driftlab.simulate(drift, dt=dt, n=10_000, seed=7)
    x = x + noise * np.random.default_rng(7).normal(size=len(x))
    assert "filter" not in driftlab.fit(step * np.rint(x / step), dt=dt).info

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, linalg, stats

from driftlab import InputError, simulate
from driftlab.models.measurement import Measurement
from driftlab.simulation.model import build_model
from driftlab.simulation.noise import NoiseStream
from driftlab.simulation.paths import Paths
from driftlab.simulation.streams import stream

HYPERBOLIC = "-x/sqrt(1 + x**2)"
SIGNIFICANCE = 1e-3


def cdf_of(density):
    grid = np.linspace(-15, 15, 30_001)
    mass = integrate.cumulative_trapezoid(density(grid), grid, initial=0)
    return lambda x: np.interp(x, grid, mass / mass[-1])


@pytest.mark.parametrize(
    ("drift", "options", "cdf"),
    [
        ("2*x - x**3", {"substeps": 250}, cdf_of(lambda x: np.exp(2 * x**2 - x**4 / 2))),
        ("-2*x", {"simulator": "ornstein_uhlenbeck"}, stats.norm(0, 0.5).cdf),
        (
            HYPERBOLIC,
            {"simulator": "beskos_roberts", "diffusion": 1.5},
            cdf_of(lambda x: np.exp(-2 * np.sqrt(1 + x**2) / 1.5**2)),
        ),
        (
            HYPERBOLIC,
            {"simulator": "beskos_roberts", "transform": "asinh(x)"},
            cdf_of(lambda x: np.exp(-2 * np.cosh(x)) * np.cosh(x)),
        ),
        ("3 - x", {"diffusion": "sqrt(x)", "substeps": 250}, stats.gamma(6, scale=0.5).cdf),
        ("1000 - x", {"substeps": 250}, stats.norm(1000, 0.5**0.5).cdf),
    ],
)
def test_paths_start_and_stay_in_the_invariant_law(drift, options, cdf):
    x = simulate(drift, dt=0.25, n=24, paths=3000, seed=1, **options)
    assert stats.kstest(x[:, 0], cdf).pvalue > SIGNIFICANCE
    assert stats.kstest(x[:, -1], cdf).pvalue > SIGNIFICANCE


def test_ornstein_uhlenbeck_transitions_are_exact_at_a_long_step():
    x = simulate("1 - 2*x", "3", dt=0.7, n=20_000, seed=2, simulator="ornstein_uhlenbeck")
    decay = np.exp(-2 * 0.7)
    shocks = (x[1:] - 0.5 - decay * (x[:-1] - 0.5)) / np.sqrt(9 * (1 - decay**2) / 4)
    assert stats.kstest(shocks, "norm").pvalue > SIGNIFICANCE
    assert abs(np.corrcoef(shocks, x[:-1])[0, 1]) < 0.025


@pytest.mark.parametrize("simulator", ["euler", "ornstein_uhlenbeck"])
def test_a_full_diffusion_matrix_gives_the_lyapunov_covariance_from_the_start(simulator):
    matrix, sigma = np.array([[-1, 2], [-0.5, -1]]), [[1, 0.5, 0], [0.3, 0, 1]]
    drift = ["-x1 + 2*x2", "-0.5*x1 - x2"]
    x = simulate(drift, sigma, dt=0.005, n=1, paths=4000, seed=3, simulator=simulator)
    expected = linalg.solve_continuous_lyapunov(matrix, -np.inner(sigma, sigma))
    np.testing.assert_allclose(np.cov(x[:, 0].T), expected, rtol=0.08, atol=0.03)


@pytest.mark.parametrize(("dt", "n"), [(2.0, 1), (0.01, 30)])
def test_beskos_roberts_agrees_with_a_fine_euler_scheme(dt, n):
    common = {"dt": dt, "n": n, "paths": 10_000, "start": 1.0}
    exact = simulate(HYPERBOLIC, seed=4, simulator="beskos_roberts", **common)
    euler = simulate(HYPERBOLIC, seed=5, substeps=round(dt / 0.002), **common)
    assert stats.ks_2samp(exact[:, -1], euler[:, -1]).pvalue > SIGNIFICANCE


def test_eulers_strong_order_is_a_half():
    steps, errors = [16, 64, 256, 1024], []
    for n in steps:
        # The same seed gives the same Brownian motion, which solves this equation in closed form.
        common = {"dt": 1 / n, "n": n, "paths": 1000, "seed": 6, "substeps": 1}
        brownian = simulate("0", start=0, **common)[:, -1]
        geometric = simulate("0.5*x", "x", start=1, **common)[:, -1]
        errors.append(np.abs(geometric - np.exp(brownian)).mean())
    assert np.polyfit(np.log(steps), np.log(errors), 1)[0] == pytest.approx(-0.5, abs=0.07)


def test_shapes_and_seeds():
    one = simulate("2*x - x**3", dt=0.01, n=500, seed=7)
    many = simulate("2*x - x**3", dt=0.01, n=500, seed=7, paths=20)
    assert (one.shape, many.shape) == ((500,), (20, 500))
    np.testing.assert_allclose(many[0], one, atol=1e-10)
    assert simulate(["-x1 + sin(x2)", "-x2"], dt=0.01, n=10, paths=5).shape == (5, 10, 2)


@pytest.mark.parametrize("simulator", ["euler", "beskos_roberts"])
@given(first=st.integers(1, 300), averaged=st.integers(1, 9))
def test_chunks_and_means_come_from_one_path(simulator, first, averaged):
    model = build_model(HYPERBOLIC, simulator=simulator)
    whole, split = (Paths(model, 0.05, 3000, [stream(8, i) for i in range(3)]) for _ in range(2))
    means = np.concatenate([split.advance(count, averaged) for count in (first, 10)], axis=1)
    expected = whole.advance((first + 10) * averaged).reshape(3, -1, averaged, 1).mean(axis=2)
    np.testing.assert_allclose(means, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("drift", "options", "message"),
    [
        ("2*x - x**3", {"dt": 0.9, "substeps": 1}, r"2\*x - x\*\*3.*step size 0.9"),
        ("x**3", {"start": 2}, "exploded|steps"),
        ("-x", {"burn_in": 1e15}, "burn-in"),
        ("log(x)", {"start": -1}, "start: .*undefined"),
        ("0", {}, "no invariant law"),
        ("x", {}, "no invariant law"),
        (["0", "-x2"], {}, "no invariant law"),
        ("-x**3", {"simulator": "ornstein_uhlenbeck"}, "linear"),
        ("-x", {"simulator": "beskos_roberts"}, "bounded"),
        ("-x", {"n": 1e12}, "n: "),
        ("-x", {"dt": 0}, "dt: "),
        (["-x1", "-x2"], {"diffusion": [1, 2, 3]}, "diffusion: "),
    ],
)
def test_impossible_requests_name_their_cause(drift, options, message):
    with pytest.raises(InputError, match=message):
        simulate(drift, **{"dt": 0.01, "n": 1000, "seed": 0} | options)


@pytest.mark.parametrize(
    ("noise", "law"),
    [
        (Measurement("gaussian", 2), stats.norm(0, 2)),
        (Measurement("uniform", 3**-0.5), stats.uniform(-1, 2)),
        (Measurement("laplace", 2**0.5), stats.laplace()),
        (Measurement("student", 2**0.5, df=4), stats.t(4)),
    ],
)
def test_single_draws_have_their_law_and_average_to_the_stored_means(noise, law):
    singles = NoiseStream(noise, 9, averaged=5, dimension=2).singles(4000)
    in_parts = NoiseStream(noise, 9, averaged=5, dimension=2)
    means = np.concatenate([in_parts.means(1500), in_parts.means(2500)])
    assert stats.kstest(singles.ravel(), law.cdf).pvalue > SIGNIFICANCE
    assert abs(np.corrcoef(singles[1:, 0], singles[:-1, 0])[0, 1]) < 0.025
    np.testing.assert_allclose(singles.reshape(-1, 5, 2).mean(axis=1), means, atol=1e-12)


SPIRAL = build_model(
    ["1 - x1 - 2*x2", "2*x1 - 0.5*x2"], [["1", "0"], ["0.5", "2"]], simulator="ornstein_uhlenbeck"
)


def test_direct_means_of_a_linear_process_are_those_of_its_points():
    means, points = (Paths(SPIRAL, 0.02, 1000, [stream(3), stream(4)], block=25) for _ in range(2))
    singles = np.concatenate([points.advance(25 * count) for count in (1, 30, 9)], axis=1)
    direct = means.advance(40, averaged=25)
    np.testing.assert_allclose(singles.reshape(2, 40, 25, 2).mean(axis=2), direct, atol=1e-10)


def test_points_behind_direct_means_have_the_exact_transitions():
    dt, q, matrix = 0.1, 10, np.array([[-1, -2], [2, -0.5]])
    x = Paths(SPIRAL, dt, 400_000, [stream(5)], block=q).advance(400_000)[0]
    x = x - np.linalg.solve(matrix, [-1, 0])
    sigma, flow = np.array([[1, 0], [0.5, 2]]), linalg.expm(matrix * dt)
    law = linalg.solve_continuous_lyapunov(matrix, -sigma @ sigma.T)
    whiten = np.linalg.inv(np.linalg.cholesky(law - flow @ law @ flow.T))
    shocks = (x[1:] - x[:-1] @ flow.T) @ whiten.T
    # Over two blocks, each shock is standard and independent of all the others.
    rows = shocks[: -2 * q + 1].reshape(-1, 4 * q)
    np.testing.assert_allclose(rows.T @ rows / len(rows), np.eye(4 * q), atol=0.04)


@given(st.integers(0, 2**32))
def test_a_kernels_normal_draws_are_numpys(seed):
    ours, theirs = stream(seed), stream(seed)
    walk = Paths(build_model("0", substeps=1, start=0), 1.0, 20_000, [ours]).advance(20_000)
    np.testing.assert_allclose(walk.ravel(), theirs.standard_normal(20_000).cumsum(), atol=1e-9)
    assert ours.random() == theirs.random()

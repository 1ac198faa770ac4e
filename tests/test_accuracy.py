"""Default paths have the model's own law at any step, and stay where its formulas are defined."""

import numpy as np
import pytest
from scipy import integrate, linalg, stats

import driftlab
from driftlab import simulate
from driftlab.models.measurement import Measurement
from driftlab.simulation.model import build_model
from driftlab.simulation.pilot import schedule

LAWS = [
    ("-x", "1", stats.norm(0, 0.5**0.5)),
    ("-40*x**3", "2", stats.gennorm(4, scale=5**-0.25)),
    ("0.04 - x", "0.25*sqrt(x)", stats.gamma(1.28, scale=1 / 32)),
    ("0.4*(1 - x) - 0.6*x", "sqrt(x*(1 - x))", stats.beta(0.8, 1.2)),
    ("1/x - x", "1", stats.maxwell(scale=0.5**0.5)),
]


@pytest.mark.parametrize(("drift", "diffusion", "law"), LAWS, ids=lambda part: str(part)[:12])
def test_long_steps_keep_the_invariant_law(drift, diffusion, law):
    x = simulate(drift, diffusion, dt=1, n=100_000, paths=2, seed=1).ravel()
    low, high = law.support()
    assert low <= x.min() and x.max() <= high
    # Four standard errors of the variance, with successive points taken as half independent.
    assert x.var() == pytest.approx(law.var(), rel=4 * np.sqrt(2 * (law.stats("k") + 2) / len(x)))
    assert stats.kstest(x, law.cdf).statistic < 0.015


def test_the_scheme_has_weak_order_two():
    # Without noise the error of the mean is all that there is, and x′ = −x³ has a closed form.
    steps = np.array([0.01, 0.005, 0.0025])
    ends = [simulate("-x**3", "0", dt=h, n=round(1 / h), start=1)[-1] for h in steps]
    errors = np.abs(np.array(ends) - 3**-0.5)
    assert np.polyfit(np.log(steps), np.log(errors), 1)[0] == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(
    "model",
    [
        build_model("2*x - x**3"),
        build_model("3 - x", "sqrt(x)"),
        build_model(["-x2", "x1"], start=1),
    ],
)
def test_a_short_step_is_taken_whole(model):
    assert schedule(model, 0.005, 100.0).steps.count == 1


def test_a_stiff_pair_has_the_lyapunov_covariance():
    matrix = np.array([[-1, 1], [5, -60]])
    x = simulate(["-x1 + x2", "5*x1 - 60*x2"], dt=0.5, n=2000, paths=32, seed=2)
    expected = linalg.solve_continuous_lyapunov(matrix, -np.eye(2))
    np.testing.assert_allclose(np.cov(x.reshape(-1, 2).T), expected, rtol=0.04)


def test_a_steep_start_is_followed():
    x = simulate("-x**3", "0.001", dt=0.5, n=4, start=30, seed=3)
    np.testing.assert_allclose(x, (1 / 900 + np.arange(1, 5)) ** -0.5, rtol=0.01)


def test_a_start_beside_a_wall_needs_no_more_steps():
    near, far = (build_model("1 - x", "sqrt(x)", start=start) for start in (1e-12, 1))
    assert schedule(near, 0.1, 100.0).steps.count <= 2 * schedule(far, 0.1, 100.0).steps.count


def test_a_wall_that_absorbs_keeps_its_paths():
    # Feller's branching diffusion has died out by time t with probability exp(−2x/t).
    x = simulate("0", "sqrt(x)", dt=1, n=2, start=0.5, paths=2000, seed=4)
    assert x.min() >= 0
    assert (x < 1e-9).mean(axis=0) == pytest.approx(np.exp([-1, -0.5]), abs=0.04)


def test_a_curved_wall_holds():
    x = simulate(["-x1", "-x2"], "sqrt(1 - x1**2 - x2**2)", dt=0.2, n=20_000, seed=5)
    squares = (x**2).sum(axis=1)
    assert stats.kstest(squares, "uniform").statistic < 0.03  # the law is uniform on the disc
    assert squares.max() <= 1 + 1e-12


def test_a_removable_singularity_is_no_wall():
    x = simulate("sin(x)/x - x", dt=0.5, n=20_000, seed=6)
    grid = np.linspace(-5, 5, 2001)
    density = np.exp(2 * integrate.cumulative_trapezoid(np.sinc(grid / np.pi) - grid, grid))
    assert (x < 0).mean() == pytest.approx(density[:1000].sum() / density.sum(), abs=0.02)


def test_a_fit_of_bounded_data_simulates_within_its_range():
    sigma = "0.7*sqrt(1 - x1**2 - x2**2)"
    x = simulate(["-0.2*x1", "-0.2*x2"], sigma, dt=0.1, n=10_000, seed=7)
    radii = np.hypot(*driftlab.fit(x, 0.1).simulate(10_000, seed=0).T)
    assert radii.max() < 1.05
    assert np.median(radii) == pytest.approx(np.median(np.hypot(*x.T)), abs=0.06)


@pytest.mark.parametrize("sd", [np.inf, np.nan, -1])
def test_a_noise_needs_a_finite_size(sd):
    with pytest.raises(driftlab.InputError, match="finite"):
        Measurement("gaussian", sd)

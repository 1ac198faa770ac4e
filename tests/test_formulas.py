"""Fits of a user's formulas, against closed forms and known truths."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import driftlab
from driftlab import InputError
from driftlab.estimators.likelihood.formulas.statement import with_values
from driftlab.models.formula import evaluate, normalise, state_scope
from driftlab.models.parametric import ParametricField

DT = 0.01


@pytest.fixture(scope="module")
def ou():
    return driftlab.simulate("2*(3 - x)", diffusion="0.5", dt=DT, n=20_000, seed=1, start=3)


def noisy(x, sd):
    return x + sd * np.random.default_rng(0).normal(size=x.shape)


def assert_covers(fit, **truth):
    for name, value in truth.items():
        row = fit.parameters.loc[name]
        assert abs(row.estimate - value) < 3.5 * row.se < abs(value), name


def test_plain_maximum_likelihood_is_the_autoregression(ou):
    fit = driftlab.fit(ou, DT, drift="k*(m - x)", diffusion="s", noise_sd=0, robust=False)
    line = stats.linregress(ou[:-1], ou[1:])
    residuals = ou[1:] - line.intercept - line.slope * ou[:-1]
    assert fit.log_likelihood == pytest.approx(
        stats.norm.logpdf(residuals, scale=residuals.std()).sum(), abs=0.02
    )
    k = fit.parameters.loc["k"]
    assert k.estimate == pytest.approx(-np.log(line.slope) / DT, rel=0.003)
    assert k.se == pytest.approx(line.stderr / line.slope / DT, rel=0.02)
    assert fit.aic == pytest.approx(2 * 3 - 2 * fit.log_likelihood)


def test_nonlinear_parameters_are_found_through_noise_and_survive_saving(tmp_path):
    x = driftlab.simulate("40 - 2*x", diffusion="2*sqrt(x)", dt=DT, n=30_000, seed=2, start=20)
    fit = driftlab.fit(noisy(x, 0.5), DT, drift="a*(m - x)", diffusion="s*x**g")
    assert_covers(fit, a=2, m=20, s=2, g=0.5)
    fit.save(tmp_path / "fit.npz")
    again = driftlab.load(tmp_path / "fit.npz")
    assert again.parameters.equals(fit.parameters)
    written = evaluate(normalise(again.equation[0], ["x1"]), **state_scope(np.array([[10.0]])))
    assert written == pytest.approx(fit.drift(10.0), rel=0.002)


def test_a_parameter_may_be_in_both_formulas(ou):
    fit = driftlab.fit(ou, DT, drift="k*(m - x)", diffusion="sqrt(k/8)")
    assert_covers(fit, k=2, m=3)
    # Beside an unknown noise, σ² has a relative variance of 6/n. The drift alone would give 0.14.
    assert fit.parameters.se["k"] == pytest.approx(2 * np.sqrt(6 / len(ou)), rel=0.15)


def test_covariates_and_the_users_own_times():
    rng, n = np.random.default_rng(0), 20_000
    t = 5 + DT * np.arange(n)
    u = np.convolve(rng.normal(size=n), np.hanning(200), "same") / 8
    x = np.zeros(n)
    for i, shock in enumerate(0.5 * np.sqrt(DT) * rng.normal(size=n - 1)):
        x[i + 1] = x[i] + DT * (-2 * (x[i] - 0.7 * u[i]) + np.sin(3 * t[i])) + shock
    formulas = {"drift": "-k*(x - c*u) + A*sin(w*t)", "diffusion": "s"}
    fit = driftlab.fit(noisy(x, 0.05), times=t, covariates={"u": u}, **formulas)
    assert_covers(fit, k=2, c=0.7, s=0.5)
    assert fit.drift(0.0, u=[0, 1], t=np.pi / 6) == pytest.approx([1, 2.4], abs=0.25)
    with pytest.raises(InputError, match="depends on u, t"):
        fit.simulate(10)


def test_bounds_and_fixed_values_hold(ou):
    formulas = {"drift": "k*(m - x)", "diffusion": "s"}
    fit = driftlab.fit(ou, DT, **formulas, bounds={"k": (None, 1)}, fixed={"m": 3})
    assert fit.parameters.estimate[["k", "m"]].tolist() == pytest.approx([1, 3])
    assert fit.parameters.se["m"] == 0
    assert any("k rests on its bound" in warning for warning in fit.warnings)


def test_parameters_that_cannot_be_told_apart_are_named(ou):
    fit = driftlab.fit(ou, DT, drift="a*b*(m - x)", diffusion="s")
    assert np.isinf(fit.parameters.se[["a", "b"]]).all()
    assert any("cannot tell a and b apart" in warning for warning in fit.warnings)
    assert_covers(fit, m=3)


@pytest.mark.parametrize(
    ("given_", "message"),
    [
        ({"drift": "k*log(3 - x)"}, "undefined on the data"),
        ({"drift": "-k*x2"}, "x2 is no entry of the state"),
        ({"drift": "-k*x", "start": {"q": 1}}, "start: .*'q'"),
        ({"drift": "-k*x", "covariates": {"u": np.zeros(20_000)}}, "no formula uses 'u'"),
        ({"covariates": {"u": np.zeros(20_000)}}, "give `drift` or `diffusion`"),
        ({"drift": "__import__('os')"}, "drift"),
    ],
)
def test_a_formula_that_cannot_be_fitted_is_refused(ou, given_, message):
    with pytest.raises(InputError, match=message):
        driftlab.fit(ou, DT, **given_)


FORMULAS = ["p1*x1**p2", "tanh(p1*x1)/(p2 + x1)", "exp(-p1*x1)*sin(p2)", "sqrt(p1 + x1) - log(p2)"]
POSITIVE = st.floats(0.3, 3)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.sampled_from(FORMULAS), POSITIVE, POSITIVE, POSITIVE)
def test_the_compiled_formula_and_its_gradient_match_numpy(text, x, p1, p2):
    field = ParametricField.of((text,), 1, np.empty(0), np.array([p1, p2]))

    def plain(p1, p2):
        return evaluate(text, x1=np.array([x]), p1=p1, p2=p2)[0]

    h = 1e-6
    slopes = [plain(p1 + h, p2) - plain(p1 - h, p2), plain(p1, p2 + h) - plain(p1, p2 - h)]
    assert field(np.array([[x]]))[0, 0] == pytest.approx(plain(p1, p2))
    assert field.gradient(np.array([[x]]))[0, 0] == pytest.approx(
        np.divide(slopes, 2 * h), rel=1e-5, abs=1e-7
    )


def test_negative_values_keep_their_meaning_in_an_equation():
    assert with_values("a + a*x + a**2 - a", {"a": "-2"}) == "-2 - 2*x + (-2)**2 - (-2)"

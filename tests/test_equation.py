"""Finding an equation: the search against brute force, and whole fits against known drifts."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

import driftlab
from driftlab.estimators.equation.search import G, Search
from driftlab.estimators.equation.settings import EquationSettings
from driftlab.estimators.equation.terms import terms_for
from driftlab.estimators.likelihood.formulas.statement import Statement
from driftlab.models.formula import evaluate_at, normalise

DT = 0.01
X = np.linspace(-1.8, 1.8, 19)


def noisy(path, sd):
    return path + np.random.default_rng(1).normal(0, sd, path.shape)


@cache
def well():
    return noisy(driftlab.simulate("2*x - x**3", dt=DT, n=40_000, seed=3), 0.1)


@cache
def well_fit():
    return find(well())


def find(y, dt=DT, **options):
    return driftlab.fit(y, dt, method="equation", **options)


def selected(fit):
    return {each.term: each for each in fit.estimate.terms if each.selected}


def assert_found(fit, truth):
    assert selected(fit).keys() == truth.keys()
    for term, each in selected(fit).items():
        assert each.estimate == pytest.approx(truth[term], abs=3.5 * each.se)
        assert each.se < 0.2 * abs(truth[term])


def equation_at(fit, x):
    return evaluate_at(normalise(fit.equation[0], ["x1"]), x)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10**6), strength=st.floats(0, 8))
def test_the_search_agrees_with_the_normal_density_of_every_subset(seed, strength):
    rng = np.random.default_rng(seed)
    design = (rng.normal(size=(6, 6)) + rng.normal(size=(6, 1))) * 10.0 ** rng.integers(-6, 6, 6)
    target = strength * (design[:, :2] / design[:, :2].std(axis=0)).sum(axis=1) + rng.normal(size=6)
    log_odds = rng.uniform(-3, -1, 6)
    subsets = [list(each) for size in range(7) for each in combinations(range(6), size)]
    logs = []
    for subset in subsets:
        axes = np.linalg.qr(design[:, subset])[0]
        law = multivariate_normal(cov=np.eye(6) + G * axes @ axes.T)
        logs.append(law.logpdf(target) + log_odds[subset].sum())
    weights = np.exp(logs - np.logaddexp.reduce(logs))
    exact = [sum(w for w, subset in zip(weights, subsets) if k in subset) for k in range(6)]

    choice = Search(design, target, log_odds).run()
    assert choice.chosen == subsets[np.argmax(logs)]
    np.testing.assert_allclose(choice.probabilities, exact, atol=0.03)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(d=st.integers(1, 3), order=st.integers(1, 2), degree=st.integers(0, 3))
def test_each_monomial_is_its_expansion(d, order, degree):
    z = np.random.default_rng(0).normal(5, 2, (50, d * order))
    statement = Statement(d, order, (), (), ())
    terms = terms_for(EquationSettings(degree=degree), statement, z, [None] * d)
    raw, functions = (
        np.column_stack([evaluate_at(text, z) for text in texts])
        for texts in (statement.normalised(terms.texts), terms.functions)
    )
    np.testing.assert_allclose(functions @ terms.expansions, raw, atol=1e-9)


def test_a_double_well_is_found_through_noise():
    fit = well_fit()
    assert_found(fit, {"x": 2, "x**3": -1})
    assert list(fit.terms.term) == ["1", "x", "x**2", "x**3", "x**4", "x**5"]
    assert list(fit.terms.probability > 0.5) == list(fit.terms.selected)
    assert not fit.warnings
    assert driftlab.simulate(fit.equation, dt=DT, n=100, seed=0).shape == (100, 1)


def test_it_is_the_formula_fit_of_its_terms_and_compares_with_the_free_fit():
    fit, formula = well_fit(), driftlab.fit(well(), DT, drift="a*x + b*x**3")
    np.testing.assert_allclose(fit.parameters, formula.parameters, rtol=0.01)
    assert fit.log_likelihood == pytest.approx(formula.log_likelihood, abs=0.1)
    mine, free = fit.estimate.likelihood, driftlab.fit(well(), DT).estimate.likelihood
    assert (mine.data, mine.basis) == (free.data, free.basis)
    assert mine.bic < free.bic


def test_the_terms_are_saved(tmp_path):
    well_fit().save(tmp_path / "fit.npz")
    again = driftlab.load(tmp_path / "fit.npz")
    assert again.equation == well_fit().equation
    assert again.terms.equals(well_fit().terms)


def test_far_from_the_origin_the_equation_has_the_digits_that_it_needs():
    fit = find(well() + 1e4)
    assert list(selected(fit)) == ["1", "x", "x**2", "x**3"]
    np.testing.assert_allclose(equation_at(fit, X + 1e4), fit.drift(X + 1e4), atol=0.02)
    np.testing.assert_allclose(fit.drift(X + 1e4), 2 * X - X**3, atol=0.4)


def test_the_equation_of_a_draw_is_its_drift():
    for draw in well_fit().draws(3, seed=0):
        np.testing.assert_allclose(equation_at(draw, X), draw.drift(X), atol=1e-9)
        assert draw.equation != well_fit().equation
        assert selected(draw)["x"].estimate == draw.parameters.estimate.iloc[0]


def test_inertia_is_found_without_being_told():
    path = driftlab.simulate("2*(1 - x**2)*v - x", "sqrt(2)", order=2, dt=0.02, n=10_000, seed=3)
    fit = find(noisy(path, 0.02), 0.02)
    assert_found(fit, {"x": -1, "v": 2, "x**2*v": -2})
    assert np.isfinite(driftlab.simulate(fit.equation, order=2, dt=0.02, n=100, seed=0)).all()


def test_a_free_walk_has_no_terms():
    fit = find(np.random.default_rng(3).normal(size=10_000).cumsum())
    assert list(fit.equation) == ["0"]
    assert not fit.drift(X).any()


def test_an_angle_gets_sines_and_cosines():
    path = driftlab.simulate("1.5 - sin(x)", "0.5", dt=0.02, n=20_000, seed=3, start=0)
    assert_found(find(path % (2 * np.pi), 0.02, period=2 * np.pi), {"1": 1.5, "sin(x)": -1})


def test_terms_may_have_the_time_and_covariates():
    t = DT * np.arange(1, 30_001)
    path = driftlab.simulate("-2*x + 3*sin(t) + 2*cos(0.3*t)", dt=DT, n=len(t), seed=3, start=0)
    terms = ["1", "x", "x**3", "u", "x*u", "sin(t)", "cos(t)"]
    fit = find(noisy(path, 0.05), terms=terms, covariates={"u": np.cos(0.3 * t)})
    assert_found(fit, {"x": -2, "u": 2, "sin(t)": 3})


def test_the_diffusion_may_be_a_formula():
    fit = find(well(), diffusion="s")
    assert_found(fit, {"x": 2, "x**3": -1})
    assert fit.parameters.estimate["s"] == pytest.approx(1, abs=0.04)


def test_it_says_when_the_terms_do_not_hold_the_drift():
    assert "the terms do not hold the drift" in " ".join(find(well(), degree=1).warnings)


def test_collinear_terms_are_named():
    fit = find(well(), terms=[1, "x", "x**2", "2*x + 1", "x**3 - x"])
    assert "2*x + 1 from a combination of 1, x," in fit.warnings[0]
    assert_found(fit, {"x": 1, "x**3 - x": -1})
    np.testing.assert_allclose(equation_at(fit, X), fit.drift(X), atol=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"terms": ["x", "log(x)"]}, r"log\(x\) is undefined on the data"),
        ({"terms": ["x", "sin(k*x)"]}, "k is neither the state nor a covariate"),
        ({"terms": ["x", "x^2"]}, r"terms: in 'x\^2': write powers"),
        ({"terms": ["x", "x) + (1"]}, "is not a formula"),
        ({"terms": [f"sin({k}*x)" for k in range(1, 2000)]}, "1,999 terms"),
        ({"degree": 12, "order": 2, "covariates": {"u": np.arange(40_000.0)}}, "455 terms"),
        ({"terms": ["x"], "degree": 2}, "degree"),
        ({"terms": []}, "terms"),
    ],
)
def test_a_bad_library_is_refused_with_the_cause(options, message):
    with pytest.raises(driftlab.InputError, match=message):
        find(well(), **options)

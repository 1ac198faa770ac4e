"""What a fit says about its fixed points, and what it does with a user's own estimate."""

import doctest
import json

import matplotlib.pyplot as plt
import numpy as np
import pytest

import driftlab
from driftlab.data.inputs import as_observations
from driftlab.fits import fitting, fixed_points, model, result
from driftlab.fits.report.curves import curve_table


def series(d):
    drift = [f"-x{j + 1}" for j in range(d)]
    return driftlab.simulate(drift, dt=0.05, n=8000, seed=0, substeps=1)


@pytest.mark.parametrize(("d", "edge"), [(2, 1), (2, 0.6), (3, 1)])
def test_the_zero_drift_outside_an_interval_has_no_fixed_points(d, edge):
    fit = driftlab.fit(series(d), 0.05, method="spline", interval=(-edge, edge))
    (point,) = fit.fixed_points
    assert point.stable
    np.testing.assert_allclose(point.x, 0, atol=0.25)


def test_a_fit_of_some_components_says_that_it_sought_no_fixed_points():
    assert "not sought" in str(driftlab.fit(series(2), 0.05, method="spline", components=[1]))


PARTS = {
    "band": lambda self, x, level: (-x - level, -x + level),
    "diffusion": lambda self, x: np.tile(np.eye(x.shape[1]), (len(x), 1, 1)),
    "noise_sd": 0.25,
    "innovations": np.random.default_rng(0).normal(size=(200, 1)),
    "info": {"knots": np.int64(7)},
    "warnings": ["Mind the <gap>."],
}


def method_giving(*parts):
    members = {"drift": lambda self, x: -x} | {part: PARTS[part] for part in parts}
    return lambda observations, rng: type("Mine", (), members)()


@pytest.mark.parametrize(
    ("d", "parts", "panels"),
    [
        (1, [], ["Potential"]),
        (1, ["band", "info", "warnings"], ["Potential"]),
        (1, ["diffusion"], ["Diffusion", "Potential", "Observed and implied density"]),
        (1, ["innovations"], ["Potential", "Residual correlation", "Residual quantiles"]),
        (2, ["diffusion", "noise_sd", "info"], ["Diffusion"]),
        (3, ["band", "diffusion"], []),
    ],
)
def test_a_users_result_is_shown_with_whatever_it_offers(d, parts, panels, tmp_path):
    fit = driftlab.fit(series(d), 0.05, method=method_giving(*parts))
    assert [part for part in PARTS if fit.gives(part)] == parts
    (point,) = fit.fixed_points
    assert point.rate == pytest.approx(1)

    text = str(fit)
    assert ("Diffusion" in text) == ("diffusion" in parts)
    assert ("knots" in text) == ("info" in parts)
    assert "Brackets" not in text
    plain = json.loads(json.dumps(fit.to_dict()))
    assert (plain["noise_sd"] is not None) == ("noise_sd" in parts)

    columns = " ".join(curve_table(fit))
    assert ("lower" in columns) == ("band" in parts)
    assert ("sigma" in columns) == ("diffusion" in parts)

    figure = fit.plot()
    titles = [title for ax in figure.axes if (title := ax.get_title("left"))]
    plt.close(figure)
    drifts = ["Drift"] if d < 3 else [f"Drift of x{j + 1}" for j in range(d)]
    assert titles == ["Series", *drifts, *panels]

    fit.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == len(titles)
    assert ("Mind the &lt;gap&gt;." in page) == ("warnings" in parts)


def test_a_users_fit_is_not_saved_even_under_a_built_in_name(tmp_path):
    def kernel(observations, rng):
        return driftlab.fit(observations, method="kernel").estimate

    with pytest.raises(driftlab.InputError, match="cannot be saved"):
        driftlab.fit(series(1), 0.05, method=kernel).save(tmp_path / "fit.npz")
    assert not list(tmp_path.iterdir())


def test_observations_are_fitted_like_the_array_that_they_hold():
    y = series(1)
    observations = as_observations(y, 0.05, None, None)
    for block in (None, 4):
        expected = driftlab.fit(y, 0.05, method="spline", block=block)
        fit = driftlab.fit(observations, method="spline", block=block)
        assert fit.to_dict() == expected.to_dict()
    with pytest.raises(driftlab.InputError, match="its own times"):
        driftlab.fit(observations, 0.1)


@pytest.mark.parametrize("module", [fitting, fixed_points, model, result])
def test_the_examples_in_the_docstrings_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"driftlab": driftlab, "fit": driftlab.fit(series(1), 0.05)}
    outcome = doctest.testmod(module, globs=names)
    plt.close("all")
    assert outcome.attempted
    assert not outcome.failed

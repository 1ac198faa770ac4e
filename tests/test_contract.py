"""What every method promises."""

import json
from functools import cache

import numpy as np
import pytest

import driftlab
from driftlab.estimators.registry import METHODS

DT = 0.01
X = np.linspace(-1, 1, 21)
pytestmark = pytest.mark.parametrize("method", METHODS)


@cache
def path():
    return driftlab.simulate("-x", "1.4", dt=DT, n=60_000, seed=1, simulator="ornstein_uhlenbeck")


@cache
def fitted(method):
    return driftlab.fit(path(), DT, method=method)


def test_recovers_a_linear_drift(method):
    fit = fitted(method)
    assert np.mean((fit.drift(X) + X) ** 2) < 0.04
    (point,) = fit.fixed_points
    assert point.stable
    assert point.x == pytest.approx(0, abs=0.25)


def test_the_drift_has_the_shape_of_x(method):
    fit = fitted(method)
    for shape in [(), (0,), (3,), (2, 3), (4, 1)]:
        assert np.shape(fit.drift(np.zeros(shape))) == shape
    assert np.isnan(fit.drift([np.nan, 0.0])).tolist() == [True, False]


def test_the_same_seed_gives_the_same_fit_and_the_data_is_untouched(method):
    y = path().copy()
    y.flags.writeable = False
    assert np.array_equal(driftlab.fit(y, DT, method=method).drift(X), fitted(method).drift(X))


@pytest.mark.parametrize(("shift", "scale", "clock"), [(300.0, 1e-3, 1e4), (-2e7, 5e6, 1e-6)])
def test_units_change_the_fit_only_by_themselves(method, shift, scale, clock):
    other = driftlab.fit(shift + scale * path(), DT * clock, method=method)
    restored = other.drift(shift + scale * X) * clock / scale
    np.testing.assert_allclose(restored, fitted(method).drift(X), atol=0.02)


def test_two_dimensions_with_tracks_and_gaps(method, tmp_path):
    tracks = driftlab.simulate(["-x1 + x2", "-2*x2"], dt=0.02, n=2000, paths=20, seed=2)
    tracks[:, ::37] = np.nan
    x = np.random.default_rng(0).normal(0, 0.4, (50, 2))
    fit = driftlab.fit(list(tracks), 0.02, method=method)
    assert np.mean((fit.drift(x) - x @ [[-1, 0], [1, -2]]) ** 2) < 0.05
    fit.save(tmp_path / "fit.npz")
    assert np.array_equal(driftlab.load(tmp_path / "fit.npz").drift(x), fit.drift(x))


def test_a_saved_fit_is_the_same_fit(method, tmp_path):
    fit = fitted(method)
    fit.save(tmp_path / "fit.npz")
    again = driftlab.load(tmp_path / "fit.npz")
    assert np.array_equal(again.drift(X), fit.drift(X))
    assert json.dumps(again.to_dict(), allow_nan=False) == json.dumps(fit.to_dict())


def test_what_it_cannot_give_is_null_or_an_error(method):
    fit = fitted(method)
    assert (fit.to_dict()["sigma"] is not None) == hasattr(fit.estimate, "diffusion")
    if hasattr(fit.estimate, "band"):
        assert np.less(*fit.band(X)).all()
    else:
        with pytest.raises(driftlab.InputError, match="likelihood method gives one"):
            fit.band(X)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ones(500), "constant"),
        (np.arange(6.0) % 4, "too few"),
        (np.random.default_rng(0).normal(size=5000), "uncorrelated"),
    ],
)
def test_hopeless_data_is_refused_with_the_reason(method, y, message):
    with pytest.raises(driftlab.InputError, match=message):
        driftlab.fit(y, DT, method=method)

"""What a fit says about its fixed points, and what it does with a user's own estimate."""

import numpy as np
import pytest

import driftlab
from driftlab.data.inputs import as_observations
from driftlab.fits.record import Record
from driftlab.fits.report.curves import curve_table
from driftlab.fits.result import Fit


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


class DriftAndDiffusion:
    def drift(self, x):
        return -x

    def diffusion(self, x):
        return np.tile(np.eye(x.shape[1]), (len(x), 1, 1))


@pytest.mark.parametrize("d", [1, 2, 3])
def test_an_estimate_may_give_a_diffusion_and_no_noise(d, tmp_path):
    fit = Fit("mine", DriftAndDiffusion(), Record.of(as_observations(series(d), 0.05, None, None)))
    assert "Diffusion" in str(fit)
    assert fit.to_dict()["noise_sd"] is None
    assert len(curve_table(fit))
    fit.report(tmp_path / "report.html")
    assert "<img" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(driftlab.InputError, match="cannot be saved"):
        fit.save(tmp_path / "fit.npz")

"""What a fit's figures and summary show, against closed forms."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import driftlab
from driftlab.data.inputs import as_observations
from driftlab.fits.displacements import Displacements
from driftlab.fits.report.panels import observed
from driftlab.fits.wells import one_in_each_basin


def lines_of(panel, fit):
    ax = Figure().add_subplot()
    panel(ax, fit)
    return [line.get_data() for line in ax.lines[-2:]]


def test_both_autocorrelations_are_those_of_a_noisy_linear_process():
    x = driftlab.simulate("-x", dt=0.1, n=40_000, seed=0)
    fit = driftlab.fit(x + 0.5 * np.random.default_rng(1).standard_normal(len(x)), 0.1)
    for lags, correlations in lines_of(observed.autocorrelation, fit):
        np.testing.assert_allclose(correlations, 2 / 3 * np.exp(-lags), atol=0.06)


def test_both_displacements_are_those_of_noisy_free_tracks():
    rng = np.random.default_rng(0)
    tracks = rng.uniform(0, 500, (200, 1)) + rng.standard_normal((200, 20)).cumsum(axis=1)
    fit = driftlab.fit(list(tracks + rng.standard_normal(tracks.shape)), 1.0)
    for lags, squares in lines_of(observed.mean_squared_displacement, fit):
        np.testing.assert_allclose(squares, lags + 2, rtol=0.25)


def test_uneven_values_are_paired_by_their_times_and_within_tracks():
    times = np.flatnonzero(np.random.default_rng(0).random(500) < 0.7).astype(float)
    found = Displacements.of(as_observations([times, times + 1e4], None, times, None))
    np.testing.assert_allclose(found.mean_squares[:, 0], found.lags**2)


@pytest.mark.parametrize(
    ("barrier", "share", "wells"), [(1.0, 0.3, 2), (0.3, 0.3, 1), (1.0, 0.005, 1)]
)
def test_a_second_well_needs_a_barrier_and_some_data(barrier, share, wells):
    energy = np.array([[3, -1, barrier, 0, 3]] * 2)
    is_stable = np.array([[False, True, False, True]] * 2)
    kept = one_in_each_basin(is_stable, energy, np.array([0, 1 - share, 0, share, 0]))
    assert kept.sum(axis=1).tolist() == [wells, wells]


def test_large_steps_are_said_to_lose_weight_only_if_they_do():
    y = driftlab.simulate("-x", dt=0.05, n=3000, seed=0)
    y[1500:] += 3 * np.exp(-0.05 * np.arange(1500))
    assert "less weight" in str(driftlab.fit(y, 0.05))
    assert "full weight" in str(driftlab.fit(y, 0.05, robust=False))

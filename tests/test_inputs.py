from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import driftlab
from driftlab import InputError
from driftlab.data.inputs import as_observations, is_timed_in_seconds

Y = np.array([0.0, 1, 3, 6, 10, 15])


def test_no_increment_crosses_a_track():
    data = as_observations([Y, 100 + Y[:4]], 0.5, None, None).regression(lag=1)
    assert data.x[:, 0].tolist() == [0, 1, 3, 6, 100, 101]
    assert data.target[:, 0].tolist() == [4, 6, 8, 10, 4, 6]


def test_an_increment_over_a_gap_is_divided_by_its_own_duration():
    data = as_observations(np.where(Y == 3, np.nan, Y), 1, None, None).regression()
    assert data.target[:, 0].tolist() == [1, 2.5, 4, 5]
    assert data.duration.tolist() == [1, 2, 1, 1]


def test_means_of_means_are_means():
    observations = as_observations(np.arange(50.0) ** 2, 1, None, None)
    twice, once = observations.block_means(2).block_means(6), observations.block_means(6)
    np.testing.assert_allclose(twice.values, once.values)
    assert (twice.dt, twice.averaged) == (6, 6)


@pytest.mark.parametrize(
    "index",
    [
        np.arange(6) * 0.5,
        pd.date_range("2020-01-01", periods=6, freq="500ms", tz="Europe/Paris"),
        pd.timedelta_range(0, periods=6, freq="500ms"),
    ],
)
def test_a_pandas_index_gives_the_step(index):
    observations = as_observations(pd.Series(Y, index), None, None, None)
    assert observations.dt == 0.5
    assert observations.stamps is None


@pytest.mark.parametrize(
    ("dt", "seconds"),
    [(np.timedelta64(50, "ms"), 0.05), (timedelta(days=2), 172_800), (pd.Timedelta("100ns"), 1e-7)],
)
def test_a_duration_is_a_step_in_seconds(dt, seconds):
    assert as_observations(Y, dt, None, None).dt == pytest.approx(seconds)
    assert is_timed_in_seconds(Y, dt, None)


def test_times_may_repeat():
    assert as_observations(Y, None, [0, 0, 0, 2, 2, 4], None).dt == 2


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (Y, {}, "time step"),
        (pd.Series(Y), {}, "time step"),
        (Y, {"dt": -1}, "dt: "),
        (Y, {"dt": [1, 2]}, "dt: "),
        (Y, {"dt": np.timedelta64(1, "M")}, "no fixed length"),
        (Y, {"dt": np.timedelta64("NaT", "s")}, "dt: "),
        (Y, {"times": [0, 1, 2, 1.5, 3, 4]}, "entry 3"),
        (Y, {"times": [2] * 6}, "all equal"),
        (Y, {"times": [0, 1]}, "one time for each"),
        ([], {"dt": 1}, "empty"),
        (["a", "b"], {"dt": 1}, "real numbers"),
        (np.r_[Y, np.inf], {"dt": 1}, "finite"),
        (np.zeros((3, 500)), {"dt": 1}, r"list\(y\)"),
        (Y, {"dt": 1, "method": "splines"}, "did you mean 'spline'"),
        (Y, {"dt": 1, "method": "spline", "max_levl": 1}, "did you mean 'max_level'"),
        (Y, {"dt": 1, "method": "spline", "max_level": -1}, "max_level: "),
        (Y, {"dt": 1, "method": "spline", "block": 4}, "block: "),
        (Y, {"dt": 1}, "too few points"),
        (np.ones(100), {"dt": 1}, "constant"),
        (np.random.default_rng(0).normal(size=500), {"dt": 1}, "uncorrelated"),
    ],
)
def test_bad_input_names_its_cause(y, options, message):
    with pytest.raises(InputError, match=message):
        driftlab.fit(y, **options)

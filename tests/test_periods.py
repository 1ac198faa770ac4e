"""Data that wraps round."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import driftlab
from driftlab.data.cleaning import clean
from driftlab.data.observations import Observations
from driftlab.data.periods import recognise
from driftlab.data.reading import read_observations
from driftlab.data.reading.options import ReadOptions

N = 10_000


def walk(seed, step, drift=0.0):
    return np.random.default_rng(seed).normal(drift, step, N).cumsum()


def period_of(values):
    return recognise(values, np.array([0, len(values)]))


@given(st.integers(0, 1000), st.sampled_from([-180.0, 0.0]))
def test_wrapping_changes_no_increment_and_states_return_to_their_window(seed, start):
    free = walk(seed, 20)[:2000, None]
    bounds = np.array([0, 700, 2000])
    data = Observations((free - start) % 360 + start, 1.0, bounds, periods=(360.0,), centred=True)
    means = clean(data).block_means(4)
    found = means.regression()
    expected = clean(Observations(free, 1.0, bounds)).block_means(4).regression()
    np.testing.assert_allclose(found.target, expected.target, atol=1e-8)
    np.testing.assert_allclose(found.x, (expected.x - start) % 360 + start, atol=1e-8)
    assert means.centred
    assert means.wrapped(np.array([[370.0, 999.0]])).tolist() == [[10, 999]]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("period", [2 * np.pi, 360, 1, 5, 3.7])
@pytest.mark.parametrize(("step", "drift"), [(0.05, 0), (0.003, 0.01)])
def test_plain_wrapping_is_recognised(seed, period, step, drift):
    assert period_of(np.round(period * (walk(seed, step, drift) % 1), 4)) == period


def ordinary_series(rng):
    shocks = rng.normal(size=N)
    smooth = lfilter([1], [1, -0.9], shocks)
    for rate in (0.001, 0.02, 0.3):
        switch = (rng.random(N) < rate).cumsum() % 2
        yield from (switch + size * shocks for size in (0, 0.01, 0.1))
        yield switch + 0.02 * smooth
        yield switch + rng.uniform(-0.05, 0.05, N)
        yield np.where(rng.random(N) < rate, 0, 100 + smooth)  # dropouts
        yield lfilter([1], [1, -0.9], 0.1 * shocks + 10 * (rng.random(N) < rate))  # jumps
        yield np.abs((rate * shocks).cumsum() % 2 - 1)  # between reflecting walls
    yield from (rng.random(N), np.tanh(3 * smooth), smooth.clip(-1, 1), rng.standard_cauchy(N))


@pytest.mark.parametrize("seed", range(10))
def test_bounded_bistable_and_jumpy_data_is_not_taken_to_wrap(seed):
    assert not any(map(period_of, ordinary_series(np.random.default_rng(seed))))


@pytest.mark.parametrize("method", ["spline", "kernel"])
def test_a_rotation_is_fitted_on_the_circle(method):
    y = driftlab.simulate("1.5 - sin(x)", period="2*pi", dt=0.02, n=50_000, seed=0) % (2 * np.pi)
    fit = driftlab.fit(y, 0.02, method=method)
    x = np.linspace(0.2, 6.1, 50)
    assert np.mean((fit.drift(x) - (1.5 - np.sin(x))) ** 2) < 0.05
    assert "period 6.28319" in " ".join(fit.to_dict()["notes"])
    on_a_line = driftlab.fit(y, 0.02, method=method, period=False)
    assert "period" not in " ".join(on_a_line.to_dict()["notes"])


def test_a_file_is_unwrapped_before_it_is_centred(tmp_path):
    free = walk(0, 0.2)
    np.save(tmp_path / "box.npy", free % 5)
    options = ReadOptions(dt=1)
    assert read_observations(tmp_path / "box.npy", options).periods == [5]
    data = read_observations(tmp_path / "box.npy", replace(options, centre=True)).observations
    assert data.centred and not data.periods
    np.testing.assert_allclose(data.values[:, 0], free - free.mean(), atol=1e-9)

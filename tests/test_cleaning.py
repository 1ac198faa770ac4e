"""Every method treats spikes, gaps, repeated times and bursts alike, and leaves clean data be."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import driftlab
from driftlab.data.cleaning import clean
from driftlab.data.inputs import as_observations
from driftlab.estimators import registry

DT = 0.05
TIMES = DT * np.arange(4000)
every_method = pytest.mark.parametrize("method", registry.METHODS)


def ou(times, seed=0, d=1):
    """b = −x and σ = 1, exactly, at any times."""
    x = np.random.default_rng(seed).normal(0, 0.5**0.5, (len(times), d))
    for k, decay in enumerate(np.exp(-np.diff(times))):
        x[k + 1] = decay * x[k] + np.sqrt(1 - decay**2) * x[k + 1]
    return x


def in_runs(count, length, step, period):
    return (period * np.arange(count)[:, None] + step * np.arange(length)).ravel()


def noisy(x, sd, seed=1):
    return x + np.random.default_rng(seed).normal(0, sd, x.shape)


def fit(y, method, **options):
    quick = {"steps": 60, "members": 1} if method == "network" else {}
    return driftlab.fit(y, method=method, **quick, **options)


def rate(result, d=1):
    """The mean of −∂b/∂x along each coordinate, near 0."""
    ends = 0.6 * np.eye(d)
    return np.trace(result.drift(-ends) - result.drift(ends)) / (1.2 * d)


def left_out(y, dt=DT, times=None):
    data = clean(as_observations(y, None if times is not None else dt, times, None))
    return np.flatnonzero(np.isnan(data.values).any(axis=1)).tolist()


@every_method
@pytest.mark.parametrize("size", [10, -1000])
def test_a_spike_fits_like_a_missing_value_and_is_reported(method, size):
    spiked, missing = ou(TIMES), ou(TIMES)
    spiked[1234], missing[1234] = size, np.nan
    result = fit(spiked, method, dt=DT)
    assert rate(result) == rate(fit(missing, method, dt=DT)) == pytest.approx(1, abs=0.3)
    assert f"spikes or dropouts: {size}." in result.warnings[0]
    assert result.warnings[0] in str(result)
    assert spiked[1234] == size


@every_method
def test_an_estimator_that_is_called_directly_cleans_its_data(method):
    y = ou(TIMES)
    y[50] = 1000
    settings = {"steps": 60} if method == "network" else {}
    data = as_observations(y, DT, None, None)
    estimate = registry.resolve(method).fit(data, np.random.default_rng(0), **settings)
    assert rate(estimate) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(
    "rows",
    [[0], [3999], [70, 71], [70, 72], [70, 73], range(500, 540), range(20, 4000, 50)],
    ids=str,
)
def test_dropouts_are_found_wherever_they_are(rows):
    y = 6 + ou(TIMES, d=3)
    y[rows, 1] = 0
    assert left_out(y) == list(rows)


def test_spikes_are_found_beside_gaps_and_on_uneven_times():
    times = in_runs(100, 24, DT, 5) + np.random.default_rng(0).uniform(0, DT / 2, 2400)
    y = ou(times)
    y[[24, 100, 143]] += 10
    assert left_out(y, times=times) == [24, 100, 143]


def test_a_dropout_changes_neither_sigma_nor_the_wells():
    y = 6 + 2 * ou(TIMES)
    y[777] = 0
    result = driftlab.fit(y, DT)
    assert result.sigma == pytest.approx(2, rel=0.04)
    assert len(result.fixed_points) == 1
    assert result.info["converged"]


@given(
    law=st.sampled_from(["normal", "uniform", "laplace"]),
    sd=st.sampled_from([0, 0.03, 0.1, 1, 10]),
    n=st.sampled_from([100, 1000, 30_000, 1_000_000]),
    seed=st.integers(0, 10**6),
)
def test_noise_is_not_spikes(law, sd, n, seed):
    rng = np.random.default_rng(seed)
    y = lfilter([0.1], [1, -0.99], rng.normal(size=n)) + sd * getattr(rng, law)(size=n)
    data = as_observations(y, DT, None, None)
    assert clean(data).values is data.values


def test_jumps_rounding_and_a_varying_diffusion_are_not_spikes():
    x = ou(TIMES)[:, 0]
    kicks = np.where(np.arange(4000) % 40 == 20, np.random.default_rng(0).choice([-5, 5], 4000), 0)
    assert left_out(x + lfilter([1], [1, -0.95], kicks)) == []
    assert left_out(np.round(x)) == []
    assert left_out(np.exp(1.5 * x)) == []


@every_method
def test_runs_between_gaps_fit_like_tracks(method):
    d = 3 if method == "network" else 1
    times = in_runs(200, 24, DT, 5)
    y = ou(times, d=d)
    padded = np.full((200, 100, d), np.nan)
    padded[:, :24] = y.reshape(200, 24, d)
    expected = rate(fit(y.reshape(200, 24, d), method, dt=DT), d)
    assert expected == pytest.approx(1, abs=0.3)
    for result in (fit(y, method, times=times), fit(padded.reshape(-1, d), method, dt=DT)):
        assert rate(result, d) == pytest.approx(expected, abs=0.05)
        assert "199 gap(s)" in str(result)


def test_under_heavy_noise_a_gap_is_long_only_against_a_block():
    y = noisy(lfilter([0.03], [1, -0.999], np.random.default_rng(0).normal(size=500_000)), 1)
    y[np.arange(len(y)) % 30 < 8] = np.nan
    result = driftlab.fit(y, 0.001, method="spline")
    assert rate(result) == pytest.approx(1, abs=0.3)
    assert result.data.repairs == []


@every_method
@pytest.mark.parametrize("apart", [0, 1e-12, 1e-6])
def test_two_values_at_nearly_one_time_change_little(method, apart):
    y, times = ou(TIMES), TIMES.copy()
    times[100] = times[99] + apart
    result = fit(y, method, times=times)
    assert rate(result) == pytest.approx(rate(fit(y, method, dt=DT)), abs=0.05)
    assert result.to_dict()["notes"] == [
        "2 values at equal or nearly equal times were averaged into 1."
    ]


@pytest.mark.parametrize("share", [0.2, 1])
def test_repeated_measurements_give_the_noise_of_one(share):
    counts = np.where(np.random.default_rng(2).random(4000) < share, 3, 1)
    result = driftlab.fit(noisy(ou(TIMES).repeat(counts), 0.2), times=TIMES.repeat(counts))
    assert result.noise_sd == pytest.approx(0.2, rel=0.07)
    assert result.sigma == pytest.approx(1, rel=0.07)
    assert result.data.n == counts.sum()


@every_method
def test_brief_noisy_bursts_are_averaged(method):
    times = in_runs(1000, 10, 0.001, 1)
    result = fit(noisy(ou(times), 0.1), method, times=times)
    # An increment over a whole relaxation time shows only 1 − 1/e of the rate.
    assert 0.45 < rate(result) < 1.4
    assert "1,000 brief bursts" in str(result)


def test_bursts_that_show_no_drift_are_refused():
    times = in_runs(400, 10, 0.001, 20)
    with pytest.raises(driftlab.InputError, match="bursts that are too brief"):
        driftlab.fit(noisy(ou(times), 0.1), times=times, method="spline")


@pytest.mark.parametrize("period", [1.5, 100])
def test_bursts_that_show_the_drift_themselves_are_kept(period):
    times = in_runs(3000, 10, 0.01, period)
    result = driftlab.fit(ou(times), times=times, method="spline")
    assert rate(result) == pytest.approx(1, abs=0.25)
    assert "split the series into runs" in str(result)


def test_block_means_bridge_only_gaps_that_are_short_against_a_block():
    times = np.r_[0:20, 30:50, 500:520]
    means = as_observations(times, None, times, None).block_means(8)
    assert [len(track) for track in means.tracks] == [5, 2]


@given(
    steps=st.lists(st.sampled_from([0, 1e-9, 1e-3, 0.05, 0.05, 1, 1e6]), min_size=1, max_size=5),
    n=st.sampled_from([2, 30, 600]),
    tracks=st.sampled_from([1, 3]),
    missing=st.sampled_from([0, 0.3, 1]),
    method=st.sampled_from(["likelihood", "spline", "kernel"]),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_pattern_of_times_is_fitted_or_refused(steps, n, tracks, missing, method):
    times = np.cumsum(np.resize(steps, n))
    y = noisy(np.array([ou(times, seed) for seed in range(tracks)]), 0.05)
    y[np.random.default_rng(0).random(y.shape) < missing] = np.nan
    try:
        result = driftlab.fit(y, times=times, method=method)
    except driftlab.InputError:
        return
    assert np.isfinite(result.drift(result.states)).all()

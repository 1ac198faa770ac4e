"""Noise that is not white, against its law."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from driftlab import InputError
from driftlab.cli.simulate import simulate as simulate_command
from driftlab.models.measurement import Measurement
from driftlab.simulation.observing import Observer
from driftlab.simulation.streams import stream
from driftlab.simulation.tracks import poisson_times

FILTERED = Measurement("gaussian", 0.2, correlation_time=0.05)


def test_noise_with_memory_is_stationary_and_has_its_autocorrelation_at_uneven_times():
    times = np.array([0.01, 0.02, 0.05, 0.06, 0.2])
    errors = Observer(FILTERED, 0, 1).observe(np.zeros((40_000, 5, 1)), times)[..., 0] / 0.2
    expected = np.exp(-np.abs(times - times[:, None]) / 0.05)
    assert np.cov(errors.T) == pytest.approx(expected, abs=0.03)
    assert abs(np.corrcoef(errors[1:, 0], errors[:-1, -1])[0, 1]) < 0.02  # between tracks


@given(st.integers(1, 199))
def test_chunks_give_the_same_noise(cut):
    (times,), x = poisson_times(0.01, 1, 200, stream(0)), np.zeros((200, 2))
    observer = Observer(FILTERED, 1, 2)
    parts = [observer.observe(x[rows], times[rows]) for rows in (slice(cut), slice(cut, None))]
    assert np.vstack(parts) == pytest.approx(Observer(FILTERED, 1, 2).observe(x, times))


def test_the_sd_may_depend_on_each_coordinate():
    x = np.tile([1.0, -30.0], (5000, 1))
    y = Observer(Measurement("laplace", "0.1*abs(x)"), 0, 2).observe(x, np.arange(5000.0))
    law = stats.laplace(scale=np.sqrt(0.5))
    assert stats.kstest(((y - x) / [0.1, 3]).ravel(), law.cdf).pvalue > 1e-3


def test_rounding_follows_a_users_noise():
    def biased(path, times, rng, bias):
        return path + bias * times

    measurement = Measurement(function=biased, parameters=(("bias", 0.3),), round_to=0.5)
    y = Observer(measurement, 0, 1).observe(np.ones((3, 1)), np.array([0.0, 1, 3]))
    assert y.ravel().tolist() == [1, 1.5, 2]
    assert not measurement.is_white and Measurement("uniform", 1).is_white


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"law": "uniform", "sd": 1, "correlation_time": 1}, "correlation_time"),
        ({"law": "gaussian", "sd": "x - 1"}, "sd"),
        ({"law": "gaussian", "sd": "y"}, "sd"),
        ({"round_to": -1}, "round_to"),
        ({"function": lambda path, times, rng: 1 / 0}, "function"),
        ({"function": lambda path, times, rng: path[1:]}, "function"),
    ],
)
def test_an_impossible_noise_is_refused_by_its_key(options, key):
    with pytest.raises(InputError, match=f"^{key}: "):
        Observer(Measurement(**options), 0, 1).observe(np.zeros((3, 1)), np.arange(3.0))


def test_the_command_takes_the_options_of_models_and_noises(tmp_path):
    output = tmp_path / "angle.csv"
    model = {"parameter": ["a=3/2"], "period": ["2*pi"], "jump_rate": 1, "jump_sd": 1}
    noise = {"noise_sd": "0.1*abs(x)", "correlation_time": 0.5, "round_to": 0.5}
    simulate_command(["a - sin(x)"], 0.1, 2000, output, seed=0, **model, **noise)
    assert set(pd.read_csv(output)["x"]) == set(np.arange(-3, 3.5, 0.5))

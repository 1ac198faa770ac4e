"""Block means and their blur, against plain averages and the covariance of Brownian motion."""

import doctest

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftlab.data import blocks, observations
from driftlab.models.blur import blur
from driftlab.support.arrays import thin


@settings(deadline=None, derandomize=True, max_examples=25)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(1, 5))
def test_all_block_means_agree_on_whole_blocks(lengths, size):
    bounds = size * blocks.bounds_of(np.array(lengths))
    values = np.random.default_rng(0).normal(size=(bounds[-1], 2))
    expected = values.reshape(-1, size, 2).mean(axis=1)
    timed = blocks.timed_means(values, None, 0.1, bounds, size, 1.0)
    groups = np.arange(len(values)) // size
    np.testing.assert_allclose(blocks.fixed_means(values, bounds, size), expected)
    np.testing.assert_allclose(blocks.group_means(groups, values), expected)
    np.testing.assert_allclose(timed.values, expected)
    np.testing.assert_allclose(timed.blurs, blur(0.1 * size, size), atol=1e-12)


@pytest.mark.parametrize("points", [1, 2, 7])
def test_blur_is_the_variance_that_averaging_takes_from_brownian_motion(points):
    times = 1 + 0.3 * np.arange(points)
    variance_of_mean = np.minimum.outer(times, times).mean()
    assert times.mean() - variance_of_mean == pytest.approx(blur(0.3 * points, points))


@given(st.integers(0, 500), st.integers(1, 50))
def test_thin_keeps_to_its_limit_and_wastes_at_most_half(n, at_most):
    assert min(n, at_most // 2) <= len(thin(np.arange(n), at_most)) <= at_most


def test_the_example_of_observations():
    result = doctest.testmod(observations)
    assert result.attempted and not result.failed

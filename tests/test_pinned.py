"""A study keeps a built-in's results until its version changes, so the numbers must stay too."""

from dataclasses import replace

import pinned
import pytest

from driftlab.estimators import kernel
from driftlab.estimators.registry import METHODS

# The numbers are of order 1, and other vector instructions move them by about 1e-7. Training can
# magnify that, where a unit is just on or off.
TOLERANCE = 1e-5
TOLERANCES = {"network": 1e-3}


def check(method):
    tolerance = TOLERANCES.get(method, TOLERANCE)
    command = f"python tests/pinned.py {method}"
    pinned.check(pinned.file_of(method), pinned.numbers(method), tolerance, command)


@pytest.mark.parametrize("method", METHODS)
def test_the_numbers_are_those_of_the_declared_version(method):
    check(method)


def test_changed_numbers_fail_until_a_new_version_is_recorded(monkeypatch, tmp_path):
    monkeypatch.setattr(kernel, "WIDEST", 1.02 * kernel.WIDEST)
    with pytest.raises(AssertionError, match="the numbers changed"):
        check("kernel")
    before = pinned.file_of("kernel").read_bytes()
    with pytest.raises(SystemExit, match="recorded already"):
        pinned.record("kernel")
    assert pinned.file_of("kernel").read_bytes() == before

    newer = replace(kernel.ESTIMATOR, version=kernel.ESTIMATOR.version + 1)
    monkeypatch.setattr(kernel, "ESTIMATOR", newer)
    monkeypatch.setattr(pinned, "FOLDER", tmp_path)
    with pytest.raises(AssertionError, match="record this version"):
        check("kernel")
    pinned.record("kernel")
    check("kernel")

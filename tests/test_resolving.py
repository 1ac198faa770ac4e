"""One resolver finds every estimator, and one contract holds for them all."""

import json
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import driftlab
from driftlab.data.inputs import as_observations
from driftlab.estimators import registry
from driftlab.estimators.registry import METHODS, resolve
from driftlab.study.running import costs

DT = 0.05
LINE = """
from types import SimpleNamespace

def fit(observations, rng, slope: float = -1.0):
    return SimpleNamespace(drift=lambda x: slope * x)
"""
NEW_BUILT_IN = """
from dataclasses import dataclass

from driftlab.estimators.contract import Cost, Estimator
from driftlab.estimators.settings import Lag, Settings

class LineSettings(Settings):
    lag: Lag = 0

@dataclass(frozen=True)
class Line:
    slope: float

    def drift(self, x):
        return self.slope * x

def fit(observations, rng, settings):
    data = observations.regression(settings.lag)
    return Line((data.x * data.target).sum() / (data.x**2).sum())

ESTIMATOR = Estimator(
    name="line",
    version=3,
    settings=LineSettings,
    cost=Cost(seconds=0.01, seconds_per_value=1e-7, megabytes=7000, bytes_per_value=40),
    function=fit,
    results={"line": Line},
)
"""


@pytest.fixture
def y():
    return driftlab.simulate("-x", dt=DT, n=8000, seed=0, simulator="ornstein_uhlenbeck")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


class Recorder:
    """Both an estimator's result, and a note of what the estimator was given."""

    def __init__(self, observations, rng, /, **settings):
        self.observations, self.settings = observations, settings

    def drift(self, x):
        return -x


def test_planning_imports_nothing_heavy():
    program = """
import sys
from driftlab.estimators.registry import METHODS, resolve
from driftlab.study.running import costs
assert all(resolve(name).settings.check({}) for name in METHODS)
print(sorted({"numba", "torch", "matplotlib", "pandas", "pydantic"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr


@pytest.mark.parametrize("name", METHODS)
def test_a_built_in_has_its_name_in_the_registry(name):
    assert resolve(name).name == name


def test_a_new_built_in_takes_one_file_and_one_line(folder, monkeypatch, y, study):
    (folder / "new_built_in.py").write_text(NEW_BUILT_IN)
    monkeypatch.setitem(registry.METHODS, "line", "new_built_in")

    fit = driftlab.fit(y, DT, method="line", lag=1)
    assert fit.drift(1.0) == pytest.approx(-1, abs=0.25)
    fit.save("fit.npz")
    again = driftlab.load("fit.npz")
    assert (again.method, again.method_version, again.estimate) == ("line", 3, fit.estimate)

    study.config["estimators"] = {"mine": {"method": "line", "lag": 1}}
    (job,) = (spec for spec in study.plan().specs.values() if spec.stage == "fit")
    assert 7000 <= costs.megabytes(job, attempt=1) < 8000
    study.run()
    assert list(study.table("replicates").status) == ["ok"] * 4


@pytest.mark.parametrize("reference", ["my_line.py:fit", "my_line:fit"])
def test_a_reference_names_a_file_or_a_module(folder, y, reference):
    (folder / "my_line.py").write_text(LINE)
    fit = driftlab.fit(y, DT, method=reference, slope="-3")
    assert (fit.method, fit.drift(2.0)) == (reference, -6)


def test_an_edited_file_is_read_again(folder, y):
    for slope in ("-1.0", "-2.25"):
        (folder / "edited.py").write_text(LINE.replace("-1.0", slope))
        assert driftlab.fit(y, DT, method="edited.py:fit").drift(1.0) == float(slope)


def test_the_command_takes_a_users_method(folder, y, capsys):
    from driftlab.cli.fit import fit

    (folder / "line.py").write_text(LINE)
    np.savetxt("y.txt", y)
    command = partial(fit, folder / "y.txt", dt=DT, method="line.py:fit", settings=["slope=-4"])
    with pytest.raises(driftlab.InputError, match="cannot be saved"):
        command(curves=folder / "curves.csv", save=folder / "fit.npz")
    assert not (folder / "curves.csv").exists()

    command(as_json=True, curves=folder / "curves.csv", report=folder / "report.html")
    assert json.loads(capsys.readouterr().out)["fixed_points"][0]["rate"] == pytest.approx(4)
    assert (folder / "curves.csv").read_text().startswith("x,drift,potential\n")
    assert "line.py:fit" in (folder / "report.html").read_text(encoding="utf-8")


def test_a_users_function_sees_cleaned_observations(y):
    y[500] = 1e4
    observations, rng = as_observations(y, DT, None, None), np.random.default_rng(0)
    estimator = resolve(Recorder)
    for estimate in (estimator.fit(observations, rng), *estimator.fit_many([observations], [rng])):
        assert np.flatnonzero(np.isnan(estimate.observations.values)).tolist() == [500]
    assert y[500] == 1e4


def test_settings_follow_the_signature(y):
    def method(observations, rng, degree: int, copy=True, weights: np.ndarray = None, **more):
        return Recorder(observations, rng, degree=degree, copy=copy, weights=weights, **more)

    weights = np.ones(2)
    fit = driftlab.fit(y, DT, method=method, degree=np.float64(2), weights=weights, other="a")
    assert fit.estimate.settings == {"degree": 2, "copy": True, "weights": weights, "other": "a"}
    assert type(fit.estimate.settings["degree"]) is int


def strict(observations, rng, degree: int):
    return Recorder(observations, rng)


class Flat:
    def drift(self, x):
        return -x[:, 0]


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        (strict, {}, "degree: this setting is required"),
        (strict, {"degree": 2.5}, "degree: .*integer.*not 2.5"),
        (strict, {"degree": 2, "degre": 1}, "did you mean 'degree'"),
        ("kernel", {"bandwidth": np.inf}, "bandwidth: .*finite"),
        ("kernal", {}, "did you mean 'kernel'"),
        ("absent.py:fit", {}, "cannot use absent.py:fit"),
        ("mine.py", {}, "write it as 'file.py:name'"),
        (3, {}, r"must take \(observations, rng\)"),
        (lambda observations: None, {}, r"must take \(observations, rng\)"),
        (lambda observations, rng: None, {}, "has no drift"),
        (lambda observations, rng: Flat(), {}, "must have the shape of x"),
    ],
)
def test_a_broken_contract_is_named(y, method, settings, message):
    with pytest.raises(driftlab.InputError, match=message):
        driftlab.fit(y, DT, method=method, **settings)

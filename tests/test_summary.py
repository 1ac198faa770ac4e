"""The tables of studies with sweeps, tracks and other kinds of process."""

import numpy as np
import pytest
from studies import LINE

# With σ = 1 and no drift, the mean increment has the risk 1 / (the time observed).
MEAN = """
from types import SimpleNamespace
import numpy as np

def fit(observations, rng):
    mean = np.mean([(y[-1] - y[0]) / observations.dt / (len(y) - 1) for y in observations.tracks])
    return SimpleNamespace(drift=lambda x: mean + 0 * x, info={"theta": mean})
"""
OFF_BY_ONE = """
from types import SimpleNamespace
import numpy as np

def fit(observations, rng, case):
    drift = {
        "swing": lambda z: 1 - z[:, 0] - z[:, 1],
        "angle": lambda x: 1 - np.sin(x),
        "mine": lambda x: 1 - x,
    }[case]
    return SimpleNamespace(drift=drift, order=2 if case == "swing" else 1)
"""


@pytest.fixture
def clean(study):
    study.config |= {"noises": {"none": {"law": "none"}}, "estimators": {}}
    study.config["schemes"] = {"short": {"delta": 0.1, "N": 100, "block": 1}}
    return study


def test_the_slope_along_a_ladder_in_tracks(clean):
    clean.config |= {"replicates": 64, "models": {"flat": {"drift": "0", "start": 0}}}
    clean.config["models"]["flat"]["domain"] = [-99, 99]
    clean.config["schemes"] = {"panel": {"tracks": [2, 8, 32], "T": 1, "delta": 0.1, "block": 1}}
    clean.plugin(MEAN)
    clean.run()
    assert clean.table()["tracks"].tolist() == [2, 8, 32]
    rate = clean.table("rates").iloc[0]
    assert (rate["ladder_in"], rate["rungs"]) == ("tracks", 3)
    assert rate["slope"] == pytest.approx(-1, abs=0.27)  # three standard errors


def test_each_swept_name_has_a_column_that_no_other_replaces(clean):
    model = {"drift": "-theta*x", "domain": [-2, 2], "sweep": {"theta": [1, 2]}}
    clean.config |= {"models": {"ou": model}, "losses": {"sd": "sup"}}
    clean.config["noises"] = {"gauss": {"law": "gaussian", "sweep": {"sd": [0.1, 0.2]}}}
    clean.plugin(MEAN)
    clean.run()
    summary = clean.table()
    swept = summary[["theta", "setting_sd"]].to_numpy().tolist()
    assert sorted(swept) == [[1, 0.1], [1, 0.2], [2, 0.1], [2, 0.2]]
    assert summary[["info_theta", "sd"]].notna().all(axis=None)


@pytest.mark.parametrize(
    ("case", "model"),
    [
        ("swing", {"order": 2, "drift": "-x - v", "domain": [-99, 99]}),
        ("angle", {"drift": "-sin(x)", "period": "2*pi"}),
        ("mine", {"function": "paths.py:simulate", "drift": "-x", "domain": [-99, 99]}),
    ],
)
def test_an_estimate_that_is_off_by_one_has_losses_of_one(clean, case, model):
    source = "def simulate(times, rng):\n    return rng.normal(size=len(times))\n"
    (clean.folder / "paths.py").write_text(source)
    clean.config |= {"models": {case: model}, "losses": {"sup": "sup", "l1": "l1"}}
    clean.config["schemes"]["gappy"] = {"tracks": 3, "T": 20, "delta": 0.1, "block": 2}
    clean.config["schemes"]["gappy"] |= {"times": "poisson", "missing": 0.2}
    clean.plugin(OFF_BY_ONE, case=case)
    clean.run()
    rows = clean.table("replicates")
    assert rows["error"].dropna().tolist() == []
    np.testing.assert_allclose(rows[["risk", "l2_risk", "sup", "l1"]], 1, rtol=1e-5)


def test_the_risk_of_leaving_out_a_trend_in_time(clean):
    clean.config["models"] = {"trend": {"drift": "t - x", "start": 0, "domain": [-99, 99]}}
    clean.config["schemes"]["short"] |= {"tracks": 2}
    clean.plugin(LINE)
    clean.run()
    risks = clean.table("replicates")[["risk", "l2_risk"]]
    np.testing.assert_allclose(risks, 10**2 / 3, rtol=0.02)  # the mean of t² up to 10

import numpy as np
import pytest

from driftlab.models.smoothness import Smoothness
from driftlab.simulation.model import build_model
from driftlab.study.design.families import family_drift

# With a constant σ, the mean increment estimates a drift of zero with risk σ²/T exactly.
MEAN = """
from types import SimpleNamespace

def fit(observations, rng):
    y = observations.values[:, 0]
    mean = (y[-1] - y[0]) / observations.dt / (len(y) - 1)
    return SimpleNamespace(drift=lambda x: mean + 0 * x)
"""


def test_the_slope_of_an_estimator_whose_rate_is_known(study):
    model = {"drift": "0", "start": 0, "domain": [-1e3, 1e3], "smoothness": {"beta": 2}}
    study.config |= {"replicates": 64, "models": {"flat": model}, "estimators": {}}
    study.config["noises"] = {"none": {"law": "none"}}
    study.config["schemes"] = {
        "ladder": {"T": [10, 100, 1000], "delta": "0.1*T**-0.25", "block": 1}
    }
    study.plugin(MEAN)
    study.run()
    row = study.table("rates").iloc[0]
    assert row["slope_low"] < -1 < row["slope_high"] < row["slope_low"] + 0.3
    assert (row["minimax"], row["bound"]) == pytest.approx((-0.8, -0.25), abs=1e-3)


@pytest.mark.parametrize(
    ("declared", "dimension", "exponent"),
    [
        ({"beta": 1}, 20, -2 / 3),
        ({"t": 2, "beta": 2}, 5, -2 / 3),
        ({"t": [1, 2], "beta": [1, 0.5]}, 5, -1 / 3),
        ({"besov": 1}, 2, -1 / 2),
    ],
)
def test_exponents_of_the_minimax_rate(declared, dimension, exponent):
    assert Smoothness(**declared).exponent(dimension) == pytest.approx(exponent)


@pytest.mark.parametrize("beta", [0.5, 1, 2])
def test_the_rough_family_is_as_smooth_as_it_says(beta):
    model = build_model(family_drift("rough", 1, beta, 1), "1")
    x, steps = np.linspace(-2, 2, 4001)[:, None], np.array([2.0**-4, 2.0**-8])
    differences = [
        np.diff([model.true_drift(x + k * h) for k in range(5)], 4, axis=0) for h in steps
    ]
    sizes = [np.sqrt(np.mean(difference**2)) for difference in differences]
    assert np.log2(sizes[0] / sizes[1]) / 4 == pytest.approx(beta, abs=0.05)


@pytest.mark.parametrize("family", ["additive", "single_index", "compositional"])
def test_only_the_active_inputs_act_on_the_first_component(family):
    model = build_model(family_drift(family, 6, 1, 3), "1")
    x = np.random.default_rng(0).normal(size=6)
    moved = model.true_drift(x + 0.1 * np.eye(6))[:, 0] != model.true_drift(x[None])[0, 0]
    assert moved.tolist() == [True] * 3 + [False] * 3

"""The numbers that each version of each built-in estimator gives.

After raising an estimator's version, record its numbers with `python tests/pinned.py NAME`.
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import driftlab
from driftlab.estimators.registry import built_in

FOLDER = Path(__file__).with_name("pinned_numbers")
DT = 0.02
POINTS = np.array([[-1.2, 0.3, 0.1], [-0.5, -0.6, 0.4], [0.2, 0.5, -0.3], [1.0, -0.1, -0.5]])


class Case(NamedTuple):
    dimension: int
    noise_sd: float
    settings: dict
    gaps: bool = False


# Few steps of training, because each one magnifies differences in rounding.
BRIEF = {"steps": 30, "members": 2}
USUAL_CASES = {
    "clean": Case(1, 0.0, {}),
    "noisy": Case(1, 0.3, {}),
    "gaps": Case(1, 0.1, {}, gaps=True),
    "plane": Case(2, 0.1, {}),
}
CASES = {
    "spline": USUAL_CASES | {"additive": Case(3, 0.0, {"basis": "additive"})},
    "network": {
        "clean": Case(3, 0.0, BRIEF),
        "noisy": Case(2, 0.3, BRIEF, gaps=True),
        "paper": Case(1, 0.1, BRIEF | {"setting": "paper"}),
    },
}


def series(case):
    """A double well that drives linear coordinates, by Euler's scheme.

    It uses neither driftlab's simulator nor NumPy's `Generator`, since their streams may change.
    """
    random = np.random.RandomState(20)
    kicks = np.sqrt(DT) * random.standard_normal((10_000, case.dimension))
    path = np.empty_like(kicks)
    x = np.ones(case.dimension)
    for k, kick in enumerate(kicks):
        drift = x[0] / 2 - x
        drift[0] = x[0] - x[0] ** 3
        path[k] = x = x + drift * DT + kick
    y = path + case.noise_sd * random.standard_normal(path.shape)
    if case.gaps:
        y[::41] = y[3000:3200] = np.nan
    return y


def numbers(method):
    """By case and quantity."""
    found = {}
    for name, case in CASES.get(method, USUAL_CASES).items():
        fit = driftlab.fit(series(case), DT, method=method, seed=0, **case.settings)
        x = POINTS[:, : case.dimension]
        found[f"{name} drift"] = fit.drift(x)
        if fit.gives("band"):
            lower, upper = fit.band(x)
            found[f"{name} band width"] = upper - lower
        if fit.gives("diffusion"):
            found[f"{name} diffusion"] = fit.diffusion(x)
        if fit.gives("noise_sd"):
            found[f"{name} noise_sd"] = fit.noise_sd
    return {key: np.ravel(values).round(8).tolist() for key, values in found.items()}


def file_of(method):
    return FOLDER / f"{method}-{built_in(method).version}.json"


def record(method):
    path = file_of(method)
    if path.exists():
        raise SystemExit(
            f"{path.name} is recorded already. If the numbers changed, raise `version`."
        )
    write(path, numbers(method))


def write(path, found):
    lines = [f" {json.dumps(key)}: {json.dumps(values)}" for key, values in found.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def check(path, found, tolerance, command):
    """Against the numbers recorded in `path`, whose name holds the version."""
    assert path.exists(), f"record this version's numbers: {command}"
    recorded = json.loads(path.read_text())
    advice = f"{path.name}: the numbers changed: raise its version, then run: {command}"
    assert list(found) == list(recorded), advice
    for key, values in recorded.items():
        np.testing.assert_allclose(
            found[key], values, rtol=0, atol=tolerance, err_msg=f"{key}: {advice}"
        )


if __name__ == "__main__":
    for name in sys.argv[1:]:
        record(name)

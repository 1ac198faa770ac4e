"""Seconds for every simulator, estimator and kind of data through each interface, at three sizes.

Python is one call in a warm process. The command is a whole process on a Parquet file. Snakemake
is a whole study of four replicates, with its report.

Usage: interfaces.py [--smallest] [NAME ...]
"""

import argparse
import shutil
import sys
import tempfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from timing import best_seconds, process_cost  # isort: skip

import numpy as np
import pandas as pd
import yaml

import driftlab
from driftlab.estimators.registry import METHODS

SIZES, DT = (10_000, 300_000, 3_000_000), 2e-3
SIMULATORS = {"euler": "x - x**3", "ornstein_uhlenbeck": "-x", "beskos_roberts": "-tanh(x)"}
DRIFTLAB = [sys.executable, "-m", "driftlab"]


@dataclass
class Feature:
    """A kind of data, or of fit, for the default method."""

    model: dict  # arguments of `simulate`, which are also the keys of a study's model
    settings: dict = field(default_factory=dict)  # of the fit
    round_to: float = 0
    track_length: int | None = None


FEATURE_SIZES, FEATURE_DT = (3_000, 30_000, 300_000), 0.02
FEATURES = {
    "order 2": Feature({"drift": "-x - v", "order": 2}, {"order": 2}),
    "period": Feature({"drift": "0.5 - sin(2*pi*x/4)", "period": 4}),
    "rounded": Feature({"drift": "x - x**3"}, round_to=0.25),
    "three coordinates": Feature({"drift": ["x2 - x1", "x3 - x2", "-x1 - x3"]}),
    "tracks": Feature({"drift": "x - x**3"}, track_length=30),
    "formula": Feature({"drift": "x - x**3"}, {"drift": "a*x - b*x**3"}),
}


def method_study(n, simulator, method):
    model = {"drift": SIMULATORS[simulator], "simulator": simulator}
    return model, {"law": "none"}, {"delta": DT, "N": n}, {"method": method}


def study_seconds(folder, model, noise, scheme, estimator):
    study = {
        "study": "timed",
        "replicates": 4,
        "models": {"m": {"domain": [-2, 2], **model}},
        "noises": {"n": noise},
        "schemes": {"s": {"block": 1, **scheme}},
        "estimators": {"e": estimator},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    shutil.rmtree(folder / "results", ignore_errors=True)
    return process_cost([*DRIFTLAB, "run", "study.yaml"], cwd=folder)[0]


def simulator_seconds(folder, n, name):
    call = partial(driftlab.simulate, SIMULATORS[name], dt=DT, n=n, simulator=name)
    options = ["--drift", SIMULATORS[name], "--simulator", name, "--dt", str(DT), "-n", str(n)]
    command = [*DRIFTLAB, "simulate", *options, "-o", folder / "x.parquet"]
    study = study_seconds(folder, *method_study(n, name, "spline"))
    return best_seconds(call, 2), process_cost(command)[0], study


def estimator_seconds(folder, n, name):
    y = driftlab.simulate(SIMULATORS["euler"], dt=DT, n=n, seed=0)
    pd.DataFrame({"x": y}).to_parquet(folder / "x.parquet")
    command = [*DRIFTLAB, "fit", folder / "x.parquet", "--dt", str(DT), "--method", name]
    call = partial(driftlab.fit, y, DT, method=name)
    python, whole = best_seconds(call, 1), process_cost(command)[0]
    return python, whole, study_seconds(folder, *method_study(n, "euler", name))


def feature_seconds(folder, n, name):
    feature = FEATURES[name]
    length, period = feature.track_length or n, feature.model.get("period")
    tracks = n // length
    y = driftlab.simulate(**feature.model, dt=FEATURE_DT, n=length, paths=tracks, seed=0)
    y = y.reshape(tracks, length, -1)
    if feature.round_to:
        y = feature.round_to * np.round(y / feature.round_to)
    call = partial(driftlab.fit, list(y), FEATURE_DT, period=period, **feature.settings)

    table = pd.DataFrame(y.reshape(n, -1)).add_prefix("x")
    options = {"dt": FEATURE_DT, "period": period, **feature.settings}
    command = [*DRIFTLAB, "fit", folder / "x.parquet", *(f"--column={x}" for x in table)]
    command += [f"--{option}={value}" for option, value in options.items() if value]
    if tracks > 1:
        table["track"] = np.arange(n) // length
        command.append("--track=track")
    table.to_parquet(folder / "x.parquet")

    python, whole = best_seconds(call, 1), process_cost(command)[0]
    model = feature.model | ({"domain": [0, period]} if period else {})
    noise = {"law": "none"} | ({"round_to": feature.round_to} if feature.round_to else {})
    scheme = {"delta": FEATURE_DT, "N": length, "tracks": tracks}
    estimator = {"method": "likelihood", **feature.settings}
    return python, whole, study_seconds(folder, model, noise, scheme, estimator)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help="Only these rows.")
parser.add_argument("--smallest", action="store_true", help="Only the first size.")
chosen = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    for names, measure, every_size in (
        (SIMULATORS, simulator_seconds, SIZES),
        (METHODS, estimator_seconds, SIZES),
        (FEATURES, feature_seconds, FEATURE_SIZES),
    ):
        sizes = every_size[:1] if chosen.smallest else every_size
        print(f"| n = {', '.join(f'{n:.0e}' for n in sizes)} | Python | Command | Snakemake |")
        for name in names:
            if chosen.names and name not in chosen.names:
                continue
            columns = zip(*(measure(Path(folder), n, name) for n in sizes))
            cells = (", ".join(f"{float(f'{s:.2g}'):g}" for s in column) for column in columns)
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)

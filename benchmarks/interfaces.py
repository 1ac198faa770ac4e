"""Seconds for every simulator and estimator through each interface, at three sizes.

Python is one call in a warm process. The command is a whole process on a Parquet file. Snakemake
is a whole study of four replicates, with its report.
"""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import best_seconds, process_cost  # isort: skip

import pandas as pd
import yaml

import driftlab
from driftlab.estimators.registry import METHODS

SIZES, DT = (10_000, 300_000, 3_000_000), 2e-3
SIMULATORS = {"euler": "x - x**3", "ornstein_uhlenbeck": "-x", "beskos_roberts": "-tanh(x)"}
DRIFTLAB = [sys.executable, "-m", "driftlab"]


def study_seconds(folder, n, simulator, method):
    study = {
        "study": "timed",
        "replicates": 4,
        "models": {
            "m": {"drift": SIMULATORS[simulator], "simulator": simulator, "domain": [-2, 2]}
        },
        "noises": {"none": {"law": "none"}},
        "schemes": {"s": {"delta": DT, "N": n, "block": 1}},
        "estimators": {"e": {"method": method}},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    shutil.rmtree(folder / "results", ignore_errors=True)
    return process_cost([*DRIFTLAB, "run", "study.yaml"], cwd=folder)[0]


def simulator_seconds(folder, n, name):
    call = partial(driftlab.simulate, SIMULATORS[name], dt=DT, n=n, simulator=name)
    options = ["--drift", SIMULATORS[name], "--simulator", name, "--dt", str(DT), "-n", str(n)]
    command = [*DRIFTLAB, "simulate", *options, "-o", folder / "x.parquet"]
    return best_seconds(call, 2), process_cost(command)[0], study_seconds(folder, n, name, "spline")


def estimator_seconds(folder, n, name):
    y = driftlab.simulate(SIMULATORS["euler"], dt=DT, n=n, seed=0)
    pd.DataFrame({"x": y}).to_parquet(folder / "x.parquet")
    command = [*DRIFTLAB, "fit", folder / "x.parquet", "--dt", str(DT), "--method", name]
    call = partial(driftlab.fit, y, DT, method=name)
    return best_seconds(call, 1), process_cost(command)[0], study_seconds(folder, n, "euler", name)


print(f"| n = {', '.join(f'{n:.0e}' for n in SIZES)} | Python | Command | Snakemake |")
with tempfile.TemporaryDirectory() as folder:
    for names, measure in ((SIMULATORS, simulator_seconds), (METHODS, estimator_seconds)):
        for name in names:
            columns = zip(*(measure(Path(folder), n, name) for n in SIZES))
            cells = (", ".join(f"{float(f'{s:.2g}'):g}" for s in column) for column in columns)
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)

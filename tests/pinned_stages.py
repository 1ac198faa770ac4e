"""The numbers that each version of each stage of a study gives.

After raising a stage's version, record the new numbers with `python tests/pinned_stages.py`.
"""

import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pinned
from studies import Study

from driftlab.study.records.keys import STAGE_VERSIONS

COMMAND = "python tests/pinned_stages.py"

# It offers all that is scored, and tells what it was given. No built-in's numbers enter.
PROBE = """
from types import SimpleNamespace
import numpy as np

def fit(observations, rng, scale):
    slope = -scale * (1 + rng.random())
    return SimpleNamespace(
        drift=lambda x: slope * x,
        band=lambda x, level: (slope * x - level, slope * x + level),
        candidates=lambda x: np.array([slope * x, -x]),
        diffusion=lambda x: np.tile(scale * np.eye(x.shape[1]), (len(x), 1, 1)),
        info={"mean": observations.values.mean(), "values": len(observations.values)},
    )
"""
CONFIG = {
    "replicates": 3,
    "models": {
        "well": {"drift": "2*x - x**3", "domain": [-2, 2], "smoothness": {"beta": 2}},
        "euler": {"drift": "2*x - x**3", "domain": [-2, 2], "substeps": 2},
        "plane": {
            "drift": ["-x1 + x2", "-x2"],
            "simulator": "ornstein_uhlenbeck",
            "domain": [-2, 2],
        },
        "exact": {"drift": "-x/sqrt(1 + x**2)", "simulator": "beskos_roberts", "domain": [-2, 2]},
    },
    "noises": {
        "none": {"law": "none"},
        "gaussian": {"law": "gaussian", "sd": 0.3},
        "uniform": {"law": "uniform", "sd": 0.3},
        "laplace": {"law": "laplace", "sd": 0.3},
        "student": {"law": "student", "sd": 0.3, "df": 5},
    },
    "schemes": {
        "ladder": {"delta": 0.05, "N": [200, 800], "block": "auto"},
        "averaged": {"delta": 1e-3, "N": 70_000, "block": 20},
    },
    "estimators": {},
    "losses": {"sup": "sup", "l1": "l1", "sigma": "diffusion"},
    "grid": [
        {"models": ["well"], "noises": ["gaussian"], "schemes": ["ladder"]},
        {"models": ["euler"], "schemes": ["averaged"], "estimators": ["stored"]},
        {"models": ["plane", "exact"], "noises": ["none"], "schemes": ["ladder"]},
    ],
}


def numbers(study):
    """By stage and quantity."""
    study.config |= CONFIG | {"estimators": {}}
    study.plugin(PROBE, "stored", scale=1)
    study.plugin(PROBE, "raw", scale=4, input="raw")
    study.run()
    study.report()
    root = study.root
    summaries = ("summary", "comparisons", "rates", "pointwise")
    shown = sorted(set(root.glob("tables/*.csv")) - {root / "tables/run_times.csv"})
    return {
        "simulate": _series(root, "paths") | _series(root, "test_paths"),
        "observe": _series(root, "observations"),
        "fit": _columns({"replicates": study.table("replicates")}),
        "summarise": _columns({name: study.table(name) for name in summaries}),
        "report": _columns({path.stem: pd.read_csv(path) for path in shown}),
    }


def _series(root, folder):
    found = {}
    for path in sorted(root.glob(f"work/{folder}/*")):
        values = pd.read_parquet(path).to_numpy()
        label = path.stem.rpartition("-")[0]
        found[f"{folder} {label}"] = _outline(values)
    return found


def _columns(tables):
    return {
        f"{name} {column}": _outline(values.dropna().to_numpy(float))
        for name, table in tables.items()
        for column, values in table.select_dtypes("number").items()
        if not column.startswith("seconds") and values.notna().any()
    }


def _outline(values):
    """A few numbers that any change would move. The arcsinh keeps large ones of order 1."""
    flat = np.arcsinh(np.ravel(values))
    return np.round([flat[0], flat[-1], flat.mean(), flat.std()], 8).tolist()


def file_of(stage):
    """Like its key, a stage's numbers depend on the versions of the stages before it."""
    stages = list(STAGE_VERSIONS)
    versions = [str(STAGE_VERSIONS[name]) for name in stages[: stages.index(stage) + 1]]
    return pinned.FOLDER / f"stage-{stage}-{'.'.join(versions)}.json"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for stage, found in numbers(Study(Path(folder))).items():
            if not file_of(stage).exists():
                pinned.write(file_of(stage), found)

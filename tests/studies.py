"""A tiny study in a folder of its own, run through Snakemake or job by job."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd
import yaml

from driftlab.study.design.plan import load_plan
from driftlab.study.folder import layout, notes
from driftlab.study.records.manifest import Manifest
from driftlab.study.summary import tables as summary

ROOT = Path(__file__).parents[1]


class Study:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "results/tiny"
        self.config = {
            "study": "tiny",
            "seed": 3,
            "replicates": 4,
            "models": {"well": {"drift": "2*x - x**3", "domain": [-2, 2]}},
            "noises": {"gauss": {"law": "gaussian", "sd": 0.3}},
            "schemes": {"short": {"delta": 0.01, "N": 4000, "block": 4}},
            "estimators": {"spline": {"method": "spline", "max_level": 2}},
        }

    def write(self):
        path = self.folder / "study.yaml"
        path.write_text(yaml.safe_dump(self.config, sort_keys=False))
        return path

    def plan(self):
        return load_plan([self.write()])

    def command(self, *arguments):
        snakemake = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "2"]
        return [*snakemake, "--configfile", self.write(), *arguments]

    def snakemake(self, *arguments, succeeds=True):
        done = subprocess.run(self.command(*arguments), capture_output=True, text=True)
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout + done.stderr

    def run(self):
        """Run the missing jobs in this process, which is much quicker. Returns their stages."""
        plan = self.plan()
        plan.write_specs()
        missing = [spec for spec in plan.specs.values() if not Path(plan.output(spec)).exists()]
        for spec in missing:
            stage = import_module(f"driftlab.study.stages.{spec.stage}")
            stage.run(plan.root, notes.spec(plan.root, spec.name))
        name = layout.spec(layout.manifest_name(plan.key))
        notes.write(plan.root, name, plan.manifest)
        self.manifest = plan.root / name
        summary.run(*notes.read_job(self.manifest, Manifest))
        return [spec.stage for spec in missing]

    def report(self):
        import_module("driftlab.study.report.page").run(*notes.read_job(self.manifest, Manifest))

    def table(self, name="summary"):
        return pd.read_parquet(self.root / f"{name}.parquet")

    def plugin(self, source, name="mine", **entry):
        (self.folder / f"{name}.py").write_text(source)
        self.config["estimators"][name] = {"function": f"{name}.py:fit", **entry}


LINE = """
from types import SimpleNamespace

def fit(observations, rng, slope=-1.0):
    return SimpleNamespace(drift=lambda x: slope * x)
"""

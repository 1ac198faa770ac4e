"""A dry run of 2,000 cells against a trivial Snakefile with as many jobs."""

import sys
import tempfile
from pathlib import Path

import yaml
from timing import least_process_cost

from driftlab.study.design.plan import load_plan

ROOT = Path(__file__).parents[1]
TRIVIAL = """
rule all:
    input: expand("out/{{i}}", i=range({jobs}))
rule make:
    output: "out/{{i}}"
    shell: "touch {{output}}"
"""
study = {
    "study": "large",
    "replicates": 50,
    "models": {f"m{k}": {"drift": f"{k}*x/5 - x**3", "domain": [-2, 2]} for k in range(10)},
    "noises": {f"n{k}": {"law": "gaussian", "sd": k / 5} for k in range(1, 6)},
    "schemes": {f"s{k}": {"delta": 0.01, "N": 5000 * k, "block": 10} for k in range(1, 11)},
    "estimators": {"spline": {"method": "spline", "sweep": {"kappa": [2, 3, 4]}}},
}
study["estimators"]["likelihood"] = {"method": "likelihood"}

with tempfile.TemporaryDirectory() as folder:
    (config := Path(folder, "study.yaml")).write_text(yaml.safe_dump(study))
    plan = load_plan([config])
    Path(folder, "Snakefile").write_text(TRIVIAL.format(jobs=len(plan.specs) + 2))
    dry = [sys.executable, "-m", "snakemake", "--dry-run", "--cores", "2"]
    ours, _ = least_process_cost(
        [*dry, "-s", ROOT / "Snakefile", "--configfile", config], cwd=folder
    )
    peer, _ = least_process_cost(dry, cwd=folder)
print(f"{len(plan.cells)} cells, {len(plan.specs)} jobs: {ours:.1f} CPU-s, trivial {peer:.1f}")
print(f"ratio {ours / peer:.2f}")

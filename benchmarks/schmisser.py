"""CPU time of the Schmisser study, with a cold kernel cache, against the NumPy/SciPy script.

Snakemake waits for its warm process, and that for each job, so their time is all counted.
"""

import os
import sys
import tempfile
from pathlib import Path

from timing import process_cost

ROOT = Path(__file__).parents[1]

with tempfile.TemporaryDirectory() as folder:
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "2"]
    command += ["--configfile", ROOT / "config/schmisser.yaml"]
    ours, memory = process_cost(command, cwd=folder, env=os.environ | {"DRIFTLAB_CACHE": folder})
    disk = sum(file.stat().st_size for file in Path(folder).rglob("*")) / 1e9
print(f"driftlab: {ours:.0f} CPU-s, {memory:.0f} MB in the largest job, {disk:.1f} GB of disk")
peer, _ = process_cost([sys.executable, ROOT / "benchmarks/schmisser_peer.py"])
print(f"NumPy/SciPy: {peer:.0f} CPU-s, {peer / ours:.1f} times as much")

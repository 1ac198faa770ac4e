"""`driftlab fit` against pandas.read_csv, as whole processes, and its growth with the rows."""

import sys
import tempfile
from pathlib import Path

from timing import least_process_cost, process_cost

DRIFTLAB = [sys.executable, "-m", "driftlab"]

print(f"--help: {least_process_cost([*DRIFTLAB, '--help'])[0]:.2f} CPU-s")
with tempfile.TemporaryDirectory() as folder:
    for rows in ("1e5", "1e6", "1e7"):
        file = Path(folder, "series.csv")
        model = ["--drift", "2*x - x**3", "--noise-sd", "0.1", "--dt", "1e-3", "--seed", "0"]
        process_cost([*DRIFTLAB, "simulate", *model, "-n", rows, "-o", file])
        ours, memory = least_process_cost([*DRIFTLAB, "fit", file])
        reading = "import sys, pandas; pandas.read_csv(sys.argv[1])"
        peer, _ = least_process_cost([sys.executable, "-c", reading, file])
        print(f"{rows} rows: {ours:.2f} CPU-s, {memory:.0f} MB; {ours / peer:.1f} times read_csv's")

"""An estimator whose first job on a cluster is killed, as if for lack of memory."""

import os
import signal
from pathlib import Path
from types import SimpleNamespace


def fit(observations, rng):
    if "SLURM_JOB_ID" in os.environ and not Path("killed").exists():
        Path("killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return SimpleNamespace(drift=lambda x: -x)

"""Kill a study at random moments, and check that the same command resumes to the same numbers.

Usage: interruptions.py [TRIALS]. The signal goes to Snakemake alone, which leaves its jobs as
orphans, or to the jobs too.
"""

import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMMAND = [sys.executable, "-m", "snakemake", "-s", HERE.parents[1] / "Snakefile", "--cores", "2"]
COMMAND += ["--configfile", HERE / "study.yaml"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
WAYS = itertools.product([os.kill, os.killpg], [signal.SIGKILL, signal.SIGTERM])

with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    began = time.monotonic()
    subprocess.run([*COMMAND, "--config", "results_dir=unbroken"], check=True, **QUIET)
    length = time.monotonic() - began
    for send, number in itertools.islice(itertools.cycle(WAYS), int((sys.argv[1:] or [10])[0])):
        shutil.rmtree("results", ignore_errors=True)
        process = subprocess.Popen(COMMAND, start_new_session=True, **QUIET)
        time.sleep(moment := random.uniform(0.05, 0.9) * length)
        if alive := process.poll() is None:
            send(process.pid, number)
        process.wait()
        subprocess.run(COMMAND, check=True, **QUIET)
        assert Path("results/system/report.html").exists()
        event = f"{send.__name__} {number.name}" if alive else "finished before the signal"
        print(f"{event} at {moment:.1f} s:", end=" ", flush=True)
        compare = [sys.executable, HERE / "compare.py", "results/system", "unbroken/system"]
        subprocess.run(compare, check=True)

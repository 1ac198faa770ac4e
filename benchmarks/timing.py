"""Timing helpers. Import this first: it pins the process to one core and one thread."""

import os
import subprocess
import time

ALL_CORES = os.sched_getaffinity(0)
os.sched_setaffinity(0, {max(ALL_CORES)})
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")


def best_seconds(work, repeats=5):
    """The least wall time of several calls, after one that warms up."""
    work()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def process_cost(command, **options):
    """CPU seconds and peak megabytes of a command and its children, on all cores."""
    process = subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, ALL_CORES),
        **options,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def least_process_cost(command, repeats=3, **options):
    return min(process_cost(command, **options) for _ in range(repeats))

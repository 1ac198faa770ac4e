"""Jobs that are forked from the warm process behave as processes of their own."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile

import psutil
import pytest
from studies import ROOT

from driftlab.study.running import warm

STATE = """
import json, os, sys
import numpy as np
print(json.dumps({
    "warm": "numba" in sys.modules, "marked": hasattr(np, "mark"), "draw": np.random.random(),
    "given": [__name__, sys.argv[1], os.getcwd(), os.environ["GIVEN"]],
}))
np.mark = True
"""
HANGING = """
import os, signal, subprocess, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print(os.getpid(), subprocess.Popen(["sleep", "100"]).pid, flush=True)
time.sleep(100)
"""


@pytest.fixture(scope="module")
def address():
    with tempfile.TemporaryDirectory() as folder:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address := f"{folder}/jobs")
            listener.listen()
            command = [sys.executable, ROOT / "scripts/warm.py", str(listener.fileno())]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
        yield address
        process.communicate(timeout=60)
        assert process.returncode == 0


def launch(folder, address, source, threads="1"):
    (folder / "job.py").write_text(source)
    return subprocess.Popen(
        [sys.executable, "-I", "-S", ROOT / "scripts/launch.py", "job.py", "a b"],
        cwd=folder,
        env=os.environ | {warm.ADDRESS: address, "OMP_NUM_THREADS": threads, "GIVEN": "é"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def state(*arguments, **options):
    return json.loads(launch(*arguments, STATE, **options).communicate()[0])


def test_a_job_has_its_own_surroundings_and_nothing_of_the_last_job(tmp_path, address):
    first, second = state(tmp_path, address), state(tmp_path, address)
    assert second["warm"]
    assert second["given"] == ["__main__", "a b", str(tmp_path), "é"]
    assert not second["marked"]
    assert first["draw"] != second["draw"]


def test_a_job_starts_afresh_with_more_threads_or_no_warm_process(tmp_path, address):
    assert not state(tmp_path, address, threads="2")["warm"]
    assert not state(tmp_path, str(tmp_path / "gone"))["warm"]


@pytest.mark.parametrize(
    ("source", "status", "message"),
    [
        ("raise SystemExit(3)", 3, ""),
        ("1 / 0", 1, "ZeroDivisionError"),
        ("import os; os.kill(os.getpid(), 15)", 128 + 15, ""),
        ("import atexit, os; atexit.register(os.write, 2, b'tidied')", 0, "tidied"),
    ],
)
def test_the_command_ends_as_its_job_does(tmp_path, address, source, status, message):
    command = launch(tmp_path, address, source)
    assert message in command.communicate()[1]
    assert command.returncode == status


def test_killing_the_command_kills_the_job_and_what_it_started(tmp_path, address):
    with launch(tmp_path, address, HANGING) as command:
        processes = [psutil.Process(int(pid)) for pid in command.stdout.readline().split()]
        assert len(processes) == 2
        command.send_signal(signal.SIGKILL)
        command.communicate(timeout=60)  # which waits for all that hold its output
    assert not psutil.wait_procs(processes[:1], timeout=60)[1]

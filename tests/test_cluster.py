"""The Slurm profile, against stand-ins for a cluster that has no `sacct` and starts no job."""

import json
import os
import re
import shutil
import subprocess
import sys
import time

import pytest
from studies import LINE, ROOT

pytest.importorskip("snakemake_executor_plugin_slurm")

SBATCH = f"""#!{sys.executable}
import json, os, sys
with open("queue", "a") as queue:
    print(json.dumps(sys.argv[1:]), file=queue)
print(os.getpid())
"""
COMMANDS = {
    "sbatch": SBATCH,
    "sinfo": "#!/bin/sh\necho 'main*'\n",
    "srun": '#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\nexec "$@"\n',
    "scancel": '#!/bin/sh\necho "$@" >>cancelled\n',
    **dict.fromkeys(["squeue", "scontrol"], "#!/bin/sh\n"),
}


@pytest.fixture(autouse=True)
def slurm(tmp_path, monkeypatch):
    if shutil.which("sacct"):
        pytest.skip("a real Slurm is installed")
    (folder := tmp_path / "bin").mkdir()
    for name, script in COMMANDS.items():
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def queue_and_kill(study, count, *arguments):
    """The arguments of sbatch for the first jobs of a run, which is then killed."""
    (queue := study.folder / "queue").write_text("")
    command = study.command("--profile", ROOT / "profiles/slurm", *arguments)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
        try:
            deadline = time.monotonic() + 120
            while queue.read_text().count("\n") < count:
                assert run.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            run.kill()
    return [" ".join(json.loads(line)) for line in queue.read_text().splitlines()]


def start(job):
    command = job.partition("--wrap=")[2]
    node = os.environ | {"SLURM_JOB_ID": "1"}
    done = subprocess.run(command, shell=True, env=node, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_jobs_get_their_resources_and_a_late_one_leaves_finished_work(study):
    study.plugin(LINE, resources={"runtime": 240, "slurm_partition": "long"})
    study.run()
    shutil.rmtree(study.root / "work/fits")
    jobs = queue_and_kill(study, 2, "--default-resources", "slurm_partition=short")
    spline, mine = sorted(jobs, key=lambda job: ".mine." in job)
    assert re.search(r"-p long .*-t 240 ", mine)
    assert "-p short " in spline
    assert "-t 240 " not in spline

    study.run()
    (fit,) = study.root.glob("work/fits/*.mine.*")
    finished = fit.read_bytes(), fit.stat().st_ino
    start(mine)
    assert (fit.read_bytes(), fit.stat().st_ino) == finished

    (forced,) = queue_and_kill(study, 1, "--forcerun", "fit", "--config", "only={estimator: mine}")
    start(forced)
    assert fit.stat().st_ino != finished[1]


def test_a_signal_cancels_the_queue_without_waiting_for_the_next_look_at_it(study):
    wait = ["--slurm-init-seconds-before-status-checks", "600", "--slurm-no-account"]
    command = study.command("--profile", ROOT / "profiles/slurm", *wait)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert any("has been submitted" in line for line in run.stderr)
            time.sleep(1)  # it is announced just before it is put on record
            run.terminate()
            assert run.wait(timeout=30) != 0
        finally:
            run.kill()
    assert (study.folder / "cancelled").read_text().split()[0].isdigit()

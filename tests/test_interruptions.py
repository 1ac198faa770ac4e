"""Studies that are killed, edited or starved while they run."""

import os
import resource
import signal
import subprocess
import time

import pandas as pd
import psutil
import pytest
from commands import driftlab_command
from studies import LINE

WAITING = LINE.replace(
    "    return",
    """    import os, signal, time
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    open("begun", "w").close()
    while os.path.exists("hold"):
        time.sleep(0.05)
    return""",
)


@pytest.fixture
def held(study):
    """A live run whose plug-in waits until the file `hold` goes."""
    study.plugin(WAITING)
    (hold := study.folder / "hold").touch()
    process = subprocess.Popen(study.command(), stderr=subprocess.DEVNULL, start_new_session=True)
    deadline = time.monotonic() + 120
    while not (study.folder / "begun").exists():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.05)
    yield process
    hold.unlink(missing_ok=True)
    process.wait()


def unbroken_risks(study):
    study.root = study.folder / "elsewhere/tiny"
    study.config["results_dir"] = "elsewhere"
    study.run()
    return study.table("replicates")["risk"]


@pytest.mark.parametrize("orphans", [False, True])
def test_a_killed_run_resumes(study, held, orphans):
    assert "another run is using" in study.snakemake(succeeds=False)
    (os.kill if orphans else os.killpg)(held.pid, signal.SIGKILL)
    held.wait()
    (study.folder / "hold").unlink()
    (own := study.folder / "profiles/default").mkdir(parents=True)
    (own / "config.yaml").write_text("printshellcmds: true\n")
    output = study.snakemake()
    assert "rule simulate" not in output
    assert "scripts/report.py" in output  # the user's own profile is heeded
    assert study.table("replicates")["risk"].equals(unbroken_risks(study))


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)]
)
def test_a_signal_stops_a_run_whose_plugin_hangs(study, held, send, number):
    jobs = psutil.Process(held.pid).children(recursive=True)
    send(held.pid, number)
    assert held.wait(timeout=60) != 0
    assert jobs
    assert not psutil.wait_procs(jobs, timeout=10)[1]
    assert not list(study.root.glob("work/fits/*mine*"))
    assert "failed" not in driftlab_command("status", study.write())


def test_editing_the_config_during_a_run_poisons_nothing(study, held):
    study.config["estimators"]["mine"]["slope"] = -5
    study.write()
    (study.folder / "hold").unlink()
    assert held.wait() == 0
    del study.config["estimators"]["mine"]["slope"]
    assert study.table("replicates")["risk"].equals(unbroken_risks(study))


def test_a_killed_job_stops_no_other_cell(study):
    study.plugin(
        LINE.replace("    return", "    import os\n    os.kill(os.getpid(), 9)\n    return")
    )
    assert "Report of the finished cells" in study.snakemake(succeeds=False)
    assert study.table()["failed"].tolist() == [0, 4]
    assert "1 done, 1 failed" in driftlab_command("status", study.write())


def test_writes_that_fail_leave_nothing_that_passes_for_a_result(study):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    assert subprocess.run(study.command(), capture_output=True, preexec_fn=limit).returncode
    assert not list(study.root.glob("work/paths/*"))
    assert pd.read_csv(study.root / "summary.csv")["failed"].tolist() == [4]
    study.snakemake()
    assert study.table("replicates")["risk"].equals(unbroken_risks(study))

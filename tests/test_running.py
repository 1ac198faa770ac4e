"""What `driftlab run` prints, the folder of `driftlab init`, and the provenance of results."""

import subprocess
import sys
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from commands import driftlab_command
from snakemake.scheduling.job_scheduler import JobScheduler
from studies import LINE

from driftlab.cli.studies import init
from driftlab.study.design.plan import load_plan
from driftlab.study.running import engine
from driftlab.study.running.progress import TimeToCome


def output_of(*command, succeeds=True):
    done = subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stderr + done.stdout


def test_a_run_is_brief_and_records_where_its_results_came_from(study):
    study.config["estimators"] = {}
    study.plugin("import helper\n" + LINE)
    (study.folder / "helper.py").write_text("# mine\n")
    printed = output_of("driftlab", "run", study.write(), "--config", "replicates=2")
    assert len(printed.splitlines()) < 30
    assert "0 of 5 jobs, about" in printed
    assert "rule " not in printed
    assert printed.splitlines()[-1] == f"Report: {study.root / 'report.html'}"

    kept = study.root / "provenance"
    for name in ("mine.py", "helper.py"):
        assert (kept / "plugins" / name).read_bytes() == (study.folder / name).read_bytes()
    run = yaml.safe_load((kept / "run.yaml").read_text())
    assert run["key"] == load_plan([kept / "config.yaml"]).key
    assert run["software"]["numpy"] == np.__version__
    assert (datetime.now(UTC) - datetime.fromisoformat(run["date"])).total_seconds() < 600

    again = output_of("driftlab", "run", study.write(), "--verbose", "--config", "replicates=2")
    assert "Nothing to be done" in again
    assert yaml.safe_load((kept / "run.yaml").read_text()) == run


def test_a_brief_run_still_shows_a_job_that_fails(study):
    study.config["estimators"] = {}
    study.plugin(LINE.replace("    return", "    import os; os.kill(os.getpid(), 9)\n    return"))
    assert "Error in rule fit" in driftlab_command("run", study.write(), succeeds=False)


def test_plain_snakemake_works_in_a_new_folder_and_finds_no_lint(study):
    init(study.folder)
    study.write().rename(study.folder / "config/config.yaml")
    assert "good condition" in output_of("snakemake", "--lint")
    assert not study.root.exists()
    assert "rule fit" in output_of("snakemake", "--cores", "2")
    assert study.table()["failed"].tolist() == [0]


def test_the_time_to_come_follows_the_pace_of_the_run():
    to_come = TimeToCome(dict.fromkeys(range(100), 2.0), at_once=4)
    assert to_come.seconds(elapsed=0) == pytest.approx(50)
    for job in range(80):
        to_come.finish(job)
    assert to_come.seconds(elapsed=400) == pytest.approx(100, rel=0.15)  # ten times slower


def test_the_scheduler_has_one_timer_however_many_jobs_finish(monkeypatch):
    timers, clock = [], [0.0]
    scheduler = SimpleNamespace(_schedule_reevalutation=timers.append)
    assert hasattr(JobScheduler, "_schedule_reevalutation")
    monkeypatch.setattr(engine, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    engine.wake_once_at_a_time(SimpleNamespace(scheduler=scheduler))
    for clock[0] in np.arange(0, 3, 1 / 16):
        scheduler._schedule_reevalutation(1)
    assert timers == [1, 1, 1]

"""Looking after a study: status, rerun, replicate, clean and init."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from commands import driftlab_command
from studies import LINE

from driftlab.cli.studies import status
from driftlab.study.folder import layout, notes
from driftlab.study.folder.seals import Seals
from driftlab.study.running import costs
from driftlab.study.running.upkeep import cell_statuses
from driftlab.study.stages.series import read_series


def states(study):
    plan = study.plan()
    return {s.cell.variant.label: s.state for s in cell_statuses(plan, plan.choose({}), ())}


def stamps(study):
    return {path: path.stat().st_mtime_ns for path in study.root.glob("work/*/*.*")}


def test_status_tells_the_four_states_apart(study):
    study.plugin(LINE, "edited")
    study.plugin(LINE.replace("slope * x", "1 / 0"), "broken")
    study.run()
    study.config["estimators"]["edited"]["slope"] = -3
    study.config["estimators"]["new"] = {"method": "kernel"}
    assert states(study) == {
        "spline": "done",
        "edited": "stale",
        "broken": "failed",
        "new": "missing",
    }
    text = driftlab_command("status", study.write())
    assert "4 cells: 1 done, 1 stale, 1 failed, 1 missing" in text
    assert "To come: roughly" in text


@pytest.mark.parametrize("sealed", [False, True])
def test_status_does_not_count_a_damaged_fit_as_done(study, capsys, sealed):
    study.run()
    (fit,) = study.root.glob("work/fits/*")
    text = fit.read_text()
    if sealed:  # only the checksum shows a changed number
        Seals(study.root).seal([f"work/fits/{fit.name}"])
        fit.write_text(text.replace('"risk": ', '"risk": 1'))
    else:
        fit.write_text(text[:100])
    status(study.write())
    printed = capsys.readouterr().out
    assert "1 cell: 1 missing" in printed
    assert "0/4" in printed
    assert "To come: roughly" in printed


@pytest.mark.parametrize("each", [0.02, 50])
def test_status_forecasts_from_the_timings_of_superseded_fits(study, each):
    study.config |= {"replicates": 64, "estimators": {}}
    study.config["schemes"]["short"]["N"] = [500, 5000]
    study.plugin(LINE)
    study.run()
    # A fit whose time grows with N, unlike the model's, after 3 s of imports.
    took = [3 + 64 * each, 3 + 640 * each]
    plan = study.plan()
    for (spec,), seconds in zip(plan.fits, took):
        results = notes.fit_results(plan.root, spec.name)
        timed = replace(results, job_seconds=seconds, setup_seconds=3)
        notes.write(plan.root, layout.output("fit", spec.name), timed)
    study.plugin(LINE + "EDITED = True")
    study.config["noises"]["new"] = {"law": "none"}
    plan = study.plan()
    short, long, *new = (cell.seconds for cell in cell_statuses(plan, plan.choose({}), ()))
    assert [short, long] == pytest.approx(took, abs=1)
    assert sum(new) == pytest.approx(sum(took), abs=2)


def test_rerun_fits_only_the_chosen_cells(study):
    study.plugin(LINE, sweep={"slope": [-1, -2]})
    study.run()
    # As after a copy of the folder, the observations look older than their paths.
    os.utime(next(study.root.glob("work/observations/*")), (1, 1))
    before, risks = stamps(study), study.table()["risk"]
    study.config["estimators"]["new"] = {"method": "kernel"}
    driftlab_command("rerun", study.write(), "--model", "well", "--estimator", "mine")
    changed = [path.name for path, time in before.items() if path.stat().st_mtime_ns != time]
    assert [".mine_slope" in name for name in changed] == [True, True]
    assert study.table()["risk"][:3].equals(risks)
    assert states(study)["new"] == "missing"
    assert "did you mean 'well'" in driftlab_command(
        "rerun", "study.yaml", "--model", "wel", succeeds=False
    )


def test_forcing_remakes_deleted_inputs_and_reaches_every_rule(study):
    study.run()
    risks = study.table()["risk"]
    assert "rule fit" in study.snakemake("--dry-run", "--forceall")
    for folder in ("paths", "observations", "test_paths"):
        shutil.rmtree(study.root / "work" / folder)
    driftlab_command("rerun", study.write(), "--estimator", "spline")
    assert study.table()["risk"].equals(risks)


def test_a_replicate_is_regenerated_point_by_point(study):
    study.run()
    driftlab_command("replicate", study.write(), 2, "-o", "raw.parquet")
    raw = pd.read_parquet("raw.parquet")
    for column, folder in (("x", "paths"), ("y", "observations")):
        (file,) = study.root.glob(f"work/{folder}/*")
        np.testing.assert_allclose(raw[column], read_series(file, 1)[2, : len(raw), 0], atol=1e-12)


def test_clean_removes_superseded_files_and_only_those(study):
    study.run()
    old = set(stamps(study))
    study.config["seed"] += 1
    assert "Removed 0 files" in driftlab_command("clean", study.write())  # the summary shows them
    study.run()
    (study.root / "work/fits/notes.json").write_text("mine")
    (leftover := study.root / "work/fits/.a.json.0123456789ab.partial").write_text("{")
    everything = set(stamps(study))
    driftlab_command("clean", "study.yaml", "--dry-run")
    assert set(stamps(study)) == everything
    driftlab_command("clean", "study.yaml")
    assert set(stamps(study)) == everything - old - {leftover}
    assert study.run() == []


def test_init_never_overwrites(tmp_path):
    driftlab_command("init", tmp_path)
    assert "missing" in driftlab_command("status", tmp_path / "config/rates.yaml")
    (tmp_path / "config/config.yaml").write_text("mine")
    assert "exists already" in driftlab_command("init", tmp_path, succeeds=False)
    assert (tmp_path / "config/config.yaml").read_text() == "mine"


@pytest.mark.parametrize("resource", [costs.megabytes, costs.minutes])
def test_resources_grow_with_the_job_and_the_attempt(study, resource):
    study.config["schemes"]["long"] = {"delta": 0.01, "N": 10**8, "block": 1}
    study.config["estimators"] = {"net": {"method": "network", "device": "cuda"}}
    plan = study.plan()
    small, large = (jobs[0] for jobs in plan.fits)
    assert resource(small, 1) < resource(large, 1) < resource(large, 2)
    assert costs.gpus(small) == 1
    assert not costs.is_small(small)


def test_an_estimators_own_resources_take_effect_and_rerun_nothing(study):
    study.config["estimators"]["kernel"] = {"method": "kernel"}
    study.run()
    before = study.plan()
    asked = {"runtime": 240, "mem_mb": 5000, "slurm_partition": "long"}
    study.config["estimators"]["kernel"]["resources"] = asked
    assert study.run() == []
    plan = study.plan()
    assert plan.key == before.key
    (other,), (own,) = plan.fits
    for spec in (own, notes.spec(plan.root, own.name)):
        assert [costs.minutes(spec, attempt) for attempt in (1, 2)] == [240, 720]
        assert [costs.megabytes(spec, attempt) for attempt in (1, 2)] == [5000, 10_000]
        assert costs.partition(spec) == "long"
        assert not costs.is_small(spec)
    assert other.request == before.specs[other.name].request
    assert costs.partition(other) is None

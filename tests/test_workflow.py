"""Studies run through Snakemake itself."""

import shutil

from commands import driftlab_command
from studies import LINE


def test_a_study_runs_and_the_summary_follows_the_config(study):
    study.snakemake()
    first = study.table()
    assert first[["replicates", "failed"]].values.tolist() == [[4, 0]]
    assert 0 < first["risk"][0] < 2

    next(study.root.glob("work/fits/*")).unlink()
    assert "rule fit" in study.snakemake()
    first = study.table()

    study.snakemake("--report", "snakemake.html")
    assert "report.html" in (study.folder / "snakemake.html").read_text()

    shutil.rmtree(study.folder / ".snakemake")
    shutil.rmtree(study.root / "work/paths")
    assert "Nothing to be done" in study.snakemake()

    study.plugin(LINE)
    assert "rule simulate" not in study.snakemake()
    assert len(study.table()) == 2

    del study.config["estimators"]["mine"]
    assert "rule fit" not in study.snakemake()
    assert study.table().equals(first)

    shutil.rmtree(study.root)
    study.run()
    assert study.table()["risk"].equals(first["risk"])


def test_a_bad_config_stops_before_any_job(study):
    study.config["schemes"]["short"]["blok"] = 3
    output = study.snakemake(succeeds=False)
    assert "schemes.short: unknown key 'blok'" in output
    assert "Traceback" not in output
    assert not study.root.exists()


def test_a_cell_with_no_result_fails_every_run_after_the_report(study):
    study.plugin(LINE.replace("slope * x", "1 / 0"))
    study.run()
    first, second = (study.snakemake(succeeds=False) for _ in range(2))
    assert "Nothing to be done" in second
    for output in (first, second):
        assert "Report: " in output
        assert "every replicate failed in 1 cell" in output
    assert study.table()["failed"].tolist() == [0, 4]


def test_deleted_and_damaged_files_are_made_again(study):
    study.plugin(LINE)
    study.run()
    study.snakemake()
    risks, names = study.table("replicates")["risk"], set(study.root.rglob("*"))

    shutil.rmtree(study.root / "tables")
    assert "rule fit" not in study.snakemake()
    assert names <= set(study.root.rglob("*"))

    for path in [*study.root.glob("work/*/*"), *study.root.glob("work/*.json")]:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (study.root / "summary.csv").unlink()
    assert "rule simulate" in study.snakemake()
    assert names <= set(study.root.rglob("*"))
    assert study.table("replicates")["risk"].equals(risks)

    (series,) = study.root.glob("work/test_paths/*")
    whole = series.read_bytes()
    series.write_bytes(whole[:500] + bytes(8) + whole[508:])
    assert "damaged" in study.snakemake("--dry-run")
    assert "rule fit" not in study.snakemake()
    assert series.read_bytes() == whole


def test_the_cache_variable_stands_in_for_a_home_that_cannot_be_written(study, monkeypatch):
    (home := study.folder / "home").touch()  # no folder can be made below a file, even by root
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("DRIFTLAB_CACHE", raising=False)
    assert "set DRIFTLAB_CACHE" in driftlab_command("run", study.write(), succeeds=False)
    monkeypatch.setenv("DRIFTLAB_CACHE", "cache")
    assert "rule fit" in driftlab_command("run", study.write(), "--dry-run")


def test_a_dry_run_writes_nothing(study):
    assert "rule fit" in study.snakemake("--dry-run")
    assert not study.root.exists()

"""Studies run through Snakemake itself."""

import shutil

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

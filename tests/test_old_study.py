"""A study's folder as the first release finished it. Never regenerate the archive."""

import shutil
import tarfile

import pandas as pd
import pytest
import yaml
from studies import LINE, ROOT

from driftlab.cli.studies import clean, status
from driftlab.study.running.driver import Driver
from driftlab.study.summary import tables


def shown(study):
    files = [*study.root.glob("*.*"), *study.root.glob("tables/*"), *study.root.glob("figures/*")]
    return {path: path.read_bytes() for path in files}


@pytest.fixture
def old(study):
    with tarfile.open(ROOT / "tests/format1/study.tar.gz") as archive:
        archive.extractall(study.folder, filter="data")
    study.config = yaml.safe_load((study.folder / "study.yaml").read_text())
    return study


def test_status_and_clean_accept_it_and_remove_nothing(old, capsys):
    before = set(old.root.rglob("*"))
    status(old.write())
    clean(old.write())
    printed = capsys.readouterr().out
    assert "1 cell: 1 stale" in printed
    assert "Removed 0 files" in printed
    assert set(old.root.rglob("*")) == before


def test_its_tables_outlast_a_failed_run_and_are_replaced_by_a_whole_one(old, capsys):
    before = shown(old)
    old.plugin(LINE.replace("    return", "    import os\n    os._exit(1)\n    return"))
    assert "keeps the tables" in old.snakemake(succeeds=False)
    assert shown(old) == before

    del old.config["estimators"]["mine"]
    assert "Report: " in old.snakemake()
    after = shown(old)
    assert after.keys() >= before.keys()
    assert after[old.root / "report.html"] != before[old.root / "report.html"]
    clean(old.write())
    assert "Removed 0" not in capsys.readouterr().out
    assert len(list(old.root.glob("work/fits/*"))) == 1


def test_its_tables_outlast_a_run_that_is_stopped_while_it_writes_them(old, monkeypatch):
    def stop(*arguments):
        raise KeyboardInterrupt

    before = shown(old)
    driver = Driver([old.write()], {}, dry=False)
    driver.start([])
    driver.lock.close()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(tables, "write_parquet", stop)
        old.run()
    assert shown(old) == before
    old.run()
    assert shown(old).keys() >= before.keys()  # the report too stays until there is a new one


def test_some_cells_alone_do_not_replace_its_tables(old):
    old.plugin(LINE)
    with pytest.raises(SystemExit, match="run the whole study first"):
        Driver([old.write()], {"only": {"estimator": "mine"}}, dry=False)


def test_its_paths_and_noise_come_from_the_same_seeds(old):
    old.config["models"]["well"]["substeps"] = 1  # that release's default
    released = shutil.move(old.root / "work", old.folder / "released")
    old.run()
    for folder in ("paths", "test_paths", "observations"):
        (then,), (now,) = released.glob(f"{folder}/*"), old.root.glob(f"work/{folder}/*")
        pd.testing.assert_frame_equal(pd.read_parquet(now), pd.read_parquet(then), rtol=1e-9)

"""A study among other files: the user's own, another config's, and damaged ones."""

import json
import re
import shutil
import stat

import pytest
from commands import driftlab_command
from hypothesis import given
from hypothesis import strategies as st

from driftlab.study.folder import layout, notes, outputs
from driftlab.study.folder.seals import Seals
from driftlab.study.running.driver import Driver
from driftlab.support.atomic import replacing, write_text
from driftlab.support.errors import InputError


def begin(file, **overrides):
    """All that a run does before its first job."""
    driver = Driver([file], overrides, dry=False)
    driver.lock.close()
    return driver


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "name",
    [
        *("rates.csv", "summary.csv", "summary.parquet", "report.html", "tables"),
        *("tables/risk.tex", "figures/rates.pdf", "logs/report.log", "work/published.json"),
    ],
)
def test_a_users_file_in_the_way_is_refused_and_nothing_is_written(study, name):
    write_text(study.root / name, "mine")
    with pytest.raises(SystemExit, match=f"{name} was not written by this study"):
        begin(study.write())
    assert contents(study.root) == {study.root / name: b"mine"}


def test_users_files_outlast_every_summary(study):
    names = ["notes.txt", "replicates.csv", "tables/mine.csv", "figures/mine.pdf", "logs/a.log"]
    for name in names:
        write_text(study.root / name, "mine")
    study.config["estimators"]["other"] = {"method": "spline", "max_level": 1}
    begin(study.write())
    study.run()
    study.report()
    shown = [name for name in outputs.written(study.root) if "/" in name]
    assert len(shown) > 8
    assert all(map(outputs.REPORT_FILE.fullmatch, shown))  # so a clash is seen before any job

    write_text(study.root / "tables/risk.tex", "mine")
    write_text(study.root / "rates.parquet", "mine")
    del study.config["estimators"]["other"]
    study.run()
    study.report()
    assert not (study.root / "comparisons.csv").exists()

    write_text(study.root / "comparisons.csv", "mine")
    study.config["estimators"]["other"] = {"method": "spline", "max_level": 1}
    with pytest.raises(InputError, match=r"comparisons\.csv was not written"):
        study.run()
    names += ["tables/risk.changed-1.tex", "rates.parquet", "comparisons.csv"]
    assert {(study.root / name).read_text() for name in names} == {"mine"}


def test_a_folder_with_no_record_of_its_files_is_recognised(study):
    study.run()
    study.report()
    files = outputs.written(study.root)
    (study.root / layout.WRITTEN).unlink()
    notes.write(study.root, layout.REPORT_FILES, [name for name in files if "/" in name])
    assert outputs.written(study.root) == files
    shutil.rmtree(study.root / "work")
    begin(study.write())
    assert outputs.written(study.root) == files
    write_text(study.root / "rates.csv", "mine")
    with pytest.raises(SystemExit, match=r"rates\.csv"):
        begin(study.write())


def second_config(study):
    other = study.folder / "other.yaml"
    other.write_text(study.write().read_text().replace("seed: 3", "seed: 4"))
    return other


def test_a_second_config_with_the_same_name_is_refused(study):
    begin(study.write())
    study.run()
    other, before = second_config(study), contents(study.root)
    for command in (["run"], ["rerun", "--model", "well"], ["clean"]):
        refusal = driftlab_command(command[0], other, *command[1:], succeeds=False)
        assert f"results of {study.folder / 'study.yaml'}" in refusal
    assert contents(study.root) == before

    study.write().rename("renamed.yaml")
    with pytest.raises(SystemExit, match=r"results of .*renamed\.yaml"):
        begin(other)
    begin(study.folder / "renamed.yaml")


def test_the_folder_passes_on_when_its_config_takes_another_name(study):
    other = second_config(study)
    begin(study.write())
    begin(study.write(), study="second")
    with pytest.raises(SystemExit, match=r"results of .*study\.yaml"):
        begin(other, study="second")
    study.config["study"] = "third"
    study.write()
    assert begin(other).root.name == "tiny"


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_project_keeps_its_owner(study, monkeypatch, tmp_path, move):
    second_config(study)
    begin(study.write())
    move(study.folder, moved := tmp_path / "moved")
    monkeypatch.chdir(moved)
    with pytest.raises(SystemExit, match=re.escape(f"results of {moved / 'study.yaml'}")):
        begin(moved / "other.yaml")
    begin(moved / "study.yaml")


@given(position=st.integers(0, 99), cut=st.booleans())
def test_a_seal_shows_any_changed_byte_and_ignores_a_copy(tmp_path_factory, position, cut):
    root, text = tmp_path_factory.mktemp("seals"), json.dumps(list(range(50)))
    write_text(root / "fit.json", text)
    Seals(root).seal(["fit.json"])
    shutil.copytree(root, copy := root / "copy")
    assert Seals(copy).damaged(["fit.json"]) == []
    flipped = chr(ord(text[position]) ^ 1) + text[position + 1 :]
    write_text(copy / "fit.json", text[:position] + ("" if cut else flipped))
    assert Seals(copy).damaged(["fit.json"]) == ["fit.json"]


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path, mode):
    write_text(target := tmp_path / "kept/fit.csv", "old")
    target.chmod(mode)
    (link := tmp_path / "link.csv").symlink_to("kept/fit.csv")
    with replacing(link) as partial:
        partial.write_text("new")
        assert stat.S_IMODE(partial.stat().st_mode) == 0o600
    assert link.is_symlink()
    assert target.read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == mode

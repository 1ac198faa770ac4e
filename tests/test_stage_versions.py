"""Versions, and not code, decide what a study runs again."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace

import pinned
import pinned_stages
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import LINE, ROOT

from driftlab.estimators import kernel
from driftlab.study.records import codec, keys
from driftlab.study.records.results import Outcome

TOLERANCE = 1e-6  # processors round differently


def test_each_stage_gives_the_numbers_of_its_declared_version(study):
    found = pinned_stages.numbers(study)
    assert list(found) == list(keys.STAGE_VERSIONS)
    for stage, numbers in found.items():
        pinned.check(pinned_stages.file_of(stage), numbers, TOLERANCE, pinned_stages.COMMAND)


def test_rewording_a_message_and_moving_a_module_rerun_nothing(study):
    study.config["estimators"]["kernel"] = {"method": "kernel"}
    study.plugin("from driftlab import InputError\n" + LINE)
    plan = study.plan()
    ignored = shutil.ignore_patterns("__pycache__")
    library = shutil.copytree(ROOT / "src", study.folder / "src", ignore=ignored)
    (library / "driftlab/estimators/kernel.py").rename(library / "driftlab/estimators/moved.py")
    for path in library.rglob("*.py"):
        text = path.read_text().replace("driftlab.estimators.kernel", "driftlab.estimators.moved")
        path.write_text(text.replace('InputError("', 'InputError("Alas, '))
    program = """
import sys
from driftlab.study.design.plan import load_plan
plan = load_plan(["study.yaml"])
print("driftlab.estimators.moved" in sys.modules, plan.key, *plan.specs)
"""
    environment = os.environ | {"PYTHONPATH": str(library)}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.split() == ["True", plan.key, *plan.specs]


@pytest.mark.parametrize(
    ("stage", "again"),
    [
        ("simulate", ["simulate", "observe", "fit"]),
        ("observe", ["observe", "fit"]),
        ("fit", ["fit"]),
        ("summarise", []),
        ("report", []),
    ],
)
def test_a_new_version_of_a_stage_renames_it_and_what_follows(study, monkeypatch, stage, again):
    before = study.plan()
    key = before.key
    monkeypatch.setitem(keys.STAGE_VERSIONS, stage, keys.STAGE_VERSIONS[stage] + 1)
    after = study.plan()
    assert [spec.stage for name, spec in after.specs.items() if name not in before.specs] == again
    assert after.key != key


def test_a_new_version_of_an_estimator_renames_its_jobs_and_keeps_its_seeds(study, monkeypatch):
    study.config["estimators"]["kernel"] = {"method": "kernel"}
    study.plugin(LINE, "alone")
    study.plugin("import driftlab\n" + LINE, "caller")
    before = [job for (job,) in study.plan().fits]
    newer = replace(kernel.ESTIMATOR, version=kernel.ESTIMATOR.version + 1)
    monkeypatch.setattr(kernel, "ESTIMATOR", newer)
    after = [job for (job,) in study.plan().fits]
    renamed = [new.estimator.name for old, new in zip(before, after) if old.name != new.name]
    assert renamed == ["kernel", "caller:fit"]
    assert [job.seed for job in after] == [job.seed for job in before]


NUMBERS = st.floats(allow_nan=False)
OUTCOMES = st.builds(
    Outcome,
    replicate=st.integers(),
    status=st.sampled_from(["ok", "failed"]),
    risk=st.none() | NUMBERS,
    drift=st.none() | st.lists(NUMBERS),
    info=st.dictionaries(st.text(), st.none() | st.booleans() | st.integers() | st.text()),
)


@given(OUTCOMES)
def test_a_record_comes_back_from_its_json(outcome):
    assert codec.from_json(Outcome, codec.to_json(outcome)) == outcome


@pytest.mark.parametrize(
    "text",
    [
        "[]",
        '{"replicate": 1}',
        '{"replicate": "1", "status": "ok"}',
        '{"replicate": 1, "status": "fine"}',
        '{"replicate": 1, "status": "ok", "drift": [1.5, "2"]}',
    ],
)
def test_json_of_another_shape_is_refused(text):
    with pytest.raises(ValueError):
        codec.from_json(Outcome, text)


def test_a_new_field_changes_a_key_only_where_it_is_used():
    @dataclass(frozen=True, kw_only=True)
    class Later(Outcome):
        tracks: int = 1

    key = keys.digest(Outcome(replicate=0, status="ok"))
    assert keys.digest(Later(replicate=0, status="ok")) == key
    assert keys.digest(Later(replicate=0, status="ok", tracks=2)) != key

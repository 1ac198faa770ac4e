"""The README's commands run, and the manual's examples and links hold."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from studies import ROOT

import driftlab
from driftlab.study.design.plan import load_plan

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def quickened(line):
    """The tour gets one replicate, a paper's study a dry run, and the tests only a look."""
    command = line.partition("#")[0].strip()
    endings = {"./run": "--config replicates=1", "./run test": "--collect-only"}
    return f"{command} {'--dry-run' if 'driftlab run' in command else endings.get(command, '')}"


def test_the_readme_runs(tmp_path):
    (tmp_path / "run").write_text(f'#!/bin/sh\nexec "{ROOT}/run" "$@"\n')
    (tmp_path / "run").chmod(0o755)
    (tmp_path / ".venv").symlink_to(ROOT / ".venv")
    script = "\n".join(map(quickened, "".join(blocks(PAGES[0], "sh")).splitlines()))
    options = {"cwd": tmp_path, "env": os.environ | {"MPLBACKEND": "agg"}, "text": True}
    done = subprocess.run(["bash", "-ec", script], capture_output=True, **options)
    assert done.returncode == 0, done.stderr[-5000:]
    assert "No replicate failed" in Path(re.search("Report: (.*)", done.stdout)[1]).read_text()
    assert done.stdout.count("  Stable point") == 2
    for page in (PAGES[0], ROOT / "docs/getting-started.md"):
        subprocess.run([sys.executable, "-c", *blocks(page, "python")], check=True, **options)
    assert {"well.html", "well.png", "well.npz"} <= set(os.listdir(tmp_path))


@pytest.mark.parametrize(
    ("name", "cells"), [("schmisser", 96), ("shootout", 288), ("rates", 28), ("networks", 64)]
)
def test_the_shipped_configs_have_their_cells(name, cells):
    assert len(load_plan([ROOT / f"config/{name}.yaml"]).cells) == cells


def test_the_manuals_config_is_valid(tmp_path):
    (tmp_path / "mine.yaml").write_text(*blocks(ROOT / "docs/config.md", "yaml"))
    assert len(load_plan([tmp_path / "mine.yaml"]).cells) == 7


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_reference_has_every_public_name():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    documented = re.findall(r"^::: driftlab\.(\w+)$", page, re.MULTILINE)
    assert {*documented, "__version__"} == set(driftlab.__all__)

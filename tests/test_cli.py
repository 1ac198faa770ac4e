import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from commands import driftlab_command

import driftlab


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    path = tmp_path_factory.mktemp("series") / "series.csv"
    options = ["--dt", "1/100", "-n", "5e4", "--noise-sd", 0.2, "--seed", 1, "-o", path]
    driftlab_command("simulate", "--drift", "2 - 2*x", "--diffusion", "0.8", *options)
    return path


def test_a_simulated_file_gives_back_its_model(series, tmp_path):
    curves, saved = tmp_path / "curves.csv", tmp_path / "fit.npz"
    result = json.loads(
        driftlab_command("fit", series, "--json", "--curves", curves, "--save", saved)
    )
    (point,) = result["fixed_points"]
    assert (result["n"], result["warnings"], point["stable"]) == (50_000, [], True)
    found = [
        result["dt"],
        result["sigma"],
        result["D"],
        result["noise_sd"],
        point["x"],
        point["rate"],
    ]
    assert found == pytest.approx([0.01, 0.8, 0.32, 0.2, 1, 2], rel=0.12)
    table = pd.read_csv(curves)
    np.testing.assert_allclose(table[["lower", "upper"]].T, driftlab.load(saved).band(table["x"]))
    in_python = driftlab.fit(pd.read_csv(series)["x"], 0.01)
    np.testing.assert_allclose(table["drift"], in_python.drift(table["x"]), atol=1e-4)


def test_the_summary_states_what_was_used(series):
    text = driftlab_command(
        "fit", series, "--method", "spline", "--set", "level=0", "--time-unit", "ms"
    )
    for words in (
        "50,000 points",
        "/ms",
        "Values: column 'x'",
        "Time: column 'time', step 0.01",
    ):
        assert words in text


@pytest.mark.parametrize("option", ["--report", "--curves", "--save"])
def test_no_output_replaces_the_input(series, tmp_path, option):
    before, link = series.read_bytes(), tmp_path / "link.csv"
    link.symlink_to(series)
    assert "is the input file" in driftlab_command("fit", link, option, series, succeeds=False)
    assert series.read_bytes() == before


@pytest.mark.parametrize("content", [None, b"", b"\x00\x01\xff" * 99, b"only words\n"])
def test_a_bad_file_gets_one_line(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.csv").write_bytes(content)
    (line,) = driftlab_command("fit", tmp_path / "bad.csv", succeeds=False).splitlines()
    assert line.startswith("driftlab: ")
    assert "bad.csv" in line


def test_help_imports_nothing_heavy():
    program = "import sys, driftlab.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "typer" in loaded
    assert not {"numpy", "pandas", "numba", "snakemake", "pydantic"} & set(loaded)

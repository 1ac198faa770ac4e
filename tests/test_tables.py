"""Tables fit to publish: their numbers, their width, and that pdflatex sets them."""

import re
import shutil
import subprocess
from pathlib import Path
from string import ascii_letters, digits

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.ft2font import FT2Font
from studies import ROOT

from driftlab.study.design.plan import load_plan
from driftlab.study.folder import layout, notes
from driftlab.study.records import columns
from driftlab.study.records.results import FitResults, Outcome
from driftlab.study.report import findings, latex, page, tables
from driftlab.study.report.definitions import definitions
from driftlab.study.report.results import Results
from driftlab.study.report.table import Table, estimates, exact, marked, words
from driftlab.study.report.tex_text import ems, escaped
from driftlab.study.summary import tables as summary

PAGE_EMS = 46.9  # 6.5 inches, in ems of 10 pt
DOCUMENT = r"""\documentclass[11pt]{article}
\usepackage[margin=1in]{geometry}\usepackage{booktabs,longtable}
\begin{document}
%s
\end{document}
"""
LABELS = [
    *("θ = ½, β₁ ≤ σ²", "Großmann–Ørsted, Łódź, ąę", "Ωμέγα", "Жук 模型 🙂", "W" * 200),
    *('[x] *_^~#$%&{}\\ <|> "!`', "a\n\nb"),
]


def assert_fits(shown, folder):
    for table in shown:
        keys, parts = latex.layout(table)
        assert [each.column for part in parts for each in part] == table.figures
        for part in parts:
            assert sum(each.width + latex.GAP for each in [*keys, *part]) < PAGE_EMS, table.name
    text = DOCUMENT % "\n".join(map(latex.latex, shown))
    assert text.isascii()
    (folder / "tables.tex").write_text(text)
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "tables.tex"]
        for _ in range(2):  # longtable settles its widths on the second pass
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout
            assert "Overfull" not in done.stdout


def made_up_results(config, folder):
    """The study's own cells, with scores that spread over four powers of ten."""
    plan = load_plan([config], {"results_dir": str(folder), "replicates": 3})
    rng = np.random.default_rng(0)
    for job in (job for jobs in plan.fits for job in jobs):
        level = 10 ** rng.uniform(-3, 1)
        outcomes = [
            Outcome(
                replicate=replicate,
                status="ok",
                block=job.block or 1,
                **{name: level * rng.uniform(1, 3) for name in columns.SCORES},
                info={"m": int(rng.integers(5)), "r": 2, "dimension": int(rng.integers(200))},
                drift=rng.normal(size=2).tolist(),
            )
            for replicate in job.series.replicates
        ]
        results = FitResults(format=1, replicates=outcomes, grid=[0.0, 1.0], truth=[0.0, -1.0])
        notes.write(plan.root, layout.output("fit", job.name), results)
    summary.run(plan.root, plan.manifest)
    read = {path.stem: pd.read_parquet(path) for path in plan.root.glob("*.parquet")}
    return Results(read, plan.manifest)


@pytest.mark.parametrize("config", sorted(ROOT.glob("config/*.yaml")), ids=lambda path: path.stem)
def test_every_table_of_a_shipped_study_fits_the_page(config, tmp_path):
    results = made_up_results(config, tmp_path)
    shown = [findings.overview(results), *page.long_tables(results)]
    if "comparisons" in results.tables:
        shown.append(tables.overall_comparisons(results))
    if "rates" in results.tables:
        shown.append(tables.slopes(results))
    assert_fits(shown, tmp_path)
    for model in definitions(results, "model"):
        assert model.formulas[0].startswith("dx")
        assert len(model.formulas[0]) < 100
    assert len(findings.headline(results).splitlines()) < 27


def test_any_label_is_set_within_the_page(tmp_path):
    count = len(LABELS)
    means = [estimates(label, np.geomspace(1e-9, 1e9, count), np.ones(count)) for label in LABELS]
    keys = [words(label, LABELS) for label in LABELS[:3]]
    figures = [*means, words("error", LABELS)]
    assert_fits([Table("any", " ".join(LABELS), keys, figures, pd.DataFrame(), LABELS)], tmp_path)
    assert escaped("βé₁") == r"$\beta$\'{e}\textsubscript{1}"
    assert escaped("模") != escaped("型")


def test_no_letter_is_wider_than_assumed():
    font = FT2Font(str(Path(mpl.get_data_path(), "fonts/ttf/cmr10.ttf")))
    font.set_size(100, 72)
    for letter in ascii_letters + digits + ".,:;()[]+=-/%&#?@":
        assert font.load_char(ord(letter)).linearHoriAdvance / 2**16 / 100 < ems(letter) + 0.005


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(1e-4, 1e4), st.floats(0, 1e3), st.booleans()), min_size=1))
def test_a_column_has_one_precision_and_its_points_line_up(rows):
    means, errors, failed = zip(*rows)
    cells = marked(estimates("", means, errors), failed).cells
    shown = [re.match(r"(\S+) \((\S+)\)", cell) for cell in cells]
    assert len({len(number.partition(".")[2]) for each in shown for number in each.groups()}) == 1
    assert len({len(cell) - each.end(1) for cell, each in zip(cells, shown)}) == 1
    assert [float(each[1]) for each in shown] == pytest.approx(means, rel=0.05)


def test_settings_are_not_rounded_away():
    assert exact("δ", [1e-4, 0.02]).cells == ["0.0001", "0.0200"]
    assert exact("N", [1234567, 10]).cells == ["1,234,567", "10"]

import base64
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from studies import LINE

import driftlab
from driftlab.study.folder import notes
from driftlab.study.report import figures as study_figures
from driftlab.study.report import tables as study_tables
from driftlab.study.report.latex import latex
from driftlab.study.report.results import Results
from driftlab.study.report.sweeps import sweeps
from driftlab.support import drawing

mpl.use("agg")
HOSTILE = "_<script>alert(1)</script> $\\frac{$ 50% &"
BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
BROWSER_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *["--no-sandbox"] * (os.geteuid() == 0),
]


def images(page):
    """The text of each figure. They are all that a page may refer to, beside its own headings."""
    addresses = re.findall(r'(?:src|href)="([^#][^"]*)"', page)
    assert all(address.startswith("data:image/svg+xml;base64,") for address in addresses)
    drawings = (ElementTree.fromstring(base64.b64decode(a.partition(",")[2])) for a in addresses)
    return ["".join(drawing.itertext()) for drawing in drawings]


def results_of(study):
    tables = {path.stem: pd.read_parquet(path) for path in study.root.glob("*.parquet")}
    return Results(tables, study.plan().manifest)


def fit_of(dimension, method):
    drift = [f"-x{j + 1}" for j in range(dimension)]
    x = driftlab.simulate(drift, dt=0.02, n=5000, seed=0)
    return driftlab.fit(
        pd.DataFrame(x, columns=[HOSTILE, "b", "c"][:dimension]), 0.02, method=method
    )


@pytest.fixture
def reported(study):
    study.config["models"] = {HOSTILE: study.config["models"]["well"] | {"smoothness": {"beta": 2}}}
    study.config["schemes"]["short"]["N"] = [2000, 4000]
    study.config["estimators"]["likelihood"] = {"method": "likelihood"}
    study.plugin(LINE.replace("    return", "    assert rng.random() < 0.6, '<b>'\n    return"))
    study.run()
    study.report()
    return study


@pytest.mark.parametrize(
    ("dimension", "method", "count"),
    [(1, None, 9), (2, None, 7), (1, "kernel", 3), (3, "spline", 4)],
)
def test_the_fit_report_and_plot_show_the_same_panels(dimension, method, count, tmp_path):
    fit = fit_of(dimension, method)
    fit.report(tmp_path / "fit.html")
    page = (tmp_path / "fit.html").read_text(encoding="utf-8")
    titles = [title for ax in fit.plot().axes if (title := ax.get_title("left"))]
    assert len(titles) == count
    drawn = [title.replace("\\$", "$") for title in titles]  # matplotlib's escape for a dollar
    assert all(title in text for title, text in zip(drawn, images(page), strict=True))
    assert HOSTILE in images(page)[0]
    assert "<script" not in page + fit._repr_html_()
    assert "5,000 points" in fit._repr_html_()


def test_the_study_report_shows_the_summary(reported):
    page, summary = (reported.root / "report.html").read_text(encoding="utf-8"), reported.table()
    shown = re.findall(r">([\d.]+) \(([\d.]+)\)\u2007*(†?)", page.partition("tables/risk.csv")[2])
    for risk, error, failed in summary[["risk", "risk_se", "failed"]].dropna().to_numpy():
        spellings = [(f"{risk:.{n}f}", f"{error:.{n}f}", "†" * bool(failed)) for n in range(1, 7)]
        assert set(spellings) & set(shown)
    assert f"{summary['failed'].sum()} replicates failed" in page
    assert "(s)" not in page
    order = ("What was found</h2>", "<img", "dx = (2·x − x³) dt + dW", "tables/risk.csv")
    assert sorted(order, key=page.index) == list(order)
    assert "AssertionError: &lt;b&gt;" in page
    assert "<script" not in page
    assert len(images(page)) == len(list(reported.root.glob("figures/*.pdf"))) >= 5
    np.testing.assert_allclose(
        pd.read_csv(reported.root / "tables/risk.csv")["risk"], summary["risk"]
    )
    text = (reported.root / "tables/risk.tex").read_text()
    assert r"\$$\backslash$frac$\{$\$ 50\% \&" in text


def test_an_estimator_with_failures_is_not_ranked(study):
    study.config |= {"replicates": 8, "estimators": {}}
    study.config["models"]["well"]["drift"] = "-x"
    study.plugin(LINE.replace("    return", "    assert rng.random() < 0.5\n    return"), "lucky")
    study.plugin(LINE, sweep={"slope": [-2, -3]})
    study.run()
    summary = study.table()
    assert summary["risk"].idxmin() == summary["failed"].idxmax() == 0
    results = results_of(study)
    table = study_tables.means(results, results.measures[0])
    assert [column.title for column in table.figures if column.bold] == ["mine (slope = -2)"]
    caption = latex(table).partition(r"\toprule")[0]
    assert all(text in caption for text in (r"\dagger", "Bold:", "standard error"))
    overall = study_tables.overall_comparisons(results).numbers
    assert overall[["estimator", "against"]].values.tolist() == [
        ["mine[slope=-2]", "mine[slope=-3]"]
    ]


def test_every_estimator_is_drawn_with_a_look_and_a_label_of_its_own(study):
    study.config |= {"replicates": 2, "estimators": {}}
    study.config["schemes"]["short"]["N"] = [500, 1000]
    study.plugin(LINE, "long" * 16, sweep={"slope": list(range(-18, 0))})
    study.run()
    results = results_of(study)
    names = [name.replace(" ", "") for name in results.names["estimator"].values()]
    with drawing.styled():
        for figure in (
            study_figures.drifts(results, study.table("curves")),
            study_figures.rates(results, results.measures[0]),
        ):
            (legend,) = figure.legends
            looks = {
                "".join(text.get_text().split()): (
                    line.get_marker(),
                    line.get_linestyle(),
                    line.get_markerfacecolor() == "white",
                )
                for text, line in zip(legend.get_texts(), legend.get_lines())
            }
            assert len({looks[name] for name in names}) == 18
            box = legend.get_window_extent()
            assert 0 <= box.x0 < box.x1 <= figure.bbox.x1
            assert all(box.y1 < ax.get_tightbbox().y0 for ax in figure.axes)
    assert len({str(drawing.line_style(index)) for index in range(1000)}) == 1000


def test_risk_is_drawn_against_a_swept_value_and_slopes_as_fitted(study):
    study.config |= {"replicates": 2, "estimators": {}}
    study.config["schemes"]["short"]["N"] = [500, 1000]
    study.plugin(LINE, sweep={"slope": [-1, -3, -2]})
    study.run()
    results = results_of(study)
    (sweep,) = sweeps(results)
    line = study_figures.swept(results, sweep).axes[0].lines[0]
    shown = study.table().query("N == 500").sort_values("slope")
    np.testing.assert_allclose(line.get_xydata(), shown[["slope", "risk"]].astype(float))
    (ax,) = study_figures.rates(results, results.measures[0]).axes
    lines = [each for each in ax.lines if each.get_markevery() == []]
    drawn = [np.polyfit(*np.log(each.get_xydata()).T, 1)[0] for each in lines]
    np.testing.assert_allclose(drawn, study.table("rates")["slope"])


def test_a_new_report_takes_the_old_ones_files_with_it_and_nothing_else(reported):
    own = [reported.root / name for name in ("rates.R", "figures/mine.pdf")]
    for path in own:
        path.write_text("mine")
    reported.config["schemes"]["short"]["N"] = 2000
    reported.run()
    assert not notes.published(reported.root).reported  # so a run that ends here is resumed
    reported.report()
    assert notes.published(reported.root).reported
    assert list(reported.root.rglob("rates*")) == own[:1]
    assert {path.read_text() for path in own} == {"mine"}


@pytest.mark.skipif(BROWSER is None, reason="no Chromium or Chrome is installed")
def test_both_reports_open_in_a_browser(reported, tmp_path):
    fit_of(1, None).report(tmp_path / "fit.html")
    drawn = len(list(reported.root.glob("figures/*.pdf")))
    for path, count in ((tmp_path / "fit.html", 9), (reported.root / "report.html", drawn)):
        command = [BROWSER, *BROWSER_FLAGS, f"--user-data-dir={tmp_path / path.stem}"]
        command += ["--enable-logging=stderr", "--dump-dom", path.as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
        assert done.stdout.count("<img") == count
        assert "&lt;script&gt;" in done.stdout
        assert "CONSOLE" not in done.stderr  # where a blocked or broken resource would show

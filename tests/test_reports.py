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
    [(1, None, 7), (2, None, 6), (1, "kernel", 3), (3, "spline", 2)],
)
def test_the_fit_report_and_plot_show_the_same_panels(dimension, method, count, tmp_path):
    fit = fit_of(dimension, method)
    fit.report(tmp_path / "fit.html")
    page = (tmp_path / "fit.html").read_text(encoding="utf-8")
    titles = [title for ax in fit.plot().axes if (title := ax.get_title("left"))]
    assert len(titles) == count
    assert all(title in text for title, text in zip(titles, images(page), strict=True))
    assert HOSTILE in images(page)[0]
    assert "<script" not in page + fit._repr_html_()
    assert "5,000 points" in fit._repr_html_()


def test_the_study_report_shows_the_summary(reported):
    page, summary = (reported.root / "report.html").read_text(encoding="utf-8"), reported.table()
    for risk, error, failed in summary[["risk", "risk_se", "failed"]].dropna().to_numpy():
        assert f">{risk:.3g} ± {error:.2g}{'†' * bool(failed)}<" in page
    assert f"{summary['failed'].sum()} replicate(s) failed" in page
    assert "AssertionError: &lt;b&gt;" in page
    assert "<script" not in page
    assert len(images(page)) == len(list(reported.root.glob("figures/*.pdf"))) == 3
    np.testing.assert_allclose(
        pd.read_csv(reported.root / "tables/risk.csv")["risk"], summary["risk"]
    )
    latex = (reported.root / "tables/risk.tex").read_text()
    assert r"\$\textbackslash{}frac\{\$ 50\% \&" in latex


def test_a_new_summary_takes_the_old_report_with_it_and_nothing_else(reported):
    own = [reported.root / name for name in ("rates.R", "figures/mine.pdf")]
    for path in own:
        path.write_text("mine")
    reported.config["schemes"]["short"]["N"] = 2000
    reported.run()
    assert sorted(reported.root.glob("rates.*")) + sorted(reported.root.glob("figures/*")) == own
    assert not (reported.root / "report.html").exists()


@pytest.mark.skipif(BROWSER is None, reason="no Chromium or Chrome is installed")
def test_both_reports_open_in_a_browser(reported, tmp_path):
    fit_of(1, None).report(tmp_path / "fit.html")
    for path, count in ((tmp_path / "fit.html", 7), (reported.root / "report.html", 3)):
        command = [BROWSER, *BROWSER_FLAGS, f"--user-data-dir={tmp_path / path.stem}"]
        command += ["--enable-logging=stderr", "--dump-dom", path.as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
        assert done.stdout.count("<img") == count
        assert "&lt;script&gt;" in done.stdout
        assert "CONSOLE" not in done.stderr  # where a blocked or broken resource would show

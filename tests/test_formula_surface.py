"""Formula fits from the command, in reports, in comparisons and in studies."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser
from studies import ROOT, Study
from typer.testing import CliRunner

import driftlab
from driftlab import InputError
from driftlab.cli.app import app
from driftlab.cli.formulas import listed_terms
from driftlab.data.reading import read_observations
from driftlab.data.reading.options import ReadOptions
from driftlab.estimators.results import TermEstimate
from driftlab.fits.report.typeset import LATEX, MATHML, equations, typeset
from driftlab.simulation.model import build_model
from driftlab.study.design.plan import load_plan
from driftlab.study.stages.equations import selection_measures
from driftlab.study.stages.target import Target

DT = 0.02
LINE = {"drift": "-k*(x - m)", "diffusion": "s"}


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def well():
    return driftlab.simulate("2*x - x**3", dt=DT, n=10_000, seed=0)


@pytest.fixture(scope="module")
def line(well):
    return driftlab.fit(well, DT, **LINE, max_block=1)


@pytest.fixture(scope="module")
def cubic(well):
    return driftlab.fit(well, DT, drift="a*x - b*x**3", diffusion="s", max_block=1)


def test_the_true_formula_is_ranked_first(well, line, cubic):
    table = driftlab.compare(line, cubic, free=driftlab.fit(well, DT, max_block=1))
    assert list(table.index) == [
        "drift a*x - b*x**3, diffusion s",
        "free",
        "drift -k*(x - m), diffusion s",
    ]
    assert table.aic.tolist() == pytest.approx(2 * (table.parameters - table.log_likelihood))
    assert table.weight.sum() == pytest.approx(1)
    assert np.log(table.weight / table.weight.max()).tolist() == pytest.approx(-table.delta_aic / 2)
    assert len(driftlab.compare(line, line)) == 2


def test_what_cannot_be_compared_is_refused(well, line):
    with pytest.raises(InputError, match="different data"):
        driftlab.compare(line, driftlab.fit(2 * well, DT, **LINE, max_block=1))
    with pytest.raises(InputError, match="spline fit has no log-likelihood"):
        driftlab.compare(line, driftlab.fit(well, DT, method="spline"))
    in_pairs = replace(line.likelihood, basis="4,999 means of 2")
    with pytest.raises(InputError, match=r"means of 2.*max_block=1"):
        driftlab.compare(line, replace(line, estimate=replace(line.estimate, likelihood=in_pairs)))
    with pytest.raises(InputError, match="at least two"):
        driftlab.compare(line)
    with pytest.raises(InputError, match="not a list"):
        driftlab.compare([line, line])


def test_the_command_compares_saved_fits(line, cubic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line.save("a.npz")
    cubic.save("b.npz")
    rows = json.loads(command("compare", "a.npz", "b.npz", "--json"))
    assert [row["aic"] for row in rows] == [cubic.aic, line.aic]
    assert command("compare", "a.npz", "b.npz").splitlines()[1].startswith("b.npz: drift a*x")


def test_the_command_fits_a_formula_with_a_column_in_it(tmp_path):
    rng, n = np.random.default_rng(0), 10_000
    u, x = np.sin(np.arange(n) * DT), np.zeros(n)
    for i, shock in enumerate(0.5 * np.sqrt(DT) * rng.normal(size=n - 1)):
        x[i + 1] = x[i] - DT * 2 * (x[i] - 0.7 * u[i]) + shock
    table = pd.DataFrame({"time": DT * np.arange(n), "u": u, "<b>y": x})
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "a.csv", index=False)
    text = command(
        *("fit", tmp_path / "a.csv", "--drift", "-k*(x - c*u - m)", "--diffusion", "s"),
        *("--start", "k=1", "--bounds", "k=0:", "--fixed", "m=0"),
        *("--report", tmp_path / "a.html", "--curves", tmp_path / "curves.csv"),
    )
    for name, truth in {"k": 2, "c": 0.7, "s": 0.5}.items():
        estimate, se = map(float, re.search(rf"^  {name} +(\S+) +(\S+)", text, re.M).groups())
        assert abs(estimate - truth) < 4 * se + 0.02 * truth
    assert re.search(r"^  m +0 +– +fixed", text, re.M)
    assert "u in the formula is column 'u'" in text
    page = (tmp_path / "a.html").read_text()
    assert "<math" in page and r"\mathrm{d}x = " in page and "at their means: u = " in page
    assert "<b>y" not in page


def test_a_report_survives_a_formula_that_is_undefined_beside_the_data(tmp_path):
    x = driftlab.simulate("-x*log(x)", diffusion="0.7*x", dt=DT, n=5000, seed=0, start=1)
    fit = driftlab.fit(x, DT, drift="-r*x*log(x/K)", diffusion="s*x**g")
    fit.report(tmp_path / "a.html")
    assert r"\mathrm{log}\left(\frac{x}" in (tmp_path / "a.html").read_text()
    assert np.isfinite([fit.potential(1.0), fit.density(1.0)]).all()


def read(folder, columns, **options):
    pd.DataFrame(columns).to_csv(folder / "a.csv", index=False)
    return read_observations(folder / "a.csv", ReadOptions(**options)).observations


WALK = np.exp(np.random.default_rng(1).normal(size=400).cumsum() / 10)


def test_covariates_follow_their_rows(tmp_path):
    rows = pd.DataFrame({"id": np.repeat([2, 1], 200), "t": np.tile(np.arange(200), 2), "y": WALK})
    rows["force (pN)"] = np.where(np.arange(400) == 7, -9999, 3 * WALK)
    rows["pulse"] = (rows.t % 50 == 0).astype(int)
    options = {"covariates": {"u": "force (pN)"}, "formula_names": ["u", "pulse", "k"]}
    data = read(tmp_path, rows.sample(frac=1, random_state=0), track="id", log=True, **options)
    assert data.side.names == ("u", "pulse")
    u, pulse = data.side.covariates.T
    assert np.flatnonzero(np.isnan(data.values)).tolist() == [207]
    np.testing.assert_allclose(u, 3 * np.exp(data.values[:, 0]))
    assert np.flatnonzero(pulse).tolist() == list(range(0, 400, 50))


@pytest.mark.parametrize("name", ["r", "time"])
def test_a_name_with_two_meanings_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=f"{name} in the formula is also"):
        read(tmp_path, {"time": np.arange(400) / 10, "r": WALK}, formula_names=["k", name])


@pytest.mark.parametrize(
    ("clock", "options", "first", "last"),
    [
        ({"time": 1900 + np.arange(400) / 4}, {}, 1900, 1999.75),
        ({"time": np.round(1900 + np.arange(400) / 12, 2)}, {}, 1900, 1933.25),
        ({"age": 100 + np.arange(400)}, {"ages": True}, -499, -100),
        ({"date": pd.date_range("2020", periods=400)}, {"time_unit": "hour"}, 0, 399 * 24),
        ({"frame": 10 + np.arange(400)}, {"dt": 0.5}, 5, 204.5),
    ],
)
def test_t_is_the_time_of_the_file(tmp_path, clock, options, first, last):
    times = read(tmp_path, clock | {"y": WALK}, formula_names=["t"], **options).given_times()
    assert times[[0, -1]] == pytest.approx([first, last], abs=0.006)


def test_commas_part_terms_outside_brackets():
    assert listed_terms(["1, max(x, 0)", "x"]) == ["1", "max(x, 0)", "x"]


@pytest.mark.parametrize(
    ("formula", "latex"),
    [
        ("-2*(x - 1)", r"-2\,\left(x-1\right)"),
        ("x1 - (x2 - 3)", r"x_{1}-\left(x_{2}-3\right)"),
        ("(-2)**x/sqrt(x)", r"\frac{{\left(-2\right)}^{x}}{\sqrt{x}}"),
        ("x*1.5e-07", r"x\times1.5\times{10}^{-7}"),
        ("-2*x*lambda", r"-2\,x\,\mathrm{lambda}"),
    ],
)
def test_latex_keeps_the_meaning(formula, latex):
    assert typeset(formula, LATEX).replace(" ", "") == latex


SHAPES = ["({}) + ({})", "({})*({})", "({})/({})", "({})**({})", "-({}) - abs({})", "max({}, {})"]
FORMULAS = st.recursive(
    st.sampled_from(["x1", "v", "pi", "2.5", "1e-09", "air_temp"]),
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner),
    max_leaves=4,
)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(FORMULAS)
def test_any_formula_is_well_formed_in_both_notations(formula):
    for line in equations([formula], [["0.5"]], 2, MATHML):
        assert ElementTree.fromstring(f"<math>{line}</math>").find("mi") is not None
    assert MathTextParser("path").parse(f"${equations([formula], [], 1, LATEX)[0]}$").width > 0


@pytest.mark.parametrize(
    ("drift", "selected", "expected"),
    [
        ("2*(1 - x**2)*v - x", {"x", "v", "x**2*v"}, {"exact_selection": 1}),
        ("2*(1 - x**2)*v - x", {"x", "v"}, {"exact_selection": 0}),
        ("-x - v", {"1", "x", "v"}, {"exact_selection": 0}),
        ("-sin(x) - v", {"x", "v"}, {}),
    ],
)
def test_the_true_terms_are_read_from_the_model(drift, selected, expected):
    target = Target(build_model(drift, "1", order=2), np.array([[-3.0, 3.0]]), [0])
    tests = target.test_states(np.random.default_rng(0).normal(size=(200, 2)))
    terms = [TermEstimate(1, t, 0.5, t in selected, 0, 0) for t in ("1", "x", "v", "x**2*v")]
    assert selection_measures(terms, target, tests) == expected


def test_a_study_gives_each_parameters_bias_and_coverage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Study(tmp_path)
    model = {"drift": "-k*x", "domain": [-2, 2], "sweep": {"k": [1, 4]}}
    formulas = {"method": "likelihood", "diffusion": "s", "sweep": {"drift": ["-k*x", "-k*x/100"]}}
    study.config |= {"replicates": 2, "models": {"ou": model}, "estimators": {"line": formulas}}
    study.run()
    summary = study.table()
    assert not summary.failed.any() and "s_bias" not in summary
    right, wrong = (summary[summary.drift == text] for text in ("-k*x", "-k*x/100"))
    assert (right.k_bias.abs() < 1).all() and right.k_coverage.mean() >= 0.5
    assert (wrong.k_bias > 50 * wrong.k).all() and not wrong.k_coverage.any()


def test_the_shipped_study_of_parameters_knows_the_truth_of_each_cell():
    cells = load_plan([ROOT / "config/parameters.yaml"]).cells
    assert [len(cell.true_parameters) for cell in cells] == [3, 3, 3, 3]


def test_the_command_finds_an_equation_among_terms(well, line, tmp_path):
    np.save(tmp_path / "well.npy", well)
    text = command(
        *("fit", tmp_path / "well.npy", "--dt", DT, "--terms", "1, x, x**2", "--terms", "x**3"),
        *("--set", "max_block=1", "--report", tmp_path / "a.html", "--save", tmp_path / "a.npz"),
    )
    assert re.findall(r"^  (\S+) +1\.00 ", text, re.M) == ["x", "x**3"]
    page = (tmp_path / "a.html").read_text()
    assert "<msup>" in page and "{x}^{3}" in page and "probability" in page
    assert "x**3" in driftlab.compare(line, driftlab.load(tmp_path / "a.npz")).index[0]


def test_a_study_counts_exact_selections(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Study(tmp_path)
    study.config["schemes"]["short"]["N"] = 20_000
    libraries = {"method": "equation", "sweep": {"degree": [1, 3]}}
    study.config |= {"replicates": 2, "estimators": {"search": libraries}}
    study.run()
    shares = study.table().set_index("degree").exact_selection
    assert np.isnan(shares[1]) and shares[3] >= 0.5

import shutil

import numpy as np
import pytest
from scipy import stats
from studies import LINE, ROOT

from driftlab.study.design import plan as planning
from driftlab.study.stages.inputs import raw_chunks
from driftlab.study.stages.series import read_series


def risks(study, **labels):
    table = study.table("replicates")
    return table[(table[list(labels)] == list(labels.values())).all(axis=1)]["risk"].tolist()


def test_risks_match_a_closed_form(study):
    # The estimate −x of the drift −2x errs by x, so the risk is E[X²; |X| ≤ 1].
    study.config["models"] = {
        "ou": {"drift": "-2*x", "simulator": "ornstein_uhlenbeck", "domain": [-1, 1]}
    }
    study.config |= {"replicates": 30, "noises": {"none": {"law": "none"}}, "estimators": {}}
    study.config["schemes"]["short"] = {"delta": 0.05, "N": 10_000, "block": 1}
    study.plugin(LINE)
    study.run()
    row = study.table().iloc[0]
    expected = stats.norm(0, 0.5).expect(np.square, lb=-1, ub=1)
    assert row["risk"] == pytest.approx(expected, abs=4 * row["risk_se"])
    assert row["l2_risk"] == pytest.approx(expected, abs=4 * row["l2_risk_se"])
    assert row["risk_se"] == pytest.approx(stats.sem(risks(study, model="ou")))
    assert row["risk"] != row["l2_risk"]


def test_additions_run_only_their_own_jobs_and_change_no_number(study):
    assert study.run() == ["simulate", "observe", "fit"]
    before = risks(study, noise="gauss")
    study.config["noises"] = {"t": {"law": "student", "sd": 1, "df": 5}} | study.config["noises"]
    assert study.run() == ["observe", "fit"]
    shutil.copy(ROOT / "config/polynomial.py", study.folder)
    study.config["estimators"]["poly"] = {"function": "polynomial.py:fit"}
    assert study.run() == ["fit", "fit"]
    shutil.rmtree(study.root)
    study.run()
    assert risks(study, noise="gauss", estimator="spline") == before
    assert study.table()["failed"].sum() == 0


def test_numbers_depend_on_neither_labels_nor_ranges(study, monkeypatch):
    study.run()
    before = risks(study, model="well")
    monkeypatch.setattr(planning, "REPLICATES_PER_JOB", 2)
    study.config["models"] = {"other/name": {"drift": "2*x-x ** 3", "domain": [-2, 2]}}
    study.config["replicates"] = 3
    study.run()
    study.config["replicates"] = 5
    assert study.run().count("fit") == 2
    assert risks(study, model="other/name")[:4] == pytest.approx(before, rel=1e-9)


def test_code_edits_count_and_comment_edits_do_not(study):
    (study.folder / "helper_of_mine.py").write_text("SLOPE = -1")
    (study.folder / "table.txt").write_text("1")
    source = "import helper_of_mine\n" + LINE
    study.plugin(source, depends=["table.txt"])
    study.run()
    study.plugin(f'"""Words."""\n{source}\n# More words.', depends=["table.txt"])
    assert study.run() == []
    for file, text in [("helper_of_mine.py", "SLOPE = -2"), ("table.txt", "2"), ("mine.py", LINE)]:
        (study.folder / file).write_text(text)
        assert study.run() == ["fit"]
    study.config["seed"] += 1
    assert study.run() == ["simulate", "observe", "fit", "fit"]


@pytest.mark.parametrize(
    ("misdeed", "message"),
    [
        ("raise KeyError('oops')", "KeyError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("slope = float('nan')", "NaN"),
    ],
)
def test_a_failing_replicate_is_counted_and_kept(study, misdeed, message):
    study.config["replicates"] = 12
    source = LINE.replace(
        "    return", f"    if rng.random() < 0.5:\n        {misdeed}\n    return"
    )
    study.plugin(source + "\ndef fit_many(observations, rngs):\n    raise ValueError")
    study.run()
    summary, replicates = study.table().set_index("estimator"), study.table("replicates")
    failures = replicates[replicates["status"] == "failed"]
    assert 0 < summary.loc["mine", "failed"] == len(failures) < 12
    assert summary["flagged"].to_dict() == {"spline": False, "mine": True}
    assert failures["traceback"].str.contains(message).all()
    assert summary.loc["mine", "risk"] == pytest.approx(np.nanmean(risks(study, estimator="mine")))


def test_an_exploding_path_names_its_model_and_step(study):
    study.config["schemes"]["short"]["delta"] = 0.8
    study.config["models"]["well"]["substeps"] = 1
    study.run()
    assert study.table()["failed"].tolist() == [4]
    assert study.table("replicates")["error"].str.contains("'well' .* step size 0.8").all()


def test_raw_series_average_to_the_stored_ones(study):
    study.config["schemes"]["short"] = {"delta": 1e-3, "N": 200_000, "block": 20}
    info = "info={'points': len(observations.values), 'q': observations.averaged}, drift="
    study.plugin(LINE.replace("drift=", info), input="raw")
    study.run()
    row = study.table().iloc[1]
    assert (row["points"], row["info_q"], row["q"]) == (200_040, 1, 4)
    plan = study.plan()
    spec = plan.fits[0][0]
    stored = read_series(study.root / spec.inputs[0], 1)[2, : spec.used, 0]
    raw = np.concatenate([observed for _, observed in raw_chunks(spec, 2)])
    np.testing.assert_allclose(raw.reshape(-1, 4).mean(axis=1), stored, atol=1e-9)


def test_a_sweep_gets_a_column_and_paired_comparisons(study):
    study.config["estimators"] = {}
    study.config["schemes"]["short"]["block"] = "auto"
    study.plugin(LINE, sweep={"slope": [-1, -2]})
    study.run()
    summary, pair = study.table(), study.table("comparisons").iloc[0]
    assert summary["slope"].tolist() == [-1, -2]
    assert summary["block"].between(2, 5).all()
    first, second = (risks(study, estimator=label) for label in summary["estimator"])
    assert pair["difference"] / pair["difference_se"] == pytest.approx(
        stats.ttest_rel(first, second).statistic
    )


def test_labels_stay_text_in_a_spreadsheet(study):
    study.config["noises"] = {"=1+1": {"law": "none"}}
    study.run()
    assert ",'=1+1," in (study.root / "summary.csv").read_text()
    assert study.table()["noise"].tolist() == ["=1+1"]

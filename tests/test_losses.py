"""Losses, bias and variance, and the tables that they reach."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from studies import LINE

from driftlab import InputError
from driftlab.study.folder import notes
from driftlab.study.records.codec import from_json, to_json
from driftlab.study.records.sample import Packed, pack
from driftlab.study.summary import tables
from driftlab.study.summary.pointwise import bias_and_variance
from driftlab.support.errors import SetupError

# The true drift −x, plus a constant that is drawn for each replicate and reported.
SHIFTED = """
from types import SimpleNamespace
import numpy as np

def fit(observations, rng, mean=1.0):
    shift = (mean + rng.normal()) / np.sqrt(len(observations.values) / 100)
    return SimpleNamespace(
        drift=lambda x: shift - x,
        band=lambda x, level: (-x - 1, -x + 2),
        diffusion=lambda x: np.full((len(x), 1, 1), 1.5),
        info={"shift": shift, "sigma": 7},
    )
"""
WIDTH = "def loss(points):\n    return (points.upper - points.lower).mean()\n"


@pytest.fixture
def shifted(study):
    study.config |= {"models": {"ou": {"drift": "-x", "domain": [-9, 9]}}, "estimators": {}}
    study.config["noises"] = {"none": {"law": "none"}}
    study.config["schemes"] = {"short": {"delta": 0.1, "N": 98, "block": 1}}
    study.plugin(SHIFTED, "shifted")
    return study


def add_loss(study, source):
    (study.folder / "loss.py").write_text(source)
    study.config["losses"] = study.config.get("losses", {}) | {"mine": "loss.py:loss"}


def test_adding_or_editing_a_loss_reruns_no_fit(shifted):
    shifted.run()
    before, key = shifted.table(), shifted.plan().key
    add_loss(shifted, WIDTH)
    assert shifted.run() == []
    assert shifted.table()["mine"].item() == pytest.approx(3)
    pd.testing.assert_frame_equal(shifted.table()[before.columns], before)

    added = shifted.plan().key
    add_loss(shifted, "# A comment.\n" + WIDTH)
    assert shifted.plan().key == added != key
    add_loss(shifted, WIDTH.replace("return", "return 2 *"))
    assert not shifted.plan().is_published()
    assert shifted.run() == []
    assert shifted.table()["mine"].item() == pytest.approx(6)


def test_a_study_without_losses_unpacks_nothing(shifted, monkeypatch):
    monkeypatch.delattr(Packed, "unpack")
    shifted.run()
    assert shifted.table()["failed"].item() == 0


def test_each_loss_reaches_every_table(shifted):
    shifted.config["schemes"]["short"]["N"] = [98, 398]
    shifted.config["models"]["ou"]["slope"] = -0.75
    shifted.config["losses"] = {"sup": "sup", "l1": "l1", "sigma": "diffusion"}
    shifted.plugin(SHIFTED, "far", mean=5)
    shifted.plugin(LINE, "line", slope=-2)
    add_loss(shifted, WIDTH)
    shifted.run()

    rows = shifted.table("replicates")
    assert (rows["status"] == "ok").all()
    assert rows.query("estimator == 'line'")[["sigma", "mine"]].isna().all(axis=None)
    rows = rows.query("estimator != 'line'")
    for label, expected in {"sup": rows["shift"].abs(), "l1": rows["shift"].abs()}.items():
        np.testing.assert_allclose(rows[label], expected, atol=1e-6)
    np.testing.assert_allclose(rows[["sigma", "info_sigma"]], [[0.25, 7]] * len(rows))

    sup = rows.groupby(["estimator", "N"])["sup"]
    summary = shifted.table().set_index(["estimator", "N"]).loc[sup.mean().index]
    expected = np.transpose([sup.mean(), sup.sem(), sup.median()])
    np.testing.assert_allclose(summary[["sup", "sup_se", "sup_median"]], expected)

    pair = shifted.table("comparisons").query("against == 'far' and N == 98").iloc[0]
    a, b = (sup.get_group((name, 98)).to_numpy() for name in ("shifted", "far"))
    assert pair["sup_ratio"] == pytest.approx(a.mean() / b.mean())
    assert pair["sup_difference_se"] == pytest.approx(pd.Series(a - b).sem())

    rate = shifted.table("rates").set_index("estimator").loc["far"]
    slope = np.log(sup.mean()["far", 398] / sup.mean()["far", 98]) / np.log(398 / 98)
    assert rate["sup_slope_low"] < rate["sup_slope"] == pytest.approx(slope)
    assert (rate["stated_slope"], rate["ladder_in"]) == (-0.75, "T")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("None", "gave None"),
        ("float('nan')", "gave nan"),
        ("'3'", "gave '3'"),
        ("points.x", "must return one number"),
        ("__import__('sys').exit(1)", "SystemExit"),
    ],
)
def test_a_faulty_loss_fails_its_replicates_alone(shifted, fault, message):
    shifted.config["replicates"] = 8
    shifted.config["losses"] = {"sup": "sup"}
    test = "(points.drift - points.true_drift).mean() > 1"
    add_loss(shifted, f"def loss(points):\n    return {fault} if {test} else 2\n")
    shifted.run()
    rows = shifted.table("replicates")
    guilty = rows["shift"] > 1
    assert 0 < guilty.sum() == shifted.table()["failed"].item() < 8
    assert rows["status"].eq("failed").equals(guilty) and rows["mine"].isna().equals(guilty)
    assert all("loss 'mine'" in error and message in error for error in rows["error"][guilty])
    assert rows[["risk", "sup"]].notna().all(axis=None)
    assert message in notes.published(shifted.root).notices[0]


def test_a_loss_that_overwrites_its_points_harms_no_other(shifted):
    add_loss(shifted, "def loss(points):\n    points.drift[:] = 99\n    return 0\n")
    shifted.config["losses"]["sup"] = "sup"
    shifted.run()
    rows = shifted.table("replicates")
    np.testing.assert_allclose(rows["sup"], rows["shift"].abs(), atol=1e-6)


def test_a_loss_that_was_edited_since_the_plan_is_not_published(shifted):
    add_loss(shifted, WIDTH)
    manifest = shifted.plan().manifest
    add_loss(shifted, "def loss(points):\n    return 1\n")
    shifted.root.joinpath("work").mkdir(parents=True)
    with pytest.raises(SetupError, match="edited during the run"):
        tables.run(shifted.root, manifest)


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        ({"risk": "sup"}, "losses.risk: the tables use"),
        ({"l2": "sup"}, "losses.l2: the tables use"),
        ({"a_se": "sup"}, "losses.a_se: the tables use"),
        ({"a-b": "sup"}, "losses.a-b"),
        ({"a": "supp"}, "losses.a: unknown loss"),
        ({"a": "absent.py:loss"}, "losses.a: there is no file"),
        ({"a": "shifted.py:absent"}, "losses.a: .*absent"),
        ({"a": "shifted.py:fit"}, r"losses.a: .*loss\(points\)"),
    ],
)
def test_a_bad_loss_is_refused_before_any_job(shifted, losses, message):
    shifted.config["losses"] = losses
    with pytest.raises(InputError, match=message):
        shifted.plan()


def test_comparisons_are_against_the_reference(shifted):
    shifted.plugin(SHIFTED, "swept", sweep={"mean": [2, 3]})
    shifted.config["reference"] = "shifted"
    shifted.run()
    pairs, risks = shifted.table("comparisons"), shifted.table()["risk"]
    assert pairs["estimator"].tolist() == ["swept[mean=2]", "swept[mean=3]"]
    assert set(pairs["against"]) == {"shifted"}
    np.testing.assert_allclose(pairs["ratio"], risks[1:] / risks[0])


def test_cells_with_different_numbers_of_replicates_are_paired_on_those_they_share(shifted):
    shifted.plugin(SHIFTED, "far", mean=5)
    shifted.run()
    manifest = shifted.plan().manifest
    first, second = manifest.cells
    tables.run(shifted.root, replace(manifest, cells=[first, replace(second, replicates=3)]))
    assert shifted.table()["replicates"].tolist() == [4, 3]
    risks = shifted.table("replicates").query("replicate < 3").groupby("estimator")["risk"].mean()
    pair = shifted.table("comparisons").iloc[0]
    assert (pair["pairs"], pair["ratio"]) == (3, pytest.approx(risks["shifted"] / risks["far"]))


def test_the_bias_and_variance_of_a_random_shift(shifted):
    shifted.run()
    shift = shifted.table("replicates")["shift"]
    pointwise, summary = shifted.table("pointwise"), shifted.table().iloc[0]
    np.testing.assert_allclose(pointwise["truth"], -np.linspace(-9, 9, 81))
    expected = [[shift.mean(), shift.sem(), shift.var()]] * 81
    np.testing.assert_allclose(pointwise[["bias", "bias_se", "variance"]], expected, atol=1e-4)
    total = summary["integrated_squared_bias"] + summary["integrated_variance"]
    assert total == pytest.approx((shift**2).mean(), rel=1e-4)


def test_bias_and_variance_and_their_errors_follow_the_gaussian_law():
    # Errors of (1 + Z)·x on [0, 1] have bias x and variance x², whose integral is 1/3.
    count, x = 20_000, np.linspace(0, 1, 81)
    at_points, integrated = bias_and_variance(np.random.default_rng(0).normal(1, 1, (count, 1)) * x)
    np.testing.assert_allclose(at_points["bias_se"], x / np.sqrt(count), rtol=0.05)
    np.testing.assert_allclose(at_points["variance_se"], x**2 * np.sqrt(2 / count), rtol=0.05)
    for name, spread in {"integrated_squared_bias": 2, "integrated_variance": np.sqrt(2)}.items():
        error = spread / 3 / np.sqrt(count)
        assert integrated[name] == pytest.approx(1 / 3, abs=4 * error)
        assert integrated[f"{name}_se"] == pytest.approx(error, rel=0.05)


@given(arrays(float, st.tuples(st.integers(3, 6), st.just(4)), elements=st.floats(-9, 9)))
def test_the_jackknife_leaves_out_each_replicate(errors):
    count = len(errors)
    variances = np.array([np.delete(errors, i, axis=0).var(axis=0, ddof=1) for i in range(count)])
    expected = np.sqrt(
        (count - 1) / count * ((variances - variances.mean(axis=0)) ** 2).sum(axis=0)
    )
    np.testing.assert_allclose(bias_and_variance(errors)[0]["variance_se"], expected, atol=1e-9)


def test_too_few_replicates_give_no_variance_or_no_error():
    assert np.isnan(list(bias_and_variance(np.ones((1, 3)))[1].values())).all()
    two = bias_and_variance(np.array([[0.0, 0.0], [2.0, 2.0]]))[1]
    np.testing.assert_equal(list(two.values()), [0, np.nan, 2, np.nan])


@given(arrays("f4", st.tuples(st.integers(0, 5), st.integers(1, 3))))
def test_a_packed_matrix_comes_back(matrix):
    np.testing.assert_array_equal(from_json(Packed, to_json(pack(matrix))).unpack(), matrix)

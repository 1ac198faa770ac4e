"""A study's scores, against closed forms."""

from types import SimpleNamespace

import numpy as np
import pytest
from studies import LINE

from driftlab.data.observations import Observations
from driftlab.simulation.model import build_model
from driftlab.study import losses
from driftlab.study.stages.scoring import Scorer

EVEN = np.linspace(-1, 1, 20_001)[:, None]


def score(domain=(-1, 1), **estimate):
    """Against the drift −x, at points that are uniform on [−1, 1]."""
    scorer = Scorer(build_model("-x"), np.array([domain], dtype=float), [0])
    means = Observations(EVEN, 1.0, np.array([0, len(EVEN)]), block=1)
    return scorer.score(SimpleNamespace(**estimate), means, EVEN)


def test_the_oracle_ratio_compares_with_the_best_candidate():
    def candidates(x):
        return np.array([0.5 - x, -2 * x, 2 - x])

    # On [0, 1], which holds half the points, their mean squared errors are 1/4, 1/3 and 4.
    scores = score((0, 1), drift=lambda x: -2 * x, candidates=candidates)
    assert scores.risk == pytest.approx(1 / 6, rel=1e-3)
    assert scores.oracle_ratio == pytest.approx(4 / 3, rel=1e-3)
    assert score(drift=lambda x: -2 * x).oracle_ratio is None


def test_coverage_is_that_of_the_95_percent_band_on_the_central_data():
    def band(x, level):
        return 0 * x - level / 2, 0 * x + level / 2

    # The band holds −x where |x| ≤ 0.475, and the central 90% is |x| ≤ 0.9.
    assert score(drift=np.zeros_like, band=band).coverage == pytest.approx(0.475 / 0.9, abs=0.01)


def test_only_the_l2_risk_is_clipped_at_twice_the_largest_drift():
    scores = score((-0.5, 0.5), drift=lambda x: 100 + 0 * x)
    # F = 1. The error of a constant c is (c² + 1/12) / 2, since half the points count.
    assert scores.l2_risk == pytest.approx((1 + 1 / 12) / 2, rel=1e-3)
    assert scores.risk == pytest.approx((100**2 + 1 / 12) / 2, rel=1e-3)


def score_model(model, domain, test, values=None, stamps=None, block=1, bounds=None, **estimate):
    """The data are the test points, unless `values` are given."""
    values = test[:, : model.dimension] if values is None else values
    data = Observations(values, 1.0, np.array(bounds or [0, len(values)]), stamps, block=block)
    scorer = Scorer(model, np.array(domain, dtype=float), list(range(model.dimension)))
    return scorer.score(SimpleNamespace(**estimate), data, test)


def loss(name, scores):
    return losses.load(name)(losses.ScoredPoints(scores.sample))


def test_the_losses_count_the_points_outside_the_domain_as_the_risks_do():
    scores = score((0, 1), drift=np.zeros_like, diffusion=lambda x: (1 + x)[:, :, None])
    # Both errors are x, on half of the points.
    assert loss("sup", scores) == pytest.approx(1, abs=0.005)
    assert loss("l1", scores) == pytest.approx(1 / 4, rel=0.005)
    assert loss("diffusion", scores) == pytest.approx(1 / 6, rel=0.005)
    assert scores.sample.points == 1024


def test_a_band_is_kept_at_the_same_points_as_the_drift():
    sample = score(drift=np.sin, band=lambda x, level: (x - level, 2 * x)).sample
    points = losses.ScoredPoints(sample)
    x = points.x
    kept = [points.drift, points.true_drift, points.lower, points.upper]
    np.testing.assert_allclose(kept, [np.sin(x), -x, x - 0.95, 2 * x], atol=1e-6)


def test_any_square_root_of_the_covariance_has_no_error():
    model = build_model(["-x1", "-x2"], [[3, 4], [0, 2]])
    root = np.linalg.cholesky([[25, 8], [8, 4]])
    estimate = {"drift": np.negative, "diffusion": lambda x: np.tile(root, (len(x), 1, 1))}
    scores = score_model(model, [[-1, 1]] * 2, np.hstack([EVEN, EVEN]), **estimate)
    assert loss("diffusion", scores) == pytest.approx(0, abs=1e-12)


def test_the_true_sigma_under_a_transform():
    # X = exp(Z) has the diffusion 2X.
    model = build_model("-x", "2", transform="exp(x)")
    scores = score_model(model, [[1, 3]], EVEN + 2, drift=np.negative, diffusion=np.ones_like)
    points = losses.ScoredPoints(scores.sample)
    np.testing.assert_allclose(points.true_sigma, 2 * points.x, rtol=1e-6)


def test_a_faulty_diffusion_fails_only_the_loss_that_needs_it():
    scores = score(drift=np.negative, diffusion=lambda x: np.ones(3))
    assert (scores.risk, loss("sup", scores)) == (0, 0)
    with pytest.raises(ValueError, match=r"diffusion failed.*shape"):
        loss("diffusion", scores)


def test_gaps_and_the_last_two_values_of_each_track_are_not_scored():
    values = np.array([1, np.nan, 2, 9, 9, 3, 9, 9])[:, None]
    model = build_model("-x")
    scores = score_model(model, [[-9, 9]], EVEN, values, bounds=[0, 5, 8], drift=np.zeros_like)
    assert scores.risk == pytest.approx((1 + 4 + 9) / 3)


def test_angles_are_averaged_across_the_cut_and_the_domain_may_be_any_turn():
    model = build_model("cos(x) - 1", period="2*pi")
    values = np.tile([np.pi - 0.1, 0.1 - np.pi], 10)[:, None]
    test = 3 * np.pi * EVEN
    scores = score_model(model, [[0, 2 * np.pi]], test, values, block=2, drift=np.zeros_like)
    assert scores.risk == pytest.approx(4)  # at π, and not 0 at the plain mean
    assert scores.l2_risk == pytest.approx(3 / 2, rel=1e-3)
    assert np.abs(losses.ScoredPoints(scores.sample).x).max() <= np.float32(np.pi)


def test_a_model_of_order_2_is_scored_on_whole_states():
    model, states = build_model("-x - v", order=2), np.hstack([EVEN, 9 * EVEN[::-1]])
    scores = score_model(model, [[-1, 1]], states, drift=lambda z: -z[:, :1], order=2)
    assert scores.risk == pytest.approx(81 / 3, rel=1e-3)
    exact = score_model(model, [[-1, 1]], states, drift=lambda z: -z.sum(axis=1), order=2)
    assert exact.l2_risk == pytest.approx(0)  # the clip leaves room for the velocities
    assert exact.drift == pytest.approx(np.linspace(1, -1, 81))


def test_an_estimate_of_the_wrong_order_is_refused():
    with pytest.raises(ValueError, match="model has order 1, and the estimate has order 2"):
        score(drift=np.negative, order=2)
    model, states = build_model("-x - v", order=2), np.hstack([EVEN, EVEN])
    with pytest.raises(ValueError, match="model has order 2, and the estimate has order 1"):
        score_model(model, [[-1, 1]], states, drift=np.negative)


def test_a_drift_that_depends_on_time_is_taken_at_each_points_own_time():
    model, values = build_model("t - x", "1 + t", start=0), np.zeros((16, 1))
    estimate = {"drift": np.negative, "diffusion": np.ones_like}
    test, stamps = np.hstack([EVEN, 3 * np.abs(EVEN)]), np.tile(np.arange(8.0), 2)
    scores = score_model(model, [[-1, 1]], test, values, stamps, 2, [0, 8, 16], **estimate)
    assert scores.risk == pytest.approx((0.5**2 + 2.5**2) / 2)  # each track begins at time 0
    assert (scores.l2_risk, loss("diffusion", scores)) == pytest.approx((3, 3), rel=0.01)


def test_the_printed_table_holds_the_cells_that_the_paper_has(study):
    schemes = {
        "printed": {"delta": 1e-4, "N": 100_000, "block": 100},
        "not_printed": {"delta": 1e-4, "N": 100_000, "block": 50},
    }
    study.config |= {"printed": "schmisser2011", "schemes": schemes, "estimators": {}}
    study.config["models"] = {"model1": {"drift": "-2*x", "domain": [-1, 1]}}
    study.config["noises"] = {"gaussian": {"law": "gaussian", "sd": 1}}
    study.plugin(LINE)
    study.run()
    (row,) = study.table("printed").to_dict("records")
    printed = [row[f"printed_{name}"] for name in ("risk", "oracle_ratio", "m", "r")]
    assert printed == [0.27, 1.14, 0.02, 1.02]
    risk = study.table("replicates").query("scheme == 'printed'")["risk"].mean()
    assert (row["block"], row["risk"], row["ratio"]) == pytest.approx((100, risk, risk / 0.27))

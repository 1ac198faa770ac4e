"""A study's scores, against closed forms."""

from types import SimpleNamespace

import numpy as np
import pytest
from studies import LINE

from driftlab.data.observations import Observations
from driftlab.simulation.model import build_model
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

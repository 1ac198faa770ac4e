"""Stepping through one replicate of a study."""

import numpy as np
import pytest
from studies import LINE

from driftlab import InputError, replicate

TELLING = """
from types import SimpleNamespace

def fit(observations, rng, noise_sd, slope):
    info = {"sum": observations.values.sum(), "dt": observations.dt, "draw": rng.random()}
    return SimpleNamespace(drift=lambda x: slope * x, info=info)
"""


@pytest.mark.parametrize("given_as", ["stored", "raw"])
def test_a_replicate_is_what_its_estimator_got(study, given_as):
    study.config["schemes"]["short"] = {"delta": 1e-3, "N": 100_000, "block": 20}
    study.plugin(TELLING, input=given_as, noise_sd="known", sweep={"slope": [-1, -2]})
    study.run()
    row = study.table("replicates").set_index(["estimator", "replicate"]).loc["mine[slope=-2]", 2]
    given = replicate("study.yaml", 2, estimator="mine[slope=-2]")
    assert given.observations.values.sum() == pytest.approx(row["sum"], rel=1e-9)
    assert (given.observations.dt, given.rng.random()) == (row["dt"], row["draw"])
    assert given.settings == {"noise_sd": 0.3, "slope": -2}


def test_a_replicate_must_be_one_of_one_cell(study):
    study.plugin(LINE)
    with pytest.raises(InputError, match="give estimator, one of spline, mine"):
        replicate(study.write(), 0)
    for index in (-1, 4):
        with pytest.raises(InputError, match="from 0 to 3"):
            replicate(study.write(), index, estimator="mine")
    later = replicate(study.write(), 70, estimator="mine", overrides={"replicates": 80})
    assert np.isfinite(later.observations.values).all()


def test_the_log_names_the_replicate_that_failed(study, capfd):
    fails = "    assert rng.bit_generator.seed_seq.spawn_key != (2,)\n    return"
    study.plugin(LINE.replace("    return", fails))
    study.run()
    log = capfd.readouterr().err
    assert "replicate 2 failed:\nTraceback" in log
    assert log.count("failed") == 1

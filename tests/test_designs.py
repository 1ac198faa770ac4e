"""Sweeps, tracks, random times, and the user's own simulators and noises."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats
from studies import LINE

from driftlab import InputError, replicate
from driftlab.study.replay import raw_columns
from driftlab.study.stages.series import read_series

OU = {"drift": "-x", "domain": [-2, 2]}
TELLING = """
import numpy as np
from types import SimpleNamespace

def fit(observations, rng):
    info = {"sum": np.nansum(observations.values), "clock": observations.clock().sum()}
    return SimpleNamespace(drift=lambda x: -x, info=info)
"""
OWN = """
import time

def simulate(times, rng, scale=1):
    if rng.bit_generator.seed_seq.spawn_key == (2,):
        {fault}
    return scale * rng.standard_normal(len(times))

def observe(x, times, rng, shift=0):
    if x[0] == {first!r}:
        {fault}
    return x + shift
"""


@pytest.fixture
def bare(study):
    """With no noise, and an estimator that takes no time."""
    study.config |= {"models": {"ou": dict(OU)}, "noises": {"none": {"law": "none"}}}
    study.config["estimators"] = {}
    study.plugin(LINE)
    return study


def data(study, index=0, **labels):
    return replicate(study.write(), index, **labels).observations


def test_poisson_gaps_are_exponential(bare):
    bare.config["schemes"]["short"] |= {"times": "poisson", "tracks": 2}
    plan = bare.plan()
    (columns,) = raw_columns(plan, [0], 0)
    first, second = (np.diff(columns["time"][columns["track"] == k], prepend=0) for k in (0, 1))
    assert stats.kstest(np.r_[first, second], stats.expon(scale=0.01).cdf).pvalue > 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05
    # The path was stepped over those very gaps.
    moves = np.diff(columns["x"][columns["track"] == 0]) / np.sqrt(first[1:])
    assert stats.kstest(moves, "norm").pvalue > 0.01


def test_a_larger_missing_share_loses_the_same_points_and_more(bare):
    bare.config["schemes"]["short"]["sweep"] = {"missing": [0, 0.1, 0.3]}
    whole, few, many = (data(bare, scheme=f"short[missing={p}]").values for p in (0, 0.1, 0.3))
    assert stats.binomtest(int(np.isnan(many).sum()), len(many), 0.3).pvalue > 0.01
    assert np.isnan(many[np.isnan(few)]).all()
    assert np.array_equal(many[~np.isnan(many)], whole[~np.isnan(many)])


@pytest.mark.parametrize("start", [None, 2.0])
def test_tracks_and_their_test_points_have_the_law_of_the_process(bare, start):
    bare.config["models"]["ou"]["start"] = start
    bare.config["schemes"]["short"] = {"tracks": 1000, "N": 20, "delta": 0.05}
    bare.run()
    t = 0.05 * np.arange(1, 21)
    mean = np.zeros(20) if start is None else start * np.exp(-t)
    sd = np.full(20, 0.5**0.5) if start is None else np.sqrt((1 - np.exp(-2 * t)) / 2)
    tracks = np.array(data(bare).tracks)[..., 0]
    for k in (0, 19):
        assert stats.kstest(tracks[:, k], stats.norm(mean[k], sd[k]).cdf).pvalue > 0.001
    (file,) = (bare.root / "work/test_paths").iterdir()
    tests = read_series(file, 1)
    assert tests.mean() == pytest.approx(mean.mean(), abs=0.04)
    assert np.mean(tests**2) == pytest.approx(np.mean(mean**2 + sd**2), rel=0.06)


def test_swept_values_share_their_random_numbers(bare):
    bare.config["models"]["ou"] |= {"drift": "-a*x", "substeps": 1, "sweep": {"a": [1, 3]}}
    bare.config["noises"] = {"g": {"law": "gaussian", "sweep": {"sd": [0, 0.1, 0.3]}}}

    def values(a, sd):
        return data(bare, model=f"ou[a={a}]", noise=f"g[sd={sd}]").values[:, 0]

    slow, fast = values(1, 0), values(3, 0)
    kicks = [x[1:] - (1 - a * 0.01) * x[:-1] for a, x in ((1, slow), (3, fast))]
    assert kicks[0] == pytest.approx(kicks[1], abs=1e-12)
    assert values(3, 0.3) - fast == pytest.approx(3 * (values(1, 0.1) - slow), abs=1e-12)


@pytest.mark.parametrize(
    ("section", "entry", "name"),
    [
        ("models", OU | {"drift": "-beta*x"}, "beta"),
        ("models", OU | {"jumps": {"sd": 0.5}}, "jumps.rate"),
        ("noises", {"law": "gaussian", "sd": 0.1}, "correlation_time"),
        ("schemes", {"T": 100}, "delta"),
        ("schemes", {"N": 100, "delta": 0.1}, "missing"),
    ],
)
@settings(max_examples=5, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(values=st.permutations([0.1, 0.2, 0.3, 0.4]))
def test_a_further_swept_value_only_adds_jobs(bare, section, entry, name, values):
    def jobs(swept):
        bare.config[section] = {"it": entry | {"sweep": {name: swept}}}
        return set(bare.plan().specs)

    assert jobs(values) == jobs(values[1:]) | jobs(values[:1])
    assert jobs(values[1:]) < jobs(values)


def test_a_further_value_runs_its_cells_and_gets_a_row(bare):
    bare.config["noises"] = {"g": {"law": "gaussian", "sweep": {"sd": [0.1]}}}
    bare.run()
    bare.config["noises"]["g"] |= {"sweep": {"sd": [0.2, 0.1]}, "name": "Gaussian"}
    assert bare.run() == ["observe", "fit"]
    assert bare.table()["sd"].tolist() == [0.2, 0.1]


def test_a_grid_entry_sets_its_own_replicates(bare):
    bare.plugin(LINE, name="other")
    bare.config["grid"] = [{}, {"estimators": ["other"], "replicates": 7}]
    bare.run()
    assert bare.table("replicates").value_counts("estimator").to_dict() == {"other": 7, "mine": 4}


@pytest.mark.parametrize(
    "model", [OU | {"drift": "sin(t) - x"}, {"drift": "-sin(x)", "period": "2*pi"}, OU]
)
def test_every_estimator_and_a_replay_get_the_same_data(bare, model):
    bare.config["models"]["ou"] = model
    bare.config["noises"] = {"g": {"law": "gaussian", "sd": "0.1*abs(x)", "correlation_time": 0.1}}
    bare.config["schemes"]["short"] |= {"tracks": 3, "times": "poisson", "missing": 0.1}
    bare.plugin(TELLING, sweep={"input": ["stored", "raw"]})
    bare.run()
    rows = bare.table("replicates").query("replicate == 1")
    again = data(bare, 1, estimator="mine[input=raw]")
    assert rows["sum"].tolist() == [np.nansum(again.values)] * 2
    assert rows["clock"].tolist() == [again.clock().sum()] * 2


@pytest.mark.parametrize("section", ["models", "noises"])
@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("raise KeyError('lost')", "KeyError: 'lost'"),
        ("return None", "must return the shape"),
        ("return times * float('nan')", "not finite"),
        ("time.sleep(60)", "time_limit of 0.5 s"),
    ],
)
def test_a_faulty_function_fails_its_replicate_alone(bare, section, fault, error):
    first = float(data(bare, 2).values[0, 0])
    (bare.folder / "own.py").write_text(OWN.format(fault=fault, first=first))
    limit = {"time_limit": 0.5} if "sleep" in fault else {}
    if section == "models":
        bare.config["models"]["ou"] |= {"function": "own.py:simulate", **limit}
        bare.config["noises"] = {"g": {"law": "gaussian", "sd": 0.1}}
    else:
        bare.config["noises"] = {"own": {"function": "own.py:observe", **limit}}
    bare.run()
    rows = bare.table("replicates")
    assert rows["status"].tolist() == ["ok", "ok", "failed", "ok"]
    assert error in rows["error"][2]
    if "raise" in fault:
        assert 'own.py", line' in rows["traceback"][2]


def test_a_function_is_keyed_by_its_code_and_gets_its_parameters(bare):
    file, code = bare.folder / "own.py", OWN.format(fault="pass", first=0)
    file.write_text(code)
    bare.config["models"]["ou"] |= {"function": "own.py:simulate", "sweep": {"scale": [1, 2]}}
    one = data(bare, model="ou[scale=1]").values
    assert np.array_equal(data(bare, model="ou[scale=2]").values, 2 * one)
    jobs = set(bare.plan().specs)
    file.write_text(code + "# a comment\n")
    assert set(bare.plan().specs) == jobs
    file.write_text(code.replace("return scale", "return -scale"))
    assert jobs.isdisjoint(bare.plan().specs)
    assert np.array_equal(data(bare, model="ou[scale=1]").values, -one)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"models": {"order": 2, "drift": "-x - v"}}, "estimators.spline: method: .*order 2"),
        ({"models": {"sweep": {"thetta": [1, 2]}}}, "models.well: .*thetta"),
        ({"models": {"sweep": {"start": [*range(40)], "burn_in": [*range(40)]}}}, "1,000 models"),
        ({"models": {"function": "absent.py:f"}}, "models.well: function: "),
        ({"models": {"time_limit": 3}}, "go with a `function`"),
        (
            {
                "models": {"drift": "-x", "simulator": "ornstein_uhlenbeck"},
                "schemes": {"times": "poisson"},
            },
            "models.well: simulator: .*even times",
        ),
        ({"noises": {"sweep": {"sd": [1, -1]}}}, "noises.gauss: sweep: with sd=-1: sd: "),
        ({"noises": {"sweep": {"sdd": [1, 2]}}}, "noises.gauss: sdd: "),
        ({"noises": {"sd": "abs(x2)"}}, "noises.gauss: sd: "),
        ({"noises": {"law": "laplace", "correlation_time": 1}}, "noises.gauss: correlation_time"),
        ({"noises": {"sd": "abs(x)"}, "estimators": {"noise_variance": "known"}}, "`known`"),
        ({"schemes": {"tracks": [2, 4], "N": [100, 200]}}, "schemes.short: tracks: "),
        ({"schemes": {"tracks": 10**6}}, "schemes.short: tracks: .*values at once"),
        ({"schemes": {"missing": 1}}, "schemes.short.missing: "),
    ],
)
def test_an_impossible_combination_is_refused_with_its_key(study, changes, message):
    for section, keys in changes.items():
        (entry,) = study.config[section].values()
        entry.update(keys)
    with pytest.raises(InputError, match=message):
        study.plan()


def test_a_rung_of_tracks_is_selected_by_its_label(bare):
    bare.config["schemes"]["short"] |= {"tracks": [2, 5], "N": 40}
    with pytest.raises(InputError, match=r"give scheme, one of short\[tracks=2\], short"):
        data(bare)
    few, many = (data(bare, scheme=f"short[tracks={count}]").tracks for count in (2, 5))
    assert (len(few), len(many)) == (2, 5)
    assert few[0][0] != many[0][0]  # the rungs are independent


def test_the_config_as_read_gives_the_same_jobs(study):
    study.config["models"]["well"] |= {"drift": "-a*x", "sweep": {"a": [1, 2]}}
    study.config["schemes"]["short"] = {"N": 100, "sweep": {"delta": [0.1, 0.2]}}
    study.config["estimators"]["spline"]["sweep"] = {"kappa": [2, 3]}
    plan = study.plan()
    study.config = plan.config.as_read()
    assert "kappa" not in study.config["estimators"]["spline"]
    assert set(study.plan().specs) == set(plan.specs)


@pytest.mark.parametrize("tracks", [1, 3])
def test_order_two_is_scored_on_positions_and_velocities(bare, tracks):
    bare.config["models"]["ou"] = {"order": 2, "drift": "-4*x - 2*v", "domain": [-9, 9]}
    bare.config["schemes"]["short"] = {"T": 300, "delta": 0.05, "tracks": tracks}
    bare.plugin(LINE.replace("drift=lambda x: slope * x", "order=2, drift=lambda z: -4 * z[:, 0]"))
    bare.run()
    assert data(bare).dimension == 1
    # The estimate leaves out 2v, and v has the variance σ²/(2·2).
    assert bare.table()["l2_risk"][0] == pytest.approx(1, rel=0.1)


def test_a_drift_in_time_is_scored_at_the_times_of_its_tracks(bare):
    bare.config["models"]["ou"] = {"drift": "t - x", "start": 0, "domain": [-9, 9]}
    bare.config["schemes"]["short"] = {"T": 1, "delta": 0.02, "tracks": 20, "block": 1}
    bare.run()
    mean_square = np.mean((0.02 * np.arange(1, 51)) ** 2)
    assert bare.table().loc[0, ["risk", "l2_risk"]].tolist() == pytest.approx([mean_square] * 2)

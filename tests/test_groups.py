import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from typer.testing import CliRunner

import driftlab
from driftlab import InputError, Observations
from driftlab.cli.app import app
from driftlab.data.reading import read_observations
from driftlab.data.reading.options import ReadOptions
from driftlab.fits.groups import displacement
from driftlab.fits.groups.walk import fit_walk


def run(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)], catch_exceptions=False).stdout


def walk(rng, n, D=0.5, noise=0.0, blurred=False, d=2):
    fine = np.cumsum(rng.normal(0, np.sqrt(2 * D / 20), (n * 20, d)), axis=0).reshape(n, 20, d)
    return (fine.mean(axis=1) if blurred else fine[:, -1]) + rng.normal(0, noise, (n, d))


def test_a_walk_has_the_profile_likelihood_of_the_dense_gaussian():
    rng = np.random.default_rng(0)
    times = np.sort(rng.choice(60, 40, replace=False)).astype(float)
    y = walk(rng, 60, noise=1.0)[times.astype(int)]
    second = 2 * np.eye(39) - np.eye(39, k=1) - np.eye(39, k=-1)

    def deviance(variance, noise):
        law = stats.multivariate_normal(cov=variance * np.diag(np.diff(times)) + noise * second)
        return -2 * law.logpdf(np.diff(y, axis=0).T).sum()

    def profile(variance):
        return optimize.minimize_scalar(lambda r: deviance(variance, r), bounds=(0, 9)).fun

    fitted = fit_walk(Observations(y, 1.0, np.array([0, 40]), times), exposure=0.0)
    best = optimize.minimize_scalar(profile, bounds=(0.05, 5))
    assert fitted.variance.value == pytest.approx(best.x, rel=0.02)
    for end in fitted.variance[1:]:
        assert profile(end) - best.fun == pytest.approx(3.84, abs=0.05)


@pytest.mark.parametrize(("noise", "blurred"), [(0.0, False), (0.7, False), (0.2, True)])
def test_the_interval_of_d_covers_in_short_tracks(noise, blurred):
    rng = np.random.default_rng(1)
    tracks = {k: walk(rng, 25, noise=noise, blurred=blurred) for k in range(300)}
    table = driftlab.fit_groups(tracks, 1.0).table
    assert 0.91 <= ((table.D_low < 0.5) & (table.D_high > 0.5)).mean() <= 0.99
    assert table.msd_observed.mean() == pytest.approx(table.msd_implied.mean(), rel=0.15)


def test_displacements_pair_values_by_time_and_within_tracks():
    times = np.array([0.0, 1, 3, 4, 0, 1])
    values = np.array([[0.0], [1], [3], [4], [100], [101]])
    data = Observations(values, 1.0, np.array([0, 4, 6]), times)
    assert displacement.observed(data, np.array([1, 2, 3])).tolist() == [1, 4, 9]


def test_a_directed_track_is_pointed_out():
    y = walk(np.random.default_rng(5), 40)
    table = driftlab.fit_groups({"free": y, "driven": y + np.arange(40)[:, None]}, 1.0).table
    assert table.note.str.contains("directed").tolist() == [False, True]


def test_no_group_is_dropped():
    y = walk(np.random.default_rng(2), 30, d=1)
    data = {"good": y, "short": y[:3], "empty": y[:0], "flat": 0 * y, "infinite": y + np.inf}
    table = driftlab.fit_groups(data, 1.0).table.set_index("group")
    assert table.status.tolist() == ["fitted", "too short", "too short", "failed", "failed"]
    assert "constant" in table.note["flat"]
    with pytest.raises(InputError, match="exposure"):
        driftlab.fit_groups({"a": y, "b": y}, 1.0, exposure=5)


def test_each_track_of_a_file_is_a_row_and_its_label_stays_text(tmp_path):
    rng = np.random.default_rng(3)
    tracks = {"=1+1": walk(rng, 30), "<b>$x": walk(rng, 40, D=50), "brief": walk(rng, 2)}
    frames = [
        pd.DataFrame({"track": k, "t": np.arange(len(y)) / 10, "x": y[:, 0], "y": y[:, 1]})
        for k, y in tracks.items()
    ]
    file, table, page = (tmp_path / name for name in ("in.csv", "out.csv", "out.html"))
    pd.concat(frames).sample(frac=1, random_state=0).to_csv(file, index=False)
    options = ["--value-unit", "nm", "--table", table, "--report", page, "--json"]
    rows = {row["group"]: row for row in json.loads(run(file, "--by", "track", *options))["groups"]}
    for row in driftlab.fit_groups(tracks, 0.1).to_dict()["groups"]:
        assert rows[row["group"]]["D"] == pytest.approx(row["D"])
    assert (rows["brief"]["status"], rows["brief"]["D"]) == ("too short", None)
    assert "'=1+1" in pd.read_csv(table).group.tolist()
    assert "<b>" not in page.read_text()
    assert "nm²" in page.read_text()


def test_conditions_may_share_their_track_labels_and_have_their_own_steps(tmp_path):
    rng = np.random.default_rng(4)
    frames = [
        pd.DataFrame({"dose": dose, "track": k, "time": np.arange(20) * dt, "x": y[:, 0]})
        for k in range(3)
        for dose, dt, y in (("1.10", 0.5, walk(rng, 20)), ("1.1", 0.1, walk(rng, 20)))
    ]
    pd.concat(frames).to_csv(tmp_path / "in.csv", index=False)
    reading = read_observations(tmp_path / "in.csv", ReadOptions(by="dose"))
    parts = [reading.grouping.part(reading.observations, index) for index in range(2)]
    assert reading.grouping.labels == ["1.1", "1.10"]
    assert [part.dt for part in parts] == pytest.approx([0.1, 0.5])
    assert parts[1].bounds.tolist() == [0, 20, 40, 60]
    assert parts[1].tracks[2].ravel() == pytest.approx(frames[4].x.to_numpy())


def test_no_step_crosses_the_rows_of_another_condition(tmp_path):
    light = np.repeat(["on", "off", "on"], 30)
    pd.DataFrame({"light": light, "x": np.sin(np.arange(90))}).to_csv(
        tmp_path / "a.csv", index=False
    )
    reading = read_observations(tmp_path / "a.csv", ReadOptions(by="light", dt=1.0))
    assert reading.grouping.part(reading.observations, 1).bounds.tolist() == [0, 30, 60]


def test_long_groups_get_the_fit_that_each_would_get_alone():
    data = {k: driftlab.simulate(f"-{k}*x", dt=0.05, n=4000, seed=k) for k in (1, 3)}
    table = driftlab.fit_groups(data, 0.05, drift="-k*x").table
    alone = driftlab.fit(data[3], 0.05, drift="-k*x")
    row = table.iloc[1]
    assert row.parameter_k == alone.parameters.estimate["k"]
    assert (row.D_low, row.D_high) == pytest.approx(alone.intervals["D"])
    assert row.mean_rate == pytest.approx(row.parameter_k, rel=0.01)
    assert row.msd_implied == pytest.approx(row.sigma**2 / row.parameter_k, rel=0.1)


@pytest.mark.parametrize("clock", ["date", "age_BP", "year"])
def test_paths_are_written_in_the_times_of_the_file(tmp_path, clock):
    y = driftlab.simulate("-x", dt=0.05, n=2000, seed=0)
    y[700] += 8
    times = {
        "date": pd.date_range("2001-02-03", periods=2003).strftime("%Y-%m-%d"),
        "age_BP": 50_000 - 10.0 * np.arange(2003),
        "year": 1000 + np.arange(2003) / 4,
    }[clock].tolist()
    pd.DataFrame({clock: times[:2000], "x": y})[::-1].to_csv(tmp_path / "in.csv", index=False)
    files = {name: tmp_path / f"{name}.csv" for name in ("smooth", "forecast", "events")}
    run(tmp_path / "in.csv", "--steps", 3, *(f"--{name}={file}" for name, file in files.items()))
    smooth, forecast, events = map(pd.read_csv, files.values())
    assert [*smooth.time, *forecast.time] == times
    assert np.median(abs(smooth["mean"] - y)) < 0.1
    assert events.time.tolist() == [times[700]]

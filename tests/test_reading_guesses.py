"""A guess that reorders, regroups, respaces or drops rows is borne out by the data, or asked."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from driftlab import InputError
from driftlab.data.reading import read_observations
from driftlab.data.reading.options import ReadOptions

N = 600
TIMES = np.arange(N) / 20


def series(seed, n=N):
    """An Ornstein–Uhlenbeck series with a relaxation time of 20 steps."""
    shocks = np.random.default_rng(seed).normal(0, 0.22, n)
    return lfilter([1], [1, -0.95], shocks).round(5)


X = series(0)


@pytest.fixture
def read(tmp_path):
    def reader(table, **options):
        pd.DataFrame(table).to_csv(tmp_path / "data.csv", index=False)
        return read_observations(tmp_path / "data.csv", ReadOptions(**options))

    return reader


def assert_tracks(reading, *tracks):
    found = sorted(track[:, 0].tolist() for track in reading.observations.tracks)
    assert found == sorted(list(track) for track in tracks)


@pytest.mark.parametrize("name", ["time", "date"])
@pytest.mark.parametrize(
    ("spelling", "step"),
    [
        ("%Y%m", "MS"),
        ("%Y%m%d", "D"),
        ("%Y%m%d%H", "h"),
        ("%Y%m%d%H%M", "10min"),
        ("%Y%m%d%H%M%S", "7s"),
        ("%Y%m%d%H%M%S.%f", "10ms"),
        ("%Y%j", "D"),
        ("%Y%j%H%M", "3h"),
        ("%y%m%d", "D"),
        ("%y%m%d%H", "h"),
        ("%d%m%Y", "D"),
        ("%m%d%Y", "B"),
        ("%G%V", "W"),
        ("%Y.%m", "MS"),
        ("%Y%m%d.%H", "h"),
        ("%H%M", "2min"),
        ("%H%M%S.%f", "250ms"),
        ("%H%M%S", "30s"),
        ("%Y%m%dT%H%M%S", "7s"),
        ("%Y%m%d %H:%M", "h"),
        ("%Y %m %d %H:%M", "h"),
        ("%d %m %Y %H:%M", "h"),
    ],
)
def test_compact_and_spaced_dates(read, name, spelling, step):
    dates = pd.date_range("1998-12-01", periods=N, freq=step)
    reading = read({name: dates.strftime(spelling), "x": X}, time_unit="s")
    assert_tracks(reading, X)
    np.testing.assert_allclose(reading.observations.clock(), (dates - dates[0]).total_seconds())


@pytest.mark.parametrize(
    "times",
    [
        np.arange(N) // 50 * 100 + np.arange(N) % 50,
        2_018_001 + np.arange(N) + np.arange(N) // 100,
        1_700_100_000_000 + 1000 * np.arange(N),
        1_601_010_000 + 3600 * np.arange(N),
        1950 + np.arange(N) / 100,
        100 * np.arange(N),
    ],
    ids=["bursts", "dropped frames", "epoch ms", "epoch s", "decimal years", "hundreds"],
)
def test_plain_numbers_that_resemble_compact_dates_stay_numbers(read, times):
    clock = read({"time": times, "x": X}).observations.clock()
    np.testing.assert_allclose(np.diff(clock), np.diff(times))


@pytest.mark.parametrize("origin", [100_000, 200_001, 20_200_101, 1_701_010_100, 2_020_010_100])
@pytest.mark.parametrize("step", [1, 100, 3600])
def test_numbers_that_start_like_a_date_stay_numbers(read, origin, step):
    data = read({"time": origin + step * np.arange(N), "x": X}).observations
    assert (data.dt, data.stamps) == (step, None)


@pytest.mark.parametrize(
    ("spelling", "step"),
    [
        ("1700000000{:09}", 100),
        ("1700000000.{:09}", 1e-7),
        ("2023-11-14T22:13:20.{:09}", 1e-7),
    ],
)
@pytest.mark.parametrize("blank", [False, True])
def test_times_stay_exact_until_their_origin_is_subtracted(read, spelling, step, blank):
    stamps = [spelling.format(100 * k) for k in range(N)]
    reading = read({"timestamp": stamps + [""] * blank, "x": [*X, *[0] * blank]})
    assert reading.observations.dt == pytest.approx(step, rel=1e-9)
    assert reading.observations.stamps is None


@pytest.mark.parametrize(
    "temperature",
    [
        300 + series(1),
        (300 + series(1)).round(1),
        300 + X + series(1) / 50,
        np.random.default_rng(1).normal(300, 1, N),
        20 + 50 * np.exp(-TIMES / 10),
        300 + TIMES + np.random.default_rng(1).normal(0, 0.04, N),
    ],
    ids=["wandering", "rounded", "correlated", "white", "cooling", "heating"],
)
def test_a_temperature_called_t_orders_nothing(read, temperature):
    assert_tracks(read({"T": temperature, "x": X}, dt=0.05, columns=["x"]), X)
    with pytest.raises(InputError, match="--dt, or --time T"):
        read({"T": temperature, "x": X}, columns=["x"])


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize(
    "current",
    [
        (10 * series(1)).round(),
        (10 * X).round(),
        TIMES.round(),
        np.random.default_rng(1).poisson(9, N),
    ],
)
def test_a_measurement_called_id_groups_nothing(read, current, timed):
    clock, options = ({"time": TIMES}, {}) if timed else ({}, {"dt": 0.05})
    assert_tracks(read(clock | {"ID": current, "x": X}, columns=["x"], **options), X)


@pytest.mark.parametrize("offset", [0, 0.01])
def test_interleaved_tracks_are_told_apart(read, offset):
    other = series(1)
    times = np.c_[TIMES, TIMES + offset].ravel()
    assert_tracks(read({"id": [4, 7] * N, "t": times, "x": np.c_[X, other].ravel()}), X, other)


def test_a_label_that_parts_equal_times_is_put_to_the_user(read):
    table = {"the fish": ["a", "b"] * (N // 2), "t": np.repeat(TIMES[: N // 2], 2), "x": X}
    with pytest.raises(InputError, match=r"--track 'the fish'.*--one-track"):
        read(table)
    assert_tracks(read(table, track="the fish"), X[::2], X[1::2])
    assert_tracks(read(table, one_track=True), X)


@pytest.mark.parametrize(
    "names",
    [
        ["Ada", "#2", "Bo", "Max"],
        ["#1", "#2", "#3", "#4"],
        ["# 1", "% fat", "@home", "Total"],
        ["Mean", "1", "2", "#3"],
        ["Max", "1", "2", "3"],
        ["NA", "None", "nan", "Bo"],
        ["1.1", "1.10", "1.2", "1.20"],
    ],
    ids=str,
)
@pytest.mark.parametrize("place", range(3))
def test_any_text_may_name_a_track(read, names, place):
    table = pd.DataFrame({"time": TIMES, "x": X})
    table.insert(place, "animal", np.repeat(names, N // 4))
    assert_tracks(read(table, track="animal"), *X.reshape(4, -1))


def test_flawed_rows_on_top_are_not_titles(read):
    cells = [f"{x} kg" for x in X[:30]] + list(X[30:])
    with pytest.raises(InputError, match="row 2: "):
        read({"time": TIMES, "x": cells})


def test_kinds_of_space_in_a_label_are_alike(read):
    labels = ["cell 1", "cell\u00a01", "cell 1\u00a0"] * 100 + ["cell 2"] * 300
    assert_tracks(read({"track": labels, "time": TIMES, "x": X}), X[:300], X[300:])


def test_a_label_may_stand_only_on_the_first_row_of_its_track(read):
    labels = ["a", *[""] * 299, "b", *[""] * 299]
    assert_tracks(read({"track": labels, "time": TIMES, "x": X}), X[:300], X[300:])


@pytest.mark.parametrize("restart", [0, 0.025, 10, 10.013, 10.025, 29.8])
@pytest.mark.parametrize("options", [{}, {"dt": 0.05}])
def test_a_restart_begins_a_track_and_is_named(read, restart, options):
    reading = read({"time": np.r_[TIMES, restart + TIMES], "x": np.r_[X, series(1)]}, **options)
    assert_tracks(reading, X, series(1))
    assert f"row {N + 2}: each such restart" in " ".join(reading.notes)


@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize(
    "order",
    [
        np.random.default_rng(0).permutation(N),
        np.arange(N)[::-1],
        np.roll(np.arange(N), 200),
        np.r_[0:100, 101:300, 100, 300:N],
        np.r_[0:N:3, 1:N:3, 2:N:3],
        X.argsort(),
        np.arange(N).astype(str).argsort(),
    ],
    ids=["shuffled", "newest first", "blocks", "late", "by group", "by value", "as text"],
)
def test_rows_out_of_order_are_one_track(read, order, uneven):
    times = np.random.default_rng(2).exponential(0.05, N).cumsum() if uneven else TIMES
    assert_tracks(read({"time": times[order], "x": X[order]}), X)


def test_two_values_at_one_time_are_two_measurements(read):
    hours = np.sort(np.r_[0:540, np.random.default_rng(0).choice(540, 60, replace=False)])
    reading = read({"time": hours, "x": X})
    assert_tracks(reading, X)
    np.testing.assert_array_equal(reading.observations.stamps, hours)


@pytest.mark.parametrize("step", ["h", "D", None])
def test_bursts_are_not_respaced(read, step):
    x = np.repeat(X[:200], 3) + np.random.default_rng(0).normal(0, 0.03, N)
    clock = pd.date_range("2020", periods=200, freq=step) if step else np.arange(200)
    stamps = read({"time": np.repeat(clock, 3), "x": x}).observations.stamps
    assert (np.diff(stamps) == 0).sum() == 400


@pytest.mark.parametrize("name", ["Time (ka)", "time_kyr", "t [Ma]", "Age"])
def test_a_geological_unit_may_run_against_time(read, name):
    with pytest.raises(InputError, match="--ages"):
        read({name: TIMES, "x": X})
    assert_tracks(read({name: TIMES, "x": X}, ages=True), X[::-1])
    assert_tracks(read({name: TIMES, "x": X}, ages=False), X)


@pytest.mark.parametrize("code", [-9999.9, 999.9, -32768, 1e20, -999, 9.96921e36, -1234])
def test_a_code_for_a_missing_value_is_named_and_left_out(read, code):
    coded = np.arange(N) % 50 == 7
    reading = read({"time": TIMES, "x": np.where(coded, code, 20 + X)})
    np.testing.assert_allclose(reading.observations.values[:, 0], np.where(coded, np.nan, 20 + X))
    assert f"{code:.10g} in column 'x'" in " ".join(reading.notes)


def test_a_code_among_the_real_values_is_a_value(read):
    x = np.minimum(990 + 10 * X, 999).round(2)
    assert_tracks(read({"time": TIMES, "x": x}), x)


@pytest.mark.parametrize(("count", "step"), [(2, "MS"), (3, "D"), (5, "10min")])
def test_year_month_and_day_in_columns_of_their_own(read, count, step):
    dates = pd.date_range("1950-01-01", periods=N, freq=step)
    names = ["year", "month", "day", "hour", "minute"][:count]
    reading = read({name: getattr(dates, name) for name in names} | {"x": X}, time_unit="s")
    assert_tracks(reading, X)
    np.testing.assert_allclose(reading.observations.clock(), (dates - dates[0]).total_seconds())


def test_unlabelled_walkers_that_share_their_times_are_not_averaged(read):
    table = {"time": np.repeat(TIMES, 2), "x": np.column_stack([X, series(1)]).ravel()}
    with pytest.raises(InputError, match="labels their tracks"):
        read(table)
    assert len(read(table, one_track=True).observations.values) == 2 * N


def test_a_lammps_dump_is_refused_by_name(tmp_path):
    (tmp_path / "dump").write_text("".join(f"ITEM: TIMESTEP\n0\nITEM: ATOMS x\n{x}\n" for x in X))
    with pytest.raises(InputError, match="LAMMPS dump"):
        read_observations(tmp_path / "dump", ReadOptions(dt=1))

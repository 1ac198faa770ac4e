"""Files as people save them give the values that they hold, or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftlab import InputError
from driftlab.data.reading import read_observations
from driftlab.data.reading.options import ReadOptions

VALUES = np.random.default_rng(0).normal(0, 3, 120).round(4)
TIMES = np.arange(120) / 4
DAYS = pd.date_range("2019-12-05", periods=120)
FRAME = pd.DataFrame({"time": TIMES, "level": VALUES})


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def reader(content, encoding="utf-8", **options):
        path = tmp_path_factory.mktemp("file") / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return read_observations(path, ReadOptions(**options))

    return reader


def assert_holds(reading, values=VALUES, dt=0.25):
    np.testing.assert_allclose(reading.observations.values[:, 0], values)
    assert reading.observations.dt == pytest.approx(dt, rel=1e-3)
    assert reading.observations.stamps is None


def rows(*columns, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns))


@given(
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", " .", "|.", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "# Température\n", "Run 7 of 2020, café\n\n"]),
    newest_first=st.booleans(),
    time_last=st.booleans(),
)
def test_spellings_of_one_table(read, marks, encoding, end, title, newest_first, time_last):
    table = FRAME.iloc[:: -1 if newest_first else 1, :: -1 if time_last else 1]
    text = title + table.to_csv(sep=marks[0], decimal=marks[1], index=False) + "\n"
    assert_holds(read(text.replace("\n", end), encoding))


@pytest.mark.parametrize(
    "text",
    [
        rows(TIMES, VALUES),
        FRAME.to_csv(),
        "t,x\n" + rows(pd.to_timedelta(TIMES, unit="s"), VALUES),
        "run,t,x\n,-,-\n" + rows(["a"] * 120, TIMES, VALUES),
        "t,x\n" + rows(TIMES, [f"${v}" if v > 0 else f"(${-v})" for v in VALUES]),
        "time,level\ns,mm\n" + rows(TIMES, VALUES),
        "# t x\n" + rows(TIMES, VALUES, separator="   "),
        '@ title "x"\n@TYPE xy\n' + rows(TIMES, VALUES, separator=" "),
        "TIME,LEVEL,\n" + rows(TIMES, VALUES, [""] * 120) + ",,\nMean,0.3,\n",
        "t,x\n" + rows(TIMES[:60], VALUES[:60]) + "t,x\n" + rows(TIMES[60:], VALUES[60:]),
        "t,x\n" + rows(TIMES, VALUES) + rows(TIMES[-1:], VALUES[-1:]),
    ],
)
def test_headers_comments_and_footers(read, text):
    assert_holds(read(text))


@pytest.mark.parametrize("header", ["", "x\n"])
@pytest.mark.parametrize("spelling", ["{}", "{:e}"])
def test_a_lone_column_with_decimal_commas_is_one_column(read, header, spelling):
    text = rows(map(spelling.format, VALUES)).replace(".", ",")
    assert_holds(read(header + text, dt=0.25))


def test_binary_formats(read, tmp_path):
    FRAME.to_parquet(tmp_path / "a")
    FRAME.to_excel(tmp_path / "b.xlsx", index=False, startrow=2, startcol=1)
    np.save(tmp_path / "c.npy", FRAME.to_numpy())
    for file in tmp_path.iterdir():
        assert_holds(read(content := file.read_bytes()))
        with pytest.raises(InputError, match="cut short"):
            read(content[: len(content) // 2])


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        '"%B %d, %Y"',
        "%Y%m%d",
        "%Y-%m-%dT%H:%M:%SZ",
    ],
)
def test_dates(read, spelling):
    reading = read("date,price\n" + rows(DAYS.strftime(spelling), VALUES))
    assert_holds(reading, dt=1)
    assert reading.time_unit == "day"


def test_trading_days_keep_their_dates(read):
    days = pd.bdate_range("2001-01-01", periods=1500).delete(np.arange(1, 1500, 50))
    data = read("date,x\n" + rows(days.date, np.resize(VALUES, len(days)))).observations
    np.testing.assert_array_equal(data.stamps, (days - days[0]).days)


@pytest.mark.parametrize("mark", ["", "NA", "n/a", "NaN", "#N/A", "-", "-9999"])
def test_missing_values_are_gaps_and_are_stated(read, mark):
    reading = read("t,x\n" + rows(TIMES, [*VALUES[:50], mark, *VALUES[51:]]))
    assert_holds(reading, np.where(np.arange(120) == 50, np.nan, VALUES))
    assert "1 of 120 points are missing" in " ".join(reading.notes)


@pytest.mark.parametrize(("step", "digits"), [(1 / 30, 2), (0.03, 1), (0.25, 0)])
def test_rounded_times(read, step, digits):
    reading = read("t,x\n" + rows((step * np.arange(600)).round(digits), np.tile(VALUES, 5)))
    assert_holds(reading, np.tile(VALUES, 5), step)


def test_tracks_by_id_by_column_and_by_row(read):
    tracks = VALUES.reshape(3, 40)
    long = pd.DataFrame(
        {"track": np.repeat(list("abc"), 40), "t": np.tile(TIMES[:40], 3), "x": VALUES}
    )
    readings = [
        read(long.sample(frac=1, random_state=0).to_csv(index=False)),
        read(rows(*tracks), dt=0.25, tracks_in="columns"),
        read(rows(*tracks.T), dt=0.25, tracks_in="rows"),
    ]
    for reading in readings:
        assert_holds(reading)
        assert reading.observations.bounds.tolist() == [0, 40, 80, 120]
    centred = read(long.to_csv(index=False), centre=True)
    assert_holds(centred, (tracks - tracks.mean(axis=1, keepdims=True)).ravel())


def test_logarithms_ages_and_frames(read):
    assert_holds(read("age,x\n" + rows(TIMES, np.exp(VALUES)), log=True, ages=True), VALUES[::-1])
    frames = np.delete(np.arange(121), 7)
    data = read("frame,x\n" + rows(frames, VALUES), dt=0.5).observations
    np.testing.assert_array_equal(data.stamps, frames / 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (bytes(range(256)) * 9, "binary"),
        ("Dear reader,\nthis is a letter.\n", "no column of numbers"),
        ("t,x\n" + rows(TIMES, VALUES) + "30.0", "cut short"),
        (rows(VALUES), "--dt"),
        ("t,a,b\n" + rows(TIMES, VALUES, -VALUES), r"\(a, b\): give --column"),
        ("t,x\n" + rows(["about 0", *TIMES[1:]], VALUES), "row 2: 'about 0'"),
        ("t,x\n" + rows(TIMES, [f"{v} kg" for v in VALUES]), "'x' holds text"),
        ("age,x\n" + rows(TIMES, VALUES), "--ages"),
        ("t,x\n" + rows(TIMES, [*VALUES[:70], "oops", *VALUES[71:]]), "row 72: 'oops'"),
        (
            "date,x\n"
            + rows(pd.date_range("2001", periods=120, freq="MS").strftime("%d/%m/%Y"), VALUES),
            "--day-first",
        ),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_names_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)

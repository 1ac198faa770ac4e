"""The formats of simulators, archives and spreadsheets hold the same numbers as a plain CSV."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from driftlab import InputError
from driftlab.data.reading import read_observations
from driftlab.data.reading.options import ReadOptions

X, Y = np.random.default_rng(0).normal(0, 1, (2, 120)).round(4)
TIMES = np.arange(120) / 4
FRAME = pd.DataFrame({"time": TIMES, "x": X})
PLUMED = "#! FIELDS time d1 phi\n#! SET min_phi {}\n#! SET max_phi {}\n"
XVG = '# gmx energy\n@    xaxis  label "Time (ps)"\n@TYPE xy\n'
LEGENDS = '@ s0 legend "Potential"\n@ s1 legend "Pressure"\n'
BEFORE_RUN = """LAMMPS (2 Aug 2023)
units lj
Created orthogonal box = (0 0 0) to (16.8 16.8 16.8)
  1 by 1 by 1 MPI processor grid
Created 4000 atoms
pair_coeff 1 1 1.0 1.0 2.5
thermo 50
run 250
Per MPI rank memory allocation (min/avg/max) = 2.7 | 2.7 | 2.7 Mbytes
   Step          Temp          Press
"""
AFTER_RUN = """Loop time of 0.73 on 1 procs for 250 steps with 4000 atoms

99.8% CPU use with 1 MPI tasks x 1 OpenMP threads
Section |  min time  |  avg time  |  max time  |%varavg| %total
---------------------------------------------------------------
Pair    | 0.6        | 0.6        | 0.6        |   0.0 | 84.9
Nlocal:    4000 ave 4000 max 4000 min
Histogram: 1 0 0 0 0 0 0 0 0 0
Total # of neighbors = 151788
Total wall time: 0:00:01
"""


def rows(*columns, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns))


def read(path, text=None, **options):
    if text is not None:
        path = path / "data"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_observations(path, ReadOptions(**options))


def assert_holds(reading, values=X, dt=0.25):
    np.testing.assert_array_equal(reading.observations.values[:, 0], values)
    assert reading.observations.dt == pytest.approx(dt)
    assert reading.observations.stamps is None


@pytest.mark.parametrize(
    ("low", "high", "period"), [("-pi", "pi", 2 * np.pi), ("0", "2*pi", 2 * np.pi), (-1, 4.5, 5.5)]
)
def test_plumed_names_and_periods(tmp_path, low, high, period):
    text = PLUMED.format(low, high) + rows(TIMES, X, Y)
    reading = read(tmp_path, text, columns=["d1", "phi"])
    assert_holds(reading)
    assert reading.periods == [None, pytest.approx(period)]


def test_plumed_restarts(tmp_path):
    header = PLUMED.format("-pi", "pi")
    first = header + rows(TIMES, X, Y)
    reading = read(tmp_path, first + header + rows(20 + TIMES, Y, X), columns=["d1"])
    assert_holds(reading, np.r_[X, Y])
    assert reading.observations.bounds.tolist() == [0, 120, 240]
    with pytest.raises(InputError, match="FIELDS change"):
        read(tmp_path, first + "#! FIELDS time phi d1\n" + rows(30 + TIMES, Y, X), columns=["d1"])


@pytest.mark.parametrize(
    "body",
    [
        rows(range(120), Y, X),
        rows(range(120), Y, X) + "&\n",
        rows(range(120), Y) + "&\n" + rows(range(120), X) + "&\n",
    ],
    ids=["columns", "ended", "sets"],
)
def test_xvg_legends_and_axis(tmp_path, body):
    reading = read(tmp_path, XVG + LEGENDS + body, columns=["Pressure"])
    assert_holds(reading, dt=1)
    assert reading.time_unit == "ps"


def test_xvg_sets_without_legends_are_tracks(tmp_path):
    reading = read(tmp_path, XVG + rows(TIMES, X) + "&\n" + rows(30 + TIMES, Y))
    assert reading.observations.bounds.tolist() == [0, 120, 240]


@pytest.mark.parametrize("prose", [1, 8])
@pytest.mark.parametrize("between", ["", "WARNING: Lost 1 atom (thermo.cpp:488)\n", "run"])
def test_a_log_with_text_around_its_table(tmp_path, prose, between):
    first, second = (rows(TIMES[part], X[part], Y[part]) for part in (slice(60), slice(60, None)))
    between = AFTER_RUN + BEFORE_RUN if between == "run" else between
    text = BEFORE_RUN * prose + first + between + second + AFTER_RUN * prose
    assert_holds(read(tmp_path, text, time="Step", columns=["Temp"]))


def test_a_second_table_is_not_taken_for_titles(tmp_path):
    text = "t a\n" + rows(TIMES[:20], X) + "t a b\n" + rows(TIMES, X, Y)
    with pytest.raises(InputError, match="second table"):
        read(tmp_path, text, columns=["a"])


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("spare", [[0], [50, 51], [119]])
def test_spare_separators_on_some_rows(tmp_path, separator, spare):
    cells = [f"{x}{separator * (k in spare)}" for k, x in enumerate(X)]
    assert_holds(read(tmp_path, rows(["time", *TIMES], ["x", *cells], separator=separator)))


def test_spaces_between_tabs_divide_nothing(tmp_path):
    dates = pd.date_range("2020", periods=120, freq="h")
    text = "track\ttime\tx\n" + rows(["cell 1"] * 60 + ["b"] * 60, dates, X, separator="\t")
    reading = read(tmp_path, text, time_unit="h")
    assert_holds(reading, np.r_[X[60:], X[:60]], dt=1)


def test_a_stray_quote_hides_no_rows(tmp_path):
    remarks = ['"big' if k == 20 else '5"' if k == 70 else "ok" for k in range(120)]
    with pytest.raises(InputError, match="quote in row 22"):
        read(tmp_path, "t,x,remark\n" + rows(TIMES, X, remarks, separator=","))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_files(tmp_path, suffix):
    FRAME.to_csv(path := tmp_path / f"series.csv.{suffix}", index=False)
    assert_holds(read(path))
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=rf"cut short.*\.{suffix}"):
        read(path)


def test_the_limit_on_size_holds_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr("driftlab.data.reading.files.MAX_BYTES", 5000)
    pd.DataFrame({"x": np.zeros(9000)})["x"].to_csv(tmp_path / "a.gz", index=False)
    with pytest.raises(InputError, match="the limit is"):
        read(tmp_path / "a.gz", dt=1)


def test_other_archives_are_read_or_refused_under_their_own_name(tmp_path):
    np.savez(tmp_path / "a.npz", time=TIMES, x=X)
    assert_holds(read(tmp_path / "a.npz"))
    np.savez(tmp_path / "b.npz", x=X, parameters=[1, 2])
    with pytest.raises(InputError, match=r"an \.npz file must"):
        read(tmp_path / "b.npz")
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("one.csv", "1")
        archive.writestr("two.csv", "2")
    with pytest.raises(InputError, match=r"one\.csv.*two\.csv"):
        read(tmp_path / "c.zip")
    with pytest.raises(InputError, match=r"an \.xls workbook"):
        read(tmp_path, bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600))


@pytest.mark.parametrize(
    ("frame", "step"),
    [
        (FRAME.set_index("time", drop=False), 0.25),
        (FRAME[["x"]].set_axis(pd.RangeIndex(0, 600, 5, name="time")), 5),
        (FRAME.assign(tags=[[1, 2]] * 120), 0.25),
    ],
    ids=["index and column", "range index", "list column"],
)
def test_parquet_as_pandas_writes_it(tmp_path, frame, step):
    frame.to_parquet(tmp_path / "a.parquet")
    assert_holds(read(tmp_path / "a.parquet"), dt=step)


def test_an_index_saved_beside_its_column(tmp_path):
    frame = pd.DataFrame({"x": X, "frame": range(120)}).set_index("frame", drop=False)
    assert_holds(read(tmp_path, frame.to_csv(), dt=0.25, columns=["x"]))


@pytest.mark.parametrize("spelling", ["h:mm:ss", "[h]:mm:ss"])
def test_elapsed_time_in_a_workbook(tmp_path, spelling):
    workbook = openpyxl.Workbook()
    workbook.active.append(["t", "x"])
    for k, x in enumerate(X):
        workbook.active.append([datetime.timedelta(minutes=40 * k), x])
        workbook.active.cell(k + 2, 1).number_format = spelling
    workbook.save(tmp_path / "a.xlsx")
    assert_holds(read(tmp_path / "a.xlsx"), dt=2400)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["Время", "Температура"]),
        ("cp1253", ["Χρόνος", "Θερμοκρασία"]),
        ("cp1252", ["Durée", "Température (°C)"]),
        ("cp1252", ["Zeit", "Größe (µm)"]),
    ],
)
def test_code_pages(tmp_path, encoding, names):
    text = FRAME.to_csv(index=False, header=names)
    assert read(tmp_path, text.encode(encoding)).names == names[1:]


@pytest.mark.parametrize(("encoding", "name"), [("koi8-r", "ток"), ("shift-jis", "温度")])
def test_a_given_encoding_beats_the_guess(tmp_path, encoding, name):
    content = FRAME.to_csv(index=False, header=["t", name]).encode(encoding)
    assert read(tmp_path, content, encoding=encoding).names == [name]
    for wrong in ("utf-8", "no such"):
        with pytest.raises(InputError, match="--encoding"):
            read(tmp_path, content, encoding=wrong)

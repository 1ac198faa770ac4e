"""Whatever its names, labels and spellings, a table gives its own numbers or a clear error."""

import re

import numpy as np
import pandas as pd
from hypothesis import assume, event, given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from driftlab import InputError
from driftlab.data.reading import read_observations
from driftlab.data.reading.options import ReadOptions

LENGTH = 40
STEP = 3600
SECONDS = STEP * np.arange(LENGTH)
DATES = pd.Timestamp("2019-12-31") + pd.to_timedelta(SECONDS, unit="s")
DATE_SPELLINGS = [
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p"),
    *("%d.%m.%Y %H:%M", "%d %m %Y %H:%M", "%d %b %Y %H:%M", "%Y%m%d%H", "%Y%m%d%H%M%S"),
]
CLOCKS = [
    SECONDS,
    SECONDS + 0.5,
    SECONDS + 1_700_000_000,
    SECONDS + 1_700_000_000 * 10**9,
    [f"{hour}:00:00" for hour in range(LENGTH)],
    *(DATES.strftime(spelling) for spelling in DATE_SPELLINGS),
]
# Words that mean something else to a reader of tables.
LOADED = ["T", "ID", "time", "date", "frame", "x", "n", "s", "Max", "Total", "NA", "#2", "% a", "1"]
WORDS = st.one_of(
    st.sampled_from(LOADED),
    st.text("abTé温019#%@&/-_.,;|()\"' ", min_size=1, max_size=6).map(
        lambda t: " ".join(t.split())
    ),
).filter(bool)
# Each error must point at a row, a column, or the option that settles it.
CAUSES = ("row ", "column", "--", "header", "second table")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    names=st.lists(WORDS, min_size=3, max_size=3, unique_by=str.casefold),
    labels=st.lists(WORDS, min_size=1, max_size=3, unique=True),
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", " .", "|."]),
    clock=st.sampled_from(CLOCKS),
    columns=st.permutations(range(3)),
    order=st.sampled_from(["by track", "by time", "newest first", "shuffled"]),
    told=st.booleans(),
)
def test_the_same_numbers_or_an_error_and_never_fewer_rows(
    tmp_path_factory, names, labels, marks, clock, columns, order, told
):
    rng = np.random.default_rng(0)
    tracks = lfilter([1], [1, -0.9], rng.normal(size=(len(labels), LENGTH))).round(4)
    label, time, value = names
    # No reader can tell a header of numbers from a row, or see through names that lie.
    assume(any(re.search(r"[^\W\d_]", name) and name != "NA" for name in (time, value)))
    assume(told or value not in ("time", "date", "T"))
    table = pd.DataFrame(
        {label: np.repeat(labels, LENGTH), time: np.tile(clock, len(labels)), value: tracks.ravel()}
    )
    rows = np.arange(len(table))
    orders = {
        "by track": rows,
        "by time": (rows % LENGTH).argsort(kind="stable"),
        "newest first": rows[::-1],
        "shuffled": rng.permutation(rows),
    }
    path = tmp_path_factory.getbasetemp() / "any table"
    table.iloc[orders[order], columns].to_csv(path, sep=marks[0], decimal=marks[1], index=False)
    options = ReadOptions(columns=[value], time=time, track=label, time_unit="s")

    try:
        data = read_observations(path, options if told else ReadOptions(time_unit="s")).observations
    except InputError as error:
        event("refused")
        assert any(cause in str(error) for cause in CAUSES)
        assert not (told and all(word.isalpha() for word in names + labels) and "NA" not in names)
        return
    assert sorted(data.values[:, 0]) == sorted(tracks.ravel())
    if told:
        assert sorted(track[:, 0].tolist() for track in data.tracks) == sorted(tracks.tolist())
        assert (data.dt, data.stamps) == (STEP, None)

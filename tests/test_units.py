"""Units and the user's own clock, from the call to the saved fit."""

import numpy as np
import pandas as pd
import pytest

import driftlab


@pytest.fixture(scope="module")
def y():
    return driftlab.simulate("-x", dt=0.05, n=5000, seed=0)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("dt", [None, 0.05])
def test_each_drawn_value_keeps_its_date_through_saving(y, tmp_path, zone, dt):
    series = pd.Series(y, pd.bdate_range("2001-01-01", periods=len(y), tz=zone, name="Date"))
    driftlab.fit(series, dt, method="kernel", value_unit="nm").save(tmp_path / "fit.npz")
    data = driftlab.load(tmp_path / "fit.npz").data
    drawn = ~np.isnan(data.trace[:, 1])
    assert (data.value_unit, data.clock.name) == ("nm", "Date")
    assert (series.tz_localize(None)[data.clock.readings[drawn]] == data.trace[drawn, 1]).all()


def test_dates_cannot_be_given_another_unit(y):
    series = pd.Series(y, pd.date_range("2001-01-01", periods=len(y)))
    with pytest.raises(driftlab.InputError, match="count in seconds"):
        driftlab.fit(series, time_unit="day")


def test_the_summary_and_the_json_carry_the_units(y):
    fit = driftlab.fit(y, 0.05, value_unit="nm", time_unit="s")
    lines = str(fit).splitlines()
    assert lines[2].startswith("  Mean rate")
    assert [line.partition("] ")[2].split()[0] for line in lines[2:5]] == ["/s", "nm/√s", "nm²/s"]
    assert fit.to_dict()["units"]["D"] == "nm²/s"
    assert driftlab.fit(y, 0.05, value_unit="m/s", time_unit="h").units.D == "(m/s)²/h"


def test_only_a_guessed_exposure_is_called_so():
    fine = driftlab.simulate("-x", dt=0.005, n=100_000, seed=0)
    blurred = fine.reshape(-1, 20).mean(axis=1)
    assert "guessed" in str(driftlab.fit(blurred, 0.1))
    assert "guessed" not in str(driftlab.fit(blurred, 0.1, exposure=0.1))

"""The tables of `driftlab fit` that follow the series in time, in the file's own terms."""

from pathlib import Path

import numpy as np
import pandas as pd

from driftlab.data.reading import Reading
from driftlab.fits.paths import tables
from driftlab.fits.result import Fit
from driftlab.support.tables import write_csv


def write_paths(
    fit: Fit,
    reading: Reading,
    smooth: Path | None,
    forecast: Path | None,
    events: Path | None,
    steps: int,
    seed: int,
) -> None:
    data, dates = reading.observations, reading.times.dates()
    made = {}
    if smooth is not None:
        made[smooth] = tables.smooth(fit, data, dates=dates)
    if forecast is not None:
        made[forecast] = tables.forecast(fit, data, steps, seed=seed, dates=dates)
    if events is not None:
        made[events] = tables.events(fit, data, dates)
    for path, table in made.items():
        write_csv(_as_in_the_file(table, reading), path)


def _as_in_the_file(table: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    if reading.times.origin is None:
        table["time"] = reading.times.as_written(table["time"].to_numpy())
    if "track" in table:
        numbers = np.arange(1, len(reading.observations.bounds))
        table["track"] = np.array(reading.track_labels or numbers)[table["track"].to_numpy(int)]
    return table

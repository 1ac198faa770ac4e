"""Numbers such as −9999 that instruments and archives write in place of a missing value."""

import re

import numpy as np

from driftlab.support.arrays import Array

NINES = re.compile(r"-?9{2,}(\.9+)?|-9\.9+|-?(7{4,}|8{4,})|-999\.25")  # the last: well logs
INTEGER_LIMITS = {-(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1, -(2**31), 1 - 2**31, 2**31 - 1}
POWER_OF_TEN = re.compile(r"-?1e\+\d\d+")
HUGE = 1e30  # netCDF's fill value and the largest single-precision float lie beyond
MOST_CODES = 4
# How far a code must lie from the real values, in units of their range.
KNOWN_CODE_MARGIN = 0.5
OTHER_CODE_MARGIN = 5


def missing_codes(values: Array) -> list[float]:
    """Extreme values that look like a code or recur exactly, and stand well clear of the rest."""
    real = values[~np.isnan(values)]
    suspects: list[float] = []
    while len(real) and len(suspects) < MOST_CODES:
        extremes = (float(real.min()), float(real.max()))
        known = [value for value in extremes if _is_known(value)]
        if not known:
            break
        suspects += known
        real = real[~np.isin(real, known)]
    if not len(real):
        return []
    codes = [code for code in suspects if _is_clear(code, real, KNOWN_CODE_MARGIN)]
    for extreme in (float(real.min()), float(real.max())):
        coded = real == extreme
        if 3 <= coded.sum() < len(real) / 2:
            rest = real[~coded]
            if np.ptp(rest) > 0 and _is_clear(extreme, rest, OTHER_CODE_MARGIN):
                codes.append(extreme)
    return sorted(codes)


def _is_known(value: float) -> bool:
    spelling = f"{value:.7g}"  # single precision has seven digits
    spelt_so = NINES.fullmatch(spelling) or POWER_OF_TEN.fullmatch(spelling)
    return bool(spelt_so) or value in INTEGER_LIMITS or abs(value) >= HUGE


def _is_clear(code: float, real: Array, margin: float) -> bool:
    low, high = real.min(), real.max()
    return bool(max(low - code, code - high) > margin * (high - low))

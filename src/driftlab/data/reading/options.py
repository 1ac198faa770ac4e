"""What a user can say about a file. Each field is the command-line option of the same name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from driftlab.data.inputs import Period
from driftlab.support.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    columns: Sequence[str] = ()
    time: str | None = None
    dt: float | None = None
    frame: str | None = None
    track: str | None = None
    by: str | None = None
    tracks_in: Literal["rows", "columns"] | None = None
    one_track: bool = False
    time_unit: str | None = None
    ages: bool | None = None
    day_first: bool | None = None
    log: bool = False
    centre: bool = False
    period: Period = None
    noise_columns: Sequence[str] = ()  # of --noise-sd
    covariates: Mapping[str, str] = field(default_factory=dict)  # a column for each name
    formula_names: Sequence[str] = ()  # those in --drift and --diffusion that may mean a column
    decimal: Literal["point", "comma"] | None = None
    missing: Sequence[str] = ()
    blank_lines: Literal["skip", "gap"] | None = None
    sheet: str | None = None
    encoding: str | None = None

    @property
    def reads_time(self) -> bool:
        """Whether a formula's t is the time of the rows."""
        return "t" in self.formula_names and "t" not in self.covariates

    def __post_init__(self) -> None:
        if self.dt is not None and not 0 < self.dt < float("inf"):
            raise InputError(f"--dt must be a positive number, not {self.dt}")
        if self.time is not None and self.dt is not None:
            raise InputError("give --time or --dt, not both")
        if self.frame is not None and self.dt is None:
            raise InputError("--frame needs --dt, the time from one frame to the next")
        if self.track is not None and self.tracks_in:
            raise InputError("give --track or --tracks-in, not both")
        if self.one_track and (self.track is not None or self.tracks_in):
            raise InputError("--one-track takes neither --track nor --tracks-in")
        if self.tracks_in and self.by not in (None, "track"):
            raise InputError("with --tracks-in no column labels groups: give --by track")
        if self.log and self.noise_columns:
            raise InputError("with --log, --noise-sd takes a number: the sd of the logarithm")
        if self.tracks_in and self.noise_columns:
            raise InputError("with --tracks-in, --noise-sd takes a number and no column")
        if self.tracks_in and self.covariates:
            raise InputError("with --tracks-in every column is a track, and none a --covariate")
        if self.tracks_in == "rows" and (self.dt is None or self.frame):
            raise InputError("--tracks-in rows needs --dt, and takes no --frame")

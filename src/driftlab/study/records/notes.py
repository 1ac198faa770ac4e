"""What a study's folder remembers between runs."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Published:
    """The summary on disk."""

    key: str  # of its manifest
    complete: bool  # whether every job had finished
    notices: list[str]  # of failed replicates, for the terminal
    failed_cells: int = 0  # in which every replicate failed
    reported: bool = False  # whether the report shows it yet


@dataclass(frozen=True)
class Written:
    """The tables, figures and report that are the study's own."""

    files: dict[str, str]  # the checksum of each, by its name
    check: str  # a digest of `files`: a damaged list must not cost the user a file


@dataclass(frozen=True)
class Owner:
    """The config file that the folder belongs to."""

    file: str  # relative to the folder, which stays true when the whole project is moved
    place: dict[str, str] | None  # what the file said of where its results go

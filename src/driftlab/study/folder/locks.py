"""Locks that the system releases when their holder dies, so that none is ever stale."""

import fcntl
from pathlib import Path
from typing import IO

from driftlab.support.errors import InputError


def running(root: Path) -> IO[str]:
    """Hold the study until the returned file closes."""
    try:
        return _lock(root / "work/lock", fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"another run is using {root}: wait for it, or stop it") from None


def publishing(root: Path) -> IO[str]:
    """Wait for any job of a killed run that is still writing the summary or the report."""
    return _lock(root / "work/publishing.lock", 0)


def _lock(path: Path, mode: int) -> IO[str]:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = open(path, "a")  # noqa: SIM115
    try:
        fcntl.flock(file, fcntl.LOCK_EX | mode)
    except OSError:
        file.close()
        raise
    return file

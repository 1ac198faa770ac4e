"""Locks that the system releases when their holder dies, so that none is ever stale."""

from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock, Timeout

from driftlab.support.errors import InputError


def running(root: Path) -> ExitStack:
    """Hold the study until the result is closed, or refuse at once if another run holds it."""
    try:
        return _hold(root / "work/lock", wait=False)
    except Timeout:
        raise InputError(f"another run is using {root}: wait for it, or stop it") from None


def publishing(root: Path) -> ExitStack:
    """Wait for any job of a killed run that is still writing the summary or the report."""
    return _hold(root / "work/publishing.lock", wait=True)


def _hold(path: Path, wait: bool) -> ExitStack:
    # A soft lock is only a file, which would outlive a crash.
    lock = FileLock(path, blocking=wait, thread_local=False, fallback_to_soft=False)
    held = ExitStack()
    held.enter_context(lock)
    return held

"""What the Snakefile needs: the jobs' inputs, the lock, and what to do at the start and the end."""

import atexit
import fcntl
import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from driftlab.errors import InputError, SetupError
from driftlab.io.atomic import write_text
from driftlab.study import layout
from driftlab.study.plan import Plan, load_plan


def lock(root: Path) -> IO[str]:
    """Hold the study until the returned file closes. The system releases it if the holder dies."""
    (root / "work").mkdir(parents=True, exist_ok=True)
    file = open(root / "work/lock", "a")  # noqa: SIM115
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise InputError(f"another run is using {root}: wait for it, or stop it") from None
    return file


def is_published(plan: Plan) -> bool:
    """Whether the summary on disk shows exactly this plan."""
    stamp = plan.root / layout.PUBLISHED
    return stamp.exists() and json.loads(stamp.read_bytes())["key"] == plan.key


class Driver:
    """A study as Snakemake's main process sees it."""

    def __init__(self, paths: Sequence[Path], overrides: Mapping[str, Any], dry: bool) -> None:
        try:
            self.plan = load_plan(paths, overrides)
            self.lock = None if dry else lock(self.plan.root)
        except (InputError, SetupError) as error:
            sys.exit(f"driftlab: {error}")
        self.root = self.plan.root
        self.fits = [self.plan.output(name) for names in self.plan.fits for name in names]
        self.manifest = layout.spec_path(self.root, self.plan.manifest_name)
        # Keys decide whether the summary is stale. A fresh manifest is how Snakemake is told.
        if not (self.finished() and is_published(self.plan) and self.manifest.exists()):
            if dry:
                self.scratch = tempfile.TemporaryDirectory()
                self.manifest = Path(self.scratch.name, self.manifest.name)
            write_text(self.manifest, json.dumps(self.plan.manifest | {"key": self.plan.key}))
        if not dry:
            atexit.register(self.announce)  # `onsuccess` is skipped when nothing is left to do

    def finished(self) -> bool:
        return all(map(os.path.exists, self.fits))

    def salvage(self) -> None:
        """Summarise what did finish, so that no number of an earlier config is left standing."""
        from driftlab.study import summary

        if not self.finished():
            summary.run(*layout.read_spec(self.manifest))
            print(f"Some jobs did not finish. Partial results: {self.root}", file=sys.stderr)

    def announce(self) -> None:
        if is_published(self.plan):
            for notice in json.loads((self.root / layout.PUBLISHED).read_bytes())["notices"]:
                print(notice, file=sys.stderr)
            print(f"Summary: {(self.root / 'summary.csv').resolve()}", file=sys.stderr)

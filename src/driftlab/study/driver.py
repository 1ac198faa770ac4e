"""What the Snakefile needs: the jobs' inputs, the lock, and what to do at the start and the end."""

import atexit
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from driftlab.errors import InputError, SetupError, naming
from driftlab.io.atomic import write_text
from driftlab.study import costs, layout, locks
from driftlab.study.plan import load_plan

LOW_DISK = 200 * 10**6  # bytes: what one job may write and then remove


class Driver:
    """A study as Snakemake's main process sees it."""

    def __init__(self, paths: Sequence[Path], overrides: Mapping[str, Any], dry: bool) -> None:
        try:
            self.plan = load_plan(paths, {k: v for k, v in overrides.items() if k != "only"})
            self.root = self.plan.root
            with naming("only"):
                chosen = self.plan.choose(overrides.get("only", {}))
            self.fits = [self.plan.output(name) for i in chosen for name in self.plan.fits[i]]
            self.lock = None if dry else locks.running(self.root)
            self.manifest = self._manifest(dry)
        except (InputError, SetupError, OSError) as error:
            sys.exit(f"driftlab: {error}")
        self.failed = set(layout.read_note(self.root, layout.FAILED_JOBS, []))
        if not dry:
            atexit.register(self.announce)  # `onsuccess` is skipped when nothing is left to do

    def _manifest(self, dry: bool) -> Path:
        """Keys decide whether the summary is stale. A fresh manifest is how Snakemake is told."""
        path = layout.spec_path(self.root, self.plan.manifest_name)
        if not (self.finished() and self.plan.is_published() and path.exists()):
            if dry:
                self.scratch = tempfile.TemporaryDirectory()
                path = Path(self.scratch.name, path.name)
            # Snakemake overlooks a newer input whose content it has seen before.
            stamp = {"key": self.plan.key, "written": time.time_ns()}
            write_text(path, json.dumps(self.plan.manifest | stamp))
        return path

    def finished(self) -> bool:
        return all(map(os.path.exists, self.fits))

    def group(self, name: str) -> str | None:
        """A job that has failed goes alone, so that it cannot hold up the others again."""
        spec = self.plan.specs[name]
        return (
            f"small_{spec['stage']}" if costs.is_small(spec) and name not in self.failed else None
        )

    def link_library(self) -> None:
        """Lets a conda environment import this very driftlab, and nothing that lies beside it."""
        link = self.root / layout.LIBRARY / "driftlab"
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(Path(__file__).resolve().parents[1])

    def salvage(self) -> None:
        """Summarise what did finish, so that no number of an earlier config is left standing."""
        from driftlab.report import study_page
        from driftlab.study import summary

        if shutil.disk_usage(self.root).free < LOW_DISK:  # the logs then cannot say so
            print(f"driftlab: the disk of {self.root} is full, or nearly", file=sys.stderr)
        if self.finished():
            return
        unfinished = [
            name for name in self.plan.specs if not os.path.exists(self.plan.output(name))
        ]
        begun = [n for n in unfinished if (self.root / layout.LOG.format(name=n)).exists()]
        try:
            summary.run(*layout.read_spec(self.manifest))
            study_page.run(*layout.read_spec(self.manifest))
            write_text(self.root / layout.FAILED_JOBS, json.dumps(begun))
        except (InputError, OSError) as error:
            print(f"driftlab: cannot summarise the finished jobs: {error}", file=sys.stderr)

    def announce(self) -> None:
        published = layout.read_note(self.root, layout.PUBLISHED, {})
        if published.get("key") == self.plan.key and (self.root / layout.REPORT).exists():
            for notice in published["notices"]:
                print(notice, file=sys.stderr)
            label = "Report" if published["complete"] else "Report of the finished cells"
            print(f"{label}: {(self.root / layout.REPORT).resolve()}")

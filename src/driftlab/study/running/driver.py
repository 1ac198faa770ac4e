"""What the Snakefile needs: the jobs' inputs, the lock, and what to do at the start and the end."""

import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from driftlab.study.design.plan import load_plan
from driftlab.study.folder import layout, locks, outputs
from driftlab.study.folder.seals import Seals
from driftlab.study.running import costs, owner
from driftlab.support.atomic import write_text
from driftlab.support.errors import InputError, SetupError, naming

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
            owner.refuse_other_config(self.root, paths)
            outputs.refuse_foreign_files(self.root)
            if not dry:
                self.lock = locks.running(self.root)
                outputs.adopt(self.root)
                owner.claim(self.root, paths)
            self.seals = Seals(self.root)
            self.work_files = [layout.PUBLISHED, *layout.job_files(self.plan.specs)]
            damaged = self._find_damage()
            if not dry:
                self._discard(damaged)
                self.plan.write_specs()
            self.manifest = self._manifest(dry, stale=bool(damaged))
        except (InputError, SetupError, OSError) as error:
            sys.exit(f"driftlab: {error}")
        # Nothing else asks for a series whose fits have finished.
        series = [f"{self.root}/{name}" for name in damaged if name.endswith(".parquet")]
        self.targets = [f"{self.root}/{layout.REPORT}", *series]
        self.failed = set(layout.read_note(self.root, layout.FAILED_JOBS, []))

    def _find_damage(self) -> list[str]:
        damaged = self.seals.damaged(self.work_files)
        for name in damaged:
            print(f"driftlab: {self.root / name} is damaged, to be made again", file=sys.stderr)
        return damaged

    def _discard(self, names: Iterable[str]) -> None:
        for name in names:
            (self.root / name).unlink()

    def _manifest(self, dry: bool, stale: bool) -> Path:
        """Keys decide whether the summary is stale. A fresh manifest is how Snakemake is told."""
        path = layout.spec_path(self.root, self.plan.manifest_name)
        if stale or not self._is_up_to_date():
            if dry:
                self.scratch = tempfile.TemporaryDirectory()
                path = Path(self.scratch.name, path.name)
            # Snakemake overlooks a newer input whose content it has seen before.
            stamp = {"key": self.plan.key, "written": time.time_ns()}
            write_text(path, json.dumps(self.plan.manifest | stamp))
        return path

    def _is_up_to_date(self) -> bool:
        return (
            self.finished()
            and self.plan.is_published()
            and layout.published_manifest(self.root).get("key") == self.plan.key
            and outputs.are_intact(self.root)
        )

    def finished(self) -> bool:
        return all(map(os.path.exists, self.fits))

    def group(self, name: str) -> str | None:
        """A job that has failed goes alone, so that it cannot hold up the others again."""
        spec = self.plan.specs[name]
        return (
            f"small_{spec['stage']}" if costs.is_small(spec) and name not in self.failed else None
        )

    def start(self, to_write: Iterable[str]) -> None:
        """Prepare for the jobs that will write these files."""
        self.seals.forget([layout.PUBLISHED, *(os.path.relpath(f, self.root) for f in to_write)])
        with locks.publishing(self.root):
            outputs.keep_changed_aside(self.root)

    def link_library(self) -> None:
        """Lets a conda environment import this very driftlab, and nothing that lies beside it."""
        link = self.root / layout.LIBRARY / "driftlab"
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(Path(__file__).resolve().parents[2])

    def salvage(self) -> None:
        """Summarise what did finish, so that no number of an earlier config is left standing."""
        from driftlab.study.report import page as study_page
        from driftlab.study.summary import tables as summary

        if shutil.disk_usage(self.root).free < LOW_DISK:  # the logs then cannot say so
            print(f"driftlab: the disk of {self.root} is full, or nearly", file=sys.stderr)
        unfinished = [
            name for name in self.plan.specs if not os.path.exists(self.plan.output(name))
        ]
        begun = [n for n in unfinished if (self.root / layout.LOG.format(name=n)).exists()]
        try:
            if not self.finished():
                summary.run(*layout.read_spec(self.manifest))
                study_page.run(*layout.read_spec(self.manifest))
                layout.write_note(self.root, layout.FAILED_JOBS, begun)
            self._seal()
        except (InputError, OSError) as error:
            print(f"driftlab: cannot summarise the finished jobs: {error}", file=sys.stderr)
        self._announce()

    def conclude(self) -> None:
        """Every job has ended well. The run has still failed if a cell has no result at all."""
        whole = self._seal()
        self._announce()
        if not whole:
            sys.exit("driftlab: files were damaged during the run: run the study again")
        if lost := layout.read_note(self.root, layout.PUBLISHED, {}).get("failed_cells"):
            sys.exit(f"driftlab: every replicate failed in {lost} cell(s)")

    def _seal(self) -> bool:
        """Whether every file was whole."""
        damaged = self._find_damage()
        self._discard(damaged)
        self.seals.seal(self.work_files)
        return not damaged

    def _announce(self) -> None:
        published = layout.read_note(self.root, layout.PUBLISHED, {})
        if published.get("key") == self.plan.key and layout.REPORT in outputs.written(self.root):
            for notice in published["notices"]:
                print(notice, file=sys.stderr)
            label = "Report" if published["complete"] else "Report of the finished cells"
            print(f"{label}: {(self.root / layout.REPORT).resolve()}", flush=True)

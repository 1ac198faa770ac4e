"""What the Snakefile needs: the jobs' inputs, the lock, and what to do at the start and the end."""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from driftlab.study.design.plan import load_plan
from driftlab.study.folder import layout, locks, notes, outputs
from driftlab.study.folder.seals import Seals
from driftlab.study.records.codec import to_json
from driftlab.study.records.notes import Published
from driftlab.study.running import costs, owner
from driftlab.study.running.provenance import Provenance
from driftlab.support.atomic import write_text
from driftlab.support.errors import InputError, SetupError, naming
from driftlab.support.wording import counted

LOW_DISK = 200 * 10**6  # bytes: what one job may write and then remove


class Driver:
    """A study as Snakemake's main process sees it."""

    def __init__(self, paths: Sequence[Path], overrides: Mapping[str, object], dry: bool) -> None:
        try:
            self._choose_jobs(paths, overrides)
            owner.refuse_other_config(self.root, paths)
            outputs.refuse_foreign_files(self.root)
            if not dry:
                self.lock = locks.running(self.root)
                outputs.adopt(self.root)
                owner.claim(self.root, paths)
                self.provenance = Provenance(self.plan, Path(paths[0]).parent)
            self.seals = Seals(self.root)
            self.work_files = [layout.PUBLISHED, *layout.job_files(self.plan.specs.values())]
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
        self.started = False
        self.failed = notes.failed_jobs(self.root)

    def _choose_jobs(self, paths: Sequence[Path], overrides: Mapping[str, object]) -> None:
        settings = dict(overrides)
        only = settings.pop("only", {})
        self.plan = plan = load_plan(paths, settings)
        self.root = plan.root
        with naming("only"):
            chosen = plan.choose(only)
        self.fits = [plan.output(spec) for cell in chosen for spec in plan.fits[cell]]
        if only and self._holds_earlier_release():
            left_out = {plan.output(spec) for jobs in plan.fits for spec in jobs} - set(self.fits)
            if not all(map(os.path.exists, left_out)):
                raise InputError(
                    f"an earlier release made the tables in {self.root}, and these cells alone "
                    "would replace them: run the whole study first"
                )

    def _holds_earlier_release(self) -> bool:
        """Whether the tables are whole, and from before an upgrade that renamed their jobs."""
        published, shown = notes.published(self.root), notes.published_manifest(self.root)
        if published is None or shown is None:
            return False
        return published.complete and shown.predates(self.plan.manifest.versions)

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
        path = self.root / layout.spec(layout.manifest_name(self.plan.key))
        if stale or not self._is_up_to_date():
            if dry:
                self.scratch = tempfile.TemporaryDirectory()
                path = Path(self.scratch.name, path.name)
            # Snakemake overlooks a newer input whose content it has seen before.
            write_text(path, to_json(replace(self.plan.manifest, written=time.time_ns())))
        return path

    def _is_up_to_date(self) -> bool:
        return (
            self.finished()
            and self.plan.is_published()
            and self._reported() is not None
            and notes.published_manifest(self.root) is not None
            and outputs.are_intact(self.root)
        )

    def _reported(self) -> Published | None:
        """The summary, if both it and the report are this plan's."""
        published = notes.published(self.root)
        if published and published.key == self.plan.key and published.reported:
            return published
        return None

    @property
    def methods(self) -> set[str]:
        """The built-in estimators that the study fits with."""
        estimators = (cell.variant.estimator for cell in self.plan.cells)
        return {each.reference for each in estimators if not each.is_plug_in}

    def finished(self) -> bool:
        return all(map(os.path.exists, self.fits))

    def group(self, name: str) -> str | None:
        """A job that has failed goes alone, so that it cannot hold up the others again."""
        spec = self.plan.specs[name]
        if costs.is_small(spec) and name not in self.failed:
            return f"small_{spec.stage}"
        return None

    def start(self, to_write: Iterable[str]) -> None:
        """Prepare for the jobs that will write these files."""
        self.started = True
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
        """After a job has failed."""
        if shutil.disk_usage(self.root).free < LOW_DISK:  # the logs then cannot say so
            print(f"driftlab: the disk of {self.root} is full, or nearly", file=sys.stderr)
        try:
            if not self.finished():
                self._summarise_finished_jobs()
                notes.write(self.root, layout.FAILED_JOBS, list(self._begun_and_unfinished()))
            self._seal()
            self._record_provenance()
        except (InputError, OSError) as error:
            print(f"driftlab: cannot summarise the finished jobs: {error}", file=sys.stderr)
        self._announce()

    def _summarise_finished_jobs(self) -> None:
        """So that no number of an earlier config is left standing.

        An earlier release's numbers do stay, since this one could not make them again.
        """
        if self._holds_earlier_release():
            print(
                f"driftlab: {self.root} keeps the tables and the report of an earlier release, "
                "until every job has finished",
                file=sys.stderr,
            )
            return
        # Imported late: they bring pandas and matplotlib.
        from driftlab.study.report import page
        from driftlab.study.summary import tables

        tables.run(self.root, self.plan.manifest)
        page.run(self.root, self.plan.manifest)

    def _begun_and_unfinished(self) -> Iterator[str]:
        for name, spec in self.plan.specs.items():
            log = self.root / layout.LOG.format(name=name)
            if log.exists() and not os.path.exists(self.plan.output(spec)):
                yield name

    def conclude(self) -> None:
        """Every job has ended well. The run has still failed if a cell has no result at all."""
        whole = self._seal()
        try:
            self._record_provenance()
        except (InputError, OSError) as error:
            sys.exit(f"driftlab: {error}")
        self._announce()
        if not whole:
            sys.exit("driftlab: files were damaged during the run: run the study again")
        published = notes.published(self.root)
        if published and published.failed_cells:
            sys.exit(
                f"driftlab: every replicate failed in {counted(published.failed_cells, 'cell')}"
            )

    def _record_provenance(self) -> None:
        """A run that had nothing to do leaves the date and the versions of the one that had."""
        if self._reported() and (self.started or not self.provenance.is_on_disk()):
            self.provenance.write()

    def _seal(self) -> bool:
        """Whether every file was whole."""
        damaged = self._find_damage()
        self._discard(damaged)
        self.seals.seal(self.work_files)
        return not damaged

    def _announce(self) -> None:
        if published := self._reported():
            if (headline := self.root / layout.HEADLINE).is_file():
                print(headline.read_text(encoding="utf-8"), flush=True)
            for notice in published.notices:
                print(notice, file=sys.stderr)
            label = "Report" if published.complete else "Report of the finished cells"
            print(f"{label}: {(self.root / layout.REPORT).resolve()}", flush=True)

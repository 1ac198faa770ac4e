"""Where the results came from: the config, the date, the versions and the plug-ins' code."""

import os
import platform
import stat
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import yaml

from driftlab.study.design import sources
from driftlab.study.design.plan import Plan
from driftlab.study.folder import layout, locks, outputs
from driftlab.study.folder.versions import software_versions
from driftlab.study.records.keys import digest
from driftlab.support.atomic import replacing, write_text

CONFIG = f"{layout.PROVENANCE}/config.yaml"
RUN = f"{layout.PROVENANCE}/run.yaml"
PLUG_INS = f"{layout.PROVENANCE}/plugins"
LARGEST_COPY = 10**6  # bytes: a larger file is data or a binary, and is only named


class Copy(NamedTuple):
    content: bytes
    mode: int  # a private file's copy is private too


class Provenance:
    """Reads the plug-ins as the run begins, since they may be edited before it ends."""

    def __init__(self, plan: Plan, config_folder: Path) -> None:
        self.plan = plan
        self.copies: dict[str, Copy] = {}
        self.too_large: list[str] = []
        files = sorted(
            {Path(os.path.abspath(file)) for file in _plug_in_files(plan, config_folder)}
        )
        for file in files:
            status = file.stat()
            if status.st_size > LARGEST_COPY:
                self.too_large.append(file.name)
            else:
                name = _place_of(file, Path(os.path.abspath(config_folder)))
                self.copies[name] = Copy(file.read_bytes(), stat.S_IMODE(status.st_mode))

    def is_on_disk(self) -> bool:
        if RUN not in outputs.written(self.plan.root) or not (self.plan.root / RUN).is_file():
            return False
        return self.plan.key in (self.plan.root / RUN).read_text(encoding="utf-8")

    def write(self) -> None:
        plan, root = self.plan, self.plan.root
        config = plan.config.as_read() | {"seed": plan.config.seed}
        run = {
            "study": plan.config.study,
            "key": plan.key,
            "date": datetime.now(UTC).isoformat(timespec="seconds"),
            "platform": platform.platform(),
            "software": software_versions(),
            "stages_and_estimators": plan.manifest.versions,
            "too_large_to_copy": self.too_large,
        }
        names = [CONFIG, *self.copies, RUN]
        with locks.publishing(root), outputs.replacing(root, names, outputs.is_of_provenance):
            write_text(root / CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
            for name, copy in self.copies.items():
                with replacing(root / name) as partial:
                    partial.touch(copy.mode | stat.S_IWUSR)
                    partial.write_bytes(copy.content)
            write_text(root / RUN, yaml.safe_dump(run, sort_keys=False, allow_unicode=True))


def _place_of(file: Path, config_folder: Path) -> str:
    if file.is_relative_to(config_folder):
        return f"{PLUG_INS}/{file.relative_to(config_folder).as_posix()}"
    # Folders may share a name.
    return f"{PLUG_INS}/{file.parent.name}-{digest(str(file.parent))[:6]}/{file.name}"


def _plug_in_files(plan: Plan, config_folder: Path) -> Iterator[Path]:
    """Each plug-in of the study's cells, with the user's modules that it imports."""

    def located(file: str) -> str:
        return str(config_folder / file) if (config_folder / file).is_file() else file

    estimators = (cell.variant.estimator for cell in plan.cells)
    plug_ins = {(e.reference if e.is_plug_in else None, tuple(e.depends)) for e in estimators}
    config = plan.config
    entries = [*config.models.values(), *config.noises.values()]
    references = [getattr(entry, "function", None) for entry in entries]
    for reference in [*references, *plan.manifest.losses.values()]:
        if reference and ":" in reference:
            source, _, function = reference.rpartition(":")
            if not source.endswith(".py") or os.path.isfile(source := located(source)):
                plug_ins.add((f"{source}:{function}", ()))
    plug_ins.add((None, tuple(located(file) for entry in entries for file in entry.depends)))
    for reference, depends in plug_ins:
        yield from sources.read(reference, depends).stamps

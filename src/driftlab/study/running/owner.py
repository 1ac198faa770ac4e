"""Which config file a study's folder belongs to, so that two with one name cannot share it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import yaml

from driftlab.study.design.plan import load_plan
from driftlab.study.folder import layout, notes
from driftlab.study.records.notes import Owner
from driftlab.support.errors import InputError, SetupError

PLACE_KEYS = ("study", "results_dir")


def refuse_other_config(root: Path, files: Sequence[Path]) -> None:
    """Raise if the folder belongs to another file, which still exists and still points to it."""
    mine = _naming_file(files)
    other = _recorded_owner(root) or _author_of_summary(root, mine)
    if other and not other.samefile(mine):
        raise InputError(
            f"{root} holds the results of {other}, which has the same `study` name as {mine}: "
            "give one of them another name"
        )


def claim(root: Path, files: Sequence[Path]) -> None:
    mine = _naming_file(files)
    owner = Owner(os.path.relpath(mine, root.resolve()), _place(mine))
    if owner != notes.read(root, layout.OWNER, Owner):
        notes.write(root, layout.OWNER, owner)


def _naming_file(files: Sequence[Path]) -> Path:
    """Of files that are merged, the last that names the study."""
    naming = [file for file in files if "study" in (_place(file) or {})]
    return Path(naming[-1] if naming else files[0]).resolve()


def _place(file: Path) -> dict[str, str] | None:
    """What the file says of where its results go, or None if it cannot be read."""
    try:
        content = yaml.load(Path(file).read_bytes(), yaml.CBaseLoader)
    except (OSError, yaml.YAMLError):
        return None
    if not isinstance(content, dict):
        return None
    return {key: content[key] for key in PLACE_KEYS if isinstance(content.get(key), str)}


def _recorded_owner(root: Path) -> Path | None:
    owner = notes.read(root, layout.OWNER, Owner)
    if owner is None:
        return None
    file = (root.resolve() / owner.file).resolve()
    # A file with a typing error in it has not given up its results.
    return file if file.is_file() and _place(file) in (owner.place, None) else None


def _author_of_summary(root: Path, mine: Path) -> Path | None:
    """The owner was renamed, or is not on record: look for the config that the summary shows."""
    shown = notes.published_manifest(root)
    if shown is None:
        return None
    for file in [mine, *sorted(mine.parent.glob("*.y*ml"))]:
        if (_place(file) or {}).get("study") != root.name:
            continue
        with suppress(InputError, SetupError):
            plan = load_plan([file])
            if plan.root.resolve() == root.resolve() and plan.manifest.config == shown.config:
                return file
    return None

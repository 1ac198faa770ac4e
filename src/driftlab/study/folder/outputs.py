"""The tables, figures and report of a study, which may lie among the user's own files.

The study records each with its checksum. It removes only what it wrote, as it wrote it.
"""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from driftlab.study.folder import layout, notes
from driftlab.study.records.keys import checksum, digest
from driftlab.study.records.notes import Written
from driftlab.support.errors import InputError

BEING_WRITTEN = ""  # in place of a checksum
MANIFESTS = layout.SPEC.format(name="summary-*")
PARQUET_FILES = [f"{name}.parquet" for name in layout.TABLES]
CSV_FILES = [f"{name}.csv" for name in layout.TABLES if name not in layout.PER_REPLICATE]
REPORT_FILE = re.compile(
    r"tables/(risk|l2_risk|coverage|printed|comparisons\w*|rates|failures|run_times"
    r"|overview|bias_variance|(loss|info|rates)_\d+_\w+)\.(csv|tex)|tables/headline\.txt"
    r"|figures/(printed|rates|rates_l2|overview|spread|(drift|bias|sweep|rates)_\d+_\w+)\.pdf"
    r"|provenance/(config\.yaml|run\.yaml|plugins/.+)"
)


def refuse_foreign_files(root: Path) -> None:
    """Raise if a file that the study did not write has a name that the study uses."""
    for folder in (root / name for name in layout.FOLDERS):
        if os.path.lexists(folder) and not folder.is_dir():
            raise _in_the_way(folder)
    names = [*PARQUET_FILES, *CSV_FILES, layout.REPORT, *_report_files(root)]
    own = written(root)
    if not own and _recorded(root) is None and not any(root.glob(MANIFESTS)):
        names += layout.BOOKKEEPING  # no run has begun here
    _refuse(root, (name for name in names if name not in own))


def written(root: Path) -> dict[str, str]:
    """The checksum of each file that the study wrote, by its name."""
    files = _recorded(root)
    return _recognised(root) if files is None else files


def adopt(root: Path) -> None:
    """Put on record what the folder holds, before the run changes the evidence."""
    if _recorded(root) is None:
        _record(root, _recognised(root))


def are_intact(root: Path) -> bool:
    files = written(root)
    return layout.REPORT in files and all(
        (root / name).is_file() and checksum(root / name) == known for name, known in files.items()
    )


def keep_changed_aside(root: Path) -> None:
    """An edit cannot be told from damage, so a file that differs is renamed, and not removed."""
    for name, known in written(root).items():
        path = root / name
        if known == BEING_WRITTEN or not os.path.lexists(path):
            continue
        if not path.is_file() or checksum(path) != known:
            names = (path.with_stem(f"{path.stem}.changed-{number}") for number in count(1))
            aside = next(name for name in names if not os.path.lexists(name))
            path.rename(aside)
            print(f"driftlab: {path} was changed, and is kept as {aside.name}", file=sys.stderr)


@contextmanager
def replacing(root: Path, names: Collection[str], kind: Callable[[str], bool]) -> Iterator[None]:
    """The block renames these files over the old ones. Then the study's others of that `kind` go.

    The names go on record first, in case the block is killed.
    """
    keep_changed_aside(root)
    files = {name: known for name, known in written(root).items() if (root / name).exists()}
    _refuse(root, (name for name in names if name not in files))
    _record(root, files | dict.fromkeys(names, BEING_WRITTEN))
    try:
        yield
        for name in [name for name in files if kind(name) and name not in names]:
            (root / name).unlink()
            del files[name]
    finally:
        done = {name: checksum(root / name) for name in names if (root / name).exists()}
        _record(root, files | done)


def is_of_summary(name: str) -> bool:
    return name in PARQUET_FILES or name in CSV_FILES


def is_of_provenance(name: str) -> bool:
    return name.startswith(f"{layout.PROVENANCE}/")


def is_of_report(name: str) -> bool:
    return not is_of_summary(name) and not is_of_provenance(name)


def _record(root: Path, files: dict[str, str]) -> None:
    notes.write(root, layout.WRITTEN, Written(files, digest(files)))


def _recorded(root: Path) -> dict[str, str] | None:
    """None if the record is missing or damaged."""
    record = notes.read(root, layout.WRITTEN, Written)
    return record.files if record and record.check == digest(record.files) else None


def _refuse(root: Path, names: Iterable[str]) -> None:
    for name in names:
        if os.path.lexists(root / name):
            raise _in_the_way(root / name)


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} was not written by this study, which uses that name: move it, or choose another "
        "`study` or `results_dir`"
    )


def _report_files(root: Path) -> list[str]:
    present = [*root.glob("tables/*"), *root.glob("figures/*")]
    present += [path for path in root.glob(f"{layout.PROVENANCE}/**/*") if path.is_file()]
    names = (path.relative_to(root).as_posix() for path in present)
    return [name for name in names if REPORT_FILE.fullmatch(name)]


def _recognised(root: Path) -> dict[str, str]:
    """Where the record is lost, or an earlier release kept none, the Parquet stamps tell."""
    stamped = [name for name in PARQUET_FILES if _is_stamped(root / name)]
    if not stamped and not notes.published_manifest(root):
        return {}
    twins = [name for name in CSV_FILES if name.replace(".csv", ".parquet") in stamped]
    names = [*stamped, *twins, "summary.csv", layout.REPORT]
    listed = notes.read(root, layout.REPORT_FILES, list[str]) or []
    names += [name for name in _report_files(root) if name in listed or not listed]
    return {name: checksum(root / name) for name in names if (root / name).is_file()}


def _is_stamped(path: Path) -> bool:
    if not path.is_file():
        return False
    import pyarrow.parquet as pq

    try:
        return b"driftlab_format" in (pq.read_schema(path).metadata or {})
    except (ValueError, OSError):
        return False

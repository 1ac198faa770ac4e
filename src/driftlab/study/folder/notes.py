"""Reading and writing the records in a study's folder.

A damaged file counts as a missing one, since each can be made again.
"""

from pathlib import Path

from driftlab.study.folder import layout
from driftlab.study.records.codec import Record, from_json, to_json
from driftlab.study.records.manifest import AnyManifest
from driftlab.study.records.notes import Published
from driftlab.study.records.results import FitResults
from driftlab.study.records.specs import SPEC_OF_STAGE, AnySpec, Spec
from driftlab.support.atomic import write_text


def read(root: Path, name: str, kind: type[Record]) -> Record | None:
    try:
        return from_json(kind, (root / name).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def write(root: Path, name: str, record: object) -> None:
    write_text(root / name, to_json(record))


def published(root: Path) -> Published | None:
    return read(root, layout.PUBLISHED, Published)


def published_manifest(root: Path) -> AnyManifest | None:
    """What the summary on disk was made from."""
    summary = published(root)
    if summary is None:
        return None
    return read(root, layout.spec(layout.manifest_name(summary.key)), AnyManifest)


def failed_jobs(root: Path) -> set[str]:
    """Those that the last failed run began and did not finish."""
    return set(read(root, layout.FAILED_JOBS, list[str]) or [])


def fit_results(root: Path, job: str) -> FitResults | None:
    return read(root, layout.output("fit", job), FitResults)


def spec(root: Path, job: str) -> Spec:
    text = (root / layout.spec(job)).read_bytes()
    return from_json(SPEC_OF_STAGE[from_json(AnySpec, text).stage], text)


def read_job(path: Path | str, kind: type[Record]) -> tuple[Path, Record]:
    """The study's folder, and the spec or manifest at `path`, without which a job cannot run."""
    path = Path(path)
    return path.parents[2], from_json(kind, path.read_bytes())

"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PRIVATE = 0o600


@contextmanager
def replacing(path: Path | str) -> Iterator[Path]:
    """Yield a unique temporary name that becomes `path` if the block succeeds.

    A file that is replaced keeps its mode and group, and a symbolic link to it stays a link.
    """
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(6)}.partial")
    try:
        if path.exists():
            partial.touch(PRIVATE)  # nobody may read the new content who cannot read the old
        yield partial
        # Without this, a crash of the machine can leave an empty file under the final name.
        with open(partial, "rb") as file:
            os.fsync(file.fileno())
        if path.exists():
            with suppress(OSError):  # only a member of a group may give it a file
                os.chown(partial, -1, path.stat().st_gid)
            shutil.copymode(path, partial)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path | str, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")

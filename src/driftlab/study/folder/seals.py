"""Telling damaged intermediate files from whole ones, without reading them on every run."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from driftlab.study.folder import layout, notes
from driftlab.study.records.keys import checksum

PARQUET_END = b"PAR1"


class Seals:
    """Each file's checksum, with the size and the time of change at which it last held."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.stamps = notes.read(root, layout.STAMPS, dict[str, str]) or {}
        self.checksums = notes.read(root, layout.CHECKSUMS, dict[str, str]) or {}

    def damaged(self, names: Iterable[str]) -> list[str]:
        return [name for name in self._touched(names) if not self._is_whole(name)]

    def seal(self, names: Iterable[str]) -> None:
        """Take these files as they are now."""
        touched = self._touched(names)
        self.stamps |= touched
        self.checksums |= {name: checksum(self.root / name) for name in touched}
        if touched:
            self._save()

    def forget(self, names: Iterable[str]) -> None:
        """These files are about to be written anew."""
        for name in names:
            self.stamps.pop(name, None)
            self.checksums.pop(name, None)
        self._save()

    def _touched(self, names: Iterable[str]) -> dict[str, str]:
        """The present stamps of the files that may have changed since they were sealed."""
        touched = {}
        for name in names:
            try:
                status = os.stat(f"{self.root}/{name}")
            except FileNotFoundError:
                continue
            stamp = f"{status.st_size} {status.st_ctime_ns}"
            if stamp != self.stamps.get(name) or name not in self.checksums:
                touched[name] = stamp
        return touched

    def _is_whole(self, name: str) -> bool:
        path = self.root / name
        if name in self.checksums:
            return checksum(path) == self.checksums[name]
        # A run that was killed sealed nothing, so all that can be asked is that the file ends well.
        try:
            with open(path, "rb") as file:
                if path.suffix == ".json":
                    return bool(json.load(file))
                file.seek(max(0, path.stat().st_size - len(PARQUET_END)))
                return file.read() == PARQUET_END
        except ValueError:
            return False

    def _save(self) -> None:
        notes.write(self.root, layout.CHECKSUMS, self.checksums)
        notes.write(self.root, layout.STAMPS, self.stamps)

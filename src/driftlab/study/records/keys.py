"""Hashes: seeds from definitions, and keys from settings and versions."""

import hashlib
from pathlib import Path

from driftlab.study.records.codec import identity

# A stage's results are kept for as long as its version stays. Raise it with any change to what
# the stage writes, and pin the new numbers in tests/test_stage_versions.py.
STAGE_VERSIONS = {
    "simulate": 2,
    "observe": 1,
    "fit": 3,  # what an estimator is given, and how it is scored
    "summarise": 2,
    "report": 2,
}
KEY_DIGITS = 16  # hexadecimal: 64 bits, which also make a seed


def digest(*parts: object) -> str:
    """The parts are plain data or records."""
    return hashlib.sha256(identity(parts).encode()).hexdigest()[:KEY_DIGITS]


def seed(*parts: object) -> int:
    return int(digest(*parts), 16)


def checksum(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

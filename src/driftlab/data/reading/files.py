"""Opening a file as a table. Its suffix tells the compression, and its first bytes the format."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from pandas.io.common import get_handle

from driftlab.data.reading.delimited import parse_text
from driftlab.data.reading.options import ReadOptions
from driftlab.data.reading.table import Column, Table
from driftlab.support.errors import InputError, unknown

MAX_BYTES = 2 * 10**9
CHUNK_BYTES = 2**26  # read in pieces, so that an oversized archive is refused early
LEAST_CELLS = 40  # a sheet with fewer holds notes, and no series
# Unicode, Western, Cyrillic and Greek. With more, a lone µ or ° passes for an East Asian character.
ENCODINGS = [
    *("utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be"),
    *("cp1252", "latin_1", "cp1251", "cp1253"),
]
HEADER_BYTES = 64  # the code page is judged on these, since the digits after them tell nothing
FORMATS = "CSV or other delimited text, Parquet, .npy, .npz or .xlsx"
OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password: save it as plain .xlsx",
    b"\x89HDF": "an HDF5 or netCDF file: save the series as CSV or Parquet",
    b"MATLAB ": "a MATLAB file: save the series as CSV",
    b"ITEM: ": "a LAMMPS dump, with a table for each step: save the series as one table",
    b"\x1f\x8b": "compressed with gzip: end its name with .gz",
}


def read_table(path: Path, options: ReadOptions) -> Table:
    content = _content(path)
    if content.startswith(b"PAR1"):
        return _from_parquet(content, options)
    if content.startswith(b"\x93NUMPY"):
        with _intact(".npy"):
            array = np.load(io.BytesIO(content), allow_pickle=False)
        return _from_frame(_array_as_frame(array), options)
    if content.startswith(b"PK\x03\x04"):
        return _from_archive(content, options)
    for signature, description in OTHER_FORMATS.items():
        if content.startswith(signature):
            raise InputError(f"it is {description}")
    text = _decoded(content, options.encoding)
    if "\0" in text or (not text and len(content) > 4):
        raise InputError(f"it is a binary file, not {FORMATS}. If it is text, give --encoding")
    del content
    return parse_text(text, options)


def _content(path: Path) -> bytes:
    """The bytes of the file, decompressed."""
    too_large = f"the limit is {MAX_BYTES / 1e9:g} GB: pass an array to driftlab.fit"
    if (stored := path.stat().st_size) > MAX_BYTES:
        raise InputError(too_large)
    chunks: list[bytes] = []
    size = 0
    with _intact(path.suffix), get_handle(path, "rb", compression="infer", is_text=False) as file:
        while size <= MAX_BYTES and (chunk := file.handle.read(max(stored, CHUNK_BYTES))):
            chunks.append(chunk)
            size += len(chunk)
    if size > MAX_BYTES:
        raise InputError(too_large)
    return b"".join(chunks)


def _decoded(content: bytes, encoding: str | None) -> str:
    if encoding is None:
        matches = from_bytes(
            content, steps=1, chunk_size=HEADER_BYTES, threshold=2, cp_isolation=ENCODINGS
        )
        return str(matches.best() or "")
    try:
        return content.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"--encoding: {error}") from None


@contextmanager
def _intact(format_name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, PermissionError, IsADirectoryError):
        raise
    except Exception as error:  # each library has its own ways to say so
        raise InputError(
            f"it is cut short, damaged or not a plain {format_name} file: {error}"
        ) from None


def _from_parquet(content: bytes, options: ReadOptions) -> Table:
    with _intact("Parquet"):
        frame = pd.read_parquet(io.BytesIO(content))
    mere_row_numbers = isinstance(frame.index, pd.RangeIndex) and frame.index.name is None
    frame = frame.reset_index(drop=mere_row_numbers, allow_duplicates=True)
    # Lists and records in cells become text, like any other cell that is not a number.
    for j in np.flatnonzero(frame.dtypes == "object"):
        frame.isetitem(j, frame.iloc[:, j].map(str, na_action="ignore"))
    return _from_frame(frame, options)


def _from_archive(content: bytes, options: ReadOptions) -> Table:
    with _intact(".xlsx, .npz or .zip"):
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if sum(member.file_size for member in members) > MAX_BYTES:
        raise InputError(f"the limit is {MAX_BYTES / 1e9:g} GB, unpacked")
    names = [member.filename for member in members]
    if "xl/workbook.xml" in names:
        return _from_workbook(content, options)
    if not all(name.endswith(".npy") for name in names):
        kind = "an OpenDocument file" if "content.xml" in names else "a zip archive"
        raise InputError(f"it is {kind}, not {FORMATS}")
    with _intact(".npz"):
        arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
    first = next(iter(arrays.values()))
    if all(array.shape == (first.size,) for array in arrays.values()):
        return _from_frame(pd.DataFrame(arrays), options)
    if len(arrays) > 1:
        raise InputError(
            f"an .npz file must hold one array, or columns of one length, not {', '.join(arrays)}"
        )
    return _from_frame(_array_as_frame(first), options)


def _array_as_frame(array: np.ndarray) -> pd.DataFrame:
    if array.ndim == 3:  # (tracks, n, d), as `driftlab.simulate` gives
        names = [f"x{j + 1}" for j in range(array.shape[2])]
        track = np.repeat(np.arange(len(array)), array.shape[1])
        return pd.DataFrame(array.reshape(len(track), len(names)), columns=names).assign(
            track=track
        )
    if array.ndim not in (1, 2):
        raise InputError(f"an array must have 1, 2 or 3 axes, not {array.ndim}")
    return pd.DataFrame(array.astype(array.dtype.newbyteorder("=")))


def _from_frame(frame: pd.DataFrame, options: ReadOptions) -> Table:
    if frame.empty:
        raise InputError("it is empty")
    columns = [
        Column(j + 1, [name] if isinstance(name, str) else [], cells)
        for j, (name, cells) in enumerate(frame.items())
    ]
    return Table(columns, np.arange(1, len(frame) + 1), options)


def _from_workbook(content: bytes, options: ReadOptions) -> Table:
    with _intact(".xlsx"), warnings.catch_warnings(action="ignore"):
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, engine="openpyxl"
        )
    if options.sheet is not None and options.sheet not in sheets:
        raise InputError(f"--sheet: {unknown('sheet', options.sheet, sheets)}")
    filled = [name for name, sheet in sheets.items() if sheet.count().sum() > LEAST_CELLS]
    if options.sheet is None and len(filled) > 1:
        raise InputError(f"several sheets hold data: give --sheet, one of {', '.join(filled)}")
    name = options.sheet or (filled or list(sheets))[0]
    # A sheet has the same titles, header rows and footers as a text file.
    sheet = sheets[name].apply(_with_durations)
    table = parse_text(sheet.to_csv(sep="\t", header=False, index=False), options)
    table.notes.insert(0, f"Read the sheet {name!r}.")
    return table


def _with_durations(column: pd.Series) -> pd.Series:
    """Excel counts elapsed time in days. From the second day on it arrives as a date in 1900."""
    from openpyxl.utils.datetime import to_excel

    def as_clock(cell: object) -> object:
        if not isinstance(cell, datetime.time | datetime.timedelta | datetime.datetime):
            return cell
        if isinstance(cell, datetime.datetime) and cell.year > 1910:
            return cell
        minutes, milliseconds = divmod(round(to_excel(cell) * 86_400_000), 60_000)
        return f"{minutes // 60}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"

    def is_duration(cell: object) -> bool:
        return isinstance(cell, datetime.time | datetime.timedelta)

    return column.map(as_clock) if any(map(is_duration, column)) else column

"""Opening a file as a table, whatever its format. The first bytes tell which, not the name."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from driftlab.errors import InputError, unknown
from driftlab.io.reading.delimited import parse_text
from driftlab.io.reading.options import ReadOptions
from driftlab.io.reading.table import Column, Table

MAX_BYTES = 2 * 10**9
ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]
FORMATS = "CSV or other delimited text, Parquet, .npy or .xlsx"


def read_table(path: Path, options: ReadOptions) -> Table:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"the limit is {MAX_BYTES / 1e9:g} GB: pass an array to driftlab.fit")
    content = path.read_bytes()
    if content.startswith(b"PAR1"):
        with _intact("Parquet"):
            frame = pd.read_parquet(io.BytesIO(content))
        return _from_frame(frame.reset_index(drop=isinstance(frame.index, pd.RangeIndex)), options)
    if content.startswith(b"\x93NUMPY"):
        with _intact(".npy"):
            array = np.load(io.BytesIO(content), allow_pickle=False)
        return _from_frame(_array_as_frame(array), options)
    if content.startswith(b"PK\x03\x04"):
        return _from_workbook(content, options)
    text = str(from_bytes(content, cp_isolation=ENCODINGS, threshold=2).best() or "")
    if "\0" in text or (not text and len(content) > 4):
        raise InputError(f"it is a binary file, not {FORMATS}")
    del content
    return parse_text(text, options)


@contextmanager
def _intact(format_name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # each library has its own ways to say so
        raise InputError(
            f"it is cut short, damaged or not a plain {format_name} file: {error}"
        ) from None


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
    filled = [name for name, sheet in sheets.items() if sheet.count().sum() > 40]
    if options.sheet is None and len(filled) > 1:
        raise InputError(f"several sheets hold data: give --sheet, one of {', '.join(filled)}")
    name = options.sheet or (filled or list(sheets))[0]
    # A sheet has the same titles, header rows and footers as a text file.
    table = parse_text(sheets[name].to_csv(sep="\t", header=False, index=False), options)
    table.notes.insert(0, f"Read the sheet {name!r}.")
    return table

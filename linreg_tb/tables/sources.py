"""Tell what kind of source the user gave, and hand it to the reader for that kind."""

import os
import sys
import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Dataset
from linreg_tb.core.errors import InputError, unknown
from linreg_tb.tables import bundled, in_memory, synthetic
from linreg_tb.tables.table import Reading, Table


@dataclass(frozen=True)
class File:
    label: str
    content: Path | bytes  # a pipe can be read only once, so its bytes are kept


def synthetic_set(source: Any) -> Dataset | None:
    return synthetic.SETS[source]() if _names_set(source, synthetic.SETS) else None


def _names_set(source: object, names: Collection[str]) -> bool:
    return isinstance(source, str) and source in names and not Path(source).is_file()


def locate(source: Any) -> Any:
    """A File for a path or for "-". Any other source comes back as it is."""
    if not isinstance(source, str | os.PathLike) or _names_set(source, bundled.NAMES):
        return source
    if source == "-":
        return File("stdin", sys.stdin.buffer.read())
    path = Path(source)
    try:
        path = path.expanduser()
        return File(str(path), path if path.is_file() else path.read_bytes())
    except FileNotFoundError:
        if "://" in str(source):
            raise InputError(f"{str(source)!r} is a web address. Download the file first.") from None
        neighbours = [str(each) for each in path.parent.glob("*.*")]
        raise unknown("file or bundled set", str(source), [*bundled.NAMES, *neighbours]) from None
    except (OSError, ValueError, RuntimeError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read {str(source)!r}: {reason}.") from None


def read_table(source: Any, reading: Reading, y: Any = None, as_text: Collection[str] | None = ()) -> Table:
    """Any source as a Table. A file's columns named in `as_text` (None: all) stay as they are written."""
    if not isinstance(reading.skip_rows, Integral) or reading.skip_rows < 0:
        raise InputError(f"--skip-rows must be a whole number, 0 or more, not {reading.skip_rows!r}.")
    source = locate(source)
    if y is not None and isinstance(source, File | str):
        raise InputError("A file holds its own target: name the column with target=, and give no y.")
    if isinstance(source, File):
        from linreg_tb.tables import files  # imports polars, which arrays and typed values do without

        try:
            table = files.read_file(source.content, reading, as_text)
        except UnicodeError:
            raise InputError("The file is in another encoding. Name its code page with --encoding.") from None
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"Cannot read {source.label!r}: {error}.") from None
        table.name = Path(source.label.removesuffix(".gz")).stem
    elif reading.sheet is not None or reading.skip_rows or reading.encoding:
        raise InputError("--sheet, --skip-rows and --encoding apply only to a file.")
    elif made := synthetic_set(source):
        columns = dict(zip(made.encoding.names, made.X.T, strict=True))
        target = np.take(made.encoding.classes, made.y.astype(int)) if made.encoding.classes else made.y
        table = in_memory.read_object(columns | {made.encoding.target.name: target})
        table.name, table.matrix = made.name, made.X
    elif isinstance(source, str):
        table = replace(in_memory.read_object(bundled.read_columns(source)), name=source)
    else:
        table = in_memory.read_object(source, y)
    return replace(table, reading=reading)

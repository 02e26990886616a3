"""Files made from a run. None of them ever replaces somebody's data."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path

from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError
from linreg_tb.core.files import replacing
from linreg_tb.tables.formulas import defuse

DESCENT_HEADER = r'step,loss(,loss_test)?,"?w/.*,b'
GRAPH_FORMATS = ("svg", "png", "dot", "pbtxt")


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def refuse_foreign_table(path: Path, header: str) -> None:
    """An existing file may be replaced only if its first line matches `header`, as an export's does."""
    if path.is_file() and path.stat().st_size:
        with path.open(encoding="utf-8", errors="replace") as file:
            if not re.fullmatch(header, file.readline(1_000_000).rstrip()):
                raise InputError(f"{path} holds other data, which would be lost. Choose another name.")


def write_columns(columns: Mapping[str, Array], path: Path) -> None:
    table = csv.writer(text := io.StringIO(), lineterminator="\n")
    table.writerow(map(defuse, columns))
    table.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))
    write_file(path, text.getvalue().encode())


def graph_file(run: Path, format: str, step: int | None, raw: bool) -> bytes:
    from linreg_tb.graphs import draw  # these two are slow to import, and predictions need neither
    from linreg_tb.runs.reader import read_graph, read_snapshot

    if format not in GRAPH_FORMATS:
        raise InputError(
            f"A graph's file must end in .{', .'.join(GRAPH_FORMATS[:-1])} or .{GRAPH_FORMATS[-1]}."
        )
    if step is not None and (raw or format == "pbtxt"):
        raise InputError(
            "--step puts numbers on the legible picture, so it goes with neither --raw nor .pbtxt."
        )
    if format == "pbtxt":
        return draw.pbtxt(read_graph(run, raw)).encode()
    if raw:
        return draw.render_raw(read_graph(run, raw), format)
    snapshot = read_snapshot(run)
    if snapshot.diagram is None:
        raise InputError(f"Run {run.name!r} was stopped before its graph was traced.")
    if step is None:
        return draw.render(snapshot.diagram, format)
    if step not in snapshot.numbers:
        near = sorted(sorted(snapshot.numbers, key=lambda kept: abs(kept - step))[:4])
        hint = (
            f"The nearest steps that have them: {', '.join(map(str, near))}."
            if near
            else "It has none at all."
        )
        raise InputError(f"Run {run.name!r} has no numbers for step {step}. {hint}")
    return draw.render(
        snapshot.diagram, format, snapshot.numbers[step], f"Step {step:,}, on {snapshot.graph_note}"
    )

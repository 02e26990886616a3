"""Files made from a run. None of them ever replaces somebody's data."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

from linreg_tb.core.errors import InputError
from linreg_tb.core.files import replacing

GRAPH_FORMATS = ("svg", "png", "dot", "pbtxt")


@contextmanager
def exporting(path: Path, force: bool) -> Iterator[Path]:
    """A draft that takes the place of `path`, unless that would lose what somebody else wrote."""
    path = path.resolve() if path.is_symlink() else path
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device. Name a file.")
    with replacing(path) as draft:
        yield draft
        if not force:
            refuse_to_lose(path, draft)
        checksum = _checksum(draft)
    # Without a receipt, the next export only needs --force.
    with suppress(OSError), replacing(_receipt(path)) as receipt:
        receipt.write_bytes(checksum)


def refuse_to_lose(path: Path, replacement: Path) -> None:
    """A file is the kit's own only while it is, byte for byte, what the kit left there."""
    if path.is_file() and path.stat().st_size:
        harmless = [_checksum(replacement)]
        with suppress(OSError):
            harmless.append(_receipt(path).read_bytes())
        if _checksum(path) not in harmless:
            raise refusal(f"{path} was not written by linreg-tb, or has been changed since")


def refusal(cause: str) -> InputError:
    return InputError(f"{cause}. Choose another name, or replace it with --force (in Python, force=True).")


def _receipt(path: Path) -> Path:
    """Where the checksum of an export is kept. A CSV file has no room for it, and logs get deleted."""
    return user_state_path("linreg-tb", appauthor=False) / hashlib.sha256(bytes(path.resolve())).hexdigest()


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def write_file(path: Path, content: bytes, force: bool) -> None:
    with exporting(path, force) as draft:
        draft.write_bytes(content)


def graph_file(run: Path, format: str, step: int | None, raw: bool) -> bytes:
    from linreg_tb.graphs import draw  # these two are slow to import, and predictions need neither
    from linreg_tb.runs.reader import read_graph, read_snapshot

    check_graph_format(format)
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


def check_graph_format(format: str) -> None:
    if format not in GRAPH_FORMATS:
        raise InputError(
            f"A graph's file must end in .{', .'.join(GRAPH_FORMATS[:-1])} or .{GRAPH_FORMATS[-1]}."
        )

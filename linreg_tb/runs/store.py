"""Run directories: make, find and remove them."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from linreg_tb.core.errors import InputError, unknown
from linreg_tb.core.files import DRAFT_PREFIX, check_name, log_directory, patiently, replacing
from linreg_tb.runs.summary import Summary

SUMMARY = "run.json"
LIVE = "live.npz"  # the latest snapshot, while the run trains
LOCK = "run.lock"
EVENTS_SUFFIX = ".linreg"
_EPOCH = 1_767_225_600  # 2026-01-01
made_here: list[Path] = []  # by this process, oldest first. Others may share its log directory.


@contextmanager
def new_run(logdir: str | Path, stem: str) -> Iterator[Path]:
    """A new directory, locked while this process writes to it.

    Its name ends in the time, in hundredths of a second and base 36. So it never comes back, even after
    the whole log directory is deleted: a TensorBoard that is still up would tangle the two runs.
    """
    from filelock import FileLock  # slow to import, and few commands need it

    check_name(stem)
    logdir = log_directory(logdir)
    logdir.mkdir(parents=True, exist_ok=True)
    while True:
        path = logdir / f"{stem}-{np.base_repr(int(abs(time.time() - _EPOCH) * 100), 36).lower()}"
        with suppress(FileExistsError):
            path.mkdir()
            break
    made_here.append(path.absolute())
    try:
        with FileLock(path / LOCK):
            yield path
    finally:
        with suppress(OSError):
            (path / LOCK).unlink(missing_ok=True)
            path.rmdir()  # only if nothing could be written


def save(path: Path, summary: Summary) -> None:
    with replacing(path / SUMMARY) as draft:
        draft.write_text(summary.to_json(), encoding="utf-8")


def read(path: Path) -> Summary:
    summary = _stored(path)
    if summary.verdict == "running" and not is_being_written(path):
        summary = _stored(path)  # it may have finished just now
        return replace(summary, verdict="interrupted") if summary.verdict == "running" else summary
    return summary


def _stored(path: Path) -> Summary:
    try:
        if not (path / SUMMARY).exists() and _is_run(path):  # just started, or killed before its first write
            return Summary(run=path.name, created=path.stat().st_mtime, variant="", verdict="running")
        return replace(Summary.from_json(patiently((path / SUMMARY).read_bytes)), run=path.name)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{path / SUMMARY} is damaged: {error}.") from error


def is_being_written(path: Path) -> bool:
    """The system releases a lock however its process ends."""
    if not (path / LOCK).exists():
        return False
    from filelock import FileLock, Timeout

    try:
        with FileLock(path / LOCK, timeout=0.1):  # another reader may hold it for a moment
            return False
    except OSError as error:
        return isinstance(error, Timeout)


def event_files(path: Path) -> list[Path]:
    with suppress(OSError, ValueError):  # a name that no folder can have
        return sorted(path.glob(f"events.out.tfevents.*{EVENTS_SUFFIX}"))
    return []


def run_paths(logdir: str | Path) -> list[Path]:
    """The kit's runs at any depth, whole or damaged, oldest first. Other programs' logs are passed over."""
    paths, visited = [], set()
    for folder, below, files in os.walk(log_directory(logdir), followlinks=True):
        if (real := os.path.realpath(folder)) in visited:  # a link may lead in a circle
            below.clear()
        elif files and _is_run(Path(folder)):
            paths.append(Path(folder))
        visited.add(real)
    return sorted(paths, key=_age)


def name_in(logdir: str | Path, path: Path) -> str:
    """What TensorBoard calls the run: `week1/line-3kq0x` for one in a subfolder."""
    folder, path = log_directory(logdir).absolute(), path.absolute()
    return path.relative_to(folder).as_posix() if folder in path.parents else path.name


def find(logdir: str | Path, run: str) -> Path:
    """By its name, by the start of its name, as `latest`, or by its path."""
    logdir = log_directory(logdir)
    for path in [logdir / run] if Path(run).name == run else [log_directory(run), logdir / run]:
        if _is_run(path):
            return path
    names = {path: name_in(logdir, path) for path in run_paths(logdir)}
    if not names:
        raise InputError(none_yet(logdir))
    if run == "latest":
        return list(names)[-1]
    matches = [
        path
        for path in names
        if run and (path.name.startswith(run) or ("/" in run and names[path].startswith(run)))
    ]
    matches = [path for path in matches if path.name.rpartition("-")[0] == run] or matches  # given as --name
    if not matches:
        raise unknown("run", run, names.values())
    if len(matches) > 1:
        newest = ", ".join(names[path] for path in matches[-5:])
        raise InputError(f"{run!r} is the start of {len(matches)} runs' names. The newest: {newest}.")
    return matches[0]


def none_yet(logdir: Path) -> str:
    return f"There are no runs in {logdir} yet. Make some with: linreg-tb run"


def remove(path: Path) -> None:
    """Deletes what the kit wrote. Anything else that was put in the directory stays."""
    if is_being_written(path):
        raise InputError(f"Run {path.name!r} is still training. Stop it first.")
    for file in [
        *event_files(path),
        *path.glob(f"{DRAFT_PREFIX}*"),
        path / LOCK,
        path / LIVE,
        path / SUMMARY,
    ]:
        file.unlink(missing_ok=True)
    with suppress(OSError):
        path.rmdir()


def _is_run(path: Path) -> bool:
    if event_files(path):
        return True
    # All that a run leaves when it is killed at its very start.
    with suppress(OSError, ValueError):
        return bool(re.search(r"-[0-9a-z]{6,}$", path.name)) and list(path.iterdir()) == [path / LOCK]
    return False


def _age(path: Path) -> tuple[str, str]:
    """An event file's name holds the second when it was made, and a run's name the hundredth."""
    events = event_files(path)
    second = events[0].name.split(".")[3] if events else str(int(path.stat().st_mtime))
    return second, path.name.rpartition("-")[2]

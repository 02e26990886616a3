"""The kit's runs, as TensorBoard's data provider has them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from tensorboard import errors, plugin_util
from tensorboard.data.provider import RunTagFilter
from werkzeug import Request

from linreg_tb.core.errors import InputError
from linreg_tb.core.files import log_directory, patiently
from linreg_tb.runs import store
from linreg_tb.runs.reader import last_blobs
from linreg_tb.runs.snapshot import PLUGIN, SNAPSHOT_TAG, SUMMARY_TAG, Snapshot
from linreg_tb.runs.summary import Summary
from linreg_tb.views.scene import scene, words
from linreg_tb.views.scene.track import track

_READERS = ThreadPoolExecutor(16)  # one by one, each read would wait 40 ms for TensorBoard's data server
# What reading and drawing a run can raise, when its contents are not what the kit wrote.
DAMAGE = (InputError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError, errors.PublicError)


@dataclass(frozen=True)
class Blob:
    """A key for caches. TensorBoard's own key is not enough, as a step may be written again."""

    key: str
    written: float
    provider: Any
    context: Any = field(compare=False)

    def read(self) -> bytes:
        return bytes(self.provider.read_blob(self.context, blob_key=self.key))


@dataclass(frozen=True)
class LiveFile:
    """The latest snapshot of a run that is training, or was killed. It is not among the events."""

    path: Path
    written: float

    def read(self) -> bytes:
        return patiently(self.path.read_bytes)


@dataclass(frozen=True)
class Unread:
    """A blob of a run that has ended since TensorBoard last looked at the logs."""

    content: bytes
    written: float

    def read(self) -> bytes:
        return self.content


Stored = Blob | LiveFile | Unread


class Catalogue:
    """What there is at the time of one request."""

    def __init__(self, provider: Any, logdir: str, request: Request) -> None:
        self._logdir = None  # unless the runs are in one folder on this computer
        with suppress(InputError):
            self._logdir = log_directory(logdir) if logdir else None
        context = plugin_util.context(request.environ)
        found = provider.read_blob_sequences(
            context,
            experiment_id=plugin_util.experiment_id(request.environ),
            plugin_name=PLUGIN,
            downsample=1,  # which keeps the last
            run_tag_filter=RunTagFilter(tags=[SUMMARY_TAG, SNAPSHOT_TAG]),
        )
        self._blobs: dict[tuple[str, str], Stored] = {
            (run, tag): Blob(point.values[0].blob_key, point.wall_time, provider, context)
            for run, tags in found.items()
            if not self._was_removed(run)
            for tag, points in tags.items()
            for point in points
            if point.values
        }
        self._read_ahead(request.args.getlist("run"), request.args.get("follow"))

    def runs(self) -> list[dict[str, Any]]:
        """Newest first, and those that cannot be read last."""
        entries = _READERS.map(self._entry, [run for run, tag in self._blobs if tag == SUMMARY_TAG])
        return sorted(entries, key=lambda entry: -entry["created"])

    def summary(self, run: str) -> Summary:
        if (run, SUMMARY_TAG) not in self._blobs:
            raise InputError(f"There is no run {run!r} in these logs.")
        summary = replace(_summary(self._blobs[run, SUMMARY_TAG]), run=run)
        if summary.verdict == "running" and self._logdir:
            with suppress(InputError):  # a killed run's events cannot tell, but its directory can
                stored = store.read(self._logdir / run)
                if stored.verdict == "interrupted":
                    return replace(stored, run=run)
        return summary

    def scene(self, run: str, wanted: tuple[str, ...]) -> dict[str, Any]:
        summary = self.summary(run)
        with suppress(FileNotFoundError):  # a live file goes when its run ends
            if stored := self._stored(run):
                # The words are the snapshot's own, so that they count the same steps as the slider.
                own, drawn = _scene(stored, wanted)
                verdict = "interrupted" if summary.verdict == "interrupted" else own.verdict
                return drawn | words(replace(own, run=run, verdict=verdict))
        return scene(Snapshot(summary))

    def tracks(self, runs: list[str]) -> list[dict[str, Any] | None]:
        def read(run: str) -> dict[str, Any] | None:
            with suppress(OSError, *DAMAGE):  # one bad run must not hide the others
                return _track(self._stored(run)) | {"run": run}
            return None

        return list(_READERS.map(read, runs))

    def _read_ahead(self, names: list[str], stem: str | None) -> None:
        """TensorBoard looks at the logs once a second at most, which is long after a quick script's save."""
        if not (self._logdir and (names or stem)):
            return
        for run in {run for run, _ in self._blobs} | {path.name for path in self._logdir.glob("*")}:
            if (run in names or run.rpartition("-")[0] == stem) and not self._stored(run):
                with suppress(OSError, *DAMAGE):
                    path = self._logdir / run
                    blobs = _unread(path, (path / store.SUMMARY).stat().st_mtime)
                    self._blobs |= {(run, tag): blob for tag, blob in blobs.items()}

    def _entry(self, run: str) -> dict[str, Any]:
        snapshot = self._stored(run)
        entry = {"run": run, "version": snapshot.written if snapshot else 0}
        try:
            summary = self.summary(run)
        except DAMAGE:
            return entry | {"verdict": "damaged", "created": 0, "fingerprint": ""}
        return entry | {key: getattr(summary, key) for key in ("verdict", "created", "fingerprint")}

    def _stored(self, run: str) -> Stored | None:
        """The run's snapshot, of which one that has only just started has none."""
        blob = self._blobs.get((run, SNAPSHOT_TAG))
        if self._logdir and not blob:
            with suppress(OSError):
                path = self._logdir / run / store.LIVE
                return LiveFile(path, path.stat().st_mtime)
        return blob

    def _was_removed(self, run: str) -> bool:
        """TensorBoard may go on serving what it has once read."""
        return self._logdir is not None and not store.event_files(self._logdir / run)


@lru_cache(maxsize=8)
def _unread(path: Path, written: float) -> dict[str, Unread]:
    blobs = last_blobs(path, SUMMARY_TAG, SNAPSHOT_TAG)
    return {tag: Unread(blob, written) for tag, blob in blobs.items()} if SNAPSHOT_TAG in blobs else {}


@lru_cache(maxsize=2_000)
def _summary(blob: Stored) -> Summary:
    return Summary.from_json(blob.read())


@lru_cache(maxsize=8)
def _snapshot(stored: Stored) -> Snapshot:
    return Snapshot.from_bytes(stored.read())


@lru_cache(maxsize=32)
def _scene(stored: Stored, wanted: tuple[str, ...]) -> tuple[Summary, dict[str, Any]]:
    snapshot = _snapshot(stored)
    return snapshot.summary, scene(snapshot, wanted)


@lru_cache(maxsize=256)  # a whole sweep: a track is far smaller than its snapshot
def _track(stored: Stored) -> dict[str, Any]:
    return track(Snapshot.from_bytes(stored.read(), with_graph=False))

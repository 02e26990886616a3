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
from linreg_tb.runs import store
from linreg_tb.runs.snapshot import PLUGIN, SNAPSHOT_TAG, SUMMARY_TAG, Snapshot
from linreg_tb.runs.summary import Summary
from linreg_tb.views.paths import Track
from linreg_tb.views.scene import scene, told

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


class Catalogue:
    """What there is at the time of one request."""

    def __init__(self, provider: Any, logdir: str, request: Request) -> None:
        self._logdir = Path(logdir)
        context = plugin_util.context(request.environ)
        found = provider.read_blob_sequences(
            context,
            experiment_id=plugin_util.experiment_id(request.environ),
            plugin_name=PLUGIN,
            downsample=1,  # which keeps the last
            run_tag_filter=RunTagFilter(tags=[SUMMARY_TAG, SNAPSHOT_TAG]),
        )
        self._blobs = {
            (run, tag): Blob(point.values[0].blob_key, point.wall_time, provider, context)
            for run, tags in found.items()
            for tag, points in tags.items()
            for point in points
            if point.values
        }

    def runs(self) -> list[dict[str, Any]]:
        """Newest first, and those that cannot be read last."""
        entries = _READERS.map(self._entry, [run for run, tag in self._blobs if tag == SUMMARY_TAG])
        return sorted(entries, key=lambda entry: -entry["created"])

    def summary(self, run: str) -> Summary:
        if (run, SUMMARY_TAG) not in self._blobs:
            raise InputError(f"There is no run {run!r} in these logs.")
        summary = replace(_summary(self._blobs[run, SUMMARY_TAG]), run=run)
        if summary.verdict == "running" and self._was_killed(run):
            return replace(summary, verdict="interrupted")
        return summary

    def scene(self, run: str, wanted: tuple[str, ...]) -> dict[str, Any]:
        summary, blob = self.summary(run), self._blobs.get((run, SNAPSHOT_TAG))
        # A run that has only just started has no snapshot, and later its summary is the newer of the two.
        drawn = _scene(blob, wanted) if blob else scene(Snapshot(summary))
        return drawn | told(summary)

    def snapshot(self, run: str) -> Snapshot:
        return _snapshot(self._blobs[run, SNAPSHOT_TAG])

    def tracks(self, runs: list[str], fingerprint: str) -> dict[str, Track]:
        """Of those that trained on these rows."""

        def read(run: str) -> Track | None:
            with suppress(*DAMAGE):  # one bad run must not hide the others
                if self.summary(run).fingerprint == fingerprint:
                    return _track(self._blobs[run, SNAPSHOT_TAG])
            return None

        return {run: track for run, track in zip(runs, _READERS.map(read, runs), strict=True) if track}

    def _entry(self, run: str) -> dict[str, Any]:
        snapshot = self._blobs.get((run, SNAPSHOT_TAG))
        entry = {"run": run, "version": snapshot.written if snapshot else 0}
        try:
            summary = self.summary(run)
        except DAMAGE:
            return entry | {"verdict": "damaged", "created": 0, "fingerprint": ""}
        return entry | {key: getattr(summary, key) for key in ("verdict", "created", "fingerprint")}

    def _was_killed(self, run: str) -> bool:
        """Its events cannot tell, but its directory can, if that is on this computer."""
        try:
            return store.read(self._logdir / run).verdict == "interrupted"
        except InputError:
            return False


@lru_cache(maxsize=2_000)
def _summary(blob: Blob) -> Summary:
    return Summary.from_json(blob.read())


@lru_cache(maxsize=8)
def _snapshot(blob: Blob) -> Snapshot:
    return Snapshot.from_bytes(blob.read())


@lru_cache(maxsize=32)
def _scene(blob: Blob, wanted: tuple[str, ...]) -> dict[str, Any]:
    return scene(_snapshot(blob), wanted)


@lru_cache(maxsize=256)  # a whole sweep: a track is far smaller than its snapshot
def _track(blob: Blob) -> Track:
    return Track.of(Snapshot.from_bytes(blob.read()))

"""The one place that writes event files."""

import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from tensorboard.compat.proto import config_pb2, summary_pb2
from tensorboard.compat.proto.event_pb2 import Event

from linreg_tb.runs import protos
from linreg_tb.runs.reader import RAW_TAG
from linreg_tb.runs.records import record
from linreg_tb.runs.snapshot import PLUGIN, SNAPSHOT_TAG, SUMMARY_TAG, Snapshot
from linreg_tb.runs.store import EVENTS_SUFFIX
from linreg_tb.runs.summary import Summary


class EventWriter:
    """`tf.summary` takes 450 µs for each value, and on Windows fails on a path with a letter such as ä."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute() / f"events.out.tfevents.{time.time():.0f}{EVENTS_SUFFIX}"
        self._file = self._path.open("ab")
        self._editions = count()  # a blob's step: of two at one step, TensorBoard would serve the older
        self._append([Event(wall_time=time.time(), file_version="brain.Event:2")])

    def write(self, summaries: Iterable[tuple[int, Any]]) -> None:
        """Ready-made protos, one for each step."""
        self._append(Event(wall_time=time.time(), step=step, summary=each) for step, each in summaries)

    def graphs(self, display: bytes, raw: bytes) -> None:
        self._append([Event(wall_time=time.time(), graph_def=display)])
        metadata = config_pb2.RunMetadata()
        metadata.function_graphs.add().pre_optimization_graph.ParseFromString(raw)
        blob = metadata.SerializeToString()
        self.write([(0, protos.strings(RAW_TAG, "graph_run_metadata_graph", blob, content=b"1"))])

    def snapshot(self, snapshot: Snapshot) -> None:
        self._blob(SNAPSHOT_TAG, snapshot.to_bytes())

    def summary(self, summary: Summary) -> None:
        self._blob(SUMMARY_TAG, summary.to_json().encode())

    def close(self) -> None:
        with suppress(OSError):  # whatever is left to flush has failed, and been reported, already
            self._file.close()

    def _blob(self, tag: str, blob: bytes) -> None:
        summary = protos.strings(tag, PLUGIN, blob)
        summary.value[0].metadata.data_class = summary_pb2.DATA_CLASS_BLOB_SEQUENCE
        summary.value[0].tensor.tensor_shape.dim.add(size=1)
        self.write([(next(self._editions), summary)])

    def _append(self, events: Iterable[Any]) -> None:
        try:
            self._file.writelines(record(event.SerializeToString()) for event in events)
            self._file.flush()
        except OSError as error:
            raise OSError(f"Cannot write to {self._path.parent}: {error.strerror}") from error

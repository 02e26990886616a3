"""The one place that writes event files.

Python opens the file, since on Windows TensorFlow's own writer fails on a path with a letter such as ä.
"""

import os
import struct
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import google_crc32c
from tensorboard.compat.proto import config_pb2, summary_pb2
from tensorboard.compat.proto.event_pb2 import Event

from linreg_tb.runs import protos
from linreg_tb.runs.reader import RAW_TAG
from linreg_tb.runs.snapshot import PLUGIN, SNAPSHOT_TAG, SUMMARY_TAG, Snapshot
from linreg_tb.runs.store import EVENTS_SUFFIX
from linreg_tb.runs.summary import Summary


class EventWriter:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = (path / f"events.out.tfevents.{int(time.time())}.{os.getpid()}{EVENTS_SUFFIX}").open(
            "ab"
        )
        self._editions = count()  # a blob's step: of two at one step, TensorBoard would serve the older
        self._append([Event(wall_time=time.time(), file_version="brain.Event:2")])

    def write(self, summaries: Iterable[tuple[int, Any]]) -> None:
        """Ready-made protos, one for each step: `tf.summary.scalar` would take 450 µs for every value."""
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
        with suppress(OSError):  # all is flushed, unless a write has failed and said so
            self._file.close()

    def _blob(self, tag: str, blob: bytes) -> None:
        summary = protos.strings(tag, PLUGIN, blob)
        summary.value[0].metadata.data_class = summary_pb2.DATA_CLASS_BLOB_SEQUENCE
        summary.value[0].tensor.tensor_shape.dim.add(size=1)
        self.write([(next(self._editions), summary)])

    def _append(self, events: Iterable[Any]) -> None:
        """Each record is a length, its checksum, an Event and its checksum."""
        try:
            for event in events:
                data = event.SerializeToString()
                length = struct.pack("<Q", len(data))
                self._file.write(length + _checksum(length) + data + _checksum(data))
            self._file.flush()
        except OSError as error:
            raise OSError(f"Cannot write to {self._path}: {error.strerror}") from error


def _checksum(data: bytes) -> bytes:
    """CRC-32C, masked as the format of TensorFlow's records prescribes."""
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

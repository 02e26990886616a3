"""The one place that writes event files."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from tensorboard.compat.proto import config_pb2, summary_pb2

from linreg_tb.core.backend import eagerly, tf
from linreg_tb.core.files import ascii_scratch
from linreg_tb.runs import protos
from linreg_tb.runs.reader import RAW_TAG
from linreg_tb.runs.snapshot import PLUGIN, SNAPSHOT_TAG, SUMMARY_TAG, Snapshot
from linreg_tb.runs.store import EVENTS_SUFFIX
from linreg_tb.runs.summary import Summary

NEEDS_ASCII = sys.platform == "win32"


class EventWriter:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._scratch = ascii_scratch() if NEEDS_ASCII and not str(self._path).isascii() else None
        self._editions = count()  # a blob's step: of two at one step, TensorBoard would serve the older
        with self._file_access():
            self._writer = tf.summary.create_file_writer(
                self._scratch.name if self._scratch else str(self._path),
                max_queue=10_000,
                filename_suffix=EVENTS_SUFFIX,
            )

    def write(self, summaries: Iterable[tuple[int, Any]]) -> None:
        """Ready-made protos, one for each step: `tf.summary.scalar` would take 450 µs for every value."""
        events = [(step, summary.SerializeToString()) for step, summary in summaries]
        if not events:
            return
        steps, blobs = zip(*events, strict=True)
        with self._file_access(), tf.device("CPU"):
            # The op behind `write_raw_pb`, whose checks and conversions take far longer than the writing.
            tensors = tf.unstack(tf.constant(steps, tf.int64)), tf.unstack(tf.constant(blobs))
            for step, blob in zip(*tensors, strict=True):
                tf.raw_ops.WriteRawProtoSummary(writer=self._writer._resource, step=step, tensor=blob)
            self._writer.flush()

    def graphs(self, display: bytes, raw: bytes) -> None:
        # The user's code may have switched summaries off, for its own logs.
        with self._file_access(), self._writer.as_default(), tf.summary.record_if(True):
            tf.summary.graph(tf.compat.v1.GraphDef.FromString(display))
        metadata = config_pb2.RunMetadata()
        metadata.function_graphs.add().pre_optimization_graph.ParseFromString(raw)
        blob = metadata.SerializeToString()
        self.write([(0, protos.strings(RAW_TAG, "graph_run_metadata_graph", blob, content=b"1"))])

    def snapshot(self, snapshot: Snapshot) -> None:
        self._blob(SNAPSHOT_TAG, snapshot.to_bytes())

    def summary(self, summary: Summary) -> None:
        self._blob(SUMMARY_TAG, summary.to_json().encode())

    def close(self) -> None:
        with self._file_access():
            self._writer.close()
        if self._scratch:
            self._scratch.cleanup()

    def _blob(self, tag: str, blob: bytes) -> None:
        summary = protos.strings(tag, PLUGIN, blob)
        summary.value[0].metadata.data_class = summary_pb2.DATA_CLASS_BLOB_SEQUENCE
        summary.value[0].tensor.tensor_shape.dim.add(size=1)
        self.write([(next(self._editions), summary)])

    @contextmanager
    def _file_access(self) -> Iterator[None]:
        try:
            with eagerly():
                yield
        except tf.errors.OpError as error:
            cause = error.message.split("\n")[0].rpartition("; ")[2].split(" [Op:")[0]
            raise OSError(f"Cannot write to {self._path}: {cause}") from error
        if self._scratch:
            self._copy_new_bytes(Path(self._scratch.name))

    def _copy_new_bytes(self, scratch: Path) -> None:
        for file in scratch.iterdir():
            with file.open("rb") as written, (self._path / file.name).open("ab") as copy:
                written.seek(copy.tell())
                shutil.copyfileobj(written, copy)

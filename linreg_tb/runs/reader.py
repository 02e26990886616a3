"""Read a run's event file back, without TensorFlow."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import google_crc32c
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.event_pb2 import Event

from linreg_tb.core.errors import InputError
from linreg_tb.core.files import patiently
from linreg_tb.runs.snapshot import SNAPSHOT_TAG, Snapshot
from linreg_tb.runs.store import LIVE, event_files

RAW_TAG = "raw"


def read_snapshot(path: Path) -> Snapshot:
    """A run that is training, or was killed, has its snapshot in a file of its own."""
    try:
        return Snapshot.from_bytes(_last(path, SNAPSHOT_TAG))
    except InputError:
        if not (path / LIVE).exists():
            raise
    return Snapshot.from_bytes(patiently((path / LIVE).read_bytes))


def read_graph(path: Path, raw: bool) -> bytes:
    """A serialized GraphDef."""
    if raw:
        return bytes(
            RunMetadata.FromString(_last(path, RAW_TAG))
            .function_graphs[0]
            .pre_optimization_graph.SerializeToString()
        )
    for event in _events(path):
        if event.graph_def:
            return bytes(event.graph_def)
    raise _cut_short(path)


def last_blobs(path: Path, *tags: str) -> dict[str, bytes]:
    """A tag that the run has not written is left out."""
    values = (value for event in _events(path) for value in event.summary.value)
    return {value.tag: value.tensor.string_val[0] for value in values if value.tag in tags}


def _last(path: Path, tag: str) -> bytes:
    if blobs := last_blobs(path, tag):
        return blobs[tag]
    raise _cut_short(path)


def _cut_short(path: Path) -> InputError:
    return InputError(
        f"The event file of run {path.name!r} is damaged, or the run was killed before it wrote this."
    )


def _events(path: Path) -> Iterator[Any]:
    """Each record is a length, its checksum, an Event and its checksum. Like TensorBoard, stop at a bad one.

    TensorBoard's own reader would work out those checksums in Python, at a second a megabyte.
    """
    for file in event_files(path):
        data, start = file.read_bytes(), 0
        while start + 12 <= len(data):
            end = start + 12 + struct.unpack_from("<Q", data, start)[0]
            event = data[start + 12 : end]
            if data[end : end + 4] != _checksum(event):
                break
            yield Event.FromString(event)
            start = end + 4


def _checksum(event: bytes) -> bytes:
    """TensorFlow rotates the CRC, and adds a constant."""
    crc = google_crc32c.value(event)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

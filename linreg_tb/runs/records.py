"""An event file is a row of records. Each is a length, its checksum, the content, and its checksum."""

import struct
from collections.abc import Iterator

from google_crc32c import value as crc32c


def record(content: bytes) -> bytes:
    length = struct.pack("<Q", len(content))
    return b"".join([length, _checksum(length), content, _checksum(content)])


def contents(file: bytes) -> Iterator[bytes]:
    """Up to the first record that is damaged or cut short, where TensorBoard stops too."""
    start = 0
    while start + 12 <= len(file):
        end = start + 12 + struct.unpack_from("<Q", file, start)[0]
        content = file[start + 12 : end]
        if file[end : end + 4] != _checksum(content):
            return
        yield content
        start = end + 4


def _checksum(content: bytes) -> bytes:
    """TensorFlow rotates the CRC, and adds a constant."""
    crc = crc32c(content)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

"""An archive's files: where they are, and whether they are whole.

The OTF2 library reads past the end of a cut file, into whatever its buffer held before. So it only gets checked files.
"""

from pathlib import Path

import numpy as np

from rankcast.errors import RankcastError
from rankcast.formats.otf2 import anchors_in, has_magic
from rankcast.jit import kernel
from rankcast.trace.table import Array

_END_OF_CHUNK, _END_OF_FILE, _CHUNK_HEADER, _TIMESTAMP, _ATTRIBUTES = 0, 2, 3, 5, 6
_CHUNK_HEADER_BYTES = 18
_LITTLE_ENDIAN, _BIG_ENDIAN = 0x42, 0x23
# These events are one number, whose size stands where other records have their length.
_SINGLE_NUMBERS = (12, 13, 16, 17, 20, 21, 24, 28, 29, 30)


def find_anchor(path: Path) -> Path:
    if path.is_dir():
        anchors = anchors_in(path)
        if len(anchors) != 1:
            found = ", ".join(anchor.name for anchor in anchors) or "none"
            raise RankcastError(f"{path}: name one OTF2 anchor file; this folder has {found}")
        path = anchors[0]
    content = _read(path)
    if not has_magic(path):
        raise RankcastError(f"{path}: not an OTF2 anchor file")
    if bytes([_END_OF_FILE, 1]) not in content[-4:]:
        raise RankcastError(f"{path}: cut short or corrupt")
    return path


def find_definitions(anchor: Path) -> Path:
    """NAME.def, beside which the folder NAME holds the ranks' files. A renamed anchor no longer says NAME."""
    expected = anchor.with_suffix(".def")
    if expected.exists():
        return expected
    unclaimed = [path for path in anchor.parent.glob("*.def") if not path.with_suffix(".otf2").exists()]
    return unclaimed[0] if len(unclaimed) == 1 else expected


def count_records(path: str | Path, chunk_bytes: int, holds_events: bool) -> int:
    count = _walk(np.frombuffer(_read(path), np.uint8), chunk_bytes, holds_events)
    if count < 0:
        raise RankcastError(f"{path}: cut short or corrupt")
    return count


def _read(path: str | Path) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read()
    except OSError as error:
        raise RankcastError(f"{path}: {error.strerror}") from error


@kernel
def _walk(data: Array, chunk_bytes: int, holds_events: bool) -> int:
    """The number of records, or -1 unless they lead from each chunk's header to the mark that ends the file."""
    count = 0
    for start in range(0, len(data), chunk_bytes):
        at, end = start + _CHUNK_HEADER_BYTES, min(start + chunk_bytes, len(data))
        if at >= end or data[start] != _CHUNK_HEADER or data[start + 1] not in (_LITTLE_ENDIAN, _BIG_ENDIAN):
            return -1
        while at + 1 < end and data[at] != _END_OF_CHUNK and data[at] != _END_OF_FILE:
            record, length = np.int64(data[at]), np.int64(data[at + 1])
            if holds_events and record == _TIMESTAMP:
                at += 9
                continue
            at += 2
            if length == 255:
                length = np.int64(0)
                if not (holds_events and record in _SINGLE_NUMBERS):
                    if at + 8 > end:
                        return -1
                    for place in range(8):
                        byte = data[at + 7 - place if data[start + 1] == _LITTLE_ENDIAN else at + place]
                        length = min(256 * length + np.int64(byte), np.int64(chunk_bytes))
                    at += 8
            at += int(length)
            count += not (holds_events and record == _ATTRIBUTES)
        if at < end and data[at] == _END_OF_FILE:
            # A few bytes may follow the mark, but no further records.
            return count if len(data) - at <= 4 else -1
        if at >= end or data[at] != _END_OF_CHUNK:
            return -1
    return -1

"""One rank's .bin file: its records, and the tables that the index at its end points to."""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rankcast.errors import RankcastError
from rankcast.formats.dumpi import MAGIC
from rankcast.formats.dumpi.layouts import ARGUMENTS, DEFAULTS, END_OF_STREAM, FIRST_STEP, MPI_LABELS, STEPS
from rankcast.formats.dumpi.stream import HEAD, NO_TIME, walk
from rankcast.trace.table import Array

_INDEX = struct.Struct(">8s7Q")
_FOOTER_MAGIC = 0xF007FEE7
_OLDEST_VERSION = (0, 6, 9)
_RECORDS_AT_ONCE = 2**14


@dataclass(frozen=True)
class RankFile:
    path: Path
    data: Array
    heads: Array
    arguments: Array
    host: str
    type_sizes_bytes: Array
    function_names: dict[int, str]
    unrecorded: Array
    """By label, how many calls the program made while DUMPI was told not to record them."""

    def calls(self, by_label: Array) -> Array:
        """The records whose label is chosen."""
        return np.flatnonzero(by_label[self.heads["label"]])

    def integers(self, places: Array, width: int = 4) -> Array:
        chosen = self.data[places[:, None] + np.arange(width)]
        return chosen.view(">i4" if width == 4 else f">u{width}")[:, 0].astype(np.int64)

    def lengths(self, lists: Array) -> Array:
        """Of the lists that start at these places. Place 0 stands for none."""
        return np.where(lists > 0, self.integers(lists), 0)

    def items(self, lists: Array, width: int = 4) -> tuple[Array, Array, Array]:
        """For every item of these lists: its list, its position there and its value."""
        owner, position = spread(self.lengths(lists))
        return owner, position, self.integers(lists[owner] + 4 + width * position, width)

    def list_at(self, place: int, width: int = 4) -> list[int]:
        return self.items(np.array([place]), width)[2].tolist()

    def corrupt(self, cause: str) -> RankcastError:
        return RankcastError(f"{self.path}: corrupt: {cause}")


def spread(counts: Array) -> tuple[Array, Array]:
    """For each of the things counted, the index of its count and its position among that count's things."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def read_rank_file(path: Path) -> RankFile:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise RankcastError(f"{path}: {error.strerror}") from error
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise RankcastError(f"{path}: not a DUMPI file")
    if len(data) <= _INDEX.size or not data[-_INDEX.size :].startswith(MAGIC):
        raise RankcastError(f"{path}: cut short: it lacks the index that DUMPI writes when the run ends")
    try:
        return _parse(path, data)
    except (struct.error, ValueError, OverflowError) as error:
        raise RankcastError(f"{path}: corrupt: its index or one of its tables is broken") from error


def _parse(path: Path, data: bytes) -> RankFile:
    _, sizes_at, functions_at, _, header_at, body_at, footer_at, _ = _INDEX.unpack(data[-_INDEX.size :])
    footer_magic, *counts = struct.unpack_from(f">Q{2 * (MPI_LABELS + 1)}I", data, footer_at)
    if footer_magic != _FOOTER_MAGIC:
        raise ValueError("the footer is not where the index says")
    version = struct.unpack_from(">3B", data, header_at)
    if version < _OLDEST_VERSION:
        raise RankcastError(f"{path}: from DUMPI {'.'.join(map(str, version))}; rankcast reads 0.6.9 and later")
    _, origin_s = struct.unpack_from(">2i", data, body_at)

    raw = np.frombuffer(data, np.uint8)
    heads, arguments = _records(path, raw[:header_at], body_at + 8)
    if np.any(heads["start_ns"] == NO_TIME):
        raise RankcastError(f"{path}: has no wall-clock times; record with 'timestamp=full' or 'timestamp=wall'")
    heads["start_ns"] += origin_s * 10**9
    heads["end_ns"] += origin_s * 10**9
    return RankFile(
        path,
        raw,
        heads,
        arguments,
        host=_text(data, header_at + 11)[0],
        type_sizes_bytes=np.frombuffer(data, ">i4", _count(data, sizes_at), sizes_at + 4).astype(np.int64),
        function_names=_function_names(data, functions_at),
        unrecorded=np.array(counts[MPI_LABELS + 1 : -1]),
    )


def _records(path: Path, body: Array, at: int) -> tuple[Array, Array]:
    heads, arguments, filled = [], [], _RECORDS_AT_ONCE
    while filled == _RECORDS_AT_ONCE:
        head, fields = (np.empty((_RECORDS_AT_ONCE, row.itemsize // 8), np.int64) for row in (HEAD, ARGUMENTS))
        filled, at = walk(body, at, FIRST_STEP, STEPS, DEFAULTS, head, fields)
        heads.append(head[:filled])
        arguments.append(fields[:filled])
    if body[at:].tobytes() != END_OF_STREAM.to_bytes(2):
        raise RankcastError(f"{path}: corrupt: cannot read the record at byte {at:,}")
    return np.concatenate(heads).view(HEAD)[:, 0], np.concatenate(arguments).view(ARGUMENTS)[:, 0]


def _function_names(data: bytes, table_at: int) -> dict[int, str]:
    names, at = {}, table_at + 4
    for _ in range(_count(data, table_at)):
        (address,) = struct.unpack_from(">q", data, at)
        names[address], at = _text(data, at + 8)
    return names


def _count(data: bytes, table_at: int) -> int:
    return struct.unpack_from(">I", data, table_at)[0] if table_at else 0


def _text(data: bytes, at: int) -> tuple[str, int]:
    (length,) = struct.unpack_from(">H", data, at)
    return struct.unpack_from(f"{length}s", data, at + 2)[0].decode(), at + 2 + length

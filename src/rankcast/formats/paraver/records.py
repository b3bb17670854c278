"""The records of a .prv file, read a piece at a time, since most of its bytes are counters that we don't keep."""

import codecs
import gzip
import zlib
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from rankcast.errors import RankcastError
from rankcast.formats.paraver.codes import Event
from rankcast.formats.paraver.header import Header
from rankcast.jit import inlined, kernel
from rankcast.trace.table import Array

PIECE_BYTES = 2**22

_EVENT = np.dtype([(name, np.int64) for name in ("moment", "rank", "thread", "time_ns", "type", "value", "line")])
_MESSAGE_FIELDS = ("sender", "sender_thread", "sent_ns", "receiver", "receiver_thread", "posted_ns", "received_ns")
_MESSAGE = np.dtype([(name, np.int64) for name in (*_MESSAGE_FIELDS, "size_bytes", "tag")])
_STATE_RECORD, _EVENT_RECORD, _MESSAGE_RECORD = 1, 2, 3
_NEWLINE, _SPACE, _HASH, _MINUS, _ZERO, _NINE, _COLON = b"\n #-09:"
_LARGEST = 2**62
_FINE, _MALFORMED, _NO_SUCH_TASK, _OUT_OF_TIME, _BAD_ENVELOPE = range(5)
_PROBLEMS = {
    _MALFORMED: "not a Paraver record",
    _NO_SUCH_TASK: "the header has no such task",
    _OUT_OF_TIME: "a time lies outside the header's duration",
    _BAD_ENVELOPE: "a message's size or tag is out of range",
}


@dataclass(frozen=True)
class Records:
    path: Path
    header: Header
    events: Array
    """Those of the types in `Event`, by rank and time."""
    messages: Array
    """Paraver's logical send, logical receive and physical receive are `sent_ns`, `posted_ns` and `received_ns`."""
    first_event_ns: Array
    last_event_ns: Array
    """For each rank, of any type. -1 if it has none."""
    latest_ns: int

    def of_type(self, event: Event) -> Array:
        return self.events[self.events["type"] == event]

    def refuse(self, entries: Array, is_wrong: Array, problem: str) -> None:
        """Raise an error that names the first of the events or calls for which `is_wrong` holds, if there is one."""
        if is_wrong.any():
            entry = entries[is_wrong.argmax()]
            raise RankcastError(f"{self.path}, line {entry['line']}: rank {entry['rank']} {problem}")


def read_records(path: Path) -> Records:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return _read(path, file)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise RankcastError(f"{path}: the compressed file is cut or corrupt: {error}") from error
    except OSError as error:
        raise RankcastError(f"{path}: {error.strerror}") from error


def _read(path: Path, file: BufferedIOBase) -> Records:
    header = Header.parse(path, file.readline().removeprefix(codecs.BOM_UTF8))
    line = 2
    while (piece := file.readline()).startswith((b"c", b"i", b"#")) or piece.isspace():
        if piece.startswith((b"c", b"i")):
            header.define_communicator(f"{path}, line {line}", piece)
        line += 1

    kept_types = np.array(sorted(Event), np.int64)
    extents_ns = np.tile([header.duration_ns, -1, -1], (header.ranks, 1))
    event_parts, message_parts = [np.empty(0, _EVENT)], [np.empty(0, _MESSAGE)]
    while piece := piece + file.read(PIECE_BYTES) + file.readline():
        # A kept event takes at least 11 bytes and a message 30. Pages that are not written cost nothing.
        events, messages = np.empty(len(piece) // 11 + 1, _EVENT), np.empty(len(piece) // 30 + 1, _MESSAGE)
        whole_lines = np.frombuffer(piece, np.uint8, piece.rfind(b"\n") + 1)
        problem, line, event_count, message_count = _parse(
            whole_lines, line, header.unit_ns, header.duration_ns, kept_types, events, messages, extents_ns
        )
        if problem:
            raise RankcastError(f"{path}, line {line}: {_PROBLEMS[problem]}")
        if piece[len(whole_lines) :].strip():
            raise RankcastError(f"{path}, line {line}: the file is cut, since its last line has no end")
        event_parts.append(events[:event_count].copy())
        message_parts.append(messages[:message_count].copy())
        piece = b""

    events = np.concatenate(event_parts)
    events["moment"] = header.moment(events["rank"], events["time_ns"])
    events = events.take(np.argsort(events["moment"], kind="stable"))
    first_ns, last_ns, latest_ns = extents_ns.T
    return Records(path, header, events, np.concatenate(message_parts), first_ns, last_ns, int(latest_ns.max()))


@kernel
def _parse(
    text: Array,
    line: int,
    unit_ns: int,
    duration_ns: int,
    kept_types: Array,
    events: Array,
    messages: Array,
    extents_ns: Array,
) -> tuple[int, int, int, int]:
    """Returns a problem, the line that has it or else the next one, and the counts of events and messages.

    `extents_ns` gathers each rank's first event, last event and latest record.
    """
    fields = np.empty(len(text) // 2 + 1, np.int64)
    ranks, duration = len(extents_ns), duration_ns // unit_ns
    position = event_count = message_count = 0
    while position < len(text):
        count, position = _split(text, position, fields)
        if count != 0:
            if not _has_right_length(fields[0], count):
                return _MALFORMED, line, 0, 0
            if fields[2] != 1 or not 1 <= fields[3] <= ranks:
                return _NO_SUCH_TASK, line, 0, 0
            if not 0 <= fields[5] <= duration:
                return _OUT_OF_TIME, line, 0, 0
            rank, time_ns = fields[3] - 1, fields[5] * unit_ns
            if fields[0] == _STATE_RECORD:
                time_ns = max(0, min(fields[6], duration)) * unit_ns
            elif fields[0] == _EVENT_RECORD:
                extents_ns[rank, 0] = min(extents_ns[rank, 0], time_ns)
                extents_ns[rank, 1] = max(extents_ns[rank, 1], time_ns)
                for index in range(6, count, 2):
                    if _is_among(fields[index], kept_types):
                        event = events[event_count]
                        event.rank, event.thread, event.time_ns, event.line = rank, fields[4], time_ns, line
                        event.type, event.value = fields[index], fields[index + 1]
                        event_count += 1
            else:
                if fields[8] != 1 or not 1 <= fields[9] <= ranks:
                    return _NO_SUCH_TASK, line, 0, 0
                if not (0 <= fields[11] <= duration and 0 <= fields[12] <= duration):
                    return _OUT_OF_TIME, line, 0, 0
                if not (0 <= fields[13] < _LARGEST and -(2**31) <= fields[14] < 2**32):
                    return _BAD_ENVELOPE, line, 0, 0
                message = messages[message_count]
                message.sender, message.sender_thread, message.sent_ns = rank, fields[4], time_ns
                message.receiver, message.receiver_thread = fields[9] - 1, fields[10]
                message.posted_ns, message.received_ns = fields[11] * unit_ns, fields[12] * unit_ns
                message.size_bytes, message.tag = fields[13], fields[14]
                message_count += 1
            extents_ns[rank, 2] = max(extents_ns[rank, 2], time_ns)
        line += 1
    return _FINE, line, event_count, message_count


@inlined
def _split(text: Array, position: int, fields: Array) -> tuple[int, int]:
    """How many numbers the line has, or -1 if it is something else, and where the next line starts."""
    count = 0
    if text[position] == _HASH:
        while text[position] != _NEWLINE:
            position += 1
    while text[position] > _SPACE:
        is_negative = text[position] == _MINUS
        position += is_negative
        start, number = position, 0
        while _ZERO <= text[position] <= _NINE:
            # Counters and addresses may need all 64 bits, and nothing that we keep does.
            number = 10 * number + (text[position] - _ZERO) if number < _LARGEST // 10 else _LARGEST
            position += 1
        if position == start or (text[position] != _COLON and text[position] > _SPACE):
            return -1, position
        fields[count] = -number if is_negative else number
        count += 1
        position += text[position] == _COLON
    while text[position] != _NEWLINE:
        if text[position] > _SPACE or text[position] == 0:
            return -1, position
        position += 1
    return count, position + 1


@inlined
def _has_right_length(record: int, count: int) -> bool:
    if record == _EVENT_RECORD:
        return count >= 8 and count % 2 == 0
    return (record == _STATE_RECORD and count == 8) or (record == _MESSAGE_RECORD and count == 15)


@inlined
def _is_among(value: int, values: Array) -> bool:
    is_found = False
    for index in range(len(values)):
        is_found |= values[index] == value
    return is_found

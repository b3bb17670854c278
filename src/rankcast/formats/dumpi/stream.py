"""The compiled walk through a rank's records. All numbers in them are big-endian."""

import numpy as np

from rankcast.formats.dumpi.layouts import END_OF_STREAM, MPI_LABELS, PEER_FIELD, RANK_FIELD, UNNEEDED
from rankcast.jit import inlined, kernel
from rankcast.trace.table import Array

HEAD = np.dtype([(name, np.int64) for name in ("label", "thread", "start_ns", "end_ns")])
NO_TIME = -1
STATUS_BYTES = 14

_HAS_STATUSES, _HAS_CPU_TIME, _HAS_WALL_TIME, _HAS_THREAD, _HAS_COUNTERS = 0x03, 0x04, 0x08, 0x40, 0x80
_TIME_BYTES, _COUNTER_BYTES = 6, 16
_INT8, _INT16, _INT32, _INT64, _INT8_LIST, _INT16_LIST, _INT32_LIST = b"bhiqBHI"
_STATUSES, _TEXTS, _MATRIX, _TEXT_LISTS, _IF_ROOT, _END_IF = b"STMU[]"


@kernel
def walk(
    data: Array, at: int, first_step: Array, steps: Array, defaults: Array, heads: Array, arguments: Array
) -> tuple[int, int]:
    """Fill `heads` and `arguments` from `at` on, until they are full or the records end.

    Returns how many are filled, and where the first record starts that is not. Nothing past `data` is read.
    """
    for record in range(len(heads)):
        label, mask = _unsigned(data, at, 2), _unsigned(data, at + 2, 1)
        if label >= END_OF_STREAM or label == MPI_LABELS:
            return record, at
        head, fields, place = heads[record], arguments[record], at + 3
        head[0], head[1], head[2], head[3] = label, 0, NO_TIME, NO_TIME
        if mask & _HAS_THREAD:
            head[1] = _unsigned(data, place, 2)
            place += 2
        if mask & _HAS_CPU_TIME:
            place += 2 * _TIME_BYTES
        if mask & _HAS_WALL_TIME:
            for edge in (2, 3):
                nanoseconds = _unsigned(data, place + 2, 4)
                if nanoseconds > 10**9:
                    return record, at
                head[edge] = _unsigned(data, place, 2) * 10**9 + nanoseconds
                place += _TIME_BYTES
        if mask & _HAS_COUNTERS:
            place += 1 + _COUNTER_BYTES * _unsigned(data, place, 1)

        for field in range(len(defaults)):
            fields[field] = defaults[field]
        is_written = True
        for step in range(first_step[label], first_step[label + 1]):
            letter, field = steps[step, 0], steps[step, 1]
            if letter in (_IF_ROOT, _END_IF):
                is_written = letter == _END_IF or fields[RANK_FIELD] == fields[PEER_FIELD]
            elif is_written and (letter != _STATUSES or mask & _HAS_STATUSES):
                value, place = _argument(data, place, letter)
                if field != UNNEEDED:
                    fields[field] = value
        if place > len(data):
            return record, at
        at = place
    return len(heads), at


@inlined
def _argument(data: Array, at: int, letter: int) -> tuple[int, int]:
    """An integer's value or a list's place, and where the next argument starts."""
    if letter == _INT32:
        return (_unsigned(data, at, 4) ^ 2**31) - 2**31, at + 4
    if letter in (_INT8, _INT16, _INT64):
        width = 1 if letter == _INT8 else 2 if letter == _INT16 else 8
        return _unsigned(data, at, width), at + width
    if letter in (_TEXTS, _MATRIX):
        return at, _after_lists(data, at, 1 if letter == _TEXTS else 4)
    if letter == _TEXT_LISTS:
        left, place = _unsigned(data, at, 4), at + 4
        while left and place <= len(data):
            left, place = left - 1, _after_lists(data, place, 1)
        return at, place
    width = 1 if letter == _INT8_LIST else 2 if letter == _INT16_LIST else 4 if letter == _INT32_LIST else STATUS_BYTES
    return at, at + 4 + width * _unsigned(data, at, 4)


@inlined
def _after_lists(data: Array, at: int, width: int) -> int:
    left, place = _unsigned(data, at, 4), at + 4
    while left and place <= len(data):
        left, place = left - 1, place + 4 + width * _unsigned(data, place, 4)
    return place


@inlined
def _unsigned(data: Array, at: int, width: int) -> int:
    value = 0
    for place in range(at, min(at + width, len(data))):
        value = value << 8 | data[place]
    return value

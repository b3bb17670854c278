"""Compiled callbacks, through which the OTF2 library writes a location's events into an array."""

import functools
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numba
import numpy as np
from numba.types import CPointer, int32, int64, uint8, uint32, voidptr

from rankcast.jit import inlined

EVENT = np.dtype(
    [
        (name, np.int64)
        for name in ("event", "ticks", "subject", "peer", "communicator", "tag", "size_bytes", "received_bytes")
    ]
)
"""`subject` is a region, a request or a message. A collective has its root in `peer` and its operation in `tag`."""
_FIELDS = EVENT.itemsize // 8


class Event(IntEnum):
    ENTER = 0
    LEAVE = 1
    ENTER_CONTEXT = 2
    LEAVE_CONTEXT = 3
    SWITCH_RECORDING = 4
    # From here on, communication.
    SEND = 5
    RECEIVE = 6
    COLLECTIVE = 7
    START_SEND = 8
    START_RECEIVE = 9
    START_COLLECTIVE = 10
    END_SEND = 11
    END_RECEIVE = 12
    END_COLLECTIVE = 13
    CANCELLED = 14
    PROBE = 15
    RECEIVE_PROBED = 16
    START_PROBED = 17
    END_PROBED = 18


@inlined
def _append(log: Any, *fields: Any) -> int:
    """The log's first record only counts the others."""
    log[0] += 1
    start = _FIELDS * log[0]
    for index in range(len(fields)):
        log[start + index] = fields[index]
    return 0


def _shapes(event: int) -> dict[str, Callable[..., int]]:
    """A callback for each order in which the library passes an event's fields."""
    wide = np.int64

    def one(location, ticks, position, log, attributes, subject):  # type: ignore[no-untyped-def]
        return _append(log, wide(event), ticks, wide(subject))

    def two(location, ticks, position, log, attributes, subject, number):  # type: ignore[no-untyped-def]
        return _append(log, wide(event), ticks, wide(subject), wide(0), wide(0), wide(0), wide(number))

    def message(location, ticks, position, log, attributes, peer, comm, tag, number):  # type: ignore[no-untyped-def]
        return _append(log, wide(event), ticks, number, wide(peer), wide(comm), wide(tag), number)

    def request(location, ticks, position, log, attributes, peer, comm, tag, size, key):  # type: ignore[no-untyped-def]
        return _append(log, wide(event), ticks, key, wide(peer), wide(comm), wide(tag), size)

    def collective(location, ticks, position, log, attributes, op, comm, root, out, back):  # type: ignore[no-untyped-def]
        return _append(log, wide(event), ticks, wide(0), wide(root), wide(comm), wide(op), out, back)

    def completion(location, ticks, position, log, attributes, op, comm, root, out, back, key):  # type: ignore[no-untyped-def]
        return _append(log, wide(event), ticks, key, wide(root), wide(comm), wide(op), out, back)

    return {shape.__name__: shape for shape in (one, two, message, request, collective, completion)}


_MESSAGE, _COLLECTIVE = (uint32, uint32, uint32, int64), (uint8, uint32, uint32, int64, int64)
_RECORDS = {
    "Enter": (Event.ENTER, "one", (uint32,)),
    "Leave": (Event.LEAVE, "one", (uint32,)),
    "CallingContextEnter": (Event.ENTER_CONTEXT, "two", (uint32, uint32)),
    "CallingContextLeave": (Event.LEAVE_CONTEXT, "one", (uint32,)),
    "MeasurementOnOff": (Event.SWITCH_RECORDING, "one", (uint8,)),
    "MpiSend": (Event.SEND, "message", _MESSAGE),
    "MpiRecv": (Event.RECEIVE, "message", _MESSAGE),
    "MpiCollectiveEnd": (Event.COLLECTIVE, "collective", _COLLECTIVE),
    "MpiIsend": (Event.START_SEND, "request", (*_MESSAGE, int64)),
    "MpiIrecvRequest": (Event.START_RECEIVE, "one", (int64,)),
    "NonBlockingCollectiveRequest": (Event.START_COLLECTIVE, "one", (int64,)),
    "MpiIsendComplete": (Event.END_SEND, "one", (int64,)),
    "MpiIrecv": (Event.END_RECEIVE, "request", (*_MESSAGE, int64)),
    "NonBlockingCollectiveComplete": (Event.END_COLLECTIVE, "completion", (*_COLLECTIVE, int64)),
    "MpiRequestCancelled": (Event.CANCELLED, "one", (int64,)),
    "MpiProbe": (Event.PROBE, "message", _MESSAGE),
    "MpiMrecv": (Event.RECEIVE_PROBED, "two", (int64, int64)),
    # Its second field is the request, which lands in `size_bytes`.
    "MpiImrecvRequest": (Event.START_PROBED, "two", (int64, int64)),
    "MpiImrecv": (Event.END_PROBED, "two", (int64, int64)),
}


@functools.cache
def compiled_callbacks() -> dict[str, Any]:
    """By the library's name for the record."""
    callbacks = {}
    for name, (event, shape, fields) in _RECORDS.items():
        function = _shapes(int(event))[shape]
        function.__qualname__ = f"on_{name}"  # Names the symbol and the cache's file.
        signature = int32(int64, int64, int64, CPointer(int64), voidptr, *fields)
        callbacks[name] = numba.cfunc(signature, cache=True)(function)
    return callbacks

"""The arrays that the engine works on. Elements of record arrays are read and written in place."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from rankcast.trace.table import Array

NONE = -1


class Protocol(IntEnum):
    EAGER = 0
    """The data leaves at once, and the send is complete."""
    ACKNOWLEDGED = 1
    """The data leaves at once, and the send is complete when it has been received."""
    RENDEZVOUS = 2
    """The data leaves when both sides have posted."""


def _record(**fields: type) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


i4, i8, f8 = np.int32, np.int64, np.float64

LANE = _record(
    clock_s=f8,
    interrupted_until_s=f8,
    row_start_s=f8,
    row=i4,
    end_row=i4,
    node=i4,
    socket=i4,
    inbox=i4,
    asleep=np.bool_,
)
TRANSFER = _record(
    posted_s=f8,
    end_s=f8,
    receive_overhead_s=f8,
    send_row=i4,
    receive_row=i4,
    sender=i4,
    receiver=i4,
    piece=i4,
    next=i4,  # in the free list, or among the pair's queued transfers
    protocol=np.int8,
    open_parts=np.int8,  # the receiver's taking it, and the shared resources' serving it
    open_legs=np.int8,
)
ENTRY = _record(key=f8, order=i4, left=i4, right=i4)
EVENT = _record(time_s=f8, actor=i8)
PIECE = _record(
    last_bytes=i8,
    level=i8,
    protocol=i8,
    fixed_s=f8,
    per_byte_s=f8,
    send_fixed_s=f8,
    send_per_byte_s=f8,
    receive_fixed_s=f8,
    receive_per_byte_s=f8,
    interference_fixed_s=f8,
    interference_per_byte_s=f8,
)
ROUTE = _record(
    latency_s=f8,
    acknowledgement_s=f8,
    first_piece=i4,
    first_resource=i4,
    scope=i4,  # the level that the link was given for, which says who owns its resources
    full_duplex=np.bool_,
    fifo=np.bool_,
)
RESOURCE = _record(
    time_s=f8,  # shared: when `served_bytes` held; first in, first out: when the backlog ends
    served_bytes=f8,
    burst_s=f8,
    first_rate=i4,
    rate_count=i4,
    users=i4,
    heap=i4,
)
INSTANCE = _record(latest_s=f8, cost_s=f8, first_member=i8, size=i4, arrived=i4)
GLOBALS = _record(
    seconds_per_ns=f8,
    seconds_per_flop=f8,
    first_memory=i4,
    event_count=i4,
    free_transfer=i4,
    transfer_count=i4,
    ordered=np.bool_,
)

# After one entry for each lane's memory traffic, each transfer has two for its legs and one for the inbox.
ENTRIES_PER_TRANSFER = 3
INBOX_ENTRY = 2


class Simulation(NamedTuple):
    kind: Array
    call: Array
    peer: Array
    rows_to_wait: Array
    size_bytes: Array
    duration_ns: Array
    flops: Array
    partner: Array
    """From matching. Once one side has posted, the other side's holds ~transfer."""
    pair: Array
    """For a send, which sender and receiver it joins."""
    pending: Array
    """For a wait, how many of its posts have no completion time yet."""
    ready_s: Array
    """For a wait, the latest of its posts' completion times."""
    end_s: Array
    """When each row ended. Empty unless a timeline was asked for."""
    call_total_s: Array
    call_protocol: Array

    globals: Array
    lanes: Array
    transfers: Array
    entries: Array
    pair_tail: Array
    events: Array
    event_position: Array
    """Actors are the lanes, then the resources. Each has at most one event."""

    routes: Array
    pieces: Array
    resources: Array
    rates: Array
    instances: Array
    member_rows: Array
    member_ranks: Array

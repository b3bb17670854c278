"""From a program's calls to the table's rows: the part that every reader shares."""

from enum import IntEnum
from typing import Any

import numpy as np

from rankcast.jit import kernel
from rankcast.trace.table import BLOCK, Array, Kind, Trace


class Role(IntEnum):
    """What a call does to the requests with its key."""

    NONE = 0
    POST = 1
    WAIT = 2
    TEST = 3
    """Completes the oldest, unless a later call does."""
    WAIT_ALL = 4
    FORGET_ALL = 5


@kernel
def complete_requests(role: Array, key: Array) -> Array:
    """For each post, the index of the call that completes it, or -1. Keys are small numbers, oldest first."""
    completed_by = np.full(len(role), -1, np.int64)
    behind = np.full(len(role), -1, np.int64)
    oldest, newest = np.full(key.max() + 1, -1, np.int64), np.full(key.max() + 1, -1, np.int64)
    epoch_start = 0
    for index in range(len(role)):
        own, head = key[index], oldest[key[index]]
        if role[index] == Role.POST:
            if head >= 0 and completed_by[head] >= 0:
                oldest[own] = behind[head]
            if oldest[own] < 0:
                oldest[own] = index
            else:
                behind[newest[own]] = index
            newest[own] = index
        elif (role[index] == Role.WAIT or role[index] == Role.TEST) and head >= 0:
            completed_by[head] = index
            if role[index] == Role.WAIT:
                oldest[own] = behind[head]
        elif role[index] >= Role.WAIT_ALL:
            for post in range(epoch_start, index):
                if role[post] == Role.POST and oldest[key[post]] == post:
                    oldest[key[post]] = behind[post]
                    if role[index] == Role.WAIT_ALL:
                        completed_by[post] = index
            epoch_start = index
    return completed_by


def assemble(
    first_call: Array, calls: dict[str, Array], completed_by: Array, blocks: Array | None = None, **tables: Any
) -> Trace:
    """Make a Trace from columns with one entry a call.

    A post that completes posts, itself for one, is a blocking call: it becomes a post and a wait.
    """
    posts = np.flatnonzero(completed_by >= 0)
    is_blocking = np.zeros(len(completed_by), bool)
    is_blocking[completed_by[posts]] = True
    is_blocking &= calls["kind"] != Kind.WAIT

    row_counts = 1 + is_blocking
    row_of = np.concatenate([[0], np.cumsum(row_counts)])
    columns = {name: np.repeat(values, row_counts) for name, values in calls.items()}
    columns["rows_to_wait"] = np.zeros(row_of[-1], np.int32)
    columns["rows_to_wait"][row_of[posts]] = row_of[completed_by[posts] + 1] - 1 - row_of[posts]

    waits = row_of[:-1][is_blocking] + 1
    for name, blank in {"kind": Kind.WAIT, "peer": -1, "tag": 0, "communicator": 0, "size_bytes": 0}.items():
        if name in columns:
            columns[name][waits] = blank
    if "end_ns" in columns:
        columns["end_ns"][waits - 1] = columns["start_ns"][waits]

    blocks = np.empty(0, BLOCK) if blocks is None else blocks.copy()
    blocks["row"] = row_of[blocks["row"]]
    return Trace.from_columns(row_of[first_call], columns, blocks=blocks, **tables)

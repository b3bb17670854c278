"""Collectives: their communicators, roots and block sizes."""

import numpy as np

from rankcast.calls import ROOTED_OPERATIONS, collective_operation
from rankcast.formats.paraver.calls import Calls
from rankcast.formats.paraver.codes import COLLECTIVES, IMMEDIATE_COLLECTIVES, Event
from rankcast.formats.paraver.posts import UNRECORDED, make_posts
from rankcast.trace.table import Array, Kind

_UNEVEN_ALL_TO_ALLS = {"MPI_Alltoallv", "MPI_Ialltoallv", "MPI_Alltoallw", "MPI_Ialltoallw"}


def collective_posts(calls: Calls) -> tuple[Array, tuple[Array, ...]]:
    """The posts, and the communicators other than the world that they use."""
    header = calls.records.header
    number, is_collective = calls.detail(Event.COMMUNICATOR, -1), calls.named(COLLECTIVES)
    is_between_groups = is_collective & np.isin(number, list(header.intercommunicators))
    calls.unmodelled.update(f"{name} on an intercommunicator" for name in calls.names_of(is_between_groups))
    call = np.flatnonzero(is_collective & ~is_between_groups)
    table = calls.table[call]
    is_defined = np.isin(number[call], list(header.communicators))
    calls.records.refuse(table, ~is_defined, "calls a collective whose communicator the trace does not define")
    sent_bytes, received_bytes = (calls.detail(event, -1)[call] for event in (Event.SENT_BYTES, Event.RECEIVED_BYTES))
    has_sizes = (np.minimum(sent_bytes, received_bytes) >= 0) & (np.maximum(sent_bytes, received_bytes) < 2**62)
    calls.records.refuse(table, ~has_sizes, "calls a collective whose sizes are missing or out of range")

    numbers, group = np.unique(number[call], return_inverse=True)
    members = [header.communicators[number] for number in numbers.tolist()]
    is_other = np.array([not np.array_equal(own, np.arange(header.ranks)) for own in members], bool)
    ranks = np.array([len(own) for own in members], np.int64)[group]
    operation = np.array([collective_operation(name) for name in calls.names])[table["name"]]
    is_uneven = calls.named(_UNEVEN_ALL_TO_ALLS)[call]
    if is_uneven.any():
        calls.warnings.append(
            f"Paraver records only the totals of {', '.join(calls.names_of(call[is_uneven]))}; "
            "a rank's blocks are taken to be equal"
        )

    instance = _instances(group, table["rank"])
    origin = header.moment(table["rank"], np.zeros_like(call))
    last_start_ns = np.zeros(len(call), np.int64)
    np.maximum.at(last_start_ns, instance, table["start"] - origin)
    posts = make_posts(
        Kind.COLLECTIVE,
        call,
        peer=_roots(calls, call, instance, operation, sent_bytes, received_bytes),
        communicator=(np.cumsum(is_other) * is_other)[group],
        size_bytes=_block_bytes(operation, is_uneven, sent_bytes, received_bytes, ranks),
        completed_by=np.where(calls.named(IMMEDIATE_COLLECTIVES)[call], UNRECORDED, call),
        answered=origin + last_start_ns[instance],
    )
    return posts, tuple(own for own, is_kept in zip(members, is_other, strict=True) if is_kept)


def _instances(group: Array, rank: Array) -> Array:
    """The k-th collective of each member of a communicator is one instance."""
    order = np.argsort(group, kind="stable")
    is_first = (np.diff(group[order], prepend=-1) != 0) | (np.diff(rank[order], prepend=-1) != 0)
    index = np.arange(len(order))
    instance = np.empty(len(order), np.int64)
    instance[order] = np.searchsorted(group[order], group[order]) + index - np.maximum.accumulate(index * is_first)
    return instance


def _roots(
    calls: Calls, call: Array, instance: Array, operation: Array, sent_bytes: Array, received_bytes: Array
) -> Array:
    # Outside the world, Extrae flags the wrong rank or none as the root of a gather or a scatter. The sizes tell.
    has_all_blocks = ((operation == "gather") & (received_bytes > 0)) | ((operation == "scatter") & (sent_bytes > 0))
    evidence = 2 * has_all_blocks + (calls.detail(Event.IS_ROOT)[call] != 0)
    order = np.lexsort((-evidence, instance))
    root = order[np.searchsorted(instance[order], instance)]
    is_rooted = np.isin(operation, ROOTED_OPERATIONS)
    if names := calls.names_of(call[is_rooted & (evidence[root] == 0)]):
        calls.warnings.append(f"some {', '.join(names)} record no root; it is taken to be their lowest rank")
    return np.where(is_rooted, calls.table["rank"][call[root]], -1)


def _block_bytes(operation: Array, is_uneven: Array, sent_bytes: Array, received_bytes: Array, ranks: Array) -> Array:
    """A rank's own block. With MPI_IN_PLACE that side's size is 0, and the other side has the blocks of all."""
    mean_sent_bytes, mean_received_bytes = -(-sent_bytes // ranks), -(-received_bytes // ranks)
    collects = np.isin(operation, ("gather", "allgather", "alltoall"))
    return np.select(
        [is_uneven, collects, operation == "scatter", operation == "reduce_scatter"],
        [
            np.where(sent_bytes > 0, mean_sent_bytes, mean_received_bytes),
            np.where(sent_bytes > 0, sent_bytes, mean_received_bytes),
            np.where(received_bytes > 0, received_bytes, mean_sent_bytes),
            received_bytes,
        ],
        np.maximum(sent_bytes, received_bytes),
    )

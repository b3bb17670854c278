"""A communication record gives only times, so its ends are found among the calls by those."""

import numpy as np

from rankcast.formats.paraver import codes
from rankcast.formats.paraver.calls import Calls
from rankcast.formats.paraver.posts import UNRECORDED, make_posts
from rankcast.trace.table import Array, Kind

_NOWHERE = -1


def message_posts(calls: Calls) -> Array:
    """The sends and then the receives. The records name no communicator, so all are on the world."""
    messages, moment = calls.records.messages, calls.records.header.moment
    sender, receiver = messages["sender"], messages["receiver"]
    sent, posted = moment(sender, messages["sent_ns"]), moment(receiver, messages["posted_ns"])
    received = moment(receiver, messages["received_ns"])

    # Where calls touch, it matters that Extrae stamps the start of a send or a blocking receive, and the end of an
    # MPI_Irecv or a wait.
    send = _last_around(calls, codes.BLOCKING_SENDS | codes.IMMEDIATE_SENDS, sent, sent)
    blocking = _last_around(calls, codes.BLOCKING_RECEIVES, posted, received)
    receive = np.where(blocking >= 0, blocking, _first_around(calls, codes.IMMEDIATE_RECEIVES, posted))
    wait = np.where(blocking >= 0, blocking, _first_around(calls, codes.COMPLETIONS, received, after=receive))

    is_placed = (send >= 0) & (receive >= 0) & (wait >= 0)
    is_placed &= messages["sender_thread"] == calls.threads[sender]
    is_placed &= messages["receiver_thread"] == calls.threads[receiver]
    # Within a rank, Extrae also draws lines for GPU copies and for dependences between tasks.
    is_of_mpi = (sender != receiver) | ((send >= 0) & (messages["sender_thread"] == messages["receiver_thread"]))
    if np.any(is_of_mpi & ~is_placed):
        calls.unmodelled.add("messages outside the recorded MPI calls")
    if calls.records.header.ranks > 1 and not is_of_mpi.any():
        names = calls.names_of(calls.named(codes.MESSAGE_CALLS))
        calls.unmodelled.update(f"{name} without communication records" for name in names)

    order = np.flatnonzero(is_placed)
    order = order[np.argsort(sent[order], kind="stable")]
    messages, send, receive, wait = messages.take(order), send[order], receive[order], wait[order]
    envelope = {"tag": messages["tag"].astype(np.int32), "size_bytes": messages["size_bytes"]}
    sends = make_posts(
        Kind.SEND,
        send,
        peer=messages["receiver"],
        completed_by=np.where(calls.named(codes.BLOCKING_SENDS)[send], send, UNRECORDED),
        answered=moment(messages["sender"], messages["posted_ns"]),
        **envelope,
    )
    receives = make_posts(Kind.RECEIVE, receive, peer=messages["sender"], completed_by=wait, **envelope)
    return np.concatenate([sends, receives])


def _last_around(calls: Calls, names: frozenset[str], start: Array, end: Array) -> Array:
    """The last call of one of these names that lasts from `start` to `end`."""
    chosen = np.flatnonzero(calls.named(names))
    place = np.searchsorted(calls.table["start"][chosen], start, side="right") - 1
    ends = np.append(calls.table["end"][chosen], -1)
    return np.where(ends[place] >= np.maximum(start, end), np.append(chosen, _NOWHERE)[place], _NOWHERE)


def _first_around(calls: Calls, names: frozenset[str], moment: Array, after: Array | int = _NOWHERE) -> Array:
    """The first call of one of these names, later than the call `after`, in which `moment` lies."""
    chosen = np.flatnonzero(calls.named(names))
    place = np.maximum(np.searchsorted(calls.table["end"][chosen], moment), np.searchsorted(chosen, after, "right"))
    starts = np.append(calls.table["start"][chosen], np.iinfo(np.int64).max)
    return np.where(starts[place] <= moment, np.append(chosen, _NOWHERE)[place], _NOWHERE)

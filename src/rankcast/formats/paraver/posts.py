"""What the calls post, and which calls complete it."""

import numpy as np

from rankcast.formats.paraver.calls import Calls
from rankcast.formats.paraver.codes import SINGLE_WAITS, WAITS
from rankcast.trace.table import Array, Kind

POST_COLUMNS = ("kind", "peer", "tag", "communicator", "size_bytes")
POST = np.dtype([(name, np.int64) for name in (*POST_COLUMNS, "call", "completed_by", "answered")])
"""`call` and `completed_by` index the calls. `answered` is the moment by which all other sides had posted."""
UNRECORDED = -1


def make_posts(kind: Kind, call: Array, **fields: Array) -> Array:
    posts = np.zeros(len(call), POST)
    posts["kind"], posts["call"] = kind, call
    for name, values in fields.items():
        posts[name] = values
    return posts


def assume_waits(calls: Calls, posts: Array) -> None:
    """Extrae records where receives complete, but not non-blocking sends or collectives.

    Each goes to the first wait that can have completed it: one that ended after the other sides had posted, so that
    no deadlock comes of it, and that did not spend its one request on a receive.
    """
    is_open = posts["completed_by"] == UNRECORDED
    if not is_open.any():
        return
    is_spent = np.zeros(len(calls.table), bool)
    is_spent[posts["completed_by"][~is_open]] = True
    waits = np.flatnonzero(calls.named(WAITS) & ~(is_spent & calls.named(SINGLE_WAITS)))
    call = posts["call"][is_open]
    place = np.maximum(
        np.searchsorted(waits, call), np.searchsorted(calls.table["end"][waits], posts["answered"][is_open])
    )
    wait = np.append(waits, UNRECORDED)[place]
    posts["completed_by"][is_open] = np.where(calls.table["rank"][wait] == calls.table["rank"][call], wait, UNRECORDED)
    calls.warnings.append(
        f"Paraver does not record what completes {', '.join(calls.names_of(call))}; "
        "each is taken to end at the first wait that can have completed it"
    )

"""One rank's events as calls and marks. Peers, communicators and times stay as the archive has them."""

from enum import IntEnum
from typing import Any

import numpy as np

from rankcast.formats.otf2.events import Event
from rankcast.formats.otf2.paths import path_below
from rankcast.formats.otf2.regions import Sort
from rankcast.jit import inlined, kernel
from rankcast.trace.recorded import MARK
from rankcast.trace.table import Array, Kind

ENTRY = np.dtype(
    [
        *((name, np.int64) for name in ("start_ticks", "end_ticks", "size_bytes", "received_bytes")),
        *((name, np.int32) for name in ("peer", "tag", "communicator", "call", "entries_to_wait")),
        ("path", np.uint16),
        ("kind", np.uint8),
    ],
    align=True,
)
"""`call` indexes the regions, and `entries_to_wait` is -1 where nothing waits."""
NO_CALL, RECORDING_OFF = -1, -2
UNKNOWN = -1

_SWITCHED_OFF = 2
_DESTROYS_HANDLE = 18
_BUCKETS = 1021


class Note(IntEnum):
    """Bits for what was seen of a region. Those of messages outside any call follow the last region's."""

    CALLED = 1
    WITH_RECORDS = 2
    WITHOUT_RECORDS = 4
    WITHOUT_REQUEST = 8
    UNFINISHED = 16


class Fault(IntEnum):
    NONE = 0
    TIME_RUNS_BACKWARDS = 1
    A_REGION_IS_NOT_DEFINED = 2
    IT_ENDS_INSIDE_AN_MPI_CALL = 3


@kernel
def translate_rank(events: Array, keys: Array, sorts: Array, tree: Array, notes: Array) -> tuple[Array, int]:
    """The entries and a Fault. `keys` are the regions' references in order; `tree` and `notes` are added to."""
    entries = np.empty(len(events) + 2, ENTRY)
    # Open requests and probed messages: for each, chains of entries by key.
    chains = (np.full((2, _BUCKETS), -1, np.int64), np.empty(len(entries), np.int64), np.empty(len(entries), np.int64))
    completed = np.empty(len(entries), np.int64)
    open_regions, paths = np.empty(len(events) + 1, np.int64), np.zeros(len(events) + 1, np.int64)
    count = depth = index = 0
    now, is_off, has_communicated = events[0].ticks, False, False
    count = _add(entries, count, MARK, NO_CALL, 0, now, now)
    for earlier in range(len(events) - 1):
        if events[earlier + 1].ticks < events[earlier].ticks:
            return entries[:0], Fault.TIME_RUNS_BACKWARDS.value

    while index < len(events):
        event, path = events[index], paths[depth]
        index += 1
        if event.event == Event.SWITCH_RECORDING and is_off and event.subject != _SWITCHED_OFF:
            if has_communicated:
                count = _add(entries, count, Kind.WORK.value, RECORDING_OFF, path, now, event.ticks)
            else:
                count = _add(entries, 0, MARK, NO_CALL, path, event.ticks, event.ticks)
            now, is_off = event.ticks, False
        if is_off:
            continue
        now = event.ticks
        if event.event == Event.SWITCH_RECORDING:
            is_off = event.subject == _SWITCHED_OFF
        elif event.event >= Event.SEND:
            notes[len(keys)] = Note.CALLED.value
        elif event.event <= Event.LEAVE:
            region = _index_of(keys, event.subject)
            if region < 0:
                return entries[:0], Fault.A_REGION_IS_NOT_DEFINED.value
            if sorts[region] == Sort.OWN:
                count = _add(entries, count, MARK, NO_CALL, path, now, now)
                depth = _move(tree, open_regions, paths, depth, region, event.event == Event.ENTER)
            elif event.event == Event.ENTER:
                if sorts[region] == Sort.FINALIZE:
                    break
                leave = _find_leave(events, index - 1)
                if leave < 0:
                    return entries[:0], Fault.IT_ENDS_INSIDE_AN_MPI_CALL.value
                if sorts[region] == Sort.INIT and not has_communicated:
                    count = _add(entries, 0, MARK, NO_CALL, path, events[leave].ticks, events[leave].ticks)
                else:
                    call = (region, np.int64(sorts[region]), path, index - 1, leave)
                    count, note = _add_call(entries, count, events, call, chains, completed)
                    notes[region] |= note
                    has_communicated |= bool(note & Note.WITH_RECORDS.value)
                index, now = leave + 1, events[leave].ticks

    count = _add(entries, count, MARK, NO_CALL, paths[depth], now, now)
    for entry in entries[:count]:
        # Only its completion says what a receive or a collective was. A receive without one was abandoned.
        if entry.communicator == UNKNOWN and (entry.kind == Kind.RECEIVE or entry.kind == Kind.COLLECTIVE):
            if entry.kind == Kind.COLLECTIVE:
                notes[entry.call] |= Note.UNFINISHED.value
            entry.kind, entry.entries_to_wait = Kind.WAIT.value, -1
    return entries[:count].copy(), Fault.NONE.value


@inlined
def _add_call(entries: Array, first: int, events: Array, call: Any, chains: Any, completed: Array) -> tuple[int, int]:
    """Add a call's posts, or the call itself if it has none. Gives the new count of entries and the call's Notes."""
    region, sort, path, enter, leave = call
    start, count, completions, note = events[enter].ticks, first, 0, Note.CALLED.value
    for index in range(enter + 1, leave):
        event = events[index]
        what = event.event
        if what < Event.SEND or (what == Event.COLLECTIVE and event.tag == _DESTROYS_HANDLE):
            continue
        if what == Event.PROBE and event.subject == -1:
            continue  # A plain probe leaves the waiting to the receive. A matched one takes the message.
        note |= Note.WITH_RECORDS.value
        if what <= Event.START_COLLECTIVE or what == Event.PROBE:
            post = count
            count = _add(entries, count, _kind_posted(what), region, path, start, start)
            if what <= Event.START_SEND or what == Event.PROBE:
                _describe(entries[post], event)
            if what >= Event.START_SEND:
                _remember(chains, int(what == Event.PROBE), event.subject, post)
            if what <= Event.COLLECTIVE or what == Event.PROBE:
                completed[completions], completions = post, completions + 1
                if sort == Sort.START or sort == Sort.WAIT:
                    note |= Note.WITHOUT_REQUEST.value
        elif what >= Event.RECEIVE_PROBED:
            post = _take(chains, int(what != Event.END_PROBED), event.subject)
            if post < 0:
                note |= Note.WITHOUT_REQUEST.value
            elif what == Event.START_PROBED:
                _remember(chains, 0, event.size_bytes, post)
            else:
                entries[post].size_bytes = event.size_bytes
        else:
            post = _take(chains, 0, event.subject)
            is_described_here = what == Event.END_RECEIVE or what == Event.END_COLLECTIVE
            if post < 0 or (is_described_here and entries[post].kind != _kind_posted(what)):
                if is_described_here:
                    note |= Note.WITHOUT_REQUEST.value
            elif what == Event.CANCELLED:
                entries[post].kind = Kind.WAIT.value
            else:
                if is_described_here:
                    _describe(entries[post], event)
                if sort != Sort.FREE_REQUEST:
                    completed[completions], completions = post, completions + 1

    if count == first:
        # What moves no data, such as a send to MPI_PROC_NULL, stays as a call that waits for nothing.
        waits = completions > 0 or Sort.MESSAGE.value <= sort <= Sort.PROBE.value
        count = _add(entries, count, Kind.WAIT.value if waits else Kind.WORK.value, region, path, start, start)
    entries[count - 1].end_ticks = events[leave].ticks
    for index in range(completions):
        entries[completed[index]].entries_to_wait = count - 1 - completed[index]
    return count, note if note & Note.WITH_RECORDS.value else note | Note.WITHOUT_RECORDS.value


@inlined
def _add(entries: Array, count: int, kind: int, call: int, path: int, start_ticks: int, end_ticks: int) -> int:
    entry = entries[count]
    entry.kind, entry.call, entry.path, entry.start_ticks, entry.end_ticks = kind, call, path, start_ticks, end_ticks
    entry.peer = entry.communicator = entry.entries_to_wait = UNKNOWN
    entry.tag = entry.size_bytes = entry.received_bytes = 0
    return count + 1


@inlined
def _describe(entry: Any, event: Any) -> None:
    entry.peer, entry.tag = event.peer, event.tag
    # An undefined communicator must not pass for a request that never ended.
    entry.communicator = min(event.communicator, 2**31 - 1)
    if event.event != Event.PROBE:
        entry.size_bytes = event.size_bytes
    if entry.kind == Kind.COLLECTIVE:
        entry.received_bytes = event.received_bytes


@inlined
def _kind_posted(what: int) -> int:
    if what == Event.SEND or what == Event.START_SEND:
        return Kind.SEND.value
    if what == Event.COLLECTIVE or what == Event.START_COLLECTIVE or what == Event.END_COLLECTIVE:
        return Kind.COLLECTIVE.value
    return Kind.RECEIVE.value


@inlined
def _remember(chains: Any, table: int, key: int, post: int) -> None:
    heads, behind, keys = chains
    behind[post], keys[post] = heads[table, key % _BUCKETS], key
    heads[table, key % _BUCKETS] = post


@inlined
def _take(chains: Any, table: int, key: int) -> int:
    """Remove and return the newest post with this key, or -1."""
    heads, behind, keys = chains
    previous, post = -1, heads[table, key % _BUCKETS]
    while post >= 0 and keys[post] != key:
        previous, post = post, behind[post]
    if post >= 0 and previous >= 0:
        behind[previous] = behind[post]
    elif post >= 0:
        heads[table, key % _BUCKETS] = behind[post]
    return post


@inlined
def _find_leave(events: Array, enter: int) -> int:
    depth = 0
    for index in range(enter, len(events)):
        if events[index].event <= Event.LEAVE and events[index].subject == events[enter].subject:
            depth += 1 if events[index].event == Event.ENTER else -1
            if depth == 0:
                return index
    return -1


@inlined
def _move(tree: Array, open_regions: Array, paths: Array, depth: int, region: int, enters: bool) -> int:
    """Enter or leave a region, and give the new depth. Regions marked by hand need not nest."""
    if enters:
        open_regions[depth + 1], paths[depth + 1] = region, path_below(tree, paths[depth], region)
        return depth + 1
    level = depth
    while level and open_regions[level] != region:
        level -= 1
    if not level:
        return depth
    for above in range(level, depth):
        open_regions[above] = open_regions[above + 1]
        paths[above] = path_below(tree, paths[above - 1], open_regions[above])
    return depth - 1


@inlined
def _index_of(keys: Array, key: int) -> int:
    if 0 <= key < len(keys) and keys[key] == key:
        return key
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if low < len(keys) and keys[low] == key else -1

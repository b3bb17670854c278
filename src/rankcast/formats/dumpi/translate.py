"""One rank's records as the entries that `assemble_recording` takes."""

import numpy as np

from rankcast.calls import BUFFERED_SENDS, SYNCHRONOUS_SENDS
from rankcast.formats.dumpi.communicators import CONSTRUCTORS, WORLD_HANDLE, Communicators
from rankcast.formats.dumpi.datatypes import buffer_bytes, type_sizes_bytes
from rankcast.formats.dumpi.handles import UNKNOWN, Handles
from rankcast.formats.dumpi.layouts import NAMES, call_name, having, labelled
from rankcast.formats.dumpi.rank_file import RankFile, spread
from rankcast.formats.dumpi.regions import regions_before
from rankcast.formats.dumpi.requests import COMPLETIONS, FREE, request_endings, status_places, statuses_at
from rankcast.formats.dumpi.span import MARKS, span_of
from rankcast.trace.assembly import Role, complete_requests
from rankcast.trace.recorded import MARK
from rankcast.trace.table import BLOCK, Array, Kind, Names

_EXCHANGES, _REPLACING = labelled("Sendrecv Sendrecv_replace"), labelled("Sendrecv_replace")
_PERSISTENT = labelled("Send_init Bsend_init Ssend_init Rsend_init Recv_init")
_START, _START_ALL, _CANCEL = labelled("Start"), labelled("Startall"), labelled("Cancel")
_ALL_TO_ALL = labelled("Alltoallv Alltoallw")
_ASKS_RANK, _ASKS_SIZE = labelled("Comm_rank"), labelled("Comm_size")
_HAS_REQUEST, _HAS_ROOT = having("request"), labelled("Bcast Gather Gatherv Scatter Scatterv Reduce")
_NAMES_ITS_MODE = np.array([call_name(label) in SYNCHRONOUS_SENDS | BUFFERED_SENDS for label in range(len(NAMES))])
_UNMODELLED = labelled(
    "Put Get Accumulate Win_fence Win_start Win_post Win_lock File_iread File_iwrite File_iread_at File_iwrite_at "
    "File_iread_shared File_iwrite_shared Intercomm_create Comm_spawn Comm_spawn_multiple Comm_accept Comm_connect "
    "Comm_join Grequest_start Abort"
)

_KIND = np.select(
    [
        labelled("Send Bsend Ssend Rsend Isend Ibsend Issend Irsend Send_init Bsend_init Ssend_init Rsend_init")
        | _EXCHANGES,
        labelled("Recv Irecv Recv_init"),
        labelled("Barrier Allgather Allgatherv Alltoall Allreduce Reduce_scatter Scan Exscan")
        | (_HAS_ROOT | _ALL_TO_ALL | CONSTRUCTORS),
        COMPLETIONS | labelled("Probe Iprobe Request_get_status"),
        MARKS,
    ],
    [Kind.SEND, Kind.RECEIVE, Kind.COLLECTIVE, Kind.WAIT, MARK],
    Kind.WORK,
).astype(np.uint8)
_IS_POST = np.isin(np.arange(MARK + 1), (Kind.SEND, Kind.RECEIVE, Kind.COLLECTIVE))
COMMUNICATES = _IS_POST[_KIND] & ~_PERSISTENT | _START | _START_ALL | _UNMODELLED
"""By label."""

_ANY = -1
"""As a tag, any tag. As a source, any source, but also MPICH's MPI_PROC_NULL."""


class RankCalls:
    """A record is one entry, but for MPI_Sendrecv and MPI_Startall, which have one for each message.

    `call` holds labels, and `communicator` the numbers of `Communicators`.
    """

    def __init__(self, file: RankFile, rank: int, communicators: Communicators, regions: Names) -> None:
        self._file, self._rank, self._members = file, rank, communicators.members
        self._numbers = communicators.numbers[rank]
        self.unmodelled: set[str] = set()
        self.doubtful: set[str] = set()
        """Receives that were left out, which is right only if no message to this rank is left over."""

        self._make_entries(regions)
        self._check_own_ranks()
        self._resolve_requests()
        self._resolve_communicators()
        self._measure()
        self._blank(~_IS_POST[self.columns["kind"]], None)

    def _make_entries(self, regions: Names) -> None:
        file, span = self._file, span_of(self._file)
        if span.has_concurrent_calls:
            self.unmodelled.add("MPI calls from several threads at once")
        label = file.heads["label"][span.records]
        started = np.where(_START_ALL[label], file.lengths(file.arguments["requests"][span.records]), _START[label])
        counts = np.maximum(started, 1) + _EXCHANGES[label]
        owner, position = spread(counts)
        record, label, is_last = span.records[owner], label[owner], position == counts[owner] - 1
        self._record = record

        # A started request has the arguments of the call that made it.
        self._handle = file.arguments["request"][record]
        is_start = started[owner] > 0
        listed = is_start & _START_ALL[label]
        self._handle[listed] = file.integers(file.arguments["requests"][record[listed]] + 4 + 4 * position[listed])
        made = file.calls(_PERSISTENT)
        self._persistent_handles = file.arguments["request"][made]
        maker = np.where(is_start, Handles(made, self._persistent_handles, made).look_up(record, self._handle), UNKNOWN)
        self._described_by = np.where(maker == UNKNOWN, record, maker)
        self._label = file.heads["label"][self._described_by]
        self._arguments = arguments = file.arguments[self._described_by]

        kind = np.where(_PERSISTENT[label], Kind.WORK, _KIND[self._label]).astype(np.uint8)
        kind[_EXCHANGES[label] & ~is_last] = Kind.RECEIVE
        is_receive = kind == Kind.RECEIVE
        self.columns: dict[str, Array] = {
            "kind": kind,
            "call": np.where(_NAMES_ITS_MODE[self._label], self._label, label).astype(np.int16),
            "region": regions_before(file, span.main_thread, regions)[record],
            "peer": np.where(is_receive, arguments["source"], arguments["peer"]).astype(np.int32),
            "tag": np.select([is_receive, kind == Kind.SEND], [arguments["in_tag"], arguments["tag"]]).astype(np.int32),
            "communicator": self._numbers.look_up(self._described_by, arguments["comm"]).astype(np.int32),
            "size_bytes": np.zeros(len(kind), np.int64),
            "start_ns": span.start_ns[owner],
            "end_ns": np.where(is_last, span.end_ns[owner], span.start_ns[owner]),
        }
        self.unmodelled |= self._names(_UNMODELLED[label])
        self.unmodelled |= self._names(is_start & (maker == UNKNOWN), " of a request that DUMPI did not see made")

    def _check_own_ranks(self) -> None:
        """What the program was told about its ranks must be what we think."""
        arguments, communicator = self._arguments, self.columns["communicator"]
        asks_rank, asks_size = _ASKS_RANK[self._label], _ASKS_SIZE[self._label]
        numbers, self._which = np.unique(np.maximum(communicator, 0), return_inverse=True)
        self._used = [self._members[number] for number in numbers]
        self._own_rank = np.array([np.argmax(members == self._rank) for members in self._used])[self._which]
        self._size = np.array([len(members) for members in self._used])[self._which]
        differs = asks_rank & (arguments["rank"] != self._own_rank) | asks_size & (arguments["count"] != self._size)
        if np.any(differs & (arguments["comm"] == WORLD_HANDLE)):
            raise self._file.corrupt(f"it was not written by rank {self._rank} of {len(self._members[0])}")
        if np.any(differs & (communicator != UNKNOWN)):
            self.unmodelled.add("a communicator whose ranks MPI reordered")

    def _resolve_requests(self) -> None:
        file, record, kind = self._file, self._record, self.columns["kind"]
        entry = np.arange(len(kind))
        is_post, is_receive = _IS_POST[kind], kind == Kind.RECEIVE
        is_request = is_post & _HAS_REQUEST[self._label]
        posts = np.flatnonzero(is_request)
        self.completed_by = np.where(is_post & ~is_request, entry + (is_receive & _EXCHANGES[self._label]), -1)
        status_at = status_places(file, record, 0) * (is_receive & ~is_request)

        endings = request_endings(file)
        ending_entry = np.minimum(np.searchsorted(record, endings.record), len(record) - 1)
        ending = _pair(record[posts], self._handle[posts], endings.record, endings.handle)
        ended, ending = posts[ending >= 0], ending[ending >= 0]
        status_at[ended] = endings.status_at[ending]
        self.completed_by[ended] = np.where(kind[ending_entry[ending]] == Kind.WAIT, ending_entry[ending], -1)

        # DUMPI does not see the calls that came with MPI-3, but it sees the waits for them.
        is_stray = ~np.isin(endings.handle, self._persistent_handles) & ~FREE[file.heads["label"][endings.record]]
        is_stray[ending] = False
        if not self.unmodelled:
            stray = ending_entry[is_stray]
            self.unmodelled |= self._names(stray, " for a call that was not recorded, such as a nonblocking collective")

        is_abandoned, was_cancelled = is_request & is_receive, np.zeros(len(kind), bool)
        is_abandoned[ended] = False
        cancels = np.flatnonzero(_CANCEL[self._label])
        cancelled = Handles(posts, self._handle[posts], posts).look_up(cancels, self._handle[cancels])
        was_cancelled[cancelled[cancelled != UNKNOWN]] = True
        self._apply_statuses(status_at, was_cancelled, is_abandoned)

    def _apply_statuses(self, status_at: Array, was_cancelled: Array, is_abandoned: Array) -> None:
        """Receives learn what their wildcards matched. What moves no data stays as a call that waits for nothing."""
        kind, peer, tag = (self.columns[name] for name in ("kind", "peer", "tag"))
        is_receive, has_status, status = kind == Kind.RECEIVE, status_at > 0, statuses_at(self._file, status_at)
        for values, matched in ((peer, status.source), (tag, status.tag)):
            np.copyto(values, matched, where=is_receive & has_status & (values == _ANY), casting="same_kind")

        is_blind = is_receive & ~has_status & ~is_abandoned
        is_wildcard = is_blind & ((peer == _ANY) | (peer >= 0) & (tag == _ANY))
        self.doubtful |= self._names(is_wildcard, " with a wildcard and no recorded status")
        self.doubtful |= self._names(is_blind & was_cancelled, " with MPI_Cancel and no recorded status")
        is_cancelled = was_cancelled & np.where(has_status, status.is_cancelled, is_receive)
        is_void = (peer < 0) | is_cancelled | is_abandoned | is_wildcard
        self._blank(is_void & (is_receive | (kind == Kind.SEND)), Kind.WAIT)

    def _resolve_communicators(self) -> None:
        kind, peer = self.columns["kind"], self.columns["peer"]
        is_unknown = _IS_POST[kind] & (self.columns["communicator"] == UNKNOWN)
        self.unmodelled |= self._names(is_unknown, " on an intercommunicator, or on one that DUMPI did not see made")
        self._blank(is_unknown, Kind.WORK)
        has_peer = np.flatnonzero(_IS_POST[kind] & ((kind != Kind.COLLECTIVE) | _HAS_ROOT[self._label]))
        peer[has_peer] = self._world_ranks(has_peer, peer[has_peer])

    def _world_ranks(self, entries: Array, ranks: Array) -> Array:
        if np.any(is_outside := (ranks < 0) | (ranks >= self._size[entries])):
            call, rank = call_name(self._label[entries[is_outside.argmax()]]), ranks[is_outside.argmax()]
            raise self._file.corrupt(f"an {call} names rank {rank}, which its communicator does not have")
        firsts = np.cumsum([0, *map(len, self._used)])
        return np.concatenate(self._used)[firsts[self._which[entries]] + ranks]

    def _measure(self) -> None:
        """Fill in the sizes. A collective's is the rank's own block, from arguments that MPI_IN_PLACE leaves valid."""
        file, arguments, kind = self._file, self._arguments, self.columns["kind"]
        sizes_bytes = type_sizes_bytes(file)
        has_data = _IS_POST[kind] & ~CONSTRUCTORS[self._label] & (self._label != NAMES.index("Barrier"))
        has_counts = has_data & (arguments["counts"] > 0)
        if np.any(file.lengths(arguments["counts"][has_counts]) != self._size[has_counts]):
            raise file.corrupt("a collective does not have one count for each rank")
        is_incoming = (kind == Kind.RECEIVE) & ~_REPLACING[self._label]
        counts = np.where(is_incoming, arguments["in_count"], arguments["count"])
        counts[has_counts] = file.integers((arguments["counts"] + 4 + 4 * self._own_rank)[has_counts])
        types = np.where(is_incoming | has_counts, arguments["in_type"], arguments["type"])
        size_bytes = buffer_bytes(sizes_bytes, self._described_by, counts * has_data, types)

        spreading = np.flatnonzero(has_counts & _ALL_TO_ALL[self._label])
        owner, peer, counts = file.items(arguments["counts"][spreading])
        entry = spreading[owner]
        types, is_typed = arguments["in_type"][entry], arguments["types"][entry] > 0
        listed_types = file.items(arguments["types"][spreading], 2)[2]
        if len(listed_types) != np.count_nonzero(is_typed):
            raise file.corrupt("an MPI_Alltoallw does not have one datatype for each rank")
        types[is_typed] = listed_types
        block_bytes = buffer_bytes(sizes_bytes, self._record[entry], counts, types)
        size_bytes[spreading] = np.ceil(np.bincount(owner, block_bytes, len(spreading)) / self._size[spreading])
        size_bytes[entry[block_bytes == UNKNOWN]] = UNKNOWN

        sent = block_bytes > 0
        self.blocks = np.empty(np.count_nonzero(sent), BLOCK)
        self.blocks["row"], self.blocks["size_bytes"] = entry[sent], block_bytes[sent]
        self.blocks["peer"] = self._world_ranks(entry[sent], peer[sent])
        self.unmodelled |= self._names(size_bytes == UNKNOWN, " of unknown size")
        self.columns["size_bytes"] = np.maximum(size_bytes, 0)

    def _blank(self, chosen: Array, kind: Kind | None) -> None:
        for name, value in {"kind": kind, "peer": -1, "tag": 0, "communicator": 0}.items():
            if value is not None:
                self.columns[name][chosen] = value
        self.completed_by[chosen] = -1

    def _names(self, chosen: Array, detail: str = "") -> set[str]:
        return {call_name(label) + detail for label in np.unique(self.columns["call"][chosen])}


def _pair(post_record: Array, post_handle: Array, ending_record: Array, ending_handle: Array) -> Array:
    """For each post, the index of its ending, or -1. Requests that were complete at once may share a handle."""
    posts = len(post_record)
    ending = np.full(posts, -1)
    if posts:
        order = np.argsort(np.concatenate([post_record, ending_record]), kind="stable")
        keys = np.unique(np.concatenate([post_handle, ending_handle]), return_inverse=True)[1]
        found = complete_requests(np.where(order < posts, Role.POST, Role.WAIT).astype(np.int8), keys[order])
        ending[order[found >= 0]] = order[found[found >= 0]] - posts
    return ending

"""SimGrid's time-independent traces, as version 3.32 replays them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rankcast.errors import RankcastError
from rankcast.files import read_text
from rankcast.formats.action_lines import ActionLines
from rankcast.trace.assembly import Role, assemble, complete_requests
from rankcast.trace.table import BLOCK, COLUMN_TYPES, MAX_RANKS, Array, Kind, Names, Trace

_PROC_NULL = -666
_DOUBLE, _BYTE = 0, 6
# By SimGrid's number for a type; the last entry is for -1, MPI_DATATYPE_NULL.
_TYPE_BYTES = np.array([
    8, 4, 1, 2, 8, 4, 1, 8, 1, 1, 2, 4, 8, 8, 16, 4, 1, 1, 2, 4, 8, 1, 2, 4, 8, 8, 16, 32, 8, 8,
    8, 16, 16, 8, 8, 8, 16, 16, 4, 4, 8, 16, 8, 16, 32, 4, 2, 4, 8, 16, 32, 1, 8, 16, 32, 0, 0, 1, 8, 8, 0,
])  # fmt: skip

_MESSAGES = {"send": Kind.SEND, "isend": Kind.SEND, "recv": Kind.RECEIVE, "irecv": Kind.RECEIVE}
_WAITS = {"wait": Role.WAIT, "test": Role.TEST, "waitall": Role.WAIT_ALL}
_IGNORED = ("init", "finalize", "location", "comm_size", "comm_split", "comm_dup")


@dataclass(frozen=True)
class _Collective:
    """Where a collective's arguments stand."""

    required: int = 0
    count: int | None = None
    datatype: int = 0
    root: int | None = None
    flops: int | None = None


def _collectives(ranks: int) -> dict[str, _Collective]:
    return {
        "barrier": _Collective(),
        "bcast": _Collective(1, count=0, root=1, datatype=2),
        "reduce": _Collective(2, count=0, flops=1, root=2, datatype=3),
        **dict.fromkeys(["allreduce", "scan", "exscan"], _Collective(2, count=0, flops=1, datatype=2)),
        **dict.fromkeys(["alltoall", "allgather"], _Collective(2, count=0, datatype=2)),
        "gather": _Collective(2, count=0, root=2, datatype=3),
        "scatter": _Collective(2, count=1, root=2, datatype=4),
        "gatherv": _Collective(ranks + 1, count=0, root=ranks + 1, datatype=ranks + 2),
        "allgatherv": _Collective(ranks + 1, count=0, datatype=ranks + 1),
        "scatterv": _Collective(ranks + 1, count=ranks, root=ranks + 1, datatype=ranks + 3),
        "alltoallv": _Collective(2 * ranks + 2, count=1, datatype=2 * ranks + 2),
        "reducescatter": _Collective(ranks + 1, count=0, flops=ranks, datatype=ranks + 1),
    }


_ACTIONS = (*_MESSAGES, *_WAITS, "compute", "sleep", "sendrecv", *_collectives(0), *_IGNORED)


def read_simgrid(path: Path) -> Trace:
    """`path` lists one file a rank, or holds the actions of all ranks itself."""
    lines = ActionLines.read(_action_files(path), _ACTIONS)
    if not len(lines):
        raise RankcastError(f"{path}: the trace is empty")
    rank = lines.leading_number
    lines.refuse(~((rank >= 0) & (rank < MAX_RANKS) & (rank == np.floor(rank))), "a line must start with its rank")
    lines.refuse(lines.word < 0, "not an action that SimGrid replays")
    lines = lines[np.argsort(rank, kind="stable")]
    return _Translation(lines, _count_ranks(path, lines)).trace(str(path))


def _action_files(path: Path) -> list[Path]:
    text = read_text(path)
    first_line = re.search(r"^\s*([^#\s].*)", text, re.MULTILINE)
    if not first_line or re.fullmatch(r"\d+\s+\w+(\s[^/]*)?", first_line[1]):
        return [path]
    files = []
    for name in filter(None, map(str.strip, text.splitlines())):
        if not name.startswith("#"):
            # SimGrid writes paths from where it ran, which is most often where the list is.
            places = (path.parent / name, Path(name), path.parent.joinpath(*Path(name).parts[-2:]))
            if not (file := next(filter(os.path.isfile, places), None)):
                raise RankcastError(f"{path}: not a trace: {name[:80]!r} is neither a SimGrid action nor a rank's file")
            files.append(file)
    return list(dict.fromkeys(files))


def _count_ranks(path: Path, lines: ActionLines) -> int:
    rank = lines.leading_number.astype(np.int64)
    has_lines = np.bincount(rank, minlength=len(lines.paths)) > 0
    if not has_lines.all():
        raise RankcastError(f"{path}: rank {has_lines.argmin()} has no actions; its file is missing or empty")
    finalizes = np.bincount(rank[lines.word == _ACTIONS.index("finalize")], minlength=len(has_lines))
    last_lines = lines[np.searchsorted(rank, np.arange(len(has_lines)), side="right") - 1]
    last_lines.refuse(finalizes.any() & (finalizes == 0), "cut short: this rank ends without finalize")
    last_lines.refuse(finalizes > 1, "this rank's actions appear more than once")
    return len(has_lines)


class _Translation:
    """Each line has room for two calls, since a sendRecv and a reduction with flops need both."""

    def __init__(self, lines: ActionLines, ranks: int) -> None:
        self.ranks = ranks
        self.call_names = Names()
        self.default_type = _DOUBLE if np.any(lines.argument_count[lines.word == _ACTIONS.index("init")]) else _BYTE
        self.line_ranks = lines.leading_number
        places = 2 * len(lines)
        columns = ("kind", "call", "peer", "tag", "size_bytes", "duration_ns", "flops")
        self.calls = {name: np.zeros(places, COLUMN_TYPES[name]) for name in columns}
        self.used = np.zeros(places, bool)
        self.completed_by = np.full(places, -1)
        self.role = np.zeros(places, np.int8)
        self.requests: list[tuple[Array, Array]] = []
        self.blocks = np.empty(0, BLOCK)

        collectives = _collectives(ranks)
        for word in np.flatnonzero(np.bincount(lines.word)):
            indices = np.flatnonzero(lines.word == word)
            action, own, at = _ACTIONS[word], lines[indices], 2 * indices
            if action in _MESSAGES:
                self._messages(action, own, at)
            elif action in _WAITS:
                self._waits(action, own, at)
            elif action in collectives:
                self._collectives(action, collectives[action], own, at)
            elif action == "sendrecv":
                self._exchanges(own, at)
            elif action in ("compute", "sleep"):
                self._work(action, own, at)

    def trace(self, source: str) -> Trace:
        first_place = 2 * np.searchsorted(self.line_ranks, np.arange(self.ranks + 1))
        # A line's second place never has a role, so a rank's last one can close its requests.
        self.role[first_place[1:] - 1] = Role.FORGET_ALL
        waited = complete_requests(self.role, self._request_keys())
        completed_by = np.maximum(self.completed_by, waited)[self.used]
        call_at = np.concatenate([[0], np.cumsum(self.used)])
        self.blocks["row"] = call_at[self.blocks["row"]]
        return assemble(
            call_at[first_place],
            {name: values[self.used] for name, values in self.calls.items()},
            np.where(completed_by < 0, -1, call_at[completed_by]),
            self.blocks,
            call_names=tuple(self.call_names),
            source=source,
        )

    def _request_keys(self) -> Array:
        keys = np.zeros(len(self.role), np.int64)
        if np.isin(self.role, (Role.WAIT, Role.TEST)).any():
            places, envelopes = (np.concatenate(parts) for parts in zip(*self.requests, strict=True))
            pair = np.unique(envelopes[:, 0] * (MAX_RANKS + 1) + envelopes[:, 1], return_inverse=True)[1]
            keys[places] = np.unique(pair * 2**32 + envelopes[:, 2], return_inverse=True)[1]
        return keys

    def _put(self, at: Array, kind: Kind, call: str, peer: Array | int = -1, **columns: Array) -> None:
        self.used[at] = True
        # A message for MPI_PROC_NULL is a call that waits for nothing.
        is_null = peer == _PROC_NULL
        values = {"kind": np.where(is_null, Kind.WAIT, kind), "peer": np.where(is_null, -1, peer)}
        for name, value in (values | columns | {"call": self.call_names[call]}).items():
            self.calls[name][at] = value

    def _block(self, at: Array, until: Array) -> None:
        is_post = self.calls["kind"][at] != Kind.WAIT
        self.completed_by[at[is_post]] = until[is_post]

    def _work(self, action: str, lines: ActionLines, at: Array) -> None:
        _require(lines, 1)
        if action == "compute":
            self._put(at, Kind.WORK, "", flops=_amount(lines, 0, 1e30))
        else:
            self._put(at, Kind.WORK, "", duration_ns=np.rint(_amount(lines, 0, 1e9) * 1e9))

    def _messages(self, action: str, lines: ActionLines, at: Array) -> None:
        _require(lines, 3)
        kind, peer, tag = _MESSAGES[action], self._peer(lines, 0), _tag(lines, 1)
        # A receive with a negative count probes for the size, which the send gives anyway.
        count = _amount(lines, 2) if kind == Kind.SEND else np.clip(lines.argument(2), 0, 1e16)
        self._put(at, kind, f"MPI_{action.capitalize()}", peer, tag=tag, size_bytes=self._bytes(lines, count, 3))
        if action in ("send", "recv"):
            self._block(at, at)
        else:
            ends = (lines.leading_number, peer) if kind == Kind.SEND else (peer, lines.leading_number)
            self.role[at[peer != _PROC_NULL]] = Role.POST
            self.requests.append((at, np.column_stack([*ends, tag]).astype(np.int64)))

    def _waits(self, action: str, lines: ActionLines, at: Array) -> None:
        self._put(at, Kind.WAIT, f"MPI_{action.capitalize()}")
        self.role[at] = _WAITS[action]
        if action != "waitall":
            _require(lines, 3)
            envelope = [self._peer(lines, 0), self._peer(lines, 1), _tag(lines, 2)]
            self.requests.append((at, np.column_stack(envelope).astype(np.int64)))

    def _exchanges(self, lines: ActionLines, at: Array) -> None:
        _require(lines, 4)
        received, sent = self._bytes(lines, _amount(lines, 2), 5), self._bytes(lines, _amount(lines, 0), 4)
        self._put(at, Kind.RECEIVE, "MPI_Sendrecv", self._peer(lines, 3), size_bytes=received)
        self._put(at + 1, Kind.SEND, "MPI_Sendrecv", self._peer(lines, 1), size_bytes=sent)
        self._block(at, at + 1)
        self._block(at + 1, at + 1)

    def _collectives(self, action: str, syntax: _Collective, lines: ActionLines, at: Array) -> None:
        _require(lines, syntax.required)
        datatype_at: int | Array = syntax.datatype
        if action == "allgatherv" and self.ranks > 2:
            has_only_displacements = lines.argument_count == 2 * self.ranks + 1
            datatype_at = np.where(has_only_displacements, lines.argument_count, datatype_at)
        if syntax.count is None:
            size_bytes = np.zeros(len(lines))
        elif action == "alltoallv":
            size_bytes = self._keep_blocks(lines, at, syntax.datatype)
        else:
            count_at = lines.leading_number.astype(int) if action == "reducescatter" else syntax.count
            size_bytes = self._bytes(lines, _amount(lines, count_at), datatype_at)
        call = "MPI_Reduce_scatter" if action == "reducescatter" else f"MPI_{action.capitalize()}"
        root = -1 if syntax.root is None else self._peer(lines, syntax.root)
        self._put(at, Kind.COLLECTIVE, call, root, size_bytes=size_bytes)
        self._block(at, at)
        if syntax.flops is not None:
            flops = _amount(lines, syntax.flops, 1e30)
            self._put(at[flops > 0] + 1, Kind.WORK, "", flops=flops[flops > 0])

    def _keep_blocks(self, lines: ActionLines, at: Array, datatype_at: int) -> Array:
        """Note what an alltoallv sends to each peer, and return the mean."""
        counts = np.column_stack([_amount(lines, 1 + peer) for peer in range(self.ranks)])
        sizes_bytes = counts * self._bytes(lines, np.ones(len(lines)), datatype_at)[:, None]
        line, peer = np.nonzero(sizes_bytes)
        self.blocks = np.empty(len(line), BLOCK)
        self.blocks["row"], self.blocks["peer"], self.blocks["size_bytes"] = (at[line], peer, sizes_bytes[line, peer])
        return np.ceil(sizes_bytes.mean(axis=1))

    def _peer(self, lines: ActionLines, position: int) -> Array:
        peer = lines.argument(position)
        lines.refuse((peer < 0) & (peer != _PROC_NULL), "SimGrid does not record which rank a wildcard matched")
        lines.refuse((peer >= self.ranks) | (peer != np.floor(peer)), f"no such rank in a trace of {self.ranks}")
        return peer

    def _bytes(self, lines: ActionLines, count: Array, datatype_at: int | Array) -> Array:
        datatype = lines.argument(datatype_at, self.default_type)
        lines.refuse((datatype < -1) | (datatype >= len(_TYPE_BYTES) - 1), "unknown datatype")
        return np.floor(count) * _TYPE_BYTES[datatype.astype(int)]


def _require(lines: ActionLines, count: int) -> None:
    lines.refuse(lines.argument_count < count, f"this action needs {count} argument{'s' * (count != 1)}")


def _amount(lines: ActionLines, position: int | Array, most: float = 1e16) -> Array:
    amount = lines.argument(position)
    lines.refuse((amount < 0) | (amount > most), f"an amount must lie between 0 and {most:g}")
    return amount


def _tag(lines: ActionLines, position: int) -> Array:
    tag = lines.argument(position)
    lines.refuse(tag < 0, "SimGrid does not record which tag a wildcard matched")
    lines.refuse(tag >= 2**31, "the tag is too large")
    return tag

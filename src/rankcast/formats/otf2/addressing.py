"""From the archive's communicators, ranks and byte counts to the table's."""

import numpy as np

from rankcast.errors import RankcastError
from rankcast.formats.otf2.definitions import Definitions
from rankcast.jit import inlined, kernel
from rankcast.trace.table import Array, Kind

_BCAST, _GATHER, _GATHERV, _SCATTER, _SCATTERV, _ALLGATHER, _ALLGATHERV, _ALLTOALL = range(1, 9)
_ALLTOALLV, _ALLTOALLW, _ALLREDUCE, _REDUCE, _REDUCE_SCATTER, _SCAN, _EXSCAN, _REDUCE_SCATTER_BLOCK = range(9, 17)
_UNDEFINED, _INTER, _SELF, _OWN_RANKS, _WORLD_RANKS = range(5)


def address(
    entries: Array, first_entry: Array, definitions: Definitions, source: str
) -> tuple[dict[str, Array], tuple[Array, ...], bool]:
    """The columns that describe posts, the communicators in use, and whether an intercommunicator was used."""
    ranks, defined = len(definitions.ranks), definitions.communicators
    keys = sorted({*defined, *definitions.intercommunicators})
    world = np.arange(ranks)
    styles, members, worlds = [], [], []
    for index, key in enumerate(keys):
        own = defined[key].members if key in defined else None
        if own is None:
            styles.append(_SELF if key in defined else _INTER)
        else:
            styles.append(_WORLD_RANKS if defined[key].names_world_ranks else _OWN_RANKS)
            if np.array_equal(own, world):
                worlds.append((defined[key].name != "MPI_COMM_WORLD", index))
        members.append(world[:0] if own is None else own)

    columns = {name: np.zeros(len(entries), entries.dtype[name]) for name in ("tag", "communicator", "size_bytes")}
    columns |= {"kind": entries["kind"].copy(), "peer": np.full(len(entries), -1, np.int32)}
    tables = (
        np.array([*keys, 2**32], np.int64),
        np.array([*styles, _UNDEFINED], np.int64),
        np.cumsum([0, *map(len, members)]),
        np.concatenate([world[:0], *members]),
    )
    bad, used, has_inter = _address(entries, first_entry, min(worlds)[1] if worlds else -1, *tables, *columns.values())
    if bad >= 0:
        rank = np.searchsorted(first_entry, bad, side="right") - 1
        raise RankcastError(f"{source}: corrupt: rank {rank} names a communicator, peer or size that cannot be")
    in_use = (members[index] if styles[index] != _SELF else world[[rank]] for index, rank in used[1:])
    return columns, tuple(own.astype(np.int32) for own in in_use), has_inter


@kernel
def _address(
    entries: Array,
    first_entry: Array,
    world: int,
    keys: Array,
    styles: Array,
    first_member: Array,
    members: Array,
    tag: Array,
    communicator: Array,
    size_bytes: Array,
    kind: Array,
    peer: Array,
) -> tuple[int, list[tuple[int, int]], bool]:
    """Fill the last five. Gives the first impossible entry or -1, and each communicator's index and first user."""
    ranks, used, has_inter = len(first_entry) - 1, [(world, 0)], False
    numbers = np.full(len(keys), -1, np.int64)
    if world >= 0:
        numbers[world] = 0
    index = 0
    for rank in range(ranks):
        for row in range(first_entry[rank], first_entry[rank + 1]):
            entry = entries[row]
            if entry.kind != Kind.SEND and entry.kind != Kind.RECEIVE and entry.kind != Kind.COLLECTIVE:
                continue
            if keys[index] != entry.communicator:
                index = int(np.searchsorted(keys, entry.communicator))
            if keys[index] != entry.communicator or min(entry.size_bytes, entry.received_bytes) < 0:
                return row, used, has_inter
            style = styles[index]
            if style == _INTER:
                kind[row], entry.entries_to_wait, has_inter = Kind.WAIT.value, -1, True
                continue
            if numbers[index] < 0 or (style == _SELF and used[numbers[index]][1] != rank):
                numbers[index] = len(used)
                used.append((index, rank))
            communicator[row] = numbers[index]

            size = 1 if style == _SELF else first_member[index + 1] - first_member[index]
            if entry.kind != Kind.COLLECTIVE or _has_root(entry.tag):
                if not 0 <= entry.peer < (ranks if style == _WORLD_RANKS else size):
                    return row, used, has_inter
                if style == _OWN_RANKS:
                    peer[row] = members[first_member[index] + entry.peer]
                else:
                    peer[row] = rank if style == _SELF else entry.peer
            if entry.kind == Kind.COLLECTIVE:
                size_bytes[row] = _block_bytes(entry.tag, entry.size_bytes, entry.received_bytes, max(size, 1))
            else:
                tag[row], size_bytes[row] = entry.tag, entry.size_bytes
    return -1, used, has_inter


@inlined
def _has_root(operation: int) -> bool:
    return _BCAST <= operation <= _SCATTERV or operation == _REDUCE


@inlined
def _block_bytes(operation: int, sent: int, received: int, ranks: int) -> int:
    """A rank's own block. Score-P counts a block for each rank that gets one, but not for itself if in place."""
    others = max(ranks - 1, 1)
    if operation in (_BCAST, _SCATTER):
        return received or sent // others
    if operation in (_GATHER, _REDUCE):
        return sent or received // others
    if operation in (_GATHERV, _SCATTERV):
        return sent if operation == _GATHERV else received
    if operation in (_ALLGATHER, _ALLGATHERV, _ALLTOALL, _ALLREDUCE, _REDUCE_SCATTER_BLOCK):
        return _share(sent, ranks, others)
    if operation in (_ALLTOALLV, _ALLTOALLW):
        return -(-sent // ranks)
    if operation == _REDUCE_SCATTER:
        return _share(received, ranks, others)
    if operation in (_SCAN, _EXSCAN):
        return _share(sent + received, ranks + 1 if operation == _SCAN else others, others)
    return 0


@inlined
def _share(total: int, blocks: int, blocks_in_place: int) -> int:
    """The archive doesn't say whether a call was in place, but a total that doesn't divide gives it away."""
    return total // blocks_in_place if total % blocks and not total % blocks_in_place else -(-total // blocks)

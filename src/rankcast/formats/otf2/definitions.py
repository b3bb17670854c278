"""What an archive's global definitions say about its ranks, hosts, regions and communicators."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from rankcast.errors import RankcastError
from rankcast.formats.otf2.archive import Records
from rankcast.trace.table import Array

_MPI = 4
_LOCATIONS_OF_RANKS, _RANKS, _SELF = 4, 5, 6
_CPU_THREAD = 1
_SHARED_MEMORY = 1
_NAMES_WORLD_RANKS = 1


@dataclass(frozen=True)
class Communicator:
    name: str
    members: Array | None
    """None for MPI_COMM_SELF and its like, whose only member is the caller."""
    names_world_ranks: bool


@dataclass(frozen=True)
class Definitions:
    ticks_per_s: int
    origin_ticks: int
    ranks: list[int]
    """Each rank's location."""
    other_threads: list[int]
    event_counts: dict[int, int]
    hosts: tuple[str, ...]
    regions: dict[int, str]
    region_of_context: dict[int, int]
    communicators: dict[int, Communicator]
    intercommunicators: frozenset[int]


def interpret(records: Records, source: str) -> Definitions:
    try:
        return _interpret(records, source)
    except KeyError as error:
        raise RankcastError(f"{source}: corrupt: its definitions refer to {error}, which they don't define") from error


def _interpret(records: Records, source: str) -> Definitions:
    strings = {key: text.decode(errors="replace") for key, text in records["String"]}
    groups = [group for group in records["Group"] if group[3] == _MPI]
    ranks: list[int] = next((group[-1].tolist() for group in groups if group[2] == _LOCATIONS_OF_RANKS), [])
    if not ranks:
        raise RankcastError(f"{source}: it defines no MPI ranks; record an MPI program, with scorep --mpp=mpi")
    if len(set(ranks)) < len(ranks):
        raise RankcastError(f"{source}: corrupt: two ranks have the same location")
    ticks_per_s, origin_ticks = next(iter(records["ClockProperties"]), (0, 0))
    if not ticks_per_s or origin_ticks >= 2**63:
        raise RankcastError(f"{source}: it defines no usable clock")

    process_of = {key: process for key, _, _, _, process in records["Location"]}
    threads = {key for key, _, kind, count, _ in records["Location"] if kind == _CPU_THREAD and count}
    group_by_key = {key: (kind, flags, members) for key, _, kind, _, flags, members in groups}
    communicators = {}
    for key, name, group in records["Comm"]:
        kind, flags, members = group_by_key.get(group, (None, 0, None))
        if kind in (_RANKS, _SELF):
            members = None if kind == _SELF else members
            communicators[key] = Communicator(strings.get(name, ""), members, bool(flags & _NAMES_WORLD_RANKS))
    return Definitions(
        ticks_per_s=ticks_per_s,
        origin_ticks=origin_ticks,
        ranks=ranks,
        other_threads=sorted(threads - set(ranks)),
        event_counts={key: count for key, _, _, count, _ in records["Location"]},
        hosts=_hosts(records, strings, [process_of[location] for location in ranks]),
        regions={key: strings[name] for key, name in sorted(records["Region"])},
        region_of_context=dict(sorted(records["CallingContext"])),
        communicators=communicators,
        intercommunicators=frozenset(key for (key,) in records["InterComm"]),
    )


def _hosts(records: Records, strings: dict[int, str], processes: list[int]) -> tuple[str, ...]:
    """The node of the system tree above each process that is a computer, or else the one right above it."""
    tree = {key: (strings[name], strings[kind], parent) for key, name, kind, parent in records["SystemTreeNode"]}
    computers = {key for key, domain in records["SystemTreeNodeDomain"] if domain == _SHARED_MEMORY}
    computers = computers or {key for key, (_, kind, _) in tree.items() if kind == "node"}
    parent_of = {key: parent for key, _, _, parent in records["LocationGroup"]}

    def computer_above(start: int) -> int:
        key, seen = start, set()
        while key in tree and key not in computers and key not in seen:
            seen.add(key)
            key = tree[key][2]
        return key if key in computers else start

    nodes = [computer_above(parent_of[process]) for process in processes]
    if not np.all([node in tree for node in nodes]):
        return ()
    # Some machines number their nodes anew in each rack.
    uses = Counter(tree[node][0] for node in set(nodes))
    return tuple(tree[node][0] + (f"#{node}" if uses[tree[node][0]] > 1 else "") for node in nodes)

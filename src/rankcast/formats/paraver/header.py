"""The first line of a .prv file, and the communicators that follow it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rankcast.errors import RankcastError
from rankcast.trace.table import Array

_FIRST_LINE = re.compile(
    rb"#Paraver \([^)]*\):(?P<duration>\d{1,19})(?:_(?P<unit>ns|us|ms))?:\d+(?:\([\d,]*\))?:(?P<applications>\d{1,9}):"
    rb"(?P<ranks>\d{1,9})\((?P<tasks>\d+:\d{1,9}(?:,\d+:\d{1,9})*)\)"
)
_COMMUNICATOR = re.compile(rb"[ci](?::-?\d{1,18}){4,}")
_UNIT_NS = {b"ns": 1, b"us": 1_000, b"ms": 1_000_000, None: 1_000}


@dataclass(frozen=True)
class Header:
    duration_ns: int
    unit_ns: int
    nodes: list[int]
    """Each rank's node, counted from 1. 0 where the trace has no placement."""
    communicators: dict[int, Array] = field(default_factory=dict)
    intercommunicators: set[int] = field(default_factory=set)

    @classmethod
    def parse(cls, path: Path, line: bytes) -> "Header":
        match = _FIRST_LINE.match(line)
        if not match:
            raise RankcastError(f"{path}, line 1: not a Paraver header: {line[:60]!r}")
        if int(match["applications"]) != 1:
            raise RankcastError(f"{path}: holds {int(match['applications'])} applications; rankcast reads one")
        nodes = [int(task.partition(b":")[2]) for task in match["tasks"].split(b",")]
        if len(nodes) != int(match["ranks"]):
            raise RankcastError(f"{path}, line 1: announces {int(match['ranks'])} tasks but lists {len(nodes)}")
        unit_ns = _UNIT_NS[match["unit"]]
        header = cls(int(match["duration"]) * unit_ns, unit_ns, nodes)
        if header.ranks * (header.duration_ns + 1) >= 2**62:
            raise RankcastError(f"{path}, line 1: the duration is too long for {header.ranks:,} ranks")
        return header

    @property
    def ranks(self) -> int:
        return len(self.nodes)

    def moment(self, rank: Array, time_ns: Array) -> Array:
        """One number that sorts by rank and then by time, so that one search serves all ranks."""
        return rank * (self.duration_ns + 1) + time_ns

    def define_communicator(self, where: str, line: bytes) -> None:
        if not _COMMUNICATOR.fullmatch(line.strip()):
            raise RankcastError(f"{where}: not a communicator's definition")
        _, number, size, *tasks = map(int, line.split(b":")[1:])
        if line.startswith(b"i"):
            self.intercommunicators.add(number)
        elif size == len(tasks) == len(set(tasks)) and min(tasks) >= 1 and max(tasks) <= self.ranks:
            self.communicators[number] = np.array(tasks, np.int32) - 1
        else:
            raise RankcastError(f"{where}: communicator {number} does not list {size} of the trace's tasks")

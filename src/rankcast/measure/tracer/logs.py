"""The files that each traced rank leaves, as log.h defines them."""

from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from rankcast.errors import RankcastError
from rankcast.trace.table import Array

EVENT = np.dtype(
    [
        *((name, np.int64) for name in ("start_ns", "end_ns", "size_bytes")),
        *((name, np.uint64) for name in ("request", "site")),
        *((name, np.int32) for name in ("peer", "tag", "communicator")),
        *((name, np.uint16) for name in ("call", "kind")),
    ]
)
BLOCKING, WITH_NEXT = 0, 1
NOBODY, UNKNOWN = -1, -2


class Event(IntEnum):
    """The kinds of event beyond those of a Trace's rows."""

    MARK = 5
    OPEN = 6
    CLOSE = 7
    ITERATION = 8
    DONE = 9
    CANCELLED = 10
    FREED = 11
    BLOCK = 12


@dataclass(frozen=True)
class RankLog:
    path: Path
    notes: dict[str, list[str]]

    @classmethod
    def read(cls, path: Path) -> "RankLog":
        notes = defaultdict(list)
        for line in path.read_text(errors="replace").split("\n"):
            key, _, value = line.partition(" ")
            notes[key].append(value)
        return cls(path, notes)

    def events(self) -> Array:
        """With times on rank 0's clock."""
        events = np.fromfile(self.path.with_suffix(".events"), EVENT)
        probes = np.array([line.split() for line in self.notes["clock"]], np.int64).reshape(-1, 3)
        asked_ns, answer_ns, received_ns = probes.T
        # An answer that lies between the question and its return shows no offset, as on one node.
        if np.any((answer_ns < asked_ns) | (answer_ns > received_ns)):
            midpoints_ns = (asked_ns + received_ns) // 2
            for column in ("start_ns", "end_ns"):
                events[column] += np.rint(np.interp(events[column], midpoints_ns, answer_ns - midpoints_ns)).astype(int)
        return events


def read_logs(folder: Path, ranks: int, status: int) -> list[RankLog]:
    """The logs in rank order. `status` is the job's exit status."""
    logs = [log for path in folder.glob("*.notes") if (log := RankLog.read(path)).notes["ranks"]]
    if not logs:
        raise RankcastError(
            f"the program failed with exit status {status} before MPI_Init"
            if status
            else "the trace is empty: the program never called MPI_Init through a shared MPI library"
        )
    if world := next((log.notes["ranks"][0] for log in logs if int(log.notes["ranks"][0]) != ranks), None):
        raise RankcastError(
            f"wrong world size: {ranks} ranks were asked for, but the program saw {world}. "
            "Does the launcher belong to the program's MPI? See --mpicc and --launcher"
        )
    if len(logs) > ranks:
        raise RankcastError("the command ran more than one MPI job; trace one at a time")
    if any(log.notes["end"] == ["unwritten"] for log in logs):
        raise RankcastError(f"{folder.parent}: the tracer could not write its events; is the disk full?")
    finished = {int(log.notes["rank"][0]): log for log in logs if log.notes["end"]}
    if unfinished := [rank for rank in range(ranks) if rank not in finished]:
        raise RankcastError(f"rank {unfinished[0]} ended before MPI_Finalize (exit status {status})")
    if status:
        raise RankcastError(f"the program failed with exit status {status}")
    return [finished[rank] for rank in range(ranks)]

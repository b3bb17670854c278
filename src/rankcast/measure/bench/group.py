"""The ranks that take part in some benchmarks, and the samples that they collect.

Each pass takes one sample of every point. A spell of noise then shifts a whole curve a little, where it would
otherwise put a step in it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from mpi4py import MPI

from rankcast.compiled_mpi import REQUEST_WORDS, STATUS_WORDS, connect
from rankcast.measure.bench.loops import Channel
from rankcast.trace.table import Array

PASSES = 7
SECONDS_PER_POINT = 0.02
"""A slow point is sampled in fewer passes, and without warming up."""


@dataclass(frozen=True)
class Point:
    size_bytes: int
    run: Callable[[], Any]
    expected_s: float
    summarise: Callable[[Array], dict[str, Array]]
    """From the results as [rank, sample] to each benchmark's samples."""
    flops: int = 0
    results: list[Any] = field(default_factory=list)


class Group:
    """Ranks 0 and 1, 2 and 3 and so on are pairs. All members call each method together."""

    def __init__(self, comm: MPI.Intracomm, buffer_bytes: int, labels: dict[str, Any]) -> None:
        self.comm, self._labels = comm, labels | {"ranks": comm.size}
        self.points: list[Point] = []
        self.outgoing, self._incoming = np.ones(buffer_bytes // 8 + 1), np.ones(buffer_bytes // 8 + 1)
        self._requests, self._statuses = np.zeros(2 * REQUEST_WORDS), np.zeros(2 * STATUS_WORDS)
        self.channel = Channel(
            ranks=comm.size,
            peer=comm.rank ^ 1,
            leads=comm.rank % 2 == 0,
            outgoing=self.outgoing.ctypes.data,
            incoming=self._incoming.ctypes.data,
            requests=self._requests.ctypes.data,
            statuses=self._statuses.ctypes.data,
            **connect(comm)._asdict(),
        )

    def probe(self, run: Callable[[], float], times: int = 3) -> Array:
        """Each rank's least result, for planning. It isn't kept."""
        return np.array(self.comm.allgather(np.min([run() for _ in range(times)])))

    def run_pass(self, index: int) -> None:
        for point in self.points:
            passes = int(np.clip(SECONDS_PER_POINT / point.expected_s, 1, PASSES))
            if (index * passes) % PASSES < passes:
                if passes > 1:
                    point.run()
                point.results.append(point.run())

    def rows(self) -> list[dict[str, Any]]:
        """One for each sample, on the first member."""
        by_rank = self.comm.gather([point.results for point in self.points])
        return [
            self._labels | {"benchmark": name, "size_bytes": point.size_bytes, "flops": point.flops, "time_s": time_s}
            for index, point in enumerate(self.points if by_rank else [])
            for name, times_s in point.summarise(np.array([results[index] for results in by_rank or []])).items()
            for time_s in times_s.tolist()
        ]

"""The ranks that take part in a benchmark, and how they sample it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from mpi4py import MPI

from rankcast.measure.bench.calls import Channel
from rankcast.trace.table import Array

SAMPLES = 7
SECONDS_PER_POINT = 0.01
"""Slow points get fewer samples, down to one."""
SECONDS_PER_SAMPLE = 3e-4
"""A loop repeats until a sample takes about this long, which dwarfs the clock and the barrier."""


class Group:
    """Ranks 0 and 1, 2 and 3 and so on are pairs. All members call each method together."""

    def __init__(self, comm: MPI.Intracomm, buffer_bytes: int, labels: dict[str, Any], rows: list[dict[str, Any]]) -> None:
        self.comm, self._labels, self._rows = comm, labels, rows
        self.outgoing, self._incoming = np.ones(buffer_bytes // 8 + 1), np.ones(buffer_bytes // 8 + 1)
        self._requests, self._statuses = np.zeros(2, np.int64), np.zeros(32, np.int64)
        addresses = (array.ctypes.data for array in (self.outgoing, self._incoming, self._requests, self._statuses))
        self.channel = Channel(comm.handle, comm.size, comm.rank ^ 1, comm.rank % 2 == 0, *addresses)

    def sample(self, run: Callable[[], Any], expected_s: float) -> Array:
        """Each rank's results, as [rank, sample]. A point that isn't slow is warmed up first."""
        samples = int(np.clip(SECONDS_PER_POINT / expected_s, 0, SAMPLES))
        results = [run() for _ in range(samples + 1)]
        return np.array(self.comm.allgather(results[1:] or results))

    def sample_loop(self, benchmark: str, loop: Callable[[int, int], float], sizes: list[int], least_repeats: int = 1) -> dict[int, float]:
        """Time `loop(size, repeats)` at each size, and return the medians."""
        loop(sizes[0], 10)
        expected_s, previous_size = np.nanmax(self.comm.allgather(loop(sizes[0], 10))), sizes[0]
        medians_s = {}
        for size in sizes:
            expected_s *= max(size, 1) / max(previous_size, 1) if size > 4096 else 1
            repeats = max(least_repeats, round(SECONDS_PER_SAMPLE / expected_s))
            times_s = np.nanmean(self.sample(lambda: loop(size, repeats), repeats * expected_s), axis=0)  # noqa: B023
            self.keep(benchmark, size, times_s)
            expected_s = medians_s[size] = float(np.median(times_s))
            previous_size = size
        return medians_s

    def keep(self, benchmark: str, size_bytes: int, times_s: Array, flops: int = 0) -> None:
        if self.comm.rank == 0:
            point = {"benchmark": benchmark, "ranks": self.comm.size, "size_bytes": size_bytes, "flops": flops}
            self._rows += [self._labels | point | {"time_s": float(time_s)} for time_s in times_s]

"""MPI reuses the handle of whatever was freed, so what a handle means depends on when it is used."""

from dataclasses import dataclass

import numpy as np

from rankcast.trace.table import Array

UNKNOWN = -1


@dataclass(frozen=True)
class Handles:
    """From each record on, its handle stands for its value. Record -1 is the start of the run."""

    records: Array
    handles: Array
    values: Array

    @classmethod
    def from_rows(cls, definitions: list[tuple[int, int, int]]) -> "Handles":
        return cls(*np.array(definitions, np.int64).reshape(-1, 3).T)

    def look_up(self, records: Array, handles: Array) -> Array:
        """What each handle stood for when its record began, or UNKNOWN."""
        if not len(self.records):
            return np.full(len(records), UNKNOWN)
        keys = (self.handles << 32) + self.records + 1
        order = np.argsort(keys, kind="stable")
        before = np.searchsorted(keys[order], (handles << 32) + records + 1) - 1
        latest = order[before]
        return np.where((before >= 0) & (self.handles[latest] == handles), self.values[latest], UNKNOWN)

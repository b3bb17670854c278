"""From a recording of MPI calls to a Trace: the time between the calls is the program's work."""

from typing import Any

import numpy as np

from rankcast.trace.assembly import assemble
from rankcast.trace.table import BLOCK, Array, Kind, Trace

MARK = 255
"""A kind of entry that only divides the work around it: a region's edge, or the start or end of a rank's span."""


def assemble_recording(
    first_call: Array, calls: dict[str, Array], completed_by: Array, blocks: Array | None = None, **tables: Any
) -> Trace:
    """Like `assemble`, for calls with `start_ns` and `end_ns` that don't overlap within a rank.

    The work before an entry takes that entry's region and iteration. A call of kind WORK is a local one.
    """
    start_ns, end_ns = calls["start_ns"], calls["end_ns"]
    work_start_ns = np.roll(end_ns, 1)
    firsts = first_call[:-1][np.diff(first_call) > 0]
    work_start_ns[firsts] = start_ns[firsts]
    # Each call gives two entries, the work before it and itself. Marks and work of no length then drop out.
    kept = np.column_stack([start_ns > work_start_ns, calls["kind"] != MARK])
    entries_before = np.concatenate([[0], np.cumsum(kept.sum(axis=1))])
    entry_of = entries_before[1:] - 1

    def interleave(work: Array | int, call: Array) -> Array:
        both = np.empty(kept.shape, call.dtype)
        both[:, 0], both[:, 1] = work, call
        return both[kept]

    of_work: dict[str, Any] = {name: calls[name] for name in ("region", "iteration") if name in calls}
    of_work |= {"peer": -1, "start_ns": work_start_ns, "end_ns": start_ns}
    columns = {name: interleave(of_work.get(name, 0), values) for name, values in calls.items()}
    columns["duration_ns"] = (columns["end_ns"] - columns["start_ns"]) * (columns["kind"] == Kind.WORK)
    if len(columns["kind"]):
        origin_ns = columns["start_ns"].min()
        columns["start_ns"] -= origin_ns
        columns["end_ns"] -= origin_ns

    blocks = np.empty(0, BLOCK) if blocks is None else blocks.copy()
    blocks["row"] = entry_of[blocks["row"]]
    completed_by = interleave(-1, np.where(completed_by < 0, -1, entry_of[completed_by]))
    return assemble(entries_before[first_call], columns, completed_by, blocks, **tables)

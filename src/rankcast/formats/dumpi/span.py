"""Which of a rank's records make up its run, and when each took place."""

from typing import NamedTuple

import numpy as np

from rankcast.errors import RankcastError
from rankcast.formats.dumpi.layouts import call_name, labelled
from rankcast.formats.dumpi.rank_file import RankFile
from rankcast.formats.dumpi.regions import EDGES
from rankcast.trace.table import Array

_INIT, _FINALIZE = labelled("Init Init_thread"), labelled("Finalize")
MARKS = _INIT | _FINALIZE | EDGES


class Span(NamedTuple):
    records: Array
    start_ns: Array
    end_ns: Array
    main_thread: int
    has_concurrent_calls: bool


def span_of(file: RankFile) -> Span:
    """From the end of MPI_Init to the start of MPI_Finalize, or as much of that as was recorded."""
    calls, inits, finalizes = file.calls(~EDGES), file.calls(_INIT), file.calls(_FINALIZE)
    if not len(calls):
        raise RankcastError(f"{file.path}: no MPI call was recorded")
    if len(inits) > 1 or len(finalizes) > 1 or np.any(finalizes[:, None] < inits):
        raise file.corrupt("MPI_Init and MPI_Finalize are repeated or out of order")
    records = np.arange(inits[0] if len(inits) else 0, finalizes[0] + 1 if len(finalizes) else len(file.heads))
    main_thread = int(file.heads["thread"][inits[0] if len(inits) else calls[0]])
    records = records[~EDGES[file.heads["label"][records]] | (file.heads["thread"][records] == main_thread)]

    heads = file.heads[records]
    label, is_call = heads["label"], ~EDGES[heads["label"]]
    start_ns = np.where(_INIT[label], heads["end_ns"], heads["start_ns"])
    end_ns = np.where(MARKS[label], start_ns, heads["end_ns"])
    _check_order(file, heads[is_call])
    has_concurrent_calls = bool(np.any(start_ns[is_call][1:] < end_ns[is_call][:-1]))

    # A function that MPI calls back is written before the call that it lies in, and moves to that call's start.
    next_call_ns = np.minimum.accumulate(np.where(is_call, start_ns, end_ns.max())[::-1])[::-1]
    start_ns = np.where(is_call, start_ns, np.minimum(start_ns, next_call_ns))
    edges_ns = np.maximum.accumulate(np.column_stack([start_ns, np.where(is_call, end_ns, start_ns)]).ravel())
    return Span(records, edges_ns[0::2], edges_ns[1::2], main_thread, has_concurrent_calls)


def _check_order(file: RankFile, calls: Array) -> None:
    calls = calls[np.argsort(calls["thread"], kind="stable")]
    is_early = calls["end_ns"] < calls["start_ns"]
    is_early[1:] |= (calls["start_ns"][1:] < calls["end_ns"][:-1]) & (calls["thread"][1:] == calls["thread"][:-1])
    if is_early.any():
        raise RankcastError(
            f"{file.path}: time runs backwards at an {call_name(calls['label'][is_early.argmax()])}: the file is "
            "corrupt, the clock was set, or the run outlasted the 18 hours that DUMPI can count"
        )

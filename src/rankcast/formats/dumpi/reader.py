"""The files of all ranks as one Trace."""

from pathlib import Path
from typing import Any

import numpy as np

from rankcast.formats.dumpi.communicators import definitions_in, resolve_communicators
from rankcast.formats.dumpi.layouts import MPI_LABELS, call_name
from rankcast.formats.dumpi.locating import rank_paths
from rankcast.formats.dumpi.rank_file import read_rank_file
from rankcast.formats.dumpi.translate import COMMUNICATES, RankCalls
from rankcast.trace.recorded import MARK, assemble_recording
from rankcast.trace.table import Array, Kind, Names, Trace


def read_dumpi(path: Path) -> Trace:
    """`path` is the .meta file, any rank's file, or a folder with one trace. Each host's times are on its own clock."""
    paths = rank_paths(path)
    # A communicator's members follow from the files of all. Reading each twice spares holding them all at once.
    communicators = resolve_communicators([definitions_in(read_rank_file(own), len(paths)) for own in paths])

    regions, unrecorded, first_call = Names(), np.zeros(MPI_LABELS, np.int64), [0]
    hosts, parts, blocks, doubtful, unmodelled = [], [], [], [], set()
    for rank, own in enumerate(paths):
        file = read_rank_file(own)
        calls = RankCalls(file, rank, communicators, regions)
        calls.completed_by[calls.completed_by >= 0] += first_call[-1]
        calls.blocks["row"] += first_call[-1]
        first_call.append(first_call[-1] + len(calls.completed_by))
        hosts.append(file.host)
        parts.append(calls.columns | {"completed_by": calls.completed_by})
        blocks.append(calls.blocks)
        doubtful.append(calls.doubtful)
        unmodelled |= calls.unmodelled
        unrecorded += file.unrecorded

    columns = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    unmodelled.update(*(doubtful[rank] for rank in _ranks_with_messages_left(first_call, columns)))
    columns["call"], labels = _renumber(np.where(columns["kind"] == MARK, 0, columns["call"] + 1))
    columns["communicator"], numbers = _renumber(columns["communicator"])
    completed_by = columns.pop("completed_by")
    return assemble_recording(
        np.array(first_call),
        columns,
        completed_by,
        np.concatenate(blocks),
        call_names=("", *(call_name(label - 1) for label in labels)),
        region_names=tuple(regions),
        communicators=tuple(communicators.members[number].astype(np.int32) for number in numbers),
        hosts=tuple(hosts),
        unmodelled=tuple(sorted(unmodelled)),
        provenance=_provenance(unrecorded),
        source=str(path),
    )


def _ranks_with_messages_left(first_call: list[int], columns: dict[str, Array]) -> Array:
    sent_to = np.bincount(columns["peer"][columns["kind"] == Kind.SEND], minlength=len(first_call) - 1)
    received = np.diff(np.searchsorted(np.flatnonzero(columns["kind"] == Kind.RECEIVE), first_call))
    return np.flatnonzero(sent_to > received)


def _renumber(codes: Array) -> tuple[Array, Array]:
    """Close the gaps between the codes in use, where 0 stays 0. Also gives the old codes of 1, 2 and so on."""
    is_used = np.bincount(codes) > 0
    is_used[0] = False
    return np.cumsum(is_used).astype(codes.dtype)[codes], np.flatnonzero(is_used)


def _provenance(unrecorded: Array) -> dict[str, Any]:
    provenance: dict[str, Any] = {"origin": "measured", "format": "DUMPI"}
    # A program can turn recording off, and what it communicates meanwhile looks like work.
    if len(labels := np.flatnonzero(unrecorded * COMMUNICATES[:MPI_LABELS])):
        counts = {call_name(label): int(unrecorded[label]) for label in labels.tolist()}
        provenance["unrecorded_calls"] = counts
        provenance["warnings"] = [f"recording was off during some {', '.join(counts)}, which therefore count as work"]
    return provenance

"""An OTF2 archive as a Trace."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rankcast.errors import RankcastError
from rankcast.formats.otf2.addressing import address
from rankcast.formats.otf2.archive import Archive, open_archive
from rankcast.formats.otf2.definitions import Definitions, interpret
from rankcast.formats.otf2.events import Event
from rankcast.formats.otf2.layout import find_anchor
from rankcast.formats.otf2.paths import new_tree, path_names
from rankcast.formats.otf2.regions import Sort, plain_name, sort_of
from rankcast.formats.otf2.translate import ENTRY, NO_CALL, RECORDING_OFF, Fault, Note, translate_rank
from rankcast.trace.recorded import assemble_recording
from rankcast.trace.table import Array, Names, Trace

_LONGEST_NS = 2**61


def read_otf2(path: Path) -> Trace:
    """`path` is the anchor file, or its folder."""
    anchor = find_anchor(path)
    source = str(anchor)
    with open_archive(anchor) as archive:
        definitions = interpret(archive.read_definitions(), source)
        archive.select([*definitions.ranks, *definitions.other_threads])
        names = [plain_name(name) for name in definitions.regions.values()]
        sorts = np.array([sort_of(name) for name in names], np.uint8)
        tree, notes = new_tree(), np.zeros(len(names) + 1, np.uint8)
        ranks = list(_translate_ranks(archive, definitions, sorts, tree, notes))
        unmodelled = set(_unmodelled_calls(names, sorts, notes, len(ranks)))
        for thread in definitions.other_threads:
            if np.any(archive.read_events(thread, definitions.event_counts[thread])["event"] >= Event.SEND):
                unmodelled.add("MPI calls from several threads")

    first_entry = np.cumsum([0, *map(len, ranks)])
    # NumPy joins plain bytes far faster than records.
    entries = np.concatenate([own.view(np.uint8) for own in ranks]).view(ENTRY)
    del ranks
    calls, communicators, has_intercommunicator = address(entries, first_entry, definitions, source)
    if has_intercommunicator:
        unmodelled.add("calls on an intercommunicator")
    calls["call"], call_names = _number_calls(entries["call"], names)
    regions = Names()
    calls["region"] = np.array([regions[name] for name in path_names(tree, names)], np.uint16)[entries["path"]]
    for edge in ("start", "end"):
        calls[f"{edge}_ns"] = _nanoseconds(entries[f"{edge}_ticks"], definitions, source)
    ahead = entries["entries_to_wait"]
    return assemble_recording(
        first_entry,
        calls,
        np.where(ahead < 0, -1, np.arange(len(entries)) + ahead),
        call_names=call_names,
        region_names=tuple(regions),
        communicators=communicators,
        hosts=definitions.hosts,
        unmodelled=tuple(sorted(unmodelled)),
        provenance={"origin": "measured", "format": "otf2", "creator": archive.creator},
        source=source,
    )


def _translate_ranks(
    archive: Archive, definitions: Definitions, sorts: Array, tree: Array, notes: Array
) -> Iterator[Array]:
    keys = np.array(list(definitions.regions), np.int64)
    contexts = np.array([*definitions.region_of_context.items(), (2**32, -1)], np.int64)
    for rank, location in enumerate(definitions.ranks):
        events = archive.read_events(location, definitions.event_counts[location])
        if not len(events):
            raise RankcastError(f"{archive.events_path(location)}: rank {rank} recorded no regions or messages")
        if definitions.region_of_context:
            _replace_contexts(events, contexts)
        entries, fault = translate_rank(events, keys, sorts, tree, notes)
        if fault:
            cause = Fault(fault).name.lower().replace("_", " ").replace("mpi", "MPI")
            raise RankcastError(f"{archive.events_path(location)}: rank {rank} is corrupt: {cause}")
        yield entries


def _replace_contexts(events: Array, contexts: Array) -> None:
    """A recording that unwinds the stack enters calling contexts, each of which stands for a region."""
    for context_event, event in ((Event.ENTER_CONTEXT, Event.ENTER), (Event.LEAVE_CONTEXT, Event.LEAVE)):
        chosen = events["event"] == context_event
        keys, regions = contexts[np.searchsorted(contexts[:, 0], events["subject"][chosen])].T
        events["subject"][chosen] = np.where(keys == events["subject"][chosen], regions, -1)
        events["event"][chosen] = event


def _unmodelled_calls(names: list[str], sorts: Array, notes: Array, ranks: int) -> Iterator[str]:
    if notes[-1]:
        yield "messages outside any MPI call"
    for region in np.flatnonzero(notes[:-1]):
        name, sort, note = names[region], sorts[region], notes[region]
        if sort == Sort.UNMODELLED:
            yield name
        elif sort == Sort.COLLECTIVE and note & Note.WITHOUT_RECORDS:
            yield f"{name} (recorded without its communicator and size)"
        # One call without a message went to MPI_PROC_NULL. If all lack one, the tracer left them out.
        elif sort in (Sort.MESSAGE, Sort.START) and not note & Note.WITH_RECORDS and ranks > 1:
            yield f"{name} (recorded without its messages)"
        elif note & Note.WITHOUT_REQUEST:
            yield f"{name} (recorded without the start or end of its request)"
        elif note & Note.UNFINISHED:
            yield f"{name} (recorded without its completion)"


def _number_calls(regions: Array, names: list[str]) -> tuple[Array, tuple[str, ...]]:
    """Only the calls that were made get a code: Score-P defines more than a trace can hold."""
    labels = {NO_CALL: "", RECORDING_OFF: "recording off"}
    calls, shifted = Names(), regions - RECORDING_OFF
    codes = np.zeros(len(names) - RECORDING_OFF, np.int16)
    for region in (np.flatnonzero(np.bincount(shifted)) + RECORDING_OFF).tolist():
        codes[region - RECORDING_OFF] = calls[labels[region] if region < 0 else names[region]]
    return codes[shifted], tuple(calls)


def _nanoseconds(ticks: Array, definitions: Definitions, source: str) -> Array:
    times_ns = (ticks - definitions.origin_ticks) * (1e9 / definitions.ticks_per_s)
    if max(times_ns.max(), -times_ns.min()) > _LONGEST_NS:
        raise RankcastError(f"{source}: corrupt: its times lie decades apart")
    return np.rint(times_ns, out=times_ns).astype(np.int64)

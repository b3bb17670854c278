"""Set a Simulation up, run it, and explain it if it deadlocks."""

import numpy as np

from rankcast.calls import BUFFERED_SENDS, SYNCHRONOUS_SENDS
from rankcast.errors import DeadlockError, bullet_list
from rankcast.jit import kernel
from rankcast.machine.model import Machine
from rankcast.machine.placement import Placement
from rankcast.replay import engine, state
from rankcast.replay.collectives import instance_costs_s
from rankcast.replay.hardware import Hardware
from rankcast.replay.state import NONE, Protocol, Simulation
from rankcast.trace.matching import Matching, match
from rankcast.trace.table import Array, Kind, Trace
from rankcast.trace.timing import start_offsets_s


def simulate(trace: Trace, machine: Machine, placement: Placement, timeline: bool) -> Simulation:
    matching = match(trace)
    sim = prepare(trace, matching, machine, placement, timeline)
    engine.run(sim)
    stuck = np.flatnonzero(sim.lanes["row"] < sim.lanes["end_row"])
    if len(stuck):
        lines = bullet_list(stuck, lambda rank: _describe_wait(trace, matching, sim, rank))
        raise DeadlockError(f"{trace.source}: deadlock:{lines}")
    return sim


def prepare(trace: Trace, matching: Matching, machine: Machine, placement: Placement, timeline: bool) -> Simulation:
    streams_memory = bool(machine.memory_bandwidth) and bool(np.any(trace.size_bytes[trace.kind == Kind.WORK]))
    hardware = Hardware(machine, placement, streams_memory)
    rows, actors = len(trace), trace.ranks + len(hardware.resources)
    pair = np.empty(rows if hardware.queues_pairs else 0, np.int32)
    pair_count = _number_pairs(trace.first_row, trace.kind, trace.peer, pair) if len(pair) else 0
    # Room for every message at once. Slots are reused, and the pages of those never used cost nothing.
    messages = np.count_nonzero(trace.kind == Kind.SEND)
    return Simulation(
        kind=trace.kind,
        call=trace.call,
        peer=trace.peer,
        rows_to_wait=trace.rows_to_wait,
        size_bytes=trace.size_bytes,
        duration_ns=trace.duration_ns,
        flops=trace.flops,
        partner=matching.partner.copy(),
        pair=pair,
        pending=np.zeros(rows, np.int32),
        ready_s=np.zeros(rows),
        end_s=np.zeros(rows if timeline else 0),
        call_total_s=np.zeros(len(trace.call_names)),
        call_protocol=np.array([_protocols_of(name) for name in trace.call_names], np.int8),
        globals=_globals(machine, hardware),
        lanes=_lanes(trace, placement),
        transfers=np.empty(messages, state.TRANSFER),
        entries=np.empty(trace.ranks + state.ENTRIES_PER_TRANSFER * messages, state.ENTRY),
        pair_tail=np.full(pair_count, NONE, np.int32),
        events=np.empty(actors, state.EVENT),
        event_position=np.full(actors, NONE, np.int32),
        routes=hardware.routes,
        pieces=hardware.pieces,
        resources=hardware.resources,
        rates=hardware.rates,
        instances=_instances(matching, instance_costs_s(trace, matching, machine, placement)),
        member_rows=matching.instance_rows,
        member_ranks=np.searchsorted(trace.first_row, matching.instance_rows, side="right") - 1,
    )


def _globals(machine: Machine, hardware: Hardware) -> Array:
    values = np.zeros(1, state.GLOBALS)
    values["seconds_per_ns"], values["seconds_per_flop"] = 1e-9 / machine.work_speed, 1 / machine.flop_rate
    values["first_memory"], values["free_transfer"] = hardware.first_memory, NONE
    values["ordered"] = hardware.has_contention
    return values


def _lanes(trace: Trace, placement: Placement) -> Array:
    lanes = np.zeros(trace.ranks, state.LANE)
    lanes["clock_s"] = lanes["row_start_s"] = start_offsets_s(trace)
    lanes["row"], lanes["end_row"] = trace.first_row[:-1], trace.first_row[1:]
    lanes["node"], lanes["socket"], lanes["inbox"] = placement.node, placement.socket, NONE
    return lanes


def _instances(matching: Matching, costs_s: Array) -> Array:
    instances = np.zeros(len(costs_s), state.INSTANCE)
    instances["cost_s"] = costs_s
    instances["first_member"] = matching.first_instance_row[:-1]
    instances["size"] = np.diff(matching.first_instance_row)
    return instances


def _protocols_of(call: str) -> list[Protocol]:
    """For each protocol that a link might choose, the one that this call gets."""
    if call in BUFFERED_SENDS:
        return [Protocol.EAGER for _ in Protocol]
    least = Protocol.ACKNOWLEDGED if call in SYNCHRONOUS_SENDS else Protocol.EAGER
    return [max(least, protocol) for protocol in Protocol]


@kernel
def _number_pairs(first_row: Array, kind: Array, peer: Array, pair: Array) -> int:
    latest = np.full(len(first_row), NONE, np.int32)
    count = 0
    for rank in range(len(first_row) - 1):
        own_first = count
        for row in range(first_row[rank], first_row[rank + 1]):
            if kind[row] == Kind.SEND:
                if latest[peer[row]] < own_first:
                    latest[peer[row]] = count
                    count += 1
                pair[row] = latest[peer[row]]
    return count


def _describe_wait(trace: Trace, matching: Matching, sim: Simulation, rank: int) -> str:
    wait = sim.lanes["row"][rank]
    earlier = np.arange(trace.first_row[rank], wait)
    posts = earlier[earlier + trace.rows_to_wait[earlier] == wait]
    row = next((row for row in posts if _is_blocked(trace, matching, sim, row)), wait)
    inside = f"in {trace.call_names[trace.call[wait]]} for " if trace.call[row] != trace.call[wait] else "in "
    size = f" ({trace.size_bytes[row]:,} B, not sent eagerly)" if trace.kind[row] == Kind.SEND else ""
    return f"rank {rank} waits {inside}{trace.describe(row)}{size}"


def _is_blocked(trace: Trace, matching: Matching, sim: Simulation, row: int) -> bool:
    partner = matching.partner[row]
    if trace.kind[row] == Kind.COLLECTIVE:
        return sim.instances["arrived"][partner] < sim.instances["size"][partner]
    if partner < sim.lanes["row"][trace.peer[row]]:
        return False
    return trace.kind[row] == Kind.RECEIVE or sim.transfers["protocol"][~sim.partner[partner]] != Protocol.EAGER

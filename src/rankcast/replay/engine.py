"""The main loop.

Lanes run until they block. Where they compete for resources, a lane also yields to any earlier event.
"""

import math

from rankcast.jit import allocation_free_kernel, inlined
from rankcast.replay.messages import finish_leg, post, take_from_inbox
from rankcast.replay.queues import must_yield, pop_event, schedule
from rankcast.replay.resources import join, leave
from rankcast.replay.state import NONE, Simulation
from rankcast.replay.waits import complete
from rankcast.trace.table import Kind


@allocation_free_kernel
def run(sim: Simulation) -> None:
    """Run until nothing can happen. Lanes that have not reached their end by then are deadlocked."""
    for row in range(len(sim.kind)):
        if sim.rows_to_wait[row]:
            sim.pending[row + sim.rows_to_wait[row]] += 1
    ranks = len(sim.lanes)
    for rank in range(ranks):
        schedule(sim, rank, sim.lanes[rank].clock_s)

    while sim.globals[0].event_count:
        actor, now_s = pop_event(sim)
        if actor >= ranks:
            entry = leave(sim, actor - ranks, now_s)
            if entry >= ranks:
                finish_leg(sim, entry, now_s)
                continue
            actor = entry
            sim.lanes[actor].clock_s = max(sim.lanes[actor].clock_s, now_s)
            _finish_row(sim, actor)
        _run_lane(sim, actor, now_s)


@inlined
def _run_lane(sim: Simulation, rank: int, now_s: float) -> None:
    lane, state = sim.lanes[rank], sim.globals[0]
    lane.clock_s, lane.asleep = max(lane.clock_s, now_s), False
    while lane.row < lane.end_row:
        row, kind = lane.row, sim.kind[lane.row]
        if kind == Kind.WORK and (state.first_memory == NONE or not sim.size_bytes[row] or sim.duration_ns[row]):
            _occupy_core(sim, rank, row)
        elif kind == Kind.COLLECTIVE:
            _enter_collective(sim, rank, row)
        elif must_yield(sim, rank, lane.clock_s):
            schedule(sim, rank, lane.clock_s)
            return
        elif kind == Kind.WORK:
            join(sim, state.first_memory + lane.socket, lane.clock_s, rank, sim.size_bytes[row])
            _occupy_core(sim, rank, row)
            return
        elif kind != Kind.WAIT:
            post(sim, rank, row, kind == Kind.SEND)
        elif not _wait(sim, rank, row):
            if lane.asleep:
                return
            continue
        _finish_row(sim, rank)


@inlined
def _occupy_core(sim: Simulation, rank: int, row: int) -> None:
    lane, state = sim.lanes[rank], sim.globals[0]
    if sim.duration_ns[row]:
        # A local MPI call keeps its recorded time whatever the cores' speed.
        work_s = sim.duration_ns[row] * (1e-9 if sim.call[row] else state.seconds_per_ns)
    else:
        work_s = sim.flops[row] * state.seconds_per_flop
    # Until the interrupts of earlier sends are paid for, they and the work get half of the core each.
    owed_s = max(lane.interrupted_until_s - lane.clock_s, 0.0)
    lane.interrupted_until_s += work_s
    lane.clock_s += work_s + min(owed_s, work_s)


@inlined
def _wait(sim: Simulation, rank: int, row: int) -> bool:
    """Take one step inside a wait, and say whether it is over."""
    lane = sim.lanes[rank]
    done_s = math.inf if sim.pending[row] else sim.ready_s[row]
    if done_s <= lane.clock_s:
        return True
    due_s = math.inf if lane.inbox == NONE else sim.entries[lane.inbox].key
    next_s = min(done_s, due_s)
    if due_s <= lane.clock_s:
        take_from_inbox(sim, rank)
    elif next_s == math.inf:
        lane.asleep = True
    elif must_yield(sim, rank, next_s):
        lane.asleep = True
        schedule(sim, rank, next_s)
    else:
        lane.clock_s = next_s
        return next_s == done_s
    return False


@inlined
def _enter_collective(sim: Simulation, rank: int, row: int) -> None:
    """All members leave together, the operation's cost after the last has entered."""
    instance = sim.instances[sim.partner[row]]
    instance.latest_s = max(instance.latest_s, sim.lanes[rank].clock_s)
    instance.arrived += 1
    if instance.arrived == instance.size:
        for member in range(instance.first_member, instance.first_member + instance.size):
            complete(sim, sim.member_ranks[member], sim.member_rows[member], instance.latest_s + instance.cost_s)


@inlined
def _finish_row(sim: Simulation, rank: int) -> None:
    lane = sim.lanes[rank]
    sim.call_total_s[sim.call[lane.row]] += lane.clock_s - lane.row_start_s
    if len(sim.end_s):
        sim.end_s[lane.row] = lane.clock_s
    lane.row_start_s = lane.clock_s
    lane.row += 1

"""How posts complete, and how that wakes the lanes that wait for them."""

from rankcast.jit import inlined
from rankcast.replay.queues import schedule
from rankcast.replay.state import NONE, Simulation


@inlined
def complete(sim: Simulation, rank: int, row: int, time_s: float) -> None:
    """The post in `row` completes at `time_s`, which may lie ahead."""
    if sim.rows_to_wait[row]:
        wait = row + sim.rows_to_wait[row]
        sim.ready_s[wait] = max(sim.ready_s[wait], time_s)
        sim.pending[wait] -= 1
        if sim.pending[wait] == 0 and sim.lanes[rank].row == wait:
            wake(sim, rank, sim.ready_s[wait])


@inlined
def wake(sim: Simulation, rank: int, time_s: float) -> None:
    """Make sure that a lane asleep in a wait looks up no later than `time_s`."""
    lane = sim.lanes[rank]
    if lane.asleep:
        position = sim.event_position[rank]
        if position == NONE or time_s < sim.events[position].time_s:
            schedule(sim, rank, max(time_s, lane.clock_s))

"""The event queue, and the many small heaps that resources and inboxes keep in one array."""

from rankcast.jit import inlined
from rankcast.replay.state import NONE, Simulation
from rankcast.trace.table import Array


@inlined
def schedule(sim: Simulation, actor: int, time_s: float) -> None:
    """Set or move an actor's event. The queue is a binary heap, or a stack where order doesn't matter."""
    state = sim.globals[0]
    position = sim.event_position[actor]
    if position == NONE:
        position = state.event_count
        state.event_count += 1
    if state.ordered:
        position = _sift(sim.events, sim.event_position, state.event_count, position, actor, time_s)
    _put(sim.events, sim.event_position, position, actor, time_s)


@inlined
def pop_event(sim: Simulation) -> tuple[int, float]:
    state = sim.globals[0]
    state.event_count -= 1
    last = sim.events[state.event_count]
    actor, time_s = last.actor, last.time_s
    if state.ordered and state.event_count:
        actor, time_s = sim.events[0].actor, sim.events[0].time_s
        position = _sift(sim.events, sim.event_position, state.event_count, 0, last.actor, last.time_s)
        _put(sim.events, sim.event_position, position, last.actor, last.time_s)
    sim.event_position[actor] = NONE
    return actor, time_s


@inlined
def must_yield(sim: Simulation, actor: int, time_s: float) -> bool:
    """Whether something else has to happen before `actor` acts at `time_s`."""
    state = sim.globals[0]
    return (
        state.ordered and state.event_count > 0 and _precedes(sim.events[0].time_s, sim.events[0].actor, time_s, actor)
    )


@inlined
def _precedes(time_s: float, actor: int, other_time_s: float, other_actor: int) -> bool:
    return (time_s < other_time_s) | ((time_s == other_time_s) & (actor < other_actor))


@inlined
def _put(events: Array, positions: Array, position: int, actor: int, time_s: float) -> None:
    events[position].actor, events[position].time_s = actor, time_s
    positions[actor] = position


@inlined
def _sift(events: Array, positions: Array, count: int, hole: int, actor: int, time_s: float) -> int:
    """Move the hole up or down to where the event belongs."""
    while hole > 0:
        parent = events[(hole - 1) >> 1]
        if not _precedes(time_s, actor, parent.time_s, parent.actor):
            break
        _put(events, positions, hole, parent.actor, parent.time_s)
        hole = (hole - 1) >> 1
    while 2 * hole + 1 < count:
        child = 2 * hole + 1
        if child + 1 < count:
            left, right = events[child], events[child + 1]
            child += _precedes(right.time_s, right.actor, left.time_s, left.actor)
        if not _precedes(events[child].time_s, events[child].actor, time_s, actor):
            break
        _put(events, positions, hole, events[child].actor, events[child].time_s)
        hole = child
    return hole


@inlined
def heap_push(entries: Array, root: int, entry: int, key: float, order: int) -> int:
    """Add to a skew heap, and return its new root. `order` breaks ties."""
    new = entries[entry]
    new.key, new.order, new.left, new.right = key, order, NONE, NONE
    return _merge(entries, root, entry)


@inlined
def heap_pop(entries: Array, root: int) -> int:
    """Remove the root, and return the new one."""
    return _merge(entries, entries[root].left, entries[root].right)


@inlined
def _merge(entries: Array, one: int, other: int) -> int:
    root = parent = NONE
    while one != NONE and other != NONE:
        if _precedes(entries[other].key, entries[other].order, entries[one].key, entries[one].order):
            one, other = other, one
        if parent == NONE:
            root = one
        else:
            entries[parent].left = one
        parent, one = one, entries[one].right
        entries[parent].right = entries[parent].left
    rest = max(one, other)
    if parent == NONE:
        return rest
    entries[parent].left = rest
    return root

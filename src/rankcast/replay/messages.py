"""The life of a message.

It ends when its slowest part does: the link's own time, each resource on its way, and the receiver's core.
"""

from rankcast.jit import inlined
from rankcast.replay.queues import heap_pop, heap_push
from rankcast.replay.resources import join, serve_in_order
from rankcast.replay.state import ENTRIES_PER_TRANSFER, INBOX_ENTRY, NONE, Protocol, Simulation
from rankcast.replay.waits import complete, wake

INTRA_SOCKET, INTER_SOCKET, INTER_NODE = range(3)


@inlined
def post(sim: Simulation, rank: int, row: int, is_send: bool) -> None:
    lane = sim.lanes[rank]
    now_s = lane.clock_s
    is_first = sim.partner[row] >= 0
    slot = _open_transfer(sim, rank, row, is_send) if is_first else ~sim.partner[row]
    transfer = sim.transfers[slot]
    transfer.posted_s = max(transfer.posted_s, now_s)

    if is_send:
        piece = sim.pieces[transfer.piece]
        lane.clock_s += piece.send_fixed_s + piece.send_per_byte_s * sim.size_bytes[row]
        interference_s = piece.interference_fixed_s + piece.interference_per_byte_s * sim.size_bytes[row]
        lane.interrupted_until_s = max(lane.interrupted_until_s, lane.clock_s) + interference_s
        if transfer.protocol == Protocol.EAGER:
            complete(sim, rank, row, lane.clock_s)

    is_rendezvous = transfer.protocol == Protocol.RENDEZVOUS
    if (not is_first) if is_rendezvous else is_send:
        _depart(sim, slot, transfer.posted_s if is_rendezvous else now_s)

    if not is_first:
        if transfer.receive_overhead_s > 0:
            receiver, entry = sim.lanes[transfer.receiver], _first_entry(sim, slot) + INBOX_ENTRY
            due_s = sim.entries[entry].key
            receiver.inbox = heap_push(sim.entries, receiver.inbox, entry, due_s, transfer.send_row)
            wake(sim, transfer.receiver, max(due_s, now_s))
        else:
            _finish_part(sim, slot, transfer.posted_s)


@inlined
def take_from_inbox(sim: Simulation, rank: int) -> None:
    """A waiting rank spends its core on the message that came first, whichever wait it belongs to."""
    lane = sim.lanes[rank]
    slot = _slot_of(sim, lane.inbox)
    lane.inbox = heap_pop(sim.entries, lane.inbox)
    lane.clock_s += sim.transfers[slot].receive_overhead_s
    _finish_part(sim, slot, lane.clock_s)


@inlined
def finish_leg(sim: Simulation, entry: int, now_s: float) -> None:
    """A shared resource has served a transfer. After its last leg, the pair's next transfer gets its turn."""
    slot = _slot_of(sim, entry)
    transfer = sim.transfers[slot]
    transfer.open_legs -= 1
    if transfer.open_legs == 0:
        if transfer.next == NONE:
            sim.pair_tail[sim.pair[transfer.send_row]] = NONE
        else:
            _join_resources(sim, transfer.next, now_s)
        _finish_part(sim, slot, now_s + sim.routes[sim.pieces[transfer.piece].level].latency_s)


@inlined
def _open_transfer(sim: Simulation, rank: int, row: int, is_send: bool) -> int:
    state = sim.globals[0]
    slot = state.free_transfer
    if slot == NONE:
        slot = state.transfer_count
        state.transfer_count += 1
    else:
        state.free_transfer = sim.transfers[slot].next

    other_row, peer = sim.partner[row], sim.peer[row]
    sim.partner[other_row] = ~slot
    transfer = sim.transfers[slot]
    transfer.send_row, transfer.receive_row = (row, other_row) if is_send else (other_row, row)
    transfer.sender, transfer.receiver = (rank, peer) if is_send else (peer, rank)
    transfer.posted_s = transfer.end_s = 0.0
    transfer.open_parts, transfer.next = 1, NONE

    here, there = sim.lanes[rank], sim.lanes[peer]
    level = INTER_NODE if here.node != there.node else INTER_SOCKET if here.socket != there.socket else INTRA_SOCKET
    size_bytes = sim.size_bytes[transfer.send_row]
    transfer.piece = sim.routes[level].first_piece
    while size_bytes > sim.pieces[transfer.piece].last_bytes:
        transfer.piece += 1
    piece = sim.pieces[transfer.piece]
    transfer.protocol = sim.call_protocol[sim.call[transfer.send_row], piece.protocol]
    # A receive that nothing waits for would never get the core.
    is_awaited = sim.rows_to_wait[transfer.receive_row] > 0
    transfer.receive_overhead_s = is_awaited * (piece.receive_fixed_s + piece.receive_per_byte_s * size_bytes)
    return slot


@inlined
def _depart(sim: Simulation, slot: int, now_s: float) -> None:
    transfer = sim.transfers[slot]
    piece, size_bytes = sim.pieces[transfer.piece], sim.size_bytes[transfer.send_row]
    transfer.end_s = now_s + piece.fixed_s + piece.per_byte_s * size_bytes
    if transfer.receive_overhead_s > 0:
        # The receiver's overhead is the last stretch of the link's time, not an addition to it.
        due_s = max(now_s, transfer.end_s - transfer.receive_overhead_s)
        sim.entries[_first_entry(sim, slot) + INBOX_ENTRY].key = due_s

    route = sim.routes[piece.level]
    if route.first_resource == NONE:
        return
    if route.fifo:
        near, far = _resources_on_way(sim, slot)
        served_s = serve_in_order(sim, near, now_s, size_bytes)
        if far != near:
            served_s = max(served_s, serve_in_order(sim, far, now_s, size_bytes))
        transfer.end_s = max(transfer.end_s, served_s + route.latency_s)
        return
    transfer.open_parts += 1
    pair = sim.pair[transfer.send_row]
    ahead, sim.pair_tail[pair] = sim.pair_tail[pair], slot
    if ahead == NONE:
        _join_resources(sim, slot, now_s)
    else:
        sim.transfers[ahead].next = slot


@inlined
def _join_resources(sim: Simulation, slot: int, now_s: float) -> None:
    transfer = sim.transfers[slot]
    near, far = _resources_on_way(sim, slot)
    transfer.open_legs = 1 if near == far else 2
    for leg in range(transfer.open_legs):
        join(sim, far if leg else near, now_s, _first_entry(sim, slot) + leg, sim.size_bytes[transfer.send_row])


@inlined
def _resources_on_way(sim: Simulation, slot: int) -> tuple[int, int]:
    """The sender's and the receiver's resource, which within a node are the same."""
    transfer = sim.transfers[slot]
    route = sim.routes[sim.pieces[transfer.piece].level]
    sender, receiver = sim.lanes[transfer.sender], sim.lanes[transfer.receiver]
    if route.scope == INTER_NODE:
        return (route.first_resource + 2 * sender.node, route.first_resource + 2 * receiver.node + route.full_duplex)
    index = route.first_resource + (sender.socket if route.scope == INTRA_SOCKET else sender.node)
    return index, index


@inlined
def _finish_part(sim: Simulation, slot: int, time_s: float) -> None:
    transfer = sim.transfers[slot]
    transfer.end_s = max(transfer.end_s, time_s)
    transfer.open_parts -= 1
    if transfer.open_parts == 0:
        complete(sim, transfer.receiver, transfer.receive_row, transfer.end_s)
        if transfer.protocol != Protocol.EAGER:
            route = sim.routes[sim.pieces[transfer.piece].level]
            complete(sim, transfer.sender, transfer.send_row, transfer.end_s + route.acknowledgement_s)
        transfer.next, sim.globals[0].free_transfer = sim.globals[0].free_transfer, slot


@inlined
def _first_entry(sim: Simulation, slot: int) -> int:
    return len(sim.lanes) + ENTRIES_PER_TRANSFER * slot


@inlined
def _slot_of(sim: Simulation, entry: int) -> int:
    return (entry - len(sim.lanes)) // ENTRIES_PER_TRANSFER

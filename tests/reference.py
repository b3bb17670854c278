"""A slow replayer that follows docs/models.md and shares no logic with the engine.

Ranks are generators. Time moves in one global step to the next moment at which anything can change, and every
flow's remaining bytes are reduced at each step: no heaps, no virtual clocks, no matching in advance.
"""

import math
from collections import defaultdict, deque
from types import SimpleNamespace

from rankcast.trace.table import Kind

LEVELS = ["intra_socket", "inter_socket", "inter_node"]


def piece_at(pieces, size):
    return next((piece for piece in reversed(pieces) if piece.start <= size), None)


def overhead_s(pieces, size):
    piece = piece_at(pieces, size)
    return piece.fixed + piece.per_byte * size if piece else 0


def one_way_s(link, size):
    piece = piece_at(link.ranges, size)
    extra, factor = (piece.extra_latency, piece.bandwidth_factor) if piece else (0, 1)
    return link.latency + extra + size / (link.bandwidth * factor)


class Reference:
    def __init__(self, trace, machine):
        self.trace, self.machine = trace, machine
        self.now = 0.0
        self.alarms = set()
        self.done_at = {}
        self.end_s = [None] * len(trace)
        self.unpaired = defaultdict(deque)
        self.messages = []
        self.flows = []
        self.backlog_ends = defaultdict(lambda: -math.inf)
        self.interrupts_end = defaultdict(float)
        self.collectives = defaultdict(dict)
        self.collectives_entered = defaultdict(int)

    def run(self):
        programs = {rank: self.program(rank) for rank in range(self.trace.ranks)}
        while programs:
            # Repeat within one moment until nobody can do more.
            moved = True
            while moved:
                self.settle_messages()
                steps = {rank: next(program, "ended") for rank, program in programs.items()}
                programs = {rank: program for rank, program in programs.items() if steps[rank] != "ended"}
                moved = any(steps.values())
            if programs:
                self.advance_time()
        return self.end_s

    def advance_time(self):
        users = defaultdict(int)
        active = [flow for flow in self.flows if flow.left > 0]
        for flow in active:
            users[flow.resource] += 1
        rates = [flow.rates[min(users[flow.resource], len(flow.rates)) - 1] / users[flow.resource] for flow in active]
        ends = [self.now + flow.left / rate for flow, rate in zip(active, rates, strict=True)]
        later = min(ends + [time for time in self.alarms if time > self.now])
        for flow, rate, end in zip(active, rates, ends, strict=True):
            flow.left = 0 if end <= later else flow.left - rate * (later - self.now)
        self.now = later

    def at(self, time):
        self.alarms.add(time)
        return time

    def busy(self, seconds):
        until = self.at(self.now + seconds)
        yield True
        while self.now < until:
            yield False

    def flow(self, resource, rates, size):
        self.flows.append(SimpleNamespace(resource=resource, rates=rates, left=size))
        return self.flows[-1]

    def home(self, rank):
        node, seat = divmod(rank, self.machine.ranks_per_node)
        return node, seat * self.machine.sockets_per_node // self.machine.ranks_per_node

    def link_for(self, level):
        name = next(name for name in LEVELS[LEVELS.index(level) :] if name in self.machine.links)
        return name, self.machine.links[name]

    def program(self, rank):
        """Yields whether it did anything."""
        trace = self.trace
        rows = range(trace.first_row[rank], trace.first_row[rank + 1])
        for row in rows:
            kind = trace.kind[row]
            if kind == Kind.WORK:
                yield from self.work(rank, row)
            elif kind == Kind.WAIT:
                yield from self.wait(rank, [post for post in rows if post < row == post + trace.rows_to_wait[post]])
            elif kind == Kind.COLLECTIVE:
                self.enter_collective(rank, row)
            else:
                yield from self.post(rank, row)
            self.end_s[row] = self.now
            yield True

    def work(self, rank, row):
        trace, machine = self.trace, self.machine
        seconds = trace.duration_ns[row] / 1e9 / machine.work_speed or trace.flops[row] / machine.flop_rate
        size = trace.size_bytes[row] if machine.memory_bandwidth else 0
        flow = self.flow(("memory", self.home(rank)), machine.memory_bandwidth, size)
        owed = max(self.interrupts_end[rank] - self.now, 0)
        paid = min(owed, seconds)
        self.interrupts_end[rank] = self.now + seconds + paid + (owed - paid)
        yield from self.busy(seconds + paid)
        while flow.left > 0:
            yield False

    def wait(self, rank, posts):
        while any(self.done_at.get(post, math.inf) > self.now for post in posts):
            due = [
                message
                for message in self.messages
                if message.receiver == rank and message.needs_core and message.receive is not None
                if message.due <= self.now
            ]
            if due:
                message = min(due, key=lambda message: (message.due, message.send))
                message.needs_core = False
                message.end = max(message.end, self.now + message.core_s)
                yield from self.busy(message.core_s)
            else:
                yield False

    def post(self, rank, row):
        trace = self.trace
        peer, is_send = trace.peer[row], trace.kind[row] == Kind.SEND
        key = (*((rank, peer) if is_send else (peer, rank)), trace.tag[row], trace.communicator[row])
        if waiting := self.unpaired[key, not is_send]:
            message = waiting.popleft()
        else:
            message = SimpleNamespace(sender=key[0], receiver=key[1], send=None, receive=None)
            message.end, message.due, message.needs_core, message.departed = 0, math.inf, False, False
            self.unpaired[key, is_send].append(message)
        if is_send:
            self.describe(message, row)
        else:
            message.receive = row
        message.end = max(message.end, self.now)
        may_leave = message.send is not None and (message.protocol != "rendezvous" or message.receive is not None)
        if may_leave and not message.departed:
            self.depart(message)
        if is_send:
            yield from self.busy(overhead_s(message.link.send_overhead, message.size))
            stolen = overhead_s(message.link.interference, message.size)
            self.interrupts_end[rank] = max(self.interrupts_end[rank], self.now) + stolen
            if message.protocol == "eager":
                self.done_at[row] = self.now

    def describe(self, message, row):
        here, there = self.home(message.sender), self.home(message.receiver)
        level = "inter_node" if here[0] != there[0] else "inter_socket" if here != there else "intra_socket"
        level, link = self.link_for(level)
        message.send, message.link, message.size = row, link, int(self.trace.size_bytes[row])
        message.protocol = "eager" if message.size <= link.eager_limit else link.large_messages
        call = self.trace.call_names[self.trace.call[row]]
        if call == "MPI_Ibsend":
            message.protocol = "eager"
        elif call == "MPI_Issend" and message.protocol == "eager":
            message.protocol = "acknowledged"
        inward = "in" if link.sharing and link.sharing.duplex == "full" else "out"
        message.resources = {
            "intra_socket": {("socket", here)},
            "inter_socket": {("node", here[0])},
            "inter_node": {("out", here[0]), (inward, there[0])},
        }[level]

    def depart(self, message):
        link, sharing = message.link, message.link.sharing
        message.departed = True
        message.end = self.now + one_way_s(link, message.size)
        message.core_s = overhead_s(link.receive_overhead, message.size)
        message.needs_core = message.core_s > 0
        message.due = self.at(max(self.now, message.end - message.core_s))
        message.in_service = bool(sharing) and sharing.discipline == "shared"
        message.flows = None
        self.messages.append(message)
        if sharing and sharing.discipline == "fifo":
            rate = link.bandwidth * sharing.capacity[0]
            for resource in message.resources:
                start = max(self.backlog_ends[resource], self.now - sharing.burst / rate)
                self.backlog_ends[resource] = start + message.size / rate
                message.end = max(message.end, max(self.now, self.backlog_ends[resource]) + link.latency)

    def settle_messages(self):
        busy_pairs = set()
        for message in list(self.messages):
            link, pair = message.link, (message.sender, message.receiver)
            if message.in_service and pair not in busy_pairs:
                rates = [link.bandwidth * share for share in link.sharing.capacity]
                message.flows = message.flows or [self.flow(name, rates, message.size) for name in message.resources]
                if any(flow.left > 0 for flow in message.flows):
                    busy_pairs.add(pair)
                else:
                    message.in_service, message.end = False, max(message.end, self.now + link.latency)
            if message.receive is not None and not message.in_service and not message.needs_core:
                self.messages = [other for other in self.messages if other is not message]
                self.done_at[message.receive] = self.at(message.end)
                if message.protocol != "eager":
                    self.done_at[message.send] = self.at(message.end + link.acknowledgement)

    def enter_collective(self, rank, row):
        communicator = self.trace.communicator[row]
        members = self.trace.members(communicator)
        self.collectives_entered[rank, communicator] += 1
        entered = self.collectives[communicator, self.collectives_entered[rank, communicator]]
        entered[rank] = row
        if len(entered) == len(members):
            end = self.at(self.now + self.collective_s(row, members))
            self.done_at.update(dict.fromkeys(entered.values(), end))

    def collective_s(self, row, members):
        size = int(self.trace.size_bytes[row])
        phases = {
            "MPI_Ibarrier": [0, 0],
            "MPI_Ibcast": [0, size],
            "MPI_Iallreduce": [size, size],
            "MPI_Ialltoall": [size * len(members)] * 2,
        }[self.trace.call_names[self.trace.call[row]]]
        nodes = defaultdict(list)
        for rank in members:
            nodes[self.home(rank)[0]].append(self.home(rank)[1])
        inner = "inter_socket" if any(len(set(sockets)) > 1 for sockets in nodes.values()) else "intra_socket"
        total = 0
        for level, count in (("inter_node", len(nodes)), (inner, max(map(len, nodes.values())))):
            link = self.link_for(level)[1]
            for size in phases:
                step = one_way_s(link, size)
                if sharing := link.sharing:
                    tail = 0 if sharing.burst else link.latency
                    step = max(step, size / (link.bandwidth * sharing.capacity[0]) + tail)
                total += (count - 1).bit_length() * step
        return total

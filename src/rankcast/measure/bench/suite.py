"""What is measured. docs/formats.md says what each benchmark's time means."""

from functools import partial

import numpy as np

from rankcast.measure.bench import loops
from rankcast.measure.bench.group import Group

KIB, MIB = 2**10, 2**20
LARGEST_PROBED_BYTES = 2 * MIB
"""The benchmarks that pause or work stop here, where overheads have long been proportional to size."""
LARGEST_COLLECTIVE_BYTES = MIB
STREAM_BYTES = 384 * MIB
"""Shared among a socket's ranks, and more than its caches hold."""


def message_sizes(largest_bytes: int) -> list[int]:
    """Powers of two, and the sizes midway between them where protocols switch."""
    powers = [2**power for power in range(3, largest_bytes.bit_length())]
    return sorted({*powers, largest_bytes, *(3 * size // 2 for size in powers[:-1] if 64 <= size < MIB)})


def measure_pairs(group: Group, largest_bytes: int) -> None:
    sizes = message_sizes(largest_bytes)
    is_alone = group.comm.size == 2
    if is_alone:
        sizes = sorted({*sizes, *_sizes_around_eager_limit(group, min(largest_bytes, LARGEST_PROBED_BYTES))})
    one_way_s = group.sample_loop("pingpong", partial(loops.pingpong, group.channel), sizes)
    group.sample_loop("exchange", partial(loops.exchange, group.channel), sizes)
    if is_alone:
        _probe_overheads(group, {size: time_s for size, time_s in one_way_s.items() if size <= LARGEST_PROBED_BYTES})


def _late_delay_s(one_way_s: float) -> float:
    return 2 * one_way_s + 200e-6


def _sizes_around_eager_limit(group: Group, largest_bytes: int) -> list[int]:
    """Bisect for the largest send that returns before its receive is posted."""

    def is_eager(size: int) -> bool:
        one_way_s = np.nanmin(group.sample(lambda: loops.pingpong(group.channel, size, 1), 3e-3))
        delay_s = _late_delay_s(one_way_s)
        times_s = group.sample(lambda: loops.late_receiver(group.channel, group.outgoing, size, delay_s), 2e-3)
        return bool(np.median(times_s[0]) < delay_s / 2)

    eager, waiting = 0, 8
    while is_eager(waiting):
        if waiting == largest_bytes:
            return []
        eager, waiting = waiting, min(2 * waiting, largest_bytes)
    while waiting - eager > 1:
        middle = (eager + waiting) // 2
        eager, waiting = (middle, waiting) if is_eager(middle) else (eager, middle)
    return [size for size in (eager, waiting) if size >= 8]


def _probe_overheads(group: Group, one_way_s: dict[int, float]) -> None:
    channel, outgoing = group.channel, group.outgoing
    # The work between messages pushes MPI's own data out of the nearest caches, as a program's does.
    arrays = np.ones((3, 16, loops.TRIAD_CHUNK))
    chunk_s = float(np.median(group.sample(partial(loops.triad, channel, arrays, 64), 1e-4))) / 64
    for size, time_s in one_way_s.items():
        delay_s = _late_delay_s(time_s)
        sent_s, received_s = group.sample(partial(loops.late_receiver, channel, outgoing, size, delay_s), delay_s)
        group.keep("early_send", size, sent_s)
        group.keep("receiver_delay", size, np.array([delay_s]))
        group.keep("late_receive", size, received_s)

        paced_s = group.sample(partial(loops.paced, channel, outgoing, size, delay_s / 2), delay_s)
        group.keep("paced", size, paced_s[0])

        work_s = 2.5 * time_s + 50e-6
        chunks = round(work_s / chunk_s) + 1
        results = group.sample(partial(loops.overlap, channel, outgoing, size, arrays, chunks), work_s)
        group.keep("overlap_post", size, results[..., 0].mean(axis=0))
        # The rank that ends its work first also waits for the other.
        group.keep("overlap_wait", size, results[..., 1].min(axis=0))


def measure_collectives(group: Group, largest_bytes: int) -> None:
    sizes = [8 * 4**power for power in range(10) if 8 * 4**power <= largest_bytes]
    for which, name in enumerate(loops.COLLECTIVES):
        loop = partial(loops.collective, group.channel, which)
        group.sample_loop(name, loop, [0] if name == "barrier" else sizes, least_repeats=2)


def measure_memory(group: Group) -> None:
    chunk_bytes = 3 * 8 * loops.TRIAD_CHUNK
    chunks = STREAM_BYTES // group.comm.size // chunk_bytes
    arrays = np.ones((3, chunks, loops.TRIAD_CHUNK))
    group.keep("triad", chunks * chunk_bytes, group.sample(partial(loops.triad, group.channel, arrays, chunks), 2e-3).max(axis=0))


def measure_flops(group: Group) -> None:
    repeats = 10_000
    times_s = group.sample(lambda: loops.multiply_add(group.channel, repeats)[0], 1e-3)
    group.keep("flops", 0, times_s.max(axis=0), flops=repeats * loops.FLOP_LANES * loops.FLOPS_PER_LANE)

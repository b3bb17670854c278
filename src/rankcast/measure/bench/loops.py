"""The timed loops. Each starts at a barrier and returns this rank's seconds, or NaN if it times nothing."""

import math
from typing import NamedTuple

import numpy as np

from rankcast import compiled_mpi as mpi
from rankcast.jit import allocation_free_kernel, inlined, vectorised_kernel
from rankcast.trace.table import Array

COLLECTIVES = ("barrier", "bcast", "reduce", "allreduce", "gather", "scatter", "allgather", "alltoall")
TRIAD_CHUNK = 4096
FLOP_LANES, FLOPS_PER_LANE = 512, 16


class Channel(NamedTuple):
    """Who a loop talks to, the addresses of its buffers, and then the fields of `mpi.Handles`."""

    ranks: int
    peer: int
    leads: bool
    outgoing: int
    incoming: int
    requests: int
    statuses: int
    comm: int
    byte: int
    double: int
    sum: int
    request_bytes: int


@allocation_free_kernel
def pingpong(c: Channel, size: int, repeats: int) -> float:
    """One way. Each side sends what it has just received, since programs send data that they have just written."""
    start_s = _start(c)
    for _ in range(repeats):
        if c.leads:
            _send(c, c.incoming, size)
        _receive(c, size)
        if not c.leads:
            _send(c, c.incoming, size)
    return (mpi.wtime() - start_s) / (2 * repeats) if c.leads else math.nan


@allocation_free_kernel
def exchange(c: Channel, size: int, repeats: int) -> float:
    outgoing, incoming = c.incoming, c.outgoing
    start_s = _start(c)
    for _ in range(repeats):
        _post_both(c, outgoing, incoming, size)
        mpi.waitall(2, c.requests, c.statuses)
        outgoing, incoming = incoming, outgoing
    return (mpi.wtime() - start_s) / repeats


@allocation_free_kernel
def paced(c: Channel, outgoing: Array, size: int, pause_s: float) -> float:
    """After a pause in which a rate limit recovers, one message and an empty reply."""
    _start(c)
    if not c.leads:
        _receive(c, size)
        _send(c, c.outgoing, 0)
        return math.nan
    _write(outgoing, size)
    start_s = _spin(pause_s)
    _send(c, c.outgoing, size)
    _receive(c, 0)
    return mpi.wtime() - start_s


@allocation_free_kernel
def late_receiver(c: Channel, outgoing: Array, size: int, delay_s: float) -> float:
    """The leader's time in a send whose receive comes `delay_s` late, and the other's time in that receive."""
    _write(outgoing, size)
    start_s = _start(c)
    if c.leads:
        _send(c, c.outgoing, size)
    else:
        start_s = _spin(delay_s)
        _receive(c, size)
    return mpi.wtime() - start_s


@allocation_free_kernel
def overlap(
    c: Channel, outgoing: Array, arrays: Array, size: int, chunks: int, repeats: int
) -> tuple[float, float, float, float]:
    """A cycle of work alone; the same with an exchange during its last `chunks`; that one's posts; its wait."""
    alone_s = cycle_s = posted_s = waited_s = 0.0
    for communicates in (False, True):
        start_s = _start(c)
        for _ in range(repeats):
            _triad(arrays, arrays.shape[1])
            _write(outgoing, size)
            if communicates:
                called_s = mpi.wtime()
                _post_both(c, c.outgoing, c.incoming, size)
                posted_s += mpi.wtime() - called_s
            _triad(arrays, chunks)
            if communicates:
                called_s = mpi.wtime()
                mpi.waitall(2, c.requests, c.statuses)
                waited_s += mpi.wtime() - called_s
        alone_s, cycle_s = cycle_s, (mpi.wtime() - start_s) / repeats
    return alone_s, cycle_s, posted_s / repeats, waited_s / repeats


@allocation_free_kernel
def collective(c: Channel, which: int, size: int, repeats: int) -> float:
    start_s = _start(c)
    for repeat in range(repeats):
        _collective(c, which, size, repeat)
    return (mpi.wtime() - start_s) / repeats


@allocation_free_kernel
def collective_after_work(c: Channel, which: int, arrays: Array, size: int, repeats: int) -> tuple[float, float]:
    """A cycle of work alone, and the same with the collective after it."""
    alone_s = cycle_s = 0.0
    for communicates in (False, True):
        start_s = _start(c)
        for repeat in range(repeats):
            _triad(arrays, arrays.shape[1])
            if communicates:
                _collective(c, which, size, repeat)
        alone_s, cycle_s = cycle_s, (mpi.wtime() - start_s) / repeats
    return alone_s, cycle_s


@allocation_free_kernel
def triad(c: Channel, arrays: Array, chunks: int) -> float:
    start_s = _start(c)
    _triad(arrays, chunks)
    return mpi.wtime() - start_s


@vectorised_kernel
def multiply_add(c: Channel, repeats: int) -> tuple[float, float]:
    """Also returns a result, or the compiler would drop the work."""
    values = np.full(FLOP_LANES, 0.5)
    start_s = _start(c)
    for _ in range(repeats):
        for lane in range(FLOP_LANES):
            value = values[lane]
            for _ in range(FLOPS_PER_LANE // 2):
                value = 0.25 - value * value
            values[lane] = value
    return mpi.wtime() - start_s, values.sum()


@inlined
def _start(c: Channel) -> float:
    mpi.barrier(c.comm)
    return mpi.wtime()


@inlined
def _send(c: Channel, address: int, size: int) -> None:
    mpi.send(address, size, c.byte, c.peer, 0, c.comm)


@inlined
def _receive(c: Channel, size: int) -> None:
    mpi.recv(c.incoming, size, c.byte, c.peer, 0, c.comm, c.statuses)


@inlined
def _post_both(c: Channel, outgoing: int, incoming: int, size: int) -> None:
    mpi.irecv(incoming, size, c.byte, c.peer, 0, c.comm, c.requests)
    mpi.isend(outgoing, size, c.byte, c.peer, 0, c.comm, c.requests + c.request_bytes)


@inlined
def _collective(c: Channel, which: int, size: int, repeat: int) -> None:
    """`which` indexes COLLECTIVES. The root moves on each time, so that calls cannot run ahead of each other."""
    out, into, count, root = c.outgoing, c.incoming, size // 8, repeat % c.ranks
    if which == 0:
        mpi.barrier(c.comm)
    elif which == 1:
        mpi.bcast(into, count, c.double, root, c.comm)
    elif which == 2:
        mpi.reduce(out, into, count, c.double, c.sum, root, c.comm)
    elif which == 3:
        mpi.allreduce(out, into, count, c.double, c.sum, c.comm)
    elif which == 4:
        mpi.gather(out, count, c.double, into, count, c.double, root, c.comm)
    elif which == 5:
        mpi.scatter(out, count, c.double, into, count, c.double, root, c.comm)
    elif which == 6:
        mpi.allgather(out, count, c.double, into, count, c.double, c.comm)
    else:
        mpi.alltoall(out, count, c.double, into, count, c.double, c.comm)


@inlined
def _spin(duration_s: float) -> float:
    end_s = mpi.wtime() + duration_s
    while mpi.wtime() < end_s:
        pass
    return mpi.wtime()


@inlined
def _write(buffer: Array, size: int) -> None:
    for index in range((size + 7) // 8):
        buffer[index] += 1.0


@inlined
def _triad(arrays: Array, chunks: int) -> None:
    """STREAM's triad over arrays[0:3, chunk], round and round."""
    for step in range(chunks):
        chunk = step % arrays.shape[1]
        a, b, c = arrays[0, chunk], arrays[1, chunk], arrays[2, chunk]
        for index in range(len(a)):
            a[index] = b[index] + 3.0 * c[index]

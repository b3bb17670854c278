"""MPI's C functions and the tracer's marks, for compiled loops.

A call through mpi4py takes as long as a small message. Kernels that use these can only run after `connect`.
"""

import ctypes
from typing import TYPE_CHECKING, Any, NamedTuple

import llvmlite.binding
from numba import types
from numba.extending import intrinsic

from rankcast.jit import inlined

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

REQUEST_WORDS, STATUS_WORDS = 1, 4
"""8-byte words that hold a request and a status of any MPI."""


class Handles(NamedTuple):
    comm: int
    byte: int
    double: int
    sum: int
    request_bytes: int


def connect(comm: "Comm") -> Handles:
    from mpi4py import MPI

    # This shows numba the MPI that mpi4py loaded. A preloaded tracer still comes first.
    ctypes.CDLL(MPI.__file__, ctypes.RTLD_GLOBAL)
    process = ctypes.CDLL(None)
    for mark in (_enter, leave, iteration):
        if not hasattr(process, mark.symbol):
            does_nothing = ctypes.cast(process.labs, ctypes.c_void_p)
            llvmlite.binding.add_symbol(mark.symbol, does_nothing.value)
    return Handles(comm.handle, MPI.BYTE.handle, MPI.DOUBLE.handle, MPI.SUM.handle, MPI._sizeof(MPI.Request))


def _declare(name: str, arguments: int, result: Any = types.int32) -> Any:
    """Handles, counts and addresses all travel as whole words."""
    return types.ExternalFunction(name, result(*[types.intp] * arguments))


wtime = _declare("MPI_Wtime", 0, types.float64)
send, recv = _declare("MPI_Send", 6), _declare("MPI_Recv", 7)
isend, irecv, waitall = _declare("MPI_Isend", 7), _declare("MPI_Irecv", 7), _declare("MPI_Waitall", 3)
barrier, bcast = _declare("MPI_Barrier", 1), _declare("MPI_Bcast", 5)
reduce, allreduce = _declare("MPI_Reduce", 7), _declare("MPI_Allreduce", 6)
gather, scatter = _declare("MPI_Gather", 8), _declare("MPI_Scatter", 8)
allgather, alltoall = _declare("MPI_Allgather", 7), _declare("MPI_Alltoall", 7)

_enter = types.ExternalFunction("rankcast_enter", types.void(types.voidptr))
leave, iteration = _declare("rankcast_leave", 0, types.void), _declare("rankcast_iteration", 1, types.void)


def _c_string(typing_context: Any, text: Any) -> Any:
    def generate(context: Any, builder: Any, *_: Any) -> Any:
        return context.insert_const_string(builder.module, text.literal_value)

    return types.voidptr(text), generate


c_string = intrinsic(prefer_literal=True)(_c_string)


@inlined
def enter(region: str) -> None:
    """`region` must be a literal."""
    _enter(c_string(region))


@inlined
def address(array: Any) -> int:
    return types.intp(array.ctypes.data)


@inlined
def total(mpi: Handles, own: float, scratch: Any) -> float:
    """The sum over all ranks. `scratch` has room for two numbers."""
    scratch[0] = own
    allreduce(address(scratch), address(scratch[1:]), 1, mpi.double, mpi.sum, mpi.comm)
    return scratch[1]

"""MPI's C functions, for compiled loops. A call through mpi4py would take as long as a small message."""

import ctypes
from typing import Any, NamedTuple

import llvmlite.binding
from mpi4py import MPI
from numba import types

# Through mpi4py's own module, so that these belong to whichever MPI it loaded.
_LIBRARY = ctypes.CDLL(MPI.__file__)


def _bind(name: str, arguments: int, result: Any = types.int32) -> Any:
    """Handles, counts and addresses all travel as whole words."""
    llvmlite.binding.add_symbol(name, ctypes.cast(getattr(_LIBRARY, name), ctypes.c_void_p).value)
    return types.ExternalFunction(name, result(*[types.intp] * arguments))


wtime = _bind("MPI_Wtime", 0, types.float64)
send, recv = _bind("MPI_Send", 6), _bind("MPI_Recv", 7)
isend, irecv, waitall = _bind("MPI_Isend", 7), _bind("MPI_Irecv", 7), _bind("MPI_Waitall", 3)
barrier, bcast = _bind("MPI_Barrier", 1), _bind("MPI_Bcast", 5)
reduce, allreduce = _bind("MPI_Reduce", 7), _bind("MPI_Allreduce", 6)
gather, scatter = _bind("MPI_Gather", 8), _bind("MPI_Scatter", 8)
allgather, alltoall = _bind("MPI_Allgather", 7), _bind("MPI_Alltoall", 7)


class Channel(NamedTuple):
    """The handles and addresses that a loop needs."""

    comm: int
    ranks: int
    peer: int
    leads: bool
    outgoing: int
    incoming: int
    requests: int
    statuses: int
    request_bytes: int = MPI._sizeof(MPI.Request)
    byte: int = MPI.BYTE.handle
    double: int = MPI.DOUBLE.handle
    sum: int = MPI.SUM.handle

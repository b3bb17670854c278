"""What the name of an MPI call says about its meaning."""

from typing import Literal, get_args

Operation = Literal[
    "barrier", "bcast", "reduce", "allreduce", "scan", "gather", "scatter", "allgather", "alltoall", "reduce_scatter"
]
OPERATIONS: tuple[Operation, ...] = get_args(Operation)
ROOTED_OPERATIONS: tuple[Operation, ...] = ("bcast", "reduce", "gather", "scatter")

SYNCHRONOUS_SENDS = frozenset({"MPI_Ssend", "MPI_Issend", "MPI_Ssend_init"})
BUFFERED_SENDS = frozenset({"MPI_Bsend", "MPI_Ibsend", "MPI_Bsend_init"})

_BLOCKING_FORMS: dict[str, Operation] = {
    **{operation + suffix: operation for operation in OPERATIONS for suffix in ("", "v", "w", "_block")},
    "exscan": "scan",
}


def collective_operation(call: str) -> Operation:
    """MPI_Iallgatherv is an allgather. Other collective calls, which make communicators, are barriers."""
    name = call.removeprefix("MPI_").lower()
    return _BLOCKING_FORMS.get(name) or _BLOCKING_FORMS.get(name.removeprefix("i"), "barrier")

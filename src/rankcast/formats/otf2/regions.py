"""What a region's name says: whether it is the program's own, or which sort of MPI call."""

import re
from enum import IntEnum

from rankcast.calls import OPERATIONS


class Sort(IntEnum):
    OWN = 0
    INIT = 1
    FINALIZE = 2
    LOCAL = 3
    FREE_REQUEST = 4
    MESSAGE = 5
    START = 6
    WAIT = 7
    PROBE = 8
    COLLECTIVE = 9
    UNMODELLED = 10


_COLLECTIVES = f"(?:{'|'.join(OPERATIONS)}|exscan)(?:v|w|_block)?"
_PATTERNS = {
    Sort.INIT: "mpi_init(?:_thread)?",
    Sort.FINALIZE: "mpi_finalize",
    Sort.FREE_REQUEST: "mpi_request_free",
    Sort.MESSAGE: "mpi_(?:[bsr]?send|recv|sendrecv(?:_replace)?)",
    Sort.START: "mpi_(?:i[bsr]?send|irecv|start(?:all)?)",
    Sort.WAIT: "mpi_(?:wait|test)(?:all|any|some)?",
    Sort.PROBE: "mpi_(?:i?m?probe|i?mrecv|request_get_status)",
    Sort.COLLECTIVE: f"mpi_i?{_COLLECTIVES}",
    Sort.UNMODELLED: (
        "mpi_(?:r?(?:put|get|accumulate|get_accumulate)|fetch_and_op|compare_and_swap"
        "|win_(?:fence|start|post|lock|lock_all)|i?neighbor_.*|file_i(?:read|write).*"
        f"|(?:{_COLLECTIVES}|psend|precv)_init|isendrecv.*|intercomm_create.*|comm_(?:spawn.*|accept|connect|join))"
        r"|shmem_\w*(?:put|get|barrier|broadcast|collect|to_all|alltoall|atomic)\w*"
        "|nccl(?:all(?:reduce|gather)|broadcast|bcast|reduce(?:scatter)?|send|recv)"
    ),
}
_SORTS = re.compile("|".join(f"(?P<{sort.name}>{pattern})" for sort, pattern in _PATTERNS.items()))
_MPI_CALL = re.compile("MPI_[A-Z][a-z0-9_]*")


def plain_name(name: str) -> str:
    """A large-count form goes by its plain name."""
    return name.removesuffix("_c") if _MPI_CALL.fullmatch(name) else name


def sort_of(name: str) -> Sort:
    is_mpi = _MPI_CALL.fullmatch(name)
    if (is_mpi or name.startswith(("shmem_", "nccl"))) and (match := _SORTS.fullmatch(name.lower())):
        return Sort[str(match.lastgroup)]
    return Sort.LOCAL if is_mpi else Sort.OWN

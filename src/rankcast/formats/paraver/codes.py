"""Extrae's numbers for events and MPI calls, and what each call does."""

from enum import IntEnum

from rankcast.calls import collective_operation


class Event(IntEnum):
    FLUSH = 40_000_003
    TRACING = 40_000_012
    TRACING_MODE = 40_000_018
    POINT_TO_POINT = 50_000_001
    COLLECTIVE = 50_000_002
    OTHER_CALL = 50_000_003
    ONE_SIDED = 50_000_004
    FILE_IO = 50_000_005
    SENT_BYTES = 50_100_001
    RECEIVED_BYTES = 50_100_002
    IS_ROOT = 50_100_003
    COMMUNICATOR = 50_100_004
    USER_FUNCTION = 60_000_019
    CALLER = 70_000_001
    CALLER_LINE = 80_000_001


CALL_EVENTS = (Event.POINT_TO_POINT, Event.COLLECTIVE, Event.OTHER_CALL, Event.ONE_SIDED, Event.FILE_IO)
"""Their value is the call's number where it begins, and 0 where it ends."""
BURST_MODE = 2

# Runs of consecutive numbers, so that a trace can be read without its .pcf file.
_RUNS = {
    1: "Send Recv Isend Irecv Wait Waitall Bcast Barrier Reduce Allreduce Alltoall Alltoallv Gather Gatherv Scatter "
    "Scatterv Allgather Allgatherv Comm_rank Comm_size Comm_create Comm_dup Comm_split Comm_group Comm_free",
    30: "Scan Init Finalize Bsend Ssend Rsend Ibsend Issend Irsend Test Cancel Sendrecv Sendrecv_replace Cart_create "
    "Cart_shift Cart_coords Cart_get Cart_map Cart_rank Cart_sub",
    54: "Graph_create",
    59: "Waitany Waitsome Probe Iprobe Win_create Win_free Put Get Accumulate Win_fence Win_start Win_complete "
    "Win_post Win_wait Win_test Win_lock Win_unlock",
    80: "Reduce_scatter",
    96: "Intercomm_create Intercomm_merge",
    112: "Bsend_init Buffer_attach Buffer_detach Request_free Recv_init Send_init",
    121: "Rsend_init Ssend_init Start Startall Testall Testany Test_cancelled Testsome",
    141: "File_open File_close File_read File_read_all File_write File_write_all File_read_at File_read_at_all "
    "File_write_at File_write_at_all Comm_spawn Comm_spawn_multiple Request_get_status Ireduce Iallreduce Ibarrier "
    "Ibcast Ialltoall Ialltoallv Iallgather Iallgatherv Igather Igatherv Iscatter Iscatterv Ireduce_scatter Iscan "
    "Reduce_scatter_block Ireduce_scatter_block Alltoallw Ialltoallw Get_accumulate Dist_graph_create "
    "Neighbor_allgather Ineighbor_allgather Neighbor_allgatherv Ineighbor_allgatherv Neighbor_alltoall "
    "Ineighbor_alltoall Neighbor_alltoallv Ineighbor_alltoallv Neighbor_alltoallw Ineighbor_alltoallw Fetch_and_op "
    "Compare_and_swap Win_flush Win_flush_all Win_flush_local Win_flush_local_all Mprobe Improbe Mrecv Imrecv "
    "Comm_split_type File_write_all_begin File_write_all_end File_read_all_begin File_read_all_end "
    "File_write_at_all_begin File_write_at_all_end File_read_at_all_begin File_read_at_all_end File_read_ordered "
    "File_read_ordered_begin File_read_ordered_end File_read_shared File_write_ordered File_write_ordered_begin "
    "File_write_ordered_end File_write_shared Comm_dup_with_info Dist_graph_create_adjacent Comm_create_group "
    "Exscan Iexscan",
}
CALL_NAMES = {number: f"MPI_{name}" for first, run in _RUNS.items() for number, name in enumerate(run.split(), first)}


def _calls(names: str) -> frozenset[str]:
    return frozenset(f"MPI_{name}" for name in names.split())


BLOCKING_SENDS = _calls("Send Bsend Ssend Rsend Sendrecv Sendrecv_replace")
IMMEDIATE_SENDS = _calls("Isend Ibsend Issend Irsend Start Startall")
BLOCKING_RECEIVES = _calls("Recv Mrecv Sendrecv Sendrecv_replace")
IMMEDIATE_RECEIVES = _calls("Irecv Imrecv Start Startall")
SINGLE_WAITS = _calls("Wait Waitany")
WAITS = SINGLE_WAITS | _calls("Waitall Waitsome")
COMPLETIONS = WAITS | _calls("Test Testall Testany Testsome Request_get_status")
PROBES = _calls("Probe Iprobe Mprobe Improbe")
MESSAGE_CALLS = BLOCKING_SENDS | IMMEDIATE_SENDS | BLOCKING_RECEIVES | IMMEDIATE_RECEIVES
COLLECTIVES = _calls("Barrier Ibarrier") | {
    name for name in CALL_NAMES.values() if collective_operation(name) != "barrier"
}
IMMEDIATE_COLLECTIVES = frozenset(name for name in COLLECTIVES if name.startswith("MPI_I"))
SPAWNS = _calls("Comm_spawn Comm_spawn_multiple")

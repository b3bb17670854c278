"""Which arguments follow the head of each kind of record, in the order of DUMPI's labels.

An argument that rankcast needs goes by the name of its field, and the others by one letter each:

    b h i q    an integer of 1, 2, 4 or 8 bytes        S      statuses, if the record has any
    B H I      a count, and that many of b, h or i     T M U  a count, and that many of B, I or T

Only a collective's root writes what is in square brackets.
"""

import re

import numpy as np

from rankcast.trace.table import Array

_LAYOUTS = """
Send(count type peer tag comm) Recv(in_count in_type source in_tag comm statuses) Get_count(Shi)
Bsend(count type peer tag comm) Ssend(count type peer tag comm) Rsend(count type peer tag comm) Buffer_attach(i)
Buffer_detach(i) Isend(count type peer tag comm request) Ibsend(count type peer tag comm request)
Issend(count type peer tag comm request) Irsend(count type peer tag comm request)
Irecv(in_count in_type source in_tag comm request) Wait(request statuses) Test(request flag statuses)
Request_free(request) Waitany(i requests index statuses) Testany(i requests index flag statuses)
Waitall(i requests statuses) Testall(i requests flag statuses) Waitsome(i requests i indices statuses)
Testsome(i requests i indices statuses) Iprobe(iihiS) Probe(iihS) Cancel(request) Test_cancelled(Si)
Send_init(count type peer tag comm request) Bsend_init(count type peer tag comm request)
Ssend_init(count type peer tag comm request) Rsend_init(count type peer tag comm request)
Recv_init(in_count in_type source in_tag comm request) Start(request) Startall(i requests)
Sendrecv(count type peer tag in_count in_type source in_tag comm statuses)
Sendrecv_replace(count type peer tag source in_tag comm statuses) Type_contiguous(count type made)
Type_vector(count in_count i type made) Type_hvector(count in_count i type made) Type_indexed(i counts I type made)
Type_hindexed(i counts I type made) Type_struct(i counts I types made) Address(i) Type_extent(hi) Type_size(hi)
Type_lb(hi) Type_ub(hi) Type_commit(h) Type_free(made) Get_elements(Shi) Pack(ihiiih) Unpack(iiiihh) Pack_size(ihhi)
Barrier(comm) Bcast(count type peer comm) Gather(rank count type peer comm [ count type ])
Gatherv(rank i count type peer comm [ counts I ] in_type) Scatter(rank count type peer comm [ count type ])
Scatterv(rank i in_type count type peer comm [ counts I ]) Allgather(ih count type comm)
Allgatherv(iih counts I in_type comm) Alltoall(ih count type comm) Alltoallv(i counts I in_type IIh comm)
Reduce(count type b peer comm) Op_create(ib) Op_free(b) Allreduce(count type b comm)
Reduce_scatter(i counts in_type b comm) Scan(count type b comm) Group_size(hi) Group_rank(hi)
Group_translate_ranks(hiIhI) Group_compare(hhb) Comm_group(comm made) Group_union(group other_group made)
Group_intersection(group other_group made) Group_difference(group other_group made) Group_incl(group i indices made)
Group_excl(group i indices made) Group_range_incl(group i ranges made) Group_range_excl(group i ranges made)
Group_free(made) Comm_size(comm count) Comm_rank(comm rank) Comm_compare(hhb) Comm_dup(comm made)
Comm_create(comm group made) Comm_split(comm tag index made) Comm_free(made) Comm_test_inter(hi) Comm_remote_size(hi)
Comm_remote_group(hh) Intercomm_create(hihiih) Intercomm_merge(hih) Keyval_create(h) Keyval_free(h) Attr_put(hi)
Attr_get(hii) Attr_delete(hi) Topo_test(hb) Cart_create(comm i counts Ii made) Dims_create(iiII)
Graph_create(i comm iIIi made) Graphdims_get(hii) Graph_get(iihiiII) Cartdim_get(hi) Cart_get(ihiIII) Cart_rank(ihIi)
Cart_coords(ihiiI) Graph_neighbors_count(hii) Graph_neighbors(ihiiI) Cart_shift(hiiii) Cart_sub(i comm indices made)
Cart_map(hiIIi) Graph_map(ihiIIi) Get_processor_name(Bi) Get_version(ii) Errhandler_create(h) Errhandler_set(hh)
Errhandler_get(hh) Errhandler_free(h) Error_string(iBi) Error_class(ii) Wtime() Wtick() Init(T) Finalize()
Initialized(i) Abort(hi) Pcontrol() Close_port(B) Comm_accept(Bhihh) Comm_connect(Bhihh) Comm_disconnect(made)
Comm_get_parent(h) Comm_join(ih) Comm_spawn(rank peer hh [ BTihI ]) Comm_spawn_multiple(i rank peer hh [ iTUIHI ])
Lookup_name(BhB) Open_port(hB) Publish_name(BhB) Unpublish_name(BhB) Accumulate(ihiiihbh) Get(ihiiihh) Put(ihiiihh)
Win_complete(h) Win_create(iihhh) Win_fence(bh) Win_free(h) Win_get_group(hh) Win_lock(bibh) Win_post(hbh)
Win_start(hbh) Win_test(hi) Win_unlock(ih) Win_wait(h) Alltoallw(i counts I types IIH comm) Exscan(count type b comm)
Add_error_class(i) Add_error_code(ii) Add_error_string(iB) Comm_call_errhandler(hi) Comm_create_keyval(h)
Comm_delete_attr(hh) Comm_free_keyval(h) Comm_get_attr(hhi) Comm_get_name(hBi) Comm_set_attr(hh) Comm_set_name(hB)
File_call_errhandler(hi) Grequest_complete(i) Grequest_start(i) Init_thread(Tbb) Is_thread_main(i) Query_thread(b)
Status_set_cancelled(Si) Status_set_elements(Shi) Type_create_keyval(h) Type_delete_attr(hh) Type_dup(type made)
Type_free_keyval(h) Type_get_attr(hhi) Type_get_contents(iiihiiiIIH) Type_get_envelope(hiiib) Type_get_name(hBi)
Type_set_attr(hh) Type_set_name(hB) Type_match_size(bih) Win_call_errhandler(hi) Win_create_keyval(h)
Win_delete_attr(hh) Win_free_keyval(h) Win_get_attr(hhi) Win_get_name(hBi) Win_set_attr(hh) Win_set_name(hB)
Alloc_mem(ih) Comm_create_errhandler(h) Comm_get_errhandler(hh) Comm_set_errhandler(hh) File_create_errhandler(h)
File_get_errhandler(hh) File_set_errhandler(hh) Finalized(i) Free_mem() Get_address(i) Info_create(h) Info_delete(hB)
Info_dup(hh) Info_free(h) Info_get(hBiBi) Info_get_nkeys(hi) Info_get_nthkey(hiB) Info_get_valuelen(hBii) Info_set(hBB)
Pack_external(Bihiii) Pack_external_size(Bihi) Request_get_status(iiS) Type_create_darray(iiiIBIIb type made)
Type_create_hindexed(i counts I type made) Type_create_hvector(count in_count i type made)
Type_create_indexed_block(count in_count I type made) Type_create_resized(type ii made)
Type_create_struct(i counts I types made) Type_create_subarray(iI counts Ib type made) Type_get_extent(hii)
Type_get_true_extent(hii) Unpack_external(Biiiih) Win_create_errhandler(h) Win_get_errhandler(hh)
Win_set_errhandler(hh) File_open(hBbhh) File_close(h) File_delete(Bh) File_set_size(hq) File_preallocate(hq)
File_get_size(hq) File_get_group(hh) File_get_amode(hb) File_set_info(hh) File_get_info(hh) File_set_view(hqhhBh)
File_get_view(hqhhB) File_read_at(hqihS) File_read_at_all(hqihS) File_write_at(hqihS) File_write_at_all(hqihS)
File_iread_at(hqihi) File_iwrite_at(hqihi) File_read(hihS) File_read_all(hihS) File_write(hihS) File_write_all(hihS)
File_iread(hihi) File_iwrite(hihi) File_seek(hqb) File_get_position(hq) File_get_byte_offset(hqq)
File_read_shared(hihS) File_write_shared(hihS) File_iread_shared(hihi) File_iwrite_shared(hihi) File_read_ordered(hihS)
File_write_ordered(hihS) File_seek_shared(hqb) File_get_position_shared(hq) File_read_at_all_begin(hqih)
File_read_at_all_end(hS) File_write_at_all_begin(hqih) File_write_at_all_end(hS) File_read_all_begin(hih)
File_read_all_end(hS) File_write_all_begin(hih) File_write_all_end(hS) File_read_ordered_begin(hih)
File_read_ordered_end(hS) File_write_ordered_begin(hih) File_write_ordered_end(hS) File_get_type_extent(hhi)
Register_datarep(B) File_set_atomicity(hi) File_get_atomicity(hi) File_sync(h) Io_Test(iiS) Io_Wait(iS)
Io_Testall(iIiS) Io_Waitall(iIS) Io_Testany(iIiiS) Io_Waitany(iIiS) Io_Waitsome(iIiIS) Io_Testsome(iIiIS) Unused()
Function_enter(address) Function_exit(address)
"""

# Each field's encoding, and its value in records that lack it. The value of a list is where it starts in the file.
_FIELDS = {
    "rank": ("i", -1),  # The caller's, in the communicator
    "peer": ("i", -1),  # A destination or a root
    "count": ("i", 1),
    "type": ("h", 0),
    "tag": ("i", 0),  # Or the colour of a split
    "source": ("i", -1),
    "in_count": ("i", 1),
    "in_type": ("h", 0),  # Of a receive, or of a collective's `counts`
    "in_tag": ("i", 0),
    "comm": ("h", 0),
    "request": ("i", 0),
    "flag": ("i", 1),
    "index": ("i", -1),  # Or the key of a split
    "made": ("h", 0),  # The handle that the call defines or frees
    "group": ("h", 0),
    "other_group": ("h", 0),
    "address": ("q", 0),
    "requests": ("I", 0),
    "indices": ("I", 0),
    "counts": ("I", 0),
    "types": ("H", 0),
    "ranges": ("M", 0),
    "statuses": ("S", 0),
}
ARGUMENTS = np.dtype([(name, np.int64) for name in _FIELDS])
DEFAULTS = np.array([default for _, default in _FIELDS.values()])
RANK_FIELD, PEER_FIELD, UNNEEDED = 0, 1, -1

_CALLS = re.findall(r"(\w+)\((.*?)\)", _LAYOUTS)
NAMES: tuple[str, ...] = tuple(name for name, _ in _CALLS)
"""By label, without the prefix MPI_."""
MPI_LABELS = NAMES.index("Unused")
END_OF_STREAM = len(NAMES)


def _steps(layout: str) -> list[tuple[int, int]]:
    steps = []
    for word in layout.split():
        if word in _FIELDS:
            steps.append((ord(_FIELDS[word][0]), list(_FIELDS).index(word)))
        else:
            steps.extend((ord(letter), UNNEEDED) for letter in word)
    return steps


_STEPS_BY_LABEL = [_steps(layout) for _, layout in _CALLS]
STEPS = np.array([step for steps in _STEPS_BY_LABEL for step in steps])
"""Each argument's letter and field. Label l has those from FIRST_STEP[l] up to FIRST_STEP[l + 1]."""
FIRST_STEP = np.cumsum([0, *map(len, _STEPS_BY_LABEL)])


def labelled(names: str) -> Array:
    """For each label, whether it is one of these calls."""
    chosen = np.zeros(len(NAMES), bool)
    chosen[[NAMES.index(name) for name in names.split()]] = True
    return chosen


def having(field: str) -> Array:
    """For each label, whether its records have this field."""
    return np.array([field in layout.split() for _, layout in _CALLS])


def call_name(label: int) -> str:
    name = NAMES[label]
    return "MPIO" + name.removeprefix("Io") if name.startswith("Io_") else "MPI_" + name

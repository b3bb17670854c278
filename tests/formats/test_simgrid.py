import pytest
from programs import machine

from rankcast import RankcastError, load_trace, predict
from rankcast.trace.table import Kind

PROGRAM = """\
# Two ranks in one file.
0 init
1 init
0 compute 2.5e6
0 isend 1 7 100 0
0 isend 1 7 3
1 irecv 0 7 100 0
1 irecv 0 7 3
1 test 0 1 7
1 sleep 0.001
1 wait 0 1 7
1 waitall
0 waitall 2
0 sendRecv 5 1 6 1 5 1
1 sendRecv 6 0 5 0 1 5
0 allreduce 10 4000 0
1 allreduce 10 4000 0
0 finalize
1 finalize
"""


def read(tmp_path, text):
    (tmp_path / "actions.txt").write_bytes(text.encode())
    return load_trace(tmp_path / "actions.txt")


def test_rows(tmp_path):
    frame = read(tmp_path, PROGRAM).to_frame()
    own = frame[frame["rank"] == 1]
    assert list(zip(own.kind, own.call, own.size_bytes, own.rows_to_wait, strict=True)) == [
        ("receive", "MPI_Irecv", 800, 4),
        ("receive", "MPI_Irecv", 3, 4),
        ("wait", "MPI_Test", 0, 0),
        ("work", "", 0, 0),
        ("wait", "MPI_Wait", 0, 0),
        ("wait", "MPI_Waitall", 0, 0),
        ("receive", "MPI_Sendrecv", 20, 2),
        ("send", "MPI_Sendrecv", 24, 1),
        ("wait", "MPI_Sendrecv", 0, 0),
        ("collective", "MPI_Allreduce", 80, 1),
        ("wait", "MPI_Allreduce", 0, 0),
        ("work", "", 0, 0),
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", " \t").replace("\n", " \n\n  ").rstrip(),
        str.upper,
    ],
)
def test_time_is_the_same_however_the_file_was_saved(tmp_path, change):
    # Work, the first message, rank 1's part of the exchange, the allreduce and its flops.
    expected_us = 2500 + 10.8 + 10.024 + 2 * 10.08 + 4
    assert predict(read(tmp_path, change(PROGRAM)), machine()).predicted.run_s == pytest.approx(expected_us * 1e-6)


def test_a_list_finds_its_files_from_any_folder(tmp_path):
    (tmp_path / "my files").mkdir()
    for rank in "01":
        own = [line for line in PROGRAM.splitlines() if line.startswith(rank)]
        (tmp_path / "my files" / f"{rank}.txt").write_text("\n".join(own))
    trace = read(tmp_path, "my files/0.txt\n/where/it/ran/my files/1.txt\n")
    assert trace.to_frame().equals(read(tmp_path, PROGRAM).to_frame())
    (tmp_path / "my files" / "1.txt").write_text("")
    with pytest.raises(RankcastError, match="rank 1 has no actions"):
        read(tmp_path, "my files/0.txt\nmy files/1.txt\n")


@pytest.mark.parametrize(
    ("action", "root", "sizes_bytes"),
    [
        ("bcast 10 2 1", 2, [40] * 3),
        ("reduce 10 0 1 3", 1, [20] * 3),
        ("gather 10 99 1 0 6", 1, [80] * 3),
        ("scatter 99 10 1 6 0", 1, [80] * 3),
        ("alltoall 10 10", -1, [10] * 3),
        ("gatherv 10 10 10 10 2 1 1", 2, [40] * 3),
        ("allgatherv 10 10 10 10 0 10 20", -1, [10] * 3),
        ("allgatherv 10 10 10 10 0 0", -1, [80] * 3),
        ("scatterv 10 10 10 10 2 1 1", 2, [40] * 3),
        ("reducescatter 1 2 3 0 0", -1, [8, 16, 24]),
        ("alltoallv 9 3 0 6 9 3 0 6 1 1", -1, [12] * 3),
    ],
)
def test_collectives(tmp_path, action, root, sizes_bytes):
    trace = read(tmp_path, "".join(f"{rank} {action}\n" for rank in range(3)))
    rows = trace.kind == Kind.COLLECTIVE
    assert (set(trace.peer[rows]), trace.size_bytes[rows].tolist()) == ({root}, sizes_bytes)
    assert trace.blocks.tolist()[:2] == ([(0, 0, 12), (0, 2, 24)] if "alltoallv" in action else [])


def test_init_with_an_argument_counts_doubles(tmp_path):
    assert read(tmp_path, "0 init 1\n0 bcast 10\n").size_bytes[0] == 80


def test_a_test_that_is_never_followed_by_a_wait_completes(tmp_path):
    trace = read(tmp_path, "0 irecv 1 0 8\n0 test 1 0 0\n0 test 1 0 0\n0 irecv 1 0 8\n0 wait 1 0 0\n1 barrier\n")
    assert trace.rows_to_wait[:5].tolist() == [2, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("0 init\n0 iallreduce 1 0\n", "line 2: not an action"),
        ("0 init\n\n0 send 0 0\n", "line 3: this action needs 3 arguments"),
        ("0 compute 1,5\n", "line 1: an argument is not a number"),
        ("0 compute -5\n", "between 0"),
        ("0 send 4 0 8\n", "no such rank"),
        ("0 recv -333 0 8\n", "wildcard"),
        ("0 send 0 0 8 99\n", "unknown datatype"),
        ("0 barrier\n2 barrier\n", "rank 1 has no actions"),
        ("0 barrier\n0 finalize\n1 barrier\n", "line 3: cut short"),
        ("0 barrier\nbarrier\n", "line 2: a line must start with its rank"),
        ("gone.txt\n", "'gone.txt' is neither"),
    ],
)
def test_bad_input_is_named(tmp_path, text, message):
    with pytest.raises(RankcastError, match=f"actions.txt.*{message}"):
        read(tmp_path, text)


def test_simgrid_s_own_examples(public_data, tmp_path):
    folder = public_data("sample-traces") / "simgrid-ti-simgrid"
    for path in folder.glob("replay/actions_*.txt"):
        assert predict(load_trace(path), machine()).predicted.run_s > 0
    two_files = read(tmp_path, "\n".join(str(folder / "replay" / f"actions{rank}.txt") for rank in range(2)))
    assert predict(two_files, machine()).predicted.run_s == pytest.approx(1 + 3 * 1010e-6)
    many = read(tmp_path, "\n".join(map(str, folder.glob("replay_multiple/*/*.txt"))))
    assert predict(many, machine()).ranks == 32

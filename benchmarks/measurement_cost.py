"""What measuring costs: the benchmarks' latency beside a C ping-pong's, and the tracer's time for each call."""

import ctypes
import sys
import tempfile
from pathlib import Path

import numpy as np

import rankcast
from rankcast.measure.installation import installation_for
from rankcast.measure.launch import RUN_MODULE

SOURCES = Path(__file__).parent


def compare_latencies(library: str) -> None:
    """On each rank. The two loops alternate within one job, since latency differs from launch to launch."""
    from mpi4py import MPI

    from rankcast.measure.bench import loops
    from rankcast.measure.bench.group import Group

    in_c = ctypes.CDLL(library).pingpong
    in_c.restype = ctypes.c_double
    group = Group(MPI.COMM_WORLD.Dup(), 8, {})
    c_s, ours_s = np.median([(in_c(200), loops.pingpong(group.channel, 8, 200)) for _ in range(1000)], axis=0)
    if MPI.COMM_WORLD.rank == 0:
        print(f"{MPI.get_vendor()}\n8-byte latency: C {1e9 * c_s:.0f} ns, rankcast bench {1e9 * ours_s:.0f} ns")


def main(folder: Path) -> None:
    installation = installation_for([sys.executable])
    library, program = str(folder / "pingpong.so"), str(folder / "calls")
    installation.compile("-O2", "-shared", "-fPIC", SOURCES / "pingpong.c", "-o", library)
    installation.compile("-O2", SOURCES / "calls.c", "-o", program)
    job = rankcast.Job(2, environment={"PYTHONPATH": str(SOURCES)})
    job.run([*RUN_MODULE, Path(__file__).stem, library], installation)
    for _ in range(9):
        job.run([program, str(folder / "plain")], installation)
        rankcast.record_trace([program, str(folder / "traced")], job, scratch=folder)
    plain_ns, traced_ns = (np.median(np.loadtxt(folder / name)) for name in ("plain", "traced"))
    print(f"a call: plain {plain_ns:.0f} ns, traced {traced_ns:.0f} ns")


if sys.argv[1:]:
    compare_latencies(sys.argv[1])
else:
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))

"""What measuring costs: the benchmarks' latency beside a C ping-pong's, and the tracer's time for each call."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import rankcast
from rankcast.measure.installation import installation_for

ROUNDS = 9


def main(folder: Path) -> None:
    installation, job, program = installation_for([sys.executable]), rankcast.Job(2), str(folder / "calls")
    subprocess.run([installation.mpicc, "-O2", Path(__file__).with_name("calls.c"), "-o", program], check=True)
    ours_ns = []
    for _ in range(ROUNDS):
        job.run([program, "pingpong", str(folder / "pingpong")], installation)
        samples = rankcast.run_benchmarks(job, launches=1, largest_bytes=1024, scratch=folder)
        ours_ns += list(1e9 * samples.query("benchmark == 'pingpong' and size_bytes == 8").time_s)
        job.run([program, "calls", str(folder / "plain")], installation)
        rankcast.record_trace([program, "calls", str(folder / "traced")], job, scratch=folder)
    c_ns, plain_ns, traced_ns = (np.median(np.loadtxt(folder / name)) for name in ("pingpong", "plain", "traced"))
    print(f"{samples.mpi[0]}, medians of {ROUNDS} interleaved rounds")
    print(f"8-byte latency: C {c_ns:.0f} ns, rankcast bench {np.median(ours_ns):.0f} ns")
    print(
        f"a call: plain {plain_ns:.0f} ns, traced {traced_ns:.0f} ns, so the tracer adds {traced_ns - plain_ns:.0f} ns"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))

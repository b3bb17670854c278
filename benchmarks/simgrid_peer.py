"""Write time-independent traces, and replay them in SimGrid."""

import math
import re
import subprocess
from pathlib import Path

import numpy as np

from rankcast.apps.grid import ProcessGrid

# A message crosses the sender's link and the receiver's, so each has half of the latency.
PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
<cluster id="c" prefix="n" suffix="" radical="0-{last}" speed="1Gf" bw="10GBps" lat="1us"/>
</platform>
"""
MACHINE = """format: 1
ranks_per_node: 1
links:
  inter_node: {latency: 2 us, bandwidth: 10 GB/s, sharing: {discipline: shared}}
"""
PLAIN_FLOW_MODEL = ("network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0")


def write_trace(folder: Path, actions: list[list[str]]) -> Path:
    """`actions` has each rank's lines, without the rank. Returns the list file."""
    for rank, own in enumerate(actions):
        (folder / f"{rank}.txt").write_text("".join(f"{rank} {line}\n" for line in ["init", *own, "finalize"]))
    (folder / "hosts").write_text("".join(f"n{rank}\n" for rank in range(len(actions))))
    (folder / "cluster.xml").write_text(PLATFORM.format(last=len(actions) - 1))
    (folder / "machine.yaml").write_text(MACHINE)
    (folder / "list.txt").write_text("".join(f"{rank}.txt\n" for rank in range(len(actions))))
    return folder / "list.txt"


def halo(ranks: int, iterations: int) -> list[list[str]]:
    """Six messages of 8 KiB on a periodic 3D grid, 1 ms ± 10% of work, and an allreduce of 8 bytes."""
    shape = ProcessGrid.balanced(ranks, 3).shape
    grid = np.arange(math.prod(shape)).reshape(shape)
    neighbours = np.stack([np.roll(grid, step, axis).ravel() for axis in range(3) for step in (1, -1)], axis=1)
    flops = np.random.default_rng(0).uniform(0.9e6, 1.1e6, (ranks, iterations))
    actions = []
    for peers, own_flops in zip(neighbours, flops, strict=True):
        exchange = [f"irecv {peer} {side ^ 1} 8192" for side, peer in enumerate(peers)]
        exchange += [f"isend {peer} {side} 8192" for side, peer in enumerate(peers)]
        actions.append(
            [line for own in own_flops for line in (*exchange, "waitall", f"compute {own:.0f}", "allreduce 8 0")]
        )
    return actions


def simulated_s(folder: Path, ranks: int, *settings: str) -> float:
    command = ["smpirun", "-np", str(ranks), "-hostfile", "hosts", "-platform", "cluster.xml", "-no-privatize"]
    command += ["-replay", "list.txt", *(f"--cfg={setting}" for setting in settings)]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr
    if not (found := re.search(r"Simulation time ([\d.]+)", output)):
        raise RuntimeError(f"SimGrid gave no time:\n{output[-2000:]}")
    return float(found[1])

"""The whole `rankcast replay` command beside SimGrid, on the same files. Needs smpirun on PATH."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from simgrid_peer import halo, simulated_s, write_trace


def rankcast_s(folder: Path) -> float:
    command = [sys.executable, "-m", "rankcast", "replay", "list.txt", "--machine", "machine.yaml", "--json"]
    return json.loads(subprocess.check_output(command, cwd=folder))["predicted_s"]


def timed(run: Callable[[], float], repeats: int) -> tuple[float, float, float]:
    """CPU seconds, elapsed seconds and the prediction, of the quickest repeat."""
    results = []
    for _ in range(repeats):
        before, predicted_s, after = os.times(), run(), os.times()
        cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
        results.append((cpu_s, after.elapsed - before.elapsed, predicted_s))
    return min(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["64x1000", "1024x20", "4096x5"], metavar="RANKSxITERATIONS")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    print(
        "| Halo | SimGrid, CPU s | rankcast, CPU s | Ratio | Ratio of elapsed | Predictions, ms |\n" + "|---" * 6 + "|"
    )
    for case in options.cases:
        ranks, iterations = map(int, case.split("x"))
        with tempfile.TemporaryDirectory() as name:
            folder = write_trace(Path(name), halo(ranks, iterations)).parent
            rankcast_s(folder)  # The first use compiles the engine.
            peer = timed(partial(simulated_s, folder, ranks), options.repeats)
            ours = timed(partial(rankcast_s, folder), options.repeats)
        print(
            f"| {ranks:,} × {iterations:,} | {peer[0]:.2f} | {ours[0]:.2f} | {peer[0] / ours[0]:.1f} "
            f"| {peer[1] / ours[1]:.1f} | {1e3 * peer[2]:.2f}, {1e3 * ours[2]:.2f} |"
        )


if __name__ == "__main__":
    main()

"""How far the shared ports lie from max-min fairness, for which SimGrid's plain flow model is the reference."""

import tempfile
from pathlib import Path

import numpy as np
from simgrid_peer import PLAIN_FLOW_MODEL, simulated_s, write_trace

import rankcast

RANKS, SEEDS = 27, 5
_GRID = np.arange(RANKS).reshape(3, 3, 3)
PATTERNS = {
    "halo": [pair for axis in range(3) for step in (1, -1) for pair in enumerate(np.roll(_GRID, step, axis).ravel())],
    "incast": [(sender, 0) for sender in range(1, RANKS)],
    "alltoall": [(sender, receiver) for sender in range(RANKS) for receiver in range(RANKS) if sender != receiver],
}


def gap(pairs: list[tuple[int, int]], sizes_bytes: np.ndarray) -> float:
    actions: list[list[str]] = [[] for _ in range(RANKS)]
    for (sender, receiver), size in zip(pairs, sizes_bytes, strict=True):
        actions[sender].append(f"isend {receiver} 0 {size}")
        actions[receiver].append(f"irecv {sender} 0 {size}")
    with tempfile.TemporaryDirectory() as name:
        trace = write_trace(Path(name), [[*own, "waitall"] for own in actions])
        ours = rankcast.predict(rankcast.load_trace(trace), rankcast.load_machine(trace.with_name("machine.yaml")))
        return ours.predicted.run_s / simulated_s(trace.parent, RANKS, *PLAIN_FLOW_MODEL) - 1


if __name__ == "__main__":
    print("| Pattern | All 10 MB | 1 to 20 MB, mean | worst |\n" + "|---" * 4 + "|")
    for pattern, pairs in PATTERNS.items():
        gaps = [gap(pairs, np.random.default_rng(seed).integers(10**6, 2 * 10**7, len(pairs))) for seed in range(SEEDS)]
        equal = gap(pairs, np.full(len(pairs), 10**7))
        print(f"| {pattern} | {equal:+.1%} | {np.mean(gaps):+.1%} | {max(gaps, key=abs):+.1%} |")

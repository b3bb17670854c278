"""How far the shared ports lie from max-min fairness, when all messages start at once."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from simgrid_peer import write_trace

import rankcast
from rankcast.trace.table import Kind

RANKS, SEEDS, BANDWIDTH = 27, 5, 1e10
_GRID = np.arange(RANKS).reshape(3, 3, 3)
PATTERNS = {
    "halo": [pair for axis in range(3) for step in (1, -1) for pair in enumerate(np.roll(_GRID, step, axis).ravel())],
    "incast": [(sender, 0) for sender in range(1, RANKS)],
    "alltoall": [(sender, receiver) for sender in range(RANKS) for receiver in range(RANKS) if sender != receiver],
}


def max_min_ends_s(pairs: np.ndarray, sizes_bytes: np.ndarray) -> np.ndarray:
    ports = pairs + np.array([0, RANKS])
    left_bytes, ends_s, now_s = sizes_bytes.astype(float), np.zeros(len(pairs)), 0.0
    while (active := left_bytes > 1e-3).any():
        # Water-filling: raise all open rates together, and close those on a port that fills up.
        rates, is_open, room = np.zeros(len(pairs)), active.copy(), np.full(2 * RANKS, BANDWIDTH)
        while is_open.any():
            users = np.bincount(ports[is_open].ravel(), minlength=2 * RANKS)
            rise = (room[users > 0] / users[users > 0]).min()
            rates[is_open] += rise
            room -= rise * users
            is_open &= (room[ports] > 1).all(axis=1)
        step_s = (left_bytes[active] / rates[active]).min()
        now_s += step_s
        left_bytes -= rates * step_s
        ends_s[active] = now_s
    return ends_s


def replayed_ends_s(pairs: np.ndarray, sizes_bytes: np.ndarray) -> np.ndarray:
    actions: list[list[str]] = [[] for _ in range(RANKS)]
    for (sender, receiver), size in zip(pairs, sizes_bytes, strict=True):
        actions[sender].append(f"isend {receiver} 0 {size}")
        actions[receiver].append(f"irecv {sender} 0 {size}")
    with tempfile.TemporaryDirectory() as name:
        path = write_trace(Path(name), [[*own, "waitall"] for own in actions])
        trace = rankcast.load_trace(path)
        machine = rankcast.load_machine(path.with_name("machine.yaml"), {"links.inter_node.latency": "0 us"})
    # With only one send waited for, the run ends when that message does.
    alone = (trace.rows_to_wait * (np.arange(len(trace)) == row) for row in np.flatnonzero(trace.kind == Kind.SEND))
    traces = (replace(trace, rows_to_wait=waits) for waits in alone)
    return np.array([rankcast.predict(own, machine).predicted.run_s for own in traces])


if __name__ == "__main__":
    print("| Pattern | Run time, worst | A message's time, mean | worst |\n" + "|---" * 4 + "|")
    for pattern, listed in PATTERNS.items():
        pairs, run_gaps, message_gaps = np.array(sorted(listed)), [], []
        for seed in range(SEEDS):
            sizes_bytes = np.random.default_rng(seed).integers(10**6, 2 * 10**7, len(pairs))
            ours_s, fair_s = replayed_ends_s(pairs, sizes_bytes), max_min_ends_s(pairs, sizes_bytes)
            run_gaps.append(ours_s.max() / fair_s.max() - 1)
            message_gaps += list(ours_s / fair_s - 1)
        gaps = (max(run_gaps, key=abs), np.mean(message_gaps), max(message_gaps, key=abs))
        print(f"| {pattern} | " + " | ".join(f"{gap:+.1%}" for gap in gaps) + " |")

"""Cut a trace down to a region or a range of iterations."""

import re
from dataclasses import replace

import numpy as np

from rankcast.errors import RankcastError
from rankcast.trace.table import Array, Trace


def select(trace: Trace, region: str | None = None, iterations: str | None = None) -> Trace:
    """The rows in `region` and in `iterations`. Time that a rank spent elsewhere between them is cut out.

    `iterations` is "A:B" for A up to but without B, where either may be left out, or a single "A".
    """
    if region is None and iterations is None:
        return trace
    chosen = np.ones(len(trace), bool)
    described = []
    if region is not None:
        chosen &= _in_region(trace, region)
        described.append(f"region {region}")
    if iterations is not None:
        first, stop = _parse_range(iterations)
        chosen &= (trace.iteration >= first) & (trace.iteration < stop)
        described.append(f"iterations {iterations}")
    if not chosen.any():
        last = trace.iteration.max()
        known = f"its last iteration is {last}" if last >= 0 else "it marks no iterations"
        raise RankcastError(f"{trace.source}: nothing lies in {' and '.join(described)}; {known}")

    return replace(_close_gaps(trace.keep(chosen)), source=f"{trace.source} ({', '.join(described)})")


def _close_gaps(trace: Trace) -> Trace:
    if trace.start_ns is None or trace.end_ns is None:
        return trace
    lost_ns = np.cumsum(np.concatenate([[0], trace.start_ns[1:] - trace.end_ns[:-1]]))
    lost_ns -= lost_ns[trace.first_row[:-1][trace.row_ranks()]]
    return replace(trace, start_ns=trace.start_ns - lost_ns, end_ns=trace.end_ns - lost_ns)


def _in_region(trace: Trace, region: str) -> Array:
    inside = np.array([f"/{region}/" in f"/{name}/" for name in trace.region_names])
    if not inside.any():
        known = ", ".join(trace.region_names[1:13]) or "none"
        raise RankcastError(f"{trace.source}: no region '{region}'. Its regions include: {known}")
    return inside[trace.region]


def _parse_range(text: str) -> tuple[int, float]:
    match = re.fullmatch(r"(\d+)|(\d*):(\d*)", text.strip())
    if not match:
        raise RankcastError(f"'{text}' is not a range of iterations such as 10:20, 10: or 10")
    if match[1]:
        return int(match[1]), int(match[1]) + 1
    return int(match[2] or 0), int(match[3]) if match[3] else np.inf

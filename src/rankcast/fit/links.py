"""One level's Link from its point-to-point benchmarks. docs/models.md gives the reasoning."""

from typing import Any

import numpy as np
import pandas as pd

from rankcast.errors import RankcastError
from rankcast.fit.piecewise import Line, Points
from rankcast.fit.samples import significant, typical_s
from rankcast.fit.sharing import fit_bucket, fit_sharing
from rankcast.machine.model import Level, Link, Overhead, SizeRange

_PROBES = ("paced", "early_send", "receiver_delay", "late_receive", "overlap", "overlap_wait")
# Small messages hardly differ in time, and a slope of zero would be an infinite bandwidth.
_LARGEST_FACTOR = 100


def fit_link(samples: pd.DataFrame, level: Level) -> Link:
    steady_s = typical_s(samples, "pingpong", ranks=2)
    if len(steady_s) < 2:
        raise RankcastError(f"the {level} link needs a ping-pong of one pair at two or more sizes")
    probes = (
        pd.DataFrame({name: typical_s(samples, name) for name in _PROBES}).reindex(steady_s.index).dropna()
    )
    eager_limit = _eager_limit(probes)

    bucket = fit_bucket(steady_s, probes.paced)
    one_way_s = bucket.unhindered_s if bucket else steady_s
    latency_s, lines = _fit_curve(one_way_s, eager_limit)
    bandwidth = significant(bucket.rate if bucket else _peak_bandwidth(one_way_s, lines), 4)
    keys: dict[str, Any] = {
        "latency": latency_s,
        "bandwidth": bandwidth,
        "ranges": tuple(_size_range(line, latency_s, bandwidth) for line in lines),
    }
    if eager_limit is not None:
        keys |= _fit_protocol(probes, steady_s[probes.index], one_way_s, eager_limit)
    link = Link(**keys)
    return Link(**keys, sharing=bucket.sharing(samples) if bucket else fit_sharing(samples, link, level))


def _eager_limit(probes: pd.DataFrame) -> int | None:
    """The size that best divides the sends that returned before their late receive from those that waited."""
    if probes.empty:
        return None
    waited = (probes.early_send > probes.receiver_delay / 2).to_numpy()
    mistakes = [waited[:count].sum() + (~waited[count:]).sum() for count in range(len(waited) + 1)]
    return int([0, *probes.index][int(np.argmin(mistakes))])


def _fit_curve(one_way_s: pd.Series, eager_limit: int | None) -> tuple[float, list[Line]]:
    """The latency is the first line's. No later line may start below it."""
    sizes_bytes, times_s = one_way_s.index.to_numpy(), one_way_s.to_numpy()
    known_break = None if eager_limit is None else eager_limit + 1
    least_slope = float(np.min(times_s / np.maximum(sizes_bytes, 1))) / _LARGEST_FACTOR
    latency_s = significant(Points(sizes_bytes, times_s, times_s, 0, least_slope).fit(known_break)[0].fixed_s)
    return latency_s, Points(sizes_bytes, times_s, times_s, latency_s, least_slope).fit(known_break)


def _peak_bandwidth(one_way_s: pd.Series, lines: list[Line]) -> float:
    """The slope of the line on which messages move fastest."""
    sizes_bytes = one_way_s.index.to_numpy()
    own = [next(line for line in reversed(lines) if line.start <= size) for size in sizes_bytes]
    fastest = np.argmax([size / line.at(size) for size, line in zip(sizes_bytes, own, strict=True)])
    return 1 / own[fastest].per_byte_s


def _size_range(line: Line, latency_s: float, bandwidth: float) -> SizeRange:
    return SizeRange(
        start=line.start,
        extra_latency=significant(round(line.fixed_s - latency_s, 9)),
        bandwidth_factor=significant(1 / (line.per_byte_s * bandwidth)),
    )


def _fit_protocol(
    probes: pd.DataFrame, steady_s: pd.Series, one_way_s: pd.Series, eager_limit: int
) -> dict[str, Any]:
    is_large = probes.index > eager_limit
    # If a late receive is quicker than a whole transfer, the data had gone ahead.
    went_ahead = is_large.any() and (probes.late_receive / steady_s)[is_large].median() < 0.75
    # A wait takes the message in and then, if it was large, awaits the other side's acknowledgement.
    acknowledgement_s = (
        max((probes.overlap_wait - probes.late_receive)[is_large].head(8).median(), 0)
        if is_large.any()
        else 0
    )
    receive_s = probes.overlap_wait - acknowledgement_s * is_large
    scales_s = one_way_s.reindex(probes.index).fillna(steady_s / 4)

    def overhead(times_s: pd.Series) -> tuple[Overhead, ...]:
        lines = Points(probes.index.to_numpy(), times_s.to_numpy(), scales_s.to_numpy()).fit(eager_limit + 1)
        return tuple(
            Overhead(
                start=line.start,
                fixed=significant(round(line.fixed_s, 9)),
                per_byte=significant(round(line.per_byte_s, 13)),
            )
            for line in lines
        )

    return {
        "eager_limit": eager_limit,
        "large_messages": "acknowledged" if went_ahead else "rendezvous",
        "acknowledgement": significant(acknowledgement_s),
        "send_overhead": overhead(probes.overlap - probes.overlap_wait),
        "receive_overhead": overhead(receive_s),
    }

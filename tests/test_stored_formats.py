"""Files that format 1 wrote must open, whole, in every later release. Never regenerate them."""

from pathlib import Path

import pytest

import rankcast

FOLDER = Path(__file__).with_name("format-1")


def test_trace():
    trace = rankcast.load_trace(FOLDER / "trace.parquet")
    assert (trace.ranks, len(trace), len(trace.communicators), len(trace.blocks)) == (3, 188, 4, 6)
    assert (trace.size_bytes.sum(), trace.duration_ns.sum(), trace.end_ns.max()) == (2222, 61060673, 23843319)
    assert "outer/nap" in trace.region_names


def test_machine():
    machine = rankcast.load_machine(FOLDER / "machine.yaml")
    link = machine.links["inter_node"]
    assert (link.eager_limit, link.sharing.burst, link.interference[0].start) == (128, 22630, 40960)
    assert link.one_way_s(10_000) == pytest.approx(11.1e-6 + 12e-6 + 10_000 / (119e6 * 13.3))


def test_measurements_of_a_real_rate_limit():
    samples = rankcast.load_measurements(FOLDER / "measurements.csv")
    link = rankcast.fit_machine(samples).links["inter_node"]
    assert len(samples) == 89
    # 1 Gbit/s, of which 1,448 bytes in each frame of 1,514 are data.
    assert link.bandwidth == pytest.approx(125e6 * 1448 / 1514, rel=0.01)
    assert (link.sharing.discipline, link.sharing.duplex) == ("fifo", "half")

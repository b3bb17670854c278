from dataclasses import replace

import numpy as np
import pytest
from programs import machine, ranks, trace_of

from rankcast import predict, skeleton
from rankcast.trace.clocks import align_clocks

DAY_NS = 86_400 * 10**9


def recording(trace, per_node, seed):
    """The true times, and the same by clocks that are up to a day apart."""
    true = predict(trace, machine(per_node), timeline=True).timeline
    node = np.arange(trace.ranks) // per_node
    true = replace(true, hosts=tuple(f"n{index}" for index in node))
    offsets_ns = np.random.default_rng(seed).integers(0, DAY_NS, node.max() + 1)[node][true.row_ranks()]
    return true, replace(true, start_ns=true.start_ns + offsets_ns, end_ns=true.end_ns + offsets_ns)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("app", ["jacobi2d", "cg", "wavefront"])
def test_planted_offsets_are_removed_to_within_a_latency(app, seed):
    true, skewed = recording(skeleton(app, 12, 3), 3, seed)
    assert np.abs(align_clocks(skewed).end_ns - true.end_ns).max() <= 10_000
    assert align_clocks(true) is true


def test_collectives_alone_are_enough():
    program = ranks(4)
    for step in range(4):
        program[step].work(us=500)
        for own in program:
            own.collective("MPI_Barrier")
    true, skewed = recording(trace_of(program), 1, 0)
    np.testing.assert_array_equal(align_clocks(skewed).end_ns, true.end_ns)


def test_nodes_that_talk_one_way_or_not_at_all_start_together():
    program = ranks(3)
    program[0].send(1, 8)
    program[1].recv(0)
    program[2].work(us=5)
    true, skewed = recording(trace_of(program), 1, 0)
    np.testing.assert_array_equal(align_clocks(skewed).end_ns, true.end_ns)

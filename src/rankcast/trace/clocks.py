"""Remove the offsets between the clocks of a recording's nodes.

Nothing is received before it was sent, and nobody leaves a barrier before the last has entered. Each such fact bounds
the offset between two nodes from one side, and the tightest bounds from both sides lie about a round trip apart.
"""

import heapq
from collections import defaultdict
from dataclasses import replace

import numpy as np

from rankcast.calls import collective_operation
from rankcast.errors import MatchError
from rankcast.trace.matching import match
from rankcast.trace.table import Array, Kind, Trace

_NEEDS_EVERY_BLOCK = ("allreduce", "allgather", "alltoall", "reduce_scatter")

Slack = dict[tuple[int, int], int]
"""For two nodes, the least time by their own clocks from a cause on the first to its effect on the second."""


def align_clocks(trace: Trace) -> Trace:
    """A trace in which nothing happens before its cause is left as it is. Drift is not corrected."""
    if trace.start_ns is None or trace.end_ns is None or len(set(trace.hosts)) < 2:
        return trace
    try:
        causes, effects = _causal_pairs(trace)
    except MatchError:
        causes = effects = np.empty(0, np.int64)  # The replay will name what is unmatched.
    hosts, node_of_rank = np.unique(trace.hosts, return_inverse=True)
    node = node_of_rank[trace.row_ranks()]
    slack = _least_slack(node[causes], node[effects], trace.end_ns[effects] - trace.start_ns[causes], len(hosts))

    first_ns, last_ns = np.full(len(hosts), trace.end_ns.max()), np.full(len(hosts), trace.start_ns.min())
    np.minimum.at(first_ns, node, trace.start_ns)
    np.maximum.at(last_ns, node, trace.end_ns)
    if min(slack.values(), default=0) >= 0 and first_ns.max() <= last_ns.min():
        return trace
    shifts_ns = _shifts_ns(slack, first_ns)[node]
    shifts_ns -= (trace.start_ns + shifts_ns).min()
    return replace(trace, start_ns=trace.start_ns + shifts_ns, end_ns=trace.end_ns + shifts_ns)


def _causal_pairs(trace: Trace) -> tuple[Array, Array]:
    """Rows that must start before other rows end."""
    matching = match(trace)
    receives = np.flatnonzero(trace.kind == Kind.RECEIVE)
    members = matching.instance_rows
    leaders = np.repeat(members[matching.first_instance_row[:-1]], np.diff(matching.first_instance_row))
    # A v-form or an empty block may spare a rank from hearing of another.
    names = trace.call_names
    is_barrier = np.array([name in ("MPI_Barrier", "MPI_Ibarrier") for name in names])
    is_full = np.array([collective_operation(name) in _NEEDS_EVERY_BLOCK and name[-1] not in "vw" for name in names])
    binds = is_barrier[trace.call[members]] | (is_full[trace.call[members]] & (trace.size_bytes[members] > 0))

    causes = np.concatenate([matching.partner[receives], members[binds], leaders[binds]])
    posts = np.concatenate([receives, leaders[binds], members[binds]])
    is_awaited = trace.rows_to_wait[posts] > 0
    return causes[is_awaited], (posts + trace.rows_to_wait[posts])[is_awaited]


def _least_slack(cause_nodes: Array, effect_nodes: Array, slacks_ns: Array, nodes: int) -> Slack:
    crosses = cause_nodes != effect_nodes
    pairs, pair_of = np.unique((cause_nodes * nodes + effect_nodes)[crosses], return_inverse=True)
    least_ns = np.full(len(pairs), np.iinfo(np.int64).max)
    np.minimum.at(least_ns, pair_of, slacks_ns[crosses])
    return {divmod(pair, nodes): slack_ns for pair, slack_ns in zip(pairs.tolist(), least_ns.tolist(), strict=True)}


def _shifts_ns(slack: Slack, first_ns: Array) -> Array:
    """Along the spanning tree of the tightest bounds. Nodes that never talk are taken to start together."""
    edges: dict[int, list[tuple[float, int, int]]] = defaultdict(list)
    for (one, other), there_ns in slack.items():
        if (back_ns := slack.get((other, one))) is not None:
            edges[one].append((there_ns + back_ns, other, (back_ns - there_ns) // 2))
        else:
            # With messages one way only, start the two together unless that would break the bound.
            shift_ns = max(int(first_ns[one] - first_ns[other]), -there_ns)
            edges[one].append((np.inf, other, shift_ns))
            edges[other].append((np.inf, one, -shift_ns))

    shifts_ns: dict[int, int] = {}
    for root, start_ns in enumerate(first_ns.tolist()):
        frontier = [(0.0, root, -start_ns)]
        while frontier:
            _, node, shift_ns = heapq.heappop(frontier)
            if node not in shifts_ns:
                shifts_ns[node] = shift_ns
                for width_ns, other, step_ns in edges[node]:
                    heapq.heappush(frontier, (width_ns, other, shift_ns + step_ns))
    return np.array([shifts_ns[node] for node in range(len(first_ns))])

"""What collectives cost: Dimemas's logarithmic model, times the machine's factors.

An operation is a fan-in and a fan-out. Each takes ceil(log2 n) steps among the n nodes, and as many among the
ranks of the fullest node. Girona, Labarta and Badia, EuroPVM/MPI 2000.
"""

import math

import numpy as np

from rankcast.calls import OPERATIONS, Operation, collective_operation
from rankcast.machine.model import Level, Machine, values_at
from rankcast.machine.placement import Placement
from rankcast.trace.matching import Matching
from rankcast.trace.table import Array, Trace

Steps = dict[Level, int]

# What a step of the fan-in and of the fan-out carries: nothing, one rank's block, or the blocks of all.
_CARRIED: dict[Operation, tuple[str, str]] = {
    "barrier": ("none", "none"),
    "bcast": ("none", "one"),
    "reduce": ("one", "none"),
    "allreduce": ("one", "one"),
    "scan": ("one", "one"),
    "gather": ("one", "all"),
    "scatter": ("all", "one"),
    "allgather": ("one", "all"),
    "alltoall": ("all", "all"),
    "reduce_scatter": ("all", "one"),
}


def steps_among(placement: Placement, members: Array) -> Steps:
    nodes, ranks_on_node = np.unique(placement.node[members], return_counts=True)
    spans_sockets = len(np.unique(placement.socket[members])) > len(nodes)
    return {
        "inter_node": math.ceil(math.log2(len(nodes))),
        "inter_socket" if spans_sockets else "intra_socket": math.ceil(math.log2(ranks_on_node.max())),
    }


def collective_s(machine: Machine, operation: Operation, steps: Steps, one_bytes: Array, all_bytes: Array) -> Array:
    carried = {"none": np.zeros_like(one_bytes), "one": one_bytes, "all": all_bytes}
    total_s = np.zeros(len(one_bytes))
    for level, count in steps.items():
        if count and (link_level := machine.level_for(level)):
            link = machine.links[link_level]
            total_s += count * sum(link.sustained_s(carried[phase]) for phase in _CARRIED[operation])
    return total_s * values_at(machine.collectives.get(operation, ()), "factor", one_bytes, 1.0)


def instance_costs_s(trace: Trace, matching: Matching, machine: Machine, placement: Placement) -> Array:
    starts = matching.first_instance_row[:-1]
    costs_s = np.zeros(len(starts))
    if not len(starts):
        return costs_s
    first_rows = matching.instance_rows[starts]
    block_bytes = trace.size_bytes[matching.instance_rows].astype(float)
    one_bytes, all_bytes = np.maximum.reduceat(block_bytes, starts), np.add.reduceat(block_bytes, starts)

    # Communicators of one shape cost the same, so there are few groups however many communicators there are.
    communicators, communicator_index = np.unique(trace.communicator[first_rows], return_inverse=True)
    shapes: dict[tuple[tuple[Level, int], ...], int] = {}
    shape_of = [
        shapes.setdefault(tuple(steps_among(placement, trace.members(communicator)).items()), len(shapes))
        for communicator in communicators
    ]
    operation_of = np.array([OPERATIONS.index(collective_operation(name)) for name in trace.call_names])
    groups = np.array(shape_of)[communicator_index] * len(OPERATIONS) + operation_of[trace.call[first_rows]]
    for group in np.unique(groups):
        shape, operation = divmod(group, len(OPERATIONS))
        chosen = groups == group
        steps = dict(list(shapes)[shape])
        costs_s[chosen] = collective_s(machine, OPERATIONS[operation], steps, one_bytes[chosen], all_bytes[chosen])
    return costs_s

"""What collectives cost in Dimemas's model: Girona, Labarta and Badia, EuroPVM/MPI 2000.

An operation is a fan-in and a fan-out. Each takes some steps among the nodes, and some within the fullest node.
"""

import math
from typing import NamedTuple

import numpy as np

from rankcast.calls import OPERATIONS, Operation, collective_operation
from rankcast.machine.model import CollectiveRule, Level, Machine, StepModel, StepSize
from rankcast.machine.placement import Placement
from rankcast.trace.matching import Matching
from rankcast.trace.table import Array, Trace

# What the root sends and receives: nothing, one rank's block, or the blocks of all.
_SENT_AND_RECEIVED: dict[Operation, tuple[str, str]] = {
    "barrier": ("none", "none"),
    "bcast": ("one", "none"),
    "reduce": ("one", "none"),
    "allreduce": ("one", "one"),
    "scan": ("one", "one"),
    "gather": ("one", "all"),
    "scatter": ("all", "one"),
    "allgather": ("one", "all"),
    "alltoall": ("all", "all"),
    "reduce_scatter": ("all", "one"),
}


class Spread(NamedTuple):
    """How a communicator lies on the machine."""

    nodes: int
    most_on_a_node: int
    level_in_node: Level


def spread_of(placement: Placement, members: Array) -> Spread:
    nodes, ranks_on_node = np.unique(placement.node[members], return_counts=True)
    spans_sockets = len(np.unique(placement.socket[members])) > len(nodes)
    return Spread(len(nodes), int(ranks_on_node.max()), "inter_socket" if spans_sockets else "intra_socket")


def collective_s(machine: Machine, operation: Operation, spread: Spread, one_bytes: Array, all_bytes: Array) -> Array:
    blocks = {"none": np.zeros_like(one_bytes), "one": one_bytes, "all": all_bytes}
    step_bytes = _step_sizes(one_bytes, *(blocks[which] for which in _SENT_AND_RECEIVED[operation]))
    total_s = np.zeros(len(one_bytes))
    rules = (CollectiveRule(), *machine.collectives.get(operation, ()))
    rule_of = np.searchsorted([rule.start for rule in rules], one_bytes, side="right") - 1
    for index in np.unique(rule_of):
        own = rule_of == index
        total_s[own] = _rule_s(
            machine, rules[index], spread, {size: values[own] for size, values in step_bytes.items()}
        )
    return total_s


def _rule_s(machine: Machine, rule: CollectiveRule, spread: Spread, step_bytes: dict[StepSize, Array]) -> Array:
    total_s = np.zeros(len(step_bytes["block"]))
    for model, size in ((rule.fan_in, rule.fan_in_size), (rule.fan_out, rule.fan_out_size)):
        # In a pairwise exchange a rank meets each rank of another node, not just one.
        partners_a_node = spread.most_on_a_node if model == "pairwise" else 1
        steps: dict[Level, int] = {
            "inter_node": partners_a_node * _count_steps(model, spread.nodes, rule.buses) if spread.nodes > 1 else 0,
            spread.level_in_node: _count_steps(model, spread.most_on_a_node, None),
        }
        for level, count in steps.items():
            if count and (link_level := machine.level_for(level)):
                total_s += count * machine.links[link_level].sustained_s(step_bytes[size])
    return rule.factor * total_s


def _count_steps(model: StepModel, members: int, buses: int | None) -> int:
    if model != "logarithmic":
        return {"none": 0, "constant": 1, "linear": members - 1, "pairwise": members - 1}[model]
    # The messages of each level of a binomial tree.
    messages = (math.ceil((members - 2**level) / 2 ** (level + 1)) for level in range((members - 1).bit_length()))
    return sum(math.ceil(count / (buses or count)) for count in messages)


def _step_sizes(block_bytes: Array, sent_bytes: Array, received_bytes: Array) -> dict[StepSize, Array]:
    return {
        "block": block_bytes,
        "sent": sent_bytes,
        "received": received_bytes,
        "min": np.minimum(sent_bytes, received_bytes),
        "max": np.maximum(sent_bytes, received_bytes),
        "mean": (sent_bytes + received_bytes) // 2,
        "2max": 2 * np.maximum(sent_bytes, received_bytes),
        "sum": sent_bytes + received_bytes,
    }


def instance_costs_s(trace: Trace, matching: Matching, machine: Machine, placement: Placement) -> Array:
    starts = matching.first_instance_row[:-1]
    costs_s = np.zeros(len(starts))
    if not len(starts):
        return costs_s
    first_rows = matching.instance_rows[starts]
    block_bytes = trace.size_bytes[matching.instance_rows].astype(float)
    one_bytes, all_bytes = np.maximum.reduceat(block_bytes, starts), np.add.reduceat(block_bytes, starts)

    # Communicators with the same spread cost the same, so there are few groups however many communicators there are.
    communicators, communicator_index = np.unique(trace.communicator[first_rows], return_inverse=True)
    spreads: dict[Spread, int] = {}
    spread_index = [spreads.setdefault(spread_of(placement, trace.members(own)), len(spreads)) for own in communicators]
    operation_of = np.array([OPERATIONS.index(collective_operation(name)) for name in trace.call_names])
    groups = np.array(spread_index)[communicator_index] * len(OPERATIONS) + operation_of[trace.call[first_rows]]
    for group in np.unique(groups):
        spread, operation = list(spreads)[group // len(OPERATIONS)], OPERATIONS[group % len(OPERATIONS)]
        chosen = groups == group
        costs_s[chosen] = collective_s(machine, operation, spread, one_bytes[chosen], all_bytes[chosen])
    return costs_s

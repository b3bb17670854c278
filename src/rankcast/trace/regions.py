"""From the entries to and exits from nested regions, to paths such as "solve/matvec"."""

from collections.abc import Callable

import numpy as np

from rankcast.jit import kernel
from rankcast.trace.table import Array, Names

INNERMOST = -1
"""The label of an exit that doesn't say which region it leaves."""


def regions_after(
    is_entry: Array, label: Array, name_of: Callable[[int], str], regions: Names, rank: Array | int = 0
) -> Array:
    """The code of the path that is open after each edge. An exit from a region that isn't open is ignored."""
    node, parents, labels = _nest(is_entry, label.astype(np.int64), np.full(len(label), rank, np.int64))
    paths = [""]
    for parent, own in zip(parents[1:], labels[1:], strict=True):
        paths.append(f"{paths[parent]}/{name_of(own)}" if parent else name_of(own))
    return np.array([regions[path] for path in paths], np.int32)[node]


def in_force_before(is_change: Array, values_after: Array, initial: int = 0) -> Array:
    """For each entry of a sequence, the value that the last change before it left."""
    return np.concatenate([[initial], values_after])[np.cumsum(is_change) - is_change]


@kernel
def _nest(is_entry: Array, label: Array, rank: Array) -> tuple[Array, list[int], list[int]]:
    """The node of the tree of regions that is open after each edge, and each node's parent and label."""
    node = np.zeros(len(label), np.int32)
    parents, labels, children = [0], [0], {(-1, 0): 0}
    current = 0
    for edge in range(len(label)):
        if edge and rank[edge] != rank[edge - 1]:
            current = 0
        if is_entry[edge]:
            key = (current, label[edge])
            if key not in children:
                children[key] = len(parents)
                parents.append(current)
                labels.append(label[edge])
            current = children[key]
        elif label[edge] == INNERMOST or label[edge] == labels[current]:
            current = parents[current]
        node[edge] = current
    return node, parents, labels

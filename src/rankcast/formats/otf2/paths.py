"""The tree of the program's own regions, which all ranks share."""

import numpy as np

from rankcast.jit import inlined
from rankcast.trace.table import Array

_MAX_PATHS = 2**16
_SLOTS = 2 * _MAX_PATHS
_MAX_DEPTH = 64
_PARENT, _REGION, _DEPTH, _OCCUPANT = range(4)


def new_tree() -> Array:
    """Columns for each path, and beside them a hash table of the paths. The root's parent is the last path made."""
    return np.zeros((4, _SLOTS), np.int32)


@inlined
def path_below(tree: Array, parent: int, region: int) -> int:
    """Direct recursion, and what the tree has no room for, stay on the parent's path."""
    if (parent and tree[_REGION, parent] == region) or tree[_DEPTH, parent] == _MAX_DEPTH:
        return parent
    slot = (parent * 40_503 + region * 7) % _SLOTS
    while tree[_OCCUPANT, slot]:
        path = tree[_OCCUPANT, slot]
        if tree[_PARENT, path] == parent and tree[_REGION, path] == region:
            return path
        slot = (slot + 1) % _SLOTS
    new = tree[_PARENT, 0] + 1
    if new == _MAX_PATHS:
        return parent
    tree[_PARENT, 0] = tree[_OCCUPANT, slot] = new
    tree[_PARENT, new], tree[_REGION, new], tree[_DEPTH, new] = parent, region, tree[_DEPTH, parent] + 1
    return new


def path_names(tree: Array, region_names: list[str]) -> list[str]:
    names = [""]
    for parent, region in tree[:2, 1 : tree[_PARENT, 0] + 1].T.tolist():
        names.append(f"{names[parent]}/{region_names[region]}" if parent else region_names[region])
    return names

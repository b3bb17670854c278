"""The functions of a program that was compiled to report them to DUMPI."""

import numpy as np

from rankcast.formats.dumpi.layouts import NAMES, labelled
from rankcast.formats.dumpi.rank_file import RankFile
from rankcast.jit import kernel
from rankcast.trace.table import Array, Names

EDGES = labelled("Function_enter Function_exit")
_ENTER = NAMES.index("Function_enter")


def regions_before(file: RankFile, thread: int, regions: Names) -> Array:
    """For each record, the region in which `thread` was just before it."""
    is_edge = EDGES[file.heads["label"]] & (file.heads["thread"] == thread)
    if not is_edge.any():
        return np.zeros(len(is_edge), np.int32)
    node_after, parents, addresses = _nest(file.heads["label"][is_edge] == _ENTER, file.arguments["address"][is_edge])
    paths = [""]
    for parent, address in zip(parents[1:], addresses[1:], strict=True):
        name = file.function_names.get(address) or hex(address)
        paths.append(f"{paths[parent]}/{name}" if parent else name)
    codes = np.array([regions[path] for path in paths], np.int32)
    return codes[np.concatenate([[0], node_after])[np.cumsum(is_edge) - is_edge]]


@kernel
def _nest(is_entry: Array, address: Array) -> tuple[Array, list[int], list[int]]:
    """The node of the call tree that is open after each edge, and each node's parent and function."""
    node = np.zeros(len(address), np.int32)
    parents, addresses, children = [0], [0], {(-1, 0): 0}
    current = 0
    for edge in range(len(address)):
        if is_entry[edge]:
            key = (current, address[edge])
            if key not in children:
                children[key] = len(parents)
                parents.append(current)
                addresses.append(address[edge])
            current = children[key]
        elif addresses[current] == address[edge]:
            current = parents[current]
        node[edge] = current
    return node, parents, addresses

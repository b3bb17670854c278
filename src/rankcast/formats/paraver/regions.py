"""Regions: the user functions that Extrae instrumented, or else the call sites."""

import re

import numpy as np

from rankcast.formats.paraver.calls import Calls
from rankcast.formats.paraver.codes import Event
from rankcast.formats.paraver.labels import Labels
from rankcast.jit import kernel
from rankcast.trace.table import Array, Names

_NO_SYMBOL = ("Unresolved", "_NOT_Found", "End")


def function_regions(edges: Array, labels: Labels, names: Names) -> Array:
    """The region that is open after each entry to or exit from a user function."""
    node, parents, functions = _nest(edges["rank"].copy(), edges["value"].copy())
    paths = [""]
    for parent, function in zip(parents[1:], functions[1:], strict=True):
        name = labels[Event.USER_FUNCTION].get(function, f"function {function}")
        paths.append(f"{paths[parent]}/{name}" if parent else name)
    return np.array([names[path] for path in paths])[node]


def site_regions(calls: Calls, chosen: Array, labels: Labels, names: Names) -> Array:
    """The regions that the chosen calls end, named as rankcast's tracer names them."""
    parts = [calls.detail(Event.CALLER)[chosen], calls.detail(Event.CALLER_LINE)[chosen], calls.table["name"][chosen]]
    site = example = np.zeros(len(parts[0]), np.int64)
    for part in parts:
        combined = site * len(part) + np.unique(part, return_inverse=True)[1]
        _, example, site = np.unique(combined, return_index=True, return_inverse=True)
    regions = [
        names[_site_name(labels, function, line) or f"up to {calls.names[call]}"]
        for function, line, call in zip(*(part[example].tolist() for part in parts), strict=True)
    ]
    return np.array(regions, np.int64)[site]


def _site_name(labels: Labels, function: int, line: int) -> str:
    name = labels[Event.CALLER].get(function, "")
    if not name or name in _NO_SYMBOL:
        return ""
    match = re.match(r"([1-9]\d*) \(([^,)]+)", labels[Event.CALLER_LINE].get(line, ""))
    return f"{name} ({match[2]}:{match[1]})" if match else name


@kernel
def _nest(rank: Array, function: Array) -> tuple[Array, list[int], list[int]]:
    """The node of the call tree that is open after each edge, and each node's parent and function. 0 is an exit."""
    node = np.zeros(len(rank), np.int64)
    parents, functions, children = [0], [0], {(0, 0): 0}
    for index in range(len(rank)):
        current = node[index - 1] if index and rank[index] == rank[index - 1] else 0
        key = (current, function[index])
        if function[index] == 0:
            node[index] = parents[current]
            continue
        if key not in children:
            children[key] = len(parents)
            parents.append(current)
            functions.append(function[index])
        node[index] = children[key]
    return node, parents, functions

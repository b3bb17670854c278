"""Regions: the user functions that Extrae instrumented, or else the call sites."""

import re

import numpy as np

from rankcast.formats.paraver.calls import Calls
from rankcast.formats.paraver.codes import Event
from rankcast.formats.paraver.labels import Labels
from rankcast.trace.regions import INNERMOST, regions_after
from rankcast.trace.table import Array, Names

_NO_SYMBOL = ("Unresolved", "_NOT_Found", "End")


def function_regions(edges: Array, labels: Labels, names: Names) -> Array:
    """The region that is open after each entry to or exit from a user function."""
    is_entry, known = edges["value"] != 0, labels[Event.USER_FUNCTION]
    label = np.where(is_entry, edges["value"], INNERMOST)
    return regions_after(is_entry, label, lambda own: known.get(own, f"function {own}"), names, edges["rank"])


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

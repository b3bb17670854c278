"""The functions of a program that was compiled to report them to DUMPI."""

import numpy as np

from rankcast.formats.dumpi.layouts import NAMES, labelled
from rankcast.formats.dumpi.rank_file import RankFile
from rankcast.trace.regions import in_force_before, regions_after
from rankcast.trace.table import Array, Names

EDGES = labelled("Function_enter Function_exit")
_ENTER = NAMES.index("Function_enter")


def regions_before(file: RankFile, thread: int, regions: Names) -> Array:
    """For each record, the region in which `thread` was just before it."""
    is_edge = EDGES[file.heads["label"]] & (file.heads["thread"] == thread)
    if not is_edge.any():
        return np.zeros(len(is_edge), np.int32)
    is_entry, address = file.heads["label"][is_edge] == _ENTER, file.arguments["address"][is_edge]
    after = regions_after(is_entry, address, lambda own: file.function_names.get(own) or hex(own), regions)
    return in_force_before(is_edge, after).astype(np.int32)

"""The sizes of a rank's datatypes.

The file's table has one size for each handle, which is wrong for a handle that was freed and made again. So derived
types are measured from the calls that made them.
"""

import math

import numpy as np

from rankcast.formats.dumpi.handles import UNKNOWN, Handles
from rankcast.formats.dumpi.layouts import NAMES, having
from rankcast.formats.dumpi.rank_file import RankFile
from rankcast.trace.table import Array

_CONSTRUCTORS = having("made") & (having("type") | having("types"))
_NULL_TYPES = 2
_LARGEST_BYTES = 2**48


def type_sizes_bytes(file: RankFile) -> Handles:
    listed = dict(enumerate(file.type_sizes_bytes[_NULL_TYPES:].tolist(), _NULL_TYPES))
    definitions = [(-1, handle, size_bytes) for handle, size_bytes in listed.items()]
    current = dict(listed)
    records = file.calls(_CONSTRUCTORS)
    times_made = np.bincount(file.arguments["made"][records])
    for record in records.tolist():
        name, call = NAMES[file.heads["label"][record]], file.arguments[record]
        made = int(call["made"])
        if name == "Type_create_darray":
            current[made] = listed.get(made, UNKNOWN) if times_made[made] == 1 else UNKNOWN
        else:
            current[made] = _derived_bytes(file, name, call, current)
        definitions.append((record, made, current[made]))
    return Handles.from_rows(definitions)


def _derived_bytes(file: RankFile, name: str, call: np.void, sizes_bytes: dict[int, int]) -> int:
    if call["types"]:
        parts = list(zip(file.list_at(call["counts"]), file.list_at(call["types"], 2), strict=False))
    elif call["counts"]:
        counts = file.list_at(call["counts"])
        parts = [(math.prod(counts) if name == "Type_create_subarray" else sum(counts), int(call["type"]))]
    else:
        parts = [(int(call["count"]) * int(call["in_count"]), int(call["type"]))]
    if any(count and sizes_bytes.get(handle, UNKNOWN) < 0 for count, handle in parts):
        return UNKNOWN
    total_bytes = sum(count * sizes_bytes[handle] for count, handle in parts if count)
    return total_bytes if 0 <= total_bytes <= _LARGEST_BYTES else UNKNOWN


def buffer_bytes(sizes_bytes: Handles, records: Array, counts: Array, types: Array) -> Array:
    """UNKNOWN where the type has no size, or the count is one that MPI would have refused."""
    each_bytes = sizes_bytes.look_up(records, types)
    is_valid = (counts == 0) | ((counts > 0) & (each_bytes >= 0) & (counts * each_bytes.astype(float) < _LARGEST_BYTES))
    return np.where(is_valid, counts * each_bytes, UNKNOWN)

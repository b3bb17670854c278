"""Who is in each communicator. DUMPI records only the calls that made them, so those are run again.

Every constructor is a split: each member of the parent brings a colour and a key.
"""

from collections import defaultdict, deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankcast.formats.dumpi.handles import UNKNOWN, Handles
from rankcast.formats.dumpi.layouts import NAMES, labelled
from rankcast.formats.dumpi.rank_file import RankFile
from rankcast.trace.table import Array

CONSTRUCTORS = labelled("Comm_dup Comm_create Comm_split Cart_create Cart_sub Graph_create")
_GROUP_CALLS = labelled(
    "Comm_group Group_union Group_intersection Group_difference Group_incl Group_excl Group_range_incl "
    "Group_range_excl Group_free"
)
_DEFINING = CONSTRUCTORS | _GROUP_CALLS | labelled("Comm_free Comm_disconnect")
_NULL_HANDLE, WORLD_HANDLE, _SELF_HANDLE, _EMPTY_GROUP_HANDLE = 1, 2, 3, 2


class Definition(NamedTuple):
    """A call that makes or frees a group or a communicator."""

    record: int
    label: int
    arguments: np.void
    numbers: list[int]
    """Its ranks, dimensions or choice of dimensions."""


@dataclass(frozen=True)
class Communicators:
    members: list[Array]
    """By number, with the world first."""
    numbers: list[Handles]
    """For each rank, the number that each of its handles stands for."""


class _Split(NamedTuple):
    parent: int
    colour: tuple[int, ...] | None
    """None for a rank that gets no communicator."""
    key: int


def definitions_in(file: RankFile, ranks: int) -> list[Definition]:
    records = file.calls(_DEFINING)
    return [
        Definition(record, label, call, _numbers(file, call, ranks))
        for record, label, call in zip(
            records.tolist(), file.heads["label"][records], file.arguments[records], strict=True
        )
    ]


def _numbers(file: RankFile, call: np.void, ranks: int) -> list[int]:
    if not call["ranges"]:
        return file.list_at(call["indices"] or call["counts"])
    numbers: list[int] = []
    for index in range(file.lengths(np.array([call["ranges"]]))[0]):
        triple = file.list_at(call["ranges"] + 4 + 16 * index)
        if len(triple) != 3 or not triple[2] or max(abs(triple[0]), abs(triple[1])) > 2 * ranks:
            raise file.corrupt(f"{triple} is not a range of ranks")
        first, last, stride = triple
        numbers.extend(range(first, last + (1 if stride > 0 else -1), stride))
    return numbers


def resolve_communicators(definitions: Sequence[list[Definition]]) -> Communicators:
    ranks = len(definitions)
    members = [np.arange(ranks), *np.arange(ranks)[:, None]]
    rows = [[(-1, WORLD_HANDLE, 0), (-1, _SELF_HANDLE, 1 + rank)] for rank in range(ranks)]
    programs = [_run(rank, definitions[rank], members, rows[rank]) for rank in range(ranks)]
    ready: deque[tuple[int, int | None]] = deque((rank, None) for rank in range(ranks))
    arrived: dict[int, dict[int, _Split]] = defaultdict(dict)
    while ready or arrived:
        if not ready:
            # Some member's call is not in the trace.
            ready.extend((rank, UNKNOWN) for rank in arrived.pop(next(iter(arrived))))
        rank, made = ready.popleft()
        try:
            split = programs[rank].send(made)  # type: ignore[arg-type]
        except StopIteration:
            continue
        arrived[split.parent][rank] = split
        if len(arrived[split.parent]) == len(members[split.parent]):
            ready.extend(_divide(members[split.parent], arrived.pop(split.parent), members).items())
    return Communicators(members, [Handles.from_rows(own) for own in rows])


def _divide(parent: Array, splits: dict[int, _Split], members: list[Array]) -> dict[int, int]:
    """Add the new communicators to `members`, and say which one each rank gets."""
    by_colour = defaultdict(list)
    for rank in sorted(parent.tolist(), key=lambda rank: splits[rank].key):
        by_colour[splits[rank].colour].append(rank)
    made = dict.fromkeys(by_colour.pop(None, []), UNKNOWN)
    for ranks in by_colour.values():
        made |= dict.fromkeys(ranks, len(members))
        members.append(np.array(ranks))
    return made


def _run(
    rank: int, definitions: list[Definition], members: list[Array], rows: list[tuple[int, int, int]]
) -> Generator[_Split, int, None]:
    """One rank's calls, which stop at each constructor until the others have come. Adds its handles to `rows`."""
    numbers = {handle: number for _, handle, number in rows}
    groups: dict[int, Array | None] = {_EMPTY_GROUP_HANDLE: np.empty(0, int)}
    grids: dict[int, list[int]] = {}
    for definition in definitions:
        name, call = NAMES[definition.label], definition.arguments
        parent, handle = numbers.get(call["comm"], UNKNOWN), int(call["made"])
        if _GROUP_CALLS[definition.label]:
            if handle != _EMPTY_GROUP_HANDLE:
                of_parent = members[parent] if parent != UNKNOWN else None
                groups[handle] = of_parent if name == "Comm_group" else _group(definition, groups)
            continue
        made = UNKNOWN
        if parent != UNKNOWN:
            grid = grids.get(parent, [])
            colour, key = _colour_and_key(definition, rank, members[parent], groups.get(call["group"]), grid)
            made = yield _Split(parent, None if handle == _NULL_HANDLE else colour, key)
            if name == "Cart_sub":
                grids[made] = [size for size, stays in zip(grid, definition.numbers, strict=False) if stays]
            elif name in ("Cart_create", "Comm_dup"):
                grids[made] = definition.numbers or grid
        numbers[handle] = made
        rows.append((definition.record, handle, made))


def _colour_and_key(
    definition: Definition, rank: int, parent: Array, group: Array | None, grid: list[int]
) -> tuple[tuple[int, ...] | None, int]:
    name = NAMES[definition.label]
    if name == "Comm_split":
        return (int(definition.arguments["tag"]),), int(definition.arguments["index"])
    if name == "Comm_create":
        if group is None or rank not in group:
            return None, 0
        return (int(group[0]),), int(np.argmax(group == rank))
    if name == "Cart_sub":
        if len(grid) != len(definition.numbers) or min(grid, default=0) < 1 or np.prod(grid) != len(parent):
            return None, 0
        coordinates = np.unravel_index(np.argmax(parent == rank), grid)
        return tuple(int(at) for at, stays in zip(coordinates, definition.numbers, strict=True) if not stays), 0
    return (), 0


def _group(definition: Definition, groups: dict[int, Array | None]) -> Array | None:
    """The members of the group that a call makes from others, if those are known."""
    name, call = NAMES[definition.label], definition.arguments
    group, other = groups.get(call["group"]), groups.get(call["other_group"])
    if group is None or not all(0 <= index < len(group) for index in definition.numbers):
        return None
    if name.endswith("incl"):
        return group[definition.numbers]
    if name.endswith("excl"):
        return np.delete(group, definition.numbers)
    if other is None:
        return None
    if name == "Group_union":
        return np.concatenate([group, other[~np.isin(other, group)]])
    return group[np.isin(group, other, invert=name == "Group_difference")]

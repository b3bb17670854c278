"""The exchange of ghost cells around a block."""

import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rankcast import compiled_mpi as mpi
from rankcast.apps.base import DOUBLE_BYTES
from rankcast.apps.grid import ProcessGrid, Shape
from rankcast.apps.sketch import Sketch
from rankcast.jit import inlined
from rankcast.trace.table import Array

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

# By the face's step along an axis: -1, 0 and 1.
_EDGE = (slice(1, 2), slice(1, -1), slice(-2, -1))
_GHOST = (slice(0, 1), slice(1, -1), slice(-1, None))


@dataclass(frozen=True)
class Face:
    offset: Shape
    peer: Array
    cells: int
    send_tag: int
    receive_tag: int


def faces(rank: int | Array, ranks: int, block: Shape, diagonals: bool) -> list[Face]:
    grid = ProcessGrid.balanced(ranks, len(block))
    around = itertools.product((-1, 0, 1), repeat=len(block))
    offsets = [offset for offset in around if any(offset) and (diagonals or np.count_nonzero(offset) == 1)]
    return [
        Face(
            offset,
            grid.neighbour(rank, offset),
            math.prod(1 if step else cells for step, cells in zip(offset, block, strict=True)),
            send_tag=tag,
            receive_tag=len(offsets) - 1 - tag,
        )
        for tag, offset in enumerate(offsets)
    ]


def sketch_start(sketch: Sketch, block: Shape, diagonals: bool) -> None:
    all_faces = faces(sketch.ranks, len(sketch.ranks), block, diagonals)
    for face in all_faces:
        sketch.irecv(face.peer, DOUBLE_BYTES * face.cells, face.receive_tag)
    for face in all_faces:
        sketch.isend(face.peer, DOUBLE_BYTES * face.cells, face.send_tag)


class Halo(NamedTuple):
    """Face f has the cells from bounds[f] up to bounds[f + 1], as indices into the flattened, padded block."""

    handles: mpi.Handles
    peers: Array
    send_tags: Array
    receive_tags: Array
    bounds: Array
    edge_cells: Array
    ghost_cells: Array
    outgoing: Array
    incoming: Array
    requests: Array
    statuses: Array


def plan(comm: "Intracomm", block: Shape, diagonals: bool) -> Halo:
    own = [face for face in faces(comm.rank, comm.size, block, diagonals) if face.peer >= 0]
    indices = np.arange(math.prod(cells + 2 for cells in block), dtype=np.uint32).reshape(np.add(block, 2))

    def cells(slices: tuple[slice, ...]) -> Array:
        by_face = [indices[tuple(slices[step + 1] for step in face.offset)].ravel() for face in own]
        return np.concatenate([np.empty(0, np.uint32), *by_face])

    bounds = np.cumsum([0, *(face.cells for face in own)])
    return Halo(
        handles=mpi.connect(comm),
        peers=np.array([face.peer for face in own], int),
        send_tags=np.array([face.send_tag for face in own], int),
        receive_tags=np.array([face.receive_tag for face in own], int),
        bounds=bounds,
        edge_cells=cells(_EDGE),
        ghost_cells=cells(_GHOST),
        outgoing=np.empty(bounds[-1]),
        incoming=np.empty(bounds[-1]),
        requests=np.empty(2 * len(own) * mpi.REQUEST_WORDS),
        statuses=np.empty(2 * len(own) * mpi.STATUS_WORDS),
    )


@inlined
def start(halo: Halo, padded: Array) -> None:
    handles, request = halo.handles, mpi.address(halo.requests)
    for face, peer in enumerate(halo.peers):
        buffer = halo.incoming[halo.bounds[face] : halo.bounds[face + 1]]
        mpi.irecv(
            mpi.address(buffer), len(buffer), handles.double, peer, halo.receive_tags[face], handles.comm, request
        )
        request += handles.request_bytes
    for index, cell in enumerate(halo.edge_cells):
        halo.outgoing[index] = padded.flat[cell]
    for face, peer in enumerate(halo.peers):
        buffer = halo.outgoing[halo.bounds[face] : halo.bounds[face + 1]]
        mpi.isend(mpi.address(buffer), len(buffer), handles.double, peer, halo.send_tags[face], handles.comm, request)
        request += handles.request_bytes


@inlined
def finish(halo: Halo, padded: Array) -> None:
    mpi.waitall(2 * len(halo.peers), mpi.address(halo.requests), mpi.address(halo.statuses))
    for index, cell in enumerate(halo.ghost_cells):
        padded.flat[cell] = halo.incoming[index]

"""The exchange of ghost cells around a block."""

import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rankcast.apps.base import DOUBLE_BYTES
from rankcast.apps.grid import ProcessGrid, Shape
from rankcast.apps.sketch import Sketch
from rankcast.trace.table import Array

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm, Request


@dataclass(frozen=True)
class Face:
    offset: Shape
    peer: Array
    shape: Shape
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
            tuple(1 if step else cells for step, cells in zip(offset, block, strict=True)),
            send_tag=tag,
            receive_tag=len(offsets) - 1 - tag,
        )
        for tag, offset in enumerate(offsets)
    ]


def sketch_start(sketch: Sketch, block: Shape, diagonals: bool) -> None:
    all_faces = faces(sketch.ranks, len(sketch.ranks), block, diagonals)
    for face in all_faces:
        sketch.irecv(face.peer, DOUBLE_BYTES * math.prod(face.shape), face.receive_tag)
    for face in all_faces:
        sketch.isend(face.peer, DOUBLE_BYTES * math.prod(face.shape), face.send_tag)


class Halo:
    _EDGE = (slice(1, 2), slice(1, -1), slice(-2, -1))
    _GHOST = (slice(0, 1), slice(1, -1), slice(-1, None))

    def __init__(self, comm: "Intracomm", block: Shape, diagonals: bool) -> None:
        from mpi4py.MPI import Request

        self._comm, self._waitall = comm, Request.Waitall
        self._requests: list[Request] = []
        self._outgoing, self._incoming = [], []
        for face in faces(comm.rank, comm.size, block, diagonals):
            if face.peer >= 0:
                edge = tuple(self._EDGE[step + 1] for step in face.offset)
                ghost = tuple(self._GHOST[step + 1] for step in face.offset)
                self._outgoing.append((edge, np.empty(face.shape), int(face.peer), face.send_tag))
                self._incoming.append((ghost, np.empty(face.shape), int(face.peer), face.receive_tag))

    def start(self, padded: Array) -> None:
        self._requests = [self._comm.Irecv(buffer, peer, tag) for _, buffer, peer, tag in self._incoming]
        for edge, buffer, peer, tag in self._outgoing:
            buffer[...] = padded[edge]
            self._requests.append(self._comm.Isend(buffer, peer, tag))

    def finish(self, padded: Array) -> None:
        self._waitall(self._requests)
        for ghost, buffer, _, _ in self._incoming:
            padded[ghost] = buffer

"""Discrete-ordinates transport sweeps over columns of a 3D grid, pipelined as in Sweep3D."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rankcast.apps.base import DOUBLE_BYTES, App
from rankcast.apps.grid import ProcessGrid, Shape
from rankcast.apps.sketch import Sketch
from rankcast.jit import vectorised_kernel
from rankcast.marks import region
from rankcast.trace.table import Array

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

ANGLES, PLANES_PER_STAGE, FLOPS_PER_ANGLE = 6, 4, 11
OCTANTS = list(itertools.product((1, -1), repeat=3))
COSINES = np.array(list(itertools.permutations((0.2672612, 0.5345225, 0.8017837)))).T.copy()
CROSS_SECTION = 0.1
GRADIENT = np.array([0.03, 0.02, 0.01])
"""The exact flux is 1 + GRADIENT · cell, which upwind differences reproduce."""


@dataclass(frozen=True)
class Stage:
    """A few planes of one octant: received from upstream along x and y, swept, and sent downstream."""

    signs: Shape
    planes: range
    upstream: tuple[Array, ...]
    downstream: tuple[Array, ...]
    face_shapes: tuple[Shape, ...]


def stages(rank: int | Array, ranks: int, block: Shape) -> Iterator[Stage]:
    grid = ProcessGrid.balanced(ranks, 2)
    for signs in OCTANTS:
        upstream = (grid.neighbour(rank, (-signs[0], 0)), grid.neighbour(rank, (0, -signs[1])))
        downstream = (grid.neighbour(rank, (signs[0], 0)), grid.neighbour(rank, (0, signs[1])))
        for first in range(0, block[2], PLANES_PER_STAGE):
            planes = range(block[2])[:: signs[2]][first : first + PLANES_PER_STAGE]
            face_shapes = ((len(planes), block[1], ANGLES), (len(planes), block[0], ANGLES))
            yield Stage(signs, planes, upstream, downstream, face_shapes)


class Wavefront(App):
    default_block = (16, 16, 32)

    def __init__(self, comm: "Intracomm", block: Shape) -> None:
        x, y, z = ProcessGrid((*ProcessGrid.balanced(comm.size, 2).shape, 1)).padded_cells(comm.rank, block)
        self._exact = np.ascontiguousarray((1 + GRADIENT[0] * x + GRADIENT[1] * y + GRADIENT[2] * z).transpose(2, 0, 1))
        self._flux = np.zeros_like(self._exact)
        self._z_face = np.empty((block[0], block[1], ANGLES))
        self._comm, self._own_total, self._total = comm, np.zeros(1), np.zeros(1)
        self._stages = list(stages(comm.rank, comm.size, block))
        self._faces = {stage.face_shapes: [np.empty(shape) for shape in stage.face_shapes] for stage in self._stages}

    def iterate(self) -> None:
        self._flux[...] = 0
        for stage in self._stages:
            faces, planes = self._faces[stage.face_shapes], stage.planes
            for axis, peer in enumerate(map(int, stage.upstream)):
                if peer >= 0:
                    self._comm.Recv(faces[axis], peer, axis)
            with region("sweep"):
                _sweep(stage.signs, planes.start, *map(int, stage.upstream), self._exact, self._flux, *faces, self._z_face)
            for axis, peer in enumerate(map(int, stage.downstream)):
                if peer >= 0:
                    self._comm.Send(faces[axis], peer, axis)
        self._own_total[0] = self._flux.sum()
        self._comm.Allreduce(self._own_total, self._total)

    def error(self) -> float:
        ratio = self._flux / (len(OCTANTS) * ANGLES * self._exact)
        return max(self._comm.allgather(float(np.abs(1 - ratio[1:-1, 1:-1, 1:-1]).max())))

    @classmethod
    def sketch(cls, sketch: Sketch, block: Shape) -> None:
        for stage in stages(sketch.ranks, len(sketch.ranks), block):
            sizes_bytes = [DOUBLE_BYTES * int(np.prod(shape)) for shape in stage.face_shapes]
            cells = block[0] * block[1] * len(stage.planes)
            for axis, peer in enumerate(stage.upstream):
                sketch.recv(peer, sizes_bytes[axis], axis)
            sketch.work("sweep", FLOPS_PER_ANGLE * ANGLES * cells, 3 * DOUBLE_BYTES * cells)
            for axis, peer in enumerate(stage.downstream):
                sketch.send(peer, sizes_bytes[axis], axis)
        sketch.collective("MPI_Allreduce", DOUBLE_BYTES)


@vectorised_kernel
def _sweep(
    signs: Shape, first_plane: int, x_peer: int, y_peer: int, exact: Array, flux: Array, x_face: Array, y_face: Array, z_face: Array
) -> None:
    """The faces hold what flows in, and are left holding what flows out. The domain's edge supplies its own."""
    sign_x, sign_y, sign_z = signs
    planes, nx, ny = len(x_face), z_face.shape[0], z_face.shape[1]
    for plane in range(planes):
        k = 1 + first_plane + sign_z * plane
        is_first_plane = k == (1 if sign_z > 0 else len(exact) - 2)
        for x in range(nx):
            i = 1 + x if sign_x > 0 else nx - x
            for y in range(ny):
                j = 1 + y if sign_y > 0 else ny - y
                if x == 0 and x_peer < 0:
                    x_face[plane, y, :] = exact[k, i - sign_x, j]
                if y == 0 and y_peer < 0:
                    y_face[plane, x, :] = exact[k, i, j - sign_y]
                if is_first_plane:
                    z_face[x, y, :] = exact[k - sign_z, i, j]
                total = 0.0
                for angle in range(ANGLES):
                    mu, eta, xi = COSINES[0, angle], COSINES[1, angle], COSINES[2, angle]
                    streaming = mu * sign_x * GRADIENT[0] + eta * sign_y * GRADIENT[1] + xi * sign_z * GRADIENT[2]
                    inflow = mu * x_face[plane, y, angle] + eta * y_face[plane, x, angle] + xi * z_face[x, y, angle]
                    psi = (CROSS_SECTION * exact[k, i, j] + streaming + inflow) / (CROSS_SECTION + mu + eta + xi)
                    x_face[plane, y, angle] = y_face[plane, x, angle] = z_face[x, y, angle] = psi
                    total += psi
                flux[k, i, j] += total

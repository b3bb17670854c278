"""Conjugate gradients on a 27-point sparse matrix, as in MiniFE."""

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np

from rankcast.apps import halo
from rankcast.apps.base import DOUBLE_BYTES, App
from rankcast.apps.grid import ProcessGrid, Shape
from rankcast.apps.sketch import Sketch
from rankcast.jit import vectorised_kernel
from rankcast.marks import region
from rankcast.trace.table import Array

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

POINTS = 27
ITERATIONS_PER_SOLVE = 25
"""The solve then starts again, so that a long run never computes on a residual of zero."""


class ConjugateGradient(App):
    """The right-hand side is made from a chosen solution, without any communication."""

    default_block = (32, 32, 32)

    def __init__(self, comm: "Intracomm", block: Shape) -> None:
        grid = ProcessGrid.balanced(comm.size, 3)
        cells = grid.padded_cells(comm.rank, block)
        solution = 2 + np.cos(0.3 * cells[0] + 0.2 * cells[1] + 0.1 * cells[2])
        for index, count in zip(cells, grid.cells(block), strict=True):
            solution *= (index >= 1) & (index <= count)

        # Each row's columns index the padded vector, whose ghost cells beyond the domain stay zero.
        self._own = np.arange(solution.size, dtype=np.uint32).reshape(solution.shape)[1:-1, 1:-1, 1:-1].ravel()
        offsets = np.array(list(itertools.product((-1, 0, 1), repeat=3))) @ solution.strides // DOUBLE_BYTES
        self._columns = (self._own[:, None] + offsets).astype(np.uint32)
        self._values = np.tile(np.where(offsets == 0, POINTS, -1.0), (len(self._own), 1))

        self._comm, self._halo = comm, halo.Halo(comm, block, diagonals=True)
        self._own_sum, self._sum = np.zeros(1), np.zeros(1)
        self._solution = solution.ravel()[self._own]
        self._rhs = (self._values * solution.ravel()[self._columns]).sum(axis=1)
        self._rhs_norm = self._total(self._rhs @ self._rhs)
        self._padded = np.zeros_like(solution)
        self._direction = self._padded.ravel()
        self._x, self._residual, self._product = (np.zeros_like(self._rhs) for _ in range(3))
        self._restart()

    def iterate(self) -> None:
        if self._steps == ITERATIONS_PER_SOLVE:
            self._restart()
        curvature = self._total(self._multiply())
        step = self._norm / curvature if curvature else 0.0
        with region("update"):
            own_norm = _descend(step, self._own, self._direction, self._product, self._x, self._residual)
        norm = self._total(own_norm)
        with region("direction"):
            _turn(norm / self._norm if self._norm else 0.0, self._own, self._residual, self._direction)
        self._energy_gained += step * self._norm
        self._norm, self._steps = norm, self._steps + 1

    def error(self) -> float:
        """CG lowers the error's energy by step × norm at each step; compare that with the energy that is left."""
        self._direction[self._own] = self._x
        self._multiply()
        energy_left = self._total((self._solution - self._x) @ (self._rhs - self._product))
        return abs(1 - (energy_left + self._energy_gained) / self._total(self._solution @ self._rhs))

    @classmethod
    def sketch(cls, sketch: Sketch, block: Shape) -> None:
        rows = math.prod(block)
        halo.sketch_start(sketch, block, diagonals=True)
        sketch.waitall()
        sketch.work("matvec", (2 * POINTS + 2) * rows, ((DOUBLE_BYTES + 4) * POINTS + 2 * DOUBLE_BYTES) * rows)
        sketch.collective("MPI_Allreduce", DOUBLE_BYTES)
        sketch.work("update", 6 * rows, 6 * DOUBLE_BYTES * rows)
        sketch.collective("MPI_Allreduce", DOUBLE_BYTES)
        sketch.work("direction", 2 * rows, 3 * DOUBLE_BYTES * rows)

    def _restart(self) -> None:
        self._x[:], self._residual[:], self._direction[self._own] = 0, self._rhs, self._rhs
        self._norm, self._energy_gained, self._steps = self._rhs_norm, 0.0, 0

    def _multiply(self) -> float:
        self._halo.start(self._padded)
        self._halo.finish(self._padded)
        with region("matvec"):
            return _matvec(self._values, self._columns, self._own, self._direction, self._product)

    def _total(self, own: float) -> float:
        self._own_sum[0] = own
        self._comm.Allreduce(self._own_sum, self._sum)
        return float(self._sum[0])


@vectorised_kernel
def _matvec(values: Array, columns: Array, own: Array, vector: Array, product: Array) -> float:
    """Fill `product`, and return its dot product with `vector`."""
    dot = 0.0
    for row in range(len(product)):
        total = 0.0
        for entry in range(POINTS):
            total += values[row, entry] * vector[columns[row, entry]]
        product[row] = total
        dot += total * vector[own[row]]
    return dot


@vectorised_kernel
def _descend(step: float, own: Array, direction: Array, product: Array, x: Array, residual: Array) -> float:
    norm = 0.0
    for row in range(len(x)):
        x[row] += step * direction[own[row]]
        residual[row] -= step * product[row]
        norm += residual[row] ** 2
    return norm


@vectorised_kernel
def _turn(weight: float, own: Array, residual: Array, direction: Array) -> None:
    for row in range(len(residual)):
        direction[own[row]] = residual[row] + weight * direction[own[row]]

"""The decomposition. A real run asks it about one rank, and a skeleton about an array of them all."""

from dataclasses import dataclass

import numpy as np

from rankcast.trace.table import Array

Shape = tuple[int, ...]


@dataclass(frozen=True)
class ProcessGrid:
    shape: Shape

    @classmethod
    def balanced(cls, ranks: int, dimensions: int) -> "ProcessGrid":
        """As near to a square or cube as the prime factors of `ranks` allow, longest axis first."""
        sides = [1] * dimensions
        for factor in reversed(_prime_factors(ranks)):
            sides[sides.index(min(sides))] *= factor
        return cls(tuple(sorted(sides, reverse=True)))

    def coordinates(self, rank: int | Array) -> tuple[Array, ...]:
        return tuple(np.asarray(axis) for axis in np.unravel_index(rank, self.shape))

    def neighbour(self, rank: int | Array, offset: Shape) -> Array:
        """The rank at `offset`, or -1 beyond the edge."""
        moved = [at + step for at, step in zip(self.coordinates(rank), offset, strict=True)]
        inside = np.all([(at >= 0) & (at < side) for at, side in zip(moved, self.shape, strict=True)], axis=0)
        return np.where(inside, np.ravel_multi_index(moved, self.shape, mode="clip"), -1)

    def padded_cells(self, rank: int, block: Shape) -> tuple[Array, ...]:
        """Along each axis, the global index of a block's cells and ghost cells. The first real cell is 1."""
        corners = [int(at) * cells for at, cells in zip(self.coordinates(rank), block, strict=True)]
        return np.ix_(*(corner + np.arange(cells + 2) for corner, cells in zip(corners, block, strict=True)))

    def cells(self, block: Shape) -> Shape:
        return tuple(side * cells for side, cells in zip(self.shape, block, strict=True))


def _prime_factors(number: int) -> list[int]:
    factors, candidate = [], 2
    while candidate * candidate <= number:
        while number % candidate == 0:
            factors.append(candidate)
            number //= candidate
        candidate += 1
    return [*factors, number]

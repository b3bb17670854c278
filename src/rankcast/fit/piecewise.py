"""Piecewise-linear curves over message sizes, with the breaks found from the data.

Dynamic programming chooses the segments with the least relative error plus a penalty for each. A point's error
counts for less than one penalty, so no single outlier can bend a line or buy a segment of its own.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rankcast.trace.table import Array


@dataclass(frozen=True)
class Line:
    start: int
    fixed_s: float
    per_byte_s: float

    def at(self, sizes_bytes: Array | float) -> Array:
        return np.asarray(self.fixed_s + self.per_byte_s * sizes_bytes)


@dataclass(frozen=True)
class Points:
    sizes_bytes: Array
    times_s: Array
    scales_s: Array
    """What an error at each size is relative to."""
    least_fixed_s: float = 0.0
    least_per_byte_s: float = 0.0
    least_noise: float = 0.005

    def fit(self, known_break: int | None = None) -> list[Line]:
        """`known_break` is a size at which a segment must start."""
        # Twice the Bayesian information criterion's log n, since a break also has a place.
        penalty = 2 * self._noise() * math.log(len(self.sizes_bytes) + 1)
        candidates = self._candidates()
        errors = np.abs(candidates @ self._design().T - self.times_s) / self.scales_s
        losses = np.minimum(errors, 0.9 * penalty)
        cut = int(np.searchsorted(self.sizes_bytes, known_break or 0))

        lines: list[Line] = []
        for low, high in pairwise(sorted({0, cut, len(self.sizes_bytes)})):
            for first, end, candidate in _segments(losses[:, low:high], penalty):
                own = np.arange(low + first, low + end)
                fixed_s, per_byte_s = self._polish(own[errors[candidate, own] < penalty / 2], candidates[candidate])
                line = Line(0, fixed_s, per_byte_s)
                if lines:
                    start = known_break if known_break and own[0] == cut else self._break(lines[-1], line, own[0])
                    line = Line(start, fixed_s, per_byte_s)
                lines.append(line)
        return lines

    def _design(self) -> Array:
        return np.column_stack([np.ones(len(self.sizes_bytes)), self.sizes_bytes])

    def _noise(self) -> float:
        """From how far each point lies off the line between its neighbours."""
        x, y = self.sizes_bytes, self.times_s
        if len(x) < 3:
            return self.least_noise
        between = y[:-2] + (y[2:] - y[:-2]) * (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
        return max(float(np.median(np.abs(y[1:-1] - between) / self.scales_s[1:-1])) * 1.2, self.least_noise)

    def _candidates(self) -> Array:
        """The line of least absolute error passes through two points, or through one and lies on a bound."""
        x, y = self.sizes_bytes.astype(float), self.times_s
        one, other = np.triu_indices(len(x), 1)
        slopes = np.concatenate(
            [(y[other] - y[one]) / (x[other] - x[one]), np.zeros(len(x)), (y - self.least_fixed_s) / np.maximum(x, 1)]
        )
        slopes = np.maximum(slopes, self.least_per_byte_s)
        through = np.concatenate([one, np.arange(len(x)), np.arange(len(x))])
        return np.column_stack([np.maximum(y[through] - slopes * x[through], self.least_fixed_s), slopes])

    def _polish(self, inliers: Array, line: Array) -> tuple[float, float]:
        """Least squares, which is the more exact once the outliers are gone."""
        if len(inliers) > 2:
            weights = 1 / self.scales_s[inliers]
            better = np.linalg.lstsq(self._design()[inliers] * weights[:, None], self.times_s[inliers] * weights)[0]
            if better[0] >= self.least_fixed_s and better[1] >= self.least_per_byte_s:
                line = better
        return float(line[0]), float(line[1])

    def _break(self, left: Line, right: Line, first: int) -> int:
        """Where the lines cross, if they do so between their points; otherwise midway."""
        below, above = int(self.sizes_bytes[first - 1]), int(self.sizes_bytes[first])
        slope_change = left.per_byte_s - right.per_byte_s
        crossing = (right.fixed_s - left.fixed_s) / slope_change if slope_change else 0
        place = crossing if below < crossing <= above else math.sqrt(below * above)
        grain = 2 ** max(math.floor(math.log2(max(place, 1))) - 3, 0)
        return min(max(round(place / grain) * grain, below + 1), above)


def _segments(losses: Array, penalty: float) -> list[tuple[int, int, int]]:
    """(first point, end point, candidate line) for each segment. `losses` is by candidate and point."""
    points = losses.shape[1]
    totals = np.pad(np.cumsum(losses, axis=1), ((0, 0), (1, 0)))
    shortest = min(2, points)
    best: dict[int, tuple[float, list[tuple[int, int, int]]]] = {0: (0.0, [])}
    for end in range(shortest, points + 1):
        options = []
        for first, (cost, segments) in best.items():
            if end - first >= shortest:
                own = totals[:, end] - totals[:, first]
                options.append((cost + penalty + own.min(), [*segments, (first, end, int(own.argmin()))]))
        best[end] = min(options)
    return best[points][1]

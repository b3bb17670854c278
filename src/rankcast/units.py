"""Quantities as people write them, such as "10 us" or "1 Gbit/s", to and from SI base units."""

import math
import re
from dataclasses import dataclass, field

_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(\S*)\s*")


@dataclass(frozen=True)
class Dimension:
    name: str
    example: str
    written: dict[str, float]
    """The units that rankcast writes, smallest first."""
    also_read: dict[str, float] = field(default_factory=dict)

    def parse(self, value: object) -> float:
        units = self.written | self.also_read
        match = _QUANTITY.fullmatch(str(value))
        if match and (match[2] in units or (not match[2] and float(match[1]) == 0)):
            number = float(match[1]) * units.get(match[2], 1)
            if math.isfinite(number):
                return number
        raise ValueError(f"'{value}' is not a {self.name} such as '{self.example}' (units: {', '.join(self.written)})")

    def format(self, value: float, digits: int = 4) -> str:
        fitting = [unit for unit, scale in self.written.items() if scale <= abs(value)]
        unit = fitting[-1] if fitting else next(iter(self.written))
        return f"{float(f'{value / self.written[unit]:.{digits}g}'):.15g} {unit}"


def _decimal(unit: str, scale: float = 1) -> dict[str, float]:
    return {prefix + unit: scale * 1000**power for power, prefix in enumerate(["", "k", "M", "G", "T"])}


def _binary(unit: str) -> dict[str, float]:
    return {prefix + unit: 1024**power for power, prefix in enumerate(["", "Ki", "Mi", "Gi", "Ti"])}


TIME = Dimension("time", "10 us", {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}, {"µs": 1e-6, "μs": 1e-6})
TIME_PER_BYTE = Dimension("time per byte", "0.1 ns/B", {"ns/B": 1e-9}, {"us/B": 1e-6, "s/B": 1})
SIZE = Dimension("size", "64 KiB", _binary("B"), _decimal("B"))
BANDWIDTH = Dimension(
    "bandwidth",
    "1 GB/s",
    _decimal("B/s"),
    _binary("B/s") | _decimal("Bps") | _decimal("bit/s", 1 / 8) | _decimal("b/s", 1 / 8) | _decimal("bps", 1 / 8),
)
FLOP_RATE = Dimension("flop rate", "1 Gflop/s", _decimal("flop/s"), _decimal("flops") | _decimal("FLOP/s"))


def format_size(size_bytes: int) -> str:
    """A size without rounding, since a protocol switches at an exact byte."""
    unit = [unit for unit, scale in SIZE.written.items() if size_bytes % scale == 0][-1 if size_bytes else 0]
    return f"{size_bytes // int(SIZE.written[unit])} {unit}"

"""What a machine file may say. Values are seconds, bytes and flops; docs/machines.md explains each key."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationInfo,
    model_validator,
)

from rankcast import units
from rankcast.calls import Operation

Level = Literal["intra_socket", "inter_socket", "inter_node"]
LEVELS: tuple[Level, ...] = get_args(Level)

UNITS_REQUIRED = {"units_required": True}
"""The validation context for files, where a bare 10 could be seconds or microseconds."""


def _parser(dimension: units.Dimension) -> BeforeValidator:
    def parse(value: object, info: ValidationInfo) -> object:
        return dimension.parse(value) if isinstance(value, str) or info.context == UNITS_REQUIRED else value

    return BeforeValidator(parse)


def _writer(dimension: units.Dimension) -> PlainSerializer:
    return PlainSerializer(lambda value: dimension.format(value, digits=12), when_used="json")


def _parse_size(value: object) -> object:
    return round(units.SIZE.parse(value)) if isinstance(value, str) and not value.isdigit() else value


Duration = Annotated[float, Field(ge=0), _parser(units.TIME), _writer(units.TIME)]
SecondsPerByte = Annotated[float, Field(ge=0), _parser(units.TIME_PER_BYTE), _writer(units.TIME_PER_BYTE)]
Bandwidth = Annotated[float, Field(gt=0), _parser(units.BANDWIDTH), _writer(units.BANDWIDTH)]
FlopRate = Annotated[float, Field(gt=0), _parser(units.FLOP_RATE), _writer(units.FLOP_RATE)]
Size = Annotated[
    int, Field(ge=0, le=2**62), BeforeValidator(_parse_size), PlainSerializer(units.format_size, when_used="json")
]
Factor = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1, le=2**24)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Piece(Section):
    """A part of a curve over message sizes. It holds from `start` up to the next piece's."""

    start: Size = 0


def _ascending(pieces: Sequence[Piece]) -> Sequence[Piece]:
    if any(one.start >= other.start for one, other in pairwise(pieces)):
        raise ValueError("each entry must start at a larger size than the one before")
    return pieces


class SizeRange(Piece):
    """Messages take latency + extra_latency + size / (bandwidth × bandwidth_factor)."""

    extra_latency: Duration = 0.0
    bandwidth_factor: Factor = 1.0


class Overhead(Piece):
    """A message occupies a core for fixed + size × per_byte."""

    fixed: Duration = 0.0
    per_byte: SecondsPerByte = 0.0


Overheads = Annotated[tuple[Overhead, ...], AfterValidator(_ascending)]


StepModel = Literal["none", "constant", "linear", "logarithmic", "pairwise"]
StepSize = Literal["sent", "received", "min", "max", "mean", "2max", "sum", "block"]


class CollectiveRule(Piece):
    """An entry of Dimemas's table: how many steps each phase takes, and what a step carries."""

    fan_in: StepModel = "logarithmic"
    fan_in_size: StepSize = "sent"
    fan_out: StepModel = "logarithmic"
    fan_out_size: StepSize = "received"
    buses: Count | None = None
    """How many of a logarithmic step's messages can cross the network at once."""
    factor: Factor = 1.0


class Sharing(Section):
    """The resource that a level's messages compete for."""

    discipline: Literal["shared", "fifo"] = "shared"
    capacity: Annotated[tuple[Factor, ...], Field(min_length=1)] = (1.0,)
    """The total rate with 1, 2, ... transfers under way, as multiples of the link's bandwidth."""
    duplex: Literal["full", "half"] = "full"
    burst: Size = 0

    @model_validator(mode="after")
    def _fits_discipline(self) -> Self:
        if self.discipline == "shared" and self.burst:
            raise ValueError("a burst needs 'discipline: fifo'")
        if self.discipline == "fifo" and len(self.capacity) > 1:
            raise ValueError("'discipline: fifo' serves one transfer at a time, so it takes one capacity")
        return self


class Link(Section):
    latency: Duration
    bandwidth: Bandwidth
    eager_limit: Size = 65536
    large_messages: Literal["rendezvous", "acknowledged"] = "rendezvous"
    acknowledgement: Duration = 0.0
    sharing: Sharing | None = None
    ranges: Annotated[tuple[SizeRange, ...], AfterValidator(_ascending)] = ()
    send_overhead: Overheads = ()
    receive_overhead: Overheads = ()
    interference: Overheads = ()
    """What a message under way takes from the sender's work, in interrupts. A wait hides it."""

    def one_way_line(self, sizes_bytes: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
        """The seconds, and the seconds per byte, that hold at each size."""
        extra_s = values_at(self.ranges, "extra_latency", sizes_bytes, 0.0)
        factor = values_at(self.ranges, "bandwidth_factor", sizes_bytes, 1.0)
        return self.latency + extra_s, 1 / (self.bandwidth * factor)

    def one_way_s(self, sizes_bytes: ArrayLike) -> NDArray[Any]:
        """The time between ready ranks, before any resource holds the message up."""
        fixed_s, per_byte_s = self.one_way_line(sizes_bytes)
        return fixed_s + per_byte_s * np.asarray(sizes_bytes)

    def sustained_s(self, sizes_bytes: ArrayLike) -> NDArray[Any]:
        """The time of each message in an endless ping-pong, which has used up any burst."""
        if self.sharing is None:
            return self.one_way_s(sizes_bytes)
        served_s = np.asarray(sizes_bytes) / (self.bandwidth * self.sharing.capacity[0])
        return np.maximum(self.one_way_s(sizes_bytes), served_s + (0 if self.sharing.burst else self.latency))


def values_at(pieces: Sequence[Piece], key: str, sizes_bytes: ArrayLike, default: float) -> NDArray[Any]:
    """For each size, the `key` of the piece that holds there; `default` below the first piece."""
    values = np.array([default, *(getattr(piece, key) for piece in pieces)])
    return values[np.searchsorted([piece.start for piece in pieces], np.asarray(sizes_bytes), side="right")]


def overhead_s(pieces: Sequence[Overhead], sizes_bytes: ArrayLike) -> NDArray[Any]:
    per_byte_s = values_at(pieces, "per_byte", sizes_bytes, 0.0)
    return values_at(pieces, "fixed", sizes_bytes, 0.0) + per_byte_s * np.asarray(sizes_bytes)


class Calibration(Section):
    """What a fit saw, and how far it can be trusted."""

    message_error: Annotated[float, Field(ge=0)]
    """90% of held-out message times lay within this share of the fitted curve."""
    work_noise: Annotated[float, Field(ge=0)]
    """90% of pairs of runs of the same work differed by less than this share."""
    collective_error: Annotated[float, Field(ge=0)] | None = None
    """The collectives' rules missed 90% of the measured doublings of the ranks by less than this share."""
    largest_message: Size
    ranks: Count
    fitted_on: dict[str, str] = {}


class Machine(Section):
    format: Literal[1]
    ranks_per_node: Count
    sockets_per_node: Count = 1
    flop_rate: FlopRate = 1e9
    work_speed: Factor = 1.0
    """How many times faster than on the traced machine recorded work runs."""
    memory_bandwidth: tuple[Bandwidth, ...] = ()
    """A socket's total with 1, 2, ... ranks streaming."""
    links: Annotated[dict[Level, Link], Field(min_length=1)]
    collectives: dict[Operation, Annotated[tuple[CollectiveRule, ...], AfterValidator(_ascending)]] = {}
    calibration: Calibration | None = None

    def level_for(self, level: Level) -> Level | None:
        """The level whose link carries `level`'s messages: itself, or else the next one out."""
        return next((outer for outer in LEVELS[LEVELS.index(level) :] if outer in self.links), None)

"""What every mini-app offers."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

from rankcast.apps.grid import Shape
from rankcast.apps.sketch import Sketch
from rankcast.trace.table import Array

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

DOUBLE_BYTES = 8


class App(ABC):
    default_block: ClassVar[Shape]
    """The cells that each rank holds."""

    @abstractmethod
    def __init__(self, comm: "Intracomm", block: Shape) -> None: ...

    @abstractmethod
    def iterate(self, labels: Array) -> None:
        """Do one iteration for each label, which is its number in a trace."""

    @abstractmethod
    def error(self) -> float:
        """How far the result so far is from what it must be. All ranks call this."""

    @classmethod
    @abstractmethod
    def sketch(cls, sketch: Sketch, block: Shape) -> None:
        """Add what one iteration does, for all ranks at once."""

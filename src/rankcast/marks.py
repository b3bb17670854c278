"""Let a Python program name its regions and iterations in a trace. Without the tracer these do nothing."""

import ctypes
from collections.abc import Callable


def _tracer_function(name: str) -> Callable[..., object]:
    return getattr(ctypes.CDLL(None), name, lambda *_: None)


_enter = _tracer_function("rankcast_enter")
_leave = _tracer_function("rankcast_leave")
_iteration = _tracer_function("rankcast_iteration")


class region:
    """`with region("assemble"):` names what the block does. Regions nest."""

    def __init__(self, name: str) -> None:
        self._name = name.encode()

    def __enter__(self) -> None:
        _enter(self._name)

    def __exit__(self, *_: object) -> None:
        _leave()


def iteration(index: int) -> None:
    """What follows belongs to iteration `index`, or to none if it is -1."""
    _iteration(int(index))

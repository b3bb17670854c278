"""Predict how an MPI program will run on a machine that you don't have. docs/library.md lists what is here."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rankcast.api import *  # noqa: F403
    from rankcast.marks import iteration as iteration
    from rankcast.marks import region as region


def __getattr__(name: str) -> Any:
    """Load the library on first use, so that the command line and traced programs start quickly."""
    # `from rankcast import units` asks here before it looks for the module.
    if not name.startswith("_") and not find_spec(f"rankcast.{name}"):
        module = import_module("rankcast.marks" if name in ("region", "iteration") else "rankcast.api")
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module 'rankcast' has no attribute '{name}'")

"""The errors that users are meant to read."""

from collections.abc import Callable
from typing import Any

_MOST_LISTED = 8


class RankcastError(Exception):
    """A problem with the input or the system. The message names the cause."""


class MatchError(RankcastError):
    """A trace's sends, receives or collectives don't pair up."""


class DeadlockError(RankcastError):
    """Ranks wait for each other for ever."""


def bullet_list(items: Any, describe: Callable[[Any], str]) -> str:
    """The first few of a list or an array, one a line."""
    lines = [describe(item) for item in items[:_MOST_LISTED]]
    if len(items) > _MOST_LISTED:
        lines.append(f"and {len(items) - _MOST_LISTED:,} more")
    return "".join(f"\n  {line}" for line in lines)

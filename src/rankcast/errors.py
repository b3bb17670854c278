"""The errors that users are meant to read."""

from collections.abc import Sequence


class RankcastError(Exception):
    """A problem with the input or the system. The message names the cause."""


class MatchError(RankcastError):
    """A trace's sends, receives or collectives don't pair up."""


class DeadlockError(RankcastError):
    """Ranks wait for each other for ever."""


def bullet_list(items: Sequence[str], total: int) -> str:
    """The first few `items` of `total`, one a line."""
    rest = [f"and {total - len(items):,} more"] if total > len(items) else []
    return "".join(f"\n  {line}" for line in [*items, *rest])

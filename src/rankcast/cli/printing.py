"""Results go to stdout; progress and warnings go to stderr."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rankcast.units import TIME

if TYPE_CHECKING:
    import pandas as pd


def say(message: str) -> None:
    print(message, file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def records(frame: "pd.DataFrame") -> Any:
    """The rows as JSON takes them, with null for what is missing."""
    return json.loads(frame.to_json(orient="records", double_precision=15))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index else "left")
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 1000).print(table)


def duration(time_s: float | None) -> str:
    return "-" if time_s is None else TIME.format(time_s)


def percent(share: float | None, spec: str = ".1") -> str:
    return "-" if share is None else f"{share:{spec}%}"

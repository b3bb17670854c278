"""The names in the .pcf and .row files beside a trace. Both are optional."""

import re
from collections import defaultdict
from pathlib import Path

from rankcast.errors import RankcastError
from rankcast.files import read_text

Labels = dict[int, dict[int, str]]
"""By event type and value."""


def read_labels(trace_path: Path) -> Labels:
    labels: Labels = defaultdict(dict)
    section = ""
    types: list[int] = []
    for line in _lines(_beside(trace_path, ".pcf")):
        if re.fullmatch(r"[A-Z_]+", line):
            section = line
            types = types if section == "VALUES" else []
        elif section == "EVENT_TYPE" and (match := re.match(r"\d+\s+(\d+)", line)):
            types.append(int(match[1]))
        elif section == "VALUES" and (match := re.fullmatch(r"(\d+)\s+(.+)", line)):
            for event_type in types:
                labels[event_type][int(match[1])] = _unabridged(match[2])
    return labels


def read_hosts(trace_path: Path, nodes: list[int]) -> tuple[str, ...]:
    if min(nodes) == 0:
        return ()
    path = _beside(trace_path, ".row")
    level, names = "", []
    for line in _lines(path):
        if match := re.fullmatch(r"LEVEL\s+(\w+)\s+SIZE\s+\d+", line):
            level = match[1]
        elif level == "NODE" and line:
            names.append(line)
    if not names:
        return tuple(f"node{node}" for node in nodes)
    if len(names) < max(nodes):
        raise RankcastError(f"{path}: names {len(names)} of the {max(nodes)} nodes in {trace_path.name}")
    return tuple(names[node - 1] for node in nodes)


def _beside(trace_path: Path, suffix: str) -> Path:
    return (trace_path.with_suffix("") if trace_path.suffix.lower() == ".gz" else trace_path).with_suffix(suffix)


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).splitlines()] if path.exists() else []


def _unabridged(label: str) -> str:
    """Extrae writes a long name as "start..end [the whole name]"."""
    match = re.fullmatch(r".*?\.\..*? \[(.+)\]", label)
    return match[1] if match else label

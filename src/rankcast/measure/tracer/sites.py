"""Names for the places from which a program calls MPI."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path


class SiteNames:
    """Ranks load the same code at different addresses, so names are remembered by file and offset."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, int], str] = {}

    def resolve(self, addresses: Sequence[int], calls: Sequence[str], modules: Sequence[str]) -> list[str]:
        """`modules` are the tracer's notes, "start end base path"."""
        segments = [
            (int(start), int(end), int(base), path)
            for start, end, base, path in (line.split(" ", 3) for line in modules)
        ]
        places = [
            next(((path, address - base) for start, end, base, path in segments if start <= address < end), None)
            for address in addresses
        ]
        new = {place for place in places if place and place not in self._known and "mpi4py" not in place[0]}
        for path in {path for path, _ in new}:
            self._look_up(path, [offset for own_path, offset in new if own_path == path])
        # Every call of a Python program comes from within mpi4py, so the call's name is all there is to tell.
        return [
            self._known.get(place or ("", 0), call and f"up to {call}")
            for place, call in zip(places, calls, strict=True)
        ]

    def _look_up(self, path: str, offsets: list[int]) -> None:
        lines = []
        if addr2line := shutil.which("addr2line"):
            # A return address belongs to the instruction after the call.
            query = "\n".join(hex(offset - 1) for offset in offsets)
            command = [addr2line, "--functions", "--demangle", "--basenames", "--exe", path]
            lines = subprocess.run(
                command, input=query, capture_output=True, text=True, errors="replace"
            ).stdout.splitlines()
        for index, offset in enumerate(offsets):
            function, source = lines[2 * index : 2 * index + 2] or ("??", "?")
            where = f"{Path(path).name}+{offset:#x}" if "?" in source else source.partition(" (")[0]
            self._known[path, offset] = where if function == "??" else f"{function.partition('(')[0]} ({where})"

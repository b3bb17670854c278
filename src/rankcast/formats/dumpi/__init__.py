"""DUMPI's binary traces: a .meta file and one .bin file for each rank."""

from pathlib import Path

MAGIC = b"\xff\xaa\xddDUMPI"
"""Starts a rank's file, and the index at its end."""


def recognises(path: Path) -> bool:
    """Whether this is a trace's .meta file, one of its ranks' files, or a folder with either."""
    if path.is_dir():
        return any(path.glob("*.meta")) or any(map(_is_rank_file, path.glob("*-0000.bin")))
    return path.suffix == ".meta" or _is_rank_file(path)


def _is_rank_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            # An empty or cut file counts, so that the reader can say what is wrong with it.
            return path.suffix == ".bin" and MAGIC.startswith(file.read(len(MAGIC)))
    except OSError:
        return False

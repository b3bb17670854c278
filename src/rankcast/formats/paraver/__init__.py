"""Paraver traces, as Extrae writes them."""

from pathlib import Path

MAGIC = b"#Paraver"


def recognises(path: Path) -> bool:
    if path.name.lower().endswith((".prv", ".prv.gz")):
        return True
    try:
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False

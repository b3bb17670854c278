"""OTF2 archives, as Score-P writes them."""

from pathlib import Path

_MAGIC = b"OTF2\0"


def recognises(path: Path) -> bool:
    """Whether `path` is an archive's anchor file, or a folder that holds one."""
    return bool(anchors_in(path)) if path.is_dir() else path.suffix == ".otf2" or has_magic(path)


def anchors_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.otf2") if path.is_file())


def has_magic(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(2 + len(_MAGIC))[2:] == _MAGIC
    except OSError:
        return False

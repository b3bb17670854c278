"""Compile the tracer once for each MPI."""

import hashlib
import os
import platform
from pathlib import Path

from rankcast.files import replacing
from rankcast.measure.installation import Installation

_SOURCES = Path(__file__).parent
_FLAGS = ("-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-ldl")


def tracer_library(installation: Installation) -> Path:
    digest = hashlib.sha256(f"{installation} {platform.machine()} {_FLAGS}".encode())
    for source in sorted(_SOURCES.glob("*.[ch]")):
        digest.update(source.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    library = cache / "rankcast" / f"tracer-{digest.hexdigest()[:16]}.so"
    if not library.exists():
        with replacing(library) as partial:
            installation.compile(*sorted(_SOURCES.glob("*.c")), *_FLAGS, "-o", partial)
    return library

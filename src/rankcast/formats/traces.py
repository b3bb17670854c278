"""Open a trace of any supported format."""

from pathlib import Path

from rankcast.errors import RankcastError
from rankcast.files import PathLike
from rankcast.trace.table import Trace

_FORMATS = "a trace is a rankcast .parquet file, or SimGrid's list of rank files, or one file of SimGrid actions"


def load_trace(path: PathLike) -> Trace:
    try:
        with Path(path).open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise RankcastError(f"{path}: {error.strerror}; {_FORMATS}") from error
    # Each reader is imported only when it is needed, since imports take longer than most replays.
    if magic == b"PAR1" or Path(path).suffix == ".parquet":
        from rankcast.trace.storage import read_parquet

        return read_parquet(path)
    from rankcast.formats.simgrid import read_simgrid

    return read_simgrid(Path(path))

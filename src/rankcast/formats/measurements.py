"""The microbenchmarks' samples as CSV. docs/formats.md describes the columns."""

import pandas as pd

from rankcast.calls import OPERATIONS
from rankcast.errors import RankcastError
from rankcast.files import PathLike
from rankcast.formats.tables import numbers, read_table
from rankcast.machine.model import LEVELS

FORMAT = 1
SYSTEM_COLUMNS = ("network", "cpu", "mpi", "date", "rankcast")
_LEAST = {
    "format": 1,
    "ranks": 1,
    "nodes": 1,
    "size_bytes": 0,
    "flops": 0,
    "launch": 0,
    "ranks_per_node": 1,
    "sockets_per_node": 1,
}
_REQUIRED = (
    "format",
    "benchmark",
    "level",
    "ranks",
    "nodes",
    "size_bytes",
    "flops",
    "launch",
    "time_s",
    "ranks_per_node",
    "sockets_per_node",
)
COLUMNS = (*_REQUIRED, *SYSTEM_COLUMNS)
_BENCHMARKS = (
    *(
        "pingpong",
        "exchange",
        "paced",
        "early_send",
        "receiver_delay",
        "late_receive",
        "overlap",
        "overlap_post",
        "overlap_wait",
    ),
    *("triad", "flops", *OPERATIONS),
)


def load_measurements(*paths: PathLike) -> pd.DataFrame:
    """The samples of all files, whose launches are numbered apart."""
    frames, launches = [], 0
    for path in paths:
        frame = _read(path)
        frames.append(frame.assign(launch=frame.launch + launches))
        launches += frame.launch.max() + 1
    return pd.concat(frames, ignore_index=True)


def _read(path: PathLike) -> pd.DataFrame:
    frame = read_table(path, _REQUIRED).reindex(columns=COLUMNS, fill_value="")
    for column, least in _LEAST.items():
        frame[column] = numbers(path, frame[column], least, whole=True)
    if frame["format"].max() > FORMAT:
        raise RankcastError(f"{path}: has measurement format {frame['format'].max()}; this rankcast reads {FORMAT}")
    frame["time_s"] = numbers(path, frame.time_s)
    for column, known in (("benchmark", _BENCHMARKS), ("level", LEVELS)):
        frame[column] = frame[column].str.lower()
        if len(unknown := frame[column][~frame[column].isin(known)]):
            raise RankcastError(
                f"{path}, line {unknown.index[0]}: no {column} {unknown.iloc[0]!r}; choose from {', '.join(known)}"
            )
    # Some are the difference of two times, which noise can take below zero.
    if len(timeless := frame.index[(frame.time_s <= 0) & ~frame.benchmark.isin(["overlap", *OPERATIONS])]):
        raise RankcastError(f"{path}, line {timeless[0]}: time_s must be above zero; was the column rounded?")
    return frame
